"""A log: a folder of commits, each a Parquet file of records. A merged commit stands for those that it names."""

from __future__ import annotations

import functools
import json
import logging
import re
import secrets
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

import pyarrow as pa

from podlake.lake.errors import ContentError, NotFoundError, damaged
from podlake.lake.storage.interface import File, in_parallel
from podlake.lake.storage.locations import storage_for
from podlake.lake.storage.parquet import read_parquet, write_parquet
from podlake.schemas import Table

_Result = TypeVar("_Result")

_log = logging.getLogger(__name__)
_PARQUET = re.compile(r"[^.].*\.parquet", re.DOTALL)
_COMMIT = re.compile(r"\d{8}T\d{6}Z-[0-9a-f]{16}(\.merged)?\.parquet")
_MERGED = ".merged.parquet"
_REPLACES = "podlake.replaces"
_LOOKS = 5
# Every commit has the first columns of its table. A column that is added later reads as NULL where it is missing.
_REQUIRED_COLUMNS = 3


@dataclass(frozen=True)
class Snapshot:
    """A log's records at one moment, and its files.

    `records` also has the columns that a later podlake added, so that a merge keeps them.
    """

    records: pa.Table
    commits: list[File]  # Where the records come from.
    replaced: list[File]  # Still there, but a merged commit stands for them.


@dataclass(frozen=True)
class Inspection:
    """What can be read of a log, and what cannot."""

    snapshot: Snapshot
    damaged: dict[File, str]  # With the cause.
    strays: list[File]  # Parquet files that bear no commit's name.


@dataclass(frozen=True)
class _Commit:
    """One file's records, and the names of the commits that it stands for."""

    records: pa.Table
    replaces: frozenset[str]


@dataclass(frozen=True)
class Log:
    """The commits in the folder `uri`, whose records are rows of `table`."""

    uri: str
    table: Table

    def add(self, records: pa.Table) -> None:
        """Write some records as a new commit."""
        self._write(".parquet", records, {})

    def merge(self, old: Snapshot, records: pa.Table) -> None:
        """Put records in the place of a snapshot's, in one step. Commits that came since then stay."""
        names = [_name(file) for file in (*old.commits, *old.replaced)]
        self._write(_MERGED, records, {_REPLACES: json.dumps(names)})

    def files(self) -> list[File]:
        """The commits in the folder now, including those that a merged one has replaced."""
        commits, strays = self._list()
        for stray in strays:
            _warn_once(f"{stray.uri}: ignored, since it is no commit; `podlake verify --repair` sets it aside")
        return commits

    def read(self) -> Snapshot:
        """The log as it is now. It is listed again if a commit vanishes meanwhile."""
        return _until_settled(lambda: self.snapshot(self.files()))

    def snapshot(self, files: list[File], *, skip_damaged: bool = False) -> Snapshot:
        """The log as it would be if it had only these files. A damaged one raises, or else counts as empty."""
        known = dict(_last_read(self.uri))

        def read(file: File) -> _Commit:
            try:
                return known.get(file) or known.setdefault(file, self._read(file))
            except ContentError as cause:
                if skip_damaged:
                    return self._nothing()
                raise damaged(file.uri, cause) from cause

        snapshot = self._snapshot(files, read)
        _last_read(self.uri).clear()
        _last_read(self.uri).update((file, known[file]) for file in snapshot.commits if file in known)
        return snapshot

    def records_in(self, file: File) -> pa.Table:
        """The records of one commit, replaced or not. Raises `ContentError` if it is damaged."""
        return self._joined([(_last_read(self.uri).get(file) or self._read(file)).records])

    def inspect(self) -> Inspection:
        """Read the log afresh, and pass over the damaged commits. What one of them stood for counts again."""
        return _until_settled(self._inspect)

    def _inspect(self) -> Inspection:
        faults: dict[File, str] = {}

        @functools.cache
        def read(file: File) -> _Commit:
            try:
                return self._read(file)
            except ContentError as cause:
                faults[file] = str(cause)
                return self._nothing()

        commits, strays = self._list()
        return Inspection(self._snapshot(commits, read), faults, strays)

    def _list(self) -> tuple[list[File], list[File]]:
        """The folder's commits, and its other Parquet files."""
        files = storage_for(self.uri).children(self.uri, _PARQUET)
        strays = [file for file in files if not _COMMIT.fullmatch(_name(file))]
        return [file for file in files if file not in strays], strays

    def _snapshot(self, files: list[File], read: Callable[[File], _Commit]) -> Snapshot:
        """The log that some files make. `read` may be called twice for a file."""
        replaced: set[str] = set()
        # Merged commits first, from the newest, so that nothing is fetched which one of them replaces.
        for file in sorted(files, key=lambda file: file.written_at, reverse=True):
            if file.uri.endswith(_MERGED) and _name(file) not in replaced:
                replaced |= read(file).replaces
        counted = [file for file in files if _name(file) not in replaced]
        records = self._joined(commit.records for commit in in_parallel(read, counted))
        return Snapshot(records, counted, [file for file in files if _name(file) in replaced])

    def _joined(self, tables: Iterable[pa.Table]) -> pa.Table:
        """Some commits' records as one table, with all the columns that any of them has."""
        return pa.concat_tables([self.table.schema.empty_table(), *tables], promote_options="permissive")

    def _nothing(self) -> _Commit:
        return _Commit(self.table.schema.empty_table(), frozenset())

    def _read(self, file: File) -> _Commit:
        """One commit. Raises `ContentError` if it is damaged, or holds something else."""
        records, notes = self._decode(self._in_lake(_name(file)), storage_for(file.uri).read(file.uri))
        try:
            records.select(self.table.schema.names[:_REQUIRED_COLUMNS])
            self._joined([records]).validate(full=True)
            return _Commit(records, frozenset(json.loads(notes.get(_REPLACES.encode(), b"[]"))))
        except (pa.ArrowException, KeyError, TypeError, ValueError) as error:
            raise ContentError(f"its rows are no records of {self.table.name}") from error

    def _decode(self, name: str, content: bytes) -> tuple[pa.Table, Mapping[bytes, bytes]]:
        """The rows and the notes of a commit, given its name within the lake."""
        return read_parquet(name, content)

    def _write(self, suffix: str, records: pa.Table, notes: dict[str, str]) -> None:
        """Write a commit under a new name that starts with the time. `notes` go into its Parquet metadata."""
        name = f"{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{secrets.token_hex(8)}{suffix}"
        with storage_for(self.uri).create(f"{self.uri}/{name}") as file:
            write_parquet(file, self._in_lake(name), records, (), notes)

    def _in_lake(self, name: str) -> str:
        return f"log/{self.table.name}/{name}"


def _until_settled(look: Callable[[], _Result]) -> _Result:
    """Look at a log, and again if a commit vanishes meanwhile."""
    for _ in range(_LOOKS - 1):
        with suppress(NotFoundError):  # A clean-up deleted a commit, so there is a merged one by now.
            return look()
    return look()


@functools.lru_cache(maxsize=8)
def _last_read(uri: str) -> dict[File, _Commit]:
    """The commits that this process last read from a log, as a cache for the caller to update.

    A commit never changes, so a process that keeps returning to a log fetches only the new ones.
    """
    return {}


@functools.cache
def _warn_once(message: str) -> None:
    _log.warning("%s", message)


def _name(file: File) -> str:
    return file.uri.rpartition("/")[2]
