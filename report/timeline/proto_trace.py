"""Encodes slices in Perfetto's own format: a protobuf message `Trace` of packets with track events.

A slice is a packet that begins it, followed at once by one that ends it. Perfetto sorts packets by time and keeps the
order of equals, so they nest as the slices do. Each part interns its own texts.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import Any

import numpy as np
import pyarrow as pa

from podlake.report.timeline import pieces
from podlake.report.timeline.slices import Array, Notes, Slices, Thread

# The numbers of the fields that are written, by message.
Trace = IntEnum("Trace", {"PACKET": 1})
Packet = IntEnum("Packet", {"TIME": 8, "SEQUENCE": 10, "EVENT": 11, "INTERNED": 12, "FLAGS": 13, "TRACK": 60})
Event = IntEnum("Event", {"ARGUMENT": 4, "TYPE": 9, "NAME_ID": 10, "TRACK": 11, "FLOW": 47, "ENDING_FLOW": 48})
Argument = IntEnum("Argument", {"NAME_ID": 1, "INTEGER": 4, "DOUBLE": 5, "TEXT_ID": 17})
Interned = IntEnum("Interned", {"EVENT_NAME": 2, "ARGUMENT_NAME": 3, "TEXT": 29})
Entry = IntEnum("Entry", {"ID": 1, "TEXT": 2})
Track = IntEnum("Track", {"UUID": 1, "PROCESS": 3, "THREAD": 4})
Task = IntEnum("Task", {"PID": 1, "TID": 2, "THREAD_NAME": 5, "PROCESS_NAME": 6})  # Of a process or a thread.

_BEGIN, _END = 1, 2
_FORGET_INTERNED = 1
_VARINT, _FIXED, _SIZED = 0, 1, 2
_PACKET_START = re.compile(rb"\x0a([\x80-\xff]{0,4}[\x00-\x7f])")  # The field `PACKET`, and its size.

# Bytes of one width for many rows: for each position, the byte of all rows, or an array with that of each.
Block = list[Any]


def encode(parts: Iterator[Slices], about: dict[str, Any]) -> Iterator[bytes | pa.Buffer]:
    """The pieces of a trace. The format has no place for `about`."""
    for slices in parts:
        yield b"".join(map(_describe, slices.new_threads))
        texts = _Texts()
        names = texts.intern(Interned.EVENT_NAME, slices.names)
        notes = [(each.rows, _argument(each, texts)) for each in slices.arguments]
        for field, flows in ((Event.FLOW, slices.flows_out), (Event.ENDING_FLOW, slices.flows_in)):
            notes.append((flows.rows, _fixed(field, flows.values.to_numpy())))
        size, placed = np.zeros(len(names), np.int64), []
        for rows, block in (each for each in notes if len(each[0])):
            within = size[rows] + _repeats(rows) * len(block)
            size[rows] = within + len(block)  # Of a row's several notes, the last one is assigned last.
            placed.append((rows, within, block))
        track = _number(Event.TRACK, slices.tids)
        begin = _event(slices.start_ns, [*_number(Event.TYPE, _BEGIN), *track, *_number(Event.NAME_ID, names)], size)
        end = _event(slices.end_ns, [*_number(Event.TYPE, _END), *track])
        stops = np.cumsum(size + (len(begin) + len(end)))
        content, first_note = np.empty(stops[-1], np.uint8), stops - len(end) - size
        _put(content, first_note - len(begin), begin)
        for rows, within, block in placed:
            _put(content, first_note[rows] + within, block)
        _put(content, stops - len(end), end)
        yield texts.packet()
        yield pa.py_buffer(content)


def is_own(head: bytes) -> bool:
    """Whether some bytes are the start of what `encode` gives.

    That is the packets of some tracks, and then one of texts, whose fields are in an order that protobuf never writes.
    """
    sequence = _number(Packet.SEQUENCE, 1)
    track = bytes(sequence + _sized(Packet.TRACK, [])[:-1])
    texts = bytes(sequence + _number(Packet.FLAGS, _FORGET_INTERNED) + _sized(Packet.INTERNED, [])[:-1])
    at = 0
    while packet := _PACKET_START.match(head, at):
        if not head.startswith(track, packet.end()):
            return head.startswith(texts, packet.end())
        at = packet.end() + sum((byte & 127) << 7 * place for place, byte in enumerate(packet[1]))
    return not head  # A trace without events has no bytes.


def _repeats(rows: Array) -> Array | int:
    """For each of some ascending rows, how many before it are the same."""
    if not (is_repeat := rows[1:] == rows[:-1]).any():
        return 0
    own = np.arange(len(rows))
    repeats: Array = own - np.maximum.accumulate(own * np.append(True, ~is_repeat))
    return repeats


def _put(content: Array, positions: Array, block: Block) -> None:
    """Write a block's rows into some bytes, each at its position."""
    row = np.dtype((np.void, len(block)))
    at_each_byte = np.ndarray(len(content) - len(block) + 1, row, content, strides=(1,))
    at_each_byte[positions] = _matrix(block, len(positions)).view(row)[:, 0]


class _Texts:
    """The texts that a part's events refer to by id."""

    def __init__(self) -> None:
        self._entries: list[pa.Buffer] = []
        self._next_ids = dict.fromkeys(Interned, 1)

    def intern(self, field: Interned, texts: pa.DictionaryArray) -> Array:
        """The id of each text."""
        first, distinct = self._next_ids[field], texts.dictionary.cast(pa.large_binary())
        self._next_ids[field] += len(distinct)
        sizes = np.diff(pieces.offsets(distinct))
        entry = [*_number(Entry.ID, first + np.arange(len(sizes))), *_sized(Entry.TEXT, [], sizes)]
        self._entries.append(pieces.content(pieces.joined(_column(_sized(field, entry, sizes), len(sizes)), distinct)))
        ids: Array = texts.indices.to_numpy() + first
        return ids

    def packet(self) -> bytes:
        """The packet that puts these texts in the place of all earlier ones."""
        entries = b"".join(self._entries)
        fields = [*_number(Packet.FLAGS, _FORGET_INTERNED), *_sized(Packet.INTERNED, [], len(entries))]
        return bytes(_packet(fields, len(entries))) + entries


def _describe(thread: Thread) -> bytes:
    """The packets that name a thread and its process."""
    pid = _number(Task.PID, thread.pid)
    process = [*pid, *_sized(Task.PROCESS_NAME, list(thread.process.encode()))]
    own = [*pid, *_number(Task.TID, thread.tid), *_sized(Task.THREAD_NAME, list(thread.name.encode()))]
    return b"".join(
        bytes(_packet(_sized(Packet.TRACK, [*_number(Track.UUID, uuid), *_sized(field, task)])))
        for uuid, field, task in ((thread.pid, Track.PROCESS, process), (thread.tid, Track.THREAD, own))
    )


def _argument(notes: Notes, texts: _Texts) -> Block:
    if pa.types.is_dictionary(notes.values.type):
        value = _number(Argument.TEXT_ID, texts.intern(Interned.TEXT, notes.values))
    elif pa.types.is_floating(notes.values.type):
        value = _fixed(Argument.DOUBLE, notes.values.to_numpy())
    else:
        value = _number(Argument.INTEGER, notes.values.to_numpy().view(np.uint64))
    name = _number(Argument.NAME_ID, texts.intern(Interned.ARGUMENT_NAME, notes.names))
    return _sized(Event.ARGUMENT, [*name, *value])


def _event(times: Array, fields: Block, more: Array | int = 0) -> Block:
    return _packet([*_number(Packet.TIME, times), *_sized(Packet.EVENT, fields, more)], more)


def _packet(fields: Block, more: Array | int = 0) -> Block:
    return _sized(Trace.PACKET, [*_number(Packet.SEQUENCE, 1), *fields], more)


def _sized(field: int, start: Block, more: Array | int = 0) -> Block:
    """A message or a text that has `more` bytes after its `start`."""
    return [*_varint(field << 3 | _SIZED), *_varint(len(start) + more), *start]


def _number(field: int, values: Array | int) -> Block:
    return [*_varint(field << 3 | _VARINT), *_varint(values)]


def _fixed(field: int, values: Array) -> Block:
    return [*_varint(field << 3 | _FIXED), *values.view(np.uint8).reshape(-1, 8).T]


def _varint(values: Array | int) -> Block:
    """Numbers in groups of seven bits. All get as many as the largest needs, which protobuf allows."""
    most = int(values if isinstance(values, int) else np.max(values))
    shifts = range(0, max(1, most.bit_length()), 7)
    if isinstance(values, int) or np.min(values) == most:
        groups: Block = [most >> shift & 255 for shift in shifts]
    else:
        narrow = values.astype(np.min_scalar_type(most), copy=False) if most < 2**32 else values
        groups = [(narrow >> shift).astype(np.uint8) for shift in shifts]
    return [*(group | 128 for group in groups[:-1]), groups[-1]]


def _matrix(block: Block, length: int) -> Array:
    """A block's bytes, row by row."""
    shared = bytes(0 if isinstance(byte, np.ndarray) else byte for byte in block)
    matrix = np.frombuffer(bytearray(shared) * length, np.uint8).reshape(length, len(block))
    for position, byte in enumerate(block):
        if isinstance(byte, np.ndarray):
            matrix[:, position] = byte
    return matrix


def _column(block: Block, length: int) -> pa.Array:
    matrix = _matrix(block, length)
    return pieces.from_offsets(pa.py_buffer(matrix), np.arange(0, matrix.size + 1, len(block)))
