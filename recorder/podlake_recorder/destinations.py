"""Where recordings go: a folder, or a prefix in Google Cloud Storage. A file appears whole or not at all."""

from __future__ import annotations

import io
import os
import secrets
import shutil
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, Protocol


class Destination(Protocol):
    """A place for files, by their names below it. Any method may raise, or take long."""

    def put(self, name: str, file: Path) -> None:
        """Copy a local file there."""

    def write(self, name: str, content: bytes) -> None:
        """Write a small file."""

    def read(self, name: str) -> bytes | None:
        """A small file; None if there is none."""


def destination(to: str) -> Destination:
    """The place that a path or a `gs://` URL names. Nothing is touched yet."""
    if to.startswith("gs://"):
        return Bucket(to)
    if "://" in to or not to:
        raise ValueError(f"recordings go to a folder or a gs:// prefix, not to {to!r}")
    return Folder(Path(os.path.abspath(os.path.expanduser(to))))


class Folder:
    """A folder. Files are written under a name that podlake does not read, and then renamed."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def put(self, name: str, file: Path) -> None:
        with file.open("rb") as source:
            self._copy(source, name)

    def write(self, name: str, content: bytes) -> None:
        self._copy(io.BytesIO(content), name)

    def read(self, name: str) -> bytes | None:
        try:
            return (self._path / name).read_bytes()
        except FileNotFoundError:
            return None

    def _copy(self, source: BinaryIO, name: str) -> None:
        target = self._path / name
        draft = target.with_name(f".{secrets.token_hex(8)}.part")
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as file:
                shutil.copyfileobj(source, file)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


class Bucket:
    """A prefix in Google Cloud Storage, where an object appears only once it is complete."""

    def __init__(self, url: str) -> None:
        self._name, _, prefix = url.removeprefix("gs://").partition("/")
        self._prefix = f"{prefix.strip('/')}/".lstrip("/")
        if not self._name:
            raise ValueError(f"{url} names no bucket")

    def put(self, name: str, file: Path) -> None:
        # The condition makes a retry safe, so the client retries.
        self._blob(name).upload_from_filename(str(file), if_generation_match=0, checksum="crc32c")

    def write(self, name: str, content: bytes) -> None:
        self._blob(name).upload_from_string(content, retry=None)

    def read(self, name: str) -> bytes | None:
        blob = self._blob(name)
        from google.api_core.exceptions import NotFound

        try:
            return bytes(blob.download_as_bytes(retry=None))
        except NotFound:
            return None

    def _blob(self, name: str) -> Any:
        return self._bucket.blob(self._prefix + name)

    @cached_property
    def _bucket(self) -> Any:
        try:
            from google.cloud import storage
        except ImportError as error:
            raise ImportError("install google-cloud-storage, or this package's extra `gcs`") from error
        return storage.Client(project=None).bucket(self._name)
