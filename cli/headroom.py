"""The part of `podlake show --run` on how far a device is from its limit."""

from __future__ import annotations

from collections.abc import Iterator

import duckdb

from podlake.cli import terminal, units
from podlake.cli.results import Values, fetch, table

VIEWS = ("headroom", "op_shapes")

_LEAST_SHARE, _SHAPES = 0.01, 4
# The summary lists the waits above, so here they are one part.
_PARTS = """SELECT if(kind = 'wait', 'waits', part) AS part, any_value(kind) AS kind, any_value(class) AS class,
    sum(ms_per_step) AS ms, sum(fraction) AS fraction, min(remaining_ms) AS remaining_ms
    FROM headroom WHERE capture = $capture GROUP BY 1 ORDER BY min(position)"""
_FARTHEST = f"""SELECT op || coalesce('(' || shapes || ')', '') AS "farthest from its roof", gap_ms_per_step,
    efficiency, layer
    FROM op_shapes WHERE capture = $capture AND gap_ms_per_step >= {_LEAST_SHARE} * $step::DOUBLE
    ORDER BY round(gap_ms_per_step, 9) DESC, op, shapes LIMIT {_SHAPES}"""
_TITLES = {
    "waits": "Waits and transfers",
    "recompute": "Recomputation",
    "memory_roof": "Memory-bound work at its roof",
    "matrix_roof": "Matrix work at its roof",
    "model_flops": "The model's FLOPs at the peak",
}
_ENDINGS = {"gap": "short of its roof", "uncosted": "without a known cost"}


def lines(database: duckdb.DuckDBPyConnection, capture: str, room: int) -> Iterator[str]:
    """The waterfall of a capture, and the ops that are farthest from their roofs. Nothing if no roof is known."""
    found = fetch(database, _PARTS, capture=capture)
    parts = [dict(zip(found, row, strict=True)) for row in zip(*found.values(), strict=True)]
    roof, unknown = (sum(row["fraction"] for row in parts if row["kind"] == kind) for kind in ("roof", "uncosted"))
    if roof + sum(row["fraction"] for row in parts if row["kind"] == "gap") < _LEAST_SHARE:
        return
    step = sum(row["ms"] for row in parts)
    if model := sum(row["fraction"] for row in parts if row["part"] == "model_flops"):
        lead = f"The model's FLOPs need {model:.0%} of the step, and here are the other {1 - model:.0%}."
    else:
        work = "the work whose cost is known" if unknown >= _LEAST_SHARE else "the work"
        lead = (
            f"At the hardware's limit, {work} would take {units.readable('ms', roof * step)}, {roof:.0%} of the step."
        )
    shown = [row for row in parts if row["fraction"] >= _LEAST_SHARE or row is parts[-1]]
    waterfall: Values = {
        "headroom": [_title(row["part"], row["kind"], row["class"]) for row in shown],
        "total_ms_per_step": [row["ms"] for row in shown],
        "fraction": [row["fraction"] for row in shown],
        "remaining_ms": [row["remaining_ms"] if row is not parts[-1] else None for row in shown],
    }
    yield from ("", *terminal.wrap(lead, room), "", *table(waterfall, room))
    if farthest := fetch(database, _FARTHEST, capture=capture, step=str(step)):
        yield from ("", *table(farthest, room))
    yield "More: podlake show headroom, podlake show op_shapes"


def _title(part: str, kind: str, op_class: str | None) -> str:
    return _TITLES.get(part) or f"{(op_class or 'work').replace('_', ' ').capitalize()} {_ENDINGS[kind]}"
