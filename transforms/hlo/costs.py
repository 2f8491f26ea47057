"""The work of instructions, for files that record no costs. A multiply-add is two operations."""

from __future__ import annotations

import json
import math

import numpy as np

from podlake.schemas.proto import hlo_pb2
from podlake.transforms.hlo.program import Instruction
from podlake.transforms.hlo.shapes import Shape, arrays

_GEMM_CALLS = (b"__cublas$gemm", b"__cublas$lt$matmul")
_CONVOLUTION_CALL = b"__cudnn$conv"
_LARGEST_WINDOW = 2**20
_MOVING = ("loop fusion", "input fusion", "data formatting", "non-fusion elementwise", "reduce", "concatenate", "pad")
_PARTIAL_READS = {"slice", "dynamic-slice", "gather"}
_PARTIAL_WRITES = {"dynamic-update-slice", "scatter"}


def matrix_ops(instruction: Instruction) -> list[Instruction]:
    """The dots and convolutions that an instruction is, or holds."""
    return [
        each
        for each in (instruction, *instruction.fused)
        if each.opcode in ("dot", "convolution")
        or each.message.custom_call_target.startswith((*_GEMM_CALLS, _CONVOLUTION_CALL))
    ]


def flops_and_bytes(instruction: Instruction) -> tuple[float, float] | None:
    """The operations of an instruction's matrix ops, and the bytes of its operands and result.

    None if there is no matrix op, or its HLO does not add up.
    """
    try:
        flops = [_flops(each) for each in matrix_ops(instruction)]
    except (ArithmeticError, LookupError, TypeError, ValueError):
        return None
    if not flops or instruction.result is None:
        return None
    return sum(flops), float(sum(shape.size for shape in (instruction.result, *instruction.operands)))


def moved_bytes(instruction: Instruction) -> float | None:
    """The bytes that an instruction without matrix ops reads and writes; None if its shapes do not tell.

    One that slices or gathers is taken to read no more elements of an operand than it picks.
    """
    inside = (instruction, *instruction.fused)
    if instruction.category not in _MOVING or any(each.opcode in _PARTIAL_WRITES for each in inside):
        return None
    picked = sum(each.result.elements for each in inside if each.opcode in _PARTIAL_READS and each.result)
    read = (
        shape.size * min(picked / (shape.elements or 1), 1) if picked else shape.size for shape in instruction.operands
    )
    return float(sum(read) + sum(shape.size for shape in arrays(instruction.message.shape)))


def _flops(op: Instruction) -> float:
    """The operations of one dot or convolution, or of a library call that stands for one."""
    target, (left, right, *_), result = op.message.custom_call_target, op.operands, op.result
    if result is None:
        raise ValueError(op.name)
    if op.opcode == "dot" or target.startswith(_GEMM_CALLS):
        contracting = list(op.message.dot.left_contracting)
        if target:
            config = json.loads(op.backend_config)
            contracting = config.get("gemm_backend_config", config)["dot_dimension_numbers"][
                "lhs_contracting_dimensions"
            ]
        return 2.0 * result.elements * math.prod(left.dimensions[int(axis)] for axis in contracting)
    # A library's backward pass does the work of the forward convolution that its attributes describe.
    if target.startswith(b"__cudnn$convBackwardInput"):
        return _convolution_flops(op.message, result, right, left)
    if target.startswith(b"__cudnn$convBackwardFilter"):
        return _convolution_flops(op.message, left, result, right)
    return _convolution_flops(op.message, left, right, result)


def _convolution_flops(message: hlo_pb2.Instruction, image: Shape, kernel: Shape, output: Shape) -> float:
    """The operations of a forward convolution. Products with padding do not count."""
    axes = message.convolution
    products = 2.0 * image.dimensions[axes.input_batch] / max(message.batch_group_count, 1)
    products *= kernel.dimensions[axes.kernel_input_feature] * output.dimensions[axes.output_feature]
    for window, inner, outer in zip(message.window.dimensions, axes.input_spatial, axes.output_spatial, strict=True):
        products *= _taps(window, image.dimensions[inner], output.dimensions[outer])
    return products


def _taps(window: hlo_pb2.Window.Dimension, inputs: int, outputs: int) -> int:
    """The pairs of output and window position that meet a real input, not padding or a hole of dilation."""
    stride, spacing = max(window.stride, 1), max(window.base_dilation, 1)
    if window.size * spacing > _LARGEST_WINDOW:
        raise ValueError(window.size)
    # For each position in the window: its offset in the input, and the first and last output that keep it inside.
    offset = np.arange(window.size) * max(window.window_dilation, 1) - window.padding_low
    first = np.maximum(-(offset // stride), 0)
    last = np.minimum(((inputs - 1) * spacing - offset) // stride, outputs - 1)
    # Whether an output meets a hole repeats with the spacing, so one period of outputs speaks for all.
    output = first[:, None] + np.arange(spacing)
    meets = ((output * stride + offset[:, None]) % spacing == 0) & (output <= last[:, None])
    return int(((last[:, None] - output) // spacing + 1)[meets].sum())
