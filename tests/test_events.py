import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from traces import US, Trace

from podlake.transforms.decode import decode
from podlake.transforms.normalize import normalize, profile_table, tables
from podlake.transforms.numeric.arrays import group
from podlake.transforms.numeric.intervals import share_out, union_length


def test_nests_unsorted_overlapping_and_asynchronous_events(analyse):
    trace = Trace()
    for name, start, end, stats in [
        ("leaf", 12, 14, {"tag": 3}),
        ("second", 20, 50, {}),
        ("first", 10, 30, {"tag": 2}),
        ("async", 0, 90, {"_a": 1}),
        ("outer", -10, 100, {"tag": 1}),
    ]:
        trace.host.event("main", name, start, end, **stats)
    query = analyse(trace)
    assert query(
        f"""SELECT e.name, p.name, e.depth, e.self_ps // {US} FROM events e
        LEFT JOIN events p ON p.event_id = e.parent_id ORDER BY e.event_id"""
    ) == [
        ("outer", None, 0, 70),
        ("async", None, 0, 90),
        ("first", "outer", 1, 18),
        ("leaf", "first", 2, 2),
        ("second", "outer", 1, 30),
    ]
    tags = "SELECT e.name, int_value FROM events e JOIN event_stats s USING (event_id) WHERE s.name = 'tag' ORDER BY 2"
    assert query(tags) == [("outer", 1), ("first", 2), ("leaf", 3)]


def test_every_stat_and_plane_can_be_reached(analyse):
    trace = Trace()
    trace.host.event("main", "e", 0, 1, big=2**64 - 1, negative=-5, real=math.inf, words="it's", raw=b"\0\xff")
    plugin = trace.plane("/device:CUSTOM:x", firmware="1.2")
    plugin.kind("pulse", display="p", shared=7)
    plugin.event("track", "pulse", 0, 2)
    plugin.line("track").events.add(kind_id=1, occurrences=4, duration_ps=9)
    trace.plane("/host:metadata", jax_version="0.10")
    query = analyse(trace)
    assert query("SELECT name, COLUMNS('_value') FROM event_stats ORDER BY name") == [
        ("big", None, 2**64 - 1, None, None, None),
        ("negative", -5, None, None, None, None),
        ("raw", None, None, None, None, b"\0\xff"),
        ("real", None, None, math.inf, None, None),
        ("words", None, None, None, "it's", None),
    ]
    assert query("SELECT device, start_ps, duration_ps, occurrences FROM other_events ORDER BY 3") == [
        ("CUSTOM:x", None, 9, 4),
        ("CUSTOM:x", 0, 2 * US, None),
    ]
    assert query("SELECT display_name, s.name, int_value FROM event_kinds JOIN kind_stats s USING (kind_id)") == [
        ("p", "shared", 7)
    ]
    assert query("SELECT text_value FROM plane_stats WHERE name = 'firmware'") == [("1.2",)]
    assert query("SELECT name, value FROM environment") == [("jax_version", "0.10")]
    assert query("SELECT side, count(*) FROM events GROUP BY ALL ORDER BY ALL") == [("host", 1), ("other", 2)]


def test_wall_clock_lines_become_relative(analyse):
    trace, epoch = Trace(), 1_700_000_000 * 10**9
    for name, late_ns in (("a", 0), ("b", 3000)):
        trace.host.line(name, timestamp_ns=epoch + late_ns)
        trace.host.event(name, name, 1, 2)
    query = analyse(trace)
    assert query("SELECT name, start_ps FROM events ORDER BY 1") == [("a", US), ("b", 4 * US)]
    assert query("SELECT start_time_ns, started_at::VARCHAR FROM profiles") == [(epoch, "2023-11-14 22:13:20")]


LINKS = """SELECT a.name, b.name, kind FROM links JOIN events a ON a.event_id = from_id
    JOIN events b ON b.event_id = to_id ORDER BY ALL"""


def test_links_match_on_type_and_id_and_take_the_latest_cause(analyse):
    trace = Trace()
    for name, at in (("p1", 0), ("p2", 20), ("p3", 22)):
        trace.host.event("main", name, at, at + 1, _pt=2, _p=-1)
    trace.host.event("pool", "c1", 10, 11, _ct=2, _c=2**64 - 1)
    trace.host.event("pool", "c2", 30, 31, _ct=2, _c=-1)
    trace.host.event("pool", "other type", 40, 41, _ct=3, _c=-1)
    assert analyse(trace)(LINKS) == [("p1", "c1", "context"), ("p2", "c2", "context"), ("p3", "c2", "context")]


def test_a_thread_pool_task_joins_the_step_that_scheduled_it(analyse):
    trace = Trace().step(7, 0, 100)
    trace.host.event("main", "ThreadpoolListener::Record", 1, 1, _pt=15, _p=1)
    trace.host.event("pool", "ThreadpoolListener::StartRegion", 5, 5, _ct=15, _c=1)
    trace.host.event("pool", "inside", 6, 20)
    trace.host.event("pool", "ThreadpoolListener::StopRegion", 25, 25)
    trace.host.event("pool", "after", 30, 40)
    query = analyse(trace)
    assert query("SELECT name, step FROM events WHERE name IN ('inside', 'after') ORDER BY 1") == [
        ("after", None),
        ("inside", 7),
    ]
    assert query("SELECT host_compute_ms FROM steps") == [(0.02,)]


def test_gpu_events_have_typed_columns(analyse):
    trace = Trace()
    trace.program("jit_f", 2**63 + 1, fusion=("fusion", "jit(f)/dot_general", 11))
    details = "regs:32 static_shared:64 dynamic_shared:128 grid:2,1,1 block:256,1,1 occ_pct:37.5"
    trace.launch(0, "gemm", 10, 20, kernel_details=details, hlo_op="fusion", program_id=2**63 + 1)
    trace.launch(2, "MemcpyH2D", 21, 22, memcpy_details="kind_src:pinned size:4096 dest:0")
    trace.gpu().line("TensorFlow Ops", id=-559038734)
    trace.gpu().event("TensorFlow Ops", "dense/MatMul:MatMul", 10, 20)
    query = analyse(trace)
    assert query(
        "SELECT name, category, derived, op_name, program_id, copied_bytes FROM gpu_events ORDER BY event_id"
    ) == [
        ("gemm", "kernel", False, "jit(f)/dot_general", 2**63 + 1, None),
        ("MemcpyH2D", "copy_in", False, "MemcpyH2D", None, 4096),
    ]
    assert query("SELECT name FROM events WHERE derived") == [("dense/MatMul:MatMul",)]
    shape = "registers, static_shared_bytes, dynamic_shared_bytes, grid, block, occupancy_percent"
    assert query(f"SELECT {shape} FROM gpu_events WHERE name = 'gemm'") == [(32, 64, 128, "2,1,1", "256,1,1", 37.5)]
    assert query(LINKS) == [("cuLaunchKernel", "MemcpyH2D", "gpu_launch"), ("cuLaunchKernel", "gemm", "gpu_launch")]


def test_tpu_events_have_typed_columns(analyse):
    trace = Trace()
    trace.host.event("main", "DoEnqueueProgram", 0, 1, run_id=2**27 + 5, queue_id=0, device_ordinal=1)
    for core in (0, 1):
        trace.tpu(core).event("XLA Modules", f"jit_f({2**63 + core})", 2, 9, run_id=5, queue_id=0)
    trace.tpu(1).op("fusion.1", 3, 8, "loop fusion", flops=6, bytes_accessed=9, tf_op="jit(f)/mul:", source="a.py:3")
    query = analyse(trace)
    assert query(
        "SELECT hlo_op, hlo_category, op_type, flops, bytes_accessed, source_line FROM tpu_events WHERE flops"
    ) == [("fusion.1", "loop fusion", "mul", 6, 9, "a.py:3")]
    launched = "SELECT device, name FROM links JOIN events ON event_id = to_id"
    assert query(launched) == [("TPU:1", f"jit_f({2**63 + 1})")]


def test_a_sum_over_a_devices_events_counts_its_work_once(analyse):
    trace = Trace()
    trace.launch(0, "gemm", 10, 20)
    trace.gpu().line("TensorFlow Ops", id=-559038734)
    trace.gpu().event("TensorFlow Ops", "dense/MatMul:MatMul", 10, 20)
    for line, name in (("Steps", "0"), ("XLA Modules", "jit_f(1)"), ("Async XLA Ops", "copy-start")):
        trace.tpu().event(line, name, 0, 10)
    trace.tpu().op("fusion.1", 0, 10, "loop fusion")
    query = analyse(trace)
    for view in ("gpu_events", "tpu_events"):
        assert query(f"SELECT sum(duration_ps) / 1e6 FROM {view}") == [(10,)]
    assert query("SELECT side, count(*) FROM events WHERE side <> 'host' GROUP BY 1 ORDER BY 1") == [
        ("gpu", 2),
        ("tpu", 4),
    ]


@pytest.mark.parametrize(
    ("stats", "model", "tflops"),
    [
        ({"compute_cap_major": 8, "compute_cap_minor": 0}, "Nvidia GPU (Ampere)", 204.8),
        ({"compute_cap_major": 8, "compute_cap_minor": 7}, "Nvidia GPU (Ampere)", 102.4),
        ({"compute_cap_major": 9, "compute_cap_minor": 4, "device_vendor": "AMD"}, "AMD GPU - gfx942", 204.8),
        ({"compute_cap_major": 11, "device_vendor": "AMD"}, "AMD GPU", None),
        ({"compute_cap_major": 9, "peak_teraflops_per_second": 5.0}, "Nvidia GPU (Hopper)", 5.0),
    ],
)
def test_gpu_peaks(stats, model, tflops):
    trace = Trace()
    trace.gpu(core_count=100, clock_rate=1_000_000, memory_bandwidth=2 * 10**12, **stats)
    (device,) = profile_table(normalize(decode(bytes(trace))), "devices").to_pylist()
    assert (device["device_type"], device["peak_tflops"], device["peak_hbm_gb_per_s"]) == (model, tflops, 2000)


@pytest.mark.parametrize("name", ["host_events", "event_stats", "links", "event_kinds"])
def test_chunks_do_not_change_a_table(name, monkeypatch):
    from conftest import EXAMPLES

    profile = normalize(decode((EXAMPLES / "jax-python-loader/worker0.xplane.pb").read_bytes()))
    whole = profile_table(profile, name)
    monkeypatch.setattr(tables, "CHUNK_ROWS", 17)
    assert len(whole) > 17
    assert profile_table(profile, name).equals(whole)


intervals = st.lists(st.tuples(st.integers(-5, 30), st.integers(0, 15), st.integers(1, 3)), max_size=12)


@given(intervals)
def test_self_time_is_what_no_child_covers(spans):
    trace = Trace()
    for start, length, _ in spans:
        trace.host.event("main", "e", start, start + length)
    events = profile_table(normalize(decode(bytes(trace))), "host_events").to_pylist()
    instants = [set(range(e["start_ps"], e["start_ps"] + e["duration_ps"], US)) for e in events]
    for event, own in zip(events, instants, strict=True):
        children = [instants[e["event_id"]] for e in events if e["parent_id"] == event["event_id"]]
        assert all(child <= own for child in children)
        assert event["self_ps"] == len(own.difference(*children)) * US


@given(intervals)
def test_each_instant_goes_to_the_highest_level(spans):
    start, length, level = np.array(sorted(spans), np.int64).reshape(-1, 3).T.copy()
    tops = [max((h for s, n, h in spans if s <= instant < s + n), default=0) for instant in range(-5, 45)]
    shares = share_out(
        (np.array([0]), np.array([20])), (start, start + length), np.zeros(len(start)), level.astype(np.int8), 4
    )
    assert shares[0].tolist() == [tops[5:25].count(each) for each in range(4)]
    assert union_length(start, start + length) == 50 - tops.count(0)


@given(st.lists(st.tuples(st.integers(-2, 2), st.sampled_from([0, 1, -(2**63), 2**63 - 1]), st.integers(0, 3))))
def test_groups_are_numbered_as_they_appear(rows):
    groups, first = group(*np.array(rows, np.int64).reshape(-1, 3).T)
    distinct = list(dict.fromkeys(rows))
    assert groups.tolist() == [distinct.index(row) for row in rows]
    assert first.tolist() == [rows.index(row) for row in distinct]


def test_a_deep_nest_costs_no_stack():
    trace, depth = Trace().step(1, -1, 10**6), 50_000
    for level in range(depth):
        trace.host.event("main", "f", level, 10**6 - level - 1)
    events = profile_table(normalize(decode(bytes(trace))), "host_events")
    assert events.select(["depth", "step"]).to_pylist()[-1] == {"depth": depth, "step": 1}
