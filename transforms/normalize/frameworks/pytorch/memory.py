"""Reads the allocations and frees that `profile_memory=True` records."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from podlake.transforms.normalize.devices import Device
from podlake.transforms.normalize.devices.allocations import Allocations, pair_frees
from podlake.transforms.normalize.frameworks.pytorch.events import around, op_kinds
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric.arrays import Array, group, null_if_negative, to_arrow
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.vocabulary import pytorch

_CPU = 0
# By PyTorch's device type. 1 is CUDA and 6 is HIP; 20 is PrivateUse1, whose family only the trace tells.
_FAMILIES, _PRIVATE = {1: "GPU", 6: "GPU", 12: "XPU", 18: "HPU", 19: "MTIA"}, 20
_MOST_BYTES = 2**50


def allocations(timeline: Timeline, devices: list[Device]) -> Allocations | None:
    """The recorded allocations and frees, or None if there are none."""
    if not len(events := timeline.by_start(timeline.named(pytorch.MEMORY_EVENT))):
        return None
    (allocator, names), address = _allocators(timeline, events), timeline.stats.integers("Addr")
    is_allocation = _changes(timeline, events) > 0
    is_paired = bool(len(address.owners))  # Early releases record no addresses.
    blocks = group(allocator, address.at(events, 0))[0] if is_paired else np.arange(len(events))
    made_by, replaced_by = pair_frees(blocks, is_allocation)
    sizes = {device.plane.device: device.facts["memory_bytes"] for device in devices}
    columns = _state_columns(timeline, events, allocator, dict(enumerate(map(sizes.get, names))))
    columns["op_name"] = pc.if_else(is_allocation[made_by], _allocating_ops(timeline, events[made_by]), None)
    return Allocations(events, allocator, names, address, is_allocation, made_by, replaced_by, is_paired, columns)


def _allocators(timeline: Timeline, events: Array) -> tuple[Array, list[str]]:
    """Each event's allocator, and the allocators' names, which are those of their devices."""
    kind, number = (timeline.stats.integers(name).at(events, 0) for name in ("Device Type", "Device Id"))
    allocator, first = group(kind, np.where(kind == _CPU, 0, number))
    families = _FAMILIES | {_PRIVATE: str(timeline.job_facts().get("device_family", ""))}
    return allocator, [
        "CPU" if each == _CPU else f"{families.get(each) or f'device type {each}'}:{own}"
        for each, own in zip(kind[first].tolist(), number[first].tolist(), strict=True)
    ]


def _changes(timeline: Timeline, events: Array) -> Array:
    """The bytes that each event allocates; negative for a free."""
    return np.clip(timeline.stats.integers("Bytes").at(events, 0), -_MOST_BYTES, _MOST_BYTES)


def _state_columns(
    timeline: Timeline, events: Array, allocator: Array, capacities: Mapping[int, int | None]
) -> dict[str, pa.Array]:
    """The sizes and the allocator's state at each event. `capacities` are by allocator.

    Before PyTorch 1.10 the totals were not recorded. Then they are the least that the changes allow.
    """
    change, stated = _changes(timeline, events), timeline.stats.integers("Total Allocated")
    heap, free = stated.at(events, 0).copy(), np.full(len(events), NONE)
    for each, capacity in capacities.items():
        own = np.flatnonzero(allocator == each)
        if not stated.has(events[own]).all():
            total = np.cumsum(change[own])
            heap[own] = total - min(total.min(), 0)
        elif capacity:
            free[own] = np.maximum(capacity - heap[own], 0)
    return {
        "heap_bytes": to_arrow(heap),
        "free_bytes": null_if_negative(free),
        "reserved_bytes": timeline.stats.integers("Total Reserved").nullable(events),
        "allocation_bytes": to_arrow(np.abs(change)),
    }


def _allocating_ops(timeline: Timeline, events: Array) -> pa.Array:
    """The name of the innermost op around each event that does more than allocate; failing that, of any op."""
    is_op = op_kinds(timeline)
    working, any_op = (
        around(timeline, timeline.of_kinds(kinds))[events]
        for kinds in (is_op & ~timeline.host_kinds(pytorch.ALLOCATING_OP), is_op)
    )
    op = np.where(working != NONE, working, any_op)
    return timeline.texts.take(null_if_negative(np.where(op == NONE, NONE, timeline.name_codes(op))))
