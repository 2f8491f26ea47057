"""How the profilers differ in what they record, as plain data. A file's reader says which one wrote it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from podlake.transforms.vocabulary import pytorch
from podlake.transforms.vocabulary.names import Names


@dataclass(frozen=True)
class Recorder:
    """What one profiler's files are like. The defaults are those of the profiler that TensorFlow and JAX share.

    Attributes:
        name: As `profiles.profiler` stores it.
        step_advice: How a user marks steps.
        no_op_advice: Why kernels can lack an op, and what to do. It continues "kernels with 5% of the kernel time".
        framework: The only framework that it records, if there is just one.
        python_category: The category of Python calls that must be respelt as the vocabulary knows them.
        window_plane: The plane whose longest event spans the recording. If there is one, the file states no start
            and stop, and its reader has taken them from the events.
        open_calls: Calls that are recorded until their result is awaited, while their thread does other work.
        gpu_only_ops: Host ops that prove that the job uses a GPU.
        detail_arguments: For `kernel_details` and `memcpy_details`, the separate stat that holds each key.
        has_job_facts: The last plane's stats describe the job, such as its rank and process groups.
        has_earlier_kernels: Kernels that were launched before the recording are in it, without an op.
        unnamed_compilation: What to call a compiled function, if compile events do not name it.
        shortest_kernel_ps: A shorter kernel's record is incomplete.
    """

    name: str
    step_advice: str
    no_op_advice: str
    framework: str | None = None
    python_category: Names | None = None
    window_plane: str | None = None
    open_calls: Names | None = None
    gpu_only_ops: Names | None = None
    detail_arguments: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    has_job_facts: bool = False
    has_earlier_kernels: bool = False
    unnamed_compilation: str | None = None
    shortest_kernel_ps: int = 1


XLA = Recorder(
    name="xla",
    step_advice=(
        "wrap each step in `tf.profiler.experimental.Trace` or `jax.profiler.StepTraceAnnotation` with a `step_num`"
    ),
    no_op_advice=(
        "name no op of their own, so the op views cannot place them; CUDA graphs are the usual cause, so record with "
        "`XLA_FLAGS=--xla_gpu_enable_command_buffer=`"
    ),
)

PYTORCH = Recorder(
    name="pytorch",
    step_advice="give the profiler a `schedule` and `ProfilerActivity.CPU`, and call its `step()` after each step",
    no_op_advice=(
        "have no op, so the op views list them by their own names; they ran in a captured graph, were launched outside "
        "any op, or `ProfilerActivity.CPU` was off"
    ),
    framework="pytorch",
    python_category=pytorch.PYTHON_CATEGORY,
    window_plane="Profiler",
    open_calls=pytorch.HOST_COLLECTIVE,
    gpu_only_ops=pytorch.GPU_ONLY_OP,
    detail_arguments={
        "kernel_details": {
            "grid": "grid",
            "block": "block",
            "regs": "registers per thread",
            "shm": "shared memory",  # The static and the dynamic together.
            "occ_pct": "est. achieved occupancy %",
        },
        "memcpy_details": {"size": "bytes"},
    },
    has_job_facts=True,
    has_earlier_kernels=True,
    unnamed_compilation="A function under torch.compile",
    shortest_kernel_ps=0,  # Older releases round to whole microseconds.
)


def recorder_of(stated: Iterable[str]) -> Recorder:
    """The recorder of a file, given the values of the plane stat `framework` that its reader has set."""
    names = set(stated)
    return next((each for each in (PYTORCH,) if each.framework in names), XLA)
