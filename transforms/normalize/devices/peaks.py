"""How fast devices multiply matrices of each type, against their peak for 16-bit floats."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

Ratios = Mapping[str, float]  # By class of type. One that is left out runs at the peak.

_CLASSES = (
    ("fp8", r"f[68]e"),
    ("fp4", r"f4e"),
    ("int8", r"[su]8$"),
    ("int4", r"[su]4$"),
    ("fp32", r"f32|c64"),
    ("fp64", r"f64|c128"),
)

# Where a GPU has TF32, that is its rate for 32-bit floats.
_HOPPER = {"fp64": 1 / 16, "fp32": 0.5, "fp8": 2, "int8": 2, "int4": 2}
_NVIDIA: dict[tuple[int, int], Ratios] = {
    (0, 0): {"int8": 4},
    (7, 0): {"fp64": 1 / 16, "fp32": 1 / 8, "int8": 0.5},
    (7, 5): {"fp64": 1 / 16, "fp32": 1 / 8, "int8": 2, "int4": 4},
    (8, 0): {"fp64": 1 / 16, "fp32": 0.5, "int8": 2, "int4": 4},
    (8, 9): _HOPPER | {"int4": 4},
    (9, 0): _HOPPER,
    (10, 0): _HOPPER | {"fp4": 4},
}
_BY_MODEL: tuple[tuple[str, Ratios], ...] = (
    (r"gfx90[8a]", {"fp64": 0.25, "fp32": 0.25}),
    (r"gfx942", {"fp64": 1 / 8, "fp32": 0.5, "fp8": 2, "int8": 2}),
    (r"gfx950", {"fp64": 1 / 32, "fp32": 0.5, "fp8": 2, "int8": 2, "fp4": 4}),
    (r"TPU ?v[234]", {}),
    (r"TPU ?v[56]", {"int8": 2, "int4": 4}),
    (r"TPU ?v?7", {"fp8": 2}),
    # The fastest that any is known to be, so that no utilisation passes 1.
    (r"", {"fp8": 2, "int8": 2, "fp4": 4, "int4": 4}),
)


def peak_ratios(device_type: str, capability: str | None) -> Ratios:
    """The ratios of a model of device, given a GPU's compute capability."""
    if capability and "AMD" not in device_type:
        version = tuple(map(int, capability.split(".")))
        return _NVIDIA[max(since for since in _NVIDIA if since <= version)]
    return next(ratios for model, ratios in _BY_MODEL if re.search(model, device_type))


def ratio_for(ratios: Ratios, types: Iterable[str]) -> float:
    """The rate of a matrix product relative to the 16-bit peak, given its operands' HLO types.

    The slowest type decides.
    """
    classes = (next((name for name, spelling in _CLASSES if re.match(spelling, each)), "") for each in types)
    return min((ratios.get(name, 1) for name in classes), default=1)
