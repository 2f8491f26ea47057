"""Reads the allocations and frees of TensorFlow's and XLA's allocators."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from podlake.transforms.normalize.devices import Device
from podlake.transforms.normalize.devices.allocations import Allocations, pair_frees
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric.arrays import Array, group, null_if_negative
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.vocabulary import tensorflow

# TensorFlow's types, by their numbers from 1.
_DATA_TYPES = """float double int32 uint8 int16 int8 string complex64 int64 bool qint8 quint8 qint32 bfloat16 qint16
    quint16 uint16 complex128 half resource variant uint32 uint64 float8_e5m2 float8_e4m3fn float8_e4m3fnuz
    float8_e4m3b11fnuz float8_e5m2fnuz int4 uint4 int2 uint2 float4_e2m1fn""".split()  # noqa: SIM905


def allocations(timeline: Timeline, devices: list[Device]) -> Allocations | None:
    """The recorded allocations and frees, or None if there are none."""
    if not len(events := timeline.by_start(timeline.named(tensorflow.MEMORY_EVENT))):
        return None
    (allocator, names), address = _allocators(timeline, events, devices), timeline.stats.integers("addr")
    is_allocation = timeline.host_kinds(tensorflow.ALLOCATION)[timeline.kind[events]]
    made_by, replaced_by = pair_frees(group(allocator, address.at(events, 0))[0], is_allocation)
    columns = _recorded_columns(timeline, events, events[made_by])
    return Allocations(events, allocator, names, address, is_allocation, made_by, replaced_by, True, columns)


def _allocators(timeline: Timeline, events: Array, devices: list[Device]) -> tuple[Array, list[str]]:
    """Each event's allocator, and the allocators' names. One without a name goes by its device, as `TPU:0`."""
    name = timeline.stats.texts("allocator_name").at(events, 0)
    index = timeline.stats.integers("index_on_host").at(events, NONE)
    index = np.where(index != NONE, index, timeline.stats.integers("device_ordinal").at(events, NONE))
    allocator, first = group(name, np.where(name != 0, NONE, index))
    family = devices[0].plane.family if devices else "device"
    numbers = ("unknown" if number == NONE else f"{family}:{number}" for number in index[first].tolist())
    return allocator, [text or number for text, number in zip(timeline.strings(name[first]), numbers, strict=True)]


def _recorded_columns(timeline: Timeline, events: Array, allocations: Array) -> dict[str, pa.Array]:
    """The state and the tensor that TensorFlow's events state, given the allocation that describes each."""
    stats = timeline.stats

    def text(stat: str) -> pa.Array:
        """A text stat of the allocations; NULL where it is missing or "(null)"."""
        values = timeline.texts.take(null_if_negative(stats.texts(stat).at(allocations, NONE)))
        return pc.if_else(pc.equal(values, "(null)"), None, values)

    data_type = stats.integers("data_type").at(allocations, 0) - 1
    sizes = {name: stats.integers(name) for name in ("requested_bytes", "allocation_bytes")}
    return {
        "stack_bytes": stats.integers("bytes_reserved").nullable(events),
        "heap_bytes": stats.integers("bytes_allocated").nullable(events),
        "free_bytes": stats.integers("bytes_available").nullable(events),
        "fragmentation": stats.floats("fragmentation").nullable(events),
        **{name: pc.coalesce(size.nullable(events), size.nullable(allocations)) for name, size in sizes.items()},
        "op_name": text("tf_op"),
        "region": text("region_type"),
        "data_type": pa.array(_DATA_TYPES).take(
            null_if_negative(np.where(data_type < len(_DATA_TYPES), data_type, NONE))
        ),
        "shape": text("shape"),
        "reserved_bytes": pa.nulls(len(events), pa.int64()),
    }
