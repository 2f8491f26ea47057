"""Finds the collectives that a trace leaves out, such as an exchange of the loss on the host, and adds calls for them.

Such a collective shows as an unexplained pause that lanes enter at different times but leave together, in most steps.
If the pause counted as work, the hosts that wait in it would look like the slow ones.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from podlake.transforms.capture.replay.clocks import Clocks
from podlake.transforms.capture.replay.recording import CollectiveCalls, CollectiveOp, Recording
from podlake.transforms.numeric.arrays import Array, group, rank_within
from podlake.transforms.numeric.ranking import mean_by, order_by, quantile_by, spread_by
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.vocabulary.phases import Phase

UNRECORDED = "unrecorded collective"

_LONG, _TOGETHER = 0.02, 0.002  # Shares of a step: the least pause, and how far apart lanes can leave it.
_WIDER = 4  # A pause's start or length must vary this many times more than its end does among the lanes.
_MOSTLY, _FEWEST_STEPS = 0.6, 3  # It must recur in this share of the steps, and in at least this many.


class _Pauses(NamedTuple):
    """Intervals in which a lane does nothing that is known.

    Attributes:
        call: The lane's next call, which also gives the lane and the step.
        entered, left: The start and end, on the common clock.
    """

    call: Array
    entered: Array
    left: Array

    def taken(self, rows: Array) -> _Pauses:
        return _Pauses(*(each[rows] for each in self))


class _Meeting(NamedTuple):
    """One execution of what may be an unrecorded collective.

    Attributes:
        waiting: The pauses of the lanes that waited in it.
        last: The lanes that arrived last, and so hardly waited.
        apart: The standard deviation of the times at which the lanes went on.
    """

    waiting: _Pauses
    last: _Pauses
    apart: float


def with_unrecorded(recording: Recording, clocks: Clocks) -> Recording:
    """Return the recording with calls added for its unrecorded collectives, or the same object if it has none."""
    offset = clocks.offset[recording.host_of_call]
    if len(recording.hosts) < 2 or not len((pauses := _long_pauses(recording, offset)).call):
        return recording
    near = clocks.noise + int(_TOGETHER * recording.period)
    if not (meetings := list(_candidate_meetings(recording, pauses, offset, near))):
        return recording
    # Equal work on several lanes also ends together. It is a wait only if its length varies from step to step much
    # more than its end varies among the lanes. A `place` is one lane's pause before its n-th call of a step.
    waiting = _Pauses(*map(np.concatenate, zip(*(each.waiting for each in meetings), strict=True)))
    meeting = np.repeat(np.arange(len(meetings)), [len(each.waiting.call) for each in meetings])
    place, first = group(recording.calls.lane[waiting.call], rank_within(recording.turn)[waiting.call])
    apart = quantile_by(place, np.array([each.apart for each in meetings])[meeting], len(first))
    length_spread = spread_by(place, waiting.left - waiting.entered, len(first))
    is_wait = (length_spread > _WIDER * (apart + 1)) & (
        np.bincount(place) >= max(_FEWEST_STEPS, _MOSTLY * recording.steps)
    )
    kept = [meetings[each] for each in np.flatnonzero(mean_by(meeting, is_wait[place], len(meetings)) >= 0.5)]
    return _with_meetings(recording, kept, offset) if kept else recording


def _candidate_meetings(recording: Recording, pauses: _Pauses, offset: Array, near: int) -> Iterator[_Meeting]:
    """Yield the groups of `pauses` that end within `near` of each other, with the lanes that they waited for.

    A candidate spans at least two hosts. If it has several pauses, they start much further apart than they end.
    """
    calls, lanes = recording.calls, len(recording.lanes.host)
    posted = calls.start + offset
    free_since = (
        np.where(np.diff(calls.lane, prepend=-1) == 0, np.roll(calls.end, 1), recording.cuts[recording.host_of_call, 0])
        + offset
    )
    is_working = np.ones(len(posted), bool)
    is_working[pauses.call] = False
    by_post = np.flatnonzero(is_working)[np.argsort(posted[is_working], kind="stable")]
    posts = posted[by_post]
    for rows in np.split(np.arange(len(pauses.call)), np.flatnonzero(np.diff(pauses.left) > near) + 1):
        waiting = pauses.taken(rows)
        together, resumed = int(waiting.left[0]), int(np.median(posted[waiting.call]))
        # The last lane to arrive has no long pause, and posts its next call when the others do.
        prompt = by_post[slice(*np.searchsorted(posts, [resumed - near, resumed + near]))]
        prompt = _of_other_lanes(recording, prompt[free_since[prompt] < together], waiting.call)
        last = _Pauses(prompt, *[np.clip(together, free_since[prompt], posted[prompt])] * 2)
        # Or it enters a pause after all the others, and stays in it for longer than they do.
        later = pauses.taken(np.arange(rows[-1] + 1, min(rows[-1] + 1 + lanes, len(pauses.call))))
        later = later.taken((later.entered > waiting.entered.max()) & (later.entered <= together))
        if len(rows) > 1 and len(later.call):
            last = later._replace(left=np.full(len(later.call), together))
        if len(np.unique(recording.host_of_call[np.append(waiting.call, last.call)])) > 1:
            ends = waiting.left if len(rows) > 1 else np.append(posted[prompt], resumed)
            if len(rows) == 1 or np.ptp(waiting.entered) > _WIDER * np.ptp(ends):
                yield _Meeting(waiting, last, float(np.std(ends)))


def _long_pauses(recording: Recording, offset: Array) -> _Pauses:
    """The long stretches of idle or launch time that have a later call on their lane, in order of end."""
    calls, pieces = recording.calls, recording.pieces
    is_pause = np.isin(pieces.phase, (Phase.OTHER, Phase.LAUNCH)) & (pieces.time >= _LONG * recording.period)
    rows = np.flatnonzero(is_pause & (pieces.time >= 0.98 * (pieces.end - pieces.start)))
    bounds = np.searchsorted(calls.lane, np.arange(len(recording.lanes.host) + 1))
    following = np.full(len(rows), NONE)
    for own in np.split(np.arange(len(rows)), np.flatnonzero(np.diff(pieces.lane[rows])) + 1) if len(rows) else ():
        first, stop = bounds[pieces.lane[rows[own[0]]] :][:2]
        found = first + np.searchsorted(calls.start[first:stop], pieces.end[rows[own]])
        following[own] = np.where(found < stop, found, NONE)
    rows, call = rows[following != NONE], following[following != NONE]
    pauses = _Pauses(call, pieces.start[rows] + offset[call], pieces.end[rows] + offset[call])
    return pauses.taken(np.argsort(pauses.left, kind="stable"))


def _of_other_lanes(recording: Recording, calls: Array, taken: Array) -> Array:
    """Keep the first of `calls` on each lane, except on the lanes that have a call in `taken`."""
    lanes, first = np.unique(recording.calls.lane[calls], return_index=True)
    found: Array = calls[first[~np.isin(lanes, recording.calls.lane[taken])]]
    return found


def _with_meetings(recording: Recording, meetings: list[_Meeting], offset: Array) -> Recording:
    """Return the recording with one new op per meeting, and one call of it for each lane in the meeting."""
    calls, parts = recording.calls, [recording.calls]
    for op, meeting in enumerate(meetings, len(recording.ops)):
        call, entered, left = map(np.concatenate, zip(meeting.waiting, meeting.last, strict=True))
        step, ops, none = (np.full(len(call), each) for each in (calls.step[call[0]], op, NONE))
        times = (entered - offset[call], left - offset[call], left - entered)
        parts.append(CollectiveCalls(calls.lane[call], step, ops, *times, np.zeros(len(call), bool), none, none))
    everything = CollectiveCalls(*map(np.concatenate, zip(*parts, strict=True)))
    order = order_by(everything.lane, everything.start)
    ops_added = [CollectiveOp(UNRECORDED, "other", process_group=str(number)) for number in range(len(meetings))]
    return replace(
        recording, ops=[*recording.ops, *ops_added], calls=CollectiveCalls(*(each[order] for each in everything))
    )
