"""Checks every file that a lake needs."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

from podlake.lake.commits import Inspection
from podlake.lake.errors import ContentError, NotFoundError, PodlakeError, no_lake
from podlake.lake.layout import MARKER, Lake, run_of, write_marker
from podlake.lake.log import catalog, logs
from podlake.lake.log.damage import MISSING
from podlake.lake.migration.old_lake import OldLake, check_old_file, readable
from podlake.lake.migration.procedure import format_by_content
from podlake.lake.storage import checksums
from podlake.lake.storage.interface import File, in_parallel
from podlake.lake.storage.locations import is_remote
from podlake.lake.storage.ranges import WHOLE_BYTES, whole_or_in_ranges
from podlake.lake.upkeep.repair import set_aside
from podlake.schemas import log

_PARQUET = re.compile(r"[0-9a-f]{16}\.parquet")


@dataclass(frozen=True)
class Damage:
    """A file that is lost, changed or out of place."""

    name: str  # Within the lake.
    cause: str
    runs: list[str]  # The runs that it touches, by name; by id where the name went with a commit.
    effect: str | None = None  # For a commit: what follows from setting it aside.


@dataclass(frozen=True)
class Verification:
    """What was checked, and what was found."""

    files: int
    bytes_read: int
    without_checksum: int  # In a lake that has yet to be migrated, the data files that could only be decoded.
    damage: list[Damage]
    sources: list[str]  # The folders of the runs that are touched, as far as they are known.


def verify(lake: str | os.PathLike[str] | None = None, *, repair: bool = False) -> Verification:
    """Read every commit and data file that a lake needs, and say which are damaged. Other jobs can go on meanwhile.

    It also takes a lake of an earlier format, whose damage would stop its migration.

    Args:
        lake: A folder or `gs://` prefix; by default `$PODLAKE_LAKE`, then `./lake`.
        repair: Set the damaged files aside, so that the rest answers and the next ingest reads those dumps again.

    Raises:
        PodlakeError: There is no such lake, or storage failed, which says nothing about the files.
    """
    target = Lake.at(lake)
    bad_marker = _marker_damage(target)
    target = OldLake(target.uri) if bad_marker else readable(target)  # Without a marker, it may have any format.
    found = _inspect(target)
    named = list(_live_files(found))
    files = target.storage.stat_all(list(map(target.path, named)))
    results = in_parallel(lambda name: _check(target, name, files.get(target.path(name))), named)
    touched = {}
    if faults := {name: result for name, result in zip(named, results, strict=True) if isinstance(result, str)}:
        found = _inspect(target)  # What was replaced and deleted during the check is no loss.
        touched = {name: set(run_ids) for name, run_ids in _live_files(found).items() if name in faults}
    orphaned = _runs_with_unnamed_files(target, found) if found[logs.PROFILES].damaged else set()

    profiles = found[logs.PROFILES].snapshot.records
    names = catalog.run_names(profiles, catalog.removed_in(found[logs.REMOVALS].snapshot.records))
    damage = [*bad_marker, *_log_damage(target, found, _named(orphaned, names))]
    damage += [Damage(name, faults[name], _named(run_ids, names)) for name, run_ids in sorted(touched.items())]
    if repair:
        set_aside(target, found, set(touched))
        if bad_marker:
            write_marker(target, format_by_content(OldLake(target.uri)))

    commits = [file for each in found.values() for file in each.snapshot.commits]
    run_ids = orphaned.union(*touched.values())
    return Verification(
        files=len(named) + len(commits),
        bytes_read=sum(file.size for file in (*files.values(), *commits)),
        without_checksum=results.count(False),
        damage=damage,
        sources=sorted(uri for run_id, (_, uri) in catalog.first_names(profiles).items() if run_id in run_ids),
    )


def _named(run_ids: Iterable[str], names: Mapping[str, str]) -> list[str]:
    return sorted({names.get(run_id, run_id) for run_id in run_ids})


def _marker_damage(lake: Lake) -> list[Damage]:
    """The damage to the file that states the lake's format, if any. Raises if there is no lake, or a newer one."""
    try:
        if not lake.exists():
            if not lake.log(log.PROFILES).files():
                raise no_lake(lake.uri)
            return [Damage(MARKER, MISSING, [])]
    except PodlakeError as error:
        if not isinstance(error.__cause__, ContentError):
            raise
        return [Damage(MARKER, str(error.__cause__), [])]
    return []


def _inspect(lake: Lake) -> dict[logs.LogKind, Inspection]:
    """What can be read of each log."""
    return {kind: lake.log(kind.table).inspect() for kind in logs.KINDS}


def _live_files(found: Mapping[logs.LogKind, Inspection]) -> dict[str, list[str]]:
    """The data files that live records name, each with the ids of its runs."""
    files: dict[str, list[str]] = {}
    for kind, each in found.items():
        files |= kind.runs_by_file(kind.live(each.snapshot.records))
    return files


def _check(lake: Lake, name: str, file: File | None) -> bool | str:
    """The cause of a data file's damage; or if it is sound, whether it has a checksum."""
    if file is None:
        return MISSING
    try:
        if is_remote(file.uri) and file.size > WHOLE_BYTES:
            with suppress(ContentError):  # Storage vouches for no part of an object, so it may have changed on the way.
                return _check_content(lake, name, file)
        return _check_content(lake, name, file)
    except NotFoundError:
        return MISSING
    except ContentError as cause:
        return str(cause)


def _check_content(lake: Lake, name: str, file: File) -> bool:
    """Check a file, and say whether it has a checksum. Only in a lake that has yet to be migrated may it lack one."""
    size, read = whole_or_in_ranges(lake.storage, file.uri, file.size)
    if isinstance(lake, OldLake):
        return check_old_file(name, size, read)
    checksums.check(name, size, read)
    return True


def _runs_with_unnamed_files(lake: Lake, found: Mapping[logs.LogKind, Inspection]) -> set[str]:
    """The ids of the runs that have files which no readable record names. A damaged commit may have named them."""
    named = {name for kind, each in found.items() for name in kind.runs_by_file(each.snapshot.records)}
    present = {_in_lake(lake, file) for file in lake.storage.walk(lake.path("data"), _PARQUET)}
    return {run_id for name in present - named if (run_id := run_of(name))}


def _log_damage(lake: Lake, found: Mapping[logs.LogKind, Inspection], orphaned: list[str]) -> Iterator[Damage]:
    """The damaged commits and the stray files of all logs."""
    for kind, each in found.items():
        for file, cause in each.damaged.items():
            yield Damage(_in_lake(lake, file), cause, orphaned if kind == logs.PROFILES else [], kind.if_lost)
        for file in each.strays:
            yield Damage(_in_lake(lake, file), "it is no commit", [])


def _in_lake(lake: Lake, file: File) -> str:
    return file.uri.removeprefix(lake.path(""))
