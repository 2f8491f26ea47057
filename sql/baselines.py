"""Chooses what a run is compared with by labels, such as `branch=main`. The macro `_baselines` has the rule."""

from __future__ import annotations

from collections.abc import Sequence

import duckdb

from podlake.lake import PodlakeError
from podlake.sql.captures import find_sides

Labels = Sequence[tuple[str, str]]

VIEWS = ("_baselines",)

# The last three chosen captures set the level, and the others show the noise.
_SERIES = """CREATE TABLE _chosen_series AS
    SELECT run_id, -age AS position, pace, clock_ratio, member, if(age <= 3, 'baseline', 'history') AS role
    FROM _baselines('_targets', '_wanted') WHERE age <= 100
    UNION ALL
    SELECT run_id, 0, pace, clock_ratio, struct_pack(run_id, run, capture), 'judged'
    FROM _watched SEMI JOIN _targets USING (run_id, capture) WHERE flaw IS NULL;
    DROP VIEW _series;
    ALTER TABLE _chosen_series RENAME TO _series"""


def spelt(labels: Labels) -> str:
    """Some labels as they are typed."""
    return " and ".join(f"{key}={value}" for key, value in labels)


def judge_by(database: duckdb.DuckDBPyConnection, labels: Labels, run_id: str | None) -> None:
    """Make a connection's alerts set the newest capture of a run, or of each, against the captures with some labels."""
    _want(database, labels)
    newest = "SELECT run_id, capture FROM _watched WHERE is_latest AND NOT is_accepted AND coalesce(run_id = ?, true)"
    database.execute(f"CREATE TABLE _targets AS {newest}", [run_id])
    database.execute(_SERIES)


def find_baseline(
    database: duckdb.DuckDBPyConnection, labels: Labels, run: str, capture: str | None
) -> tuple[str, str | None]:
    """The `run_id` and the name of the newest capture that some labels choose for another. Raises if there is none."""
    new = find_sides(database, run, run, None, capture).new
    _want(database, labels)
    database.execute("CREATE TABLE _targets AS SELECT ? AS run_id, ? AS capture", [new["run_id"], new["capture"]])
    found = database.execute("SELECT member FROM _baselines('_targets', '_wanted') WHERE age = 1").fetchall()
    if not found:
        raise PodlakeError(f"no other capture that can be judged has {spelt(labels)}; see `podlake show labels`")
    return found[0][0]["run_id"], found[0][0]["capture"]


def _want(database: duckdb.DuckDBPyConnection, labels: Labels) -> None:
    keys, values = zip(*labels, strict=True)
    database.execute("CREATE TABLE _wanted AS SELECT unnest(?) AS key, unnest(?) AS value", [keys, values])
