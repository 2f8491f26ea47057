"""Finds when a thread begins to wait for an open call, such as a receive that is recorded until its `wait`."""

from __future__ import annotations

import numpy as np

from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric.arrays import Array
from podlake.transforms.vocabulary import pytorch


def shorten_self_times(timeline: Timeline) -> None:
    """Set each open call's self time to the time that its thread waits for it, in place."""
    events = timeline.open_calls
    timeline.self_ps[events] = timeline.end[events] - held_since(timeline, events)


def held_since(timeline: Timeline, events: Array) -> Array:
    """When the thread began to wait for each of some collectives.

    For an open call, that is the end of the last other event that its thread ran meanwhile. Any other event holds its
    thread from its own start.
    """
    since: Array = timeline.start[events]
    if len(open_calls := timeline.open_calls):
        lines = np.where(np.isin(events, open_calls), timeline.line_of(events), -1)
        # On a backend's own thread, what runs meanwhile is the collective's work, such as a gather's copies.
        callers = timeline.line_of(timeline.named(pytorch.COLLECTIVE_CALL | pytorch.NUMBERED_STEP))
        for line in np.intersect1d(lines, callers).tolist():
            own, rows = np.flatnonzero(lines == line), timeline.lines[line].events
            start, end, ends = since[own], timeline.end[events[own]], np.sort(timeline.end[rows])
            begun = timeline.start[rows]
            goes_on = np.searchsorted(begun, end) > np.searchsorted(begun, start, side="right")
            before = np.append(start.min(), ends)[np.searchsorted(ends, end)]
            since[own] = np.where(goes_on, np.maximum(before, start), start)
    return since
