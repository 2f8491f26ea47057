"""Time by framework op, on the host and on its devices."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from podlake.schemas import Table
from podlake.schemas.times import OP_TIMES
from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.ops.xla_transfers import is_async_half
from podlake.transforms.normalize.selections import device_work
from podlake.transforms.normalize.timeline.durations import executions, span_and_busy
from podlake.transforms.numeric.arrays import Array, extremes, greatest_by, group, sum_by, sum_known
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.tools.timed_ops import TimedOps, on_devices, on_host, step_sums
from podlake.transforms.tools.tool import built_in
from podlake.transforms.vocabulary.activities import op_class
from podlake.transforms.vocabulary.op_names import FrameworkOp, stable_name

_COSTS = ("flops", "bytes_accessed")


def op_times(profile: Profile) -> dict[Table, pa.Table]:
    """A row for each framework op on the host and on the devices, and one for the idle time of each side."""
    return {OP_TIMES: pa.concat_tables([OP_TIMES.empty, *_host_rows(profile), *_device_rows(profile)])}


def _host_rows(profile: Profile) -> list[pa.Table]:
    """The host's ops and its threads' idle time, as two tables; none if it ran no op."""
    timeline = profile.timeline
    if not len(events := (timed := on_host(profile)).events):
        return []
    by_thread = np.split(events, np.unique(np.searchsorted(events, timeline.line_ends)))
    idle = sum(span - busy for span, busy in (span_and_busy(timeline, thread) for thread in by_thread))
    return [_sum_up(profile, "host", timed), _idle_row("host", idle)]


def _device_rows(profile: Profile) -> list[pa.Table]:
    """The devices' ops and their idle time, as two tables; none if they did no work."""
    timeline = profile.timeline
    planes = [device.plane for device in profile.devices if not device.plane.is_sparse_core]
    if not len((timed := on_devices(profile)).events):
        return []
    times = (span_and_busy(timeline, device_work(timeline, plane), plane) for plane in planes)
    idle = sum(span - busy for span, busy in times)
    return [_sum_up(profile, "device", timed), _idle_row("device", idle)]


def _sum_up(profile: Profile, placement: str, timed: TimedOps) -> pa.Table:
    """A row for each framework op among some events, with its times, count and costs."""
    timeline, ops, count, events = profile.timeline, profile.ops, len(profile.ops.names), timed.events
    # A part is one of an op's instructions or kernels.
    of_event, eager = ops.op.take(events), np.flatnonzero(ops.is_eager.take(events))
    part, first = group(
        of_event, profile.xla.on("cpu").at(events, NONE) if placement == "host" else timeline.name_codes(events)
    )
    op = of_event[first]
    total, self_ps, runs = (
        sum_by(part, each, len(op)) for each in (timed.total_ps, timed.self_ps, executions(timeline, events))
    )
    used = np.unique(op)
    activity = _activities(profile, timed, part, first, op)[used]
    del part
    names, types = ops.names.take(used), ops.types.take(used)
    is_half = np.array([each.core != "gpu" and is_async_half(each) for each in profile.xla.ops], bool)
    return OP_TIMES.from_columns(
        placement=[placement] * len(used),
        op_name=names,
        op_type=types,
        op_class=[op_class(each) for each in activity.tolist()],
        stable_name=[stable_name(op) for op in map(FrameworkOp, names.to_pylist(), types.to_pylist())],
        # One execution of an op can be several kernels or instructions, so its most frequent one gives the count.
        occurrences=extremes(op, runs, count)[1][used],
        total_ps=sum_by(op, total, count)[used],
        self_ps=sum_by(op, self_ps, count)[used],
        eager_ps=sum_by(of_event[eager], timed.self_ps[eager], count)[used],
        **{name: sums[used] for name, sums in step_sums(of_event, timed.steps, timed.self_ps, count).items()},
        has_async_half=np.isin(used, ops.op[profile.xla.among(is_half).owners]),
        **{name: cost.take(used) for name, cost in _costs(profile, placement).items()},
    )


def _activities(profile: Profile, timed: TimedOps, part: Array, first: Array, op: Array) -> Array:
    """What each framework op does. If its kernels differ in that, the one that takes longest in a step decides.

    `part` is that of each event, and `first` and `op` are each part's first event and its op.
    """
    count = len(profile.ops.names)
    least, activity = extremes(op, profile.activity[timed.events[first]].astype(np.int64), count)
    if (is_mixed := least < activity).any():
        rows = np.flatnonzero(is_mixed[op].take(part))
        cell, first = group(part[rows], timed.steps[rows])
        longest = greatest_by(op[part[rows[first]]], sum_by(cell, timed.self_ps[rows], len(first)), count)
        activity[is_mixed] = profile.activity[timed.events[rows[first[longest[is_mixed]]]]]
    return activity


def _costs(profile: Profile, placement: str) -> dict[str, pa.Array]:
    """The FLOPs and bytes of each framework op, summed over its costed ops on one side; NULL where unknown."""
    xla, cores = profile.costed, ("cpu",) if placement == "host" else ("gpu", "tensor_core")
    own = np.array([each.core in cores for each in xla.ops], bool)
    if not own.any():
        return dict.fromkeys(_COSTS, pa.nulls(len(profile.ops.names), pa.float64()))
    first, costs = xla.costs()
    own = own.take(xla.op[first])
    op = profile.ops.op[xla.events[first[own]]]
    return {name: sum_known(op, costs[name][own], len(profile.ops.names)) for name in _COSTS}


def _idle_row(placement: str, idle_ps: int) -> pa.Table:
    idle_ps = min(idle_ps, np.iinfo(np.int64).max)
    times = {"occurrences": 0, "total_ps": idle_ps, "self_ps": idle_ps, "eager_ps": 0}
    names = dict.fromkeys(("op_name", "op_type", "stable_name"), "IDLE")
    return OP_TIMES.from_rows([{"placement": placement, "op_class": "idle", **names, **times}])


TOOL = built_in("op_times", op_times)
