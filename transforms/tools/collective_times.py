"""Each collective, send and receive: what it moves, how long it takes, and how much of it compute hides."""

from __future__ import annotations

from typing import Literal

import numpy as np
import pyarrow as pa

from podlake.schemas import Table
from podlake.schemas.device_ops import COLLECTIVE_TIMES
from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.ops.activity import computing
from podlake.transforms.normalize.ops.halves import Halves
from podlake.transforms.normalize.steps.event_steps import step_columns
from podlake.transforms.normalize.timeline.layout import Plane
from podlake.transforms.normalize.timeline.stats import Sparse
from podlake.transforms.normalize.timeline.waits import held_since
from podlake.transforms.numeric.arrays import Array, group, one_of, rank_within, to_numpy
from podlake.transforms.numeric.intervals import overlap
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.tools.blocked_times import CollectiveTimes, blocked_times
from podlake.transforms.tools.parallelism import parallelisms
from podlake.transforms.tools.tool import built_in
from podlake.transforms.vocabulary.activities import Activity
from podlake.transforms.vocabulary.xla import TRANSFER

_SIDES: tuple[Literal["left", "right"], ...] = ("left", "right")
_DESCRIBED = (
    "op",
    "kind",
    "program",
    "op_name",
    "payload_bytes",
    "replica_groups",
    "source_target_pairs",
    "channel_id",
    "network",
    "process_group",
    "element_type",
)


def collective_times(profile: Profile) -> dict[Table, pa.Table]:
    """A row for each collective, send and receive that ran; no table if none did."""
    timeline, xla = profile.timeline, profile.xla
    is_transfer = np.array([TRANSFER.fits(op.category) for op in xla.ops], bool)
    chosen = one_of(profile.activity, (Activity.COLLECTIVE, Activity.BARRIER, Activity.HOST_COLLECTIVE))
    chosen[xla.events[is_transfer.take(xla.op)]] = True
    events = timeline.timed(np.flatnonzero(chosen))
    rows, halves = [], Halves(xla)
    for plane in timeline.planes:
        if len(own := events[slice(*np.searchsorted(events, [plane.events.start, plane.events.stop]))]):
            rows.append(_rows(profile, halves, plane, own[np.argsort(timeline.start[own], kind="stable")]))
    return {COLLECTIVE_TIMES: pa.concat_tables(rows)} if rows else {}


def _rows(profile: Profile, halves: Halves, plane: Plane, events: Array) -> pa.Table:
    """The rows of one plane's events, which must be sorted by start."""
    timeline = profile.timeline
    events, dones = halves.join(events)
    start, end = timeline.start[events], timeline.end[dones]

    op, described = profile.framework.describe_collectives(timeline, profile.links, profile.xla, profile.ops, events)
    columns = {
        name: pa.array([row.get(name) for row in described], COLLECTIVE_TIMES.schema.field(name).type).take(op)
        for name in _DESCRIBED
    }

    # XLA's devices on a CPU share the host's threads, and differ only in a stat.
    ordinals = timeline.stats.integers("device_ordinal") if plane.side == "host" else Sparse(events[:0], events[:0])
    ordinal = ordinals.at(events, NONE)
    compute = timeline.timed(computing(profile.activity, plane))
    # A collective is hidden for as long as its own device computes, so both are split by device.
    device, firsts = group(ordinal)
    hidden, blocked = np.zeros((2, len(events)), np.int64)
    compute = compute[np.argsort(ordinals.at(compute, NONE), kind="stable")]
    bounds = (np.searchsorted(ordinals.at(compute, NONE), ordinal[firsts], side) for side in _SIDES)
    by_device = np.split(np.argsort(device, kind="stable"), np.cumsum(np.bincount(device))[:-1])
    held = held_since(timeline, events)
    for mine, since, until in zip(by_device, *bounds, strict=False):
        work = compute[since:until]
        hidden[mine] = overlap((start[mine], end[mine]), (timeline.start[work], timeline.end[work]))
        calls = CollectiveTimes(start[mine], timeline.start[dones[mine]], held[mine], end[mine])
        blocked[mine] = blocked_times(profile, plane, calls, work)
    devices = [plane.device or ("CPU" if own == NONE else f"CPU:{own}") for own in ordinal[firsts].tolist()]

    steps = step_columns(profile, events)
    by_name = to_numpy(columns["op"].dictionary_encode().indices)
    return COLLECTIVE_TIMES.from_columns(
        event_id=events,
        **steps,
        device=pa.array(devices).take(device),
        sequence=rank_within(group(to_numpy(steps["step_index"].fill_null(NONE)), device, by_name)[0]),
        **columns,
        start_ps=start,
        duration_ps=end - start,
        hidden_ps=hidden,
        blocked_ps=blocked,
        is_awaited=(held > start) | (plane.side == "tpu"),
        line_id=timeline.line_of(events),
        parallelism=parallelisms(profile, events, op, described),
    )


TOOL = built_in("collective_times", collective_times)
