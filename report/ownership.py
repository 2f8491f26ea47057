"""Tells podlake's own outputs from other people's files, which no `--out` may replace.

An output is known by its content, so it needs no record beside it and can be moved or copied.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable

from podlake.lake import PodlakeError
from podlake.lake.storage.interface import File, in_parallel
from podlake.lake.storage.locations import is_remote, storage_for


def not_ours(uri: str, why: str = "podlake did not write this") -> PodlakeError:
    """The error for a file that is in an output's way."""
    return PodlakeError(f"{uri}: {why}, so it is not replaced; move it, or choose another --out")


def require_own(uris: Iterable[str], is_own: Callable[[File], bool]) -> None:
    """Raise `PodlakeError` unless each place is free, or has an empty file or one that `is_own`."""

    def check(uri: str) -> None:
        if file := storage_for(uri).stat(uri):
            if file.size and not is_own(file):
                raise not_ours(uri)
        elif not is_remote(uri) and os.path.lexists(uri):
            raise not_ours(uri, "this is no plain file")

    in_parallel(check, uris)


def part_of(file: File, start: int, stop: int) -> bytes:
    """A file's bytes from `start` up to `stop`, or as many of them as it has."""
    start, stop = max(start, 0), min(stop, file.size)
    return storage_for(file.uri).read_range(file.uri, start, stop) if start < stop else b""
