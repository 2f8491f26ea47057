"""Gives PyTorch's allocations their shapes, which a trace states only for the inputs of ops."""

from __future__ import annotations

import numpy as np

from podlake.transforms.hlo.shapes import Shape
from podlake.transforms.normalize.frameworks.pytorch.arguments import read_inputs
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric.arrays import Array
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.vocabulary import pytorch

_BLOCK = 512  # A GPU's allocator rounds sizes up to this.
_NEXT_OPS, _MOST_OPS, _MOST_ALLOCATIONS = 3, 64, 5000


def shapes_of(timeline: Timeline, op: Array, size: Array) -> list[Shape | None]:
    """The shapes of allocations of some sizes, each made within an outermost `op`; None where none fits.

    The shape is that of an input of the same size: of one of the next ops, which take the result, or else of an op
    within its own. Only the largest few thousand get one.
    """
    shapes: list[Shape | None] = [None] * len(op)
    shaped = timeline.named(pytorch.ATEN_OP)
    if not len(shaped := shaped[timeline.stats.texts("Input Dims").has(shaped)]):
        return shapes
    outermost = timeline.outermost(shaped)
    chosen = np.argsort(-size, kind="stable")[:_MOST_ALLOCATIONS]
    if not len(chosen := chosen[op[chosen] != NONE]):
        return shapes
    after, own = np.searchsorted(outermost, op[chosen], "right"), np.searchsorted(shaped, op[chosen])
    following = outermost[np.minimum(after[:, None] + np.arange(_NEXT_OPS), len(outermost) - 1)]
    inner = shaped[np.minimum(own[:, None] + np.arange(_MOST_OPS), len(shaped) - 1)]
    inner = np.where(timeline.start[inner] <= timeline.end[op[chosen], None], inner, inner[:, :1])
    events, place = np.unique(np.hstack([following, inner]), return_inverse=True)
    which, inputs = read_inputs(timeline, events, with_values=False)
    by_size = [{shape.size: shape for shape in reversed(each.shapes) if shape} for each in inputs]
    for row, near in zip(chosen.tolist(), which[place.reshape(len(chosen), -1)].tolist(), strict=True):
        wanted = int(size[row])
        fitting = (
            shape
            for each in dict.fromkeys(near)
            for held, shape in by_size[each].items()
            if wanted in (held, -(-held // _BLOCK) * _BLOCK)
        )
        shapes[row] = next(fitting, None)
    return shapes
