"""Analyses one profile, writes its own tables, and makes its record for the log."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from functools import partial
from typing import Any

from podlake.lake import Lake, StorageError
from podlake.lake.log.identity import digest
from podlake.schemas import log
from podlake.schemas.structure import PROBLEMS
from podlake.schemas.tools import ANALYSIS_VERSION, FAILED, write_versions
from podlake.transforms.decode.problems import CRASHES, Problem
from podlake.transforms.discover.changes import Reread
from podlake.transforms.discover.dumps import Dump, printable
from podlake.transforms.execute import deadline
from podlake.transforms.execute.reading import Reading, read_dump
from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.tables import tables
from podlake.transforms.numeric.threads import run_all
from podlake.transforms.tools import Tool
from podlake.transforms.tools.tool import ToolRun, run_tool
from podlake.transforms.write.bad_sources import FAULT, fault_of
from podlake.transforms.write.keeping import kept_tables, kept_versions
from podlake.transforms.write.writer import Writer

Record = dict[str, Any]  # A row of `schemas.log.PROFILES`, and its `FAULT`.

_log = logging.getLogger(__name__)
# Nothing in the file causes these, so the file is worth another try even if it has not changed.
_PASSING = ("unreadable", "out_of_memory")
# These need the most memory, so they run one after another, while the other thread does what needs little.
_LARGE_TOOLS = ("wall_times", "step_times", "idle_times", "op_times", "scope_times", "op_costs", "program_runs")
_FEW_ROWS, _MANY_EVENTS = 2**17, 2**20


@dataclass(frozen=True)
class Written:
    """A profile whose own tables are in the lake. Its small tables travel on, as Arrow IPC, to a batch."""

    record: Record
    small_tables: dict[str, bytes]
    tool_runs: list[ToolRun]
    further: Sequence[Written] = ()  # The other ranks of a merged trace.


@dataclass(frozen=True, eq=False)  # Hashed by identity, since a user's tool may have no hash.
class Analysis:
    """How an ingest treats each of its dumps."""

    lake: Lake
    tools: Sequence[Tool]
    loader_patterns: Sequence[str]
    ingest_id: str
    timeout_s: int | None = field(default_factory=deadline.chosen_seconds)

    def write_profile(self, dump: Dump) -> Written | None:
        """Read, analyse and write a dump. None if storage failed to give the file, so the next ingest tries again."""
        try:
            first, *further = read_dump(dump, self.loader_patterns)
        except StorageError as error:
            _log.warning("skipped for now: %s", error)
            return None
        written = self._write(first)
        return replace(written, further=[self._write_further(each, written.record) for each in further])

    def _write_further(self, reading: Reading, first: Record) -> Written:
        """Write a further rank of a merged trace. What is said of the file is said in the record of its `first`."""
        dump = Dump(**{each.name: getattr(reading.dump, each.name) for each in fields(Dump)})
        written = self._write(replace(reading, dump=dump))
        own = {"profile_id": digest(f"{dump.profile_id}/{reading.part}"), "part_of": first["version_id"]}
        return replace(written, record=written.record | own | {"size_bytes": 0, FAULT: None})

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
        profile = reading.profile
        is_small = profile is None or len(profile.timeline) + len(profile.timeline.stats) < _FEW_ROWS
        writer = Writer(self.lake, reading.dump.run_id, is_small=is_small)
        problems, runs, versions = list(reading.problems), [], {}
        if profile is not None:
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
        writer.finish()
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

    def _analyse(self, profile: Profile, writer: Writer) -> tuple[list[Problem], list[tuple[ToolRun, list[Problem]]]]:
        """Store a profile's tables and its tools', and give the problems of the first, and how each tool fared.

        Of a large profile, one thread starts on its tables while another starts on the tools.
        """

        chunked = tables(profile, is_packed=True)

        def store_tables() -> list[Problem]:
            return [problem for table, chunks in chunked.items() for problem in writer.attempt(table, chunks)]

        def run(tool: Tool) -> tuple[ToolRun, list[Problem]]:
            outputs, ran = run_tool(tool, profile)
            failures = [problem for table, rows in outputs.items() for problem in writer.attempt(table, [rows])]
            return ran, [ran.problem] if ran.problem else failures

        outcomes: dict[int, tuple[ToolRun, list[Problem]]] = {}

        def run_each(places: list[int]) -> None:
            outcomes.update((place, run(self.tools[place])) for place in places)

        places = list(enumerate(tool.name for tool in self.tools))
        large = [place for wanted in _LARGE_TOOLS for place, name in places if name == wanted]
        turns = [large, *([place] for place, name in places if name not in _LARGE_TOOLS)]
        tasks: list[Callable[[], Any]] = [store_tables, *(partial(run_each, turn) for turn in turns)]
        problems = run_all(tasks, is_large=len(profile.timeline) > _MANY_EVENTS)[0]
        return problems, [outcomes[place] for place in range(len(self.tools))]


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
        "host": reading.part or dump.host,
        "part": reading.part,
        "is_export": reading.is_export,
        "uri": printable(reading.file.uri),
        "size_bytes": reading.file.size,
        "fingerprint": dump.fingerprint(reading.tried),
        "retry": any(problem.code in _PASSING for problem in problems),
        "crashed": any(problem.code in CRASHES for problem in problems),
        "content_hash": reading.content_hash,
        FAULT: fault_of(reading),
    }
    if profile is None:
        return record | {"status": "rejected"}
    is_partial = any(problem.severity == "error" for problem in problems)
    return record | {"status": "partial" if is_partial else "ok", **profile.summary()}
