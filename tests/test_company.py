"""A capture's answers are the same alone and in any company."""

import json
import random

import pytest
from conftest import EXAMPLES, ROOT, prepared, rows
from ranks import data_parallel, lake_of, pipeline, traces

VIEWS = (
    "overview", "wall_time", "bottlenecks", "stragglers", "straggler_steps", "replays", "collectives", "critical_path",
    "host_waits", "pod_viewer", "clock_offsets",
)  # fmt: skip


def with_second_gpu(files):
    """Rank 0 also runs a kernel on a GPU that takes part in no collective."""
    trace = json.loads(files["r0.pt.trace.json"])
    kernel = next(event for event in trace["traceEvents"][::-1] if event["name"] == "layer0")
    trace["traceEvents"].append(kernel | {"pid": 1, "args": kernel["args"] | {"device": 1}})
    trace["deviceProperties"].append({"id": 1})
    return files | {"r0.pt.trace.json": json.dumps(trace).encode()}


def jobs():
    """The files of every example, and of jobs that are odd in some way."""
    folders = [*sorted(EXAMPLES.iterdir()), *sorted((ROOT / "examples/loops").iterdir())]
    found = {folder.name: {file.name: file.read_bytes() for file in folder.iterdir()} for folder in folders}
    slow = traces([data_parallel((1000, 1000), (1400, 1000), (1000, 1000))] * 4)
    cut = {name: content[: len(content) * (3 + rank * 3) // 10] for rank, (name, content) in enumerate(slow.items())}
    return found | {
        "slow": slow,
        "second-gpu": with_second_gpu(traces([data_parallel((900, 900), (900, 1200))] * 4)),
        "cut-off": cut,
        "silent-rank": slow | {"r2.pt.trace.json": traces([[[("work", "a", 2400)]] * 3] * 4)["r2.pt.trace.json"]},
        "pipeline": traces([pipeline([100, 150, 100])] * 3),
    }


IDENTITY = ("run_id", "run", "capture", "profile_id", "finding_id")  # These go by the run's name or path.


def answers_by_run(lake):
    database, found = prepared(lake), {}
    for view in VIEWS:
        query = f"SELECT run, COLUMNS(lambda c: c NOT IN {IDENTITY}) FROM {view}"
        for run, *values in rows(database, query):
            found.setdefault(run, []).append(repr((view, values)))
    return {run: sorted(values) for run, values in found.items()}


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    """Each job's answers, from an ingest that read no other."""
    folder = tmp_path_factory.mktemp("alone")
    for name, files in jobs().items():
        lake = lake_of(folder, {name: files})
    return answers_by_run(lake)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.slow
def test_a_captures_answers_do_not_depend_on_its_company(alone, tmp_path, seed):
    # The ids of runs are hashes of their paths, so new names put the jobs in a new order.
    draw, known = random.Random(seed), jobs()
    company = [*known, *draw.choices(list(known), k=6), *["slow", "second-gpu"] * 3]
    names = {f"{draw.getrandbits(32):08x}": job for job in company}
    together = answers_by_run(lake_of(tmp_path, {name: known[job] for name, job in names.items()}))
    assert [job for name, job in names.items() if together[name] != alone[job]] == []
