"""The tools that podlake ships: what each writes, and in which version.

Readers need this to tell a missing or outdated answer, and cannot import the tools themselves.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import NamedTuple

from podlake.schemas import device_ops, inputs, memory, model, op_costs, recorder_notes, serving, times, wall
from podlake.schemas.table import Table

# Raise this when decoding or normalising gives something else for the same file, which outdates every tool here.
ANALYSIS_VERSION = 3


class Output(NamedTuple):
    """A tool's tables. Raise `version` with any change to their rows for the same profile."""

    version: int
    tables: tuple[Table, ...]


BUILT_IN = {
    "step_times": Output(1, (times.STEP_TIMES,)),
    "op_times": Output(3, (times.OP_TIMES,)),
    "device_times": Output(3, (times.DEVICE_TIMES,)),
    "compile_times": Output(1, (times.COMPILE_TIMES,)),
    "idle_times": Output(1, (times.IDLE_TIMES,)),
    "input_times": Output(1, (inputs.INPUT_TIMES,)),
    "tf_data": Output(1, (inputs.TF_DATA_LATENCIES, inputs.TF_DATA_ITERATORS, inputs.TF_DATA_CALLS)),
    "kernel_times": Output(1, (device_ops.KERNEL_TIMES,)),
    "memory_profile": Output(2, (memory.MEMORY_TIMELINE, memory.MEMORY_PEAKS, memory.MEMORY_HOLDERS)),
    "collective_times": Output(4, (device_ops.COLLECTIVE_TIMES,)),
    "hlo_times": Output(3, (device_ops.HLO_TIMES, device_ops.STEP_COSTS)),
    "memory_viewer": Output(
        2, (memory.PROGRAM_PEAKS, memory.PROGRAM_HEAPS, memory.PROGRAM_BUFFERS, memory.PLANNED_USES, memory.DONATIONS)
    ),
    "wall_times": Output(
        4,
        (wall.STEP_PERIODS, wall.PHASE_TIMES, wall.BLAME_TIMES, wall.LOOP_DELAYS, wall.STRETCHES, wall.PROFILER_TIMES),
    ),
    "setups": Output(3, (wall.SETUPS,)),
    "callers": Output(1, (wall.CALLERS,)),
    "slice_exchanges": Output(1, (device_ops.SLICE_EXCHANGES,)),
    "offload_times": Output(2, (device_ops.OFFLOAD_TIMES,)),
    "scope_times": Output(2, (model.SCOPE_TIMES, model.LAUNCH_TIMES)),
    "program_runs": Output(1, (model.PROGRAM_RUNS,)),
    "serving_times": Output(1, (serving.SERVING_TIMES, serving.SERVING_KERNEL_TIMES)),
    "op_costs": Output(1, (op_costs.OP_COSTS, op_costs.LAYER_KERNELS)),
    "recorder_notes": Output(
        1, (recorder_notes.JOB_CLOCKS, recorder_notes.RECORDED_LABELS, recorder_notes.HELD_MEMORY)
    ),
}

# What a record's `tool_versions` holds in place of a version, each lower than any.
OUTDATED = 0  # The tool's rows were kept from an earlier analysis of the same file.
FAILED = -1  # The tool raised an exception, which `problems` has.
MISSING = -2  # The tool has not run on the file as it is now.


def write_versions(versions: Mapping[str, int]) -> str:
    """The `tool_versions` of a record."""
    return json.dumps(versions, sort_keys=True, separators=(",", ":"))


def read_versions(tool_versions: str) -> dict[str, int]:
    """The version of each tool in a record."""
    return dict(json.loads(tool_versions))
