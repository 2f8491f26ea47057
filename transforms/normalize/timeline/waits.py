"""Says from when a thread waits for a send or a receive. PyTorch records one from its call until its `wait`."""

from __future__ import annotations

import numpy as np

from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric.arrays import Array
from podlake.transforms.vocabulary import pytorch


def shorten_self_times(timeline: Timeline) -> None:
    """Leave a send or a receive only the time that its thread waits for it, in place."""
    if timeline.is_pytorch:
        events = timeline.named(pytorch.HOST_COLLECTIVE)
        timeline.self_ps[events] = timeline.end[events] - held_since(timeline, events)


def held_since(timeline: Timeline, events: Array) -> Array:
    """For each collective, the last end of anything else that its thread ran meanwhile; or else its own start."""
    since: Array = timeline.start[events]
    if timeline.is_pytorch:
        lines = np.where(timeline.is_on("thread", events), timeline.line_of(events), -1)
        for line in np.unique(lines[lines >= 0]).tolist():
            own, rows = np.flatnonzero(lines == line), timeline.lines[line].events
            start, end, ends = since[own], timeline.end[events[own]], np.sort(timeline.end[rows])
            begun = timeline.start[rows]
            goes_on = np.searchsorted(begun, end) > np.searchsorted(begun, start, side="right")
            before = np.append(start.min(), ends)[np.searchsorted(ends, end)]
            since[own] = np.where(goes_on, np.maximum(before, start), start)
    return since
