"""The tables of the memory profile, which is recorded, and of the memory viewer, which is the compiler's plan."""

from podlake.schemas.device_ops import PROGRAM, SOURCE_LINE
from podlake.schemas.events import EVENT_ID, HLO_OP, OP_NAME, PROGRAM_ID, STEP, STEP_INDEX
from podlake.schemas.table import BOOL, DOUBLE, INT32, INT64, TEXT, UINT64, Table, column

ALLOCATOR = column("allocator", TEXT, "The allocator's name; on TPU and in PyTorch, the device, such as `TPU:0`.")
STATE = (
    column("stack_bytes", INT64, "Memory reserved for running programs."),
    column("heap_bytes", INT64, "Memory allocated."),
    column("free_bytes", INT64, "Memory available."),
    column("fragmentation", DOUBLE, "The share of free memory outside its largest block, 0 to 1."),
)
TENSOR = (
    column("requested_bytes", INT64, "The size asked for."),
    column("allocation_bytes", INT64, "The size given."),
    OP_NAME,
    column("region", TEXT, "What the memory is for, such as `output` or `temp`."),
    column("data_type", TEXT, "The tensor's element type."),
    column("shape", TEXT, "The tensor's shape."),
)

CATEGORY = column("category", TEXT, "`parameters`, `gradients`, `optimizer`, `activations`, `temporary` or `unknown`.")
SCOPE = column("scope", TEXT, "The layer that made it, where the trace has layers.")

MEMORY_TIMELINE = Table(
    "memory_timeline",
    "One row per allocation and deallocation, with the allocator's state after it.",
    (
        ALLOCATOR,
        column("time_ps", INT64, "When, from the profile's start."),
        column("is_allocation", BOOL, "False for a deallocation, which is described as its allocation was."),
        *STATE,
        *TENSOR,
        STEP,
        STEP_INDEX,
        column("address", UINT64, "Where the memory starts."),
        EVENT_ID,
        column("reserved_bytes", INT64, "What PyTorch's allocator holds of the device's memory, in use or cached."),
    ),
    per_profile=True,
)

MEMORY_PEAKS = Table(
    "memory_peaks",
    "One row per host and allocator, with its state at the recording's peak.",
    (
        ALLOCATOR,
        column("allocations", INT64, "Allocations during the recording."),
        column("deallocations", INT64, "Deallocations during the recording."),
        column("capacity_bytes", INT64, "Stack, heap and free memory together."),
        column("lifetime_peak_bytes", INT64, "The allocator's own high-water mark since the process began."),
        column("peak_bytes", INT64, "The most stack and heap in use at once during the recording."),
        column("peak_time_ps", INT64, "The last moment of that peak, from the profile's start."),
        STEP,
        *STATE,
        column("unrecorded_bytes", INT64, "The model's memory that the peak lacks, since it was allocated earlier."),
        column("is_minimum", BOOL, "The allocator does not count what is from before the recording, as on a CPU."),
        column("growth_bytes_per_step", INT64, "What each step leaves behind; NULL with under four steps."),
        column("growing_op", TEXT, "The op that makes the most of that, with its layer and shape."),
    ),
)

MEMORY_HOLDERS = Table(
    "memory_holders",
    "One row per group of equal allocations that are live at an allocator's peak. They add up to the peak and its"
    " `unrecorded_bytes`.",
    (
        ALLOCATOR,
        *TENSOR,
        column("occurrences", INT64, "Number of such allocations."),
        CATEGORY,
        SCOPE,
        column("is_inferred", BOOL, "Its size is worked out from the ops that use it, and was not recorded."),
    ),
)

_SPACE = (PROGRAM_ID, PROGRAM, column("memory_space", INT64, "XLA's number for the memory; 0 is the main one."))

PROGRAM_PEAKS = Table(
    "program_peaks",
    "One row per XLA program and memory space, by the compiler's buffer assignment.",
    (
        *_SPACE,
        column("peak_bytes", INT64, "The most memory that live buffers take at once, padding included."),
        column("unpadded_peak_bytes", INT64, "The data in those buffers."),
        column("peak_position", INT32, "The first `position` of the heap's curve at that peak."),
        column("fixed_bytes", INT64, "The part that is live throughout: parameters, outputs and constants."),
        column("parameter_bytes", INT64, "The part that is parameters."),
        column("output_bytes", INT64, "The part that is outputs, unless they reuse a parameter."),
        column("allocated_bytes", INT64, "What the program allocates, with the gaps between its buffers."),
    ),
)

PROGRAM_HEAPS = Table(
    "program_heaps",
    "One row per point of a program's heap over program order.",
    (
        *_SPACE,
        column("position", INT32, "Counts the allocations and frees before this point."),
        column("hlo_op", TEXT, "The instruction whose buffer is allocated or freed next."),
        column("heap_bytes", INT64, "Memory in live buffers, padding included."),
        column("unpadded_bytes", INT64, "The data in those buffers."),
    ),
    per_profile=True,
)

PROGRAM_BUFFERS = Table(
    "program_buffers",
    "One row per buffer that is live at a program's peak.",
    (
        *_SPACE,
        column("buffer_id", INT64, "XLA's number for the buffer."),
        column("lifetime", TEXT, "`parameter`, `output`, `constant` or `temporary`."),
        HLO_OP,
        column("opcode", TEXT, "The instruction's opcode."),
        OP_NAME,
        SOURCE_LINE,
        column("shape", TEXT, "The buffer's shape and layout."),
        column("size_bytes", INT64, "Its size, padding included."),
        column("unpadded_bytes", INT64, "The data in it."),
        column("allocated_position", INT32, "The `position` of the heap's curve at which a temporary is allocated."),
        column("freed_position", INT32, "The one at which it is freed."),
    ),
    per_profile=True,
)

PLANNED_USES = Table(
    "podlake_planned_uses",
    "One row per group of equal buffers at the peak of the largest XLA program that ran, in its main memory.",
    (
        column("device", TEXT, "The first device that runs it, or `CPU`. The plan is that of one device."),
        PROGRAM,
        CATEGORY,
        SCOPE,
        column("shape", TEXT, "The buffer's type and shape."),
        column("occurrences", INT64, "Number of such buffers."),
        column("bytes", INT64, "Their size together."),
    ),
)

DONATIONS = Table(
    "podlake_donations",
    "One row per argument of 1 MB or more, of an XLA program that ran, that an output of its shape could replace.",
    (
        PROGRAM_ID,
        PROGRAM,
        column("argument", TEXT, "Its name in the call, or else its instruction."),
        column("shape", TEXT, "Its type and shape."),
        column("size_bytes", INT64, "Its size on one device, which donating it would save."),
        column("peak_bytes", INT64, "The program's planned peak."),
    ),
)
