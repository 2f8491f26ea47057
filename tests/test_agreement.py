"""A number has one source: wherever it shows, it is the same, on every profile at hand."""

import pytest
from conftest import ask, prepared, rows
from ranks import lake_of
from test_company import jobs

from podlake.pipelines import whatif
from podlake.sql import connect

PHASES = {
    **{name: f"{name}_ms" for name in ("collective", "device_to_device", "offload", "output", "input", "checkpoint")},
    **{name: f"{name}_ms" for name in ("eval", "gc", "compile", "eager", "sync", "other")},
    "launch": "kernel_launch_ms",
}
COMMON = " + ".join(PHASES.values())
OF_WALL_TIME = """(SELECT coalesce(sum(ms_per_step), 0) FROM wall_time AS w
    WHERE w.run_id = o.run_id AND w.capture = o.capture AND {})"""
WITH_STEPS = "overview AS o WHERE steady_period_ms > 0"
BY_CAPTURE = "JOIN overview AS o USING (run_id, run, capture)"

# Each query gives a run and two numbers that must be equal.
EQUAL = {
    **{
        f"overview.{column}": f"SELECT run, {column}, {OF_WALL_TIME.format(f'phase = {phase!r}')} FROM {WITH_STEPS}"
        for phase, column in PHASES.items()
    },
    "wall_time adds up": f"SELECT run, steady_period_ms, {OF_WALL_TIME.format('true')} FROM {WITH_STEPS}",
    "overview adds up": f"""SELECT run, steady_period_ms, {COMMON} + device_compute_ms + host_compute_ms
        FROM {WITH_STEPS}""",
    "idle time": f"""SELECT run, any_value(steady_period_ms - idle_ms), sum(device_ms_per_step)
        FROM wall_time {BY_CAPTURE} WHERE idle_ms IS NOT NULL GROUP BY run, capture""",
    "a host's input": """SELECT run, input_fraction, input_ms / steady_period_ms FROM overview_by_host
        WHERE steady_period_ms > 0""",
    "input_summary": f"""SELECT run, unnest([i.input_ms, mean_fraction]), unnest([o.input_ms, input_fraction])
        FROM input_summary AS i {BY_CAPTURE}""",
    "input_steps": f"""SELECT run, avg(i.input_ms), any_value(o.input_ms) FROM input_steps AS i {BY_CAPTURE}
        WHERE is_steady AND hosts = 1 AND devices <= 1 GROUP BY run, capture""",
    "step_breakdown": f"""SELECT run, unnest([sum(mean_ms), sum(mean_ms) FILTER (part = 'input')]),
        unnest([any_value(steady_period_ms), any_value(input_ms)])
        FROM step_breakdown {BY_CAPTURE} GROUP BY run, capture""",
    "pod_viewer adds up": f"""SELECT run, period_ms, {COMMON} + compute_ms + host_ms FROM pod_viewer
        WHERE NOT is_sparse_core""",
    "pod_viewer's mean": """SELECT run, unnest([p.input_ms, p.collective_ms]), unnest([h.input_ms, h.collective_ms])
        FROM (
            SELECT profile_id, avg(COLUMNS('_ms$')) FROM (
                SELECT profile_id, step_index, avg(COLUMNS('^(input|collective)_ms$')), count(*) AS cores
                FROM pod_viewer WHERE is_steady AND NOT is_sparse_core GROUP BY profile_id, step_index
                QUALIFY min(cores) OVER (PARTITION BY profile_id) = max(cores) OVER (PARTITION BY profile_id)
            ) GROUP BY ALL
        ) AS p JOIN overview_by_host AS h USING (profile_id)""",
    "the pace": f"""SELECT run, unnest([f.steady_period_ms, t.steady_period_ms]), o.steady_period_ms
        FROM fleet AS f JOIN trends AS t USING (run_id, run, capture) {BY_CAPTURE}""",
    "a finding's share": f"""SELECT run, lost_fraction, lost_ms_per_step / steady_period_ms
        FROM bottlenecks {BY_CAPTURE} WHERE lost_ms_per_step IS NOT NULL""",
    "the stragglers' sum": """SELECT run, any_value(b.lost_ms_per_step), sum(s.lost_ms_per_step)
        FROM stragglers AS s FULL JOIN (FROM bottlenecks WHERE kind = 'straggler') AS b USING (run, capture)
        GROUP BY run, capture""",
}
# Each query gives a run and two numbers, of which the first must not be the greater.
AT_MOST = {
    "a fix saves what was lost": f"""SELECT run, steady_period_ms - predicted_step_ms, lost_ms_per_step
        FROM bottlenecks {BY_CAPTURE} WHERE predicted_step_ms IS NOT NULL""",
    "no time is lost twice": f"""SELECT run, sum(lost_ms_per_step), any_value(steady_period_ms)
        FROM bottlenecks {BY_CAPTURE} WHERE lost_ms_per_step IS NOT NULL GROUP BY run, capture""",
}


@pytest.fixture(scope="module")
def odd_lake(tmp_path_factory):
    return lake_of(tmp_path_factory.mktemp("odd"), jobs())


@pytest.fixture(params=["sample_lake", "odd_lake", "shared_lake"])
def lake(request):
    return request.getfixturevalue(request.param)


def test_the_views_agree(lake):
    database = prepared(lake)
    for name, query in (EQUAL | AT_MOST).items():
        found = rows(database, query)
        close = [row for row in found if None not in row and row[1] == pytest.approx(row[2], rel=1e-5, abs=1e-5)]
        fits = {*close, *(row for row in found if name in AT_MOST and row[1] < row[2])}
        assert found or name == "idle time", name
        assert [row for row in found if row not in fits] == [], name


@pytest.mark.sampled(3)
def test_whatif_predicts_what_the_first_finding_does_or_both_decline(lake):
    query = """SELECT run, capture, kind, predicted_step_ms, steady_period_ms FROM bottlenecks JOIN overview AS o
        USING (run_id, run, capture) WHERE lost_ms_per_step IS NOT NULL
        QUALIFY row_number() OVER (PARTITION BY kind, hosts > 1, predicted_step_ms IS NULL ORDER BY run, capture) = 1"""
    findings = ask(lake, query)
    assert findings
    for run, capture, kind, predicted, period in findings:
        found = whatif(run, lake, capture=capture, without=kind)
        assert (found.predicted_ms is None) == (predicted is None), (run, kind)
        if predicted is not None:
            assert (found.predicted_ms, found.recorded_ms) == pytest.approx((predicted, period), rel=1e-6), (run, kind)


def test_a_threshold_only_decides_what_shows(lake):
    database = connect(lake, views=["bottlenecks", "stragglers", "thresholds"])
    queries = ("SELECT * EXCLUDE (rank) FROM bottlenecks", "FROM stragglers")
    before = [set(map(repr, rows(database, query))) for query in queries]
    database.execute(
        "UPDATE thresholds SET straggler = 0.001, input = 0.001, host = 0.001, ops = 0.001, launch = 0.001"
    )
    findings, stragglers = (set(map(repr, rows(database, query))) for query in queries)
    assert (before[0] < findings, before[1] <= stragglers) == (True, True)


def test_work_that_every_host_does_names_no_host_and_leaves_the_stragglers_time(shared_lake):
    query = "SELECT kind, host, round(lost_ms_per_step), round(predicted_step_ms) FROM bottlenecks ORDER BY rank"
    assert ask(shared_lake, query, "jaxpod-one-late") == [("host", None, 41, 28), ("straggler", "worker2", 20, 49)]


def test_rank_is_a_position_in_every_view(example_lake):
    query = "SELECT table_name, comment FROM duckdb_columns() WHERE column_name = 'rank' AND table_name[1] <> '_'"
    ranked = ask(example_lake, query)
    assert len(ranked) > 10
    assert [view for view, meaning in ranked if not meaning.startswith("1 for ")] == []
