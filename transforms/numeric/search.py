"""Looks values up in columns as long as a profile's events, where NumPy would widen them or search afresh."""

from __future__ import annotations

import numpy as np

from podlake.transforms.numeric.arrays import Array, for_kernel
from podlake.transforms.numeric.jit import kernel

_FEW = 2**10


def last_at_most(ascending: Array, values: Array) -> Array:
    """For each value, the position of the last of `ascending` that is no greater, or -1. Quick if they ascend too."""
    if len(values) < _FEW:
        return np.searchsorted(ascending, values, side="right") - 1
    found = np.empty(len(values), np.int64)
    _search(for_kernel(ascending, np.int64), for_kernel(values, np.int64), found)
    return found


@kernel
def _search(ascending: Array, values: Array, found: Array) -> None:
    """Fill `found` for `last_at_most`. Each search starts at the last result, and widens until it holds the value."""
    low, size = -1, len(ascending)
    for row in range(len(values)):
        value, high, step = values[row], low + 1, 1
        while low >= 0 and ascending[np.uint64(low)] > value:
            low, high, step = max(low - step, -1), low, 2 * step
        while high < size and ascending[np.uint64(high)] <= value:
            low, high, step = high, min(high + step, size), 2 * step
        while high - low > 1:
            middle = (low + high) >> 1
            low, high = (middle, high) if ascending[np.uint64(middle)] <= value else (low, middle)
        found[row] = low


def extents_of(codes: Array, count: int) -> tuple[Array, Array, Array]:
    """For each code from 0 to `count`: how often it occurs, its first row, and one past its last."""
    times, first, stop = (np.zeros(count, np.int64) for _ in range(3))
    _tally(for_kernel(codes, np.int32), times, first, stop)
    return times, first, stop


@kernel
def _tally(codes: Array, times: Array, first: Array, stop: Array) -> None:
    for row in range(len(codes)):
        code = codes[row]
        if not 0 <= code < len(times):
            raise IndexError
        if not times[code]:
            first[code] = row
        times[code], stop[code] = times[code] + 1, row + 1


def rows_with(codes: Array, mask: Array, ranges: list[slice]) -> Array:
    """The rows, within some ranges, whose code is in a mask."""
    bounds = np.array([(rows.start, rows.stop) for rows in ranges], np.int64).reshape(-1, 2)
    found = np.empty((bounds[:, 1] - bounds[:, 0]).sum(), np.int64)  # Pages that are never written cost no memory.
    found.resize(_pick(for_kernel(codes, np.int32), for_kernel(mask, bool), bounds, found), refcheck=False)
    return found


@kernel
def _pick(codes: Array, mask: Array, bounds: Array, found: Array) -> int:
    count = 0
    for part in range(len(bounds)):
        for row in range(bounds[part, 0], bounds[part, 1]):
            if mask[codes[np.uint64(row)]]:
                found[count], count = row, count + 1
    return count
