"""What each page of the report takes from the views. A section is named after the view that describes its columns."""

from __future__ import annotations

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Section:
    """A page gets the first `limit` rows of a query, by `order`, and is told how many there are.

    Attributes:
        query: By default, the whole view.
        needs: The private view of a stored table. If that has no rows then neither has this, so nothing is planned.
        tab: A served page lacks it. A capture's page loads all with the same `tab` once a tab `needs` one of them.
    """

    name: str
    order: str
    query: str | None = None
    limit: int = 1000
    needs: str | None = None
    tab: str | None = None

    @property
    def select(self) -> str:
        """Its query."""
        return self.query or f"FROM {self.name}"


_ALL = 10**9
_AWAITED = 8
_CHARTED = 10
_POD_CELLS = 50_000
_CURVE_STRETCHES = 400
_CAPTURE = "run_id, capture"
_HOST = "run_id, capture, profile_id"
_PARTS = "avg(COLUMNS('_ms$'))"

_KERNEL_TOTALS = f"""SELECT {_CAPTURE}, scope, kernel_name, sum(COLUMNS('^(total_us|time_fraction)$')),
    bool_or(uses_tensor_cores) AS uses_tensor_cores FROM _report_kernels GROUP BY ALL"""
# However short they are, a page has some launches of each kernel that it charts.
_CHARTED_LAUNCHES = f"""
    SELECT * EXCLUDE (kernel_us),
        dense_rank() OVER (PARTITION BY {_CAPTURE}, scope ORDER BY kernel_us DESC, kernel_name) <= {_CHARTED}
        AND row_number() OVER (PARTITION BY {_CAPTURE}, scope, kernel_name ORDER BY rank) <= 5 AS is_charted
    FROM (
        SELECT *, round(sum(total_us) OVER (PARTITION BY {_CAPTURE}, scope, kernel_name), 6) AS kernel_us
        FROM _report_kernels
    )"""
_HOLDER_ORDER = (
    "total_bytes DESC, op_name, allocation_bytes, requested_bytes, region, data_type, shape, category, scope"
)
_PROGRAM = "run_id, capture, profile_id, program, program_id, memory_space"
BY_PEAK = "peak_bytes DESC, program, host, program_id, memory_space"


def _of_tab(tab: str, needs: str | None, *sections: Section) -> list[Section]:
    """Some sections that only one tab reads, or only tabs that belong together. A section's own `needs` wins."""
    return [replace(each, tab=tab, needs=each.needs or needs) for each in sections]


def _step_parts(keys: str) -> list[Section]:
    return [
        Section(
            "step_parts",
            "aligned_index",
            f"""SELECT {keys}, aligned_index, step, {_PARTS},
            max(input_ms) AS longest_input_ms FROM _report_pod GROUP BY ALL""",
            limit=5000,
        ),
    ]


def _ops(view: str, keys: str, top: int) -> list[Section]:
    sums = "count(*) AS ops, sum(COLUMNS('^(self_us|self_fraction|busy_fraction)$'))"
    kept = "* EXCLUDE (cumulative_fraction, cumulative_busy_fraction, eager_us, mean_self_us)"
    return _of_tab(
        "ops",
        "_op_times",
        Section("op_stats", "rank, placement", f"SELECT {kept} FROM {view} WHERE rank <= {top}", _ALL),
        Section(
            "op_types",
            "round(self_us, 6) DESC, placement, op_type",
            f"SELECT {keys}, placement, op_type, {sums} FROM {view} GROUP BY ALL",
        ),
    )


def _thinned(source: str, curve: str, x: str, y: str) -> str:
    """Keep the highest, lowest and last point of each stretch of a curve, so that no peak or plateau is lost."""
    whole = f"OVER (PARTITION BY {curve})"
    stretch = f"floor(({x} - min({x}) {whole}) / (max({x}) {whole} - min({x}) {whole} + 1) * {_CURVE_STRETCHES})"
    orders = (f"{y}, {x}", f"{y} DESC, {x}", f"{x} DESC")
    ranks = (f"row_number() OVER (PARTITION BY {curve}, stretch ORDER BY {order})" for order in orders)
    return (
        f"SELECT * EXCLUDE (stretch) FROM (SELECT *, {stretch} AS stretch FROM {source}) "
        f"QUALIFY count(*) {whole} <= {3 * _CURVE_STRETCHES} OR 1 IN ({', '.join(ranks)})"
    )


def _of_drawn_programs(table: str) -> str:
    same = " AND ".join(f"t.{key} IS NOT DISTINCT FROM p.{key}" for key in _PROGRAM.split(", "))
    return f"(FROM {table} AS t SEMI JOIN (FROM _report_programs WHERE is_drawn) AS p ON {same})"


def _device_ops(rows: str, top: int, without: str = "scope") -> list[Section]:
    """The sections on kernels and XLA ops. `rows` is a query with a place for a table and for columns to leave out."""
    kernels = _of_tab(
        "kernels",
        "_kernel_times",
        Section("kernel_stats", "is_charted DESC, rank", rows.format("scope", f"({_CHARTED_LAUNCHES})"), top),
        Section(
            "kernel_totals",
            "round(total_us, 6) DESC, kernel_name",
            rows.format("scope", f"({_KERNEL_TOTALS})"),
            _CHARTED,
        ),
    )
    return kernels + _of_tab(
        "hlo",
        "_hlo_times",
        Section("hlo_op_stats", "rank, core", rows.format("scope", "_report_hlo_ops"), top),
        # A parent takes at least as long as its child, so no cut leaves an orphan.
        Section(
            "op_profile", "round(total_us, 3) DESC, length(node), node", rows.format(without, "_report_tree"), 2 * top
        ),
        Section(
            "roofline",
            "level <> 'capture', round(time_fraction, 12) DESC, level DESC, name, program_id",
            rows.format("scope", "_report_roofline"),
            top,
        ),
    )


FLEET = [
    Section(
        "fleet",
        "run, run_id, position",
        f"""SELECT * EXCLUDE (advice) REPLACE (
            -- Labels such as a team come before those that state numbers.
            [each[2] FOR each IN list_sort([
                (try_cast(labels[key] AS DOUBLE) IS NOT NULL, key || '=' || labels[key]) FOR key IN map_keys(labels)
            ])] AS labels
        )
        FROM fleet
        JOIN _history USING (run_id, run, capture)
        LEFT JOIN (
            SELECT {_CAPTURE}, list({{phase: phase, share: round(period_fraction, 4)}} ORDER BY phase) AS phases
            FROM wall_time WHERE period_fraction >= 0.001 GROUP BY ALL
        ) USING ({_CAPTURE})""",
        _ALL,
    ),
    Section(
        "unread",
        "run, run_id, named_at NULLS FIRST, capture",
        f"""SELECT run_id, run, capture, named_at, count(*) AS problems, min(message) AS worst_problem
        FROM problems JOIN _dated_captures USING (run_id, run, capture)
        WHERE NOT is_readable AND severity <> 'info' GROUP BY {_CAPTURE}, run, named_at""",
        _ALL,
    ),
    Section(
        "throughput",
        "run, capture",
        "FROM throughput SEMI JOIN (FROM fleet WHERE is_latest) USING (run_id, capture)",
        _ALL,
    ),
    Section("fleet_costs", "run, capture, kind", "FROM fleet_costs WHERE job_hours IS NOT NULL", _ALL),
    Section("fleet_losses", "lost_device_seconds DESC, dimension, value, kind", limit=_ALL),
    Section("trends", "run, position", limit=_ALL),
    Section("fleet_stragglers", "runs DESC, lost_fraction DESC, host"),
    Section("fleet_ops", "rank", limit=200, tab="ops"),
    Section("problems", "severity, run, capture, host, code", "FROM problems WHERE severity <> 'info'"),
]

# These may depend on no other capture, since the server opens only the one.
CAPTURE = [
    Section("overview", "hosts"),
    Section("overview_by_host", "profile_id", limit=_ALL),
    Section("profiles", "host", "SELECT * EXCLUDE (capture_position) FROM profiles", _ALL),
    Section("problems", "severity = 'info', severity, code, host"),
    Section("labels", "key"),
    Section("bottlenecks", "rank"),
    Section("stragglers", "rank"),
    Section("fleet", "verdict", "SELECT run_id, capture, verdict, verdict_reason FROM fleet"),
    Section("wall_time", "period_fraction DESC, phase"),
    Section(
        "outlier_steps",
        "extra_ms DESC, host, step_index, phase",
        """FROM outlier_steps
        JOIN (SELECT profile_id, step_index, aligned_index FROM _periods) USING (profile_id, step_index)""",
        200,
    ),
    Section("top_ops", "rank"),
    Section("timeline_steps", "scene", "SELECT * EXCLUDE (blamed_hosts) FROM _timeline_steps", _ALL),
    *_step_parts(_CAPTURE),
    Section("tf_data_bottlenecks", "rank", needs="_tf_data_latencies"),
    Section("memory_summary", "peak_bytes DESC, host, allocator", limit=_ALL, needs="_memory_peaks"),
    *_of_tab(
        "model",
        "_scope_times",
        # A parent takes at least as long as its child, so no cut leaves an orphan.
        *(
            Section(view, "round(fraction, 12) DESC, position", limit=2000)
            for view in ("model_profile", "model_folded")
        ),
        Section("model_passes", "round(fraction, 12) DESC, pass"),
        Section("model_lines", "rank", limit=200),
    ),
    *_of_tab(
        "headroom",
        None,
        Section("headroom", "position"),
        Section("op_classes", "round(fraction, 12) DESC, class", needs="_op_costs"),
        Section("op_shapes", "round(fraction, 12) DESC, op, shapes, class", limit=300, needs="_op_costs"),
        Section("op_layers", "round(total_us, 6) DESC, scope, pass, op, shapes, class", needs="_op_costs"),
    ),
    Section("program_stats", "rank", limit=200, needs="_program_stats", tab="programs"),
    Section(
        "pod_viewer",
        "aligned_index, host, device",
        f"""SELECT * EXCLUDE (step_index, start_ps, is_sparse_core, is_warmup, is_steady, sync_ps),
            sync_ps IS NOT NULL AS has_collective
        FROM _report_pod
        WINDOW steps AS (PARTITION BY {_CAPTURE} ORDER BY aligned_index)
        QUALIFY count(*) OVER steps <= {_POD_CELLS} OR rank() OVER steps = 1""",
        _ALL,
        needs="_device_periods",
        tab="pod",
    ),
    Section(
        "host_waits",
        "round(waiting_ms_per_step, 9) DESC, host, awaited_host",
        f"""SELECT *, sum(waiting_ms_per_step) OVER own AS all_waiting_ms,
        sum(transfer_ms_per_step) OVER own AS all_transfer_ms, count(*) OVER own > {_AWAITED} AS is_cut
        FROM host_waits
        WINDOW own AS (PARTITION BY profile_id)
        QUALIFY row_number() OVER (own ORDER BY round(waiting_ms_per_step, 9) DESC, awaited_host) <= {_AWAITED}""",
        _ALL,
        needs="_host_waits",
        tab="pod",
    ),
    *_of_tab(
        "serving",
        "_serving_summaries",
        Section("serving_summary", "steps"),
        Section("serving_phases", "phase DESC", needs="_serving_phases"),
        Section("serving_steps", "step, host", limit=2000, needs="_serving_steps"),
        Section("serving_kernels", "round(self_us, 6) DESC, phase, rank", limit=200, needs="_serving_kernels"),
    ),
    *_of_tab(
        "communication",
        "_collective_stats",
        Section("collective_stats", "exposed_us DESC, op, payload_bytes, process_group, replica_groups"),
        Section(
            "group_uses",
            "round(exposed_ms_per_step, 9) DESC, process_group, replica_groups, parallelism",
            limit=200,
            needs="_group_uses",
        ),
        Section("channels", "exposed_us DESC, channel_id", needs="_channels"),
    ),
    *_ops("op_stats", _CAPTURE, top=1000),
    *_device_ops("SELECT * EXCLUDE ({}) FROM {} WHERE scope = ''", top=1000),
    *_of_tab(
        "memory_viewer",
        "_program_peaks",
        Section("memory_donations", "size_bytes DESC, program, argument", limit=200, needs="_donations"),
        Section(
            "memory_viewer",
            BY_PEAK,
            "SELECT * EXCLUDE (is_largest) REPLACE (list_sort(hosts) AS hosts) FROM _report_programs",
        ),
        Section(
            "memory_viewer_heap",
            "position, program_id, program, memory_space",
            _thinned(_of_drawn_programs("_program_heaps"), _PROGRAM, "position", "heap_bytes"),
            _ALL,
        ),
        Section(
            "memory_viewer_buffers",
            "size_bytes DESC, buffer_id, program_id, program, memory_space",
            f"""SELECT *, count(*) OVER (PARTITION BY {_PROGRAM}) AS buffers
        FROM {_of_drawn_programs("_program_buffers")}
        QUALIFY row_number() OVER (PARTITION BY {_PROGRAM} ORDER BY size_bytes DESC, buffer_id) <= 200""",
            _ALL,
        ),
    ),
]

HOST = [
    *_step_parts(_HOST),
    *_ops("op_stats_by_host", _HOST, top=200),
    # An op's text is the same on every host, so its card takes that from the capture's tree.
    *_device_ops(
        "SELECT scope AS profile_id, * EXCLUDE ({}) FROM {} WHERE scope <> ''",
        top=100,
        without="scope, op_name, source_line, expression, fused_ops, matrix_shapes, matrix_layouts",
    ),
    Section(
        "input_copies",
        "device_ms_per_step",
        f"""SELECT {_HOST}, avg(coalesce(device_ps, 0)) / 1e9 AS device_ms_per_step
        FROM _periods
        LEFT JOIN (
            SELECT profile_id, step_index, sum(phase_ps) AS device_ps FROM _phase_times
            WHERE phase = 'input' AND placement = 'device' GROUP BY ALL
        ) USING (profile_id, step_index)
        WHERE is_steady AND step_index IS NOT NULL GROUP BY ALL""",
    ),
    Section("input_breakdown", "self_us DESC, category"),
    Section("input_ops", "self_us DESC, op_name"),
    Section("tf_data_graph", "pipeline, long_name", needs="_tf_data_iterators"),
    Section(
        "tf_data_executions",
        "rank, long_name, host, pipeline",
        "FROM tf_data_executions WHERE rank <= 10",
        _ALL,
        needs="_tf_data_calls",
    ),
    Section(
        "memory_timeline",
        "time_ps, event_id",
        _thinned("memory_timeline", f"{_HOST}, allocator", "time_ps", "heap_bytes::DOUBLE + stack_bytes"),
        _ALL,
        needs="_memory_timeline",
    ),
    Section(
        "memory_at_peak",
        f"{_HOLDER_ORDER}, host, allocator",
        f"""SELECT *, count(*) OVER own AS holders FROM memory_at_peak
        WINDOW own AS (PARTITION BY {_HOST}, allocator)
        QUALIFY row_number() OVER (own ORDER BY {_HOLDER_ORDER}) <= 200""",
        _ALL,
        needs="_memory_holders",
    ),
    Section("memory_breakdown", "bytes DESC, device, category"),
    Section("memory_activations", "bytes DESC, device, layer, shape", limit=200),
    Section("devices", "plane_id"),
    Section("environment", "name, value"),
]

_SIDES = "($base, $new, base_capture := $base_capture, new_capture := $new_capture)"
DIFF = [
    Section("step_diff", "metric", f"FROM step_diff{_SIDES}"),
    Section("diff_sides", "side", f"FROM diff_sides{_SIDES}"),
    Section("phase_diff", "host IS NULL, abs(change_ms_per_step) DESC, host, phase", f"FROM phase_diff{_SIDES}"),
    Section("op_diff", "status = 'unchanged', abs(change_ms_per_step) DESC, op_name", f"FROM op_diff{_SIDES}"),
    Section(
        "shape_diff",
        "op IS NOT NULL, round(abs(change_ms_per_step), 9) DESC, class, op, shapes",
        f"FROM shape_diff{_SIDES} WHERE placement = 'device'",
        300,
    ),
]
