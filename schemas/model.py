"""The tables that answer in a model's terms: its scopes and passes, and its programs."""

from podlake.schemas.device_ops import FLOPS_AS_16BIT, USER_LINE
from podlake.schemas.table import BOOL, DOUBLE, INT64, TEXT, Table, column

SCOPE_TIMES = Table(
    "podlake_scope_times",
    "One row per scope, pass and line of the user's code, summed over a host's devices; without any, its threads.",
    (
        column("placement", TEXT, "`device`, or `host` if no device ran an op."),
        column("scope", TEXT, "The names of the layer and of those around it, joined by `/`."),
        column("pass", TEXT, "`forward`, `backward`, `recompute`, `optimizer` or `other`."),
        USER_LINE,
        column("self_ps", INT64, "Self time of the ops that are directly in the scope."),
        column("in_steps_ps", INT64, "The part of that from the first step to the last, between steps too."),
        column("step_squares", DOUBLE, "The sum over steps of the square of that time, which gives its spread."),
        column("collective_ps", INT64, "The part of `in_steps_ps` in collectives."),
        column("compute_ps", INT64, "The part of `self_ps` in ops that compute."),
        column("costed_ps", INT64, "The part of `compute_ps` whose FLOPs are known."),
        column("flops", DOUBLE, "Floating-point operations of all executions; NULL if none are known."),
        FLOPS_AS_16BIT,
        column("in_steps_flops", DOUBLE, "The part of `flops` in that time."),
    ),
)

LAUNCH_TIMES = Table(
    "podlake_launch_times",
    "One row per kind of layer, op and line: the kernels and copies that a host's steps launch outside graphs.",
    (
        column("layer", TEXT, "The innermost layer or annotation, without its number."),
        column("op_name", TEXT, "The framework's op; in the backward pass, the one that is differentiated."),
        USER_LINE,
        column("kernels", INT64, "Number of kernels and copies, on all the host's devices."),
        column("short_kernels", INT64, "Those that take less than 10 µs."),
        column("kernel_ps", INT64, "The time of all."),
    ),
)

PROGRAM_RUNS = Table(
    "podlake_program_runs",
    "One row per execution of a compiled program or function on one device.",
    (
        column("program", TEXT, "The XLA program, or else the compiled function."),
        column("variant", TEXT, "Tells apart the compilations of one name: XLA's id, or the traced function's name."),
        column("device", TEXT, "The device, or `CPU`."),
        column("start_ps", INT64, "The start of its first op, from the profile's start."),
        column("duration_ps", INT64, "From then to the end of its last op."),
        column("queue_ps", INT64, "From the host's launch to its start; NULL if the launch is not recorded."),
        column("is_whole", BOOL, "The recording holds all of it."),
    ),
    per_profile=True,
)
