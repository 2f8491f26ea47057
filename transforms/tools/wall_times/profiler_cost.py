"""Estimates how much of each phase of wall time is there only because the profiler slows the loop.

Each event costs its thread a known time. While a device works, that only uses up the host's lead, and the device pays
for it when it next waits for the host. If the host waits for the device first, it has cost nothing.

A host that loses 3 ms behind a kernel, and then leaves the GPU idle for 2 ms and for 4 ms, owes the profiler all of
the first gap and 1 ms of the second.
"""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from podlake.schemas.wall import PROFILER_TIMES
from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric.arrays import Array, for_kernel, joined, null_if_negative, sum_by
from podlake.transforms.numeric.intervals import LabelledStretches, overlap
from podlake.transforms.numeric.jit import kernel
from podlake.transforms.numeric.search import last_at_most
from podlake.transforms.tools.wall_times.layer import Layer
from podlake.transforms.tools.wall_times.periods import Periods
from podlake.transforms.vocabulary import phases, python
from podlake.transforms.vocabulary import profiler_costs as known
from podlake.transforms.vocabulary.phases import Phase


def profiler_rows(
    profile: Profile, periods: Periods, serves: Array, claims: Iterable[tuple[Layer, LabelledStretches, object]]
) -> pa.Table:
    """The rows of `podlake_profiler_times`, from the mask of the loop's events and the claims on one device's time."""
    timeline, tree = profile.timeline, profile.causes.tree
    costs, is_paid = known.COSTS[timeline.recorder.name], np.zeros(len(timeline), bool)
    if costs.runs_ops:  # The loop waits for autograd's threads.
        for rows in timeline.threads:
            is_paid[rows] = serves[rows] & ~timeline.apart[rows]
    is_paid[tree.events[: tree.main]] = True
    events, slowness = np.flatnonzero(is_paid), host_slowness(timeline)
    if slowness is None and len(events) < known.FEWEST_EVENTS:
        return PROFILER_TIMES.from_rows([])

    pieces = _exposed(claims, costs.runs_ops)
    follows_wait, count = _follows_wait(timeline, pieces), len(pieces.start)
    places = [_place(pieces, follows_wait, edge[events] - 1) for edge in (timeline.start, timeline.end)]
    cell = last_at_most(periods.cuts[:-1], pieces.start) * len(Phase) + pieces.label
    sums = []
    for cost in _event_costs(timeline, events, costs, slowness or 1.0):
        # Half of an event's cost lies before its recorded start, and half within it.
        lost = sum_by(places[0], cost // 2, count + 1)[:-1] + sum_by(places[1], cost // 2, count + 1)[:-1]
        _settle(for_kernel(pieces.end - pieces.start, np.int64), follows_wait, lost)
        sums.append(sum_by(cell, lost, len(periods.steps) * len(Phase)).reshape(-1, len(Phase)))
    period, phase = np.nonzero((sums[1] > 0) | (np.arange(len(Phase)) == Phase.LAUNCH))
    return PROFILER_TIMES.from_columns(
        step_index=null_if_negative(periods.steps[period].astype(np.int32)),
        phase=pa.array([each.name.lower() for each in Phase]).take(phase),
        profiler_ps=sums[0][period, phase],
        most_profiler_ps=sums[1][period, phase],
    )


def host_slowness(timeline: Timeline) -> float | None:
    """How many times as long this host takes to record an event as the one on which the costs were measured.

    None if it has too few short events to tell, or a clock that is too coarse for them.
    """
    c_calls = timeline.of_kinds(timeline.host_kinds(python.CALL) & ~timeline.host_kinds(python.FRAME))
    ratios = [
        np.quantile(timeline.duration(events), known.YARDSTICK_QUANTILE) / usual
        for events, usual in ((c_calls, known.C_CALL_PS), (timeline.named(known.EMPTY_OP), known.EMPTY_OP_PS))
        if len(events) >= known.FEWEST_FOR_YARDSTICK
    ]
    return float(np.prod(ratios) ** (1 / len(ratios))) if ratios and all(ratios) else None


def _event_costs(timeline: Timeline, events: Array, costs: known.Costs, slowness: float) -> tuple[Array, Array]:
    """What each of `events` has likely cost, and the most that it may have."""
    kind = timeline.kind[events]
    most = np.where(timeline.host_kinds(python.CALL), costs.call, costs.op).take(kind)
    most += costs.shapes * timeline.stats.texts(known.SHAPES_STAT).has(events)
    likely = np.where(timeline.in_category(costs.unmeasured).take(kind), 0, most) if costs.unmeasured else most
    factor = float(np.clip(slowness, *known.SLOWNESS))
    own = timeline.self_ps[events]
    is_bytecode = timeline.host_kinds(python.FRAME).take(kind) & (own > known.LONG_BYTECODE_PS)
    is_bytecode &= 2 * own > timeline.duration(events)  # Otherwise its edges do not say where that time lies.
    bound = max(known.DOUBT * factor, slowness) * most + known.BYTECODE_SHARE * own * is_bytecode
    return (factor * likely).astype(np.int64), bound.astype(np.int64)


def _exposed(claims: Iterable[tuple[Layer, LabelledStretches, object]], runs_ops: bool) -> LabelledStretches:
    """The pieces of time that wait for the loop's thread, in order and labelled with their phases."""
    kept = [
        (time.start, time.end, np.full(len(time.start), layer.phase))
        for layer, time, _ in claims
        if not (layer.is_on_device or (layer.is_own_work and not runs_ops))
        and layer.phase not in (Phase.COLLECTIVE, Phase.OTHER)
    ]
    start, end, phase = (joined([each[column] for each in kept]) for column in range(3))
    order = np.argsort(start, kind="stable")
    return LabelledStretches(start[order], end[order], phase[order])


def _follows_wait(timeline: Timeline, pieces: LabelledStretches) -> Array:
    """A mask of the pieces that come after work whose result the host has waited for."""
    waits = timeline.named(phases.RESULT_WAIT)
    before = np.append(pieces.start[:1], pieces.end)[:-1]
    waited: Array = overlap((before, pieces.start), (timeline.start[waits], timeline.end[waits])) > 0
    return waited


def _place(pieces: LabelledStretches, follows_wait: Array, instants: Array) -> Array:
    """The piece that holds or follows each instant, or one past the last if its cost delays nothing."""
    count, piece = len(follows_wait), last_at_most(pieces.end, instants) + 1
    is_forgiven = np.append(follows_wait, True)
    is_forgiven[0] = True  # What comes before the first piece can be set-up.
    return np.where((instants < np.append(pieces.start, 0)[piece]) & is_forgiven[piece], count, piece)


@kernel
def _settle(length: Array, follows_wait: Array, lost: Array) -> None:
    """Turn the cost that falls to each piece into the time that it loses. What does not fit is passed on."""
    owed = 0
    for piece in range(len(length)):
        owed = lost[piece] + (0 if follows_wait[piece] else owed)
        lost[piece] = min(owed, length[piece])
        owed -= lost[piece]
