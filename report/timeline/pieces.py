"""Puts columns of bytes together, with no Python object for a row."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from podlake.report.timeline.slices import Array


def from_offsets(data: pa.Buffer, offsets: Array) -> pa.Array:
    """The column whose rows lie between the offsets, which are 64 bits wide."""
    return pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, [None, pa.py_buffer(offsets), data])


def offsets(column: pa.Array) -> Array:
    """Where each row starts in the column's data, and where the last one ends."""
    return np.frombuffer(column.buffers()[1], np.int64, len(column) + 1, column.offset * 8)


def joined(*pieces: pa.Array | bytes) -> pa.Array:
    """Each row's pieces, one after another."""
    kind = pa.large_binary()
    typed = (pa.scalar(each, kind) if isinstance(each, bytes) else each.cast(kind) for each in (*pieces, b""))
    return pc.binary_join_element_wise(*typed)


def gathered(column: pa.Array, rows: Array, length: int) -> pa.Array:
    """A column of `length` rows, each with the values that name it in the ascending `rows`. Nothing is copied."""
    firsts = np.zeros(length + 1, np.int64)
    np.cumsum(np.bincount(rows, minlength=length), out=firsts[1:])
    return from_offsets(column.buffers()[2], offsets(column)[firsts])


def content(column: pa.Array) -> pa.Buffer:
    """The bytes of all rows."""
    first, last = offsets(column)[[0, -1]].tolist()
    return column.buffers()[2][first:last]
