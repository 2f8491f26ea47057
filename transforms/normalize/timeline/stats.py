"""Typed access to stats by name."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple, cast

import numpy as np
import pyarrow as pa

from podlake.transforms.decode import Space
from podlake.transforms.decode.space import BYTES, DOUBLE, INT, NO_VALUE, TEXT, UINT
from podlake.transforms.numeric.arrays import (
    Array,
    as_integers,
    lengths_at,
    null_if_negative,
    to_arrow,
    to_dictionary,
    to_numpy,
)
from podlake.transforms.numeric.jit import kernel
from podlake.transforms.numeric.search import extents_of, last_at_most

Value = int | float | str | bytes

_NUMBER_TYPES: dict[int, type[np.generic]] = {INT: np.int64, UINT: np.uint64, DOUBLE: np.float64}
_COLUMNS = {INT: "int_value", UINT: "uint_value", DOUBLE: "double_value", TEXT: "text_value", BYTES: "bytes_value"}


class Sparse(NamedTuple):
    """A value for some events, kinds or planes. `owners` ascend and do not repeat."""

    owners: Array
    values: Array

    def has(self, owners: Array) -> Array:
        """Whether each of some owners has a value."""
        return Sparse(self.owners, np.ones(len(self.owners), bool)).at(owners, False)

    def at(self, owners: Array, default: float) -> Array:
        """The value of each of some owners; `default` where there is none."""
        if not len(self.owners):
            return np.full(len(owners), default, self.values.dtype)
        if self.owners is owners or np.array_equal(self.owners, owners):
            return self.values
        found = last_at_most(self.owners, owners)
        return np.where(self.owners[found] == owners, self.values[found], default)

    def where(self, keep: Array) -> Sparse:
        """The entries that a mask keeps."""
        return Sparse(self.owners[keep], self.values[keep])

    def dense(self, rows: slice, default: float) -> Array:
        """The values of a range of owners; `default` where there is none."""
        first, last = np.searchsorted(self.owners, [rows.start, rows.stop])
        values = np.full(rows.stop - rows.start, default, self.values.dtype)
        values[self.owners[first:last] - rows.start] = self.values[first:last]
        return values

    def nullable(self, owners: Array) -> pa.Array:
        """The values of some owners as an Arrow array, NULL where there is none."""
        return to_arrow(self.at(owners, 0), self.has(owners))

    def column(self, rows: slice) -> pa.Array:
        """The values of a range of owners, NULL where there is none."""
        first, last = np.searchsorted(self.owners, [rows.start, rows.stop])
        if first == last:
            return pa.nulls(rows.stop - rows.start, pa.from_numpy_dtype(self.values.dtype))
        present = Sparse(self.owners, np.broadcast_to(True, len(self.owners)))
        return to_arrow(self.dense(rows, 0), present.dense(rows, False))


@kernel
def _select(
    owner: Array, name: Array, kind: Array, value: Array, code: int, kinds: int, owners: Array, values: Array
) -> int:
    """Copy each owner's last stat of one name whose type is a bit of `kinds`, and count them."""
    count = 0
    for row in range(len(name)):
        if name[row] == code and kinds >> kind[row] & 1:
            # A new owner starts a new entry. The same owner overwrites its last one.
            count += not count or owners[count - 1] != owner[row]
            owners[count - 1], values[count - 1] = owner[row], value[row]
    return count


class Stats:
    """The stats of one level: events, kinds or planes. If an owner repeats a stat, the last one holds.

    The stats of the owners from `hidden` on are stored, but no search by name finds them.
    """

    def __init__(self, space: Space, table: pa.Table, hidden: int | None = None) -> None:
        self._texts, self._blobs = space.texts, space.blobs
        self._owner, self._name, self._type, self._value = map(to_numpy, table.columns)
        shown = len(self._owner) if hidden is None else np.searchsorted(self._owner, self._owner.dtype.type(hidden))
        counts, first, stop = extents_of(self._name[:shown], self._name.max(initial=-1) + 1)
        self._with_doubles = set(np.unique(self._name[self._type == DOUBLE]).tolist())
        used = np.flatnonzero(counts)
        found = zip(*(each.tolist() for each in (used, counts[used], first[used], stop[used])), strict=True)
        # By name: its code, how many stats bear it, and the range of rows that they lie in.
        self._codes: dict[str, tuple[int, ...]] = dict(zip(self._texts.take(used).to_pylist(), found, strict=True))

    def __len__(self) -> int:
        return len(self._owner)

    def names(self) -> list[str]:
        """The names of the stats that occur."""
        return list(self._codes)

    def _find(self, name: str, *types: int, among: slice | None = None) -> Sparse:
        """The raw values of a stat where it has one of some types; only for a range of owners if `among` is given."""
        if name not in self._codes:
            return Sparse(np.empty(0, np.int64), np.empty(0, np.int64))
        code, count, first, stop = self._codes[name]
        rows = slice(first, stop)
        if among:
            rows = slice(*np.searchsorted(self._owner, np.array([among.start, among.stop], self._owner.dtype)))
            rows = slice(rows.start, min(rows.stop, stop))
        count = min(count, len(self._owner[rows]))
        owners, values = np.empty(count, np.int64), np.empty(count, np.int64)
        if count:
            wanted = sum(1 << kind for kind in types)
            owner, named, kind, value = (each[rows] for each in (self._owner, self._name, self._type, self._value))
            count = _select(owner, named, kind, value, code, wanted, owners, values)
        return Sparse(owners[:count], values[:count])

    def integers(self, name: str, among: slice | None = None) -> Sparse:
        """A stat's integer values, as 64-bit patterns: it can be signed on one event and unsigned on the next.

        A double that is a whole number counts too, since a tool that saves a file again can turn 5 into 5.0.
        """
        if name not in self._codes or self._codes[name][0] not in self._with_doubles:
            return self._find(name, INT, UINT, among=among)
        exact, doubles = self._find(name, INT, UINT, among=among), self._find(name, DOUBLE, among=among)
        is_whole, integers = as_integers(doubles.values.view(np.float64))
        owners, first = np.unique(np.append(exact.owners, doubles.owners[is_whole]), return_index=True)
        return Sparse(owners, np.append(exact.values, integers)[first])

    def texts(self, name: str) -> Sparse:
        """A stat's text values, as positions in the profile's texts. Empty text counts as missing."""
        found = self._find(name, TEXT)
        return found.where(found.values != 0)

    def floats(self, name: str) -> Sparse:
        """A stat's values as floats, also where they were written as integers. NaN and infinity count as missing."""
        owners, values = self._find(name, DOUBLE, INT, UINT)
        values = np.where(self._find(name, DOUBLE).has(owners), values.view(np.float64), values)
        return Sparse(owners, values).where(np.isfinite(values))

    def blobs(self, name: str) -> Sparse:
        """A stat's binary values, as positions in the profile's blobs."""
        return self._find(name, BYTES)

    def of(self, owner: int) -> dict[str, Value]:
        """All the stats of one owner."""
        rows = slice(*np.searchsorted(self._owner, np.array([owner, owner + 1], self._owner.dtype)))
        stats = zip(self._texts.take(self._name[rows]).to_pylist(), self._type[rows], self._value[rows], strict=True)
        return {name: self._decoded(kind, bits) for name, kind, bits in stats if kind != NO_VALUE}

    def _decoded(self, kind: int, bits: np.int64) -> Value:
        """The value of one stat, given its type."""
        if kind in (TEXT, BYTES):
            return cast(Value, (self._texts if kind == TEXT else self._blobs)[bits].as_py())
        return cast(Value, bits.view(_NUMBER_TYPES[kind]).item())

    def lengths(self, rows: slice) -> Array:
        """The bytes in each name and value of a range of stats."""
        types, values = self._type[rows], self._value[rows]
        lengths = lengths_at(self._texts, self._name[rows])
        for wanted, held in ((TEXT, self._texts), (BYTES, self._blobs)):
            lengths += lengths_at(held, np.where(types == wanted, values, 0))
        return lengths

    def columns(self, rows: slice) -> tuple[Array, dict[str, pa.Array | None]]:
        """The owners of a range of stats, and their `schemas.events.STAT` columns; None for a type that no stat has."""
        types, values = self._type[rows], self._value[rows]

        def column(wanted: int) -> pa.Array:
            if wanted in _NUMBER_TYPES:
                return to_arrow(values.view(_NUMBER_TYPES[wanted]), types == wanted)
            positions = np.where(types == wanted, values.astype(np.int32), np.int32(-1))
            return (
                to_dictionary(positions, self._texts)
                if wanted == TEXT
                else self._blobs.take(null_if_negative(positions))
            )

        typed = {name: column(wanted) if wanted in self._types else None for wanted, name in _COLUMNS.items()}
        return self._owner[rows], {"name": to_dictionary(self._name[rows], self._texts), **typed}

    @cached_property
    def _types(self) -> set[int]:
        return {wanted for wanted in _COLUMNS if (self._type == wanted).any()}
