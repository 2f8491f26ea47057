"""Computes once what several sections read, and only if one of them is wanted."""

from __future__ import annotations

import re
from collections.abc import Iterable

from podlake.report.sections import BY_PEAK, Section
from podlake.sql import tuning
from podlake.sql.connection import OpenLake
from podlake.sql.contents import Contents

_PROGRAMS = 20
_CAPTURE = "run_id, capture"
_HLO_COLUMNS = """core, rank, hlo_op, category, program, op_name, source_line, occurrences, self_us, total_us,
    self_fraction, flops, flops_utilization, hbm_utilization, bound_by"""
_ROOFLINE_COLUMNS = """core, level, name, program_id, program, category, op_name, time_fraction, efficiency, bound_by,
    flops, costed_fraction, min_flops_utilization,
    COLUMNS('^(peak_)?(gflops|hbm_gb)_per_s$|^(flops|hbm)_utilization$|flops_per_.*byte')"""
# Hosts whose plans for a program agree share a row, and the first of them speaks for all. The largest plans are
# drawn, and the largest of each host.
_PLAN = f"{_CAPTURE}, program, memory_space, peak_bytes, unpadded_peak_bytes, peak_position, allocated_bytes"
_PLANS = f"""
    SELECT *, is_largest OR row_number() OVER (PARTITION BY {_CAPTURE} ORDER BY {BY_PEAK}) <= {_PROGRAMS} AS is_drawn
    FROM (
        SELECT * EXCLUDE (twin, place), list(host) OVER same AS hosts, min(place) OVER same = 1 AS is_largest
        FROM (
            SELECT *, row_number() OVER (PARTITION BY {_PLAN}, profile_id ORDER BY program_id) AS twin,
                row_number() OVER (PARTITION BY profile_id ORDER BY {BY_PEAK}) AS place
            FROM memory_viewer_by_host
        )
        WINDOW same AS (PARTITION BY {_PLAN}, twin)
        QUALIFY host = min(host) OVER same
    )"""

# What several sections read is computed once: the views of `FROZEN`, and for captures' pages also those of
# `FROZEN_BY_RUN` and the tables of `SHARED`, which hold nothing across runs. Each may read those before it.
FROZEN = (
    "_history",
    "_unread_captures",
    "_summaries",
    "_overview",
    "_periods",
    "_capture_labels",
    "_jobs",
    "_paces",
    "bottlenecks",
    "problems",
    "fleet",
)
FROZEN_BY_RUN = ("_scope_costs", "_op_work", "op_stats", "op_stats_by_host")
# Those with a `scope` hold a view and its twin `_by_host` at once. A capture of one host needs only the first.
SHARED = {
    "_report_pod": "FROM pod_viewer WHERE NOT is_sparse_core",
    "_report_scopes": f"""
        SELECT profile_id, unnest(if(count(*) OVER (PARTITION BY {_CAPTURE}) > 1, ['', profile_id], [''])) AS scope
        FROM _profiles WHERE status <> 'rejected'""",
    "_report_kernels": """
        WITH scoped AS (FROM _kernel_times JOIN _report_scopes USING (profile_id)) FROM _ranked_kernels('scoped')""",
    "_report_hlo": """
        WITH recorded AS (FROM _hlo_times),
        scoped AS (FROM _programs('recorded') JOIN _report_scopes USING (profile_id))
        FROM _hlo_sums('scoped')""",
    "_report_hlo_ops": f"SELECT {_CAPTURE}, scope, {_HLO_COLUMNS} FROM _ranked_hlo_ops('_report_hlo')",
    "_report_tree": "FROM _op_tree('_report_hlo')",
    "_report_roofline": f"""
        WITH levels AS (FROM _roofline_costs('_report_hlo'))
        SELECT {_CAPTURE}, scope, {_ROOFLINE_COLUMNS} FROM _roofline('levels')""",
    "_report_programs": _PLANS,
}


def with_rows(shown: Iterable[Section], contents: Contents) -> list[Section]:
    """Those of some sections that can have rows."""
    return [section for section in shown if section.needs is None or section.needs in contents.filled]


def names_in(queries: Iterable[str]) -> set[str]:
    """The words of some queries, and of the tables of `SHARED` that they read."""
    names = set(re.findall(r"\w+", " ".join(queries)))
    for name, select in reversed(SHARED.items()):
        if name in names:
            names.update(re.findall(r"\w+", select))
    return names


def freeze(opened: OpenLake, views: Iterable[str]) -> None:
    """Compute those of some views that a connection has."""
    held = {view.name for view in opened.views}
    tuning.freeze(opened.database, *(name for name in views if name in held))


def share(opened: OpenLake, shown: Iterable[Section]) -> None:
    """Compute what some sections of captures' pages share, beyond `FROZEN`."""
    names = names_in(section.select for section in shown)
    read = set(names)
    for view in reversed(opened.views):
        if view.name in read:
            read.update(view.sources or ())
    freeze(opened, (name for name in FROZEN_BY_RUN if name in read))
    for name, select in SHARED.items():
        if name in names:
            opened.database.execute(f"CREATE TABLE {name} AS {select}")
