"""Arithmetic on stretches of time."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from podlake.transforms.numeric.arrays import Array, expand_ranges, for_kernel
from podlake.transforms.numeric.jit import inlined, kernel
from podlake.transforms.numeric.search import last_at_most
from podlake.transforms.numeric.trees import NONE


def union_length(start: Array, end: Array) -> int:
    """The time that some intervals cover, with overlaps counted once."""
    return _union_length(*_by_start(start, end)) if len(start) else 0


def _by_start(start: Array, end: Array) -> tuple[Array, Array]:
    """Some intervals in order of start, as kernels take them."""
    if (start[1:] < start[:-1]).any():
        order = np.argsort(start, kind="stable")
        start, end = start[order], end[order]
    return for_kernel(start, np.int64), for_kernel(end, np.int64)


@kernel
def _union_length(start: Array, end: Array) -> int:
    """As `union_length`, for one or more intervals that are sorted by start."""
    length, reach = 0, start[0]
    for index in range(len(start)):
        if end[index] > reach:
            length, reach = length + end[index] - max(start[index], reach), end[index]
    return length


def containing(start: Array, end: Array, instants: Array) -> Array:
    """For each instant, the last span to start by then if that one holds it, or else `NONE`."""
    if not len(start):
        return np.full(len(instants), NONE)
    order = np.argsort(start, kind="stable")
    span: Array = np.append(order, NONE).take(last_at_most(start[order], instants))
    span[instants > end.take(span)] = NONE
    return span


def covered(spans: tuple[Array, Array], intervals: tuple[Array, Array], span: Array) -> Array:
    """How much of each span its own intervals cover. `span` gives each interval's, or `NONE`."""
    order = np.argsort(intervals[0], kind="stable")
    in_order = (intervals[0][order], intervals[1][order])
    return share_out(spans, in_order, span[order], np.ones(len(order), np.int8), 2)[:, 1]


def overlap(spans: tuple[Array, Array], intervals: tuple[Array, Array]) -> Array:
    """How much of each span any of the intervals covers."""
    time = united(*intervals)
    difference: Array = covered_before(time, spans[1]) - covered_before(time, spans[0])
    return difference


def covered_before(time: Stretches, instants: Array) -> Array:
    """How much of some stretches lies before each instant."""
    if not len(time.start):
        return np.zeros(len(instants), np.int64)
    found, sums = last_at_most(time.start, instants), np.cumsum(time.end - time.start)
    _add_up(for_kernel(time.end, np.int64), for_kernel(instants, np.int64), sums, found)
    return found


@kernel
def _add_up(end: Array, instants: Array, sums: Array, found: Array) -> None:
    """Turn each entry of `found`, the last stretch to start by its instant, into the result of `covered_before`."""
    for row in range(len(instants)):
        last = found[row]
        found[row] = 0 if last < 0 else sums[last] - max(end[last] - instants[row], 0)


def share_out(
    spans: tuple[Array, Array], intervals: tuple[Array, Array], span: Array, level: Array, levels: int
) -> Array:
    """Give each instant of each span to the highest level that is active in it.

    Args:
        spans: Starts and ends.
        intervals: Starts and ends, sorted by start. Each is clipped to its `span`, or ignored for `NONE`.
        span: The span of each interval.
        level: The level of each interval, from 1.
        levels: One more than the highest level.

    Returns:
        Picoseconds by span and level. Level 0 has the time that nothing covers.
    """
    shares = np.zeros((len(spans[0]), levels), np.int64)
    reach = np.repeat(spans[0][:, None], levels, axis=1)
    reach[:, 0] = spans[1]
    _sweep(*intervals, span.astype(np.int32, copy=False), level, spans[0].copy(), reach, shares)
    return shares


@kernel
def _sweep(start: Array, end: Array, span: Array, level: Array, now: Array, reach: Array, shares: Array) -> None:
    """Fill `shares` for `share_out`, in one pass over the intervals.

    `reach[s, l]` is how long level `l` stays active in span `s`, which is shared out up to `now[s]`.
    """
    for index in range(len(start)):
        row = span[index]
        if row != NONE and end[index] > reach[row, level[index]]:
            _advance(row, min(start[index], reach[row, 0]), now, reach, shares)
            reach[row, level[index]] = end[index]
    for row in range(len(now)):
        _advance(np.int32(row), reach[row, 0], now, reach, shares)  # type: ignore[arg-type]


@inlined
def _advance(row: int, until: int, now: Array, reach: Array, shares: Array) -> None:
    """Share out the time of span `row` from `now` to `until`, each part to the highest level active in it."""
    time, level = now[row], reach.shape[1] - 1
    while time < until:
        if reach[row, level] > time:
            stop = min(reach[row, level], until)
            shares[row, level] += stop - time
            time = stop
        level -= 1
    now[row] = time


class Stretches(NamedTuple):
    """Stretches of time in order, of which no two overlap."""

    start: Array
    end: Array


def united(start: Array, end: Array, slack: int = 0) -> Stretches:
    """The time that some intervals cover. Two that are at most `slack` apart become one."""
    if not len(start):
        return Stretches(start, end)
    found = Stretches(np.empty(len(start), np.int64), np.empty(len(start), np.int64))
    _shorten(found, _unite(*_by_start(start, end), slack, found))
    return found


@kernel
def _unite(start: Array, end: Array, slack: int, found: Stretches) -> int:
    count, reach = 1, end[0]
    found.start[0] = start[0]
    for index in range(1, len(start)):
        if start[index] - reach > slack:
            found.end[count - 1], found.start[count], count = reach, start[index], count + 1
        reach = max(reach, end[index])
    found.end[count - 1] = reach
    return count


def _shorten(columns: Iterable[Array], length: int) -> None:
    """Give back the room that a kernel left unused in some new arrays."""
    for column in columns:
        column.resize(length, refcheck=False)


class LabelledStretches(NamedTuple):
    """Stretches, each with a label."""

    start: Array
    end: Array
    label: Array

    @classmethod
    def numbered(cls, cuts: Stretches) -> LabelledStretches:
        """Some stretches with their positions as labels."""
        return cls(cuts.start.astype(np.int64), cuts.end.astype(np.int64), np.arange(len(cuts.start), dtype=np.int32))


def split(ours: LabelledStretches, theirs: Stretches) -> tuple[LabelledStretches, Array, LabelledStretches]:
    """The parts of `ours` that `theirs` covers, the position in `theirs` of each, and the parts that are left."""
    room = len(ours.start) + len(theirs.start)
    taken, left = (
        LabelledStretches(*(np.empty(room, dtype) for dtype in (np.int64, np.int64, np.int32))) for _ in range(2)
    )
    position = np.empty(room, np.int32)
    counts = _split(ours, for_kernel(theirs.start, np.int64), for_kernel(theirs.end, np.int64), taken, position, left)
    _shorten([*taken, position], counts[0])
    _shorten(left, counts[1])
    return taken, position, left


@kernel
def _split(
    ours: LabelledStretches,
    start: Array,
    end: Array,
    taken: LabelledStretches,
    position: Array,
    left: LabelledStretches,
) -> tuple[int, int]:
    """Fill the results of `split`. Each turn of the inner loop passes a stretch of theirs or ends one of ours."""
    other, took, kept = 0, 0, 0
    for mine in range(len(ours.start)):
        since, until, label = ours.start[mine], ours.end[mine], ours.label[mine]
        now = since
        while other < len(start) and start[other] < until:
            if end[other] > since:
                if start[other] > now:
                    left.start[kept], left.end[kept], left.label[kept], kept = now, start[other], label, kept + 1
                taken.start[took], taken.end[took] = max(since, start[other]), min(until, end[other])
                taken.label[took], position[took], took, now = label, other, took + 1, end[other]
                if now > until:
                    break
            other += 1
        if until > now:
            left.start[kept], left.end[kept], left.label[kept], kept = now, until, label, kept + 1
    return took, kept


def intersect(ours: Stretches, theirs: Stretches) -> tuple[Stretches, Array, Array]:
    """The time that both cover, with the position of each piece's stretch in `ours` and in `theirs`."""
    first = np.searchsorted(theirs.end, ours.start, side="right")
    mine, other = expand_ranges(first, np.maximum(np.searchsorted(theirs.start, ours.end) - first, 0))
    pieces = Stretches(np.maximum(ours.start[mine], theirs.start[other]), np.minimum(ours.end[mine], theirs.end[other]))
    return pieces, mine, other


def subtract(ours: Stretches, theirs: Stretches) -> Stretches:
    """The time of `ours` that `theirs` does not cover."""
    left = split(LabelledStretches.numbered(ours), theirs)[2]
    return Stretches(left.start, left.end)
