"""The parts of `podlake show --run` that only some jobs have. Each gives no lines for the others."""

from __future__ import annotations

from collections.abc import Iterator

import duckdb

from podlake.cli.parts import clock, communication, memory, serving
from podlake.cli.results import Values, fetch

_PARTS = (clock, serving, communication, memory)
VIEWS = tuple(view for part in _PARTS for view in part.VIEWS)


def lines(database: duckdb.DuckDBPyConnection, capture: str, room: int) -> Iterator[str]:
    """All the parts for a capture of the connection's one run."""

    def rows(query: str) -> Values:
        return fetch(database, query, capture=capture)

    for part in _PARTS:
        yield from part.lines(rows, room)
