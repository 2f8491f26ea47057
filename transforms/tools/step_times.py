"""Where each step's time goes, on each device."""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from podlake.schemas import Table
from podlake.schemas.times import STEP_TIMES
from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.selections import driving_events
from podlake.transforms.normalize.steps.spans import Spans
from podlake.transforms.normalize.timeline.waits import held_since
from podlake.transforms.numeric.arrays import Array, as_range, expand_ranges, extremes, one_of, to_arrow
from podlake.transforms.numeric.intervals import containing, share_out, united
from podlake.transforms.numeric.search import last_at_most
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.tools.tool import built_in
from podlake.transforms.vocabulary import tensorflow, tf_data
from podlake.transforms.vocabulary.activities import COMPUTE, FIRST_ON_DEVICE, Activity

_PARTS = {
    "compile_ps": [Activity.COMPILE],
    "input_ps": [Activity.HOST_INPUT, Activity.COPY_IN, Activity.INFEED],
    "output_ps": [Activity.COPY_OUT, Activity.OUTFEED],
    "kernel_launch_ps": [Activity.LAUNCH],
    "host_compute_ps": [Activity.HOST_RUNTIME, Activity.HOST_OP, Activity.QUEUED_HOST_OP],
    "device_to_device_ps": [Activity.COPY_DEVICE, Activity.OFFLOAD],
    "collective_ps": [Activity.HOST_COLLECTIVE, Activity.COLLECTIVE, Activity.BARRIER],
    "device_compute_ps": [Activity.TPU_CONTROL_FLOW, *COMPUTE],
    "other_ps": [Activity.NOTHING],
    "host_op_ps": [Activity.HOST_OP, Activity.QUEUED_HOST_OP],
    "offload_ps": [Activity.OFFLOAD],
    "barrier_ps": [Activity.BARRIER],
}


class _Activities(NamedTuple):
    """Stretches of activity. One whose step is `NONE` counts for every step that it overlaps."""

    start: Array
    end: Array
    activity: Array
    step: Array

    def where(self, keep: Array) -> _Activities:
        return _Activities(*(column[keep] for column in self))

    def plus(self, other: _Activities) -> _Activities:
        if not len(other.start):
            return self
        return _Activities(*map(np.concatenate, zip(self, other, strict=True)))


def step_times(profile: Profile) -> dict[Table, pa.Table]:
    """The parts of each step on each device, and of the gap before it."""
    if not profile.steps.spans:
        return {}
    host, driving = _host_work(profile), driving_events(profile)
    driving = driving[profile.activity[driving] > Activity.HOST_RUNTIME]
    rows = []
    for spans in profile.steps.spans:
        work = host.plus(_device_work(profile, spans))
        gaps = _gaps(spans, work, _work(profile, driving))
        rows.append(_rows(profile, spans, _share(spans, work, len(profile.steps.names)), gaps))
    return {STEP_TIMES: pa.concat_tables(rows)}


def _work(profile: Profile, events: Array) -> _Activities:
    """The work of some ascending events."""
    start, end, tasks = profile.timeline.start[events], profile.timeline.end[events], profile.links.task_ends
    if len(tasks.owners) and len(events):
        place = last_at_most(events, tasks.owners)
        is_among = events[place] == tasks.owners
        end[place[is_among]] = tasks.values[is_among]
    return _Activities(start, end, profile.activity[events], profile.steps.of_event[events])


def _host_work(profile: Profile) -> _Activities:
    """The host's activity that can delay a step: its linked events, compilation, collectives and waits for input."""
    timeline, steps, activity = profile.timeline, profile.steps, profile.activity
    # These hold a step up wherever they come from. The rest counts only if a link ties it to the step.
    counts = (steps.of_event != NONE) | (activity == Activity.COMPILE) | (activity == Activity.HOST_COLLECTIVE)
    counts[profile.xla.on("cpu").owners] = True
    if not steps.is_linked:
        # A loader on a thread of its own holds nothing up until the main thread, or an executor, waits for it.
        tree = profile.causes.tree
        waits = np.union1d(tree.events[: tree.main], timeline.named(tf_data.GET_NEXT | tensorflow.INFEED_OP))
        counts[waits] |= activity[waits] == Activity.HOST_INPUT
    counts &= (activity != Activity.NOTHING) & (activity < FIRST_ON_DEVICE) & ~timeline.is_aggregate
    lasts, tasks = timeline.end > timeline.start, profile.links.task_ends
    lasts[tasks.owners] = tasks.values > timeline.start[tasks.owners]
    counts &= lasts
    counts[steps.markers] = False
    work = _work(profile, events := np.flatnonzero(counts))
    is_call = work.activity == Activity.HOST_COLLECTIVE
    work.start[is_call] = held_since(timeline, events[is_call])
    if profile.xla.ops and profile.steps.spans[0].plane is None:
        work.activity[(work.activity == Activity.HOST_OP) & (profile.xla.of_events(events) != NONE)] = (
            Activity.QUEUED_HOST_OP
        )
    events, until = profile.compilations
    compiling = np.full(len(events), Activity.COMPILE, np.int8)
    return work.plus(_Activities(timeline.start[events], until, compiling, steps.of_event[events]))


def _device_work(profile: Profile, spans: Spans) -> _Activities:
    """The activity on the device that `spans` belongs to."""
    timeline = profile.timeline
    rows = spans.plane.events if spans.plane else slice(0, 0)
    events = timeline.timed(np.flatnonzero(profile.activity[rows]) + rows.start)
    # A device that is still busy with the step before is not idle, so time decides where it can.
    work = _work(profile, events)
    return work._replace(step=np.full(len(events), NONE, np.int32)) if spans.is_sequential else work


def _gaps(spans: Spans, *works: _Activities) -> Array:
    """Picoseconds by activity between each step and the one before. A loop often fetches its batch there."""
    if len(spans.steps) < 2 or not spans.is_sequential:
        return np.zeros((len(spans.steps), len(Activity)), np.int64)
    gaps = Spans(spans.plane, spans.steps, np.append(spans.start[0], spans.end[:-1]), spans.start)
    ends = np.append(spans.end, 0)
    parts = (work.where(work.end > ends[last_at_most(spans.start, work.start)]) for work in works)
    outside = functools.reduce(_Activities.plus, parts)
    return _share(gaps, outside._replace(step=np.full(len(outside.step), NONE, np.int32)), spans.steps.max() + 1)


def _share(spans: Spans, work: _Activities, steps: int) -> Array:
    """Divide each span's time among the activities.

    Returns picoseconds by span and activity; where they overlap, the higher `Activity` wins.
    """
    position = np.full(steps + 1, NONE, np.int32)
    position[spans.steps] = np.arange(len(spans.steps))
    span = position.take(work.step)

    if spans.is_sequential and len(loose := np.flatnonzero(work.step == NONE)):
        rows = as_range(loose)
        first = last_at_most(spans.end, work.start[rows]) + 1
        count = last_at_most(spans.start, work.end[rows] - 1) + 1 - first
        span[rows] = np.where(count > 0, first, NONE)
        # Work that crosses steps is repeated in each. United first, it gives a step few copies.
        crossing = _united(work.where(loose[count > 1]))
        first = np.searchsorted(spans.end, crossing.start, side="right")
        count = np.searchsorted(spans.start, crossing.end) - first
        stretch, crossed = expand_ranges(first, count)
        work, span = work.plus(crossing.where(stretch)), np.append(span, crossed.astype(np.int32))

    order = np.argsort(work.start, kind="stable") if (work.start[1:] < work.start[:-1]).any() else slice(None)
    intervals = (work.start[order], work.end[order])
    return share_out((spans.start, spans.end), intervals, span[order], work.activity[order], len(Activity))


def _united(work: _Activities) -> _Activities:
    """The stretches of each activity, with those that overlap made one."""
    merged = work.where(np.empty(0, np.int64))
    for activity in np.unique(work.activity):
        own = work.where(work.activity == activity)
        start, end = united(own.start, own.end)
        merged = merged.plus(
            _Activities(start, end, np.full(len(start), activity), np.full(len(start), NONE, np.int32))
        )
    return merged


def _last_collective(profile: Profile, spans: Spans) -> pa.Array:
    """When each step's last collective ended. That is one moment on all hosts, whatever their clocks say."""
    timeline = profile.timeline
    rows = spans.plane.events if spans.plane else slice(0, len(timeline))
    wanted = [Activity.COLLECTIVE, Activity.BARRIER] if spans.plane else [Activity.HOST_COLLECTIVE]
    events = timeline.timed(np.flatnonzero(one_of(profile.activity[rows], wanted)) + rows.start)
    span = containing(spans.start, spans.end, timeline.start[events])
    first, last = extremes(span[span != NONE], timeline.end[events[span != NONE]], len(spans.steps))
    return to_arrow(last, first <= last)


def _rows(profile: Profile, spans: Spans, shares: Array, gaps: Array) -> pa.Table:
    steps, plane, count = profile.steps, spans.plane, len(spans.steps)
    on_tpu = plane is not None and plane.side == "tpu"
    return STEP_TIMES.from_columns(
        step=steps.numbers[spans.steps],
        step_index=spans.steps,
        step_name=[steps.names[step] for step in spans.steps],
        source=[steps.source] * count,
        device=[plane.device if plane else "CPU"] * count,
        is_numbered=[steps.is_numbered] * count,
        start_ps=spans.start,
        sync_ps=_last_collective(profile, spans),
        duration_ps=spans.end - spans.start,
        infeed_ps=shares[:, Activity.INFEED] if on_tpu else pa.nulls(count),
        outfeed_ps=shares[:, Activity.OUTFEED] if on_tpu else pa.nulls(count),
        idle_ps=shares[:, :FIRST_ON_DEVICE].sum(axis=1) + shares[:, Activity.BARRIER] if plane else pa.nulls(count),
        gap_input_ps=gaps[:, Activity.HOST_INPUT],
        gap_compile_ps=gaps[:, Activity.COMPILE],
        gap_idle_ps=gaps[:, [Activity.NOTHING, Activity.HOST_RUNTIME, Activity.LAUNCH]].sum(axis=1),
        **{part: shares[:, activities].sum(axis=1) for part, activities in _PARTS.items()},
    )


TOOL = built_in("step_times", step_times)
