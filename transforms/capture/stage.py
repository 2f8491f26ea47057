"""Works out the answers of a batch of captures, and commits them."""

from __future__ import annotations

import logging
from collections.abc import Collection
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from podlake.lake import Lake, PodlakeError
from podlake.lake.layout import new_id, own_file
from podlake.lake.log import answers, logs
from podlake.lake.log.answers import Batch, Capture
from podlake.lake.log.damage import commit_whole
from podlake.lake.storage.interface import in_parallel
from podlake.lake.storage.parquet import row_groups
from podlake.schemas import Table, log
from podlake.schemas.answers import ANSWERS, ANSWERS_VERSION, TABLES
from podlake.schemas.replays import CALL_WAITS, HOST_DELAYS, REPLAYS
from podlake.sql.answered import view_name
from podlake.sql.building import Build
from podlake.sql.contents import Contents
from podlake.sql.current import publish
from podlake.transforms.capture import replaying
from podlake.transforms.capture.limits import LIMITS

_log = logging.getLogger(__name__)

_GROUP_ROWS = 2**20
_SMALL_TABLES = [table for table in TABLES if not table.per_profile]
_KEYS = [pa.field("run_id", pa.string()), pa.field("capture", pa.string())]

_Record = dict[str, Any]


def bring_up_to_date(lake: Lake, run_ids: Collection[str] | None = None) -> None:
    """Answer for the captures that lack answers, of some runs or by default of all, and then publish `current/`."""
    for batch in answers.pending(lake, run_ids):
        answer(batch, lake)
    publish(lake)


def answer(batch: Batch, lake: Lake) -> pa.Table:
    """Work out and commit the answers of some captures, and give their records.

    A capture whose rows cannot be read or whose answers cannot be written is logged, and left to the next ingest.
    Its profiles are in the lake by now, and `problems` says what it lacks.
    """
    contents = Contents(lake, batch.profiles, batch.labels)
    try:
        try:
            records = _written(contents)
        except duckdb.Error:
            if len(captures := contents.captures) == 1 or not lake.exists():  # The second raises if storage is down.
                raise
            # One damaged or odd capture must not cost the others their answers.
            halves = (captures[: len(captures) // 2], captures[len(captures) // 2 :])
            taken = (batch.profiles.take([row for each in half for row in each.rows]) for half in halves)
            return pa.concat_tables(answer(Batch(profiles, batch.labels), lake) for profiles in taken)
        committed, error = commit_whole(lake, logs.ANSWERS, ANSWERS.from_rows(records))
        if error:
            raise error
    except (PodlakeError, duckdb.Error) as error:
        runs = ", ".join(sorted({capture.run for capture in contents.captures})[:3])
        _log.warning("captures of %s were not analysed, and the next ingest tries again: %s", runs, error)
        return ANSWERS.schema.empty_table()
    return committed


def _written(contents: Contents) -> list[_Record]:
    """Write the files of some captures' answers, and give the records that name them."""
    batch_id = new_id()
    records = {(capture.run_id, capture.capture): _new_record(capture, batch_id) for capture in contents.captures}
    given = [view_name(REPLAYS), view_name(HOST_DELAYS), view_name(CALL_WAITS), "_predictions"]
    build = Build(contents, given, LIMITS, replaying.VIEWS)
    with build.database as database:
        build.make(replaying.VIEWS)
        _replay(build, contents, records)
        build.give("_versions", _keyed(list(records), version_id=[each["version_id"] for each in records.values()]))
        tables = {table.name: _rows(database, table) for table in _SMALL_TABLES if build.has_rows(view_name(table))}
    by_version = {record["version_id"]: record for record in records.values()}
    for name, rows in tables.items():
        for found in pc.value_counts(rows["version_id"]).to_pylist():
            by_version[found["values"]]["batch_tables"].append(name)
            by_version[found["values"]]["batch_bytes"] += rows.nbytes * found["counts"] // len(rows)
    in_parallel(lambda name: contents.lake.write_batch(name, batch_id, tables[name]), tables)
    return list(records.values())


def _new_record(capture: Capture, batch_id: int) -> _Record:
    """The record of a capture's answers, before any table has rows."""
    identity = {"version_id": new_id(), "run_id": capture.run_id, "inputs": capture.inputs, "batch_id": batch_id}
    empty = {"own_tables": [], "batch_tables": [], "batch_bytes": 0}
    return identity | empty | {"answers_version": ANSWERS_VERSION, "revision": 0, "is_lost": False}


def _replay(build: Build, contents: Contents, records: dict[tuple[str, str], _Record]) -> None:
    """Replay the captures that need it. Writes the tables that have a file for each, and gives the build its input."""
    found, is_predictable = [], {}
    given = {table: [table.schema.empty_table()] for table in (HOST_DELAYS, CALL_WAITS)}
    for key, outcome in replaying.outcomes(build.database, contents):
        is_predictable[key] = outcome.is_predictable
        if outcome.replay is not None:
            found.append(outcome.replay | dict(zip(("run_id", "capture"), key, strict=True)))
        for table, rows in outcome.tables.items():
            if table in given:
                given[table].append(table.exactly(rows))
            if table.per_profile:
                _write_own(contents.lake, records[key], table, rows)
    for table, parts in given.items():
        build.give(view_name(table), pa.concat_tables(parts))
    build.give(view_name(REPLAYS), pa.Table.from_pylist(found, pa.schema([*_KEYS, *REPLAYS.columns])))
    build.give("_predictions", _keyed(list(is_predictable), is_predictable=list(is_predictable.values())))


def _keyed(captures: list[tuple[str, str]], **columns: list[Any]) -> pa.Table:
    """A table with the `run_id` and `capture` of some captures, and further columns."""
    return pa.table({"run_id": [key[0] for key in captures], "capture": [key[1] for key in captures], **columns})


def _write_own(lake: Lake, record: _Record, table: Table, rows: pa.Table) -> None:
    """Write a table that has a file for each capture, and note it in the record."""
    rows = rows.add_column(0, log.VERSION_ID.name, pa.repeat(pa.scalar(record["version_id"]), len(rows)))
    if lake.write(own_file(table.name, record["run_id"], record["version_id"]), row_groups(rows, _GROUP_ROWS)):
        record["own_tables"].append(table.name)


def _rows(database: duckdb.DuckDBPyConnection, table: Table) -> pa.Table:
    """The declared columns of a table that the build has made, after `version_id` and `run_id`."""
    schema = pa.schema([log.VERSION_ID, log.RUN_ID, *table.columns])
    query = f"SELECT {', '.join(schema.names)} FROM {view_name(table)} JOIN _versions USING (run_id, capture)"
    return database.sql(query).to_arrow_table().cast(schema)
