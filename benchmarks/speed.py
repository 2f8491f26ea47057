"""Measures podlake beside XProf, xprof-rs, HTA and its last release, as whole processes, and prints Markdown.

    python benchmarks/speed.py [PART...] [--rounds 3] [--work DIR]

It installs the peers, and keeps the inputs and lakes that it makes in the work folder, about 7 GB in all.
Remove its lakes after a change to what an ingest writes.
"""

from __future__ import annotations

import argparse
import os
import tempfile
import time
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from inputs import KINETO, PUBLIC, RECORDING, Inputs
from measuring import (
    PODLAKE,
    Command,
    Cost,
    floor,
    hta,
    in_turn,
    ingest,
    median,
    must_run,
    parsing,
    release_ingest,
    xprof,
    xprof_rs,
)
from peers import ROOT, release_command
from served import TEN_USERS, served_pages, served_timeline

from podlake.sql import connect

Target = tuple[str, str, float, float]  # What, its figures, its value, and the most that this may be.
Targets = Iterator[Target]

INGESTS: dict[str, Command] = {"podlake": ingest, "release": release_ingest}
WITH_FLOOR = INGESTS | {"no tools": partial(floor, "no_tools")}
_MOST_CPU_S = {"show": 1.5, "export": 15}  # On 10,000 profiles.
COSTS_HEADING = "| Input | Command | CPU s | Wall s | Peak MB | Written MB |\n|---|---|---:|---:|---:|---:|"


def gigabytes(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.rglob("*.xplane.pb")) / 1e9


def _print_costs(name: str, costs: Mapping[str, Cost]) -> None:
    for command, (cpu, wall, peak, written) in costs.items():
        print(f"| {name} | {command} | {cpu:.1f} | {wall:.1f} | {peak:.0f} | {round(written) or ''} |", flush=True)


def _memory(name: str, source: Path, cost: Cost) -> Target:
    """An ingest's peak against 350 MB and three times the files that it reads at once."""
    sizes = sorted(file.stat().st_size / 1e6 for file in source.rglob("*.xplane.pb"))
    allowed = 350 + 3 * sum(sizes[-len(os.sched_getaffinity(0)) :])
    return f"{name}: memory against its budget", f"{cost.peak_mb:.0f} and {allowed:.0f} MB", cost.peak_mb / allowed, 1


def _wall_share(name: str, cost: Cost, start: Cost) -> Target:
    wall, cpu = cost.wall_s - start.wall_s, cost.cpu_s - start.cpu_s
    return f"{name}: wall against CPU time, once started", f"{wall:.1f} s and {cpu:.1f} s", wall / cpu, 0.65


def peers(inputs: Inputs, rounds: int) -> Targets:
    others = {"XProf overview": xprof("overview"), "XProf export": xprof("export"), "xprof-rs overview": xprof_rs}
    print(COSTS_HEADING)
    starts = in_turn(inputs.tiny(), WITH_FLOOR | {"imports": lambda *_: floor("imports")}, rounds)
    _print_costs("tiny", starts)
    a = "A" if RECORDING.exists() else "A, simulated"
    for name, source, share, times in ((a, inputs.a(), 0.5, 12), ("B", inputs.b(), 0.35, 10)):
        _print_costs(name, costs := in_turn(source, WITH_FLOOR | others, rounds))
        ours, export = costs["podlake"], costs["XProf export"]
        theirs = costs["XProf overview"].cpu_s + export.cpu_s
        figures = f"{theirs / ours.cpu_s:.1f} times less; the release {theirs / costs['release'].cpu_s:.1f}"
        yield f"{name}: CPU against XProf's overview and export", figures, ours.cpu_s / theirs, 1 / times
        yield f"{name}: CPU against the release", "", ours.cpu_s / costs["release"].cpu_s, 1.1
        yield f"{name}: lake against XProf's Parquet", "", ours.written_mb / export.written_mb, share
        yield _memory(name, source, ours)
        yield _wall_share(name, ours, starts["podlake"])
        if rust := costs.get("xprof-rs overview"):
            mine, its = (cpu / gigabytes(source) for cpu in (ours.cpu_s - starts["podlake"].cpu_s, rust.cpu_s))
            yield f"{name}: CPU per further GB against xprof-rs", f"{mine:.0f} s and {its:.0f} s", mine / its, 0.75


def commands(inputs: Inputs, rounds: int) -> Targets:
    """Each beside the last release's, on a lake that the same podlake has made of the same files."""

    def compare(source: Path, words: str) -> tuple[Cost, Cost]:
        def command(of_release: bool) -> Command:
            podlake, lake = release_command() if of_release else [PODLAKE], inputs.lake(source, of_release=of_release)
            return lambda _, out: [*podlake, *words.format(out=out).split(), "--lake", lake]

        costs = in_turn(inputs.tiny(), {"podlake": command(False), "release": command(True)}, rounds)
        _print_costs(f"`{words.partition(' --out')[0]}` on {source.name}", costs)
        return costs["podlake"], costs["release"]

    print(f"\n{COSTS_HEADING}")
    small, fleet = inputs.examples(), inputs.public_xplanes() if PUBLIC.exists() else inputs.mixed_fleet(10, 4)
    least = median([must_run(*floor("connect")) for _ in range(rounds)]).cpu_s
    yield "`show` on the examples: CPU s", f"only to connect {least:.2f}", compare(small, "show")[0].cpu_s, 0.4
    for source, words in (
        (small, "show --run tf-multiworker-straggler"),
        (fleet, "report --out {out}/report"),
        (fleet, "export --out {out}/export"),
        (inputs.a(), f"trace {inputs.a().name} --out {{out}}/trace.pftrace"),
    ):
        ours, theirs = compare(source, words)
        yield f"`{words.partition(' --out')[0]}`: CPU against the release", "", ours.cpu_s / theirs.cpu_s, 1.1


def _past_start_up(inputs: Inputs, compared: Mapping[str, Command], rounds: int) -> dict[str, Cost]:
    """The costs of some commands on C, with the CPU time that each takes for a tiny trace left out. Prints them."""
    starts, costs = (in_turn(source, compared, rounds) for source in (inputs.tiny_trace(), inputs.c()))
    print("\n| Command on C | CPU s | Of that, start-up | Peak MB |\n|---|---:|---:|---:|")
    for name, cost in costs.items():
        print(f"| {name} | {cost.cpu_s:.1f} | {starts[name].cpu_s:.1f} | {cost.peak_mb:.0f} |")
    return {name: cost._replace(cpu_s=cost.cpu_s - starts[name].cpu_s) for name, cost in costs.items()}


def pytorch(inputs: Inputs, rounds: int) -> Targets:
    if not KINETO.exists():
        print(f"pytorch: skipped, since {KINETO} is missing")
        return
    costs = _past_start_up(inputs, {"podlake": ingest, "HTA": hta}, rounds)
    ours, theirs = costs["podlake"].cpu_s, costs["HTA"].cpu_s
    yield "C: CPU past start-up against HTA's load and tables", f"{ours:.1f} s and {theirs:.1f} s", ours / theirs, 0.1


def parsers(inputs: Inputs, rounds: int) -> Targets:
    if not KINETO.exists():
        print(f"parsers: skipped, since {KINETO} is missing")
        return
    names = ("podlake", "ijson", "orjson", "duckdb", "simdjson")
    costs = _past_start_up(inputs, {name: parsing(name) for name in names}, rounds)
    ours, theirs = costs["podlake"].cpu_s, min(costs[name].cpu_s for name in names[1:])
    yield "C: CPU to parse, against the fastest other parser", f"{ours:.1f} s and {theirs:.1f} s", ours / theirs, 0.5


def scale(inputs: Inputs, rounds: int) -> Targets:
    def cost(hosts: int, steps: int) -> Cost:
        return in_turn(inputs.pod(hosts, steps), {"podlake": ingest}, rounds)["podlake"]

    one = cost(1, 20)
    for what, more in (("events in one file", cost(1, 200)), ("hosts", cost(10, 20))):
        yield (
            f"Ten times the {what}: CPU",
            f"{more.cpu_s:.1f} s and {one.cpu_s:.1f} s; {more.peak_mb:.0f} MB",
            more.cpu_s / one.cpu_s,
            11,
        )
    start = in_turn(inputs.tiny(), {"podlake": ingest}, rounds)["podlake"]
    print(f"\n{COSTS_HEADING}")
    for source, ingests in ((inputs.pod(1, 1050), INGESTS), (inputs.past_2_gib(), {"podlake": ingest})):
        _print_costs(name := f"A file of {gigabytes(source):.2f} GB", costs := in_turn(source, ingests, 1))
        yield _memory(name, source, costs["podlake"])
        yield _wall_share(name, costs["podlake"], start)


def many(inputs: Inputs, rounds: int) -> Targets:
    source, name = inputs.fleet(1000, 1), "1,000 small profiles"
    print(f"\n{COSTS_HEADING}")
    _print_costs(name, costs := in_turn(source, WITH_FLOOR | {"XProf": xprof("overview", "export")}, rounds))
    ours = costs["podlake"]
    yield f"{name} against XProf in one process, CPU", "", ours.cpu_s / costs["XProf"].cpu_s, 0.5
    yield _memory(name, source, ours)
    again = median([must_run(*ingest(source, inputs.lake(source))) for _ in range(rounds)])
    yield "The same with nothing new, against that", f"{again.wall_s:.2f} s", again.wall_s / ours.wall_s, 0.1


def many_traces(inputs: Inputs, rounds: int) -> Targets:
    start, costs = (in_turn(inputs.torch_fleet(runs), WITH_FLOOR, rounds) for runs in (1, 301))
    print(f"\n{COSTS_HEADING}")
    _print_costs("301 small PyTorch traces", costs)
    ours, theirs, least = (1000 * (costs[name].cpu_s - start[name].cpu_s) / 300 for name in WITH_FLOOR)
    yield "A further small PyTorch trace: CPU ms", f"the release {theirs:.0f}, no tools {least:.0f}", ours, 25


def _query_s(lake: Path, view: str, run: str | None = None) -> float:
    """In this process: a command's start-up would hide the growth."""
    times = []
    for _ in range(7):
        began = time.perf_counter()
        connect(lake, run, views=[view]).sql(f"FROM {view}").to_arrow_table()
        times.append(time.perf_counter() - began)
    return sorted(times)[3]


def lakes(inputs: Inputs, _: int) -> Targets:
    small, large = (inputs.lake(inputs.fleet(runs, 10)) for runs in (100, 1000))
    for view in ("overview", "pod_viewer", "bottlenecks", "events"):
        few, lots = (_query_s(lake, view, "run0") for lake in (small, large))
        yield f"One run's `{view}` among 10,000 profiles against 1,000", f"{lots:.2f} s and {few:.2f} s", lots / few, 2
    options = "--layers 2 --ops 4 --slow-host 3"
    few, lots = (_query_s(inputs.lake(inputs.pod(hosts, 50, options)), "stragglers") for hosts in (32, 256))
    yield "`stragglers` on 256 hosts against 32", f"{lots:.2f} s and {few:.2f} s", lots / few, 8


def growth(inputs: Inputs, _: int) -> Targets:
    for runs in (100, 1000):
        lake = inputs.lake(inputs.mixed_fleet(runs, 10))
        for command in ("show", "report", "export"):
            with tempfile.TemporaryDirectory() as out:
                cost = must_run(PODLAKE, command, "--lake", lake, *(["--out", out] if command != "show" else []))
            figures = f"{cost.wall_s:.0f} s, {cost.cpu_s:.0f} CPU s"
            yield f"`{command}` on {runs * 10:,} profiles: peak memory, GB", figures, cost.peak_mb / 1e3, 1
            if runs == 1000 and command in _MOST_CPU_S:
                yield f"`{command}` on {runs * 10:,} profiles: CPU s", "", cost.cpu_s, _MOST_CPU_S[command]


def server(inputs: Inputs, _: int) -> Targets:
    for what, cost in served_pages(inputs.lake(inputs.mixed_fleet(1000, 10))).items():
        yield f"`serve` on 10,000 profiles: {what}, s", f"{cost.cpu_s:.2f} CPU s", cost.wall_s, 1
    costs = served_timeline(inputs.lake(inputs.a()))
    yield "`serve` on A: peak memory with ten users, GB", "", costs.pop(TEN_USERS).peak_mb / 1e3, 1
    for what, cost in costs.items():
        yield f"`serve` on A: {what}, s", f"{cost.cpu_s:.2f} CPU s", cost.wall_s, 0.5


def first_run(inputs: Inputs, rounds: int) -> Targets:
    with tempfile.TemporaryDirectory() as work:
        cold, warm = (must_run(*ingest(inputs.tiny(), Path(work, lake)), NUMBA_CACHE_DIR=work) for lake in "ab")
    yield (
        "The second ingest against the first, wall",
        f"{warm.wall_s:.1f} s and {cold.wall_s:.1f} s",
        warm.wall_s / cold.wall_s,
        1,
    )


PARTS = {
    part.__name__: part
    for part in (peers, commands, pytorch, parsers, scale, many, many_traces, lakes, growth, server, first_run)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; default: all")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--work", type=Path, default=ROOT / "build/benchmarks")
    args = parser.parse_args()
    if strange := set(args.parts) - PARTS.keys():
        parser.error(f"no part named {strange.pop()}")
    inputs = Inputs(args.work)
    for source in (inputs.tiny(), inputs.examples()):  # Compiles the kernels.
        in_turn(source, INGESTS, 1)
    rows = [row for part in args.parts or PARTS for row in PARTS[part](inputs, args.rounds)]
    print("\n| Measure | Value | Target | Met | Figures |\n|---|---:|---:|---|---|")
    for what, figures, value, most in rows:
        print(f"| {what} | {value:.3g} | {most:.2g} | {'yes' if value <= most else 'NO'} | {figures} |")


if __name__ == "__main__":
    main()
