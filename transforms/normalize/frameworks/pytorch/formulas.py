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
    """What one execution of an op does. `category` is spelt as XLA's is. Only matrix work has `flops`."""

    category: str
    operands: tuple[Shape, ...]
    result: Shape
    flops: float | None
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


def _result_type(operand: Shape) -> str:
    """Products of types of 8 bits or fewer give wider results."""
    return {"s8": "s32"}.get(operand.type, "bf16" if operand.type[:2] in ("f8", "f4") else operand.type)


def _unpacked(left: Shape, right: Shape) -> tuple[Shape, Shape]:
    """The operands in single numbers. PyTorch counts 4-bit floats in pairs along the dimension that is summed."""
    if left.type[:2] != "f4":
        return left, right
    *outer, summed, columns = right.dimensions
    return (
        left._replace(dimensions=(*left.dimensions[:-1], 2 * summed)),
        right._replace(dimensions=(*outer, 2 * summed, columns)),
    )


def _product(_: Formula, tensors: tuple[Shape, ...], inputs: Inputs) -> Cost | None:
    left, right, *added = tensors
    if len(left.dimensions) < 2 or left.dimensions[-1:] != right.dimensions[-2:-1]:
        return None
    left, right = _unpacked(left, right)
    result = Shape(_result_type(left), (*left.dimensions[:-1], right.dimensions[-1]), "")
    flops = 2.0 * result.elements * left.dimensions[-1]
    return Cost("dot", (left, right), result, flops, _size(left, right, result, *added))


def _grouped_product(formula: Formula, tensors: tuple[Shape, ...], inputs: Inputs) -> Cost | None:
    """An operand of two dimensions is cut into the groups. If both are, the cuts are along the summed dimension."""
    left, right = tensors
    ranks = (len(left.dimensions), len(right.dimensions))
    if not {2, 3}.issuperset(ranks) or left.dimensions[-1] != right.dimensions[-2]:
        return None
    left, right = _unpacked(left, right)
    (rows, summed), columns = left.dimensions[-2:], right.dimensions[-1]
    groups = left.dimensions[:1] if ranks == (3, 3) else ()
    flops = 2.0 * math.prod(groups) * rows * summed * columns
    if ranks == (2, 2) and (offsets := inputs.shape(formula.offsets)):
        groups = (offsets.elements,)
    result = Shape(_result_type(left), (*groups, rows, columns), "")
    return Cost("dot", (left, right), result, flops, _size(left, right, result))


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
    """Every head of the queries does the work, even where several share their keys and values."""
    query, key, value = tensors
    if not (sequences := _sequences(formula, query, key, inputs)) or len(value.dimensions) != len(key.dimensions):
        return None
    left, right = (
        (counts([inputs.value(position)]) or (math.inf,))[0] for position in (formula.window, formula.window + 1)
    )
    is_causal = inputs.value(formula.is_causal) is True
    # FlashAttention lines the last query up with the last key, and PyTorch's own ops the first with the first.
    pairs = sum(
        count * _pairs(queries, keys, (keys - queries) * (formula.sequence_axis == 1), left, 0 if is_causal else right)
        for count, queries, keys in sequences
    )
    heads = query.dimensions[-2 if formula.sequence_axis == 1 else 1]
    result = query._replace(dimensions=(*query.dimensions[:-1], value.dimensions[-1]))
    is_backward = formula.kind == "attention_backward"
    # The backward pass computes the scores again, and then two gradients for each of the two products.
    scores, mixes = (3, 2) if is_backward else (1, 1)
    flops = 2.0 * pairs * heads * (scores * query.dimensions[-1] + mixes * value.dimensions[-1])
    return Cost("attention", tensors, result, flops, (1 + is_backward) * _size(*tensors, result))


def _sequences(formula: Formula, query: Shape, key: Shape, inputs: Inputs) -> list[tuple[int, float, float]]:
    """How many sequences attention has of each number of queries and keys; empty if that is unknown.

    Of packed sequences only the number and the longest are recorded. The others are taken as equally long, which is
    the least work that they can be.
    """
    if len(query.dimensions) != len(key.dimensions) or any(map(inputs.shape, formula.cached)):
        return []
    if len(query.dimensions) == 4:
        return [(query.dimensions[0], query.dimensions[formula.sequence_axis], key.dimensions[formula.sequence_axis])]
    offsets, longest = inputs.shape(formula.lengths), counts([inputs.value(formula.longest + at) for at in (0, 1)])
    if len(query.dimensions) != 3 or not offsets or not longest or (others := offsets.elements - 2) < 0:
        return []
    totals = (query.dimensions[0], key.dimensions[0])
    queries, keys = (max(min(most, total - others), 0) for most, total in zip(longest, totals, strict=True))
    return [(1, queries, keys), (others, (totals[0] - queries) / (others or 1), (totals[1] - keys) / (others or 1))]


def _pairs(queries: float, keys: float, shift: float, left: float, right: float) -> float:
    """The pairs of a query and a key in a band around the diagonal that starts at the key `shift`.

    A diagonal that ends the band counts half, so that causal attention is half of the square.
    """

    def below(diagonal: float) -> float:
        """The area of the rectangle in which the key is at most the query plus `diagonal`."""
        reach = min(max(diagonal, -queries), keys)
        corners = ((queries + reach, 1), (reach, -1), (queries + reach - keys, -1))
        return sum(sign * max(side, 0) ** 2 / 2 for side, sign in corners)

    return below(shift + right + 0.5 * (right > 0)) - below(shift - left - (0.5 if right > 0 else 1))


_BY_KIND: dict[str, Callable[[Formula, tuple[Shape, ...], Inputs], Cost | None]] = {
    "product": _product,
    "grouped_product": _grouped_product,
    "convolution": _convolution,
    "convolution_backward": _convolution_backward,
    "attention": _attention,
    "attention_backward": _attention,
}
