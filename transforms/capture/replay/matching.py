"""Groups the calls of different lanes into meetings, without comparing clocks.

All members of a group post its calls in the same order. So a lane's n-th call of an op in a step belongs with the
n-th call of that op on its peers.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from podlake.transforms.capture.replay.groups import group_of, group_size
from podlake.transforms.capture.replay.messages import Messages, find_messages
from podlake.transforms.capture.replay.recording import CollectiveOp, Recording
from podlake.transforms.numeric.arrays import Array, group, rank_within
from podlake.transforms.numeric.trees import NONE


class Matching(NamedTuple):
    """Which calls belong together. Each array has one value per call.

    Attributes:
        meeting: The id of its meeting. If the trace states no groups, one meeting can hold the calls of several.
        slot: The same, but equal across steps: "the second all-reduce of this group" has one slot and many meetings.
        is_stated: The trace's groups or pairs confirm that all calls of the meeting are its peers.
        size: How many lanes take part, recorded or not; 0 if the trace does not say.
        messages: The sends and receives whose peers are stated. Two calls that have messages only with each other
            are a meeting. A batch with several peers is alone in its meeting, and so are those peers.
    """

    meeting: Array
    slot: Array
    is_stated: Array
    size: Array
    messages: Messages


def match(recording: Recording) -> Matching:
    """Assign each call of a recording to a meeting.

    A send or receive whose peer is not stated is left alone in its meeting, for `peers` to pair once clocks agree.
    """
    calls, ops = recording.calls, recording.ops
    is_pair = recording.is_point_to_point
    messages = find_messages(recording, is_pair & has_ranks(recording))
    peers = messages.peers_by_call(len(is_pair))
    size = np.where(is_pair, 1 + np.maximum(peers, 1), recording.of_ops([group_size(op.replica_groups) for op in ops]))
    # Calls can meet if they agree in `channel`, which identifies the op, and `members`, the group.
    channel = recording.numbered("program", "op", "kind", "process_group")
    members = np.full(len(channel), NONE)
    is_stated = ~is_pair & (size == len(recording.lanes.host))
    if recording.world_size and has_ranks(recording):
        members = by_rank(recording, ~is_pair, lambda op, ranks: group_of(op.replica_groups, ranks)[0])
        # One collective can run as different kernels on different ranks, so a known group ignores the op's name.
        channel = np.where(members == NONE, channel, -1 - recording.numbered("kind", "process_group"))
        is_stated = members != NONE
    members = np.where(is_pair, -2 - calls.lane, members)  # Matches no other lane.

    route = group(channel, members)[0]
    slot = group(route, rank_within(group(calls.lane, calls.step, route)[0]))[0]
    meeting = group(slot, calls.step)[0]
    if len((couples := messages.couples(len(meeting))).call):
        meeting[couples.call] = np.minimum(meeting[couples.call], meeting[couples.other])
        meeting = group(meeting)[0]
    return Matching(meeting, slot, is_stated | (peers > 0), size, messages)


def has_ranks(recording: Recording) -> bool:
    """Whether the ranks are all known and distinct. They repeat in a multi-slice TPU job: each slice has a 0."""
    ranks = recording.lanes.rank
    return bool((ranks != NONE).all()) and len(np.unique(ranks)) == len(ranks)


def by_rank(recording: Recording, chosen: Array, look_up: Callable[[CollectiveOp, Array], Array]) -> Array:
    """For each call in the mask `chosen`, the result of `look_up` for its op and its lane's rank; `NONE` for the rest.

    `look_up(op, ranks)` returns one value per rank. It runs once for all ops with the same kind, groups and pairs.
    """
    found = np.full(len(chosen), NONE)
    for op, alike in recording.by_peers(chosen):
        lanes = recording.calls.lane[alike]
        if len(alike) > len(recording.lanes.rank):
            found[alike] = look_up(op, recording.lanes.rank)[lanes]
        else:
            found[alike] = look_up(op, recording.lanes.rank[lanes])
    return found
