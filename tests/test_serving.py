"""The figures of servers, and comparisons between them."""

import pytest
from conftest import ask
from servers import engine, generation, tpu_engine, vllm_mark
from traces import Trace, write

from podlake.cli.main import main
from podlake.pipelines import ingest

PREFILL, DECODE = "step[EXTEND bs={} toks={}]", "step[DECODE bs={}]"
US = "round(1e3 * COLUMNS('_ms$'), 6)"


def mix(prefills, decodes, slowness=1, size=8, began_s=0):
    turns = [(vllm_mark(1, 1000 * size), 985, 0)] * prefills
    turns += [(vllm_mark(running=size), 100 * slowness - 15, 0)] * decodes
    return engine(*turns, began_s=began_s)


def jax_server():
    trace = Trace()
    for at, name, length in ((0, "prefill", 40), (50, "decode", 10), (65, "decode", 10)):
        trace.host.event("main", f"PjitFunction({name})", at, at + 1)
        trace.tpu().event("XLA Modules", f"jit_{name}(1)", at, at + length)
        trace.tpu().op("fusion.1", at, at + length, "loop fusion")
    return trace


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    turns = [(PREFILL.format(3, 300), 85, 5), (DECODE.format(3), 25, 5), (PREFILL.format(1, 100), 35, 5)]
    stalled = engine(*turns, (DECODE.format(4), 25, 0))
    files = {
        "stalled/a.pt.trace.json": stalled,
        "replicas/a.pt.trace.json": mix(0, 3),
        "replicas/b.pt.trace.json": mix(0, 3),
        "generation/a.pt.trace.json": generation(60, 1, 1, 1),
        "tpu/a.xplane.pb": tpu_engine(),
        "jax/a.xplane.pb": jax_server(),
        "load/plugins/profile/2026_03_01_10_00_00/a.pt.trace.json": mix(1, 8),
        "load/plugins/profile/2026_03_02_10_00_00/a.pt.trace.json": mix(4, 4, began_s=100),
        "load/plugins/profile/2026_03_03_10_00_00/a.pt.trace.json": mix(0, 6, slowness=1.5, began_s=200),
        "load/plugins/profile/2026_03_04_10_00_00/a.pt.trace.json": mix(0, 6, slowness=3, size=64, began_s=300),
    }
    folder = tmp_path_factory.mktemp("serving")
    ingest(write(folder / "logs", files), folder / "lake")
    assert ask(folder / "lake", "SELECT message FROM problems WHERE code = 'internal_error'") == []
    return folder / "lake"


def test_each_step_has_its_batch_and_its_times(lake):
    steps = "SELECT step, phase, requests, tokens, wall_ms, device_ms, gap_ms, stall_ms FROM serving_steps"
    assert ask(lake, f"SELECT phase, requests, tokens, {US} FROM ({steps}) ORDER BY step", "stalled") == [
        ("prefill", 3, 300, 100, 90, None, 0),
        ("decode", 3, 3, 45, 30, 5, 0),
        ("prefill", 1, 100, 50, 40, None, 0),
        ("decode", 4, 4, 45, 30, 5, 55),
    ]


def test_a_request_that_waits_for_a_prefill_gets_its_token_later(lake):
    """Three requests wait 45 and then 100, and the fourth waits 45."""
    times = "SELECT token_ms, p50_token_ms, p90_token_ms FROM serving_summary"
    assert ask(lake, f"SELECT {US} FROM ({times})", "stalled") == [(round(480 / 7, 6), 45, 100)]
    rates = "SELECT round(prefill_tokens_per_s), round(decode_tokens_per_s), max_requests FROM serving_summary"
    assert ask(lake, rates, "stalled") == [(round(400 / 150e-6), round(7 / 90e-6), 4)]


def test_kernels_go_by_phase(lake):
    found = ask(lake, "SELECT phase, self_us, calls FROM serving_kernels WHERE rank = 1 ORDER BY phase", "stalled")
    assert found == [("decode", 50, 2), ("prefill", 120, 2)]


def test_replicas_are_engines_of_their_own(lake):
    assert ask(lake, "SELECT count(*), max(hosts) FROM serving_steps", "replicas") == [(6, 1)]
    assert ask(lake, "SELECT round(decode_tokens_per_s) FROM serving_summary", "replicas") == [(80_000,)]
    assert ask(lake, "SELECT round(tokens_per_s) FROM throughput", "replicas") == [(160_000,)]


def test_a_prefill_is_no_warm_up(lake):
    assert ask(lake, "SELECT steps, warmup_steps FROM overview", "generation") == [(4, 0)]
    assert ask(lake, "SELECT phase, steps, roof FROM serving_phases ORDER BY 1", "generation") == [
        ("decode", 3, "memory"),
        ("prefill", 1, "compute"),
    ]


def test_decode_is_held_against_the_bandwidth_and_prefill_against_compute(lake):
    found = ask(lake, "SELECT phase, roof_fraction, gap_ms FROM serving_phases ORDER BY phase", "tpu")
    assert found == [("decode", 0.5, 0.004), ("prefill", 0.64, None)]


def test_programs_that_are_named_for_the_phases_are_passes(lake):
    steps = "SELECT step, phase, wall_ms, gap_ms FROM serving_steps"
    found = ask(lake, f"SELECT phase, {US} FROM ({steps}) ORDER BY step", "jax")
    assert found == [("prefill", 40, None), ("decode", 20, 10), ("decode", 15, 5)]


def test_another_mix_of_requests_is_no_regression_and_a_slower_decode_is(lake):
    trend = "SELECT change_fraction > 0, is_regression, round(throughput_change_fraction, 3) FROM trends"
    assert ask(lake, f"{trend} WHERE position > 1 ORDER BY position", "load") == [
        (True, False, 0),
        (False, True, -0.333),
        (True, False, None),
    ]


@pytest.mark.parametrize(
    ("day", "code", "said"),
    [(2, 0, "The mix of requests differs"), (3, 1, "33.3% lower"), (4, 2, "no batch of the same phase and size")],
)
def test_the_gate_compares_like_batches(lake, capsys, day, code, said):
    sides = ["load", "load", "--base-capture", "2026_03_01_10_00_00", "--new-capture", f"2026_03_0{day}_10_00_00"]
    assert main(["diff", *sides, "--fail-above", "5", "--lake", str(lake)]) == code
    assert said in " ".join(capsys.readouterr().out.split())


def test_the_summary_has_the_latency_and_the_kernels(lake, capsys):
    assert main(["show", "--run", "stalled", "--lake", str(lake)]) == 0
    said = " ".join(capsys.readouterr().out.split())
    assert "An output token takes 68.6 µs (median 45.0 µs, p99 100 µs)." in said
    assert "ampere_fp16_s16816gemm 89.5%" in said
    assert "label the run" not in said
