"""The tables of the tool that gives every op a class and a cost."""

from podlake.schemas.device_ops import FLOPS_AS_16BIT, USER_LINE
from podlake.schemas.events import OP_CLASS, OP_NAME
from podlake.schemas.model import SCOPE_TIMES
from podlake.schemas.table import BOOL, DOUBLE, INT64, TEXT, Table, column

_PLACE = (*(SCOPE_TIMES.schema.field(name) for name in ("placement", "scope", "pass")),)
_OP = (
    column("op", TEXT, "The framework's op; without one, the XLA instruction or the kernel's function."),
    column(
        "class",
        TEXT,
        "`matmul`, `attention`, `convolution`, `elementwise`, `reduction`, `normalization`, `data_movement`, "
        "`optimizer`, `collective` or `other`.",
    ),
    column("shapes", TEXT, "The types and dimensions of its operands; NULL if they are not recorded."),
)
_TIMES = (
    column("self_ps", INT64, "Its self time."),
    column("in_steps_ps", INT64, "The part of that from the first step to the last."),
)

OP_COSTS = Table(
    "podlake_op_costs",
    "One row per op, shapes, place in the model and remedy, summed over a host's devices; without any, its threads.",
    (
        *_PLACE,
        USER_LINE,
        *_OP,
        OP_NAME,
        OP_CLASS,
        column("kernel", TEXT, "The GPU kernel that takes the most of its time."),
        column("batch", INT64, "Of a matrix product, how many one call does."),
        column("m", INT64, "The rows of each result."),
        column("n", INT64, "Its columns."),
        column("k", INT64, "The size that is summed over."),
        column("calls", INT64, "Executions."),
        column("in_steps_calls", INT64, "Those from the first step to the last."),
        *_TIMES,
        column("step_squares", DOUBLE, "The sum over steps of the square of that time, which gives its spread."),
        column("flops", DOUBLE, "Floating-point operations of all executions; NULL if unknown."),
        FLOPS_AS_16BIT,
        column("bytes_accessed", DOUBLE, "Bytes read and written by all executions, in any memory; NULL if unknown."),
        column("hbm_bytes", DOUBLE, "Those in the device's main memory."),
        column("on_chip_ps", DOUBLE, "The time that those in a TPU's own memories take at their peak."),
        column("wide_fraction", DOUBLE, "The share of its bytes that floats of 16 bits would spare."),
        column("weight_fraction", DOUBLE, "Of a product, the share that 8 bits for its larger operand would spare."),
        column("lacks_tensor_cores", BOOL, "It is matrix work in a kernel that uses no Tensor Cores."),
        column("remedy", TEXT, "`unfused` or `unfused_attention` if it could be fused with its neighbours."),
        column("fused_calls", DOUBLE, "Its share of the calls that would then remain."),
        column("fused_bytes_fraction", DOUBLE, "The share of its bytes that would."),
        column("fused_flops_fraction", DOUBLE, "The same for its FLOPs. A fused backward pass has more."),
        column("cause", TEXT, "What can slow a product: `unaligned`, `old_kernel` or `few_tiles`."),
        column("cause_evidence", TEXT, "That cause in words."),
        column("filled_fraction", DOUBLE, "With `few_tiles`, the share of the GPU's cores that get one."),
    ),
)

LAYER_KERNELS = Table(
    "podlake_layer_kernels",
    "One row per place in the model, op, shapes and GPU kernel, summed over a host's GPUs.",
    (
        *_PLACE[1:],
        *_OP,
        column("kernel_name", TEXT, "The kernel."),
        column("launches", INT64, "Number of launches."),
        column("in_steps_launches", INT64, "Those from the first step to the last."),
        *_TIMES,
    ),
)
