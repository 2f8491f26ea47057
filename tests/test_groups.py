"""The rates of collectives, and why each group's transfers show."""

import pytest
from conftest import ask
from kineto import NCCL, Kineto, job_of
from traces import write

from podlake.cli.main import main
from podlake.pipelines import ingest

MB = 10**6


def ranks(*calls, recorded=4, late_us=0, hidden_us=0):
    """Four ranks that compute for 1 ms and then exchange. A call is its name, its bytes and its transfer's time."""
    for rank in range(recorded):
        trace, at = Kineto(distributedInfo=job_of(rank, 4, all=("cuda:nccl", [0, 1, 2, 3]))), 0
        for step in range(3):
            began, ready = at, at + 1000 + late_us
            start = ready if rank == 0 else at + 1000
            trace.work("aten::mm", at + 1, at + 5, start + hidden_us)
            for place, (name, size, length) in enumerate(calls, 1):
                stated = {"Collective name": name, "In msg nelems": size, "dtype": "Byte", "Process Group Name": "all"}
                trace.op("record_param_comms", at + 10 * place, at + 10 * place + 8, stated)
                trace.mark(f"nccl:{name}", at + 10 * place + 1, at + 10 * place + 7)
                trace.launch(at + 10 * place + 2, NCCL, start, ready + length, stream=20)
                start = ready = ready + length
            trace.step(step, began, at := ready)
        yield trace


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    sizes = [("all_reduce", 8 * MB, 100), ("all_reduce", 20 * MB, 200), ("all_gather", 5 * MB, 400)]
    runs = {
        "sizes": ranks(*sizes, late_us=300),
        "alone": ranks(*sizes, recorded=1),
        "small": ranks(*[("all_reduce", 1000, 50)] * 12),
        "slow": ranks(("all_reduce", 8 * MB, 6000)),
        "hidden": ranks(("all_reduce", 80 * MB, 1000), hidden_us=500),
    }
    files = {f"{run}/rank{rank}.pt.trace.json": each for run, own in runs.items() for rank, each in enumerate(own)}
    folder = tmp_path_factory.mktemp("groups")
    ingest(write(folder / "logs", files), folder / "lake")
    return folder / "lake"


def test_each_size_has_the_rates_of_nccl_tests_without_the_wait_for_a_late_rank(lake):
    columns = "kind, payload_bytes, occurrences, group_size, algorithm_gb_per_s, bus_gb_per_s, is_minimum"
    assert ask(lake, f"SELECT {columns} FROM collective_stats ORDER BY payload_bytes", "sizes") == [
        ("all-gather", 5 * MB, 12, 4, 50, 37.5, False),
        ("all-reduce", 8 * MB, 12, 4, 80, 120, False),
        ("all-reduce", 20 * MB, 12, 4, 100, 150, False),
    ]


def test_without_the_peers_a_rate_is_a_lower_bound(lake):
    assert ask(lake, "SELECT DISTINCT is_minimum FROM collective_stats", "alone") == [(True,)]


def test_the_groups_add_up_to_the_wall_time_in_collectives(lake):
    sums = "SELECT run, sum(exposed_ms_per_step) FROM group_uses GROUP BY run ORDER BY run"
    assert ask(lake, sums) == ask(lake, "SELECT run, collective_ms FROM overview ORDER BY run")
    assert ask(lake, "SELECT sum(calls_per_step), sum(bytes_per_step) FROM group_uses", "sizes") == [(3, 33 * MB)]


def test_a_finding_tells_small_messages_from_a_slow_link_and_from_missing_overlap(lake):
    found = ask(lake, "SELECT run, evidence, advice FROM bottlenecks WHERE kind = 'communication'")
    said = {run: f"{evidence} {advice}" for run, evidence, advice in found}
    assert "of 12 messages in a step, those under 256 KiB" in said["small"]
    assert "the bus bandwidth is only 2 GB/s" in said["slow"]
    assert "NCCL_DEBUG" in said["slow"]
    assert "next to nothing overlaps them" in said["sizes"]
    assert "overlaps a part of them" in said["hidden"]


def test_the_summary_has_the_groups(lake, capsys):
    assert main(["show", "--run", "slow", "--lake", str(lake)]) == 0
    assert "4 6.00 ms 0.0% 2.00 slow link" in " ".join(capsys.readouterr().out.split())
