"""A profile as the tables of `schemas.events` and `schemas.structure`. `event_columns` builds the events' columns."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from itertools import chain

import numpy as np
import pyarrow as pa

from podlake.schemas import Table, events, packed, structure
from podlake.transforms.decode.space import INT, UINT
from podlake.transforms.normalize import links
from podlake.transforms.normalize.profile import Profile
from podlake.transforms.normalize.tables.event_columns import Columns, EventColumns
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.normalize.timeline.durations import by_device_clock
from podlake.transforms.normalize.timeline.layout import Side
from podlake.transforms.normalize.timeline.stats import Stats
from podlake.transforms.numeric.arrays import (
    Array,
    lengths_at,
    merge_ranges,
    null_if_negative,
    to_arrow,
    to_dictionary,
    to_numpy,
)

CHUNK_ROWS = 2**17
CHUNK_BYTES = 2**28  # Of text, since an Arrow string column ends at 2 GiB.


def tables(profile: Profile, *, is_packed: bool = False) -> dict[Table, Iterator[pa.Table]]:
    """Each table as a lazy series of chunks, so that no large one is ever whole in memory.

    If `is_packed`, the chunks have the columns that the lake stores: those of `schemas.packed`, less some that are
    all NULL.
    """
    timeline, columns = profile.timeline, EventColumns(profile, is_packed)
    form = packed if is_packed else events

    def of_side(table: Table, side: Side, read: Callable[[slice], Columns]) -> Iterator[pa.Table]:
        return (_chunk(table, read(rows), is_packed) for rows in _ranges(timeline, side))

    stats = _stats(form.EVENT_STATS, timeline, timeline.stats, is_packed)
    return {
        events.HOST_EVENTS: of_side(form.HOST_EVENTS, "host", columns.host),
        events.GPU_EVENTS: of_side(form.GPU_EVENTS, "gpu", columns.gpu),
        events.TPU_EVENTS: of_side(form.TPU_EVENTS, "tpu", columns.tpu),
        events.OTHER_EVENTS: of_side(form.OTHER_EVENTS, "other", columns.other),
        events.LINKS: _links(profile, form.LINKS),
        events.EVENT_STATS: stats if is_packed else chain(stats, _device_clock_stats(timeline)),
        events.EVENT_KINDS: _kinds(profile),
        events.KIND_STATS: _stats(events.KIND_STATS, timeline, timeline.kind_stats),
        structure.PLANES: _planes(profile),
        structure.PLANE_STATS: _stats(structure.PLANE_STATS, timeline, timeline.plane_stats),
        structure.LINES: _lines(profile),
        structure.DEVICES: iter([structure.DEVICES.from_rows(device.facts for device in profile.devices)]),
    }


def profile_table(profile: Profile, name: str) -> pa.Table:
    """A whole table of those above, such as `host_events` or `devices`."""
    for table, chunks in tables(profile).items():
        if table.name == name:
            whole = pa.concat_tables([table.empty, *(chunk.cast(table.schema) for chunk in chunks)])
            return whole.sort_by("event_id") if table == events.EVENT_STATS else whole
    raise KeyError(f"a profile has no table named {name!r}")


def _chunks(start: int, stop: int) -> Iterator[slice]:
    """A range of rows, cut into slices of at most `CHUNK_ROWS`."""
    return (slice(first, min(first + CHUNK_ROWS, stop)) for first in range(start, stop, CHUNK_ROWS))


def _text_chunks(timeline: Timeline, rows: slice, lengths: Callable[[slice], Array]) -> Iterator[slice]:
    """Chunks that are shorter where rows hold much text. Only a file with very much of it is measured."""
    for chunk in _chunks(rows.start, rows.stop):
        cuts = []
        if timeline.texts.nbytes + timeline.blobs.nbytes > CHUNK_BYTES:
            # Cut wherever the running total of bytes passes a multiple of `CHUNK_BYTES`.
            cuts = (np.flatnonzero(np.diff(np.cumsum(lengths(chunk)) // CHUNK_BYTES)) + chunk.start + 1).tolist()
        yield from map(slice, [chunk.start, *cuts], [*cuts, chunk.stop])


def _ranges(timeline: Timeline, side: Side) -> Iterator[slice]:
    """The events of each chunk of one side's table."""
    names = timeline.recorded_name_codes
    for stretch in merge_ranges(plane.events for plane in timeline.side(side)):
        yield from _text_chunks(timeline, stretch, lambda rows: lengths_at(timeline.texts, names(rows)))


def _chunk(table: Table, columns: Columns, is_packed: bool) -> pa.Table:
    """Some rows of a table. A column that is None is NULL, and takes no room or time if the table `is_packed`."""
    filled = {name: values for name, values in columns.items() if values is not None}
    if is_packed:
        return _narrowed(table, frozenset(filled)).from_columns(**filled)
    return table.from_columns(**dict.fromkeys(columns, pa.nulls(len(filled[table.columns[0].name]))) | filled)


@cache
def _narrowed(table: Table, names: frozenset[str]) -> Table:
    """A packed table with only some of its columns."""
    return replace(table, columns=tuple(each for each in table.columns if each.name in names))


def _links(profile: Profile, table: Table) -> Iterator[pa.Table]:
    found = profile.links
    for rows in _chunks(0, len(found.causes)):
        kind = to_dictionary(found.kinds[rows], pa.array(links.KINDS))
        yield table.from_columns(from_id=found.causes[rows], to_id=found.effects[rows], kind=kind)


def _stats(table: Table, timeline: Timeline, stats: Stats, is_packed: bool = False) -> Iterator[pa.Table]:
    """The chunks of a table of stats, whose first column names the owner."""
    for rows in _text_chunks(timeline, slice(0, len(stats)), stats.lengths):
        owners, columns = stats.columns(rows)
        yield _chunk(table, {table.columns[0].name: to_arrow(owners), **columns}, is_packed)


def _device_clock_stats(timeline: Timeline) -> Iterator[pa.Table]:
    """The rows of `event_stats` that the timeline's device clock stands for."""
    names = (packed.OFFSET_STAT, packed.DURATION_STAT)
    for rows in _chunks(0, len(timeline)):
        if len(owners := np.flatnonzero(timeline.device_clock.type[rows]) + rows.start):
            types = timeline.device_clock.type[owners].repeat(2)
            values = np.column_stack([by_device_clock(timeline, name, owners) for name in names]).ravel()
            yield events.EVENT_STATS.from_columns(
                event_id=owners.repeat(2),
                name=to_dictionary(np.tile([0, 1], len(owners)), pa.array(names)),
                int_value=to_arrow(values, types == INT),
                uint_value=to_arrow(values.view(np.uint64), types == UINT),
                text_value=to_dictionary(np.full(len(values), -1), pa.array(names)),
                **dict.fromkeys(("double_value", "bytes_value"), pa.nulls(len(values))),
            )


def _or_null(values: pa.Array, positions: pa.ChunkedArray) -> pa.Array:
    """The values at some positions, with NULL for position 0.

    That holds the empty value, which protobuf does not tell from a missing one.
    """
    codes = to_numpy(positions)
    return values.take(null_if_negative(np.where(codes == 0, -1, codes)))


def _kinds(profile: Profile) -> Iterator[pa.Table]:
    timeline = profile.timeline

    def lengths(rows: slice) -> Array:
        """The bytes of text and metadata in each of a range of kinds."""
        name, label, blob = (to_numpy(timeline.kinds[rows][column]) for column in ("name", "display_name", "metadata"))
        total: Array = lengths_at(timeline.texts, name) + lengths_at(timeline.texts, label)
        return total + lengths_at(timeline.blobs, blob)

    for rows in _text_chunks(timeline, slice(0, len(timeline.kinds)), lengths):
        kinds = timeline.kinds[rows]
        yield events.EVENT_KINDS.from_columns(
            kind_id=np.arange(rows.start, rows.stop),
            plane_id=kinds["plane"],
            recorded_id=kinds["id"],
            name=timeline.texts.take(kinds["name"]),
            display_name=_or_null(timeline.texts, kinds["display_name"]),
            metadata=_or_null(timeline.blobs, kinds["metadata"]),
            child_ids=kinds["child_ids"],
        )


def _planes(profile: Profile) -> Iterator[pa.Table]:
    planes = profile.timeline.planes
    yield structure.PLANES.from_columns(
        plane_id=[plane.index for plane in planes],
        recorded_id=profile.timeline.recorded_planes["id"],
        plane=[plane.name for plane in planes],
        side=[plane.side for plane in planes],
        device=[plane.device for plane in planes],
    )


def _lines(profile: Profile) -> Iterator[pa.Table]:
    timeline = profile.timeline
    recorded = timeline.recorded_lines
    yield structure.LINES.from_columns(
        line_id=np.arange(len(recorded)),
        plane_id=recorded["plane"],
        line=[line.name for line in timeline.lines],
        display_name=_or_null(timeline.texts, recorded["display_name"]),
        recorded_id=recorded["id"],
        derived=[line.derived for line in timeline.lines],
        **{name: recorded[name] for name in ("display_id", "timestamp_ns", "duration_ps", "events")},
    )
