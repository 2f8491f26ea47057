"""The critical path of a recording: the chain of work and transfers that its end waited for."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from podlake.transforms.capture.replay.model import Model
from podlake.transforms.numeric.arrays import Array
from podlake.transforms.numeric.intervals import intersect, united
from podlake.transforms.numeric.trees import NONE


class CriticalPath(NamedTuple):
    """One row per part of the critical path, in order. A part is either work within one stretch, or a transfer.

    Attributes:
        start: On the clock of the lane's own profile.
        piece: For work, the first row of its stretch in `Recording.pieces`; `NONE` for a transfer.
        call: For a transfer, its call; `NONE` for work.
    """

    lane: Array
    step: Array
    start: Array
    length: Array
    piece: Array
    call: Array


def critical_path(model: Model) -> CriticalPath:
    """Find the critical path of the unchanged replay, and split its work by the stretches that it lies in."""
    points, calls = model.points, model.recording.calls
    nodes, is_needed, via = model.graph.critical_path(model.recorded_times)

    # The work on the path, as intervals of the axis. A point's work starts at the previous point; any wait follows it.
    worked = np.flatnonzero(~is_needed & (nodes < len(points.work)))
    worked = worked[points.work[nodes[worked]] > 0]
    worked = worked[np.argsort(nodes[worked])]
    since = points.time[nodes[worked] - 1]
    _, first, stretches = points.stretches
    parts, _, stretch = intersect(united(since, since + points.work[nodes[worked]].astype(np.int64)), stretches)
    kept = parts.end > parts.start
    start, length, piece = parts.start[kept], (parts.end - parts.start)[kept], first[stretch[kept]]
    lane, place = model.recording.pieces.lane[piece], worked[np.searchsorted(since, start, side="right") - 1]
    work = (
        lane,
        model.recording.pieces.step[piece],
        start - points.shift[lane],
        length,
        piece,
        np.full(len(lane), NONE),
    )

    # The transfers on the path. Both kinds of part are then merged by their position in it.
    moved = np.flatnonzero(is_needed & (via != NONE))
    moved = moved[model.waits.transfer[via[moved]] > 0]
    call = via[moved]
    length = model.waits.transfer[call]
    moving = (calls.lane[call], calls.step[call], calls.end[call] - length, length, np.full(len(call), NONE), call)
    order = np.argsort(np.append(place, moved), kind="stable")
    return CriticalPath(*(np.append(ours, theirs)[order] for ours, theirs in zip(work, moving, strict=True)))
