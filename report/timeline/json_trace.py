"""Encodes slices as Trace Event JSON, an event to a line."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from podlake.report.timeline import pieces
from podlake.report.timeline.slices import Array, Notes, Slices, Thread

_ROWS_AT_ONCE = 2**13  # Each has its texts in full, which can be long.
_THOUSANDTHS = pa.array([f".{number:03}" for number in range(1000)])


def encode(parts: Iterator[Slices], about: dict[str, Any]) -> Iterator[bytes | pa.Buffer]:
    """The pieces of a trace, with `about` as its metadata. `is_own_trace` knows it by how it begins."""
    yield b'{"traceEvents":['
    skipped = len(b",")  # Each event brings the comma before it.
    for piece in (piece for slices in parts for piece in _events(slices) if len(piece)):
        yield piece[skipped:]
        skipped = 0
    yield f'\n],"displayTimeUnit":"ns","metadata":{json.dumps(about)}}}\n'.encode()


def _events(slices: Slices) -> Iterator[bytes | pa.Buffer]:
    yield "".join(f",\n{json.dumps(event)}" for each in slices.new_threads for event in _describe(each)).encode()
    names = _quoted(slices.names)
    *arguments, flows_out, flows_in = (
        Notes(each.rows, _quoted(each.names), _quoted(each.values))
        for each in (*slices.arguments, slices.flows_out, slices.flows_in)
    )
    for first in range(0, len(names), _ROWS_AT_ONCE):
        rows = slice(first, first + _ROWS_AT_ONCE)
        starts, pids, tids = slices.start_ns[rows], _text(slices.pids[rows]), _text(slices.tids[rows])
        where = pieces.joined(b',\n{"pid":', pids, b',"tid":', tids, b',"ts":', *_microseconds(starts))
        duration = _microseconds(slices.end_ns[rows] - starts)
        own = _members([_within(each, rows) for each in arguments], len(starts))
        event = (where, b',"ph":"X","dur":', *duration, b',"name":', _text(names[rows]), b',"args":{', own, b"}}")
        # A flow binds to the innermost open slice, so it comes before any slice within its own.
        flows = (_flows(_within(each, rows), phase, where) for phase, each in (("s", flows_out), ("f", flows_in)))
        yield pieces.content(pieces.joined(*event, *flows))


def _describe(thread: Thread) -> Iterator[dict[str, Any]]:
    """The metadata events that name a thread and its process, and fix their places in the order."""
    for what, name, tid in (("process", thread.process, thread.pid), ("thread", thread.name, thread.tid)):
        for key, args in ((f"{what}_name", {"name": name}), (f"{what}_sort_index", {"sort_index": tid})):
            yield {"ph": "M", "pid": thread.pid, "tid": tid, "name": key, "args": args}


def _members(arguments: list[Notes], length: int) -> pa.Array | bytes:
    """What stands between the braces of each slice's arguments."""
    each = [pieces.gathered(pieces.joined(b",", n.names, b":", n.values), n.rows, length) for n in arguments]
    return pc.binary_replace_slice(pieces.joined(*each), 0, 1, b"") if each else b""


def _flows(flows: Notes, phase: str, where: pa.Array) -> pa.Array:
    start, kind = f',"ph":"{phase}","bp":"e","id":'.encode(), flows.names
    events = pieces.joined(where.take(flows.rows), start, flows.values, b',"cat":', kind, b',"name":', kind, b"}")
    return pieces.gathered(events, flows.rows, len(where))


def _within(notes: Notes, rows: slice) -> Notes:
    """The notes of some slices, as plain text."""
    own = slice(*np.searchsorted(notes.rows, [rows.start, rows.stop]).tolist())
    return Notes(notes.rows[own] - rows.start, _text(notes.names[own]), _text(notes.values[own]))


def _quoted(values: pa.Array) -> pa.Array:
    """Dictionary-encoded text as JSON strings. Numbers stay as they are."""
    if not pa.types.is_dictionary(values.type):
        return values
    texts = values.dictionary.cast(pa.large_binary())
    present = np.bincount(np.frombuffer(pieces.content(texts), np.uint8), minlength=128)
    for code in (*b'\\"', *range(32)):
        if present[code]:
            texts = pc.replace_substring(texts, chr(code), json.dumps(chr(code))[1:-1])
    return pa.DictionaryArray.from_arrays(values.indices, pieces.joined(b'"', texts, b'"'))


def _text(values: pa.Array | Array) -> pa.Array:
    if isinstance(values, pa.DictionaryArray):
        return values.dictionary_decode()
    return pc.cast(values, pa.large_string())


def _microseconds(nanoseconds: Array) -> tuple[pa.Array, pa.Array]:
    """The two pieces that write nanoseconds as microseconds, without a float's rounding."""
    return _text(nanoseconds // 1000), _THOUSANDTHS.take(nanoseconds % 1000)
