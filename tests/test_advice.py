"""Advice fits what a job is and does, and findings name what to change. The traces are simulated, in microseconds."""

import pytest
from conftest import ask, prepared, rows
from kineto import AUTOGRAD, NCCL, Kineto, inputs, job_of
from loops import Loop
from ranks import lake_of

from podlake.lake import PodlakeError
from podlake.pipelines import whatif

HOOK = "autograd::engine::evaluate_function: torch::autograd::AccumulateGrad"
ROOTS = {
    "ddp": "DistributedDataParallel.forward",
    "fsdp1": "FullyShardedDataParallel._root_pre_forward",
    "fsdp2": "FSDP::root_pre_forward",
}
AROUND = {"ddp": HOOK, "fsdp1": "FullyShardedDataParallel._post_backward_hook", "fsdp2": "FSDP::post_backward_reduce"}


def rank_of(rank=0, ranks=2, description="default_pg"):
    job = job_of(rank, ranks, default=("cuda:nccl", list(range(ranks))))
    job["pg_config"][0]["pg_desc"] = description
    return Kineto(distributedInfo=job)


def exchange(trace, at, start, end, around=None, kind="allreduce", dtype="Float", tid=11, kernel=NCCL):
    """A collective of a million elements that is called from `at` to 10 later."""
    told = {"Collective name": kind, "In msg nelems": 10**6, "dtype": dtype, "Process Group Name": "default"}
    if around:
        trace.op(around, at, at + 10, tid=tid)
    trace.op(f"c10d::{kind}_", at + 1, at + 9, tid=tid).op("record_param_comms", at + 2, at + 8, told, tid)
    return trace.launch(at + 3, kernel, start, end, tid=tid)


def gradients(wrapper, synced=(True,), dtype="Float"):
    """Each microbatch computes for 1 ms, and then exchanges its gradients for 1 ms if it is `synced`."""
    trace, at = rank_of(), 0
    for step in range(3):
        began = at
        for is_synced in synced:
            trace.mark(ROOTS[wrapper], at + 1, at + 3).work("aten::mm", at + 5, at + 10, at + 500)
            trace.op("autograd::engine::evaluate_function: MmBackward0", at + 19, at + 24, tid=AUTOGRAD)
            trace.work("aten::mm", at + 20, at + 500, at + 1000, tid=AUTOGRAD)
            if is_synced:
                kind = "allreduce" if wrapper == "ddp" else "reduce_scatter"
                exchange(trace, at + 30, at + 1000, at + 2000, AROUND[wrapper], kind, dtype, AUTOGRAD)
            at += 1000 + 1000 * is_synced
        trace.mark("Optimizer.step#AdamW.step", at - 100, at - 90).step(step, began, at)
    return trace


def layers(around=None, description="default_pg", trains=True, kind="allreduce"):
    """Three layers each compute for 0.5 ms, and then exchange their result for as long."""
    trace = rank_of(description=description)
    for step in range(3):
        at = 3000 * step
        for layer in range(3):
            start = at + 1000 * layer
            trace.work("aten::mm", at + 20 * layer + 1, start + 5, start + 500)
            exchange(trace, at + 20 * layer + 5, start + 500, start + 1000, around, kind)
        if trains:
            trace.op("MmBackward0", at + 100, at + 110, tid=AUTOGRAD)
        trace.step(step, at, at + 3000)
    return trace


def launches(optimizer=None, op="aten::add_"):
    """The host takes 20 to launch each kernel of 2."""
    trace = Kineto()
    for step in range(3):
        for at in range(200 * step, 200 * step + 180, 20):
            trace.op("aten::mm", at, at + 19).launch(at + 15, "ampere_fp16_s16816gemm", at + 17, at + 19)
        if optimizer:
            trace.mark(f"Optimizer.step#{optimizer}.step", at + 20, at + 39).work(op, at + 21, at + 25, at + 27)
        trace.step(step, 200 * step, 200 * step + 200)
    return trace


def pod(pauses=lambda step: (0, 0), work=(1000, 1000), recorded=2, ranks=2, **how):
    """Ranks save for `pauses`, compute for `work` and exchange for 50, in each of eight steps."""
    traces, at = [rank_of(rank, ranks) for rank in range(recorded)], 0
    for step in range(8):
        end = at + max(map(sum, zip(pauses(step), work, strict=True))) + 50
        for trace, pause, length in zip(traces, pauses(step), work, strict=True):
            if pause:
                trace.mark("save_checkpoint", at, at + pause)
            trace.work("aten::mm", at + pause, at + pause + 2, at + pause + length)
            trace.op("MmBackward0", at + pause + 4, at + pause + 5, tid=AUTOGRAD)
            exchange(trace, at + pause + 10, at + pause + length, end, **how).step(step, at, end)
        at = end
    return traces


def saves(*lengths):
    return lambda step: lengths if step in (2, 5) else (0, 0)


def compiling(first, steps, variant=0):
    """Six steps compute for 100, and some first compile for 400. They are numbered from `first`."""
    trace, at = Kineto(), 0
    for step in range(6):
        began = at
        if step in steps:
            trace.mark("_compile.compile_inner (dynamo_timed)", at, at := at + 400)
            variant += step > 0
        trace.op(f"Torch-Compiled Region: 0/{variant}", at, at + 20).call("model.py(7): predict", at + 1, at + 19)
        trace.work("aten::mm", at + 2, at + 5, at := at + 100).step(first + step, began, at)
    return trace


def model():
    """Without a gap, a layer's attention takes 100 and its two norms 70 each, and 40 other ops take 19 each."""
    trace = Kineto()
    for step in range(3):
        at = 1000 * step
        trace.step(step, at, at + 1000).call("model.py(3): run", at, at + 200).call("nn.Module: Block_0", at, at + 40)
        trace.call("nn.Module: Attention_0", at, at + 6).work("aten::attend", at, at + 2, at + 102, kernel="flash[8]")
        for norm in range(2):
            start = at + 102 + 70 * norm
            trace.call(f"nn.Module: RMSNorm_{norm}", at + 10 + 10 * norm, at + 16 + 10 * norm)
            trace.work("aten::rsqrt", at + 11 + 10 * norm, start, start + 70, inputs((4, 8 + norm)))
        for op in range(40):
            trace.work(f"aten::op{op}", at + 41 + 3 * op, at + 242 + 19 * op, at + 261 + 19 * op)
        trace.call("model.py(9): unseen", at + 300, at + 310).driver("cudaDeviceSynchronize", at + 310, at + 1000)
    return trace


def fetching():
    trace = Kineto()
    for step in range(3):
        at = 1000 * step
        trace.step(step, at, at + 1000).work("aten::mm", at, at + 2, at + 500)
        trace.call("serve.py(4): fetch_logits", at + 10, at + 20).op("aten::copy_", at + 11, at + 19)
        trace.launch(at + 12, "Memcpy DtoH (Device -> Pinned)", at + 500, at + 1000)
    return trace


def eager():
    loop = Loop()
    for number in range(6):
        with loop.step(number), loop.frame("$train.py:5 update_average"):
            for name in ("matmul", "tanh", "add", "multiply", "add", "_mean", "matmul", "subtract", "sqrt"):
                loop.dispatch(name, 0.2, [f"jit({name})/{name}"])
                loop.now += 0.9
    return loop


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    experts = {"kind": "alltoall_base", "kernel": "void deep_ep::intranode::dispatch<4>(int)"}
    runs = {
        **{f"{name} accumulating": gradients(name, (True, True)) for name in ROOTS},
        "ddp": gradients("ddp"),
        "ddp tuned": gradients("ddp", (False, True), "BFloat16"),
        "fsdp2 tuned": gradients("fsdp2", (False, True), "BFloat16"),
        "dtensor": layers("Redistribute"),
        "by hand": layers(),
        "served": layers(trains=False),
        "ring": layers(description="mesh_cp"),
        "unknown": layers(kind="alltoall_base"),
        "inference": launches(),
        "plain": launches("AdamW"),
        "fused": launches("AdamW", "aten::_fused_adamw_"),
        "unfusable": launches("LBFGS"),
        "hot expert": pod(work=(1000, 1500), **experts),
        "slow device": pod(work=(1000, 1500)),
        "all save": pod(saves(2000, 3000)),
        "all save, unreplayed": pod(saves(2000, 3000), ranks=8),
        "one saves": pod(saves(0, 3000)),
        "one saves far longer": pod(saves(500, 3000)),
        "first steps": compiling(0, (0, 3)),
        "under way": compiling(50, (0, 3)),
        "compiled before": compiling(0, (0, 3), variant=2),
        "only once": compiling(50, (0,)),
        "saving only": Kineto().step(0, 0, 9).work("aten::copy_", 1, 2, 8, kernel="copy"),
        "model": model(),
        "fetching": fetching(),
    }
    files = {
        run: {
            f"r{rank}.pt.trace.json": bytes(trace) for rank, trace in enumerate(each if type(each) is list else [each])
        }
        for run, each in runs.items()
    }
    return lake_of(tmp_path_factory.mktemp("advice"), files | {"eager": {"h.xplane.pb": eager()}})


@pytest.fixture(scope="module")
def found(lake):
    database = prepared(lake)
    database.execute("CREATE TEMP TABLE found AS FROM bottlenecks")
    return lambda run, columns, where="true", view="found": rows(
        database, f"SELECT {columns} FROM {view} WHERE run = '{run}' AND {where}"
    )


@pytest.mark.parametrize(
    ("run", "workload", "parallelism"),
    [
        ("ddp", "training", ["ddp"]),
        ("fsdp1 accumulating", "training", ["fsdp1"]),
        ("fsdp2 tuned", "training", ["fsdp2"]),
        ("dtensor", "training", ["tensor"]),
        ("by hand", "training", ["tensor"]),
        ("served", "inference", ["tensor"]),
        ("ring", "training", ["context"]),
        ("hot expert", "training", ["expert"]),
        ("slow device", "training", ["data"]),
        ("unknown", "training", []),
        ("saving only", None, []),
    ],
)
def test_what_a_job_is(found, run, workload, parallelism):
    assert found(run, "workload, parallelism", view="workloads") == [(workload, parallelism)]


def test_what_a_group_is_for(found):
    assert found("dtensor", "process_group, parallelism, kinds, calls, total_us", view="group_uses") == [
        ("default", "tensor", ["all-reduce"], 9, 4500)
    ]


@pytest.mark.parametrize(
    ("run", "kind", "said", "unsaid"),
    [
        ("ddp", "communication", ["bucket_cap_mb", "no_sync", "bf16_compress_hook"], ["fp16", "FSDP"]),
        ("ddp accumulating", "communication", ["after every microbatch", "no_sync"], ["bucket_cap_mb"]),
        ("ddp tuned", "communication", ["bucket_cap_mb"], ["no_sync", "compress_hook"]),
        ("fsdp1 accumulating", "communication", ["no_sync", "`MixedPrecision`"], ["set_requires", "compress_hook"]),
        ("fsdp2 accumulating", "communication", ["set_requires_gradient_sync", "MixedPrecisionPolicy"], ["no_sync"]),
        ("fsdp2 tuned", "communication", ["reshard_after_forward"], ["set_requires", "16 bits"]),
        ("dtensor", "communication", ["Tensor parallelism"], ["no_sync", "gradient"]),
        ("served", "communication", ["latency"], ["gradient", "data or pipeline"]),
        ("inference", "launch", ["CUDA graphs"], ["optimizer"]),
        ("plain", "launch", ["fused=True"], []),
        ("fused", "launch", ["CUDA graphs"], ["fused=True"]),
        ("unfusable", "launch", ["CUDA graphs"], ["fused=True"]),
        ("hot expert", "straggler", ["load-balancing"], ["machine", "eplb"]),
        ("slow device", "straggler", ["replace the machine"], ["expert"]),
        ("all save", "checkpoint", ["async_save", "cpu:gloo"], []),
        ("fetching", "output", ["logits"], ["metrics"]),
    ],
)
def test_advice_fits_and_is_not_followed_already(found, run, kind, said, unsaid):
    ((advice,),) = found(run, "advice", f"kind = '{kind}'")
    assert [each for each in (*said, *unsaid) if each in advice] == said, advice


def test_what_the_real_jobs_are(shared_lake):
    known = {
        "lib-tp-gpt": ("training", None, ["tensor"]),
        "kineto-dlrm-8ranks": ("training", None, ["ddp", "embedding"]),
        "kineto-b200-eager": ("inference", "vllm", ["tensor"]),
        "kineto-mi210-gpu-only": ("training", None, []),
        "tracejson-tpu-vllm-a": ("inference", None, ["tensor"]),
        "jaxpod-healthy": ("training", None, ["data"]),
        "torch-pipeline": (None, None, ["pipeline"]),
    }
    found = ask(shared_lake, "SELECT run, workload, engine, list_sort(parallelism) FROM workloads")
    assert {run: tuple(rest) for run, *rest in found if run in known} == known


def test_no_inference_job_is_advised_on_training(shared_lake):
    joined = "FROM bottlenecks JOIN workloads USING (run_id, run, capture) WHERE workload = 'inference'"
    assert len(ask(shared_lake, f"SELECT DISTINCT run {joined}")) > 5
    training = "(?i)optimizer|gradient|backward|train|shard the|GradScaler|microbatch|recompute"
    assert ask(shared_lake, f"SELECT run, advice {joined} AND regexp_matches(advice, '{training}')") == []


@pytest.mark.parametrize(
    ("run", "kind", "subject", "confidence"),
    [
        ("slow device", "straggler", "r1", "high"),
        ("one saves", "straggler", "save_checkpoint on r1", "medium"),
        ("under way", "compile", "predict (model.py:7)", "high"),
        ("fetching", "output", "fetch_logits (serve.py:4)", "high"),
        ("eager", "eager", "update_average (train.py:5)", "high"),
    ],
)
def test_a_finding_names_what_to_change(found, run, kind, subject, confidence):
    assert found(run, "subject, confidence", f"kind = '{kind}'") == [(subject, confidence)]


@pytest.mark.parametrize(
    ("run", "lost"),
    [
        ("all save", {"checkpoint": 2 * 3 / 8}),
        ("all save, unreplayed", {"checkpoint": 2 * 3 / 8}),
        ("one saves", {"straggler": 2 * 3 / 8}),
        ("one saves far longer", {"straggler": 2 * 2.5 / 8, "checkpoint": 2 * 0.5 / 8}),
    ],
)
def test_a_pause_that_all_take_together_is_no_straggler(found, run, lost):
    assert dict(found(run, "kind, lost_ms_per_step")) == pytest.approx(lost, rel=0.02)


@pytest.mark.parametrize(
    ("run", "warm_up", "steps"),
    [
        ("first steps", 1, [([3],)]),
        ("under way", 0, [([50, 53],)]),
        ("compiled before", 0, [([0, 3],)]),
        ("only once", 1, []),
    ],
)
def test_a_first_compile_of_a_job_that_keeps_compiling_is_no_warm_up(found, run, warm_up, steps):
    assert found(run, "warmup_steps", view="overview") == [(warm_up,)]
    assert found(run, "steps", "kind = 'compile'") == steps


def test_a_stretch_is_shared_among_the_ops_that_fill_it(found):
    times = dict(
        found("model", "name, sum(duration_ms)", "phase = 'compute' AND step = 1 GROUP BY name", "critical_path")
    )
    assert sum(times.values()) == pytest.approx(1, rel=0.01)
    assert [times[name] for name in ("aten::attend", "aten::rsqrt", "(other ops)")] == pytest.approx(
        [0.1, 0.14, 36 * 0.019], rel=0.01
    )


@pytest.mark.parametrize(
    ("name", "saved"),
    [("RMSNorm", 0.07), ("Block_0/RMSNorm_*", 0.07), ("flash[8]", 0.05), ("aten::rsq…32[4,8])", 0.035), ("unseen", 0)],
)
def test_whatif_takes_the_names_that_are_shown(lake, name, saved):
    prediction = whatif("model", lake, faster={name: 2})
    assert prediction.recorded_ms - prediction.predicted_ms == pytest.approx(saved, abs=0.001)


def test_whatif_refuses_a_name_that_nothing_bears(lake):
    with pytest.raises(PodlakeError, match="LayerNorm"):
        whatif("model", lake, faster={"LayerNorm": 2})
