"""Paths and `gs://` URIs, and the storage that serves each."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from urllib.parse import unquote

from podlake.lake.errors import PodlakeError
from podlake.lake.storage.interface import Storage
from podlake.lake.storage.local import LocalStorage

Location = str | os.PathLike[str]


def is_remote(uri: str) -> bool:
    """Whether a URI is in GCS, and not on a disk."""
    return uri.startswith("gs://")


def absolute(location: Location) -> str:
    """A `gs://` URI or an absolute path, without a last slash."""
    text = os.fspath(location)
    if is_remote(text):
        if not text.removeprefix("gs://").partition("/")[0]:
            raise PodlakeError(f"{text}: names no bucket")
        return text.rstrip("/")
    if text.startswith("file://"):
        text = unquote(text.removeprefix("file://"))
    elif re.match(r"[a-zA-Z][a-zA-Z0-9+.-]*://", text):
        raise PodlakeError(f"{text}: only local paths and gs:// are supported")
    return os.path.abspath(os.path.expanduser(text))


def absolute_all(sources: Location | Iterable[Location]) -> list[str]:
    """`absolute` of one location, or of each of several."""
    return [absolute(source) for source in ([sources] if isinstance(sources, str | os.PathLike) else sources)]


def storage_for(uri: str) -> Storage:
    """The storage that serves a URI: GCS or the disk."""
    if is_remote(uri):
        from podlake.lake.storage.gcs import GcsStorage  # Google's client takes a while to import.

        return GcsStorage()
    return LocalStorage()
