"""Keeps a profile's good rows when its source has been emptied or damaged since."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from podlake.lake import Lake
from podlake.lake.log import catalog, identity
from podlake.lake.upkeep.repair import without_missing_files
from podlake.schemas import log
from podlake.transforms.decode.formats import rank_by_name
from podlake.transforms.decode.problems import Problem
from podlake.transforms.discover.dumps import printable
from podlake.transforms.execute.reading import Reading

FAULT = "fault"  # The key under which a record carries its `Fault` to the commit. It is no column of the log.

_DAMAGE = ("truncated", "corrupt", "events_skipped", "no_events")


class Fault(NamedTuple):
    """What is wrong with a source file. If it `is_passed_over`, another file of its host was read whole instead."""

    uri: str
    problem: Problem
    is_passed_over: bool = False


def fault_of(reading: Reading) -> Fault | None:
    """The fault of a reading's source, if it has one. What the recorder itself missed is none."""
    if reading.is_export:
        return None
    own = reading.problems if reading.profile is None else [p for p in reading.profile.problems if p.code in _DAMAGE]
    if own:
        return Fault(printable(reading.file.uri), own[0])
    if reading.tried > 1:
        return Fault(printable(reading.dump.files[0].uri), reading.problems[0], is_passed_over=True)
    return None


def kept_records(new: Sequence[Mapping[str, Any]], lake: Lake) -> pa.Table:
    """The records to commit with some new ones, so that no bad source replaces better rows.

    Each is the better version's record again. It names the bad file, and has the generation after that file's.
    """
    faulty = [record for record in new if record.get(FAULT)]
    if not faulty:
        return log.PROFILES.schema.empty_table()
    sound = log.PROFILES.from_rows(record for record in new if not record.get(FAULT))
    records = pa.concat_tables([lake.log(log.PROFILES).read().records, sound], promote_options="permissive")
    live = catalog.live(records.filter(pc.is_in(records["run_id"], pa.array({each["run_id"] for each in faulty}))))
    live = live.filter(pc.is_null(live["part_of"]))
    rows = live.to_pylist()
    held = dict(zip(identity.file_keys(live["uri"]).to_pylist(), rows, strict=True))
    held |= {row["profile_id"]: row for row in rows}
    files = identity.file_keys(pa.array([record["uri"] for record in faulty])).to_pylist()
    kept = [
        old | _marks(record)
        for record, file in zip(faulty, files, strict=True)
        if (old := held.get(record["profile_id"]) or held.get(file)) and _is_better(old, record)
    ]
    return catalog.live(without_missing_files(lake, pa.Table.from_pylist(kept, records.schema)))


def _is_better(old: Mapping[str, Any], new: Mapping[str, Any]) -> bool:
    """Whether a live record is worth more than a new one that has a fault."""
    if old["status"] == "rejected" or old["generation"] > new["generation"] + 1:  # A later one wins as it is.
        return False
    if new["status"] == "rejected":
        return True
    if old["fingerprint"] == new["fingerprint"] or old["content_hash"] == new["content_hash"]:
        return False  # The same content, analysed again.
    if new[FAULT].is_passed_over:
        return rank_by_name(old["uri"]) < rank_by_name(new["uri"])
    return bool(old["events"] and (old["status"] == "ok" or old["events"] >= new["events"]))


def _marks(bad: Mapping[str, Any]) -> dict[str, Any]:
    """The columns that tell of a bad source, given the record of what was read of it."""
    fault = bad[FAULT]
    return {
        "generation": bad["generation"] + 1,
        "bad_uri": fault.uri,
        "bad_fingerprint": None if bad["retry"] else bad["fingerprint"],
        "bad_code": fault.problem.code,
        "bad_message": f"{fault.problem.message}; the lake keeps the rows that it read before",
        "bad_ingest_id": bad["ingest_id"],
    }
