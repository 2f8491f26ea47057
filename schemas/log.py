"""The records of the commit log, which say what the lake holds."""

from datetime import UTC, datetime

import pyarrow as pa

from podlake.schemas.table import BOOL, INT32, INT64, TEXT, Table, column

VERSION_ID = column("version_id", INT64, "The profile version that wrote the row.")
BATCH_ID = column("batch_id", INT64, "The batch whose files hold the version's small tables.")
RUN_ID = column("run_id", TEXT, "Identifies the run; a hash of its folder's canonical URI.")
SEQUENCE = column("sequence", INT64, "Orders the records: one more than the greatest that the writer saw in the log.")

PROFILES = Table(
    "profiles",
    "One row per version of a profile. Of a profile's rows, one is live.",
    (
        column("profile_id", TEXT, "Identifies the profile; a hash of its folder's URI and its host."),
        column("generation", INT64, "Orders the states of the source file; a later one is larger."),
        column("analysis_version", INT32, "The version of podlake's analysis that read the file."),
        VERSION_ID,
        column("revision", INT32, "Orders rewrites of one version's files; 0 as ingested."),
        BATCH_ID,
        column("own_tables", pa.list_(TEXT), "Tables with a file for this version alone."),
        column("batch_tables", pa.list_(TEXT), "Tables with rows of this version in its batch's files."),
        column("batch_bytes", INT64, "Size in memory of the version's rows in its batch's files."),
        column("events_dropped_at", pa.timestamp("us"), "When `podlake compact` dropped the raw events, in UTC."),
        column("loader_patterns", pa.list_(TEXT), "The `--loader` patterns that the file was analysed with."),
        column("ingest_id", TEXT, "The ingest that wrote the version."),
        column("ingested_at", pa.timestamp("us"), "When the file was read, in UTC."),
        RUN_ID,
        column("run_uri", TEXT, "The run's folder."),
        column("run_name", TEXT, "The run's path below the source of its first ingest."),
        column("folder", TEXT, "The file's folder below `plugins/profile/`, or else its folder's name."),
        column("host", TEXT, "The file's name without its suffixes."),
        column("uri", TEXT, "The file that was read."),
        column("size_bytes", INT64, "Size of the file as stored."),
        column("fingerprint", TEXT, "Changes when the source file does."),
        column("status", TEXT, "`ok`; `partial` if data is known to be missing; or `rejected`."),
        column("retry", BOOL, "The next ingest reads the file again even if it is unchanged."),
        column("crashed", BOOL, "Reading the file killed the process or timed out, so `--recompute` tries it again."),
        column("recorded_host", TEXT, "The host name inside the file, which may be missing or shared."),
        column("hardware", TEXT, "`CPU`, `GPU`, `TPU`, or another family of devices, such as `MTIA`, `NPU` or `XPU`."),
        column("device_type", TEXT, "Model of the accelerators, or `CPU`."),
        column("devices", INT32, "Number of accelerators. A TPU's TensorCores count, its SparseCores do not."),
        column("start_time_ns", INT64, "Wall-clock time of picosecond 0, from the Unix epoch, if recorded."),
        column("span_ps", INT64, "Length of the recording."),
        column("events", INT64, "Number of recorded events."),
        column(
            "tool_versions",
            TEXT,
            "A JSON object with the version of each tool: 0 for rows of an older analysis, -1 if it failed, and -2 "
            "if its rows went when the file changed.",
        ),
        column("content_hash", TEXT, "The SHA-256 of the file's content, decompressed; its first 32 digits."),
        column("lost_tables", pa.list_(TEXT), "Tables whose damaged files were set aside; an ingest redoes them."),
        column("profiler", TEXT, "`pytorch` for PyTorch's own profiler; `xla` for that of TensorFlow and JAX."),
        column("rank", INT64, "The process's global rank in a distributed PyTorch job."),
        column("world_size", INT64, "The number of that job's ranks."),
        column("bad_uri", TEXT, "The source file, if it was emptied or damaged after these rows were read from it."),
        column("bad_fingerprint", TEXT, "That of the bad file; NULL if every ingest tries it again."),
        column("bad_code", TEXT, "The code of the bad file's problem."),
        column("bad_message", TEXT, "What is wrong with the bad file."),
        column("bad_ingest_id", TEXT, "The ingest that found the bad file."),
        column("process_id", INT64, "The id of the process that wrote a PyTorch trace."),
        column("first_step", INT64, "The least of the user's step numbers, if the steps bear any."),
        column("last_step", INT64, "The greatest of them."),
        column("part", TEXT, "The rank's label, if the file was merged from the traces of several ranks."),
        column("part_of", INT64, "For each further rank of such a file, the `version_id` of its first."),
        column("is_export", BOOL, "`podlake trace` wrote the file, so it is no profile and no view shows it."),
        column("expired_from", TEXT, "If the profile has expired, `RUN_ID/CAPTURE` as it was then; no view shows it."),
    ),
)

LABELS = Table(
    "labels",
    "One row per label given to a run. Of `--label`, each key's latest holds; after that, the latest `labels.json`.",
    (
        RUN_ID,
        column("key", TEXT, "The label's name. In the log, NULL stands for a `labels.json` that has none."),
        column("value", TEXT, "The label's value."),
        column("labelled_at", pa.timestamp("us"), "When the label was given, in UTC."),
        column("fingerprint", TEXT, "Of the `labels.json` that gave the label; NULL for `--label`."),
        SEQUENCE,
    ),
)

REMOVALS = Table(
    "removals",
    "One row per removal of a run's folder, or undoing of one. The latest for each folder holds.",
    (
        RUN_ID,
        column("run", TEXT, "The run's name when it was removed."),
        column("removed", BOOL, "False if this undoes a removal."),
        column("decided_at", pa.timestamp("us"), "When the command ran, in UTC."),
        SEQUENCE,
        column("joined_id", TEXT, "The `run_id` of the whole, if the folder was removed with others as one run."),
        column("later_folders", TEXT, "A regular expression for the URIs of further folders of that run."),
    ),
)

JSON_FILES = Table(
    "podlake_json_files",
    "One row per version of a JSON file whose start an ingest has read, since its name did not say what it is.",
    (
        column("uri", TEXT, "The file."),
        column("fingerprint", TEXT, "Changes when the file does."),
        column("generation", INT64, "Orders the states of the file; a later one is larger."),
        column("is_trace", BOOL, "It is a trace of PyTorch's profiler."),
    ),
)

ACCEPTANCES = Table(
    "podlake_acceptances",
    "One row per profile of a capture that `podlake check --accept` has made its run's baseline.",
    (
        RUN_ID,
        column("profile_id", TEXT, "The profile, whose id stays even if its capture or its run is renamed."),
        column("was_read", BOOL, "False if its file was rejected, so that a good file in its place is still judged."),
        column("decided_at", pa.timestamp("us"), "When the command ran, in UTC."),
    ),
)

NOTICES = Table(
    "podlake_notices",
    "One row per alert, or end of one, that `podlake check --notify` has delivered. The latest for each id holds.",
    (
        column("notice_id", TEXT, "Identifies the alert and its recipient."),
        RUN_ID,
        column("recipient", TEXT, "A short, slow hash of the URL that it went to, and of any `--baseline`."),
        column("alert", TEXT, "The alert's kind, with the `finding_id` of a finding."),
        column("capture", TEXT, "The capture that showed it."),
        column("message", TEXT, "What it said."),
        column("is_open", BOOL, "False if this is its end."),
        column("sent_at", pa.timestamp("us"), "When it was delivered, in UTC."),
        SEQUENCE,
    ),
)

TABLES = (PROFILES, LABELS, REMOVALS, JSON_FILES, ACCEPTANCES, NOTICES)


def now() -> datetime:
    """As the log keeps times: in UTC, without a zone."""
    return datetime.now(UTC).replace(tzinfo=None)
