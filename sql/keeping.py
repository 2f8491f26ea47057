"""Computes once, into a table, each view that some queries would plan and compute several times.

DuckDB expands a view wherever it is named, and on a small lake that planning is most of a query's time.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager

import duckdb
import pyarrow as pa

from podlake.sql.definitions import View
from podlake.sql.namespaces import OWN_SCHEMA
from podlake.sql.text import identifier, literal

_SOURCE = re.compile(r"(?i)\b(?:FROM|JOIN)\s+(\w+)")
_PART_PROFILES = 1500
_PART_BYTES = 128 * 2**20  # Of small tables, as they are in memory.
_SMALL = 0.25  # Of a part. The tables that are kept hold the same rows several times over.
_FEW_EVENTS = 5_000_000
# On few rows, DuckDB's other optimizers take longer than they save.
_NEEDLESS = """SELECT string_agg(name) FROM duckdb_optimizers() WHERE name NOT IN (
    'build_side_probe_side', 'column_lifetime', 'cte_inlining', 'deliminator', 'empty_result_pullup',
    'expression_rewriter', 'filter_pushdown', 'in_clause', 'join_filter_pushdown', 'join_order', 'limit_pushdown',
    'top_n', 'unnest_rewriter', 'unused_columns'
)"""


def size_in_parts(profiles: int, batch_bytes: int) -> float:
    """The size of some profiles, where 1 is as much as podlake's own commands work on at once."""
    return max(profiles / _PART_PROFILES, batch_bytes / _PART_BYTES)


def prepare(
    database: duckdb.DuckDBPyConnection, profiles: pa.Table, views: Sequence[View], queries: Iterable[str]
) -> None:
    """Suit a connection to some queries, if its profiles are few and small."""
    batch_bytes, events = (sum(filter(None, profiles[name].to_pylist())) for name in ("batch_bytes", "events"))
    if size_in_parts(len(profiles), batch_bytes) > _SMALL:
        return
    if events <= _FEW_EVENTS:  # Handing so few rows to other threads costs more than it saves.
        ((needless,),) = database.execute(_NEEDLESS).fetchall()
        database.execute(f"SET threads = 1; SET disabled_optimizers = {literal(needless)}")
    large: set[str] = set()  # What reads a table that grows with the events may not fit in memory.
    for view in views:
        if view.per_profile or large.intersection(view.sources or ()):
            large.add(view.name)
    for name in _shared(views, queries, but=large):
        keep(database, name)


def keep(database: duckdb.DuckDBPyConnection, view: str) -> None:
    """Compute a view into the table `_kept_VIEW`, unless that exists, and make the view read from there."""
    name, table = identifier(view), identifier(f"_kept_{view}")
    database.execute(
        f"CREATE TABLE IF NOT EXISTS {table} AS FROM {name}; "
        f"CREATE OR REPLACE VIEW {name} WITH (DEFER_BINDING) AS FROM {table}"
    )


@contextmanager
def stand_ins(database: duckdb.DuckDBPyConnection, views: Sequence[View]) -> Iterator[None]:
    """Hide the views that others share behind empty tables, so that the block quickly learns every view's columns."""
    names = list(map(identifier, _shared(views, (f"FROM {view.name}" for view in views if view.name[0] != "_"))))
    for name in names:
        database.execute(f"CREATE TEMP TABLE {name} AS FROM memory.main.{name} LIMIT 0")
    yield
    for name in names:
        database.execute(f"DROP TABLE temp.{name}")


def _shared(views: Sequence[View], queries: Iterable[str], but: Collection[str] = ()) -> list[str]:
    """The views that some queries read more than once, each after its sources, which is how `views` must come."""
    if any(view.schema == OWN_SCHEMA for view in views):  # Some name means a user's table.
        return []
    reads = Counter(name for query in queries for name in _SOURCE.findall(query))
    shared = []
    for view in (view for view in reversed(views) if view.schema == "main"):
        times = reads[view.name]
        if times > 1 and view.kind == "VIEW" and view.name not in but:
            shared.append(view.name)
            times = 1
        for source in view.sources or ():
            reads[source] += times
    return shared[::-1]
