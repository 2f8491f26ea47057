"""A host's accelerators and their peak rates.

peaks         how the peak depends on the type of the numbers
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
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.normalize.timeline.layout import Plane
from podlake.transforms.normalize.timeline.stats import Value
from podlake.transforms.vocabulary.gpu_models import amd_model, peaks_by_name

# From each compute capability on: the architecture, and dense 16-bit FLOPs per multiprocessor and cycle.
_NVIDIA = {
    (2, 0): ("Fermi", 64),
    (3, 0): ("Kepler", 384),
    (5, 0): ("Maxwell", 256),
    (6, 0): ("Pascal", 256),
    (7, 0): ("Volta", 1024),
    (7, 5): ("Turing", 1024),
    (8, 0): ("Ampere", 2048),
    (8, 6): ("Ampere", 1024),
    (8, 9): ("Ada Lovelace", 1024),
    (9, 0): ("Hopper", 4096),
    (10, 0): ("Blackwell", 8192),
    (12, 0): ("Blackwell", 1024),
}
_NVIDIA_SHARED_BYTES = 256
# The same FLOPs, and shared-memory bytes, per compute unit and cycle.
_AMD = {"gfx908": (1024, 128), "gfx90a": (1024, 128), "gfx942": (2048, 128), "gfx950": (4096, 256)}
_AMD_BY_CAPABILITY = {(9, 4): "gfx942", (9, 5): "gfx950"}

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


def read_devices(timeline: Timeline) -> list[Device]:
    """A device for each accelerator's plane. A peak rate that the file states wins over a computed one."""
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
            facts |= _FACTS.get(str(plane.family), _other_facts)(plane, stats)
            facts |= {column: peak for column, name in _STATED_PEAKS.items() if (peak := _positive(stats, name))}
            # A further process numbers other chips from 0 again.
            if (key := (plane.namesakes, facts["chip"])) not in chips:
                chips[key] = max(chips.values(), default=-1) + 1 if plane.namesakes else facts["chip"]
            facts["chip"] = chips[key]
            devices.append(Device(plane, facts))
    return devices


def _positive(stats: Mapping[str, Value], name: str) -> float | None:
    """A stat's value if it is a number above 0 that fits 63 bits, or else None."""
    value = stats.get(name)
    return value if isinstance(value, int | float) and math.isfinite(value) and 0 < value < 2**63 else None


def _tpu_facts(plane: Plane, stats: Mapping[str, Value]) -> dict[str, Any]:
    """A TPU core's kind and type, and its chip if the plane's stats state it."""
    facts: dict[str, Any] = {
        "kind": "sparse_core" if plane.is_sparse_core else "tensor_core",
        "device_type": str(stats.get("device_type_string") or "TPU"),
    }
    if isinstance(serialized := stats.get("core_details"), bytes):
        try:
            core = hlo_pb2.CoreDetails.FromString(serialized)
        except DecodeError:
            return facts
        facts |= {"chip": core.local_chip, "global_chip": core.global_chip, "global_core": core.global_core}
    return facts


def _gpu_facts(plane: Plane, stats: Mapping[str, Value]) -> dict[str, Any]:
    """A GPU's model and size, and the peak rates that follow from its architecture, cores and clock."""

    def whole(name: str) -> int:
        return int(_positive(stats, name) or 0)

    capability = (whole("compute_cap_major"), whole("compute_cap_minor"))
    cores, ghz = whole("core_count"), whole("clock_rate") / 1e6
    model, flops, shared_bytes = "GPU", 0, 0
    stated = str(stats.get("gpu_device_name", ""))
    listed = peaks_by_name(stated)
    if str(stats.get("device_vendor", "")).upper() == "AMD":
        by_size, peaks = amd_model(capability, cores)
        listed = listed or peaks
        architecture = stated if stated.startswith("gfx") else _AMD_BY_CAPABILITY.get(capability, by_size)
        model = f"AMD GPU - {architecture}" if architecture else "AMD GPU"
        flops, shared_bytes = _AMD.get(architecture, (0, 0))
    elif known := [since for since in _NVIDIA if since <= capability]:
        architecture, flops = _NVIDIA[max(known)]
        model, shared_bytes = f"Nvidia GPU ({architecture})", _NVIDIA_SHARED_BYTES
    # A data sheet stands in only for a recorder that gives no clock.
    listed_tflops, listed_gb_per_s = listed if listed and not ghz else (None, None)
    return {
        "kind": "gpu",
        "model": stated or None,
        "device_type": model,
        "compute_capability": "{}.{}".format(*capability) if capability[0] else None,
        "multiprocessors": cores or None,
        "clock_ghz": ghz or None,
        "memory_bytes": whole("memory_size") or None,
        "peak_tflops": cores * ghz * flops / 1000 or listed_tflops,
        "peak_hbm_gb_per_s": whole("memory_bandwidth") / 1e9 or listed_gb_per_s,
        "peak_sram_read_gb_per_s": cores * ghz * shared_bytes or None,
        "peak_sram_write_gb_per_s": cores * ghz * shared_bytes or None,
    }


def _other_facts(plane: Plane, stats: Mapping[str, Value]) -> dict[str, Any]:
    """The model and size of an accelerator whose peak rates podlake does not know."""
    model = str(stats.get("gpu_device_name", "")) or None
    return {
        "kind": "gpu",
        "model": model,
        "device_type": f"{plane.family} ({model})" if model else plane.family,
        "memory_bytes": int(_positive(stats, "memory_size") or 0) or None,
    }


_FACTS = {"GPU": _gpu_facts, "TPU": _tpu_facts}
