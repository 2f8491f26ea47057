"""Some hosts' events in memory, so that any window of their time is quick to draw."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from podlake.report.server.search import seek
from podlake.report.timeline import query
from podlake.report.timeline.tab import load_slices, open_events, packed, profiles_of
from podlake.sql import tuning
from podlake.sql.contents import Contents

Row = dict[str, Any]

_MEMORY = "400MB"  # Beyond this, DuckDB spills to the temporary folder.
_MANY = 200_000  # With more events, all of DuckDB's optimizers and threads pay.
_SHORTEST_NS = 1000
_EXTENT = """
SELECT count(*), coalesce(min(start_ps) // 1000, 0), coalesce(max(end_ps) // 1000, 0)
FROM (SELECT start_ps, end_ps FROM tab_all UNION ALL SELECT start_ps, end_ps FROM stage_path)"""


class Stage:
    """The events of some hosts, each a row of `windows` that spans all time. Hold `lock` for any use.

    Times are nanoseconds on the capture's clock.
    """

    def __init__(self, contents: Contents, windows: pa.Table, path: pa.Table) -> None:
        self.lock = threading.Lock()
        self.database = database = open_events(contents, windows, "links", "event_stats", "_hlo_times")
        database.execute(f"SET memory_limit = '{_MEMORY}'")
        database.from_arrow(path).create("stage_path")
        if sum(filter(None, profiles_of(contents, windows)["events"].to_pylist())) > _MANY:
            tuning.use_safe_optimizers(database)
            database.execute("RESET threads")
        load_slices(database)
        database.execute(query("stage"))
        ((self.slices, first, last),) = database.execute(_EXTENT).fetchall()
        self.bounds: tuple[int, int] = (first, max(last + 1, first + _SHORTEST_NS))

    def rows(self, sql: str, values: Mapping[str, Any] | None = None) -> list[Row]:
        """The rows of a query of the tables and views of `stage.sql`."""
        result = self.database.execute(sql, values)
        names = [column[0] for column in result.description]
        return [dict(zip(names, row, strict=True)) for row in result.fetchall()]

    def window(self, hosts: Sequence[str], span: tuple[int, int], chosen: tuple[str, int] | None, text: str) -> str:
        """The JSON of one scene, of some hosts in a span of time.

        The chosen event is never merged. Among those that are, it counts the ones that have a text.
        """
        host, event_id = chosen or (None, None)
        run = self.database.execute
        run("SET VARIABLE shown_from = ?::BIGINT", [span[0] * 1000])
        run("SET VARIABLE shown_until = ?::BIGINT", [span[1] * 1000])
        run("SET VARIABLE shown = (SELECT list(window_id) FROM trace_windows WHERE list_contains(?, host))", [hosts])
        run("SET VARIABLE chosen_window = (SELECT window_id::INTEGER FROM trace_windows WHERE host = ?)", [host])
        run("SET VARIABLE chosen_event = ?::INTEGER", [event_id])
        seek(self.database, text)
        ((_, scene),) = packed(self.database)
        return scene
