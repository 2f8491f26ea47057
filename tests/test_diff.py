"""Comparisons of two runs, and the views of the whole fleet."""

import json

import pytest
from conftest import ask
from pods import even, job
from traces import Trace, write

from podlake.cli.main import main
from podlake.pipelines import ingest


def gpu_run(kernels, *, gpus=1, steps=4, jitter=0):
    """Each step runs the kernels, given by their lengths, on every GPU. Every other step is longer by the jitter."""
    trace, at = Trace(), 0
    for step in range(steps):
        begins = at
        for name, length in kernels.items():
            end = at + length + jitter * (step % 2) / len(kernels)
            for gpu in range(gpus):
                trace.launch(at, name, at, end, gpu=gpu)
            at = end
        trace.step(step, begins, at)
    return trace


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    work, stamped = tmp_path_factory.mktemp("diff"), "daily/plugins/profile/2026_03_0{}_10_00_00/w.xplane.pb"
    base = {"fusion_1": 60, "a|b": 30, "old": 10}
    runs = {
        "base": gpu_run(base),
        "longer": gpu_run({"fusion_7": 60, "a|b": 30, "old": 10}, gpus=2, steps=9),
        "slower": gpu_run({"fusion_7": 60, "a|b": 45, "<new>": 15}),
        "noisy": gpu_run(base, jitter=60),
        "stepless": Trace(),
    }
    files = {f"{name}/w.xplane.pb": trace for name, trace in runs.items()}
    for day, length in ((1, 100), (2, 103), (3, 120)):  # The folders' names decide the order, whatever the clocks say.
        files[stamped.format(day)] = gpu_run({"k": length}).recorded_at(10**9 - day)
    files["stepless/w.xplane.pb"].host.event("main", "work", 0, 5)
    ingest(write(work / "logs", files), work / "lake")
    return work / "lake"


@pytest.fixture
def diff(lake, capsys):
    return lambda *words: (main(["diff", "--lake", str(lake), *words]), *capsys.readouterr())


def test_ops_are_compared_per_step_and_device_across_recompiles(lake):
    changes = "SELECT op_name, status, change_ms_per_step FROM op_diff('base', '{}') ORDER BY 1"
    assert ask(lake, changes.format("longer")) == [(name, "unchanged", 0) for name in ("a|b", "fusion", "old")]
    assert ask(lake, changes.format("slower")) == [
        ("<new>", "appeared", 0.015),
        ("a|b", "slower", 0.015),
        ("fusion", "unchanged", 0),
        ("old", "vanished", -0.01),
    ]


def test_noise_is_three_standard_errors(lake):
    # Half of four steps are longer by x, so the deviation is x / sqrt(3) and the standard error half of that.
    assert ask(
        lake, "SELECT status, change_ms_per_step, noise_ms FROM op_diff('base', 'noisy') WHERE op_name = 'old'"
    ) == [("unchanged", 0.01, round(0.02 * 3**0.5 / 2, 9))]
    step = "SELECT change, noise, is_significant FROM step_diff('base', 'noisy') WHERE metric = 'step_ms'"
    assert ask(lake, step) == [(0.03, round(0.06 * 3**0.5 / 2, 9), False)]


@pytest.mark.parametrize(
    ("words", "status"),
    [
        ("base slower", 0),
        ("base slower --fail-above 19", 1),
        ("base slower --fail-above 21", 0),
        ("slower base --fail-above 0", 0),
        ("base noisy --fail-above 5", 1),  # What slows every other step is no noise.
        ("daily daily --fail-above 16", 1),
        ("daily daily --fail-above 17", 0),
        ("base base", 2),
        ("daily daily --base-capture 2026_03_01_10_00_00 --fail-above 19", 1),
        ("base stepless", 2),
        ("base slowr", 2),
        ("base daily --new-capture yesterday", 2),
    ],
)
@pytest.mark.sampled(4)
def test_exit_codes(diff, words, status):
    found, out, err = diff(*words.split())
    assert (found, bool(out), err.count("\n")) == (status, status < 2, status // 2)


def test_formats(diff):
    assert "20.0% slower" in diff("base", "slower")[1]
    document = json.loads(diff("base", "slower", "--format", "json", "--fail-above", "5")[1])
    assert (document["failed"], document["metrics"][0]["new_value"], len(document["ops"])) == (True, 0.12, 3)
    markdown = diff("base", "slower", "--format", "markdown")[1]
    assert "| a\\|b | +15.0 µs | slower |" in markdown
    assert "\\<new\\>" in markdown


def test_a_trend_flags_its_regressions(lake):
    assert ask(
        lake, "SELECT step_ms, change_since_first_fraction, is_regression FROM trends ORDER BY position", "daily"
    ) == [
        (0.1, 0, False),
        (0.103, 0.03, False),
        (0.12, 0.2, True),
    ]


def test_fleet_ops_add_up_over_runs(lake):
    assert ask(lake, "SELECT op_name, runs, self_seconds, run FROM fleet_ops WHERE rank = 1") == [
        ("fusion", 4, 0.00184, "longer")
    ]


@pytest.mark.slow
def test_losses_by_label_and_hosts_that_straggle_in_several_runs(tmp_path):
    jobs = {"red/a": even(2, h1={"compute": 190}), "red/b": even(2), "blue/c": even(2, h1={"input": 290})}
    for name, step in jobs.items():
        files = {f"h{host}.xplane.pb": trace for host, trace in enumerate(job([step] * 5))}
        ingest(write(tmp_path / name, files), tmp_path / "lake", labels={"team": name.partition("/")[0]})
    losses = (
        "SELECT value, kind, device_seconds, lost_device_seconds, run FROM fleet_losses WHERE dimension = 'label:team'"
    )
    assert ask(tmp_path / "lake", f"{losses} ORDER BY 1, 2") == [
        ("blue", "all", 0.004, 0.0029, "c"),
        ("blue", "straggler", 0.004, 0.0029, "c"),
        ("red", "all", 0.0031, 0.0009, "a"),
        ("red", "straggler", 0.0031, 0.0009, "a"),
    ]
    assert ask(tmp_path / "lake", "SELECT host, run_names, causes FROM fleet_stragglers") == [
        ("h1", ["a", "c"], ["compute", "input"])
    ]
    assert ask(tmp_path / "lake", "SELECT run, bottleneck, labels['team'] FROM fleet ORDER BY 1") == [
        ("a", "straggler", "red"),
        ("b", None, "red"),
        ("c", "straggler", "blue"),
    ]
