import pytest
from conftest import ask, make_pod
from pods import even, job

from podlake.pipelines import ingest

LISTED = "SELECT host, cause, pattern, share_of_steps, lost_ms_per_step FROM stragglers ORDER BY host"
FOUND = "SELECT kind, host, lost_ms_per_step FROM bottlenecks ORDER BY rank"


@pytest.mark.parametrize(
    ("extra", "cause", "evidence"),
    [
        ({"compute": 150}, "compute", "computes more slowly"),
        ({"input": 50}, "input", "waits for input"),
        ({"host": 50}, "host", "most of all in save (train.py:8)"),
    ],
)
def test_the_host_that_waits_least_is_blamed_once_for_its_cause(analyse, extra, cause, evidence):
    query = analyse(*job([even(4, h2=extra)] * 4, clocks=(0, 5000, -9000, 0)))
    assert query(LISTED) == [("h2", cause, "persistent", 1, 0.05)]
    assert query(FOUND) == [("straggler", "h2", 0.05)]
    assert query(f"SELECT contains(evidence, '{evidence}'), steps FROM bottlenecks") == [(True, [0, 1, 2, 3])]


@pytest.mark.parametrize("hosts", [3, 5])
def test_two_slow_hosts_split_the_delay_that_they_share(analyse, hosts):
    query = analyse(*job([even(hosts, h0={"compute": 160}, h1={"compute": 180})] * 4))
    assert query(LISTED) == [("h0", "compute", "persistent", 1, 0.03), ("h1", "compute", "persistent", 1, 0.05)]
    assert query(FOUND) == [("straggler", "h1", 0.08)]


def test_a_rotating_straggler_is_one_finding_without_a_host(analyse):
    query = analyse(*job([even(2, **{f"h{step % 2}": {"compute": 140}}) for step in range(4)]))
    assert query(LISTED) == [(host, "compute", "rotating", 0.5, 0.02) for host in ("h0", "h1")]
    assert query(FOUND) == [("straggler", None, 0.04)]


def test_a_straggler_whose_capture_began_late_costs_as_much(analyse):
    query = analyse(*job([even(3, h1={"host": 50})] * 6, first=(0, 3, 0)))
    assert query(LISTED) == [("h1", "host", "persistent", 1, 0.05)]


def test_the_wait_for_a_host_that_was_not_yet_recorded_is_no_communication(analyse):
    assert analyse(*job([even(3, h1={"host": 200})] * 6, first=(0, 4, 0)))(FOUND) == [("straggler", "h1", 0.2)]


def test_stragglers_count_once_in_the_steps_that_a_healthy_host_did_not_record(analyse):
    query = analyse(*job([even(4, h1={"input": 200}, h2={"input": 200})] * 8, first=(0, 0, 0, 3)))
    assert query("SELECT kind, round(lost_ms_per_step, 3) FROM bottlenecks") == [("straggler", 0.2)]


def test_most_hosts_starving_cost_the_whole_wait(analyse):
    query = analyse(*job([[{"compute": 100, "input": wait} for wait in (80, 80, 80, 0)]] * 3))
    assert query(FOUND) == [("input", None, 0.08)]


def test_input_that_all_hosts_wait_for_is_not_the_stragglers(analyse):
    query = analyse(*job([[{"compute": 100, "input": wait} for wait in (30, 30, 100)]] * 3))
    assert query(FOUND) == [("straggler", "h2", 0.07), ("input", None, 0.03)]


@pytest.mark.parametrize(
    "steps",
    [
        [even(1, h0={"host": 5})] * 3,
        [even(3, h1={"compute": 104})] * 5,
        [even(3)] * 20 + [even(3, h1={"compute": 150})],
        [even(3, **{f"h{step % 3}": {"compute": 92}}) for step in range(6)],
    ],
    ids=["one host", "under 5% of a step", "under 5% of the capture", "one runs ahead by chance"],
)
def test_no_verdict(analyse, steps):
    assert analyse(*job(steps))(LISTED) == []


def test_a_collective_that_the_recording_cut_off_blames_nobody(analyse):
    traces = job([even(3, h1={"host": 200})] * 3)
    del traces[0].host.line("main").events[-1]
    assert analyse(*traces)("SELECT host FROM straggler_steps WHERE is_blamed GROUP BY host") == [("h1",)]


def test_a_single_slow_chip_is_named(tmp_path):
    ingest(make_pod(tmp_path / "pod", "--layers 2 --ops 8 --slow-host 2 --slow-chip 1"), tmp_path / "lake")
    assert ask(tmp_path / "lake", "SELECT host, device, cause FROM stragglers") == [("host2", "TPU:1", "compute")]
