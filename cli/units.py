"""Writes a value for people, going by the unit that ends its column's name."""

from __future__ import annotations

import math
import re
from datetime import datetime
from typing import Any

from podlake.cli.terminal import plain

MISSING = "-"

_SECONDS = {"ps": 1e-12, "us": 1e-6, "ms": 1e-3, "seconds": 1.0}
_SUFFIX = re.compile(r"_(ps|us|ms|seconds|bytes)(?=(_per_step)?$)")
_SHARE = re.compile(r"(^|_)(fraction|utilization|cycle|efficiency|fragmentation|share_of_steps)$")
_COUNTS = ("occurrences", "events", "steps", "calls", "allocations", "executions")
_HEADINGS = {
    "steady_period_ms": "time per step",
    "predicted_step_ms": "predicted step time",
    "warmup_steps": "warm-up steps",
    "step_ms": "step time",
    "device_seconds": "device time",
    "lost_device_seconds": "lost device time",
    "total_ms_per_step": "time per step",
    "fraction": "share",
    "token_ms": "time per token",
    "p99_token_ms": "p99",
    "model_flops_utilization": "MFU",
    "min_flops_utilization": "flops utilization at least",
}

# As in the report's `phases.js`. A test holds the two together.
_PHASES = {
    "compute": "Compute",
    "collective": "Collectives",
    "transfer": "Transfer",
    "device_to_device": "Device to device",
    "offload": "Offloading",
    "input": "Input",
    "output": "Output",
    "checkpoint": "Checkpoints",
    "eval": "Evaluation",
    "gc": "Garbage collection",
    "compile": "Compile",
    "eager": "Eager ops",
    "sync": "Waiting for results",
    "launch": "Dispatch",
    "host": "Host work",
    "other": "Other",
}


def heading(column: str) -> str:
    """A column's name as a heading for people. Values carry their unit, so the heading need not."""
    share = "" if column.startswith(("change", "lost")) else "_share"
    words = _HEADINGS.get(column) or _SUFFIX.sub("", column).replace("_fraction", share).replace("_", " ")
    return words.replace("gb per s", "GB/s").replace("gflops per s", "GFLOP/s").replace("utilization", "use")


def readable(column: str, value: Any) -> str:
    """A value of a column as text for people, with its unit."""
    if value is None:
        return MISSING
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds")
    if column == "phase" and isinstance(value, str):
        return _PHASES.get(value, plain(value))
    if not isinstance(value, int | float) or not math.isfinite(value):
        return plain(str(value))
    unit = column.removesuffix("_per_step").rpartition("_")[2]
    if unit in _SECONDS:
        return duration(value * _SECONDS[unit])
    if unit == "bytes":
        return size(value)
    if unit == "money":
        return f"{value:,.2f}"
    if _SHARE.search(column):
        return f"{value:.1%}"
    if isinstance(value, float):
        return _digits(value)
    return f"{value:,}" if column in _COUNTS else str(value)


def duration(seconds: float) -> str:
    """A length of time in the unit that suits it, such as `1.25 ms`."""
    for unit, scale in (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)):
        if abs(seconds) >= scale:
            return f"{_digits(seconds / scale)} {unit}"
    return f"{_digits(seconds * 1e9)} ns" if seconds else "0"


def size(count: float) -> str:
    """A number of bytes in the decimal unit that suits it, such as `1.25 MB`."""
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if abs(count) >= scale:
            return f"{_digits(count / scale)} {unit}"
    return f"{count:.0f} B"


def _digits(value: float) -> str:
    """Three significant digits, or all that come before the point."""
    if abs(value) >= 1e9 or abs(value) < 1:
        return f"{value:.3g}"
    return f"{value:,.{max(0, 2 - int(math.log10(abs(value))))}f}"
