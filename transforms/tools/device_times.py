"""How busy each device is over the whole recording, and with what precision."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import numpy as np
import pyarrow as pa

from podlake.schemas import Table
from podlake.schemas.times import DEVICE_TIMES
from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.links import launched_earlier
from podlake.transforms.normalize.ops.costs import costs_by, has_flops
from podlake.transforms.normalize.selections import device_work
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.normalize.timeline.durations import span_and_busy
from podlake.transforms.normalize.timeline.layout import Plane
from podlake.transforms.numeric.arrays import Array, joined, one_of
from podlake.transforms.numeric.intervals import union_length
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.tools.tool import built_in
from podlake.transforms.vocabulary import tpu
from podlake.transforms.vocabulary.activities import COMPUTE


def device_times(profile: Profile) -> dict[Table, pa.Table]:
    """A row for each device that did any work: its span, busy time, compute by precision, and FLOPs."""
    timeline, rows = profile.timeline, []
    chips: dict[tuple[int, bool], list[Plane]] = defaultdict(list)
    for device in profile.devices:
        if device.plane.side == "tpu":
            chips[device.facts["chip"], device.plane.is_sparse_core].append(device.plane)
    duty = {plane.index: cycle for cores in chips.values() if (cycle := _duty(timeline, cores)) for plane in cores}

    # Costs are grouped by line too, so that each group lies within one device.
    ops = profile.costed
    on_line = np.diff(np.searchsorted(ops.events, timeline.line_ends), prepend=0)
    first, costs = costs_by(ops, profile.devices, np.repeat(np.arange(len(on_line), dtype=np.int32), on_line))
    if not ops.is_mostly_costed:
        costs = {name: np.full_like(each, np.nan) for name, each in costs.items()}
    costed, is_costed = ops.events[first], np.zeros(len(timeline), bool)
    is_costed[ops.events] = has_flops(timeline, ops)
    for plane in (device.plane for device in profile.devices):
        work = device_work(timeline, plane)
        if not len(timed := timeline.timed(work)):
            continue
        span, busy = span_and_busy(timeline, timed, plane)
        activity = profile.activity[timed]
        at_least = (timed[one_of(activity, COMPUTE[first:])] for first in range(len(COMPUTE)))
        compute_ps, typed_ps, narrow_ps = (union_length(timeline.start[e], timeline.end[e]) for e in at_least)
        known = timed[is_costed[timed] & one_of(activity, COMPUTE)]
        own = slice(*np.searchsorted(costed, [plane.events.start, plane.events.stop]))
        flops = {name: costs[name][own] for name in ("flops", "flops_as_16bit")}
        rows.append(
            {
                "device": plane.device,
                "span_ps": span,
                "busy_ps": busy,
                "compute_16bit_ps": narrow_ps,
                "compute_32bit_ps": typed_ps - narrow_ps,
                "compute_untyped_ps": compute_ps - typed_ps,
                "costed_ps": union_length(timeline.start[known], timeline.end[known]),
                **{name: None if np.isnan(each).all() else np.nansum(each) for name, each in flops.items()},
                **duty.get(plane.index, {}),
                "launched_span_ps": _launched_span(profile, timed) if timeline.recorder.has_earlier_kernels else None,
            }
        )
    return {DEVICE_TIMES: DEVICE_TIMES.from_rows(rows)}


def _launched_span(profile: Profile, work: Array) -> int | None:
    """The time from a GPU's first work to its last, leaving out what was launched before the recording; None if all
    was.
    """
    timeline, is_earlier = profile.timeline, launched_earlier(profile.timeline, profile.links, work)
    if is_earlier.all():
        return None
    first, last = timeline.start[work[~is_earlier]].min(), timeline.end[work[~is_earlier]].max()
    earlier = timeline.end[work[is_earlier]]
    return int(last - earlier[earlier < last].max(initial=first))


def _duty(timeline: Timeline, cores: list[Plane]) -> dict[str, Any]:
    """The span of one TPU chip's cores, and the time when any of them worked. Empty if they ran no op."""
    ops = timeline.timed(timeline.on("ops", cores))
    if not len(ops):
        return {}
    category = timeline.kind_stats.texts("hlo_category")
    waits = np.zeros(len(timeline.kinds), bool)
    waits[category.owners] = timeline.matches(category.values, tpu.OFF_DUTY)

    # A loop that contains a wait does not count as work. The other ops in it still do.
    off_duty = np.zeros(len(timeline), bool)
    level = ops[waits.take(timeline.kind[ops])]
    while len(level):
        off_duty[level] = True
        above = np.unique(timeline.parent[level])
        level = above[(above != NONE) & ~off_duty[above]]
    working = ops[~off_duty[ops]]
    everything = joined([ops, timeline.timed(timeline.on("programs", cores))])
    return {
        "chip_span_ps": int(timeline.end[everything].max() - timeline.start[everything].min()),
        "chip_duty_ps": union_length(timeline.start[working], timeline.end[working]),
    }


TOOL = built_in("device_times", device_times)
