"""Which of the second stage's answers count. Each names its inputs, so it can be missing but never stale."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from podlake.lake.layout import Lake
from podlake.lake.log import catalog, runs
from podlake.schemas.answers import ANSWERS, ANSWERS_VERSION

_BATCH_PROFILES, _BATCH_EVENTS = 256, 2**24
# The only labels that a capture's answers depend on.
_PEAK_LABELS = ("peak_tflops", "peak_hbm_gb_per_s")


class Capture(NamedTuple):
    """A capture with a readable profile.

    Attributes:
        inputs: A hash of all that its answers depend on.
        rows: The positions of its readable profiles in the catalog.
    """

    run_id: str
    run: str
    capture: str
    inputs: str
    rows: list[int]


class Batch(NamedTuple):
    """All that a worker needs to know of the lake to answer for some captures: their profiles and their labels."""

    profiles: pa.Table
    labels: pa.Table


def captures(profiles: pa.Table, labels: pa.Table) -> list[Capture]:
    """The captures of some rows of the catalog, given the live labels of their runs."""
    peaks = defaultdict(list)
    for label in _peak_labels(labels).to_pylist():
        peaks[label["run_id"]].append((label["key"], label["value"]))
    members = defaultdict(list)
    columns = (profiles[name].to_pylist() for name in ("status", "run_id", "run", "capture"))
    for position, (status, run_id, run, capture) in enumerate(zip(*columns, strict=True)):
        if status != "rejected":
            members[run_id, run, capture].append(position)
    versions, found = list(zip(profiles["version_id"].to_pylist(), profiles["host"].to_pylist(), strict=True)), []
    for (run_id, run, capture), rows in members.items():
        inputs = repr((run_id, sorted(versions[row] for row in rows), sorted(peaks.get(run_id, ()))))
        found.append(Capture(run_id, run, capture, hashlib.sha256(inputs.encode()).hexdigest()[:32], rows))
    return found


def _peak_labels(labels: pa.Table) -> pa.Table:
    return labels.filter(pc.is_in(labels["key"], pa.array(_PEAK_LABELS)))


def newest(records: pa.Table) -> pa.Table:
    """For each set of inputs, the record of the latest podlake that has not lost a file."""
    lost = records["version_id"].filter(records["is_lost"])
    kept = records.filter(pc.invert(pc.is_in(records["version_id"], lost.combine_chunks())))
    order = [(name, "descending") for name in ("answers_version", "version_id", "revision", "batch_id")]
    return catalog.first_of_each(kept, "inputs", order)


def live(records: pa.Table, wanted: list[Capture]) -> pa.Table:
    """The records that count for some captures, with `run` and `capture` added. An earlier podlake's do not."""
    by_inputs = {capture.inputs: capture for capture in wanted}
    is_wanted = pc.is_in(records["inputs"], pa.array(list(by_inputs), pa.string()))
    found = newest(records.filter(pc.and_(is_wanted, pc.greater_equal(records["answers_version"], ANSWERS_VERSION))))
    owners = [by_inputs[inputs] for inputs in found["inputs"].to_pylist()]
    for name in ("run", "capture"):
        found = found.append_column(name, pa.array([getattr(each, name) for each in owners], pa.string()))
    return found


def pending(lake: Lake, run_ids: Collection[str] | None = None) -> Iterator[Batch]:
    """The captures that lack answers, of some runs or by default of all.

    Small captures share a batch, which spares planning queries for each.
    """
    profiles = catalog.catalog(lake)
    labels = _peak_labels(catalog.labels(lake, profiles))
    if run_ids is not None:  # A joined run can also change by what arrives in the folders around it.
        profiles = catalog.of_runs(profiles, {*run_ids, *pc.unique(runs.joined(profiles)["run_id"]).to_pylist()})
    wanted = captures(profiles, labels)
    answered = set(live(lake.records(ANSWERS), wanted)["inputs"].to_pylist())
    events = profiles["events"].fill_null(0).to_pylist()

    def batch(rows: list[int]) -> Batch:
        own = profiles.take(rows)
        return Batch(own, catalog.of_runs(labels, own["run_id"].to_pylist()))

    rows: list[int] = []
    size = 0
    # Profiles that were written together share files, so they are read together.
    for capture in sorted(wanted, key=lambda capture: profiles["batch_id"][capture.rows[0]].as_py()):
        if capture.inputs not in answered:
            own_size = sum(events[row] for row in capture.rows)
            if rows and (len(rows) + len(capture.rows) > _BATCH_PROFILES or size + own_size > _BATCH_EVENTS):
                yield batch(rows)
                rows, size = [], 0
            rows, size = rows + capture.rows, size + own_size
    if rows:
        yield batch(rows)
