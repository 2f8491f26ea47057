"""What each allocator held over time, and at its peak."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from podlake.schemas import Table
from podlake.schemas.memory import MEMORY_HOLDERS, MEMORY_PEAKS, MEMORY_TIMELINE, STATE, TENSOR
from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.steps.event_steps import step_columns
from podlake.transforms.numeric.arrays import Array, to_numpy
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.tools.memory_uses.growth import Growth, find_growth
from podlake.transforms.tools.memory_uses.torch_uses import torch_uses
from podlake.transforms.tools.memory_uses.uses import Residents, Uses
from podlake.transforms.tools.memory_uses.xla_uses import xla_uses
from podlake.transforms.tools.tool import built_in
from podlake.transforms.vocabulary import memory, recorders

Row = dict[str, Any]

EARLIER, SET_UP, STACK = "(allocated before the recording)", "(allocated before the first pass)", "(stack)"
_RESIDENTS = {memory.PARAMETERS: "(parameters)", memory.GRADIENTS: "(gradients)", memory.OPTIMIZER: "(optimizer state)"}
_USES = {recorders.XLA.name: xla_uses, recorders.PYTORCH.name: torch_uses}
_SUM = "allocation_bytes_sum"


def memory_profile(profile: Profile) -> dict[Table, pa.Table]:
    """Each allocation and free, each allocator's peak, and the tensors that were held at that peak."""
    timeline, stats = profile.timeline, profile.timeline.stats
    if (found := profile.framework.allocations(timeline, profile.devices)) is None:
        return {}
    events, allocator, is_allocation = found.events, found.allocator, found.is_allocation
    rows = MEMORY_TIMELINE.from_columns(
        allocator=pa.array(found.allocator_names).take(allocator),
        time_ps=timeline.start[events],
        is_allocation=is_allocation,
        **{column.name: pa.nulls(len(events), column.type) for column in (*STATE, *TENSOR)} | found.columns,
        **step_columns(profile, events),
        address=found.address.nullable(events).view(pa.uint64()),
        event_id=events,
    )

    in_use = to_numpy(rows["stack_bytes"].fill_null(0)) + to_numpy(rows["heap_bytes"].fill_null(0))
    lifetime = stats.integers("peak_bytes_in_use").at(events, NONE)
    peaks = []
    holders: list[Row] = []
    uses, step = _USES[timeline.recorder.name](profile, found), to_numpy(rows["step_index"].fill_null(NONE))
    unfreed = to_numpy(rows["allocation_bytes"].fill_null(0)) * (is_allocation & (found.replaced_by == len(events)))
    by_allocator = np.split(np.argsort(allocator, kind="stable"), np.cumsum(np.bincount(allocator))[:-1])
    for own, residents in zip(by_allocator, uses.residents, strict=True):
        # The last of the allocator's events with the most in use.
        peak = own[::-1][np.argmax(in_use[own[::-1]])]
        (state,) = rows.slice(peak, 1).to_pylist()
        used, allocations = int(in_use[peak]), int(is_allocation[own].sum())
        live = own[is_allocation[own] & (own <= peak) & (found.replaced_by[own] > peak) & ~uses.is_resident[own]]
        earlier = SET_UP if uses.is_resident[own].any() else EARLIER
        held = list(_holders(_described(rows, uses, live), residents, state, earlier)) if found.is_paired else []
        holders += [row | {"allocator": state["allocator"]} for row in held]
        total = sum((row["allocation_bytes"] or 0) * row["occurrences"] for row in held)
        # A generation's cache grows by design.
        can_leak = found.is_paired and profile.steps.passes is None
        peaks.append(
            {name: state[name] for name in ("allocator", "step", *(column.name for column in STATE))}
            | {
                "allocations": allocations,
                "deallocations": len(own) - allocations,
                "capacity_bytes": None if state["free_bytes"] is None else _clip(used + state["free_bytes"]),
                "lifetime_peak_bytes": max(int(lifetime[own].max()), used) if lifetime[own].max() >= 0 else None,
                "peak_bytes": None if state["heap_bytes"] is None else used,
                "peak_time_ps": state["time_ps"],
                "unrecorded_bytes": 0 if residents.is_counted else _clip(total - used),
                "is_minimum": not residents.is_counted,
            }
            | _growth_columns(rows, uses, own, find_growth(step[own], in_use[own], unfreed[own]) if can_leak else None)
        )
    return {
        MEMORY_TIMELINE: rows,
        MEMORY_PEAKS: MEMORY_PEAKS.from_rows(peaks),
        MEMORY_HOLDERS: MEMORY_HOLDERS.from_rows(holders),
    }


def _clip(size: int) -> int:
    """A size held between 0 and the largest 64-bit integer."""
    return max(0, min(size, 2**63 - 1))


def _described(rows: pa.Table, uses: Uses, chosen: Array) -> pa.Table:
    """Some allocations, with their categories and layers."""
    own = rows.select([column.name for column in TENSOR]).take(chosen)
    return pa.table(dict(zip(own.column_names, own.columns, strict=True)) | uses.describe(chosen))


def _holders(live: pa.Table, residents: Residents, peak: Row, earlier: str) -> Iterator[Row]:
    """Rows for what is held at a peak: the live tensors, with equal ones counted together; the model; the rest of what
    is from `earlier`; and the stack.
    """
    for row in live.group_by(live.column_names, use_threads=False).aggregate([([], "count_all")]).to_pylist():
        yield row | {"occurrences": row["count_all"], "is_inferred": False}
    room = _clip((peak["heap_bytes"] or 0) - (pc.sum(live["allocation_bytes"]).as_py() or 0))
    sizes = dict(residents.sizes)
    if residents.is_counted and sizes.get(memory.PARAMETERS, 0) > room:  # A weight that is used often counted often.
        sizes[memory.PARAMETERS] -= residents.frozen
    held = []
    for category in sorted(sizes):
        size = min(sizes[category], room) if residents.is_counted else sizes[category]
        held.append((_RESIDENTS[category], category, size))
        room -= size
    stack = (STACK, memory.TEMPORARY, peak["stack_bytes"] or 0)
    for name, category, size in (*held, (earlier, memory.UNKNOWN, room), stack):
        if size > 0:
            row = {"op_name": name, "allocation_bytes": _clip(size), "category": memory.CATEGORIES[category]}
            yield row | {"occurrences": 1, "is_inferred": category in _RESIDENTS.keys() - residents.measured}


def _growth_columns(rows: pa.Table, uses: Uses, own: Array, growth: Growth | None) -> Row:
    """What each step leaves behind among an allocator's `own` events, and the op that makes the most of it."""
    if growth is None or not len(growth.left):
        return {"growth_bytes_per_step": growth and 0}
    keys = ["op_name", "scope", "data_type", "shape"]
    sums = _described(rows, uses, own[growth.left]).group_by(keys, use_threads=False)
    (most,) = sums.aggregate([("allocation_bytes", "sum")]).sort_by([(_SUM, "descending")]).slice(0, 1).to_pylist()
    shape = most["shape"] and f"{most['data_type'] or ''}{most['shape']}"
    scope = most["scope"] and f"in {most['scope']}"
    name = most["op_name"] and " ".join(filter(None, (most["op_name"], shape, scope)))
    return {"growth_bytes_per_step": growth.per_step, "growing_op": name}


TOOL = built_in("memory_profile", memory_profile)
