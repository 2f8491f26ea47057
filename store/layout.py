"""Where a lake keeps its files. `docs/lake.md` describes the format."""

from __future__ import annotations

import json
import os
import secrets
import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import pyarrow as pa

from podlake.lake.commits import Log
from podlake.lake.errors import ContentError, PodlakeError, damaged, no_lake
from podlake.lake.storage.interface import BILLING_PROJECT, Storage
from podlake.lake.storage.locations import absolute, storage_for
from podlake.lake.storage.parquet import read_parquet, row_groups, write_parquet
from podlake.schemas import Table
from podlake.schemas.log import BATCH_ID

FORMAT_VERSION = 3

MARKER = "podlake.json"

_GROUP_ROWS = 2**14


def default_location() -> str:
    """Where the lake is if none is named: `$PODLAKE_LAKE`, then `./lake`."""
    return os.environ.get("PODLAKE_LAKE") or "lake"


def new_id() -> int:
    """A random id of 63 bits.

    It names one attempt to write, so that a retry or a second job never touches another's files.
    """
    return secrets.randbits(63)


def own_file(table: str, run_id: str, version_id: int) -> str:
    """The name within the lake of the file that holds a table's rows for one version of a profile."""
    return f"data/{table}/{run_id}/{version_id:016x}.parquet"


def batch_file(table: str, batch_id: int) -> str:
    """The name within the lake of the file that holds a table's rows for a whole batch."""
    return f"data/{table}/{batch_id:016x}.parquet"


def table_of(name: str) -> str:
    """The table that a data file belongs to, given its name within the lake."""
    return name.split("/")[1]


def run_of(name: str) -> str | None:
    """The `run_id` in the name of a profile's own file; None for the file of a batch."""
    parts = name.split("/")
    return parts[2] if len(parts) > 3 else None


@dataclass(frozen=True)
class Lake:
    """A lake's location. It stores only relative names, so it can be moved or copied whole."""

    uri: str

    @classmethod
    def at(cls, location: str | os.PathLike[str] | None = None) -> Lake:
        """The lake at a location, which need not exist yet; by default `$PODLAKE_LAKE`, then `./lake`."""
        return cls(absolute(location or default_location()))

    def __reduce__(self) -> tuple[Callable[[str, str | None], Lake], tuple[str, str | None]]:
        """A lake that is sent to a job's worker takes the billing project along, for the dumps' buckets too."""
        return _on_a_worker, (self.uri, os.environ.get(BILLING_PROJECT))

    @property
    def storage(self) -> Storage:
        """The storage that holds the lake's files."""
        return storage_for(self.uri)

    def path(self, name: str) -> str:
        """The URI of a name within the lake."""
        return f"{self.uri}/{name}"

    def exists(self) -> bool:
        """Whether there is a lake here. Raises if its format is newer than this podlake's."""
        return self.format() is not None

    def format(self) -> int | None:
        """The lake's format; None if there is no lake. Raises if it is newer than this podlake's."""
        marker = self.path(MARKER)
        if self.storage.stat(marker) is None:
            return None
        try:
            version = int(json.loads(self.storage.read(marker))["format"])
        except (ValueError, KeyError, TypeError, OverflowError):
            cause = ContentError("it does not state the lake's format")
            raise damaged(marker, cause) from cause
        if version > FORMAT_VERSION:
            raise PodlakeError(
                f"{self.uri} has format {version} and this podlake reads up to {FORMAT_VERSION}; upgrade podlake"
            )
        return version

    def is_old(self) -> bool:
        """Whether there is a lake here that must be migrated before it is read."""
        return (found := self.format()) is not None and found < FORMAT_VERSION

    def require(self) -> Lake:
        """This lake. Raises `NotFoundError` if it does not exist, and `PodlakeError` if it must be migrated."""
        if (found := self.format()) is None:
            raise no_lake(self.uri)
        if found < FORMAT_VERSION:
            raise PodlakeError(
                f"{self.uri} has format {found} and this podlake reads {FORMAT_VERSION}; "
                f"run `podlake migrate --lake {shlex.quote(self.uri)}`"
            )
        return self

    def create(self) -> Lake:
        """Make the lake unless it exists."""
        if not self.exists():
            write_marker(self, FORMAT_VERSION, replace=False)
        return self

    def write(self, name: str, chunks: Iterable[pa.Table]) -> bool:
        """Write one file, a row group for each chunk. Without rows, write nothing and return False."""
        filled = filter(len, chunks)
        if (first := next(filled, None)) is None:
            return False
        with self.storage.create(self.path(name)) as file:
            write_parquet(file, name, first, filled)
        return True

    def write_batch(self, table: str, batch_id: int, rows: pa.Table) -> None:
        """Write a small table's rows, which have a `run_id`, so that a reader of one run can skip the others'."""
        ordered = rows.sort_by("run_id").add_column(0, BATCH_ID.name, pa.repeat(pa.scalar(batch_id), len(rows)))
        self.write(batch_file(table, batch_id), row_groups(ordered, _GROUP_ROWS))

    def read(self, name: str) -> pa.Table:
        """The rows of a Parquet file, given its name within the lake. They are checked against its checksum."""
        try:
            return read_parquet(name, self.storage.read(self.path(name)))[0]
        except ContentError as cause:
            raise damaged(self.path(name), cause) from cause

    def log(self, table: Table) -> Log:
        """The log that holds one kind of record."""
        return Log(self.path(f"log/{table.name}"), table)

    def commit(self, log: Table, records: pa.Table) -> None:
        """Add records to the log in one step. This is what makes written files visible."""
        if len(records):
            self.log(log).add(records)

    def records(self, log: Table) -> pa.Table:
        """Every committed record of one kind, live or not."""
        return self.log(log).read().records.select(log.schema.names)


def write_marker(lake: Lake, version: int, *, replace: bool = True) -> None:
    """Write the file that states a lake's format."""
    with lake.storage.create(lake.path(MARKER), replace=replace) as file:
        file.write(json.dumps({"format": version}).encode() + b"\n")


def _on_a_worker(uri: str, billing_project: str | None) -> Lake:
    if billing_project:
        os.environ[BILLING_PROJECT] = billing_project
    return Lake(uri)
