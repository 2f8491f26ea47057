"""Stores the tables of one version of a profile."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from podlake.lake import Lake, PodlakeError
from podlake.lake.layout import new_id, own_file
from podlake.lake.storage.interface import in_parallel
from podlake.lake.storage.parquet import as_parquet
from podlake.schemas import Table, log
from podlake.transforms.decode.problems import Problem, internal_error
from podlake.transforms.numeric.arrays import to_arrow
from podlake.transforms.write import ipc


class Writer:
    """Stores a profile's own tables in the lake, and keeps the small ones as bytes for a batch.

    A small profile's files cost more in waits for storage than in bytes. If it `is_small`, they are therefore held
    until `finish` writes them all at once.
    """

    def __init__(self, lake: Lake, run_id: str, *, is_small: bool) -> None:
        self._lake, self._run_id, self._is_small = lake, run_id, is_small
        self._held: dict[str, bytes] = {}
        self.version_id = new_id()
        self.own_tables: list[str] = []
        self.small_tables: dict[str, bytes] = {}

    def store(self, name: str, is_own_file: bool, chunks: Iterable[pa.Table]) -> None:
        """Store rows as a file, marked with the version's id, or as bytes for a batch. Without rows, do nothing."""
        filled = filter(len, chunks)
        if not is_own_file:
            if parts := list(filled):
                self.small_tables[name] = ipc.pack(pa.concat_tables(parts))
            return
        stamped, file = map(self._stamp, filled), own_file(name, self._run_id, self.version_id)
        if not self._is_small:
            if self._lake.write(file, stamped):
                self.own_tables.append(name)
        elif (first := next(stamped, None)) is not None:
            self._held[file] = as_parquet(file, first, stamped)
            self.own_tables.append(name)

    def add(self, table: Table, chunks: Iterable[pa.Table]) -> None:
        """Store a declared table's rows in the way that it asks for."""
        # The rows of several profiles share a batch's file, so their types must be exactly the declared ones.
        self.store(table.name, table.per_profile, chunks if table.per_profile else map(table.exactly, chunks))

    def attempt(self, table: Table, chunks: Iterable[pa.Table]) -> list[Problem]:
        """Add a table, or give the problem that lost its rows. A lake that cannot be written stops the job."""
        try:
            self.add(table, chunks)
        except PodlakeError:
            raise
        except Exception as error:
            return [internal_error(f"writing {table.name}", error)]
        return []

    def finish(self) -> None:
        """Write the files that are held."""
        in_parallel(self._write_held, self._held)

    def _write_held(self, name: str) -> None:
        with self._lake.storage.create(self._lake.path(name)) as file:
            file.write(self._held[name])

    def _stamp(self, rows: pa.Table) -> pa.Table:
        """The rows with the version's id as their first column. It admits NULL if the next one does."""
        stamp = pa.field(log.VERSION_ID.name, log.VERSION_ID.type, rows.field(0).nullable)
        return rows.add_column(0, stamp, to_arrow(np.full(len(rows), self.version_id, np.int64)))
