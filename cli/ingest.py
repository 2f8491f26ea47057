"""`podlake ingest`."""

from __future__ import annotations

import argparse
import os
import sys
import time
from collections.abc import Iterator
from itertools import groupby

from podlake.cli import arguments, process, progress, terminal, units
from podlake.cli.durations import duration
from podlake.cli.terminal import counted, plain
from podlake.lake import PodlakeError
from podlake.pipelines import Summary, ingest, submit, watch
from podlake.pipelines.jobs import EVERY

_ERRORS_LISTED = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare podlake's own options. The sources and Beam's options are left unparsed, in `left`."""
    parser.usage = "podlake ingest SOURCE... [options] [Beam options]"
    parser.epilog = (
        "A SOURCE is a file, a folder, a shell pattern or a gs:// prefix. Other options, such as "
        "--runner, go to Apache Beam. Without them the job runs here, on every core."
    )
    parser.add_argument(
        "--label", type=arguments.label, action="append", default=[], metavar="K=V", help="label the runs"
    )
    parser.add_argument(
        "--loader",
        action="append",
        default=[],
        metavar="PATTERN",
        help="count host events whose names hold this RE2 pattern as waits for input",
    )
    parser.add_argument(
        "--recompute",
        action="store_true",
        help="also redo what lacks a tool, or an older podlake or other --loader read",
    )
    ending = parser.add_mutually_exclusive_group()
    ending.add_argument("--strict", action="store_true", help="exit 1 if any file is skipped")
    ending.add_argument("--watch", action="store_true", help="keep looking for new files until interrupted")
    ending.add_argument("--subscription", metavar="NAME", help="on Dataflow, stream from the bucket's notifications")
    parser.add_argument(
        "--every", type=duration, metavar="TIME", help="how often --watch looks, or a stream commits (default: 30s)"
    )
    # Sources are what is left once Beam has taken its flags, since only Beam knows which take a value.
    parser.set_defaults(left=[])


def run(args: argparse.Namespace) -> int:
    """Ingest once, keep watching, or submit a Dataflow job, as the options say. Gives the exit code."""
    began = time.monotonic()
    process.reuse_memory()
    if args.every is not None and not (args.every and (args.watch or args.subscription)):
        raise PodlakeError("--every takes a time above 0, and goes with --watch or --subscription")
    with progress.shown() as shown:
        beam_args, sources = _beam_args_and_sources(args.left)
        if args.is_whole_process and not beam_args and args.subscription is None:
            process.skip_beams_connectors()
        options = {
            "labels": dict(args.label),
            "loader_patterns": args.loader,
            "recompute": args.recompute,
            "beam_args": beam_args,
        }
        if args.watch:
            _print_rounds(watch(sources, args.lake, every=args.every or EVERY, **options), shown)
        if args.subscription is not None or _only_describes(beam_args):
            job = submit(sources, args.lake, subscription=args.subscription, every=args.every or EVERY, **options)
            print(f"Started the Dataflow job {job.job_id()}." if job.has_job else "Made the job's graph; none started.")
            return 0
        summary = ingest(sources, args.lake, **options)
        shown.warn(summary.warnings)
    return conclude(summary, args.lake, time.monotonic() - began, args.strict)


def conclude(summary: Summary, lake: str | None, seconds: float, strict: bool = False) -> int:
    """Print what an ingest did and what to do next, and give the exit code."""
    _print_summary(summary, f" in {seconds:.1f} s")
    option = arguments.lake_option(lake)
    if summary.errors or summary.unchanged["rejected"]:
        print(f"Details: podlake show problems{option}")
    if summary.outdated:
        print(f"{counted(summary.outdated, 'unchanged file')} had an older or partial analysis; add --recompute.")
    if summary.usable:
        print(f"Next: podlake show{option}")
    elif summary.skipped:
        raise PodlakeError("none of the files could be read")
    return int(strict and summary.skipped > 0)


def _only_describes(beam_args: list[str]) -> bool:
    """Whether Beam's flags ask for a dry run or a template. Without any flags, Beam is not imported."""
    if not beam_args:
        return False
    from podlake.pipelines import dataflow

    return dataflow.only_describes(beam_args)


def _print_rounds(rounds: Iterator[Summary], shown: progress.Progress) -> None:
    """Print what each round of `--watch` read. The rounds never end; Ctrl-C or a signal ends the process."""
    print("watching for new files; Ctrl-C stops", file=sys.stderr)
    for summary in rounds:
        shown.warn(summary.warnings)
        if summary.read:
            shown.clear()
            _print_summary(summary, time.strftime(" at %H:%M:%S"))
            sys.stdout.flush()


def _beam_args_and_sources(words: list[str]) -> tuple[list[str], list[str]]:
    """Split the unparsed words into Beam's flags and the sources. Raises for an unknown option or no source."""
    beam_args: list[str] = []
    if any(word.startswith("-") for word in words):
        from podlake.pipelines.runner import split_beam_args

        beam_args, words = split_beam_args(words)
    if strange := [word for word in words if word.startswith("-")]:
        raise PodlakeError(f"neither podlake nor Beam has an option {strange[0]}; see `podlake ingest --help`")
    if not words:
        raise PodlakeError("no source was given; try `podlake ingest LOGDIR`")
    return beam_args, words


def _short_path(uri: str) -> str:
    """A URI for printing, relative to the working folder if it is below that."""
    return plain(uri.removeprefix(os.getcwd() + os.sep))


def _print_summary(summary: Summary, when: str) -> None:
    """Print an ingest's errors, what it read, and the files by status. `when` is a phrase like " in 2.0 s"."""
    for uri, errors in groupby(summary.errors[:_ERRORS_LISTED], key=lambda error: error[0]):
        from podlake.sql.masking import masked_text  # Most ingests have no error, and need not wait for DuckDB.

        print(_short_path(uri))
        for _, code, message in errors:
            print(*terminal.wrap(plain(f"{code}: {masked_text(message)}"), terminal.width(), indent="  "), sep="\n")
    if len(summary.errors) > _ERRORS_LISTED:
        print(f"and {counted(len(summary.errors) - _ERRORS_LISTED, 'more error')}")

    if read := summary.read.total():
        print(
            f"Read {counted(read, 'file')} of {counted(summary.runs, 'run')}{when}: "
            f"{counted(summary.events, 'event')}, {units.size(summary.bytes_read)}."
        )
    elif not summary.postponed:
        print("Nothing is new.")
    counts = {
        **{status: summary.read[status] for status in ("ok", "partial", "rejected")},
        "unchanged": summary.unchanged.total() - summary.unchanged["rejected"],
        "rejected before": summary.unchanged["rejected"],
        "left for the next ingest": summary.postponed,
        "displaced by another file": summary.displaced,
        "removed or expired": summary.removed,
    }
    print(
        ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
        + f". Lake: {_short_path(summary.lake)}"
    )
