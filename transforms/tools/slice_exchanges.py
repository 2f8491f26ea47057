"""The exchanges between TPU slices: how long each stalls a core, and how much time it had to be hidden in."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from google.protobuf.message import DecodeError

from podlake.schemas import Table
from podlake.schemas.device_ops import SLICE_EXCHANGES
from podlake.schemas.proto import hlo_pb2
from podlake.transforms.hlo.shapes import signature
from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.ops.xla_ops import XlaOp
from podlake.transforms.normalize.ops.xla_transfers import HOST_TRANSFER, starts_of
from podlake.transforms.numeric.arrays import Array, group
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.tools.tool import built_in
from podlake.transforms.vocabulary import xla
from podlake.transforms.vocabulary.activities import Activity

_TYPES = (None, "ALL_TO_ALL", "ONE_TO_ONE", "REDUCE_SCATTER", "ALL_GATHER", "ALL_REDUCE", "RAGGED_ALL_TO_ALL")
_SEND, _RECV, _SEND_DONE, _RECV_DONE = range(4)


def slice_exchanges(profile: Profile) -> dict[Table, pa.Table]:
    """A row for each core and exchange; no table if there are none."""
    timeline, ops = profile.timeline, profile.xla
    is_transfer = np.array([HOST_TRANSFER.fits(op.category) for op in ops.ops], bool)
    events = timeline.timed(ops.events[is_transfer.take(ops.op)])
    if not len(events := events[profile.activity[events] == Activity.COLLECTIVE]):
        return {}
    names = _rendezvous(ops.ops, np.flatnonzero(is_transfer))
    rows = []
    for plane in timeline.side("tpu"):
        if len(own := events[slice(*np.searchsorted(events, [plane.events.start, plane.events.stop]))]):
            rows += [row | {"device": plane.device} for row in _exchanges(profile, timeline.by_start(own), names)]
    return {SLICE_EXCHANGES: SLICE_EXCHANGES.from_rows(rows)}


def _rendezvous(ops: list[XlaOp], transfers: Array) -> dict[int, tuple[int | None, str]]:
    """Map each transfer op to its program and the name of its rendezvous.

    A done without a name takes its start's, or its channel's.
    """
    started_by = starts_of(ops)
    texts = {int(n): f"{ops[n].expression} {ops[n].instruction and ops[n].instruction.expression}" for n in transfers}
    channels = {n: (ops[n].program_id, xla.CHANNEL.part(text)) for n, text in texts.items()}
    stated = {n: name for n, text in texts.items() if (name := xla.RENDEZVOUS.part(text))}
    by_channel = {channels[n]: name for n, name in stated.items()}
    return {
        n: (key[0], stated.get(n) or stated.get(int(started_by[n])) or by_channel.get(key) or f"channel {key[1]}")
        for n, key in channels.items()
    }


def _exchanges(profile: Profile, events: Array, names: dict[int, tuple[int | None, str]]) -> Iterator[dict[str, Any]]:
    """The rows of one core's transfer ops, which are in order of start."""
    timeline, ops = profile.timeline, profile.xla.ops
    used, op = np.unique(profile.xla.of_events(events), return_inverse=True)
    keys = list(dict.fromkeys(names[each] for each in used.tolist()))
    numbers = {key: number for number, key in enumerate(keys)}
    exchange, first = group(np.array([numbers[names[each]] for each in used.tolist()])[op])
    categories = [ops[each].category for each in used.tolist()]
    part = np.array([xla.HOST_RECEIVE.fits(each) + 2 * xla.ASYNC_HALF.fits(each) for each in categories])[op]
    start, length = timeline.start[events], timeline.end[events] - timeline.start[events]
    free = start - (np.cumsum(length) - length)  # A clock that stands still in every transfer op.

    by_exchange = np.split(np.argsort(exchange, kind="stable"), np.cumsum(np.bincount(exchange))[:-1])
    for own, example in zip(by_exchange, first, strict=True):
        sends, dones = own[part[own] == _SEND], own[part[own] == _RECV_DONE]
        latest = np.searchsorted(sends, dones) - 1
        if not len(dones := dones[latest != NONE]):
            continue
        sends = sends[latest[latest != NONE]]
        send, done = ops[used[op[sends[0]]]], ops[used[op[dones[0]]]]
        stall = sum(length[own[part[own] == each]].mean() for each in np.unique(part[own]))
        yield {
            "program": send.program,
            "rendezvous": names[int(used[op[example]])][1],
            "send_op": send.name,
            "recv_op": done.name,
            **_traffic(profile, events[sends[0]], send, done),
            "occurrences": len(dones),
            "observed_ps": int((start[dones] + length[dones] - start[sends]).sum()),
            "slack_ps": int(np.maximum(free[dones] - free[sends], 0).sum()),
            "stall_ps": min(round(stall * len(dones)), 2**62),
        }


def _traffic(profile: Profile, event: int, send: XlaOp, done: XlaOp) -> dict[str, Any]:
    """An exchange's type, slices and bytes, given an event of its send."""
    timeline = profile.timeline
    blob = int(timeline.kind_stats.blobs("dcn_collective_info").at(timeline.kind[[event]], NONE)[0])
    try:
        stated = hlo_pb2.SliceExchange.FromString(b"" if blob == NONE else timeline.blobs[blob].as_py())
    except DecodeError:
        stated = hlo_pb2.SliceExchange()
    kind = xla.SLICE_TRANSFER_TYPE.part(f"{send.expression} {send.instruction and send.instruction.expression}")
    kind = kind or (_TYPES[stated.type] if 0 <= stated.type < len(_TYPES) else None)
    slices = 2 if kind == "ONE_TO_ONE" else len(stated.groups[0].members) if stated.groups else 0
    size = min(sum(shape.size for shape in signature(done.expression or "").results[:1]), 2**62)
    others = (slices - 1) / max(slices, 1)
    copies = {"ONE_TO_ONE": 1, "ALL_GATHER": others, "ALL_TO_ALL": others, "ALL_REDUCE": 2 * others}
    copies["REDUCE_SCATTER"] = slices - 1
    return {
        "transfer_type": kind,
        "slices": slices or None,
        "payload_bytes": size or None,
        "network_bytes": size * copies[kind] if size and slices and kind in copies else None,
    }


TOOL = built_in("slice_exchanges", slice_exchanges)
