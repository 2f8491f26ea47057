"""Matching, the critical path and the findings that rest on them, on jobs whose answers can be worked out."""

import itertools
import json
import random

import numpy as np
import pytest
from conftest import ingest_without_beam, prepared, rows
from ranks import data_parallel, lake_of, period_ms, pipeline, traces
from traces import Trace, write

from podlake.sql.connection import open_lake
from podlake.transforms.capture import replaying
from podlake.transforms.capture.recordings import Recordings
from podlake.transforms.capture.replay.groups import group_of, peer_of, read_groups
from podlake.transforms.numeric.ranking import order_by, quantile_by

approx = pytest.approx

EVEN = (1000, 1000)
APART = data_parallel(EVEN, (1300, 1000), (1000, 1200), EVEN)
SLOW_STAGE = pipeline([1000, 1000, 1500, 1000])
WRONG_CLOCKS = (0, 70_000, -35_000, 400)


def in_pairs(times, jitter=lambda: 0):
    """Two pairs of ranks with an all-reduce each, and then one of all four."""
    groups = [(0, 1), (0, 1), (2, 3), (2, 3)]
    ends = [("work", "head", 100), ("all_reduce", (0, 1, 2, 3))]
    return [
        [("work", "block", time + jitter()), ("all_reduce", own), *ends]
        for time, own in zip(times, groups, strict=True)
    ]


def with_isend(rank):
    """Rank 0 sends and works for 1 ms, and rank 1 receives and works for 3. Gloo records the send until its wait."""
    calls = [("gloo:send", 0, 1010), ("stage", 5, 1005)] if rank == 0 else [("gloo:recv", 0, 5), ("stage", 5, 3005)]
    calls += [("gloo:all_reduce", (1010, 3010)[rank], 3020), ("ProfilerStep#{}", 0, 3020)]
    where = {"ph": "X", "cat": "user_annotation", "pid": 1, "tid": 1, "args": {"Dst Rank": 1, "Src Rank": 0}}
    events = [
        where | {"name": name.format(step), "ts": 3020 * step + start, "dur": end - start}
        for step in range(4)
        for name, start, end in calls
    ]
    job = {"backend": "gloo", "rank": rank, "world_size": 2}
    return json.dumps({"schemaVersion": 1, "distributedInfo": job, "traceEvents": events}).encode()


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    noise = random.Random(1)
    jittery = [in_pairs([1000, 1000, 1000, 1300], lambda: noise.uniform(0, 20)) for _ in range(8)]
    unrecorded = [
        [
            [
                ("work", "a", time + noise.uniform(0, 20)),
                ("all_reduce", (0, 1, 2)),
                ("work", "b", 100),
                ("all_reduce", (0, 1, 2, 3)),
            ]
            for time in (1000, 1000, 1600)
        ]
        + [[("work", "c", 1100), ("all_reduce", (3,)), ("all_reduce", (0, 1, 2, 3))]]
        for _ in range(6)
    ]
    runs = {
        "apart": traces([APART] * 4, clocks=WRONG_CLOCKS),
        "two_apart": traces([data_parallel((1300, 1000), (1000, 1300))] * 4),
        "together": traces([data_parallel(EVEN, (1350, 1000), (1200, 1000), EVEN)] * 4),
        "late": traces([APART] * 6, first=(0, 2, 0, 0)),
        "missing": dict(list(traces([APART] * 4).items())[:3]),
        "few": dict(list(traces([data_parallel(*[EVEN] * 5)] * 4).items())[:2]),
        "balanced": traces([pipeline([1000] * 4)] * 4),
        "stage": traces([SLOW_STAGE] * 4, clocks=WRONG_CLOCKS),
        "unstated": traces([SLOW_STAGE] * 4, are_peers_stated=False),
        "pairs": traces(jittery, transfer=lambda _: 500),
        "pairs_unstated": traces(jittery, transfer=lambda _: 500, are_peers_stated=False),
        "unrecorded": traces(unrecorded, silent={(0, 1, 2)}),
        "isend": {f"r{rank}.pt.trace.json": with_isend(rank) for rank in (0, 1)},
        "link": traces([in_pairs([1000] * 4)] * 4, transfer=lambda ranks: 410 if ranks == (2, 3) else 10),
    }
    database = prepared(lake_of(tmp_path_factory.mktemp("replay"), runs))
    return lambda run, query: rows(database, query.replace("$run", f"run = '{run}'"))


STRAGGLERS = "SELECT host, lost_ms_per_step, alone_ms_per_step FROM stragglers WHERE $run ORDER BY host"
FINDINGS = "SELECT kind, host, lost_ms_per_step, predicted_step_ms FROM bottlenecks WHERE $run ORDER BY rank"


@pytest.mark.parametrize("run", ["apart", "late"])
def test_hosts_that_are_late_for_different_collectives_add_up(ask, run):
    assert ask(run, STRAGGLERS) == [("r1", 0.3, 0.3), ("r2", 0.2, 0.2)]
    assert ask(run, FINDINGS) == [("straggler", "r1", 0.5, 2.02)]


def test_two_hosts_with_equal_totals_are_both_late(ask):
    assert ask("two_apart", STRAGGLERS) == [("r0", 0.3, 0.3), ("r1", 0.3, 0.3)]


def test_a_second_straggler_waits_behind_the_first(ask):
    assert ask("together", STRAGGLERS) == [("r1", 0.25, 0.15), ("r2", 0.1, 0)]
    assert ask("together", "SELECT contains(evidence, 'only r1 saves 43%') FROM bottlenecks WHERE $run") == [(True,)]


def test_each_call_is_divided_whatever_the_clocks(ask):
    query = "SELECT host, waiting_us, transfer_us, awaited_host, peers FROM collectives WHERE $run AND step = 1"
    assert sorted(ask("apart", f"{query} AND sequence = 0")) == [
        (host, 0 if host == "r1" else 300, 10, None if host == "r1" else "r1", "stated")
        for host in ("r0", "r1", "r2", "r3")
    ]


def test_the_critical_path_passes_through_each_late_host(ask):
    work = "SELECT host, name, duration_ms FROM critical_path WHERE $run AND step = 1 AND phase = 'compute'"
    assert ask("apart", f"{work} ORDER BY position") == [("r1", "layer0", 1.3), ("r2", "layer1", 1.2)]
    total = "SELECT sum(duration_ms), count(*) FILTER (phase = 'transfer') FROM critical_path WHERE $run GROUP BY step"
    assert ask("apart", total) == [(2.52, 2)] * 4


def test_ops_whose_names_duckdb_hashes_alike_stay_apart(tmp_path):
    names = ["ar.blk_2.layer_0", "ar.blk_5.layer_5"]
    hosts = {f"h{host}.xplane.pb": Trace() for host in range(2)}
    for trace, step in itertools.product(hosts.values(), range(3)):
        trace.step(step, 100 * step, 100 * step + 100)
        for at, name in enumerate(names):
            trace.host.event("main", f"{name}:CollectiveReduceV2", 100 * step + 50 * at, 100 * step + 50 * at + 40)
    ingest_without_beam(write(tmp_path / "run", hosts), tmp_path / "lake")
    database = open_lake(tmp_path / "lake", views=(), private=replaying.VIEWS).database
    (capture,) = database.sql("SELECT DISTINCT run_id, capture FROM _profiles").fetchall()
    assert sorted(op.op for op in Recordings(database, [capture]).of(capture).recording.ops) == names


def test_a_missing_host_is_said_and_the_rest_is_replayed(ask):
    assert ask("missing", "SELECT hosts, reason, lacks_peers FROM replays WHERE $run") == [(3, None, True)]
    assert [host for host, *_ in ask("missing", STRAGGLERS)] == ["r1", "r2"]
    assert ask("few", "SELECT reason FROM replays WHERE $run") == [("only 2 of its 5 ranks were recorded",)]
    assert ask("few", "SELECT DISTINCT method FROM critical_path WHERE $run") == [("one_device",)]


def test_a_balanced_pipeline_has_a_bubble_and_no_straggler(ask):
    assert [row[:3] for row in ask("balanced", FINDINGS)] == [("bubble", None, 9)]


@pytest.mark.parametrize(("run", "peers"), [("stage", "stated"), ("unstated", "inferred")])
def test_the_stages_that_pass_a_delay_on_are_not_blamed(ask, run, peers):
    lost = approx(period_ms([SLOW_STAGE]) - period_ms([pipeline([1000] * 4)]), rel=0.01)
    assert ask(run, STRAGGLERS) == [("r2", lost, lost)]
    assert ask(run, "SELECT mode(peers) FROM collectives WHERE $run AND kind = 'recv'") == [(peers,)]
    assert ask(run, "SELECT kind, contains(advice, 'move layers') FROM bottlenecks WHERE $run ORDER BY rank") == [
        ("bubble", False),
        ("straggler", True),
    ]


@pytest.mark.parametrize("run", ["pairs", "pairs_unstated"])
def test_a_subgroup_does_not_wait_for_a_host_outside_it(ask, run):
    query = "SELECT max(waiting_us), min(transfer_us) FROM collectives WHERE $run AND host < 'r2' AND sequence = 0"
    assert ask(run, query) == [(approx(10, abs=10), approx(500, abs=0.01))]
    assert ask(run, "SELECT host FROM stragglers WHERE $run") == [("r3",)]


def test_hosts_that_wait_in_a_collective_which_is_not_recorded_are_not_blamed(ask):
    assert [row[:2] for row in ask("unrecorded", STRAGGLERS)] == [("r2", approx(0.59, abs=0.02))]


def test_communication_is_transfer_alone_and_is_described(ask):
    ((lost, evidence),) = ask(
        "pairs", "SELECT lost_ms_per_step, evidence FROM bottlenecks WHERE $run AND kind = 'communication'"
    )
    assert lost == approx(1)
    assert "all-reduce of 1.05 MB among" in evidence
    assert "at 2.1 GB/s" in evidence


def test_a_send_that_is_waited_for_at_the_end_of_the_step_holds_nothing_up(ask):
    assert ask("isend", STRAGGLERS) == [("r1", approx(2, rel=0.01), approx(2, rel=0.01))]
    assert ask("isend", "SELECT ms_per_step FROM wall_time WHERE $run AND phase = 'host'") == [(2,)]
    assert ask("isend", "SELECT DISTINCT self_ps FROM host_events WHERE $run AND name = 'gloo:send'") == [(5 * 10**6,)]


def test_a_slow_link_is_no_slow_host(ask):
    assert ask("link", FINDINGS) == [("slow_link", None, 0.4, 1.12)]
    assert "41.0 times as long between r2 and r3" in ask("link", "SELECT evidence FROM bottlenecks WHERE $run")[0][0]


@pytest.mark.parametrize(
    ("text", "groups"),
    [
        ("{{0,2},{1,3}}", [[0, 2], [1, 3]]),
        ("[2,2]<=[4]", [[0, 1], [2, 3]]),
        ("[2,3]<=[3,2]T(1,0)", [[0, 2, 4], [1, 3, 5]]),
        ("{}", []),
        ("[2,2]<=[5]", []),
        ("{{99999999999999999999}}", []),
    ],
)
def test_groups_are_read_as_xla_spells_them(text, groups):
    members, number = read_groups(text)
    assert [members[number == each].tolist() for each in np.unique(number)] == groups


def test_ranks_find_their_group_and_their_peer():
    names, sizes = group_of("{{0,2},{1,3,4}}", np.array([0, 2, 3, 9]))
    assert (names[0] == names[1] != names[2], names[3], sizes.tolist()) == (True, -1, [2, 2, 3, 0])
    assert peer_of("{{0,1},{1,2}}", np.arange(3), is_send=True).tolist() == [1, 2, -1]
    assert peer_of("{{0,1},{1,2}}", np.arange(3), is_send=False).tolist() == [-1, 0, 1]


@pytest.mark.parametrize("seed", range(5))
def test_packed_sorting_agrees_with_plain_sorting(seed):
    rng = np.random.default_rng(seed)
    groups, values = rng.integers(0, 9, 200), rng.integers(-(10**12), 10**12, 200)
    assert (order_by(groups, values) == np.lexsort((values, groups))).all()
    medians = [np.quantile(values[groups == each], 0.5, method="lower") for each in range(9)]
    assert quantile_by(groups, values, 10).tolist() == [*medians, 0]
