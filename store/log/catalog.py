"""What a reader sees of the log: one live version of each profile, in named runs and captures."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from podlake.lake.errors import unknown
from podlake.lake.layout import Lake
from podlake.lake.log import duplicates
from podlake.lake.log.captures import name_captures
from podlake.lake.log.identity import file_keys, without_copies
from podlake.schemas import log

_NEWEST = ("generation", "analysis_version", "version_id", "revision", "batch_id")


def first_of_each(rows: pa.Table, key: str, order: Sequence[tuple[str, ...]] = ()) -> pa.Table:
    """For each value of `key`, the row that comes first in `order`; without one, in the table."""
    if not order:
        return rows.take(pc.index_in(pc.unique(rows[key]), rows[key]))
    ranked = pc.sort_indices(rows, order)
    keys = rows[key].take(ranked)
    return rows.take(ranked.take(pc.index_in(pc.unique(keys), keys)))


def live(records: pa.Table) -> pa.Table:
    """The newest record of each profile, unless its file was read as another profile since, or is a mere copy.

    The order of commits plays no part, so a slow writer cannot bring old rows back.
    """
    order = [(name, "descending") for name in _NEWEST]
    newest = first_of_each(records, "profile_id", order)
    files = records.select(["profile_id", *_NEWEST]).append_column("file", file_keys(records["uri"]))
    owners = first_of_each(files, "file", order)
    owner = owners["profile_id"].take(pc.index_in(file_keys(newest["uri"]), owners["file"]))
    return without_copies(newest.filter(pc.equal(owner, newest["profile_id"])), records)


def first_names(records: pa.Table) -> dict[str, tuple[str, str]]:
    """Each run's name at its first ingest and its URI, by `run_id`."""
    runs = records.select(["run_id", "run_name", "run_uri", "ingested_at"])
    firsts = first_of_each(runs, "run_id", [("ingested_at", "ascending"), ("run_name", "ascending")])
    ids, names, uris = (firsts[name].to_pylist() for name in ("run_id", "run_name", "run_uri"))
    return {run_id: (name, uri) for run_id, name, uri in zip(ids, names, uris, strict=True)}


def with_first_names(profiles: pa.Table, records: pa.Table) -> pa.Table:
    """The profiles, each with the `run_name` of its run's first record.

    The record that gave a run its name may be among those that go.
    """
    names = first_names(records)
    column = pa.array([names[run_id][0] for run_id in profiles["run_id"].to_pylist()], pa.string())
    return profiles.set_column(profiles.column_names.index("run_name"), "run_name", column)


def unique_names(runs: Mapping[str, tuple[str, str]]) -> dict[str, str]:
    """Put parent folders in front of equal names until they differ."""
    names = {run_id: name for run_id, (name, _) in runs.items()}
    while True:
        sharing = defaultdict(list)
        for run_id, name in names.items():
            sharing[name].append(run_id)
        clashing = [run_id for ids in sharing.values() if len(ids) > 1 for run_id in ids]
        longer = {run_id: _with_parent(names[run_id], runs[run_id][1]) for run_id in clashing}
        if all(names[run_id] == name for run_id, name in longer.items()):
            return names
        names.update(longer)


def _with_parent(name: str, uri: str) -> str:
    """A run's name with one more folder of its URI in front; the whole URI if there is none left."""
    above = uri.split("/")[: -len(name.split("/"))]
    return f"{above[-1]}/{name}" if above and above[-1] else uri


def run_names(records: pa.Table, removed: Mapping[str, str]) -> dict[str, str]:
    """The name of each run that has records, by `run_id`. A removed run has the name that it had."""
    return {**removed, **unique_names(first_names(without_runs(records, removed)))}


def next_sequence(records: pa.Table) -> int:
    """The `sequence` that puts a new record after all of these, whatever the writers' clocks say."""
    return (pc.max(records["sequence"]).as_py() or 0) + 1


def _latest_first(records: pa.Table, *ties: str) -> pa.Table:
    """The records, from the latest. `ties` decide only among those whose writers did not see each other's."""
    return records.sort_by([(name, "descending") for name in ("sequence", *ties)])


def live_removals(records: pa.Table) -> pa.Table:
    """The latest record of each run in the log of removals."""
    return first_of_each(_latest_first(records, "decided_at", "removed"), "run_id")


def removed_in(records: pa.Table) -> dict[str, str]:
    """The name that each run had which a log of removals leaves removed, by `run_id`."""
    return {row["run_id"]: row["run"] for row in live_removals(records).to_pylist() if row["removed"]}


def removed_runs(lake: Lake) -> dict[str, str]:
    """The name that each removed run had, by `run_id`."""
    return removed_in(lake.records(log.REMOVALS))


def of_runs(records: pa.Table, run_ids: Collection[str]) -> pa.Table:
    """The records that belong to some runs."""
    return records.filter(pc.is_in(records["run_id"], pa.array(list(run_ids), pa.string())))


def without_runs(records: pa.Table, run_ids: Collection[str]) -> pa.Table:
    """The records that belong to none of some runs."""
    if not run_ids:
        return records
    return records.filter(pc.invert(pc.is_in(records["run_id"], pa.array(list(run_ids)))))


def find_run(run: str, names: Mapping[str, str], what: str = "run") -> str:
    """The id of a run that is given by name or by id."""
    ids = {name: run_id for run_id, name in names.items()}
    if run not in ids and run not in names:
        raise unknown(what, run, ids)
    return ids.get(run, run)


def catalog(lake: Lake, run: str | None = None, records: pa.Table | None = None) -> pa.Table:
    """The live profiles, with `run`, `capture` and the columns of `duplicates` added.

    Args:
        run: Only the profiles of this run, a name or an id.
        records: The log of profiles, if the caller has read it.
    """
    records = without_runs(lake.records(log.PROFILES) if records is None else records, removed_runs(lake))
    names = unique_names(first_names(records))
    chosen = None if run is None else find_run(run, names)
    profiles = live(records if chosen is None else duplicates.of_related_runs(records, chosen))
    runs = pa.array([names[run_id] for run_id in profiles["run_id"].to_pylist()], pa.string())
    captures = pa.array(name_captures(profiles), pa.string())
    profiles = duplicates.marked(profiles.append_column("run", runs).append_column("capture", captures))
    return profiles if chosen is None else profiles.filter(pc.equal(profiles["run_id"], chosen))


def live_json_files(records: pa.Table) -> pa.Table:
    """The record of the newest version of each JSON file."""
    return first_of_each(records, "uri", [("generation", "descending"), ("fingerprint", "descending")])


def live_labels(records: pa.Table) -> pa.Table:
    """The latest `--label` for each key, and all the records of each run's latest `labels.json`."""
    records = _latest_first(records, "labelled_at", "fingerprint", "value")
    is_given = pc.is_null(records["fingerprint"])
    filed = records.filter(pc.invert(is_given))
    latest = filed.take(pc.index_in(filed["run_id"], filed["run_id"]))  # For each record, the first of its run.
    is_current = pc.and_(
        pc.equal(filed["fingerprint"], latest["fingerprint"]),
        pc.equal(filed["sequence"], latest["sequence"]),
    )
    return pa.concat_tables(_first_per_label(part) for part in (records.filter(is_given), filed.filter(is_current)))


def labels(lake: Lake) -> pa.Table:
    """The value of each label of each run. A `--label` wins over `labels.json`."""
    records = live_labels(lake.records(log.LABELS))
    named = records.filter(pc.is_valid(records["key"]))
    return _first_per_label(named, [("fingerprint", "ascending", "at_start")]).drop_columns("fingerprint")


def _first_per_label(records: pa.Table, order: Sequence[tuple[str, ...]] = ()) -> pa.Table:
    """For each run and key, the record that comes first in `order`."""
    both = pc.binary_join_element_wise(records["run_id"], records["key"], ":", null_handling="skip")
    return first_of_each(records.append_column("both", both), "both", order).drop_columns("both")
