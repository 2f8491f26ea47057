"""No view or query of the report may handle more than linearly many rows as a lake grows, nor a report rewrite all.

The views are found in `sql/views/` and the dumps in the fixture `sample`, so a new one needs no change here.
"""

import gzip
import json
import shutil
from unittest import mock

import pytest
from conftest import make_pod
from traces import gpu_job, write

from podlake.pipelines import ingest
from podlake.report import preparing, sections
from podlake.report.site import write_report
from podlake.report.timeline import tab
from podlake.schemas.proto import xspace_pb2
from podlake.schemas.replays import HOST_DELAYS
from podlake.sql import building, contents, definitions, tuning
from podlake.sql.connection import open_lake
from podlake.transforms.capture.limits import LIMITS
from podlake.transforms.discover.listing import list_sources

FEW, TIMES = 2, 10
SLACK = 1.5  # For what is linear but starts below zero, such as the gaps between steps.
POD = "--chips 2 --layers 2 --ops 4 --slow-host 1 --starved-host 0"


def distinct(file, mark):
    """A dump's bytes with a mark that changes no answer, so that it is no duplicate."""
    content = file.read_bytes()
    content = gzip.decompress(content) if file.suffix == ".gz" else content
    if ".json" in file.name:
        return content + f"{mark:b}".replace("0", " ").replace("1", "\n").encode()
    return content + xspace_pb2.Space(hostnames=[b"%d" % mark]).SerializeToString()


def copies(sample, logs, count, place):
    """Copies the files of each run's first capture, each to `place(run, number, name)`."""
    dumps, first = list_sources([sample]).dumps, {}
    for dump in sorted(dumps, key=lambda dump: dump.folder):
        if first.setdefault(dump.run_name, dump.folder) == dump.folder:
            file = sample / dump.likely_file.uri
            write(logs, {place(dump.run_name, n, file.name): distinct(file, n) for n in range(count)})


def runs(sample, logs, count):
    copies(sample, logs, count, lambda run, number, name: f"{run}-{number}/{name}")


def captures(sample, logs, count):
    copies(sample, logs, count, lambda run, n, name: f"{run}/plugins/profile/2026_01_{n + 1:02}_00_00_00/{name}")


def hosts(sample, logs, count):
    copies(sample, logs, count, lambda run, number, name: f"{run}/n{number}-{name}")
    make_pod(logs / "pod", f"{POD} --hosts {2 * count} --steps 4")


def steps(_, logs, count):
    for run in ("pod", "other"):
        make_pod(logs / run, f"{POD} --hosts 3 --steps {10 * count} --seed {len(run)}")
    write(logs, {f"gpu/h{host}.xplane.pb": gpu_job(host, 10 * count) for host in (1, 2)})


def captures_of_one_run(_, logs, count):
    pod = make_pod(logs.parent / "one/pod", f"{POD} --hosts 2 --steps 4")
    captures(pod.parent, logs, count)


def queries(opened):
    """Every public view, every comparison of two runs, and the report's own queries, by name."""
    database = opened.database
    largest = database.sql("SELECT run FROM overview ORDER BY hardware DESC, hosts DESC, run LIMIT 2")
    (base,), (new,) = largest.fetchall()
    for name, view in opened.public().items():
        yield name, f"FROM {name}('{base}', '{new}')" if view.parameters else f"FROM {name}"
    tuning.freeze(database, *preparing.FROZEN)
    preparing.share(opened, [*sections.CAPTURE, *sections.HOST])
    tab.Timelines(opened, "{}{}".format).write(database, lambda *_: None)
    statements = database.extract_statements(";\n".join(map(tab.query, ("tab_steps", "tab_path"))))
    yield from ((f"timeline {number}", each.query) for number, each in enumerate(statements))
    for page in ("FLEET", "CAPTURE", "HOST"):
        yield from ((f"{page} {each.name}", each.query) for each in getattr(sections, page) if each.query)


def most_rows(database, query):
    """The most rows that any operator of a query gives."""
    plan = database.execute(f"EXPLAIN (ANALYZE, FORMAT JSON) {query}").fetchall()[0][1]
    counts = []
    json.loads(plan, object_hook=lambda node: counts.append(node.get("intermediate_rows", 0)))
    return max(counts)


def measured(grow, sample, folder, count):
    grow(sample, folder / "logs", count)
    ingest(folder / "logs", folder / "lake")
    shutil.rmtree(folder / "logs")
    opened = open_lake(folder / "lake")
    opened.database.execute("SET threads = 1")  # Which halves the CPU time.
    found = {name: most_rows(opened.database, query) for name, query in queries(opened)}
    return found | dict(measured_build(opened))


def measured_build(opened):
    """The most rows in each step of the second stage, with the whole lake as one batch."""
    given = {
        "_replays": opened.database.table("_replays").to_arrow_table(),
        "_call_waits": opened.database.table("_call_waits").to_arrow_table(),
        "_host_delays": HOST_DELAYS.schema.empty_table(),
        "_predictions": opened.database.sql(
            "SELECT run_id, capture, true AS is_predictable FROM fleet"
        ).to_arrow_table(),
    }
    build = building.Build(opened.contents, given, LIMITS)
    for name, rows in given.items():
        build.give(name, rows)
    steps = {name: step for name, step in definitions.build_steps().items() if step.is_table}
    with mock.patch.object(building.Build, "_is_needed", return_value=True):
        build.make(steps)
    return ((f"build {name}", most_rows(build.database, step.select)) for name, step in steps.items())


@pytest.mark.slow
@pytest.mark.parametrize("grow", [captures_of_one_run, runs, captures, hosts, steps])
def test_no_query_grows_faster_than_the_lake(sample, tmp_path, grow):
    few, many = (measured(grow, sample, tmp_path / str(count), count) for count in (FEW, FEW * TIMES))
    assert max(many[name] / max(few[name], 1) for name in few) > TIMES / SLACK
    # `host_waits` has a row for each pair of hosts of which one has waited for the other. Only the calls bound those.
    assert max(many.pop("host_waits"), many.pop("CAPTURE host_waits")) <= many["collectives"]
    # A short recording has too few events for an estimate of the profiler's cost, which then grows as the steps do.
    few |= {name: few[name] or few["steps"] for name in ("podlake_profiler_times", "build _profiler_costs")}
    assert {name: (few[name], rows) for name, rows in many.items() if rows > few[name] * TIMES * SLACK} == {}


def site(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_a_second_report_writes_only_what_changed_and_parts_change_nothing(tmp_path, monkeypatch):
    def add(day):
        files = {
            f"{run}/plugins/profile/2026_01_0{day}_00_00_00/a.xplane.pb": gpu_job(day, steps) for run, steps in jobs
        }
        ingest(write(tmp_path / "logs", files), lake)

    lake, out, jobs = tmp_path / "lake", tmp_path / "site", [("one", 3), ("two", 4)]
    add(1)
    write_report(lake, out)
    before, stamps = site(out), {file: file.stat().st_ino for file in out.rglob("*.*")}
    del jobs[0]
    add(2)
    (spoilt := out / "assets/report.css").write_text(before["assets/report.css"].decode().upper())
    monkeypatch.setattr(contents, "_PART_PROFILES", 1)
    assert write_report(lake, out).captures == 3
    rewritten = [file for file, inode in stamps.items() if file.stat().st_ino != inode]
    assert sorted(file.parent.name for file in rewritten) == ["assets", "runs", "site"]
    assert spoilt.read_bytes() == before["assets/report.css"]

    monkeypatch.undo()
    write_report(lake, tmp_path / "whole")
    assert site(out) == site(tmp_path / "whole")
