"""Splits the work on a large lake by runs, so that it needs the memory of only one part."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from podlake.sql.connection import OpenLake, open_part
from podlake.sql.keeping import keep, size_in_parts

# Runs that share a batch come together, so that a part opens few files.
_RUNS = "SELECT run_id, count(*), sum(batch_bytes) FROM _profiles GROUP BY run_id ORDER BY min(batch_id), run_id"


def parts(whole: OpenLake, views: Sequence[str], times: int = 1) -> Iterator[duckdb.DuckDBPyConnection]:
    """Connections with some views that share out the runs of `whole`, each open until the next is asked for.

    A small lake has one part, which is `whole`. A view that compares or sums runs is wrong in any other.
    Work that needs little memory can ask for parts that are several `times` as large, since each is planned anew.
    """
    if len(groups := list(_groups(whole.database.execute(_RUNS).fetchall(), times))) <= 1:
        yield whole.database
        return
    for run_ids in groups:
        own = whole.profiles.filter(pc.is_in(whole.profiles["run_id"], pa.array(run_ids)))
        with open_part(whole.lake, own, views).database as part:
            yield part


def _groups(runs: Iterable[tuple[str, int, int | None]], times: int) -> Iterator[list[str]]:
    """The ids of the runs in each part, given each run's id, profiles and bytes."""
    group: list[str] = []
    share = 0.0
    for run_id, profiles, size in runs:
        own = size_in_parts(profiles, size or 0)
        if group and share + own > times:
            yield group
            group, share = [], 0.0
        group.append(run_id)
        share += own
    yield group


def gather(whole: duckdb.DuckDBPyConnection, part: duckdb.DuckDBPyConnection, table: str) -> None:
    """Add the rows of a part's table to the whole's table of that name, which the first call makes."""
    if part is not whole:
        rows = whole.from_arrow(part.table(table).to_arrow_table())
        (rows.insert_into if _has_table(whole, table) else rows.create)(table)


def _has_table(database: duckdb.DuckDBPyConnection, name: str) -> bool:
    return bool(database.execute("FROM duckdb_tables() WHERE table_name = ?", [name]).fetchall())


def keep_findings(whole: OpenLake) -> None:
    """`keep` the views `bottlenecks` and `fleet`, which are most of the work of any summary, and are read often."""
    for part in parts(whole, ["bottlenecks"], times=3):
        keep(part, "bottlenecks")
        gather(whole.database, part, "_kept_bottlenecks")
    keep(whole.database, "bottlenecks")
    keep(whole.database, "fleet")
