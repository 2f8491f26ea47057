"""What each allocator held over time, and at its peak."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from podlake.schemas import Table
from podlake.schemas.memory import MEMORY_HOLDERS, MEMORY_PEAKS, MEMORY_TIMELINE, STATE, TENSOR
from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.steps.event_steps import step_columns
from podlake.transforms.numeric.arrays import to_numpy
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.tools.tool import built_in

EARLIER, STACK = "(allocated before the recording)", "(stack)"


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
    holders: list[dict[str, object]] = []
    by_allocator = np.split(np.argsort(allocator, kind="stable"), np.cumsum(np.bincount(allocator))[:-1])
    for own in by_allocator:
        # The last of the allocator's events with the most in use.
        peak = own[::-1][np.argmax(in_use[own[::-1]])]
        (state,) = rows.slice(peak, 1).to_pylist()
        used, allocations = int(in_use[peak]), int(is_allocation[own].sum())
        peaks.append(
            {name: state[name] for name in ("allocator", "step", *(column.name for column in STATE))}
            | {
                "allocations": allocations,
                "deallocations": len(own) - allocations,
                "capacity_bytes": None if state["free_bytes"] is None else _clip(used + state["free_bytes"]),
                "lifetime_peak_bytes": max(int(lifetime[own].max()), used) if lifetime[own].max() >= 0 else None,
                "peak_bytes": None if state["heap_bytes"] is None else used,
                "peak_time_ps": state["time_ps"],
            }
        )
        live = own[is_allocation[own] & (own <= peak) & (found.replaced_by[own] > peak)]
        holders += _holders(rows.take(live), state) if found.is_paired else ()
    return {
        MEMORY_TIMELINE: rows,
        MEMORY_PEAKS: MEMORY_PEAKS.from_rows(peaks),
        MEMORY_HOLDERS: MEMORY_HOLDERS.from_rows(holders),
    }


def _clip(size: int) -> int:
    """A size held between 0 and the largest 64-bit integer."""
    return max(0, min(size, 2**63 - 1))


def _holders(live: pa.Table, peak: dict[str, int | None]) -> Iterator[dict[str, object]]:
    """Rows for what is held at a peak: the live tensors, with equal ones counted together; memory from before the
    recording; and the stack.
    """
    counted = live.group_by([column.name for column in TENSOR], use_threads=False).aggregate([([], "count_all")])
    for row in counted.to_pylist():
        yield row | {"allocator": peak["allocator"], "occurrences": row["count_all"]}
    earlier = (peak["heap_bytes"] or 0) - (pc.sum(live["allocation_bytes"]).as_py() or 0)
    for name, size in ((EARLIER, _clip(earlier)), (STACK, peak["stack_bytes"] or 0)):
        if size > 0:
            yield {"allocator": peak["allocator"], "op_name": name, "allocation_bytes": size, "occurrences": 1}


TOOL = built_in("memory_profile", memory_profile)
