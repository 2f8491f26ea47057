"""Groups PyTorch's ops by name and input shapes and gives them costs, so that the tools can treat them as XLA's
instructions.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from podlake.transforms.decode.problems import Problem
from podlake.transforms.normalize.frameworks.pytorch.arguments import Inputs, read_inputs
from podlake.transforms.normalize.frameworks.pytorch.events import around, op_kinds, within
from podlake.transforms.normalize.frameworks.pytorch.formulas import Cost, cost_of
from podlake.transforms.normalize.frameworks.pytorch.traffic import traffic_of
from podlake.transforms.normalize.links import Links, launched_earlier
from podlake.transforms.normalize.ops.framework_ops import Ops
from podlake.transforms.normalize.ops.xla_ops import XlaOp, XlaOps
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric.arrays import Array, greatest_by, group, sum_by
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.vocabulary import gpu, pytorch
from podlake.transforms.vocabulary.pytorch_ops import COSTED_OP, MOVING_OP

_PROGRAM = "PyTorch"
_NOTABLE_SHARE = 0.05


def costed_ops(timeline: Timeline, links: Links, xla: XlaOps, ops: Ops) -> XlaOps:
    """PyTorch's ops by their shapes."""
    return ShapedOps(timeline, links)


class ShapedOps(XlaOps):
    """An op for each name and shapes. Its events are the kernels that it launched, or without a GPU its own."""

    is_compiled = False

    def __init__(self, timeline: Timeline, links: Links) -> None:
        self._timeline = timeline
        ops, kernels = timeline.of_kinds(op_kinds(timeline)), timeline.on("stream")
        self._is_on_gpu = bool(len(kernels))
        if self._is_on_gpu:
            kernels = kernels[~launched_earlier(timeline, links, kernels)]
            self.events, source = kernels, links.spread(ops, ops)[kernels]
            source = np.where(source == NONE, kernels, source)
        else:
            self.events = source = ops[~within(timeline, timeline.named(pytorch.COMPILATION))[ops]]
        execution, first = group(source)
        self.executions = np.zeros(len(source), np.int64)
        self.executions[first] = 1
        self.leaders = first[execution]

        source = source[first]
        time = timeline.self_ps[self.events]
        kernel = self.events[greatest_by(execution, time, len(first))] if self._is_on_gpu else None
        cost, costs = _costs(timeline, source, sum_by(execution, time, len(first)), kernel)
        given, inputs = read_inputs(timeline, source, with_values=False)
        op, first = group(codes := timeline.name_codes(source), given, cost)
        self.op = op.take(execution).astype(np.int32)
        self.ops = [
            _op("gpu" if self._is_on_gpu else "cpu", name, inputs[given[row]], costs[cost[row]])
            for name, row in zip(timeline.strings(codes[first]), first.tolist(), strict=True)
        ]

    def unknown_costs(self) -> Iterator[Problem]:
        """The problem of a GPU's matrix work whose costs are unknown, if it takes enough time to matter."""
        known, unknown = self._matrix_time
        if (share := unknown.sum() / (known + unknown.sum() or 1)) > _NOTABLE_SHARE:
            example = self.ops[int(unknown.argmax())].category or ""
            yield Problem(
                "info",
                "unknown_costs",
                f"{share:.0%} of the time in matrix work has no FLOPs, most of all in {example[:80]}; costs need "
                "`record_shapes=True`, one of PyTorch's own ops outside a graph, and for convolutions PyTorch 2.1",
            )

    @property
    def is_mostly_costed(self) -> bool:
        """Whether the known FLOPs are those of most of the matrix work, so that their sum means something."""
        known, unknown = self._matrix_time
        return bool(known >= unknown.sum())

    @cached_property
    def _matrix_time(self) -> tuple[float, Array]:
        """The time in kernels of ops with costs, and for each other op the time in its matrix kernels."""
        timeline = self._timeline
        time = timeline.self_ps[self.events] * float(self._is_on_gpu)
        is_known = np.array(["flops" in op.costs for op in self.ops], bool).take(self.op)
        is_matrix = np.array([pytorch.MATRIX_TYPE.fits(op.category) for op in self.ops], bool).take(self.op)
        is_matrix |= timeline.matches(timeline.name_codes(self.events), gpu.MATRIX_KERNEL)
        return time[is_known].sum(), sum_by(self.op, time * (is_matrix & ~is_known), len(self.ops))


def _costs(timeline: Timeline, sources: Array, time: Array, kernels: Array | None) -> tuple[Array, list[Cost | None]]:
    """Compute the cost of each op in `sources`. Returns each op's position in a list of distinct costs, and that list.

    An op with a formula often delegates to ops nested in it. Its cost goes to the one of them with the most `time`.
    On a GPU, where `kernels` are their longest, the others that launch any have bytes of their own.
    """
    numbers: dict[Cost | None, int] = {None: 0}
    position = np.zeros(len(sources), np.int64)

    def fill(rows: Array, ops: Array) -> None:
        given, inputs = read_inputs(timeline, ops)
        codes = timeline.name_codes(ops), np.zeros_like(rows) if kernels is None else timeline.name_codes(kernels[rows])
        which, first = group(*codes, given)
        described = zip(*(timeline.strings(each[first]) for each in codes), given[first], strict=True)
        costs = (cost_of(op, inputs[at]) or traffic_of(op, inputs[at], kernel) for op, kernel, at in described)
        position[rows] = np.array([numbers.setdefault(cost, len(numbers)) for cost in costs], np.int64)[which]

    delegating = COSTED_OP | MOVING_OP if kernels is None else COSTED_OP
    costed = around(timeline, timeline.outermost(timeline.named(delegating)))[sources]
    rows = np.flatnonzero(costed != NONE)
    rows = rows[np.argsort(-time[rows], kind="stable")]
    rows = rows[group(costed[rows])[1]]
    fill(rows, costed[rows])
    if kernels is not None:
        rows = np.flatnonzero(timeline.host_kinds(MOVING_OP)[timeline.kind[sources]] & (position == 0))
        fill(rows, sources[rows])
    return position, list(numbers)


def _op(core: str, name: str, inputs: Inputs, cost: Cost | None) -> XlaOp:
    """An op, named with its shapes. One with a cost is described as HLO text would."""
    shapes = ", ".join(str(shape) for shape in inputs.shapes if shape)
    if not shapes and cost and cost.category == "join":
        shapes = ", ".join(map(str, cost.operands))
    spelt = f"{name}({shapes})" if shapes else name
    if cost is None:
        return XlaOp(core, None, _PROGRAM, spelt, name, None, None, None, None, {})
    expression = f"{name} = {cost.result} {cost.category}({', '.join(map(str, cost.operands))})"
    costs = dict.fromkeys(("bytes_accessed", "hbm_bytes"), cost.moved_bytes)
    if cost.flops is not None:
        costs |= dict.fromkeys(("flops", "model_flops"), cost.flops)
    category = name if cost.flops is None else cost.category
    return XlaOp(core, None, _PROGRAM, spelt, category, expression, None, None, None, costs)
