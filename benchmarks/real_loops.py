"""Records real training loops on the CPU, and holds podlake's answers against each job's own clock.

    python benchmarks/real_loops.py LOGDIR [--python PYTHON] [--family FAMILY] [--only loops|libraries]

A plain loop with a planted fault is recorded again after following the advice. A job under a library is also asked for
the name of the user's function. Takes that LOGDIR holds are not repeated. Run it on a quiet machine; it takes about
half an hour.
"""

from __future__ import annotations

import argparse
import json
import re
import statistics
import subprocess
import tempfile
from pathlib import Path

from library_jobs import LIBRARY_JOBS
from peers import frameworks_python

from podlake.pipelines import ingest
from podlake.sql import connect

# Family, model, fault and flags, with the first finding to expect. Python that is not traced can only be `host`.
JOBS = {
    "jax convnet none marked traced": None,
    "jax encoder none": None,
    "jax nnx ahead traced": None,
    "jax encoder ahead marked": None,
    "jax convnet hidden_loader marked traced": None,
    "jax encoder prefetched traced": None,
    "jax nnx accumulation traced": None,
    "jax convnet accumulation": None,
    "keras jax none traced": None,
    "keras tensorflow none": None,
    "tensorflow large none marked": None,
    "tensorflow large prefetched": None,
    "jax convnet iterator marked traced": "input",
    "jax encoder generator traced": "input",
    "jax nnx generator marked traced": "input",
    "jax encoder one_thread marked traced": "input",
    "jax convnet grain": "input",
    "jax nnx savez traced": "checkpoint",
    "jax encoder msgpack marked traced": "checkpoint",
    "jax convnet orbax marked traced": "checkpoint",
    "jax convnet savez marked": "host",
    "jax encoder validation marked traced": "eval",
    "jax convnet validation": "eval",
    "jax nnx collect marked traced": "gc",
    "jax encoder dashboard traced": "host",
    "jax convnet ragged marked": "compile",
    "jax plain eager traced": "eager",
    "keras jax py_dataset traced": "input",
    "keras jax callback traced": "host",
    "keras jax model_checkpoint traced": "checkpoint",
    "keras jax validation traced": "eval",
    "keras tensorflow py_dataset": "input",
    "keras tensorflow validation": "eval",
    "tensorflow large map": "input",
    "tensorflow large save marked": "checkpoint",
    "tensorflow large validation": "eval",
    "tensorflow large retrace marked": "compile",
    "tensorflow large dashboard marked": "host",
    "tensorflow small eager marked": "eager",
    "torch convnet none marked traced": None,
    "torch encoder none": None,
    "torch encoder serving": None,
    "torch convnet data_loader": "input",
    "torch encoder data_loader marked traced": "input",
    "torch convnet save traced": "checkpoint",
    "torch encoder save marked": "host",
    "torch convnet validation marked": "eval",
    "torch encoder validation traced": "eval",
    "torch encoder dashboard marked traced": "host",
    "torch convnet ragged marked": "compile",
}
_ANSWERS = "SELECT steady_period_ms, bottleneck, lost_ms_per_step FROM fleet WHERE run = ?"
_WORDS = "SELECT COLUMNS('^(subject|evidence)$') FROM bottlenecks WHERE run = ? AND kind = ? ORDER BY rank"


def record(python: Path, logs: Path, job: str) -> tuple[str, float]:
    """Record a take unless it is there, and give its run's name and its own wall time per step."""
    folder = logs / job.replace(" ", "-")
    if not (folder / "clock.json").exists():
        script = Path(__file__).with_name("real_jobs") / "record.py"
        done = subprocess.run([python, script, folder, *job.split()], capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"{job} failed:\n{done.stderr[-2000:]}")
    return folder.name, json.loads((folder / "clock.json").read_text())["wall_ms"]


def score_libraries(python: Path, logs: Path, family: str | None) -> None:
    """Print whether each job under a library has its cause first, and whether that finding names its function."""
    jobs = {job: planted for job, planted in LIBRARY_JOBS.items() if family in (None, job.split()[0])}
    takes = {job: record(python, logs, job) for job in jobs}
    causes, named, alarms, errors = [], [], [], []
    print(f"{'job':42} {'clock ms':>8} {'error':>7}  {'planted':16} {'found':10} named")
    with tempfile.TemporaryDirectory() as lake:
        ingest(logs, lake)
        database = connect(lake, views=["fleet", "bottlenecks"])
        for job, (kinds, names) in jobs.items():
            run, clock = takes[job]
            period, found, _ = database.execute(_ANSWERS, [run]).fetchall()[0]
            words = str(database.execute(_WORDS, [run, found]).fetchone())
            errors.append((period or 0) / clock - 1)
            causes += [found in kinds] if kinds else []
            alarms += [] if kinds else [found is not None]
            named += [any(re.search(rf"\b{name}\b", words) for name in names)] if names else []
            line = f"{job:42} {clock:8.1f} {errors[-1]:+7.1%}  {'|'.join(kinds) or '-':16} {found or '-':10}"
            print(line, ("yes" if named[-1] else "no") if names else "-")
    print(f"\nStep time within 5%: {sum(abs(error) <= 0.05 for error in errors)} of {len(errors)}")
    print(f"Cause first: {sum(causes)} of {len(causes)}")
    print(f"Function named: {sum(named)} of {len(named)}")
    print(f"Healthy with a finding: {sum(alarms)} of {len(alarms)}")


def score_loops(python: Path, logs: Path, family: str | None) -> None:
    """Print whether each plain loop has its cause first, and how much of the promised saving its fix brings."""
    jobs = {job: kind for job, kind in JOBS.items() if family in (None, job.split()[0])}
    names = [*jobs, *(f"{job} fixed" for job, kind in jobs.items() if kind)]
    takes = {job: record(python, logs, job) for job in sorted(names)}
    with tempfile.TemporaryDirectory() as lake:
        ingest(logs, lake)
        database = connect(lake, views=["fleet"])
        database.execute("CREATE TABLE answers AS FROM fleet; CREATE OR REPLACE VIEW fleet AS FROM answers")
        answers = {job: database.execute(_ANSWERS, [run]).fetchall()[0] for job, (run, _) in takes.items()}

    errors = {job: (answers[job][0] or 0) / clock - 1 for job, (_, clock) in takes.items()}
    misses = {}
    print(f"{'job':42} {'clock ms':>8} {'error':>7}  {'planted':10} {'found':10} {'promised':>8} {'saved':>7}")
    for job, planted in jobs.items():
        (_, found, promised), clock = answers[job], takes[job][1]
        line = f"{job:42} {clock:8.1f} {errors[job]:+7.1%}  {planted or '-':10} {found or '-':10}"
        if planted and promised:
            saved = clock - takes[f"{job} fixed"][1]
            misses[job] = abs(saved / promised - 1)
            line += f" {promised:8.1f} {saved:7.1f}"
        print(line)
    faulty = [job for job, planted in jobs.items() if planted]
    wrong_times = {job: f"{error:+.1%}" for job, error in errors.items() if abs(error) > 0.05}
    print(f"\nStep time within 5%: {len(errors) - len(wrong_times)} of {len(errors)} takes. Others: {wrong_times}")
    print(f"Median error of the step time: {statistics.median(map(abs, errors.values())):.1%}")
    print(f"First finding right: {sum(answers[job][1] == jobs[job] for job in faulty)} of {len(faulty)}")
    alarms = [bool(answers[job][1]) for job, planted in jobs.items() if not planted]
    print(f"Healthy with a finding: {sum(alarms)} of {len(alarms)}")
    print(f"Saving against the promise: off by {statistics.median(misses.values()):.1%} in the median")
    print(f"Within 15%: {sum(miss <= 0.15 for miss in misses.values())} of {len(misses)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("logs", type=Path)
    parser.add_argument("--python", type=Path, help="one with the frameworks; by default, one is installed")
    parser.add_argument("--family", help="only the jobs of one, such as `torch`")
    parser.add_argument("--only", choices=["loops", "libraries"], help="the plain loops, or the jobs under libraries")
    args = parser.parse_args()
    python = args.python or frameworks_python()
    for name, jobs, score in (("loops", JOBS, score_loops), ("libraries", LIBRARY_JOBS, score_libraries)):
        if args.only in (None, name) and args.family in (None, *(job.split()[0] for job in jobs)):
            score(python, args.logs, args.family)


if __name__ == "__main__":
    main()
