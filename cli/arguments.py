"""Arguments that several commands take."""

from __future__ import annotations

import argparse
import math
import shlex

from podlake.cli.terminal import plain


def count(text: str) -> int:
    """Parse a whole number of 0 or more, for argparse."""
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a count")
    return int(text)


def percent(text: str) -> float:
    """Parse a percentage of 0 or more, for argparse."""
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a percentage")
    return number


def label(text: str) -> tuple[str, str]:
    """Parse `KEY=VALUE` into its key and value, for argparse."""
    key, equals, value = text.partition("=")
    if not key or not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not KEY=VALUE")
    return key, value


def lake_option(lake: str | None) -> str:
    """The words that repeat a `--lake` in a suggested command, after a blank; none for the default lake."""
    return f" --lake {plain(shlex.quote(lake))}" if lake and lake != "lake" else ""


def add_run(parser: argparse.ArgumentParser) -> None:
    """Add the option `--run`, which narrows a command to one run."""
    parser.add_argument("--run", help="only this run, by name or run_id")


def add_baseline(parser: argparse.ArgumentParser) -> None:
    """Add the option `--baseline`, which chooses by labels what a run is compared with."""
    told = "compare with the captures that have this label, such as branch=main; it can be repeated"
    parser.add_argument("--baseline", type=label, action="append", default=[], metavar="K=V", help=told)
