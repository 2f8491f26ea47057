"""Files on a local or mounted disk."""

from __future__ import annotations

import glob
import logging
import os
import re
import secrets
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import BinaryIO

from podlake.lake.errors import DeniedError, NotFoundError, StorageError
from podlake.lake.storage.interface import File

_log = logging.getLogger(__name__)


@contextmanager
def _explained(path: str) -> Iterator[None]:
    """Turn an `OSError` in the block into a `StorageError` that names the file."""
    try:
        yield
    except OSError as error:
        kinds = {FileNotFoundError: NotFoundError, PermissionError: DeniedError}
        raise kinds.get(type(error), StorageError)(f"{path}: {error.strerror or error}") from error


def _file(path: str, status: os.stat_result) -> File:
    # A copy can carry an old modification time, but never an old change time.
    return File(path, status.st_size, status.st_ctime_ns, f"{status.st_size}:{status.st_mtime_ns}", status.st_ctime)


class LocalStorage:
    """The `Storage` for paths. That protocol describes the methods."""

    def canonical(self, uri: str) -> str:
        return os.path.realpath(uri)

    def stat(self, uri: str) -> File | None:
        with _explained(uri):
            try:
                status = os.stat(uri)
            except (FileNotFoundError, NotADirectoryError):
                return None
        if not stat.S_ISREG(status.st_mode):
            return None
        return _file(uri, status)

    def stat_all(self, uris: Sequence[str]) -> dict[str, File]:
        return {uri: file for uri in uris if (file := self.stat(uri))}

    def walk(self, uri: str, wanted: re.Pattern[str], suffixes: Sequence[str] = ()) -> Iterator[File]:
        def unlisted(error: OSError) -> None:
            """Handle a folder that cannot be listed: ignore a missing one, raise for the top one, or warn."""
            if isinstance(error, FileNotFoundError | NotADirectoryError):
                return
            if error.filename == uri:
                raise DeniedError(f"{uri}: {error.strerror}")
            _log.warning("skipped %s: %s", error.filename, error.strerror)

        seen: set[str] = set()
        for folder, children, names in os.walk(uri, onerror=unlisted, followlinks=True):
            real = os.path.realpath(folder)
            if real in seen:
                children.clear()
                continue
            seen.add(real)
            # Real folders come first, so that a run is not named after a link such as `latest`.
            children.sort(key=lambda child: (os.path.islink(os.path.join(folder, child)), child))
            for name in sorted(filter(wanted.fullmatch, names)):
                try:
                    if file := self.stat(os.path.join(folder, name)):
                        yield file
                except StorageError as error:
                    _log.warning("skipped %s", error)

    def glob(self, pattern: str, wanted: re.Pattern[str], suffixes: Sequence[str] = ()) -> Iterator[File]:
        for path in sorted(glob.glob(pattern, recursive=True)):
            if (file := self.stat(path)) is None:
                yield from self.walk(path.rstrip("/"), wanted)
            elif wanted.fullmatch(os.path.basename(path)):
                yield file

    def children(self, uri: str, wanted: re.Pattern[str]) -> list[File]:
        with _explained(uri):
            while True:
                try:
                    paths = [os.path.join(uri, name) for name in sorted(filter(wanted.fullmatch, os.listdir(uri)))]
                except FileNotFoundError:
                    return []
                with suppress(FileNotFoundError):  # What was deleted meanwhile may have a successor: look again.
                    return [_file(path, os.lstat(path)) for path in paths]

    def read(self, uri: str, generation: int | None = None) -> bytes:
        with _explained(uri), open(uri, "rb") as file:
            return file.read()

    def read_range(self, uri: str, start: int, stop: int, generation: int | None = None) -> bytes:
        with _explained(uri), open(uri, "rb") as file:
            file.seek(start)
            return file.read(stop - start)

    def with_checksum(self, file: File) -> File:
        return file

    def holds(self, file: File, content: bytes) -> bool:
        with suppress(StorageError):
            return file.size == len(content) and self.read(file.uri) == content
        return False

    @contextmanager
    def create(self, uri: str, replace: bool = False) -> Iterator[BinaryIO]:
        draft = f"{uri}.{secrets.token_hex(4)}.part"
        with _explained(uri):
            os.makedirs(os.path.dirname(uri), exist_ok=True)
            try:
                with open(draft, "xb") as file:
                    yield file
                    file.flush()
                    os.fsync(file.fileno())  # A commit must never outlive the data that it names.
                os.replace(draft, uri)
            except BaseException:
                with suppress(OSError):
                    os.unlink(draft)
                raise

    def delete(self, uri: str) -> None:
        with _explained(uri), suppress(FileNotFoundError):
            os.unlink(uri)
