"""A file's content, decompressed a piece at a time."""

from __future__ import annotations

import hashlib
import io
import zlib
from collections.abc import Iterator
from functools import partial
from typing import BinaryIO

import numpy as np
import pyarrow as pa

from podlake.transforms.decode.limits import check_expansion
from podlake.transforms.decode.problems import RejectedError

PIECE_BYTES = 2**22

_CODECS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}
_PACKED_BYTES = 2**18
_ZSTD_BYTES = 2**16  # Arrow gives nothing of a read that meets the cut in a stream, so its reads are short.
_HELD_BYTES = 2**28


class Content:
    """The bytes of a file, decompressed if need be, as an iterable of pieces.

    The codec goes by the bytes, since names mislead: some uploads compress a file and some downloads expand it.

    Iterating starts from the beginning each time. `is_cut` says that a compressed stream ended early.
    """

    def __init__(self, source: bytes | BinaryIO) -> None:
        self._file = io.BytesIO(source) if isinstance(source, bytes) else source
        magic = self._file.read(4)
        self.codec = next((name for start, name in _CODECS.items() if magic.startswith(start)), None)
        self._plain = source if isinstance(source, bytes) and self.codec is None else None
        self.is_held = self._plain is not None  # Then `digest` reads no file, and can run beside a decoder.
        self.is_cut = False
        self._digest: str | None = None

    def __iter__(self) -> Iterator[bytes]:
        summed = hashlib.sha256()
        for piece in self._pieces():
            summed.update(b"" if self._digest else piece)
            yield piece
        self._digest = self._digest or summed.hexdigest()

    def digest(self) -> str:
        """The SHA-256 of all the bytes, in hexadecimal. It costs no pass of its own if there has been a whole one."""
        if self._plain is not None:
            return self._digest or hashlib.sha256(self._plain).hexdigest()
        for _ in () if self._digest else self:
            pass
        return str(self._digest)

    def _pieces(self, most: int = PIECE_BYTES) -> Iterator[bytes]:
        self._file.seek(0)
        if self.codec is None:
            yield from iter(partial(self._file.read, most), b"")
            return
        size = 0
        for piece in self._gunzip(most) if self.codec == "gzip" else self._unzstd():
            size += len(piece)
            check_expansion(self._file.tell(), size)
            yield piece

    def head(self, size: int) -> bytes:
        """The first `size` bytes, or all if there are fewer."""
        head = b""
        for piece in self._pieces(size):
            if len(head := head + piece[:size]) >= size:
                break
        return head[:size]

    def whole(self) -> memoryview:
        """All the bytes. A large content is measured before it is held, so that refusing one costs little memory."""
        if self._plain is not None:
            return memoryview(self._plain)
        held, size = bytearray(), 0
        for piece in self:
            size += len(piece)
            if size <= _HELD_BYTES:
                held += piece
        if size <= _HELD_BYTES:
            return memoryview(held)
        del held
        room, at = np.empty(size, np.uint8).data, 0
        for piece in self:
            room[at : at + len(piece)] = piece
            at += len(piece)
        return room

    def _gunzip(self, most: int) -> Iterator[bytes]:
        """Yield the pieces of a gzip stream, and note whether it was cut."""
        stream, packed = zlib.decompressobj(wbits=31), b""
        while packed := packed or self._file.read(_PACKED_BYTES):
            if stream.eof:  # Another member can follow, or the zeros that pad a block.
                if not (packed := packed.lstrip(b"\0")):
                    continue
                stream = zlib.decompressobj(wbits=31)
            try:
                piece = stream.decompress(packed, most)
            except zlib.error as error:
                raise self._corrupt() from error
            packed = stream.unused_data if stream.eof else stream.unconsumed_tail
            yield piece
        self.is_cut = not stream.eof

    def _unzstd(self) -> Iterator[bytes]:
        """Yield the pieces of a zstd stream, and note whether it was cut."""
        stream = pa.CompressedInputStream(_KeptOpen(self._file), "zstd")
        try:
            yield from iter(partial(stream.read, _ZSTD_BYTES), b"")
        except (OSError, pa.ArrowInvalid) as error:
            if "truncated" not in str(error).lower():
                raise self._corrupt() from error
            self.is_cut = True

    def _corrupt(self) -> RejectedError:
        return RejectedError("corrupt", f"the {self.codec} stream is corrupt; copy the file from its source again")


class _KeptOpen(io.RawIOBase):
    """A view of a file that can be closed without closing the file.

    Arrow closes the file under a stream that it is done with.
    """

    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        return self._file.read(size)
