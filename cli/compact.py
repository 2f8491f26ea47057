"""`podlake compact`."""

from __future__ import annotations

import argparse

from podlake.cli import units
from podlake.cli.durations import duration
from podlake.cli.terminal import counted, plain
from podlake.lake.upkeep.compaction import GRACE
from podlake.pipelines.upkeep import compact


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare how long unused files, raw events and whole captures stay."""
    parser.epilog = (
        "An AGE is a number and a unit, such as 90s, 15m, 12h or 30d. Ingests and queries can go on meanwhile."
    )
    parser.add_argument(
        "--grace", type=duration, default=GRACE, metavar="AGE", help="how long unused files stay (default: 1d)"
    )
    parser.add_argument(
        "--keep-events", type=duration, metavar="AGE", help="drop the raw events of older profiles; aggregates stay"
    )
    parser.add_argument(
        "--keep-summaries", type=duration, metavar="AGE", help="drop all of older captures, their answers too, for good"
    )


def run(args: argparse.Namespace) -> int:
    """Compact the lake, and print what was merged, dropped, deleted and left."""
    done = compact(args.lake, grace=args.grace, keep_events=args.keep_events, keep_summaries=args.keep_summaries)
    if done.commits_merged:
        print(f"Merged {counted(done.commits_merged, 'commit')}.", end=" ")
        print(f"Files per aggregate table: {done.batches_before:,} before, {done.batches_after:,} now.")
    else:
        print("Nothing to merge.")
    if done.profiles_expired:
        print(f"Let {counted(done.profiles_expired, 'profile')} expire.")
    if done.events_dropped:
        print(f"Dropped the raw events of {counted(done.events_dropped, 'profile')}.")
    if done.files_deleted:
        print(f"Deleted {counted(done.files_deleted, 'unused file')}, {units.size(done.bytes_deleted)}.")
    if done.files_spared:
        print(
            f"Left {counted(done.files_spared, 'unused file')}, {units.size(done.bytes_spared)}, "
            "for a compaction after the grace period."
        )
        if done.held_by:
            print(f"A job may still need them. If it has died, delete {plain(done.held_by)}")
    return 0
