"""What an ingest did. It is read back from the lake, so it is the same on every runner."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

import pyarrow.compute as pc

from podlake.lake import Lake
from podlake.lake.layout import batch_file
from podlake.lake.log import catalog, runs
from podlake.schemas import log
from podlake.schemas.structure import PROBLEMS
from podlake.transforms.discover.changes import DumpChanges


@dataclass(frozen=True)
class ListingCounts:
    """What the listing found. A job that lists by itself leaves this in the lake, as JSON."""

    new: int
    unchanged: dict[str, int]
    removed: int
    warnings: list[str]
    outdated: int
    displaced: int = 0
    kept: int = 0

    @classmethod
    def of(cls, changes: DumpChanges, warnings: list[str]) -> ListingCounts:
        """The counts of a plan's changes, with its notes and the warnings that listing and labelling gave."""
        warnings = [*warnings, *(note.message for note in changes.notes)]
        displaced = sum(note.is_lost for note in changes.notes)
        unchanged = dict(changes.unchanged)
        return cls(len(changes.new), unchanged, changes.removed, warnings, changes.outdated, displaced, changes.kept)


@dataclass(frozen=True)
class Summary:
    """What an ingest did. `runs`, `events` and `bytes_read` count only the profiles that it read."""

    lake: str
    read: Counter[str]  # Profiles that this ingest read, by status.
    unchanged: Counter[str]  # Profiles that it did not need to read, by status.
    postponed: int  # Profiles that storage failed to give; the next ingest tries them again.
    removed: int  # Profiles that it left alone, since their run was removed or they have expired.
    runs: int
    events: int
    bytes_read: int
    errors: list[tuple[str, str, str]]  # The file, code and message of each error in what was read.
    warnings: list[str]  # Faults in `labels.json` files, and files that were passed over.
    outdated: int = 0  # Unchanged profiles that lack a tool or its latest version, which `recompute` would mend.
    displaced: int = 0  # Named files that were not read, since a different file has the same host.
    kept: int = 0  # Files that count as rejected, now or before, and whose earlier rows the lake keeps.

    @property
    def usable(self) -> int:
        """How many of the sources' profiles the lake can answer for."""
        counts = self.read + self.unchanged
        return counts.total() - counts["rejected"] + self.kept

    @property
    def skipped(self) -> int:
        """How many of the sources' profiles were rejected, now or before, displaced, or left for the next ingest."""
        return self.read["rejected"] + self.unchanged["rejected"] + self.postponed + self.displaced


def summarise(lake: Lake, counts: ListingCounts, ingest_id: str) -> Summary:
    """The summary of an ingest, from the records that bear its id and the counts of its listing."""
    records = lake.records(log.PROFILES) if counts.new else log.PROFILES.schema.empty_table()
    ours = catalog.live(records.filter(pc.equal(records["ingest_id"], ingest_id)))
    kept = catalog.live(records.filter(pc.equal(records["bad_ingest_id"], ingest_id))).to_pylist()
    refused = {row["bad_uri"] for row in kept} | {row["profile_id"] for row in kept}
    files = ours.filter(pc.is_null(ours["part_of"])).to_pylist()
    read = [row for row in files if not row["is_export"]]
    shown = catalog.in_runs(records, catalog.removed_runs(lake))
    run_ids = {each[0]: each[1] for each in runs.distinct(shown, "folder_id", "run_id")}
    further_events = pc.sum(ours["events"].filter(pc.is_valid(ours["part_of"]))).as_py() or 0
    taken = [row for row in read if refused.isdisjoint((row["uri"], row["profile_id"]))]

    flawed = {row["version_id"]: row for row in taken if row["status"] != "ok"}
    errors = [
        (flawed[problem["version_id"]]["uri"], problem["code"], problem["message"])
        for batch_id in {row["batch_id"] for row in flawed.values()}
        for problem in lake.read(batch_file(PROBLEMS.name, batch_id)).to_pylist()
        if problem["version_id"] in flawed and problem["severity"] == "error"
    ]
    errors += [(row["bad_uri"], row["bad_code"], row["bad_message"]) for row in kept]
    return Summary(
        lake=lake.uri,
        read=Counter(row["status"] for row in taken) + Counter(rejected=len(read) - len(taken)),
        unchanged=Counter(counts.unchanged),
        postponed=counts.new - len(files),
        removed=counts.removed,
        runs=len({run_ids.get(row["run_id"]) for row in read} - {None}),
        events=sum(row["events"] or 0 for row in taken) + further_events,
        bytes_read=sum(row["size_bytes"] for row in read),
        errors=sorted(errors),
        warnings=counts.warnings,
        outdated=counts.outdated,
        displaced=counts.displaced,
        kept=counts.kept + len(kept),
    )
