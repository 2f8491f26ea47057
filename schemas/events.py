"""The tables that grow with a profile's events."""

import pyarrow as pa

from podlake.schemas.table import BOOL, BYTES, DOUBLE, INT32, INT64, TEXT, UINT64, Table, column

EVENT_ID = column("event_id", INT32, "Identifies the event within its profile.")
KIND_ID = column("kind_id", INT32, "Identifies the event's kind within its profile; see `event_kinds`.")
LINE_ID = column("line_id", INT32, "Identifies the line within its profile; see `lines`.")
PLANE_ID = column("plane_id", INT32, "The plane's position in its file; see `planes`.")
DEVICE = column("device", TEXT, "Such as `GPU:0`, `TPU:1` or `TPU:1 SparseCore 0`; NULL on the host.")
LINE = column("line", TEXT, "Name of the thread, stream or track.")
DERIVED = column("derived", BOOL, "The line repeats other lines' time. Leave it out of sums.")
STEP = column("step", INT64, "The user's number for the step, or else its position.")
STEP_INDEX = column("step_index", INT32, "The step's position in its profile, from 0. Unique, unlike `step`.")
OP_NAME = column("op_name", TEXT, "The framework op.")
OP_TYPE = column("op_type", TEXT, "The framework op's type, such as `MatMul` or `dot_general`.")
OP_CLASS = column(
    "op_class",
    TEXT,
    "What it does: `compute`, `collective`, `copy_in`, `copy_out`, `copy_device`, `offload`, `feed` or `idle`; for "
    "an XLA instruction also `layout` or `control_flow`.",
)
HLO_OP = column("hlo_op", TEXT, "The XLA instruction.")
PROGRAM_ID = column("program_id", UINT64, "The XLA program.")

COMMON = (
    EVENT_ID,
    DEVICE,
    LINE,
    column("name", TEXT, "The event's name as recorded."),
    column("start_ps", INT64, "Start, from the profile's start. NULL for an aggregate or impossible event."),
    column("duration_ps", INT64, "Duration as recorded; for an aggregate event, the total."),
    column("self_ps", INT64, "Duration less the time covered by the events nested in it."),
    STEP,
    STEP_INDEX,
    column("parent_id", INT32, "The innermost event on the same line that encloses this one."),
    column("depth", INT32, "Number of enclosing events."),
    column("occurrences", INT64, "For an aggregate event, how many events it stands for; else NULL."),
    DERIVED,
    LINE_ID,
    KIND_ID,
)

_FRAMEWORK = (
    OP_NAME,
    OP_TYPE,
    column("is_eager", BOOL, "The op ran eagerly, outside any compiled function. NULL if it is no op."),
    HLO_OP,
    column("hlo_module", TEXT, "Name of the XLA program."),
    PROGRAM_ID,
    column("correlation_id", INT64, "Shared by a launch on the host and its work on the GPU."),
)

HOST_EVENTS = Table("host_events", "One row per event on a host thread.", (*COMMON, *_FRAMEWORK), per_profile=True)

LAUNCH = (
    column("grid", TEXT, "Blocks of the launch, as `x,y,z`."),
    column("block", TEXT, "Threads of a block, as `x,y,z`."),
    column("registers", INT64, "Registers per thread."),
    column("static_shared_bytes", INT64, "Shared memory per block, fixed at compile time; in PyTorch, all of it."),
    column("dynamic_shared_bytes", INT64, "Shared memory per block, asked for at launch."),
    column("occupancy_percent", DOUBLE, "Theoretical occupancy, 0 to 100; in PyTorch, the profiler's estimate."),
)

GPU_EVENTS = Table(
    "gpu_events",
    "One row per event on a GPU: kernels, copies, and the derived lines of older files.",
    (
        *COMMON,
        column(
            "category",
            TEXT,
            "`kernel`, `collective`, `memset`, `copy_in`, `copy_out` or `copy_device`; NULL on derived lines.",
        ),
        *_FRAMEWORK,
        *LAUNCH,
        column("copied_bytes", INT64, "Size of a copy."),
    ),
    per_profile=True,
)

TPU_EVENTS = Table(
    "tpu_events",
    "One row per event on a TPU TensorCore or SparseCore: steps, programs and ops.",
    (
        *COMMON,
        OP_NAME,
        OP_TYPE,
        HLO_OP,
        column("hlo_category", TEXT, "XLA's category for the instruction, such as `convolution fusion`."),
        PROGRAM_ID,
        column("flops", INT64, "Floating-point operations of one execution, by XLA's cost model."),
        column("bytes_accessed", INT64, "Bytes read and written by one execution, by XLA's cost model."),
        column("source_line", TEXT, "The user's file and line that made the op."),
        column("device_duration_ps", INT64, "Duration by the core's own clock."),
    ),
    per_profile=True,
)

OTHER_EVENTS = Table(
    "other_events", "One row per event on a plane that is no host, GPU or TPU core.", COMMON, per_profile=True
)

LINKS = Table(
    "links",
    "One row per link from an event to one that it caused, on another thread or a device.",
    (
        column("from_id", INT32, "The `event_id` of the cause."),
        column("to_id", INT32, "The `event_id` of the effect."),
        column(
            "kind",
            TEXT,
            "`context`, `gpu_launch`, `tpu_launch`, `tpu_queue`, `executor` or `xla_run`; in PyTorch also `op_launch`, "
            "`collective` or `backward`.",
        ),
    ),
    per_profile=True,
)

STAT = (
    column("name", TEXT, "The stat's name."),
    column("int_value", INT64, "The value, if recorded as a signed integer."),
    column("uint_value", UINT64, "The value, if recorded as an unsigned integer."),
    column("double_value", DOUBLE, "The value, if recorded as a float."),
    column("text_value", TEXT, "The value, if recorded as text."),
    column("bytes_value", BYTES, "The value, if recorded as bytes."),
)

EVENT_STATS = Table("event_stats", "One row per stat of an event, known or not.", (EVENT_ID, *STAT), per_profile=True)

EVENT_KINDS = Table(
    "event_kinds",
    "One row per kind of event on a plane: what all events of one name share.",
    (
        KIND_ID,
        PLANE_ID,
        column("recorded_id", INT64, "The kind's id in the file, local to its plane."),
        column("name", TEXT, "The name of the events."),
        column("display_name", TEXT, "A short label, if recorded."),
        column("metadata", BYTES, "Opaque bytes, if recorded."),
        column("child_ids", pa.list_(INT64), "The `recorded_id` of each kind within it, as in a fusion."),
    ),
    per_profile=True,
)

KIND_STATS = Table(
    "kind_stats",
    "One row per stat that all events of a kind share, such as a TPU op's costs or a program's HLO.",
    (KIND_ID, *STAT),
    per_profile=True,
)

TABLES = (HOST_EVENTS, GPU_EVENTS, TPU_EVENTS, OTHER_EVENTS, LINKS, EVENT_STATS, EVENT_KINDS, KIND_STATS)
