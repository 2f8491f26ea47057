"""An impossible event costs only itself, and ids that were saved as `5.0` are ids."""

import json

import pytest
from conftest import ask
from kineto import ddp_job
from traces import US, gpu_job, steady, write

from podlake.pipelines import ingest
from podlake.transforms.decode.dump import decode_dump
from podlake.transforms.normalize.timeline import Timeline

HOUR_US = 3600 * 10**6
FAULTS = "SELECT run, code FROM problems WHERE code IN ('negative_duration', 'time_out_of_range') ORDER BY ALL"
VIEWS = ("step_times", "op_times", "kernel_times", "device_times", "idle_times", "wall_time", "overview")
TIMES = [
    *(("dur", each) for each in (2**64 / 1000 - 5, 2**63 / 1000, 10**12, 2**32, -5, -(2**63) / 1000)),
    *(("ts", each) for each in (2**64 / 1000, 10**12, HOUR_US, -HOUR_US, -(10**12), -(2**63) / 1000)),
]


def differences(folder, name, traces, views=VIEWS):
    """Ingests each trace as a run, and gives the runs and views whose rows are not those of the first."""
    ingest(write(folder / "logs", {f"{run}/{name}": trace for run, trace in traces.items()}), folder / "lake")
    assert ask(folder / "lake", "SELECT message FROM problems WHERE code = 'internal_error'") == []
    own = "COLUMNS(lambda c: c NOT IN ('run', 'run_id', 'capture', 'profile_id'))"
    queries = {view: f"SELECT run, {own} FROM {view}" for view in views}
    queries["profiles"] = "SELECT run, status, start_time_ns, span_ms, process_rank, device_type FROM profiles"
    found = []
    for view, query in queries.items():
        rows = ask(folder / "lake", query)
        first, *others = (sorted(repr(row[1:]) for row in rows if row[0] == run) for run in traces)
        found += [(run, view) for run, other in zip(list(traces)[1:], others, strict=True) if other != first]
    return found


def as_json(members, events):
    return json.dumps(members | {"traceEvents": events}).encode()


def exported_job():
    names = [{"ph": "M", "pid": 1, "name": "process_name", "args": {"name": "/host:CPU"}}]
    spans = [
        {"ph": "X", "pid": 1, "tid": 1, "name": name, "ts": 100 * step, "dur": length, "args": args}
        for step in range(4)
        for name, length, args in (("train", 100, {"step_num": str(step), "_r": "1"}), ("a/MatMul:MatMul", 50, {}))
    ]
    return names + spans


@pytest.mark.parametrize("which", ["ampere_fp16_s16816gemm", "aten::add_", "ProfilerStep#1", "a/MatMul:MatMul"])
@pytest.mark.sampled(5)
def test_a_trace_with_an_impossible_event_answers_as_it_does_without_that_event(tmp_path, which):
    is_kineto = ":MatMul" not in which
    members, events = (ddp_job().members, ddp_job().events) if is_kineto else ({}, exported_job())
    at = next(index for index, event in enumerate(events) if event["name"] == which)
    traces = {"without": as_json(members, events[:at] + events[at + 1 :])}
    for number, (key, value) in enumerate(TIMES):
        traces[f"{key}{number}"] = as_json(members, [*events[:at], events[at] | {key: value}, *events[at + 1 :]])
    assert differences(tmp_path, "a.pt.trace.json" if is_kineto else "a.trace.json", traces) == []
    assert [run for run, _ in ask(tmp_path / "lake", FAULTS)] == sorted(traces.keys() - {"without"})
    stored = "SELECT count(*) FROM other_events WHERE start_ps IS NULL AND name = '{}'"
    assert ask(tmp_path / "lake", stored.format(which)) == [(len(TIMES),)]


@pytest.mark.parametrize("plane", ["/device:GPU:0", "/host:CPU"])
@pytest.mark.sampled(5)
def test_so_does_an_xplane(tmp_path, plane):
    def job(**times):
        trace = gpu_job().recorded_at(10**9, 0.001)
        events = trace.plane(plane).message.lines[0].events
        for name, value in times.items():
            setattr(events[0], name, value)
        if not times:
            del events[0]
        return trace

    traces = {"without": job()}
    traces |= {f"dur{n}": job(duration_ps=ps) for n, ps in enumerate((2**63 - 1, -5000, 2**32 * 1000, 10**18))}
    traces |= {f"ts{n}": job(offset_ps=ps) for n, ps in enumerate((2**63 - 1, -(2**63), 30 * 10**12, -(10**15)))}
    assert differences(tmp_path, "a.xplane.pb", traces) == []
    assert len(ask(tmp_path / "lake", FAULTS)) == 8


def test_a_launch_with_a_wrapped_duration_still_ties_its_kernel_to_its_op(tmp_path):
    job = ddp_job()
    next(event for event in job.events if event["name"] == "cudaLaunchKernel")["dur"] = 2**64 / 1000
    traces = {"clean": ddp_job(), "bad": job}
    assert differences(tmp_path, "a.pt.trace.json", traces, ["kernel_times", "step_times"]) == []


def test_a_kernel_cannot_outlast_the_later_ones_of_its_stream_by_seconds():
    job = ddp_job()
    next(event for event in job.events if event["cat"] == "kernel")["dur"] = 2**32 / 1000
    timeline = Timeline(decode_dump(bytes(job)))
    assert ([problem.code for problem in timeline.problems], timeline.span_ps) == (["time_out_of_range"], 3000 * US)


def test_long_events_stay_if_the_file_bears_them_out():
    slow, hung, resumed = steady(2 * HOUR_US), steady(steps=20).recorded_at(10**9, 7300), steady(steps=20)
    for trace in (hung, resumed):
        trace.host.event("main", "wait", 2000, 2 * HOUR_US)
    resumed.step(20, 2 * HOUR_US + 5, 2 * HOUR_US + 105)
    stuck = (
        ddp_job().launch(2990, "nccl", 2995, HOUR_US).event("Trace", "PyTorch Profiler (0)", 0, HOUR_US, pid="Spans")
    )
    for trace in (slow, hung, resumed, stuck, steady(2 * HOUR_US, steps=1)):
        assert Timeline(decode_dump(bytes(trace))).problems == []


def test_no_real_profile_has_an_impossible_event(shared_lake):
    assert ask(shared_lake, FAULTS) == []


def test_a_trace_whose_integers_became_floats_answers_as_before(tmp_path):
    job = ddp_job(rank=1)
    for phase, op in zip("sf", (e for e in job.events if e["name"] in ("aten::mm", "MmBackward0")), strict=False):
        job.events.append(
            {"ph": phase, "cat": "fwdbwd", "name": "fwdbwd", "id": 5} | {k: op[k] for k in ("pid", "tid", "ts")}
        )
    traces = {"clean": job, "floats": json.dumps(json.loads(bytes(job), parse_int=float)).encode()}
    views = [*VIEWS, "links", "gpu_events", "host_events", "collective_times", "hlo_times", "memory_timeline"]
    assert differences(tmp_path, "a.pt.trace.json", traces, views) == []


@pytest.mark.slow
def test_so_do_the_other_formats(tmp_path):
    floats = gpu_job()
    for stat in (s for p in floats.message.planes for line in p.lines for e in line.events for s in e.stats):
        if stat.HasField("int_value"):
            stat.double_value = stat.int_value
    assert differences(tmp_path / "xplane", "a.xplane.pb", {"clean": gpu_job(), "floats": floats}) == []

    def spelt(spell):
        events = exported_job()
        return as_json({}, events[:1] + [e | {"args": {k: spell(v) for k, v in e["args"].items()}} for e in events[1:]])

    traces = {"clean": spelt(str), "bare": spelt(float), "quoted": spelt("{}.0".format)}
    assert differences(tmp_path / "json", "a.trace.json", traces) == []
