"""Divides all of a host's wall time into periods and phases, and names the code that fills them."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import zip_longest

import numpy as np
import pyarrow as pa

from podlake.schemas import Table
from podlake.schemas.wall import BLAME_TIMES, LOOP_DELAYS, PHASE_TIMES, PROFILER_TIMES, STEP_PERIODS, STRETCHES
from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.ops.activity import computing
from podlake.transforms.numeric.arrays import Array, joined, null_if_negative, sum_by, to_arrow
from podlake.transforms.numeric.intervals import LabelledStretches, Stretches, split
from podlake.transforms.tools.tool import built_in
from podlake.transforms.tools.wall_times.blame import blame_rows
from podlake.transforms.tools.wall_times.delays import delay_rows
from podlake.transforms.tools.wall_times.host_layers import busy_time, host_layers
from podlake.transforms.tools.wall_times.layer import Layer
from podlake.transforms.tools.wall_times.layers import cpu_layers, device_layers, late_time, purposes, serves_the_loop
from podlake.transforms.tools.wall_times.periods import Periods, find_periods, stepping_devices
from podlake.transforms.tools.wall_times.profiler_cost import profiler_rows
from podlake.transforms.tools.wall_times.side_work import side_calls
from podlake.transforms.tools.wall_times.stretches import Claim, cut_up, stretch_rows
from podlake.transforms.vocabulary.phases import Phase

_Claimed = tuple[Layer, LabelledStretches, Array | None]


def wall_times(profile: Profile) -> dict[Table, pa.Table]:
    """The periods of a host, their phases, and the code to blame."""
    purpose = purposes(profile)
    if (periods := find_periods(profile, purpose)) is None:
        return {}
    planes = [spans.plane for spans in stepping_devices(profile) if spans.plane]
    planes = planes or [device.plane for device in profile.devices if profile.activity[device.plane.events].any()]
    planes = [plane for plane in planes if not plane.is_sparse_core]
    serves = serves_the_loop(profile, purpose)
    side = side_calls(profile)
    host, thirds = list(host_layers(profile, periods, serves, side, bool(planes))), periods.thirds()
    late = late_time(profile, planes)
    works = (
        (list(device_layers(profile, purpose, p, late)) for p in planes)
        if planes
        else [list(cpu_layers(profile, purpose, serves, side))]
    )

    times = np.zeros((len(thirds.start), len(Phase), 2), np.int64)
    blame: dict[Table, pa.Table] = {}
    overhead, devices = None, []
    for plane, work in zip_longest(planes, works):
        if not blame:  # A host's devices mostly wait for the same code, so only the first is used.
            blame = _blame(profile, periods, [*(layer for layer in work if layer.is_own_work), *host])
        claims = list(_claims(thirds, [*work, *host]))
        if overhead is None:
            overhead = profiler_rows(profile, periods, serves, claims)
        times += _divide(len(thirds.start), claims) // max(len(planes), 1)
        pieces = [Claim(layer.phase, Stretches(time.start, time.end), events) for layer, time, events in claims]
        name = plane.device if plane and plane.device else "CPU"
        devices.append((name, cut_up(profile, periods, pieces, computing(profile.activity, plane))))
    times[:, Phase.OTHER, 0] += thirds.end - thirds.start - times.sum(axis=(1, 2))
    return {
        STEP_PERIODS: STEP_PERIODS.from_columns(
            step_index=null_if_negative(periods.steps.astype(np.int32)),
            start_ps=periods.cuts[:-1],
            period_ps=np.diff(periods.cuts),
            is_whole=periods.is_whole,
            busy_ps=to_arrow(busy_time(profile, host, periods.cuts), np.full(len(periods.steps), bool(planes))),
        ),
        PHASE_TIMES: _phase_rows(periods, times),
        **blame,
        PROFILER_TIMES: overhead,
        STRETCHES: stretch_rows(profile, periods, devices),
    }


def _claims(spans: Stretches, layers: Iterable[Layer]) -> Iterable[_Claimed]:
    """Give each layer in turn the time that earlier layers left.

    Yields the layer, its pieces labelled by span, and any events to blame.
    """
    left = LabelledStretches.numbered(spans)
    for layer in layers:
        if len(layer.time.start) and len(left.start):
            pieces, stretch, left = split(left, layer.time)
            yield layer, pieces, None if layer.events is None else layer.events[stretch]


def _divide(spans: int, claims: Iterable[_Claimed]) -> Array:
    """Sum the claims into picoseconds by span, phase and placement (host or device). Unclaimed time is left out."""
    times = np.zeros((spans, len(Phase), 2), np.int64)
    for layer, time, _ in claims:
        times[:, layer.phase, int(layer.is_on_device)] += sum_by(time.label, time.end - time.start, spans)
    return times


def _blame(profile: Profile, periods: Periods, layers: list[Layer]) -> dict[Table, pa.Table]:
    """The tables that say which code holds each period up, and how."""
    claims = list(_claims(Stretches(periods.cuts[:-1], periods.cuts[1:]), layers))
    parts = [
        (periods.steps[time.label], np.full(len(events), layer.phase), events, time.end - time.start)
        for layer, time, events in claims
        if events is not None
    ]
    return {
        BLAME_TIMES: blame_rows(profile, *(joined([part[column] for part in parts]) for column in range(4))),
        LOOP_DELAYS: delay_rows(profile, periods, claims),
    }


def _phase_rows(periods: Periods, times: Array) -> pa.Table:
    before, within, after = times[0::3], times[1::3], times[2::3]
    by_place = np.stack([within, before + after], axis=-1)
    period, phase, is_on_device, is_between = np.nonzero(by_place)
    return PHASE_TIMES.from_columns(
        step_index=null_if_negative(periods.steps[period].astype(np.int32)),
        phase=pa.array([each.name.lower() for each in Phase]).take(phase),
        placement=pa.array(["host", "device"]).take(is_on_device),
        is_between_steps=is_between.astype(bool),
        phase_ps=by_place[period, phase, is_on_device, is_between],
    )


TOOL = built_in("wall_times", wall_times)
