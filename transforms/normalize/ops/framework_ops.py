"""Which framework op each event is, or works for."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa

from podlake.transforms.normalize.frameworks.pytorch.events import op_kinds
from podlake.transforms.normalize.links import Links
from podlake.transforms.normalize.ops.attribution import unattributed_kernels
from podlake.transforms.normalize.ops.xla_ops import XlaOp, XlaOps
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric.arrays import Array, group, to_numpy
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.vocabulary import gpu, pytorch, tensorflow, tf_data
from podlake.transforms.vocabulary.op_names import MAY_BE_OP, UNKNOWN_TYPE, VAGUE_TYPE, Op, parse_op


class Ops:
    """The framework op of each event. `op` holds, for each event, a position in `names` and `types`, or `NONE`.

    Every kernel, copy and TPU op has one: if its framework op is not recorded, it goes by its own name.
    """

    def __init__(self, timeline: Timeline, links: Links, xla: XlaOps) -> None:
        self._timeline = timeline
        self._known: dict[Op, int] = {}
        self.op = np.full(len(timeline), NONE, np.int32)

        if timeline.is_pytorch:
            self._name_kernels()
            self._name_pytorch_ops(links)
            self.is_eager = links.spread(timeline.named(pytorch.COMPILED_REGION | gpu.GRAPH_LAUNCH), 0) == NONE
        else:
            self._name_host_events()
            self._name_kernels()
            self._name_xla_events(xla)
            self.is_eager = self._name_eager_ops(links)
        self.names, self.types = (pa.array([op[part] for op in self._known], pa.string()) for part in (0, 1))
        if timeline.side("gpu"):
            is_vague = np.array([VAGUE_TYPE.fits(op.type) for op in self._known], bool)
            timeline.problems += unattributed_kernels(timeline, links, xla, self.op, is_vague)

    def _number(self, ops: Iterable[Op | None]) -> Array:
        """The position of each op, after adding those that are new; `NONE` for None."""
        known = self._known
        return np.array([NONE if op is None else known.setdefault(op, len(known)) for op in ops], np.int32)

    def _assign(self, events: Array, texts: Array, read: Callable[[str], Op | None]) -> None:
        """Give events the ops that `read` finds in their texts.

        Each distinct text is read once. Where that gives no op, an event keeps the one that it has.
        """
        if len(events):
            groups, first = group(texts)
            ops = self._number(map(read, self._timeline.strings(texts[first])))[groups]
            self.op[events[ops != NONE]] = ops[ops != NONE]

    def _name_host_events(self) -> None:
        """Give host events the op that their stat `tf_op` states, or else the one that their name does."""
        timeline = self._timeline
        kinds = np.flatnonzero(timeline.host_kinds(MAY_BE_OP))
        of_kind = np.full(len(timeline.kinds), NONE, np.int32)
        of_kind[kinds] = self._number(map(parse_op, timeline.strings(to_numpy(timeline.kinds["name"])[kinds])))
        events = timeline.of_kinds(of_kind != NONE)
        self.op[events] = of_kind[timeline.kind[events]]

        # Allocations and launches name the op that they serve, but are not that op.
        stated = timeline.host_stat(timeline.stats.texts("tf_op"))
        serving = timeline.host_kinds(tensorflow.MEMORY_EVENT)[timeline.kind[stated.owners]]
        serving |= timeline.stats.integers("correlation_id").has(stated.owners)
        self._assign(*stated.where(~serving), parse_op)

    def _name_kernels(self) -> None:
        """Give each event of a GPU stream the op that its stats state, or else its own name."""
        timeline = self._timeline
        if not len(kernels := timeline.on("stream")):
            return
        self._assign(kernels, timeline.name_codes(kernels), _own_name)
        # Before `tf_op`, recorders listed the enclosing annotations from the outermost in.
        levels = sorted(name for name in timeline.stats.names() if name.startswith("level "))
        for stat in map(timeline.stats.texts, [*levels, "tf_op"]):
            self._assign(*stat.where(timeline.is_on("stream", stat.owners)), parse_op)

    def _name_pytorch_ops(self, links: Links) -> None:
        """Give PyTorch's ops their own names, and each kernel the innermost op around its launch."""
        timeline = self._timeline
        ops, kernels = timeline.of_kinds(op_kinds(timeline)), timeline.on("stream")
        self._assign(ops, timeline.name_codes(ops), lambda name: Op(name, name))
        if len(kernels):
            launched_by = links.spread(ops, self.op[ops])[kernels]
            self.op[kernels] = np.where(launched_by == NONE, self.op[kernels], launched_by)

    def _name_xla_events(self, xla: XlaOps) -> None:
        """Give the events of XLA ops their framework ops.

        A TPU op states its framework op. Elsewhere the instruction in the embedded program does.
        """
        timeline = self._timeline
        stated = timeline.strings(timeline.kind_stats.texts("tf_op").at(timeline.kind[xla.examples], 0))
        self.op[xla.events] = self._number(map(_framework_op, xla.ops, stated)).take(xla.op)

    def _name_eager_ops(self, links: Links) -> Array:
        """Whether each event ran eagerly. An eager call with no op event beneath it becomes the op itself."""
        timeline = self._timeline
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
            ops = np.flatnonzero(is_eager & (self.op != NONE))
            has_op[call[ops[timeline.is_on("thread", ops)]]] = True
            self._assign(calls[~has_op], timeline.name_codes(calls[~has_op]), _eager_op)
        recorded = timeline.stats.integers("is_eager")
        is_eager[recorded.owners] = recorded.values != 0
        return is_eager


def _framework_op(op: XlaOp, stated: str) -> Op:
    """An XLA op's framework op: the `stated` one, or else its instruction's, or else its own name."""
    if not stated and op.instruction and op.instruction.op_name:
        stated = f"{op.instruction.op_name}:{op.instruction.op_type}"
    return parse_op(stated) or Op(stated or op.name, UNKNOWN_TYPE)


def _own_name(kernel: str) -> Op:
    """The op that a kernel stands for when only its own name is known."""
    return (":" not in kernel and parse_op(kernel)) or Op(kernel, UNKNOWN_TYPE)


def _eager_op(call: str) -> Op:
    """The op that an eager call's name states. Its name is also its type."""
    return Op(name := tensorflow.EAGER_CALL.part(call) or "", name)
