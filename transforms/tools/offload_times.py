"""The copies with which programs park arrays in the host's memory and fetch them back."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa

from podlake.schemas import Table
from podlake.schemas.device_ops import OFFLOAD_TIMES
from podlake.transforms.hlo.shapes import signature
from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.devices.gpu_details import copied_bytes, details_of
from podlake.transforms.normalize.ops.activity import computing
from podlake.transforms.normalize.ops.halves import Halves
from podlake.transforms.normalize.ops.xla_ops import XlaOp
from podlake.transforms.numeric.arrays import Array, group, joined, sum_by, to_numpy
from podlake.transforms.numeric.intervals import overlap
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.tools.tool import built_in
from podlake.transforms.vocabulary import gpu, xla
from podlake.transforms.vocabulary.activities import Activity


def offload_times(profile: Profile) -> dict[Table, pa.Table]:
    """A row for each instruction that offloads or fetches; no table if none ran."""
    timeline = profile.timeline
    if not len(copies := timeline.timed(np.flatnonzero(profile.activity == Activity.OFFLOAD))):
        return {}
    halves, parts = Halves(profile.xla), []
    for plane in (device.plane for device in profile.devices):
        own = copies[slice(*np.searchsorted(copies, [plane.events.start, plane.events.stop]))]
        starts, dones = halves.join(timeline.by_start(own))
        is_whole = (starts != dones) | ~halves.is_half(starts)
        starts, dones = starts[is_whole], dones[is_whole]
        compute = timeline.timed(computing(profile.activity, plane))
        spans = timeline.start[starts], timeline.end[dones]
        parts.append((starts, dones, overlap(spans, (timeline.start[compute], timeline.end[compute]))))
    starts, dones, hidden = (joined([part[column] for part in parts]) for column in range(3))

    row, first = group(profile.xla.of_events(starts), timeline.name_codes(starts))
    length = timeline.end[dones] - timeline.start[starts]
    stated = to_numpy(copied_bytes(details_of(timeline, "memcpy_details", starts)).fill_null(0)).astype(np.float64)
    sums = (sum_by(row, each, len(first)).tolist() for each in (np.ones(len(row), np.int64), stated, length, hidden))
    rows = [
        _row(profile, starts[[example]], dones[[example]], count, size)
        | {"transfer_ps": total, "exposed_ps": total - overlapped}
        for example, count, size, total, overlapped in zip(first, *sums, strict=True)
    ]
    return {OFFLOAD_TIMES: OFFLOAD_TIMES.from_rows(rows)}


def _row(profile: Profile, start: Array, done: Array, count: int, stated_bytes: float) -> dict[str, Any]:
    """What some copies are, given the two events of one of them."""
    name = profile.timeline.text(profile.timeline.name_codes(start)[0])
    if profile.xla.of_events(start)[0] == NONE:
        return _plain_row(profile, start, name) | {"occurrences": count, "moved_bytes": stated_bytes or None}
    op, last = (profile.xla.ops[profile.xla.of_events(each)[0]] for each in (start, done))
    results = signature(last.expression or "").results[:1]
    goes_out = gpu.COPY_OUT.fits(name) or (not gpu.COPY_IN.fits(name) and xla.HOST_MEMORY.fits(str(*results)))
    return {
        "program": op.program,
        "hlo_op": op.name,
        "op_name": profile.ops.names[profile.ops.op[start[0]]].as_py(),
        "source_line": op.source_line,
        "direction": "to_host" if goes_out else "to_device",
        "occurrences": count,
        "moved_bytes": stated_bytes or float(count * _bytes_on_device(op, last)) or None,
    }


def _plain_row(profile: Profile, copy: Array, name: str) -> dict[str, Any]:
    """What a copy is that no instruction makes, as those of an optimizer on the CPU. Its own name stands in."""
    op = profile.ops.op[copy[0]]
    return {
        "program": "",
        "hlo_op": name,
        "op_name": None if op == NONE else profile.ops.names[op].as_py(),
        "direction": "to_host" if gpu.COPY_OUT.fits(name) else "to_device",
    }


def _bytes_on_device(start: XlaOp, done: XlaOp) -> int:
    """The size of a copy's array on the device. The one on the host can be a larger buffer that it is a slice of."""
    shapes = [*signature(start.expression or "").operands, *signature(done.expression or "").results[:1]]
    return max((shape.size for shape in shapes if not xla.HOST_MEMORY.fits(shape.layout)), default=0)


TOOL = built_in("offload_times", offload_times)
