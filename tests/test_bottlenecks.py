import pytest
from conftest import ask
from pods import even, job
from traces import Trace, allocations, steady

from podlake.sql import connect

FOUND = "SELECT kind, round(1000 * lost_ms_per_step, 3) FROM bottlenecks ORDER BY rank"


def gpu_steps(*fill):
    """Two steps of 100 µs. Each of `fill` adds its events to a step, given the trace and the step's start."""
    trace = Trace()
    for step in range(2):
        trace.step(step, 100 * step, 100 * step + 100)
        for add in fill:
            add(trace, 100 * step)
    return trace


def kernel(name, start, end, **stats):
    return lambda trace, at: trace.launch(at + start, name, at + start, at + end, **stats)


def host(name, start, end, **stats):
    return lambda trace, at: trace.host.event("main", name, at + start, at + end, **stats)


def test_the_examples_planted_faults_come_first(example_lake):
    assert ask(example_lake, "SELECT run, kind, host, op_name, steps[:2] FROM bottlenecks ORDER BY run, rank") == [
        ("jax-python-loader", "input", "worker0", "rec_jax.py:12 load_batch", [0, 1]),
        ("jax-recompile", "compile", "worker0", "train_step", [4, 6]),
        ("tf-input-bound-map", "input", "worker0", "Iterator::Root::BatchV2::Map", [0, 1]),
        ("tf-multiworker-straggler", "straggler", "worker1", None, [0, 1]),
    ]


def test_a_healthy_run_has_no_finding(analyse):
    assert analyse(*job([even(3, h0={"input": 2}, h1={"host": 3})] * 5))(FOUND) == []


@pytest.mark.parametrize(
    ("fill", "found"),
    [
        ([kernel("half_add", 0, 95)], []),
        ([host("IteratorGetNext", 0, 30), kernel("half_add", 30, 100)], [("input", 30)]),
        ([kernel("half_add", 0, 70), kernel("ncclAllReduce", 50, 100, stream="2")], [("communication", 30)]),
        ([kernel("half_add", 0, 90), kernel("MemcpyD2H", 90, 100)], [("output", 10)]),
        ([host("ExecutorState::Process", 0, 40), kernel("half_add", 40, 100)], [("launch", 40)]),
        ([kernel("half_add", 0, 60), host("decode:DecodeJpeg", 60, 100)], [("host", 40)]),
        ([kernel("half_add", 0, 75)], [("launch", 25)]),
        ([host("TFE_Py_ExecuteCancelable", 0, 100), kernel("half_add", 0, 75)], [("idle", 25)]),
        ([kernel("half_add", 0, 75, is_eager=1)], [("eager", 25)]),
        ([kernel("volta_sgemm", 0, 100, tf_op="m:MatMul")], [("precision", 50)]),
        ([kernel("half_add", 0, 40), kernel("volta_sgemm", 40, 100, tf_op="m:MatMul")], [("tensor_cores", 30)]),
    ],
)
def test_each_way_to_lose_time_on_a_gpu(analyse, fill, found):
    assert analyse(gpu_steps(*fill))(FOUND) == found


def test_findings_are_ranked_and_name_what_fills_the_idle_time(analyse):
    fill = [host("IteratorGetNext", 0, 20), kernel("half_add", 20, 50), host("$log.py:4 plot", 50, 100)]
    assert analyse(gpu_steps(*fill))(
        "SELECT rank, kind, lost_fraction, op_name, source_line FROM bottlenecks ORDER BY 1"
    ) == [
        (1, "host", 0.5, "log.py:4 plot", "log.py:4"),
        (2, "input", 0.2, None, None),
    ]


def test_a_batch_that_is_fetched_between_the_markers_counts(analyse):
    trace = Trace()
    for step in range(4):
        at = 100 * step
        trace.host.event("main", "$data.py:2 next_batch", at, at + 40)
        trace.step(step, at + 40, at + 100).host.event("main", "dense:MatMul", at + 40, at + 100)
    query = analyse(trace)
    assert query("SELECT gap_input_ms FROM steps ORDER BY step") == [(0,), (0.04,), (0.04,), (0.04,)]
    assert query("SELECT kind, lost_ms_per_step, source_line FROM bottlenecks") == [("input", 0.04, "data.py:2")]


@pytest.mark.parametrize(
    ("step", "warm_up", "found"),
    [(0, 1, []), (1, 0, [(0.02, "update is compiled in step 1. This rests on only two steps.", True)])],
)
def test_a_warm_up_is_told_from_a_recompile(analyse, step, warm_up, found):
    trace = steady()
    trace.host.event("main", "PjitFunction(update)", 100 * step + 50, 100 * step + 100)
    trace.host.event("main", "backend_compile", 100 * step + 60, 100 * step + 90)
    query = analyse(trace)
    assert query("SELECT warmup_steps FROM overview") == [(warm_up,)]
    shown = "lost_ms_per_step, evidence, contains(advice, 'shapes')"
    assert query(f"SELECT {shown} FROM bottlenecks WHERE kind = 'compile'") == found


@pytest.mark.parametrize(
    ("shapes", "category", "costs", "found"),
    [
        ("bf16[8,128]{1,0:T(8,128)}", "convolution", {}, []),
        ("bf16[8,32]{1,0:T(8,128)}", "convolution", {}, [("padding", 75)]),
        ("f32[8,128]{1,0:T(8,128)}", "convolution", {}, [("precision", 50)]),
        ("f32[8,32]{1,0:T(8,128)}", "convolution", {"bytes_accessed": 9 * 10**7}, [("padding", 75)]),
        ("f32[8]", "loop fusion", {"bytes_accessed": 9 * 10**7}, [("memory_bound", 50)]),
        ("bf16[8]", "loop fusion", {"bytes_accessed": 9 * 10**7}, []),
        ("f32[8]", "loop fusion", {"bytes_accessed": 10**7}, []),
        ("bf16[8]", "copy-done", {}, [("copies", 100)]),
    ],
)
@pytest.mark.sampled(3)
def test_an_op_on_a_tpu_counts_for_one_kind(analyse, shapes, category, costs, found):
    trace, text = Trace(), f"%op = {shapes} op({shapes} %a, {shapes} %b)"
    core = trace.tpu(peak_teraflops_per_second=100.0, peak_hbm_bw_gigabytes_per_second=1000.0)
    core.kind(text, display="op", hlo_category=category, **costs)
    core.event("Steps", "1", 0, 100), core.event("XLA Ops", text, 0, 100)
    assert analyse(trace)(FOUND) == found


@pytest.mark.parametrize(
    ("size", "fragmentation", "advice"), [(850, 0.0, ["will not fit"]), (650, 0.8, ["may fail"]), (650, 0.1, [])]
)
def test_memory_that_is_nearly_full_or_fragmented(analyse, size, fragmentation, advice):
    trace = allocations(Trace(), [("main", 1, 1, size, "big")], fragmentation=fragmentation)
    found = "SELECT regexp_extract(advice, 'will not fit|may fail') FROM bottlenecks WHERE op_name = 'big'"
    assert [text for (text,) in analyse(trace)(found)] == advice


def test_a_threshold_can_be_changed(example_lake):
    query = "SELECT run FROM bottlenecks WHERE kind = 'input' UNION ALL SELECT run FROM overview WHERE input_bound"
    database = connect(example_lake, views=["bottlenecks", "overview"])
    database.execute("UPDATE thresholds SET input = 0.5")
    assert database.execute(query).fetchall() == [("tf-input-bound-map",)] * 2
    assert ask(example_lake, f"UPDATE thresholds SET input = 0.5; {query}") == [("tf-input-bound-map",)] * 2
