"""Measures what each kind of recorded event costs the host, and holds podlake's estimate against real clocks.

    python benchmarks/profiler_cost.py LOGDIR [--python PYTHON] [--takes TAKES] [--others FILE ...]

It records loops that keep only the host busy into LOGDIR, unless they are there. TAKES is a LOGDIR of
`real_loops.py`, whose jobs under libraries are then compared too. All times are the loop thread's CPU time.
Each FILE is a trace with Python's calls from any other host, on which the scaling to that host's speed is checked.
"""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc
from peers import frameworks_python

from podlake.schemas.wall import PROFILER_TIMES
from podlake.transforms.decode import decode_dump
from podlake.transforms.normalize import normalize
from podlake.transforms.tools.wall_times import wall_times
from podlake.transforms.tools.wall_times.profiler_cost import host_slowness
from podlake.transforms.vocabulary import python
from podlake.transforms.vocabulary.profiler_costs import COSTS

_RUN = 50


class Measured(NamedTuple):
    """One take. Times and counts are for each step."""

    unprofiled_ms: float
    added_ms: float
    estimate_ms: float
    most_ms: float
    slowness: float | None
    ops: float
    calls: float


def measure(folder: Path) -> Measured:
    clock = json.loads((folder / "clock.json").read_text())
    profile = normalize(decode_dump(min([*folder.rglob("*.xplane.pb"), *folder.glob("*.json.gz")]).read_bytes()))
    tables, tree = wall_times(profile), profile.causes.tree
    steps, rows = clock["steps"], tables.get(PROFILER_TIMES, PROFILER_TIMES.from_rows([]))
    estimates = [(pc.sum(rows[name]).as_py() or 0) / 1e9 / steps for name in ("profiler_ps", "most_profiler_ps")]
    calls = int(tree.named(python.CALL)[: tree.main].sum())
    before, counts = clock["unprofiled_cpu_ms"], ((tree.main - calls) / steps, calls / steps)
    return Measured(before, clock["cpu_ms"] - before, *estimates, host_slowness(profile.timeline), *counts)


def print_costs(takes: dict[str, Measured]) -> None:
    """Print what one event costs in each loop: an op, its shapes, and a Python call beyond the loop's ops."""
    print(f"{'loop':34} {'each':8} {'us':>5}")
    for name, take in takes.items():
        loop, _, way = name.rpartition("-")
        if loop.endswith("bytecode"):
            print(f"{loop:34} the tracer's share is {take.added_ms / (take.unprofiled_ms + take.added_ms):.0%}")
            continue
        beyond = takes[f"{loop}-plain"].added_ms if way != "plain" and f"{loop}-plain" in takes else 0
        what, count = {"plain": ("op", take.ops), "shapes": ("shapes", take.ops), "traced": ("call", take.calls)}[way]
        print(f"{loop:34} {what:8} {1000 * (take.added_ms - beyond) / count:5.2f}")


def print_estimates(takes: dict[str, Measured]) -> None:
    """Print the estimated cost of each take beside the measured one."""
    print(f"\n{'take':42} {'slowness':>8} {'step ms':>8} {'added':>7} {'estimate':>8} {'at most':>8}")
    for name, take in takes.items():
        times = f"{take.unprofiled_ms:8.1f} {take.added_ms:7.1f} {take.estimate_ms:8.1f} {take.most_ms:8.1f}"
        print(f"{name:42} {take.slowness or float('nan'):8.2f} {times}")
    for title, errors in (
        ("as recorded", [abs(take.added_ms) / take.unprofiled_ms for take in takes.values()]),
        ("less the estimate", [abs(take.added_ms - take.estimate_ms) / take.unprofiled_ms for take in takes.values()]),
    ):
        print(f"The step {title} is off by {statistics.median(errors):.1%} in the median, at most {max(errors):.1%}")
    print(f"Within the upper bound: {sum(take.added_ms <= take.most_ms for take in takes.values())} of {len(takes)}")


def print_bounds(files: list[Path]) -> None:
    """Print the cost of a Python call on other hosts, beside the whole time for each where calls are dense.

    That is the lower decile over runs of calls. It should fall with the yardsticks, and the cost with it.
    """
    print(f"\n{'trace':42} {'slowness':>8} {'unscaled':>8} {'scaled':>8} {'densest':>8}")
    for file in files:
        profile = normalize(decode_dump(file.read_bytes()))
        tree, slowness = profile.causes.tree, host_slowness(profile.timeline) or 1.0
        starts = tree.start[: tree.main][tree.named(python.CALL)[: tree.main]]
        cost, densest = (
            COSTS[profile.timeline.recorder.name].call,
            np.quantile(starts[_RUN:] - starts[:-_RUN], 0.1) / _RUN,
        )
        print(
            f"{file.parent.name:42} {slowness:8.2f} {cost / 1e6:8.2f} {slowness * cost / 1e6:8.2f} {densest / 1e6:8.2f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("logs", type=Path)
    parser.add_argument("--python", type=Path, help="one with the frameworks; by default, one is installed")
    parser.add_argument("--takes", type=Path)
    parser.add_argument("--others", type=Path, nargs="+", default=[])
    args = parser.parse_args()
    for framework in ("torch", "jax"):
        if not any(args.logs.glob(f"{framework}-*")):
            script = Path(__file__).with_name("real_jobs") / "cost_jobs.py"
            subprocess.run([args.python or frameworks_python(), script, args.logs, framework], check=True)
    loops = {folder.name: measure(folder) for folder in sorted(args.logs.iterdir())}
    print_costs(loops)
    print_estimates({name: take for name, take in loops.items() if "-each-" not in name})
    if args.takes:
        clocks = [clock for clock in sorted(args.takes.glob("*/clock.json")) if "unprofiled" in clock.read_text()]
        print_estimates({clock.parent.name: measure(clock.parent) for clock in clocks})
    if args.others:
        print_bounds(args.others)


if __name__ == "__main__":
    main()
