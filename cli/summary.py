"""The summary of one capture that `podlake show --run` prints."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import duckdb

from podlake.cli import headroom, parts, terminal, units
from podlake.cli.results import Values, fetch, length, table

VIEWS = (
    "wall_time",
    "throughput",
    "model_folded",
    "model_passes",
    "program_stats",
    "fleet_costs",
    *headroom.VIEWS,
    *parts.VIEWS,
)

_LAYERS, _PROGRAMS, _FINDINGS, _PROBLEMS = 8, 4, 3, 4
_OWN = "capture = $capture"
_CAPTURE = f"""SELECT *, (SELECT count(*) FROM fleet) AS captures FROM fleet
    LEFT JOIN (SELECT * EXCLUDE (steady_period_ms) FROM throughput) USING (run_id, run, capture)
    LEFT JOIN (
        SELECT capture, sum(lost_device_hours) AS lost_device_hours, sum(lost_money) AS lost_money FROM fleet_costs
        GROUP BY ALL
    ) USING (capture)
    WHERE {_OWN}"""
_PHASES = f"""SELECT phase, ms_per_step AS total_ms_per_step, period_fraction AS fraction,
    function || coalesce(' (' || source_line || ')', '') AS "in"
    FROM wall_time WHERE {_OWN} AND period_fraction >= 0.01 ORDER BY round(period_fraction, 9) DESC, phase"""
_PASSES = f"SELECT pass, fraction FROM model_passes WHERE {_OWN} AND fraction >= 0.005 ORDER BY fraction DESC, pass"
_TREE = f"""SELECT scope, parent, name, total_ms_per_step, fraction, flops_utilization,
    if(flops_utilization IS NULL, min_flops_utilization, NULL) AS min_flops_utilization,
    parse_filename(user_line) AS user_line FROM model_folded WHERE {_OWN} AND fraction >= 0.01 ORDER BY position"""
_PROGRAM_ROWS = f"""SELECT program, executions, mean_ms, p99_ms, mean_queue_ms, busy_fraction AS fraction, variants
    FROM program_stats WHERE {_OWN} ORDER BY rank"""
_FOUND = f"""SELECT title AS finding, host, lost_ms_per_step, lost_fraction, confidence, predicted_step_ms,
    evidence, advice FROM bottlenecks WHERE {_OWN} ORDER BY rank"""
# A later capture that could not be read at all is the user's business too.
_FLAWS = f"""SELECT severity, code, arg_min(message, host) AS message, min(host) AS host, count(DISTINCT host) AS hosts,
    capture FROM problems WHERE {_OWN} OR capture NOT IN (SELECT capture FROM fleet) GROUP BY severity, code, capture
    ORDER BY severity = 'info', severity, code, capture"""
_RATES = {"tokens": "tokens_per_s", "examples": "examples_per_s"}
_ONLY_CHILD = 0.97  # A child with this share of its parent's time is all that there is to say of the parent.


def lines(database: duckdb.DuckDBPyConnection, capture: str, room: int) -> Iterator[str]:
    """The summary of a capture of the connection's one run."""

    def rows(query: str) -> Values:
        return fetch(database, query, capture=capture)

    (own,), findings = _dicts(rows(_CAPTURE)), rows(_FOUND)
    if own["hosts"] == 1:
        findings.pop("host", None)
    for sentence in (_title(own), "", _verdict(own, findings), _pace(own)):
        yield from terminal.wrap(terminal.plain(sentence), room) or [""]
    if phases := rows(_PHASES):
        titles = [units.readable("phase", phase) for phase in phases.pop("phase")]
        yield from ("", *table({"wall time": titles, **phases}, room))
    passes = _dicts(rows(_PASSES))
    if not any(row["pass"] == "backward" for row in passes):
        yield from _first(rows(_PROGRAM_ROWS), _PROGRAMS, "program_stats", room)
    if layers := _largest_layers(_dicts(rows(_TREE))):
        yield from ("", *table(layers, room))
        shares = ", ".join(f"{row['pass']} {row['fraction']:.0%}" for row in passes)
        yield from terminal.wrap(f"By pass: {shares}. More: podlake show model_profile", room)
    yield from headroom.lines(database, capture, room)
    yield from parts.lines(database, capture, room)
    yield from _first(findings, _FINDINGS, "bottlenecks", room)
    yield from _problems(_dicts(rows(_FLAWS)), capture, room)


def _dicts(values: Values) -> list[dict[str, Any]]:
    return [dict(zip(values, row, strict=True)) for row in zip(*values.values(), strict=True)]


def _first(values: Values, most: int, view: str, room: int) -> Iterator[str]:
    """A table of the first rows, and where to find any others."""
    if values:
        yield from ("", *table({name: cells[:most] for name, cells in values.items()}, room))
    if length(values) > most:
        yield f"For {length(values) - most:,} more: podlake show {view}"


def _title(own: dict[str, Any]) -> str:
    hardware = f"{own['devices']:,} × {own['device_type']}" if own["devices"] else own["device_type"]  # noqa: RUF001
    among = f" (the latest of {own['captures']:,})" if own["is_latest"] and own["captures"] > 1 else ""
    name = f", capture {own['capture']}{among}" if own["capture"] not in ("", own["run"]) or among else ""
    return f"{own['run']}{name}: {hardware} on {terminal.counted(own['hosts'], 'host')}"


def _verdict(own: dict[str, Any], findings: Values) -> str:
    if not findings:
        return f"{'Healthy' if own['verdict'] == 'healthy' else 'Cannot tell'}. {own['verdict_reason']}"
    share = "" if own["lost_fraction"] is None else f", which loses {own['lost_fraction']:.0%} of the wall time"
    cost = ""
    if own["lost_device_hours"] is not None:
        money = "" if own["lost_money"] is None else f", or {units.readable('money', own['lost_money'])}"
        hours = units.readable("", own["lost_device_hours"])
        cost = f" In this capture's share of the job's hours, findings cost {hours} device-hours{money}."
    subject = f" Look at {own['subject']}." if own["subject"] else ""
    doubt = " Confidence in this is low." if own["confidence"] == "low" else ""
    return f"What to fix first: {findings['finding'][0]}{share}.{subject}{doubt}{cost}"


def _pace(own: dict[str, Any]) -> str:
    """The sentences on the time per step, the throughput and the utilisation."""
    if own["steady_period_ms"] is None:
        return "Without steps, all times are shares of the recording."
    steps = terminal.counted(own["steps"] - own["warmup_steps"], "step")
    warmup = f" after {own['warmup_steps']} of warm-up" if own["warmup_steps"] else ""
    said = [f"A step takes {units.readable('ms', own['steady_period_ms'])}, over {steps}{warmup}."]
    for unit, name in _RATES.items():
        if own[name] is not None:
            each = units.readable("", own[name] / own["job_devices"])
            shared = f", {each} for each {'device' if own['devices'] else 'host'}" if own["job_devices"] != 1 else ""
            said.append(f"That is {units.readable('', own[name])} {unit} a second{shared}.")
    if own["model_flops_utilization"] is not None:
        said.append(f"Model FLOPs utilisation is {own['model_flops_utilization']:.1%}.")
    elif own["flops_utilization"] is not None:
        said.append(f"The ops use {own['flops_utilization']:.1%} of the peak FLOP rate.")
    elif own["min_flops_utilization"] is not None:
        said.append(f"The ops use at least {own['min_flops_utilization']:.1%} of the peak FLOP rate.")
    if own["job_devices"] is None:
        said.append("For throughput, label the run with examples_per_step or tokens_per_step.")
    return " ".join(said)


def _largest_layers(tree: list[dict[str, Any]]) -> Values:
    """The largest scopes, indented. One that only leads to its child shares the child's row."""
    by_scope = {row["scope"]: row for row in tree}
    leading = {
        row["parent"]
        for row in tree
        if row["parent"] and row["fraction"] >= _ONLY_CHILD * by_scope[row["parent"]]["fraction"]
    }
    largest = sorted((row for row in tree if row["scope"] not in leading), key=lambda row: -round(row["fraction"], 9))
    shown = {row["scope"] for row in largest[:_LAYERS]}
    rows = []
    for row in (row for row in tree if row["scope"] in shown):
        above = [scope for scope in shown if row["scope"].startswith(f"{scope}/")]
        name = row["scope"].removeprefix(f"{max(above, key=len)}/" if above else "")
        rows.append({"layer": "· " * len(above) + name} | {key: row[key] for key in list(row)[3:]})
    return {name: [row[name] for row in rows] for name in (rows[0] if rows else ())}


def _problems(problems: list[dict[str, Any]], capture: str, room: int) -> Iterator[str]:
    yield from [""] * bool(problems)
    for row in problems[:_PROBLEMS]:
        where = row["host"] if row["hosts"] == 1 else f"{row['hosts']:,} hosts"
        where += "" if row["capture"] == capture else f" in capture {row['capture']}"
        text = f"{row['severity'].capitalize()} {row['code']} on {where}: {row['message']}"
        yield from terminal.wrap(terminal.plain(text), room)
    if len(problems) > _PROBLEMS:
        yield f"For {len(problems) - _PROBLEMS:,} more: podlake show problems"
