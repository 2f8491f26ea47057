"""The memory that the compiler planned for each XLA program."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from podlake.schemas import Table
from podlake.schemas.memory import DONATIONS, PLANNED_USES, PROGRAM_BUFFERS, PROGRAM_HEAPS, PROGRAM_PEAKS
from podlake.transforms.hlo.heap import Buffer, Heap, Replay
from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.ops.programs import unsigned
from podlake.transforms.tools.memory_uses.xla_uses import buffer_uses, donations, running_programs
from podlake.transforms.tools.tool import built_in

_LARGE_BYTES = 10**6


def memory_viewer(profile: Profile) -> dict[Table, pa.Table]:
    """For each program and memory space: its peak, its heap over time, and the buffers live at the peak."""
    peaks, points, buffers, plans = [], [], [], []
    running = running_programs(profile)
    for program in profile.programs:
        for space, heap in Replay(program).heaps().items():
            key = {"program_id": unsigned(program.id), "program": program.name, "memory_space": space}
            peaks.append(key | _peak_columns(heap))
            plans += [(key, heap)] if space == 0 and program in running else []
            buffers += [key | _buffer_columns(buffer) for buffer in heap.at_peak]
            curves = enumerate(zip(heap.instructions, heap.sizes, heap.unpadded_sizes, strict=True))
            points += [
                key | {"position": position, "hlo_op": name, "heap_bytes": size, "unpadded_bytes": unpadded}
                for position, (name, size, unpadded) in curves
            ]
    found = {PROGRAM_PEAKS: peaks, PROGRAM_HEAPS: points, PROGRAM_BUFFERS: buffers}
    if plans:
        key, largest = max(plans, key=lambda plan: max(plan[1].sizes))
        device = next((device.plane.device for device in profile.devices), "CPU")
        found[PLANNED_USES] = [key | {"device": device} | row for row in _uses(largest)]
        found[DONATIONS] = [key | row for key, heap in plans for row in _donations(heap)]
    return {table: table.from_rows(rows) for table, rows in found.items() if rows}


def _uses(heap: Heap) -> Iterator[dict[str, Any]]:
    uses = zip(buffer_uses(heap), heap.at_peak, strict=True)
    counted = Counter((*use, _bare_shape(buffer), buffer.size) for use, buffer in uses)
    for (category, scope, shape, size), count in counted.items():
        total = min(size * count, 2**63 - 1)
        yield {"category": category, "scope": scope, "shape": shape, "occurrences": count, "bytes": total}


def _donations(heap: Heap) -> Iterator[dict[str, Any]]:
    for argument, _ in donations(heap):
        if argument.size >= _LARGE_BYTES and (made := argument.instruction):
            sizes = {"size_bytes": argument.size, "peak_bytes": heap.sizes[heap.peak]}
            yield {"argument": made.op_name or made.name, "shape": _bare_shape(argument), **sizes}


def _bare_shape(buffer: Buffer) -> str | None:
    return buffer.shape and buffer.shape.partition("{")[0]


def _peak_columns(heap: Heap) -> dict[str, Any]:
    return {
        "peak_bytes": heap.sizes[heap.peak],
        "unpadded_peak_bytes": heap.unpadded_sizes[heap.peak],
        "peak_position": heap.peak,
        "fixed_bytes": sum(buffer.size for buffer in heap.fixed),
        "parameter_bytes": sum(buffer.size for buffer in heap.fixed if buffer.group == "parameter"),
        "output_bytes": sum(buffer.size for buffer in heap.fixed if buffer.group == "output"),
        "allocated_bytes": heap.allocated,
    }


def _buffer_columns(buffer: Buffer) -> dict[str, Any]:
    row: dict[str, Any] = {
        "buffer_id": buffer.id,
        "lifetime": buffer.group,
        "shape": buffer.shape,
        "size_bytes": buffer.size,
        "unpadded_bytes": buffer.unpadded_size,
    }
    if buffer.span:
        row["allocated_position"], row["freed_position"] = buffer.span
    if made := buffer.instruction:
        row |= {
            "hlo_op": made.name,
            "opcode": made.opcode,
            "op_name": made.op_name or None,
            "source_line": made.source_line,
        }
    return row


TOOL = built_in("memory_viewer", memory_viewer)
