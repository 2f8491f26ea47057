"""`podlake remove`."""

from __future__ import annotations

import argparse

from podlake.cli.arguments import lake_option
from podlake.cli.terminal import counted, plain
from podlake.lake import Lake
from podlake.lake.upkeep.removal import NOTHING_LEFT, restore
from podlake.pipelines.upkeep import catch_up, remove


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the run to remove, and `--undo`."""
    parser.add_argument("run", metavar="RUN", help="the run's name or run_id")
    parser.add_argument("--undo", action="store_true", help="let a removed run back in")


def run(args: argparse.Namespace) -> int:
    """Remove or restore the run, and print what follows from that."""
    name = plain(args.run)
    if args.undo:
        _, profiles = restore(Lake.at(args.lake).require(), args.run)
        catch_up(Lake.at(args.lake))
        print(f"Restored {name}: {counted(profiles, 'profile')}." if profiles else NOTHING_LEFT.format(name))
    else:
        run_id = remove(args.run, args.lake)
        print(f"Removed {name}. Ingests now skip it, and `podlake compact` deletes its rows after the grace period.")
        print(f"Undo: podlake remove --undo {run_id}{lake_option(args.lake)}")
    return 0
