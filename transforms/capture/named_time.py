"""Finds the time of whatever bears a name, for `whatif --faster`: any layer, op, kernel, program or function."""

from __future__ import annotations

import fnmatch
import re
from typing import NamedTuple

import duckdb
import numpy as np

from podlake.lake import PodlakeError
from podlake.transforms.capture.replay.model import Model
from podlake.transforms.numeric.arrays import Array
from podlake.transforms.vocabulary.phases import Phase

NAMING_VIEWS = [
    "_host_events",
    "_gpu_events",
    "_tpu_events",
    "_program_runs",
    "_scope_times",
    "_op_costs",
    "_steady_blame",
    "_phase_times",
]

# A name can hold brackets, so it is tried as it is too.
_FITS = "list_bool_or([contains(each, $1) OR each GLOB $2 FOR each IN {}])"
# When the ops and programs of that name run.
_INTERVALS = f"""
WITH named AS (
    SELECT profile_id, 'CPU' AS device, start_ps, duration_ps, [name, op_name, op_type, hlo_op] AS names
    FROM _host_events WHERE step_index IS NOT NULL OR op_name IS NOT NULL
    UNION ALL SELECT profile_id, device, start_ps, duration_ps, [name, op_name, op_type, hlo_op] FROM _gpu_events
    WHERE NOT derived
    UNION ALL SELECT profile_id, device, start_ps, duration_ps, [op_name, op_type, hlo_op, hlo_category]
    FROM _tpu_events WHERE NOT derived
    UNION ALL SELECT profile_id, device, start_ps, duration_ps, [program] FROM _program_runs
)
SELECT lane, start_ps // 1000 AS start, (start_ps + duration_ps) // 1000 AS "end"
FROM named JOIN lanes USING (profile_id, device)
WHERE start_ps IS NOT NULL AND {_FITS.format("names")}
"""
_CODE = "[{0}, {1} || ' ' || {0}, {0} || ' (' || {1} || ')']"  # The ways in which a function is printed.
# The host's code that a device waits for. The order within a stretch is not known, so these lie at its start.
_WAITS = f"""
SELECT lane, start_ps // 1000 AS start, (start_ps + sum(phase_ps))::BIGINT // 1000 AS "end"
FROM _stretches JOIN lanes USING (profile_id, device)
WHERE phase <> 'compute' AND {_FITS.format(_CODE.format("name", "source_line"))}
GROUP BY lane, start_ps
"""
# Of layers, ops by shapes or class, and the functions around that code, only a share of a phase is stored.
_SHARES = f"""
WITH layers AS (
    SELECT
        profile_id, 'compute' AS phase,
        sum(in_steps_ps - collective_ps) FILTER (pass = $1 OR {_FITS.format("[scope, user_line]")})
            / nullif(sum(in_steps_ps - collective_ps), 0) AS share
    FROM _scope_times GROUP BY profile_id
),
ops AS (
    SELECT
        profile_id, 'compute' AS phase,
        sum(in_steps_ps) FILTER (class = $1 OR {_FITS.format("[op || coalesce('(' || shapes || ')', '')]")})
            / nullif(sum(in_steps_ps), 0) AS share
    FROM _op_costs WHERE op_class <> 'collective' GROUP BY profile_id
),
phases AS (
    SELECT profile_id, phase, sum(phase_ps) AS all_ps FROM _phase_times
    SEMI JOIN (FROM periods WHERE is_steady) USING (profile_id, step_index) GROUP BY ALL
),
code AS (
    SELECT profile_id, phase, sum(blamed_ps) / nullif(all_ps, 0) AS share
    FROM _steady_blame JOIN phases USING (profile_id, phase)
    WHERE {_FITS.format(_CODE.format("function", "source_line") + " || [library_call]")}
        OR {_FITS.format(_CODE.format("outer_function", "outer_source_line"))}
    GROUP BY profile_id, phase, all_ps
)
SELECT phase, lane, least(max(share), 1)
FROM (FROM layers UNION ALL FROM ops UNION ALL FROM code) JOIN lanes USING (profile_id)
WHERE share > 0 GROUP BY phase, lane
"""
_IS_RECORDED = f"""SELECT EXISTS (FROM _host_events WHERE {_FITS.format("[name, op_name]")})
    OR EXISTS (FROM _scope_times WHERE {_FITS.format("[scope, user_line]")})"""
_INDENT = re.compile(r"^(· )+")


class NamedTime(NamedTuple):
    """The part of a replay that bears a name.

    Attributes:
        work: For each point, how much of its work does.
        calls: A mask of the collectives that do.
        is_on_host: Some of it is the host's own code.
    """

    work: Array
    calls: Array
    is_on_host: bool
    notes: list[str]


def find_named(model: Model, database: duckdb.DuckDBPyConnection, pattern: str) -> NamedTime:
    """Find what has a text or a shell pattern in its name. The connection must have read the model's recording."""
    recording, points, text = model.recording, model.points, _INDENT.sub("", pattern)
    # A narrow terminal cuts the middle out of a name.
    glob = "*{}*".format(text.replace("[", "[[]").replace("…", "*") if "…" in text else text)

    def fits(name: str | None) -> bool:
        return name is not None and (text in name or fnmatch.fnmatchcase(name, glob))

    def columns(query: str) -> list[Array]:
        return [np.asarray(each, np.int64) for each in database.execute(query, [text, glob]).fetchnumpy().values()]

    names = ((op.op, op.kind, op.op_name, op.process_group) for op in recording.ops)
    calls = recording.of_ops([any(map(fits, each)) for each in names], bool)
    ops, waits = columns(_INTERVALS), columns(_WAITS)
    exact = points.work_during(*map(np.concatenate, zip(ops, waits, strict=True)))

    shares = np.zeros((len(Phase), len(points.first)))
    for phase, lane, share in database.execute(_SHARES, [text, glob]).fetchall():
        shares[Phase[phase.upper()], lane] = share
    spread = np.zeros(len(exact))
    for phase in np.flatnonzero(shares.any(axis=1)).tolist():
        spread += points.work_in([Phase(phase)]) * shares[phase, points.lane]
    # Both may have found the same time, so a lane takes one. Where they nearly agree, the exact times are better.
    is_spread = np.bincount(points.lane, spread) > 1.05 * np.bincount(points.lane, exact)
    work = np.where(is_spread[points.lane], np.minimum(spread, points.work), exact)

    notes = []
    if not work.any() and not calls.any():
        if not len(ops[0]) and not database.execute(_IS_RECORDED, [text, glob]).fetchall()[0][0]:
            raise PodlakeError(f"no layer, op, kernel, program, function or collective has {pattern!r} in its name")
        notes.append(f"The steps wait for nothing that has {pattern!r} in its name.")
    elif is_spread.any() and len(recording.calls.lane):
        notes.append(f"The time of {pattern!r} is taken to be spread evenly over each step.")
    return NamedTime(work, calls, bool(len(waits[0]) or np.delete(shares, Phase.COMPUTE, axis=0).any()), notes)
