"""No view shows an impossible number for any real profile."""

import re

import pytest
from conftest import prepared

from podlake.sql.text import identifier

# The first pattern that fits a column's name gives its bounds.
BOUNDS = {
    r"change|extra_|^(start|sync|time|offset|peak_time)_ps$|^step$|_id$|_value$|address|timestamp": (-1e300, 1e300),
    r"^fused_flops_fraction$": (0, 1.25),  # A fused backward pass of attention has five products for four.
    r"fraction$|utilization$|^efficiency|^duty_cycle$|^share_of|^fragmentation$": (0, 1.001),
    r"^occupancy_percent$": (0.01, 100),
    r"^registers$": (1, 512),
    r"(^|_)hbm_gb_per_s$": (0, 10_000),
    r"gb_per_s$": (0, 200_000),  # On-chip memory included.
    r"gflops_per_s$": (0, 2e7),
    r"^tflops$": (0, 20_000),
    r"tflops$": (0.1, 20_000),
    r"": (0, 1e300),
}
CONTRADICTIONS = [
    "FROM memory_summary WHERE lifetime_peak_bytes < peak_bytes OR peak_bytes > capacity_bytes",
    "FROM overview WHERE steps > 0 AND device_idle_fraction > 0.9 AND device_compute_ms > 0.5 * steady_period_ms",
    "FROM overview WHERE step_min_ms > step_median_ms OR step_median_ms > step_max_ms",
    "FROM steps WHERE offload_ms > device_to_device_ms OR barrier_ms > collective_ms OR idle_ms > step_ms",
    "FROM collectives WHERE hidden_us > duration_us OR waiting_us > duration_us",
    "FROM collectives WHERE op LIKE '%-simplifier' OR op LIKE '%-combiner'",
    "FROM hlo_op_stats WHERE self_us > total_us * 1.001 OR gflops_per_s > attainable_gflops_per_s * 1.001",
    "FROM kernel_stats WHERE min_us > mean_us * 1.001 OR mean_us > max_us * 1.001",
    "FROM bottlenecks JOIN overview USING (run, capture) WHERE lost_ms_per_step > steady_period_ms",
]


@pytest.fixture(scope="module", params=["example_lake", "shared_lake"])
def database(request):
    return prepared(request.getfixturevalue(request.param))


@pytest.mark.slow
def test_every_number_of_every_view_is_within_its_bounds(database):
    views = database.sql(
        "SELECT table_name, list(column_name) FROM duckdb_columns()"
        " WHERE table_name IN (SELECT view_name FROM duckdb_views() WHERE NOT internal AND view_name[1] <> '_')"
        " AND regexp_matches(data_type, '^(U?(HUGE|BIG)?INT(EGER)?|DOUBLE)$') GROUP BY ALL"
    ).fetchall()
    assert len(views) > 60
    wrong = []
    for view, columns in views:
        extremes = ", ".join(f"[min({identifier(name)})::DOUBLE, max({identifier(name)})::DOUBLE]" for name in columns)
        for name, (least, most) in zip(
            columns, database.sql(f"SELECT {extremes} FROM {view}").fetchall()[0], strict=True
        ):
            low, high = next(bounds for pattern, bounds in BOUNDS.items() if re.search(pattern, name))
            if least is not None and not low - 1e-9 <= least <= most <= high:
                wrong.append(f"{view}.{name}: {least:g} to {most:g}")
    assert not wrong, wrong


def test_no_two_numbers_contradict_each_other(database):
    found = {query: database.sql(f"SELECT DISTINCT run {query}").fetchall() for query in CONTRADICTIONS}
    assert {query: runs for query, runs in found.items() if runs} == {}


@pytest.mark.parametrize("view", ["model_profile", "model_folded"])
def test_the_trees_add_up_to_op_stats(database, view):
    found = database.sql(
        f"""WITH ops AS (
            SELECT run, capture, sum(self_us) AS us FROM op_stats WHERE op_type <> 'IDLE'
            GROUP BY run, capture, placement
            QUALIFY placement = min(placement) OVER (PARTITION BY run, capture)
        ),
        trees AS (SELECT run, capture, sum(total_us) FILTER (depth = 1), sum(self_us) FROM {view} GROUP BY ALL)
        FROM ops FULL JOIN trees USING (run, capture)"""
    ).fetchall()
    assert len(found) >= 4
    for run, _, ops, *sums in found:
        assert sums == [pytest.approx(ops)] * 2, run
