"""`podlake trace`."""

from __future__ import annotations

import argparse
import re

from podlake.cli.process import reuse_memory
from podlake.cli.queries import explained
from podlake.cli.terminal import counted, plain
from podlake.report.trace import write_trace

_ALIGNED = {
    "collectives": "by the ends of their collectives",
    "clock": "by their wall clocks",
    "steps": "by the starts of their steps",
    "start": "by the starts of their recordings, for want of anything better",
}


def _step_range(text: str) -> tuple[int, int]:
    """Parse `10` or `10-12` into the first and the last step, for argparse."""
    found = re.fullmatch(r"(\d{1,18})(?:-(\d{1,18}))?", text)
    if not found or int(found[1]) > int(found[2] or found[1]):
        raise argparse.ArgumentTypeError(f"{text!r} is neither a step nor a range such as 10-12")
    return int(found[1]), int(found[2] or found[1])


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the run, the output file, and which hosts, steps, time and events to keep."""
    add = parser.add_argument
    add("run", metavar="RUN", help="a run's name or run_id")
    add(
        "--out",
        required=True,
        metavar="FILE",
        help="a path or gs:// URI that ends in .pftrace[.gz] or .json[.gz]",
    )
    add("--capture", help="default: the run's latest")
    add("--host", action="append", default=[], help="only this host, by name or shell pattern; can be repeated")
    add("--steps", type=_step_range, metavar="FIRST[-LAST]", help="only what overlaps these steps")
    add("--from", type=float, dest="from_ms", metavar="MS", help="only what overlaps the time from here on")
    add("--to", type=float, dest="to_ms", metavar="MS", help="and until here; both count from the capture's start")
    add("--min-duration-us", type=float, default=0, metavar="US", help="leave out shorter events")


def run(args: argparse.Namespace) -> int:
    """Write the trace, and print what it holds and how its hosts were aligned."""
    reuse_memory()
    with explained(args.lake):
        trace = write_trace(
            args.lake,
            args.run,
            args.out,
            capture=args.capture,
            hosts=args.host,
            steps=args.steps,
            from_ms=args.from_ms,
            to_ms=args.to_ms,
            min_duration_us=args.min_duration_us,
        )
    print(plain(f"Wrote {counted(trace.slices, 'event')} and {counted(trace.flows, 'flow')} of {trace.capture}."))
    if sum(map(len, trace.aligned_by.values())) > 1:
        for method, hosts in trace.aligned_by.items():
            print(f"Aligned {counted(len(hosts), 'host')} {_ALIGNED[method]}.")
    print(f"Next: open {plain(args.out)} at https://ui.perfetto.dev")
    return 0
