"""Writes a capture's timeline for Perfetto, in its own format or as Trace Event JSON."""

from __future__ import annotations

import gzip
import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from podlake.lake import Lake, PodlakeError
from podlake.lake.errors import unknown
from podlake.lake.storage.interface import File
from podlake.lake.storage.locations import absolute
from podlake.report.output import create
from podlake.report.ownership import part_of, require_own
from podlake.report.timeline import EVER, LATEST_MS, json_trace, proto_trace, query, reading
from podlake.report.timeline.slices import Slices
from podlake.schemas.own_trace import is_own_trace
from podlake.sql.captures import find_capture
from podlake.sql.connection import open_contents, open_lake
from podlake.sql.contents import Contents

_FORMATS = {".pftrace": proto_trace.encode, ".json": json_trace.encode}
_HEAD_BYTES = 2**22  # Room for the names of all threads, with which a trace begins.
_EXTENT = """
SELECT
    bool_or(from_ps < until_ps AND start_ps < until_ps AND (start_ps + duration_ps > from_ps OR start_ps >= from_ps)),
    coalesce(min(start_ps + offset_ps) / 1e9, 0), coalesce(max(start_ps + duration_ps + offset_ps) / 1e9, 0)
FROM events JOIN asked USING (profile_id) JOIN clock_offsets USING (profile_id)"""


@dataclass
class Trace:
    """What was written. `aligned_by` lists the hosts under each `method` of the view `clock_offsets`."""

    capture: str
    aligned_by: dict[str, list[str]]
    slices: int = 0
    flows: int = 0


def write_trace(
    lake: str | os.PathLike[str] | None,
    run: str,
    out: str | os.PathLike[str],
    *,
    capture: str | None = None,
    hosts: Sequence[str] = (),
    steps: tuple[int, int] | None = None,
    min_duration_us: float = 0,
    from_ms: float | None = None,
    to_ms: float | None = None,
) -> Trace:
    """Write all hosts of one capture on one timeline. The events are streamed, however many there are.

    Args:
        out: A path or `gs://` URI that ends in `.pftrace` or `.json`, with `.gz` after that to compress it.
        capture: By default, the run's latest.
        hosts: Names or shell patterns. By default, all.
        steps: The first and last step. Each host keeps the events that overlap its time in them.
        min_duration_us: Leave out shorter events.
        from_ms: Keep the events that overlap the time from here on. It counts from the start of the host that began
            first, as on the timeline of `podlake serve`.
        to_ms: Likewise, the time until here.

    Raises:
        PodlakeError: There is no such run, capture, host, step or time, the file cannot be written, or it would
            replace one that podlake did not write.
    """
    uri = absolute(out)
    if not (encode := _FORMATS.get(os.path.splitext(uri.removesuffix(".gz"))[1])):
        raise PodlakeError(f"{uri}: a trace's name must end in .json or .json.gz, or in .pftrace or .pftrace.gz")
    times = _times(from_ms, to_ms)
    require_own([uri], _is_own)
    opened = open_lake(lake, run, ("events", "lines", "profiles", "steps", "clock_offsets"))
    database = opened.database
    capture, names = _choose(database, run, capture, hosts)
    span = dict(zip(("first_step", "last_step"), steps or (-EVER, EVER), strict=True))
    chosen = {"capture": capture, "hosts": names, "least_ps": min_duration_us * 1e6, "whole": not steps, **span}
    windows = database.sql(query("hosts"), params={**chosen, **times, "ever": EVER}).to_arrow_table()
    if not len(windows):
        raise PodlakeError(f"{run} has no {'such step' if steps else 'events'}; {_known_steps(database, capture)}")
    if from_ms is not None or to_ms is not None:
        _require_events(database, run, windows)
    aligned_by = dict(database.from_arrow(windows).aggregate("method, list(host ORDER BY host)").order("1").fetchall())

    reader = reading.SliceReader()
    parts = _slices(reader, opened.contents.lake, opened.profiles, windows)
    with ExitStack() as stack:
        file: Any = stack.enter_context(create(uri))
        if uri.endswith(".gz"):
            file = stack.enter_context(gzip.GzipFile("", "wb", 4, file, mtime=0))
        for piece in encode(parts, {"run": run, "capture": capture, "aligned_by": aligned_by}):
            file.write(memoryview(piece))
    return Trace(capture, aligned_by, reader.slices, reader.flows)


def _times(from_ms: float | None, to_ms: float | None) -> dict[str, int | None]:
    """The parameters of `hosts.sql` for a time. Raises `PodlakeError` if it is none."""
    if not all(abs(each) <= LATEST_MS for each in (from_ms, to_ms) if each is not None):
        raise PodlakeError(f"a time must be a number of milliseconds up to {LATEST_MS:,}")
    if from_ms is not None and to_ms is not None and from_ms >= to_ms:
        raise PodlakeError(f"the time from {from_ms} ms to {to_ms} ms must start before it ends")
    given = {"from_ps": from_ms, "until_ps": to_ms}
    return {name: None if each is None else round(each * 1e9) for name, each in given.items()}


def _require_events(database: duckdb.DuckDBPyConnection, run: str, windows: pa.Table) -> None:
    """Raise `PodlakeError`, which says when there are events, if there is none in some windows."""
    database.register("asked", windows)
    ((found, first_ms, last_ms),) = database.execute(_EXTENT).fetchall()
    if not found:
        raise PodlakeError(f"{run} has no events in that time; they run from {first_ms:.3f} ms to {last_ms:.3f} ms")


def _is_own(file: File) -> bool:
    """Whether a file is a trace that podlake wrote, and not a profiler's dump or another tool's trace."""
    head = part_of(file, 0, _HEAD_BYTES)
    if file.uri.endswith(".gz"):
        stream = zlib.decompressobj(16 + zlib.MAX_WBITS)
        try:
            head = stream.decompress(head, _HEAD_BYTES)
        except zlib.error:
            return False
        if not head and (not stream.eof or stream.unused_data):
            return False
    return is_own_trace(head) or proto_trace.is_own(head)


def _slices(reader: reading.SliceReader, lake: Lake, profiles: pa.Table, windows: pa.Table) -> Iterator[Slices]:
    """The slices of all windows. Each group of hosts has a connection, so that its queries open no other's files."""
    for group in _groups(windows):
        own = profiles.filter(pc.is_in(profiles["profile_id"], group["profile_id"]))
        with open_contents(Contents(lake, own), reading.VIEWS).database as database:
            yield from reader.read(database, group)


def _groups(windows: pa.Table) -> Iterator[pa.Table]:
    """Hosts whose events can be read at once, or else a single host."""
    first = held = 0
    for position, events in enumerate(windows["events"].to_pylist()):
        if held and held + events > reading.EVENTS_AT_ONCE:
            yield windows[first:position]
            first, held = position, 0
        held += events
    yield windows[first:]


def _choose(
    database: duckdb.DuckDBPyConnection, run: str, capture: str | None, patterns: Sequence[str]
) -> tuple[str, list[str]]:
    """The capture to draw, and those of its hosts that match the patterns."""
    capture = find_capture(database, run, capture)
    hosts = [host for (host,) in database.execute("SELECT host FROM profiles WHERE capture = ?", [capture]).fetchall()]
    chosen: list[str] = []
    for pattern in patterns or ["*"]:
        if not (found := [host for host in hosts if host == pattern or fnmatchcase(host, pattern)]):
            raise unknown("host", pattern, hosts)
        chosen += found
    kept = "SELECT host FROM profiles WHERE capture = ? AND events_dropped_at IS NULL"
    if not (chosen := [host for (host,) in database.execute(kept, [capture]).fetchall() if host in chosen]):
        raise PodlakeError(f"{run} has no events in {capture}: `podlake compact --keep-events` dropped them")
    return capture, chosen


def _known_steps(database: duckdb.DuckDBPyConnection, capture: str) -> str:
    """A phrase for an error message that says which steps a capture has."""
    first, last = database.execute("SELECT min(step), max(step) FROM steps WHERE capture = ?", [capture]).fetchall()[0]
    return "no steps were found in it" if first is None else f"its steps run from {first} to {last}"
