"""Reports work as Beam's metrics. These work only on a runner's own threads, so counting is a step of its own."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from apache_beam.metrics import Metrics

from podlake.transforms.tools.tool import ToolRun
from podlake.transforms.write.profiles import Written


def count_profile(written: Written | None) -> Iterator[Written]:
    """Count a profile and its tools, and pass it on unless it was postponed, with any further ranks of its file."""
    if written is None:
        Metrics.counter("podlake", "postponed").inc()
        return
    record = written.record
    amounts = {"files": 1, "bytes": record["size_bytes"], "events": record.get("events") or 0}
    amounts |= {status: int(record["status"] == status) for status in ("partial", "rejected")}
    for name, amount in amounts.items():
        Metrics.counter("podlake", name).inc(amount)
    for run in written.tool_runs:
        count_tool(run)
    yield replace(written, further=())
    yield from written.further


def count_tool(run: ToolRun) -> None:
    """Add one run of a tool to the distribution `NAME_us` and the counter `NAME_failures`."""
    Metrics.distribution("podlake.tools", f"{run.tool}_us").update(round(run.seconds * 1e6))
    Metrics.counter("podlake.tools", f"{run.tool}_failures").inc(int(run.problem is not None))
