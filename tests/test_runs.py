"""Which of PyTorch's traces are one run and one capture. Most cases need only the traces' records."""

import json
import random
from collections import defaultdict
from datetime import timedelta

import pyarrow.parquet as pq
import pytest
import ranks
from conftest import ask
from traces import write

from podlake.cli.main import main
from podlake.lake import Lake
from podlake.lake.layout import write_marker
from podlake.lake.log import answers, catalog
from podlake.lake.log.identity import digest
from podlake.pipelines import compact, ingest, migrate, remove, verify
from podlake.report.trace import write_trace
from podlake.schemas import log
from podlake.sql import connect, current
from podlake.sql.captures import find_capture
from podlake.transforms.discover.listing import list_around

DAY = 86400


def trace(path, rank=None, world=None, step=0, at=0, pid=None, seconds=1):
    """The record of a trace of the three steps from `step`, recorded `at` some second."""
    folder, _, host = path.rpartition("/")
    place = {"run_id": digest(f"/logs/{folder}"), "run_uri": f"/logs/{folder}", "run_name": folder}
    file = {"profile_id": digest(f"{path}{at}"), "uri": f"/logs/{path}.{at}", "folder": folder.split("/")[-1]}
    steps = {} if step is None else {"first_step": step, "last_step": step + 2}
    start = None if at is None else round((1_790_000_000 + at) * 1e9)
    job = {"rank": rank, "world_size": world, "process_id": pid or 100 + (rank or 0), "profiler": "pytorch"}
    return (
        place
        | file
        | steps
        | job
        | {"host": host, "status": "ok", "start_time_ns": start, "span_ps": int(seconds * 1e12)}
    )


def job(path, world=2, ranks=None, **facts):
    return [trace(path.format(r=r, node=r // 2, local=r % 2), r, world, **facts) for r in ranks or range(world)]


def rejected(path):
    return trace(path, step=None) | dict.fromkeys(["profiler", "start_time_ns", "span_ps"]) | {"status": "rejected"}


def each(path, values, **facts):
    """A job's traces for each of some values, which are also its first step and its second."""
    return [t for n in values for t in job(path.replace("N", str(n)), **{"step": n, "at": n} | facts)]


def grouped(records):
    """By run, the hosts of each capture."""
    profiles = catalog.in_captures(catalog.in_runs(log.PROFILES.from_rows(records), ()))
    runs = defaultdict(lambda: defaultdict(list))
    for row in profiles.to_pylist():
        runs[row["run"]][row["capture"]].append(row["host"])
    return {run: [" ".join(sorted(hosts)) for _, hosts in sorted(own.items())] for run, own in runs.items()}


PAIR, FOUR = "r0 r1", "r0 r1 r2 r3"
CASES = {
    "a folder for each capture": (each("j/it_N/r{r}", (10, 20, 30)), {"j": [PAIR] * 3}),
    "which are counted": ([t for n in (1, 2) for t in job(f"j/c{n}/r{{r}}", step=50 * n, at=n)], {"j": [PAIR] * 2}),
    "or have any names": (job("j/early/r{r}") + job("j/late/r{r}", step=50, at=30), {"j": [PAIR] * 2}),
    "resumed a day later": (each("j/sN/r{r}", [10]) + each("j/sN/r{r}", [20], at=DAY, pid=7), {"j": [PAIR] * 2}),
    "of one process": ([trace(f"j/s{n}/unnamed", step=n, at=n) for n in (10, 20)], {"j": ["host"] * 2}),
    "with steps in the files' names": (each("j/sN/r{r}_N", (10, 20)), {"j": ["rank0 rank1"] * 2}),
    "named after their steps": (each("j/r{r}_step_N", (10, 20)), {"j": [PAIR] * 2}),
    "unless only that tells them apart": (job("j/t_step_{r}"), {"j": ["t_step_0 t_step_1"]}),
    "with one that is unreadable": ([*each("j/sN/r{r}", (10, 20)), rejected("j/s30/r0")], {"j": [PAIR, PAIR, "r0"]}),
    "a folder for each rank": (job("j/w{r}/unnamed"), {"j": ["w0 w1"]}),
    "without a clock": (job("j/w{r}/t", at=None), {"j": ["w0/t w1/t"]}),
    "with an unreadable rank": ([*job("j/w{r}/unnamed", 3, [0, 1]), rejected("j/w2/unnamed")], {"j": ["w0 w1 w2"]}),
    "a folder for each node": (job("j/n{node}/r{r}", 4), {"j": [FOUR]}),
    "whose files are named alike": (job("j/n{node}/r{local}", 4), {"j": ["n0/r0 n0/r1 n1/r0 n1/r1"]}),
    "whose clocks differ": (job("j/oak/r{r}", 4, [0, 1]) + job("j/elm/r{r}", 4, [2, 3], at=40), {"j": [FOUR]}),
    "nodes in captures": (each("j/sN/n{node}/r{r}", (10, 20), world=4), {"j": [FOUR] * 2}),
    "captures in nodes": (each("j/n{node}/sN/r{r}", (10, 20), world=4), {"j": [FOUR] * 2}),
    "of which one is late": (each("j/n{node}/sN/r{r}", (10, 20), world=4)[:-2], {"j": [FOUR, PAIR]}),
    "a sweep": (job("s/lr1/r{r}") + job("s/lr2/r{r}", at=5), {"s/lr1": [PAIR], "s/lr2": [PAIR]}),
    "of single processes": ([trace(f"s/b{n}/t", at=n) for n in (1, 2)], {"s/b1": ["t"], "s/b2": ["t"]}),
    "at other steps": (job("s/a1/r{r}") + job("s/a2/r{r}", step=50, at=30, pid=7), {"s/a1": [PAIR], "s/a2": [PAIR]}),
    "or on other days": (job("s/a1/r{r}") + job("s/a2/r{r}", step=50, at=DAY), {"s/a1": [PAIR], "s/a2": [PAIR]}),
    "of jobs in folders": (job("s/a1/w{r}/r{r}") + job("s/a2/w{r}/r{r}"), {"s/a1": [PAIR], "s/a2": [PAIR]}),
    "two jobs' nodes side by side": (
        job("s/j1_n{r}/r{r}") + job("s/j2_n{r}/r{r}"),
        {"s/j1_n*": [PAIR], "s/j2_n*": [PAIR]},
    ),
    **{
        f"some ranks of two jobs with another {name}": (
            job("s/a1/r{r}", 8, [0, 1]) + job("s/a2/r{r}", **{"world": 8, "ranks": [2, 3]} | facts),
            {"s/a1": [PAIR], "s/a2": ["r2 r3"]},
        )
        for name, facts in {
            "size": {"world": 4},
            "time": {"at": 60},
            "step": {"step": 50, "at": 5},
            "pace": {"seconds": 2},
        }.items()
    },
    "a smaller rerun": (job("j/r{r}", 4, [2, 3]) + job("j/r{r}", at=5), {"j": ["r2 r3", PAIR]}),
    "a rerun that broke off": (job("j/r{r}", 4, [2, 3]) + job("j/r{r}", 4, [0, 1], at=DAY), {"j": ["r2 r3", PAIR]}),
    "a rerun into folders": (job("j/w{r}/r{r}", 3, [2]) + job("j/w{r}/r{r}", at=DAY), {"j": ["r2", PAIR]}),
    "missed cycles": (
        [trace(f"j/r{r}", r, 3, step, at) for r, step, at in ((0, 100, 0), (2, 100, 3), (1, 200, 3.5), (2, 200, 8))],
        {"j": ["r0 r2", "r1 r2"]},
    ),
    "cycles that a clock shifts": (
        [trace(f"j/r{r}", r, 2, 10 * n, 2 * n + 60 * r) for r in (0, 1) for n in range(40)],
        {"j": [PAIR] * 40},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_traces_fall_into_runs_and_captures_in_any_order(case):
    records, expected = CASES[case]
    assert grouped(records) == grouped(random.Random(0).sample(records, len(records))) == expected


def test_no_case_changes_for_lying_beside_the_others():
    def moved(record, case):
        uri = record["run_uri"].replace("/logs", f"/logs/{case}")
        own = {"run_id": digest(uri), "run_uri": uri, "run_name": uri.removeprefix("/logs/")}
        return record | own | {name: case + record[name] for name in ("profile_id", "uri")}

    records = [moved(record, case) for case, (own, _) in CASES.items() for record in own]
    assert grouped(records) == {f"{case}/{run}": h for case, (_, runs) in CASES.items() for run, h in runs.items()}


def iteration(number):
    """Two ranks record the step before `number`, in which rank 1 takes 0.3 ms longer."""
    files = {}
    for rank, content in enumerate(ranks.traces([ranks.data_parallel([500], [800])] * 3).values()):
        loaded = json.loads(content) | {"baseTimeNanoseconds": (1_790_000_000 + number) * 10**9}
        for event in (event for event in loaded["traceEvents"] if event["name"].startswith("ProfilerStep")):
            event["name"] = f"ProfilerStep#{number - 3 + int(event['name'][-1])}"
        files[f"job/iteration_{number}/rank{rank}/trace.json"] = json.dumps(loaded).encode()
    return files


def merged(files):
    parts = [json.loads(content) for content in files.values()]
    events = [e | {"pid": f"[TP{r:02}] {e['pid']}"} for r, part in enumerate(parts) for e in part["traceEvents"]]
    return json.dumps({"traceEvents": None} | parts[0] | {"traceEvents": events}).encode()


STRAGGLERS = "SELECT run, capture, host, lost_ms_per_step FROM stragglers ORDER BY ALL"


@pytest.mark.publishes
def test_a_run_keeps_its_rows_labels_and_removal_as_its_folders_arrive(tmp_path, monkeypatch):
    logs, lake = write(tmp_path / "logs", iteration(10) | {"job/labels.json": b'{"team": "a"}'}), tmp_path / "lake"
    ingest(logs / "job/iteration_10/rank1", lake, labels={"seed": "1"})
    ((old_id, old_name),) = ask(lake, "SELECT run_id, run FROM profiles")
    assert ingest(write(logs, iteration(20)), lake).runs == 1
    expected = [("job", f"iteration_{number}", "rank1", 0.3) for number in (10, 20)]
    assert ask(lake, STRAGGLERS) == ask(lake, STRAGGLERS, old_id) == expected
    assert ask(lake, "SELECT DISTINCT key, value FROM labels ORDER BY key") == [("seed", "1"), ("team", "a")]
    assert set(pq.read_table(lake / "current/overview")["run"].to_pylist()) == {"job"}
    monkeypatch.setattr(current, "_LOOKS", 0)
    for name in (old_id, old_name, "job/iteration_10"):
        assert find_capture(connect(lake, name, views=["profiles"]), name) == "iteration_10"
    notified = list_around([str(logs / "job/iteration_20/rank0/trace.json")], [str(logs)])
    assert list(notified.label_files) == [str(logs / "job")]

    run_id = remove("job", lake)
    assert ingest(write(logs, iteration(30)), lake).removed == 6
    compact(lake)
    assert ask(lake, "SELECT count(*) FROM profiles") == [(0,)]
    assert main(["remove", "--undo", run_id, "--lake", str(lake)]) == 0
    compact(lake, grace=timedelta(0))
    assert ask(lake, STRAGGLERS) == expected
    assert ask(lake, "SELECT count(DISTINCT profile_id) FROM gpu_events", "job") == [(4,)]
    remove("job/iteration_10", lake)
    assert ask(lake, STRAGGLERS) == [("job/iteration_20", "iteration_20", "rank1", 0.3)]
    remove("job/iteration_10", lake, undo=True)

    commits = Lake.at(lake).log(log.PROFILES)  # As an earlier release left it, without step numbers in the records.
    commits.merge(old := commits.read(), old.records.drop_columns(["first_step", "last_step", "process_id"]))
    write_marker(Lake.at(lake), 2)
    migrate(lake)
    assert ask(lake, STRAGGLERS) == expected


@pytest.mark.slow
def test_a_merged_trace_shows_its_ranks_and_counts_once_and_podlakes_own_does_not_count(tmp_path):
    files = ranks.traces([ranks.data_parallel([500], [800])] * 3)
    runs = {"alone/all.json": merged(files), "both/all.json": merged(files) + b" "}
    logs, lake = (
        write(tmp_path / "logs", runs | {f"both/{name}": each for name, each in files.items()}),
        tmp_path / "lake",
    )
    assert ingest(logs, lake).read == {"ok": 4}
    hosts = "SELECT run, host, process_rank FROM profiles ORDER BY ALL"
    expected = [("alone", "TP00", 0), ("alone", "TP01", 1), ("both", "r0", 0), ("both", "r1", 1)]
    assert ask(lake, hosts) == expected
    assert ask(lake, STRAGGLERS) == [("alone", "alone", "TP01", 0.3), ("both", "both", "r1", 0.3)]

    for name in ("out.json", "out.trace.json.gz"):
        write_trace(lake, "both", logs / "both" / name)
    ((lost,),) = ask(lake, "SELECT version_id FROM _profiles JOIN profiles USING (host) WHERE host = 'TP01'")
    next(lake.glob(f"data/gpu_events/*/{lost:016x}.parquet")).unlink()
    verify(lake, repair=True)
    summary = ingest(logs, lake)
    assert (summary.read, summary.skipped) == ({"ok": 1}, 0)
    compact(lake, grace=timedelta(0))
    summary = ingest(logs, lake)
    assert (summary.read, summary.unchanged, ask(lake, hosts)) == ({}, {"ok": 4}, expected)
    assert not any(answers.pending(Lake.at(lake)))
