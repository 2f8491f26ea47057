"""The tables of what `podlake_recorder` adds to a trace."""

from podlake.schemas.table import DOUBLE, INT64, TEXT, Table, column

JOB_CLOCKS = Table(
    "podlake_job_clocks",
    "One row per profile that podlake's recorder took: the job's own clock while the profiler was off.",
    (
        column("unprofiled_step_ms", DOUBLE, "Wall time per step just before the recording; NULL if none was timed."),
        column("long_run_step_ms", DOUBLE, "The mean of all steps since the recording before, with their stalls."),
        column("long_run_steps", INT64, "Number of those steps."),
    ),
)

RECORDED_LABELS = Table(
    "podlake_recorded_labels",
    "One row per label that podlake's recorder put into a profile.",
    (column("name", TEXT, "The label's name."), column("value", TEXT, "Its value, with `***` for any secret.")),
)

HELD_MEMORY = Table(
    "podlake_held_memory",
    "One row per device and category: the memory that podlake's recorder found in use between two steps.",
    (
        column("device", TEXT, "The device, or `CPU`."),
        column(
            "category", TEXT, "`parameters`, `gradients`, `optimizer`, or `unknown` for the rest of what is in use."
        ),
        column("bytes", INT64, "Its size."),
    ),
)
