"""The private views of the second stage's rows. Its log is read only by a connection that needs one of them."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import pyarrow as pa

from podlake.lake import Lake, replays
from podlake.lake.layout import own_file
from podlake.schemas.replays import REPLAY_ID, REPLAYS, TABLES
from podlake.schemas.table import OWN_PREFIX
from podlake.sql.definitions import View
from podlake.sql.stored import IDENTITY, descriptions, file_rows

LOADED = "_replays"
_PENDING = "it has not been replayed since its profiles changed; the next ingest does that"
COLUMNS = descriptions(REPLAYS.columns) | IDENTITY


def live_replays(lake: Lake, profiles: pa.Table) -> pa.Table:
    """The replays that count for some live profiles, with `run` and `capture` added. A missing one has a `reason`."""
    captures = {capture.versions: capture for capture in replays.replayable(profiles)}
    records = lake.records(REPLAYS) if captures else REPLAYS.schema.empty_table()
    records = replays.of_captures(records, list(captures.values()))
    lacking = (captures[versions] for versions in captures.keys() - set(records["versions"].to_pylist()))
    stand_ins = [
        {"run_id": each.run_id, "versions": each.versions, "tables": [], "reason": _PENDING} for each in lacking
    ]
    records = pa.concat_tables([records, REPLAYS.from_rows(stand_ins)])
    owners = [captures[versions] for versions in records["versions"].to_pylist()]
    for name in ("run", "capture"):
        records = records.append_column(name, pa.array([getattr(each, name) for each in owners], pa.string()))
    return records


def replayed_views(
    records: pa.Table | None, locate: Callable[[str], str], damage: Mapping[str, str] | None = None
) -> dict[str, View]:
    """A view for each table, by name, over the files of some replays. One that `damage` names raises its message."""
    replayed = [] if records is None else records.select(["run_id", "replay_id", "tables"]).to_pylist()
    views = {}
    for table in TABLES:
        files = [
            own_file(table.name, row["run_id"], row["replay_id"]) for row in replayed if table.name in row["tables"]
        ]
        files = [] if (error := (damage or {}).get(table.name)) else files
        rows = file_rows([REPLAY_ID, *table.columns], list(map(locate, files)), error)
        select = (
            f"SELECT run_id, run, capture, t.* EXCLUDE (replay_id) FROM {rows} AS t JOIN {LOADED} USING (replay_id)"
        )
        name, meanings = "_" + table.name.removeprefix(OWN_PREFIX), IDENTITY | descriptions(table.columns)
        # As large as a table that has a file for each profile.
        views[name] = View(name, table.doc, meanings, select, sources=(LOADED,), files=tuple(files), per_profile=True)
    return views
