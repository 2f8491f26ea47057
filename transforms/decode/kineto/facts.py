"""Turns a trace's top-level members into the stats of its planes."""

from __future__ import annotations

import json
import struct
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from podlake.transforms.decode.kineto.reader import Member
from podlake.transforms.decode.kineto.texts import TextPool
from podlake.transforms.decode.kineto.tracks import TrackPlane
from podlake.transforms.decode.space import DOUBLE, INT, NO_VALUE, TEXT, UINT, table

Facts = dict[str, Any]

_XSPACE_SPELLINGS = {
    "name": "gpu_device_name",
    "numSms": "core_count",
    "computeMajor": "compute_cap_major",
    "computeMinor": "compute_cap_minor",
    "totalGlobalMem": "memory_size",
}
_VENDOR_PREFIXES = {"AMD": ("roctracer_", "rocprofiler", "hip_"), "Nvidia": ("cupti_", "cuda_")}
_VENDOR_WORDS = {"AMD": ("amd", "radeon"), "Nvidia": ("nvidia", "tesla", "geforce", "quadro")}
_VENDOR_BY_WARP = {64: "AMD", 32: "Nvidia"}
# Users can add members of any name. One of these is kept with a prefix, so that it is not mistaken for the real one.
_RESERVED = (
    *("framework", "device_family", "rank", "world_size", "process_id"),
    *("profile_start_time", "profile_stop_time", "first_timestamp_ns"),
)


def parse(members: Mapping[str, Member]) -> Facts:
    """The members' values. One that is not valid JSON stays text."""
    facts = {}
    for key, (text, is_string) in members.items():
        try:
            facts[key] = text if is_string else json.loads(text or "null", strict=False)
        except ValueError:
            facts[key] = text
    return facts


def notes(facts: Facts, key: str) -> list[str]:
    """The texts under a key that holds one or a list of them."""
    listed = facts.get(key)
    return [_valid(each) for each in (listed if isinstance(listed, list) else [listed]) if isinstance(each, str)]


def plane_stats(facts: Facts, own: Facts, planes: Sequence[TrackPlane], texts: TextPool) -> pa.Table:
    """The stats of each plane. The last plane gets the members that describe no GPU, and the decoder's `own`."""
    environment = {f"metadata.{key}" if key in _RESERVED else key: value for key, value in facts.items()}
    if isinstance(job := facts.get("distributedInfo"), dict):
        del environment["distributedInfo"]
        environment |= job
    listed = facts.get("deviceProperties")
    entries = [entry for entry in listed if isinstance(entry, dict)] if isinstance(listed, list) else []
    by_id = {entry["id"]: entry for entry in entries if isinstance(entry.get("id"), int)}
    if listed == entries:  # Those of the GPUs without events stay.
        unused = [entry for entry in entries if not any(entry is by_id.get(plane.gpu) for plane in planes)]
        environment["deviceProperties"] = unused
        if not unused:
            del environment["deviceProperties"]

    shared = _shared(entries)
    stats = [{} if plane.gpu is None else _gpu(by_id.get(plane.gpu, shared), facts) for plane in planes]
    stats[-1] = environment | own
    for plane, each in zip(planes, stats, strict=True):
        each |= {"process_name": ", ".join(sorted(plane.processes))} if plane.processes else {}
    rows = [(owner, _valid(key), *_typed(value)) for owner, each in enumerate(stats) for key, value in each.items()]
    owner, name, kind, value = zip(*rows, strict=True)
    codes = texts.add([*name, *(each for each in value if isinstance(each, str))]).tolist()
    text_codes = iter(codes[len(name) :])
    return table(
        owner=np.array(owner, np.int32),
        name=np.array(codes[: len(name)], np.int32),
        type=np.array(kind, np.uint8),
        value=np.array([next(text_codes) if isinstance(each, str) else each for each in value], np.int64),
    )


def _shared(entries: Sequence[Facts]) -> Facts:
    """What all of a machine's GPUs have in common. ROCm can number them otherwise in its events than in their list."""
    first = entries[0] if entries else {}
    return {key: value for key, value in first.items() if key != "id" and all(e.get(key) == value for e in entries)}


def _gpu(entry: Facts, facts: Facts) -> Facts:
    """A GPU's properties as recorded, and again as XSpace spells them."""
    stats = entry | {ours: entry[key] for key, ours in _XSPACE_SPELLINGS.items() if entry.get(key, "") != ""}
    cores, threads = entry.get("maxThreadsPerMultiprocessor"), entry.get("maxThreadsPerBlock")
    if "numSms" not in entry and isinstance(cores, int) and isinstance(threads, int) and cores < threads:
        stats["core_count"] = cores  # PyTorch's exporter in Python puts the number of cores under that name.
    model, warp = str(entry.get("name", "")).lower(), entry.get("warpSize")
    vendors = [vendor for vendor, words in _VENDOR_WORDS.items() if any(word in model for word in words)]
    vendors += [vendor for vendor, starts in _VENDOR_PREFIXES.items() if any(key.startswith(starts) for key in facts)]
    vendors += [vendor for size, vendor in _VENDOR_BY_WARP.items() if warp == size]
    return stats | ({"device_vendor": vendors[0]} if vendors else {})


def _typed(value: object) -> tuple[int, int | str]:
    """A value's type as a stat, and its 64 bits or its text."""
    if value is None:
        return NO_VALUE, 0
    if type(value) is int and -(2**63) <= value < 2**64:
        return (INT, value) if value < 2**63 else (UINT, value - 2**64)
    if isinstance(value, float):
        return DOUBLE, struct.unpack("<q", struct.pack("<d", value))[0]
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return TEXT, _valid(text)


def _valid(text: str) -> str:
    """Text with any lone surrogate, which a JSON escape can give, replaced."""
    return text.encode(errors="replace").decode()
