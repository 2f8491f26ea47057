"""The tables of `podlake diff` on ops: the devices' by class and by shapes, and the host's apart from those."""

from __future__ import annotations

import re

from podlake.cli import changes, tables, terminal, units
from podlake.cli.results import Row
from podlake.sql.captures import Sides

Grid = list[tables.Column]

_SHAPES_SHOWN = 8
# What a kernel's name has beyond its function and that function's first template arguments.
_CLUTTER = re.compile(r"^void |(\w+|\(anonymous namespace\))::|\bKernel2?<|>?\(.*")


def other_hardware(sides: Sides) -> str:
    """A sentence, after a blank, if the two sides ran on different hardware."""
    base, new = (sides.base or {}).get("hardware"), sides.new["hardware"]
    return f" The hardware differs: {base} against {new}." if base and new and base != new else ""


def changed(rows: list[Row], names: list[str], heading: str) -> Grid:
    """The table of some rows of `op_diff`, `model_diff` or `shape_diff`, with a name for each."""

    def times(name: str) -> list[str]:
        return [units.readable(name, row[name]) for row in rows]

    return [
        tables.Column(heading, list(map(terminal.plain, names)), False),
        tables.Column("change", [changes.signed("ms", row["change_ms_per_step"]) for row in rows], True),
        tables.Column("status", [row["status"] for row in rows], False),
        tables.Column("base", times("base_ms_per_step"), True),
        tables.Column("new", times("new_ms_per_step"), True),
    ]


def op_grids(ops: list[Row], limit: int) -> list[Grid]:
    """A table of the first `limit` rows of `op_diff` on the devices, and one of those on the host."""
    placed = ((place, [op for op in ops if op["placement"] == place][: limit or None]) for place in ("device", "host"))
    return [
        changed(rows, [op["op_name"] for op in rows], f"op on the {place}, per step") for place, rows in placed if rows
    ]


def unshown(ops: list[Row], limit: int) -> int:
    """How many ops `op_grids` leaves out."""
    counts = (sum(op["placement"] == place for op in ops) for place in ("device", "host"))
    return sum(max(count - limit, 0) for count in counts) if limit else 0


def shape_grids(rows: list[Row]) -> list[Grid]:
    """The tables of the devices' rows of `shape_diff`: by class, by shapes, and of the kernels that were replaced."""
    rows = [row for row in rows if row["placement"] == "device"]
    classes, shapes = [row for row in rows if not row["op"]], [row for row in rows if row["shapes"]][:_SHAPES_SHOWN]
    grids = [
        changed(classes, [row["class"] for row in classes], "class on the device, per step") + _efficiencies(classes),
        changed(shapes, list(map(_name, shapes)), "shapes on the device, per step") + _efficiencies(shapes),
    ]
    kernels = [(_name(row), _kernel(row["base_kernel"]), _kernel(row["new_kernel"])) for row in shapes]
    if replaced := [row for row in kernels if all(row) and row[1] != row[2]]:
        columns = zip(("shapes", "base kernel", "new kernel"), zip(*replaced, strict=True), strict=True)
        grids.append([tables.Column(heading, list(map(terminal.plain, cells)), False) for heading, cells in columns])
    return [grid for grid in grids if grid[0].cells]


def _efficiencies(rows: list[Row]) -> Grid:
    return [
        tables.Column(
            f"{side} of roof", [units.readable("efficiency", row[f"{side}_efficiency"]) for row in rows], True
        )
        for side in ("base", "new")
        if any(row[f"{side}_efficiency"] for row in rows)
    ]


def _name(row: Row) -> str:
    return f"{row['op'].removeprefix('aten::')}({row['shapes']})"


def _kernel(name: str | None) -> str:
    return _CLUTTER.sub("", name or "")
