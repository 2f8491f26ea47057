"""Cuts a device's wall time into a bounded number of stretches, each with its phases and what ran in them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from podlake.schemas.wall import STRETCHES
from podlake.transforms.normalize import Profile
from podlake.transforms.numeric.arrays import (
    Array,
    for_kernel,
    greatest_by,
    group,
    joined,
    null_if_negative,
    to_dictionary,
)
from podlake.transforms.numeric.intervals import Stretches
from podlake.transforms.numeric.jit import kernel
from podlake.transforms.numeric.search import last_at_most
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.tools.wall_times.blame import functions_of
from podlake.transforms.tools.wall_times.periods import Periods
from podlake.transforms.vocabulary.phases import Phase

# Time is cut this finely, apart from the edges of periods and of what lasts longer.
_PER_PERIOD, _PER_RECORDING = 25, 1000
_PHASE_NAMES = pa.array([each.name.lower() for each in Phase])


class Claim(NamedTuple):
    """Time that a phase got. `events` holds the event to blame for each piece, if any is to blame."""

    phase: Phase
    time: Stretches
    events: Array | None


class Cut(NamedTuple):
    """A device's wall time, as a row for each stretch and phase."""

    count_of_stretches: int
    stretch: Array
    columns: tuple[Array, ...]  # Start, end, phase, its time, the event to blame, and the longest op.


def cut_up(profile: Profile, periods: Periods, claims: list[Claim], work: Array) -> Cut:
    """Cut one device's time, given its claims and the events of its work."""
    cuts = _cuts(periods, claims)
    stretch, phase, length, event = _sums(cuts, claims)
    op = np.where(phase == Phase.COMPUTE, _longest(profile, cuts, work)[stretch], NONE)
    return Cut(len(cuts) - 1, stretch, (cuts[stretch], cuts[stretch + 1], phase, length, event, op))


def stretch_rows(profile: Profile, periods: Periods, devices: list[tuple[str, Cut]]) -> pa.Table:
    """The rows of `podlake_stretches`, from each device's name and its time."""
    parts, count = [], 0
    for number, (_, cut) in enumerate(devices):
        parts.append((cut.stretch + count, np.full(len(cut.stretch), number), *cut.columns))
        count += cut.count_of_stretches
    stretch, device, start, end, phase, length, event, op = (joined(list(each)) for each in zip(*parts, strict=True))
    function, source_line = functions_of(profile, event, phase)
    period = np.searchsorted(periods.cuts, start, side="right") - 1
    return STRETCHES.from_columns(
        stretch_id=stretch.astype(np.int32),
        device=to_dictionary(device, pa.array([name for name, _ in devices])),
        step_index=null_if_negative(periods.steps[period].astype(np.int32)),
        start_ps=start,
        duration_ps=end - start,
        phase=to_dictionary(phase, _PHASE_NAMES),
        phase_ps=length,
        name=pc.coalesce(_op_names(profile, op), function),
        source_line=source_line,
    )


def _cuts(periods: Periods, claims: list[Claim]) -> Array:
    """The edges of the stretches. Long pieces stand alone, and short ones share a stretch."""
    first, last = int(periods.cuts[0]), int(periods.cuts[-1])
    grain = max((last - first) // min(_PER_PERIOD * len(periods.steps), _PER_RECORDING), 1)
    # No two pieces overlap, so their starts and their ends sort alike.
    start, end = (np.concatenate([periods.cuts[:0], *(claim.time[side] for claim in claims)]) for side in (0, 1))
    start.sort(kind="stable")
    end.sort(kind="stable")
    opens, closes = np.empty(len(start), bool), np.empty(len(start), bool)
    _mark_edges(start, end, first, last, grain, opens, closes)
    return np.unique(np.concatenate([periods.cuts, start[opens], end[closes]]))


@kernel
def _mark_edges(start: Array, end: Array, first: int, last: int, grain: int, opens: Array, closes: Array) -> None:
    """Set `opens` and `closes` for the pieces that start or end a stretch: long pieces, those beside a long pause, and
    the first in each `grain` of time.
    """
    half, next_grain = grain // 2, first
    for piece in range(len(start)):
        before = end[piece - 1] if piece else first
        after = start[piece + 1] if piece + 1 < len(start) else last
        is_long, is_new = end[piece] - start[piece] >= half, start[piece] >= next_grain
        opens[piece] = is_long or is_new or start[piece] - before >= half
        closes[piece] = is_long or after - end[piece] >= half
        if is_new:
            next_grain = start[piece] + grain - (start[piece] - first) % grain


def _sums(cuts: Array, claims: list[Claim]) -> tuple[Array, Array, Array, Array]:
    """Sum the claims by stretch and phase.

    Returns four columns: stretch, phase, time, and the event with the longest piece.
    """
    count = len(cuts) - 1
    times, events = np.zeros((count, len(Phase)), np.int64), np.full((count, len(Phase)), NONE)
    longest = np.zeros_like(times)
    for claim in claims:
        blamed = np.empty(0, np.int64) if claim.events is None else claim.events
        start, end, blamed = (for_kernel(column, np.int64) for column in (*claim.time, blamed))
        _add_pieces(cuts, int(claim.phase), start, end, blamed, times, longest, events)
    times[:, Phase.OTHER] += np.diff(cuts) - times.sum(axis=1)
    stretch, phase = np.nonzero(times)
    return stretch, phase, times[stretch, phase], events[stretch, phase]


@kernel
def _add_pieces(
    cuts: Array, phase: int, start: Array, end: Array, blamed: Array, times: Array, longest: Array, events: Array
) -> None:
    """Add one claim's pieces to the `times` of their stretches, and note the event of the `longest` in each."""
    first = 0
    for piece in range(len(start)):
        while first < len(cuts) - 1 and cuts[first + 1] <= start[piece]:
            first += 1
        stretch = first
        while stretch < len(cuts) - 1 and cuts[stretch] < end[piece]:
            length = min(end[piece], cuts[stretch + 1]) - max(start[piece], cuts[stretch])
            times[stretch, phase] += length
            if len(blamed) and blamed[piece] != NONE and length >= longest[stretch, phase]:
                longest[stretch, phase], events[stretch, phase] = length, blamed[piece]
            stretch += 1


def _longest(profile: Profile, cuts: Array, work: Array) -> Array:
    """For each stretch, the event of `work` that starts in it and takes longest by itself, or `NONE`."""
    place = last_at_most(cuts, profile.timeline.start[work]) + 1
    longest = greatest_by(place, profile.timeline.self_ps[work], len(cuts) + 1)[1:-1]
    return np.where(longest == NONE, NONE, work[longest]) if len(work) else longest


def _op_names(profile: Profile, events: Array) -> pa.Array:
    """The framework op of each event, or else its own name; NULL for `NONE`."""
    known = np.flatnonzero(events != NONE)
    op, code = profile.ops.op[events[known]], profile.timeline.name_codes(events[known])
    kind, first = group(op, code)
    own = pc.list_element(pc.split_pattern(profile.timeline.texts.take(code[first]), " = ", max_splits=1), 0)
    names = pc.coalesce(profile.ops.names.take(null_if_negative(op[first])).cast(pa.string()), own.cast(pa.string()))
    position = np.full(len(events), NONE)
    position[known] = kind
    return names.take(null_if_negative(position))
