"""Completes the small tables of a batch: the classes that old rows lack, and the wall time of profiles without any."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from importlib.resources import files

import pyarrow as pa
import pyarrow.compute as pc

from podlake.lake.log.logs import Record
from podlake.lake.migration import classes
from podlake.schemas import TABLES, log
from podlake.schemas.table import OWN_PREFIX
from podlake.schemas.tools import MISSING, OUTDATED, read_versions, write_versions

Tables = dict[str, pa.Table]  # By name, with `version_id` and `run_id`.

_WALL_TOOL = "wall_times"
_WALL_TABLES = ("step_periods", "phase_times", "blame_times")
_WALL_SOURCES = ("step_times", "op_times", "idle_times", "input_times")
_SCHEMAS = {table.name: pa.schema([log.VERSION_ID, log.RUN_ID, *table.columns]) for table in TABLES}


def may_be_incomplete(record: Record) -> bool:
    """Whether `completed` could add to a profile's rows."""
    return _may_lack_classes(record) or _lacks_wall_time(record)


def completed(tables: Tables, records: list[Record]) -> tuple[Tables, list[Record]] | None:
    """A batch's tables and records with what they lacked; None if that is nothing."""
    outdated = [record["version_id"] for record in records if _may_lack_classes(record)]
    classed = {name: _with_classes(name, tables[name], outdated) for name in tables.keys() & classes.COLUMNS.keys()}
    changed = {name: rows for name, rows in classed.items() if rows is not tables[name]}
    wall = _wall_time(tables | changed, [record["version_id"] for record in records if _lacks_wall_time(record)])
    changed |= {name: _joined(name, tables.get(name), rows) for name, rows in wall.items()}
    return (tables | changed, [_with_wall_time(record, wall) for record in records]) if changed else None


def rows_of(rows: pa.Table, version_ids: Collection[int]) -> pa.Table:
    """The rows of some versions."""
    return rows.filter(pc.is_in(rows["version_id"], pa.array(version_ids, pa.int64())))


def _may_lack_classes(record: Record) -> bool:
    return OUTDATED in read_versions(record["tool_versions"]).values()


def _lacks_wall_time(record: Record) -> bool:
    has_not_run = read_versions(record["tool_versions"]).get(_WALL_TOOL, MISSING) == MISSING
    return has_not_run and any(name in record["batch_tables"] for name in _WALL_SOURCES)


def _with_classes(name: str, rows: pa.Table, version_ids: list[int]) -> pa.Table:
    """A table in which some versions' rows have their classes. It is the same object if they had them all."""
    if not version_ids:
        return rows
    before, values = _joined(name, rows), classes.COLUMNS[name]
    filled = ", ".join(
        f"coalesce({column}, if(version_id IN (FROM versions), {value}, NULL)) AS {column}"
        for column, value in values.items()
    )
    sources = {
        "stored": before.append_column("place", pa.array(range(len(before)), pa.int64())),
        "versions": pa.table({"version_id": pa.array(version_ids, pa.int64())}),
    }
    (found,) = _ask(sources, [f"SELECT {filled} FROM stored ORDER BY place"])
    if all(found[column].null_count == before[column].null_count for column in values):
        return rows
    for column in values:
        place = before.column_names.index(column)
        before = before.set_column(place, before.field(place), found[column].cast(before.field(place).type))
    return before


def _wall_time(tables: Tables, version_ids: list[int]) -> Tables:
    """Some versions' rows of the wall time tables, estimated from their steps and gaps. A table may be left out."""
    if not version_ids:
        return {}
    sources = {name: rows_of(_joined(name, tables.get(name)), version_ids) for name in _WALL_SOURCES}
    queries = [f"WITH steps AS ({_sql('steps')}) FROM ({_sql(name)}) ORDER BY ALL" for name in _WALL_TABLES]
    found = zip((OWN_PREFIX + name for name in _WALL_TABLES), _ask(sources, queries), strict=True)
    return {name: _joined(name, rows).cast(_SCHEMAS[name]) for name, rows in found if len(rows)}


def _with_wall_time(record: Record, wall: Tables) -> Record:
    """A record that names its estimated rows. They count as outdated, so that `--recompute` replaces them."""
    own = {name: rows for name in wall if len(rows := rows_of(wall[name], [record["version_id"]]))}
    if not own:
        return record
    return record | {
        "batch_tables": sorted({*record["batch_tables"], *own}),
        "batch_bytes": record["batch_bytes"] + sum(rows.nbytes for rows in own.values()),
        "tool_versions": write_versions(read_versions(record["tool_versions"]) | {_WALL_TOOL: OUTDATED}),
    }


def _joined(name: str, *parts: pa.Table | None) -> pa.Table:
    """Some rows of one of podlake's tables as one table, with NULL in the declared columns that they lack."""
    given = [part for part in parts if part is not None]
    return pa.concat_tables([_SCHEMAS[name].empty_table(), *given], promote_options="permissive")


def _sql(name: str) -> str:
    return files("podlake.lake.migration").joinpath(f"wall_time/{name}.sql").read_text("utf-8")


def _ask(sources: Mapping[str, pa.Table], queries: list[str]) -> list[pa.Table]:
    """The results of some queries over tables in memory. With one thread, sums come out the same each time."""
    import duckdb  # An ingest into a current lake does without it.

    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False, "temp_directory": ""}) as database:
        for name, rows in sources.items():
            database.from_arrow(rows.__arrow_c_stream__()).create(name)
        return [database.sql(query).to_arrow_table() for query in queries]
