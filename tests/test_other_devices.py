"""Traces of devices without CUDA are read or declined, and never taken for a job on the CPU."""

import json

import pytest
from conftest import ask
from kineto import MAIN, Kineto
from ranks import lake_of
from test_pytorch import phases, rows
from traces import Trace

from podlake.transforms.decode import decode_dump
from podlake.transforms.normalize import normalize


def labelled(trace, pid, label, name="python"):
    for key, args in (("process_labels", {"labels": label}), ("process_name", {"name": name})):
        trace.events.append({"ph": "M", "name": key, "pid": pid, "tid": 0, "args": args})
    return trace


def job(runtime, work, label, launch="launchKernel", busy=800):
    """Three steps of 1 ms. Each dispatches for 0.2 ms, and its device then works for `busy` microseconds."""
    trace = labelled(Kineto(deviceProperties=[{"id": 2, "name": "X1"}]), 2, label)
    for at in (0, 1000, 2000):
        trace.step(at // 1000, at, at + 1000).op("aten::mm", at, at + 200).op("aten::item", at + 200, at + 1000)
        if runtime:
            trace.event(runtime, launch, at + 190, at + 195, {"correlation": at + 1, "External id": 0})
        if work:
            trace.event(work, "fc", at + 200, at + 200 + busy, {"correlation": at + 1}, tid=4, pid=2)
    return trace


def hardware(trace):
    profile = normalize(decode_dump(bytes(trace)))
    summary = profile.summary()
    return summary["hardware"], summary["devices"], [each.code for each in profile.problems if each.severity == "error"]


@pytest.mark.parametrize(
    ("runtime", "work", "label", "family"),
    [
        ("mtia_runtime", "mtia_ccp_events", "MTIA 2", "MTIA"),
        ("xpu_runtime", "kernel", "GPU 2", "XPU"),
        ("xpu_driver", "kernel", "GPU 2", "XPU"),
        ("hpu_op", "kernel", "GPU 2", "HPU"),
        ("hpu_op", "hpu_op", "Device 2", "HPU"),
        ("privateuse1_runtime", "kernel", "GPU 2", "Accelerator"),
        ("privateuse1_driver", "kernel", "MLU 2", "MLU"),
        ("musa_runtime", "kernel", "GPU 2", "MUSA"),
    ],
)
def test_each_family_is_read_as_a_gpu_is(runtime, work, label, family):
    trace = job(runtime, work, label)
    assert hardware(trace) == (family, 1, [])
    assert rows(trace, "devices", "device", "device_type") == [(f"{family}:2", f"{family} (X1)")]
    assert set(rows(trace, "gpu_events", "op_name")) == {("aten::mm",)}
    assert phases(trace) == {"compute": 2400, "launch": 600}


@pytest.mark.parametrize(
    ("trace", "expected"),
    [
        (job(None, "tile_run", "IPU 2"), ("IPU", 1, ["device_not_read"])),
        (job(None, "tile_run", "GPU 2"), ("Accelerator", 1, ["device_not_read"])),
        (job(None, "vendor_kernel", "other"), ("Accelerator", 1, ["device_not_read"])),
        (job("mtia_runtime", "mtia_insight", "MTIA 2"), ("MTIA", 1, ["device_not_read"])),
        (job("xpu_runtime", None, "GPU 2"), ("XPU", 0, ["device_trace_missing"])),
        (job("glow_runtime", None, "GPU 2"), ("Accelerator", 0, ["device_trace_missing"])),
        (job("cuda_runtime", None, "GPU 2", "cudaLaunchKernel"), ("GPU", 0, ["device_trace_missing"])),
        (job("xpu_runtime", None, "GPU 2", "urQueueFinish"), ("CPU", 0, [])),
        (job(None, "gc", "Python GC"), ("CPU", 0, [])),
    ],
)
def test_a_device_whose_work_is_unknown_is_still_the_hardware(trace, expected):
    assert hardware(trace) == expected


def test_so_is_a_plugins_device_in_an_xplane():
    trace = Trace()
    trace.plane("/device:NEURON:0").event("engine", "matmul", 0, 10)
    assert hardware(trace) == ("NEURON", 1, ["device_not_read"])


def test_mtia_waits_are_no_work_and_its_copies_state_their_direction():
    trace = job("mtia_runtime", "mtia_ccp_events", "MTIA 2", busy=500)
    for name, start, end, args in (
        ("event_wait", 0, 200, {}),
        ("dma_request", 1100, 1150, {"direction": "HOST_TO_DEVICE"}),
        ("hccl::all_reduce", 700, 900, {}),
        ("dma_request", 900, 930, {"direction": "DEVICE_TO_HOST"}),
    ):
        trace.event("mtia_ccp_events", name, start, end, args, tid=5, pid=2)
    assert phases(trace).items() >= {"compute": 1500, "input": 50, "collective": 200, "output": 30}.items()
    # A copy without an id does not show that the device had work, and a GPU that is missing is no loss.
    trace.event("mtia_ccp_events", "dma_request", 1950, 1960, tid=5, pid=2)
    trace.members["ERROR"] = ["gpuGetDeviceCount failed with code 35"]
    assert ("other" in phases(trace), hardware(trace)) == (False, ("MTIA", 1, []))


def ascend():
    """`trace_view.json`: steps of 1 ms, in which the NPU computes for 0.6 ms and then waits 0.2 for an all-reduce."""
    trace = labelled(labelled(Kineto(), MAIN, "CPU", "Python"), 800, "NPU 3", "Ascend Hardware")
    labelled(labelled(trace, 801, "NPU 3", "Communication"), 802, "NPU 3", "Overlap Analysis")
    for at in (0, 1000, 2000):
        trace.op(f"ProfilerStep#{at // 1000}", at, at + 1000).op("aten::mm", at + 1, at + 200)
        trace.event("enqueue", "Enqueue@aclnnMm", at + 10, at + 20, {"correlation_id": at})
        trace.op("aten::item", at + 200, at + 1000)
        trace.event("", "aclnnMm_MatMulV2", at + 200, at + 800, {"Task Type": "AI_CORE"}, tid=2, pid=800)
        trace.event("", "EVENT_WAIT", at + 800, at + 1000, {"Task Type": "EVENT_WAIT"}, tid=2, pid=800)
        trace.event("", f"hcom_allReduce__1_{at}_1", at + 800, at + 1000, tid=0, pid=801)
        trace.event("", "Free", at, at + 200, tid=3, pid=802)
        for phase, pid, tid, time in (("s", MAIN, MAIN, at + 1), ("f", 800, 2, at + 200)):
            trace.events.append({"ph": phase, "cat": "async_npu", "id": at + 200, "pid": pid, "tid": tid, "ts": time})
    return json.dumps(
        [each | {"ts": f"{each.get('ts', 0) + 1_790_000_000_000_000}.5"} for each in trace.events]
    ).encode()


def test_ascend_kernels_follow_their_arrows_and_collectives_join_their_npu():
    assert hardware(ascend()) == ("NPU", 1, [])
    work = rows(ascend(), "gpu_events", "device", "category", "op_name")
    assert work[:3] == [("NPU:3", "kernel", "aten::mm")] * 3
    assert [row[:2] for row in work[3:]] == [("NPU:3", "collective")] * 3
    assert phases(ascend()).items() >= {"compute": 1800, "collective": 600}.items()


def test_verdicts_and_advice_fit_the_device(tmp_path):
    unread = job(None, "tile_run", "IPU 2")
    for at in (0, 1000, 2000):
        unread.mark("data_load", at + 300, at + 900)
    runs = {
        "mtia": job("mtia_runtime", "mtia_ccp_events", "MTIA 2", busy=100),
        "npu": ascend(),
        "unread": unread,
        "xpu": job("xpu_runtime", "kernel", "GPU 2"),
    }
    for at in (0, 1000, 2000):
        runs["xpu"].event("xpu_runtime", "urEventWait", at + 210, at + 999)
    lake = lake_of(tmp_path, {run: {"trace_view.json": bytes(trace)} for run, trace in runs.items()})
    assert ask(lake, "SELECT run, hardware, verdict, bottleneck FROM fleet WHERE run <> 'npu' ORDER BY run") == [
        ("mtia", "MTIA", "finding", "launch"),
        ("unread", "IPU", "cannot_tell", None),
        ("xpu", "XPU", "finding", "sync"),
    ]
    assert "does not know" in ask(lake, "SELECT verdict_reason FROM fleet WHERE run = 'unread'")[0][0]
    assert ask(lake, "SELECT hardware, steady_period_ms FROM overview WHERE run = 'npu'") == [("NPU", 1.0)]
    assert ask(lake, "SELECT kind FROM bottlenecks WHERE regexp_matches(evidence || advice, '(?i)cuda|gpu')") == []
    assert ask(lake, "SELECT code FROM problems WHERE code = 'internal_error' OR message LIKE '%CUDA%'") == []
