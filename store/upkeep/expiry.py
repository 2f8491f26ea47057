"""Lets whole captures expire. Their records stay without any files, so that no ingest reads their dumps again."""

from __future__ import annotations

from collections import defaultdict
from datetime import datetime

import pyarrow as pa
import pyarrow.compute as pc

from podlake.lake.layout import Lake
from podlake.lake.log import catalog
from podlake.schemas import log


def recorded_at(profiles: pa.Table) -> pa.ChunkedArray:
    """When each profile was recorded. Without a wall clock in the file, its age counts from its ingest."""
    return pc.coalesce(pc.divide(profiles["start_time_ns"], 1000).cast(pa.timestamp("us")), profiles["ingested_at"])


def expiring(lake: Lake, records: pa.Table, cutoff: datetime) -> dict[int, str]:
    """The live versions of the captures from before a time, each with its `expired_from`.

    A capture goes whole, and is as young as its youngest readable profile. What readers do not see goes by its own age.
    """
    shown = catalog.catalog(lake, records=records)
    members = defaultdict(list)
    columns = (*(shown[name] for name in ("run_id", "capture", "version_id", "status")), recorded_at(shown))
    for run_id, capture, version_id, status, when in zip(*(column.to_pylist() for column in columns), strict=True):
        members[f"{run_id}/{capture}"].append((status != "rejected", when, version_id))
    found = {each[2]: name for name, own in members.items() if max(own)[1] < cutoff for each in own}
    live = catalog.unexpired(catalog.live(records))
    hidden = live.filter(pc.invert(pc.is_in(live["version_id"], shown["version_id"].combine_chunks())))
    return found | dict.fromkeys(hidden["version_id"].filter(pc.less(recorded_at(hidden), cutoff)).to_pylist(), "")


def expired(profiles: pa.Table, versions: dict[int, str]) -> pa.Table:
    """Some records, in which the next revision of some versions names no file."""
    if not versions:
        return profiles
    rows = profiles.to_pylist()
    gone = {"own_tables": [], "batch_tables": [], "batch_bytes": 0, "lost_tables": None, "events_dropped_at": log.now()}
    for row in (row for row in rows if row["version_id"] in versions):
        row |= gone | {"revision": row["revision"] + 1, "expired_from": versions[row["version_id"]]}
    return pa.Table.from_pylist(rows, profiles.schema)
