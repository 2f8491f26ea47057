"""`podlake whatif`."""

from __future__ import annotations

import argparse
import json
import sys
from dataclasses import asdict

from podlake.cli.queries import explained
from podlake.cli.terminal import counted, plain
from podlake.pipelines import Prediction, whatif

DECLINED = 1


def _speed_up(text: str) -> tuple[str, float]:
    """Parse `PATTERN=FACTOR`, for argparse."""
    pattern, _, factor = text.rpartition("=")
    try:
        if pattern and float(factor) > 0:
            return pattern, float(factor)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a pattern and a factor above 0, such as attention=2")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the run and the changes."""
    add = parser.add_argument
    add("run", metavar="RUN", help="a run's name or run_id")
    add("--capture", help="default: the run's latest")
    add("--fix-host", action="append", default=[], metavar="HOST", help="give this host the work of its typical peer")
    add("--balance", action="store_true", help="give every host the mean work")
    add("--without", action="append", default=[], metavar="KIND", help="take out a kind of finding, such as input")
    add(
        "--faster",
        action="append",
        default=[],
        type=_speed_up,
        metavar="PATTERN=FACTOR",
        help="divide the time of each layer, op, kernel, program, function or collective with PATTERN in its name",
    )
    add("--format", choices=("table", "json"), default="table")


def run(args: argparse.Namespace) -> int:
    """Print the recorded, replayed and predicted time per step. The exit code is 1 if there is no prediction."""
    with explained():
        found = whatif(
            args.run,
            args.lake,
            capture=args.capture,
            fix_hosts=args.fix_host,
            balance=args.balance,
            without=args.without,
            faster=dict(args.faster),
        )
    if args.format == "json":
        print(json.dumps(asdict(found)))
    elif found.recorded_ms is not None:
        _print(found)
    if found.reason:
        print(plain(f"podlake: no prediction for {found.run}: {found.reason}"), file=sys.stderr)
    return DECLINED if found.reason else 0


def _print(found: Prediction) -> None:
    name = found.run if found.capture in ("", found.run) else f"{found.run}, capture {found.capture}"
    print(plain(f"{name}: {counted(found.steps, 'step')} on {counted(found.hosts, 'host')}"))
    print()
    rows = (
        ("Recorded", found.recorded_ms, None, ""),
        ("Replayed", found.replayed_ms, found.recorded_ms, "against the recording, with nothing changed"),
        ("Predicted", found.predicted_ms, found.recorded_ms, "against the recording"),
    )
    for title, ms, base, meaning in rows:
        if ms is not None:
            change = f"  {round(ms / base - 1, 3) + 0:+7.1%} {meaning}" if base else ""
            print(f"{title:<10}{ms:>10,.{2 if ms >= 1 else 4}f} ms per step{change}")
    if found.notes:
        print("", *found.notes, sep="\n")
