"""Pairs sends with receives by their end times, where the trace does not name the peer."""

from __future__ import annotations

import bisect
from collections import defaultdict

import numpy as np

from podlake.transforms.capture.replay.recording import Recording
from podlake.transforms.numeric.arrays import Array
from podlake.transforms.numeric.trees import NONE

_CANDIDATES = 32  # How many calls on either side, in order of end, can be a call's peer.
_WAITED = 3  # A call that takes this many times as long as a quick one has waited for its peer.
_NEAR = 0.01  # Ends within this share of a step may coincide.


def infer_peers(recording: Recording, calls: Array, start: Array, end: Array, noise: int) -> Array:
    """Pair up the sends and receives whose indexes are `calls`. Returns each one's peer as a position in `calls`.

    A call without a peer gets `NONE`. `start` and `end` cover all the recording's calls, on the common clock.

    1. A long call waited for its peer, so the two end together. These pairs show which lanes are neighbours.
    2. Messages keep their order, so the receive after a paired one belongs to the send after its peer.
    3. Each remaining call takes the call on a neighbour that ends nearest to it.
    """
    search = _PeerSearch(recording, calls, start[calls], end[calls], noise)
    length = end[calls] - start[calls]
    quick = np.quantile(length, 0.1)
    for call in np.argsort(-length, kind="stable")[: int((length > _WAITED * quick + noise).sum())].tolist():
        search.by_end(call, is_anywhere=True)
    search.in_order()
    for call in search.order:
        search.by_end(call, is_anywhere=False)
    return np.array(search.peer, np.int64)


class _PeerSearch:
    """The state of `infer_peers`. A call is a position in `calls` here.

    Attributes:
        order: The calls in order of end.
        peer: Each call's peer so far, or `NONE`.
    """

    def __init__(self, recording: Recording, calls: Array, start: Array, end: Array, noise: int) -> None:
        self._lane: list[int] = recording.calls.lane[calls].tolist()
        self._step: list[int] = recording.calls.step[calls].tolist()
        # 1 for a send, -1 for a receive, and 0 for a call that does both.
        self._direction: list[int] = (recording.is_kind("send").astype(int) - recording.is_kind("recv"))[calls].tolist()
        self._start, self._end, self._noise = start.tolist(), end.tolist(), noise
        self._near = noise + _NEAR * recording.period
        self.order: list[int] = np.argsort(end, kind="stable").tolist()
        self._ends = [self._end[call] for call in self.order]
        self._neighbours: dict[int, set[int]] = defaultdict(set)
        self.peer = [NONE] * len(calls)

    def by_end(self, call: int, *, is_anywhere: bool) -> None:
        """Pair a call with the unpaired one that ends nearest to it, if that is near enough.

        Unless `is_anywhere`, a lane that has known neighbours looks only at those.
        """
        if self.peer[call] != NONE:
            return
        place, known = bisect.bisect_left(self._ends, self._end[call]), self._neighbours[self._lane[call]]
        nearby = [
            (abs(self._end[other] - self._end[call]), self._lane[other] not in known, other)
            for other in self.order[max(place - _CANDIDATES, 0) : place + _CANDIDATES]
            if self._may_meet(call, other) and (is_anywhere or not known or self._lane[other] in known)
        ]
        if nearby and (best := min(nearby))[0] <= self._near:
            self._pair(call, best[2])

    def in_order(self) -> None:
        """Pair receives by order: if a lane's previous receive came from one send, this one comes from the next."""
        before: dict[int, int] = {}
        latest: dict[tuple[int, int, int], int] = {}
        for call in range(len(self.peer)):
            key = (self._lane[call], self._step[call], self._direction[call])
            before[call], latest[key] = latest.get(key, NONE), call
        following = {earlier: call for call, earlier in before.items()}
        for call in self.order:
            last = NONE if before[call] == NONE else self.peer[before[call]]
            if self._direction[call] < 0 and self.peer[call] == NONE and last != NONE:
                send = following.get(last, NONE)
                if send != NONE and self._may_meet(call, send):
                    self._pair(call, send)

    def _may_meet(self, call: int, other: int) -> bool:
        """Whether `other` can be the peer of `call`: unpaired, on another lane, and fitting in direction and time."""
        if (
            self.peer[other] != NONE
            or self._lane[call] == self._lane[other]
            or self._direction[call] * self._direction[other] > 0
        ):
            return False
        # Only a send can end before its peer starts.
        return all(
            self._direction[ours] > 0 or self._end[ours] + self._noise >= self._start[theirs]
            for ours, theirs in ((call, other), (other, call))
        )

    def _pair(self, call: int, other: int) -> None:
        self.peer[call], self.peer[other] = other, call
        self._neighbours[self._lane[call]].add(self._lane[other])
        self._neighbours[self._lane[other]].add(self._lane[call])
