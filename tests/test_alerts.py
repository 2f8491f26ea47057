"""`podlake check` and the view `alerts`."""

import json
import shutil
import time

import alerts as benchmark
import numpy as np
import pytest
from conftest import ask
from nights import DAY, capture, night, nights, rank
from test_serving import mix
from traces import write

from podlake.cli.main import main
from podlake.pipelines import compact, ingest

LOADING = {"ms": 32, "loading_ms": 8}


def daily(run, *days_ago):
    now = int(time.time()) - 1_790_000_000
    return {f"{run}/w.{10**12 - ago}.pt.trace.json": night(now - ago * DAY, 40) for ago in days_ago}


def ranks(run, *counts, world_size=lambda _: 2):
    return {
        f"{run}/plugins/profile/{capture(day)}/r{number}.pt.trace.json": rank(day * DAY, 40, number, world_size(count))
        for day, count in enumerate(counts, 1)
        for number in range(count)
    }


def served(run, *captures):
    return nights(run, *map(bytes, captures))


def labelled(run, **labels):
    return {f"{run}/labels.json": json.dumps(labels).encode()}


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    slow = {"ms": 40, "block_ms": 12}
    files = {
        **nights("lasting", 40, 40.2, 39.9, slow, slow, slow),
        **labelled("lasting", commit="a", **{f"commit@{capture(4)}": "b"}),
        **nights("recovered", 40, 40.2, 52, 40.1),
        **nights("batch", 40, 40, 70),
        **labelled("batch", tokens_per_step=100, **{f"tokens_per_step@{capture(3)}": 200}),
        **nights("starved", 40, LOADING, LOADING | {"line": 9}),
        **nights("always-starved", LOADING, LOADING),
        **nights("cut", 40, 40, 52, b""),
        **nights("junk", b""),
        **nights("first", 40),
        **ranks("lost", 2, 1),
        **ranks("shrunk", 2, 1, world_size=lambda count: count),
        **daily("stopped", 7, 6, 5),
        **daily("weekend", 6, 5, 2),
        **daily("ended", 52, 51, 50),
        **served("other-mix", mix(1, 8), mix(6, 3), mix(3, 8)),
        **served("slower-decode", mix(0, 8), mix(0, 7), mix(0, 6, slowness=2)),
        **served("other-load", mix(0, 8), mix(0, 8, slowness=2, size=64)),
        **nights("main", 30, 40, 40.2, 39.8),
        **labelled("main", branch="main", model="gpt"),
        **nights("other-main", 10, first=9),
        **labelled("other-main", branch="main", model="bert"),
        **nights("good-pr", 40.1, first=10),
        **labelled("good-pr", branch="fix", model="gpt"),
        **nights("bad-pr", 50, first=10),
        **labelled("bad-pr", branch="feature", model="gpt"),
    }
    folder = tmp_path_factory.mktemp("alerts")
    ingest(write(folder / "logs", files), folder / "lake")
    return folder / "lake"


@pytest.fixture
def podlake(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "400")

    def run(lake, *words):
        code = main([*words, "--lake", str(lake)])
        return code, "".join(capsys.readouterr())

    return run


def test_the_view_has_a_row_for_each_run_that_needs_a_look(lake):
    query = "SELECT run, kinds, if(kind = 'silent', NULL, since_capture), round(change_fraction, 2) FROM alerts"
    assert sorted(ask(lake, query)) == [
        ("cut", ["regression", "unreadable"], capture(3), 0.3),
        ("junk", ["unreadable"], capture(1), None),
        ("lasting", ["regression"], capture(4), 0.3),
        ("lost", ["cannot_judge"], capture(2), None),
        ("main", ["regression"], capture(2), 0.33),
        ("slower-decode", ["regression"], capture(3), 1.0),
        ("starved", ["finding"], capture(2), None),
        ("stopped", ["silent"], None, None),
    ]


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        pytest.param("", 1, "4 regressed", marks=pytest.mark.slow),
        ("--run lasting", 1, "The layer Block_0 takes +12.0 ms. It came with commit=b."),
        ("--run lasting --fail-above 35", 0, "has not regressed"),
        ("--run starved", 0, "Waiting for input"),
        pytest.param("--run lost", 2, "lost hosts: it has 1, and the one before had 2", marks=pytest.mark.slow),
        ("--run other-load", 2, "no earlier capture with batches of the same phase and size"),
        pytest.param("--run first", 2, "no earlier capture", marks=pytest.mark.slow),
        ("--run lastin", 2, "lasting"),
        ("--accept", 2, "needs --run"),
        pytest.param("--run good-pr --baseline branch=main", 0, "baseline (main, ", marks=pytest.mark.slow),
        (
            "--run bad-pr --baseline branch=main --format markdown",
            1,
            "**bad-pr REGRESSED**\n\n- The same work takes 24.9%",
        ),
        pytest.param("--run bad-pr --baseline branch=none", 2, "no other capture with", marks=pytest.mark.slow),
    ],
)
def test_exit_codes(lake, podlake, words, code, said):
    done, printed = podlake(lake, "check", *words.split())
    assert (done, said in printed) == (code, True), printed


def test_diff_takes_its_baseline_by_label(lake, podlake):
    code, printed = podlake(
        lake, "diff", "--baseline", "branch=main", "bad-pr", "--fail-above", "5", "--format", "json"
    )
    base = json.loads(printed)["base"]
    assert (code, base["run"], base["capture"]) == (1, "main", capture(4))
    assert podlake(lake, "diff", "lasting")[0] == 2


@pytest.mark.slow
def test_a_runs_own_captures_come_first_as_its_baseline(lake, podlake):
    printed = podlake(lake, "diff", "lasting", "--baseline", "commit=a", "--format", "json")[1]
    assert json.loads(printed)["base"]["capture"] == capture(3)
    assert podlake(lake, "diff", "lasting", "--baseline", "commit=z")[0] == 2


def test_accepting_closes_every_alert_of_a_run(lake, podlake, tmp_path):
    code, printed = podlake(shutil.copytree(lake, tmp_path / "lake"), "check", "--run", "cut", "--accept")
    assert (code, printed.startswith("cut is accepted")) == (0, True)


def test_a_finding_keeps_its_id_when_its_line_moves(lake):
    query = "SELECT first_capture, capture, captures, is_current FROM finding_history WHERE run = 'starved'"
    assert ask(lake, query) == [(capture(2), capture(3), 2, True)]
    assert ask(lake, "SELECT count(DISTINCT finding_id), count(*) FROM bottlenecks WHERE kind = 'input'") == [(2, 4)]


@pytest.mark.slow
def test_an_accepted_level_is_the_baseline_and_outlives_a_compaction(lake, podlake, tmp_path):
    own = shutil.copytree(lake, tmp_path / "lake")
    for run in ("cut", "starved", "stopped"):
        assert podlake(own, "check", "--run", run, "--accept")[0] == 0
    compact(own)
    assert ask(own, "SELECT run FROM alerts ORDER BY run") == [
        ("junk",),
        ("lasting",),
        ("lost",),
        ("main",),
        ("slower-decode",),
    ]
    ingest(write(lake.parent / "logs", nights("cut", 52, 70, first=5)) / "cut", own)
    code, printed = podlake(own, "check", "--run", "cut", "--format", "json")
    (run,) = json.loads(printed)["runs"]
    assert (code, run["alerts"][0]["since_capture"], round(run["change_fraction"], 2)) == (1, capture(6), 0.35)
    assert run["alerts"][0]["cause"]["phase"] == "compute"


SERIES = {
    "a drift of 24% in seven nights": ([40 * 1.0365**day for day in range(7)], (True, 1)),
    "a lasting step from the second capture": ([40] + [52] * 100, (True, 1)),
    "a drift too slow for any two nights": ([40 * 1.0005**day for day in range(200)], (True, None)),
    "one lucky capture": ([40, 40.2, 39.9, 40, 28, 40, 40.1, 40], (False, None)),
    "a gain that was held, and lost": ([40] * 5 + [30] * 4 + [40] * 2, (True, 9)),
    "fixed after ten nights": ([40] * 5 + [52] * 10 + [40.2], (False, None)),
    "fixed by half": ([40] * 5 + [52] * 3 + [46] * 3, (True, 5)),
    "fixed, and broken again": ([40] * 5 + [52, 52, 40, 40, 52], (True, 9)),
    "as noisy as ever": ([40, 44, 37, 43, 38, 45, 39, 36, 44], (False, None)),
}


def test_what_opens_and_closes_a_regression():
    found = benchmark.verdicts([np.array(series) for series, _ in SERIES.values()])
    for (name, (_, (is_open, since))), verdict in zip(SERIES.items(), found, strict=True):
        assert verdict == (is_open, verdict[1] if since is None else since), name


def test_noise_raises_few_alerts_and_hides_no_step():
    random = np.random.default_rng(0)
    assert benchmark.false_alerts(random, 60, 25) <= 1
    assert benchmark.found(random, 100, 20, 4)["within two"] >= 0.8


def test_show_gives_findings_and_caveats_as_json(lake, podlake):
    def shown(*words):
        return json.loads(podlake(lake, "show", *words, "--format", "json")[1])

    run = shown("--run", "starved", "--capture", capture(2))
    (finding,) = run["findings"]
    assert (run["verdict"], round(run["steady_period_ms"]), run["tokens_per_s"]) == ("finding", 40, None)
    assert (finding["kind"], finding["first_capture"], finding["last_capture"]) == ("input", capture(2), capture(3))
    assert [row["phase"] for row in run["wall_time"][:2]] == ["compute", "input"]

    fleet = shown()
    codes = {run["run"]: [each["code"] for each in run["caveats"]] for run in fleet["runs"]}
    assert ("newer_unreadable" in codes["cut"], "missing_ranks" in codes["lost"]) == (True, True)
    assert {row["run"] for row in fleet["unreadable"]} >= {"junk"}

    view = shown("overview", "--run", "lost", "--limit", "1")
    assert (len(view["rows"]), view["is_truncated"]) == (1, True)
