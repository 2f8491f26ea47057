"""Predicts a capture's wall time per step after some changes."""

from __future__ import annotations

import fnmatch
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import duckdb
import numpy as np
import pyarrow.compute as pc

from podlake.lake import Lake
from podlake.lake.errors import unknown
from podlake.lake.log import catalog
from podlake.lake.storage.locations import Location
from podlake.sql.captures import find_capture
from podlake.sql.connection import open_contents
from podlake.sql.contents import Contents
from podlake.transforms.capture.limits import LIMITS
from podlake.transforms.capture.named_time import NAMING_VIEWS, find_named
from podlake.transforms.capture.prediction import Prediction
from podlake.transforms.capture.recordings import Recorded, Recordings
from podlake.transforms.capture.replay.graph import Durations
from podlake.transforms.capture.replay.losses import Losses
from podlake.transforms.capture.replay.model import PHASES_OF_KIND, Model
from podlake.transforms.capture.replay.stragglers import find_delays
from podlake.transforms.capture.replay.unrecorded import UNRECORDED
from podlake.transforms.capture.replay_tables import NS_PER_MS
from podlake.transforms.capture.replaying import NO_SHARED_STEPS, VIEWS, has_stretches
from podlake.transforms.numeric.arrays import Array
from podlake.transforms.vocabulary.phases import Phase

_OF_PODS = ("straggler", "slow_link", "communication", "bubble")


@dataclass(frozen=True)
class Edits:
    """The arguments of `podlake.pipelines.whatif` that say what to change."""

    fix_hosts: tuple[str, ...]
    balance: bool
    without: tuple[str, ...]
    faster: Mapping[str, float]


def predict(location: Location | None, run: str, capture: str | None, changes: Edits) -> Prediction:
    """What `podlake.pipelines.whatif` does."""
    lake = Lake.at(location).require()
    contents = Contents(lake, catalog.catalog(lake, run))
    with open_contents(contents, ["profiles"]).database as database:
        capture = find_capture(database, run, capture)
    profiles = contents.profiles.filter(pc.equal(contents.profiles["capture"], capture))
    found, contents = Prediction(profiles["run"][0].as_py(), capture), contents.part(profiles)
    views = [*VIEWS, "finding_kinds", "bottlenecks", "_summaries"]
    views += NAMING_VIEWS if changes.faster else []
    with open_contents(contents, views).database as database:
        kinds = [kind for (kind,) in database.sql("SELECT kind FROM finding_kinds").fetchall()]
        if wrong := [kind for kind in changes.without if kind not in kinds]:
            raise unknown("kind", wrong[0], kinds)
        if not len(contents.answers):
            return replace(found, reason="it has not been analysed yet; run `podlake ingest` or `podlake compact`")
        if not has_stretches(profiles.to_pylist()):
            lack = database.sql("SELECT max(not_computed) FROM _profiles").fetchall()[0][0]
            return replace(found, reason=lack or "some of its data is missing; see `podlake show problems`")
        ((period,),) = database.sql("SELECT steady_period_ms FROM _summaries WHERE profile_id IS NULL").fetchall()
        if period is None:
            return replace(found, reason="no steps were recorded")
        key = profiles["run_id"][0].as_py(), capture
        if (recorded := Recordings(database, [key]).of(key)) is None:
            return replace(found, reason=NO_SHARED_STEPS)
        return _predicted(replace(found, recorded_ms=period), database, recorded, changes)


def _predicted(
    found: Prediction, database: duckdb.DuckDBPyConnection, recorded: Recorded, changes: Edits
) -> Prediction:
    model = Model(recorded.recording)
    recording = model.recording
    fixed = _hosts(recording.hosts, changes.fix_hosts)
    has_calls = bool(len(recording.calls.lane))
    found = replace(
        found,
        replayed_ms=model.period / NS_PER_MS if model.graph.is_ordered else None,
        hosts=len(recording.hosts),
        steps=recording.steps,
        notes=list(_notes(model)),
        reason=model.doubt,
    )
    if not has_calls and (fixed.any() or changes.balance or set(changes.without) & set(_OF_PODS)):
        return replace(found, reason="no collective ties its devices together")
    if fixed.any() and len(recording.hosts) == 1:
        return replace(found, reason="only one host was recorded, so it has no peers to be like")
    if found.reason:
        return found

    durations, correction = _without_findings(model, database, _evened(model, fixed, changes), changes)
    if correction > LIMITS["late"] * model.period and "straggler" not in changes.without:
        found.notes.append("What slow hosts spend there beyond their peers stays; `--without straggler` takes it out.")
    changes_host = changes.balance or bool(changes.without)
    for pattern, factor in changes.faster.items():
        named = find_named(model, database, pattern)
        transfer = np.where(named.calls, durations.transfer / factor, durations.transfer)
        durations = model.shrunk(durations, named.work, factor)._replace(transfer=transfer)
        changes_host |= named.is_on_host
        found.notes.extend(named.notes)
    period = model.graph.period(durations) + correction
    if "bubble" in changes.without:
        period -= Losses(model).bubble_with(durations)
    floor = _host_time(database, recorded, fixed) if changes.faster and not changes_host else 0
    if period < (floor := min(floor, model.period)):
        found.notes.append("The host's own work for a step then takes longer than the device's, and sets the pace.")
    saved_ms = (model.period - max(period, floor)) / NS_PER_MS
    return replace(found, predicted_ms=max((found.recorded_ms or 0) - saved_ms, 0))


def _without_findings(
    model: Model, database: duckdb.DuckDBPyConnection, durations: Durations, changes: Edits
) -> tuple[Durations, float]:
    """The durations without some kinds of finding, and what to add to their period so that no fix saves too much.

    Taking a phase out also takes out what a straggler spends in it beyond its peers, which is that finding's time.
    So a fix saves at most what its finding lost, and by itself exactly what `bottlenecks` predicts.
    """
    query = """SELECT kind, (lost_ms_per_step, steady_period_ms - predicted_step_ms)
        FROM bottlenecks, _summaries WHERE profile_id IS NULL AND predicted_step_ms IS NOT NULL"""
    findings, correction = dict(database.sql(query).fetchall()), 0.0
    for kind in changes.without:
        lost, alone = (ms * NS_PER_MS for ms in findings.get(kind, (0, 0)))
        before, durations = durations, _without(model, durations, kind, lost)
        if kind in findings and kind not in _OF_PODS:
            saved = model.graph.period(before) - model.graph.period(durations)
            correction += saved - (alone if before is model.recorded else min(saved, lost))
    return durations, correction


def _hosts(hosts: list[str], patterns: Iterable[str]) -> Array:
    """A mask of the hosts that bear some names or fit them as shell patterns."""
    chosen = np.zeros(len(hosts), bool)
    for pattern in patterns:
        if not (names := [pattern] if pattern in hosts else fnmatch.filter(hosts, pattern)):
            raise unknown("host", pattern, hosts)
        chosen |= np.isin(hosts, names)
    return chosen


def _evened(model: Model, fixed: Array, changes: Edits) -> Durations:
    """The durations after the changes that go by a host's peers."""
    if changes.balance:
        return model.balanced()
    turns = np.repeat(fixed[model.recording.lanes.host, None], model.recording.steps, axis=1)
    if "straggler" in changes.without:
        turns |= find_delays(model).mended[model.recording.lanes.host]
    return model.fixed(turns) if turns.any() else model.recorded


def _without(model: Model, durations: Durations, kind: str, lost: float) -> Durations:
    """The durations without one kind of finding, which has `lost` so many nanoseconds of a step."""
    if kind in PHASES_OF_KIND:
        return model.shrunk(durations, model.points.work_in(model.phases_of(kind)))
    if kind in _OF_PODS:
        changed = {"communication": model.without_communication, "slow_link": model.without_slow_links}.get(kind)
        return changed(durations) if changed else durations
    # A finding about ops is spread over all compute.
    compute = model.points.work_in([Phase.COMPUTE])
    each_step = model.mean_work(durations._replace(work=compute))
    return model.shrunk(durations, compute * min(lost / max(each_step, 1), 1))


def _host_time(database: duckdb.DuckDBPyConnection, recorded: Recorded, fixed: Array) -> float:
    """The most time that a host's main thread needs for a step, whatever its devices do."""
    kept = [profile_id for profile_id, is_fixed in zip(recorded.profile_ids, fixed, strict=True) if not is_fixed]
    query = """
        SELECT coalesce(max(busy), 0) FROM (
            SELECT median(busy_ps) / 1000 AS busy FROM _step_periods JOIN periods USING (profile_id, step_index)
            WHERE is_steady AND list_contains(?, profile_id) GROUP BY profile_id
        )"""
    return float(database.execute(query, [kept]).fetchall()[0][0])


def _notes(model: Model) -> Iterable[str]:
    """What a prediction rests on, beyond what the trace states."""
    waits = model.waits
    if waits.is_inferred.any():
        yield f"The trace names no peers for {waits.is_inferred.mean():.0%} of the calls; their times imply them."
    if any(op.op == UNRECORDED for op in model.recording.ops):
        yield "Some hosts pause and go on together, which is taken for a collective that the trace leaves out."
    if not model.doubt and model.lacks_peers:
        yield "Some calls have peers that were not recorded. Any wait for those counts as transfer."
    if model.recording.steps < 3:
        yield f"This rests on only {('one step', 'two steps')[model.recording.steps - 1]}."
