"""Which replays count. Each names the profile versions that it came from, so it can be missing but never stale."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from podlake.lake import catalog
from podlake.lake.layout import Lake
from podlake.schemas.device_ops import COLLECTIVE_TIMES
from podlake.schemas.replays import REPLAY_VERSION, REPLAYS
from podlake.schemas.times import STEP_TIMES
from podlake.schemas.wall import STRETCHES

_BATCH_PROFILES, _BATCH_EVENTS = 256, 2**24


class Capture(NamedTuple):
    """A capture whose devices exchange data, and the rows of its profiles in the catalog."""

    run_id: str
    run: str
    capture: str
    versions: str
    rows: list[int]


def replayable(profiles: pa.Table) -> list[Capture]:
    """The captures of some live profiles that the second stage works on."""
    names = ("run_id", "run", "capture", "status", "version_id", "devices", "own_tables", "batch_tables", "lost_tables")
    rows = profiles.select(names).to_pylist()
    members = defaultdict(list)
    for position, row in enumerate(rows):
        if row["status"] != "rejected":
            members[row["run_id"], row["run"], row["capture"]].append(position)
    found = []
    for key, positions in members.items():
        own = [rows[position] for position in positions]
        is_pod = len(own) > 1 or (own[0]["devices"] or 0) > 1
        has_calls = any(COLLECTIVE_TIMES.name in row["own_tables"] for row in own)
        if is_pod and has_calls and has_stretches(own):
            versions = " ".join(map(str, sorted(row["version_id"] for row in own)))
            found.append(Capture(*key, hashlib.sha256(versions.encode()).hexdigest()[:32], positions))
    return found


def has_stretches(records: list[dict[str, Any]]) -> bool:
    """Whether all profiles with steps can be replayed. One that cannot would pass for a host that was not recorded."""
    return all(
        not record["lost_tables"]
        and (STRETCHES.name in record["own_tables"] or STEP_TIMES.name not in record["batch_tables"])
        for record in records
    )


def newest(records: pa.Table) -> pa.Table:
    """For each set of versions, the replay of the latest podlake that has not lost a file."""
    lost = records["replay_id"].filter(records["is_lost"])
    kept = records.filter(pc.invert(pc.is_in(records["replay_id"], lost.combine_chunks())))
    return catalog.first_of_each(kept, "versions", [("replay_version", "descending"), ("replay_id", "descending")])


def of_captures(records: pa.Table, captures: list[Capture]) -> pa.Table:
    """The replays that count for some captures. One by an earlier version of the replay does not."""
    wanted = pa.array([capture.versions for capture in captures], pa.string())
    is_current = pc.greater_equal(records["replay_version"], REPLAY_VERSION)
    return newest(records.filter(pc.and_(pc.is_in(records["versions"], wanted), is_current)))


def pending(lake: Lake, profiles: pa.Table) -> list[Capture]:
    """The captures of some live profiles that have no replay by this podlake or a later one."""
    if not (captures := replayable(profiles)):
        return []
    have = set(of_captures(lake.records(REPLAYS), captures)["versions"].to_pylist())
    return [capture for capture in captures if capture.versions not in have]


def in_batches(profiles: pa.Table, captures: list[Capture]) -> Iterator[pa.Table]:
    """The profiles of some captures. Small ones share a batch, which spares planning queries for each."""
    events = profiles["events"].fill_null(0).to_numpy()
    rows: list[int] = []
    for capture in captures:
        if rows and (len(rows + capture.rows) > _BATCH_PROFILES or events[rows + capture.rows].sum() > _BATCH_EVENTS):
            yield profiles.take(rows)
            rows = []
        rows += capture.rows
    if rows:
        yield profiles.take(rows)
