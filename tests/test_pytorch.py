"""What the tools make of PyTorch's traces, on small ones whose answers can be worked out."""

import pytest
from conftest import ROOT
from kineto import A100, AUTOGRAD, NCCL, Kineto, ddp_job, inputs, job_of

from podlake.transforms.decode import decode_dump
from podlake.transforms.normalize import normalize, profile_table
from podlake.transforms.tools import TOOLS

LOADER = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"
LEARNS = {"Sequence number": 1}


def rows(trace, table, *columns):
    """Some columns of one of a trace's tables, without a lake."""
    profile = normalize(decode_dump(bytes(trace)))
    tool = next((tool for tool in TOOLS if table in [each.name for each in tool.tables]), None)
    found = (
        {each.name: rows for each, rows in tool.compute(profile).items()}[table]
        if tool
        else profile_table(profile, table)
    )
    return [tuple(row.values()) for row in found.select(columns).to_pylist()]


def links(trace, kind):
    names = dict(rows(trace, "host_events", "event_id", "name") + rows(trace, "gpu_events", "event_id", "name"))
    return [(names[a], names[b]) for a, b, each in rows(trace, "links", "from_id", "to_id", "kind") if each == kind]


def steps(trace):
    found = rows(trace, "step_times", "step_name", "step", "start_ps", "duration_ps")
    return [(name, step, start // 10**6, (start + length) // 10**6) for name, step, start, length in found]


def phases(trace):
    """Microseconds by phase, over all steps."""
    found = {}
    for phase, time in rows(trace, "podlake_phase_times", "phase", "phase_ps"):
        found[phase] = found.get(phase, 0) + time // 10**6
    return found


def test_a_job_of_two_ranks_in_every_view(analyse):
    query = analyse(ddp_job(0), ddp_job(1))
    overview = "SELECT hosts, device_type, steps, steady_period_ms, device_compute_ms, collective_ms FROM overview"
    assert query(overview) == [(2, A100["name"], 3, 1.0, 0.645, 0.216)]
    ops = "SELECT op_name, occurrences, self_us, flops FROM op_stats WHERE placement = 'device' AND op_name LIKE '%mm'"
    assert query(ops) == [("aten::mm", 6, 6 * 195, 6 * 2 * 8 * 4 * 2)]
    shaped = "SELECT hlo_op, category, matrix_shapes, bytes_accessed FROM hlo_op_stats WHERE op_name = 'aten::mm'"
    assert query(shaped) == [("aten::mm(f32[8,4], f32[4,2])", "dot", "f32[8,4] x f32[4,2] -> f32[8,2]", 6 * 4 * 56)]
    assert query("SELECT peak_gflops_per_s, bound_by FROM roofline WHERE op_name = 'aten::mm'") == [(156e3, "hbm")]
    assert query("SELECT grid, occurrences FROM kernel_stats WHERE op_name = 'nccl:all_reduce'") == [("2,1,1", 6)]
    moved = "SELECT DISTINCT kind, payload_bytes, replica_groups, source_target_pairs, process_group, hidden_us"
    assert query(f"{moved} FROM collectives ORDER BY kind") == [
        ("all-reduce", 256, "{{0,1}}", None, "default", 50),
        ("recv", 16, "{{0,1}}", "{{0,1}}", "default", 0),
        ("send", 16, "{{0,1}}", "{{0,1}}", "default", 0),
    ]
    findings = query("SELECT kind, lost_ms_per_step, advice FROM bottlenecks ORDER BY rank")
    assert [(kind, lost) for kind, lost, _ in findings] == [("communication", 0.2), ("input", 0.098)]
    assert "too small" in findings[0][2]
    assert "`num_workers`" in findings[1][2]
    assert query("SELECT code FROM problems WHERE severity <> 'info'") == []


def test_links_lead_from_op_to_launch_to_kernel_and_from_forward_to_backward():
    trace = Kineto().op("aten::linear", 0, 10, LEARNS).work("aten::addmm", 2, 20, 30, LEARNS, kernel="gemm")
    # The driver's clock is late here, and only the launch's `External id` names its op.
    trace.op("aten::relu", 11, 12).driver("hipLaunchKernel", 13, 14, {"correlation": 9, "External id": 5})
    trace.kernel("clamp", 30, 35, 9)
    node = LEARNS | {"Fwd thread id": 1}
    trace.op("autograd::engine::evaluate_function: AddmmBackward0", 40, 50, node, AUTOGRAD)
    trace.op("AddmmBackward0", 41, 49, node, AUTOGRAD)
    assert sorted(links(trace, "op_launch")) == [("aten::addmm", "cudaLaunchKernel"), ("aten::relu", "hipLaunchKernel")]
    assert links(trace, "gpu_launch") == [("cudaLaunchKernel", "gemm"), ("hipLaunchKernel", "clamp")]
    assert rows(trace, "gpu_events", "op_name") == [("aten::addmm",), ("aten::relu",)]
    assert links(trace, "backward") == [("aten::addmm", "AddmmBackward0")]
    for phase, tid, at in (("s", 11, 0), ("f", AUTOGRAD, 41)):
        trace.events.append({"ph": phase, "id": 1, "pid": 11, "tid": tid, "ts": at, "cat": "fwdbwd", "name": "fwdbwd"})
    assert links(trace, "backward") == [("aten::linear", "AddmmBackward0")]


def test_a_step_lasts_until_its_kernels_end_and_the_last_empty_mark_is_none():
    trace = Kineto().kernel("queued before the recording", 0, 40, 1)
    for number in range(2):
        trace.step(7 + number, 10 * number, 10 * number + 10)
        trace.work("MmBackward0", 10 * number + 5, 40 + 100 * number, 140 + 100 * number, tid=AUTOGRAD)
    trace.launch(1, "Memcpy HtoD (Pinned -> Device)", 3, 4, stream=9).step(9, 20, 21)
    assert steps(trace) == [("ProfilerStep", 7, 40, 140), ("ProfilerStep", 8, 140, 240)]


def test_unmarked_steps_end_with_the_last_update_of_each_batch():
    trace = Kineto()
    for at in (0, 100, 200):
        trace.mark(LOADER, at, at + 10)
        for half, name in ((at + 10, "Adam"), (at + 50, "SGD")):
            trace.op("MmBackward0", half, half + 30).mark(f"Optimizer.step#{name}.step", half + 30, half + 40)
    name = "Optimizer.step#SGD.step"
    assert steps(trace) == [(name, 0, 0, 90), (name, 1, 90, 190), (name, 2, 190, 290)]


def test_unmarked_steps_of_inference_are_an_annotation_or_a_cycle_but_never_a_layer():
    def model(trace, at, turns):
        for turn in range(turns):
            for index in range(10):
                trace.op(f"aten::op{index}", at + 100 * turn + 10 * index, at + 100 * turn + 10 * index + 10)
        return trace

    assert steps(model(Kineto(), 0, 3)) == [("eager ops", turn, 100 * turn, 100 * turn + 100) for turn in range(3)]
    requests = model(Kineto(), 0, 4).mark("request 1", 0, 200).mark("request 2", 200, 400)
    assert steps(requests) == [("request", 0, 0, 200), ("request", 1, 200, 400)]
    compiled = Kineto()
    for at in (0, 50, 100):
        compiled.op("Torch-Compiled Region: 0/0", at, at + 20).op("Torch-Compiled Region: 1/0", at + 20, at + 45)
    assert [row[2:] for row in steps(compiled)] == [(0, 45), (45, 95), (95, 145)]
    once = model(Kineto().op("aten::arange", 0, 1).op("aten::embedding", 1, 2).op("aten::tril", 2, 3), 10, 4)
    assert normalize(decode_dump(bytes(once))).steps.source is None


ATTENTION = [(2, 4, 16, 8)] * 3
IMAGE, WEIGHT = (2, 6, 9, 9), (4, 3, 3, 3)


@pytest.mark.parametrize(
    ("op", "given", "flops"),
    [
        ("aten::addmm", [(5,), (3, 4), (4, 5), 1, 1], 2 * 3 * 4 * 5),
        ("aten::bmm", [(7, 3, 4), (7, 4, 5)], 2 * 7 * 3 * 4 * 5),
        ("aten::mm", [(3, 4), (5, 6)], None),
        ("aten::convolution", [IMAGE, WEIGHT, None, [2], [1, 1], [1, 1], False, [0, 0], 2], 2 * 2 * 5 * 5 * 108),
        ("aten::convolution", [IMAGE, (6, 2, 3, 3), None, [2, 2], [0], [1], True, [0], 1], 2 * 2 * 9 * 9 * 108),
        ("aten::convolution", [IMAGE, WEIGHT, None, None], None),
        ("aten::convolution_backward", [(2, 4, 5, 5), IMAGE, WEIGHT, *[None] * 7, [False, True, True]], 10800),
        ("aten::_scaled_dot_product_flash_attention", [*ATTENTION, 0.0, False], 4 * 2 * 4 * 16 * 16 * 8),
        ("aten::_scaled_dot_product_flash_attention", [*ATTENTION, 0.0, True], 2 * 2 * 4 * 16 * 16 * 8),
        (
            "aten::_scaled_dot_product_efficient_attention_backward",
            [ATTENTION[0], *ATTENTION],
            10 * 2 * 4 * 16 * 16 * 8,
        ),
    ],
)
def test_an_ops_flops_go_to_the_op_in_it_that_does_the_work(op, given, flops):
    trace = Kineto().op(op, 0, 20, inputs(*given)).op("aten::inner", 1, 10).work("aten::add_", 12, 90, 95, kernel="add")
    trace.launch(2, "gemm", 10, 50).launch(4, "gemm", 50, 90)
    assert rows(trace, "hlo_times", "op_name", "occurrences", "flops") == [
        ("aten::inner", 1, flops),
        ("aten::add_", 1, None),
    ]
    assert rows(trace, "device_times", "flops") == [(flops,)]
    assert (("unknown_costs") in [each.code for each in normalize(decode_dump(bytes(trace))).problems]) == (not flops)


@pytest.mark.parametrize(
    ("name", "size", "expected"),
    [
        ("NVIDIA H100 80GB HBM3", (9, 0, 132), ("NVIDIA H100 80GB HBM3", 989, 3350)),
        (
            "NVIDIA A100-SXM4-40GB MIG 1g.5gb",
            (8, 0, 14),
            ("NVIDIA A100-SXM4-40GB MIG 1g.5gb", 312 * (14 / 108), 1555 / 8),
        ),
        ("", (9, 0, 132), ("Nvidia GPU (Hopper)", None, None)),
        ("AMD Radeon Graphics", (9, 0, 104), ("AMD GPU - gfx90a", 181, 1638)),
    ],
)
def test_peaks_go_by_the_model(name, size, expected):
    device = A100 | {"name": name, **dict(zip(("computeMajor", "computeMinor", "numSms"), size, strict=True))}
    trace = Kineto(deviceProperties=[device]).work("aten::mm", 0, 5, 10)
    assert rows(trace, "devices", "device_type", "peak_tflops", "peak_hbm_gb_per_s") == [expected]


def test_memory_is_held_by_the_op_that_asked_for_it():
    trace = Kineto().work("aten::mm", 0, 5, 10).op("aten::empty", 0, 1)
    for at, size, address, total in ((0.5, 300, 8, 700), (4, 200, 16, 900), (5, -300, 8, 600)):
        trace.memory(at, size, {"Addr": address, "Total Allocated": total, "Total Reserved": 950})
    timeline = rows(trace, "memory_timeline", "allocator", "heap_bytes", "reserved_bytes", "op_name")
    assert timeline == [("GPU:0", 700, 950, "aten::mm"), ("GPU:0", 900, 950, None), ("GPU:0", 600, 950, "aten::mm")]
    assert rows(trace, "memory_peaks", "peak_bytes", "capacity_bytes") == [(900, 1000)]
    held = rows(trace, "memory_holders", "op_name", "allocation_bytes")
    assert held == [("aten::mm", 300), (None, 200), ("(allocated before the recording)", 400)]
    without_totals = Kineto().memory(0, -50, {}).memory(1, 80, {}).memory(2, -30, {})
    assert rows(without_totals, "memory_timeline", "heap_bytes") == [(0,), (80,), (50,)]


def test_peers_and_groups_are_in_global_ranks_or_unknown():
    groups = {"world": ("cuda:nccl", []), "tensor": ("cuda:nccl", [4, 5]), "stages": ("cpu:gloo", [1, 5, 9])}
    trace = Kineto(distributedInfo=job_of(5, 64, **groups))
    trace.op("c10d::send", 0, 5, inputs(None, None, 2, 7)).mark("gloo:send", 1, 9, inputs((8,), kind="c10::Half"))
    long_group = {"Process Group Ranks": "[1, 5, ..., 61]", "Global rank start": 1, "Global rank stride": 4}
    for at, record, stated in (
        (10, "nccl:all_reduce", {}),
        (20, "nccl:recv 1<-0", {"Process Group Name": "tensor", "Out msg nelems": 3, "dtype": "Long"}),
        (30, "nccl:_all_gather_base", {"Process Group Name": "data", "Group size": 3, **long_group}),
    ):
        trace.op("record_param_comms", at, at + 6, stated).mark(record, at + 1, at + 5, inputs((2,)))
        trace.launch(at + 2, NCCL, at + 5, at + 10)
    columns = ("kind", "payload_bytes", "process_group", "replica_groups", "source_target_pairs", "channel_id")
    assert rows(trace, "collective_times", *columns) == [
        ("send", 16, "stages", "{{1,5,9}}", "{{5,9}}", 7),
        ("all-reduce", 8, None, None, None, None),
        ("recv", 24, "tensor", "{{4,5}}", "{{4,5}}", None),
        ("all-gather", 8, "data", "{{1,5,9}}", None, None),
    ]


def test_an_op_that_waits_for_gloo_does_not_compute_meanwhile():
    trace = Kineto().step(0, 0, 100).op("AllReduceFunction", 0, 100).op("c10d::allreduce_", 0, 2)
    trace.op("aten::mm", 10, 30).mark("gloo:all_reduce", 5, 95, tid=30)
    assert phases(trace) == {"compute": 30, "collective": 70}
    assert links(trace, "collective") == [("c10d::allreduce_", "gloo:all_reduce")]


def looping(between):
    """Steps of 10 ms that compute on the CPU for 4 ms, in a function of the user's, and then do something else."""
    trace = Kineto()
    for number in range(4):
        at = 10_000 * number
        trace.step(number, at, at + 10_000).call("train.py(20): step", at, at + 10_000)
        trace.op("aten::mm", at, at + 3000, LEARNS).mark("Optimizer.step#SGD.step", at + 3000, at + 4000)
        between(trace.op("aten::add_", at + 3000, at + 4000), number, at + 4000, at + 10_000)
    return trace


def loads(trace, _, start, end):
    trace.call("torch/utils/data/dataloader.py(728): __next__", start, end).mark(LOADER, start + 1, end - 1)
    trace.call("torch/utils/data/_utils/fetch.py(49): fetch", start + 2, end - 2)
    trace.call("data/tiles.py(7): __getitem__", start + 3, end - 3).op("aten::mm", start + 4, end - 4)


def saves(trace, _, start, end):
    trace.call("train.py(40): keep", start, end).call("torch/serialization.py(945): save", start + 1, end - 1)


def compiles(trace, _, start, end):
    trace.op("Torch-Compiled Region: 0/0", start, end).mark("_compile.compile_inner (dynamo_timed)", start, end - 1)
    trace.op("aten::mm", start + 1, end - 2)


def evaluates(trace, number, start, end):
    if number == 1:
        trace.call("train.py(50): score", start, end).op("aten::mm", start + 1, end - 1)


def logs(trace, _, start, end):
    trace.call("train.py(60): report", start, end).call("<built-in function sleep>", start + 1, end - 1)


@pytest.mark.parametrize(
    ("between", "phase", "lost", "blamed"),
    [
        (loads, "input", 24_000, ("__getitem__", "data/tiles.py:7")),
        (saves, "checkpoint", 24_000, ("keep", "train.py:40")),
        (compiles, "compile", 23_996, ("_compile.compile_inner (dynamo_timed)", None)),
        (evaluates, "eval", 6000, ("score", "train.py:50")),
        (logs, "host", 24_000, ("report", "train.py:60")),
    ],
)
def test_time_on_the_host_goes_to_its_cause_and_the_users_code(between, phase, lost, blamed):
    trace = looping(between)
    assert (phases(trace)["compute"] // 10, phases(trace)[phase]) == (1600, lost)
    found = rows(trace, "podlake_blame_times", "blamed_ps", "phase", "function", "source_line")
    assert max(row for row in found if row[1] == phase)[2:] == blamed


def launching(wait):
    """Steps whose host takes 3 ms to launch 3 short kernels, and then one of 2 ms. It may wait for that one."""
    trace, length = Kineto(), 5000 if wait else 3000
    for number in range(3):
        at = length * number
        trace.step(number, at, at + length).call("train.py(20): step", at, at + length)
        for offset in (0, 1000, 2000):
            busy_until = at + 2000 * (number > 0 and not wait) + offset // 100
            start = max(at + offset + 5, busy_until)
            trace.work("aten::mm", at + offset, start, start + 10)
        trace.work("aten::mm", at + 2996, at + 3000, at + 5000)
        if wait:
            trace.op("aten::item", at + 3000, at + 5000).driver("cudaStreamSynchronize", at + 3000, at + 5000)
    return trace


def test_a_sync_costs_what_the_host_would_have_launched_meanwhile(analyse):
    assert "sync" not in phases(launching(wait=False))
    found = analyse(launching(wait=True))(
        "SELECT kind, lost_ms_per_step, evidence, advice FROM bottlenecks ORDER BY rank"
    )
    # The first step follows no sync, and each other is idle for 2.97 ms.
    assert [row[:2] for row in found] == [("launch", round((3 * 2.97 - 4) / 3, 9)), ("sync", round(4 / 3, 9))]
    assert "in step (train.py:20), in its call of aten::item" in found[1][2]
    assert "CUDA graphs" in found[0][3]


def test_a_gpu_job_that_recorded_only_its_host_says_so():
    problems = normalize(decode_dump(bytes(Kineto().step(0, 0, 9).op("aten::cudnn_convolution", 1, 5)))).problems
    assert [problem.code for problem in problems] == ["device_trace_missing"]


def test_a_real_recording_has_the_flops_that_pytorch_counts():
    trace = (ROOT / "tests/recordings/torch.pt.trace.json.gz").read_bytes()
    assert rows(trace, "step_costs", "step_index", "flops") == [(0, 57744), (1, 57744)]
    assert {"compute", "input", "checkpoint"} <= phases(trace).keys()
    assert ("aten::addmm", "AddmmBackward0") in links(trace, "backward")
