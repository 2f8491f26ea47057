"""Deletes the files that no reader and no running job can need."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from podlake.lake.commits import Log
from podlake.lake.errors import ContentError, NotFoundError
from podlake.lake.layout import Lake
from podlake.lake.log import catalog, leases, logs
from podlake.lake.storage.interface import File, in_parallel
from podlake.lake.upkeep.removal import removed_since

_DRAFT = r"\.[0-9a-f]{8}\.part"
# Only names that podlake gives, so that nothing of a user's is touched if the lake shares a folder with it.
_DATA = re.compile(rf"[0-9a-f]{{16}}\.parquet({_DRAFT})?")
_COMMIT_DRAFT = re.compile(rf".*-[0-9a-f]{{16}}(\.merged)?\.parquet{_DRAFT}")
_CURRENT_DRAFT = re.compile(rf"(\d\d|all)\.parquet{_DRAFT}")
_JOB_NOTE = re.compile(rf"[a-z]+-[0-9a-f]{{16}}\.(json({_DRAFT})?|lease{_DRAFT})")
_CLOCK_TICK_S = 1.0


@dataclass(frozen=True)
class Swept:
    """What a sweep deleted, and what it left."""

    deleted: list[File]
    spared: list[File]  # Unused now, but within the grace period, or perhaps a running job's.
    held_by: File | None  # The lease of a job that began before the grace period and may still run.


def sweep(lake: Lake, grace: timedelta) -> Swept:
    """Delete the unused files, and say which went and which stayed.

    All stays that the lake has needed, or that was written, since the grace period or a running job began.
    """
    with leases.held(lake, "sweep") as own:
        jobs = leases.listed(lake)
    now = next(lease.written_at for lease in jobs if lease.uri == own)  # File times are by the storage's clock.
    expired = [job for job in jobs if job.written_at < now - max(leases.LONGEST_JOB, grace).total_seconds()]
    running = [job for job in jobs if job not in expired and not leases.has_ended(lake, job)]
    cutoff = now - grace.total_seconds()
    held_by = min((job for job in running if job.written_at <= cutoff), key=lambda job: job.written_at, default=None)
    if held_by:
        cutoff = held_by.written_at - _CLOCK_TICK_S

    try:
        in_use, used_since, replaced, replaced_before = _read_logs(lake, cutoff)
    except NotFoundError:  # Another clean-up is deleting commits, and will do the rest too.
        return Swept([], [], held_by)
    unused = [
        file
        for folder, names in (("data", _DATA), ("log", _COMMIT_DRAFT), ("jobs", _JOB_NOTE), ("current", _CURRENT_DRAFT))
        for file in lake.storage.walk(lake.path(folder), names)
        if file.uri not in in_use
    ]
    old = [file for file in unused if file.written_at < cutoff and file.uri not in used_since]
    deleted = [*replaced_before, *old, *expired]
    in_parallel(lake.storage.delete, (file.uri for file in (*replaced_before, *old)))
    for lease in expired:
        leases.release(lake, lease.uri)
    return Swept(deleted, list({*unused, *replaced} - {*deleted}), held_by)


def _read_logs(lake: Lake, cutoff: float) -> tuple[set[str], set[str], list[File], list[File]]:
    """The data in use now, and at any time since the cutoff; the commits that are replaced, and that were by then."""
    in_use: set[str] = set()
    used_since: set[str] = set()
    replaced: list[File] = []
    replaced_before: list[File] = []
    removed = removed_since(lake, cutoff)  # Nothing has read these runs since, though their records were there.
    for kind in logs.KINDS:
        commits = lake.log(kind.table)
        files = commits.files()
        present = commits.snapshot(files)
        past = commits.snapshot([file for file in files if file.written_at <= cutoff], skip_damaged=True)
        replaced += present.replaced
        replaced_before += past.replaced
        if kind.files:
            in_use.update(kind.runs_by_file(kind.live(present.records)))
            used_since.update(kind.runs_by_file(catalog.without_runs(kind.live(past.records), removed)))
            used_since |= _named_in(commits, kind, [file for file in files if file.written_at > cutoff], removed)
    return set(map(lake.path, in_use)), set(map(lake.path, used_since)), replaced, replaced_before


def _named_in(commits: Log, kind: logs.LogKind, files: list[File], removed: set[str]) -> set[str]:
    """The data files that any record of some commits names, unless it is of a `removed` run."""
    names: set[str] = set()

    def note(file: File) -> None:
        # A damaged commit that counts has stopped the sweep by now, so this one is replaced, and no reader opens it.
        with suppress(ContentError):
            names.update(kind.runs_by_file(catalog.without_runs(commits.records_in(file), removed)))

    in_parallel(note, files)
    return names
