"""Whole tables beside XProf's. Each allowance made here is a row of docs/differences.md."""

import json
import re
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest
from conftest import EXAMPLES, SHARED, make_pod
from peers import peer_python

from podlake.pipelines import ingest
from podlake.sql import connect

pytestmark = pytest.mark.parity

GIB, MIB = 2**30 / 1e9, 2**20
PODS = {
    "pod-healthy": "--hosts 2",
    "pod-slow": "--hosts 4 --slow-host 1 --seed 2",
    "pod-starved": "--hosts 3 --chips 2 --starved-host 2 --seed 3",
}
PUBLIC = SHARED / "profiles"
RECORDED = {
    file.parent.name: file.parent
    for file in sorted((PUBLIC if PUBLIC.is_dir() else EXAMPLES).glob("*/*.xplane.pb"))
    if not file.parent.name.startswith("bad-")
}
RUNS = [*RECORDED, *PODS]


def runs(pattern):
    return pytest.mark.parametrize("run", [run for run in RUNS if re.match(pattern, run)])


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    work = tmp_path_factory.mktemp("parity")
    folders = [*RECORDED.values(), *(make_pod(work / name, options) for name, options in PODS.items())]
    ingest(folders, work / "lake")
    script = Path(__file__).with_name("ask_xprof.py")
    subprocess.run([peer_python(), script, work / "xprof.json", *folders], check=True, capture_output=True)
    return connect(work / "lake"), json.loads((work / "xprof.json").read_text())


@pytest.fixture
def xprof(both, run):
    return both[1][run]


@pytest.fixture
def ours(both, run):
    """A query's rows, by their first `keys` columns. RUN stands for the test's run."""

    def query(text, keys=1):
        found = both[0].execute(text.replace("RUN", "run = $run"), {"run": run}).fetchall()
        keyed = {row[:keys] if keys > 1 else row[0]: row[keys:] for row in found}
        assert len(keyed) == len(found)
        return keyed

    return query


def records(table):
    names = [column["id"] for column in table.get("cols", ())]
    return [
        dict(zip(names, (cell and cell.get("v") for cell in row["c"]), strict=False)) for row in table.get("rows", ())
    ]


def summed(rows, key, values):
    sums = defaultdict(list)
    for row in rows:
        sums[key(row)].append(values(row))
    return {name: tuple(map(sum, zip(*parts, strict=True))) for name, parts in sums.items()}


def agree(found, wanted, slack=1e-9):
    """The same rows. What podlake counts must be equal, and what it measures within 0.5%; its NULL is XProf's 0."""
    assert found.keys() == wanted.keys()
    wrong = {
        key: (row, wanted[key])
        for key, row in found.items()
        if [0 if value is None else value for value in row]
        != [
            pytest.approx(other, rel=0.005, abs=slack) if isinstance(value, float) else other
            for value, other in zip(row, wanted[key], strict=True)
        ]
    }
    assert not wrong


def percent(text):
    return float(text.rstrip("%")) / 100


@runs("")
def test_environment(ours, xprof):
    stated = xprof["overview_page"][2]["p"]
    ((device_type, (devices,)),) = ours("SELECT device_type, devices FROM overview WHERE RUN").items()
    assert devices == int(stated["device_core_count"])
    named = ours("SELECT model, count(*) FROM devices WHERE RUN GROUP BY ALL")  # XProf gives only the architecture.
    assert stated["device_type"] in (device_type, "GPU") or device_type in named


@runs("pod|tpu")
def test_tpu_overview(ours, xprof):
    stated = xprof["overview_page"][0]["p"]
    found = ours("SELECT 1, device_idle_fraction, duty_cycle FROM overview WHERE RUN")
    agree(found, {1: (percent(stated["device_idle_time_percent"]), percent(stated["device_duty_cycle_percent"]))}, 6e-4)
    top = {row["operation"]: (row["selfTimePercent"],) for row in records(xprof["overview_page"][0])}
    agree(ours("SELECT op_name, busy_fraction FROM top_ops WHERE RUN"), top)


@runs("tf-(compute|eager|input|regression)|cpu-windows-keras-step|jax-(train|python|recompile)")
def test_cpu_steps(ours, xprof):
    """XProf drops the first and last step, and takes a Python loader for compute."""
    steps = records(xprof["input_pipeline_analyzer"][1])
    loader = "(SELECT count(*) > 0 FROM input_ops WHERE RUN AND category = 'other')"
    found = ours(f"SELECT step, step_ms, if({loader}, 0, input_ms) FROM steps WHERE RUN ORDER BY step")
    wanted = {int(row["stepnum"].split()[-1]): (row["stepTimeMs"], row["infeedTimeMs"]) for row in steps}
    dropped = {min(found), max(found)} - wanted.keys()
    agree({step: row for step, row in found.items() if step not in dropped}, wanted, slack=0.002)


@runs("pod")
def test_input_per_step(ours, xprof):
    columns = ("tcInfeedTimeMs", "infeedPercentAverage", "infeedPercentMin", "infeedPercentMax")
    wanted = {
        int(row["stepnum"]): [row[name] for name in columns] for row in records(xprof["input_pipeline_analyzer"][1])
    }
    shares = "100 * input_ms / step_ms, 100 * input_min_ms / step_ms, 100 * input_fraction"
    agree(ours(f"SELECT aligned_index, input_max_ms, {shares} FROM input_steps WHERE RUN"), wanted)


@runs("tf|cpu|gpu|pod")
def test_input_ops(ours, xprof):
    """An asynchronous map's function is podlake's addition."""
    rows = records(xprof["input_pipeline_analyzer"][2])
    wanted = {row["opName"]: (row["count"], row["timeInMs"] * 1e3, row["selfTimeInMs"] * 1e3) for row in rows}
    sums = "op_name, sum(occurrences), sum(total_us), sum(self_us)"
    agree(ours(f"SELECT {sums} FROM input_ops WHERE RUN AND op_name NOT LIKE '% function' GROUP BY ALL"), wanted)


def op_stats(xprof, placement):
    rows = (row for row in records(xprof["framework_op_stats"][1]) if row["host_or_device"] == placement)
    return {row["operation"]: (row["total_time"], row["total_self_time"], row["occurrences"]) for row in rows}


OP_STATS = """SELECT op_name, sum(total_us), sum(self_us), sum(occurrences) FROM op_stats
    WHERE RUN AND placement = '{}' GROUP BY ALL"""


@runs("tf|cpu|gpu|pod")
def test_host_op_stats(ours, xprof):
    """XProf counts allocations and launches as executions, lacks some eager ops, and keeps 500 rows."""
    wanted = op_stats(xprof, "Host")
    found = ours(OP_STATS.format("host"))
    eager = ours("SELECT op_name FROM op_stats WHERE RUN AND placement = 'host' AND is_eager AND op_name = op_type")
    serving = ours(
        """SELECT DISTINCT regexp_replace(text_value, ':.*', '')
        FROM event_stats AS s JOIN host_events USING (run, profile_id, event_id) WHERE RUN AND s.name = 'tf_op'"""
    )
    skipped = {"IDLE", *eager, *serving}
    if len(wanted) >= 499:
        skipped |= found.keys() - wanted.keys()
    agree(*({name: row for name, row in table.items() if name not in skipped} for table in (found, wanted)))


@runs("gpu|rocm|tpu|pod")
def test_device_op_stats(ours, xprof):
    """XProf takes kernels and copies without a `tf_op` for idle time, and XLA's kernels for executions."""
    wanted = op_stats(xprof, "Device")
    found = ours(OP_STATS.format("device"))
    if ours("SELECT 1 FROM hlo_op_stats WHERE RUN AND core = 'gpu' LIMIT 1"):
        found, wanted = ({name: row[:2] for name, row in table.items()} for table in (found, wanted))
    agree({name: row for name, row in found.items() if name in wanted}, wanted)


@runs("gpu|rocm")
def test_kernel_stats(ours, xprof):
    rows = records(xprof["kernel_stats"])
    wanted = summed(
        rows,
        lambda row: (
            row["kernel_name"],
            row["grid_dim"],
            row["block_dim"],
            row["registers_per_thread"] * (row["registers_per_thread"] <= 1024),
        ),
        lambda row: (row["occurrences"], row["total_duration_us"]),
    )
    shape = "coalesce(grid, '1,1,1'), coalesce(block, '1,1,1'), coalesce(registers, 0)"
    sums = "sum(occurrences), sum(total_us)"
    agree(ours(f"SELECT kernel_name, {shape}, {sums} FROM kernel_stats WHERE RUN GROUP BY ALL", keys=4), wanted)


@runs("rocm|tpu|pod")
def test_hlo_op_stats(ours, xprof):
    """On a GPU, XProf counts every kernel as an execution."""
    columns = ("category", "occurrences", "total_time", "total_self_time")
    wanted = {
        (int(row["program_id"]), row["hlo_op_name"]): [row[c] for c in columns] for row in records(xprof["hlo_stats"])
    }
    found = (
        "SELECT program_id, hlo_op, category, events, total_us, self_us FROM hlo_op_stats WHERE RUN AND core <> 'cpu'"
    )
    agree(ours(found, keys=2), wanted)


@runs("rocm")
def test_flops_of_dots_and_convolutions(ours, xprof):
    """Per execution. XProf has none for cuBLAS calls, and adds the rest of a fusion."""
    rows = records(xprof["hlo_stats"])
    wanted = {
        (int(row["program_id"]), row["hlo_op_name"]): (row["model_flop_rate"] * row["avg_time"] * 1e3,) for row in rows
    }
    found = ours("SELECT program_id, hlo_op, flops / occurrences FROM hlo_op_stats WHERE RUN AND flops > 0", keys=2)
    assert found
    agree(*({name: table[name] for name in found if wanted[name][0]} for table in (found, wanted)))


@runs("tpu|pod")
def test_roofline(ours, xprof, run):
    rows = [row for row in records(xprof["roofline_model"][0]) if row["step"] == "Total" and row["operation"] != "IDLE"]
    wanted = {
        (int(row["hlo_module_id"]), row["operation"]): (
            row["total_time_in_percentage"] if row["category"] == "Program" else row["total_self_time_percent"],
            row["measured_flop_rate"],
            row["measured_memory_bw"] * GIB,
            row["hbm_bw"] * GIB,
            row["operational_intensity"],
            row["roofline_efficiency"],
            {"Unknown": 0, "VMEM Read": "on_chip_read", "VMEM Write": "on_chip_write"}.get(
                row["bound_by"], row["bound_by"].lower()
            ),
        )
        for row in rows
        if row["include_infeed_outfeed"] and row["category"] != "while"
    }
    rates = "time_fraction, gflops_per_s, gb_per_s, hbm_gb_per_s, flops_per_byte, efficiency, bound_by"
    name = "coalesce(program_id, 0), coalesce(hlo_op, 'Program')"
    found = ours(f"SELECT {name}, {rates} FROM roofline WHERE RUN AND level IN ('capture', 'op')", keys=2)
    if run.startswith("tpu"):  # XProf's total leaves out of HBM those bytes without a breakdown that its ops count in.
        found[0, "Program"], wanted[0, "Program"] = found[0, "Program"][:3], wanted[0, "Program"][:3]
    halves = ours("SELECT program_id, hlo_op FROM hlo_op_stats WHERE RUN AND category SIMILAR TO '.*-(start|done)'", 2)
    agree(*({key: row[:1] if key in halves else row for key, row in table.items()} for table in (found, wanted)))


@runs("tpu|pod")
def test_op_profile(ours, xprof):
    """By category and by op. XProf gives a loop no node."""
    wanted = defaultdict(lambda: [0, 0])

    def add(key, node):
        wanted[key][0] += node["metrics"]["rawTime"] / 1e6
        wanted[key][1] += node["metrics"]["rawFlops"]

    def walk(node, depth):
        if depth in (0, 2):
            add(("root", "") if depth == 0 else ("category", node["name"]), node)
        if depth > 2 and "xla" in node and not any(child["metrics"]["rawTime"] for child in node["children"]):
            add(("op", node["name"]), node)
        else:
            for child in node["children"]:
                walk(child, depth + 1)

    walk(xprof["op_profile"]["byProgram"], 0)
    found = """SELECT level, if(level = 'root', '', name), sum(total_us), sum(flops) FROM op_profile
        WHERE RUN AND level IN ('root', 'category', 'op') AND category IS DISTINCT FROM 'while' GROUP BY ALL"""
    agree(ours(found, keys=2), dict(wanted))


@runs("pod")
def test_pod_viewer(ours, xprof):
    wanted = {
        (step["stepNum"], core["hostName"], f"TPU:{int(core_id) % 1000 // 8}"): (
            core["totalDurationUs"] / 1e3,
            *(core["stepBreakdownUs"][part] / 1e3 for part in "1367"),
        )
        for step in xprof["pod_viewer"]["podStatsSequence"]["podStatsMap"]
        for core_id, core in step["podStatsPerCore"].items()
    }
    parts = "step_ms, compute_ms, collective_ms, input_ms, output_ms"
    agree(ours(f"SELECT aligned_index, host, device, {parts} FROM pod_viewer WHERE RUN", keys=3), wanted)


@runs("")
def test_memory_profile(ours, xprof):
    """XProf takes the last lifetime peak in file order, which need not be the latest."""
    wanted, lifetimes = {}, {}
    for host, answer in xprof["memory_profile"].items():
        for allocator, profile in (answer or {}).get("memoryProfilePerAllocator", {}).items():
            summary = defaultdict(int, profile["profileSummary"])
            peak = summary["peakStats"]
            counts = (summary["numAllocations"], summary["numDeallocations"], summary["memoryCapacity"])
            name = f"TPU:{allocator}" if allocator.isdigit() else allocator
            wanted[host, name] = tuple(map(int, (*counts, peak["peakBytesInUse"], peak["freeMemoryBytes"])))
            lifetimes[host, name] = int(summary["peakBytesUsageLifetime"])
    columns = "allocations, deallocations, capacity_bytes, peak_bytes, free_bytes"
    agree(ours(f"SELECT host, allocator, {columns} FROM memory_summary WHERE RUN", keys=2), wanted)
    found = ours("SELECT host, allocator, lifetime_peak_bytes FROM memory_summary WHERE RUN", keys=2)
    assert all(found[key][0] >= peak for key, peak in lifetimes.items())


@runs("rocm|tpu|jax")
def test_memory_viewer(ours, xprof):
    wanted = {
        int(name.rpartition("(")[2][:-1]): (
            [round(size * MIB) for size in answer.get("heapSizes", [answer["peakHeapMib"]])],
            round(answer["peakHeapMib"] * MIB),
            round(answer.get("entryComputationParametersMib", 0) * MIB),
        )
        for name, answer in xprof["memory_viewer"].items()
        if answer and answer.get("peakHeapMib")
    }
    found = """SELECT program_id, list(heap_bytes ORDER BY position), peak_bytes, parameter_bytes
        FROM memory_viewer JOIN memory_viewer_heap USING (run, profile_id, program_id, memory_space)
        WHERE RUN AND memory_space = 0 AND peak_bytes > 0 GROUP BY ALL"""
    agree(ours(found), wanted)
