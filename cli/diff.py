"""`podlake diff`."""

from __future__ import annotations

import argparse
import json
import math
from collections.abc import Iterator, Mapping
from typing import Any

from podlake.cli import arguments, changes, op_changes, results, tables, terminal, units
from podlake.cli.formats import jsonable
from podlake.cli.queries import explained
from podlake.cli.results import Row
from podlake.lake import PodlakeError
from podlake.lake.errors import some_of
from podlake.sql import baselines
from podlake.sql.captures import Sides, find_part, find_sides
from podlake.sql.connection import open_lake

Grid = list[tables.Column]

_THROUGHPUTS = {
    "tokens_per_s": "tokens per second",
    "examples_per_s": "examples per second",
    "batches_per_s": "like batches per second",
}
_METRICS = _THROUGHPUTS | {
    **{f"{phase}_ms": f"like {phase} step" for phase in ("prefill", "decode", "mixed")},
    "steady_period_ms": "time per step",
    "step_median_ms": "median step",
    "peak_bytes": "peak memory",
}
_CHANGED = "SELECT * EXCLUDE (run_id, run, capture, base) FROM {} WHERE status <> 'unchanged'"
# The query of each part of a diff, and the macro that it reads.
_PARTS = {
    "metrics": ("SELECT * EXCLUDE (run_id, run, capture, base, compared_capture) FROM {}", "step_diff"),
    "phases": ("SELECT * EXCLUDE (run_id, run, capture, base) FROM {}", "phase_diff"),
    "ops": (_CHANGED, "op_diff"),
    "model": (_CHANGED, "model_diff"),
    "shapes": (_CHANGED, "shape_diff"),
}
_SIDE_FACTS = ("run", "capture", "recorded_at", "ingested_at", "hosts", "hardware", "devices")
_LAYERS_SHOWN = 8
_LEAST_SHARE = 0.005  # Of the time per step, for a phase to be worth a row.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("base", metavar="BASE_RUN", help="leave it out with --baseline")
    # With nargs="?", no option could stand between the two.
    parser.add_argument("new", metavar="NEW_RUN").required = False
    for side in ("base", "new"):
        parser.add_argument(f"--{side}-capture", metavar="CAPTURE", help=f"default: the {side} run's newest")
    arguments.add_baseline(parser)
    parser.add_argument(
        "--fail-above",
        type=arguments.percent,
        metavar="PERCENT",
        help="exit 1 if the wall time per step grows by more than this, and by more than the noise; per token or "
        "example if both runs are labelled with tokens_per_step or examples_per_step; between servers, for like "
        "batches. Exit 2 if a capture is unreadable or partial, or has lost hosts",
    )
    parser.add_argument("--format", choices=("table", "json", "markdown"), default="table")
    parser.add_argument("--limit", type=arguments.count, default=15, help="ops to print; 0 for all (default: 15)")


def run(args: argparse.Namespace) -> int:
    """Print the diff. With a limit, give 1 if it is exceeded, and raise after printing if that cannot be told."""
    if bool(args.baseline) == (args.new is not None) or (args.baseline and args.base_capture):
        raise PodlakeError("give either BASE_RUN or --baseline, and then NEW_RUN")
    with explained(args.lake):
        views = ["profiles", "diff_sides", *(macro for _, macro in _PARTS.values())]
        database = open_lake(args.lake, None, views, private=baselines.VIEWS if args.baseline else ()).database
        new = find_part(database, args.new or args.base, args.new_capture)
        if args.baseline:
            base = baselines.find_baseline(database, args.baseline, *new)
        else:
            base = find_part(database, args.base, args.base_capture)
        named = (base[0], new[0], base[1], new[1])
        sides, call = find_sides(database, *named), "(?, ?, base_capture := ?, new_capture := ?)"
        parts = {
            name: results.rows(database, query.format(macro + call), named) if sides.have_steps else []
            for name, (query, macro) in _PARTS.items()
        }
    is_gate, cannot_judge = args.fail_above is not None, f"cannot judge: {'; '.join(sides.flaws)}"
    if not is_gate and not sides.have_steps:
        raise PodlakeError(cannot_judge)

    step = next((row for row in parts["metrics"] if row["metric"] == "steady_period_ms"), {})
    rate = next((row for row in parts["metrics"] if row["metric"] in _THROUGHPUTS), None)
    failed = is_gate and (bool(sides.flaws) or _exceeds(step, rate, args.fail_above))
    if args.format == "json":
        facts = {
            name: side and {fact: side[fact] for fact in _SIDE_FACTS}
            for name, side in (("base", sides.base), ("new", sides.new))
        }
        print(json.dumps(jsonable({**facts, "failed": failed, "cannot_judge": sides.flaws, **parts}), indent=1))
    else:
        if sides.flaws:
            verdict = f"{cannot_judge[0].upper()}{cannot_judge[1:]}."
            verdict += " The figures below are only of what was recorded." * sides.have_steps
        else:
            verdict = _verdict(sides, step, rate, args.fail_above, failed)
            # Another mix of requests moves every phase, so between servers only a change of like batches has a lead.
            verdict += _lead(step, parts["phases"]) if not _is_another_mix(step, rate) else ""
        verdict += op_changes.other_hardware(sides)
        write = _markdown if args.format == "markdown" else _table
        grids, notes = (_grids(parts, step, args.limit), _notes(parts["ops"], args.limit)) if step else ([], [])
        print(*write(verdict, [_side(side) for side in (sides.base, sides.new) if side], grids, notes), sep="\n")
    if is_gate and sides.flaws:
        raise PodlakeError(cannot_judge)
    return int(failed)


def _exceeds(step: Row, rate: Row | None, limit: float) -> bool:
    """Whether the time for the same work grew by more than a limit in percent, and by more than the noise."""
    growth = rate["base_value"] / rate["new_value"] - 1 if rate else step["change_fraction"]
    # With one step there is no noise to weigh the change against, so the limit alone decides.
    return (rate or step)["is_significant"] is not False and bool(100 * growth > limit)


def _is_another_mix(step: Row, rate: Row | None) -> bool:
    """Whether the mean step of a server has moved by over a tenth for no other reason than its batches."""
    if rate is None or rate["metric"] != "batches_per_s":
        return False
    return bool(abs(math.log((1 + step["change_fraction"]) * (1 + rate["change_fraction"]))) > 0.1)


def _side(side: Mapping[str, Any]) -> str:
    """A line that says which capture a row of `diff_sides` is, and when and on what it was recorded."""
    verb = "recorded" if side["recorded_at"] else "ingested"
    hardware = side["hardware"] or "unknown hardware"
    return (
        f"{side['side'].capitalize()}: {side['run']}, capture {side['capture']}, "
        f"{verb} {side[f'{verb}_at']:%Y-%m-%d %H:%M:%S}; "
        f"{terminal.counted(len(side['hosts']), 'host')} ({some_of(side['hosts'])}); "
        + (f"{terminal.counted(side['devices'], 'device')} ({hardware})" if side["devices"] else hardware)
    )


def _grids(parts: Mapping[str, list[Row]], step: Row, limit: int) -> list[Grid]:
    """The tables of a diff, with at most `limit` ops."""
    ops = [*op_changes.shape_grids(parts["shapes"]), *op_changes.op_grids(parts["ops"], limit)]
    return [_metric_grid(parts["metrics"]), _phase_grid(parts["phases"], step), *_model_grids(parts["model"]), *ops]


def _verdict(sides: Sides, step: Row, rate: Row | None, limit: float | None, failed: bool) -> str:
    assert sides.base
    base, new = sides.base["run"], sides.new["run"]
    if base == new:
        base, new = f"{base} {sides.base['capture']}", f"{new} {sides.new['capture']}"
    change = f"{abs(step['change_fraction']):.1%} {'slower' if step['change'] > 0 else 'faster'}"
    times = " to ".join(units.readable("step_ms", step[side]) for side in ("base_value", "new_value"))
    judged = rate or step
    if judged["noise"] is None:
        noise = "One step is too few to tell that from noise."
    else:
        place = "beyond" if judged["is_significant"] else "within"
        noise = f"That is {place} the noise of {units.readable(judged['metric'], judged['noise'])}."
    outcome = "" if limit is None else f" It {'FAILS' if failed else 'passes'} the limit of {limit:g}%."
    if rate is None:
        return f"A step of {new} is {change} than one of {base}: {times}. {noise}{outcome}"
    amount = f"{abs(rate['change_fraction']):.1%} {'higher' if rate['change'] > 0 else 'lower'}"
    rates = " to ".join(units.readable(rate["metric"], rate[side]) for side in ("base_value", "new_value"))
    return (
        f"The throughput of {new} is {amount} than that of {base}: {rates} {_THROUGHPUTS[rate['metric']]}. "
        f"{noise}{outcome} A step is {change}: {times}."
        + " The mix of requests differs, and so will the figures per step."
        * _is_another_mix(step, rate)
    )


def _lead(step: Row, phases: list[Row]) -> str:
    """A sentence on the host or the phase that explains the most of a change; empty if the change is noise."""
    row = changes.leading(phases, step["change"])
    return changes.most_changed(row) if row and step["is_significant"] is not False else ""


def _phase_grid(phases: list[Row], step: Row) -> Grid:
    """The table of the phases that take any time worth showing, with the hosts that stand out first."""
    least = _LEAST_SHARE * min(step["base_value"], step["new_value"])
    rows = [row for row in phases if max(row["base_ms_per_step"], row["new_ms_per_step"]) >= least]
    names = [terminal.plain(changes.place(row)) for row in rows]
    grid = [
        tables.Column("phase, per step", names, False),
        tables.Column("change", [changes.signed("ms", row["change_ms_per_step"]) for row in rows], True),
        *(
            tables.Column(side, [units.readable("ms", row[f"{side}_ms_per_step"]) for row in rows], True)
            for side in ("base", "new")
        ),
    ]
    code = [terminal.plain(changes.code(row)) for row in rows]
    return [*grid, tables.Column("in", code, False)] if any(code) else grid


def _metric_grid(metrics: list[Row]) -> Grid:
    rows = [row for name in _METRICS for row in metrics if row["metric"] == name]

    def column(heading: str, name: str, signed: bool = False) -> tables.Column:
        write = changes.signed if signed else units.readable
        return tables.Column(heading, [write(row["metric"], row[name]) for row in rows], True)

    return [
        tables.Column("", [_METRICS[row["metric"]] for row in rows], False),
        column("base", "base_value"),
        column("new", "new_value"),
        column("change", "change", signed=True),
        tables.Column("%", [changes.signed("fraction", row["change_fraction"]) for row in rows], True),
        column("noise", "noise"),
    ]


def _model_grids(model: list[Row]) -> list[Grid]:
    """The tables of the passes that changed, and of the layers in which the changes lie, where there are any."""
    passes = [row for row in model if row["scope"] is None and row["pass"]]
    layers = [row for row in model if row["is_source"] and row["pass"] is None][:_LAYERS_SHOWN]
    return [
        op_changes.changed(rows, [row[name] for row in rows], f"{word}, per step")
        for rows, name, word in ((passes, "pass", "pass"), (layers, "scope", "layer"))
        if rows
    ]


def _notes(ops: list[Row], limit: int) -> list[str]:
    if not ops:
        return ["No op changed beyond its noise."]
    more = op_changes.unshown(ops, limit)
    return [f"{terminal.counted(more, 'more op')} changed; see --limit."] if more else []


def _table(verdict: str, sides: list[str], grids: list[Grid], notes: list[str]) -> Iterator[str]:
    room = terminal.width()
    yield from terminal.wrap(terminal.plain(verdict), room)
    yield ""
    for side in sides:
        yield from terminal.wrap(terminal.plain(side), room)
    for grid in grids:
        yield from ("", *tables.grid(grid, tables.fit(grid, room)))
    for note in notes:
        yield from ("", note)


def _markdown(verdict: str, sides: list[str], grids: list[Grid], notes: list[str]) -> Iterator[str]:
    yield from (terminal.markdown(verdict), "", *(f"- {terminal.markdown(side)}" for side in sides))
    for grid in grids:
        yield ""
        yield f"| {' | '.join(column.heading for column in grid)} |"
        yield f"|{'|'.join('---:' if column.is_number else '---' for column in grid)}|"
        for cells in zip(*(column.cells for column in grid), strict=True):
            yield f"| {' | '.join(map(terminal.markdown, cells))} |"
    for note in notes:
        yield from ("", note)
