"""What podlake needs from a place that holds files."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import BinaryIO, Protocol, TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

# How many requests are made at once. Google's client keeps up to ten connections open.
REQUESTS = 8
# The variable of the environment that names the project which pays for requests to a requester-pays bucket.
BILLING_PROJECT = "PODLAKE_BILLING_PROJECT"


@dataclass(frozen=True)
class File:
    """A file as storage described it at one moment."""

    uri: str
    size: int
    generation: int  # Grows whenever the file is written.
    fingerprint: str  # Stays the same while the content does.
    written_at: float = 0.0  # Seconds from the Unix epoch, by the storage's clock.
    lacks_checksum: bool = False  # Its listing gave none, so the fingerprint changes whenever the file is written.


class Storage(Protocol):
    """A place that holds files. Methods raise `StorageError`, with a message that names the file and the cause."""

    def canonical(self, uri: str) -> str:
        """The one name of a folder, however it was reached."""

    def stat(self, uri: str) -> File | None:
        """Describe a file. None if there is no such file; a folder is not a file."""

    def stat_all(self, uris: Sequence[str]) -> dict[str, File]:
        """Describe those of some files that exist, by URI, in few requests. They must be data files of one lake."""

    def walk(self, uri: str, wanted: re.Pattern[str], suffixes: Sequence[str] = ()) -> Iterator[File]:
        """The files at any depth below a folder whose names match `wanted`.

        If there are `suffixes`, each such name ends in a dot and one of them, in some letter case.
        Storage may use them to send fewer names.
        """

    def glob(self, pattern: str, wanted: re.Pattern[str], suffixes: Sequence[str] = ()) -> Iterator[File]:
        """As `walk`, for all files and folders that match a shell pattern."""

    def children(self, uri: str, wanted: re.Pattern[str]) -> list[File]:
        """The files directly in a folder. Unlike `walk`, this fails rather than leave one out."""

    def read(self, uri: str, generation: int | None = None) -> bytes:
        """A whole file; of the given generation, where storage can tell them apart."""

    def read_range(self, uri: str, start: int, stop: int, generation: int | None = None) -> bytes:
        """A file's bytes from `start` up to `stop`.

        Storage has no checksum for a part of a file, so this verifies none.
        """

    def with_checksum(self, file: File) -> File:
        """A listed file as `stat` describes it. It costs a request only if the file `lacks_checksum`."""

    def holds(self, file: File, content: bytes) -> bool:
        """Whether a listed file has these bytes. It costs no more than `with_checksum`."""

    def create(self, uri: str, replace: bool = False) -> AbstractContextManager[BinaryIO]:
        """Write a file that appears whole when the block ends, and not at all if it fails.

        Without `replace`, a file that is there already is taken to hold the same bytes, and may stay.
        """

    def delete(self, uri: str) -> None:
        """Delete a file. One that is gone already is no error."""


def in_parallel(function: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
    """The results of a function that mostly waits for storage, for each of some items, in their order."""
    with ThreadPoolExecutor(REQUESTS) as pool:
        return list(pool.map(function, items))


def matches(uri: str, pattern: str) -> bool:
    """Whether a file, or a folder above it, matches a shell pattern."""

    def match(parts: list[str], wanted: list[str]) -> bool:
        if not wanted:
            return True
        if wanted[0] == "**":
            return any(match(parts[skip:], wanted[1:]) for skip in range(len(parts) + 1))
        return bool(parts) and fnmatch.fnmatchcase(parts[0], wanted[0]) and match(parts[1:], wanted[1:])

    return match(uri.split("/"), pattern.split("/"))
