"""Reads the blank-separated `key:value` pairs in which GPU recorders describe a launch or a copy."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric.arrays import Array, group, to_dictionary
from podlake.transforms.numeric.trees import NONE

_COUNT, _DIMENSIONS = r"\d{1,18}", r"\d+(?:,\d+)*"
_MOST_REGISTERS = 1024


def details_of(timeline: Timeline, stat: str, events: Array) -> pa.DictionaryArray:
    """The `kernel_details` or `memcpy_details` of some events, NULL where they have none."""
    if (keys := timeline.recorder.detail_arguments.get(stat)) is None:
        return to_dictionary(timeline.stats.texts(stat).at(events, NONE), timeline.texts)
    texts, numbers = (
        [read(name).at(events, NONE) for name in keys.values()]
        for read in (timeline.stats.texts, timeline.stats.integers)
    )
    which, first = group(*texts, *numbers)
    pairs = [
        [
            f"{key}:{text.strip('[]') or number}" if text or number >= 0 else ""
            for text, number in zip(timeline.strings(np.maximum(codes[first], 0)), values[first].tolist(), strict=True)
        ]
        for key, codes, values in zip(keys, texts, numbers, strict=True)
    ]
    return to_dictionary(
        which, pa.array([" ".join(row).strip() or None for row in zip(*pairs, strict=True)], pa.string())
    )


def launch_columns(details: pa.DictionaryArray) -> dict[str, pa.Array]:
    """The columns `schemas.events.LAUNCH`, from values of the stat `kernel_details`."""
    registers = _value(details, "regs", _COUNT, pa.int64())
    occupancy = _value(details, "occ_pct", r"\d{1,9}(?:\.\d+)?", pa.float64())
    return {
        "grid": _value(details, "grid", _DIMENSIONS, pa.string()),
        "block": _value(details, "block", _DIMENSIONS, pa.string()),
        "registers": _within(registers, _MOST_REGISTERS),
        "static_shared_bytes": _value(details, "static_shared|shm|group_mem", _COUNT, pa.int64()),
        "dynamic_shared_bytes": _value(details, "dynamic_shared", _COUNT, pa.int64()),
        "occupancy_percent": _within(occupancy, 100),
    }


def _within(values: pa.Array, most: int) -> pa.Array:
    """The values, NULL where no kernel that ran can have them. ROCm's recorder leaves these fields unset."""
    return pc.if_else(pc.and_(pc.greater(values, 0), pc.less_equal(values, most)), values, None)


def copied_bytes(details: pa.DictionaryArray) -> pa.Array:
    """The size of each copy, from values of the stat `memcpy_details`."""
    return _value(details, "size|num_bytes", _COUNT, pa.int64())


def _value(details: pa.DictionaryArray, keys: str, pattern: str, kind: pa.DataType) -> pa.Array:
    """For each row, the value of one of `keys` as the type `kind`; NULL if none matches `pattern`."""
    found = pc.extract_regex(details.dictionary, rf"(?:^|\s)(?:{keys}):(?P<value>{pattern})(?:\s|$)")
    return pc.struct_field(found, "value").cast(kind).take(details.indices)
