"""Measures sets of events: how often they ran, their total and self time, and the time that they cover."""

from __future__ import annotations

import numpy as np

from podlake.schemas.packed import DURATION_STAT, OFFSET_STAT
from podlake.transforms.decode.space import NO_VALUE
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.normalize.timeline.impossible import LIMIT_PS
from podlake.transforms.normalize.timeline.layout import Plane
from podlake.transforms.numeric import trees
from podlake.transforms.numeric.arrays import Array, as_range
from podlake.transforms.numeric.intervals import union_length
from podlake.transforms.numeric.jit import kernel
from podlake.transforms.numeric.trees import NONE

_MOST_DRIFT_PS = 10**12  # A core's clock that makes an op this much longer than the host's does has wrapped.


def executions(timeline: Timeline, events: Array) -> Array:
    """How many executions each event stands for: one, unless it is an aggregate."""
    if not len(timeline.occurrences.owners):
        return np.broadcast_to(np.int64(1), len(events))
    return timeline.occurrences.at(events, 1)


def total_and_self(timeline: Timeline, events: Array) -> tuple[Array, Array]:
    """Returns each event's total time, and its self time: the total less that of the `events` nested directly in it.

    TPU ops use their core's own clock if all ops on the line have it, because conversion to the host's clock rounds the
    shortest ops into their neighbours.
    """
    on_tpu = [line.events for line in timeline.lines if line.role == "ops"]
    lines = [
        own for rows in on_tpu if (own := slice(*np.searchsorted(events, [rows.start, rows.stop]))).start < own.stop
    ]
    if sum(own.stop - own.start for own in lines) == len(events):
        total, self_ps = np.empty(len(events), np.int64), np.empty(len(events), np.int64)
    else:
        outer, total = trees.nearest_above(timeline.parent, events), timeline.end[events]
        total -= timeline.start[events]
        self_ps = _less_nested(total, outer)
    for own in lines:
        rows = as_range(events[own])
        start, ticks = (by_device_clock(timeline, name, events[own]) for name in (OFFSET_STAT, DURATION_STAT))
        if min(start.min(), ticks.min()) >= 0 and (ticks - timeline.duration(rows)).max() < _MOST_DRIFT_PS:
            np.minimum(start, LIMIT_PS, out=start)
            np.minimum(ticks, LIMIT_PS, out=total[own])
        else:
            start = timeline.start[rows]
            total[own] = timeline.end[rows] - start
        self_ps[own] = _less_nested(total[own], _enclosing(start, total[own], timeline.apart[rows]))
    return total, self_ps


def by_device_clock(timeline: Timeline, stat: str, events: Array) -> Array:
    """One of the two stats of a TPU's own clock for some ascending events; `NONE` where it is missing."""
    clock, rows = timeline.device_clock, as_range(events)
    is_offset, is_apart = stat == OFFSET_STAT, clock.type[rows] == NO_VALUE
    values: Array = (
        timeline.start[rows] + clock.offset_shift[rows]
        if is_offset
        else timeline.duration(rows) + clock.duration_shift[rows]
    )
    if is_apart.any():
        values[is_apart] = timeline.stats.integers(stat, slice(events[0], events[-1] + 1)).at(events[is_apart], NONE)
    return values


def _less_nested(total: Array, outer: Array) -> Array:
    """Subtract each event's time from that of its parent, given by `outer`. No result is below 0."""
    remaining = total.copy()
    _take_off(total, outer, remaining)
    return np.maximum(remaining, 0, out=remaining)


@kernel
def _take_off(total: Array, outer: Array, remaining: Array) -> None:
    for row in range(len(total)):
        if outer[row] != NONE:
            remaining[outer[row]] -= total[row]


def _enclosing(start: Array, total: Array, apart: Array) -> Array:
    line_ends = np.array([len(start)])
    order = trees.line_order(start, total, line_ends)
    if order is None:
        return trees.enclosing(start + total, apart, line_ends)
    parent = trees.enclosing((start + total)[order], apart[order], line_ends)
    outer = np.empty_like(parent)
    outer[order] = np.where(parent == NONE, NONE, order[parent])
    return outer


def span_and_busy(timeline: Timeline, events: Array, plane: Plane | None = None) -> tuple[int, int]:
    """The time from the first event to the last, a TPU core's steps included, and the time that they cover."""
    events = timeline.timed(events)
    if not len(events):
        return 0, 0
    start, end = timeline.start[as_range(events)], timeline.end[as_range(events)]
    marks = timeline.timed(timeline.on("steps", [plane] if plane and plane.side == "tpu" else []))
    span = timeline.end[marks].max(initial=end.max()) - timeline.start[marks].min(initial=start.min())
    return int(span), union_length(start, end)
