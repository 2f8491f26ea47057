"""What labels add: throughput and cost. And the one ranking of the fleet."""

import json

import pytest
from conftest import ask
from traces import Trace, steady, write

from podlake.cli.main import main
from podlake.pipelines import ingest

MONDAY, LATER = "2026_03_02_10_00_00", "2026_03_11_10_00_00"


def starved(gpus, share, steps=4):
    """Steps of 100 µs, in which the GPUs wait for input for some share."""
    trace = Trace()
    for step in range(steps):
        at = 100 * step
        trace.step(step, at, at + 100)
        if share:
            trace.host.event("main", "IteratorGetNext:IteratorGetNext", at, at + 100 * share)
        for gpu in range(gpus):
            trace.gpu(gpu, compute_cap_major=8, core_count=100, clock_rate=10**6)
            trace.launch(at + 100 * share, "h884gemm", at + 100 * share, at + 100, gpu=gpu, tf_op="net/MatMul:MatMul")
    return trace


def starved_cpu():
    trace = Trace()
    for step in range(4):
        trace.step(step, 100 * step, 100 * step + 100)
        trace.host.event("main", "IteratorGetNext:IteratorGetNext", 100 * step, 100 * step + 100)
    return trace


RUNS = {
    "small": ({MONDAY: steady(100, 4)}, {"examples_per_step": 8, "tokens_per_step": "many"}),
    "large": ({MONDAY: steady(400, 4)}, {"examples_per_step": 512, "tokens_per_step@never": 1}),
    "unlabelled": ({MONDAY: steady(400, 4)}, {}),
    "grown": ({MONDAY: steady(100, 4), LATER: steady(200, 4)}, {"tokens_per_step": 10, f"tokens_per_step@{LATER}": 40}),
    "shrunk": ({MONDAY: steady(100, 4), LATER: steady(80, 4)}, {"tokens_per_step": 10, f"tokens_per_step@{LATER}": 5}),
    "long": ({MONDAY: starved(1, 0.5, steps=60)}, {"team": "a", "job_hours": 10}),
    "wide": (
        {MONDAY: starved(4, 0.25)},
        {"tokens_per_step": 800, "model_flops_per_step": "4.096e10", "job_devices": 8},
    ),
    "fixed": (
        {MONDAY: starved(8, 0.5), LATER: starved(8, 0)},
        {"team": "a", "job_hours": 100, "price_per_device_hour": 2.5},
    ),
    "cpus": ({MONDAY: starved_cpu()}, {"job_devices": 100}),
}


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    logs = tmp_path_factory.mktemp("labelled") / "logs"
    for run, (captures, labels) in RUNS.items():
        write(logs / run, {f"plugins/profile/{name}/h.xplane.pb": trace for name, trace in captures.items()})
        write(logs / run, {"labels.json": json.dumps(labels).encode()})
    ingest(logs, logs.parent / "lake")
    return logs.parent / "lake"


@pytest.fixture
def command(lake, capsys):
    """Gives the exit code of a command, and its output with single blanks."""
    return lambda *words: (main([*words, "--lake", str(lake)]), " ".join(capsys.readouterr().out.split()))


def test_throughput_is_of_the_whole_job_over_wall_time(lake):
    rates = "SELECT tokens_per_s, tokens_per_device_per_s, model_flops_utilization, examples_per_s FROM throughput"
    assert ask(lake, rates, "wide") == [pytest.approx((8e6, 1e6, 0.25, None))]  # A GPU's peak is 204.8 TFLOP/s.
    assert ask(lake, rates, "unlabelled") == []


def test_a_label_that_cannot_be_used_is_a_problem(lake):
    assert ask(lake, "SELECT run, message FROM problems WHERE code = 'bad_label' ORDER BY run") == [
        ("large", "the label tokens_per_step@never=1 is ignored: the run has no capture of that name"),
        ("small", "the label tokens_per_step=many is ignored: it must be a positive number, such as 4096 or 1.5e12"),
    ]


def test_the_gate_goes_by_throughput_where_both_sides_have_it(command):
    status, out = command("diff", "small", "large", "--fail-above", "5")
    assert (status, "80,000 to 1,280,000 examples per second" in out) == (0, True)
    assert command("diff", "large", "small", "--fail-above", "5")[0] == 1
    assert command("diff", "small", "unlabelled", "--fail-above", "5")[0] == 1


def test_trends_go_by_throughput_too(lake):
    changes = "SELECT run, change_fraction, throughput_change_fraction, is_regression FROM trends"
    assert ask(lake, f"{changes} WHERE position = 2 AND tokens_per_s > 0 ORDER BY run") == [
        ("grown", 1, 1, False),
        ("shrunk", -0.2, -0.375, True),
    ]


def test_the_fleet_is_ranked_by_the_devices_that_latest_captures_waste(lake, command):
    ranked = ask(lake, "SELECT run, wasted_devices FROM fleet WHERE rank IS NOT NULL ORDER BY rank")
    assert ranked[:2] == [("wide", 2), ("long", 0.5)]
    assert ranked[2] == ("cpus", 100)
    assert (len(ranked), ("fixed", 0) in ranked) == (len(RUNS), True)
    runs, _, findings = command("show")[1].partition("What to fix first")
    runs, _, scaled = runs.partition("wide wastes 2.00: ")
    assert [word for word in runs.split() if word in RUNS] == [run for run, _ in ranked]
    assert "taking all to be like the" in scaled
    assert [word for word in findings.split() if word in RUNS][:3] == ["wide", "long", "cpus"]


def test_costs_need_labels_and_say_so(lake, command):
    costs = "SELECT run, team, week::VARCHAR, lost_device_hours, lost_money, basis FROM fleet_costs"
    assert ask(lake, f"{costs} WHERE device_type <> 'CPU' ORDER BY run") == [
        ("fixed", "a", "2026-03-02", 200, 500, "hours and price"),
        ("long", "a", "2026-03-02", 5, None, "hours, no price"),
        ("wide", None, "2026-03-02", None, None, "only recorded time"),
    ]
    assert "205 device-hours, or 500.00 at the labelled prices, apart from" in command("show")[1]


def test_a_runs_summary_is_of_one_capture(command):
    out = command("show", "--run", "wide")[1]
    for said in (
        "Waiting for input, which loses 25%",
        "8,000,000 tokens a second",
        "utilisation is 25.0%",
        "net 75.0 µs",
        "25.0 µs 25.0% 75.0 µs",  # What the finding loses, and the step time without it.
    ):
        assert said in out
    assert "(the latest of 2)" in (latest := command("show", "--run", "fixed")[1])
    assert "Healthy" in latest
    assert "200 device-hours, or 500.00" in command("show", "--run", "fixed", "--capture", MONDAY)[1]
    assert "tokens_per_step=many is ignored" in command("show", "--run", "small")[1]


def test_a_view_keeps_the_capture_beside_the_run(command):
    assert f"fixed {LATER}" in command("show", "overview")[1]
