"""Lets DuckDB read a lake through podlake's own storage: for GCS, the same credentials and no extension."""

from __future__ import annotations

import functools
from datetime import UTC, datetime
from typing import Any

from fsspec import AbstractFileSystem

from podlake.lake import Lake
from podlake.lake.fetching import Fetcher
from podlake.lake.storage.ranges import RangeFile


class LakeFileSystem(AbstractFileSystem):  # type: ignore[misc]
    """A lake as a read-only fsspec file system.

    Paths are names within the lake, so the lake's own name is never read as a pattern.
    """

    protocol = "podlake"
    cachable = False

    def __init__(self, lake: Lake) -> None:
        super().__init__()
        self._files = Fetcher(lake)

    def locate(self, name: str) -> str:
        """The path under which DuckDB can open a data file. Call it for a table's files in their order."""
        self._files.expect(name)
        return f"{self.protocol}://{name}"

    def glob(self, path: str, *_: Any, **__: Any) -> list[str]:
        """The path itself: nothing is a pattern."""
        return [self._strip_protocol(path)]

    def isfile(self, path: str) -> bool:
        """Whether a path names a Parquet file. Storage is not asked."""
        return bool(path.endswith(".parquet"))

    exists = isfile

    def isdir(self, path: str) -> bool:
        """False, since DuckDB is only given files."""
        return False

    def info(self, path: str, **_: Any) -> dict[str, Any]:
        """A file's name, type and size, as fsspec states them."""
        return {"name": path, "type": "file", "size": self._files.size(self._strip_protocol(path))}

    def modified(self, path: str) -> datetime:
        """A fixed time, since a lake's files never change."""
        return datetime.fromtimestamp(0, UTC)

    def _open(self, path: str, *_: Any, **__: Any) -> RangeFile:
        name = self._strip_protocol(path)
        return RangeFile(self._files.size(name), functools.partial(self._files.read, name))
