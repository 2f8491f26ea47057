"""The second stage's sums over the tables that grow with the events, which spare a query a file for each profile."""

import pyarrow as pa

from podlake.schemas.device_ops import PARALLELISM
from podlake.schemas.table import BOOL, DOUBLE, INT64, TEXT, Table, column

_GROUP = column("process_group", TEXT, "In PyTorch, the name of the process group, if the trace tells which.")
_GROUP_SIZE = column("group_size", INT64, "The devices in the group: as stated, or else those that met in it.")
_BUS_RATE = (
    column("bus_gb_per_s", DOUBLE, "Bus bandwidth as nccl-tests defines it, without the wait for late ranks."),
    column("is_minimum", BOOL, "The rates are lower bounds: some waiting cannot be told from the transfer."),
)

COLLECTIVE_STATS = Table(
    "podlake_collective_stats",
    "One row per capture, collective op, size and group.",
    (
        column("program", TEXT, "Name of the XLA program."),
        column("op", TEXT, "The XLA instruction, or else the framework op or kernel."),
        column(
            "kind", TEXT, "Such as `all-reduce`, `all-gather`, `collective-permute`, `send`, `recv` or `send-recv`."
        ),
        column("op_name", TEXT, "The framework op."),
        column("payload_bytes", INT64, "What this device puts in, or for a receive gets, if that is recorded."),
        column("replica_groups", TEXT, "Who takes part, as in HLO text; in PyTorch, by global rank."),
        column("occurrences", INT64, "Executions, counted on each device."),
        column("total_us", DOUBLE, "Time in them."),
        column("mean_us", DOUBLE, "Time per execution."),
        column("waiting_fraction", DOUBLE, "Share of that time spent waiting for the device that arrived last."),
        column("hidden_fraction", DOUBLE, "Share of it in which the same device was computing."),
        column("exposed_us", DOUBLE, "The time that no compute hid."),
        column("gb_per_s", DOUBLE, "The payload over the time without waiting, in 10^9 bytes."),
        column("network", TEXT, "On TPU, `within_slice` or `between_slices`."),
        _GROUP,
        _GROUP_SIZE,
        PARALLELISM,
        column("algorithm_gb_per_s", DOUBLE, "As `gb_per_s`, but for a gather by its result's size, as in nccl-tests."),
        *_BUS_RATE,
    ),
)

HOST_WAITS = Table(
    "podlake_host_waits",
    "One row per host and host that it waited for.",
    (
        column("host", TEXT, "The file's name without its suffixes."),
        column(
            "profile_id", TEXT, "Identifies one host's profile. Join on it together with an id that is local to it."
        ),
        column(
            "awaited_host",
            TEXT,
            "The host whose device arrived last. NULL for the calls that waited for none, or for an unknown one.",
        ),
        column("calls", INT64, "Number of collectives, sends and receives, counted on each device."),
        column(
            "waiting_ms_per_step", DOUBLE, "The time until the last peer had arrived; NULL if no peer was recorded."
        ),
        column(
            "transfer_ms_per_step",
            DOUBLE,
            "The time from then until the data was there. Without a recorded peer, the whole call.",
        ),
    ),
)

CHANNELS = Table(
    "podlake_channels",
    "One row per capture and channel between a send and a receive.",
    (
        column("program", TEXT, "Name of the XLA program."),
        column("channel_id", INT64, "Pairs a send with its receive; in PyTorch, their tag."),
        column("send_op", TEXT, "The instruction that sends."),
        column("recv_op", TEXT, "The instruction that receives."),
        column("source_target_pairs", TEXT, "For a send, receive, batch or permute, who sends to whom."),
        column("payload_bytes", INT64, "What this device puts in, or for a receive gets, if that is recorded."),
        column("sends", INT64, "Number of sends, on all devices."),
        column("receives", INT64, "Number of receives."),
        column("send_us", DOUBLE, "Mean time from a send's start to its done."),
        column("recv_us", DOUBLE, "Mean time from a receive's start to its done."),
        column("exposed_us", DOUBLE, "Time of all sends and receives that no compute hid."),
        column("gb_per_s", DOUBLE, "The payload over `recv_us`, in 10^9 bytes."),
    ),
)

PROGRAM_STATS = Table(
    "podlake_program_stats",
    "One row per capture and program.",
    (
        column("rank", INT64, "1 for the program with the most time."),
        column("program", TEXT, "The XLA program, or else the compiled function."),
        column("executions", INT64, "Executions on the device that has the most."),
        column("devices", INT64, "Number of devices that ran it, or of hosts without any."),
        column("variants", INT64, "Number of compilations of it that ran on one host, such as one for each shape."),
        column(
            "mean_ms",
            DOUBLE,
            "The mean time of an execution. One that the recording cuts off counts in none of these times.",
        ),
        column("p50_ms", DOUBLE, "The median."),
        column("p90_ms", DOUBLE, "The time within which 90% end."),
        column("p99_ms", DOUBLE, "The time within which 99% end."),
        column("max_ms", DOUBLE, "The longest."),
        column(
            "mean_queue_ms",
            DOUBLE,
            "The mean wait from the host's launch to the first op; NULL if launches are not recorded.",
        ),
        column("p99_queue_ms", DOUBLE, "The wait within which 99% start."),
        column("total_ms", DOUBLE, "The time of all executions, summed over devices."),
        column("busy_fraction", DOUBLE, "Its share of the time of all programs."),
        column("time_fraction", DOUBLE, "Its share of the devices' time from their first execution to their last."),
    ),
)

GROUP_USES = Table(
    "podlake_group_uses",
    "One row per capture, group of devices and kind of parallelism that its collectives serve.",
    (
        _GROUP,
        column("replica_groups", TEXT, "Who takes part, as in HLO text; in PyTorch, by global rank."),
        PARALLELISM,
        column("kinds", pa.list_(TEXT), "The kinds of those collectives, such as `all-reduce`."),
        column("calls", INT64, "Their number, counted on each device."),
        column("total_us", DOUBLE, "Time in them, waiting included."),
        _GROUP_SIZE,
        column("calls_per_step", DOUBLE, "Their number on one device in a step, after the warm-up."),
        column("bytes_per_step", DOUBLE, "Their payloads there; NULL if some are unknown."),
        column(
            "exposed_ms_per_step",
            DOUBLE,
            "Its part of `overview.collective_ms`, which is a mean over all devices and includes waiting.",
        ),
        column("waiting_fraction", DOUBLE, "Share of their time spent waiting for the device that arrived last."),
        column("hidden_fraction", DOUBLE, "Share of it in which the same device was computing."),
        *_BUS_RATE,
        column(
            "limited_by",
            TEXT,
            "Why their transfers show: `small_messages`, `slow_link`, `no_overlap`, or `volume` if compute overlaps "
            "them but is too short. NULL if they block nothing, or the trace does not tell.",
        ),
        column("blocked_transfer_us", DOUBLE, "The time in which devices did nothing but wait for those transfers."),
    ),
)

WORKLOADS = Table(
    "podlake_workloads",
    "One row per capture: whether it trains or infers, and how it is spread over its devices.",
    (
        column("workload", TEXT, "`training` or `inference`; NULL if the names of its ops do not tell."),
        column("engine", TEXT, "`vllm` or `sglang`, if one of them runs the model."),
        column("parallelism", pa.list_(TEXT), "Its values of `group_uses.parallelism`, by their time in collectives."),
    ),
)

TABLES = (COLLECTIVE_STATS, HOST_WAITS, CHANNELS, PROGRAM_STATS, GROUP_USES, WORKLOADS)
