"""A first answer names what to change, and the recording is not taken for the job."""

import pytest
from conftest import ask
from kineto import Kineto, job_of
from loops import run
from ranks import lake_of

from podlake.transforms.vocabulary.packages import SCRIPT, project_of

MS = 1000
LOADER = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"


def nest(trace, start, end, *frames):
    for depth, frame in enumerate(frames):
        trace.call(frame, start + depth, end - depth)


def on_cpu(after, steps=10, is_traced=True):
    """Steps of 10 ms of passes and update, after which `after` does its part and returns its end."""
    trace, at = Kineto(deviceProperties=[]), 10
    for number in range(steps):
        node = {"Sequence number": number}
        trace.op("aten::mm", at, at + 4 * MS, node)
        trace.op("MmBackward0", at + 4 * MS, at + 9 * MS, node | {"Fwd thread id": 1})
        trace.mark("Optimizer.step#SGD.step", at + 9 * MS, at + 10 * MS).op("aten::add_", at + 9 * MS + 1, at + 10 * MS)
        end = after(trace, at + 10 * MS, number)
        trace.step(number, at, end)
        at = end
    if is_traced:
        nest(trace, 0, at + 9, "train.py(50): <module>", "transformers/trainer.py(1591): train")
    return trace


def loads(trace, at, _):
    nest(trace, at + 1, at + 10 * MS - 1, "transformers/trainer.py(2330): get_batch_samples")
    trace.mark(LOADER, at + 5, at + 10 * MS - 5)
    nest(trace, at + 8, at + 10 * MS - 8, "datasets/arrow_dataset.py(3128): _getitem", "mine/text.py(27): encode")
    return at + 10 * MS


def averages(is_traced):
    def after(trace, at, _):
        if is_traced:
            nest(trace, at + 1, at + 10 * MS - 1, "torch/utils/_contextlib.py(120): wrap", "train.py(32): blend")
        for start in range(at + 10, at + 10 * MS - 100, 500):
            trace.op("aten::lerp_", start, start + 480)
        return at + 10 * MS

    return after


def collects(trace, at, number):
    end = at + (50 * MS if number % 5 == 2 else 100)
    nest(trace, at + 1, end - 1, "train.py(36): remember", "<built-in method tolist of Tensor object at 0x1>")
    return end


def saves(trace, at, number):
    end = at + (50 * MS if number % 5 == 2 else 100)
    trace.op("aten::zero_", end - 50, end - 40)
    return end


def steps_within_calls():
    """As in Lightning, each marker ends within the step's calls, and 10 ms of the user's come before that."""
    trace = Kineto(deviceProperties=[])
    for number in range(8):
        at, node = 20 * MS * number + 10, {"Sequence number": number}
        nest(trace, at, at + 20 * MS - 5, "lightning/pytorch/loops/loop.py(274): advance")
        trace.op("aten::mm", at + 5, at + 4 * MS, node).call("train.py(40): score", at + 4 * MS + 5, at + 14 * MS)
        trace.op("MmBackward0", at + 14 * MS + 20, at + 20 * MS - 20, node | {"Fwd thread id": 1})
        trace.step(number, at + 14 * MS + 10, at + 34 * MS + 10) if number < 7 else None
    return trace


def gathers(rank):
    """Rank 0 waits 10 ms in each gather for rank 1. Gloo's thread copies the result at the end."""
    trace = Kineto(deviceProperties=[], distributedInfo=job_of(rank, 2, default=("cpu:gloo", [0, 1])))
    for number in range(6):
        at = 20 * MS * number
        called = at + 10 * MS * rank + 10
        trace.op("c10d::_allgather_base_", called, called + 10).op("aten::mm", at + 11 * MS, at + 20 * MS)
        trace.mark("gloo:all_gather", called + 5, at + 11 * MS - 5, tid=30).step(number, at, at + 20 * MS)
        trace.op("aten::copy_", at + 11 * MS - 50, at + 11 * MS - 10, tid=30)
    return trace


def on_gpu(start_after=5, rank=None):
    """Steps of 40 launches, 100 µs apart, whose kernels take 4 µs. The last 10 start only after `start_after`."""
    trace = Kineto() if rank is None else Kineto(distributedInfo=job_of(rank, 64, default=("nccl", list(range(64)))))
    period = 4 * MS + start_after
    for number in range(5):
        at = number * period + 10
        for index in range(40):
            launched = at + 100 * index
            start = launched + (start_after if index >= 30 else 5)
            trace.mark(f"{'Norm' if index % 4 else 'Linear'}_{index}", launched - 1, launched + 9)
            trace.work("aten::layer_norm" if index % 4 else "aten::mm", launched, start, start + 4)
        trace.driver("cudaDeviceSynchronize", at + 3950, at + period - 20).step(number, at - 10, at + period - 10)
    return trace


def loads_a_kernel():
    trace = on_gpu()
    trace.op("aten::gelu", 21 * MS - 5, 51 * MS + 5).driver("cudaLaunchKernel", 21 * MS, 51 * MS)
    return trace.work("aten::mm", 52 * MS, 52 * MS + 5, 52 * MS + 9).step(5, 20025, 53 * MS)


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """Gives some columns of a run's first finding."""
    torch = {
        "loads": on_cpu(loads),
        "averages": on_cpu(averages(True)),
        "averages untraced": on_cpu(averages(False), is_traced=False),
        "collects": on_cpu(collects),
        "saves": on_cpu(saves, is_traced=False),
        "within calls": steps_within_calls(),
        "launches": on_gpu(rank=0),
        "thinned": on_gpu(start_after=20 * MS, rank=0),
        "loads a kernel": loads_a_kernel(),
    }
    late = run("gpu", after=lambda loop, _: loop.call("$api.py:3154 block_until_ready", ms=5))
    runs = {name: {"r.pt.trace.json": trace} for name, trace in torch.items()} | {"late": {"w.xplane.pb": late}}
    runs["gathers"] = {f"r{rank}.pt.trace.json": gathers(rank) for rank in (0, 1)}
    lake = lake_of(tmp_path_factory.mktemp("first"), runs)

    def columns(name, wanted, source="bottlenecks WHERE rank = 1"):
        return ask(lake, f"SELECT {wanted} FROM {source} AND run = '{name}'")[0]

    return columns


@pytest.mark.parametrize(
    ("name", "kind", "subject", "lost_ms", "said"),
    [
        ("loads", "input", "encode (mine/text.py:27)", 10, "most of all for encode"),
        ("averages", "host", "blend (train.py:32)", 10, "20 ops a step outside the forward pass"),
        ("averages untraced", "host", "aten::lerp_", 10, "20 ops a step outside the forward pass"),
        (
            "collects",
            "host",
            "remember (train.py:36)",
            10,
            "stalls 2 times for up to 50 ms, most of all in Tensor.tolist",
        ),
        (
            "saves",
            "host",
            "the code before aten::zero_",
            10,
            "records nothing, most of all before aten::zero_, in 2 of",
        ),
        ("within calls", "host", "score (train.py:40)", 10, "most of all in score"),
        ("launches", "launch", "Norm, Linear", 4, "40 of them, of 4 µs on average, and 100% take under 10 µs"),
        ("late", "sync", "the waits for results", 5, "has finished them. That time goes to train_step."),
    ],
)
def test_the_first_finding_names_what_to_change(first, name, kind, subject, lost_ms, said):
    *found, evidence = first(name, "kind, subject, lost_ms_per_step, evidence")
    assert found == [kind, subject, pytest.approx(lost_ms, rel=0.12)]
    assert said in evidence


def test_one_long_launch_is_no_dispatch_and_is_not_sure(first):
    found = first("loads a kernel", "confidence, evidence, advice", "bottlenecks WHERE kind = 'host'")
    assert found[0] == "low"
    assert "stalls once for up to 30 ms, most of all in cudaLaunchKernel" in found[1]
    assert "loads a kernel" in found[2]


def test_work_that_the_recording_lacks_is_a_problem_and_counts_in_no_total(first):
    assert first("thinned", "count(*)", "bottlenecks WHERE (kind = 'idle' OR confidence <> 'low')") == (0,)
    assert first("thinned", "message[:15]", "problems WHERE code = 'unrecorded_work'") == ("for 83% of the ",)
    assert first("thinned", "wasted_devices, lost_device_seconds", "fleet WHERE true") == (None, None)
    assert first("thinned", "count(*)", "fleet_costs WHERE true") == (0,)
    assert first("thinned", "rank", "fleet WHERE true") > first("saves", "rank", "fleet WHERE true")


def test_a_gather_is_waited_for_though_its_thread_copies_meanwhile(first):
    assert first("gathers", "max(collective_ms)", "overview_by_host WHERE true") == (pytest.approx(11, rel=0.02),)


def test_an_extrapolation_shows_its_arithmetic(first):
    wasted, basis = first("launches", "wasted_devices, waste_basis", "fleet WHERE true")
    assert basis == f"{wasted / 64:.0%} of the time × 64 GPUs, taking all to be like the 1 recorded"  # noqa: RUF001


@pytest.mark.parametrize(
    ("path", "project"),
    [
        ("train.py", SCRIPT),
        ("core.py", SCRIPT),
        ("datasets/coco.py", "datasets"),
        ("mine\\data\\text.py", "mine"),
        ("copy.py", None),
        ("json/decoder.py", None),
        ("<frozen os>", None),
        ("lightning/pytorch/loops/fit_loop.py", None),
        ("/workspace/sglang/python/sglang/srt/managers/scheduler.py", None),
        ("/env/lib/python3.12/site-packages/rare/loop.py", None),
    ],
)
def test_a_path_says_whose_a_file_is(path, project):
    assert project_of(path) == project
