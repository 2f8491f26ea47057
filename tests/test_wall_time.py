"""Wall time per step, and its phases, in loops as people write them."""

import random

import pytest
from conftest import ask
from loops import FORWARD, GRADIENTS, UPDATE, Loop, every, run
from traces import Trace

from podlake.transforms.tools import TOOLS

PACE = "SELECT steps, warmup_steps, round(steady_period_ms, 2) FROM overview"
PHASES = "SELECT phase, round(ms_per_step, 2) FROM wall_time WHERE ms_per_step > 0.01 ORDER BY 1"
STEPS = "SELECT DISTINCT round(step_ms, 2) FROM steps"

everywhere = pytest.mark.parametrize(("on", "marked"), [("cpu", True), ("cpu", False), ("gpu", True), ("gpu", False)])


@everywhere
def test_work_that_is_dispatched_ahead_belongs_to_its_step(analyse, on, marked):
    query = analyse(run(on, marked=marked, waits=False))
    assert (query(PACE), query(STEPS), query(PHASES)) == ([(10, 0, 10)], [(10,)], [("compute", 10)])


@pytest.mark.parametrize("on", ["cpu", "gpu"])
def test_work_that_was_queued_before_the_recording_belongs_to_no_step(analyse, on):
    loop = Loop(on)
    for _ in range(3):
        loop.dispatch("train_step", 10, recorded=False)
    for number in range(5):
        with loop.step(number):
            loop.dispatch("train_step", 10)
    query = analyse(loop)
    assert (query(PACE), query(STEPS)) == ([(5, 0, 10)], [(10,)])


@everywhere
@pytest.mark.parametrize("first", [0, 4])
@pytest.mark.sampled(2)
def test_a_stall_counts_wherever_in_the_recording_it_falls(analyse, on, marked, first):
    def save(loop, number):
        if number % 5 == first:
            loop.call("$run.py:5 keep", "$_pickle dump", ms=50)

    query = analyse(run(on, marked=marked, after=save))
    assert (query(PACE), query(PHASES)) == ([(10, 0, 20)], [("checkpoint", 10), ("compute", 10)])
    between = "SELECT round(between_steps_ms_per_step, 2) FROM wall_time WHERE phase = 'checkpoint'"
    assert query(between) == [(10,)]
    outliers = "SELECT step, phase, round(extra_ms), function, library_call FROM outlier_steps ORDER BY 1"
    assert query(outliers) == [(step, "checkpoint", 50, "keep", "pickle.dump") for step in (first, first + 5)]


def test_what_the_recording_holds_around_the_loop_is_left_out(analyse):
    def set_up(loop, number):
        if number == 0:
            loop.call("$run.py:1 build_model", ms=500)

    loop = run(before=set_up, after=every(1, "$run.py:9 report", ms=5))
    loop.call("$run.py:20 upload_model", ms=300)
    assert analyse(loop)(PACE) == [(10, 0, 15)]


def test_a_first_step_whose_gap_was_not_recorded_is_left_out(analyse):
    loop = run(steps=4, before=lambda loop, number: loop.call("$data.py:3 __next__", ms=30) if number else None)
    assert analyse(loop)(PACE) == [(4, 0, 40)]


@pytest.mark.parametrize(
    ("extra", "pace"),
    [
        ({0: ("backend_compile", 200)}, (10, 1, 10)),
        ({0: ("backend_compile", 200), 1: ("$run.py:3 tune", 40)}, (10, 2, 10)),
        ({3: ("backend_compile", 200)}, (10, 0, 30)),
        (dict.fromkeys(range(10), ("backend_compile", 20)), (10, 0, 30)),
        ({0: ("$_pickle dump", 200)}, (10, 0, 30)),
    ],
)
def test_only_leading_steps_that_compile_or_settle_are_warm_up(analyse, extra, pace):
    loop = Loop()
    for number in range(10):
        with loop.step(number):
            if number in extra:
                loop.call(extra[number][0], ms=extra[number][1])
            loop.dispatch("train_step", 10)
            loop.wait()
    assert analyse(loop)(PACE) == [pace]


@pytest.mark.parametrize("cut", [0, 2])
def test_microbatches_and_their_update_are_one_step(analyse, cut):
    loop = Loop()
    for number in range(cut, 24):
        loop.dispatch("gradients", 5, GRADIENTS)
        if number % 4 == 3:
            loop.dispatch("apply", 2, UPDATE)
    assert analyse(loop)(PACE) == [(6 - (cut > 0), 0, 22)]


def test_an_occasional_program_beside_a_whole_step_makes_no_cycle(analyse):
    loop = run(
        marked=False, steps=20, after=lambda loop, n: loop.dispatch("average", 5, UPDATE) if n % 5 == 2 else None
    )
    assert analyse(loop)(PACE) == [(20, 0, 11)]


@everywhere
@pytest.mark.parametrize("waits", [False, True])
@pytest.mark.sampled(2)
def test_evaluation_batches_are_no_steps_however_many_they_are(analyse, on, marked, waits):
    def score(loop, number):
        for _ in range(30 * (number % 5 == 2)):
            loop.dispatch("score", 4, FORWARD)
            loop.wait() if waits else None

    query = analyse(run(on, marked=marked, after=score, waits=waits))
    assert (query(PACE), query(PHASES)) == ([(10, 0, 34)], [("compute", 10), ("eval", 24)])


def test_the_markers_of_evaluation_are_no_steps(analyse):
    def score(loop, number):
        for batch in range(3 * (number == 4)):
            with loop.step(batch, "test"):
                loop.dispatch("f", 10, FORWARD)
                loop.wait()

    assert analyse(run(after=score))(PACE) == [(10, 0, 13)]


def tpu_programs(*programs):
    trace, at = Trace(), 0
    for name, length in programs:
        trace.tpu().event("XLA Modules", name, at, at + length)
        trace.tpu().op(f"fusion.{name}", at, at := at + length, "convolution")
    return trace


def test_a_graph_that_is_renamed_is_still_the_step_and_a_tiny_namesake_is_not(analyse):
    sizes = [4100, 4230, 4230, 4302, 4302, 4302]
    graphs = [((f"SyncTensorsGraph.{size}({size})", 9000), ("SyncTensorsGraph.7(7)", 0.01)) for size in sizes]
    assert analyse(tpu_programs(*sum(graphs, ())))(PACE) == [(6, 0, 9)]


def test_a_device_clock_that_runs_early_erases_no_compute(analyse):
    trace = Trace()
    for number in range(5):
        trace.step(number, at := 5000 + 2000 * number, at + 600)
        trace.launch(at + 10, "half_gemm", at - 650, at - 150)
    assert analyse(trace)("SELECT device_compute_ms, steady_period_ms FROM overview") == [(0.5, 2)]


def test_a_stray_op_does_not_stretch_its_step(analyse):
    trace = Trace()
    for number in range(4):
        trace.step(number, at := 1000 * number, at + 1000).launch(at + 1, "half_gemm", at + 2, at + 1000)
    trace.launch(3005, "write_summary", 90_000, 90_001)
    assert analyse(trace)("SELECT step_max_ms, steady_period_ms FROM overview") == [(1, 1)]


def test_a_group_id_ties_another_thread_to_the_step_where_there_are_no_links(analyse):
    trace = Trace()
    for number in range(2):
        trace.step(number, at := 100 * number, at + 100)
        trace.host.event("fetch", "IteratorGetNextOp::DoCompute", at + 5, at + 45, group_id=number)
    assert analyse(trace)("SELECT input_ms, input_bound FROM overview") == [(0.04, True)]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.sampled(3)
def test_the_phases_add_up_to_the_period_and_the_periods_leave_no_gap(analyse, seed):
    rng = random.Random(seed)
    calls = [
        ("$d.py:1 __next__",),
        ("$gc collect",),
        ("$a.py:2 f", "$_pickle dump"),
        ("$a.py:9 g",),
        ("backend_compile",),
    ]

    def anything(loop, _):
        for names in rng.sample(calls, rng.randrange(3)):
            loop.call(*names, ms=rng.uniform(0, 20))
        loop.now += rng.uniform(0, 3)

    on, marked, waits = rng.choice(["cpu", "gpu"]), rng.random() < 0.5, rng.random() < 0.5
    query = analyse(run(on, 12, marked, anything, anything, waits=waits))
    assert query("SELECT sum(ms_per_step) FROM wall_time") == query("SELECT steady_period_ms FROM overview")
    follows = "start_ps + period_ps = lead(start_ps) OVER (ORDER BY step_index)"
    assert query(f"SELECT DISTINCT {follows} FROM podlake_step_periods ORDER BY 1") == [(True,), (None,)]


@pytest.mark.parametrize("lake", ["sample_lake", "shared_lake"])
def test_the_phases_of_every_capture_add_up(request, lake):
    sums = "SELECT run, capture, sum(ms_per_step) AS ms, min(ms_per_step) AS least FROM wall_time GROUP BY ALL"
    wrong = "abs(ms / steady_period_ms - 1) > 1e-6 OR least < 0 OR (ms IS NULL AND steps > 0)"
    query = f"SELECT run FROM overview LEFT JOIN ({sums}) USING (run, capture) WHERE {wrong}"
    assert ask(request.getfixturevalue(lake), query) == []


def test_a_lake_without_the_tool_has_no_wall_time_and_is_not_called_healthy(analyse):
    query = analyse(run(before=every(1, "$data.py:2 next_batch", ms=30)), tools=TOOLS[:12])
    assert query("SELECT steps, steady_period_ms, verdict FROM fleet") == [(10, None, "cannot_tell")]
