"""Measures `podlake serve` on a lake: its pages, and the timeline of its largest capture. Linux only.

    python benchmarks/served.py LAKE

It adds an empty commit to the lake, and deletes it again.
`speed.py server` runs this on 10,000 profiles and on the large recording, and holds it to the targets.
"""

from __future__ import annotations

import json
import os
import random
import re
import subprocess
import sys
import time
import urllib.parse
import urllib.request
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from measuring import PODLAKE, Cost

from podlake.lake import Lake
from podlake.report import pages
from podlake.schemas import log
from podlake.sql import connect

TEN_USERS = "ten users at once"
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
_LARGEST = (
    "SELECT run_id, capture, min(profile_id) FROM profiles WHERE events > 0 GROUP BY ALL ORDER BY -sum(events), 1"
)


class Served:
    """A running server, and the cost of what it has been asked."""

    def __init__(self, pid: int, address: str) -> None:
        self._process, self._address = Path(f"/proc/{pid}"), address
        self.costs: dict[str, Cost] = {}

    def get(self, path: str) -> bytes:
        with _DIRECT.open(self._address + path) as response:
            return response.read()

    def measure(self, what: str, work: Callable[[], Any] | str) -> Any:
        """Do some work, or get a path. Of several costs under one name, the highest is kept."""
        began, used = time.perf_counter(), self._cpu_s()
        result = self.get(work) if isinstance(work, str) else work()
        peak_kb = int(re.search(r"VmHWM:\s*(\d+)", (self._process / "status").read_text())[1])
        cost = Cost(self._cpu_s() - used, time.perf_counter() - began, peak_kb * 1024 / 1e6, 0)
        self.costs[what] = max(cost, self.costs.get(what, cost))
        return result

    def _cpu_s(self) -> float:
        fields = (self._process / "stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@contextmanager
def _serving(lake: Path) -> Iterator[Served]:
    command = [PODLAKE, "serve", "--lake", lake, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Served(process.pid, next(line for line in process.stdout if "open http" in line).split()[-1])
        finally:
            process.terminate()


def _by_size(lake: Path) -> list[tuple[str, str, str]]:
    """The path of each capture, of its run's script and of one host's, from the capture with the most events on."""
    rows = connect(lake, views=["profiles"]).execute(_LARGEST).fetchall()
    named = ((f"captures/{pages.file_name(run, capture)}", run, profile) for run, capture, profile in rows)
    return [(path, f"runs/{pages.file_name(run)}.js", f"{path}/{profile}.js") for path, run, profile in named]


def served_pages(lake: Path) -> dict[str, Cost]:
    """The cost of the fleet's page, and the highest of three captures' pages, when first asked for and again."""
    captures = _by_size(lake)
    with _serving(lake) as server:
        for turn in ("first", "again"):
            server.measure(f"the fleet's page, {turn}", "index.html")
            server.measure(f"its top ops, {turn}", "fleet.js")
            for path, run, host in (captures[0], captures[len(captures) // 4], captures[len(captures) // 2]):
                own = (f"{path}.html", run)
                page, _ = server.measure(f"a capture's page, {turn}", lambda own=own: [*map(server.get, own)])
                for tab in sorted(set(re.findall(r"/tabs/\w+\.js", page.decode()))):
                    server.measure(f"a further tab, {turn}", path + tab)
                server.measure(f"a host's tables, {turn}", host)
        with _new_commit(lake):
            server.measure("the fleet's page after a commit", "index.html")
            server.measure("a capture's page after a commit", f"{captures[0][0]}.html")
        return server.costs


@contextmanager
def _new_commit(lake: Path) -> Iterator[None]:
    """Give a lake a further commit for a while. It has no records, so no reader's answers change."""
    profiles = Lake.at(lake).log(log.PROFILES)
    before = set(profiles.files())
    profiles.add(log.PROFILES.schema.empty_table())
    (added,) = set(profiles.files()) - before
    try:
        yield
    finally:
        os.remove(added.uri)


def served_timeline(lake: Path) -> dict[str, Cost]:
    """The cost of the largest capture's first window, and the highest of five of each width, anywhere in it."""
    (path, *_), *others = _by_size(lake)
    with _serving(lake) as server:
        steps = json.loads(re.search(rb'id="data">(.*)</script>', server.get(f"{path}.html"))[1])["tables"][
            "timeline_steps"
        ]
        key, is_typical = map(steps["columns"].index, ("key", "is_typical"))
        opening = max(steps["rows"], key=lambda row: bool(row[is_typical]))[key]  # As the Timeline tab does.
        first, last = json.loads(server.measure("the first window", f"{path}/window?step={opening}"))["bounds"]

        def window(share: float, chance: random.Random) -> str:
            length = int(share * (last - first))
            start = chance.randint(first, last - length)
            return f"{path}/window?from={start}&to={start + length}"

        def follow(time_ns: int) -> None:
            server.get(f"{path}/count?text=a")
            match, *_ = json.loads(server.get(f"{path}/find?text=a&from={time_ns}"))
            server.get(f"{path}/event?{urllib.parse.urlencode({'event': match['id']})}")

        def user(number: int) -> None:
            """Opens the fleet and another capture, zooms in on the largest, searches it, and picks an event."""
            chance = random.Random(number)
            for each in ("index.html", f"{path}.html", *(f"{other}.html" for other, *_ in others[number:][:1])):
                server.get(each)
            for share in (1, 0.1, 0.01, 0.001):
                server.get(window(share, chance))
            follow(chance.randint(first, last))

        chance = random.Random(0)
        for share in (1, 0.1, 0.001):
            for _ in range(5):
                server.measure(f"a window of {share:.1%}", window(share, chance))
        server.measure("a search, and its first match's details", lambda: follow((first + last) // 2))
        with ThreadPoolExecutor(10) as pool:
            server.measure(TEN_USERS, lambda: list(pool.map(user, range(10))))
        return server.costs


def main() -> None:
    lake = Path(sys.argv[1])
    print("| Request | CPU s | Wall s | Peak MB so far |\n|---|---:|---:|---:|")
    for what, cost in (served_pages(lake) | served_timeline(lake)).items():
        print(f"| {what} | {cost.cpu_s:.2f} | {cost.wall_s:.2f} | {cost.peak_mb:,.0f} |")


if __name__ == "__main__":
    main()
