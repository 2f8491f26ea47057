"""Runs a section's query once for the whole lake, and hands its rows out page by page."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

import duckdb

from podlake.report.sections import Section
from podlake.sql.results import fetched

Rows = dict[str, Any]
Key = tuple[str, ...]

NO_ROWS: Rows = {"columns": [], "rows": [], "total": 0}

_SAFE_INTEGER = 2**53  # JavaScript rounds larger ones.
_AS_THEY_ARE = ("VARCHAR", "BOOLEAN", "INTEGER")


class Reader:
    """The rows of a section in the order of `keys`. Pages must be taken in that order too."""

    def __init__(
        self,
        database: duckdb.DuckDBPyConnection,
        section: Section,
        keys: Sequence[str] = (),
        values: Mapping[str, Any] | None = None,
    ) -> None:
        page = f"PARTITION BY {', '.join(keys)}" if keys else ""
        # What all rows of a page share is not repeated in it.
        shared = {"run_id", "run", "capture", "profile_id", *(["host"] if "profile_id" in keys else [])} if keys else ()
        cursor = database.cursor().execute(
            f"""SELECT {"".join(f"{key}, " for key in keys)} count(*) OVER ({page}), *
            FROM ({section.select})
            QUALIFY row_number() OVER ({page} ORDER BY {section.order}) <= {section.limit}
            ORDER BY {", ".join([*keys, section.order])}""",
            values,
        )
        names = [column[0] for column in cursor.description]
        # A fetched row is the keys, the page's count of rows, and then the section's own columns.
        self._total = len(keys)
        self._kept = {name: at for at, name in enumerate(names) if at > self._total and name not in shared}
        types = (str(cursor.description[at][1]) for at in self._kept.values())
        self._numeric = [place for place, kind in enumerate(types) if kind not in _AS_THEY_ARE]
        self._pages = groupby(fetched(cursor), lambda row: row[: len(keys)])
        self._next = next(self._pages, None)

    def take(self, key: Key = ()) -> Rows:
        """The columns and rows of one page, and its `total` of rows before the section's limit."""
        while self._next and self._next[0] < key:  # Rows of a file that has no page.
            self._next = next(self._pages, None)
        if not self._next or self._next[0] != key:
            return NO_ROWS
        rows = list(self._next[1])
        self._next = next(self._pages, None)
        return {"columns": list(self._kept), "rows": list(map(self._cells, rows)), "total": rows[0][self._total]}

    def _cells(self, row: Sequence[Any]) -> list[Any]:
        """What a page holds of a fetched row."""
        cells = list(map(row.__getitem__, self._kept.values()))
        for place in self._numeric:
            if value := cells[place]:
                cells[place] = _compact(value)
        return cells


def _compact(value: Any) -> Any:
    """A value made short and safe for JavaScript: floats get 7 digits, and very large integers become text."""
    if isinstance(value, float):
        return float(f"{value:.7g}") if math.isfinite(value) else None
    if isinstance(value, dict):
        return {name: _compact(each) for name, each in value.items()}
    return str(value) if isinstance(value, int) and abs(value) > _SAFE_INTEGER else value


def as_script(data: object) -> str:
    """JSON that cannot end the script element that holds it."""
    text = json.dumps(data, separators=(",", ":"), default=lambda moment: str(moment).partition(".")[0])
    return text.replace("<", "\\u003c")
