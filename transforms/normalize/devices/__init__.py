"""A host's accelerators and their peak rates.

peaks         a device's peaks, and how they depend on the type of the numbers
gpu_details   the shape of a launch and the size of a copy
hardware      what a job runs on, also where no device's work could be read
allocations   allocations and frees of memory
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from google.protobuf.message import DecodeError

from podlake.schemas.proto import hlo_pb2
from podlake.transforms.normalize.devices.peaks import Gpu, Roofs, gpu_roofs, tpu_roofs
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.normalize.timeline.layout import Plane
from podlake.transforms.normalize.timeline.stats import Value
from podlake.transforms.vocabulary.device_models import NO_MODEL

_STATED_PEAKS = {
    "peak_tflops": "peak_teraflops_per_second",
    "peak_hbm_gb_per_s": "peak_hbm_bw_gigabytes_per_second",
    **{
        f"peak_{memory}_{way}_gb_per_s": f"peak_{memory}_{short}_bw_gigabytes_per_second"
        for memory in ("sram", "cmem", "vmem")
        for way, short in (("read", "rd"), ("write", "wr"))
    },
}


@dataclass(frozen=True)
class Device:
    """A GPU, a TPU core or another accelerator: its plane, and what is known of it."""

    plane: Plane
    facts: Mapping[str, Any]  # Its row of `schemas.structure.DEVICES`.
    roofs: Roofs  # For the ratios and the cache. The peaks that count are among the facts.


def read_devices(timeline: Timeline) -> list[Device]:
    """A device for each accelerator's plane. A data sheet's peak wins over a stated one, and that over others."""
    devices: list[Device] = []
    chips: dict[tuple[int, int], int] = {}
    for plane in timeline.planes:
        if plane.side in ("gpu", "tpu"):
            stats = timeline.plane_stats.of(plane.index)
            facts: dict[str, Any] = {
                "device": plane.device,
                "ordinal": plane.ordinal,
                "chip": plane.ordinal,
                "plane_id": plane.index,
            }
            own, roofs = _FACTS.get(str(plane.family), _other_facts)(plane, stats)
            stated = {column: peak for column, name in _STATED_PEAKS.items() if (peak := _positive(stats, name))}
            known = {"peak_tflops": roofs.tflops, "peak_hbm_gb_per_s": roofs.gb_per_s, "source_of_peaks": roofs.source}
            facts |= own | known | stated | ({"source_of_peaks": "the file"} if "peak_tflops" in stated else {})
            facts |= known if roofs.is_listed else {}
            # A further process numbers other chips from 0 again.
            if (key := (plane.namesakes, facts["chip"])) not in chips:
                chips[key] = max(chips.values(), default=-1) + 1 if plane.namesakes else facts["chip"]
            facts["chip"] = chips[key]
            devices.append(Device(plane, facts, roofs))
    return devices


def _positive(stats: Mapping[str, Value], name: str) -> float | None:
    """A stat's value if it is a number above 0 that fits 63 bits, or else None."""
    value = stats.get(name)
    return value if isinstance(value, int | float) and math.isfinite(value) and 0 < value < 2**63 else None


def _tpu_facts(plane: Plane, stats: Mapping[str, Value]) -> tuple[dict[str, Any], Roofs]:
    """A TPU core's kind and type, and its chip if the plane's stats state it."""
    facts: dict[str, Any] = {
        "kind": "sparse_core" if plane.is_sparse_core else "tensor_core",
        "device_type": str(stats.get("device_type_string") or "TPU"),
    }
    roofs = tpu_roofs(facts["device_type"])
    if isinstance(serialized := stats.get("core_details"), bytes):
        try:
            core = hlo_pb2.CoreDetails.FromString(serialized)
        except DecodeError:
            return facts, roofs
        facts |= {"chip": core.local_chip, "global_chip": core.global_chip, "global_core": core.global_core}
    return facts, roofs


def _gpu_facts(plane: Plane, stats: Mapping[str, Value]) -> tuple[dict[str, Any], Roofs]:
    """A GPU's model and size, and its roofs."""

    def whole(name: str) -> int:
        return int(_positive(stats, name) or 0)

    gpu = Gpu(
        name=str(stats.get("gpu_device_name", "")),
        is_amd=str(stats.get("device_vendor", "")).upper() == "AMD",
        capability=(whole("compute_cap_major"), whole("compute_cap_minor")),
        cores=whole("core_count"),
        ghz=whole("clock_rate") / 1e6,
        memory_bytes=whole("memory_size"),
        gb_per_s=whole("memory_bandwidth") / 1e9,
    )
    architecture = gpu.architecture
    shared_gb_per_s = gpu.cores * gpu.ghz * architecture.shared_bytes if architecture else 0
    return {
        "kind": "gpu",
        "model": gpu.name or None,
        "device_type": _gpu_type(gpu),
        "compute_capability": "{}.{}".format(*gpu.capability) if gpu.capability[0] else None,
        "multiprocessors": gpu.cores or None,
        "clock_ghz": gpu.ghz or None,
        "memory_bytes": gpu.memory_bytes or None,
        "peak_sram_read_gb_per_s": shared_gb_per_s or None,
        "peak_sram_write_gb_per_s": shared_gb_per_s or None,
    }, gpu_roofs(gpu)


def _gpu_type(gpu: Gpu) -> str:
    """The model that the file names, or else the GPU's maker and architecture."""
    if (name := gpu.name.strip()) and not NO_MODEL.fits(name):
        return f"AMD {name}" if gpu.is_amd and "AMD" not in name else name
    architecture = gpu.architecture
    if gpu.is_amd:
        named = architecture.name if architecture else name if name.startswith("gfx") else None
        return f"AMD GPU - {named}" if named else "AMD GPU"
    return f"Nvidia GPU ({architecture.name})" if architecture else "GPU"


def _other_facts(plane: Plane, stats: Mapping[str, Value]) -> tuple[dict[str, Any], Roofs]:
    """The model and size of an accelerator whose peak rates podlake does not know."""
    model = str(stats.get("gpu_device_name", "")) or None
    return {
        "kind": "gpu",
        "model": model,
        "device_type": f"{plane.family} ({model})" if model else plane.family,
        "memory_bytes": int(_positive(stats, "memory_size") or 0) or None,
    }, Roofs()


_FACTS = {"GPU": _gpu_facts, "TPU": _tpu_facts}
