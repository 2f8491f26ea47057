"""The small tables that describe a profile: its planes, lines, devices and problems."""

from podlake.schemas.events import DERIVED, DEVICE, LINE, LINE_ID, PLANE_ID, STAT
from podlake.schemas.table import DOUBLE, INT32, INT64, TEXT, Table, column

PLANES = Table(
    "planes",
    "One row per plane: the part of a file that holds the host, one device, or metadata.",
    (
        PLANE_ID,
        column("recorded_id", INT64, "The plane's id in the file, which need not be unique."),
        column("plane", TEXT, "The plane's name, such as `/host:CPU`."),
        column("side", TEXT, "`host`, `gpu`, `tpu` or `other`: the table that holds its events."),
        DEVICE,
    ),
)

PLANE_STATS = Table("plane_stats", "One row per stat of a plane.", (PLANE_ID, *STAT))

LINES = Table(
    "lines",
    "One row per thread, stream or track.",
    (
        LINE_ID,
        PLANE_ID,
        LINE,
        column("display_name", TEXT, "A label for the line, if recorded."),
        column("recorded_id", INT64, "The line's id in the file; on a host, the thread id."),
        column("display_id", INT64, "Lines that share it are drawn together."),
        column("timestamp_ns", INT64, "The time that the line's offsets count from, as recorded."),
        column("duration_ps", INT64, "The line's duration as recorded."),
        DERIVED,
        column("events", INT64, "Number of events."),
    ),
)

DEVICES = Table(
    "devices",
    "One row per GPU, TPU TensorCore and SparseCore, with its peak rates. GB are 10^9 bytes.",
    (
        DEVICE,
        column("kind", TEXT, "`tensor_core` or `sparse_core` on a TPU; `gpu` for any other accelerator."),
        column("device_type", TEXT, "The model, such as `TPU v6 Lite`; if unnamed, such as `Nvidia GPU (Hopper)`."),
        column("ordinal", INT32, "The number of the GPU or TensorCore on its host."),
        column("chip", INT64, "The chip on its host. Cores of one chip share it."),
        column("global_chip", INT64, "The chip in its TPU slice."),
        column("global_core", INT64, "The core in its TPU slice."),
        column("compute_capability", TEXT, "A GPU's architecture version, such as `9.0`."),
        column("multiprocessors", INT64, "A GPU's streaming multiprocessors or compute units."),
        column("clock_ghz", DOUBLE, "A GPU's clock rate."),
        column("memory_bytes", INT64, "A GPU's memory."),
        column("peak_tflops", DOUBLE, "Peak TFLOP/s. For a GPU: dense, 16-bit."),
        column("peak_hbm_gb_per_s", DOUBLE, "Peak bandwidth of the device's main memory."),
        column("peak_sram_read_gb_per_s", DOUBLE, "Peak on-chip read bandwidth; on a GPU, shared memory."),
        column("peak_sram_write_gb_per_s", DOUBLE, "Peak on-chip write bandwidth; on a GPU, shared memory."),
        column("peak_cmem_read_gb_per_s", DOUBLE, "Peak read bandwidth of a TPU's common memory."),
        column("peak_cmem_write_gb_per_s", DOUBLE, "Peak write bandwidth of a TPU's common memory."),
        column("peak_vmem_read_gb_per_s", DOUBLE, "Peak read bandwidth of a TPU's vector memory."),
        column("peak_vmem_write_gb_per_s", DOUBLE, "Peak write bandwidth of a TPU's vector memory."),
        PLANE_ID,
        column("model", TEXT, "A GPU's product name, if recorded."),
        column("source_of_peaks", TEXT, "Where `peak_tflops` is from."),
    ),
)

PROBLEMS = Table(
    "problems",
    "One row per problem with a file: why it was rejected, or why a number is missing.",
    (
        column("severity", TEXT, "`error` if data was lost, `warning` if it may mislead, or `info`."),
        column("code", TEXT, "The kind of problem, such as `truncated`."),
        column("message", TEXT, "What is wrong, its likely cause and what to do."),
    ),
)

TABLES = (PLANES, PLANE_STATS, LINES, DEVICES, PROBLEMS)
