"""Rewrites small batches as large ones, ordered by run, with only their live rows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from itertools import groupby

import pyarrow as pa
import pyarrow.compute as pc

from podlake.lake.errors import PodlakeError
from podlake.lake.layout import Lake, batch_file, new_id
from podlake.lake.log.damage import absent, deleted_early, read_rows
from podlake.lake.storage.interface import in_parallel

_BATCH_PROFILES = 1024
_BATCH_BYTES = 64 * 2**20
# Batches are merged in rounds that fit in memory, so that each file is read once.
_ROUND_BATCHES = 8


@dataclass(frozen=True)
class _Version:
    """The part of a live record that merging needs."""

    run_id: str
    version_id: int
    batch_id: int
    batch_bytes: int
    batch_tables: list[str]


def merge_batches(lake: Lake, records: pa.Table, live: pa.Table) -> dict[int, int]:
    """Write the new batches, and give the new `batch_id` of each version that moved.

    Args:
        lake: Where to read and write. Nothing is committed.
        records: The whole profile log.
        live: The records to keep.
    """
    batches: dict[int, list[_Version]] = defaultdict(list)
    for row in live.select([field.name for field in fields(_Version)]).sort_by("run_id").to_pylist():
        batches[row["batch_id"]].append(_Version(**row))
    kept = {(version.batch_id, version.version_id) for batch in batches.values() for version in batch}
    written = zip(records["batch_id"].to_pylist(), records["version_id"].to_pylist(), strict=True)
    # A stale batch holds both live rows and rows that are no longer wanted.
    stale = {batch_id for batch_id, _ in set(written) - kept} & batches.keys()
    chosen = [batch for batch_id, batch in batches.items() if batch_id in stale or _fullness(batch) < 0.5]
    if len(chosen) < 2 and not stale:
        return {}
    moved: dict[int, int] = {}
    for versions in _rounds(chosen):
        moved |= _rewrite(lake, versions)
    new = {batch_file(name, moved[each.version_id]) for batch in chosen for each in batch for name in each.batch_tables}
    if gone := absent(lake, new):
        raise deleted_early(lake, gone, "nothing was merged")
    return moved


def small_batches(live: pa.Table) -> int:
    """How many of the batches of some live records are under half full."""
    sizes = defaultdict(list)  # Every reader asks this, and Arrow's `group_by` takes longer to import than this to run.
    for batch_id, size in zip(live["batch_id"].to_pylist(), live["batch_bytes"].to_pylist(), strict=True):
        sizes[batch_id].append(size or 0)
    return sum(_share(len(batch), sum(batch)) < 0.5 for batch in sizes.values())


def _fullness(versions: list[_Version]) -> float:
    return _share(len(versions), sum(version.batch_bytes for version in versions))


def _share(profiles: int, size: int) -> float:
    """How full a batch of so many profiles and bytes is, by either, where 1 is full."""
    return max(profiles / _BATCH_PROFILES, size / _BATCH_BYTES)


def _rounds(batches: Iterable[list[_Version]]) -> Iterator[list[_Version]]:
    """The versions of whole batches, in groups that are small enough to rewrite in memory."""
    versions: list[_Version] = []
    size = 0
    for batch in batches:
        versions += batch
        size += sum(version.batch_bytes for version in batch)
        if size >= _ROUND_BATCHES * _BATCH_BYTES:
            yield versions
            versions, size = [], 0
    if versions:
        yield versions


def _packed(versions: list[_Version]) -> list[list[_Version]]:
    """Some versions divided into new batches.

    A run stays in one batch where it can. All but the last are half full, so they are not rewritten again.
    """
    batches: list[list[_Version]] = [[]]
    for _, of_run in groupby(sorted(versions, key=lambda version: version.run_id), lambda version: version.run_id):
        run = list(of_run)
        if _fullness(batches[-1]) >= 0.5 and _fullness(batches[-1] + run) > 1:
            batches.append([])
        for version in run:
            if _fullness(batches[-1]) >= 1:
                batches.append([])
            batches[-1].append(version)
    return batches


def _rewrite(lake: Lake, versions: list[_Version]) -> dict[int, int]:
    """Write some versions' small tables as new batches, and give each version's new `batch_id`."""
    batches = {new_id(): batch for batch in _packed(versions)}
    for table in {name for version in versions for name in version.batch_tables}:
        rows = _live_rows(lake, table, [version for version in versions if table in version.batch_tables])
        for batch_id, batch in batches.items():
            lake.write_batch(table, batch_id, _rows_of(rows, batch))
    return {version.version_id: batch_id for batch_id, batch in batches.items() for version in batch}


def _live_rows(lake: Lake, table: str, versions: list[_Version]) -> pa.Table:
    """A table's rows for some versions, read from their batches, without `batch_id`."""
    sources = defaultdict(list)
    for version in versions:
        sources[batch_file(table, version.batch_id)].append(version)
    parts = in_parallel(lambda name: _rows_of(read_rows(lake, name), sources[name]), sources)
    try:
        return pa.concat_tables(parts, promote_options="permissive").drop_columns("batch_id")
    except pa.ArrowException as error:
        raise PodlakeError(f"the files of the table {table} cannot be merged: {error}") from error


def _rows_of(rows: pa.Table, versions: list[_Version]) -> pa.Table:
    return rows.filter(pc.is_in(rows["version_id"], pa.array([version.version_id for version in versions], pa.int64())))
