"""Each forward pass of a server: its batch, its times and its kernels."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from podlake.schemas import Table
from podlake.schemas.model import PROGRAM_RUNS
from podlake.schemas.serving import SERVING_KERNEL_TIMES, SERVING_TIMES
from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.ops.costs import has_flops
from podlake.transforms.normalize.selections import device_ops, device_work, host_ops
from podlake.transforms.normalize.steps.serving import Passes
from podlake.transforms.normalize.timeline.durations import total_and_self
from podlake.transforms.numeric.arrays import Array, extremes, group, joined, null_if_negative, sum_by, to_numpy
from podlake.transforms.numeric.intervals import covered, overlap
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.tools.program_runs import program_runs
from podlake.transforms.tools.tool import built_in
from podlake.transforms.tools.wall_times.periods import stepping_devices
from podlake.transforms.vocabulary import serving
from podlake.transforms.vocabulary.activities import Activity
from podlake.transforms.vocabulary.names import first_fit
from podlake.transforms.vocabulary.parallelism import EXPERTS
from podlake.transforms.vocabulary.serving import ServedBatch


class _Served(NamedTuple):
    """Forward passes in order: each one's step or `NONE`, its start and end, and its device's busy and idle time."""

    batches: list[ServedBatch]
    step: Array
    start: Array
    end: Array
    busy: Array
    gap: Array
    costed: Array


def serving_times(profile: Profile) -> dict[Table, pa.Table]:
    """A row for each pass, and for each phase and kernel; no tables unless the profile is a server's."""
    if (passes := profile.steps.passes) is None or not stepping_devices(profile):
        served = _of_programs(profile)
        return {SERVING_TIMES: _rows(profile, served)} if served else {}
    return {SERVING_TIMES: _rows(profile, _of_steps(profile, passes)), SERVING_KERNEL_TIMES: _kernels(profile, passes)}


def _of_steps(profile: Profile, passes: Passes) -> _Served:
    """The passes that are the profile's steps. One lasts until its work has ended on all devices."""
    timeline, spans, count = profile.timeline, stepping_devices(profile), len(profile.steps.names)
    of_span = joined([each.steps for each in spans])
    start = extremes(of_span, joined([each.start for each in spans]), count)[0]
    end = extremes(of_span, joined([each.end for each in spans]), count)[1]
    steps = np.flatnonzero(start <= end)
    start, end = start[steps], np.maximum.accumulate(end[steps])
    place = np.full(len(passes.batches) + 1, NONE, np.int32)
    place[steps] = np.arange(len(steps))
    # A host that runs ahead has begun the pass before the device ends the last one, which leaves no gap.
    since = np.append(start[0], end[:-1] if spans[0].plane else np.minimum(passes.until[steps], end)[:-1])
    gaps = since, np.maximum(passes.since[steps], since)
    busy, hidden = np.zeros((2, len(steps)), np.int64)
    for each in spans:
        work = timeline.timed(device_work(timeline, each.plane) if each.plane else host_ops(profile))
        intervals = timeline.start[work], timeline.end[work]
        busy += covered((start, end), intervals, place[profile.steps.of_event[work]])
        hidden += overlap(gaps, intervals)
    costed = profile.costed.events
    time, owner = timeline.self_ps[costed] * has_flops(timeline, profile.costed), place[profile.steps.of_event[costed]]
    costed = np.minimum(sum_by(owner[owner != NONE], time[owner != NONE], len(steps)), busy)
    gap, batches = gaps[1] - gaps[0] - hidden // len(spans), [passes.batches[step] for step in steps]
    return _Served(batches, steps, start, end, busy // len(spans), gap, costed // len(spans))


def _of_programs(profile: Profile) -> _Served | None:
    """The runs, on one device, of compiled programs that are named for both phases, as a server in plain JAX has."""
    if not all(profile.timeline.host_kinds(names).any() for _, names in serving.PROGRAMS):
        return None
    runs = program_runs(profile).get(PROGRAM_RUNS, PROGRAM_RUNS.from_rows([]))
    runs = PROGRAM_RUNS.exactly(runs).sort_by("start_ps")
    runs = runs.filter(pc.and_(runs["is_whole"], pc.equal(runs["device"], pc.min(runs["device"]))))
    phases = [first_fit(serving.PROGRAMS, name) for name in runs["program"].to_pylist()]
    if not {"prefill", "decode"} <= set(phases):
        return None
    begins, lengths = to_numpy(runs["start_ps"]), to_numpy(runs["duration_ps"])
    kept = np.flatnonzero([phase is not None for phase in phases])
    start, end = begins[kept], np.maximum.accumulate((begins + lengths)[kept])
    since = np.minimum(np.append(start[0], end[:-1]), start)
    gap = start - since - overlap((since, start), (begins, begins + lengths))
    batches = [(serving.decode if phases[each] == "decode" else serving.prefill)(None, None) for each in kept]
    return _Served(batches, np.full(len(kept), NONE), start, end, lengths[kept], gap, np.zeros(len(kept), np.int64))


def _rows(profile: Profile, served: _Served) -> pa.Table:
    batches, count = served.batches, len(served.batches)
    follows = np.array([batch.phase in ("decode", "mixed") for batch in batches]) & (np.arange(count) > 0)
    before = np.append(served.start[0], served.end[:-1])
    wall = served.end - np.where(follows, before, np.clip(before, served.start, served.end))
    stalled, stall = _stalls(batches, served.end - wall, served.end)
    return SERVING_TIMES.from_columns(
        position=np.arange(count),
        step_index=null_if_negative(served.step),
        **dict(zip(ServedBatch._fields, zip(*batches, strict=True), strict=True)),
        wall_ps=wall,
        device_ps=served.busy,
        gap_ps=null_if_negative(np.where(follows, served.gap, NONE)),
        costed_ps=served.costed,
        stalled_requests=stalled,
        stall_ps=stall,
        exchanges=[bool(np.isin(profile.activity, (Activity.COLLECTIVE, Activity.HOST_COLLECTIVE)).any())] * count,
    )


def _stalls(batches: list[ServedBatch], start: Array, end: Array) -> tuple[Array, Array]:
    """For each pass, how many of its running requests waited for prefills just before it, and for how long.

    They are those that the prefills did not bring: of 10 that decode after a prefill of 2, 8 waited.
    """
    stalled, stall = np.zeros((2, len(batches)), np.int64)
    last: int | None = None
    brought: int | None = 0
    for position, batch in enumerate(batches):
        if batch.phase == "prefill":
            brought = None if brought is None or batch.requests is None else brought + batch.requests
            continue
        if last is not None and brought:
            stalled[position] = max(min((batch.decode_requests or 0) - brought, batches[last].requests or 0), 0)
            stall[position] = start[position] - end[last] if stalled[position] else 0
        last, brought = position, 0
    return stalled, stall


def _kernels(profile: Profile, passes: Passes) -> pa.Table:
    """The self time of the devices' work, or without any of the host's ops, by phase and name."""
    timeline, step = profile.timeline, profile.steps.of_event
    work = timeline.timed(work if len(work := device_ops(profile)) else host_ops(profile))
    is_served = (step[work] != NONE) & (step[work] < len(profile.steps.names))
    self_ps, work = total_and_self(timeline, work)[1][is_served], work[is_served]
    phases = pa.array([batch.phase for batch in passes.batches], pa.string()).dictionary_encode("encode")
    row, first = group(phase := to_numpy(phases.indices)[step[work]], codes := timeline.name_codes(work))
    names = pc.replace_substring_regex(timeline.texts.take(codes[first]), serving.OP_NUMBERING, "")
    rows = SERVING_KERNEL_TIMES.from_columns(
        phase=phases.dictionary.take(phase[first]),
        name=names,
        is_expert=pc.match_substring_regex(names, EXPERTS | serving.EXPERT_KERNEL),
        calls=np.bincount(row, minlength=len(first)),
        self_ps=sum_by(row, self_ps, len(first)),
    )
    sums = rows.group_by(rows.column_names[:3], use_threads=False).aggregate([("calls", "sum"), ("self_ps", "sum")])
    return sums.rename_columns(rows.column_names)


TOOL = built_in("serving_times", serving_times)
