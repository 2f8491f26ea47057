"""Compares each lane's work between collectives with that of its peers.

Lanes that make the same calls in a step have one role, and are compared segment by segment. Lanes of different
roles, such as a pipeline's stages, are compared by their whole step.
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

_BRIEF = 0.001
_NEARLY_ALWAYS = 0.9


def _programs(recording: Recording, op: Array) -> Array:
    """For each turn, a hash of the ops of its recorded calls."""
    # Sends and receives make another schedule in another order. A runtime may start collectives in any.
    place, turn = np.zeros(len(op), np.int64), recording.turn
    if len(pairs := np.flatnonzero(recording.is_point_to_point)):
        moment, first = group(turn[pairs], recording.calls.start[pairs])  # One call can both send and receive.
        place[pairs] = rank_within(turn[pairs[first]])[moment] + 1
    codes = ((op + 1) * 1_000_003 + place) * (recording.calls.event_id != NONE)
    return sum_by(turn, scrambled(codes), len(recording.lanes.host) * recording.steps)


class Segments:
    """The work of lanes that all have calls, cut at the points that every lane of a role passes in the same place.

    A turn ends with its last join. What follows a lane's very last join leads round to its first segment, as it would
    to that of one more step.
    """

    def __init__(self, recording: Recording, points: Points, partner: Array) -> None:
        self._partner = partner
        self._recording, self._points, self.shape = recording, points, (len(points.first), recording.steps)
        self._op = recording.numbered("op", "kind")
        self._nth = rank_within(group(recording.turn, self._op)[0])
        self._program = group(_programs(recording, self._op))[0]
        key, call = self._anchors()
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

    def _anchors(self) -> tuple[Array, Array]:
        """For each point that ends a segment, a key that it shares with its peers', and its call; -1 for the others."""
        recording, points, calls = self._recording, self._points, self._recording.calls
        role = group(self._program, np.arange(len(self._program)) % recording.steps)[0][recording.turn]
        same, first = group(role, self._op, self._nth)
        # A call that overlaps work can fall anywhere in it, so only one that the lane stops for marks a place.
        overlapped = points.done[points.join] - points.done[points.post]
        is_loose = ~calls.is_in_order & (overlapped > _BRIEF * recording.period)
        firm = np.flatnonzero((np.bincount(same, is_loose, len(first)) == 0)[same] & (calls.event_id != NONE))
        key, call = np.full((2, len(points.work)), -1)
        for side, point in enumerate((points.post, points.join)):
            own, shared = firm, same[firm]
            if recording.is_point_to_point.any():  # A send and a receive in one call come in either order.
                moment, leading = group(points.time[point[firm]])
                own, shared = firm[leading], extremes(moment, shared, len(leading))[0]
            key[point[own]], call[point[own]] = 2 * shared + side, own
        closing = np.full(len(self._program), -1)
        np.maximum.at(closing, recording.turn, points.join)
        last = np.flatnonzero(closing[recording.turn] == points.join)
        key[points.join[last]], call[points.join[last]] = 2 * len(first) + role[last], last
        return key, call

    def by_turn(self, work: Array) -> Array:
        """Some work of each segment, summed by lane and step."""
        return np.bincount(self.turn, work, self.shape[0] * self.shape[1]).reshape(self.shape)

    @cached_property
    def typical(self) -> Array:
        """Each segment's work on a typical peer."""
        usual = quantile_by(self._key, self.work, int(self._key.max()) + 1, self.middle)[self._key]
        # Most lanes can be late somewhere, each in its own place. That is no part of the typical step.
        delays = np.where(self.work - usual >= LIMITS["late"] * self._recording.period, self.work - usual, 0)
        return self._scaled(usual, self.typical_of(self.by_turn(self.work - delays)))

    @cached_property
    def balanced(self) -> Array:
        """Each segment's work if all lanes shared it evenly, and all steps and microbatches did."""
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
        alike, first = group(self._program[self.turn], place, before, size)
        means = mean_by(alike, self.work, len(first))[alike]
        return self._scaled(means, self.by_turn(self.work).mean(axis=0))

    def typical_of(self, by_turn: Array) -> Array:
        """For each step, the value of the typical lane."""
        place = int((len(by_turn) - 1) * self.middle + 1e-9)
        found: Array = np.partition(by_turn, place, axis=0)[place]
        return found

    @cached_property
    def middle(self) -> float:
        """Where the typical lane stands among all. Of three hosts the median is slow if two are.

        Noise often lets one run ahead, but not the same one in every step.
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
        """Segments in proportion to `work`, whose turns add up to a total for each step."""
        sums = self.by_turn(work)
        scaled: Array = work * (totals / np.where(sums > 0, sums, 1)).ravel()[self.turn]
        return scaled

    def with_work(self, wanted: Array, turns: Array | None = None) -> Array:
        """The work of each point, if the segments have the `wanted` work: all, or those of a mask of lanes by steps."""
        if turns is not None:
            wanted = np.where(turns.ravel()[self.turn], wanted, self.work)
        work: Array = self._points.work * (wanted / np.where(self.work > 0, self.work, 1))[self.of_point]
        work[self._ends[self._empty]] = wanted[self._empty]
        return work
