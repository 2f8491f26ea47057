"""Lays each lane out as points with work between them: its start, its posts, its joins and its end.

A join is where a lane needs a call's result. The time in which it only waits there is no work.
"""

from __future__ import annotations

from collections.abc import Collection
from functools import cached_property

import numpy as np

from podlake.transforms.capture.replay.recording import Recording
from podlake.transforms.numeric.arrays import Array, extremes
from podlake.transforms.numeric.intervals import Stretches, united
from podlake.transforms.vocabulary.phases import Phase

_SLOP = 0.01


class Points:
    """The points of all lanes, in order. The lanes lie end to end on one axis, so that one search serves them all.

    Attributes:
        first, last: Each lane's first and last point.
        post, join: Each call's points.
        time: Each point's place on the axis.
        work: The work that leads to each point, from the one before on its lane.
    """

    def __init__(self, recording: Recording) -> None:
        self._recording, calls, count = recording, recording.calls, len(recording.lanes.host)
        cuts = recording.cuts[recording.lanes.host]
        self.begin = np.minimum(cuts[:, 0], extremes(calls.lane, calls.start, count)[0])
        self.end = np.maximum(cuts[:, -1], extremes(calls.lane, calls.end, count)[1])
        room = self.end - self.begin + 2
        self.shift = np.cumsum(room) - room - self.begin
        start, end = calls.start + self.shift[calls.lane], calls.end + self.shift[calls.lane]
        waited = calls.blocked > 0
        self.blocked = united((end - calls.blocked)[waited], end[waited])
        self._blocked_before = np.append(0, np.cumsum(self.blocked.end - self.blocked.start))

        # A call that starts just before another ends came after it: times are not recorded exactly.
        earlier = np.searchsorted(start, start)
        reach, since = (np.append(0, each)[earlier] for each in (np.maximum.accumulate(end), start))
        is_after = reach - start <= _SLOP * (start - since)
        start = np.where(is_after, np.clip(reach, start, end), start)
        joined = end
        if len(hidden := np.flatnonzero(~waited & ~calls.is_in_order)):
            # Nothing says where a hidden call is needed. It is by the lane's next wait, and by the end of its step.
            next_wait = np.append(self.blocked.end, np.iinfo(np.int64).max)
            next_wait = next_wait[np.searchsorted(self.blocked.end, end[hidden])]
            step_end = cuts[calls.lane[hidden], calls.step[hidden] + 1] + self.shift[calls.lane[hidden]]
            joined = end.copy()
            joined[hidden] = np.maximum(np.minimum(next_wait, step_end), end[hidden])
        # At one instant joins come before posts, unless they are of one call.
        edges = [2 * (self.begin + self.shift) - 1, 2 * start + 1, np.maximum(2 * joined, 2 * start + 1)]
        ticks = np.concatenate([*edges, 2 * (self.end + self.shift) + 1])
        order = np.argsort(ticks, kind="stable")
        place = np.empty(len(order), np.int64)
        place[order] = np.arange(len(order))
        self.first, self.post, self.join, self.last = np.split(place, np.cumsum([len(each) for each in edges]))
        self.time = ticks[order] >> 1
        self.time[self.first] += 1
        self.done = self.work_by(self.time)
        self.work = np.diff(self.done, prepend=0).astype(np.float64)
        self.work[self.first] = 0

    @cached_property
    def lane(self) -> Array:
        """The lane of each point."""
        return np.repeat(np.arange(len(self.first), dtype=np.int32), self.last - self.first + 1)

    def work_by(self, instants: Array) -> Array:
        """A clock on the axis that stands still while a lane waits."""
        begun = np.searchsorted(self.blocked.start, instants, side="right")
        still_to_wait = np.maximum(np.append(0, self.blocked.end)[begun] - instants, 0)
        done: Array = instants - self._blocked_before[begun] + still_to_wait
        return done

    def work_in(self, phases: Collection[Phase]) -> Array:
        """The part of each point's work that some phases take."""
        pieces, (stretch, _, _) = self._recording.pieces, self.stretches
        count = int(stretch.max(initial=-1)) + 1
        inside = np.bincount(stretch, pieces.time * np.isin(pieces.phase, list(phases)), count)
        working = np.bincount(stretch, pieces.time * (pieces.phase != Phase.COLLECTIVE), count)
        return self._within(self._stretches_done, inside / np.maximum(working, 1))

    def work_during(self, lanes: Array, start: Array, end: Array) -> Array:
        """The part of each point's work that some intervals of some lanes cover."""
        covered = united(self._on_axis(lanes, start), self._on_axis(lanes, end))
        return self._within(Stretches(*map(self.work_by, covered)), np.ones(len(covered.start)))

    @cached_property
    def stretches(self) -> tuple[Array, Array, Stretches]:
        """The stretch of each of the recording's pieces, the first piece of each stretch, and its place on the axis."""
        pieces = self._recording.pieces
        is_new = (np.diff(pieces.stretch_id, prepend=-1) != 0) | (np.diff(pieces.lane, prepend=-1) != 0)
        first = np.flatnonzero(is_new)
        start, end = (self._on_axis(pieces.lane[first], each[first]) for each in (pieces.start, pieces.end))
        return np.cumsum(is_new) - 1, first, Stretches(start, end)

    @cached_property
    def _stretches_done(self) -> Stretches:
        return Stretches(*map(self.work_by, self.stretches[2]))

    def _on_axis(self, lanes: Array, times: Array) -> Array:
        placed: Array = np.clip(times, self.begin[lanes], self.end[lanes]) + self.shift[lanes]
        return placed

    def _within(self, done: Stretches, share: Array) -> Array:
        """The part of each point's work in some stretches of the work's clock, of which each counts with a share."""
        if not share.any():
            return np.zeros(len(self.work))
        sums = np.cumsum((done.end - done.start) * share)
        known = np.stack([np.append(0, sums[:-1]), sums], axis=1).ravel()
        reached = np.interp(self.done, np.stack(done, axis=1).ravel(), known)
        part: Array = np.clip(np.diff(reached, prepend=0), 0, self.work)
        return part
