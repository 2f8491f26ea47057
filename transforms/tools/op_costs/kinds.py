"""Describes a kind of op: its name, class, shapes and sizes, whichever framework ran it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from podlake.transforms.hlo.costs import matrix_ops
from podlake.transforms.hlo.shapes import Shape, signature
from podlake.transforms.normalize.ops.xla_ops import XlaOp
from podlake.transforms.vocabulary import gpu
from podlake.transforms.vocabulary import op_classes as classes
from podlake.transforms.vocabulary import xla as xla_names
from podlake.transforms.vocabulary.op_names import UNKNOWN_TYPE, FrameworkOp

_MOST_SHAPES = 8
_FLOAT_BITS = {"f64": 64, "f32": 32, "bf16": 16, "f16": 16}


class Product(NamedTuple):
    """`batch` products of an `m` by `k` and a `k` by `n` matrix."""

    batch: int
    m: int
    n: int
    k: int


class Arrays(NamedTuple):
    """What one execution of an op reads and writes. `factors` are the operands of its matrix product."""

    read: Sequence[Shape] = ()
    written: Sequence[Shape] = ()
    factors: Sequence[Shape] = ()
    product: Product | None = None

    @property
    def size(self) -> int:
        """The bytes of them all."""
        return sum(shape.size for shape in (*self.read, *self.written))

    @property
    def wide_fraction(self) -> float:
        """The share of the bytes that floats of 16 bits would spare."""
        return sum(_spared(shape, 16) for shape in (*self.read, *self.written)) / (self.size or 1)

    @property
    def weight_fraction(self) -> float:
        """The share of the bytes that 8 bits for the product's larger operand would spare."""
        return min(max((_spared(shape, 8) for shape in self.factors), default=0) / (self.size or 1), 1)


def _spared(shape: Shape, bits: int) -> float:
    return shape.size * max(1 - bits / _FLOAT_BITS.get(shape.type, bits), 0)


def arrays_of(op: XlaOp) -> Arrays:
    """The arrays of an op, as far as its instruction or its text shows them."""
    if not op.expression:
        return Arrays()
    call = signature(op.expression)
    read, written = ([shape for shape in shapes if shape.dimensions] for shapes in (call.operands, call.results))
    factors, result = sorted(read, key=lambda shape: -shape.elements)[:2], written[0] if written else None
    factors.sort(key=read.index)
    if op.instruction and len(inner := matrix_ops(op.instruction)) == 1:
        factors, result = inner[0].operands[:2], inner[0].result
        written = written[:1] if op.instruction.opcode == "custom-call" else written  # The rest is scratch space.
    elif op.instruction or not xla_names.MATRIX.fits(op.category) or op.category == classes.ATTENTION:
        return Arrays(read, written)
    product = _product(factors, result, op.costs.get("model_flops"))
    # A fusion's text can show an operand as it is before the fusion slices it.
    if product and op.core == "tensor_core" and product.batch > 1 and min(len(each.dimensions) for each in factors) < 3:
        product = None
    return Arrays(read, written, factors, product)


def _product(factors: Sequence[Shape], result: Shape | None, flops: float | None) -> Product | None:
    """The sizes that fit a product's FLOPs and the elements of its arrays, whatever their layout."""
    if len(factors) != 2 or not result or not flops or not all(each.elements for each in (*factors, result)):
        return None
    left, right, out = factors[0].elements, factors[1].elements, result.elements
    # An epilogue adds a few FLOPs, so the size is taken from the operands where they allow.
    k = flops / 2 / out
    k = min((size for size in factors[0].dimensions if 0.9 * k <= size <= k), key=lambda size: k - size, default=k)
    m, n = out * k / right, out * k / left
    sizes = (out / m / n, m, n, k)
    is_whole = all(abs(size - round(size)) < 1e-6 * size for size in (sizes[0], max(m, n)))
    return Product(*map(round, sizes)) if is_whole and 0.5 < min(sizes) <= max(sizes) < 2**62 else None


def label(framework: FrameworkOp, op: XlaOp | None, arrays: Arrays, work: str) -> tuple[str, str | None]:
    """What to call an op, and its shapes. One whose shapes are unknown keeps the name that tells it from others."""
    if op and op.name.startswith(f"{framework.type}("):
        return framework.type, op.name[len(framework.type) + 1 : -1]
    given = arrays.factors or arrays.read
    shapes = ", ".join(shape.without_layout for shape in given[:_MOST_SHAPES]) + ", ..." * (len(given) > _MOST_SHAPES)
    # XLA names an instruction for any one of the ops in it.
    is_misnamed = (
        bool(op and (op.instruction or op.core == "tensor_core")) and classes.class_of_op(framework.type) != work
    )
    if framework.type and framework.type != UNKNOWN_TYPE and not is_misnamed:
        return framework.type if shapes else framework.name, shapes or None
    name = op.name if op and op.expression else framework.name
    return kernel_label(re.sub(xla_names.NUMBER, "", name) or name), shapes or None


def kernel_label(kernel: str) -> str:
    """The part of a kernel's name that people know it by."""
    return classes.NAMED_KERNEL.part(kernel) or gpu.short_name(kernel)


def class_of(framework: FrameworkOp, op: XlaOp | None, kernel: str, activity: str) -> str:
    """The class of an op's work. `activity` is its `op_class`, and `kernel` is empty off a GPU."""
    if activity == "collective":
        return classes.COLLECTIVE
    if activity != "compute":
        return classes.OTHER if activity == "control_flow" else classes.DATA_MOVEMENT
    if op and op.category and (op.instruction or op.core == "tensor_core"):
        return _class_of_instruction(framework, op, kernel)
    by_op = None if framework.type == UNKNOWN_TYPE else classes.class_of_op(framework.type)
    by_kernel = classes.class_of_kernel(kernel or (op.name if op else framework.name).rpartition("/")[2])
    # An engine's own attention op also runs products and fills its cache.
    is_bundle = by_op == classes.ATTENTION and kernel and not (op and op.costs) and "aten::" not in framework.type
    if is_bundle and by_kernel in (classes.DATA_MOVEMENT, classes.NORMALIZATION):
        return by_kernel
    return by_op or by_kernel or classes.OTHER


def _class_of_instruction(framework: FrameworkOp, op: XlaOp, kernel: str) -> str:
    """A fusion has the class of the heaviest thing in it. Its framework op is only one of those that it holds."""
    by_op, found = classes.class_of_op(framework.type), classes.class_of_category(op.category)
    inside = {each.opcode for each in op.instruction.fused} if op.instruction else set()
    if found in classes.MATRIX_CLASSES or (op.instruction and matrix_ops(op.instruction)):
        # A TPU runs every product as a convolution.
        is_convolution = (
            op.core != "tensor_core" and "conv" in f"{op.category} {op.name} {' '.join(inside - {'convert'})}"
        )
        return classes.CONVOLUTION if by_op == classes.CONVOLUTION or is_convolution else classes.MATMUL
    if found is None:
        target = op.instruction.message.custom_call_target.decode(errors="replace") if op.instruction else ""
        named = (
            classes.class_of_kernel(each) for each in (op.name, target, kernel, *framework.name.split("/")[-3:]) if each
        )
        return next(filter(None, named), by_op or classes.OTHER)
    if found != classes.DATA_MOVEMENT and classes.NORM_LAYER.fits(framework.name):
        return classes.NORMALIZATION
    if inside & {"reduce", "reduce-window"} or (not inside and "reduce" in op.name):
        return classes.REDUCTION
    moves = by_op == classes.DATA_MOVEMENT or (found == classes.REDUCTION and bool(inside))
    return classes.DATA_MOVEMENT if moves else found
