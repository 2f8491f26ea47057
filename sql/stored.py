"""A private view `_name` for each stored table: its live rows, with the run, capture and host of each."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

import pyarrow as pa

from podlake.schemas import TABLES, Table, events, log
from podlake.schemas.table import OWN_PREFIX, TABLE_NAME, description
from podlake.sql import masking, unpacking
from podlake.sql.definitions import View
from podlake.sql.files import TableFiles
from podlake.sql.text import identifier, literal

USERS_SCHEMA = "custom"

IDENTITY = {
    "run_id": description(log.RUN_ID),
    "run": "The run's name: its path below the source, with parent folders added if names clash.",
    "capture": "The profiles of the run that were recorded together, named after their first folder.",
    "host": description(log.PROFILES.schema.field("host")),
    "profile_id": "Identifies one host's profile. Join on it together with an id that is local to it.",
}

_SCHEMA = "MAP(VARCHAR, STRUCT(name VARCHAR, type VARCHAR, default_value VARCHAR))"
_TYPES = {
    pa.bool_(): "BOOLEAN",
    pa.int32(): "INTEGER",
    pa.int64(): "BIGINT",
    pa.uint64(): "UBIGINT",
    pa.float64(): "DOUBLE",
    pa.string(): "VARCHAR",
    pa.binary(): "BLOB",
}


def descriptions(columns: Iterable[pa.Field]) -> dict[str, str]:
    """The description of each column, by name."""
    return {column.name: description(column) for column in columns}


class StoredViews:
    """The views of some live profiles' tables.

    Args:
        locate: Turns a name within the lake into what DuckDB can open.

    Attributes:
        outlines: By name, the views of podlake's tables. Each has a private one, which lacks its query until it is
            given to `filled`, and a public one that a file in `views/` may replace.
        users: The same for users' tables, which have only one.
    """

    def __init__(self, profiles: pa.Table, locate: Callable[[str], str]) -> None:
        self._files, self._locate = TableFiles(profiles, "folder_id"), locate
        is_one_run = len(profiles["run_id"].unique()) == 1
        self._only_folders = profiles["folder_id"].unique().to_pylist() if is_one_run else []
        self._tables = {f"_{table.name.removeprefix(OWN_PREFIX)}": table for table in TABLES}
        self.outlines = {}
        for private, table in self._tables.items():
            self.outlines[private] = View(private, table.doc, {}, "", sources=("_profiles",))
            self.outlines[table.name] = View(table.name, table.doc, {}, f"SELECT * FROM {private}", sources=(private,))
        doc, self.users = "Written by a tool from outside podlake.", {}
        for name in sorted(self._files.tables - {table.name for table in TABLES}):
            if TABLE_NAME.fullmatch(name) and not name.startswith(OWN_PREFIX):
                self._tables[name] = Table(name, doc, (), name in self._files.per_profile)
                self.users[name] = View(name, doc, {}, "", sources=("_profiles",), schema=USERS_SCHEMA)

    def filled(self, outline: View, damage: Mapping[str, str]) -> View:
        """The view of a table's live rows. If `damage` names the table, a query raises that message."""
        table = self._tables[outline.name]
        error = damage.get(table.name)
        opened = () if error else self._files.of(table.name)
        rows = _rows(table, list(map(self._locate, opened)), self._only_folders, error)
        if table == events.EVENT_STATS and (clocked := self._files.of(events.TPU_EVENTS.name)):
            error = damage.get(events.TPU_EVENTS.name)
            columns = [log.VERSION_ID, *unpacking.file_columns(events.TPU_EVENTS)]
            rows = unpacking.with_device_clock(rows, file_rows(columns, list(map(self._locate, clocked)), error))
            opened += () if error else clocked
        select = _select(table, masking.masked_rows(table, rows)) if error or opened else no_rows(IDENTITY, table)
        return replace(outline, columns=IDENTITY | descriptions(table.columns), select=select, files=opened)


def _sql_type(kind: pa.DataType) -> str:
    if pa.types.is_struct(kind):
        return f"STRUCT({', '.join(f'{field.name} {_sql_type(field.type)}' for field in kind)})"
    return f"{_sql_type(kind.value_type)}[]" if pa.types.is_list(kind) else _TYPES[kind]


def file_rows(columns: Iterable[pa.Field], paths: list[str], error: str | None, *, is_declared: bool = True) -> str:
    """What stands in a FROM clause for the rows of some files. Unless `is_declared`, they have further columns."""
    types = {column.name: _sql_type(column.type) for column in columns}
    if error:  # DuckDB must not know any value, or it would find that no row can match and skip the table.
        raised = ", ".join(f"error({literal(error)})::{kind} AS {identifier(name)}" for name, kind in types.items())
        return f"(SELECT {raised})"
    if not paths:
        nulls = ", ".join(f"NULL::{kind} AS {identifier(name)}" for name, kind in types.items())
        return f"(SELECT {nulls} WHERE false)"
    # With the schema given, a column that a file lacks reads as NULL, and no file opens early.
    # DuckDB binds one text with a cast sooner than a struct for each column.
    fields = ", ".join(f'{name}={{name: {name}, type: "{kind}", default_value: NULL}}' for name, kind in types.items())
    shape = f"schema = '{{{fields}}}'::{_SCHEMA}" if is_declared else "union_by_name = true"
    return f"read_parquet([{', '.join(map(literal, paths))}], {shape}, hive_partitioning = false)"


def no_rows(keys: Iterable[str], table: Table) -> str:
    """The query of a table without files, after some columns of text. It is far quicker to plan than the usual one."""
    return "FROM " + file_rows([*(pa.field(key, pa.string()) for key in keys), *table.columns], [], None)


def _keys(table: Table) -> list[pa.Field]:
    """The columns that tie a table's rows to a record of the log."""
    return [log.VERSION_ID] if table.per_profile else [log.VERSION_ID, log.BATCH_ID, log.RUN_ID]


def _rows(table: Table, paths: list[str], only_folders: list[str], error: str | None) -> str:
    """What stands in a FROM clause for a table's rows in some files. With an `error`, it raises that when run."""
    if not paths:
        return file_rows([*_keys(table), *table.columns], paths, error)
    rows = file_rows([*_keys(table), *unpacking.file_columns(table)], paths, error, is_declared=bool(table.columns))
    if only_folders and not table.per_profile:  # Lets DuckDB skip the row groups of other runs.
        rows = f"(SELECT * FROM {rows} WHERE run_id IN ({', '.join(map(literal, only_folders))}))"
    return unpacking.unpacked(table, rows)


def _select(table: Table, rows: str) -> str:
    """The query for the live ones of a table's `rows`. A batch's file also holds versions that have been replaced."""
    keys = ", ".join(key.name for key in _keys(table))
    same = " AND ".join(f"t.{key.name} = p.{'folder_id' if key == log.RUN_ID else key.name}" for key in _keys(table))
    return (
        f"SELECT {', '.join(f'p.{name}' for name in IDENTITY)}, t.* EXCLUDE ({keys}) "
        f"FROM {rows} AS t JOIN _profiles AS p ON {same}"
    )
