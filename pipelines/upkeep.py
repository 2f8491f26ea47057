"""Compaction, removal and repair, each followed by bringing the answers and `current/` up to date."""

from __future__ import annotations

from datetime import timedelta

from podlake.lake import Lake
from podlake.lake.storage.locations import Location
from podlake.lake.upkeep import compaction, removal, verification
from podlake.lake.upkeep.compaction import GRACE, Compaction
from podlake.lake.upkeep.verification import Verification


def compact(
    lake: Location | None = None,
    *,
    grace: timedelta = GRACE,
    keep_events: timedelta | None = None,
    keep_summaries: timedelta | None = None,
) -> Compaction:
    """Merge small files and commits, and delete what is unused. Readers and writers can go on meanwhile.

    Args:
        lake: A folder or `gs://` prefix; by default `$PODLAKE_LAKE`, then `./lake`.
        grace: How long a file stays after its last use, and a removed run can be restored. A connection that is open
            for longer can fail.
        keep_events: Profiles recorded longer ago than this lose their raw events, and keep all else.
        keep_summaries: Captures recorded longer ago than this leave the lake, and no ingest reads their dumps again.
    """
    done = compaction.compact(Lake.at(lake).require(), grace, keep_events, keep_summaries)
    catch_up(Lake.at(lake))
    return done


def remove(run: str, lake: Location | None = None, *, undo: bool = False) -> str:
    """Hide a run, given by name or id, from readers and from later ingests. Gives its `run_id`.

    `compact` deletes its rows after the grace period. Until then `undo` restores all of it. Later, `undo` logs a
    warning, and only lets ingests read the run again.
    """
    run_id = removal.remove(run, lake, undo=undo)
    catch_up(Lake.at(lake))
    return run_id


def verify(lake: Location | None = None, *, repair: bool = False) -> Verification:
    """Read every commit and data file that a lake needs, and say which are damaged. Other jobs can go on meanwhile.

    Args:
        lake: A folder or `gs://` prefix; by default `$PODLAKE_LAKE`, then `./lake`.
        repair: Set the damaged files aside, so that the rest answers and the next ingest reads those dumps again.

    Raises:
        PodlakeError: There is no such lake, or storage failed, which says nothing about the files.
    """
    found = verification.verify(lake, repair=repair)
    if repair and not Lake.at(lake).is_old():
        catch_up(Lake.at(lake))
    return found


def catch_up(lake: Lake) -> None:
    """Answer for the captures that lack answers, and publish `current/`. DuckDB loads only now."""
    from podlake.transforms.capture.stage import bring_up_to_date

    bring_up_to_date(lake)
