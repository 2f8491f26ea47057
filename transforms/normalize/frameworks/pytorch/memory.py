"""Reads the allocations and frees that `profile_memory=True` records."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from podlake.transforms.normalize.frameworks.pytorch.events import around, op_kinds
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric.arrays import Array, group, null_if_negative, to_arrow
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.vocabulary import pytorch

_CPU, _GPUS = 0, (1, 6)  # Device types; the GPUs' are CUDA's and HIP's.
_MOST_BYTES = 2**50


def allocators(timeline: Timeline, events: Array) -> tuple[Array, list[str]]:
    """Each event's allocator, and the allocators' names, which are those of their devices."""
    kind, number = (timeline.stats.integers(name).at(events, 0) for name in ("Device Type", "Device Id"))
    allocator, first = group(kind, np.where(kind == _CPU, 0, number))
    return allocator, [
        "CPU" if each == _CPU else f"GPU:{own}" if each in _GPUS else f"device type {each}:{own}"
        for each, own in zip(kind[first].tolist(), number[first].tolist(), strict=True)
    ]


def changes(timeline: Timeline, events: Array) -> Array:
    """The bytes that each event allocates; negative for a free."""
    return np.clip(timeline.stats.integers("Bytes").at(events, 0), -_MOST_BYTES, _MOST_BYTES)


def state_columns(
    timeline: Timeline, events: Array, allocator: Array, capacities: Mapping[int, int | None]
) -> dict[str, pa.Array]:
    """The sizes and the allocator's state at each event. `capacities` are by allocator.

    Before PyTorch 1.10 the totals were not recorded. Then they are the least that the changes allow.
    """
    change, stated = changes(timeline, events), timeline.stats.integers("Total Allocated")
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


def allocating_ops(timeline: Timeline, events: Array) -> pa.Array:
    """The name of the innermost op around each event that does more than allocate; failing that, of any op."""
    is_op = op_kinds(timeline)
    working, any_op = (
        around(timeline, timeline.of_kinds(kinds))[events]
        for kinds in (is_op & ~timeline.host_kinds(pytorch.ALLOCATING_OP), is_op)
    )
    op = np.where(working != NONE, working, any_op)
    return timeline.texts.take(null_if_negative(np.where(op == NONE, NONE, timeline.name_codes(op))))
