"""The peak rates of accelerators, each with its source. Every format's devices are rated from these tables.

Rates are dense. A type is one of `fp64`, `fp32`, `tf32`, `bf16`, `fp16`, `fp8`, `int8`, `fp4` and `int4`.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from podlake.transforms.vocabulary.names import Names

Ratios = Mapping[str, float]  # By type, against the 16-bit peak. A type that is left out runs at that peak.


class Architecture(NamedTuple):
    """A generation of GPUs, with the 16-bit FLOPs and shared-memory bytes of one core in one cycle.

    `cache_mb` is the last-level cache of its largest chip.
    """

    name: str
    flops: int
    shared_bytes: int
    cache_mb: int
    ratios: Ratios
    source: str


class GpuModel(NamedTuple):
    """A product, with its 16-bit TFLOP/s, its memory's GB/s, and the TFLOP/s of types that defy its architecture.

    `size` is its architecture and its GiB of memory, where those and its cores tell it from other products.
    """

    names: Names
    tflops: float
    gb_per_s: float
    cores: int | None
    other_tflops: Mapping[str, float]
    source: str
    size: tuple[str, int] | None


def _architecture(name: str, flops: int, cache_mb: int, source: str, shared: int = 256, **others: int) -> Architecture:
    return Architecture(name, flops, shared, cache_mb, {kind: rate / flops for kind, rate in others.items()}, source)


_CUDA, _ROCM = "XProf's cuda_type_utils.cc", "XProf's rocm_type_utils.cc"
_GUIDE = "NVIDIA's CUDA programming guide"  # XProf gives these far more fp64 than they have.
_ADA = {"fp64": 4, "fp32": 256, "tf32": 512, "fp8": 2048, "int8": 2048}
_BLACKWELL = {"fp32": 256, "tf32": 4096, "fp8": 16384}

# From each compute capability on.
NVIDIA = {
    (2, 0): _architecture("Fermi", 64, 1, _CUDA, fp64=8),
    (3, 0): _architecture("Kepler", 384, 2, _CUDA, fp64=128),
    (5, 0): _architecture("Maxwell", 256, 3, _CUDA, fp64=4),
    (6, 0): _architecture("Pascal", 256, 4, _CUDA, fp64=64, fp32=128, int8=512),
    (6, 1): _architecture("Pascal", 256, 3, _CUDA, fp64=8, int8=1024),
    (7, 0): _architecture("Volta", 1024, 6, _CUDA, fp64=64, fp32=128, int8=512),
    (7, 5): _architecture("Turing", 1024, 6, f"{_CUDA} and {_GUIDE}", fp64=4, fp32=128, int8=2048, int4=4096),
    (8, 0): _architecture("Ampere", 2048, 40, _CUDA, fp64=128, fp32=128, tf32=1024, int8=4096, int4=8192),
    (8, 6): _architecture("Ampere", 1024, 6, f"{_CUDA} and {_GUIDE}", **_ADA | {"fp8": 1024}, int4=4096),
    (8, 9): _architecture("Ada Lovelace", 1024, 96, f"{_CUDA} and {_GUIDE}", **_ADA, int4=4096),
    (9, 0): _architecture("Hopper", 4096, 60, _CUDA, fp64=256, fp32=256, tf32=2048, fp8=8192, int8=8192, int4=8192),
    (10, 0): _architecture(
        "Blackwell", 8192, 126, _CUDA, **_BLACKWELL | {"fp32": 296}, fp64=148, int8=16384, fp4=32768
    ),
    (10, 3): _architecture("Blackwell", 8192, 126, _CUDA, **_BLACKWELL, fp64=4, int8=512, fp4=49152),
    (10, 7): _architecture("Rubin", 8192, 126, _CUDA, **_BLACKWELL | {"fp8": 32768}, fp64=64, int8=512, fp4=65536),
    (12, 0): _architecture("Blackwell", 1024, 128, "NVIDIA's RTX Blackwell white paper", **_ADA, fp4=4096),
}
AMD = {
    each.name: each
    for each in (
        _architecture("gfx908", 1024, 8, _ROCM, 128, fp64=64, fp32=256, bf16=512),
        _architecture("gfx90a", 1024, 8, _ROCM, 128, fp64=256, fp32=256),
        _architecture("gfx942", 2048, 288, _ROCM, 128, fp64=256, fp32=256, tf32=1024, fp8=4096, int8=4096),
        _architecture("gfx950", 4096, 288, _ROCM, fp64=128, fp32=256, fp8=8192, int8=8192, fp4=16384),
    )
}
# Compute capability 9.0 is two architectures, which only the number of cores tells apart.
AMD_BY_CAPABILITY = {(9, 4): "gfx942", (9, 5): "gfx950"}
AMD_BY_CORES = {(9, 0, 120): "gfx908", (9, 0, 104): "gfx90a", (9, 0, 110): "gfx90a"}


def _model(
    example: str,
    pattern: str,
    tflops: float,
    gb_per_s: float,
    cores: int | None = None,
    size: tuple[str, int] | None = None,
    **others: float,
) -> GpuModel:
    maker = "AMD" if "AMD" in example else "NVIDIA"
    source = f"{maker}'s data sheet of the {example.removeprefix(maker).strip()}"
    return GpuModel(Names(pattern, example), tflops, gb_per_s, cores, others, source, size)


_H20 = {"fp64": 1, "fp32": 44}
# The first that fits decides. Hopper's Tensor Cores run below the clock that a file states. A GeForce's have half
# their architecture's rate when they add in 32 bits, as training does.
MODELS = (
    _model("Tesla V100S", r"V100S", 130, 1134, 80),
    _model("Tesla V100-PCIE", r"V100-PCIE", 112, 900, 80),
    _model("Tesla V100-SXM2", r"V100", 125, 900, 80),
    _model("Tesla T4", r"\bT4\b", 65, 320, 40),
    _model("NVIDIA A100 80GB PCIe", r"\bA[18]00 80GB PCIe", 312, 1935, 108),
    _model("NVIDIA A100-SXM4-80GB", r"\bA[18]00\b.*80GB", 312, 2039, 108),
    _model("NVIDIA A100-SXM4-40GB", r"\bA[18]00\b", 312, 1555, 108),
    _model("NVIDIA A10G", r"\bA10G\b", 70, 600, 80, fp32=35, int8=140),
    _model("NVIDIA A10", r"\bA10\b", 125, 600, 72),
    _model("NVIDIA A30", r"\bA30\b", 165, 933, 56),
    _model("NVIDIA A40", r"\bA40\b", 149.7, 696, 84),
    _model("NVIDIA RTX A6000", r"RTX A6000", 154.8, 768, 84),
    _model("NVIDIA L4", r"\bL4\b", 121, 300, 58),
    _model("NVIDIA L20", r"\bL20\b", 119.5, 864, 92, fp32=59.8),
    _model("NVIDIA L40S", r"\bL40S\b", 362, 864, 142),
    _model("NVIDIA L40", r"\bL40\b", 181, 864, 142, fp32=90.5),
    _model("NVIDIA GeForce RTX 3090", r"RTX 3090$", 71, 936, 82, ("Ampere", 24), fp32=35.6, int8=284),
    _model("NVIDIA GeForce RTX 4090", r"RTX 4090$", 165.2, 1008, 128, ("Ada Lovelace", 24), fp32=82.6, int8=661),
    _model(
        "NVIDIA GeForce RTX 5090", r"RTX 5090$", 209.5, 1792, 170, ("Blackwell", 32), fp32=104.8, int8=838, fp4=1676
    ),
    _model("NVIDIA H20-3e", r"\bH20-3e", 148, 4800, 78, ("Hopper", 141), **_H20),
    _model("NVIDIA H20", r"\bH20\b", 148, 4000, 78, ("Hopper", 96), **_H20),
    _model("NVIDIA H100 PCIe", r"\bH[18]00 PCIe", 756, 2000, 114, fp32=51, fp64=51),
    _model("NVIDIA H100 NVL", r"\bH100 NVL", 835, 3900, 132, fp32=60, fp64=60),
    _model("NVIDIA H100 SXM", r"\bH[18]00\b", 989, 3350, 132, fp32=67, fp64=67),
    _model("NVIDIA H200 NVL", r"\bH200 NVL", 835, 4800, 132, fp32=60, fp64=60),
    _model("NVIDIA H200 SXM", r"\bH200\b", 989, 4800, 132, fp32=67, fp64=67),
    _model("NVIDIA GH200 144G", r"\bGH200 144G", 989, 4900, 132, fp32=67, fp64=67),
    _model("NVIDIA GH200", r"\bGH200\b", 989, 4000, 132, fp32=67, fp64=67),
    _model("NVIDIA B200", r"\bB200\b", 2250, 8000, 148, fp32=75, fp64=37),
    _model("NVIDIA GB200", r"\bGB200\b", 2500, 8000, fp32=80, fp64=40),
    _model("NVIDIA B300", r"\bB300\b", 2250, 8000, fp32=75),
    _model("NVIDIA GB300", r"\bGB300\b", 2500, 8000, fp32=80),
    _model("AMD Instinct MI100", r"MI100\b", 184.6, 1229, 120, ("gfx908", 32)),
    _model("AMD Instinct MI210", r"MI210\b", 181, 1638, 104, ("gfx90a", 64)),  # And each half of an MI250.
    _model("AMD Instinct MI250X", r"MI250X$", 191.5, 1638, 110, ("gfx90a", 64)),  # Each half.
    _model("AMD Instinct MI300X", r"MI300X", 1307, 5300, 304, ("gfx942", 192)),
    _model("AMD Instinct MI325X", r"MI325X", 1307, 6000, 304, ("gfx942", 256)),
    _model("AMD Instinct MI300A", r"MI300A", 980.6, 5300, 228, ("gfx942", 128)),
    # Without its name an MI350X looks the same, and is then held against the higher roof.
    _model("AMD Instinct MI355X", r"MI355X", 2517, 8000, 256, ("gfx950", 288)),
    _model("AMD Instinct MI350X", r"MI350X", 2307, 8000, 256),
)
CUT_DOWN = Names(r"Laptop|Mobile", "NVIDIA GeForce RTX 4090 Laptop GPU")  # Another chip than the model named.
# What drivers call a card whose model they do not know.
NO_MODEL = Names(r"^gfx|Radeon Graphics$|Graphics Device$|^(?:AMD |NVIDIA )?GPU$", "AMD Radeon Graphics")
MIG_SLICES = Names(r"MIG (?:\dc\.)?(\d)g\.", "NVIDIA A100-SXM4-40GB MIG 1g.5gb")
MIG_MEMORY = Names(r"(\d{1,4})GB.* MIG \S*g\.(\d{1,4})gb", "NVIDIA A100-SXM4-80GB MIG 1g.20gb")
FOUR_SLICES = Names(r"\bA30\b", "NVIDIA A30 MIG 1g.6gb")

# A TPU's file states its peaks. These ratios are from JAX's tpu_info.py.
TPU_RATIOS: tuple[tuple[Ratios, Names], ...] = (
    ({}, Names(r"TPU ?v[234]", "TPU v4")),
    ({"int8": 2, "int4": 4}, Names(r"TPU ?v[56]", "TPU v6 Lite")),
    ({"fp8": 2}, Names(r"TPU ?v?7", "TPU7x")),
    ({"fp8": 6, "int4": 12, "fp4": 12}, Names(r"(?i:TPU ?v?8 ?t)", "TPU8t")),
    ({"fp8": 8}, Names(r"TPU ?v?8", "TPU8i")),
)
# For an unknown device. They are high, so that a utilisation is not overstated.
OTHER_RATIOS: Ratios = {"fp8": 2, "int8": 2, "fp4": 4, "int4": 4}
