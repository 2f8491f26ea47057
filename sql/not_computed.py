"""Says which tools a profile lacks, or has only in an older version."""

from __future__ import annotations

import functools
import logging

import pyarrow as pa

from podlake.schemas.tools import ANALYSIS_VERSION, BUILT_IN, FAILED, MISSING, read_versions

_log = logging.getLogger(__name__)

COLUMNS = {
    "missing_tools": "The tools that have no rows for the profile.",
    "not_computed": "What is missing or outdated and how to mend it, in a sentence; NULL if nothing is.",
}


def with_missing_tools(profiles: pa.Table) -> pa.Table:
    """The live profiles with the `COLUMNS` above added. A rejected profile lacks nothing."""
    described = zip(
        *(profiles[name].to_pylist() for name in ("status", "analysis_version", "tool_versions")), strict=True
    )
    found = [([], None) if status == "rejected" else _compare(*versions) for status, *versions in described]
    missing = pa.array([names for names, _ in found], pa.list_(pa.string()))
    return profiles.append_column("missing_tools", missing).append_column(
        "not_computed", pa.array([message for _, message in found], pa.string())
    )


@functools.cache
def _compare(analysis_version: int, tool_versions: str) -> tuple[list[str], str | None]:
    """The tools that a record lacks, and the message about those and any older ones. One that failed has its own."""
    held = dict.fromkeys(BUILT_IN, MISSING) | read_versions(tool_versions)
    missing = [name for name, version in held.items() if version == MISSING]
    older = [name for name, output in BUILT_IN.items() if FAILED < held[name] < output.version]
    faults = []
    if analysis_version < ANALYSIS_VERSION:
        faults.append("an older podlake analysed the file, so some answers are missing or less exact")
    else:
        faults += [f"these tools have not run on the file: {', '.join(missing)}"] if missing else []
        faults += [f"these tools' rows are from an older analysis: {', '.join(older)}"] if older else []
    remedy = "run `podlake ingest --recompute` on its source"
    if set(missing) - BUILT_IN.keys():
        remedy += ", or for tools of your own `ingest(..., tools=..., recompute=True)`"
    return missing, "; ".join([*faults, remedy]) if faults else None


def warn(profiles: pa.Table) -> None:
    """Log one warning if any of these profiles lacks something, so that no command answers from them unawares."""
    if count := len(profiles) - profiles["not_computed"].null_count:
        _log.warning(
            "not_computed: %s of %s profiles lack a tool or have an older analysis; see `podlake show problems`, "
            "and run `podlake ingest --recompute SOURCE`",
            f"{count:,}",
            f"{len(profiles):,}",
        )
