import math

import pytest
from conftest import ask, prepared, rows
from traces import Trace, steady, write

from podlake.pipelines import ingest
from podlake.transforms.decode import decode
from podlake.transforms.normalize import normalize


def found(trace, *codes):
    return [(p.code, p.message) for p in normalize(decode(bytes(trace))).problems if p.code in codes]


def test_missing_data_marks_the_capture(tmp_path):
    failed, dropped, warned, idle = steady(), steady(), steady(), steady()
    failed.message.errors.append(b"Failed to load libcupti")
    dropped.message.warnings.append(b"Already too many activity events, drop the buffer")
    warned.message.warnings.append(b"No python tracer")
    idle.gpu()
    runs = {"failed": failed, "dropped": dropped, "warned": warned, "idle": idle}
    files = {f"{run}/w.xplane.pb": trace for run, trace in runs.items()}
    files |= {"riegeli/a.xplane.riegeli": b"\x83", "riegeli/b.xplane.pb": steady()}
    summary = ingest(write(tmp_path / "logs", files), tmp_path / "lake")
    query = "SELECT run, code, is_partial FROM problems JOIN overview USING (run) WHERE severity <> 'info' ORDER BY 1"
    assert ask(tmp_path / "lake", query) == [
        ("dropped", "events_dropped", True),
        ("failed", "recorder_error", True),
        ("idle", "device_trace_missing", True),
        ("riegeli", "unsupported_format", True),
        ("warned", "recorder_warning", False),
    ]
    assert len(summary.errors) == 4


def test_a_flood_of_warnings_takes_few_rows():
    trace = steady()
    trace.message.warnings.extend([*(b"bad event %d" % number for number in range(5000)), b"3 events dropped"])
    messages = found(trace, "recorder_warning", "events_dropped")
    assert [code for code, _ in messages] == ["events_dropped", *["recorder_warning"] * 101]
    assert "4,900 more" in messages[-1][1]


def test_a_tpu_reports_dropped_events_in_its_plane():
    trace = steady()
    trace.tpu(0, dropped_traces=0).kind("Trace Buffers Dropped")
    assert found(trace, "events_dropped") == []
    trace.tpu(1, dropped_traces=9)
    trace.tpu(2).event("XLA TraceMe", "Trace Buffers Dropped", 0, 5)
    assert "of TPU:1, TPU:2 overflowed" in found(trace, "events_dropped")[0][1]


@pytest.mark.parametrize(
    ("name", "stats", "hints"),
    [
        ("kernel", {"tf_op": "dense/MatMul:MatMul"}, []),
        ("kernel", {"hlo_op": "fusion", "program_id": 7}, []),
        ("Memset", {}, []),
        ("kernel", {}, ["CUDA graphs"]),
        ("kernel", {"tf_op": "XlaModule:"}, ["CUDA graphs"]),
        ("kernel", {"hlo_op": "command_buffer.1", "program_id": 7}, ["CUDA graphs"]),
        ("kernel", {"hlo_op": "fusion", "program_id": 8}, ["does not hold"]),
    ],
)
def test_kernels_without_an_op(name, stats, hints):
    trace = steady()
    trace.program("jit_f", 7, fusion=("fusion", "jit(f)/mul", 16))
    trace.launch(1, "fusion", 10, 40, hlo_op="fusion", program_id=7)
    trace.launch(3, name, 40, 50, **stats)
    for (_, message), hint in zip(found(trace, "no_hlo_attribution"), hints, strict=True):
        assert "25% of the kernel time" in message
        assert hint in message


@pytest.mark.slow
def test_stats_that_are_not_finite_reach_no_answer(tmp_path):
    files = {}
    for odd in (math.nan, math.inf, -math.inf):
        gpu, tpu = steady(), steady()
        gpu.gpu(clock_rate=odd, core_count=80, compute_cap_major=8, memory_bandwidth=odd)
        gpu.launch(1, "kernel", 10, 20, kernel_details=f"regs:8 occ_pct:{odd}", hlo_op="dot", flops=odd)
        gpu.host.event("main", "MemoryAllocation", 3, 3, bytes_allocated=8, bytes_available=odd, fragmentation=odd)
        tpu.tpu(peak_teraflops_per_second=odd, peak_hbm_bw_gigabytes_per_second=odd).event("Steps", "1", 0, 9)
        tpu.plane("/host:TPU-runtime", matrix_unit_utilization_percent=odd, hbm_utilization_percent=odd)
        tpu.tpu().op("fusion", 0, 9, "convolution", flops=odd, bytes_accessed=odd)
        files |= {f"gpu/{odd}.xplane.pb": gpu, f"tpu/{odd}.xplane.pb": tpu}
    assert ingest(write(tmp_path / "logs", files), tmp_path / "lake").read == {"ok": 6}
    database = prepared(tmp_path / "lake")
    columns = """SELECT table_name, list(column_name) FROM duckdb_columns()
        WHERE data_type = 'DOUBLE' AND NOT internal AND table_name[1] <> '_' AND column_name <> 'double_value'
        GROUP BY ALL"""
    views = rows(database, columns)
    assert len(views) > 10
    for view, names in views:
        odd = " OR ".join(f'NOT isfinite("{name}")' for name in names)
        assert rows(database, f"SELECT count(*) FROM {view} WHERE {odd}") == [(0,)], view
    assert rows(database, "SELECT count(*) FROM event_stats WHERE NOT isfinite(double_value)") == [(9,)]


def test_processes_in_one_file_keep_their_devices_launches_and_programs(analyse):
    def process(number, launch_at, suffix):
        trace = Trace()
        trace.program(f"jit_{number}", 7, fusion=("fusion", f"jit({number})/mul", 16))
        host = trace.plane(f"/host:CPU{suffix}", process_id=number)
        host.event(f"thread {number}", "cuLaunchKernel", launch_at, launch_at + 1, correlation_id=1)
        stats = {"correlation_id": 1, "hlo_op": "fusion", "hlo_module": f"jit_{number}", "program_id": 7}
        trace.plane(f"/device:GPU:0{suffix}", process_id=number).event("Stream #1", "kernel", 10, 20, **stats)
        return bytes(trace)

    query = analyse(process(1, 0, "") + process(2, 5, " [2]"))
    launches = """SELECT cause.line, effect.device, effect.op_name FROM links
        JOIN events AS cause ON cause.event_id = from_id JOIN gpu_events AS effect ON effect.event_id = to_id"""
    assert sorted(query(launches)) == [("thread 1", "GPU:0", "jit(1)/mul"), ("thread 2", "GPU:0 (2)", "jit(2)/mul")]
    assert query("SELECT device, chip FROM devices ORDER BY 1") == [("GPU:0", 0), ("GPU:0 (2)", 1)]


def test_hosts_with_their_own_device_numbers_and_program_ids_add_up(analyse):
    def host(program_id):
        trace = Trace()
        trace.tpu().event("XLA Modules", f"jit_f({program_id})", 0, 10)
        trace.tpu().op("fusion.1", 0, 10, "loop fusion", program_id=program_id, flops=3)
        return trace

    query = analyse(host(7), host(2**63 + 5))
    assert query("SELECT hosts, devices FROM overview") == [(2, 2)]
    assert query("SELECT program, occurrences, self_us, flops FROM hlo_op_stats") == [("jit_f", 2, 20, 6)]
