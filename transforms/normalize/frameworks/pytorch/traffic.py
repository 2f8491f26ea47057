"""The bytes that PyTorch's elementwise ops, reductions, normalisations and copies move, from their inputs.

Each operand is read once, at its own size however it is broadcast, and each result is written once.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable

from podlake.transforms.hlo.shapes import Shape
from podlake.transforms.normalize.frameworks.pytorch.arguments import Inputs, element_type
from podlake.transforms.normalize.frameworks.pytorch.formulas import Cost
from podlake.transforms.vocabulary import gpu
from podlake.transforms.vocabulary.pytorch_ops import (
    GENERATED_OP,
    IN_PLACE_OP,
    INDEXING_OP,
    JOINED_TYPE,
    TRAFFIC,
    Traffic,
)

_Moved = tuple[list[Shape], Shape] | None  # What an op reads, and its result.
_LARGEST = 2**60


def traffic_of(op: str, inputs: Inputs, kernel: str) -> Cost | None:
    """The bytes of an op, given its GPU kernel if it has one. None if it has no formula, or its inputs do not tell."""
    if gpu.OVER_A_LINK.fits(kernel):
        return None
    if GENERATED_OP.fits(op):
        arrays = [shape for shape in inputs.shapes if shape]
        return _cost("generated", arrays[:-1], arrays[-1]) if arrays and not INDEXING_OP.fits(op) else None
    if (traffic := TRAFFIC.get(op)) is None:
        return None
    found = _join(inputs, kernel) if traffic.kind == "join" else _BY_KIND[traffic.kind](traffic, inputs)
    if found is None:
        return None
    read, result = found
    if IN_PLACE_OP.fits(op) and (changed := inputs.shape(0)):
        result = changed
    return _cost(traffic.kind, read, result)


def _cost(kind: str, read: list[Shape], result: Shape) -> Cost | None:
    if any(shape.elements >= _LARGEST for shape in (*read, result)):
        return None
    mask = result.elements if kind == "dropout" else 0
    return Cost(kind, tuple(read), result, None, float(sum(shape.size for shape in (*read, result)) + mask))


def _operands(traffic: Traffic, inputs: Inputs) -> list[Shape]:
    """The arrays that an op reads, without single numbers."""
    return [shape for position in range(traffic.inputs) if (shape := inputs.stored(position)) and shape.dimensions]


def _map(traffic: Traffic, inputs: Inputs) -> _Moved:
    """The result has the operands' broadcast shape, and the widest of their types. A float wins over any integer."""
    if not (given := [shape for shape in inputs.shapes[: traffic.inputs] if shape]):
        return None
    axes = itertools.zip_longest(*(shape.dimensions[::-1] for shape in given), fillvalue=1)
    dimensions = tuple(max(extents) if all(extents) else 0 for extents in axes)[::-1]
    widest = max(given, key=lambda each: (bool(each.dimensions), "f" in each.type, Shape(each.type, (8,), "").size))
    return _operands(traffic, inputs), Shape("pred" if traffic.kind == "test" else widest.type, dimensions, "")


def _fill(_: Traffic, inputs: Inputs) -> _Moved:
    return ([], target) if (target := inputs.shape(0)) else None


def _copy(_: Traffic, inputs: Inputs) -> _Moved:
    target, source = inputs.shape(0), inputs.stored(1)
    return ([source], target) if target and source else None


def _join(inputs: Inputs, kernel: str) -> _Moved:
    width = JOINED_TYPE.part(kernel)
    kind = {"1": "u8", "2": "bf16", "4": "f32", "8": "f64"}.get(width or "") or element_type(
        JOINED_TYPE.part(kernel, 2)
    )
    if kind is None or not inputs.listed:
        return None
    parts = [Shape(kind, dimensions, "") for dimensions in inputs.listed]
    return parts, Shape(kind, (sum(part.elements for part in parts),), "")


def _select(_: Traffic, inputs: Inputs) -> _Moved:
    table, axis, indices = inputs.shape(0), inputs.value(1), inputs.shape(2)
    if not table or not indices or type(axis) is not int or not -len(table.dimensions) <= axis < len(table.dimensions):
        return None
    dimensions = list(table.dimensions)
    dimensions[axis] = indices.elements
    result = table._replace(dimensions=tuple(dimensions))
    return [min(table, result, key=lambda shape: shape.size), indices], result


def _gather(_: Traffic, inputs: Inputs) -> _Moved:
    table, indices = inputs.shape(0), inputs.stored(2)
    if not table or not indices or not (whole := inputs.shape(2)):
        return None
    result = whole._replace(type=table.type)
    return [min(table, result, key=lambda shape: shape.size), indices], result


def _reduce(traffic: Traffic, inputs: Inputs) -> _Moved:
    if not (source := inputs.shape(0)):
        return None
    given, rank = inputs.value(traffic.axes), len(source.dimensions)
    axes = {axis % rank for axis in (given if isinstance(given, list) else [given]) if type(axis) is int and rank}
    kept = math.prod(extent for axis, extent in enumerate(source.dimensions) if axis not in axes) if axes else 1
    return _operands(traffic, inputs), source._replace(dimensions=(kept,))


def _softmax(traffic: Traffic, inputs: Inputs) -> _Moved:
    if not (source := inputs.shape(0)):
        return None
    return _operands(traffic, inputs), source._replace(type="f32") if inputs.value(2) is True else source


_BY_KIND: dict[str, Callable[[Traffic, Inputs], _Moved]] = {
    **dict.fromkeys(("map", "test", "dropout", "normalize"), _map),
    "fill": _fill,
    "copy": _copy,
    "select": _select,
    "gather": _gather,
    "reduce": _reduce,
    "softmax": _softmax,
}
