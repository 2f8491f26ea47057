"""A file that is read a range at a time, so that it is never held whole."""

from __future__ import annotations

import io
import threading
from collections.abc import Callable

from podlake.lake.storage.interface import Storage

WHOLE_BYTES = 16 * 2**20


def whole_or_in_ranges(storage: Storage, uri: str, size: int) -> tuple[int, Callable[[int, int], bytes]]:
    """The size of a file, and a function that gives a range of it. One of up to `WHOLE_BYTES` is fetched at once."""
    if size > WHOLE_BYTES:
        return size, lambda start, stop: storage.read_range(uri, start, stop)
    content = storage.read(uri)
    return len(content), lambda start, stop: content[start:stop]


class RangeFile(io.RawIOBase):
    """A read-only file of `size` bytes, whose every read is one call of `fetch(start, stop)`.

    Each thread has its own position, since DuckDB seeks and then reads on one handle from several.
    """

    def __init__(self, size: int, fetch: Callable[[int, int], bytes]) -> None:
        self.size, self._fetch = size, fetch
        self._thread = threading.local()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        """This thread's position."""
        return int(getattr(self._thread, "position", 0))

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        """Move this thread's position, and give the new one."""
        self._thread.position = offset + (0, self.tell(), self.size)[whence]
        return self.tell()

    def read(self, size: int = -1) -> bytes:
        """Fetch up to `size` bytes from this thread's position; by default all that are left."""
        start = self.tell()
        stop = self.size if size < 0 else min(start + size, self.size)
        data = self._fetch(start, stop) if start < stop else b""
        self._thread.position = start + len(data)
        return data
