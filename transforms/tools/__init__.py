"""The profiler tools. Each is one module, named in `TOOLS`."""

from podlake.transforms.tools import (
    callers,
    collective_times,
    compile_times,
    device_times,
    hlo_times,
    idle_times,
    input_times,
    kernel_times,
    memory_profile,
    memory_viewer,
    offload_times,
    op_costs,
    op_times,
    program_runs,
    recorder_notes,
    scope_times,
    serving_times,
    setups,
    slice_exchanges,
    step_times,
    tf_data,
    wall_times,
)
from podlake.transforms.tools.tool import Tool, check_tools

TOOLS: tuple[Tool, ...] = (
    step_times.TOOL,
    op_times.TOOL,
    device_times.TOOL,
    compile_times.TOOL,
    idle_times.TOOL,
    input_times.TOOL,
    tf_data.TOOL,
    kernel_times.TOOL,
    memory_profile.TOOL,
    collective_times.TOOL,
    hlo_times.TOOL,
    memory_viewer.TOOL,
    wall_times.TOOL,
    setups.TOOL,
    callers.TOOL,
    slice_exchanges.TOOL,
    offload_times.TOOL,
    scope_times.TOOL,
    program_runs.TOOL,
    serving_times.TOOL,
    op_costs.TOOL,
    recorder_notes.TOOL,
)

__all__ = ["TOOLS", "Tool", "check_tools"]
