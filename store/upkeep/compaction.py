"""Keeps a lake quick to read and no larger than it must be. It needs no Beam: it reads only small tables."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc

from podlake.lake.commits import Snapshot
from podlake.lake.errors import StorageError
from podlake.lake.layout import Lake
from podlake.lake.log import answers, catalog, leases, logs
from podlake.lake.upkeep import expiry
from podlake.lake.upkeep.merging import merge_batches, small_batches
from podlake.lake.upkeep.removal import removed_since
from podlake.lake.upkeep.sweeping import sweep
from podlake.schemas import events, log

GRACE = timedelta(days=1)

# With this many commits in a log, or small batches, a query opens several times the files that it needs.
_TOO_MANY = 20

_RAW = frozenset(table.name for table in events.TABLES)


@dataclass(frozen=True)
class Compaction:
    """What a compaction merged, dropped, deleted and spared."""

    commits_merged: int
    batches_before: int
    batches_after: int
    events_dropped: int  # Profiles that lost their raw events.
    files_deleted: int
    bytes_deleted: int
    files_spared: int  # Unused, but left for a later compaction.
    bytes_spared: int
    held_by: str | None  # The lease of a job that may still run, if it kept more than the grace period would.
    profiles_expired: int = 0


def compact(
    target: Lake, grace: timedelta, keep_events: timedelta | None, keep_summaries: timedelta | None = None
) -> Compaction:
    """Merge small files and commits, and delete what is unused. `podlake.pipelines.compact` describes the arguments."""
    try:
        with leases.held(target, "compact") as own:
            now = next(lease.written_at for lease in leases.listed(target) if lease.uri == own)
            removed = removed_since(target, now - grace.total_seconds())
            before, after, aged, merged = _merge_profiles(target, removed, keep_events, keep_summaries)
            merged += _merge_answers(target) + _merge_other_logs(target)
    except StorageError:
        sweep(target, grace)  # On a full disk, this is what makes room for the next try.
        raise
    swept = sweep(target, grace)
    return Compaction(
        commits_merged=merged,
        batches_before=len(pc.unique(before["batch_id"])),
        batches_after=len(pc.unique(after["batch_id"])),
        events_dropped=aged,
        files_deleted=len(swept.deleted),
        bytes_deleted=sum(file.size for file in swept.deleted),
        files_spared=len(swept.spared),
        bytes_spared=sum(file.size for file in swept.spared),
        held_by=swept.held_by.uri if swept.held_by else None,
        profiles_expired=len(before) - len(after),
    )


def needs_compacting(profiles: Snapshot) -> bool:
    """Whether a lake with this log of profiles has so many commits or small batches that its queries suffer."""
    if len(profiles.commits) >= _TOO_MANY:
        return True
    return small_batches(catalog.unexpired(catalog.live(profiles.records))) >= _TOO_MANY


def _merge_profiles(
    lake: Lake, removed: set[str], keep_events: timedelta | None, keep_summaries: timedelta | None
) -> tuple[pa.Table, pa.Table, int, int]:
    """Merge the small batches and the log of profiles, and drop the `removed` runs, old captures and old raw events.

    Gives the unexpired records before and after, how many of them lost their events, and how many commits were merged.
    """
    old = lake.log(log.PROFILES).read()
    before = catalog.live(catalog.without_runs(old.records, removed))
    ending = {} if keep_summaries is None else expiry.expiring(lake, old.records, log.now() - keep_summaries)
    records = expiry.expired(before, ending)
    kept = catalog.unexpired(records)
    moved = merge_batches(lake, old.records, kept)
    aged = set() if keep_events is None else _recorded_before(kept, log.now() - keep_events)
    if not (moved or aged or ending) and len(old.commits) < 2 and len(before) == len(old.records):
        return kept, kept, 0, 0
    after = _revised(catalog.with_first_names(records, old.records), moved, aged)
    lake.log(log.PROFILES).merge(old, after)
    if restored := removed and removed - catalog.removed_runs(lake).keys():  # By an undo that came meanwhile.
        lake.commit(log.PROFILES, old.records.filter(pc.is_in(old.records["run_id"], pa.array(restored))))
    return catalog.unexpired(before), catalog.unexpired(after), len(aged), len(old.commits)


def _recorded_before(profiles: pa.Table, cutoff: datetime) -> set[int]:
    """The versions from before a time that still have raw events."""
    rows = profiles.filter(pc.less(expiry.recorded_at(profiles), cutoff)).select(["version_id", "own_tables"])
    return {row["version_id"] for row in rows.to_pylist() if _RAW.intersection(row["own_tables"])}


def _revised(profiles: pa.Table, moved: dict[int, int], aged: set[int]) -> pa.Table:
    """The records, sorted, with the new batch of each `moved` version and without the raw events of the `aged`."""
    rows, now = profiles.to_pylist(), log.now()
    for row in rows:
        version_id = row["version_id"]
        row["revision"] += version_id in moved or version_id in aged
        row["batch_id"] = moved.get(version_id, row["batch_id"])
        if version_id in aged:
            row["own_tables"] = [name for name in row["own_tables"] if name not in _RAW]
            row["events_dropped_at"] = now
    ordered = [(name, "ascending") for name in ("run_id", "folder", "host")]
    return pa.Table.from_pylist(rows, profiles.schema).sort_by(ordered)


def _merge_answers(lake: Lake) -> int:
    """Merge the small batches and the log of answers, drop those that no longer count, and give the commits merged."""
    old = lake.log(logs.ANSWERS.table).read()
    kept = _wanted_answers(lake, old.records)  # The profiles are read second, so answers that they lack are outdated.
    moved = merge_batches(lake, old.records, kept)
    if not moved and len(old.commits) < 2 and len(kept) == len(old.records):
        return 0
    rows = kept.to_pylist()
    for row in (row for row in rows if row["version_id"] in moved):
        row |= {"batch_id": moved[row["version_id"]], "revision": row["revision"] + 1}
    lake.log(logs.ANSWERS.table).merge(old, pa.Table.from_pylist(rows, kept.schema))
    return len(old.commits)


def _wanted_answers(lake: Lake, records: pa.Table) -> pa.Table:
    """The answers of the live captures, and those of the removed runs that can still be restored."""
    profiles = lake.records(log.PROFILES)
    shown = catalog.catalog(lake, records=profiles)
    removals = catalog.of_runs(catalog.live_removals(lake.records(log.REMOVALS)), profiles["run_id"].to_pylist())
    hidden = catalog.removed_in(removals).keys() - set(pc.unique(shown["run_id"]).to_pylist())
    live = answers.live(records, answers.captures(shown, catalog.labels(lake, shown))).select(records.column_names)
    return pa.concat_tables([live, answers.newest(catalog.of_runs(records, hidden))])


def _merge_other_logs(lake: Lake) -> int:
    """Merge the logs whose records name no files, and give how many commits were merged."""
    merged = 0
    for kind in (kind for kind in logs.KINDS if not kind.files):
        if len((old := lake.log(kind.table).read()).commits) > 1:
            lake.log(kind.table).merge(old, kind.live(old.records))
            merged += len(old.commits)
    return merged
