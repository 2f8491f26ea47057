"""A private view `_name` for each stored table: its live rows, with the run, capture and host of each."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

import pyarrow as pa

from podlake.lake.layout import batch_file, own_file
from podlake.schemas import TABLES, Table, events, log
from podlake.schemas.table import OWN_PREFIX, TABLE_NAME, description
from podlake.sql import masking, unpacking
from podlake.sql.definitions import View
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


def stored_views(
    profiles: pa.Table, locate: Callable[[str], str], damage: Mapping[str, str] | None = None
) -> tuple[dict[str, View], dict[str, View]]:
    """The views of podlake's tables, and those of users' tables, each by name.

    A table of podlake's has a private view, and a public one that a file in `views/` may replace.

    Args:
        profiles: The live profiles. Their records name every file, so nothing is listed or globbed.
        locate: Turns a name within the lake into what DuckDB can open.
        damage: By table, the error that a query of it is to raise.
    """
    # Each table's files. The inner dict is a set that keeps its order.
    files: dict[str, dict[str, None]] = defaultdict(dict)
    per_profile = set()
    columns = ("folder_id", "version_id", "batch_id", "own_tables", "batch_tables")
    for folder_id, version_id, batch_id, own, shared in zip(*(profiles[c].to_pylist() for c in columns), strict=True):
        per_profile.update(own)
        for name in own:
            files[name][own_file(name, folder_id, version_id)] = None
        for name in shared:
            files[name][batch_file(name, batch_id)] = None
    only_folders = profiles["folder_id"].unique().to_pylist() if len(profiles["run_id"].unique()) == 1 else []

    def view(name: str, table: Table, schema: str = "main") -> View:
        """The view of a table's live rows, under a name."""
        error = damage.get(table.name) if damage else None
        opened = () if error else tuple(files.get(table.name, ()))
        clocked = tuple(files.get(events.TPU_EVENTS.name, ())) if table == events.EVENT_STATS else ()
        meanings = IDENTITY | descriptions(table.columns)
        if not (error or opened or clocked):
            return View(name, table.doc, meanings, no_rows(IDENTITY, table), sources=("_profiles",), schema=schema)
        rows = _rows(table, list(map(locate, opened)), only_folders, error)
        if clocked:
            error = damage.get(events.TPU_EVENTS.name) if damage else None
            columns = [log.VERSION_ID, *unpacking.file_columns(events.TPU_EVENTS)]
            rows = unpacking.with_device_clock(rows, file_rows(columns, list(map(locate, clocked)), error))
            opened += () if error else clocked
        select = _select(table, masking.masked_rows(table, rows))
        return View(name, table.doc, meanings, select, sources=("_profiles",), schema=schema, files=opened)

    own_views = {}
    for table in TABLES:
        private = f"_{table.name.removeprefix(OWN_PREFIX)}"
        own_views[private] = view(private, table)
        own_views[table.name] = View(table.name, table.doc, {}, f"SELECT * FROM {private}", sources=(private,))
    names = sorted(files.keys() - {table.name for table in TABLES})
    users = [name for name in names if TABLE_NAME.fullmatch(name) and not name.startswith(OWN_PREFIX)]
    doc = "Written by a tool from outside podlake."
    return own_views, {name: view(name, Table(name, doc, (), name in per_profile), USERS_SCHEMA) for name in users}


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
