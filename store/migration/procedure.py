"""The order of a migration, which makes it safe to kill and to run twice at once.

Each batch gets new files and then a commit whose records beat the old ones, so a rerun finds that batch done. Then one
merged commit takes the place of each log's commits, and last the marker changes.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import pyarrow as pa

from podlake.lake.commits import Log, Snapshot
from podlake.lake.errors import PodlakeError, no_lake
from podlake.lake.layout import FORMAT_VERSION, Lake, write_marker
from podlake.lake.log import catalog, leases, logs
from podlake.lake.log.damage import commit_whole
from podlake.lake.migration import own_files
from podlake.lake.migration.batches import has_old_files, migrate_batch
from podlake.lake.migration.old_lake import OldLake, has_checksum, with_content_hashes
from podlake.lake.migration.step_numbers import with_step_numbers
from podlake.lake.storage.interface import in_parallel
from podlake.lake.storage.locations import storage_for
from podlake.schemas import log

_Key = tuple[int, int, int]  # What tells one record of a profile from another.

_LAST_OLD_FORMAT = 2
_REPLAYS = "log/replays"


@dataclass(frozen=True)
class Migration:
    """What a migration found and did."""

    format_before: int  # `FORMAT_VERSION` if there was nothing to do.
    profiles_rewritten: int


def migrate(lake: Lake, before_switch: Callable[[Lake], None]) -> Migration:
    """Bring a lake to the present format. If it has that already, only what an earlier migration left is deleted.

    Args:
        before_switch: Called when all records are current, just before the marker changes. It may be called again.

    Raises:
        PodlakeError: There is no such lake, or a file is damaged. What is done by then stays done.
    """
    if (found := lake.format()) is None:
        raise no_lake(lake.uri)
    rewritten = 0
    if found < FORMAT_VERSION:
        with leases.held(lake, "migrate"):
            rewritten = _migrate(OldLake(lake.uri), before_switch)
    in_parallel(
        lake.storage.delete, [file.uri for file in lake.storage.children(lake.path(_REPLAYS), re.compile(".*"))]
    )
    return Migration(found, rewritten)


def format_by_content(lake: OldLake) -> int:
    """The format to give a sound lake that has lost its marker: the present one, unless it has anything older."""
    for kind in logs.KINDS:
        for commit in lake.log(kind.table).read().commits:
            if not has_checksum(lake.footer(commit.uri.removeprefix(lake.path("")))):
                return _LAST_OLD_FORMAT
    stored = catalog.live(Lake(lake.uri).records(log.PROFILES))
    batches = _by_batch(stored.to_pylist())
    is_old = (
        stored["tool_versions"].null_count
        or any(Lake(lake.uri).records(table)["sequence"].null_count for table in (log.LABELS, log.REMOVALS))
        or any(in_parallel(lambda records: has_old_files(lake, records), batches))
        or any(in_parallel(lambda record: own_files.are_old(lake, record), stored.to_pylist()))
    )
    return _LAST_OLD_FORMAT if is_old else FORMAT_VERSION


def _migrate(lake: OldLake, before_switch: Callable[[Lake], None]) -> int:
    """Migrate the records, merge the logs and change the marker. Gives how many profiles were written again."""
    current: set[_Key] = set()
    rewritten, is_ready = 0, False
    while lake.is_old():  # Another migration may finish first, and any other job may commit meanwhile.
        snapshot = lake.log(log.PROFILES).read()
        live = with_content_hashes(catalog.with_first_names(catalog.live(snapshot.records), snapshot.records))
        if batches := [each for each in _by_batch(live.to_pylist()) if not current.issuperset(map(_key, each))]:
            rewritten += sum(_commit_batch(lake, records, live.schema, current) for records in batches)
            is_ready = False
        elif is_ready:
            write_marker(lake, FORMAT_VERSION)
        else:
            _replace(lake.log(log.PROFILES), snapshot, with_step_numbers(lake, live))
            for kind in (logs.LABELS, logs.REMOVALS, logs.JSON_FILES):
                other = lake.log(kind.table).read()
                _replace(lake.log(kind.table), other, kind.live(other.records))
            before_switch(Lake(lake.uri))
            is_ready = True
    if rewritten and not is_ready:  # The other migration may not have seen this one's last commit.
        before_switch(Lake(lake.uri))
    return rewritten


def _commit_batch(lake: OldLake, records: list[logs.Record], schema: pa.Schema, current: set[_Key]) -> int:
    """Migrate a batch and commit it. Notes its records as `current`, and gives how many were written again."""
    try:
        revised = migrate_batch(lake, records) if lake.is_old() else []
    except PodlakeError:
        if lake.is_old():
            raise
        return 0  # Another migration has finished, and a compaction has deleted the old files.
    if revised and lake.is_old():
        _, error = commit_whole(lake, logs.PROFILES, pa.Table.from_pylist(revised, schema))
        if error:
            raise error
    current.update(map(_key, revised or records))
    return len(revised)


def _replace(commits: Log, old: Snapshot, records: pa.Table) -> None:
    """Merge a log, and delete the old commits at once, since only the migration can read them all."""
    if old.commits:
        commits.merge(old, records)
        in_parallel(storage_for(commits.uri).delete, [file.uri for file in (*old.replaced, *old.commits)])


def _by_batch(records: Iterable[logs.Record]) -> list[list[logs.Record]]:
    batches = defaultdict(list)
    for record in records:
        batches[record["batch_id"]].append(record)
    return list(batches.values())


def _key(record: logs.Record) -> _Key:
    return record["version_id"], record["revision"], record["batch_id"]
