"""What upkeep must know of each log. With an entry in `KINDS`, a log and its files are swept, verified and repaired."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from podlake.lake.layout import batch_file, own_file
from podlake.lake.log import alerts, answers, catalog
from podlake.schemas import TABLES, Table, log
from podlake.schemas.answers import ANSWERS as ANSWER_RECORDS
from podlake.schemas.tools import BUILT_IN, MISSING, read_versions, write_versions

Record = dict[str, Any]

_OWN_TABLES = frozenset(table.name for table in TABLES)
_NAMING = ("run_id", "version_id", "batch_id", "own_tables", "batch_tables")


@dataclass(frozen=True)
class DataFiles:
    """How the records of a log name files in `data/`.

    Attributes:
        columns: Those that `names` reads, `run_id` among them.
        names: From a record to the names of its files within the lake.
        without: From a record and the tables whose files are damaged, to the record that replaces it.
    """

    columns: tuple[str, ...]
    names: Callable[[Record], list[str]]
    without: Callable[[Record, Collection[str]], Record]


@dataclass(frozen=True)
class LogKind:
    """A log of the lake.

    Attributes:
        table: Its records.
        live: From all its records to those that still count, which a merge keeps.
        if_lost: What follows from the loss of a commit, for the user.
        files: None if its records name none.
    """

    table: Table
    live: Callable[[pa.Table], pa.Table]
    if_lost: str
    files: DataFiles | None = None

    def runs_by_file(self, records: pa.Table) -> dict[str, list[str]]:
        """The files that some records name, each with the `run_id`s of those records."""
        runs: dict[str, list[str]] = {}
        if self.files:
            for batch in records.select(self.files.columns).to_batches(2**12):
                for record in batch.to_pylist():
                    for name in self.files.names(record):
                        runs.setdefault(name, []).append(record["run_id"])
        return runs


def _files(record: Record) -> list[str]:
    own = [own_file(table, record["run_id"], record["version_id"]) for table in record["own_tables"]]
    return own + [batch_file(table, record["batch_id"]) for table in record["batch_tables"]]


def _profile_without(record: Record, tables: Collection[str]) -> Record:
    """The next revision of a profile's record, which lacks some tables and says so."""
    revised = {kind: [name for name in record[kind] if name not in tables] for kind in ("own_tables", "batch_tables")}
    versions = read_versions(record["tool_versions"])
    if not _OWN_TABLES.issuperset(tables):  # The record does not say which of a user's tools wrote a table.
        versions |= dict.fromkeys(versions.keys() - BUILT_IN.keys(), MISSING)
    return {
        **record,
        **revised,
        "revision": record["revision"] + 1,
        "status": "rejected" if record["status"] == "rejected" else "partial",
        "tool_versions": write_versions(versions),
        "lost_tables": sorted({*(record["lost_tables"] or ()), *tables}),
    }


PROFILES = LogKind(
    log.PROFILES,
    catalog.live,
    "its profiles are out of the lake until their dumps are ingested again",
    DataFiles(_NAMING, _files, _profile_without),
)
LABELS = LogKind(log.LABELS, catalog.live_labels, "an ingest reads labels.json again, but --label must be given again")
REMOVALS = LogKind(log.REMOVALS, catalog.live_removals, "what `podlake remove` did in it must be done again")
JSON_FILES = LogKind(log.JSON_FILES, catalog.live_json_files, "an ingest looks at the start of those files again")
ANSWERS = LogKind(
    ANSWER_RECORDS,
    answers.newest,
    "its captures' answers are worked out again",
    DataFiles(_NAMING, _files, lambda record, _: record | {"is_lost": True}),
)

ACCEPTANCES = LogKind(log.ACCEPTANCES, alerts.live_acceptances, "what `podlake check` accepted in it is open again")
NOTICES = LogKind(log.NOTICES, alerts.live_notices, "`podlake check --notify` may send its alerts again")

KINDS = (PROFILES, LABELS, REMOVALS, JSON_FILES, ANSWERS, ACCEPTANCES, NOTICES)
