"""The tables of the wall time tool, in which every instant from the first step to the last has one owner."""

from podlake.schemas.events import STEP_INDEX
from podlake.schemas.table import BOOL, INT32, INT64, TEXT, Table, column

PHASE = column(
    "phase",
    TEXT,
    "`compute`, `collective`, `device_to_device`, `offload`, `output`, `input`, `checkpoint`, `eval`, `gc`, "
    "`compile`, `eager`, `sync`, `launch`, `host`, or `other` for what nothing explains.",
)

STEP_PERIODS = Table(
    "podlake_step_periods",
    "One row per step and host, with its share of the time between steps. Without steps, one row for all the work.",
    (
        STEP_INDEX,
        column("start_ps", INT64, "Start of the period, from the profile's start."),
        column("period_ps", INT64, "Its length. A host's periods follow each other without a gap."),
        column("is_whole", BOOL, "False for a first step that lacks its time between steps, or that fills the queue."),
        column("busy_ps", INT64, "On a host with devices, the main thread's time in recorded calls that do not wait."),
    ),
)

PHASE_TIMES = Table(
    "podlake_phase_times",
    "One row per period, phase and place, as a mean over the host's devices. A period's rows add up to it.",
    (
        STEP_INDEX,
        PHASE,
        column("placement", TEXT, "`device` while one is busy; `host` for the rest."),
        column("is_between_steps", BOOL, "The time lies outside the step's marker and its work."),
        column("phase_ps", INT64, "Time in the phase."),
    ),
)

BLAME_TIMES = Table(
    "podlake_blame_times",
    "One row per period, phase and code that fills it on the host, for the few that fill the most.",
    (
        STEP_INDEX,
        PHASE,
        column(
            "function", TEXT, "The user's innermost function or annotation; failing that, a library's call or an op."
        ),
        column("source_line", TEXT, "Its file and line, for a Python function."),
        column("outer_function", TEXT, "The user's function, around that one, which the loop calls."),
        column("outer_source_line", TEXT, "Its file and line."),
        column("library_call", TEXT, "What `function` calls, unless that only waits."),
        column("is_on_other_thread", BOOL, "The main thread waited for it."),
        column("blamed_ps", INT64, "The time in it that no work of the step overlaps."),
    ),
)

PROFILER_TIMES = Table(
    "podlake_profiler_times",
    "One row per period and phase that the profiler's own cost has lengthened; none if the trace has few host events.",
    (
        STEP_INDEX,
        PHASE,
        column("profiler_ps", INT64, "The estimated part of the phase that the job would not spend unprofiled."),
        column("most_profiler_ps", INT64, "The upper bound of that estimate."),
    ),
)

LOOP_DELAYS = Table(
    "podlake_loop_delays",
    "One row per period and way in which the host holds it up, for the few that take the longest.",
    (
        STEP_INDEX,
        column(
            "delay",
            TEXT,
            "A `pause` in a call that is usually brief, a `gap` in which nothing is recorded, or `side_ops` outside "
            "the model and its update.",
        ),
        column("call", TEXT, "The call that pauses, or the one that follows the gap."),
        column("driver_work", TEXT, "For a pause in a GPU's driver: `allocating`, or else `launching`."),
        column("occurrences", INT64, "Number of pauses, gaps or ops."),
        column("delayed_ps", INT64, "The time in them that no work of the step overlaps."),
        column("longest_ps", INT64, "That time in the longest of them."),
        column("usual_ps", INT64, "For a pause, the median self time of its call."),
    ),
)

STRETCHES = Table(
    "podlake_stretches",
    "One row per device, stretch of its wall time, phase and what fills it. Brief things share a stretch.",
    (
        column("stretch_id", INT32, "Numbers the profile's stretches, by device and in order of time."),
        column("device", TEXT, "The device, or `CPU` on a host without one."),
        STEP_INDEX,
        column("start_ps", INT64, "Start, from the profile's start."),
        column("duration_ps", INT64, "The stretch's length. A device's stretches follow each other without a gap."),
        PHASE,
        column("phase_ps", INT64, "Time in the phase under this name. A stretch's rows add up to it."),
        column("name", TEXT, "The op or the host's code that fills that time; `(other ops)` or NULL for the rest."),
        column("source_line", TEXT, "Its file and line, for a Python function."),
    ),
    per_profile=True,
)

CALLERS = Table(
    "podlake_callers",
    "One row per phase whose code `podlake_blame_times` cannot name, with the code that causes the most of it.",
    (
        column("phase", TEXT, "`eager`, `output`, or in PyTorch `compile`."),
        column("function", TEXT, "The user's function; NULL if Python was not traced."),
        column("source_line", TEXT, "Its file and line."),
        column("op", TEXT, "Its longest eager op or copy, or the compiled region."),
    ),
)

SETUPS = Table(
    "podlake_setups",
    "One row per profile: how the job is written and recorded, which advice must fit.",
    (
        column("framework", TEXT, "`jax`, `tensorflow`, `pytorch` or `torch_xla`; NULL if the events do not tell."),
        column("uses_keras", BOOL, "Keras runs the loop."),
        column("is_python_traced", BOOL, "Python's calls were recorded."),
        column("is_xla_compiled", BOOL, "XLA's programs take most of the op time."),
        column(
            "loader",
            TEXT,
            "`grain`, `grain_prefetch`, `py_dataset`, `thread`, a `restarted` tf.data iterator, or a "
            "PyTorch `DataLoader` with `workers` or with `no_workers`.",
        ),
        column("awaits_checkpoints", BOOL, "It saves asynchronously, but waits for a save to finish."),
        column("has_private_gpu_threads", BOOL, "TF_GPU_THREAD_MODE is `gpu_private`."),
        column("is_torch_compiled", BOOL, "It runs code that `torch.compile` made."),
        column("uses_gpu_graphs", BOOL, "It launches CUDA or HIP graphs."),
        column("cpu_optimizer", TEXT, "The class of an optimizer that runs on the CPU beside a device."),
        column("cpu_optimizer_kind", TEXT, "`deepspeed`, another `fused` one, or `plain` for one of single ops."),
        column("is_offload_pageable", BOOL, "That optimizer's copies mostly use memory that is not pinned."),
        column("trains", BOOL, "It has a backward pass or an optimizer; NULL if the names of its ops do not tell."),
        column("engine", TEXT, "`vllm` or `sglang`, if one of them runs the model."),
        column("convolves", BOOL, "It runs convolutions."),
        column("trainer", TEXT, "`transformers` or `lightning`, if its trainer runs the loop."),
        column("optimizer", TEXT, "In PyTorch, `fused`; or `fusable` for one that takes `fused=True` and lacks it."),
        column(
            "gradient_sync",
            TEXT,
            "Under DDP or FSDP: a step has `one microbatch`, or it `syncs every microbatch`, or it `syncs once`.",
        ),
        column("is_input_pinned", BOOL, "Its copies to the device are mostly from pinned memory."),
        column("saves_async", BOOL, "It saves with PyTorch's `async_save`."),
        column("lacks_cpu_backend", BOOL, "It has process groups, and the default one has no backend for the CPU."),
    ),
)
