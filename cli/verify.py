"""`podlake verify`."""

from __future__ import annotations

import argparse
import shlex

from podlake.cli import units
from podlake.cli.arguments import lake_option
from podlake.cli.terminal import counted, plain
from podlake.lake import Lake
from podlake.pipelines.upkeep import verify
from podlake.schemas import answers

_SOURCES_LISTED = 5
_REDONE = {table.name for table in (answers.ANSWERS, *answers.TABLES)}  # A repair works these out from the lake.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare `--repair`."""
    parser.epilog = "Exits 1 if the lake is damaged, and 0 if it is sound or has been repaired."
    parser.add_argument(
        "--repair", action="store_true", help="set damaged files aside; the next ingest reads their dumps again"
    )


def run(args: argparse.Namespace) -> int:
    """Check the lake, and print each damaged file with the runs that it touches, and what to do next."""
    found, option = verify(args.lake, repair=args.repair), lake_option(args.lake)
    for damage in found.damage:
        print(plain(f"{damage.name}: {damage.cause}"))
        if damage.runs:
            print(plain(f"  touches {counted(len(damage.runs), 'run')}: {', '.join(damage.runs)}"))
        if damage.effect:
            print(f"  without it, {damage.effect}")
    verdict = f"{len(found.damage):,} damaged" if found.damage else "all sound"
    print(f"Checked {counted(found.files, 'file')}, {units.size(found.bytes_read)}: {verdict}.")
    if found.without_checksum:
        print(f"{counted(found.without_checksum, 'file')} of an earlier format had no checksum, and only got decoded.")
    if (args.repair or not found.damage) and Lake.at(args.lake).is_old():
        print(f"The lake has an earlier format. Next: podlake migrate{option}")
    if not found.damage:
        return 0
    if not args.repair:
        print(f"Next: restore them from a copy, or run podlake verify --repair{option}")
        return 1
    print("Repaired: the rest of the lake answers.")
    if any((damage.runs or damage.effect) and damage.name.split("/")[1] not in _REDONE for damage in found.damage):
        # A damaged commit may have been all that named some runs' folders.
        is_known = 0 < len(found.sources) <= _SOURCES_LISTED and not any(damage.effect for damage in found.damage)
        print(f"Next: podlake ingest {plain(shlex.join(found.sources)) if is_known else 'SOURCE...'}{option}")
    return 0
