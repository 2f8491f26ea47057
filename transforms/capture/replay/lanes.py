"""Splits each lane's timeline where it starts or waits for a call. The replay changes the work between those points.

Say a lane runs from 0 to 12, posts a call at 3, works on until 5 and then waits for the call until 9. Its points are
the start (0), the post (3), the join (9) and the end (12). The work before each is 0, 3, 2 and 3.
"""

from __future__ import annotations

from collections.abc import Collection
from functools import cached_property

import numpy as np

from podlake.transforms.capture.replay.recording import Recording
from podlake.transforms.numeric.arrays import Array, extremes
from podlake.transforms.numeric.intervals import Stretches, united
from podlake.transforms.vocabulary.phases import Phase

_SLOP = 0.01  # Two calls that overlap by at most this share of the time between their starts count as consecutive.


class Points:
    """The points of all lanes, ordered by lane and time.

    The lanes are laid end to end on one time axis, so that one sorted search serves them all. The work clock runs
    along that axis, but stands still while a lane waits for a call.

    Attributes:
        begin, end: When each lane starts and ends, on its own clock.
        shift: What to add to each lane's times to put them on the axis.
        blocked: The intervals of the axis in which a lane only waits.
        first, last: For each lane, the index of its first and last point.
        post, join: For each call, the index of its post and its join.
        time: Each point's time on the axis.
        done: Each point's time on the work clock.
        work: The work between each point and the previous one of its lane.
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

        # Times are not exact, so a call that starts just before an earlier one ends is moved to start at that end.
        earlier = np.searchsorted(start, start)
        reach, since = (np.append(0, each)[earlier] for each in (np.maximum.accumulate(end), start))
        is_after = reach - start <= _SLOP * (start - since)
        start = np.where(is_after, np.clip(reach, start, end), start)
        joined = end
        if len(hidden := np.flatnonzero(~waited & ~calls.is_in_order)):
            # The lane never waited for these calls, so the trace does not show where it needs their results. Assume
            # that it does at the end of its next wait or of the step, whichever comes first.
            next_wait = np.append(self.blocked.end, np.iinfo(np.int64).max)
            next_wait = next_wait[np.searchsorted(self.blocked.end, end[hidden])]
            step_end = cuts[calls.lane[hidden], calls.step[hidden] + 1] + self.shift[calls.lane[hidden]]
            joined = end.copy()
            joined[hidden] = np.maximum(np.minimum(next_wait, step_end), end[hidden])
        # Times are doubled so that the lowest bit breaks ties: joins sort before posts, but not before their own.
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
        """Convert times on the axis to the work clock, by subtracting all waiting before each."""
        begun = np.searchsorted(self.blocked.start, instants, side="right")
        still_to_wait = np.maximum(np.append(0, self.blocked.end)[begun] - instants, 0)
        done: Array = instants - self._blocked_before[begun] + still_to_wait
        return done

    def work_in(self, phases: Collection[Phase]) -> Array:
        """For each point, how much of its `work` is in `phases`.

        The order of the phases within a stretch is not known, so each counts as spread evenly over it.
        """
        pieces, (stretch, _, _) = self._recording.pieces, self.stretches
        count = int(stretch.max(initial=-1)) + 1
        inside = np.bincount(stretch, pieces.time * np.isin(pieces.phase, list(phases)), count)
        working = np.bincount(stretch, pieces.time * (pieces.phase != Phase.COLLECTIVE), count)
        return self._work_covered(self._stretches_on_work_clock, inside / np.maximum(working, 1))

    def work_during(self, lanes: Array, start: Array, end: Array) -> Array:
        """For each point, how much of its `work` lies in the given intervals, each on its lane's own clock."""
        covered = united(self._on_axis(lanes, start), self._on_axis(lanes, end))
        return self._work_covered(Stretches(*map(self.work_by, covered)), np.ones(len(covered.start)))

    @cached_property
    def stretches(self) -> tuple[Array, Array, Stretches]:
        """Group the recording's pieces by stretch: each piece's stretch, and each stretch's first piece and interval.

        The intervals are on the axis.
        """
        pieces = self._recording.pieces
        is_new = (np.diff(pieces.stretch_id, prepend=-1) != 0) | (np.diff(pieces.lane, prepend=-1) != 0)
        first = np.flatnonzero(is_new)
        start, end = (self._on_axis(pieces.lane[first], each[first]) for each in (pieces.start, pieces.end))
        return np.cumsum(is_new) - 1, first, Stretches(start, end)

    @cached_property
    def _stretches_on_work_clock(self) -> Stretches:
        """The stretches' intervals on the work clock."""
        return Stretches(*map(self.work_by, self.stretches[2]))

    def _on_axis(self, lanes: Array, times: Array) -> Array:
        """Convert times from their lanes' own clocks to the axis, clipped to the lane's start and end."""
        placed: Array = np.clip(times, self.begin[lanes], self.end[lanes]) + self.shift[lanes]
        return placed

    def _work_covered(self, done: Stretches, share: Array) -> Array:
        """For each point, how much of its `work` the work-clock intervals `done` cover, each weighted by `share`."""
        if not share.any():
            return np.zeros(len(self.work))
        sums = np.cumsum((done.end - done.start) * share)
        known = np.stack([np.append(0, sums[:-1]), sums], axis=1).ravel()
        reached = np.interp(self.done, np.stack(done, axis=1).ravel(), known)
        part: Array = np.clip(np.diff(reached, prepend=0), 0, self.work)
        return part
