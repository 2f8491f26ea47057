"""DuckDB's settings, for a lake of any size and for a few small profiles."""

from __future__ import annotations

from contextlib import suppress

import duckdb
import pyarrow as pa

from podlake.sql.text import identifier, literal

_FEW_PROFILES, _FEW_BYTES, _FEW_EVENTS = 400, 32 * 2**20, 5_000_000
_FEW_SUMS_BYTES = 64 * 2**20  # For queries that read no events.
# A stored table gets `profile_id` from a join. If DuckDB may reorder that with the joins above it, it can first join
# two tables on an id that is local to a profile, which pairs every profile with every other.
_KEEP_VIEWS_WHOLE = "SET disabled_optimizers = 'projection_pullup'"
# The optimizers that save more than they cost on a few small profiles, and those that do so only on their events.
_USEFUL = {"cte_inlining", "deliminator", "empty_result_pullup", "filter_pushdown", "unused_columns"}
_FOR_EVENTS = {
    *("build_side_probe_side", "column_lifetime", "expression_rewriter", "in_clause", "join_filter_pushdown"),
    *("join_order", "limit_pushdown", "top_n", "unnest_rewriter"),
}


def use_safe_optimizers(database: duckdb.DuckDBPyConnection) -> None:
    """Turn off the optimizer that can make a view's time grow with the square of the lake."""
    with suppress(duckdb.ParserException):  # A DuckDB that has no such optimizer.
        database.execute(_KEEP_VIEWS_WHOLE)


def suit(database: duckdb.DuckDBPyConnection, profiles: pa.Table, *, reads_events: bool = True) -> bool:
    """For a few small profiles, use one thread and fewer optimizers, since more cost more than they save.

    Gives whether they are such.
    """
    size, events = (sum(filter(None, profiles[name].to_pylist())) for name in ("batch_bytes", "events"))
    most_bytes = _FEW_BYTES if reads_events else _FEW_SUMS_BYTES
    if are_few := len(profiles) <= _FEW_PROFILES and size <= most_bytes and events <= _FEW_EVENTS:
        kept = _USEFUL | _FOR_EVENTS if reads_events else _USEFUL
        needless = ",".join(
            name for (name,) in database.execute("FROM duckdb_optimizers()").fetchall() if name not in kept
        )
        database.execute(f"SET threads = 1; SET disabled_optimizers = {literal(needless)}")
    return are_few


def freeze(database: duckdb.DuckDBPyConnection, *views: str) -> None:
    """Turn some views into tables, in order, for a command that reads them many times."""
    for name in map(identifier, views):
        database.execute(f"CREATE TABLE _frozen AS FROM {name}; DROP VIEW {name}; ALTER TABLE _frozen RENAME TO {name}")
