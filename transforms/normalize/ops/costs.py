"""The FLOPs and bytes of XLA ops, scaled to the peak of their number type, and a problem where they are unknown."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from podlake.transforms.decode.problems import Problem
from podlake.transforms.hlo.costs import matrix_ops
from podlake.transforms.hlo.shapes import signature
from podlake.transforms.normalize.devices import Device
from podlake.transforms.normalize.devices.peaks import ratio_for
from podlake.transforms.normalize.ops.xla_ops import XlaOp, XlaOps
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric.arrays import Array, sum_by
from podlake.transforms.vocabulary import device_models
from podlake.transforms.vocabulary import xla as xla_names
from podlake.transforms.vocabulary.activities import COMPUTE
from podlake.transforms.vocabulary.thresholds import REPORTED_SHARE


def costs_by(xla: XlaOps, devices: list[Device], *keys: Array) -> tuple[Array, dict[str, Array]]:
    """Sum costs as `XlaOps.costs` does, and add `flops_as_16bit`: the 16-bit FLOPs that take as long at the device's
    peak.
    """
    first, costs = xla.costs(*keys)
    return first, costs | {"flops_as_16bit": costs["flops"] / peak_ratios(xla, devices).take(xla.op[first])}


def peak_ratios(xla: XlaOps, devices: list[Device]) -> Array:
    """Each op's peak FLOP rate against the device's 16-bit peak."""
    ratio = np.ones(len(xla.ops))
    for at, op in enumerate(xla.ops if devices else ()):
        if types := _matrix_types(op):
            ratio[at] = ratio_for(devices[0].roofs.ratios, types, xla.kernels[at])
    return ratio


def allow_for_cache(timeline: Timeline, xla: XlaOps, devices: list[Device]) -> None:
    """Correct the bytes of the GPU ops that ran faster than the main memory could have moved them.

    The cache must have served the excess. If it is too small for that, the shapes overstate what the op touched, as in
    `x * x`, and its bytes become unknown. An unknown GPU is held against the fastest known one.
    """
    if not devices or devices[0].plane.side != "gpu":
        return
    peak = devices[0].facts["peak_hbm_gb_per_s"] or max(model.gb_per_s for model in device_models.MODELS)
    time, runs = (sum_by(xla.op, each, len(xla.ops)) for each in (timeline.self_ps[xla.events], xla.executions))
    for op, possible in zip(xla.ops, np.floor(time / np.maximum(runs, 1) * peak / 1e3).tolist(), strict=True):
        if op.core == "gpu" and (excess := op.costs.get("hbm_bytes", 0) - possible) > 0:
            op.costs["hbm_bytes"] = possible
            if excess > devices[0].roofs.cache_bytes:
                del op.costs["hbm_bytes"], op.costs["bytes_accessed"]


def _matrix_types(op: XlaOp) -> list[str]:
    """The element types of an op's matrix operands.

    Empty if no scaling is needed, as when a TPU has already scaled `flops`.
    """
    if op.core == "cpu" or not op.costs.get("flops") or op.costs["flops"] < op.costs["model_flops"]:
        return []
    if op.instruction:
        return [shape.type for each in matrix_ops(op.instruction)[:1] for shape in each.operands[:2]]
    operands = signature(op.expression or "").operands if xla_names.MATRIX.fits(op.category) else ()
    return [shape.type for shape in sorted(operands, key=lambda shape: -shape.elements)[:2]]


def has_flops(timeline: Timeline, xla: XlaOps) -> Array:
    """Whether the FLOPs of each of `xla.events` are known."""
    known: Array = np.array(["flops" in op.costs for op in xla.ops], bool).take(xla.op)
    return known | timeline.stats.integers("flops").has(xla.events)


def unknown_costs(timeline: Timeline, xla: XlaOps, activity: Array) -> Iterator[Problem]:
    """The problem of a device's custom calls that state no cost, if they take enough time to matter."""
    is_custom = np.array([xla_names.CUSTOM_CALL.fits(op.category) and op.core != "cpu" for op in xla.ops], bool)
    if not is_custom.any():
        return
    time = timeline.self_ps[xla.events] * np.isin(activity[xla.events], COMPUTE).astype(np.float64)
    is_known = has_flops(timeline, xla)
    by_op = sum_by(xla.op, time * ~is_known, len(xla.ops)) * is_custom
    if by_op.sum() > REPORTED_SHARE * time.sum():
        yield Problem(
            "info",
            "unknown_costs",
            f"custom calls such as {xla.ops[int(by_op.argmax())].name} state no cost, so FLOPs and utilisation cover "
            f"only {time[is_known].sum() / time.sum():.0%} of the compute time; give a Pallas kernel a `cost_estimate`",
        )
