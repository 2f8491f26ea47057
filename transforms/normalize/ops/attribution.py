"""Finds the GPU time that cannot be tied to an op."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from podlake.transforms.decode.problems import Problem
from podlake.transforms.normalize.links import Links
from podlake.transforms.normalize.ops.xla_ops import XlaOps
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric.arrays import Array
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.vocabulary import gpu
from podlake.transforms.vocabulary.thresholds import REPORTED_SHARE
from podlake.transforms.vocabulary.xla import COMMAND_BUFFER

_NO_OP = (
    "name no op of their own, so the op views cannot place them; CUDA graphs are the usual cause, so record with "
    "`XLA_FLAGS=--xla_gpu_enable_command_buffer=`"
)
_NO_PYTORCH_OP = (
    "have no op, so the op views list them by their own names; they ran in a CUDA graph, were launched outside any op, "
    "or `ProfilerActivity.CPU` was off"
)
_NO_PROGRAM = (
    "belong to XLA programs that the file does not hold, so they have no category or costs; use the `.xplane.pb` "
    "of a recording with `enable_hlo_proto` on"
)


def unattributed_kernels(
    timeline: Timeline, links: Links, xla: XlaOps, op_of_event: Array, is_vague: Array
) -> Iterator[Problem]:
    """Problems about kernels that no op accounts for. `is_vague` marks the ops that stand in for an unknown one."""
    kernels = timeline.on("stream")
    kernels = kernels[~timeline.matches(timeline.name_codes(kernels), gpu.NO_KERNEL)]
    if timeline.is_pytorch:  # What was launched before the recording cannot have an op.
        kernels = np.intersect1d(kernels, links.of_kind("gpu_launch")[1], assume_unique=True)
    time = (timeline.end[kernels] - timeline.start[kernels]).astype(np.float64)
    if not time.sum():
        return
    op = xla.on("gpu").at(kernels, NONE)
    # The last entries answer for kernels without an XLA op.
    is_graph = np.array([*(COMMAND_BUFFER.fits(each.name) for each in xla.ops), False])[op]
    is_unresolved = np.array([*(each.instruction is None for each in xla.ops), False])[op] & ~is_graph
    is_nameless = is_graph | ((op == NONE) & is_vague[op_of_event[kernels]])
    no_op = _NO_PYTORCH_OP if timeline.is_pytorch else _NO_OP
    for affected, cause in ((is_nameless, no_op), (is_unresolved, _NO_PROGRAM)):
        if (share := time[affected].sum() / time.sum()) >= REPORTED_SHARE:
            yield Problem("warning", "no_hlo_attribution", f"kernels with {share:.0%} of the kernel time {cause}")
