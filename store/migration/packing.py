"""Packs rows of the event tables that have the columns of their views. `schemas/packed.py` describes the result."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

TABLES = ("host_events", "gpu_events", "tpu_events", "other_events")

_NS = 1000
_OFFSET, _DURATION = "device_offset_ps", "device_duration_ps"
_LIMIT = 2**62  # No difference of two times from 0 to this overflows.


def is_unpacked(table: str, columns: Collection[str]) -> bool:
    """Whether a table's file with these columns has yet to be packed."""
    return table in TABLES and "self_ps" in columns


def in_ticks(rows: pa.Table) -> pa.Table:
    """Pack some events that are not a TPU's. They count nanoseconds if all their times are whole ones."""
    start, duration = rows["start_ps"], rows["duration_ps"]
    tick = 1 if any((times.drop_null().to_numpy() % _NS).any() for times in (start, duration)) else _NS
    ticks = pa.repeat(pa.scalar(tick, pa.int64()), len(rows))
    rows = _replaced(_with_nested(rows), "start_ps", tick_ps=ticks, start_ticks=pc.divide(start, tick))
    return _replaced(rows, "duration_ps", duration_ticks=pc.divide(duration, tick))


class DeviceClock:
    """Moves the two stats of a TPU's own clock from one profile's `event_stats` into its `tpu_events`.

    They move if an event has each once, as the same kind of integer. It remembers which did, in a bit for each event.
    """

    def __init__(self) -> None:
        self._moved: list[tuple[int, pa.BooleanArray]] = []  # For each chunk, from its least `event_id` on.

    def packed(self, rows: pa.Table, stats: pq.ParquetFile | None) -> pa.Table:
        """Pack some events of a TPU, given the profile's file of `event_stats`."""
        ids = rows["event_id"].to_numpy()
        first, last = int(ids.min()), int(ids.max())
        found = _clock_stats(stats, first, last) if stats else None
        (offset, is_signed), (ticks, is_signed_too) = (_only_value(found, name, ids) for name in (_OFFSET, _DURATION))
        start, duration, stated = (
            rows[name].fill_null(-1).to_numpy() for name in ("start_ps", "duration_ps", _DURATION)
        )
        moves = (is_signed == is_signed_too) & (stated == ticks)
        for times in (offset, ticks, start, duration):
            moves &= (times >= 0) & (times < _LIMIT)
        moved = np.zeros(last - first + 1, bool)
        moved[ids[moves] - first] = True
        self._moved.append((first, pa.array(moved)))
        return _replaced(
            _with_nested(rows),
            _DURATION,
            device_duration_ps=pc.if_else(moves, None, rows[_DURATION]),
            is_clock_signed=pa.array(is_signed, mask=~moves),
            offset_shift_ps=pa.array(np.where(moves, offset - start, 0)),
            duration_shift_ps=pa.array(np.where(moves, ticks - duration, 0)),
        )

    def other_stats(self, stats: pa.Table) -> pa.Table:
        """Some rows of `event_stats`, less those that have moved."""
        if not self._moved:
            return stats
        ids, has_moved = stats["event_id"].to_numpy(), np.zeros(len(stats), bool)
        for first, moved in self._moved:
            within = (ids >= first) & (ids < first + len(moved))
            has_moved[within] |= moved.take(ids[within] - first).to_numpy(zero_copy_only=False)
        return stats.filter(pc.invert(pc.and_(_is_clock(stats), pa.array(has_moved))))


def _clock_stats(stats: pq.ParquetFile, first: int, last: int) -> pa.Table | None:
    """The clock's stats in the row groups that can hold any of a range of events; None if there is no such group."""
    found = []
    for group in range(stats.num_row_groups):
        ids = stats.metadata.row_group(group).column(stats.schema.names.index("event_id")).statistics
        if ids is None or not ids.has_min_max or (ids.min <= last and ids.max >= first):
            rows = stats.read_row_group(group, ["event_id", "name", "int_value", "uint_value"], use_threads=False)
            found.append(rows.filter(_is_clock(rows)))
    return pa.concat_tables(found) if found else None


def _is_clock(stats: pa.Table) -> pa.ChunkedArray:
    return pc.is_in(stats["name"], pa.array([_OFFSET, _DURATION]))


def _only_value(stats: pa.Table | None, name: str, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each of some events, a stat's value and whether it is signed. Negative unless it has one such integer."""
    values, is_signed = np.full(len(ids), -1, np.int64), np.zeros(len(ids), bool)
    if stats is not None:
        named = stats.filter(
            pc.and_(pc.is_in(stats["name"], pa.array([name])), pc.is_in(stats["event_id"], pa.array(ids)))
        )
        places = pc.index_in(named["event_id"], pa.array(ids)).to_numpy()
        unsigned = named["uint_value"].cast(pa.int64(), safe=False)
        values[places] = pc.coalesce(named["int_value"], unsigned).fill_null(-1).to_numpy()
        is_signed[places] = pc.is_valid(named["int_value"]).to_numpy()
        values[np.bincount(places, minlength=len(ids)) > 1] = -1
    return values, is_signed


def _with_nested(rows: pa.Table) -> pa.Table:
    return _replaced(rows, "self_ps", nested_ps=pc.subtract(rows["duration_ps"], rows["self_ps"]))


def _replaced(rows: pa.Table, old: str, **columns: pa.Array | pa.ChunkedArray) -> pa.Table:
    """The rows with some columns in the place of one."""
    place = rows.column_names.index(old)
    rows = rows.remove_column(place)
    for shift, (name, values) in enumerate(columns.items()):
        rows = rows.add_column(place + shift, name, values)
    return rows
