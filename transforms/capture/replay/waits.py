"""Says whose arrival each call needed, and so divides it into waiting and transfer."""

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
_SAMPLES = 4
_CONTRADICTED = 0.02  # XLA's groups are believed unless this share of an op's calls ends before a member arrives.
_EAGER = 0.1  # If this share of an op's sends ends before the receive is posted, none of them waits for it.


class Waits(NamedTuple):
    """What the calls needed.

    The arrivals are laid out in queues, each in order of time. A call needs an entry and all before it in its queue.

    Attributes:
        entry_call: The call that arrives in each entry.
        entry_before: The entry before it in its queue, or `NONE`.
        needs: For each call, its entry.
        waiting: For each call, the time until the last arrival that it needed.
        transfer: The time from then to its end.
        meeting: As in `Matching`.
        met: How many calls it met, itself included.
        size: How many take part, recorded or not; 0 if the trace does not say.
        partner: For a send or a receive, the lane of its peer; or else `NONE`.
        is_inferred: Its peers are not stated, or not in a way that can be used.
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
    """Entries, and for some calls the entry that each needs."""

    call: Array
    before: Array
    needs: Array


def find_waits(recording: Recording, clocks: Clocks | None = None) -> Waits:
    """Match a recording's calls, and divide each."""
    calls, matching = recording.calls, match(recording)
    clocks = clocks or align(recording, matching)
    offset = clocks.offset[recording.host_of_call]
    start, end = calls.start + offset, calls.end + offset
    matching = _with_xla_groups(recording, matching, start, end + clocks.noise)
    matching = _with_peers(recording, matching, start, end, clocks.noise)

    # A stated group needs all its members. Elsewhere, whoever arrived after a call had ended was none of its peers.
    meeting = matching.meeting
    needs_all = matching.is_stated & ~recording.is_kind("broadcast", "collective-permute", "other")
    reach = np.where(needs_all, np.iinfo(np.int64).max, end + clocks.noise)
    queues = _queues(meeting, np.arange(len(start)), start, reach)
    met = np.bincount(meeting)[meeting] if len(meeting) else meeting
    for narrower in (_subgroups, _permutes, _eager_sends):
        chosen, found = narrower(recording, matching, queues, start, end, clocks.noise)
        if len(chosen):
            queues = _overlaid(queues, chosen, found)

    last = np.maximum(start[queues.call[queues.needs]], start)
    transfer = np.maximum(end - last, 0)
    # A transfer that was over when it was asked for is as long as those of its op that were waited for. A thread can
    # be held up briefly even then.
    known = recording.is_end_known & ~(
        recording.is_point_to_point & calls.is_in_order & (10 * calls.blocked < transfer)
    )
    if not known.all():
        usual = quantile_by(calls.op[known], transfer[known], len(recording.ops))
        transfer = np.where(known, transfer, np.minimum(transfer, usual[calls.op]))
    waiting = np.minimum(last, end) - start
    is_paired = recording.is_point_to_point & (met == 2)
    both = np.bincount(meeting[is_paired], calls.lane[is_paired], len(meeting)).astype(np.int64)
    partner = np.where(is_paired, both[meeting] - calls.lane, NONE)
    inferred = ~matching.is_stated & (met > 1)
    return Waits(*queues, waiting, transfer, meeting, met, matching.size, partner, inferred, clocks)


def _queues(meeting: Array, calls: Array, start: Array, reach: Array) -> _Queues:
    """A queue for each meeting of some calls, in which each needs the arrivals up to its `reach`."""
    order = order_by(meeting, start[calls])
    members, is_first = calls[order], np.diff(meeting[order], prepend=-1) != 0
    last = np.cumsum(np.bincount(meeting)) - 1 if len(meeting) else meeting
    own = np.empty(len(order), np.int64)
    own[order] = np.arange(len(order))
    low, high, arrival = own, last[meeting], start[members]
    low = np.where(arrival[high] <= reach[calls], high, low)
    while len(unsure := np.flatnonzero(low < high)):
        middle = (low[unsure] + high[unsure] + 1) // 2
        is_in = arrival[middle] <= reach[calls[unsure]]
        low[unsure[is_in]], high[unsure[~is_in]] = middle[is_in], middle[~is_in] - 1
    return _Queues(members, np.where(is_first, NONE, np.arange(len(order)) - 1), low)


def _overlaid(queues: _Queues, chosen: Array, more: _Queues) -> _Queues:
    """The queues with more entries, which the `chosen` calls need in place of their own."""
    count, needs = len(queues.call), queues.needs.copy()
    needs[chosen] = more.needs + count
    before = np.where(more.before == NONE, NONE, more.before + count)
    return _Queues(np.append(queues.call, more.call), np.append(queues.before, before), needs)


def _with_xla_groups(recording: Recording, matching: Matching, start: Array, reach: Array) -> Matching:
    """Split meetings by XLA's replica groups, for the ops whose times agree that its numbers are the devices'."""
    chosen = ~matching.is_stated & ~recording.is_point_to_point & (matching.size > 0)
    if not chosen.any() or not has_ranks(recording):
        return matching
    members = by_rank(recording, chosen, lambda op, ranks: group_of(op.replica_groups, ranks)[0])
    meeting, first = group(matching.meeting, members)
    is_early = reach < extremes(meeting, start, len(first))[1][meeting]
    op = recording.calls.op
    believed = chosen & (mean_by(op, is_early | (members == NONE), len(recording.ops)) < _CONTRADICTED)[op]
    meeting = group(matching.meeting, np.where(believed, members, NONE))[0]
    return matching._replace(meeting=meeting, is_stated=matching.is_stated | (believed & ~is_early))


def _with_peers(recording: Recording, matching: Matching, start: Array, end: Array, noise: int) -> Matching:
    """Let the sends and receives that state no peer meet the one that is inferred."""
    if not len(calls := np.flatnonzero(recording.is_point_to_point & ~matching.is_stated)):
        return matching
    peer, meeting = infer_peers(recording, calls, start, end, noise), matching.meeting.copy()
    meeting[calls] = np.minimum(meeting[calls], np.where(peer == NONE, meeting[calls], meeting[calls[peer]]))
    return matching._replace(meeting=group(meeting)[0])


def _subgroups(
    recording: Recording, matching: Matching, queues: _Queues, start: Array, end: Array, noise: int
) -> tuple[Array, _Queues]:
    """The calls that the arrivals of those which end with them explain far better than all arrivals do."""
    is_open = ~matching.is_stated & ~recording.is_point_to_point & (recording.calls.event_id != NONE)
    calls = np.flatnonzero(is_open & recording.is_end_known)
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
    """The permutes whose source is stated, and had arrived. Each needs only that one and itself."""
    chosen = recording.is_kind("collective-permute")
    if not chosen.any() or not has_ranks(recording):
        return np.empty(0, np.int64), queues
    calls = np.flatnonzero(chosen)
    source = by_rank(recording, chosen, lambda op, ranks: peer_of(op.source_target_pairs, ranks, False))[calls]
    own = recording.lanes.rank[recording.calls.lane[calls]]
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


def _eager_sends(
    recording: Recording, matching: Matching, queues: _Queues, start: Array, end: Array, noise: int
) -> tuple[Array, _Queues]:
    """The sends that go to a buffer, and so need nobody but themselves."""
    if not len(calls := np.flatnonzero(recording.is_point_to_point & recording.is_kind("send"))):
        return calls, queues
    received = extremes(matching.meeting, start, len(start))[1][matching.meeting[calls]]
    is_early, op = end[calls] + noise < received, recording.numbered("program", "op", "payload_bytes")[calls]
    calls = calls[is_early | (mean_by(op, is_early, int(op.max()) + 1) >= _EAGER)[op]]
    return calls, _Queues(calls, np.full(len(calls), NONE), np.arange(len(calls)))
