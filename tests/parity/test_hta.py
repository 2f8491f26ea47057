"""PyTorch's traces beside Holistic Trace Analysis. Each allowance made here is a row of docs/differences.md."""

import json
import os
import subprocess

import pytest
from conftest import ROOT, SHARED
from peers import hta_python

from podlake.pipelines import ingest
from podlake.sql import connect

RUNS = [folder.name for folder in sorted(SHARED.glob("profiles/kineto-*"))]
MEMSETS = "(SELECT coalesce(sum(duration_ps), 0) / 1e6 FROM gpu_events WHERE RUN AND category = 'memset')"

# HTA takes any event with a `stream` for a kernel, and Inductor's ops on the host have one.
INDUCTORS = """FROM host_events AS e
    SEMI JOIN (FROM event_stats WHERE name = 'stream') USING (profile_id, event_id) WHERE RUN AND op_name = e.name"""
MISTAKEN = f"SELECT e.name, duration_ps / 1e6 {INDUCTORS}"
# How long before the device's first work such an op starts.
EARLY = f"""SELECT greatest(
    (SELECT min(start_ps) FROM gpu_events WHERE RUN AND category IS NOT NULL) - min(start_ps), 0) / 1e6 {INDUCTORS}"""
# HTA knows a collective only by NCCL's name.
OTHER_EXCHANGES = """SELECT kernel_name, sum(total_ps) / 1e6 FROM kernel_times
    WHERE RUN AND op_class = 'collective' AND kernel_name NOT ILIKE '%nccl%' GROUP BY 1"""

pytestmark = pytest.mark.parity


@pytest.fixture(scope="module")
def python():
    return hta_python()


@pytest.fixture(scope="module", params=RUNS)
def files(request):
    return sorted((SHARED / "profiles" / request.param).glob("*.gz"))


def ask_hta(python, files, out, *options):
    """HTA rounds every event inwards to whole microseconds, unless it is told not to."""
    command = [python, ROOT / "benchmarks/run_hta.py", out / "hta.json", *options, *files]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"HTA_DISABLE_NS_ROUNDING": "1"})
    assert done.returncode == 0, done.stderr[-1000:]
    return json.loads((out / "hta.json").read_text())


@pytest.fixture(scope="module")
def whole(python, files, tmp_path_factory):
    return ask_hta(python, files, tmp_path_factory.mktemp("hta"), "--whole")


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    ingest(SHARED / "profiles/kineto-*", lake := tmp_path_factory.mktemp("kineto"))
    return lake


@pytest.fixture(scope="module")
def ours(lake, files):
    """A query's rows for the file that HTA numbers `rank`. RUN stands for that file's profile."""
    database = connect(lake, files[0].parent.name)
    ids = [profile for (profile,) in database.sql("SELECT profile_id FROM profiles ORDER BY uri").fetchall()]
    return lambda rank, query: database.sql(query.replace("RUN", f"profile_id = '{ids[rank]}'")).fetchall()


def test_temporal_breakdown(whole, ours, files):
    assert len(whole["temporal"]) == len(files)
    compute = "compute_16bit_ps + compute_32bit_ps + compute_untyped_ps"
    for row in whole["temporal"]:
        query = f"SELECT span_ps / 1e6, (span_ps - busy_ps) / 1e6, ({compute}) / 1e6, {MEMSETS} FROM device_times"
        ((span, idle, computing, memsets),) = ours(row["rank"], f"{query} WHERE RUN")
        mistaken = sum(time for _, time in ours(row["rank"], MISTAKEN))
        ((early,),) = ours(row["rank"], EARLY)
        computing += sum(time for _, time in ours(row["rank"], OTHER_EXCHANGES))
        assert span + early == pytest.approx(row["kernel_time(us)"], abs=2)
        assert -2 <= idle + early - row["idle_time(us)"] <= mistaken + 2
        assert -2 - mistaken <= computing - row["compute_time(us)"] <= memsets + 2


def test_kernel_breakdown(whole, ours, files):
    columns = "kernel_name, sum(total_ps) / 1e6, min(min_ps) / 1e6, max(max_ps) / 1e6, bool_or(op_class = 'collective')"
    for rank in range(len(files)):
        found = {name: row for name, *row in ours(rank, f"SELECT {columns} FROM kernel_times WHERE RUN GROUP BY 1")}
        theirs = {row["name"]: row for row in whole["kernels"] if row["rank"] == rank}
        assert found.keys() == theirs.keys()
        for name, _ in ours(rank, MISTAKEN):
            theirs.pop(name, None)
        exchanges = dict(ours(rank, OTHER_EXCHANGES))
        for name, row in theirs.items():
            assert found[name][:3] == pytest.approx([row["sum (us)"], row["min (us)"], row["max (us)"]], abs=0.01), name
            assert found[name][3] == (row["kernel_type"] == "COMMUNICATION" or name in exchanges), name


def test_overlap(whole, ours):
    for row in whole["overlap"]:
        query = f"SELECT sum(hidden_us), sum(duration_us), {MEMSETS} FROM collectives WHERE RUN AND device <> 'CPU'"
        ((hidden, total, memsets),) = ours(row["rank"], query)
        if (theirs := row["comp_comm_overlap_pctg"]) is None:
            assert total is None
        else:
            assert 100 * (hidden - memsets) / total - 0.01 <= theirs <= 100 * hidden / total + 0.01


def test_the_steps_hold_the_kernels_that_hta_keeps(python, files, ours, tmp_path):
    if ours(0, "SELECT count(*) FROM steps WHERE RUN")[0][0] < 2:
        pytest.skip("HTA keeps all the kernels of a trace with fewer than two steps")
    for row in ask_hta(python, files, tmp_path)["temporal"]:
        ((computing, memsets),) = ours(
            row["rank"], f"SELECT sum(device_compute_ms) * 1e3, {MEMSETS} FROM steps WHERE RUN"
        )
        assert row["compute_time(us)"] - 2 <= computing <= row["compute_time(us)"] + memsets + 2
