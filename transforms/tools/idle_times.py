"""What the host is doing while nothing computes, waits for input, compiles or launches."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from podlake.schemas import Table
from podlake.schemas.times import IDLE_TIMES
from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.selections import driving_events
from podlake.transforms.numeric.arrays import Array, group, sum_by
from podlake.transforms.numeric.intervals import overlap
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.tools.tool import built_in
from podlake.transforms.vocabulary import python
from podlake.transforms.vocabulary.activities import FIRST_ON_DEVICE, Activity


def idle_times(profile: Profile) -> dict[Table, pa.Table]:
    """Attribute the time in which nothing works to the host op or call that is running. One row for each name."""
    timeline, steps, activity = profile.timeline, profile.steps, profile.activity
    if not (spans := [each for each in steps.spans if len(each.steps)]):
        return {}
    since, until = min(each.start.min() for each in spans), max(each.end.max() for each in spans)
    driving = driving_events(profile)
    counts = (steps.of_event != NONE) | (activity >= FIRST_ON_DEVICE)
    counts[driving] = counts[profile.xla.events] = True
    counts &= (activity > Activity.HOST_RUNTIME) & ~timeline.is_aggregate
    counts &= (activity < FIRST_ON_DEVICE) | (timeline.parent == NONE)  # A loop covers the ops in it.
    work = np.flatnonzero(counts)
    compiling, compiled = profile.compilations

    def idle_in(events: Array, busy: Array) -> Array:
        start, end = (np.clip(time[events], since, until) for time in (timeline.start, timeline.end))
        busy = np.append(busy, compiling) if len(compiling) else busy
        intervals = timeline.start[busy], timeline.end[busy]
        intervals[1][len(busy) - len(compiling) :] = compiled
        idle: Array = end - start - overlap((start, end), intervals)
        return idle

    # A thread that only waits for an op on another would otherwise be named in that op's place.
    is_op = (activity[work] == Activity.HOST_OP) & (spans[0].plane is not None)
    ops = work[is_op]
    in_ops = idle_in(ops, work[~is_op]) if len(ops) else ops
    in_calls = idle_in(driving, work)
    nested = timeline.parent[driving] != NONE
    outer = np.searchsorted(driving, timeline.parent[driving[nested]])
    in_calls = np.maximum(in_calls - sum_by(outer, in_calls[nested], len(driving)), 0)

    idle = np.concatenate([in_ops, in_calls])
    events = np.concatenate([ops, driving])[idle > 0]
    if not len(events):
        return {}
    row, first = group(timeline.name_codes(events))
    names = timeline.strings(timeline.name_codes(events[first]))
    return {
        IDLE_TIMES: IDLE_TIMES.from_columns(
            name=names,
            label=[python.readable(name) for name in names],
            source_line=[python.FRAME.part(name) for name in names],
            is_marker=np.isin(events[first], steps.markers),
            idle_ps=sum_by(row, idle[idle > 0], len(first)),
        )
    }


TOOL = built_in("idle_times", idle_times)
