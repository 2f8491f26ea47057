"""What the second stage costs on large simulated pods, with 4 chips a host, 200 collectives a step and one slow host.

python benchmarks/replay_speed.py WORKDIR [--hosts 128 1024] [--steps 5]

Each pod and its lake are made once, and kept in WORKDIR. `whatif` is timed on the first.
"""

from __future__ import annotations

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

from measuring import PODLAKE, Cost, floor, median, must_run
from simulator.design import Faults, Pod
from simulator.dumps import write_pod

_MOST_CPU_S, _MOST_MB, _MOST_AGAINST_SHOW = 10, 1000, 5


def _pod(work: Path, hosts: int, steps: int) -> tuple[Path, Path]:
    """The folder of a pod's dumps, and their lake."""
    logs, lake = work / f"pod-{hosts}-{steps}" / "pod", work / f"lake-{hosts}-{steps}"
    if not logs.exists():
        write_pod(logs, Pod(hosts=hosts, steps=steps, layers=199), Faults(slow=(7,), factor=1.3))
    must_run(PODLAKE, "ingest", logs, "--lake", lake)
    return logs, lake


def _second_stage(logs: Path, lake: Path) -> Cost:
    """The cost of an ingest that finds all its profiles in a copy of the lake, but no answers."""
    with tempfile.TemporaryDirectory(dir=lake.parent) as folder:
        copy = shutil.copytree(lake, Path(folder, "lake"), copy_function=os.link)
        shutil.rmtree(copy / "log/answers")
        return must_run(PODLAKE, "ingest", logs, "--lake", copy)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", type=Path, metavar="WORKDIR")
    parser.add_argument("--hosts", type=int, nargs="+", default=[128, 1024])
    parser.add_argument("--steps", type=int, default=5)
    args = parser.parse_args()

    pods, is_missed = [_pod(args.work, hosts, args.steps) for hosts in args.hosts], False
    for hosts, pod in zip(args.hosts, pods, strict=True):
        cost = _second_stage(*pod)
        print(f"{hosts} hosts: second stage {cost.cpu_s:.1f} CPU s and {cost.peak_mb:,.0f} MB", flush=True)
        least = must_run(*floor("recordings", pod[1]))
        print(f"{hosts} hosts: only reading the replay's input {least.cpu_s:.1f} CPU s and {least.peak_mb:,.0f} MB")
        is_missed |= cost.cpu_s > _MOST_CPU_S or cost.peak_mb > _MOST_MB

    commands = (["whatif", "pod", "--fix-host", "host7"], ["show", "--run", "pod"])
    rounds = [[must_run(PODLAKE, *each, "--lake", pods[0][1]) for each in commands] for _ in range(3)]
    whatif, show = (median(costs).cpu_s for costs in zip(*rounds, strict=True))
    print(f"{args.hosts[0]} hosts: whatif {whatif:.1f} CPU s, show --run {show:.1f}: {whatif / show:.1f} times")
    return int(is_missed or whatif >= _MOST_AGAINST_SHOW * show)


if __name__ == "__main__":
    sys.exit(main())
