"""Reads captures from the lake, and builds for each the `Recording` that a replay takes as input.

Hosts number their steps differently, so steps are matched by `aligned_index` of the view `_periods`. The terms are
defined in the package `replay`.
"""

from __future__ import annotations

from collections import defaultdict
from typing import Any, NamedTuple

import duckdb
import numpy as np
import pyarrow as pa

from podlake.transforms.capture.replay.recording import (
    CollectiveCalls,
    CollectiveOp,
    Recording,
    ReplayLanes,
    StretchPieces,
)
from podlake.transforms.numeric.arrays import Array
from podlake.transforms.vocabulary.phases import Phase

_MOST_CALLS = 2**23  # Of a capture with more, only the last steps are replayed.
_OP = ", ".join(CollectiveOp._fields)
_PHASES = ", ".join(f"'{each.name.lower()}'" for each in Phase)

# Lanes are numbered without gaps, by capture, host and device. XLA's devices on a CPU share one lane.
# If any device of a capture has calls, those without calls are left out.
_LANES = """
CREATE OR REPLACE TEMP TABLE lanes AS
WITH working AS (
    SELECT DISTINCT profile_id, device FROM _stretches
    SEMI JOIN (FROM periods WHERE counts) USING (profile_id)
),
calling AS (SELECT DISTINCT profile_id, if(starts_with(device, 'CPU'), 'CPU', device) AS device FROM _collective_times),
kept AS (
    SELECT
        p.run_id, p.capture, p.host, profile_id, device, p.start_time_ns,
        coalesce(p.rank, d.global_core, -1) AS rank, coalesce(p.world_size, 0) AS world_size
    FROM working
    JOIN _profiles AS p USING (profile_id)
    LEFT JOIN _devices AS d USING (profile_id, device)
    LEFT JOIN calling AS c USING (profile_id, device)
    QUALIFY c.device IS NOT NULL OR count(c.device) OVER (PARTITION BY p.run_id, p.capture) = 0
)
SELECT row_number() OVER (ORDER BY run_id, capture, host, profile_id, device) - 1 AS lane, * FROM kept
"""
_PERIODS = """
CREATE OR REPLACE TEMP TABLE periods AS
SELECT
    profile_id, step_index, step, aligned_index, is_steady, counts,
    s.start_ps // 1000 AS start, (s.start_ps + s.period_ps) // 1000 AS "end"
FROM _periods
SEMI JOIN (SELECT unnest($1) AS run_id, unnest($2) AS capture) USING (run_id, capture)
JOIN _step_periods AS s USING (profile_id, step_index)
WHERE aligned_index IS NOT NULL
"""
_OWN_PERIODS = "SELECT lane, p.* EXCLUDE (profile_id) FROM periods AS p JOIN lanes USING (profile_id)"
_OF_LANES = (
    "JOIN lanes AS l ON l.profile_id = t.profile_id AND l.device = if(starts_with(t.device, 'CPU'), 'CPU', t.device)"
)
_CALLS = f"""
SELECT
    lane, step_index, op_id AS op, start_ps // 1000 AS start, (start_ps + duration_ps) // 1000 AS "end",
    "end" - (start_ps + duration_ps - blocked_ps) // 1000 AS blocked, is_awaited AS is_in_order,
    line_id AS line, event_id
FROM _collective_times AS t {_OF_LANES}
JOIN ops ON {" AND ".join(f"t.{name} IS NOT DISTINCT FROM ops.{name}" for name in CollectiveOp._fields)}
WHERE step_index IS NOT NULL
"""
# A hash would not do as the id: DuckDB's is often the same for names that differ in two digits.
_OPS = f"""
CREATE OR REPLACE TEMP TABLE ops AS
SELECT row_number() OVER (ORDER BY hash({_OP}), {_OP}) AS op_id, * FROM (SELECT DISTINCT {_OP} FROM _like_calls)
"""
_PIECES = f"""
SELECT
    lane, stretch_id, step_index, start_ps // 1000 AS start, (start_ps + duration_ps) // 1000 AS "end",
    list_position([{_PHASES}], phase) - 1 AS phase, (sum(phase_ps) // 1000)::BIGINT AS time
FROM _stretches AS t {_OF_LANES}
WHERE step_index IS NOT NULL
GROUP BY ALL
"""

_Columns = dict[str, Array]


class Recorded(NamedTuple):
    """A capture's recording, with the ids that link a replay's results back to the lake.

    Attributes:
        profile_ids: The profile of each host.
        steps, aligned_indexes: The `step` and the `aligned_index` of each of the recording's steps.
    """

    recording: Recording
    profile_ids: list[str]
    steps: Array
    aligned_indexes: Array


class Recordings:
    """Reads several captures, each given as (`run_id`, capture name), with one set of queries. `of` then picks one.

    The connection must have `replaying.VIEWS`. The temporary tables `periods` and `lanes` are created on it.
    """

    def __init__(self, database: duckdb.DuckDBPyConnection, captures: list[tuple[str, str]]) -> None:
        database.execute(_PERIODS, [list(column) for column in zip(*captures, strict=True)]).execute(_LANES)
        self._lanes = defaultdict(list)
        for lane in database.sql("FROM lanes ORDER BY lane").to_arrow_table().to_pylist():
            self._lanes[lane["run_id"], lane["capture"]].append(lane)
        self._ops = {row[0]: CollectiveOp(*row[1:]) for row in database.execute(_OPS).table("ops").fetchall()}
        ties = {_OWN_PERIODS: "step_index", _CALLS: "event_id", _PIECES: "stretch_id, phase"}
        self._rows = [_fetch_sorted(database, query, order) for query, order in ties.items()]

    def of(self, capture: tuple[str, str]) -> Recorded | None:
        """One capture's recording; None if it has no step that all its hosts recorded."""
        if not (lanes := self._lanes[capture]):
            return None
        own = (_of_lanes(rows, lanes[0]["lane"], lanes[-1]["lane"] + 1) for rows in self._rows)
        return _build_recording(lanes, self._ops, *own)


def _fetch_sorted(database: duckdb.DuckDBPyConnection, query: str, ties: str) -> _Columns:
    """Run a query, and return its columns sorted by lane, start and the columns in `ties`.

    `ties` must make the order unique, so that a capture's result does not depend on which others are read with it.
    """
    rows = database.sql(f"FROM ({query}) ORDER BY lane, start, {ties}")
    return {name: np.asarray(values) for name, values in rows.fetchnumpy().items()}


def _taken(columns: _Columns, rows: Array | slice) -> _Columns:
    return {name: values[rows] for name, values in columns.items()}


def _of_lanes(columns: _Columns, first: int, stop: int) -> _Columns:
    """Keep the rows of the lanes from `first` up to `stop`, and renumber those lanes from 0."""
    own = _taken(columns, slice(*np.searchsorted(columns["lane"], [first, stop])))
    return own | {"lane": own["lane"] - first}


def _build_recording(
    lanes: list[dict[str, Any]], ops: dict[int, CollectiveOp], periods: _Columns, calls: _Columns, pieces: _Columns
) -> Recorded | None:
    """Build one capture's recording from its rows, cut to the steps that all its lanes recorded.

    Returns None if there is no such step, or if some lanes have calls in those steps and others have none.
    """
    # Two look-up tables, with -1 for none: `rows[lane, aligned_index]` is the steady step's row in `periods`, and
    # `aligned[lane, step_index]` is the step's `aligned_index`.
    steady = np.flatnonzero(periods["is_steady"])
    rows = np.full((len(lanes), int(periods["aligned_index"].max()) + 1), -1)
    rows[periods["lane"][steady], periods["aligned_index"][steady]] = steady
    aligned = np.full((len(lanes), int(periods["step_index"].max()) + 2), -1)
    aligned[periods["lane"], periods["step_index"]] = periods["aligned_index"]
    for each in (calls, pieces):
        each["step"] = aligned[each["lane"], np.minimum(each.pop("step_index"), aligned.shape[1] - 1)]
    since, until = _shared_steps(rows, calls)
    calls, pieces = (_of_steps(each, since, until) for each in (calls, pieces))
    if since == until or 0 < np.count_nonzero(np.bincount(calls["lane"])) < len(lanes):
        return None

    is_first = [index == 0 or lane["profile_id"] != lanes[index - 1]["profile_id"] for index, lane in enumerate(lanes)]
    hosts = [lane for lane, first in zip(lanes, is_first, strict=True) if first]
    window = rows[np.array(is_first), since:until]
    clocks = [host["start_time_ns"] for host in hosts]
    zero = next((each for each in clocks if isinstance(each, int)), 0)
    codes, calls["op"] = _numbered(calls["op"])
    recording = Recording(
        hosts=[host["host"] for host in hosts],
        wall_clock=np.array([each - zero if isinstance(each, int) else 0 for each in clocks], np.int64),
        cuts=np.column_stack([periods["start"][window], periods["end"][window[:, -1]]]),
        lanes=ReplayLanes(
            np.cumsum(is_first) - 1, [lane["device"] for lane in lanes], np.array([lane["rank"] for lane in lanes])
        ),
        ops=[ops[code] for code in codes],
        calls=CollectiveCalls(**calls),
        pieces=StretchPieces(**pieces),
        world_size=min(lane["world_size"] for lane in lanes),
    )
    return Recorded(
        recording, [host["profile_id"] for host in hosts], periods["step"][window[0]], np.arange(since, until)
    )


def _numbered(hashes: Array) -> tuple[list[int], Array]:
    """The distinct hashes, and the position of each among those."""
    encoded = pa.array(hashes).dictionary_encode()
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()


def _of_steps(columns: _Columns, since: int, until: int) -> _Columns:
    """Keep the rows of the steps from `since` up to `until`, and renumber those steps from 0."""
    is_kept = (columns["step"] >= since) & (columns["step"] < until)
    kept = columns if is_kept.all() else _taken(columns, is_kept)
    return kept | {"step": kept["step"] - since}


def _shared_steps(rows: Array, calls: _Columns) -> tuple[int, int]:
    """Choose the steps to replay: the longest consecutive run that all lanes recorded, as (first, one past the last).

    `rows` is a matrix of lanes by steps, with each step's row in `periods` or -1. The result is (0, 0) if no step is
    shared. The first or last step is dropped if a lane has fewer calls in it than in any step between, since profiling
    can start or stop in mid-step. Early steps are dropped too until the calls fit `_MOST_CALLS`.
    """
    is_shared = rows.min(axis=0) >= 0
    follows = np.append(False, is_shared[:-1] & (np.diff(rows, axis=1) == 1).all(axis=0))
    if not is_shared.any():
        return 0, 0
    run = np.where(is_shared, np.cumsum(is_shared & ~follows), 0)
    steps = np.flatnonzero(run == np.argmax(np.bincount(run[is_shared])))
    since, until = int(steps[0]), int(steps[-1]) + 1
    placed = calls["step"] >= 0
    turn = calls["lane"][placed] * rows.shape[1] + calls["step"][placed]
    counts = np.bincount(turn, minlength=rows.size).reshape(rows.shape)
    if until - since > 2:
        fewest = counts[:, since + 1 : until - 1].min(axis=1)
        since, until = since + (counts[:, since] < fewest).any(), until - (counts[:, until - 1] < fewest).any()
    fitting = int((np.cumsum(counts[:, since:until].sum(axis=0)[::-1]) <= _MOST_CALLS).sum())
    return int(until - max(fitting, 1)), int(until)
