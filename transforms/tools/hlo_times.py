"""Time and cost by XLA instruction, and cost by step: the data of HLO op stats, the op profile and the roofline."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa

from podlake.schemas import Table
from podlake.schemas.device_ops import HLO_TIMES, STEP_COSTS
from podlake.transforms.hlo.costs import matrix_ops
from podlake.transforms.hlo.shapes import padding_fraction, signature
from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.ops.costs import costs_by
from podlake.transforms.normalize.ops.graph_ops import GraphOps
from podlake.transforms.normalize.ops.programs import unsigned
from podlake.transforms.normalize.ops.xla_ops import XlaOp
from podlake.transforms.normalize.ops.xla_transfers import is_async_half
from podlake.transforms.normalize.timeline.durations import executions, total_and_self
from podlake.transforms.numeric.arrays import extremes, group, sum_by, sum_known
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.tools.timed_ops import on_devices
from podlake.transforms.tools.tool import built_in
from podlake.transforms.vocabulary import jax
from podlake.transforms.vocabulary import xla as xla_names
from podlake.transforms.vocabulary.activities import op_class
from podlake.transforms.vocabulary.sources import user_line


def hlo_times(profile: Profile) -> dict[Table, pa.Table]:
    """The times and costs of each XLA op, and the costs of each step by kind of core."""
    xla, timeline, count = profile.costed, profile.timeline, len(profile.costed.ops)
    if not count or isinstance(xla, GraphOps):  # Those have FLOPs, but no bytes, and are only the matrix ops.
        return {}
    events, total, self_ps, _ = on_devices(profile)
    if events is not xla.events:
        total, self_ps = total_and_self(timeline, xla.events)
    total, self_ps = sum_by(xla.op, total, count), sum_by(xla.op, self_ps, count)
    framework_op = profile.ops.op[xla.examples]
    activity = extremes(xla.op, profile.activity[xla.events].astype(np.int64), count)[0].tolist()
    op_names = profile.ops.names.take(framework_op)
    described = list(map(_describe, xla.ops, op_names.to_pylist(), activity))

    cores, core_of_op = np.unique([op.core for op in xla.ops], return_inverse=True)
    step = profile.steps.of_event[xla.events]
    first, costs = costs_by(xla, profile.devices, step)
    op, step = xla.op[first], step[first]
    cell, firsts = group(step, core_of_op[op])
    used = np.flatnonzero(step[firsts] != NONE)
    by_op = {name: sum_known(op, cost, count) for name, cost in costs.items()}
    by_step = {name: sum_known(cell, cost, len(firsts)).take(used) for name, cost in costs.items()}

    return {
        HLO_TIMES: HLO_TIMES.from_columns(
            **{column: [row[column] for row in described] for column in described[0]},
            op_name=op_names,
            op_type=profile.ops.types.take(framework_op),
            occurrences=sum_by(xla.op, xla.executions, count),
            events=sum_by(xla.op, executions(timeline, xla.events), count),
            total_ps=total,
            self_ps=self_ps,
            **by_op,
        ),
        STEP_COSTS: STEP_COSTS.from_columns(
            step_index=step[firsts[used]], core=cores[core_of_op[op[firsts[used]]]].tolist(), **by_step
        ),
    }


def _describe(op: XlaOp, op_name: str, activity: int) -> dict[str, Any]:
    """The columns of `HLO_TIMES` that say what an op is."""
    fused = op.instruction.fused if op.instruction else []
    return {
        "core": op.core,
        "program_id": unsigned(op.program_id),
        "program": op.program,
        "hlo_op": op.name,
        "category": op.category,
        "source_line": op.source_line,
        "user_line": user_line(op.stack),
        "expression": op.expression,
        "duplicate_of": op.duplicate_of,
        "fused_ops": [each.expression for each in fused] or None,
        "op_class": op_class(activity, op.category),
        "is_async_half": is_async_half(op) and op.core != "gpu",
        "is_rematerialized": xla_names.RECOMPUTED.fits(op.name) or jax.RECOMPUTED_OP.fits(op_name),
        **_matrices(op),
    }


def _matrices(op: XlaOp) -> dict[str, Any]:
    """The shapes, layouts and padding of an op's matrix product; None for each if it has none.

    That is the product inside the op if the file has its program; otherwise the op's own operands and result.
    """
    shapes = []
    if op.instruction is not None:
        if (inner := matrix_ops(op.instruction)) and inner[0].result:
            shapes = [*inner[0].operands[:2], inner[0].result]
    elif op.expression and xla_names.MATRIX.fits(op.category):
        found = signature(op.expression)
        shapes = [*found.operands, *found.results[:1]]
    if len(shapes) < 2:
        return dict.fromkeys(("matrix_shapes", "matrix_layouts", "padding_fraction"))
    *operands, result = shapes
    return {
        "matrix_shapes": f"{' x '.join(shape.without_layout for shape in operands)} -> {result.without_layout}",
        "matrix_layouts": f"{' x '.join(shape.layout for shape in operands)} -> {result.layout}"
        if result.layout
        else None,
        "padding_fraction": padding_fraction(shapes),
    }


TOOL = built_in("hlo_times", hlo_times)
