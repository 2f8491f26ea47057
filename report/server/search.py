"""Counts and lists the events that have a text, on a connection with the view `sought_events`."""

from __future__ import annotations

from typing import Any

import duckdb

_MATCHES = 200  # As many are listed at a time.
_WINDOW = "(SELECT window_id FROM trace_windows WHERE host = ${})"
_FOUND = f"sought_events WHERE $only::VARCHAR IS NULL OR window_id = {_WINDOW.format('only')}"
# They are in the order of start, host and id, and go round from the last to the first.
_NEXT = f"""
WITH near AS (
    SELECT
        *, start_ps // 1000 AS start_ns, $direction * start_ns AS first_key,
        $direction * (window_id::BIGINT << 32 | event_id) AS second_key,
        first_key < $direction * $start_ns::BIGINT OR first_key = $direction * $start_ns::BIGINT
            AND coalesce(second_key <= $direction * ({_WINDOW.format("host")} << 32 | $event_id::INTEGER), false)
            AS is_behind
    FROM {_FOUND}
    ORDER BY is_behind, first_key, second_key LIMIT {_MATCHES}
)
SELECT {{id: host || ':' || event_id, start: start_ns, 'end': end_ps // 1000}}
FROM near JOIN trace_windows USING (window_id) ORDER BY is_behind, first_key, second_key"""


def seek(database: duckdb.DuckDBPyConnection, text: str) -> None:
    """Set the text that a connection's views look for, whatever its case. An empty one finds nothing."""
    database.execute("SET VARIABLE sought = lower(?::VARCHAR)", [text or None])


def count(database: duckdb.DuckDBPyConnection, only_host: str | None) -> int:
    """How many events have the text."""
    return int(database.execute(f"SELECT count(*) FROM {_FOUND}", {"only": only_host}).fetchall()[0][0])


def following(
    database: duckdb.DuckDBPyConnection,
    only_host: str | None,
    start_ns: int,
    event: tuple[str, int] | None,
    direction: int,
) -> list[dict[str, Any]]:
    """The next events with the text from a time on, or back from it. Of those at that time, the ones beyond `event`."""
    host, event_id = event or (None, None)
    values = {"only": only_host, "start_ns": start_ns, "host": host, "event_id": event_id, "direction": direction}
    return [match for (match,) in database.execute(_NEXT, values).fetchall()]
