"""Moves columns between NumPy and Arrow, without copies where it can."""

from __future__ import annotations

import secrets
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from podlake.transforms.numeric.jit import kernel

Array = NDArray[Any]

# Odd, and drawn anew in each process, so that no file's ids can be made to collide.
_MULTIPLIER = np.uint64(secrets.randbits(64) | 1)
_arrow_type = cache(pa.from_numpy_dtype)


def to_numpy(column: pa.Array | pa.ChunkedArray) -> Array:
    """A read-only view of a column without nulls."""
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    values: Array = column.to_numpy(zero_copy_only=False)
    return values


def to_arrow(values: Array, valid: Array | None = None) -> pa.Array:
    """Numbers or booleans, NULL where not `valid`."""
    bitmap = None if valid is None else pa.py_buffer(np.packbits(valid, bitorder="little"))
    data = np.packbits(values, bitorder="little") if values.dtype == bool else np.ascontiguousarray(values)
    return pa.Array.from_buffers(_arrow_type(values.dtype), len(values), [bitmap, pa.py_buffer(data)])


def null_if_negative(values: Array) -> pa.Array:
    """Numbers as an Arrow array, NULL where they are negative."""
    return to_arrow(values, values >= 0)


def to_dictionary(codes: Array, texts: pa.Array) -> pa.Array:
    """`texts[codes]`, NULL for -1, as a dictionary of only the texts in use: Parquet stores it whole."""
    slots = np.zeros(len(texts) + 1, np.int32)
    slots[0] = -1
    if texts.null_count:
        slots[1:] -= to_numpy(texts.is_null())
    indices, used = np.empty(len(codes), np.int32), np.empty(min(len(texts), len(codes)), np.int32)
    count = _renumber(for_kernel(codes, np.int32), slots, indices, used)
    in_use = texts.take(to_arrow(used[:count])).cast(pa.string())
    return pa.DictionaryArray.from_arrays(null_if_negative(indices), in_use, safe=False)


@kernel
def _renumber(codes: Array, slots: Array, indices: Array, used: Array) -> int:
    """Number the codes as they appear, and count them. `slots[code + 1]` holds the number plus 1, or -1 for NULL."""
    count = 0
    for row in range(len(codes)):
        slot = np.uint64(codes[row] + 1)
        if slot >= np.uint64(len(slots)):
            raise IndexError
        if not slots[slot]:
            used[count], slots[slot] = codes[row], count + 1
            count += 1
        indices[row] = max(slots[slot] - 1, -1)
    return count


def lengths_at(values: pa.Array, positions: Array) -> Array:
    """The bytes in some values of a large string or binary array."""
    offsets = np.frombuffer(values.buffers()[1], np.int64)[values.offset :]
    lengths: Array = offsets[positions + 1] - offsets[positions]
    return lengths


def group(*keys: Array) -> tuple[Array, Array]:
    """Number the distinct rows of integer columns as they appear: each row's group, and each group's first row."""
    rows = len(keys[0])
    groups, first, count = np.zeros(rows, np.int64), np.zeros(min(rows, 1), np.int64), min(rows, 1)
    # Each key splits the groups so far: through a direct table if that is small enough, or else a hash table.
    for key in keys if rows else ():
        least, room = int(key.min()), 1 << (3 * rows // 2).bit_length()
        if (span := int(key.max()) - least + 1) == 1:
            continue
        first = np.empty(min(span * count, rows), np.int64)
        if span * count <= room and abs(least) + span < 2**31:
            slots = np.zeros(span * count, np.int32)
            count = _refine_dense(groups, for_kernel(key, np.int32), slots, first, least, span)
        else:  # Pages of the table that no group falls on cost nothing.
            slots, outer = np.zeros(room, np.int32), np.empty(len(first), np.int64)
            count = _refine(groups, for_kernel(key, np.int64), slots, first, outer, _MULTIPLIER)
    first.resize(count, refcheck=False)
    return groups, first


def for_kernel(values: Array, dtype: type) -> Array:
    """Values as a contiguous, read-only array.

    A kernel is compiled again for each kind of array, so it is given only this kind.
    """
    view: Array = np.ascontiguousarray(values, dtype).view()
    view.flags.writeable = False
    return view


@kernel
def _refine(groups: Array, key: Array, slots: Array, first: Array, outer: Array, multiplier: np.uint64) -> int:
    """Split the groups by one more key. A slot holds a new group's number plus 1, and `outer` its old number."""
    count, last, mask = 0, -1, len(slots) - 1
    for row in range(len(key)):
        # A row like the one before needs no look-up. Any other is hashed, and probes the slots one by one.
        if last < 0 or key[first[last]] != key[row] or outer[last] != groups[row]:
            mixed = (np.uint64(key[row]) + np.uint64(groups[row]) * multiplier) * multiplier
            slot = np.int64((mixed ^ mixed >> np.uint64(32)) * multiplier >> np.uint64(32)) & mask
            last = slots[slot] - 1
            while last >= 0 and (key[first[last]] != key[row] or outer[last] != groups[row]):
                slot = (slot + 1) & mask
                last = slots[slot] - 1
            if last < 0:
                first[count], outer[count], slots[slot], last = row, groups[row], count + 1, count
                count += 1
        groups[row] = last
    return count


@kernel
def _refine_dense(groups: Array, key: Array, slots: Array, first: Array, least: int, span: int) -> int:
    """As `_refine`, where every pair of a group and a key can have a slot of its own."""
    count = 0
    for row in range(len(key)):
        slot = groups[row] * span + (key[row] - least)
        if not slots[slot]:
            first[count], slots[slot] = row, count + 1
            count += 1
        groups[row] = slots[slot] - 1
    return count


def sum_by(groups: Array, values: Array, count: int) -> Array:
    """The sum of each group's values. It is exact for integers, which `np.bincount` is not."""
    if values.strides == (0,) and len(values):  # One value throughout, on which `np.add.at` is slow.
        return np.bincount(groups, minlength=count) * values[:1]
    sums = np.zeros(count, values.dtype)
    np.add.at(sums, groups, values)
    return sums


def greatest_by(groups: Array, values: Array, count: int) -> Array:
    """The last row with each group's greatest value; -1 for a group without any."""
    most, found = np.full(count, np.iinfo(np.int64).min), np.full(count, -1)
    np.maximum.at(most, groups, values)
    rows = np.flatnonzero(values == most[groups])
    found[groups[rows]] = rows
    return found


def rank_within(groups: Array) -> Array:
    """For each row, how many rows of its group come before it."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty(len(groups), np.int64)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks


def joined(parts: list[Array], dtype: type = np.int64) -> Array:
    """Some arrays end to end; the array itself if there is one, and an empty one of `dtype` if there are none."""
    return np.concatenate(parts) if parts[1:] else parts[0] if parts else np.empty(0, dtype)


def rows_of(ranges: Iterable[slice]) -> Array:
    """The rows of some ranges, end to end."""
    ranges = list(ranges)
    rows, at = np.arange(sum(each.stop - each.start for each in ranges)), 0
    for each in ranges:
        rows[at : at + each.stop - each.start] += each.start - at
        at += each.stop - each.start
    return rows


def one_of(codes: Array, wanted: Iterable[int]) -> Array:
    """Whether each of some small codes is among a few. It is several times as quick as `np.isin`."""
    found = np.zeros(len(codes), bool)
    for code in wanted:
        found |= codes == int(code)
    return found


def as_range(rows: Array) -> Array | slice:
    """Ascending, distinct rows as a slice if they have no gaps. A slice picks them without a copy."""
    return slice(int(rows[0]), int(rows[-1]) + 1) if len(rows) and rows[-1] - rows[0] == len(rows) - 1 else rows


def merge_ranges(ranges: Iterable[slice]) -> list[slice]:
    """Ascending ranges of rows, with those that touch made one and empty ones dropped."""
    merged: list[slice] = []
    for rows in ranges:
        if rows.start < rows.stop:
            touches = merged and merged[-1].stop == rows.start
            merged.append(slice(merged.pop().start, rows.stop) if touches else rows)
    return merged


def sum_known(groups: Array, values: Array, count: int) -> pa.Array:
    """The sum of each group's values, NaN left out; NULL for a group that has no other."""
    known = ~np.isnan(values)
    if not known.any():
        return pa.nulls(count, pa.float64())
    if not known.all():
        groups, values = groups[known], values[known]
    return to_arrow(np.bincount(groups, values, count).astype(np.float64), np.bincount(groups, minlength=count) > 0)


def extremes(groups: Array, values: Array, count: int) -> tuple[Array, Array]:
    """The least and the greatest value of each group. In a group without any, the least is above the greatest."""
    least, most = np.full(count, np.iinfo(np.int64).max), np.full(count, np.iinfo(np.int64).min)
    np.minimum.at(least, groups, values)
    np.maximum.at(most, groups, values)
    return least, most


def expand_ranges(first: Array, count: Array) -> tuple[Array, Array]:
    """Spell out ranges of `count` numbers from `first` on: for each number, its range's position and the number."""
    owner = np.repeat(np.arange(len(count)), count)
    offset_in_range = np.arange(len(owner)) - (np.cumsum(count) - count)[owner]
    return owner, first[owner] + offset_in_range


def as_integers(floats: Array) -> tuple[Array, Array]:
    """Whether each float is a whole number that fits 64 bits, and the 64-bit patterns of those that are."""
    with np.errstate(invalid="ignore"):
        is_whole = (floats >= -(2.0**63)) & (floats < 2.0**64) & (np.floor(floats) == floats)
    whole = floats[is_whole]
    return is_whole, np.where(whole >= 2.0**63, whole - 2.0**64, whole).astype(np.int64)
