"""`podlake show`."""

from __future__ import annotations

import argparse
import shlex
from collections.abc import Iterator, Sequence

import duckdb

from podlake.cli import arguments, show_json, summary, terminal, units
from podlake.cli.queries import explained
from podlake.cli.results import fetch, length, record, table
from podlake.lake import PodlakeError
from podlake.sql import main_views, tuning
from podlake.sql.captures import find_capture
from podlake.sql.connection import open_lake
from podlake.sql.definitions import packaged_views
from podlake.sql.namespaces import is_users_table
from podlake.sql.text import identifier

_WORST_FINDINGS = 5
_RUNS_NAMED = 4
# What a summary reads several times, each after its sources.
_SHARED = (
    "_history",
    "_summaries",
    "_capture_labels",
    "_captures",
    "_jobs",
    "_scope_costs",
    "bottlenecks",
    "problems",
    "fleet",
)
_DOUBTS = """SELECT verdict_reason, list(DISTINCT run ORDER BY run) FROM fleet WHERE verdict = 'cannot_tell'
    GROUP BY ALL ORDER BY ALL"""
_UNJUDGED = "SELECT DISTINCT run_id FROM fleet WHERE lost_device_seconds IS NULL"
_UNREAD = """SELECT min(code || ': ' || message), run, count(DISTINCT profile_id) FROM problems
    WHERE severity = 'error' AND run_id NOT IN (SELECT run_id FROM profiles WHERE status <> 'rejected')
    GROUP BY run
    UNION ALL
    SELECT min(code || ': ' || message), run || ', in its newest capture ' || capture, count(DISTINCT profile_id)
    FROM problems SEMI JOIN (SELECT run_id, unread_capture AS capture FROM fleet) USING (run_id, capture)
    WHERE severity = 'error' GROUP BY run, capture
    ORDER BY run"""
_FINDINGS = """SELECT run, title AS finding, b.host, b.lost_ms_per_step, b.lost_fraction, b.confidence, b.evidence,
    b.advice FROM bottlenecks AS b JOIN fleet AS f USING (run_id, run, capture)
    ORDER BY b.confidence = 'low', b.rank > 1, f.rank, b.rank"""
_SCALED = """SELECT run, wasted_devices, waste_basis FROM fleet JOIN _jobs USING (run_id, run, capture)
    WHERE wasted_devices > 0 AND job_devices > recorded_devices ORDER BY rank"""
_COST = """SELECT sum(lost_device_hours), sum(lost_money), count(DISTINCT run_id) FILTER (job_hours IS NULL),
    count(DISTINCT run_id) FILTER (job_hours IS NOT NULL AND lost_money IS NULL) FROM fleet_costs"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "view", nargs="?", metavar="VIEW", help="default: each run's latest capture, worst first; with --run, a summary"
    )
    parser.add_argument("--limit", type=arguments.count, default=60, help="rows to print; 0 for all (default: 60)")
    arguments.add_run(parser)
    parser.add_argument("--capture", help="the capture for the summary of --run (default: the latest)")
    parser.add_argument("--format", choices=("table", "json"), default="table")
    parser.epilog = f'{main_views.listing()}\n\nFor the other views: podlake sql ".views all"'


def run(args: argparse.Namespace) -> int:
    if args.capture is not None and (args.view or not args.run):
        raise PodlakeError("--capture goes with --run, and without a view")
    with explained(args.lake):
        if args.format == "json":
            print(show_json.document(args))
            return 0
        lines = _view(args, args.view) if args.view else _run(args) if args.run else _fleet(args)
        print(*lines, sep="\n")
    return 0


def _with_stable_ties(database: duckdb.DuckDBPyConnection, query: str) -> str:
    """A query whose order goes on through all its columns, so that rows which tie do not change places."""
    if "ORDER BY" not in query or query.endswith("ORDER BY ALL"):
        return query
    width = "SELECT json_array_length(json_serialize_sql(?), '$.statements[0].node.select_list')"
    ((columns,),) = database.execute(width, [query]).fetchall()
    return ", ".join([query, *map(str, range(1, columns + 1))])


def _view(args: argparse.Namespace, name: str) -> Iterator[str]:
    view = packaged_views().get(name)
    if view and view.parameters:
        raise PodlakeError(f"{name} compares two runs; try `podlake diff BASE_RUN NEW_RUN`")
    opened = open_lake(args.lake, args.run, [name, "finding_kinds"], users_first=True)
    database = opened.database
    if view and is_users_table(database, name):
        view = None
    whole = f"SELECT COLUMNS(lambda c: c NOT IN ('run_id', 'profile_id')) FROM {identifier(name)}"
    values = fetch(database, _with_stable_ties(database, view.show) if view and view.show else whole, args.limit)
    if not values:
        yield f"{name} has no rows" + (f" for {terminal.plain(args.run)}" if args.run else "")
    elif length(values) == 1 and length(everything := fetch(database, whole, 1)) == 1:
        yield from record(everything, terminal.width())
    else:
        yield from table(values, terminal.width(), args.limit)


def _open(args: argparse.Namespace, views: Sequence[str]) -> duckdb.DuckDBPyConnection:
    """A connection for a summary, in which what that reads several times is computed once."""
    opened = open_lake(args.lake, args.run, ["fleet", "bottlenecks", "problems", "profiles", "finding_kinds", *views])
    tuning.suit(opened.database, opened.profiles)
    made = {view.name for view in opened.views}
    tuning.freeze(opened.database, *(name for name in _SHARED if name in made))
    return opened.database


def _run(args: argparse.Namespace) -> Iterator[str]:
    database, room = _open(args, summary.VIEWS), terminal.width()
    if fetch(database, "FROM fleet", 1):
        yield from summary.lines(database, find_capture(database, args.run, args.capture), room)
    else:
        yield "the run holds no readable profile; see `podlake show problems`"
        yield from _unread(database, room, args.limit)


def _fleet(args: argparse.Namespace) -> Iterator[str]:
    database, room = _open(args, ["fleet_costs"]), terminal.width()
    database.execute("DELETE FROM fleet WHERE NOT is_latest")
    if not (runs := fetch(database, str(packaged_views()["fleet"].show), args.limit)):
        yield "the lake holds no readable profile; see `podlake show problems`"
        yield from _unread(database, room, args.limit)
        return
    yield from table(runs, room, args.limit)
    for name, wasted, basis in database.execute(_SCALED).fetchall()[:_RUNS_NAMED]:
        yield from terminal.wrap(f"{terminal.plain(name)} wastes {units.readable('', wasted)}: {basis}.", room)
    if findings := fetch(database, _FINDINGS):
        yield from ("", "What to fix first", "")
        yield from table({name: cells[:_WORST_FINDINGS] for name, cells in findings.items()}, room)
        yield from ("", *terminal.wrap(_cost(database), room))
        yield "For all findings: podlake show bottlenecks"
    yield from _verdicts(database, room, bool(findings))
    first = terminal.plain(shlex.quote(runs["run"][0]))
    yield from ("", *terminal.wrap(f"For one run: podlake show --run {first}{arguments.lake_option(args.lake)}", room))
    yield from _unread(database, room, args.limit)


def _cost(database: duckdb.DuckDBPyConnection) -> str:
    """A sentence on what the findings of all captures have cost, and on what is not known of that."""
    ((hours, money, untimed, unpriced),) = database.execute(_COST).fetchall()
    if hours is None:
        return "Only recorded time is known. For costs, label runs with job_hours and price_per_device_hour."
    lost = f"{units.readable('', hours)} device-hours"
    lost += "" if money is None else f", or {units.readable('money', money)} at the labelled prices"
    lacking = {"job_hours": untimed, "price_per_device_hour": unpriced}
    gaps = [f"{terminal.counted(count, 'run')} without {label}" for label, count in lacking.items() if count]
    if unjudged := database.execute(_UNJUDGED).fetchall():
        gaps.append(f"{terminal.counted(len(unjudged), 'run')} whose loss is unknown")
    if doubtful := database.execute("SELECT 1 FROM bottlenecks WHERE confidence = 'low'").fetchall():
        gaps.append(f"{terminal.counted(len(doubtful), 'finding')} of low confidence")
    apart = f", apart from {' and '.join(gaps)}" if gaps else ""
    return f"Over all captures, the findings have cost {lost}{apart}. See `podlake show fleet_costs`."


def _unread(database: duckdb.DuckDBPyConnection, room: int, limit: int) -> Iterator[str]:
    """The lines on the runs, or their newest captures, whose files were all rejected, each with one of the reasons."""
    if runs := database.execute(_UNREAD).fetchall():
        yield from ("", "Could not be read", "")
    for reason, run, files in runs[: limit or None]:
        yield from terminal.wrap(f"{terminal.plain(run)} ({terminal.counted(files, 'file')})", room)
        yield from terminal.wrap(terminal.plain(reason), room, indent="    ")
    if 0 < limit < len(runs):
        yield from ("", f"For all {len(runs):,} such runs: podlake show problems")


def _verdicts(database: duckdb.DuckDBPyConnection, room: int, has_findings: bool) -> Iterator[str]:
    """The lines that say why nothing can be told of some captures, or that all are healthy."""
    doubts = database.execute(_DOUBTS).fetchall()
    if doubts:
        yield from ("", "Cannot tell", "")
    for reason, runs in doubts:
        more = f" and {len(runs) - _RUNS_NAMED} more" if len(runs) > _RUNS_NAMED else ""
        yield from terminal.wrap(terminal.plain(", ".join(runs[:_RUNS_NAMED]) + more), room)
        yield from terminal.wrap(reason, room, indent="    ")
    if not doubts and not has_findings:
        yield from ("", "Healthy: no bottleneck stands out.")
