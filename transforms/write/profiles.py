"""Analyses one profile, writes its own tables, and makes its record for the log."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from podlake.lake import Lake, PodlakeError, StorageError
from podlake.lake.layout import FORMAT_VERSION, new_id, own_file
from podlake.schemas import Table, log
from podlake.schemas.structure import PROBLEMS
from podlake.schemas.tools import ANALYSIS_VERSION, FAILED, write_versions
from podlake.transforms.decode.problems import Problem, internal_error
from podlake.transforms.discover.changes import Reread
from podlake.transforms.discover.dumps import Dump, printable
from podlake.transforms.execute import deadline
from podlake.transforms.execute.reading import Reading, read_dump
from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.tables import tables
from podlake.transforms.numeric.arrays import to_arrow
from podlake.transforms.numeric.threads import run_all
from podlake.transforms.tools import Tool
from podlake.transforms.tools.tool import ToolRun, run_tool
from podlake.transforms.write import ipc
from podlake.transforms.write.keeping import kept_tables, kept_versions

Record = dict[str, Any]  # A row of `schemas.log.PROFILES`.

_log = logging.getLogger(__name__)
# Nothing in the file causes these, so the file is worth another try even if it has not changed.
_PASSING = ("unreadable", "out_of_memory")
_MANY_EVENTS = 2**20


@dataclass(frozen=True)
class Written:
    """A profile whose own tables are in the lake. Its small tables travel on, as Arrow IPC, to a batch."""

    record: Record
    small_tables: dict[str, bytes]
    tool_runs: list[ToolRun]


@dataclass(frozen=True)
class Analysis:
    """How an ingest treats each of its dumps."""

    lake: Lake
    tools: Sequence[Tool]
    loader_patterns: Sequence[str]
    ingest_id: str
    lake_format: int = FORMAT_VERSION
    timeout_s: int | None = field(default_factory=deadline.chosen_seconds)

    def write_profile(self, dump: Dump) -> Written | None:
        """Read, analyse and write a dump. None if storage failed to give the file, so the next ingest tries again."""
        try:
            reading = read_dump(dump, self.loader_patterns)
        except StorageError as error:
            _log.warning("skipped for now: %s", error)
            return None
        return self._write(reading)

    def write_crash(self, dump: Dump, how: str) -> Written:
        """Record a dump as rejected, since reading it killed a process."""
        advice = "if memory ran out, run `podlake ingest --recompute` on a larger machine"
        problem = Problem("error", "crashed", f"reading the file killed its process twice ({how}); {advice}")
        return self._write_rejection(dump, problem)

    def write_timeout(self, dump: Dump, seconds: int) -> Written:
        """Record a dump as rejected, since reading it did not end."""
        advice = f"to allow more, set ${deadline.VARIABLE} and run `podlake ingest --recompute`"
        problem = Problem("error", "timed_out", f"reading the file took over {seconds:,} s; {advice}")
        return self._write_rejection(dump, problem)

    def _write_rejection(self, dump: Dump, problem: Problem) -> Written:
        return self._write(Reading(dump, dump.files[0], len(dump.files), None, [problem]))

    def _write(self, reading: Reading) -> Written:
        """Run the tools on a reading, store its tables and those kept from before, and make its record."""
        writer = _Writer(self.lake, reading.dump.run_id)
        problems, runs, versions = list(reading.problems), [], {}
        if (profile := reading.profile) is not None:
            table_problems, outcomes = self._analyse(profile, writer)
            problems += table_problems
            for tool, (run, failures) in zip(self.tools, outcomes, strict=True):
                problems += failures
                runs.append(run)
                versions[tool.name] = FAILED if failures else tool.version
        writer.add(PROBLEMS, [PROBLEMS.from_rows(map(asdict, problems))])
        if isinstance(reading.dump, Reread):
            is_kept = reading.dump.is_unchanged and profile is not None
            versions = kept_versions(reading.dump, is_kept, self.loader_patterns) | versions
            for name, is_own_file, rows in kept_tables(reading.dump, self.tools, self.lake) if is_kept else ():
                writer.store(name, is_own_file, [rows])
        record = _record(reading, problems) | {
            "version_id": writer.version_id,
            "own_tables": sorted(writer.own_tables),
            "batch_tables": sorted(writer.small_tables),
            "batch_bytes": sum(map(len, writer.small_tables.values())),
            "loader_patterns": list(self.loader_patterns),
            "ingest_id": self.ingest_id,
            "tool_versions": write_versions(versions),
        }
        return Written(record, writer.small_tables, runs)

    def _analyse(self, profile: Profile, writer: _Writer) -> tuple[list[Problem], list[tuple[ToolRun, list[Problem]]]]:
        """Store a profile's tables and its tools', and give the problems of the first, and how each tool fared.

        Of a large profile, one thread starts on its tables while another starts on the tools.
        """

        def store_tables() -> list[Problem]:
            chunked = tables(profile, is_packed=self.lake_format > 1)
            return [problem for table, chunks in chunked.items() for problem in writer.attempt(table, chunks)]

        def run(tool: Tool) -> tuple[ToolRun, list[Problem]]:
            outputs, ran = run_tool(tool, profile)
            failures = [problem for table, rows in outputs.items() for problem in writer.attempt(table, [rows])]
            return ran, [ran.problem] if ran.problem else failures

        tasks: list[Callable[[], Any]] = [store_tables, *(partial(run, tool) for tool in self.tools)]
        problems, *outcomes = run_all(tasks, is_large=len(profile.timeline) > _MANY_EVENTS)
        return problems, outcomes


class _Writer:
    """Stores the tables of one version of a profile: large ones in the lake, and small ones as bytes for a batch."""

    def __init__(self, lake: Lake, run_id: str) -> None:
        self._lake, self._run_id = lake, run_id
        self.version_id = new_id()
        self.own_tables: list[str] = []
        self.small_tables: dict[str, bytes] = {}

    def store(self, name: str, is_own_file: bool, chunks: Iterable[pa.Table]) -> None:
        """Store rows, marked with the version's id, as a file or as bytes for a batch. Without rows, do nothing."""
        stamped = (_stamp(chunk, log.VERSION_ID, self.version_id) for chunk in chunks if len(chunk))
        if is_own_file:
            if self._lake.write(own_file(name, self._run_id, self.version_id), stamped):
                self.own_tables.append(name)
        elif filled := list(stamped):
            self.small_tables[name] = ipc.pack(pa.concat_tables(filled))

    def add(self, table: Table, chunks: Iterable[pa.Table]) -> None:
        """Store a declared table's rows in the way that it asks for."""
        # The rows of several profiles share a batch's file, so their types must be exactly the declared ones.
        self.store(
            table.name, table.per_profile, chunks if table.per_profile else (c.cast(table.schema) for c in chunks)
        )

    def attempt(self, table: Table, chunks: Iterable[pa.Table]) -> list[Problem]:
        """Add a table, or give the problem that lost its rows. A lake that cannot be written stops the job."""
        try:
            self.add(table, chunks)
        except PodlakeError:
            raise
        except Exception as error:
            return [internal_error(f"writing {table.name}", error)]
        return []


def _stamp(rows: pa.Table, column: pa.Field, value: int) -> pa.Table:
    """The rows with a first column that holds one value throughout. It admits NULL if the next one does."""
    stamp = pa.field(column.name, column.type, rows.field(0).nullable)
    return rows.add_column(0, stamp, to_arrow(np.full(len(rows), value, np.int64)))


def _record(reading: Reading, problems: list[Problem]) -> Record:
    """The part of a profile's record that says what was read and how it went."""
    dump, profile = reading.dump, reading.profile
    record = {
        "profile_id": dump.profile_id,
        "generation": dump.generation,
        "analysis_version": ANALYSIS_VERSION,
        "revision": 0,
        "ingested_at": log.now(),
        "run_id": dump.run_id,
        "run_uri": dump.run_uri,
        "run_name": dump.run_name,
        "folder": dump.folder,
        "host": dump.host,
        "uri": printable(reading.file.uri),
        "size_bytes": reading.file.size,
        "fingerprint": dump.fingerprint(reading.tried),
        "retry": any(problem.code in _PASSING for problem in problems),
        "crashed": any(problem.code in ("crashed", "timed_out") for problem in problems),
        "content_hash": reading.content_hash,
    }
    if profile is None:
        return record | {"status": "rejected"}
    is_partial = any(problem.severity == "error" for problem in problems)
    return record | {"status": "partial" if is_partial else "ok", **profile.summary()}
