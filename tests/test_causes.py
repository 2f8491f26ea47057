"""What podlake says that steps wait for, what it advises, and when it cannot tell."""

import json

import pytest
from conftest import ask
from loops import Loop, every, run
from pods import even, job
from traces import Trace, steady, write

from podlake.cli.main import main
from podlake.pipelines import ingest

FIRST = "SELECT kind, round(lost_ms_per_step, 1), evidence FROM bottlenecks ORDER BY rank"
SLEEP = "$time sleep"


@pytest.mark.parametrize(
    ("calls", "kind", "named"),
    [
        (
            ["$a.py:1 f", "$a.py:7 g", "$_npyio_impl.py:6 savez", "$zipfile.py:1 write"],
            "checkpoint",
            "g (a.py:7, called by f), in its call of savez",
        ),
        (
            ["$a.py:1 f", "$async_checkpointer.py:7 wait_until_finished", "$<unknown> acquire"],
            "checkpoint",
            "f (a.py:1), in its call of wait_until_finished",
        ),
        (["$a.py:1 f", "$gc collect"], "gc", "f (a.py:1), in its call of gc.collect"),
        (["$a.py:1 f", SLEEP], "host", "f (a.py:1)"),
        (["$a.py:1 f", "$builtins next", "$a.py:4 rows", SLEEP], "input", "rows (a.py:4, called by f)"),
        (["$py_dataset_adapter.py:2 _finite_generator", "$a.py:3 __getitem__", SLEEP], "input", "__getitem__ (a.py:3)"),
        (["$contextlib.py:1 __enter__", "$builtins next", "$a.py:3 timer", SLEEP], "host", "timer (a.py:3)"),
        (["upload"], "host", "upload"),
    ],
)
@pytest.mark.sampled(3)
def test_code_goes_by_what_it_calls_and_the_users_function_is_named(analyse, calls, kind, named):
    ((found, lost, evidence),) = analyse(run(after=every(2, *calls, ms=40)))(FIRST)
    assert (found, lost, evidence.endswith(f" {named}.")) == (kind, 20, True), evidence


@pytest.mark.parametrize("marked", [False, True])
def test_a_generator_is_told_from_a_logger_by_its_place_in_the_loop(analyse, marked):
    loop = run(marked=marked, before=every(1, "$a.py:1 f", SLEEP, ms=30), after=every(1, "$a.py:5 g", SLEEP, ms=20))
    found = "SELECT kind, round(lost_ms_per_step), source_line FROM bottlenecks ORDER BY rank"
    assert analyse(loop)(found) == [("input", 30, "a.py:1"), ("host", 20, "a.py:5")]


def test_a_hook_that_logs_and_sometimes_saves_is_divided(analyse):
    def hook(loop, number):
        with loop.frame("$a.py:1 hook"):
            loop.call("$a.py:5 send", SLEEP, ms=10)
            if number % 5 == 4:
                loop.call("$_pickle dump", ms=1)
                loop.call(SLEEP, ms=99)  # The storage is slow.

    found = "SELECT kind, round(lost_ms_per_step) FROM bottlenecks ORDER BY rank"
    assert analyse(run(after=hook))(found) == [("checkpoint", 20), ("host", 10)]


@pytest.mark.parametrize("on", ["cpu", "gpu"])
def test_a_loader_behind_running_compute_costs_nothing(analyse, on):
    query = analyse(run(on, waits=False, before=every(1, "$data.py:2 next_batch", ms=8), steps=30))
    assert query("SELECT verdict, input_bound FROM fleet JOIN overview USING (run)") == [("healthy", False)]


def test_a_wait_for_a_queue_is_followed_to_the_thread_that_fills_it(analyse):
    def take(loop, _):
        loop.trace.host.event("filler", "$a.py:8 decode", 1000 * loop.now, 1000 * (loop.now + 29.9))
        loop.call("$queue.py:154 get", "$threading.py:295 wait", "$<unknown> acquire", ms=30)

    loop = run(before=take)
    loop.trace.host.event("filler", "$a.py:2 fill", 0, 1000 * loop.now)
    ((evidence, advice),) = analyse(loop)("SELECT evidence, advice FROM bottlenecks")
    assert evidence == "Steps wait for input, most of all for decode (a.py:8, on another thread)."
    assert "already runs in the background" in advice


def test_the_copies_of_a_checkpoint_are_part_of_it(analyse):
    def save(loop, number):
        if number == 4:
            with loop.frame("$checkpoint_manager.py:1200 save"):
                loop._event("cuMemcpyDtoHAsync", loop.now + 1, loop.now + 2, correlation_id=999)
                loop.trace.gpu().event(
                    "Stream #2", "MemcpyD2H", 1000 * loop.now + 2000, 1000 * loop.now + 62000, correlation_id=999
                )
                loop.now += 100

    assert [row[:2] for row in analyse(run("gpu", after=save))(FIRST)] == [("checkpoint", 10)]


def test_jax_that_runs_op_by_op_is_eager(analyse):
    loop = Loop()
    for name in ["matmul", "tanh", "add", "multiply", "add", "_mean", "matmul", "subtract", "sqrt"] * 6:
        loop.dispatch(name, 0.2, [f"jit({name})/{name}"])
        loop.now += 0.9  # Within Python's pause between two ops.
    found = "SELECT kind, contains(advice, 'jax.jit'), o.steps FROM bottlenecks JOIN overview AS o USING (run)"
    assert analyse(loop)(found) == [("eager", True, 6)]


def test_without_pythons_tracer_the_advice_is_to_switch_it_on(analyse):
    def unrecorded(loop, _):
        loop.now = loop.free + 30

    ((kind, advice),) = analyse(run(waits=False, after=unrecorded))("SELECT kind, advice FROM bottlenecks")
    assert (kind, "python_tracer_level" in advice) == ("host", True)


def test_no_job_is_told_the_options_of_another_framework(shared_lake):
    foreign = """CASE
        WHEN NOT uses_keras AND regexp_matches(advice, 'steps_per_execution|validation_freq|PyDataset') THEN true
        WHEN framework IS DISTINCT FROM 'tensorflow' AND regexp_matches(advice, 'tf\\.|TF_|mixed_|jit_c') THEN true
        WHEN framework IS DISTINCT FROM 'jax' AND regexp_matches(advice, 'jax\\.|Orbax') THEN true
        ELSE has_private_gpu_threads AND contains(advice, 'gpu_private')
    END"""
    joined = "FROM bottlenecks JOIN podlake_setups USING (run, capture)"
    assert ask(shared_lake, f"SELECT DISTINCT run, advice {joined} WHERE {foreign}") == []
    assert ask(shared_lake, f"SELECT count(DISTINCT framework) {joined}")[0][0] >= 2


@pytest.mark.parametrize(("thread", "is_advised"), [("tf_Compute", True), ("tf_gpu_private_0", False)])
def test_advice_that_is_followed_already_is_not_given(analyse, thread, is_advised):
    trace = Trace()
    for number in range(3):
        trace.step(number, at := 100 * number, at + 100).launch(at + 40, "half_add", at + 41, at + 100)
        trace.host.event("main", "ExecutorState::Process", at, at + 41)
    trace.host.event(thread, "idle", 0, 1)
    assert analyse(trace)("SELECT kind, contains(advice, 'gpu_private') FROM bottlenecks") == [("launch", is_advised)]


@pytest.mark.parametrize(("capability", "found"), [(6, []), (7, [("precision",)])])
def test_a_card_without_tensor_cores_is_not_told_to_use_them(analyse, capability, found):
    trace = Trace()
    trace.gpu(compute_cap_major=capability)
    trace.step(0, 0, 100).launch(0, "sgemm", 0, 100, tf_op="m:MatMul")
    assert analyse(trace)("SELECT kind FROM bottlenecks") == found


def test_an_iterator_is_a_bottleneck_only_if_steps_wait_for_it(analyse):
    trace = run().trace
    trace.host.event("other", "Iterator::Root", 0, 90, id=1)
    trace.host.event("other", "Iterator::Root::ParallelMapV2", 1, 89, id=2, parent_id=1)
    shown = "SELECT iterator, advice, slowest_iterator FROM tf_data_bottlenecks"
    assert analyse(trace)(shown) == [(None, None, "ParallelMapV2")]


def test_healthy_is_told_from_cannot_tell(tmp_path, capsys):
    untraced, stepless = steady(steps=5), Trace()
    untraced.gpu(), stepless.host.event("main", "work", 0, 5)
    runs = {"fine": run(), "once": run(steps=1), "stepless": stepless, "untraced": untraced}
    ingest(write(tmp_path / "logs", {f"{name}/w.xplane.pb": trace for name, trace in runs.items()}), tmp_path / "lake")
    assert ask(tmp_path / "lake", "SELECT run, verdict, verdict_reason[:14] FROM fleet ORDER BY 1") == [
        ("fine", "healthy", "Nothing stands"),
        ("once", "healthy", "Nothing stands"),
        ("stepless", "cannot_tell", "No steps were "),
        ("untraced", "cannot_tell", "No device reco"),
    ]
    for name, said, unsaid in (("fine", "Healthy", "Cannot tell"), ("untraced", "No device recorded", "Healthy")):
        main(["show", "--run", name, "--lake", str(tmp_path / "lake")])
        out = capsys.readouterr().out
        assert (said in out, unsaid in out) == (True, False)


def test_one_step_makes_no_straggler_persistent(analyse):
    query = analyse(*job([even(3, h1={"compute": 200})]))
    assert query("SELECT host, pattern FROM stragglers") == [("h1", "one_step")]
    assert query("SELECT evidence FROM bottlenecks")[0][0].endswith("This rests on only one step.")


@pytest.fixture(scope="module")
def gate(tmp_path_factory):
    def jittery(seed, hiccup=0):
        return lambda loop, n: loop.call("$a.py:1 f", ms=(n * seed % 7) / 4 + hiccup * (n == 6))

    work = tmp_path_factory.mktemp("gate")
    runs = {
        "base": [run(steps=20, after=jittery(3))],
        "again": [run(steps=20, after=jittery(5, hiccup=25))],
        "stalls": [run(steps=20, after=every(10, "$a.py:9 upload", ms=800))],
        "once": [run(steps=20, after=lambda loop, n: loop.call("$a.py:9 upload", ms=1600 * (n == 6)))],
        "pod": job([even(4)] * 5),
        "starved": job([even(4, h2={"input": 50})] * 5),
    }
    files = {f"{name}/h{host}.xplane.pb": trace for name, traces in runs.items() for host, trace in enumerate(traces)}
    ingest(write(work / "logs", files), work / "lake")
    return lambda *words: main(["diff", *words, "--lake", str(work / "lake")])


@pytest.mark.parametrize(
    ("runs", "status"), [("base again", 0), ("base stalls", 1), ("base once", 1), ("stalls base", 0)]
)
def test_the_gate_goes_by_wall_time_and_no_stall_excuses_itself(gate, runs, status):
    assert gate(*runs.split(), "--fail-above", "5") == status


def test_a_diff_names_the_phase_or_the_host_before_the_ops(gate, capsys):
    gate("base", "stalls")
    assert "What changed most is host work, by +79.2 ms a step, in upload (a.py:9)." in " ".join(
        capsys.readouterr().out.split()
    )
    gate("pod", "starved")
    out = " ".join(capsys.readouterr().out.split())
    assert out.index("What changed most is input on h2, by +50.0 µs") < out.index("op on the")
    gate("pod", "starved", "--format", "json")
    assert json.loads(capsys.readouterr().out)["phases"][0]["host"] == "h2"


def test_a_step_that_the_copy_of_its_batch_sets_off_is_still_compute(analyse):
    loop = Loop()
    for number in range(6):
        with loop.frame("$api.py:1 device_put", _pt=0, _p=number + 1):
            loop.now += 0.01
        loop.dispatch("train_step", 10)
        start, end = 1000 * (loop.free - 10), 1000 * loop.free
        loop.trace.host.event("tf_XLAEigen", "task", start - 1e-3, end + 1e-3, _ct=0, _c=number + 1)
        loop.wait()
    assert analyse(loop)("SELECT phase FROM wall_time WHERE period_fraction > 0.01") == [("compute",)]


def test_starting_the_iterator_anew_in_each_epoch_is_input(analyse):
    def restart(loop, number):
        if number % 5 == 4:
            loop.call("EagerExecute", "EagerLocalExecute: MakeIterator", ms=10)
            loop.call("TFE_DeleteTensorHandle", ms=90)

    found = "SELECT kind, round(lost_ms_per_step), op_name, contains(advice, 'repeat()') FROM bottlenecks"
    assert analyse(run(after=restart))(found) == [("input", 20, "MakeIterator", True)]
