"""What `podlake check` remembers in a lake: which captures were accepted, and which alerts have been sent."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

import pyarrow as pa

from podlake.lake.layout import Lake
from podlake.lake.log import catalog
from podlake.schemas import log


def live_acceptances(records: pa.Table) -> pa.Table:
    """The latest record of each accepted profile."""
    return catalog.first_of_each(records, "profile_id", [("decided_at", "descending")])


def accept(lake: Lake, profiles: Iterable[tuple[str, str, bool]]) -> None:
    """Commit that the captures of some profiles are accepted. Each is its `run_id`, `profile_id` and `was_read`."""
    names, when = ("run_id", "profile_id", "was_read"), log.now()
    rows = (dict(zip(names, profile, strict=True), decided_at=when) for profile in profiles)
    lake.commit(log.ACCEPTANCES, log.ACCEPTANCES.from_rows(rows))


def accepted_at(lake: Lake) -> dict[str, datetime]:
    """When each run was last accepted, by its `run_id`."""
    records = lake.records(log.ACCEPTANCES).sort_by("decided_at")
    return dict(zip(records["run_id"].to_pylist(), records["decided_at"].to_pylist(), strict=True))


def live_notices(records: pa.Table) -> pa.Table:
    """The latest record of each alert and recipient."""
    return catalog.first_of_each(records, "notice_id", [("sequence", "descending"), ("sent_at", "descending")])


def open_notices(lake: Lake) -> list[dict[str, Any]]:
    """The records of the alerts that were sent, and whose end was not."""
    return [row for row in live_notices(lake.records(log.NOTICES)).to_pylist() if row["is_open"]]


def note(lake: Lake, notices: Iterable[Mapping[str, Any]]) -> None:
    """Commit that some alerts, or their ends, were sent."""
    when = {"sent_at": log.now(), "sequence": catalog.next_sequence(lake.records(log.NOTICES))}
    lake.commit(log.NOTICES, log.NOTICES.from_rows({**notice, **when} for notice in notices))
