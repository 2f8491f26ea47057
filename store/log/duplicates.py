"""Finds the profiles whose content another capture holds too, as after a source folder was moved or copied."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

COLUMNS = {
    "original_id": "The `profile_id` of the same content in another capture, if that is the one to count.",
    "original_uri": "That profile's file.",
}


def marked(profiles: pa.Table) -> pa.Table:
    """Live profiles that have their `capture`, with the `COLUMNS` above added.

    Of the captures with some content, the one with the most readable profiles counts, and then the first ingested.
    """
    keys = profiles["content_hash"]
    originals: list[dict[str, Any] | None] = [None] * len(profiles)
    if pc.count_distinct(keys).as_py() < pc.count(keys).as_py():
        rows = profiles.select(["run_id", "run", "capture", "ingested_at", "profile_id", "uri"]).to_pylist()
        captures = defaultdict(list)
        for at, (key, row) in enumerate(zip(keys.to_pylist(), rows, strict=True)):
            if key is not None:
                captures[row["run"], row["capture"]].append((key, at))
        began = {name: min(rows[at]["ingested_at"] for _, at in held) for name, held in captures.items()}
        seen: dict[str, dict[str, Any]] = {}
        for name in sorted(captures, key=lambda name: (-len(captures[name]), began[name], name)):
            for key, at in captures[name]:
                originals[at] = seen.get(key)
            for key, at in captures[name]:
                seen.setdefault(key, rows[at])
    for added, column in zip(COLUMNS, ("profile_id", "uri"), strict=True):
        profiles = profiles.append_column(added, pa.array([row and row[column] for row in originals], pa.string()))
    return profiles


def of_related_runs(records: pa.Table, run_id: str) -> pa.Table:
    """The records of a run, and of every run that shares some content with it."""
    keys, is_own = records["content_hash"], pc.equal(records["run_id"], run_id)
    is_shared = pc.is_in(keys, pc.unique(keys.filter(is_own).drop_null()))
    return records.filter(pc.is_in(records["run_id"], pc.unique(records["run_id"].filter(pc.or_(is_own, is_shared)))))
