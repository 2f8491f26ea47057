"""Each collective, send and receive: what it moves, how long it takes, and how much of it compute hides."""

from __future__ import annotations

import re
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from podlake.schemas import Table
from podlake.schemas.device_ops import COLLECTIVE_TIMES
from podlake.transforms.hlo.shapes import signature
from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.frameworks.pytorch.collectives import describe_collectives
from podlake.transforms.normalize.ops.activity import computing
from podlake.transforms.normalize.ops.halves import Halves
from podlake.transforms.normalize.ops.xla_ops import XlaOp
from podlake.transforms.normalize.ops.xla_transfers import HOST_TRANSFER
from podlake.transforms.normalize.steps.event_steps import step_columns
from podlake.transforms.normalize.timeline.layout import Plane
from podlake.transforms.normalize.timeline.stats import Sparse
from podlake.transforms.normalize.timeline.waits import held_since
from podlake.transforms.numeric.arrays import Array, group, one_of, rank_within, to_numpy
from podlake.transforms.numeric.intervals import overlap
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.tools.blocked_times import Calls, blocked_times
from podlake.transforms.tools.tool import built_in
from podlake.transforms.vocabulary.activities import Activity
from podlake.transforms.vocabulary.collectives import collective_kind
from podlake.transforms.vocabulary.op_names import UNKNOWN_TYPE
from podlake.transforms.vocabulary.xla import CHANNEL, COLLECTIVE, TRANSFER

_SETS = r"\{[{}\d, ]*\}"
_GROUPS = re.compile(rf"replica_groups=({_SETS}|\[[\d,]*\]<=\[[\d,]*\](?:T\([\d,]*\))?)")
_PAIRS = re.compile(rf'source_target_pairs="?({_SETS})')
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
    start, end, xla_op = timeline.start[events], timeline.end[dones], profile.xla.of_events(events)

    if timeline.is_pytorch:
        op, described = describe_collectives(timeline, profile.links, events)
    else:
        op, first = group(xla_op, np.where(xla_op == NONE, timeline.name_codes(events), 0), profile.ops.op[events])
        described = [_describe(profile, event, xla) for event, xla in zip(events[first], xla_op[first], strict=True)]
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
        calls = Calls(start[mine], timeline.start[dones[mine]], held[mine], end[mine])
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
    )


def _describe(profile: Profile, event: int, xla_op: int) -> dict[str, Any]:
    """The `_DESCRIBED` columns of an event, from its name, its framework op and any XLA op."""
    ops = profile.ops
    name = profile.timeline.text(profile.timeline.name_codes(slice(event, event + 1))[0])
    known = ops.op[event] != NONE and ops.types[ops.op[event]].as_py() != UNKNOWN_TYPE
    op_name = ops.names[ops.op[event]].as_py() if known else None
    row: dict[str, Any] = dict.fromkeys(_DESCRIBED) | {
        "op": op_name or name,
        "op_name": op_name,
        "kind": collective_kind(name.partition(" = ")[0]) or collective_kind(op_name or "") or "other",
        "network": "within_slice" if profile.timeline.side("tpu") else None,
    }
    return row if xla_op == NONE else row | _from_hlo(profile.xla.ops[xla_op], row["kind"])


def _from_hlo(op: XlaOp, kind: str) -> dict[str, Any]:
    """The columns that an op's HLO text gives. `kind` is used if the text names none."""
    inner = [each.expression for each in op.instruction.fused] if op.instruction else []
    text = " ".join([op.expression or "", *inner])
    call = signature(op.expression or "")
    opcodes = [each.opcode for each in op.instruction.fused if COLLECTIVE.fits(each.opcode)] if op.instruction else []
    kind = collective_kind(" ".join([op.category or "", call.opcode, *opcodes])) or kind
    # The payload is what an op is given, except where it only receives or finishes.
    moved = call.results[:1] if kind == "recv" or call.opcode.endswith("-done") else call.operands
    groups, pairs, channel = (
        found[1] if (found := re.search(each, text)) else None for each in (_GROUPS, _PAIRS, CHANNEL)
    )
    return {
        "op": op.name,
        "kind": kind,
        "program": op.program,
        "payload_bytes": min(sum(shape.size for shape in moved), 2**62) or None,
        "replica_groups": groups,
        "source_target_pairs": pairs,
        "channel_id": int(channel) if channel else None,
        **({"network": "between_slices"} if HOST_TRANSFER.fits(op.category) else {}),
    }


TOOL = built_in("collective_times", collective_times)
