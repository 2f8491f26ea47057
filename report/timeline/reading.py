"""Reads the slices of a trace from the views, a bounded number at a time."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import product

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from podlake.report.timeline import EVENT_VIEWS, query
from podlake.report.timeline.flows import Flows
from podlake.report.timeline.lanes import Threads
from podlake.report.timeline.slices import Array, Notes, Slices

VIEWS = (*EVENT_VIEWS, "event_stats", "links")
EVENTS_AT_ONCE = 2**18
_MEMORY = "1GB"  # Beyond this, DuckDB spills to the temporary folder.

# Perfetto counts in nanoseconds. Rounding both ends down keeps what nests nested.
# The events of a group of hosts are numbered in one series. Other ids have the host in their upper half.
_WINDOWS = "*, (sum(events) OVER (ORDER BY window_id) - events)::BIGINT AS events_before"
_STARTS = "SELECT events_before + event_id, start_ps // 1000, is_host FROM trace_events WHERE is_kept"
_EVENTS = """
SELECT
    events_before + event_id AS event, window_id << 32 | line_id AS line, window_id << 32 | kind_id AS kind,
    end_ps // 1000 AS end_ns, {arguments}
FROM trace_events WHERE is_kept AND is_host = $is_host AND event_id BETWEEN $first AND $last"""
_HOST_ARGUMENTS = "step, op_name AS op"
_DEVICE_ARGUMENTS = f"{_HOST_ARGUMENTS}, hlo_category AS category, flops, bytes_accessed, source_line AS source"
_KINDS = "SELECT window_id << 32 | kind_id AS kind, name, long_name FROM trace_kinds"
_LINES = "SELECT window_id << 32 | line_id AS line, track_id FROM trace_tracks"
_LINKS = """
SELECT events_before + from_id AS cause, events_before + to_id AS effect, kind
FROM links JOIN trace_windows USING (profile_id)"""
_SUMMARIES = f"""
SELECT track_id, name, start_ps // 1000 AS start_ns, end_ps // 1000 AS end_ns, step_name, source
FROM ({query("summaries")})
ORDER BY track_id, start_ns, end_ns DESC, name"""
_NO_NOTES = Notes(np.empty(0, np.int64), pa.array([], pa.string()).dictionary_encode(), pa.array([], pa.int64()))


class SliceReader:
    """Reads one trace, a group of hosts after another, and counts what it holds."""

    def __init__(self) -> None:
        self.slices = self.flows = 0
        self._threads = Threads()

    def read(self, database: duckdb.DuckDBPyConnection, windows: pa.Table) -> Iterator[Slices]:
        """The slices of some rows of `hosts.sql`, from a connection that has `VIEWS`."""
        # On one thread DuckDB needs the least CPU time and memory, and mostly gives rows in the order that is needed.
        database.execute(f"SET memory_limit = '{_MEMORY}'; SET threads = 1")
        database.from_arrow(windows).project(_WINDOWS).create("trace_windows")
        database.execute(query("events"))
        tracks = database.execute("SELECT track_id, host || ' ' || section, track FROM trace_tracks").fetchall()
        self._threads.use({track: (process, name) for track, process, name in tracks})
        yield from self._recorded(database, pc.sum(windows["events"]).as_py())
        for batch in database.sql(_SUMMARIES).to_arrow_reader(EVENTS_AT_ONCE):
            times = batch["start_ns"].to_numpy(), batch["end_ns"].to_numpy()
            arguments = [_column_notes("name", batch["step_name"]), _column_notes("source", batch["source"])]
            yield self._placed(batch["track_id"], *times, _encoded(batch["name"]), arguments, [_NO_NOTES] * 2)

    def _recorded(self, database: duckdb.DuckDBPyConnection, total: int) -> Iterator[Slices]:
        """The kept ones of `total` recorded events, with their stats and flows. Their ids run by line and start."""
        start_ns, is_host = _starts(database, total)
        flows = Flows(_fetch(database, _LINKS), start_ns, is_host, self.flows + 1)
        self.flows += len(flows)
        kinds, lines = _fetch(database, _KINDS), _fetch(database, _LINES)
        for side, first in product((True, False), range(0, total, EVENTS_AT_ONCE)):
            near = slice(first, first + EVENTS_AT_ONCE)
            if not (is_own := (start_ns[near] >= 0) & (is_host[near] == side)).any():
                continue
            ids, rows = {"first": first, "last": near.stop - 1}, np.where(is_own, np.cumsum(is_own) - 1, -1)
            sql = _EVENTS.format(arguments=_HOST_ARGUMENTS if side else _DEVICE_ARGUMENTS)
            events = _by_event(_fetch(database, sql, {**ids, "is_host": side}))
            names, long_names = _looked_up(events["kind"], kinds)
            columns = {"long_name": long_names, **{name: events[name] for name in events.column_names[4:]}}
            columns = {name: values for name, values in columns.items() if values.null_count < len(values)}
            stats = _by_event(_fetch(database, query("stats"), ids))
            arguments = [
                *_stat_notes(rows[stats["event"].to_numpy() - first], stats, columns),
                *(_column_notes(name, values) for name, values in columns.items()),
            ]
            times = start_ns[near][is_own], events["end_ns"].to_numpy()
            (tracks,) = _looked_up(events["line"], lines)
            yield self._placed(tracks, *times, names, arguments, flows.of(first, rows))

    def _placed(
        self,
        tracks: pa.Array,
        starts: Array,
        ends: Array,
        names: pa.DictionaryArray,
        arguments: Sequence[Notes],
        flows: Sequence[Notes],
    ) -> Slices:
        self.slices += len(starts)
        threads, pids, tids = self._threads.place(tracks.to_numpy(), starts, ends)
        return Slices(threads, pids, tids, starts, ends, names, [each for each in arguments if len(each.rows)], *flows)


def _starts(database: duckdb.DuckDBPyConnection, total: int) -> tuple[Array, Array]:
    """Each event's start, or -1 if it is not kept, and whether it is on a host's thread."""
    start_ns, is_host = np.full(total, -1), np.zeros(total, bool)
    for batch in database.sql(_STARTS).to_arrow_reader(EVENTS_AT_ONCE):
        events, starts, sides = (column.to_numpy(zero_copy_only=False) for column in batch.columns)
        start_ns[events], is_host[events] = starts, sides
    return start_ns, is_host


def _fetch(database: duckdb.DuckDBPyConnection, sql: str, values: Mapping[str, int] | None = None) -> pa.RecordBatch:
    """A query's rows, with each column in one piece."""
    table = database.sql(sql, params=values).to_arrow_table(2**24)
    columns = [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns]
    return pa.RecordBatch.from_arrays(columns, schema=table.schema)


def _by_event(rows: pa.RecordBatch) -> pa.RecordBatch:
    keys = rows["event"].to_numpy()
    return rows if (keys[:-1] <= keys[1:]).all() else rows.take(np.argsort(keys, kind="stable"))


def _looked_up(keys: pa.Array, table: pa.RecordBatch) -> list[pa.Array]:
    """For each key, the further columns of the row whose first column has it."""
    used = keys.dictionary_encode()
    found = table.take(pc.index_in(used.dictionary, table[0]))
    return [_encoded(column).take(used.indices) for column in found.columns[1:]]


def _is_set(values: pa.Array) -> Array:
    is_set: Array = values.is_valid().to_numpy(zero_copy_only=False)
    return is_set


def _encoded(values: pa.Array) -> pa.Array:
    return values.dictionary_encode() if values.type in (pa.string(), pa.large_string()) else values


def _column_notes(name: str, values: pa.Array) -> Notes:
    """An argument for each slice at which a column has a value."""
    rows = np.flatnonzero(_is_set(values))
    names = pa.DictionaryArray.from_arrays(np.zeros(len(rows), np.int32), [name])
    return Notes(rows, names, _encoded(values).drop_null())


def _stat_notes(rows: Array, stats: pa.RecordBatch, columns: Mapping[str, pa.Array]) -> Iterator[Notes]:
    """The arguments for rows of `stats.sql`, given their slices' `rows`, less those whose name a column has."""
    names = stats["name"].dictionary_encode()
    is_free = _is_set(names) & (rows >= 0)
    for name, values in columns.items():
        if (code := names.dictionary.index(name).as_py()) >= 0:
            is_free &= ~(_is_set(values)[rows] & (names.indices.fill_null(-1).to_numpy() == code))
    for values in stats.select(["whole", "real", "text"]).columns:
        kept = np.flatnonzero(is_free & _is_set(values))
        yield Notes(rows[kept], names.take(kept), _encoded(values).take(kept))
