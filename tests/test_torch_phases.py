"""An optimizer on the CPU is offloading, and filling a device's queue is no part of a period."""

import pytest
from conftest import ask
from kineto import AUTOGRAD, NCCL, Kineto, job_of
from ranks import lake_of
from test_pytorch import LOADER, phases, rows

MS = 1000


def copy(trace, way, at, length, size, tid=11, memory="Pinned"):
    name = f"Memcpy DtoH (Device -> {memory})" if way == "out" else f"Memcpy HtoD ({memory} -> Device)"
    trace.op("aten::copy_", at - 3, at, tid=tid).launch(at - 2, name, at, at + length, {"bytes": size}, tid)
    trace.events[-2]["name"] = "cudaMemcpyAsync"
    return trace


def passes(trace, at):
    """Copies a batch for 1 ms from `at`, and computes for 9."""
    copy(trace.mark(LOADER, at - 10, at - 5), "in", at, MS, 3 * 2**20)
    trace.work("aten::mm", at + 10, at + MS, at + 4 * MS)
    return trace.work("MmBackward0", at + 20, at + 4 * MS, at + 10 * MS, tid=AUTOGRAD)


def zero(optimizer="DeepSpeedCPUAdam", update=30, rank=None, memory="Pinned"):
    """Steps of 50 ms: the passes, 4 ms of gradients, 2 of clipping, up to 30 of the update, and 4 of weights."""
    trace = Kineto() if rank is None else Kineto(distributedInfo=job_of(rank, 2, default=("cuda:nccl", [0, 1])))
    for number in range(3):
        at = 50 * MS * number + 10
        copy(passes(trace, at), "out", at + 10 * MS, 4 * MS, 2**28, memory=memory)
        trace.op("aten::mul_", at + 14 * MS, at + 16 * MS)
        ended = at + (16 + update) * MS
        trace.mark(f"Optimizer.step#{optimizer}.step", at + 16 * MS, ended - 5)
        copy(trace, "in", ended, 4 * MS - 20, 2**27, memory=memory)
        if rank is not None:
            trace.launch(ended + 5, NCCL + "AllGather", ended + 4 * MS - 20, at + 50 * MS - 12)
        trace.driver("cudaDeviceSynchronize", ended + 10, at + 50 * MS - 11).step(number, at - 10, at + 50 * MS - 10)
    return trace


def fsdp(op="aten::addcdiv_", has_closure=False):
    """Steps of 50 ms without marks: 4 ms of weights, the passes, 4 of gradients, and 32 of the update's ops."""
    trace = Kineto()
    for at in range(10, 150 * MS, 50 * MS):
        trace.mark(LOADER, at - 8, at - 6)
        copy(trace.mark("FSDP::all_gather (layers.0)", at - 4, at + 1), "in", at, 4 * MS, 2**27)
        passes(trace, at + 4 * MS).op("AddBackward0", at + 14 * MS - 9, at + 14 * MS + 1, tid=AUTOGRAD)
        copy(trace, "out", at + 14 * MS, 4 * MS, 2**28, AUTOGRAD)
        trace.driver("cudaEventSynchronize", at + 14 * MS, at + 18 * MS)
        trace.mark("Optimizer.step#AdamW.step", at - 9 if has_closure else at + 18 * MS, at + 50 * MS - 10)
        trace.op(op, at + 18 * MS + 1, at + 50 * MS - 11)
    return trace


@pytest.mark.parametrize("trace", [zero(), zero("Lion"), fsdp(), fsdp(has_closure=True)])
def test_the_update_and_its_copies_are_offloading_but_the_batch_is_input(trace):
    found = {phase: round(time / 3 / MS) for phase, time in phases(trace).items()}
    assert {phase: ms for phase, ms in found.items() if ms} == {"input": 1, "compute": 9, "offload": 40}
    assert sorted(rows(trace, "podlake_offload_times", "direction", "moved_bytes")) == [
        ("to_device", 3 * 2**27),
        ("to_host", 3 * 2**28),
    ]


def test_an_optimizer_that_launches_kernels_is_not_offloaded_however_long_it_takes():
    trace = Kineto()
    for at in range(10, 150 * MS, 50 * MS):
        copy(passes(trace, at), "out", at + 10 * MS, 4 * MS, 2**28)
        trace.mark("Optimizer.step#AdamW8bit.step", at + 14 * MS, at + 49 * MS)
        trace.work("aten::add_", at + 20 * MS, at + 21 * MS, at + 48 * MS)
        trace.driver("cudaDeviceSynchronize", at + 20 * MS + 10, at + 48 * MS + 900)
    assert (phases(trace)["output"], "offload" in phases(trace)) == (12 * MS, False)


def test_the_finding_names_the_optimizer_and_its_advice_fits(tmp_path):
    runs = {
        "fsdp": [fsdp()],
        "fused": [fsdp("aten::_fused_adamw_")],
        "pageable": [zero(update=3, memory="Pageable")],
        "uneven": [zero(update=10, rank=0), zero(rank=1)],
        "zero": [zero()],
    }
    files = {run: {f"r{n}.pt.trace.json": bytes(each) for n, each in enumerate(own)} for run, own in runs.items()}
    query = "SELECT run, kind, lost_ms_per_step, evidence, advice FROM bottlenecks WHERE rank = 1 OR kind = 'offload'"
    found = {(run, kind): rest for run, kind, *rest in ask(lake_of(tmp_path, files), query)}
    for key, ms, named, advised in (
        (("fsdp", "offload"), 40, "optimizer AdamW, which runs on the CPU; 20% of", "`fused=True`"),
        (("fused", "offload"), 40, "optimizer AdamW", "accumulate more"),
        (("pageable", "offload"), 13, "DeepSpeedCPUAdam", "`pin_memory`"),
        (("uneven", "straggler"), 20, "DeepSpeedCPUAdam.step on the CPU", "CPU cores"),
        (("zero", "offload"), 40, "optimizer DeepSpeedCPUAdam,", "`offload_optimizer`"),
    ):
        lost, evidence, advice = found[key]
        assert (round(lost), named in evidence, advised in advice) == (ms, True, True), found[key]


def ahead(host, kernel, early=False, first=0):
    """Three steps prepare for `host` ms, the first for `first` more, and then launch a kernel of `kernel` ms."""
    trace, at, free = Kineto(), 0, 0
    for number in range(3):
        if early:
            trace.work("aten::fill_", at, free := max(free, at + 2), free := free + 1)
        end = at + (host + first * (number == 0)) * MS
        trace.step(number, at, end).op("aten::randn", at + 4, end - 4)
        trace.work("aten::mm", end - 3, free := max(free, end), free := free + kernel * MS)
        at = end
    return trace


@pytest.mark.parametrize(
    ("trace", "expected"),
    [
        (ahead(10, 7), [10, 10, 10]),
        (ahead(4, 10), [10, 10, 10]),
        (ahead(10, 7, first=20), [30, 10, 10]),  # What the first step does beyond the others stays.
        (ahead(10, 7, early=True), [10, 10]),  # The fill lies between its kernels, so the step is left out.
    ],
)
def test_filling_the_queue_is_no_part_of_a_period(trace, expected):
    periods = rows(trace, "podlake_step_periods", "period_ps", "is_whole")
    assert [round(length / 1e9, 1) for length, is_whole in periods if is_whole] == expected
