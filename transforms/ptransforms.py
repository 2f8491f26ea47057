"""The public PTransforms. They only wire functions together; `docs/pipelines.md` shows them in use."""

from __future__ import annotations

import functools
import logging
import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from datetime import timedelta
from itertools import chain
from typing import Any

import apache_beam as beam
import pyarrow as pa

from podlake.lake import Lake
from podlake.lake.layout import new_id
from podlake.lake.log.identity import digest
from podlake.lake.storage.locations import Location, absolute_all
from podlake.schemas.structure import PROBLEMS
from podlake.transforms.capture.ptransform import second_stage
from podlake.transforms.discover.changes import IngestedProfiles, checked_patterns
from podlake.transforms.discover.dumps import Dump
from podlake.transforms.discover.labels import note_listing
from podlake.transforms.discover.listing import is_wanted, list_around, list_sources
from podlake.transforms.execute.metrics import count_profile, count_tool
from podlake.transforms.execute.reading import Reading, read_dump
from podlake.transforms.execute.threaded import ThreadedMap
from podlake.transforms.execute.worker import ingest_dump
from podlake.transforms.numeric.threads import usable_cores
from podlake.transforms.tools import TOOLS, Tool, check_tools
from podlake.transforms.tools.tool import run_tool
from podlake.transforms.write.batches import commit, lighten, write_batch
from podlake.transforms.write.migration import migrate_if_old
from podlake.transforms.write.profiles import Analysis, Record, Written
from podlake.transforms.write.table_names import check_table_names

_log = logging.getLogger(__name__)

_BATCH_PROFILES = 256
_BATCH_BYTES = 64 * 2**20
# Notifications are looked up together, so that a pod's thousand hosts cost a few listings and not a thousand.
_GATHERED_FILES = 1024
_GATHER_S = 5
_LATENESS_S = 8 * 86400  # Longer than a subscription keeps a message by default.


class FindDumps(beam.PTransform):  # type: ignore[misc]
    """A pipeline's start in, a `Dump` for each profile in the sources out.

    Args:
        sources: One or several files, folders, shell patterns or `gs://` prefixes.
        lake: If given, only the dumps that are new to it come out, and its runs get their labels.
        labels: For every run in the sources, over those of its `labels.json`.
    """

    def __init__(
        self,
        sources: Location | Iterable[Location],
        lake: Location | None = None,
        *,
        labels: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__()
        self._sources = absolute_all(sources)
        self._lake = None if lake is None else Lake.at(lake)
        self._labels = dict(labels or {})

    def expand(self, start: Any) -> Any:
        """List the sources in one step, and spread the dumps over the workers."""
        listed = (
            start
            | "Start" >> beam.Create([None])
            | "List" >> beam.FlatMap(_list, self._sources, self._lake, self._labels)
        )
        return listed | "Spread" >> beam.Reshuffle()


class FindNotifiedDumps(FindDumps):
    """Pub/Sub messages from a bucket in, the `Dump`s that they tell of out. The arguments are those of `FindDumps`.

    A message only says where to look. What counts is the object as it is now, so a late or repeated one does no harm.
    """

    def expand(self, messages: Any) -> Any:
        """Gather the notified files, list around them, and keep each profile's newest dump in a window."""
        return (
            messages
            | "Objects" >> beam.FlatMap(_notified, self._sources)
            | "Gather" >> _gathered(_GATHERED_FILES, _GATHER_S)
            | "List" >> beam.FlatMap(_list, self._sources, self._lake, self._labels)
            # Not `Reshuffle`, which forgets the allowed lateness and so drops what is late.
            | "KeyByProfile" >> beam.Map(lambda dump: (dump.profile_id, dump)).with_output_types(tuple[str, Dump])
            | "Spread" >> beam.GroupByKey()
            | "Newest" >> beam.MapTuple(lambda _, dumps: max(dumps, key=lambda dump: dump.generation))
        )


class ReadProfiles(beam.PTransform):  # type: ignore[misc]
    """`Dump`s in, `Reading`s out. A reading holds a whole profile, so reduce it before any shuffle."""

    def __init__(self, *, loader_patterns: Iterable[str] = ()) -> None:
        super().__init__()
        self._patterns = checked_patterns(loader_patterns)

    def expand(self, dumps: Any) -> Any:
        """Decode and normalise each dump."""
        return dumps | "Read" >> beam.FlatMap(read_dump, self._patterns).with_output_types(Reading)


class RunTool(beam.PTransform):  # type: ignore[misc]
    """`Reading`s in, `(dump, table name, rows)` out.

    A rejected file gives nothing. Where the tool fails, the table is `problems` and its row says why.
    """

    def __init__(self, tool: Tool) -> None:
        super().__init__(f"RunTool({tool.name})")
        self._tool = tool

    def expand(self, readings: Any) -> Any:
        """Run the tool on each reading's profile."""
        return readings | "Compute" >> beam.FlatMap(_compute, self._tool)


class WriteLake(beam.PTransform):  # type: ignore[misc]
    """`Dump`s in; out comes a table of the records of each commit, once they are visible and analysed.

    After the commit comes the second stage, which stores the answers of each capture and publishes `current/`.

    Args:
        lake: Made if it does not exist.
        tools: Whose tables to write beside the events.
        loader_patterns: A host event whose name holds one of these RE2 patterns counts as a wait for input.
        commit_every: For a stream: the length of the windows that are committed. Without it, there is one commit.
        isolate: Read in child processes, so that a file that kills its reader is rejected and the job goes on.
        threaded: Read on every core, for a runner that has only one thread.
        ingest_id: Marks the records of this job.
    """

    def __init__(
        self,
        lake: Location,
        tools: Sequence[Tool] = TOOLS,
        *,
        loader_patterns: Iterable[str] = (),
        commit_every: timedelta | None = None,
        isolate: bool = False,
        threaded: bool = False,
        ingest_id: str | None = None,
    ) -> None:
        super().__init__()
        check_tools(tools)
        check_table_names(tools, Lake.at(lake))
        patterns = checked_patterns(loader_patterns)
        self._analysis = Analysis(Lake.at(lake), tuple(tools), patterns, ingest_id or f"{new_id():016x}")
        self._commit_every, self._isolate, self._threaded = commit_every, isolate, threaded

    def expand(self, dumps: Any) -> Any:
        """Commit the profiles, and then answer for their captures."""
        return second_stage(self._commits(dumps), self._analysis.lake, is_stream=self._commit_every is not None)

    def _commits(self, dumps: Any) -> Any:
        """Write each profile, then its batch, and commit: once at the end, or for each batch of a stream."""
        lake = self._analysis.lake
        work = functools.partial(ingest_dump, analysis=self._analysis, isolate=self._isolate)
        read = beam.ParDo(ThreadedMap(work, usable_cores())) if self._threaded else beam.Map(work)
        written = dumps | "WriteProfiles" >> read | "Count" >> beam.FlatMap(count_profile)
        if self._commit_every is not None:
            return (
                written
                | "Lighten" >> beam.Map(lighten, lake)
                | "Window" >> _gathered(_BATCH_BYTES, self._commit_every.total_seconds(), _weight)
                | "WriteBatches" >> beam.Map(write_batch, lake)
                | "Commit" >> beam.Map(_commit, lake, is_stream=True)
            )
        batches = (
            written
            | "Batch" >> beam.BatchElements(_BATCH_BYTES, _BATCH_BYTES, element_size_fn=_weight)
            | "WriteBatches" >> beam.Map(lambda batch: (0, write_batch(batch, lake)))
        )
        # Not `ToList`: Dask computes its side input within one task, and starts afresh if that task's worker dies.
        return (
            (batches, dumps.pipeline | "EvenIfEmpty" >> beam.Create([(0, [])]))
            | "Merge" >> beam.Flatten()
            | "Gather" >> beam.GroupByKey()
            | "Commit" >> beam.MapTuple(lambda _, lists: _commit(chain.from_iterable(lists), lake))
        )


@beam.ptransform_fn  # type: ignore[untyped-decorator]
def _gathered(elements: Any, most: int, seconds: float, weight: Callable[[Any], int] = lambda _: 1) -> Any:
    """Each window's elements, in lists that end once they weigh `most`. What comes late makes its own."""
    return (
        elements
        | "Window" >> beam.WindowInto(beam.window.FixedWindows(seconds), allowed_lateness=_LATENESS_S)
        | "OneKey" >> beam.Map(lambda element: (0, element))
        | "Group" >> beam.GroupByKey()
        | "Cut" >> beam.FlatMapTuple(lambda _, pane: _cut(pane, most, weight))
    )


def _cut(elements: Iterable[Any], most: int, weight: Callable[[Any], int]) -> Iterator[list[Any]]:
    part, total = [], 0
    for element in elements:
        part.append(element)
        if (total := total + weight(element)) >= most:
            yield part
            part, total = [], 0
    if part:
        yield part


def _notified(message: Any, sources: list[str]) -> Iterator[str]:
    """The URI that a bucket's message announces, if it tells of a newly written file that the sources want."""
    attributes = message.attributes or {}
    uri = f"gs://{attributes.get('bucketId')}/{attributes.get('objectId')}"
    if attributes.get("eventType") == "OBJECT_FINALIZE" and is_wanted(uri, sources):
        yield uri


def _list(notified: list[str] | None, sources: list[str], lake: Lake | None, labels: dict[str, str]) -> list[Dump]:
    """List the sources, or only around the `notified` files; label the runs; and give the dumps that are new."""
    migrate_if_old(lake)
    ingested = IngestedProfiles(lake)
    listing = list_sources(sources, lake) if notified is None else list_around(notified, sources, lake)
    changes = ingested.changes(listing.dumps)
    faults = note_listing(lake.create(), listing, labels) if lake else []
    for warning in (*listing.hints, *faults, *(note.message for note in changes.notes)):
        _log.warning("%s", warning)
    if lake and any(file.uri in (notified or ()) for file in listing.label_files.values()):
        from podlake.transforms.capture.stage import bring_up_to_date  # New labels may come without a new dump.

        bring_up_to_date(lake, list(map(digest, listing.label_files)))
    return changes.new


def _compute(reading: Reading, tool: Tool) -> Iterator[tuple[Dump, str, pa.Table]]:
    """Run a tool on a reading, and yield each of its tables, or its problem if it failed."""
    if reading.profile is not None:
        outputs, run = run_tool(tool, reading.profile)
        count_tool(run)
        if run.problem:
            _log.warning("%s: %s", reading.file.uri, run.problem.message)
            outputs = {PROBLEMS: PROBLEMS.from_rows([asdict(run.problem)])}
        for table, rows in outputs.items():
            yield reading.dump, table.name, rows


def _weight(written: Written) -> int:
    """The bytes that a profile counts for in a batch. The floor bounds how many profiles a batch has."""
    return max(int(written.record["batch_bytes"]), _BATCH_BYTES // _BATCH_PROFILES)


def _commit(records: Iterable[Record], lake: Lake, is_stream: bool = False) -> pa.Table:
    migrate_if_old(lake)
    return commit(records, lake.create(), is_stream)


class _ReadingCoder(beam.coders.Coder):  # type: ignore[misc]
    """Pickles a reading. It estimates the size without that, or a runner would copy each profile to measure it."""

    def encode(self, value: Reading) -> bytes:
        return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)

    def decode(self, encoded: bytes) -> Any:
        return pickle.loads(encoded)

    def estimate_size(self, value: Reading) -> int:
        return value.file.size


beam.coders.registry.register_coder(Reading, _ReadingCoder)
