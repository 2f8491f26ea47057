"""Keeps damage from spreading: reads that name what a bad file touches, and commits that check their files."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import pyarrow as pa

from podlake.lake.errors import ContentError, NotFoundError, PodlakeError, StorageError, damaged
from podlake.lake.layout import Lake, table_of
from podlake.lake.log import catalog, logs
from podlake.lake.storage import checksums
from podlake.lake.storage.parquet import read_parquet

MISSING = "it is missing"

_CHECKED_BYTES = 16 * 2**20  # Of one table, as a connection opens. More would slow the queries that read little of it.


def read_rows(lake: Lake, name: str) -> pa.Table:
    """The rows of a data file that a record names. If it is lost or damaged, the error names its runs."""
    try:
        return read_parquet(name, lake.storage.read(lake.path(name)))[0]
    except (ContentError, NotFoundError) as error:
        raise explain(lake, name, error) from error


def explain(lake: Lake, name: str, error: ContentError | NotFoundError) -> PodlakeError:
    """The error to show for a data file that is lost or damaged. It reads the logs, to name the file's runs."""
    run_ids: set[str] = set()
    for kind in (kind for kind in logs.KINDS if kind.files):
        run_ids.update(kind.runs_by_file(kind.live(lake.records(kind.table))).get(name, ()))
    if not run_ids and isinstance(error, NotFoundError):
        return StorageError(f"{lake.path(name)}: a compaction has deleted it since the lake was opened; try again")
    names = catalog.run_names(lake.records(logs.PROFILES.table), catalog.removed_runs(lake))
    cause = MISSING if isinstance(error, NotFoundError) else error
    return damaged(lake.path(name), cause, sorted({names.get(run_id, run_id) for run_id in run_ids}))


def damaged_tables(lake: Lake, tables: Iterable[Sequence[str]]) -> dict[str, str]:
    """Check the files of some tables quickly, and give an error's message for each table that has a bad one.

    Every file must be there. Those of a table that is not large must also match their checksums.
    """
    found = {}
    for names in tables:
        uris = list(map(lake.path, names))
        files = lake.storage.stat_all(uris)
        is_small = sum(file.size for file in files.values()) <= _CHECKED_BYTES
        for name, uri in zip(names, uris, strict=True):
            if (is_small or uri not in files) and (error := fault_of(lake, name)):
                found[table_of(name)] = str(error)
                break
    return found


def fault_of(lake: Lake, name: str) -> PodlakeError | None:
    """The error to show for a data file, if it is missing or fails its checksum."""
    try:
        checksums.check_whole(name, lake.storage.read(lake.path(name)))
    except (ContentError, NotFoundError) as error:
        return explain(lake, name, error)
    return None


def absent(lake: Lake, names: Iterable[str]) -> set[str]:
    """Those of some names within the lake that no file bears."""
    uris = {lake.path(name): name for name in names}
    return {uris[uri] for uri in uris.keys() - lake.storage.stat_all(list(uris)).keys()}


def commit_whole(lake: Lake, kind: logs.LogKind, records: pa.Table) -> tuple[pa.Table, StorageError | None]:
    """Commit the records whose files are all there. Gives those, and an error about any others."""
    error = None
    if kind.files and (gone := absent(lake, kind.runs_by_file(records))):
        rows = records.select(kind.files.columns).to_pylist()
        records = records.filter(pa.array(gone.isdisjoint(kind.files.names(row)) for row in rows))
        error = deleted_early(lake, gone, f"{len(rows) - len(records):,} of {len(rows):,} results were not committed")
    lake.commit(kind.table, records)
    return records, error


def deleted_early(lake: Lake, names: set[str], outcome: str) -> StorageError:
    """The error of a job some of whose files were deleted before it could commit them."""
    return StorageError(
        f"{lake.path(min(names))}: deleted while this job ran, so {outcome}; "
        "run it again, and give `podlake compact` a longer --grace"
    )
