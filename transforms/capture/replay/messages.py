"""Pairs each send with its receive, where the trace names the peer.

A call is one message, or a batch of several. Messages between two ranks keep their order, however each side batches
them: the n-th that one sends in a step is the n-th that the other receives.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from podlake.transforms.capture.replay.groups import peers_of
from podlake.transforms.capture.replay.recording import Recording
from podlake.transforms.numeric.arrays import Array, extremes, group, joined, rank_within
from podlake.transforms.numeric.trees import NONE

_DIRECTIONS = {"send": (True,), "recv": (False,), "send-recv": (True, False)}


class Messages(NamedTuple):
    """One row for each side of each message, in order of call.

    Attributes:
        call: The call that sends or receives it.
        is_send: Which of the two it does.
        peer: The rank on the other side.
        other: That rank's call, or `NONE` if it was not recorded.
    """

    call: Array
    is_send: Array
    peer: Array
    other: Array

    def where(self, keep: Array) -> Messages:
        """The rows in a mask."""
        return Messages(*(each[keep] for each in self))

    @property
    def paired(self) -> Messages:
        """The rows of the messages that have both sides."""
        return self.where(self.other != NONE)

    def peers_by_call(self, calls: int) -> Array:
        """For each of a recording's calls, how many different peers it has."""
        return np.bincount(self.call[group(self.call, self.peer)[1]], minlength=calls)

    def couples(self, calls: int) -> Messages:
        """The paired rows whose two calls have no message with any third."""
        least, most = extremes(self.call, self.other, calls)
        paired = self.paired
        return paired.where((least == most)[paired.call] & (least == most)[paired.other])


def find_messages(recording: Recording, chosen: Array) -> Messages:
    """The messages of the calls in the mask `chosen`, which are sends, receives or batches."""
    if not chosen.any():
        return Messages(*(np.empty(0, kind) for kind in (np.int64, bool, np.int64, np.int64)))
    calls, ranks = recording.calls, recording.lanes.rank
    owners, directions, peers = [], [], []
    for op, alike in recording.by_peers(chosen):
        for is_sent in _DIRECTIONS[op.kind]:
            position, found = peers_of(op.source_target_pairs, ranks[calls.lane[alike]], is_sent)
            owners.append(alike[position])
            directions.append(np.full(len(found), is_sent))
            peers.append(found)
    order = np.argsort(joined(owners), kind="stable")
    call, is_send, peer = joined(owners)[order], joined(directions, bool)[order], joined(peers)[order]

    own = ranks[calls.lane[call]]
    route = group(np.where(is_send, own, peer), np.where(is_send, peer, own), calls.step[call])[0]
    message, first = group(route, rank_within(group(route, is_send.astype(np.int8))[0]))
    sides = np.full((2, len(first)), NONE)
    sides[is_send.astype(np.int8), message] = call
    return Messages(call, is_send, peer, sides[(~is_send).astype(np.int8), message])
