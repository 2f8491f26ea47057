"""Compares each lane's work with its peers', to say what it would be on a typical lane or if it were balanced.

Lanes that make the same calls in a step have the same role, and are compared segment by segment. Lanes of different
roles, such as a pipeline's stages, are compared by the total of their step.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from podlake.transforms.capture.limits import LIMITS
from podlake.transforms.capture.replay.lanes import Points
from podlake.transforms.capture.replay.recording import Recording
from podlake.transforms.numeric.arrays import Array, extremes, group, rank_within, sum_by
from podlake.transforms.numeric.ranking import mean_by, quantile_by, scrambled
from podlake.transforms.numeric.trees import NONE

_BRIEF = 0.001  # A call that overlaps at most this share of a step in work counts as one that the lane stops for.
_NEARLY_ALWAYS = 0.9


def _call_hashes(recording: Recording, op: Array) -> Array:
    """For each turn, a hash of its recorded calls, given an id of each call's `op`. Equal hashes mean one role."""
    # The order of sends and receives is hashed, since it is a pipeline's schedule. That of collectives is not, since
    # a runtime may start them in any order.
    place, turn = np.zeros(len(op), np.int64), recording.turn
    if len(pairs := np.flatnonzero(recording.is_point_to_point)):
        moment, first = group(turn[pairs], recording.calls.start[pairs])  # One call can both send and receive.
        place[pairs] = rank_within(turn[pairs[first]])[moment] + 1
    codes = ((op + 1) * 1_000_003 + place) * (recording.calls.event_id != NONE)
    return sum_by(turn, scrambled(codes), len(recording.lanes.host) * recording.steps)


class Segments:
    """The lanes' work, cut into segments at the points that all lanes of a role pass at the same place in their work.

    Every lane must have calls. A turn's last segment ends at its last join, and the work after that counts for the next
    turn. The work after a lane's very last join is added to its first segment, as if the steps repeated.

    Attributes:
        shape: The number of lanes and of steps.
        turn: Each segment's turn.
        work: Each segment's recorded work.
        of_point: For each point, the segment that its work belongs to.
    """

    def __init__(self, recording: Recording, points: Points, partner: Array) -> None:
        self._partner = partner
        self._recording, self._points, self.shape = recording, points, (len(points.first), recording.steps)
        self._op = recording.numbered("op", "kind")
        self._nth = rank_within(group(recording.turn, self._op)[0])
        self._call_hash = group(_call_hashes(recording, self._op))[0]
        key, call = self._segment_ends()
        self._ends: Array = np.flatnonzero(key >= 0)
        self._key: Array = key[self._ends]
        self._call: Array = call[self._ends]
        self.turn: Array = recording.turn[self._call]

        self.of_point: Array = np.cumsum(key >= 0) - (key >= 0)
        own_first: Array = self.of_point[points.first]
        is_tail = self.of_point >= np.append(own_first[1:], len(self._ends))[points.lane]
        self.of_point[is_tail] = own_first[points.lane[is_tail]]
        self.work: Array = np.bincount(self.of_point, points.work, len(self._ends))
        self._empty: Array = np.flatnonzero(self.work == 0)

    def _segment_ends(self) -> tuple[Array, Array]:
        """Choose the points that end a segment. Returns a key and a call for each point; both -1 if it ends none.

        Segments with the same key are the same part of the same step, on different lanes of one role.
        """
        recording, points, calls = self._recording, self._points, self._recording.calls
        role = group(self._call_hash, np.arange(len(self._call_hash)) % recording.steps)[0][recording.turn]
        same, first = group(role, self._op, self._nth)
        # A call that runs beside the work falls at a different place on each lane, so it cannot end a segment.
        overlapped = points.done[points.join] - points.done[points.post]
        is_overlapping = ~calls.is_in_order & (overlapped > _BRIEF * recording.period)
        firm = np.flatnonzero((np.bincount(same, is_overlapping, len(first)) == 0)[same] & (calls.event_id != NONE))
        key, call = np.full((2, len(points.work)), -1)
        for side, point in enumerate((points.post, points.join)):
            own, shared = firm, same[firm]
            if recording.is_point_to_point.any():  # A simultaneous send and receive end only one segment.
                moment, leading = group(points.time[point[firm]])
                own, shared = firm[leading], extremes(moment, shared, len(leading))[0]
            key[point[own]], call[point[own]] = 2 * shared + side, own
        # The last join of a turn always ends a segment.
        closing = np.full(len(self._call_hash), -1)
        np.maximum.at(closing, recording.turn, points.join)
        last = np.flatnonzero(closing[recording.turn] == points.join)
        key[points.join[last]], call[points.join[last]] = 2 * len(first) + role[last], last
        return key, call

    def by_turn(self, work: Array) -> Array:
        """Sum a value per segment into a matrix of lanes by steps."""
        return np.bincount(self.turn, work, self.shape[0] * self.shape[1]).reshape(self.shape)

    @cached_property
    def typical(self) -> Array:
        """For each segment, the work that it would take on a typical lane.

        That is about the median of the segments with its key, scaled so that each turn adds up to the typical lane's.
        """
        usual = quantile_by(self._key, self.work, int(self._key.max()) + 1, self.middle)[self._key]
        # If most lanes are late, each in a different segment, even the median total is late. So leave the delays out.
        delays = np.where(self.work - usual >= LIMITS["late"] * self._recording.period, self.work - usual, 0)
        return self._scaled(usual, self.typical_of(self.by_turn(self.work - delays)))

    @cached_property
    def balanced(self) -> Array:
        """For each segment, its work if the load were even.

        That is the mean of like segments over lanes, steps and microbatches, scaled so that each turn adds up to the
        mean of all lanes in its step.
        """
        recording, points, call = self._recording, self._points, self._call
        is_pair, is_join = recording.is_point_to_point[call], points.join[call] == self._ends
        moment = group(recording.calls.lane, recording.calls.start)[0]
        # Which of its neighbours a lane talks to tells a forward pass from a backward one.
        link, example = group(recording.calls.lane, self._partner)
        neighbour = rank_within(recording.calls.lane[example])[link]
        ops = sum_by(moment, scrambled((self._op + 1) * 1009 + neighbour), len(moment))[moment[call]]
        place = group(ops, np.where(is_pair, -1, self._nth[call]), is_join.astype(np.int8))[0]
        before, firsts = np.roll(place, 1), self.of_point[points.first]
        before[firsts] = place[np.roll(firsts, -1) - 1]
        size = np.bincount(self.of_point)
        size[firsts] -= 2  # A lane's start and end are points too.
        # Segments are alike if they lie between the same two kinds of point, in turns with the same calls.
        alike, first = group(self._call_hash[self.turn], place, before, size)
        means = mean_by(alike, self.work, len(first))[alike]
        return self._scaled(means, self.by_turn(self.work).mean(axis=0))

    def typical_of(self, by_turn: Array) -> Array:
        """Reduce a matrix of lanes by steps to the typical lane's value in each step: the quantile `middle`."""
        place = int((len(by_turn) - 1) * self.middle + 1e-9)
        found: Array = np.partition(by_turn, place, axis=0)[place]
        return found

    @cached_property
    def middle(self) -> float:
        """The quantile of the lanes that counts as typical: 1/2, or 1/3 if one of three hosts is nearly always ahead.

        If two of three hosts are slow, the median is slow too, and the quick one is the better standard. Noise also
        lets a host run ahead, but not the same one in nine steps of ten.
        """
        hosts, steps = self._recording.lanes.host, self._recording.steps
        if len(self._recording.hosts) != 3 or steps < 3:
            return 0.5
        totals = np.zeros((3, steps))
        np.maximum.at(totals, hosts, self.by_turn(self.work))
        quick, median, _ = np.sort(totals, axis=0)
        is_ahead = (median - quick >= LIMITS["late"] * self._recording.period) & (totals == quick)
        return 1 / 3 if is_ahead.mean(axis=1).max() >= _NEARLY_ALWAYS else 0.5

    def _scaled(self, work: Array, totals: Array) -> Array:
        """Scale the segments' `work` so that every lane's turn adds up to `totals`, which has one value per step."""
        sums = self.by_turn(work)
        scaled: Array = work * (totals / np.where(sums > 0, sums, 1)).ravel()[self.turn]
        return scaled

    def with_work(self, wanted: Array, turns: Array | None = None) -> Array:
        """Turn the `wanted` work of each segment into the work of each point, by scaling the segment's points alike.

        `turns` is a mask of lanes by steps. If it is given, the other turns keep their recorded work.
        """
        if turns is not None:
            wanted = np.where(turns.ravel()[self.turn], wanted, self.work)
        work: Array = self._points.work * (wanted / np.where(self.work > 0, self.work, 1))[self.of_point]
        work[self._ends[self._empty]] = wanted[self._empty]
        return work
