"""Gives each event of a profile its `Activity`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

import numpy as np

from podlake.transforms.normalize.ops.framework_ops import Ops
from podlake.transforms.normalize.ops.xla_ops import XlaOps
from podlake.transforms.normalize.ops.xla_transfers import transfer_activities
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.normalize.timeline.layout import Plane
from podlake.transforms.numeric.arrays import Array, group, one_of, to_numpy
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.vocabulary import accelerators, gpu, python, pytorch, tpu
from podlake.transforms.vocabulary import xla as xla_names
from podlake.transforms.vocabulary.activities import (
    COMPUTE,
    DIRECTION_RULES,
    GPU_RULES,
    TPU_RULES,
    Activity,
)
from podlake.transforms.vocabulary.exchange_kernels import exchange_kind
from podlake.transforms.vocabulary.names import Names

# Fills in the activity of one framework's host events, in the array that it is given last.
ClassifyHost = Callable[[Timeline, Ops, XlaOps, Array], None]


def find_loaders(timeline: Timeline, patterns: Sequence[str]) -> Array:
    """The calls of Python data loaders: events with a well-known loader's name, or a name that matches one of
    `patterns`.
    """
    return timeline.named(functools.reduce(Names.__or__, map(Names, patterns), python.LOADER | pytorch.LOADING))


def classify(timeline: Timeline, ops: Ops, xla: XlaOps, loaders: Array, classify_host: ClassifyHost) -> Array:
    """Each event's `Activity`. Markers, programs and derived lines do `NOTHING`."""
    activity = np.zeros(len(timeline), np.int8)
    classify_host(timeline, ops, xla, activity)
    activity[loaders] = Activity.HOST_INPUT
    if len(kernels := timeline.on("stream")):
        activity[kernels] = _gpu_activity(timeline, xla, kernels)
        for plane in (each for each in timeline.side("gpu") if each.family != accelerators.GPU):
            _classify_other_device(timeline, timeline.on("stream", [plane]), activity)
    if timeline.side("tpu"):
        of_kind = _tpu_activity(timeline)
        for line in timeline.lines:
            if line.role == "ops":
                activity[line.events] = of_kind.take(timeline.kind[line.events])
            elif line.role == "other" and not line.derived:
                is_barrier = timeline.matches(timeline.name_codes(line.events), tpu.BARRIER)
                activity[line.events][is_barrier] = Activity.BARRIER
    if any(op.core != "cpu" for op in xla.ops):
        _classify_transfers(timeline, ops, xla, activity)
    return activity


def _classify_transfers(timeline: Timeline, ops: Ops, xla: XlaOps, activity: Array) -> None:
    """Correct the activity of kernels and ops that move data, from their XLA instruction.

    Names and categories can mislead.
    """
    of_op = transfer_activities(timeline, xla, ops.names.take(ops.op[xla.examples]).to_pylist())
    of_op[[op.core == "cpu" for op in xla.ops]] = Activity.NOTHING
    # A GPU's program copies to and from the host for callbacks and conditions too, but not in these.
    copies = xla.among([op.core == "gpu" and xla_names.ASYNC_MOVE.fits(op.name) for op in xla.ops]).owners
    activity[copies[np.isin(activity[copies], (Activity.COPY_IN, Activity.COPY_OUT))]] = Activity.OFFLOAD
    moving = xla.among(of_op != Activity.NOTHING)
    activity[moving.owners] = of_op[moving.values]


def _gpu_activity(timeline: Timeline, xla: XlaOps, kernels: Array) -> Array:
    names = timeline.name_codes(kernels)
    activity = np.full(len(kernels), Activity.COMPUTE_UNTYPED, np.int8)
    instructions = [op.instruction if op.core == "gpu" else None for op in xla.ops]
    op, shapes = xla.on("gpu").at(kernels, NONE), timeline.stats.texts("shape").at(kernels, 0)
    is_wide = np.array([*map(bool, instructions), False])[op]
    is_narrow = np.array([*(bool(each and each.is_narrow) for each in instructions), False])[op]
    is_wide |= timeline.matches(shapes, gpu.WIDE_SHAPE) | timeline.matches(names, gpu.WIDE_KERNEL)
    is_narrow |= timeline.matches(shapes, gpu.NARROW_SHAPE) | timeline.matches(names, gpu.NARROW_KERNEL)
    activity[is_wide] = Activity.COMPUTE_32
    activity[is_narrow] = Activity.COMPUTE_16
    which, first = group(names)
    is_exchange = np.array([exchange_kind(name) is not None for name in timeline.strings(names[first])], bool)
    activity[is_exchange[which]] = Activity.COLLECTIVE
    for what, pattern in GPU_RULES:
        activity[timeline.matches(names, pattern)] = what
    return activity


def _classify_other_device(timeline: Timeline, work: Array, activity: Array) -> None:
    """Mark the collectives and copies of a device that does not name them as a GPU does."""
    is_collective = timeline.in_category(accelerators.COLLECTIVE_CATEGORY)[timeline.kind[work]]
    is_collective |= timeline.matches(timeline.name_codes(work), accelerators.COLLECTIVE_KERNEL)
    activity[work[is_collective]] = Activity.COLLECTIVE
    for argument in accelerators.DIRECTION_ARGUMENTS:
        stated = timeline.stats.texts(argument).at(work, 0)
        for what, pattern in DIRECTION_RULES:
            activity[work[timeline.matches(stated, pattern)]] = what


def _tpu_activity(timeline: Timeline) -> Array:
    """The activity of each kind of event. All executions of a TPU op share its category and HLO text."""
    narrow = timeline.matches(to_numpy(timeline.kinds["name"]), tpu.NARROW_OP)
    activity = np.where(narrow, Activity.COMPUTE_16, Activity.COMPUTE_32).astype(np.int8)
    category = timeline.kind_stats.texts("hlo_category")
    for what, pattern in TPU_RULES:
        activity[category.owners[timeline.matches(category.values, pattern)]] = what
    return activity


def computing(activity: Array, plane: Plane | None) -> Array:
    """The events that compute on a plane; without one, on the host. `activity` is what `classify` gave."""
    if plane is None:
        return np.flatnonzero(activity == Activity.HOST_OP)
    kinds = (Activity.HOST_OP,) if plane.side == "host" else COMPUTE
    events: Array = np.flatnonzero(one_of(activity[plane.events], kinds)) + plane.events.start
    return events
