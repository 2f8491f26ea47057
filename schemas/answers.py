"""What the second stage stores for a capture: a record in a log of its own, and the tables that `sql/build/` fills."""

import pyarrow as pa

from podlake.schemas import capture_sums, replays, serving
from podlake.schemas.events import STEP_INDEX
from podlake.schemas.log import BATCH_ID, RUN_ID
from podlake.schemas.replays import ALIGNED_INDEX, PROFILE_ID
from podlake.schemas.table import BOOL, DOUBLE, INT32, INT64, TEXT, Table, column
from podlake.schemas.wall import PHASE

# Raise this when the stage gives something else for the same profiles. The next ingest then works them out again.
ANSWERS_VERSION = 2

ANSWERS = Table(
    "answers",
    "One row per version of a capture's answers. It counts only while its `inputs` are the capture's live ones.",
    (
        column("version_id", INT64, "Identifies this version. Its rows bear it."),
        RUN_ID,
        column("inputs", TEXT, "A hash of the capture's run, its profiles' versions and hosts, and its peak labels."),
        column("answers_version", INT32, "The version of podlake's second stage."),
        column("revision", INT32, "Orders rewrites of this version's files; 0 as first written."),
        BATCH_ID,
        column("own_tables", pa.list_(TEXT), "Tables with a file for this version alone."),
        column("batch_tables", pa.list_(TEXT), "Tables with rows of this version in its batch's files."),
        column("batch_bytes", INT64, "Size in memory of the version's rows in its batch's files."),
        column("is_lost", BOOL, "A file of it was damaged, so it no longer counts."),
    ),
)


def _numbers(**docs: str) -> list[pa.Field]:
    """Columns of doubles, each with its description."""
    return [column(name, DOUBLE, doc) for name, doc in docs.items()]


_HOST = (column("host", TEXT, "The file's name without its suffixes."), PROFILE_ID)
_STEP = (
    column("step", INT64, "The user's number for the step, or else its position on the host with the most steps."),
    ALIGNED_INDEX,
    column("aligned_by", TEXT, "How the host was matched: `step_number`, `collectives`, `wall_clock` or `position`."),
    STEP_INDEX,
)
_PERIOD = (
    column("period_ms", DOUBLE, "The step's wall time, with its share of the time between steps."),
    column("is_warmup", BOOL, "It is a first step, and it and all before it compile or are far slower than the rest."),
    column("is_steady", BOOL, "It counts for `steady_period_ms`: it is no warm-up, and all of it was recorded."),
)
# A column for each phase of wall time but `compute` and `host`.
_PHASES = _numbers(
    collective_ms="Wall time in collectives, waiting included, that no compute hides.",
    device_to_device_ms="Wall time in copies within or between devices.",
    offload_ms="Wall time in a program's copies to and from host memory, and in an optimizer on the CPU.",
    output_ms="Wall time in copies of results to the host.",
    input_ms="Wall time spent waiting for input or copying it to the device, in the step or before it.",
    checkpoint_ms="Wall time spent saving the model.",
    eval_ms="Wall time spent evaluating it.",
    gc_ms="Wall time in Python's garbage collector.",
    compile_ms="Wall time spent tracing and compiling.",
    eager_ms="Wall time spent dispatching single ops.",
    sync_ms="Wall time in which a GPU waits for its host to catch up after that has read a result.",
    kernel_launch_ms="Wall time in which the framework dispatches work: the phase `launch`.",
    other_ms="Wall time that nothing recorded explains.",
)
_COMPUTE_AND_HOST = _numbers(
    compute_ms="Wall time in kernels and XLA ops on the device; on a host without one, in its ops.",
    host_ms="Wall time in other code of the user's, while no device work hides it.",
)
_BY_PLACE = _numbers(
    device_compute_ms="Wall time in kernels and XLA ops on a device.",
    host_compute_ms="Wall time in other code of the user's; on a host without a device, in its ops too.",
    idle_ms="Wall time in which the device does nothing, whichever phase explains it. NULL on CPU.",
)
_CODE = (
    column(
        "function", TEXT, "The user's function that fills the most of the phase on the host, if it fills a quarter."
    ),
    column("source_line", TEXT, "Its file and line, for a Python function."),
    column("library_call", TEXT, "What that function calls there."),
)

ALIGNED_STEPS = Table("podlake_aligned_steps", "One row per host and step, with the pod's step.", (PROFILE_ID, *_STEP))

CLOCK_OFFSETS = Table(
    "podlake_clock_offsets",
    "One row per profile: how to put its events on one timeline with the rest of its capture.",
    (
        *_HOST,
        column("offset_ps", INT64, "Add this to the profile's times. It is 0 for the host that began first."),
        column(
            "method",
            TEXT,
            "`clock` if the wall clocks are all that is known, or agree with the collectives; `collectives` if those "
            "show a clock to be wrong or there is none; else `steps`, by the starts of shared steps; else `start`.",
        ),
    ),
)

PERIODS = Table(
    "podlake_periods",
    "One row per host and step, with its phases as a mean over devices. Without steps, one row for all the work.",
    (
        *_HOST,
        *_STEP,
        column("start_ps", INT64, "Start of the period, from the profile's start."),
        *_PERIOD,
        column("counts", BOOL, "The host is the job's own. Beside hosts with accelerators, one without is not."),
        column("step_ms", DOUBLE, "The time inside the step's marker and its work, on the slowest device."),
        *_COMPUTE_AND_HOST,
        *_PHASES,
        *_BY_PLACE,
    ),
)

DEVICE_PERIODS = Table(
    "podlake_device_periods",
    "One row per host, step and device, with its phases.",
    (
        *_HOST,
        column("device", TEXT, "The device, or `CPU` on a host that ran without one."),
        *_STEP,
        column("start_ps", INT64, "Start of the step on this device, from the profile's start."),
        column("sync_ps", INT64, "When the step's last collective ended, if it has one."),
        column("step_ms", DOUBLE, "The time inside the step's marker and its work."),
        column("is_sparse_core", BOOL, "The device is a SparseCore. It has no phases; `steps` has its parts."),
        *_PERIOD,
        *_COMPUTE_AND_HOST,
        *_PHASES,
    ),
)

WALL_TIME = Table(
    "podlake_wall_time",
    "One row per capture and phase of its wall time, after the warm-up.",
    (
        PHASE,
        *_numbers(
            ms_per_step="Time in the phase, as a mean over steps, hosts and devices; NULL without steps.",
            period_fraction="Its share of the wall time.",
            device_ms_per_step="The part in which the device is busy. In the rest, it waits for the host.",
            between_steps_ms_per_step="The part outside the steps' markers and their work.",
        ),
        *_CODE,
    ),
)

SUMMARIES = Table(
    "podlake_summaries",
    "One row for the capture, in which `profile_id` is NULL, and one for each of its profiles.",
    (
        PROFILE_ID,
        column("sparse_cores", INT64, "Number of TPU SparseCores."),
        column("steps", INT64, "Number of distinct steps; 0 if none was found, and NULL if that is unknown."),
        column("step_source", TEXT, "How the steps were found; see `steps.source`."),
        column("warmup_steps", INT64, "Number of first steps that compile, or are far slower than the rest."),
        column("steady_steps", INT64, "The steps that `steady_period_ms` is a mean of, on the host with the most."),
        *_numbers(
            step_ms="Mean step time over hosts and steps. A host's step lasts as long as on its slowest device.",
            step_median_ms="Median step time.",
            step_stddev_ms="Sample standard deviation of the step time.",
            step_min_ms="The shortest step.",
            step_max_ms="The longest step.",
            period_ms="Mean wall time per step, with the warm-up.",
            steady_period_ms="The job's pace: wall time per step after the warm-up, with all between the steps.",
            profiler_ms="The estimated part of it that the profiler itself causes; NULL with few host events.",
            spread_ms="Its variation from step to step, by the median deviation, which stalls do not widen.",
            hiccup_ms="What the slowest step adds to it by being slower than any other, for no known cause.",
        ),
        *_PHASES,
        *_BY_PLACE,
        *_numbers(
            infeed_ms="On TPU, a step's time in infeed ops.",
            outfeed_ms="On TPU, a step's time in outfeed ops.",
            barrier_ms="A step's time in which a TPU waits for its peers to start.",
            input_fraction="Share of wall time spent waiting for input, on the host where it is highest.",
            compute_16bit_fraction="Of the device compute whose type is known, the share on 16 bits or fewer.",
            device_idle_fraction="Share of the time between a device's first and last work in which it had none. "
            "Devices without steps are left out if others have some, and so is stray work far from the steps.",
            unrecorded_fraction="Share of wall time in which a GPU runs work that the recording lacks.",
            flops_utilization="The known FLOPs from the devices' first work to their last, against their peak.",
            costed_fraction="Share of the compute time whose FLOPs are known.",
            duty_cycle="On TPU, share of time when a chip was neither idle nor waiting on the host.",
            mxu_utilization="On TPU, matrix unit utilisation, 0 to 1, if the recorder measured it.",
            hbm_utilization="On TPU, memory bandwidth utilisation, 0 to 1, if the recorder measured it.",
            host_idle_fraction="Share of the host threads' time, from their first op to their last, without an op.",
            device_op_fraction="Share of op executions that ran on a device.",
            host_eager_fraction="Share of host op time that ran eagerly.",
            device_eager_fraction="Share of device op time that ran eagerly.",
            device_seconds="Time in and between steps, summed over devices, or over hosts without any. Without "
            "steps, the length of the recording.",
        ),
        column("stepping_devices", INT64, "The recorded devices that take steps; of a host without steps, all."),
        column("lacks_work", BOOL, "Much of what its GPUs did is not in the recording."),
        column("lacks_devices", BOOL, "It has devices, but none recorded any work."),
        column("is_unread", BOOL, "It has a device whose events podlake does not know."),
    ),
)

_METHOD = column(
    "method", TEXT, "`replay`; or `estimate` from the sum of each host's waits in a step, for the reason in `replays`."
)
_JUDGED = column("judged_fraction", DOUBLE, "The share that must reach the threshold for the row to show.")

STRAGGLER_STEPS = Table(
    "podlake_straggler_steps",
    "One row per aligned step and host, where two or more hosts recorded a collective in it, after the warm-up.",
    (
        *_HOST,
        *_STEP[:2],
        column("device", TEXT, "The host's device that worked the most beyond its peers."),
        column("hosts", INT64, "Number of hosts compared."),
        *_numbers(
            step_ms="Length of the step on the host where it is longest.",
            wait_ms="The time in collectives of the host's device that waited least.",
            typical_wait_ms="The median host's.",
        ),
        column("is_blamed", BOOL, "The host held the others up by 5% of the step or more."),
        column("is_one_device", BOOL, "The host's other devices waited for this one, as the other hosts did."),
        *_numbers(
            lost_ms="Its share of what the stragglers cost, spread over the steps in which it is blamed.",
            extra_compute_ms="How much longer it computed than the typical host.",
            extra_input_ms="How much longer it waited for input.",
            extra_host_ms="The rest of its delay.",
            period_ms="The step's wall time, as a mean over the hosts.",
        ),
        _METHOD,
    ),
)

STRAGGLERS = Table(
    "podlake_stragglers",
    "One row per host that held the others up, however little that cost.",
    (
        *_HOST,
        column("rank", INT64, "1 for the host that cost the most."),
        column("cause", TEXT, "What it did for longest beyond the typical host: `compute`, `input`, or else `host`."),
        column(
            "pattern",
            TEXT,
            "`persistent`; `rotating` if the blame moves among hosts; or else `intermittent`. "
            "`one_step` if the host was compared in only one, which shows no pattern.",
        ),
        column("device", TEXT, "The device, if it alone was slow."),
        *_numbers(
            share_of_steps="The share of its steps in which it held the others up, 0 to 1.",
            lost_ms_per_step="Its share of what fixing all the stragglers would save.",
            lost_fraction="That time against `steady_period_ms`.",
        ),
        column("steps", INT64, "Number of steps in which the host was compared."),
        column("blamed_steps", pa.list_(INT64), "Those in which it held the others up."),
        column(
            "alone_ms_per_step",
            DOUBLE,
            "What fixing only this host would save. NULL in an estimate, and beyond the worst few of a large pod.",
        ),
        _METHOD,
        _JUDGED,
    ),
)

FINDINGS = Table(
    "podlake_findings",
    "One row per way in which a capture loses time or nears a limit, however slightly.",
    (
        column("kind", TEXT, "One of `finding_kinds`."),
        column("host", TEXT, "The host to look at; NULL if all are alike, or if the straggler rotates."),
        *_numbers(
            lost_ms_per_step="The most that fixing it could save; NULL without steps, and for `memory`.",
            lost_fraction="That time against `steady_period_ms`; without steps, its share of the recorded work.",
        ),
        column("is_estimate", BOOL, "The time rests on an assumed speed-up, not on a measured wait."),
        column("op_name", TEXT, "The op, iterator, function or call that is most to blame."),
        column("iterator", TEXT, "The tf.data iterator that is most to blame."),
        column("source_line", TEXT, "The file and line of `op_name`, where it is recorded."),
        column("steps", pa.list_(INT64), "The steps in which it shows."),
        column("evidence", TEXT, "What was seen, in a sentence, with the user's function where one is known."),
        column("advice", TEXT, "What to try first."),
        column("title", TEXT, "The kind as people read it."),
        column(
            "subject", TEXT, "The thing to change: a function, a layer, an op with its shapes, a host or a transfer."
        ),
        column(
            "confidence",
            TEXT,
            "`high` if the loss is measured and its cause named; `medium` if it is estimated, or rests on one or two "
            "steps, or its code is unknown; `low` if the recording itself may have caused it.",
        ),
        column(
            "predicted_step_ms",
            DOUBLE,
            "The wall time per step after fixing this and nothing else, as `podlake whatif --without` gives it. A "
            "replay can show that less than `lost_ms_per_step` is saved. NULL where `whatif` declines.",
        ),
        column("threshold", TEXT, "The column of `thresholds` that `judged_fraction` is held against."),
        _JUDGED,
        column("fragmentation", DOUBLE, "For `memory`, what must reach `thresholds.fragmentation` too."),
    ),
)

TABLES = (
    *(ALIGNED_STEPS, CLOCK_OFFSETS, PERIODS, DEVICE_PERIODS, WALL_TIME, SUMMARIES),
    *(STRAGGLER_STEPS, STRAGGLERS, FINDINGS, replays.REPLAYS, replays.CALL_WAITS, replays.PATH_PARTS),
    *capture_sums.TABLES,
    *serving.ANSWERED,
)
