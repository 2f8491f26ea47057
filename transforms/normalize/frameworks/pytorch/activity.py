"""Gives the host's events of a PyTorch trace their `Activity`."""

from __future__ import annotations

import numpy as np

from podlake.transforms.normalize.frameworks.pytorch.events import around, op_kinds, within
from podlake.transforms.normalize.ops.framework_ops import Ops
from podlake.transforms.normalize.ops.xla_ops import XlaOps
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric import trees
from podlake.transforms.numeric.arrays import Array
from podlake.transforms.vocabulary import gpu, pytorch
from podlake.transforms.vocabulary.activities import Activity

_LONG_PS = 250 * 10**6  # An op that launches nothing and takes longer by itself computes on the CPU.
_OWN_SHARE = 0.8  # Unless less of its time is its own: then it only dispatches many others.


def classify_host(timeline: Timeline, ops: Ops, xla: XlaOps, activity: Array) -> None:
    """Fill in the host's part of `activity`. Beside a GPU, most ops only launch its kernels."""
    for rows in timeline.threads:
        activity[rows] = Activity.HOST_RUNTIME
    op_events = timeline.of_kinds(op_kinds(timeline))
    if len(timeline.on("stream")):
        driver = timeline.of_kinds(timeline.in_category(pytorch.DRIVER_CATEGORY))
        activity[op_events] = activity[driver] = Activity.LAUNCH
        computing = timeline.named(pytorch.ATEN_OP)
        outermost = around(timeline, timeline.outermost(computing))[computing]
        launches_nothing = ~trees.ancestors(timeline.parent, driver)[outermost]
        own = timeline.self_ps[computing]
        computing = computing[launches_nothing & (own > _LONG_PS) & (own > _OWN_SHARE * timeline.duration(computing))]
        # Not every device records the driver's call in which an op waits for it.
        waits = timeline.named(gpu.SYNCHRONIZE)
        computing = computing[~within(timeline, timeline.named(pytorch.RESULT_WAIT))[computing]]
        activity[trees.ancestors(timeline.parent, np.append(computing, waits))] = Activity.HOST_RUNTIME
        activity[computing] = Activity.HOST_OP
    else:
        activity[op_events] = Activity.HOST_OP
        # An op that calls a collective may wait for it. The ops nested in it keep their own activity.
        waits = timeline.named(pytorch.COLLECTIVE_CALL | pytorch.COLLECTIVE_WAIT)
        activity[trees.ancestors(timeline.parent, waits)] = Activity.HOST_RUNTIME
    activity[waits] = Activity.HOST_RUNTIME
    activity[timeline.named(pytorch.HOST_COLLECTIVE)] = Activity.HOST_COLLECTIVE
    if len(compiling := timeline.named(pytorch.COMPILATION)):  # The compiler runs ops on tensors without data.
        activity[trees.ancestors(timeline.parent, compiling)] = Activity.HOST_RUNTIME
        activity[within(timeline, compiling)] = Activity.COMPILE
