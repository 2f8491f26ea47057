"""Computes the FLOPs of TensorFlow's matrix ops on a GPU from their shapes, for jobs without XLA.

At host tracer level 3 a kernel states its op's input shapes, and from level 2 an allocation states the result's.
Transpositions and strides are not recorded, so what they leave open is taken from the other ops of the same layer.
"""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from podlake.transforms.normalize.ops.framework_ops import Ops
from podlake.transforms.normalize.ops.xla_ops import XlaOp, XlaOps
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric.arrays import Array, group, sum_by
from podlake.transforms.vocabulary import scopes, tensorflow
from podlake.transforms.vocabulary.names import first_fit

Dimensions = tuple[int, ...]

_REGULAR = 0.1  # A kernel with less of its op's time can be a trial of the autotuner's.
_ARRAY = re.compile(r"(\w*)\[(\d{1,12}(?:,\d{1,12}){0,15})?\]")
_EQUATION = re.compile(r"\(?([a-zA-Z.]+),([a-zA-Z.]+)->")
_TYPES = {"half": "f16", "bfloat16": "bf16", "float": "f32", "double": "f64"}
_TYPE_NUMBERS = {19: "f16", 14: "bf16", 1: "f32", 2: "f64"}


@dataclass(frozen=True)
class _Product:
    """A matrix op with one set of inputs. What is not recorded is empty, or None."""

    name: str
    form: str
    inputs: tuple[Dimensions, ...]
    result: Dimensions | None
    equation: str
    element: str
    is_depthwise: bool

    @property
    def is_backward(self) -> bool:
        return tensorflow.BACKWARD_OP.fits(self.name)


class GraphOps(XlaOps):
    """One op for each graph node and set of input shapes.

    Empty unless FLOPs are known for most of the matrix kernels' time.
    """

    def __init__(self, timeline: Timeline, ops: Ops) -> None:
        self._timeline, self.ops = timeline, []
        self.events, self.op, self.executions = np.zeros(0, np.int64), np.zeros(0, np.int32), np.zeros(0, np.int64)
        types, kernels = ops.types.to_pylist(), timeline.on("stream")
        kernels = kernels[np.array(list(map(tensorflow.MATRIX_TYPE.fits, types)), bool)[ops.op[kernels]]]
        if not len(kernels):
            return
        stated = [timeline.stats.texts(name).at(kernels, 0) for name in ("shape", "equation")]
        op, first = group(ops.op[kernels], *stated)
        results, products = _results(timeline), []
        texts = (timeline.strings(codes[first]) for codes in stated)
        for at, shapes, equation in zip(ops.op[kernels[first]].tolist(), *texts, strict=True):
            name, inputs = ops.names[at].as_py(), [_array(each) for each in shapes.split(";") if shapes]
            result, element = results.get(name, (None, ""))
            form = first_fit(tensorflow.MATRIX_FORMS, types[at]) or ""
            element = next((_TYPES[kind] for kind, _ in inputs if kind in _TYPES), element)
            given, is_depthwise = tuple(sizes for _, sizes in inputs), tensorflow.DEPTHWISE_TYPE.fits(types[at])
            products.append(_Product(name, form, given, result, equation, element, is_depthwise))
        layers, time = defaultdict(list), timeline.self_ps[kernels]
        keys = [(scopes.read_name(each.name).scopes, each.form == "matmul") for each in products]
        for key, product in zip(keys, products, strict=True):
            layers[key].append(product)
        flops = [_own_flops(each) or _layer_flops(layers[key]) for key, each in zip(keys, products, strict=True)]
        if 2 * time[np.array(list(map(bool, flops)))[op]].sum() <= time.sum():
            return
        self.events, self.op, self.ops = kernels, op.astype(np.int32), list(map(_op, products, flops))
        # An op can launch a helper twice, so of the kernels that matter, the rarest counts its executions.
        kernel, first = group(op, timeline.name_codes(kernels))
        counts, kernel_time = np.bincount(kernel), sum_by(kernel, time, len(first))
        is_regular = kernel_time >= _REGULAR * sum_by(op, time, len(flops))[op[first]]
        best_last, counting = (
            np.lexsort((kernel_time, -counts * is_regular, is_regular)),
            np.zeros(len(flops), np.int64),
        )
        counting[op[first[best_last]]] = best_last
        self.executions = (counting[op] == kernel).astype(np.int64)


def _array(text: str) -> tuple[str, Dimensions]:
    """The type and the sizes in `half[4,384]`; both empty for anything else."""
    found = _ARRAY.search(text)
    return (found[1], tuple(map(int, filter(None, (found[2] or "").split(","))))) if found else ("", ())


def _results(timeline: Timeline) -> dict[str, tuple[Dimensions, str]]:
    """By op, the sizes and the type of the result that it allocates most often."""
    stats, events = timeline.stats, timeline.named(tensorflow.ALLOCATION)
    events = events[timeline.matches(stats.texts("region_type").at(events, 0), tensorflow.RESULT_REGION)]
    op, shape = (stats.texts(name).at(events, 0) for name in ("tf_op", "shape"))
    which, first = group(op, shape)
    first = first[np.argsort(np.bincount(which), kind="stable")]
    types: Array = stats.integers("data_type").at(events[first], 0)
    found = zip(timeline.strings(op[first]), timeline.strings(shape[first]), types.tolist(), strict=True)
    return {name.partition(":")[0]: (_array(text)[1], _TYPE_NUMBERS.get(kind, "")) for name, text, kind in found}


def _own_flops(op: _Product) -> float | None:
    """The FLOPs of an op whose own shapes settle them. A multiply-add is two operations."""
    if op.form == "einsum" and len(op.inputs) == 2 and (found := _EQUATION.match(op.equation)):
        sizes: dict[object, int] = {}
        for letters, dimensions in zip(found.groups(), op.inputs, strict=True):
            before, dots, after = letters.partition("...")
            batch = range(len(dimensions) - len(before) - len(after) if dots else 0)[::-1]
            if len(axes := [*before, *batch, *after]) != len(dimensions):
                return None
            sizes |= {axis: max(size, sizes.get(axis, 0)) for axis, size in zip(axes, dimensions, strict=True)}
        return 2.0 * math.prod(sizes.values())
    if op.form == "matmul" and len(op.inputs) >= 2 and min(map(len, op.inputs[:2])) >= 2:
        left, right = op.inputs[:2]
        rows, batch_size = left[-2] * left[-1], max(math.prod(left[:-2]), math.prod(right[:-2]))
        # Either can be transposed. They share the size that is summed over, and the result has the other two.
        summed = {size for size in left[-2:] if size in right[-2:] and size}
        if len(summed) > 1 and op.result:
            summed = {size for size in summed if rows * right[-2] * right[-1] == size**2 * math.prod(op.result[-2:])}
        elif len(summed) > 1 and left[-1] == right[-2]:
            summed = {left[-1]}
        return 2.0 * batch_size * rows * right[-2] * right[-1] / summed.pop() if len(summed) == 1 else None
    return _convolution_flops([op])


def _layer_flops(layer: Sequence[_Product]) -> float | None:
    """The FLOPs of any op in a layer with one forward product, or None.

    Each of its two gradients costs as much as it does.
    """
    forward = [op for op in layer if not op.is_backward]
    if len(forward) != 1 or len(layer) > 3:
        return None
    if forward[0].form != "matmul":
        return _convolution_flops(layer)
    # The weights' gradient has the shape of the weights.
    result, gradients = forward[0].result, [op.result for op in layer if op.is_backward and op.result]
    if not result or len(result) != 2:
        return None
    weights = {each for each in gradients if len(each) == 2 and each[1] == result[1]}
    weights = weights - {result} or weights
    return 2.0 * result[0] * math.prod(weights.pop()) if len(weights) == 1 else None


def _convolution_flops(ops: Sequence[_Product]) -> float | None:
    """The FLOPs of a convolution, if some of its three ops show its filter and its output. Padding counts."""
    filters, outputs = set(), set()
    for op in (op for op in ops if op.form in ("convolution", "input_gradient", "filter_gradient")):
        inputs = (*op.inputs, None, None, None)
        filters.add(op.result if op.form == "filter_gradient" else inputs[1])
        outputs.add(op.result if op.form == "convolution" else inputs[2])
    kernel, output = (
        next(iter(known)) if len(known := set(filter(None, each))) == 1 else () for each in (filters, outputs)
    )
    if len(kernel) < 3 or len(kernel) != len(output):
        return None
    # A depthwise filter's last two sizes together make the output's channels, and none is summed over.
    return 2.0 * math.prod(output) * math.prod(kernel[: -2 if ops[0].is_depthwise else -1])


def _op(product: _Product, flops: float | None) -> XlaOp:
    """Wrap a product as an `XlaOp`, whose stand-in HLO text carries only the element type."""
    array = f"{product.element or 'f16'}[]"
    costs = dict.fromkeys(("flops", "model_flops"), flops) if flops else {}
    return XlaOp("gpu", None, None, product.name, "dot", f"{array} dot({array}, {array})", None, None, None, costs)
