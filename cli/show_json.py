"""What `podlake show --format json` prints: the views' own columns, with every reason for doubt as a field."""

from __future__ import annotations

import argparse
import json
from collections import defaultdict

import duckdb

from podlake.cli.formats import jsonable
from podlake.cli.results import Row, rows
from podlake.lake import PodlakeError
from podlake.sql import tuning
from podlake.sql.captures import find_capture
from podlake.sql.connection import open_lake
from podlake.sql.definitions import packaged_views
from podlake.sql.text import identifier

_PARTS = {  # Of a capture's summary: each with its view and its order.
    "wall_time": ("wall_time", "period_fraction DESC, phase"),
    "layers": ("model_folded", "position"),
    "passes": ("model_passes", "fraction DESC, pass"),
    "programs": ("program_stats", "rank"),
    "stragglers": ("stragglers", "rank"),
}
_OWN = "SELECT * EXCLUDE (run_id, run, capture) FROM {} WHERE capture = ? ORDER BY {}"
_FINDINGS = """SELECT b.* EXCLUDE (run), first_capture, first_seen_at, h.capture AS last_capture, last_seen_at
    FROM bottlenecks AS b JOIN finding_history AS h USING (run_id, finding_id) ORDER BY rank"""
_CAVEATS = """SELECT
        run_id, run, capture, severity, code, arg_min(message, host) AS message,
        list(DISTINCT host ORDER BY host) AS hosts
    FROM problems GROUP BY ALL
    UNION ALL BY NAME
    SELECT run_id, run, capture, 'warning' AS severity, 'cannot_tell' AS code, verdict_reason AS message
    FROM fleet WHERE verdict = 'cannot_tell'
    UNION ALL BY NAME
    SELECT run_id, run, capture, 'warning' AS severity, 'few_steps' AS code,
        format('Only {} of its steps come after the warm-up.', steps - warmup_steps) AS message
    FROM fleet WHERE steps - warmup_steps IN (1, 2)
    UNION ALL BY NAME
    SELECT run_id, run, capture, 'error' AS severity, 'newer_unreadable' AS code,
        format('No file of the newer capture {} could be read.', unread_capture) AS message
    FROM fleet WHERE unread_capture IS NOT NULL
    ORDER BY severity = 'info', severity, run, capture, code"""
_UNREADABLE = """SELECT run_id, run, capture, host, code, message FROM problems WHERE severity = 'error'
    AND (run_id NOT IN (SELECT run_id FROM fleet) OR (run_id, capture) IN (SELECT (run_id, unread_capture) FROM fleet))
    ORDER BY ALL"""


def document(args: argparse.Namespace) -> str:
    """The JSON object for a view, for one run, or for the fleet."""
    return json.dumps(jsonable(_view(args) if args.view else _run(args) if args.run else _fleet(args)), indent=1)


def _open(args: argparse.Namespace, *views: str) -> duckdb.DuckDBPyConnection:
    opened = open_lake(args.lake, args.run, ["fleet", "problems", *views], users_first=bool(args.view))
    tuning.suit(opened.database, opened.profiles)
    return opened.database


def _first(found: list[Row], limit: int) -> tuple[list[Row], bool]:
    """The rows within a limit, and whether any were left out."""
    return found[: limit or None], 0 < limit < len(found)


def _view(args: argparse.Namespace) -> Row:
    """All the columns of a view, and the caveats of the captures in its rows."""
    if (view := packaged_views().get(args.view)) and view.parameters:
        raise PodlakeError(f"{args.view} compares two runs; try `podlake diff BASE_RUN NEW_RUN --format json`")
    database = _open(args, args.view)
    order = "run, capture, rank" if "rank" in database.table(identifier(args.view)).columns and view else "ALL"
    query = f"FROM {identifier(args.view)} ORDER BY {order}" + (f" LIMIT {args.limit + 1}" if args.limit else "")
    shown, is_truncated = _first(rows(database, query), args.limit)
    captures = {(row.get("run_id"), row.get("capture")) for row in shown}
    caveats = [each for each in rows(database, _CAVEATS) if not shown or (each["run_id"], each["capture"]) in captures]
    return {"view": args.view, "rows": shown, "is_truncated": is_truncated, "caveats": caveats}


def _fleet(args: argparse.Namespace) -> Row:
    """Each run's latest capture, worst first."""
    database = _open(args, "finding_history")
    tuning.freeze(database, "bottlenecks", "problems", "fleet")
    runs, is_truncated = _first(rows(database, "FROM fleet WHERE is_latest ORDER BY rank"), args.limit)
    _explain(database, runs)
    return {"runs": runs, "is_truncated": is_truncated, "unreadable": rows(database, _UNREADABLE)}


def _run(args: argparse.Namespace) -> Row:
    """One capture: its rows of `fleet`, `overview` and `throughput` as one, and the parts of its summary."""
    database = _open(args, "finding_history", "profiles", "overview", "throughput", *(v for v, _ in _PARTS.values()))
    tuning.freeze(database, "bottlenecks", "problems", "fleet")
    capture = [find_capture(database, args.run, args.capture)]
    own: Row = {}
    for view in ("fleet", "overview", "throughput"):
        found = rows(database, f"FROM {view} WHERE capture = ?", capture)
        for name in (column[0] for column in database.description):
            own.setdefault(name, found[0][name] if found else None)
    _explain(database, [own])
    return own | {name: rows(database, _OWN.format(*part), capture) for name, part in _PARTS.items()}


def _explain(database: duckdb.DuckDBPyConnection, captures: list[Row]) -> None:
    """Give some rows of `fleet` their `findings` and `caveats`, as lists."""
    for name, query in (("findings", _FINDINGS), ("caveats", _CAVEATS)):
        found = defaultdict(list)
        for row in rows(database, query):
            row.pop("run", None)
            found[row.pop("run_id"), row.pop("capture")].append(row)
        for own in captures:
            own[name] = found[own["run_id"], own["capture"]]
