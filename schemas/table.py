"""How a stored table is declared."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pyarrow as pa

BOOL, INT32, INT64, UINT64 = pa.bool_(), pa.int32(), pa.int64(), pa.uint64()
DOUBLE, TEXT, BYTES = pa.float64(), pa.string(), pa.binary()

# A table's name becomes a folder and a view, so it must be safe as both.
TABLE_NAME = re.compile(r"[a-z][a-z0-9_]*")
# Every new table of podlake's bears this, so that it never meets a user's table in a lake.
OWN_PREFIX = "podlake_"


def column(name: str, kind: pa.DataType, doc: str) -> pa.Field:
    """Declare a column with its description."""
    return pa.field(name, kind, metadata={"doc": doc})


def description(declared: pa.Field) -> str:
    """The description that a column was declared with; empty if it has none."""
    return str((declared.metadata or {}).get(b"doc", b"").decode())


@dataclass(frozen=True)
class Table:
    """A table of the lake. Its rows describe one profile; the lake adds the columns that say which.

    A table whose rows grow with the number of events must be `per_profile`: it gets a file for each
    profile. The others share a file with the rest of their batch.
    """

    name: str
    doc: str = field(compare=False)
    columns: tuple[pa.Field, ...] = field(compare=False)
    per_profile: bool = False

    def __post_init__(self) -> None:
        if not TABLE_NAME.fullmatch(self.name):
            raise ValueError(f"{self.name!r} cannot name a table: use lower-case letters, digits and _")

    @cached_property
    def schema(self) -> pa.Schema:
        """The Arrow schema of the declared columns."""
        return pa.schema(self.columns)

    @cached_property
    def empty(self) -> pa.Table:
        """An Arrow table without rows. Making one takes 10 microseconds for each column."""
        return self.schema.empty_table()

    def from_rows(self, rows: Iterable[Mapping[str, Any]]) -> pa.Table:
        """An Arrow table of some rows. A column that a row lacks is NULL."""
        listed = list(rows)
        return pa.Table.from_pylist(listed, schema=self.schema) if listed else self.empty

    def from_columns(self, **columns: Any) -> pa.Table:
        """Order and cast the columns as declared. Text may stay dictionary-encoded."""
        if columns.keys() != self._types.keys():
            raise ValueError(f"{self.name}: wrong columns: {sorted(columns.keys() ^ self._types.keys())}")
        arrays, schema = [_conform(columns[name], kind) for name, kind in self._types.items()], self.schema
        for place, array in enumerate(arrays):
            if isinstance(array.type, pa.DictionaryType):
                schema = schema.set(place, schema.field(place).with_type(array.type))
        return pa.Table.from_arrays(arrays, schema=schema)

    def exactly(self, rows: pa.Table) -> pa.Table:
        """Some rows with the declared order and types of columns, and no dictionaries."""
        if rows.schema.equals(self.schema) and self._admits_nulls:
            return rows
        return self.from_columns(**dict(zip(rows.column_names, rows.columns, strict=True))).cast(self.schema)

    @cached_property
    def _admits_nulls(self) -> bool:
        return all(declared.nullable for declared in self.columns)

    @cached_property
    def _types(self) -> dict[str, pa.DataType]:
        return {declared.name: declared.type for declared in self.columns}


def _conform(values: Any, kind: pa.DataType) -> pa.Array:
    """Values as an Arrow array of a type. Text may stay dictionary-encoded."""
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        return pa.array(values, kind)
    if values.type == kind or (kind == TEXT and pa.types.is_dictionary(values.type)):
        return values
    return values.cast(kind)
