"""Cuts a device's wall time into a bounded number of stretches, each with its phases and what ran in them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from podlake.schemas.wall import STRETCHES
from podlake.transforms.normalize import Profile
from podlake.transforms.numeric.arrays import (
    Array,
    for_kernel,
    group,
    joined,
    null_if_negative,
    sum_by,
    to_dictionary,
)
from podlake.transforms.numeric.intervals import LabelledStretches, Stretches, overlap, split
from podlake.transforms.numeric.jit import kernel
from podlake.transforms.numeric.search import last_at_most
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.tools.wall_times.blame import functions_of
from podlake.transforms.tools.wall_times.periods import Periods
from podlake.transforms.vocabulary.phases import Phase

# Time is cut this finely, apart from the edges of periods and of what lasts longer.
_PER_PERIOD, _PER_RECORDING = 25, 1000
# So many ops or functions of a phase are named wherever they run. Others must fill this share of its time in a stretch.
_ALWAYS_NAMED, _FILLS = 6, 0.25
_LEAST_PS = 100  # A smaller rest is only rounding.
_OTHER_OPS = "(other ops)"
_PHASE_NAMES = pa.array([each.name.lower() for each in Phase])


class Claim(NamedTuple):
    """Time that a phase got. `events` holds the event to blame for each piece, if any is to blame."""

    phase: Phase
    time: Stretches
    events: Array | None


class Cut(NamedTuple):
    """A device's wall time, as a row for each stretch, phase and what fills it."""

    count_of_stretches: int
    stretch: Array
    columns: tuple[Array, ...]  # Start, end, phase, its time, an event of what fills it, and whether that is the rest.


def cut_up(profile: Profile, periods: Periods, claims: list[Claim], work: Array) -> Cut:
    """Cut one device's time, given its claims and the events of its work."""
    cuts = _cuts(periods, claims)
    times = _sums(cuts, claims)
    parts = zip(_ops(profile, cuts, work, times), *_code(profile, cuts, claims), strict=True)
    cell, length, event = (joined(list(each)) for each in parts)
    rest = times - sum_by(cell, length, len(times))
    named, first = np.unique(cell, return_index=True)
    rounding = np.where(rest[named] < _LEAST_PS, rest[named], 0)
    length[first] += rounding
    rest[named] -= rounding
    unnamed = np.flatnonzero(rest > 0)
    is_rest = np.append(np.zeros(len(cell), bool), np.isin(unnamed, named))
    cell, length = np.append(cell, unnamed), np.append(length, rest[unnamed])
    event = np.append(event, np.full(len(unnamed), NONE))
    order = np.argsort(cell, kind="stable")
    stretch, phase = np.divmod(cell[order], len(Phase))
    columns = (cuts[stretch], cuts[stretch + 1], phase, length[order], event[order], is_rest[order])
    return Cut(len(cuts) - 1, stretch, columns)


def stretch_rows(profile: Profile, periods: Periods, devices: list[tuple[str, Cut]]) -> pa.Table:
    """The rows of `podlake_stretches`, from each device's name and its time."""
    parts, count = [], 0
    for number, (_, cut) in enumerate(devices):
        parts.append((cut.stretch + count, np.full(len(cut.stretch), number), *cut.columns))
        count += cut.count_of_stretches
    columns = (joined(list(each)) for each in zip(*parts, strict=True))
    stretch, device, start, end, phase, length, event, is_rest = columns
    computes = phase == Phase.COMPUTE
    function, source_line = functions_of(profile, np.where(computes, NONE, event), phase)
    other_ops = pc.if_else(computes & (is_rest > 0), _OTHER_OPS, None)
    period = np.searchsorted(periods.cuts, start, side="right") - 1
    return STRETCHES.from_columns(
        stretch_id=stretch.astype(np.int32),
        device=to_dictionary(device, pa.array([name for name, _ in devices])),
        step_index=null_if_negative(periods.steps[period].astype(np.int32)),
        start_ps=start,
        duration_ps=end - start,
        phase=to_dictionary(phase, _PHASE_NAMES),
        phase_ps=length,
        name=pc.coalesce(_op_names(profile, np.where(computes, event, NONE)), function, other_ops),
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


def _sums(cuts: Array, claims: list[Claim]) -> Array:
    """The time in each cell. A cell is a phase in a stretch, numbered as `stretch * len(Phase) + phase`."""
    times = np.zeros((len(cuts) - 1, len(Phase)), np.int64)
    for claim in claims:
        times[:, claim.phase] += overlap((cuts[:-1], cuts[1:]), claim.time)
    times[:, Phase.OTHER] += np.diff(cuts) - times.sum(axis=1)
    return times.ravel()


def _ops(profile: Profile, cuts: Array, work: Array, times: Array) -> tuple[Array, Array, Array]:
    """Share each stretch's compute among the ops that start in it, by their own time. Returns what `_named` does."""
    timeline = profile.timeline
    cell = last_at_most(cuts, timeline.start.take(work))
    if not (is_inside := (cell >= 0) & (cell < len(cuts) - 1)).all():
        work, cell = work[is_inside], cell[is_inside]
    cell *= len(Phase)
    cell += Phase.COMPUTE
    key, own = profile.ops.op.take(work), timeline.self_ps.take(work)
    key[key == NONE] = -2 - timeline.name_codes(work[key == NONE])
    scale = times / np.maximum(sum_by(cell, own, len(times)), 1)  # Streams and threads overlap.
    cell, length, event = _named(cell, key, own, work)
    length = (length * scale[cell]).astype(np.int64)
    return cell[length > 0], length[length > 0], event[length > 0]


def _code(profile: Profile, cuts: Array, claims: list[Claim]) -> Iterator[tuple[Array, Array, Array]]:
    """For each claim that blames the host's code, what `_named` returns."""
    tree, stretches = profile.causes.tree, LabelledStretches.numbered(Stretches(cuts[:-1], cuts[1:]))
    caller = np.append(np.append(tree.name, NONE)[tree.inner], NONE)
    for claim in claims:
        if claim.events is not None and claim.phase != Phase.COMPUTE:
            pieces, source, _ = split(stretches, claim.time)
            events = claim.events[source]
            known = np.flatnonzero(events != NONE)
            events, cell = events[known], pieces.label[known].astype(np.int64) * len(Phase) + claim.phase
            function = caller[tree.positions(events)]
            key = np.where(function == NONE, -2 - profile.timeline.name_codes(events), function)
            yield _named(cell, key, (pieces.end - pieces.start)[known], events)


def _named(cell: Array, key: Array, length: Array, events: Array) -> tuple[Array, Array, Array]:
    """Sum some pieces of time by cell and `key`, and keep the sums that are worth a name.

    Returns the cell, the time and the longest event of each.
    """
    key, keys = group(key)
    is_leading = np.zeros(len(keys), bool)
    is_leading[np.argsort(-sum_by(key, length, len(keys)), kind="stable")[:_ALWAYS_NAMED]] = True
    order, cell = np.argsort(cell, kind="stable"), cell.astype(np.int64, copy=False)
    sums, longest = np.zeros(len(keys), np.int64), np.full(len(keys), NONE)
    kept = np.empty((2, len(cell)), np.int64)  # Pages that are never written cost no memory.
    count = _keep_notable(order, cell, key, for_kernel(length, np.int64), is_leading, sums, longest, kept)
    longest, time = kept[:, :count]
    return cell[longest], time.copy(), events[longest]


@kernel
def _keep_notable(
    order: Array, cell: Array, key: Array, length: Array, is_leading: Array, sums: Array, longest: Array, kept: Array
) -> int:
    """Fill `kept` with the longest piece and the time of each sum that `_named` keeps, and count them.

    `order` sorts the pieces by cell. `sums` and `longest` hold, by key, what has been seen of one cell.
    """
    count = first = 0
    while first < len(order):
        stop, total = first, 0
        while stop < len(order) and cell[order[stop]] == cell[order[first]]:
            piece, own = order[stop], key[order[stop]]
            if longest[own] == NONE or length[piece] >= length[longest[own]]:
                longest[own] = piece
            sums[own], total, stop = sums[own] + length[piece], total + length[piece], stop + 1
        for place in range(first, stop):
            own = key[order[place]]
            if sums[own] > 0 and (is_leading[own] or sums[own] >= _FILLS * total):
                kept[0, count], kept[1, count], count = longest[own], sums[own], count + 1
            sums[own], longest[own] = 0, NONE
        first = stop
    return count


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
