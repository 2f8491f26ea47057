"""The tables that a capture's replay fills."""

import pyarrow as pa

from podlake.schemas.events import EVENT_ID
from podlake.schemas.table import BOOL, DOUBLE, INT32, INT64, TEXT, Table, column

PROFILE_ID = column(
    "profile_id", TEXT, "Identifies one host's profile. Join on it together with an id that is local to it."
)
ALIGNED_INDEX = column("aligned_index", INT64, "The step's position in its capture, from 0. Unique, unlike `step`.")

_TRANSFER = [
    ("op", TEXT),
    ("op_name", TEXT),
    ("kind", TEXT),
    ("network", TEXT),
    ("group_size", INT64),
    ("process_group", TEXT),
    ("payload_bytes", INT64),
    ("gb_per_s", DOUBLE),
    ("share", DOUBLE),
]
_STRAGGLER = [
    ("profile_id", TEXT),
    ("lost_ms", DOUBLE),
    ("alone_ms", DOUBLE),
    ("cause", TEXT),
    ("device", TEXT),
    ("leading_share", DOUBLE),
    ("blamed_steps", pa.list_(INT64)),
]

REPLAYS = Table(
    "podlake_replays",
    "One row per capture whose devices exchange data: what its replay found.",
    (
        column("reason", TEXT, "Why the capture cannot be replayed; NULL if it can."),
        column("hosts", INT32, "Number of hosts that were replayed."),
        column("steps", INT32, "Number of steps: those after the warm-up that all these hosts recorded."),
        column("recorded_ms", DOUBLE, "Their wall time per step."),
        column("replayed_ms", DOUBLE, "The same in a replay that changes nothing."),
        column("work_ms", DOUBLE, "A device's work in a step, once the stragglers are fixed."),
        column("unmatched_fraction", DOUBLE, "Share of the time in calls that met nobody, or under half their group."),
        column("inferred_fraction", DOUBLE, "Share of the calls whose peers were inferred from their times."),
        column("lacks_peers", BOOL, "Some calls have peers that were not recorded."),
        column("slow_link_ms", DOUBLE, "What slow links cost a step, once the stragglers are fixed."),
        column("communication_ms", DOUBLE, "What all transfers cost after that."),
        column("bubble_ms", DOUBLE, "What a pipeline's stages still wait after that."),
        column(
            "savings",
            pa.list_(pa.struct([("kind", TEXT), ("ms", DOUBLE)])),
            "What fixing each kind of finding by itself would save.",
        ),
        column("stragglers", pa.list_(pa.struct(_STRAGGLER)), "The hosts that cost time."),
        column("transfer", pa.struct(_TRANSFER), "The op whose transfers are waited for longest."),
        column(
            "link",
            pa.struct([*_TRANSFER, ("hosts", pa.list_(TEXT)), ("factor", DOUBLE)]),
            "The op that is slowest against its peers, with the hosts and how many times slower it is.",
        ),
    ),
)

CALL_WAITS = Table(
    "podlake_call_waits",
    "One row per collective, send or receive of a replayed step.",
    (
        PROFILE_ID,
        EVENT_ID,
        column("waiting_ns", INT64, "From its start until the last peer that it needed had arrived."),
        column("transfer_ns", INT64, "From then until the data was there."),
        column("peers", INT32, "Number of other devices' calls that it was matched with."),
        column("is_inferred", BOOL, "The trace does not say who its peers are."),
        column("awaited_profile_id", TEXT, "The profile of the peer that arrived last, if it waited for one."),
    ),
    per_profile=True,
)

HOST_DELAYS = Table(
    "podlake_host_delays",
    "One row per replayed step and host. It is not stored, but goes into `podlake_straggler_steps`.",
    (
        PROFILE_ID,
        ALIGNED_INDEX,
        column("device", TEXT, "The host's device that worked the most beyond its typical peer."),
        column("is_blamed", BOOL, "That was over 5% of a step, and the host had no slack for it."),
        column("is_one_device", BOOL, "Its other devices were not slow."),
        column("lost_ms", DOUBLE, "Its share of what all the stragglers cost the step."),
        column("extra_compute_ms", DOUBLE, "How much longer it computed than the typical device."),
        column("extra_input_ms", DOUBLE, "How much longer it waited for input."),
        column("extra_host_ms", DOUBLE, "The rest of its extra work."),
    ),
)

PATH_PARTS = Table(
    "podlake_path_parts",
    "One row per part of a capture's critical path: of a stretch of work, or a transfer.",
    (
        column("position", INT64, "Orders the parts."),
        PROFILE_ID,
        ALIGNED_INDEX,
        column("device", TEXT, "The device, or `CPU` on a host without one."),
        column("start_ps", INT64, "Start, from the profile's start."),
        column("duration_ps", INT64, "Its length."),
        column("stretch_id", INT32, "For work, the profile's stretch that it lies in."),
        column("event_id", INT64, "For a transfer, its call."),
        column("op", TEXT, "For a transfer, its op."),
    ),
    per_profile=True,
)
