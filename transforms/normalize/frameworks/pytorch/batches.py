"""Finds the sends and receives that `batch_isend_irecv` puts into one kernel.

Their calls only queue them. The kernel is launched after the last has returned, with no word of what it does.
"""

from __future__ import annotations

import numpy as np

from podlake.transforms.normalize.frameworks.pytorch.events import kernel_launches, within
from podlake.transforms.normalize.links import Links
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric.arrays import Array
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.vocabulary import pytorch


def batched_calls(timeline: Timeline, links: Links, kernels: Array) -> tuple[Array, Array]:
    """The queued calls that some `kernels` carry out, in order of time, and the position of each one's kernel.

    A call is queued if it starts no work itself. It belongs to its thread's next launch that is no op's of ATen.
    """
    calls = timeline.by_start(timeline.named(pytorch.PEER_CALL))
    if not len(calls) or not len(kernels):
        return calls[:0], calls[:0]
    launches = np.intersect1d(kernel_launches(timeline), links.of_kind("gpu_launch")[0])
    started = np.append(launches, timeline.named(pytorch.HOST_COLLECTIVE))
    calls = calls[~np.isin(calls, links.spread(calls, calls)[started])]
    launches = timeline.by_start(launches[~within(timeline, timeline.named(pytorch.ATEN_OP))[launches]])

    following = np.full(len(calls), NONE)
    lines, launching_lines = timeline.line_of(calls), timeline.line_of(launches)
    for line in np.unique(lines):
        # The driver can have its own thread ids.
        own = launches[launching_lines == line] if line in launching_lines else launches
        place = np.searchsorted(timeline.start[own], timeline.start[calls[lines == line]])
        following[lines == line] = np.append(own, NONE)[place]

    kernel_of = np.full(len(timeline) + 1, NONE, np.int32)
    kernel_of[links.spread(launches, launches)[kernels]] = np.arange(len(kernels))
    is_found = (following != NONE) & (kernel_of[following] != NONE)
    return calls[is_found], kernel_of[following[is_found]].astype(np.int64)
