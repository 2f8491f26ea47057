"""What a connection shows of a lake: some live profiles, with their labels and their captures' answers."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TypeVar

import pyarrow as pa

from podlake.lake import Lake
from podlake.lake.log import answers, catalog
from podlake.schemas.answers import ANSWERS
from podlake.schemas.table import OWN_PREFIX
from podlake.sql import not_computed
from podlake.sql.files import TableFiles

_Key = TypeVar("_Key")

# As much as podlake's own commands work on at once. The bytes are those of small tables, as they are in memory.
_PART_PROFILES, _PART_BYTES = 1500, 128 * 2**20


class Contents:
    """Some rows of a lake's catalog. The logs of labels and answers are read once, when they are first needed."""

    def __init__(self, lake: Lake, profiles: pa.Table, labels: pa.Table | None = None) -> None:
        self.lake = lake
        self.profiles = (
            profiles if "not_computed" in profiles.column_names else not_computed.with_missing_tools(profiles)
        )
        if labels is not None:
            self.labels = labels

    @cached_property
    def labels(self) -> pa.Table:
        """The value of each label of each run."""
        return catalog.labels(self.lake, self.profiles)

    @cached_property
    def captures(self) -> list[answers.Capture]:
        """The captures that have a readable profile."""
        return answers.captures(self.profiles, self.labels)

    @cached_property
    def answers(self) -> pa.Table:
        """The record of each of those captures that has answers, with its `run` and `capture`."""
        return answers.live(self._records, self.captures)

    @cached_property
    def filled(self) -> set[str]:
        """The private view of each stored table that has rows, of the profiles or of their answers."""
        names = TableFiles(self.profiles, "folder_id").tables | TableFiles(self.answers, "run_id").tables
        return {f"_{name.removeprefix(OWN_PREFIX)}" for name in names}

    @cached_property
    def fingerprint(self) -> bytes:
        """A hash of the profiles' records, their runs' labels and their answers' records, which name all the rest."""
        labels = catalog.of_runs(self.labels, self.profiles["run_id"].unique().to_pylist())
        rows = (sorted(map(ascii, table.to_pylist())) for table in (self.profiles, labels, self.answers))
        return hashlib.sha256(ascii(list(rows)).encode()).digest()

    @cached_property
    def _records(self) -> pa.Table:
        return self.lake.records(ANSWERS)

    def part(self, profiles: pa.Table) -> Contents:
        """The contents of some whole captures among these profiles, as of the same moment."""
        part = Contents(self.lake, profiles, self.labels)
        part._records = self._records
        return part

    def parts(self, groups: Iterable[tuple[_Key, list[int]]]) -> Iterator[tuple[list[_Key], Contents]]:
        """Join some groups of profiles, each a key and its rows, into parts that fit in memory. No group is split."""
        sizes = self.profiles["batch_bytes"].fill_null(0).to_pylist()
        keys: list[_Key] = []
        rows: list[int] = []
        size = 0
        for key, own in groups:
            own_size = sum(sizes[row] for row in own)
            if keys and (len(rows) + len(own) > _PART_PROFILES or size + own_size > _PART_BYTES):
                yield keys, self._taken(rows)
                keys, rows, size = [], [], 0
            keys, rows, size = [*keys, key], rows + own, size + own_size
        if keys:
            yield keys, self._taken(rows)

    def _taken(self, rows: list[int]) -> Contents:
        return self if len(rows) == len(self.profiles) else self.part(self.profiles.take(pa.array(rows, pa.int64())))
