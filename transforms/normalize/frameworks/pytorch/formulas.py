"""The FLOPs and bytes of PyTorch's matrix products, convolutions and attention, from their inputs.

A multiply and an add count as two FLOPs. The bytes are those of the operands and results, each moved once.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from podlake.transforms.hlo.shapes import Shape
from podlake.transforms.normalize.frameworks.pytorch.arguments import Inputs, counts
from podlake.transforms.vocabulary.pytorch_ops import FORMULAS, Formula


class Cost(NamedTuple):
    """What one execution of an op does. `category` is spelt as XLA's is."""

    category: str
    operands: tuple[Shape, ...]
    result: Shape
    flops: float
    moved_bytes: float


def cost_of(op: str, inputs: Inputs) -> Cost | None:
    """The cost of an op; None if it has no formula, or if the recorded inputs do not tell."""
    if (formula := FORMULAS.get(op)) is None:
        return None
    shapes = [inputs.shape(position) for position in formula.tensors]
    tensors = tuple(shape for shape in shapes if shape and shape.elements < 2**62)
    return _BY_KIND[formula.kind](formula, tensors, inputs) if len(tensors) == len(shapes) else None


def _size(*shapes: Shape) -> float:
    return float(sum(shape.size for shape in shapes))


def _product(_: Formula, tensors: tuple[Shape, ...], inputs: Inputs) -> Cost | None:
    left, right, *added = tensors
    if len(left.dimensions) < 2 or left.dimensions[-1:] != right.dimensions[-2:-1]:
        return None
    # Products of 8-bit types give wider results.
    kind = {"s8": "s32"}.get(left.type, "bf16" if left.type[:2] == "f8" else left.type)
    result = Shape(kind, (*left.dimensions[:-1], right.dimensions[-1]), "")
    flops = 2.0 * result.elements * left.dimensions[-1]
    return Cost("dot", (left, right), result, flops, _size(left, right, result, *added))


def _convolution(_: Formula, tensors: tuple[Shape, ...], inputs: Inputs) -> Cost | None:
    image, weight = tensors
    axes, is_transposed, groups = len(image.dimensions) - 2, inputs.value(6), inputs.value(8)
    # One number stands for all axes.
    settings = [(each * axes)[:axes] for position in (3, 4, 5, 7) if (each := counts(inputs.value(position)))]
    if axes < 1 or len(weight.dimensions) != axes + 2 or len(settings) < 4 or not counts([groups]):
        return None
    extents = []
    sizes = zip(image.dimensions[2:], weight.dimensions[2:], *settings, strict=True)
    for size, window, stride, padding, dilation, extra in sizes:
        reach = dilation * (window - 1) + 1 - 2 * padding
        extents.append((size - 1) * stride + reach + extra if is_transposed else (size - reach) // max(stride, 1) + 1)
    channels = weight.dimensions[1] * groups if is_transposed else weight.dimensions[0]
    if counts([channels, math.prod(extents)]) is None:
        return None
    result = Shape(image.type, (image.dimensions[0], channels, *extents), "")
    flops = _window_flops(image if is_transposed else result, weight)
    return Cost("convolution", (image, weight), result, flops, _size(image, weight, result))


def _window_flops(positions: Shape, weight: Shape) -> float:
    """The FLOPs of applying all weights at each position of an array, whose channels are its second dimension."""
    return 2.0 * weight.elements * math.prod(positions.dimensions[:1] + positions.dimensions[2:])


def _convolution_backward(_: Formula, tensors: tuple[Shape, ...], inputs: Inputs) -> Cost | None:
    gradient, image, weight = tensors
    wanted = inputs.value(10)
    if not isinstance(wanted, list) or len(wanted) != 3:
        return None
    for_image, for_weight = map(bool, wanted[:2])
    flops = (for_image + for_weight) * _window_flops(image if inputs.value(7) else gradient, weight)
    # Each gradient is of one of these, and reads the other.
    moved = _size(gradient) + (for_image + for_weight) * _size(image, weight)
    return Cost("convolution", (gradient, weight if for_image else image), image if for_image else weight, flops, moved)


def _attention(formula: Formula, tensors: tuple[Shape, ...], inputs: Inputs) -> Cost | None:
    query, key, value = tensors
    if any(len(shape.dimensions) != 4 for shape in tensors):
        return None
    queries, keys = (shape.dimensions[formula.sequence_axis] for shape in (query, key))
    result = query._replace(dimensions=(*query.dimensions[:3], value.dimensions[3]))
    is_backward = formula.kind == "attention_backward"
    # The backward pass computes the scores again, and then two gradients for each of the two products.
    scores, mixes = (3, 2) if is_backward else (1, 1)
    flops = 2.0 * keys * (scores * query.elements + mixes * result.elements)
    if inputs.value(formula.is_causal) is True and queries == keys:
        flops /= 2
    return Cost("attention", tensors, result, flops, (1 + is_backward) * _size(*tensors, result))


_BY_KIND: dict[str, Callable[[Formula, tuple[Shape, ...], Inputs], Cost | None]] = {
    "product": _product,
    "convolution": _convolution,
    "convolution_backward": _convolution_backward,
    "attention": _attention,
    "attention_backward": _attention,
}
