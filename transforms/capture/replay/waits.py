"""Splits each call into waiting for its peers and transfer.

If lanes post an all-reduce at 0, 2 and 7 ms and all leave it at 10, they wait for 7, 5 and 0 ms, and the transfer
takes 3. A replay keeps the transfer and works out the waiting anew, so it must know which arrivals each call needs.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from podlake.transforms.capture.replay.clocks import Clocks, align
from podlake.transforms.capture.replay.groups import group_of, peer_of
from podlake.transforms.capture.replay.matching import Matching, by_rank, has_ranks, match
from podlake.transforms.capture.replay.peers import infer_peers
from podlake.transforms.capture.replay.recording import Recording
from podlake.transforms.numeric.arrays import Array, extremes, group
from podlake.transforms.numeric.ranking import mean_by, order_by, quantile_by, spread_by
from podlake.transforms.numeric.trees import NONE

_STEADIER = 4  # Calls that end together are a group if that makes their transfers this much steadier.
_SAMPLES = 4  # Steadiness is judged on at least this many steps.
_CONTRADICTED = 0.02  # XLA's groups are believed unless this share of an op's calls ends before a member arrives.
_EAGER = 0.1  # If this share of an op's sends ends before the receive is posted, none of them waits for it.


class Waits(NamedTuple):
    """Which arrivals each call needs, and how its time divides.

    A queue lists the arrivals at a meeting in order of time, one entry each. A call needs one entry and all earlier
    ones of that queue. So a meeting of n lanes takes n links, and not n * n. The first two arrays have a value per
    entry, and the others a value per call.

    Attributes:
        entry_call: The call whose arrival the entry is.
        entry_before: The previous entry of its queue, or `NONE`.
        needs: The last entry that the call needs.
        waiting: The time from its start to that arrival.
        transfer: The time from then until its data was there.
        meeting: As in `Matching`, but refined by the calls' times.
        met: How many lanes were found to take part, its own included.
        size: How many lanes take part, recorded or not; 0 if the trace does not say.
        partner: The peer's lane for a paired send or receive, and for a batch one that it receives from; or `NONE`.
        is_inferred: It has peers, but the trace does not state them in a way that can be used.
    """

    entry_call: Array
    entry_before: Array
    needs: Array
    waiting: Array
    transfer: Array
    meeting: Array
    met: Array
    size: Array
    partner: Array
    is_inferred: Array
    clocks: Clocks


class _Queues(NamedTuple):
    """`entry_call`, `entry_before` and `needs` of `Waits`, for all calls or for some."""

    call: Array
    before: Array
    needs: Array


def find_waits(recording: Recording, clocks: Clocks | None = None) -> Waits:
    """Match a recording's calls, and split each into waiting and transfer. Aligns the clocks unless they are given."""
    calls, matching = recording.calls, match(recording)
    clocks = clocks or align(recording, matching)
    offset = clocks.offset[recording.host_of_call]
    start, end = calls.start + offset, calls.end + offset
    matching = _with_xla_groups(recording, matching, start, end + clocks.noise)
    matching = _with_peers(recording, matching, start, end, clocks.noise)

    # A call needs all members of a stated group. Otherwise it cannot have needed those that arrived after it ended.
    meeting = matching.meeting
    needs_all = matching.is_stated & ~recording.is_kind("broadcast", "collective-permute", "other")
    needs_all &= ~recording.may_be_split
    deadline = np.where(needs_all, np.iinfo(np.int64).max, end + clocks.noise)
    queues = _queues(meeting, np.arange(len(start)), start, deadline)
    met = np.bincount(meeting)[meeting] if len(meeting) else meeting
    for narrower in (_subgroups, _permutes, _second_halves, _batches, _eager_sends):
        chosen, found = narrower(recording, matching, queues, start, end, clocks.noise)
        if len(chosen):
            queues = _with_queues(queues, chosen, found)

    last = np.maximum(start[queues.call[queues.needs]], start)
    transfer = np.maximum(end - last, 0)
    # If the data was there before the lane asked for it, `end` overstates the transfer. Cap it at the median of the
    # op's known transfers. A send or receive that blocked for under a tenth of it counts as such a case too.
    known = recording.is_end_known & ~(
        recording.is_point_to_point & calls.is_in_order & (10 * calls.blocked < transfer)
    )
    if not known.all():
        usual = quantile_by(calls.op[known], transfer[known], len(recording.ops))
        transfer = np.where(known, transfer, np.minimum(transfer, usual[calls.op]))
    waiting = np.minimum(last, end) - start
    is_paired = recording.is_point_to_point & (met == 2)
    # The sum of a pair's two lanes, less the own, is the other.
    both = np.bincount(meeting[is_paired], calls.lane[is_paired], len(meeting)).astype(np.int64)
    partner = np.where(is_paired, both[meeting] - calls.lane, NONE)
    paired = matching.messages.paired
    for own in (paired.where(paired.is_send), paired.where(~paired.is_send)):
        partner[own.call] = calls.lane[own.other]
    met = np.maximum(met, 1 + paired.peers_by_call(len(met)))
    inferred = ~matching.is_stated & (met > 1)
    return Waits(*queues, waiting, transfer, meeting, met, matching.size, partner, inferred, clocks)


def _queues(meeting: Array, calls: Array, start: Array, deadline: Array) -> _Queues:
    """Build one queue per meeting, in which each call needs the arrivals up to its `deadline`, and at least its own.

    `calls` are indexes, and `meeting` has a value for each of them. `start` and `deadline` cover the whole recording.
    """
    order = order_by(meeting, start[calls])
    members, is_first = calls[order], np.diff(meeting[order], prepend=-1) != 0
    last = np.cumsum(np.bincount(meeting)) - 1 if len(meeting) else meeting
    own = np.empty(len(order), np.int64)
    own[order] = np.arange(len(order))
    low, high, arrival = own, last[meeting], start[members]
    low = np.where(arrival[high] <= deadline[calls], high, low)
    # A binary search, for all calls at once, for the last entry that arrives by the deadline.
    while len(unsure := np.flatnonzero(low < high)):
        middle = (low[unsure] + high[unsure] + 1) // 2
        is_in = arrival[middle] <= deadline[calls[unsure]]
        low[unsure[is_in]], high[unsure[~is_in]] = middle[is_in], middle[~is_in] - 1
    return _Queues(members, np.where(is_first, NONE, np.arange(len(order)) - 1), low)


def _with_queues(queues: _Queues, chosen: Array, more: _Queues) -> _Queues:
    """Append the queues `more` to `queues`, and point the `chosen` calls at their entries in `more`."""
    count, needs = len(queues.call), queues.needs.copy()
    needs[chosen] = more.needs + count
    before = np.where(more.before == NONE, NONE, more.before + count)
    return _Queues(np.append(queues.call, more.call), np.append(queues.before, before), needs)


def _with_xla_groups(recording: Recording, matching: Matching, start: Array, deadline: Array) -> Matching:
    """Split meetings by XLA's replica groups, for the ops whose times confirm those groups.

    The numbers in the groups need not be the lanes' ranks. If they are not, calls seem to end before a member arrives.
    """
    chosen = ~matching.is_stated & ~recording.is_point_to_point & (matching.size > 0)
    if not chosen.any() or not has_ranks(recording):
        return matching
    members = by_rank(recording, chosen, lambda op, ranks: group_of(op.replica_groups, ranks)[0])
    meeting, first = group(matching.meeting, members)
    is_early = deadline < extremes(meeting, start, len(first))[1][meeting]
    op = recording.calls.op
    believed = chosen & (mean_by(op, is_early | (members == NONE), len(recording.ops)) < _CONTRADICTED)[op]
    meeting = group(matching.meeting, np.where(believed, members, NONE))[0]
    return matching._replace(meeting=meeting, is_stated=matching.is_stated | (believed & ~is_early))


def _with_peers(recording: Recording, matching: Matching, start: Array, end: Array, noise: int) -> Matching:
    """Infer the peer of each send or receive that states none, and put the two in one meeting."""
    if not len(calls := np.flatnonzero(recording.is_point_to_point & ~matching.is_stated)):
        return matching
    peer, meeting = infer_peers(recording, calls, start, end, noise), matching.meeting.copy()
    meeting[calls] = np.minimum(meeting[calls], np.where(peer == NONE, meeting[calls], meeting[calls[peer]]))
    return matching._replace(meeting=group(meeting)[0])


def _subgroups(
    recording: Recording, matching: Matching, queues: _Queues, start: Array, end: Array, noise: int
) -> tuple[Array, _Queues]:
    """Find the calls that wait for only a part of their meeting. Returns their indexes, and queues of those parts.

    A meeting without stated groups may hold several, each of which ends together. A call needs only those that end
    with it if its transfer, counted from their last arrival, is far steadier over the steps than counted from all.
    """
    is_unstated = ~matching.is_stated & ~recording.is_point_to_point & (recording.calls.event_id != NONE)
    calls = np.flatnonzero(is_unstated & recording.is_end_known)
    if not len(calls) or len(recording.lanes.host) == 1:
        return calls[:0], queues
    calls = calls[order_by(matching.meeting[calls], end[calls])]
    is_new = np.diff(matching.meeting[calls], prepend=-1) != 0
    cluster = np.cumsum(is_new | (np.diff(end[calls], prepend=0) > noise)) - 1
    alone = _queues(cluster, calls, start, end + noise)
    within, overall = (end[calls] - start[each] for each in (alone.call[alone.needs], queues.call[queues.needs[calls]]))
    if (within == overall).all():
        return calls[:0], alone
    series, first = group(recording.calls.lane[calls], matching.slot[calls])
    steady, loose = (spread_by(series, each, len(first)) for each in (within, overall))
    is_better = ((_STEADIER * steady + 1 < loose) & (np.bincount(series) >= _SAMPLES))[series]
    return calls[is_better], alone._replace(needs=alone.needs[is_better])


def _permutes(
    recording: Recording, matching: Matching, queues: _Queues, start: Array, end: Array, noise: int
) -> tuple[Array, _Queues]:
    """Find the collective-permutes that wait only for their stated source. Returns their indexes and their queues.

    Each queue has two entries: the call and its source. Pairs that the times contradict are not used.
    """
    chosen = recording.is_kind("collective-permute")
    if not chosen.any() or not has_ranks(recording):
        return np.empty(0, np.int64), queues
    calls = np.flatnonzero(chosen)
    source = by_rank(recording, chosen, lambda op, ranks: peer_of(op.source_target_pairs, ranks, False))[calls]
    own = recording.lanes.rank[recording.calls.lane[calls]]
    # Look up (meeting, source rank) among the calls' own (meeting, rank), which are the first half of the keys.
    key, first = group(np.tile(matching.meeting[calls], 2), np.append(own, source))
    sender = calls.take(first[key[len(calls) :]], mode="clip")
    is_found = (first[key[len(calls) :]] < len(calls)) & (source != NONE)
    op = recording.calls.op[calls]
    is_early = is_found & (start[sender] > end[calls] + noise)
    kept = is_found & ~is_early & (mean_by(op, is_early, len(recording.ops)) < _CONTRADICTED)[op]
    calls, sender = calls[kept], sender[kept]
    both = np.where(start[calls] < start[sender], [calls, sender], [sender, calls]).T.ravel()
    entries = np.arange(len(both))
    return calls, _Queues(both, np.where(entries % 2, entries - 1, NONE), entries[1::2])


def _second_halves(
    recording: Recording, matching: Matching, queues: _Queues, start: Array, end: Array, noise: int
) -> tuple[Array, _Queues]:
    """Find the calls that wait for their peers' previous call of the same op. Returns their indexes and their queues.

    DeepEP's low-latency kernels can run twice: once to send and return, and later to receive. The second run is told
    by a peer's arrival at the first, which falls within it and after every arrival that it would otherwise need.
    """
    if not len(calls := np.flatnonzero(recording.may_be_split)):
        return calls, queues
    series = group(recording.turn[calls], recording.calls.op[calls])[0]
    order = np.argsort(series, kind="stable")
    calls, first = calls[order], np.flatnonzero(np.diff(series[order]) == 0)
    second, deadline = calls[first + 1], end.copy()
    deadline[calls[first]] = end[second]
    earlier = _queues(matching.meeting[calls], calls, start, deadline)
    needs = earlier.needs[first]
    is_later = start[earlier.call[needs]] > start[queues.call[queues.needs[second]]] + noise
    return second[is_later], earlier._replace(needs=needs[is_later])


def _batches(
    recording: Recording, matching: Matching, queues: _Queues, start: Array, end: Array, noise: int
) -> tuple[Array, _Queues]:
    """Find the calls that have messages outside their meeting. Returns their indexes and a queue for each.

    It holds the call and those on the other side, except for receives that were posted after the call had ended.
    """
    if not len((own := matching.messages.paired).call):
        return own.call, queues
    own = own.where(matching.meeting[own.call] != matching.meeting[own.other])
    own = own.where(~own.is_send | (start[own.other] <= end[own.call] + noise))
    calls = np.unique(own.call)
    queue, members = np.append(calls, own.call), np.append(calls, own.other)
    order = np.lexsort((start[members], queue))
    is_first = np.diff(queue[order], prepend=-1) != 0
    last = np.searchsorted(queue[order], calls, side="right") - 1
    return calls, _Queues(members[order], np.where(is_first, NONE, np.arange(len(order)) - 1), last)


def _eager_sends(
    recording: Recording, matching: Matching, queues: _Queues, start: Array, end: Array, noise: int
) -> tuple[Array, _Queues]:
    """Find the sends that go to a buffer, and so do not wait for the receiver. Returns their indexes and their queues.

    Each queue holds only the send itself.
    """
    if not len(calls := np.flatnonzero(recording.is_point_to_point & recording.is_kind("send"))):
        return calls, queues
    received, paired = extremes(matching.meeting, start, len(start))[1][matching.meeting], matching.messages.paired
    np.maximum.at(received, paired.call, start[paired.other])
    is_early, op = end[calls] + noise < received[calls], recording.numbered("program", "op", "payload_bytes")[calls]
    calls = calls[is_early | (mean_by(op, is_early, int(op.max()) + 1) >= _EAGER)[op]]
    return calls, _Queues(calls, np.full(len(calls), NONE), np.arange(len(calls)))
