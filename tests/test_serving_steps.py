"""The steps of servers, and what their marks say."""

import pytest
from servers import engine, generation, vllm_mark
from traces import Trace

from podlake.transforms.decode import decode_dump
from podlake.transforms.normalize import normalize
from podlake.transforms.vocabulary.serving import batch_of


def steps_of(trace):
    return normalize(decode_dump(bytes(trace))).steps


def spans_of(steps):
    return [(start / 1e6, end / 1e6) for start, end in zip(steps.spans[0].start, steps.spans[0].end, strict=True)]


@pytest.mark.parametrize(
    ("mark", "batch"),
    [
        ("execute_context_2(90)_generation_3(3)", ("mixed", 5, 93, 3, 3, None)),
        ("execute_4_context_0(sq0sk0sqsq0sqsk0)_generation_4(sq4sk70sqsq4sqsk70)", ("decode", 4, 4, 4, 4, 70)),
        ("execute_context_0(0)_generation_0(0)", None),
        ("execute_model: 8 reqs, 6 toks", ("decode", 6, 6, 6, 6, None)),
        ("execute_model: 0 reqs, 600 toks", ("prefill", None, 600, 0, 0, None)),
        ("execute_model: 3 reqs, 600 toks", ("mixed", None, 600, None, None, None)),
        ("execute_model: 3 reqs, 0 toks", None),
        ("step[DECODE bs=6 g_sq=6 g_sk=900]", ("decode", 6, 6, 6, 6, 900)),
        ("step[EXTEND bs=2 toks=70]", ("prefill", 2, 70, 0, 0, None)),
        ("step[MIXED bs=3 c=1 g=2 c_sq=50 c_sk=50 g_sq=2 g_sk=30]", ("mixed", 3, 52, 2, 2, 80)),
        ("step[TARGET_VERIFY bs=4]", ("decode", 4, None, 4, None, None)),
        ("step[IDLE bs=0]", None),
    ],
)
def test_what_a_mark_says(mark, batch):
    assert batch_of(mark) == batch


def test_a_step_holds_its_sampler_and_no_wait_for_requests():
    trace = engine((vllm_mark(1, 9), 50, 2), ("step[DECODE bs=1]", 20, 900), (vllm_mark(1, 7), 40, 0))
    trace.step(3, 0, 2000).mark(vllm_mark(), 500, 510).op("aten::copy_", 995, 999)
    steps = steps_of(trace)
    assert steps.names == ["prefill", "decode", "prefill"]
    assert spans_of(steps) == [(0, 65), (67, 102), (995, 1057)]


def test_a_job_that_trains_keeps_its_own_steps():
    trace = engine((vllm_mark(1, 9), 50, 2), (vllm_mark(running=1), 20, 0))
    assert steps_of(trace.step(3, 0, 300).mark("Optimizer.step#SGD.step", 200, 250)).names == ["ProfilerStep"]


@pytest.mark.parametrize(
    ("trace", "batches"),
    [
        (generation(5, 1, 1, 4, 1), [("prefill", 10), ("decode", 2), ("decode", 2), ("prefill", 8), ("decode", 2)]),
        (generation(5, 6, 7, stops=False), [("prefill", 10), ("decode", 2), ("decode", 2)]),
        (generation(1, 1, 1), [("decode", 2)] * 3),
        (generation(5, 1, 1, has_shapes=False), [("prefill", None), ("decode", None), ("decode", None)]),
    ],
)
def test_each_pass_of_a_generation_is_a_step(trace, batches):
    steps = steps_of(trace.mark("generate", 0, 2000))
    assert [(batch.phase, batch.tokens) for batch in steps.passes.batches] == batches
    assert len(steps.names) == len(batches)


@pytest.mark.parametrize("lengths", [(5, 5, 5, 5), (1, 1, 1, 1)])
@pytest.mark.parametrize("has_shapes", [True, False])
def test_a_classifier_generates_nothing(lengths, has_shapes):
    assert steps_of(generation(*lengths, has_shapes=has_shapes, stops=False)).passes is None


def test_a_tpu_runs_the_steps_in_turn_where_no_link_says_so():
    trace = Trace()
    trace.host.event("main", "execute_model: 0 reqs, 64 toks", 10, 20)
    trace.host.event("main", "execute_model: 1 reqs, 1 toks", 30, 40)
    core = trace.plane("/device:TPU:0")
    runs = [("step(1)", 0, 25), ("sample(3)", 25, 26), ("step(2)", 26, 90), ("sample(3)", 90, 92), ("step(1)", 92, 120)]
    for name, start, end in runs:
        core.event("XLA Modules", f"jit_{name}", start, end)
        core.event("XLA Ops", "fusion.1", start, end)
    steps = steps_of(trace)
    assert steps.names == ["prefill", "decode"]
    assert spans_of(steps) == [(26, 92), (92, 120)]
