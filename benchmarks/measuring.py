"""Times whole processes."""

from __future__ import annotations

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from peers import hta_python, peer_python, release_command

PODLAKE = Path(sys.executable).with_name("podlake")

# Given the folder of a fresh copy of the input, and one to write in.
Command = Callable[[Path, Path], Sequence[object]]


class Cost(NamedTuple):
    cpu_s: float
    wall_s: float
    peak_mb: float
    written_mb: float


def _resident_mb(root: int) -> float:
    """The memory of a process and of all that it has started. Linux only."""
    children, pages = defaultdict(list), {}
    for file in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            fields = file.read_text().rpartition(")")[2].split()
            children[int(fields[1])].append(int(file.parent.name))
            pages[int(file.parent.name)] = int(fields[21])
    family = [root]
    for each in family:
        family += children[each]
    return sum(pages.get(each, 0) for each in family) * os.sysconf("SC_PAGE_SIZE") / 1e6


def run(*command: object, **environment: str) -> Cost | None:
    """None if it fails. The peak is that of the largest process, or of their sum as sampled, whichever is more.

    Linux starts a child's peak at this process's size, so a smaller one cannot be seen.
    """
    began, ended, sums = time.perf_counter(), threading.Event(), [0.0]
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=os.environ | environment
    ) as process:

        def sample() -> None:
            while not ended.wait(0.25):
                sums.append(_resident_mb(process.pid))

        threading.Thread(target=sample).start()
        _, status, used = os.wait4(process.pid, 0)
        ended.set()
    wall = time.perf_counter() - began
    return None if status else Cost(used.ru_utime + used.ru_stime, wall, max(used.ru_maxrss * 1024 / 1e6, *sums), 0)


def must_run(*command: object, **environment: str) -> Cost:
    return run(*command, **environment) or sys.exit(f"failed: {' '.join(map(str, command))}")


def median(costs: Sequence[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def in_turn(source: Path, commands: Mapping[str, Command], rounds: int) -> dict[str, Cost]:
    """The median cost of each command that works. They alternate, so that a change of load hits all alike."""
    costs: dict[str, list[Cost]] = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            # XProf would find its cache beside the files.
            with tempfile.TemporaryDirectory(dir=source.parent) as work:
                copy, out = shutil.copytree(source, Path(work, "in"), copy_function=os.link), Path(work, "out")
                out.mkdir()
                if cost := run(*command(copy, out)):
                    written = sum(file.stat().st_size for file in out.rglob("*") if file.is_file())
                    costs[name].append(cost._replace(written_mb=written / 1e6))
    return {name: median(found) for name, found in costs.items() if len(found) == rounds}


def ingest(source: Path, out: Path) -> list[object]:
    return [PODLAKE, "ingest", source, "--lake", out, "--strict"]


def release_ingest(source: Path, out: Path) -> list[object]:
    return [*release_command(), *ingest(source, out)[1:]]


def floor(*words: object) -> list[object]:
    """A part of a command's work, by `run_floor.py`."""
    return [sys.executable, Path(__file__).with_name("run_floor.py"), *words]


def xprof(*jobs: str) -> Command:
    return lambda source, out: [peer_python(), Path(__file__).with_name("run_xprof.py"), source, out, *jobs]


def hta(source: Path, out: Path) -> list[object]:
    return [hta_python(), Path(__file__).with_name("run_hta.py"), out / "hta.json", *sorted(source.glob("*.json*"))]


def parsing(name: str) -> Command:
    """Only parses a trace: with podlake's scanner, or with another parser."""
    python = sys.executable if name in ("podlake", "duckdb") else hta_python()
    return lambda source, _: [python, Path(__file__).with_name("run_parser.py"), name, *source.glob("*.json")]


def xprof_rs(source: Path, _: Path) -> list[object]:
    return [peer_python().with_name("xprof-rs"), "get_overview", source]
