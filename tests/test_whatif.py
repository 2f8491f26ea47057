"""Predictions are held against the same simulated job, run again with the change."""

import json
import random

import pytest
from accuracy import FAULTS, draw
from conftest import SHARED
from pods import job
from ranks import data_parallel, lake_of, period_ms, pipeline, traces
from simulator import schedule
from simulator.design import Faults
from simulator.dumps import write_pod
from straggler_paper import score
from traces import Trace

from podlake.cli.main import main
from podlake.lake import PodlakeError
from podlake.pipelines import ingest, whatif

EVEN = (1000, 1000)


def launch_bound():
    """The host needs 81 of each step's 100 to prepare it, while the GPU runs the one before, or at first nothing."""
    trace = Trace()
    for step in range(6):
        at = 100 * step
        trace.step(step, at, at + 100).host.event("main", "$train.py:5 augment", at, at + 80)
        trace.launch(at + 81, "sgemm", at + 100, at + 200)
    return {"h.xplane.pb": trace}


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    starved = job([[{"compute": 100, "input": wait} for wait in (30, 30, 100)]] * 4)
    runs = {
        "pod": traces([data_parallel(EVEN, (1350, 1000), (1200, 1000), EVEN)] * 4),
        "pipeline": traces([pipeline([1000, 1000, 1600])] * 3),
        "few": dict(list(traces([data_parallel(*[EVEN] * 5)] * 4).items())[:2]),
        "starved": {f"h{number}.xplane.pb": trace for number, trace in enumerate(starved)},
        "busy": launch_bound(),
    }
    return lake_of(tmp_path_factory.mktemp("whatif"), runs)


@pytest.mark.parametrize(
    ("run", "change", "expected"),
    [
        ("pod", {}, 2.37),
        ("pod", {"fix_hosts": "r1"}, 2.22),
        ("pod", {"fix_hosts": "r2"}, 2.37),
        ("pod", {"fix_hosts": ["r[12]"]}, 2.02),
        ("pod", {"without": "straggler"}, 2.02),
        ("pod", {"balance": True}, 2.1575),
        ("pod", {"without": "communication"}, 2.35),
        ("pod", {"faster": {"layer1": 4}}, 1.62),
        ("pod", {"faster": {"all-reduce": 0.5, "lay*0": 2}, "fix_hosts": "r1"}, 1.64),
        ("pipeline", {"balance": True}, period_ms([pipeline([1200] * 3)])),
        ("pipeline", {"fix_hosts": "r2"}, period_ms([pipeline([1000] * 3)])),
        ("pipeline", {"without": ["straggler", "bubble", "communication"]}, 12),
        ("starved", {"without": "input"}, 0.18),  # The wait that all hosts share; the rest is the straggler's.
        ("starved", {"without": ["input", "straggler"]}, 0.11),
        ("starved", {"fix_hosts": "h2"}, 0.14),
        ("busy", {"faster": {"sgemm": 1.1}}, 0.1 / 1.1),
        ("busy", {"faster": {"sgemm": 4}}, 0.081),
    ],
)
def test_a_prediction_is_the_changed_jobs_step_time(lake, run, change, expected):
    found = whatif(run, lake, **change)
    assert found.predicted_ms == pytest.approx(expected, rel=0.002)
    assert found.replayed_ms == pytest.approx(found.recorded_ms, rel=0.02)


@pytest.mark.parametrize(
    ("run", "change", "reason"),
    [("few", {"balance": True}, "only 2 of its 5 ranks"), ("busy", {"fix_hosts": "h"}, "no collective")],
)
def test_it_declines_with_the_reason(lake, run, change, reason):
    found = whatif(run, lake, **change)
    assert found.predicted_ms is None
    assert reason in found.reason


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"fix_hosts": "r9"}, "host"),
        ({"without": "inptu"}, "input"),
        ({"capture": "x"}, "capture"),
        ({"faster": {"attention": 2}}, "has 'attention' in its name"),
        ({"faster": {"layer": 0}}, "above 0"),
    ],
)
def test_a_mistake_is_named(lake, change, message):
    with pytest.raises(PodlakeError, match=message):
        whatif("pod", lake, **change)


def test_the_command_prints_a_table_or_json_and_fails_if_it_declines(lake, capsys):
    assert main(["whatif", "pod", "--fix-host", "r1", "--lake", str(lake)]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[:2] == ["pod: 4 steps on 4 hosts", ""]
    assert lines[4].startswith("Predicted       2.22 ms per step    -6.3%")
    assert main(["whatif", "pod", "--faster", "layer1=4", "--format", "json", "--lake", str(lake)]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert [printed[f"{each}_ms"] for each in ("recorded", "replayed", "predicted")] == pytest.approx(
        [2.37, 2.37, 1.62]
    )
    assert main(["whatif", "few", "--balance", "--lake", str(lake)]) == 1
    assert "no prediction for few: only 2 of its 5" in capsys.readouterr().err


@pytest.mark.slow
def test_fixing_the_stragglers_of_random_tpu_pods_gives_the_healthy_step(tmp_path):
    rng, cases = random.Random(5), {}
    while len(cases) < 10:
        if (case := draw(FAULTS[len(cases) % 6], rng)).pod.hosts <= 4:
            write_pod(tmp_path / "logs" / (name := f"pod{len(cases)}"), case.pod, case.faults)
            cases[name] = case
    ingest(tmp_path / "logs", tmp_path / "lake")
    for name, case in cases.items():
        predicted = whatif(name, tmp_path / "lake", without="straggler").predicted_ms
        assert predicted == pytest.approx(schedule.period_ms(case.pod, Faults()), rel=0.03), case


@pytest.mark.slow
def test_the_papers_smallest_job_is_reproduced(tmp_path):
    if not (SHARED / "straggler-paper").is_dir():
        pytest.skip("the paper's timings are not in ../shared/straggler-paper")
    assert score(SHARED / "straggler-paper", tmp_path, ("ST",))
