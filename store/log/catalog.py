"""What a reader sees of the log: one live version of each profile, in named runs and captures."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from podlake.lake.errors import unknown
from podlake.lake.layout import Lake
from podlake.lake.log import duplicates, runs
from podlake.lake.log.captures import name_captures
from podlake.lake.log.identity import digest, file_keys, without_copies, without_repeats
from podlake.lake.log.layouts import name_traces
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
    if records["part_of"].null_count < len(records):  # A merged file's further ranks live as long as its first does.
        firsts = live(records.filter(pc.is_null(records["part_of"])))
        further = records.filter(pc.is_in(records["part_of"], firsts["version_id"].combine_chunks()))
        return pa.concat_tables([firsts, first_of_each(further, "profile_id", order)])
    newest = first_of_each(records, "profile_id", order)
    files = records.select(["profile_id", *_NEWEST]).append_column("file", file_keys(records["uri"]))
    owners = first_of_each(files, "file", order)
    owner = owners["profile_id"].take(pc.index_in(file_keys(newest["uri"]), owners["file"]))
    return without_copies(newest.filter(pc.equal(owner, newest["profile_id"])), records)


def unexpired(profiles: pa.Table) -> pa.Table:
    """Live records, less those that only say that a profile has expired."""
    return profiles.filter(pc.is_null(profiles["expired_from"]))


def first_names(records: pa.Table) -> dict[str, tuple[str, str]]:
    """Each folder's name at its first ingest and its URI, by `run_id`, in the order of those ingests."""
    folders = records.select(["run_id", "run_name", "run_uri", "ingested_at"])
    firsts = first_of_each(folders, "run_id", [("ingested_at", "ascending"), ("run_name", "ascending")])
    ids, names, uris = (firsts[name].to_pylist() for name in ("run_id", "run_name", "run_uri"))
    return {run_id: (name, uri) for run_id, name, uri in zip(ids, names, uris, strict=True)}


def with_first_names(profiles: pa.Table, records: pa.Table) -> pa.Table:
    """The profiles, each with the `run_name` of its run's first record.

    The record that gave a run its name may be among those that go.
    """
    names = first_names(records)
    column = pa.array([names[run_id][0] for run_id in profiles["run_id"].to_pylist()], pa.string())
    return profiles.set_column(profiles.column_names.index("run_name"), "run_name", column)


def run_names(records: pa.Table, removed: Mapping[str, str]) -> dict[str, str]:
    """The name of each run that has records, by its `run_id` and its folders'. A removed run has the one it had."""
    rows = runs.distinct(in_runs(records, removed), "run_id", "folder_id", "run")
    return {**removed, **{each: name for *ids, name in rows for each in ids}}


def in_runs(records: pa.Table, removed: Collection[str]) -> pa.Table:
    """The profiles that readers see, with their runs as `runs.with_runs` gives them."""
    records = without_runs(records, removed)
    profiles = without_repeats(unexpired(live(records)))
    return runs.with_runs(profiles, first_names(of_runs(records, pc.unique(profiles["run_id"]).to_pylist())))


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
    """The name that each run had which a log of removals leaves removed, by its `run_id` and its folders'."""
    rows = [row for row in live_removals(records).to_pylist() if row["removed"]]
    return {each: row["run"] for row in rows for each in (row["run_id"], row["joined_id"]) if each}


def removed_runs(lake: Lake) -> dict[str, str]:
    """The name that each removed run had, by its `run_id` and its folders'."""
    return removed_in(lake.records(log.REMOVALS))


def of_runs(records: pa.Table, run_ids: Collection[str]) -> pa.Table:
    """The records that belong to some runs."""
    return records.filter(pc.is_in(records["run_id"], pa.array(list(run_ids), pa.string())))


def without_runs(records: pa.Table, run_ids: Collection[str]) -> pa.Table:
    """The records that belong to none of some runs."""
    if not run_ids:
        return records
    return records.filter(pc.invert(pc.is_in(records["run_id"], pa.array(list(run_ids)))))


def find_run(run: str, profiles: pa.Table) -> pa.Table:
    """The rows of `in_runs` that a name or an id stands for: a run, or the part of one that was a run before."""
    for column in ("run", "run_id"):
        if len(found := profiles.filter(pc.equal(profiles[column], pa.scalar(run)))):
            return found
    if len(found := runs.part_called(run, profiles)):
        return found
    raise unknown("run", run, pc.unique(profiles["run"]).to_pylist())


def catalog(lake: Lake, run: str | None = None, records: pa.Table | None = None) -> pa.Table:
    """The live profiles, with `run`, `capture` and the columns of `runs` and of `duplicates` added.

    Args:
        run: Only the profiles of this run, given by its name or id, or by those of one of its folders.
        records: The log of profiles, if the caller has read it.
    """
    profiles = in_runs(lake.records(log.PROFILES) if records is None else records, removed_runs(lake))
    if chosen := None if run is None else find_run(run, profiles)["run_id"][0].as_py():
        profiles = duplicates.of_related_runs(profiles, chosen)
    profiles = duplicates.marked(in_captures(profiles))
    return profiles.filter(pc.equal(profiles["run_id"], chosen)) if chosen else profiles


def in_captures(profiles: pa.Table) -> pa.Table:
    """The rows of whole runs from `in_runs`, with their `capture`, and a `host` that tells them apart in it."""
    settled, hosts = name_traces(profiles)
    captures = pa.array(name_captures(profiles, settled), pa.string())
    return runs.with_column(profiles, "host", pa.array(hosts, pa.string())).append_column("capture", captures)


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


def labels(lake: Lake, profiles: pa.Table | None = None) -> pa.Table:
    """The value of each label of each run. A `--label` wins over `labels.json`.

    A run has the labels of all its folders: the latest `--label`, or else that of the highest `labels.json`.

    Args:
        profiles: The catalog's rows of whole runs, if the caller has them.
    """
    records = live_labels(lake.records(log.LABELS))
    named = records.filter(pc.is_valid(records["key"]))
    if len(named):
        profiles = in_runs(lake.records(log.PROFILES), removed_runs(lake)) if profiles is None else profiles
        named = pa.concat_tables([named, _joined_labels(named, runs.joined(profiles))])
    held = _first_per_label(named, [("fingerprint", "ascending", "at_start")]).drop_columns("fingerprint")
    return (
        _past_expiry(held, lake.records(log.PROFILES)) if pc.any(pc.match_substring(held["key"], "@")).as_py() else held
    )


def _past_expiry(held: pa.Table, records: pa.Table) -> pa.Table:
    """Some labels, in which the last `KEY@CAPTURE` of an expired capture has become the run's `KEY`."""
    gone = records.filter(pc.is_valid(records["expired_from"]))
    if not len(gone):
        return held
    names = gone.sort_by([("start_time_ns", "ascending"), ("expired_from", "ascending")])["expired_from"].to_pylist()
    ages = {name: place for place, name in enumerate(names)}
    rows = []
    for row in held.to_pylist():
        key, _, capture = row["key"].partition("@")
        age = ages.get(f"{row['run_id']}/{capture}", -1) if capture else -1
        rows.append((age, row | {"key": key} if age >= 0 else row))
    return _first_per_label(
        pa.Table.from_pylist([row for _, row in sorted(rows, key=lambda each: -each[0])], held.schema)
    )


def _joined_labels(records: pa.Table, profiles: pa.Table) -> pa.Table:
    """A record for each label of the joined runs of some profiles, given the live labels of folders, latest first."""
    held = defaultdict(list)
    for record in records.to_pylist() if len(profiles) else ():
        held[record["run_id"]].append(record)
    offers = []
    for run_id, uri, top in runs.distinct(profiles, "run_id", "folder_uri", "top_uri"):
        for folder in runs.folders_up_to(uri, top):
            for record in held.get(digest(folder), ()):
                if record["fingerprint"] is not None:
                    offers.append(((1, folder.count("/"), folder), record | {"run_id": run_id}))
                elif folder == uri:  # What was given to a folder above is for the dumps in that folder.
                    offers.append(((0, -record["sequence"], folder), record | {"run_id": run_id}))
    ordered = [record for _, record in sorted(offers, key=lambda offer: offer[0])]
    return _first_per_label(pa.Table.from_pylist(ordered, records.schema))


def _first_per_label(records: pa.Table, order: Sequence[tuple[str, ...]] = ()) -> pa.Table:
    """For each run and key, the record that comes first in `order`."""
    both = pc.binary_join_element_wise(records["run_id"], records["key"], ":", null_handling="skip")
    return first_of_each(records.append_column("both", both), "both", order).drop_columns("both")
