"""Replays a batch of captures, and commits it."""

from __future__ import annotations

import logging
from typing import Any

import duckdb
import pyarrow as pa

from podlake.lake import Lake, PodlakeError, logs, replays
from podlake.lake.damage import commit_whole
from podlake.lake.layout import new_id, own_file
from podlake.lake.parquet import row_groups
from podlake.pipelines.replays.reading import VIEWS, Reading, read_captures
from podlake.pipelines.replays.results import NO_SHARED_STEPS, analyse
from podlake.schemas import Table
from podlake.schemas.replays import REPLAY_ID, REPLAY_VERSION, REPLAYS
from podlake.sql.connection import connect_to_profiles
from podlake.transforms.decode.problems import internal_error

_log = logging.getLogger(__name__)

_GROUP_ROWS = 2**20


def replay_batch(profiles: pa.Table, lake: Lake) -> pa.Table:
    """Replay the captures of some profiles, and give the records that were committed.

    If the lake cannot be read or written, that is logged and left to the next ingest. The profiles are in by now.
    """
    captures = replays.replayable(profiles)
    try:
        with connect_to_profiles(lake, profiles, VIEWS) as database:
            readings = dict(read_captures(database))
        records = [_written(lake, each, readings.pop((each.run_id, each.capture), None)) for each in captures]
        committed, error = commit_whole(lake, logs.REPLAYS, REPLAYS.from_rows(records))
        if error:
            raise error
    except (PodlakeError, duckdb.Error) as error:
        runs = ", ".join(sorted({capture.run for capture in captures})[:3])
        _log.warning("captures of %s were not replayed, and the next ingest tries again: %s", runs, error)
        return REPLAYS.schema.empty_table()
    return committed


def _written(lake: Lake, capture: replays.Capture, reading: Reading | None) -> dict[str, Any]:
    """Write the files of one capture's replay, and give its record."""
    found: dict[str, Any] = {"reason": NO_SHARED_STEPS}
    tables: dict[Table, pa.Table] = {}
    try:
        found, tables = analyse(reading) if reading else (found, tables)
    except Exception as error:  # One odd capture must not cost the others their replay.
        found = {"reason": internal_error("the replay", error).message}
    replay_id, written = new_id(), []
    for table, rows in tables.items():
        rows = rows.add_column(0, REPLAY_ID.name, pa.repeat(pa.scalar(replay_id), len(rows)))
        if lake.write(own_file(table.name, capture.run_id, replay_id), row_groups(rows, _GROUP_ROWS)):
            written.append(table.name)
    identity = {"replay_id": replay_id, "run_id": capture.run_id, "versions": capture.versions}
    return found | identity | {"replay_version": REPLAY_VERSION, "is_lost": False, "tables": written}
