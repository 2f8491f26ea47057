"""Holds `whatif --balance` and `stragglers` against the three real GPU jobs of ByteDance's study of stragglers.

python benchmarks/straggler_paper.py [FOLDER] [--keep DIR]

FOLDER has the `trace-*.parquet` and `result-*.json` of "Understanding Stragglers in Large Model Training Using What-if
Analysis" (OSDI 2025). Its op timings are written as PyTorch traces, with the sampled steps end to end.
"""

from __future__ import annotations

import argparse
import json
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from podlake.pipelines import ingest, whatif
from podlake.sql import connect

# The hosts that the paper blames, by how their names start. In SE it is another in every step.
CULPRITS = {"ST": "stage3-", "AR": "stage0-replica0", "SE": None}
_TOLERANCE, _MOST_CLEARED = 0.05, 0.1

Row = dict[str, Any]


def _collective(row: Row, stages: int, replicas: int) -> Row | None:
    """What NCCL would say of an op; None if it only computes, or has no peer among the traced ranks."""
    stage, first = row["stage"], row["dp_rank"] * stages
    way, _, half = row["optype"].partition("-")
    if half in ("send", "recv"):
        peer = first + stage + (1 if (way == "forward") == (half == "send") else -1)
        return {"Collective name": half, "Dst Rank" if half == "send" else "Src Rank": peer}
    same_stage = list(range(stage, stages * replicas, stages))
    name, ranks = {
        "params-all-gather": ("allgather", same_stage),
        "grads-reduce-scatter": ("reduce_scatter", same_stage),
        "embedding-grads-all-reduce": ("allreduce", [first, first + stages - 1]),
        "optimizer-clip-main-grad": ("allreduce", list(range(stages * replicas))),
    }.get(row["optype"], (None, None))
    return name and {"Collective name": name, "Process Group Name": row["optype"], "Process Group Ranks": str(ranks)}


def _events(rows: list[Row], spans: dict[int, tuple[float, ...]], stages: int, replicas: int) -> Iterator[Row]:
    """One rank's events. `spans` has each step's shift, start and end, in seconds."""

    def event(category: str, name: str, start: float, length: float, pid: int, tid: int, **args: Any) -> Row:
        times = {"ts": round(1e6 * start, 3), "dur": round(1e6 * length, 3)}
        return {"ph": "X", "cat": category, "name": name, "pid": pid, "tid": tid, **times, "args": args}

    for step, (_, start, end) in spans.items():
        yield event("user_annotation", f"ProfilerStep#{step}", start, end - start, 100, 100)
    for number, row in enumerate(rows, 1):
        shift, start, _ = spans[row["step"]]
        told = _collective(row, stages, replicas)
        stream = 7 if not told else 9 if told["Collective name"] == "send" else 8
        name = f"ncclDevKernel_{told['Collective name']}" if told else row["optype"]
        link = {"correlation": number, "device": 0, "stream": stream, **(told or {})}
        yield event("cuda_runtime", "cudaLaunchKernel", start + 1e-6, 0, 100, 100, correlation=number)
        yield event("kernel", name, row["start_ts"] + shift, row["duration"], 0, stream, **link)


def write_job(table: Path, folder: Path) -> None:
    """Write a trace for each stage and replica of a job."""
    rows = pq.read_table(table).sort_by([("step", "ascending"), ("start_ts", "ascending")]).to_pylist()
    stages, replicas = (1 + max(row[name] for row in rows) for name in ("stage", "dp_rank"))
    by_step, by_rank = defaultdict(list), defaultdict(list)
    for row in (row for row in rows if row["duration"] > 0):
        by_step[row["step"]].append(row)
        by_rank[row["dp_rank"], row["stage"]].append(row)
    spans, now = {}, 1.0
    for step, ops in by_step.items():
        start, end = min(op["start_ts"] for op in ops), max(op["start_ts"] + op["duration"] for op in ops)
        spans[step], now = (now - start + 1e-5, now, now + end - start + 2e-5), now + end - start + 2e-5
    folder.mkdir(parents=True, exist_ok=True)
    for (replica, stage), own in by_rank.items():
        trace = {
            "schemaVersion": 1,
            "deviceProperties": [{"id": 0, "name": "GPU"}],
            "distributedInfo": {"backend": "nccl", "rank": replica * stages + stage, "world_size": stages * replicas},
            "traceEvents": list(_events(own, spans, stages, replicas)),
        }
        (folder / f"stage{stage}-replica{replica}.pt.trace.json").write_text(json.dumps(trace))


def score(source: Path, work: Path, jobs: tuple[str, ...] = tuple(CULPRITS)) -> bool:
    """Print a row for each job, and say whether all meet the goals."""
    for job in jobs:
        if not (work / "logs" / job).exists():
            write_job(source / f"trace-{job}.parquet", work / "logs" / job)
    ingest(work / "logs", work / "lake")
    database, is_good = connect(work / "lake", views=["stragglers"]), True
    print("| Job | Paper's slowdown | podlake's | First straggler | Blame on the hosts that the paper clears |")
    print("|---|---:|---:|---|---:|")
    for job in jobs:
        published = json.loads((source / f"result-{job}.json").read_text())["blocking_slowdown"]
        found = whatif(job, work / "lake", balance=True)
        if found.predicted_ms is None:
            sys.exit(f"{job}: {found.reason}")
        slowdown, culprit = found.recorded_ms / found.predicted_ms, CULPRITS[job]
        query = "SELECT host, pattern, lost_ms_per_step FROM stragglers WHERE run = ? ORDER BY rank"
        hosts = database.execute(query, [job]).fetchall()
        if not hosts:
            sys.exit(f"{job}: no straggler was found")
        cleared = culprit and sum(lost for host, _, lost in hosts if not host.startswith(culprit))
        share = culprit and cleared / sum(lost for *_, lost in hosts)
        first = hosts[0][0] if hosts[0][1] != "rotating" else f"rotating among {len(hosts)}"
        print(f"| {job} | {published:.3f} | {slowdown:.3f} | {first} | {f'{share:.1%}' if culprit else ''} |")
        is_good &= abs(slowdown / published - 1) <= _TOLERANCE and first.startswith(culprit or "rotating")
        is_good &= not culprit or share < _MOST_CLEARED
    return is_good


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parents[2] / "shared/straggler-paper")
    parser.add_argument("--keep", type=Path, help="keep the traces and the lake here")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        return int(not score(args.folder, args.keep or Path(scratch)))


if __name__ == "__main__":
    sys.exit(main())
