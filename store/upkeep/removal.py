"""Takes runs out of a lake, and lets them back in."""

from __future__ import annotations

import logging
import os

import pyarrow.compute as pc

from podlake.lake.errors import NotFoundError
from podlake.lake.layout import Lake
from podlake.lake.log import catalog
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
        return _decide(target, run, is_removed=True)
    run_id, profiles = restore(target, run)
    if not profiles:
        _log.warning("%s", NOTHING_LEFT.format(run))
    return run_id


def restore(lake: Lake, run: str) -> tuple[str, int]:
    """Undo a run's removal. Gives its `run_id`, and how many of its profiles the lake still has."""
    run_id = _decide(lake, run, is_removed=False)
    # Counted after the commit: a compaction that drops the run later than this sees the undo, and puts it back.
    records = lake.records(log.PROFILES)
    return run_id, len(catalog.live(records.filter(pc.equal(records["run_id"], run_id))))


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
        {(row["run_id"], row["decided_at"]) for row in catalog.live_removals(each).to_pylist() if row["removed"]}
        for each in (past.records, present.records)
    )
    return {run_id for run_id, _ in then & now}


def _decide(lake: Lake, run: str, *, is_removed: bool) -> str:
    """Commit that a run is removed, or no longer is, and give its `run_id`."""
    earlier = lake.records(log.REMOVALS)
    names = catalog.removed_in(earlier)
    if is_removed:
        names = catalog.unique_names(catalog.first_names(catalog.without_runs(lake.records(log.PROFILES), names)))
    run_id = catalog.find_run(run, names, "run" if is_removed else "removed run")
    record = {"run_id": run_id, "run": names[run_id], "removed": is_removed, "decided_at": log.now()}
    record["sequence"] = catalog.next_sequence(earlier)
    lake.commit(log.REMOVALS, log.REMOVALS.from_rows([record]))
    return run_id
