"""Picks and words what changed between two captures: the phase, the host, the layer and the labels."""

from __future__ import annotations

import duckdb

from podlake.cli import units
from podlake.cli.results import Row, rows

VIEWS = ("phase_diff", "model_diff")

_CAPTURES = "($1, $3, base_capture := $2, new_capture := $4)"
# A scope in brackets, such as the collectives, is no layer of the model.
_LAYER = f"""SELECT scope, change_ms_per_step FROM model_diff{_CAPTURES} WHERE is_source AND pass IS NULL
    AND NOT starts_with(scope, '(') ORDER BY change_ms_per_step DESC, scope LIMIT 1"""
_NEW_LABELS = """WITH facts AS (
        SELECT run_id, capture, key, value FROM _capture_labels
        UNION SELECT run_id, capture, 'device_type', device_type FROM _profiles WHERE device_type IS NOT NULL
    )
    SELECT key, value FROM facts WHERE (run_id, capture) = ($3, $4)
    EXCEPT SELECT key, value FROM facts WHERE (run_id, capture) = ($1, $2)
    ORDER BY ALL"""
_IS_SAME_WORK = """WITH pair AS (
        SELECT b.pace AS base, n.pace AS new FROM _watched AS b, _watched AS n
        WHERE (b.run_id, b.capture, n.run_id, n.capture) = ($1, $2, $3, $4)
    )
    SELECT abs(ln(equal_work_ms / new.steady_period_ms)) <= 0.1 FROM _pace_changes('pair')"""
_EXPLAINS = 0.25  # The share of a change from which a host or a layer is worth naming.
_LABELS_NAMED = 4


def leading(phases: list[Row], change_ms: float) -> Row | None:
    """The row of `phase_diff` that explains the most of a change. A host comes first, since the others wait for it."""
    moved = (row for row in phases if row["change_ms_per_step"] * change_ms > 0)
    return next((row for row in moved if not row["host"] or row["change_ms_per_step"] / change_ms >= _EXPLAINS), None)


def place(row: Row) -> str:
    """The phase of a row of `phase_diff`, with its host."""
    return units.readable("phase", row["phase"]) + (f" on {row['host']}" if row["host"] else "")


def code(row: Row) -> str:
    """The function of a row of `phase_diff`, with its line."""
    return str(row["function"] or "") + (f" ({row['source_line']})" if row["source_line"] else "")


def signed(unit: str, value: float | None) -> str:
    """A change with its unit, and with its sign even if that is a plus."""
    return ("+" if value and value > 0 else "") + units.readable(unit, value)


def most_changed(row: Row) -> str:
    """The sentence on a row of `phase_diff`, after a blank."""
    where, inside = place(row), f", in {code(row)}" if row["function"] else ""
    change = signed("ms", row["change_ms_per_step"])
    return f" What changed most is {where[0].lower()}{where[1:]}, by {change} a step{inside}."


def cause(database: duckdb.DuckDBPyConnection, base: tuple[str, str], new: tuple[str, str], since: str) -> Row:
    """What grew from one capture to another, each a `run_id` and a name; and the labels that came with `since`."""
    # Where a step does other work than before, its phases have changed for that reason too.
    ((is_same_work,),) = database.execute(_IS_SAME_WORK, [*base, *new]).fetchall()
    phases = rows(database, f"FROM phase_diff{_CAPTURES}", [*base, *new]) if is_same_work else []
    change_ms = sum(row["change_ms_per_step"] for row in phases if not row["host"])
    lead = (leading(phases, change_ms) if change_ms > 0 else None) or {}
    found = {name: lead.get(name) for name in ("phase", "host", "change_ms_per_step", "function", "source_line")}
    layers = rows(database, _LAYER, [*base, *new]) if lead else []
    layer = next((row for row in layers if row["change_ms_per_step"] >= _EXPLAINS * change_ms), {})
    return found | {
        "layer": layer.get("scope"),
        "layer_change_ms_per_step": layer.get("change_ms_per_step"),
        "new_labels": dict(database.execute(_NEW_LABELS, [*base, new[0], since]).fetchall()),
    }


def in_words(found: Row) -> str:
    """The sentences on a `cause`, each after a blank."""
    said = most_changed(found) if found["phase"] else ""
    if found["layer"]:
        said += f" The layer {found['layer']} takes {signed('ms', found['layer_change_ms_per_step'])}."
    if labels := [f"{key}={value}" for key, value in found["new_labels"].items()]:
        more = f" and {len(labels) - _LABELS_NAMED} more" if len(labels) > _LABELS_NAMED else ""
        said += f" It came with {', '.join(labels[:_LABELS_NAMED])}{more}."
    return said
