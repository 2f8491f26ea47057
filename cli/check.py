"""`podlake check`."""

from __future__ import annotations

import argparse
import json
import shlex
import sys
from collections.abc import Iterator

from podlake.cli import arguments, notifying, standings, terminal
from podlake.cli.formats import jsonable
from podlake.cli.queries import explained
from podlake.cli.standings import Standing
from podlake.lake import Lake, PodlakeError
from podlake.sql.baselines import spelt

REGRESSED, NOT_JUDGED = 1, 2

_TITLES = {
    "regression": "REGRESSED",
    "unreadable": "cannot be judged",
    "cannot_judge": "cannot be judged",
    "finding": "has a new finding",
    "silent": "has gone silent",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare what to judge, by which limit and baseline, and whom to tell."""
    parser.epilog = "Exits 1 if a run has regressed; or else 2 if one cannot be judged, or a delivery failed."
    arguments.add_run(parser)
    add = parser.add_argument
    add("--fail-above", type=arguments.percent, metavar="PERCENT", help="the growth that is a regression (default: 5)")
    arguments.add_baseline(parser)
    add("--accept", action="store_true", help="make the present level of --run its baseline, and close its alerts")
    add(
        "--notify",
        action="append",
        nargs="?",
        metavar="URL",
        help=f"send each alert once, and its end, to this Apprise URL; without one, to those in ${notifying.URLS}",
    )
    add("--format", choices=("table", "json", "markdown"), default="table")


def run(args: argparse.Namespace) -> int:
    """Print the alerts, send the new ones, and give the exit code."""
    if args.accept and not args.run:
        raise PodlakeError("--accept needs --run")
    settings = f"{args.fail_above} {sorted(args.baseline)}"
    recipients = notifying.recipients(args.notify or [], settings)
    with explained(args.lake):
        if args.accept:
            standings.accept(args.lake, args.run)
        runs = standings.judge(args.lake, args.run, args.fail_above, args.baseline)
    code = _exit_code(runs, is_named=bool(args.run))
    if args.format == "json":
        print(json.dumps(jsonable({"exit_code": code, "runs": [vars(each) for each in runs]}), indent=1))
    else:
        print(*(_markdown if args.format == "markdown" else _table)(runs, args), sep="\n")
    sys.stdout.flush()
    failures = notifying.notify(Lake.at(args.lake), recipients, runs, is_whole_lake=not args.run)
    for failure in failures:
        print(f"podlake: {failure}", file=sys.stderr)
    return code or NOT_JUDGED * bool(failures)


def _exit_code(runs: list[Standing], *, is_named: bool) -> int:
    """A run that has nothing to be compared with fails only a check of that very run."""
    verdicts = {each.verdict for each in runs}
    if "regressed" in verdicts:
        return REGRESSED
    return NOT_JUDGED * ("cannot_judge" in verdicts or (is_named and "no_baseline" in verdicts))


def _headline(run: Standing) -> str:
    return f"{run.run} {_TITLES[run.alerts[0]['kind']]}"


def _closing(runs: list[Standing], args: argparse.Namespace) -> Iterator[str]:
    """The sentences on the runs without a regression, and on what to do about one."""
    if args.run:
        yield from _alone(runs[0], args)
    else:
        counts = {
            "regressed": sum(each.verdict == "regressed" for each in runs),
            "within the limit": sum(each.verdict in ("ok", "accepted") for each in runs),
            "not judged": sum(each.verdict == "cannot_judge" for each in runs),
            "with no baseline yet": sum(each.verdict == "no_baseline" for each in runs),
        }
        told = ", ".join(f"{count:,} {words}" for words, count in counts.items() if count)
        yield f"{terminal.counted(len(runs), 'run')}: {told}." if runs else "The lake holds no run."
    if first := next((each for each in runs if each.alerts), None):
        command = f"podlake check --run {shlex.quote(first.run)} --accept{arguments.lake_option(args.lake)}"
        yield f"If that is as it should be: {command}"


def _alone(run: Standing, args: argparse.Namespace) -> Iterator[str]:
    """The sentence on a run that was asked for, unless its alerts say it all."""
    if run.verdict == "accepted":
        yield f"{run.run} is accepted as of capture {run.capture}. Later captures are judged from there."
    elif run.verdict == "no_baseline":
        lacking = f"other capture with {spelt(args.baseline)}" if args.baseline else "earlier capture"
        lacking += " with batches of the same phase and size" * bool(run.base)
        yield f"{run.run} cannot be judged: there is no {lacking} to compare it with."
    elif run.verdict == "ok":
        yield (
            f"{run.run} has not regressed. In capture {run.capture} the same work takes {run.change_fraction:+.1%} "
            f"against {run.baseline}; the limit and the noise allow one capture {run.allowed_fraction:+.1%}."
        )


def _table(runs: list[Standing], args: argparse.Namespace) -> Iterator[str]:
    room = terminal.width()
    for each in (each for each in runs if each.alerts):
        yield from terminal.wrap(terminal.plain(_headline(each)), room)
        for alert in each.alerts:
            yield from terminal.wrap(terminal.plain(alert["message"]), room, indent="    ")
        yield ""
    for sentence in _closing(runs, args):
        yield from terminal.wrap(terminal.plain(sentence), room)


def _markdown(runs: list[Standing], args: argparse.Namespace) -> Iterator[str]:
    for each in (each for each in runs if each.alerts):
        yield from (f"**{terminal.markdown(_headline(each))}**", "")
        yield from (*(f"- {terminal.markdown(alert['message'])}" for alert in each.alerts), "")
    yield "\n\n".join(map(terminal.markdown, _closing(runs, args)))
