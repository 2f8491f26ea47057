"""The compiled walks over an XSpace's wire format (`schemas/proto/xspace.proto`).

`walk` reads the file's outline and notes where the lines and the stats lie. It runs twice: once to count rows, and
once to fill arrays of those sizes. The lines, which are the bulk, are then counted and filled apart from each other.

Only `_field` and `_varint` read the buffer, and neither reads at or past the end of the enclosing message. A function
that walks a message returns -1, or else the position at which the message is malformed.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from podlake.transforms.decode.space import BYTES, DOUBLE, INT, NO_VALUE, TEXT, UINT
from podlake.transforms.numeric.arrays import Array
from podlake.transforms.numeric.jit import inlined, kernel

# Indices of `Outline.counts`.
PLANES, LINES, KINDS, STAT_NAMES, KIND_STATS, PLANE_STATS, CHILDREN, NOTES, TEXTS, BLOBS = range(10)
COUNTERS = 10

# Columns of the small tables. A name is a row of `Outline.texts`, where row 0 is the empty text.
START, STOP, PLANE = range(3)  # The bytes of a line or a stat.
ID, NAME, LABEL, EXTRA = range(3, 7)  # ID: for a stat, its owner. EXTRA: a kind's blob, or a line's display id.
END = 7  # One past a kind's last child.
EVENT_COUNT, STAT_COUNT, TIMESTAMP, DURATION = range(7, 11)  # Of a line.
STAT_COLUMNS, COLUMNS = ID + 1, DURATION + 1

REF = 7  # The type of a stat that refers to an interned text, beside the types of `Space`.
ERROR, WARNING, HOSTNAME = 2, 3, 4  # Kinds of note, by the number of their field.

_VARINT, _FIXED64, _SIZED, _FIXED32 = 0, 1, 2, 5
MALFORMED, CUT_SHORT = -1, -2


class Outline(NamedTuple):
    """All of a file but its events and the content of its stats. The constants above name counters and columns."""

    counts: Array
    planes: Array
    lines: Array
    kinds: Array
    stat_names: Array
    kind_stats: Array
    plane_stats: Array
    children: Array
    notes: Array
    texts: Array
    blobs: Array


class Index(NamedTuple):
    """Finds the row of a kind, or of a stat's name, by its plane and id."""

    bounds: Array  # Where each plane's entries start, and the last one's end.
    ids: Array  # They ascend within a plane.
    rows: Array
    misses: Array  # How many look-ups have found nothing, and then, while there is room, the plane and id of each.


class Events(NamedTuple):
    """The columns of `Space.events`."""

    kind: Array
    position: Array
    duration_ps: Array
    is_aggregate: Array


class StatColumns(NamedTuple):
    """The columns of a table of stats. Until they are resolved, a text or a blob is the position of its field."""

    owner: Array
    name: Array
    type: Array
    value: Array


@inlined
def _varint(data: Array, at: int, end: int) -> tuple[int, int]:
    """A varint's value, and the position after it, which is negative on failure."""
    if at >= end:
        return 0, CUT_SHORT
    value: int = np.int64(data[np.uint64(at)])  # type: ignore[assignment]
    if value < 128:
        return value, at + 1
    value, shift = value & 127, 0
    while shift < 63:
        at, shift = at + 1, shift + 7
        if at >= end:
            return 0, CUT_SHORT
        byte = np.int64(data[np.uint64(at)])
        value |= (byte & 127) << shift  # type: ignore[assignment]
        if byte < 128:
            return value, at + 1
    return 0, MALFORMED


@inlined
def _field(data: Array, at: int, end: int) -> tuple[int, int, int]:
    """A field's tag, its value (if sized, where its bytes start), and its end, which is negative on failure."""
    tag, at = _varint(data, at, end)
    if at < 0:
        return 0, 0, at
    if tag < 8 or tag >= 2**32:
        return 0, 0, MALFORMED
    wire = tag & 7
    if wire == _VARINT or wire == _SIZED:  # noqa: SIM109
        value, at = _varint(data, at, end)
        if wire == _VARINT or at < 0:
            return tag, value, at
        if value < 0:
            return tag, 0, MALFORMED
        return tag, at, at + value if value <= end - at else CUT_SHORT
    if wire != _FIXED64 and wire != _FIXED32:
        return tag, 0, MALFORMED
    width = 8 if wire == _FIXED64 else 4
    if width > end - at:
        return tag, 0, CUT_SHORT
    value = 0
    for index in range(width):
        value |= np.int64(data[at + index]) << 8 * index  # type: ignore[assignment]
    return tag, value, at + width


@kernel
def _add_span(spans: Array, count: Array, counter: int, start: int, end: int, fill: bool) -> int:
    """Count a text or a blob, note where its bytes lie if `fill`, and give its row."""
    row: int = count[counter]
    count[counter] += 1
    if fill:
        spans[row, 0], spans[row, 1] = start, end
    return row


@kernel
def _add_place(table: Array, count: Array, counter: int, start: int, end: int, fill: bool) -> int:
    """Count a line or a stat, note its bytes and its plane, and give its row."""
    row: int = count[counter] if fill else 0
    table[row, START], table[row, STOP], table[row, PLANE] = start, end, count[PLANES]
    count[counter] += 1
    return row


@kernel
def _metadata(data: Array, at: int, end: int, rows: Outline, row: Array, is_kind: bool, fill: bool) -> int:
    """Walk a `Kind` if `is_kind`, or else a `StatName`, into `row`."""
    count = rows.counts
    while at < end:
        tag, value, after = _field(data, at, end)
        if after < 0:
            return at
        if tag == 2 << 3 | _SIZED or tag == (4 if is_kind else 3) << 3 | _SIZED:
            row[NAME if tag >> 3 == 2 else LABEL] = _add_span(rows.texts, count, TEXTS, value, after, fill)
        elif is_kind and tag == 3 << 3 | _SIZED:
            row[EXTRA] = _add_span(rows.blobs, count, BLOBS, value, after, fill)
        elif is_kind and tag == 5 << 3 | _SIZED:
            rows.kind_stats[_add_place(rows.kind_stats, count, KIND_STATS, value, after, fill), ID] = count[KINDS]
        elif is_kind and tag == 6 << 3 | _VARINT:
            rows.children[count[CHILDREN] if fill else 0] = value
            count[CHILDREN] += 1
        elif is_kind and tag == 6 << 3 | _SIZED:
            while value < after:
                child, value = _varint(data, value, after)
                if value < 0:
                    return at
                rows.children[count[CHILDREN] if fill else 0] = child
                count[CHILDREN] += 1
        at = after
    return -1


@kernel
def _map_entry(data: Array, at: int, end: int, rows: Outline, is_kind: bool, fill: bool) -> int:
    """Walk a `KindEntry` if `is_kind`, or else a `StatNameEntry`."""
    count = rows.counts
    table, counter = (rows.kinds, KINDS) if is_kind else (rows.stat_names, STAT_NAMES)
    row = table[count[counter] if fill else 0]
    while at < end:
        tag, value, after = _field(data, at, end)
        if after < 0:
            return at
        if tag == 1 << 3 | _VARINT:
            row[ID] = value
        elif tag == 2 << 3 | _SIZED and _metadata(data, value, after, rows, row, is_kind, fill) >= 0:
            return at
        at = after
    row[PLANE], row[END] = count[PLANES], count[CHILDREN]
    count[counter] += 1
    return -1


@kernel
def _plane(data: Array, at: int, end: int, rows: Outline, fill: bool) -> int:
    """Walk a `Plane`, but not into its lines and stats."""
    count = rows.counts
    plane = rows.planes[count[PLANES] if fill else 0]
    while at < end:
        tag, value, after = _field(data, at, end)
        if after < 0:
            return at
        failure = -1
        if tag == 1 << 3 | _VARINT:
            plane[ID] = value
        elif tag == 2 << 3 | _SIZED:
            plane[NAME] = _add_span(rows.texts, count, TEXTS, value, after, fill)
        elif tag == 3 << 3 | _SIZED:
            line = rows.lines[_add_place(rows.lines, count, LINES, value, after, fill)]
            line[NAME] = _add_span(rows.texts, count, TEXTS, value, value, fill)  # `count_lines` fills these in.
            line[LABEL] = _add_span(rows.texts, count, TEXTS, value, value, fill)
        elif tag == 4 << 3 | _SIZED or tag == 5 << 3 | _SIZED:
            failure = _map_entry(data, value, after, rows, tag >> 3 == 4, fill)
        elif tag == 6 << 3 | _SIZED:
            rows.plane_stats[_add_place(rows.plane_stats, count, PLANE_STATS, value, after, fill), ID] = count[PLANES]
        if failure >= 0:
            return failure
        at = after
    count[PLANES] += 1
    return -1


@kernel
def walk(data: Array, at: int, rows: Outline, fill: bool) -> tuple[int, int]:
    """Walk a file from `at`. Returns 0, `MALFORMED` or `CUT_SHORT`, and where the walk stopped."""
    count = rows.counts
    while at < len(data):
        tag, value, after = _field(data, at, len(data))
        if after < 0:
            return after, at
        if tag == 1 << 3 | _SIZED:
            failure = _plane(data, value, after, rows, fill)
            if failure >= 0:
                return MALFORMED, failure
        elif tag & 7 == _SIZED and ERROR <= tag >> 3 <= HOSTNAME:
            note = rows.notes[count[NOTES] if fill else 0]
            note[ID], note[NAME] = tag >> 3, _add_span(rows.texts, count, TEXTS, value, after, fill)
            count[NOTES] += 1
        at = after
    return 0, at


@kernel
def count_lines(data: Array, lines: Array, texts: Array) -> int:
    """Walk some `Line`s for their own fields, and count the events and stats of each."""
    for row in range(len(lines)):
        line, events, stats = lines[row], 0, 0
        at, end = line[START], line[STOP]
        while at < end:
            tag, value, after = _field(data, at, end)
            if after < 0:
                return int(at)
            # A tag is the field's number shifted by 3, with its wire type in the low bits.
            if tag == 4 << 3 | _SIZED:
                events, at = events + 1, value
                while at < after:
                    tag, value, following = _field(data, at, after)
                    if following < 0:
                        return int(at)
                    stats, at = stats + (tag == 4 << 3 | _SIZED), following
            elif tag == 1 << 3 | _VARINT:
                line[ID] = value
            elif tag == 3 << 3 | _VARINT:
                line[TIMESTAMP] = value
            elif tag == 9 << 3 | _VARINT:
                line[DURATION] = value
            elif tag == 10 << 3 | _VARINT:
                line[EXTRA] = value
            elif tag == 2 << 3 | _SIZED or tag == 11 << 3 | _SIZED:
                text = line[NAME if tag >> 3 == 2 else LABEL]
                texts[text, 0], texts[text, 1] = value, after
            at = after
        line[EVENT_COUNT], line[STAT_COUNT] = events, stats
    return -1


@inlined
def _look_up(index: Index, plane: int, wanted: int) -> int:
    """The row of an id on a plane. If there is none, this notes the miss and gives 0."""
    low, high = index.bounds[np.uint64(plane)], index.bounds[np.uint64(plane + 1)]
    probe = low + wanted - index.ids[np.uint64(low)] if low < high else low  # Ids mostly count up without gaps.
    while low < high:
        probe = probe if low <= probe < high else (low + high) >> 1
        if index.ids[np.uint64(probe)] == wanted:
            return int(index.rows[np.uint64(probe)])
        low, high = (probe + 1, high) if index.ids[np.uint64(probe)] < wanted else (low, probe)
    index.misses[0] += 1
    if 2 * index.misses[0] < len(index.misses):
        index.misses[2 * index.misses[0] - 1], index.misses[2 * index.misses[0]] = plane, wanted
    return 0


@inlined
def _stat(data: Array, at: int, end: int, names: Index, plane: int, stats: StatColumns, row: int, owner: int) -> int:
    """Walk a `Stat` into one row."""
    name, kind, result = 0, NO_VALUE, 0
    while at < end:
        tag, value, after = _field(data, at, end)
        if after < 0:
            return at
        number, wire = tag >> 3, tag & 7
        if tag == 1 << 3 | _VARINT:
            name = value
        elif (wire == _VARINT and (number == UINT or number == INT or number == REF)) or (  # noqa: SIM109
            tag == DOUBLE << 3 | _FIXED64
        ):
            kind, result = number, value
        elif tag == TEXT << 3 | _SIZED or tag == BYTES << 3 | _SIZED:
            kind, result = number, at
        at = after
    to = np.uint64(row)
    stats.owner[to], stats.name[to], stats.type[to] = owner, _look_up(names, plane, name), kind
    stats.value[to] = _look_up(names, plane, result) if kind == REF else result
    return -1


@kernel
def fill_stats(data: Array, places: Array, names: Index, stats: StatColumns) -> int:
    """Walk the stats of kinds or of planes."""
    for row in range(len(places)):
        place = places[row]
        if _stat(data, place[START], place[STOP], names, place[PLANE], stats, row, place[ID]) >= 0:
            return int(place[START])
    return -1


@kernel
def fill_lines(
    data: Array, lines: Array, first: Array, kinds: Index, names: Index, events: Events, stats: StatColumns
) -> int:
    """Walk the `Event`s of some counted lines into the rows from `first`, an event's and a stat's, on."""
    event, stat = first[0], first[1]
    for row in range(len(lines)):
        at, end, plane = lines[row, START], lines[row, STOP], lines[row, PLANE]
        while at < end:
            tag, value, after = _field(data, at, end)
            if after < 0:
                return int(at)
            if tag == 4 << 3 | _SIZED:
                kind, position, duration, is_aggregate, at = 0, 0, 0, False, value
                while at < after:
                    tag, value, following = _field(data, at, after)
                    if following < 0:
                        return int(at)
                    if tag == 4 << 3 | _SIZED:
                        if _stat(data, value, following, names, plane, stats, stat, event) >= 0:
                            return int(at)
                        stat += 1
                    elif tag == 1 << 3 | _VARINT:
                        kind = value
                    elif tag == 2 << 3 | _VARINT or tag == 5 << 3 | _VARINT:
                        position, is_aggregate = value, tag >> 3 == 5
                    elif tag == 3 << 3 | _VARINT:
                        duration = value
                    at = following
                to = np.uint64(event)
                events.kind[to], events.position[to] = _look_up(kinds, plane, kind), position
                events.duration_ps[to], events.is_aggregate[to] = duration, is_aggregate
                event += 1
            at = after
    return -1


@kernel
def find_spans(data: Array, stats: StatColumns, wanted: int, spans: Array, first: int) -> None:
    """Note where the texts, or the blobs, of some stats lie, and give them the rows from `first` on as values."""
    count = 0
    for row in range(len(stats.type)):
        if stats.type[row] == wanted:
            _, spans[count, 0], spans[count, 1] = _field(data, stats.value[row], len(data))
            stats.value[row] = first + count
            count += 1


@kernel
def resolve(stats: StatColumns, of_name: Array, of_text: Array) -> None:
    """Turn the rows of stats' names, references and texts into positions among the distinct texts."""
    for row in range(len(stats.type)):
        stats.name[row] = of_name[np.uint64(stats.name[row])]
        if stats.type[row] == TEXT:
            stats.value[row] = of_text[np.uint64(stats.value[row])]
        elif stats.type[row] == REF:
            stats.type[row], stats.value[row] = TEXT, of_name[np.uint64(stats.value[row])]


@kernel
def gather(data: Array, spans: Array, out: Array) -> None:
    """Copy the spans' bytes end to end."""
    to = 0
    for row in range(len(spans)):
        for at in range(spans[row, 0], spans[row, 1]):
            out[np.uint64(to)] = data[np.uint64(at)]
            to += 1
