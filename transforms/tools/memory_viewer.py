"""The memory that the compiler planned for each XLA program."""

from __future__ import annotations

from typing import Any

import pyarrow as pa

from podlake.schemas import Table
from podlake.schemas.memory import PROGRAM_BUFFERS, PROGRAM_HEAPS, PROGRAM_PEAKS
from podlake.transforms.hlo.heap import Buffer, Heap, Replay
from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.ops.programs import unsigned
from podlake.transforms.tools.tool import built_in


def memory_viewer(profile: Profile) -> dict[Table, pa.Table]:
    """For each program and memory space: its peak, its heap over time, and the buffers live at the peak."""
    peaks, points, buffers = [], [], []
    for program in profile.programs:
        for space, heap in Replay(program).heaps().items():
            key = {"program_id": unsigned(program.id), "program": program.name, "memory_space": space}
            peaks.append(key | _peak_columns(heap))
            buffers += [key | _buffer_columns(buffer) for buffer in heap.at_peak]
            curves = enumerate(zip(heap.instructions, heap.sizes, heap.unpadded_sizes, strict=True))
            points += [
                key | {"position": position, "hlo_op": name, "heap_bytes": size, "unpadded_bytes": unpadded}
                for position, (name, size, unpadded) in curves
            ]
    found = ((PROGRAM_PEAKS, peaks), (PROGRAM_HEAPS, points), (PROGRAM_BUFFERS, buffers))
    return {table: table.from_rows(rows) for table, rows in found if rows}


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
