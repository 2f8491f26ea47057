"""Describes how a host is held up where the name of a function is not enough: the rows of `loop_delays`."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from podlake.schemas.wall import LOOP_DELAYS
from podlake.transforms.normalize import Profile
from podlake.transforms.numeric.arrays import Array, extremes, group, null_if_negative, rank_within, sum_by
from podlake.transforms.numeric.intervals import LabelledStretches, containing
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.tools.wall_times.blame import spelt
from podlake.transforms.tools.wall_times.layer import Layer
from podlake.transforms.tools.wall_times.main_thread import usual_self_times
from podlake.transforms.tools.wall_times.periods import Periods
from podlake.transforms.vocabulary import gpu, phases
from podlake.transforms.vocabulary.names import first_fit

_MOST_ROWS = 3  # For each period and kind of delay.


def delay_rows(
    profile: Profile, periods: Periods, claims: Iterable[tuple[Layer, LabelledStretches, Array | None]]
) -> pa.Table:
    """The rows for the time that layers with a `delay` have claimed, in pieces that are labelled by period."""
    parts = [_rows(profile, periods, *claim) for claim in claims if claim[0].delay and len(claim[1].start)]
    return pa.concat_tables([LOOP_DELAYS.empty, *parts])


def _rows(profile: Profile, periods: Periods, layer: Layer, time: LabelledStretches, events: Array | None) -> pa.Table:
    timeline, tree = profile.timeline, profile.causes.tree
    named = np.full(len(time.start), NONE)
    if layer.delay == "side_ops":  # Count the outermost ops.
        ops = profile.dispatches.events
        unit = containing(timeline.start[ops], timeline.end[ops] - 1, time.start)
    else:
        unit = containing(layer.time.start, layer.time.end, time.start)
        named = _next_calls(profile, time.end) if events is None else events
    names = np.where(named == NONE, NONE, timeline.name_codes(named)) if len(tree) else named
    row, first = group(time.label, names)
    part, first_piece = group(row, unit)
    lengths, counts = sum_by(part, time.end - time.start, len(first_piece)), unit[first_piece] != NONE
    total = sum_by(row[first_piece], lengths, len(first))
    order = np.argsort(-total, kind="stable")
    order = order[rank_within(group(time.label[first[order]])[0]) < _MOST_ROWS]
    is_pause, calls = layer.delay == "pause", spelt(profile, names[first[order]])[0]
    return LOOP_DELAYS.from_columns(
        step_index=null_if_negative(periods.steps[time.label[first[order]]].astype(np.int32)),
        delay=[layer.delay] * len(order),
        call=calls,
        driver_work=[first_fit(gpu.DRIVER_WORK, call) if is_pause else None for call in calls.to_pylist()],
        occurrences=np.bincount(row[first_piece][counts], minlength=len(first))[order],
        delayed_ps=total[order],
        longest_ps=extremes(row[first_piece], lengths * counts, len(first))[1][order],
        usual_ps=usual_self_times(profile, named[first[order]]) if is_pause else pa.nulls(len(order), pa.int64()),
    )


def _next_calls(profile: Profile, instants: Array) -> Array:
    """The first event of the main thread from each instant on that says what the loop does, or `NONE`."""
    tree = profile.causes.tree
    speaks = (~tree.is_loop | tree.is_dispatch) & ~tree.named(phases.WRAPPER)
    calls = np.flatnonzero(speaks[: tree.main])
    return np.append(tree.events[calls], NONE)[np.searchsorted(tree.start[calls], instants)]
