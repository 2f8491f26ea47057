"""`podlake migrate`."""

from __future__ import annotations

import argparse

from podlake.cli.arguments import lake_option
from podlake.cli.terminal import counted
from podlake.lake import FORMAT_VERSION
from podlake.transforms.write.migration import migrate


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Say what to expect. The command has no options of its own."""
    parser.epilog = (
        "It needs no dumps, and if it is stopped, a rerun goes on. Stop the jobs of earlier releases first: "
        "they cannot read the result."
    )


def run(args: argparse.Namespace) -> int:
    """Migrate the lake, and print what was done and what to do next."""
    done = migrate(args.lake)
    if done.format_before == FORMAT_VERSION:
        print(f"The lake has format {FORMAT_VERSION} already.")
        return 0
    rewritten = counted(done.profiles_rewritten, "profile")
    print(f"Migrated from format {done.format_before} to {FORMAT_VERSION}; {rewritten} got new files.")
    if done.profiles_rewritten:
        print(f"Next, to delete the old files: podlake compact{lake_option(args.lake)}")
    return 0
