"""Names the framework ops in a profile of TensorFlow or JAX."""

from __future__ import annotations

import numpy as np

from podlake.transforms.normalize.links import Links
from podlake.transforms.normalize.ops.framework_ops import Ops
from podlake.transforms.normalize.ops.graph_ops import GraphOps
from podlake.transforms.normalize.ops.xla_ops import XlaOp, XlaOps
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric.arrays import Array, to_numpy
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.vocabulary import tensorflow, tf_data
from podlake.transforms.vocabulary.op_names import MAY_BE_OP, UNKNOWN_TYPE, FrameworkOp, parse_op


def name_ops(ops: Ops, timeline: Timeline, links: Links, xla: XlaOps) -> Array:
    """Fill in the op of host events, kernels and XLA's instructions. Returns whether each event ran eagerly."""
    _name_host_events(ops, timeline)
    ops.name_kernels()
    _name_xla_events(ops, timeline, xla)
    return _name_eager_ops(ops, timeline, links)


def costed_ops(timeline: Timeline, links: Links, xla: XlaOps, ops: Ops) -> XlaOps:
    """XLA's instructions; without any, TensorFlow's matrix ops by their shapes."""
    return xla if xla.ops else GraphOps(timeline, ops)


def _name_host_events(ops: Ops, timeline: Timeline) -> None:
    """Give host events the op that their stat `tf_op` states, or else the one that their name does."""
    kinds = np.flatnonzero(timeline.host_kinds(MAY_BE_OP))
    of_kind = np.full(len(timeline.kinds), NONE, np.int32)
    of_kind[kinds] = ops.number(map(parse_op, timeline.strings(to_numpy(timeline.kinds["name"])[kinds])))
    events = timeline.of_kinds(of_kind != NONE)
    ops.op[events] = of_kind[timeline.kind[events]]

    # Allocations and launches name the op that they serve, but are not that op.
    stated = timeline.host_stat(timeline.stats.texts("tf_op"))
    serving = timeline.host_kinds(tensorflow.MEMORY_EVENT)[timeline.kind[stated.owners]]
    serving |= timeline.stats.integers("correlation_id").has(stated.owners)
    ops.assign(*stated.where(~serving), parse_op)


def _name_xla_events(ops: Ops, timeline: Timeline, xla: XlaOps) -> None:
    """Give the events of XLA ops their framework ops.

    A TPU op states its framework op. Elsewhere the instruction in the embedded program does.
    """
    stated = timeline.strings(timeline.kind_stats.texts("tf_op").at(timeline.kind[xla.examples], 0))
    ops.op[xla.events] = ops.number(map(_framework_op, xla.ops, stated)).take(xla.op)


def _name_eager_ops(ops: Ops, timeline: Timeline, links: Links) -> Array:
    """Whether each event ran eagerly. An eager call with no op event beneath it becomes the op itself."""
    calls = timeline.named(tensorflow.EAGER_CALL)
    stated = timeline.stats.integers("is_func")
    is_function = stated.at(timeline.parent[calls], 0) != 0
    is_function |= timeline.host_kinds(tensorflow.EAGER_FUNCTION_CALL)[timeline.kind[calls]]
    is_eager = np.zeros(len(timeline), bool)
    if (~is_function).any():
        # Each eager call's number spreads to all that it causes, but not into a function or a tf.data iterator.
        stops = np.concatenate([calls[is_function], timeline.named(tf_data.ITERATOR | tf_data.USER_FUNCTION)])
        calls = calls[~is_function]
        labels = np.concatenate([np.full(len(stops), NONE), np.arange(len(calls))])
        call = links.spread(np.concatenate([stops, calls]), labels)
        is_eager = call != NONE
        has_op = np.zeros(len(calls), bool)
        named = np.flatnonzero(is_eager & (ops.op != NONE))
        has_op[call[named[timeline.is_on("thread", named)]]] = True
        ops.assign(calls[~has_op], timeline.name_codes(calls[~has_op]), _eager_op)
    recorded = timeline.stats.integers("is_eager")
    is_eager[recorded.owners] = recorded.values != 0
    return is_eager


def _framework_op(op: XlaOp, stated: str) -> FrameworkOp:
    """An XLA op's framework op: the `stated` one, or else its instruction's, or else its own name."""
    if not stated and op.instruction and op.instruction.op_name:
        stated = f"{op.instruction.op_name}:{op.instruction.op_type}"
    return parse_op(stated) or FrameworkOp(stated or op.name, UNKNOWN_TYPE)


def _eager_op(call: str) -> FrameworkOp:
    """The op that an eager call's name states. Its name is also its type."""
    return FrameworkOp(name := tensorflow.EAGER_CALL.part(call) or "", name)
