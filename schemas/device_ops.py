"""The tables of the kernel, HLO and collective tools."""

import pyarrow as pa

from podlake.schemas.events import (
    DEVICE,
    EVENT_ID,
    HLO_OP,
    LAUNCH,
    OP_CLASS,
    OP_NAME,
    OP_TYPE,
    PROGRAM_ID,
    STEP,
    STEP_INDEX,
)
from podlake.schemas.table import BOOL, DOUBLE, INT32, INT64, TEXT, Table, column

PROGRAM = column("program", TEXT, "Name of the XLA program.")
SOURCE_LINE = column("source_line", TEXT, "The file and line that made the op, which can be a library's.")
USER_LINE = column("user_line", TEXT, "The innermost line of the user's own code that made the op, where recorded.")

KERNEL_TIMES = Table(
    "kernel_times",
    "One row per GPU kernel, launch shape and op, summed over a host's GPUs.",
    (
        column("kernel_name", TEXT, "The kernel."),
        OP_NAME,
        OP_TYPE,
        *LAUNCH,
        column("tensor_core_eligible", BOOL, "The op is a matrix product or convolution; NULL if the op is unknown."),
        column("uses_tensor_cores", BOOL, "By the kernel's name; NULL if that does not tell. On AMD, matrix cores."),
        column("occurrences", INT64, "Number of launches."),
        column("total_ps", INT64, "Time in the kernel."),
        column("min_ps", INT64, "The shortest launch."),
        column("max_ps", INT64, "The longest launch."),
        OP_CLASS,
        column("precision", TEXT, "`narrow` for compute on 16 bits or fewer, `wide` for more, or else `unknown`."),
    ),
)

FLOPS_AS_16BIT = column("flops_as_16bit", DOUBLE, "The 16-bit FLOPs that would take as long as `flops` at the peak.")
COSTS = (
    column("flops", DOUBLE, "Floating-point operations of all executions; NULL if unknown."),
    column("model_flops", DOUBLE, "Those that the model needs, without the compiler's padding and recomputation."),
    column("bytes_accessed", DOUBLE, "Bytes read and written by all executions, in any memory; NULL if unknown."),
    column(
        "hbm_bytes", DOUBLE, "Those in the device's main memory; by the arrays' layouts if the file has no breakdown."
    ),
    column("cmem_read_bytes", DOUBLE, "Those read from a TPU's common memory."),
    column("cmem_write_bytes", DOUBLE, "Those written to a TPU's common memory."),
    column("vmem_read_bytes", DOUBLE, "Those read from a TPU's vector memory."),
    column("vmem_write_bytes", DOUBLE, "Those written to a TPU's vector memory."),
)

CORE = column("core", TEXT, "Where it ran: `tensor_core`, `sparse_core`, `gpu` or `cpu`.")

HLO_TIMES = Table(
    "hlo_times",
    "One row per XLA instruction that ran, summed over a host's cores of one kind.",
    (
        CORE,
        PROGRAM_ID,
        PROGRAM,
        HLO_OP,
        column("category", TEXT, "XLA's category for the instruction, such as `convolution fusion`."),
        OP_NAME,
        OP_TYPE,
        SOURCE_LINE,
        column("expression", TEXT, "The instruction as HLO text."),
        column("duplicate_of", TEXT, "The instruction that the compiler found this one equal to."),
        column("fused_ops", pa.list_(TEXT), "The HLO text of each op inside a fusion, if the file has the program."),
        column("matrix_shapes", TEXT, "For a matmul or convolution, its operands and result: `a x b -> c`."),
        column("matrix_layouts", TEXT, "Their layouts, in the same order."),
        column("padding_fraction", DOUBLE, "The share of those arrays' tiles that is padding."),
        column("occurrences", INT64, "Executions."),
        column("events", INT64, "Recorded events. On a GPU, one execution can be several kernels."),
        column("total_ps", INT64, "Time in the op, nested ops included."),
        column("self_ps", INT64, "Time in the op, nested ops excluded."),
        *COSTS,
        OP_CLASS,
        column("is_async_half", BOOL, "It only starts an asynchronous op, or waits until that is done."),
        column("is_rematerialized", BOOL, "The op recomputes a value to save memory."),
        FLOPS_AS_16BIT,
        USER_LINE,
    ),
)

STEP_COSTS = Table(
    "step_costs",
    "One row per step and kind of core: what its XLA ops cost.",
    (STEP_INDEX, CORE, *COSTS, FLOPS_AS_16BIT),
)

PARALLELISM = column(
    "parallelism",
    TEXT,
    "What it serves: `tensor`, `context`, `pipeline`, `expert`, `embedding` (sharded tables), `ddp`, `fsdp1`, `fsdp2`, "
    "DeepSpeed's `zero`, XLA's `fsdp`, or other `data` parallelism. NULL if the trace does not show it.",
)

COLLECTIVE_TIMES = Table(
    "collective_times",
    "One row per collective, send or receive on one device. An asynchronous one runs from its start to its done.",
    (
        EVENT_ID,
        STEP,
        STEP_INDEX,
        column("device", TEXT, "The device, or `CPU` or `CPU:n` on the host."),
        column("op", TEXT, "The XLA instruction, or else the framework op or kernel."),
        column(
            "kind", TEXT, "Such as `all-reduce`, `all-gather`, `collective-permute`, `send`, `recv` or `send-recv`."
        ),
        column("sequence", INT32, "Counts the op's executions within its step on its device, from 0."),
        PROGRAM,
        OP_NAME,
        column("payload_bytes", INT64, "What this device puts in, or for a receive gets, if that is recorded."),
        column("replica_groups", TEXT, "Who takes part, as in HLO text; in PyTorch, by global rank."),
        column("source_target_pairs", TEXT, "For a send, receive, batch or permute, who sends to whom."),
        column("channel_id", INT64, "Pairs a send with its receive; in PyTorch, their tag."),
        column("start_ps", INT64, "Start, from the profile's start."),
        column("duration_ps", INT64, "From its start to its end, waiting included."),
        column("hidden_ps", INT64, "The part of that in which the same device was computing."),
        column("network", TEXT, "On TPU, `within_slice` or `between_slices`."),
        column("process_group", TEXT, "In PyTorch, the name of the process group, if the trace tells which."),
        column("blocked_ps", INT64, "The time before its end in which the device did nothing but wait for it."),
        column("is_awaited", BOOL, "It ends where its result is asked for, and its transfer may have ended before."),
        column("line_id", INT32, "The stream or thread that it started on."),
        PARALLELISM,
        column("element_type", TEXT, "The type of its payload, such as `f32` or `bf16`, if that is recorded."),
    ),
    per_profile=True,
)

SLICE_EXCHANGES = Table(
    "podlake_slice_exchanges",
    "One row per TPU core and exchange between slices, which runs from its `send` to its `recv-done`.",
    (
        DEVICE,
        PROGRAM,
        column("rendezvous", TEXT, "XLA's name for the exchange."),
        column("transfer_type", TEXT, "Such as `ALL_REDUCE` or `ONE_TO_ONE`, if recorded."),
        column("send_op", TEXT, "The instruction that starts it."),
        column("recv_op", TEXT, "The instruction that waits for its result."),
        column("slices", INT64, "Number of slices in its group, if recorded."),
        column("payload_bytes", INT64, "The size of its result."),
        column("network_bytes", DOUBLE, "What a core sends for one, by its type and slices; NULL without those."),
        column("occurrences", INT64, "Exchanges that the recording holds whole."),
        column("observed_ps", INT64, "Their time from the start of `send` to the end of `recv-done`."),
        column("slack_ps", INT64, "The part before `recv-done` in which the core ran no transfer op."),
        column("stall_ps", INT64, "Their time in `send`, `send-done`, `recv` and `recv-done`."),
    ),
)

OFFLOAD_TIMES = Table(
    "podlake_offload_times",
    "One row per instruction that copies to or from the host's memory, summed over a host's devices.",
    (
        PROGRAM,
        HLO_OP,
        OP_NAME,
        SOURCE_LINE,
        column("direction", TEXT, "`to_host` or `to_device`."),
        column("occurrences", INT64, "Copies that the recording holds whole."),
        column("moved_bytes", DOUBLE, "Their bytes; NULL if unknown."),
        column("transfer_ps", INT64, "Their time. An asynchronous one runs from its start to its done."),
        column("exposed_ps", INT64, "The part of that in which the device did not compute."),
    ),
)
