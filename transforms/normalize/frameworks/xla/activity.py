"""Gives the host's events in a profile of TensorFlow or JAX their `Activity`."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from podlake.transforms.normalize.ops.framework_ops import Ops
from podlake.transforms.normalize.ops.xla_ops import XlaOps
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.normalize.timeline.name_lists import fitting
from podlake.transforms.numeric.arrays import Array
from podlake.transforms.vocabulary import gpu, tensorflow
from podlake.transforms.vocabulary import xla as xla_names
from podlake.transforms.vocabulary.activities import CONTROL_FLOW_TYPE, CPU_XLA_RULES, HOST_RULES, Activity


def classify_host(timeline: Timeline, ops: Ops, xla: XlaOps, activity: Array) -> None:
    """Fill in the host's part of `activity`, from the events' names, their ops and XLA's categories."""
    of_kind = np.full(len(timeline.kinds), Activity.HOST_RUNTIME, np.int8)
    for what, pattern in HOST_RULES:
        of_kind[timeline.host_kinds(pattern)] = what
    # Beside a device, a host event with an instruction's name only launches it.
    if not timeline.has("stream") and not timeline.has("ops"):
        of_kind[timeline.host_kinds(xla_names.COLLECTIVE_INSTRUCTION)] = Activity.HOST_COLLECTIVE
    # The last entry answers for events that are no op.
    computes = np.append(~fitting(ops.types, CONTROL_FLOW_TYPE), False)
    for rows in (line.events for line in timeline.lines if line.role == "thread"):
        found = of_kind.take(timeline.kind[rows])
        found[computes.take(ops.op[rows]) & (found <= Activity.HOST_RUNTIME)] = Activity.HOST_OP
        activity[rows] = found

    # An instruction's name is free text, such as `psum.3`, so its category decides.
    thunks = xla.on("cpu")
    categories = pa.array([op.category or "" for op in xla.ops], pa.string())
    for what, pattern in CPU_XLA_RULES:
        activity[thunks.owners[fitting(categories, pattern)[thunks.values]]] = what

    if timeline.has("stream"):
        launches = timeline.host_stat(timeline.stats.integers("correlation_id")).owners
        launches = launches[~timeline.host_kinds(gpu.SYNCHRONIZE)[timeline.kind[launches]]]
        launches = np.concatenate([launches, timeline.named(tensorflow.EXECUTOR)])
        activity[launches] = np.maximum(activity[launches], Activity.LAUNCH)
    activity[timeline.host_stat(timeline.stats.texts("_ipl_stage_name")).owners] = Activity.HOST_INPUT
