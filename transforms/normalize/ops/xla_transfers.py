"""Tells which XLA ops move data: between devices, between slices, or to and from the host."""

from __future__ import annotations

import re

import numpy as np

from podlake.transforms.hlo.costs import matrix_ops
from podlake.transforms.normalize.ops.xla_ops import XlaOp, XlaOps
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric.arrays import Array
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.vocabulary import jax, tpu, xla
from podlake.transforms.vocabulary.activities import Activity

HOST_TRANSFER = xla.HOST_SEND | xla.HOST_RECEIVE

_OPERAND_OF_DONE = re.compile(r"^(?>.*?-done\().*?%([\w.-]+)\)")


def is_async_half(op: XlaOp) -> bool:
    """Whether an op only starts asynchronous work, or waits until that is done."""
    return xla.ASYNC_HALF.fits(op.category) or xla.ASYNC_INSTRUCTION.fits(op.name) or HOST_TRANSFER.fits(op.category)


def starts_of(ops: list[XlaOp]) -> Array:
    """For each op that finishes an asynchronous one, the position of its start; or else `NONE`.

    The start is the done's operand, or else the op that has the same name with `-start` for `-done`.
    """
    numbers = {(op.core, op.program_id, op.name): number for number, op in enumerate(ops)}
    started_by = np.full(len(ops), NONE)
    for number, op in enumerate(ops):
        if "-done" in op.name or "-done(" in (op.expression or ""):
            operand = _OPERAND_OF_DONE.search(op.expression or "")
            for name in (operand and operand[1], op.name.replace("-done", "-start")):
                if (found := numbers.get((op.core, op.program_id, name or ""), number)) != number:
                    started_by[number] = found
                    break
    return started_by


def transfer_activities(timeline: Timeline, ops: XlaOps, op_names: list[str]) -> Array:
    """For each XLA op, the activity of the transfer that it is, or `NOTHING`. `op_names` are their framework ops'."""
    found = np.array([_activity(op, name) for op, name in zip(ops.ops, op_names, strict=True)], np.int8)
    for stats, owners in ((timeline.stats, ops.events), (timeline.kind_stats, timeline.kind[ops.events])):
        if len((kind := stats.texts("offload_type")).owners):
            found[ops.op[timeline.matches(kind.at(owners, 0), tpu.OFFLOADED_COLLECTIVE)]] = Activity.COLLECTIVE
    # Often only one half of an asynchronous op says what it is.
    started_by = starts_of(ops.ops)
    dones = np.flatnonzero(started_by != NONE)
    starts = started_by[dones]
    found[dones] = found[starts] = np.where(found[starts] != Activity.NOTHING, found[starts], found[dones])
    return found


def _activity(op: XlaOp, op_name: str) -> Activity:
    if HOST_TRANSFER.fits(op.category):
        if xla.HOST_CALLBACK.fits(op.expression) or jax.CALLBACK_OP.fits(op_name.rpartition("/")[2]):
            return Activity.COPY_OUT if xla.HOST_SEND.fits(op.category) else Activity.COPY_IN
        return Activity.COLLECTIVE
    if xla.COLLECTIVE.fits(op.category) or _wraps_collective(op):
        return Activity.COLLECTIVE
    if xla.HOST_MEMORY.fits(op.expression) and (xla.MOVE.fits(op.category) or op.core == "gpu"):
        return Activity.NOTHING if xla.CONTROL_FLOW.fits(op.category) else Activity.OFFLOAD
    return Activity.NOTHING


def _wraps_collective(op: XlaOp) -> bool:
    """Whether an op is a collective in a fusion or an asynchronous call. One that also multiplies is compute."""
    if op.instruction and matrix_ops(op.instruction):
        return False
    if xla.COLLECTIVE_INSTRUCTION.fits(op.name):
        return not xla.MATRIX.fits(op.category)
    inside = op.instruction.fused if op.instruction else []
    return (op.core == "gpu" or is_async_half(op)) and any(xla.COLLECTIVE.fits(each.opcode) for each in inside)
