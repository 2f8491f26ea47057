"""The checksum that each Parquet file of a lake holds in its own footer.

It is the CRC-32 of the file's name within the lake and then of all its bytes, with zeros in place of its own digits.
"""

from __future__ import annotations

import io
import re
import zlib
from collections.abc import Callable
from typing import BinaryIO

from podlake.lake.errors import ContentError

ReadRange = Callable[[int, int], bytes]

KEY = "podlake.checksum"
_MARK = b"podlake-crc32:"
_BLANK = b"0" * 8
_VALUE = re.compile(rb"(?s:.*)%b([0-9a-f]{8})" % _MARK)
_MAGIC = b"PAR1"
_PIECE_BYTES = 16 * 2**20

# The Parquet metadata that keeps a place for the checksum.
PLACEHOLDER = {KEY: (_MARK + _BLANK).decode()}


class NoChecksumError(ContentError):
    """A file holds no checksum."""


class ChecksumWriter(io.RawIOBase):
    """Passes a Parquet file on to `file`, and fills in its `PLACEHOLDER`."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        self._file, self._sum = file, zlib.crc32(name.encode())
        self._end: bytearray | None = None

    def writable(self) -> bool:
        return True

    def write(self, data: bytes) -> int:  # type: ignore[override]
        """Add bytes to the sum, and pass them on unless they are held back."""
        self._sum = zlib.crc32(data, self._sum)
        if self._end is None:
            self._file.write(data)
        else:
            self._end += data
        return len(data)

    def hold_back(self) -> None:
        """Keep what is written from now on. Call it before the footer is written."""
        self._end = bytearray()

    def finish(self) -> None:
        """Write what was held back, with the checksum in its place."""
        assert self._end is not None
        before, _, after = bytes(self._end).rpartition(_MARK + _BLANK)
        self._file.write(b"%b%b%08x%b" % (before, _MARK, self._sum, after))


def footer_start(size: int, read: ReadRange) -> int:
    """Where the footer of a Parquet file of `size` bytes starts. Raises `ContentError` if it has none."""
    end = read(max(size - 8, 0), size) if size else b""
    start = size - 8 - int.from_bytes(end[:4], "little")
    if end[4:] != _MAGIC or start < len(_MAGIC):
        raise ContentError("it is cut short, or does not end as Parquet does")
    return start


def check(name: str, size: int, read: ReadRange) -> None:
    """Check a file against its checksum. Raises `ContentError` if they differ, or it has none."""
    start = footer_start(size, read)
    footer = read(start, size)
    if not (found := _VALUE.match(footer)):
        # Either of the two names shows that there was a checksum, so that no one fault can hide it.
        if KEY.encode() in footer or _MARK in footer:
            raise ContentError("its checksum cannot be read")
        raise NoChecksumError("it has no checksum")
    total = zlib.crc32(name.encode())
    for at in range(0, start, _PIECE_BYTES):
        total = zlib.crc32(read(at, min(at + _PIECE_BYTES, start)), total)
    if zlib.crc32(footer[: found.start(1)] + _BLANK + footer[found.end(1) :], total) != int(found[1], 16):
        raise ContentError("its bytes do not match its checksum")


def check_whole(name: str, content: bytes) -> None:
    """`check` for a file that is in memory."""
    check(name, len(content), lambda start, stop: content[start:stop])
