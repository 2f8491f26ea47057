import pytest
from conftest import ask, make_pod
from traces import Trace, steady

from podlake.pipelines import ingest

PARTS = [
    "compile",
    "input",
    "output",
    "kernel_launch",
    "host_compute",
    "device_to_device",
    "collective",
    "device_compute",
    "other",
]


def in_us(*columns):
    return ", ".join(f"round(1000 * {column}_ms, 6)" for column in columns)


def breakdown(query, where="true"):
    """The parts of one step that are not 0, in µs. They must add up."""
    ((total, *parts),) = query(f"SELECT {in_us('step', *PARTS)} FROM steps WHERE {where}")
    assert sum(parts) == total
    return {name: part for name, part in zip(PARTS, parts, strict=True) if part}


def test_cpu_breakdown(analyse):
    trace = Trace().step(5, 0, 100)
    trace.host.event("main", "IteratorGetNextOp::DoCompute", 0, 10)
    trace.host.event("main", "backend_compile_and_load", 10, 25)
    trace.host.event("main", "FunctionRun", 30, 31, _r=1, _pt=2, _p=9)
    trace.host.event("pool", "ExecutorState::Process", 32, 60, _ct=2, _c=9)
    trace.host.event("pool", "dense/MatMul:MatMul", 35, 60)
    trace.host.event("ring", "reduce:CollectiveReduceV2", 50, 120)
    trace.host.event("background", "map/Mul:Mul", 0, 100)
    query = analyse(trace)
    assert breakdown(query) == {"input": 10, "compile": 15, "host_compute": 28, "collective": 40, "other": 7}
    assert query(f"SELECT step, source, device, {in_us('host_op', 'idle')} FROM steps") == [
        (5, "marker", "CPU", 25, None)
    ]


def test_python_loaders_are_input_and_tracing_is_compilation(analyse):
    trace = Trace().step(0, 0, 100).step(1, 100, 200)
    trace.host.event("main", "$train.py:12 load_batch", 0, 30)
    trace.host.event("main", "PjitFunction(step)", 30, 100)
    trace.host.event("main", "backend_compile", 60, 90)
    trace.host.event("main", "step", 100, 200, tf_function_call="traced-nonXla")
    trace.host.event("main", "TFE_Py_ExecuteCancelable", 180, 200)
    query = analyse(trace)
    assert breakdown(query, "step = 0") == {"input": 30, "compile": 60, "host_compute": 10}
    assert breakdown(query, "step = 1") == {"compile": 80, "host_compute": 20}


def test_gpu_step_covers_host_and_device(analyse):
    trace = Trace().step(0, 0, 50)
    trace.host.event("main", "IteratorGetNext:IteratorGetNext", 0, 10)
    trace.launch(10, "MemcpyH2D", 12, 20)
    trace.launch(11, "gemm_fp16", 20, 50)
    trace.launch(12, "ncclAllReduce", 40, 70, stream="Stream #2")
    trace.launch(13, "MemcpyD2D", 70, 75)
    trace.launch(14, "MemcpyD2H", 90, 100)
    trace.launch(15, "relu<float>", 20, 30, gpu=1)
    query = analyse(trace)
    assert breakdown(query, "device = 'GPU:0'") == {
        "input": 18,
        "kernel_launch": 2,
        "device_compute": 30,
        "collective": 20,
        "device_to_device": 5,
        "output": 10,
        "other": 15,
    }
    assert breakdown(query, "device = 'GPU:1'") == {"input": 10, "kernel_launch": 6, "device_compute": 10, "other": 74}
    assert query(f"SELECT {in_us('idle')} FROM steps ORDER BY device") == [(27,), (90,)]
    assert query("SELECT devices, compute_16bit_fraction, input_fraction FROM overview") == [(2, 0.75, 0.14)]


def test_a_host_that_runs_ahead_is_not_counted_twice(analyse):
    trace = Trace()
    for step in range(4):
        trace.step(step, 2 * step, 2 * step + 2)
        if step < 3:  # The recording stops before the last step reaches the device.
            trace.launch(2 * step, "gemm", 100 * step + 10, 100 * step + 110)
    assert analyse(trace)(f"SELECT step, {in_us('step', 'device_compute')} FROM steps ORDER BY 1") == [
        (0, 100, 100),
        (1, 100, 100),
        (2, 100, 100),
    ]


def test_a_program_that_the_one_before_starts_stays_in_its_own_step(analyse):
    trace = Trace().step(0, 0, 50).step(1, 50, 100)
    trace.host.event("main", "Execute", 1, 2, run_id=7, _pt=1, _p=1)
    trace.host.event("main", "Execute", 51, 52, run_id=8)
    trace.host.event("pool", "task", 5, 90, _ct=1, _c=1)
    trace.host.event("pool", "dot", 10, 40, hlo_op="dot", run_id=7)
    trace.host.event("pool", "dot", 55, 90, hlo_op="dot", run_id=8)
    assert analyse(trace)("SELECT step_ms, host_op_ms FROM steps ORDER BY step") == [(0.05, 0.03), (0.05, 0.035)]


def test_every_marked_step_is_kept_with_its_period(analyse):
    trace = Trace()
    for index, number in enumerate([8, 9, 0, 1, 2, 8, 9]):  # A new epoch starts counting again.
        trace.host.event("main", "Profiled batch", 100 * index, 100 * index + 60, step_num=number)
    query = analyse(trace)
    assert query(f"SELECT step, {in_us('period')} FROM steps ORDER BY step_index")[-3:] == [
        (2, 100),
        (8, 100),
        (9, None),
    ]
    assert query("SELECT steps, step_ms FROM overview") == [(7, 0.06)]


def test_threads_that_mark_one_step_make_one_step(analyse):
    trace = Trace().step(3, 0, 90, line="a").step(3, 10, 100, line="b")
    trace.host.event("a", "inner", 5, 6, step_num=77)
    assert analyse(trace)("SELECT step, step_ms FROM steps") == [(3, 0.1)]


def test_overlapping_requests_keep_their_own_work(analyse):
    trace = Trace().step(0, 0, 100).step(1, 50, 150, line="other")
    trace.launch(1, "gemm", 60, 90)
    trace.host.event("other", "cuLaunchKernel", 51, 52, correlation_id=99)
    trace.gpu().event("Stream #2", "gemm", 120, 130, correlation_id=99)
    assert analyse(trace)(f"SELECT {in_us('step', 'device_compute')} FROM steps ORDER BY step") == [
        (100, 30),
        (100, 10),
    ]


def test_steps_are_inferred_from_the_repeating_function(analyse):
    trace = Trace()
    for at in (0, 100, 200):
        trace.host.event("main", "IteratorGetNextOp::DoCompute", at, at + 70)
        trace.host.event("main", "metrics", at + 70, at + 71, tf_function_call="notTraced-nonXla")
        trace.host.event("main", "step_fn", at + 75, at + 100, tf_function_call="notTraced-nonXla")
    found = analyse(trace)(f"SELECT step, step_name, source, {in_us('step', 'input')} FROM steps ORDER BY 1")
    assert found == [(step, "step_fn", "function", 100, 70) for step in range(3)]


@pytest.mark.parametrize(("fetches", "expected"), [(True, [("loop", 3)]), (False, [("function", 1)])])
def test_loop_turns_are_steps_only_if_they_fetch_input(analyse, fetches, expected):
    trace = Trace()
    trace.host.event("main", "train_function", 0, 300, tf_function_call="notTraced-nonXla")
    for turn in range(3):
        trace.host.event("pool", "ExecutorState::Process", 100 * turn, 100 * turn + 90, id=4, iter_num=turn)
        if fetches:
            trace.host.event("io", "IteratorGetNextOp::DoCompute", 100 * turn + 1, 100 * turn + 9, id=4, iter_num=turn)
    assert analyse(trace)("SELECT source, count(*) FROM steps GROUP BY 1") == expected


def test_no_steps_is_null_with_a_reason(analyse):
    trace = Trace()
    for index, name in enumerate("abacbbca"):
        trace.host.event("main", f"PjitFunction({name})", index, index + 1)
    query = analyse(trace)
    assert query("SELECT steps, step_ms, input_bound FROM overview") == [(0, None, None)]
    assert query("SELECT code FROM problems") == [("no_steps",)]


def test_tpu_breakdown_and_utilisation(analyse):
    trace = Trace()
    core = trace.tpu(peak_teraflops_per_second=100.0, device_type_string="TPU v9")
    core.event("Steps", "41", 0, 100)
    core.op("while.1", 0, 80, "while", flops=10**12)
    core.op("infeed.1", 0, 20, "infeed")
    core.op("fusion.1", 20, 50, "convolution fusion", shape="bf16[8]", flops=2 * 10**9)
    core.op("fusion.2", 50, 60, "loop fusion", flops=5 * 10**8)
    core.op("all-reduce.1", 60, 80, "all-reduce")
    core.op("outfeed.1", 80, 85, "outfeed")
    trace.host.event("main", "IteratorGetNextOp::DoCompute", 90, 94)
    sparse = trace.plane("/device:TPU:0 SparseCore 1")
    sparse.event("Sparse Core Steps", "41", 0, 500)
    sparse.op("gather", 0, 400, "gather", line="Sparse Core Ops", flops=10**12)
    query = analyse(trace)
    expected = {"input": 24, "device_compute": 40, "collective": 20, "output": 5, "other": 11}
    assert breakdown(query, "device = 'TPU:0'") == expected
    assert query(f"SELECT step, source, {in_us('infeed', 'outfeed', 'idle')} FROM steps ORDER BY device") == [
        (41, "device", 20, 5, 15),
        (41, "device", 0, 0, 100),
    ]
    assert query("SELECT device_type, devices, sparse_cores, step_ms FROM overview") == [("TPU v9", 1, 1, 0.1)]
    assert query(
        "SELECT flops_utilization, duty_cycle, device_idle_fraction, compute_16bit_fraction FROM overview"
    ) == [(0.25, round(60 / 85, 9), 0.15, 0.75)]
    assert query("SELECT kind FROM devices ORDER BY device") == [("tensor_core",), ("sparse_core",)]


def test_tpu_steps_take_the_users_numbers(analyse):
    trace = Trace()
    trace.tpu().event("Steps", "0", -50, -10)  # Launched before the recording began.
    for index in range(2):
        trace.step(500 + index, index, index + 1)
        trace.host.event("main", "DoEnqueueProgram", index, index + 0.5, run_id=index, queue_id=0, device_ordinal=0)
        trace.tpu().event("Steps", str(index + 1), 10 + 100 * index, 100 + 100 * index)
        trace.tpu().event("XLA Modules", "jit_f(1)", 10 + 100 * index, 100 + 100 * index, run_id=index, queue_id=0)
        trace.tpu().op("fusion", 20 + 100 * index, 90 + 100 * index, "loop fusion")
    query = analyse(trace)
    assert query("SELECT step, source, step_ms FROM steps ORDER BY 1") == [(500, "marker", 0.09), (501, "marker", 0.09)]
    assert query("SELECT step FROM tpu_events WHERE hlo_op = 'fusion' ORDER BY start_ps") == [(500,), (501,)]


def test_tpu_steps_are_inferred_from_the_heaviest_program(analyse):
    trace = Trace()
    for index in range(3):
        at = 100 * index
        trace.tpu().event("XLA Modules", "jit_convert(9)", at - 10, at - 9)
        trace.tpu().event("XLA Modules", f"jit_step({index // 2})", at, at + 80)
        trace.tpu().op("fusion", at, at + 80, "loop fusion")
    found = analyse(trace)(f"SELECT step_name, source, {in_us('step', 'idle')} FROM steps ORDER BY step")
    assert found == [("jit_step", "program", 80, 0), ("jit_step", "program", 100, 20), ("jit_step", "program", 100, 20)]


def test_overview_merges_hosts(analyse):
    starved = steady(200, steps=2, first=1)
    starved.host.event("main", "IteratorGetNextOp::DoCompute", 160, 200)
    query = analyse(steady(100, steps=2), starved, b"")
    assert query(f"SELECT hosts, steps, {in_us('step', 'step_min', 'step_max', 'step_stddev')} FROM overview") == [
        (2, 3, 150, 100, 200, 57.735027)
    ]
    assert query("SELECT input_fraction, input_bound, is_partial, devices FROM overview") == [(0.1, True, True, 0)]
    assert query("SELECT host, step_ms, input_bound, is_partial FROM overview_by_host ORDER BY 1") == [
        ("h0", 0.1, False, False),
        ("h1", 0.2, True, False),
    ]


def test_a_coordinator_does_not_change_the_step_time(analyse):
    worker = Trace().step(0, 0, 10)
    worker.launch(0, "gemm", 2, 10)
    assert analyse(worker, steady(900))("SELECT hosts, hardware, steps, step_ms FROM overview") == [(2, "GPU", 1, 0.01)]


def test_a_simulated_pod_gives_what_was_planted(tmp_path):
    make_pod(tmp_path / "pod", "--hosts 3 --chips 2 --starved-host 1 --wait-ms 2 --late-host 2")
    ingest(tmp_path / "pod", tmp_path / "lake")
    assert ask(tmp_path / "lake", "SELECT hosts, devices, steps FROM overview") == [(3, 6, 10)]
    assert ask(tmp_path / "lake", "SELECT host, min(step), avg(infeed_ms) FROM steps GROUP BY 1 ORDER BY 1") == [
        ("host0", 100, 0.02),
        ("host1", 100, 2.02),
        ("host2", 103, 0.02),
    ]
