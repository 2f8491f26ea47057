"""The views that give each host's own figures."""

import pytest
from conftest import ask, rows
from traces import gpu_job

from podlake.sql import connect

TWINS = ["kernel_stats", "hlo_op_stats", "op_profile", "roofline", "memory_viewer"]


@pytest.mark.parametrize("view", TWINS)
def test_a_lone_host_has_the_rows_of_its_capture(sample_lake, view):
    database = connect(sample_lake, views=[view, f"{view}_by_host"])
    columns = "COLUMNS(lambda name: name NOT IN ('host', 'profile_id', 'step'))"
    whole = "AND level <> 'step'" if view == "roofline" else ""
    own = rows(database, f"SELECT {columns} FROM {view}_by_host WHERE run = 'gpu' ORDER BY ALL")
    assert own
    assert own == rows(database, f"SELECT {columns} FROM {view} WHERE run = 'gpu' {whole} ORDER BY ALL")


def test_each_host_is_rated_by_its_own_time(analyse):
    ask = analyse(gpu_job(1), gpu_job(2))
    times = [("h0", 225), ("h1", 525)]
    assert ask("SELECT host, total_us FROM kernel_stats_by_host WHERE rank = 1 ORDER BY host") == times
    assert ask("SELECT host, self_us FROM hlo_op_stats_by_host WHERE rank = 1 ORDER BY host") == times
    assert ask("SELECT host, time_fraction FROM op_profile_by_host WHERE level = 'root' ORDER BY host") == [
        ("h0", 1),
        ("h1", 1),
    ]
    rates = ask("SELECT gflops_per_s FROM roofline_by_host WHERE name = 'dot' ORDER BY host")
    assert [rate for (rate,) in rates] == pytest.approx([2 * 512**3 / 75e3, 2 * 512**3 / 175e3])


def test_hosts_wait_for_the_slow_one_and_waiting_and_transfer_add_up(sample_lake):
    awaited = (
        "SELECT host, arg_max(awaited_host, waiting_ms_per_step) FROM host_waits WHERE host <> 'host1' GROUP BY ALL"
    )
    assert sorted(ask(sample_lake, awaited, "before")) == [("host0", "host1"), ("host2", "host1")]
    sums = "SELECT sum(waiting_ms_per_step + transfer_ms_per_step) FROM host_waits GROUP BY host ORDER BY host"
    exposed = "SELECT avg(collective_ms) FROM pod_viewer GROUP BY host ORDER BY host"
    found, known = ([ms for (ms,) in ask(sample_lake, query, "before")] for query in (sums, exposed))
    assert found == pytest.approx(known, rel=1e-3)
