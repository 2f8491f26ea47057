"""Runs the wire walks and turns their rows into Arrow tables, with ids resolved to positions."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa

from podlake.transforms.decode import limits
from podlake.transforms.decode.problems import COPY_AGAIN, Problem, RejectedError
from podlake.transforms.decode.space import BYTES, TEXT, Space, intern, table
from podlake.transforms.decode.xspace import wire
from podlake.transforms.decode.xspace.ids import Ids
from podlake.transforms.numeric.arrays import Array, to_arrow
from podlake.transforms.numeric.threads import run_all

_PART_BYTES = 2**23  # Lines are given to the threads in parts of about this size.


def decode(data: bytes | memoryview | pa.Buffer) -> Space:
    """Decode a serialized XSpace. Of a file that was cut short, the whole planes are kept.

    Raises:
        RejectedError: The bytes are malformed, or end inside the first plane.
    """
    buffer = np.frombuffer(memoryview(data).toreadonly(), np.uint8)
    outline, problems = _read_outline(buffer)
    planes, lines, kinds, notes = outline.planes, outline.lines, outline.kinds, outline.notes
    kind_ids, name_ids = Ids(kinds, len(planes)), Ids(outline.stat_names, len(planes))
    events, stats = _read_rows(buffer, outline, kind_ids, name_ids)

    spans = _with_spans_of(buffer, outline.texts, stats, TEXT)
    limits.check_text((spans[:, 1] - spans[:, 0]).max())
    texts, code = intern(_gather(buffer, spans), problems)
    blobs = _gather(buffer, _with_spans_of(buffer, outline.blobs, stats, BYTES))
    invented: dict[str, int] = {}

    def names(entries: Array, ids: Ids) -> Array:
        """The text position of each entry's name."""
        added = [invented.setdefault(name, len(texts) + len(invented)) for name in ids.added_names()]
        return np.append(code[entries[:, wire.NAME]], np.array(added, np.int32))

    def noted(kind: int) -> list[str]:
        """The texts of the file's notes of one kind."""
        return list(texts.take(code[notes[notes[:, wire.ID] == kind, wire.NAME]]).to_pylist())

    kind_names, stat_names = names(kinds, kind_ids), names(outline.stat_names, name_ids)
    for level in stats:
        wire.resolve(level, stat_names, code)
    event_stats, kind_stats, plane_stats = (table(**level._asdict()) for level in stats)
    blank = np.zeros(len(kind_names) - len(kinds), np.int32)
    offsets = np.concatenate([[0], kinds[:, wire.END], blank + len(outline.children)])
    return Space(
        texts=pa.concat_arrays([texts, pa.array(list(invented), pa.large_string())]),
        blobs=blobs,
        planes=table(id=planes[:, wire.ID], name=code[planes[:, wire.NAME]]),
        lines=table(
            plane=lines[:, wire.PLANE],
            id=lines[:, wire.ID],
            name=code[lines[:, wire.NAME]],
            display_name=code[lines[:, wire.LABEL]],
            display_id=lines[:, wire.EXTRA],
            timestamp_ns=lines[:, wire.TIMESTAMP],
            duration_ps=lines[:, wire.DURATION],
            events=lines[:, wire.EVENT_COUNT],
        ),
        events=table(**events._asdict()),
        kinds=table(
            plane=kind_ids.plane,
            id=kind_ids.id,
            name=kind_names,
            display_name=np.append(code[kinds[:, wire.LABEL]], blank),
            metadata=np.append(kinds[:, wire.EXTRA], blank),
        ).append_column("child_ids", pa.LargeListArray.from_arrays(to_arrow(offsets), to_arrow(outline.children))),
        event_stats=event_stats,
        kind_stats=kind_stats,
        plane_stats=plane_stats,
        errors=noted(wire.ERROR),
        warnings=noted(wire.WARNING),
        hostnames=noted(wire.HOSTNAME),
        problems=problems,
    )


def _read_outline(buffer: Array) -> tuple[wire.Outline, list[Problem]]:
    """A file's outline, and its problems. Raises if nothing is usable."""
    counted = _allocate_outline(np.zeros(wire.COUNTERS, np.int64))
    outcome, at = wire.walk(buffer, 0, counted, False)
    sizes, problems = counted.counts, []
    _refuse_if_damaged(buffer, [at] if outcome == wire.MALFORMED else [])
    if outcome == wire.CUT_SHORT:
        whole = f"after {sizes[wire.PLANES]} whole planes"
        message = f"the file ends inside a part that starts at byte {at:,}, {whole}; {COPY_AGAIN}"
        if not sizes[wire.PLANES]:
            raise RejectedError("truncated", message)
        problems.append(Problem("error", "truncated", message))
    limits.check_counts(planes=sizes[wire.PLANES], lines=sizes[wire.LINES], rows=sizes.max())
    outline = _allocate_outline(sizes)
    wire.walk(buffer, 0, outline, True)
    return wire.Outline(sizes, *(rows[:-1] for rows in outline[1:])), problems


def _allocate_outline(sizes: Array) -> wire.Outline:
    """Tables of these sizes, in the counters' order. Each has a spare row, on which the counting walk scribbles."""
    counts = np.zeros(wire.COUNTERS, np.int64)
    counts[[wire.TEXTS, wire.BLOBS]] = 1
    widths = dict.fromkeys((wire.KIND_STATS, wire.PLANE_STATS), (wire.STAT_COLUMNS,))
    shapes: dict[int, tuple[int, ...]] = {**widths, wire.CHILDREN: (), wire.TEXTS: (2,), wire.BLOBS: (2,)}
    tables = (np.zeros((size + 1, *shapes.get(each, [wire.COLUMNS])), np.int64) for each, size in enumerate(sizes))
    return wire.Outline(counts, *tables)


def _read_rows(
    buffer: Array, outline: wire.Outline, kinds: Ids, names: Ids
) -> tuple[wire.Events, list[wire.StatColumns]]:
    """A file's events, and the stats of its events, kinds and planes."""
    lines = outline.lines
    cuts = np.flatnonzero(np.diff(lines[:, wire.START] // _PART_BYTES)) + 1
    parts = [slice(*bounds) for bounds in pairwise([0, *cuts.tolist(), len(lines)])]
    counting = [partial(wire.count_lines, buffer, lines[part], outline.texts) for part in parts]
    _refuse_if_damaged(buffer, run_all(counting, is_large=True))

    # The rows of each line's first event and first stat, and last how many there are.
    first = np.zeros((len(lines) + 1, 2), np.int64)
    np.cumsum(lines[:, [wire.EVENT_COUNT, wire.STAT_COUNT]], axis=0, out=first[1:])
    limits.check_counts(rows=first.max())
    events = wire.Events(*(np.empty(first[-1, 0], dtype) for dtype in (np.int32, np.int64, np.int64, bool)))
    places = (outline.kind_stats, outline.plane_stats)
    stats = [
        wire.StatColumns(*(np.empty(count, dtype) for dtype in (np.int32, np.int32, np.uint8, np.int64)))
        for count in (first[-1, 1], *map(len, places))
    ]

    def fill(part: slice, by_kind: wire.Index, by_name: wire.Index) -> list[int]:
        """Fill the rows of some lines, and with the first lines those of the kinds' and planes' stats."""
        others = zip(places, stats[1:], strict=True) if not part.start else ()
        return [
            wire.fill_lines(buffer, lines[part], first[part.start], by_kind, by_name, events, stats[0]),
            *(wire.fill_stats(buffer, place, by_name, level) for place, level in others),
        ]

    indexes = [(kinds.index(), names.index()) for _ in parts]
    filling = [partial(fill, part, *own) for part, own in zip(parts, indexes, strict=True)]
    _refuse_if_damaged(buffer, (at for failures in run_all(filling, is_large=True) for at in failures))
    missed_kinds, missed_names = (sum(own[side].misses[0] for own in indexes) for side in (0, 1))
    if missed_kinds or missed_names:  # That is rare, so it may cost two more walks.
        everything, by_kind, by_name = slice(0, len(lines)), kinds.index(missed_kinds), names.index(missed_names)
        fill(everything, by_kind, by_name)
        kinds.add_missed(by_kind)
        names.add_missed(by_name)
        fill(everything, kinds.index(), names.index())
    return events, stats


def _refuse_if_damaged(buffer: Array, outcomes: Iterable[int]) -> None:
    """Raise `RejectedError` if any of some walks gave a position."""
    if failures := [at for at in outcomes if at >= 0]:
        where = f"at byte {min(failures):,} of {len(buffer):,}"
        raise RejectedError("corrupt", f"the file is damaged {where}; copy it from its source again")


def _with_spans_of(buffer: Array, spans: Array, levels: list[wire.StatColumns], wanted: int) -> Array:
    """Some spans, and then those of the stats of a `wanted` type, whose values become rows of the result."""
    parts = [spans]
    for stats in levels:
        if count := np.count_nonzero(stats.type == wanted):
            parts.append(np.empty((count, 2), np.int64))
            wire.find_spans(buffer, stats, wanted, parts[-1], sum(map(len, parts[:-1])))
    return np.concatenate(parts)


def _gather(buffer: Array, spans: Array) -> pa.LargeBinaryArray:
    """The bytes of each span of the buffer, as an Arrow array."""
    offsets = np.concatenate([[0], np.cumsum(spans[:, 1] - spans[:, 0])])
    data = np.empty(offsets[-1], np.uint8)
    wire.gather(buffer, spans, data)
    return pa.Array.from_buffers(pa.large_binary(), len(spans), [None, *map(pa.py_buffer, (offsets, data))])
