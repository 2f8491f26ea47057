"""Takes runs out of a lake, and lets them back in."""

from __future__ import annotations

import logging
import os

from podlake.lake.errors import NotFoundError, unknown
from podlake.lake.layout import Lake
from podlake.lake.log import catalog, logs, runs
from podlake.schemas import log

_log = logging.getLogger(__name__)

NOTHING_LEFT = "Nothing of {} can be restored: a compaction has dropped its rows. An ingest now reads its dumps again."


def remove(run: str, lake: str | os.PathLike[str] | None = None, *, undo: bool = False) -> str:
    """Hide a run, given by name or id, from readers and from later ingests. Gives its `run_id`.

    `compact` deletes its rows after the grace period. Until then `undo` restores all of it. Later, `undo` logs a
    warning, and only lets ingests read the run again.
    """
    target = Lake.at(lake).require()
    if not undo:
        run_id, folders = _removal(target, run)
        _decide(target, folders, is_removed=True)
        return run_id
    run_id, profiles = restore(target, run)
    if not profiles:
        _log.warning("%s", NOTHING_LEFT.format(run))
    return run_id


def restore(lake: Lake, run: str) -> tuple[str, int]:
    """Undo a run's removal. Gives its `run_id`, and how many of its profiles the lake still has."""
    removed = [row for row in catalog.live_removals(lake.records(log.REMOVALS)).to_pylist() if row["removed"]]
    first = next((row for row in removed if run in (row["run"], row["run_id"], row["joined_id"])), None)
    if first is None:
        raise unknown("removed run", run, {row["run"] for row in removed})
    folders = [row for row in removed if (row["run"], row["sequence"]) == (first["run"], first["sequence"])]
    _decide(lake, folders, is_removed=False)
    # Counted after the commit: a compaction that drops the run later than this sees the undo, and puts it back.
    records = catalog.of_runs(lake.records(log.PROFILES), [row["run_id"] for row in folders])
    return first["joined_id"] or first["run_id"], len(catalog.in_runs(records, ()))


def removed_since(lake: Lake, cutoff: float) -> set[str]:
    """The runs that have stayed removed from a time, by the storage's clock, until now."""
    removals = lake.log(log.REMOVALS)
    files = removals.files()
    try:
        past = removals.snapshot([file for file in files if file.written_at <= cutoff], skip_damaged=True)
        present = removals.snapshot(files)
    except NotFoundError:  # Another clean-up is deleting commits, and has dealt with these runs.
        return set()
    then, now = (
        {
            (row["run_id"], row["joined_id"], row["decided_at"])
            for row in catalog.live_removals(each).to_pylist()
            if row["removed"]
        }
        for each in (past.records, present.records)
    )
    return {run_id for *ids, _ in then & now for run_id in ids if run_id}


def _removal(lake: Lake, run: str) -> tuple[str, list[logs.Record]]:
    """The id of a run, or of a part that was a run before, and a record for each of its folders."""
    records, removed = lake.records(log.PROFILES), catalog.removed_runs(lake)
    profiles = catalog.in_runs(records, removed)
    found = catalog.find_run(run, profiles)
    run_id, name = (found[column][0].as_py() for column in ("run_id", "run"))
    folders = {each[0]: each[1] for each in runs.distinct(found, "folder_id", "folder_uri")}
    if len(found) < len(catalog.of_runs(profiles, [run_id])):
        name = found["folder_name"][0].as_py() if run in folders else run
    elif len(folders) > 1:
        later = runs.later_folders(folders.values())
        own = [{"run_id": folder_id, "later_folders": later[uri]} for folder_id, uri in folders.items()]
        # A merged copy in the folder above would show once its originals are gone.
        after = catalog.in_runs(records, {*removed, *folders})
        own += [{"run_id": each} for each in {*after["folder_id"].to_pylist()} - {*profiles["folder_id"].to_pylist()}]
        return run_id, [each | {"run": name, "joined_id": run_id} for each in own]
    return min(folders), [{"run_id": folder_id, "run": name} for folder_id in folders]


def _decide(lake: Lake, records: list[logs.Record], *, is_removed: bool) -> None:
    """Commit that some folders are removed, or no longer are."""
    decision = {"removed": is_removed, "decided_at": log.now()}
    decision["sequence"] = catalog.next_sequence(lake.records(log.REMOVALS))
    lake.commit(log.REMOVALS, log.REMOVALS.from_rows(record | decision for record in records))
