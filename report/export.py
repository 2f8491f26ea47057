"""Writes views as plain tables, for BI tools that can run neither Python nor podlake's SQL."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from itertools import compress
from typing import Any, BinaryIO, NamedTuple

import duckdb
import pyarrow as pa

from podlake.lake import PodlakeError
from podlake.lake.storage.interface import in_parallel
from podlake.lake.storage.locations import absolute, storage_for
from podlake.report.earlier_exports import is_exported_database, is_exported_table, listed_tables, parquet_files
from podlake.report.output import create
from podlake.report.ownership import require_own
from podlake.sql import tuning
from podlake.sql.connection import OpenLake, open_lake
from podlake.sql.definitions import packaged_views
from podlake.sql.flat import flattened, write_described
from podlake.sql.text import identifier, literal

# These grow with the number of events, so they are exported only when asked for.
_DETAIL = {"events", "gpu_events", "tpu_events"}
_DETAIL |= {"collectives", "critical_path", "memory_timeline", "memory_viewer_heap", "tf_data_executions"}
# So are these, which repeat a large table for each host.
_DETAIL |= {f"{view}_by_host" for view in ("hlo_op_stats", "kernel_stats", "memory_viewer", "op_profile", "roofline")}
# This one depends on the time at which it is asked.
_DETAIL |= {"alerts"}

_DESCRIPTIONS = {
    None: "One row per exported table and column, for tools that show no comments.",
    "table_name": "The table.",
    "column_name": "The column; NULL in the row for the table itself.",
    "description": "What it holds.",
}
_AGGREGATES = [
    name for name, view in packaged_views().items() if not (name.startswith("_") or view.parameters or name in _DETAIL)
]
# What many of those read, each after its sources.
_SHARED = (
    "_history",
    "_summaries",
    "_overview",
    "_captures",
    "_jobs",
    "_periods",
    "bottlenecks",
    "problems",
    "fleet",
    "_step_counts",
    "_scope_costs",
    "_op_work",
    "_op_stats",
)


class _Table(NamedTuple):
    """A table's rows, and the descriptions of its columns; under None, that of the table."""

    rows: duckdb.DuckDBPyRelation
    meanings: Mapping[str | None, str]


def export(
    lake: str | os.PathLike[str] | None,
    out: str | os.PathLike[str],
    *,
    run: str | None = None,
    views: Iterable[str] = (),
) -> dict[str, int]:
    """Write views of one moment of the lake, and give the number of rows of each.

    Args:
        out: A path or `gs://` URI. One that ends in `.duckdb` becomes a database; any other, a folder of Parquet.
            The tables that earlier exports left in a folder are written again too, so that all agree.
        run: Only this run, by name or id.
        views: By default, all that do not grow with the number of events.

    Raises:
        PodlakeError: There is no such lake, run or view, the output cannot be written, or it would replace a
            file that podlake did not write.
    """
    chosen = list(dict.fromkeys(views))
    uri, names = absolute(out), chosen or _AGGREGATES
    obsolete: list[str] = []
    if uri.endswith(".duckdb"):
        require_own([uri], is_exported_database)
    else:
        require_own((f"{uri}/{name}.parquet" for name in (*names, "descriptions")), is_exported_table)
        others, obsolete = _other_tables(uri, names, lake, run)
        names = [*names, *others]
    opened = open_lake(lake, run, names, users_first=bool(chosen))
    if macros := [name for name in names if opened.public()[name].parameters]:
        raise PodlakeError(f"{macros[0]} compares two runs, so it cannot be exported; try `podlake diff`")
    tuning.suit(opened.database, opened.profiles)
    if not chosen:
        tuning.freeze(opened.database, *_SHARED)
    tables = _described(opened, names)
    if uri.endswith(".duckdb"):
        return _write_database(opened.database, tables, uri)
    counts = _write_folder(tables, uri)
    in_parallel(storage_for(uri).delete, obsolete)
    return counts


def _other_tables(
    folder: str, names: list[str], lake: str | os.PathLike[str] | None, run: str | None
) -> tuple[list[str], list[str]]:
    """What earlier exports left in a folder besides `names`: the views, and the files whose view the lake lacks."""
    files = parquet_files(folder)
    if not (others := files.keys() - {*names, "descriptions"}):
        return [], []
    public = packaged_views() if others <= packaged_views().keys() else open_lake(lake, run).public()
    views = {name for name, view in public.items() if not (name.startswith("_") or view.parameters)}
    # A user's extract of an exported table can look like one, but has a name of its own.
    known = sorted(others & (views | listed_tables(files.get("descriptions"))))
    own = list(compress(known, in_parallel(is_exported_table, map(files.__getitem__, known))))
    return [name for name in own if name in views], [files[name].uri for name in own if name not in views]


def _described(opened: OpenLake, names: Iterable[str]) -> dict[str, _Table]:
    """The tables to write, by name: some views, and `descriptions`, which is made here."""
    database, public, meanings = opened.database, opened.public(), opened.meanings()
    tables, rows = {}, []
    for name in names:
        view = database.sql(f"FROM memory.{identifier(name)}")
        own = {None: public[name].doc} | {column: meanings[name].get(column) for column in view.columns}
        tables[name] = _Table(flattened(view), {column: text for column, text in own.items() if text})
        rows += [(name, column, text) for column, text in own.items()]
    rows += [("descriptions", column, text) for column, text in _DESCRIPTIONS.items()]
    listed = pa.table(list(zip(*rows, strict=True)), names=["table_name", "column_name", "description"])
    return tables | {"descriptions": _Table(database.from_arrow(listed), _DESCRIPTIONS)}


def _write_database(database: duckdb.DuckDBPyConnection, tables: dict[str, _Table], uri: str) -> dict[str, int]:
    """Write views as the tables of a DuckDB file, with their comments, and give the number of rows of each."""
    counts = {}
    with tempfile.TemporaryDirectory() as folder:
        draft = os.path.join(folder, "draft.duckdb")
        # The drivers of BI tools lag behind DuckDB.
        database.execute(f"ATTACH {literal(draft)} AS draft (STORAGE_VERSION 'v1.0.0')")
        for name, (rows, meanings) in tables.items():
            table = f"draft.{identifier(name)}"
            rows.create(table)
            ((counts[name],),) = database.execute(f"SELECT count(*) FROM {table}").fetchall()
            targets = (f"COLUMN {table}.{identifier(column)}" if column else f"TABLE {table}" for column in meanings)
            comments = map("COMMENT ON {} IS {}".format, targets, map(literal, meanings.values()))
            database.execute(f"BEGIN; {'; '.join(comments)}; COMMIT")
        database.execute("DETACH draft")
        with open(draft, "rb") as source, create(uri) as target:
            shutil.copyfileobj(source, target)
    return counts


def _write_folder(tables: dict[str, _Table], uri: str) -> dict[str, int]:
    """Write views as Parquet files, and give the number of rows of each. None is replaced until all are ready."""
    with ExitStack() as drafts:
        return {
            name: _write_parquet(table, drafts.enter_context(create(f"{uri}/{name}.parquet")))
            for name, table in tables.items()
        }


def _write_parquet(table: _Table, file: BinaryIO) -> int:
    """Write a view as a Parquet file, with its descriptions as metadata, and give the number of rows."""
    batches: Any = table.rows.to_arrow_reader(2**17)
    columns = {column: text for column, text in table.meanings.items() if column}
    rows = write_described(file, batches.schema, batches, table.meanings.get(None, ""), columns)
    file.flush()  # A full disk must show now.
    return rows
