"""Fetches the data files of a lake for a reader: each once, and several at a time."""

from __future__ import annotations

import threading
from collections import OrderedDict, defaultdict
from concurrent.futures import Future, ThreadPoolExecutor

from podlake.lake.errors import ContentError, NotFoundError
from podlake.lake.layout import Lake, table_of
from podlake.lake.log.damage import explain
from podlake.lake.storage import checksums
from podlake.lake.storage.interface import REQUESTS

# A file up to this size is fetched in one request, and checked. Of a larger one, only the ranges that are read.
_SMALL_BYTES = 4 * 2**20
_KEPT_BYTES = 256 * 2**20
_AHEAD = 2 * REQUESTS

_Piece = tuple[str, int, int]  # A file's name within the lake, and the start and stop of a range.


class Fetcher:
    """The files of some tables, for any number of threads. What was read last stays in memory; it never changes."""

    def __init__(self, lake: Lake) -> None:
        self._lake = lake
        self._tables: dict[str, list[str]] = defaultdict(list)
        self._places: dict[str, int] = {}  # Where each file comes in its table.
        self._sizes: dict[str, dict[str, int]] = {}  # By table, and then by URI.
        self._kept: OrderedDict[_Piece, Future[bytes]] = OrderedDict()
        self._kept_bytes = 0
        self._listing, self._keeping = threading.Lock(), threading.Lock()
        self._pool = ThreadPoolExecutor(REQUESTS)

    def expect(self, name: str) -> None:
        """Note the next file of a table. When one is read, those after it are fetched too."""
        files = self._tables[table_of(name)]
        if self._places.setdefault(name, len(files)) == len(files):
            files.append(name)

    def size(self, name: str) -> int:
        """A file's size. The first call for a table finds those of all its files, in few requests."""
        if (size := self._size(name)) is None:
            raise explain(self._lake, name, NotFoundError(name))
        return size

    def read(self, name: str, start: int, stop: int) -> bytes:
        """A range of a file's bytes. If the file is lost or damaged, the error names its runs."""
        if (size := self.size(name)) > _SMALL_BYTES:
            return self._result((name, start, stop))
        place = self._places[name]
        for each in self._tables[table_of(name)][place : place + _AHEAD]:
            if 0 < (ahead := self._size(each) or 0) <= _SMALL_BYTES:
                self._start((each, 0, ahead))
        return self._result((name, 0, size))[start:stop]

    def _size(self, name: str) -> int | None:
        if (table := table_of(name)) not in self._sizes:
            with self._listing:
                if table not in self._sizes:
                    files = self._lake.storage.stat_all(list(map(self._lake.path, self._tables[table])))
                    self._sizes[table] = {uri: file.size for uri, file in files.items()}
        return self._sizes[table].get(self._lake.path(name))

    def _start(self, piece: _Piece) -> Future[bytes]:
        """Begin to fetch a piece, unless it is kept or on its way."""
        with self._keeping:
            if piece not in self._kept:
                self._kept[piece] = self._pool.submit(self._fetch, *piece)
                self._kept_bytes += piece[2] - piece[1]
            self._kept.move_to_end(piece)
            future = self._kept[piece]
            while self._kept_bytes > _KEPT_BYTES:
                self._forget(next(iter(self._kept)))
        return future

    def _result(self, piece: _Piece) -> bytes:
        """Wait for a piece. A failure is not kept, so that the next query tries again."""
        future = self._start(piece)
        if (error := future.exception()) is None:
            return future.result()
        with self._keeping:
            self._forget(piece)
        raise explain(self._lake, piece[0], error) if isinstance(error, ContentError | NotFoundError) else error

    def _forget(self, piece: _Piece) -> None:
        if self._kept.pop(piece, None):
            self._kept_bytes -= piece[2] - piece[1]

    def _fetch(self, name: str, start: int, stop: int) -> bytes:
        uri = self._lake.path(name)
        if stop - start < self.size(name):
            return self._lake.storage.read_range(uri, start, stop)
        content = self._lake.storage.read(uri)
        checksums.check_whole(name, content)
        return content
