"""Works out a device's peak rates from the tables of `vocabulary.device_models`."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from podlake.transforms.vocabulary import device_models as tables
from podlake.transforms.vocabulary import gpu
from podlake.transforms.vocabulary.device_models import Architecture, GpuModel, Ratios
from podlake.transforms.vocabulary.names import first_fit

_TYPES = (
    ("bf16", r"bf16"),
    ("fp8", r"f[68]e"),
    ("fp4", r"f4e"),
    ("int8", r"[su]8$"),
    ("int4", r"[su]4$"),
    ("fp32", r"f32|c64"),
    ("fp64", r"f64|c128"),
)
_PARTITIONS = (1, 2, 3, 4, 6, 8)  # Into how many equal devices ROCm can split a card.
_MEMORY_TOLERANCE = 0.08  # A driver keeps some memory for itself.
_WINOGRAD_GAIN = 4  # With tiles of 4 by 4, a 3 by 3 convolution takes a quarter of the multiplications.


class Gpu(NamedTuple):
    """What a file says of a GPU. What it does not say is 0 or empty."""

    name: str
    is_amd: bool
    capability: tuple[int, int]
    cores: int
    ghz: float
    memory_bytes: int
    gb_per_s: float

    @property
    def architecture(self) -> Architecture | None:
        """Its generation, if that is known."""
        if not self.is_amd:
            known = [since for since in tables.NVIDIA if since <= self.capability]
            return tables.NVIDIA[max(known)] if known else None
        by_size = tables.AMD_BY_CAPABILITY.get(self.capability) or tables.AMD_BY_CORES.get(
            (*self.capability, self.cores)
        )
        return tables.AMD.get(self.name if self.name.startswith("gfx") else by_size or "")


class Roofs(NamedTuple):
    """A device's 16-bit TFLOP/s and its memory's GB/s, None where unknown, with their source.

    `is_listed` says that they are a data sheet's.
    """

    tflops: float | None = None
    gb_per_s: float | None = None
    source: str | None = None
    ratios: Ratios = tables.OTHER_RATIOS
    cache_bytes: int = 0
    is_listed: bool = False


def gpu_roofs(device: Gpu) -> Roofs:
    """A GPU's roofs: its model's, or a partition's share of those; or else what its cores and clock allow."""
    architecture = device.architecture
    roofs = Roofs(gb_per_s=device.gb_per_s or None)
    if architecture:
        roofs = roofs._replace(ratios=architecture.ratios, cache_bytes=architecture.cache_mb * 2**20)
    if model := _model_of(device):
        compute, memory = _shares(device, model)
        return roofs._replace(
            tflops=model.tflops * compute,
            gb_per_s=model.gb_per_s * memory,
            source=model.source + (f", for a partition of {compute:.0%}" if compute < 1 else ""),
            ratios={**roofs.ratios, **{kind: rate / model.tflops for kind, rate in model.other_tflops.items()}},
            is_listed=True,
        )
    if architecture and (tflops := device.cores * device.ghz * architecture.flops / 1000):
        return roofs._replace(tflops=tflops, source=f"the file's cores and clock, with {architecture.source}")
    return roofs


def tpu_roofs(device_type: str) -> Roofs:
    """The ratios of a model of TPU. Its file states the peaks."""
    ratios = first_fit(tables.TPU_RATIOS, device_type)
    return Roofs() if ratios is None else Roofs(ratios=ratios)


def _model_of(device: Gpu) -> GpuModel | None:
    """A GPU's model by its name, or else by its architecture, cores and memory."""
    if tables.CUT_DOWN.fits(device.name):
        return None
    if named := next((model for model in tables.MODELS if model.names.fits(device.name)), None):
        return named
    if (architecture := device.architecture) is None or (device.name and not device.is_amd):
        return None
    alike = [
        (min(abs(device.memory_bytes * share / (model.size[1] * 2**30) - 1) for share in (1, parts)), parts, model)
        for model in tables.MODELS
        for parts in (_PARTITIONS if device.is_amd else (1,))
        if model.size and model.size[0] == architecture.name and model.cores == device.cores * parts
    ]
    # AMD's whole cards go by their cores alone if need be, since an APU's memory varies.
    fitting = [each for each in alike if each[0] < _MEMORY_TOLERANCE or (device.is_amd and each[1] == 1)]
    return min(fitting, key=lambda each: each[0])[2] if fitting else None


def _shares(device: Gpu, model: GpuModel) -> tuple[float, float]:
    """The shares of a card's compute and of its memory's bandwidth that a device has."""
    by_cores = device.cores / model.cores if model.cores and device.cores else None
    if slices := int(tables.MIG_SLICES.part(device.name) or 0):
        # A card has seven slices of compute and eight of memory, but for a few.
        compute = min(by_cores or slices / 7, 1)
        card, own = (int(tables.MIG_MEMORY.part(device.name, group) or 0) for group in (1, 2))
        if card and own:
            return compute, min(own / card, 1)
        if tables.FOUR_SLICES.fits(device.name):
            return compute, min(slices / 4, 1)
        return compute, {1: 1, 2: 2, 3: 4, 4: 4}.get(slices, 8) / 8
    if not device.is_amd or by_cores is None or by_cores > 0.6:
        return 1, 1
    return by_cores, by_cores


def ratio_for(ratios: Ratios, types: Iterable[str], kernel: str = "") -> float:
    """The rate of a matrix product against the 16-bit peak, given its operands' HLO types and its GPU kernel.

    The slowest type decides. 32-bit floats run as TF32 where a device has that, unless the kernel's name denies it.
    """
    kinds = [next((name for name, spelling in _TYPES if re.match(spelling, each)), "") for each in types]
    if "tf32" in ratios and not gpu.is_plain_fp32(kernel):
        kinds = ["tf32" if kind == "fp32" else kind for kind in kinds]
    ratio = min((ratios.get(kind, 1) for kind in kinds), default=1)
    return min(ratio * _WINOGRAD_GAIN, 1) if ratio < 1 and gpu.FEWER_PRODUCTS.fits(kernel) else ratio
