"""What each allocator held over time, and at its peak."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from podlake.schemas import Table
from podlake.schemas.memory import MEMORY_HOLDERS, MEMORY_PEAKS, MEMORY_TIMELINE, STATE, TENSOR
from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.frameworks.pytorch import memory
from podlake.transforms.normalize.steps.event_steps import step_columns
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric.arrays import Array, group, null_if_negative, to_numpy
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.tools.tool import built_in
from podlake.transforms.vocabulary import pytorch, tensorflow

EARLIER, STACK = "(allocated before the recording)", "(stack)"

# TensorFlow's types, by their numbers from 1.
_DATA_TYPES = """float double int32 uint8 int16 int8 string complex64 int64 bool qint8 quint8 qint32 bfloat16 qint16
    quint16 uint16 complex128 half resource variant uint32 uint64 float8_e5m2 float8_e4m3fn float8_e4m3fnuz
    float8_e4m3b11fnuz float8_e5m2fnuz int4 uint4 int2 uint2 float4_e2m1fn""".split()  # noqa: SIM905


def memory_profile(profile: Profile) -> dict[Table, pa.Table]:
    """Each allocation and free, each allocator's peak, and the tensors that were held at that peak."""
    timeline, stats = profile.timeline, profile.timeline.stats
    if not len(events := timeline.named(pytorch.MEMORY_EVENT if timeline.is_pytorch else tensorflow.MEMORY_EVENT)):
        return {}
    events = events[np.argsort(timeline.start[events], kind="stable")]
    if timeline.is_pytorch:
        (allocator, names), address = memory.allocators(timeline, events), stats.integers("Addr")
        is_allocation = memory.changes(timeline, events) > 0
    else:
        (allocator, names), address = _allocators(timeline, events), stats.integers("addr")
        is_allocation = timeline.host_kinds(tensorflow.ALLOCATION)[timeline.kind[events]]
    # The first traces of PyTorch have no addresses, so nothing tells what a free frees.
    is_paired = not timeline.is_pytorch or bool(len(address.owners))
    blocks = group(allocator, address.at(events, 0))[0] if is_paired else np.arange(len(events))
    made_by, replaced_by = _pair(blocks, is_allocation)

    if timeline.is_pytorch:
        sizes = {device.plane.device: device.facts["memory_bytes"] for device in profile.devices}
        columns = memory.state_columns(timeline, events, allocator, dict(enumerate(map(sizes.get, names))))
        made_in = memory.allocating_ops(timeline, events[made_by])
        columns["op_name"] = pc.if_else(is_allocation[made_by], made_in, None)
    else:
        columns = _recorded_columns(timeline, events, events[made_by])
    rows = MEMORY_TIMELINE.from_columns(
        allocator=pa.array(names).take(allocator),
        time_ps=timeline.start[events],
        is_allocation=is_allocation,
        **{column.name: pa.nulls(len(events), column.type) for column in (*STATE, *TENSOR)} | columns,
        **step_columns(profile, events),
        address=address.nullable(events).view(pa.uint64()),
        event_id=events,
    )

    in_use = to_numpy(rows["stack_bytes"].fill_null(0)) + to_numpy(rows["heap_bytes"].fill_null(0))
    lifetime = stats.integers("peak_bytes_in_use").at(events, NONE)
    peaks = []
    holders: list[dict[str, object]] = []
    by_allocator = np.split(np.argsort(allocator, kind="stable"), np.cumsum(np.bincount(allocator))[:-1])
    for own in by_allocator:
        # The last of the allocator's events with the most in use.
        peak = own[::-1][np.argmax(in_use[own[::-1]])]
        (state,) = rows.slice(peak, 1).to_pylist()
        used, allocations = int(in_use[peak]), int(is_allocation[own].sum())
        peaks.append(
            {name: state[name] for name in ("allocator", "step", *(column.name for column in STATE))}
            | {
                "allocations": allocations,
                "deallocations": len(own) - allocations,
                "capacity_bytes": None if state["free_bytes"] is None else _clip(used + state["free_bytes"]),
                "lifetime_peak_bytes": max(int(lifetime[own].max()), used) if lifetime[own].max() >= 0 else None,
                "peak_bytes": None if state["heap_bytes"] is None else used,
                "peak_time_ps": state["time_ps"],
            }
        )
        live = own[is_allocation[own] & (own <= peak) & (replaced_by[own] > peak)]
        holders += _holders(rows.take(live), state) if is_paired else ()
    return {
        MEMORY_TIMELINE: rows,
        MEMORY_PEAKS: MEMORY_PEAKS.from_rows(peaks),
        MEMORY_HOLDERS: MEMORY_HOLDERS.from_rows(holders),
    }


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


def _clip(size: int) -> int:
    """A size held between 0 and the largest 64-bit integer."""
    return max(0, min(size, 2**63 - 1))


def _allocators(timeline: Timeline, events: Array) -> tuple[Array, list[str]]:
    """Each event's allocator, and the allocators' names. One without a name goes by its device's number."""
    name = timeline.stats.texts("allocator_name").at(events, 0)
    index = timeline.stats.integers("index_on_host").at(events, NONE)
    index = np.where(index != NONE, index, timeline.stats.integers("device_ordinal").at(events, NONE))
    allocator, first = group(name, np.where(name != 0, NONE, index))
    numbers = ("unknown" if number == NONE else str(number) for number in index[first].tolist())
    return allocator, [text or number for text, number in zip(timeline.strings(name[first]), numbers, strict=True)]


def _pair(block: Array, is_allocation: Array) -> tuple[Array, Array]:
    """For each event, the allocation that describes it, and the next event at its address or else the count."""
    order = np.argsort(block, kind="stable")
    same = block[order[1:]] == block[order[:-1]]
    earlier, later = order[:-1][same], order[1:][same]
    made_by, replaced_by = np.arange(len(block)), np.full(len(block), len(block))
    frees = is_allocation[earlier] & ~is_allocation[later]
    made_by[later[frees]], replaced_by[earlier] = earlier[frees], later
    return made_by, replaced_by


def _holders(live: pa.Table, peak: dict[str, int | None]) -> Iterator[dict[str, object]]:
    """The rows of what is held at a peak: the live tensors, counted; what came before the recording; the stack."""
    counted = live.group_by([column.name for column in TENSOR], use_threads=False).aggregate([([], "count_all")])
    for row in counted.to_pylist():
        yield row | {"allocator": peak["allocator"], "occurrences": row["count_all"]}
    earlier = (peak["heap_bytes"] or 0) - (pc.sum(live["allocation_bytes"]).as_py() or 0)
    for name, size in ((EARLIER, _clip(earlier)), (STACK, peak["stack_bytes"] or 0)):
        if size > 0:
            yield {"allocator": peak["allocator"], "op_name": name, "allocation_bytes": size, "occurrences": 1}


TOOL = built_in("memory_profile", memory_profile)
