"""Which framework op each event is, or works for."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa

from podlake.transforms.normalize.links import Links
from podlake.transforms.normalize.ops.attribution import unattributed_kernels
from podlake.transforms.normalize.ops.xla_ops import XlaOps
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric.arrays import Array, group
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.vocabulary.op_names import UNKNOWN_TYPE, VAGUE_TYPE, FrameworkOp, parse_op

# Fills in `Ops.op` for one framework, and returns whether each event ran eagerly.
NameOps = Callable[["Ops", Timeline, Links, XlaOps], Array]


class Ops:
    """The framework op of each event. `op` holds, for each event, a position in `names` and `types`, or `NONE`.

    Every kernel, copy and TPU op has one: if its framework op is not recorded, it goes by its own name.
    """

    def __init__(self, timeline: Timeline, links: Links, xla: XlaOps, name_ops: NameOps) -> None:
        self._timeline = timeline
        self._known: dict[FrameworkOp, int] = {}
        self.op = np.full(len(timeline), NONE, np.int32)
        self.is_eager = name_ops(self, timeline, links, xla)
        self.names, self.types = (pa.array([op[part] for op in self._known], pa.string()) for part in (0, 1))
        if timeline.side("gpu"):
            is_vague = np.array([VAGUE_TYPE.fits(op.type) for op in self._known], bool)
            timeline.problems += unattributed_kernels(timeline, links, xla, self.op, is_vague)

    def number(self, ops: Iterable[FrameworkOp | None]) -> Array:
        """The position of each op, after adding those that are new; `NONE` for None."""
        known = self._known
        return np.array([NONE if op is None else known.setdefault(op, len(known)) for op in ops], np.int32)

    def assign(self, events: Array, texts: Array, read: Callable[[str], FrameworkOp | None]) -> None:
        """Give events the ops that `read` finds in their texts.

        Each distinct text is read once. Where that gives no op, an event keeps the one that it has.
        """
        if len(events):
            groups, first = group(texts)
            ops = self.number(map(read, self._timeline.strings(texts[first])))[groups]
            self.op[events[ops != NONE]] = ops[ops != NONE]

    def name_kernels(self) -> None:
        """Give each event of a GPU stream the op that its stats state, or else its own name."""
        timeline = self._timeline
        if not len(kernels := timeline.on("stream")):
            return
        self.assign(kernels, timeline.name_codes(kernels), _own_name)
        # Before `tf_op`, recorders listed the enclosing annotations from the outermost in.
        levels = sorted(name for name in timeline.stats.names() if name.startswith("level "))
        for stat in map(timeline.stats.texts, [*levels, "tf_op"]):
            self.assign(*stat.where(timeline.is_on("stream", stat.owners)), parse_op)


def _own_name(kernel: str) -> FrameworkOp:
    """The op that a kernel stands for when only its own name is known."""
    return (":" not in kernel and parse_op(kernel)) or FrameworkOp(kernel, UNKNOWN_TYPE)
