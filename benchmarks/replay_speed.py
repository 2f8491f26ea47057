"""What the replay costs on large simulated pods, with 4 chips a host, 200 collectives a step and one slow host.

python benchmarks/replay_speed.py WORKDIR [--hosts 1024] [--steps 5]
"""

from __future__ import annotations

import argparse
import shutil
import sys
from pathlib import Path

from measuring import PODLAKE, median, must_run
from simulator.design import Faults, Pod
from simulator.dumps import write_pod

_MOST_ADDED, _MOST_AGAINST_SHOW = 0.2, 5


def _ingest(work: Path, hosts: int, steps: int) -> tuple[list[object], Path]:
    """The command that ingests a pod into an empty lake, and that lake. The pod is written unless it is there."""
    logs, lake = work / f"pod-{hosts}-{steps}" / "pod", work / f"lake-{hosts}"
    if not logs.exists():
        write_pod(logs, Pod(hosts=hosts, steps=steps, layers=199), Faults(slow=(7,), factor=1.3))
    shutil.rmtree(lake, ignore_errors=True)
    return [PODLAKE, "ingest", logs, "--lake", lake], lake


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", type=Path, metavar="WORKDIR")
    parser.add_argument("--hosts", type=int, default=1024, help="`whatif` is timed on a quarter of them")
    parser.add_argument("--steps", type=int, default=5)
    args = parser.parse_args()

    for hosts in (args.hosts // 4, args.hosts):
        command, lake = _ingest(args.work, hosts, args.steps)
        both = must_run(*command)
        shutil.rmtree(lake / "log/answers")
        second = must_run(*command)  # With its own start-up, which counts against it.
        added = second.cpu_s / (both.cpu_s - second.cpu_s)
        print(f"{hosts} hosts: ingest {both.cpu_s:.1f} CPU s; second stage {second.cpu_s:.1f} CPU s and ", end="")
        print(f"{second.peak_mb:,.0f} MB, which adds {added:.1%}", flush=True)

    commands = (["whatif", "pod", "--fix-host", "host7"], ["show", "--run", "pod"])
    lake = args.work / f"lake-{args.hosts // 4}"
    rounds = [[must_run(PODLAKE, *each, "--lake", lake) for each in commands] for _ in range(3)]
    whatif, show = (median(costs).wall_s for costs in zip(*rounds, strict=True))
    print(f"{args.hosts // 4} hosts: whatif {whatif:.1f} s, show --run {show:.1f} s: {whatif / show:.1f} times")
    return int(added >= _MOST_ADDED or whatif >= _MOST_AGAINST_SHOW * show)


if __name__ == "__main__":
    sys.exit(main())
