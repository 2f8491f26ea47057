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
    if timeline.recorder.has_earlier_kernels:  # What was launched before the recording cannot have an op.
        kernels = np.intersect1d(kernels, links.of_kind("gpu_launch")[1], assume_unique=True)
    time = (timeline.end[kernels] - timeline.start[kernels]).astype(np.float64)
    if not time.sum():
        return
    op = xla.on("gpu").at(kernels, NONE)
    # The last entries answer for kernels without an XLA op.
    is_graph = np.array([*(COMMAND_BUFFER.fits(each.name) for each in xla.ops), False])[op]
    is_unresolved = np.array([*(each.instruction is None for each in xla.ops), False])[op] & ~is_graph
    is_nameless = is_graph | ((op == NONE) & is_vague[op_of_event[kernels]])
    for affected, cause in ((is_nameless, timeline.recorder.no_op_advice), (is_unresolved, _NO_PROGRAM)):
        if (share := time[affected].sum() / time.sum()) >= REPORTED_SHARE:
            yield Problem("warning", "no_hlo_attribution", f"kernels with {share:.0%} of the kernel time {cause}")
