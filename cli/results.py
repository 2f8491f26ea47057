"""Fetches a query's rows, and lays them out for people."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import duckdb

from podlake.cli import tables, terminal, units

Row = dict[str, Any]
Values = dict[str, Sequence[Any]]

# Where all rows agree on these, they are said once, above the table.
_CONTEXT = ("run", "capture", "host", "device", "placement")
_PROSE = ("message", "evidence", "advice")


def fetch(database: duckdb.DuckDBPyConnection, query: str, limit: int = 0, **parameters: str) -> Values:
    """A query's columns, with one row more than the limit if there is one; empty if it has no rows."""
    rows = database.execute(query + (f" LIMIT {limit + 1}" if limit else ""), parameters).fetchall()
    return dict(zip((column[0] for column in database.description), zip(*rows, strict=True), strict=bool(rows)))


def rows(database: duckdb.DuckDBPyConnection, query: str, values: Sequence[Any] = ()) -> list[Row]:
    """A query's rows, each by column."""
    found = database.execute(query, values).fetchall()
    return [dict(zip((column[0] for column in database.description), row, strict=True)) for row in found]


def length(values: Values) -> int:
    """The number of rows."""
    return len(next(iter(values.values()), ()))


def _column(name: str, values: Sequence[Any]) -> tables.Column:
    is_number = all(value is None or isinstance(value, int | float) for value in values)
    return tables.Column(units.heading(name), [units.readable(name, value) for value in values], is_number)


def record(values: Values, room: int) -> Iterator[str]:
    """The lines of a single row, one for each value that it has."""
    columns = [_column(name, cells) for name, cells in values.items() if cells[0] is not None]
    return tables.records(columns, room)


def table(values: Values, room: int, limit: int = 0) -> Iterator[str]:
    """The lines of a table of the first `limit` rows, or of all, which say what they leave out."""
    is_cut = 0 < limit < length(values)
    values = {name: cells[: limit or None] for name, cells in values.items()}
    values = {name: cells for name, cells in values.items() if any(cell is not None for cell in cells)}
    runs = values.get("run", ())
    if len(set(runs)) == len(set(zip(runs, values.get("capture", ()), strict=False))):
        values.pop("capture", None)  # It tells no two rows apart.
    elif "capture" in values:  # A narrow terminal drops the last columns, and this one must stay.
        values = {name: values[name] for name in ("run", "capture", *values) if name in values}
    shared = [name for name in _CONTEXT if len(set(values.get(name, ()))) == 1 and len(values) > len(_CONTEXT)]
    if shared:
        context = "   ".join(f"{name}: {units.readable(name, values.pop(name)[0])}" for name in shared)
        yield from (*terminal.wrap(context, room), "")

    prose = [values.pop(name) for name in _PROSE if name in values]
    columns = [_column(name, cells) for name, cells in values.items()]
    widths = tables.fit(columns, room)
    lines = list(tables.grid(columns, widths))
    first_row = len(lines) - len(columns[0].cells)
    yield from lines[:first_row]
    for row, line in enumerate(lines[first_row:]):
        yield line
        for text in filter(None, (texts[row] for texts in prose)):
            yield from terminal.wrap(terminal.plain(text), room, indent="    ")

    notes = []
    if is_cut:
        notes.append(f"These are the first {len(columns[0].cells)} rows; see --limit and --run.")
    if len(widths) < len(columns):
        notes.append("For more columns, widen the terminal or use `podlake sql`.")
    if notes:
        yield from ("", *terminal.wrap(" ".join(notes), room))
