import gzip
from functools import partial

import numpy as np
import pytest
from conftest import SHARED, ask
from hypothesis import given
from hypothesis import strategies as st
from perfetto_checks import check_in_perfetto, install_perfetto
from trace_files import load_json, load_proto
from traces import Trace, steady, write

from podlake.cli.main import main
from podlake.pipelines import ingest
from podlake.report.timeline.lanes import TrackLanes

PUBLIC = [
    "gpu-v100x8-tf-multiworker-2hosts",
    "tpu-v6e-4chip-jax-inference",
    "rocm-mi300x-jax08-conv",
    "kineto-a100-resnet-ddp",
    "kineto-dlrm-8ranks",
    "tracejson-tpu-vllm-a",
    "cpu-macos-keras-2020-negative-offset",
    "torch-ddp-straggler",
]
HOSTILE = 'a "quoted"\\\n</script> ☃'


def pod_host(clock, first_sync):
    trace = Trace().recorded_at(clock, length=100)
    for step in range(3):
        start = first_sync - 80 + 100 * step
        trace.step(step, start, start + 100)
        trace.host.event("main", "CollectiveReduceV2:CollectiveReduceV2", start + 60, start + 80)
    return trace


def ties():
    """Links whose ends start at one moment, in both orders of their threads, and one that points back in time."""
    trace = Trace().step(0, 0, 100)
    trace.launch(5, "kernel", 5, 10)
    trace.host.event("main", "clash", 60, 70, step=99)
    for link, (cause, effect, delay) in enumerate([("a", "b", 0), ("b", "a", 0), ("a", "b", -1)], 2):
        trace.host.event(cause, f"cause {link}", 10 * link, 10 * link + 5, _pt=1, _p=link)
        trace.host.event(effect, f"effect {link}", 10 * link + delay, 10 * link + 5, _ct=1, _c=link)
    return trace


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    gpu = Trace().step(7, 0, 100).step(8, 100, 200)
    gpu.program("jit_f", 1, **{"fusion.1": ("fusion", "dense/MatMul", 11)})
    xla = {"hlo_module": "jit_f", "hlo_op": "fusion.1", "program_id": 1}
    gpu.launch(5, "gemm", 10, 20, **xla)
    gpu.launch(7, "bias", 20, 30, **xla)
    gpu.launch(105, "gemm", 110, 140, **xla)
    gpu.host.event("loader", HOSTILE, 0, 50, note=HOSTILE, huge=2**63 + 1, ratio=float("nan"), size=-3, share=0.5)
    gpu.host.event("loader", "overlaps", 40, 90)
    gpu.host.event("loader", "brief", 41, 41.0004)
    calls = Trace().step(0, 0, 1000)
    for start in (10, 20):
        calls.launch(start - 5, "ncclKernel_AllReduce", start, start + 10, tf_op="reduce:CollectiveReduceV2")
    for start in (100, 115, 500):
        calls.launch(start - 5, "gemm", start, start + 10, tf_op="dense:MatMul")
    early = steady()
    early.host.event("main", "before", -5, -1)
    folder = tmp_path_factory.mktemp("trace")
    files = {
        "gpu/h.xplane.pb": gpu,
        "skewed/h0.xplane.pb": pod_host(1000, 80),
        "skewed/h1.xplane.pb": pod_host(1002, 380),
        "clocks/h0.xplane.pb": steady().recorded_at(1000, length=100),
        "clocks/h1.xplane.pb": steady().recorded_at(1002, length=100),
        "twice/plugins/profile/2026_01_01_00_00_00/h.xplane.pb": steady(steps=1),
        "twice/plugins/profile/2026_01_02_00_00_00/h.xplane.pb": early,
        "calls/h.xplane.pb": calls,
        "ties/h.xplane.pb": ties(),
        "broken/h.xplane.pb": b"",
    }
    ingest(write(folder / "logs", files), folder / "lake")
    return folder / "lake"


@pytest.fixture
def traced(lake, tmp_path):
    """Gives a function that writes a trace in both formats, checks that they agree, and gives its slices and flows."""

    def run(*arguments, lake=lake):
        for name in ("t.json", "t.pftrace"):
            assert main(["trace", "--lake", str(lake), "--out", str(tmp_path / name), *arguments]) == 0
        found = load_json((tmp_path / "t.json").read_bytes())
        assert load_proto((tmp_path / "t.pftrace").read_bytes()) == found
        return found

    return run


@pytest.fixture(scope="module")
def perfetto(tmp_path_factory):
    folder = tmp_path_factory.mktemp("perfetto")
    return partial(check_in_perfetto, install_perfetto(folder), folder)


def on(slices, track):
    return [each[2:5] for each in slices if each[1] == track]


def test_a_gpu_gets_steps_ops_modules_and_flows(traced):
    slices, flows = traced("gpu")
    device = [each for each in slices if each[0] == "h GPU:0"]
    assert on(device, "Steps") == [("step 7", 0, 100), ("step 8", 100, 100)]
    assert on(device, "Framework Ops") == [("dense/MatMul", 10, 20), ("dense/MatMul", 110, 30)]
    assert on(device, "XLA Modules") == [("jit_f", 10, 20), ("jit_f", 110, 30)]
    assert on(device, "XLA Ops") == [("fusion.1", 10, 20), ("fusion.1", 110, 30)]
    assert on(device, "Stream #1") == [("gemm", 10, 10), ("bias", 20, 10), ("gemm", 110, 30)]
    assert flows == [("cuLaunchKernel", "gemm"), ("cuLaunchKernel", "bias"), ("cuLaunchKernel", "gemm")]


def test_names_and_arguments_survive_and_overlaps_get_a_track(traced):
    slices, _ = traced("gpu")
    assert on(slices, "loader") == [(HOSTILE, 0, 50), ("brief", 41, 0)]
    assert on(slices, "loader (2)") == [("overlaps", 40, 50)]
    (arguments,) = [each[5] for each in slices if each[2] == HOSTILE]
    assert arguments == {"note": HOSTILE, "huge": str(2**63 + 1), "ratio": "nan", "size": -3, "share": 0.5}


def test_only_flows_that_perfetto_can_bind_are_written(traced, lake):
    assert ask(lake, "SELECT count(*) FROM links", "ties") == [(4,)]
    slices, flows = traced("ties")
    assert flows == [("cuLaunchKernel", "kernel"), ("cause 2", "effect 2")]
    assert [each[5]["step"] for each in slices if each[2] == "clash"] == [0]  # Not its stat of that name.


def test_filters(traced):
    slices, flows = traced("gpu", "--steps", "8")
    assert (on(slices, "Stream #1"), on(slices, "Steps")) == ([("gemm", 110, 30)], [("step 8", 100, 100)])
    assert len(flows) == 1
    slices, flows = traced("gpu", "--min-duration-us", "11")
    assert (on(slices, "Stream #1"), flows) == ([("gemm", 110, 30)], [])
    assert {each[0] for each in traced("clocks", "--host", "*1")[0]} == {"h1 CPU"}


def test_a_time_counts_on_the_captures_clock_whichever_hosts_are_kept(traced, lake, tmp_path, capsys):
    assert on(traced("gpu", "--from", "0.015", "--to", "0.02")[0], "Stream #1") == [("gemm", 10, 10)]
    assert on(traced("gpu", "--from", "0.025", "--steps", "7")[0], "Stream #1") == [("bias", 20, 10)]
    assert {each[0] for each in traced("clocks", "--from", "2000")[0]} == {"h1 CPU"}
    assert [name for name, *_ in on(traced("clocks", "--host", "h1", "--to", "2000.05")[0], "Steps")] == ["step 0"]
    for times, why in [
        ("--from 5", "from 0.000 ms to 0.200 ms"),
        ("--from 2 --to 1", "before"),
        ("--to nan", "number"),
    ]:
        assert main(["trace", "gpu", "--lake", str(lake), "--out", str(tmp_path / "none.json"), *times.split()]) == 2
        assert why in capsys.readouterr().err


def test_an_ops_bar_spans_no_pause_and_no_two_collectives(traced):
    bars = on(traced("calls")[0], "Framework Ops")
    assert bars == [("reduce", 10, 10), ("reduce", 20, 10), ("dense", 100, 25), ("dense", 500, 10)]


def test_the_latest_capture_is_the_default_and_no_time_is_negative(traced):
    assert on(traced("twice")[0], "main")[0] == ("before", 0, 4)
    assert len(on(traced("twice", "--capture", "2026_01_01_00_00_00")[0], "Steps")) == 1


def test_collectives_overrule_a_wrong_clock(traced, lake):
    starts = [start for _, start, _ in on(traced("skewed")[0], "Steps")]
    assert starts == [300, 300, 400, 400, 500, 500]
    assert [start for _, start, _ in on(traced("clocks")[0], "Steps")] == [0, 100, 2_000_000, 2_000_100]
    assert ask(lake, "SELECT run, method FROM clock_offsets WHERE host = 'h1' ORDER BY run") == [
        ("clocks", "clock"),
        ("skewed", "collectives"),
    ]


def test_a_real_recording_loses_no_event_at_the_seams(traced, example_lake, monkeypatch):
    monkeypatch.setattr("podlake.report.timeline.reading.EVENTS_AT_ONCE", 5000)
    slices, flows = traced("tf-multiworker-straggler", lake=example_lake)
    counts = "SELECT (SELECT count(start_ps) FROM events) + (SELECT count(*) FROM steps)"
    assert [(len(slices),)] == ask(example_lake, counts, "tf-multiworker-straggler")
    forward = """SELECT count(*) FROM links AS l
        JOIN events AS a ON (a.profile_id, a.event_id) = (l.profile_id, from_id)
        JOIN events AS b ON (b.profile_id, b.event_id) = (l.profile_id, to_id) WHERE a.start_ps <= b.start_ps"""
    assert [(len(flows),)] == ask(example_lake, forward, "tf-multiworker-straggler")


def test_writes_gzip_to_a_bucket(lake, bucket, traced):
    assert main(["trace", "gpu", "--lake", str(lake), "--out", f"gs://{bucket.name}/t.json.gz"]) == 0
    assert load_json(gzip.decompress(bucket.blob("t.json.gz").download_as_bytes())) == traced("gpu")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gpo"], "did you mean 'gpu'?"),
        (["gpu", "--host", "x"], "no host named 'x'"),
        (["gpu", "--capture", "x"], "no capture named 'x'"),
        (["gpu", "--steps", "1-2"], "its steps run from 7 to 8"),
        (["gpu", "--out", "t.txt"], "must end in .json or .json.gz"),
        (["broken"], "no file of broken could be read"),
    ],
)
def test_mistakes_are_explained_and_write_nothing(lake, tmp_path, capsys, arguments, message):
    assert main(["trace", "--lake", str(lake), "--out", str(tmp_path / "t.json"), *arguments]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 20)), min_size=1, max_size=25), st.integers(1, 25))
def test_each_slice_takes_the_first_lane_without_a_half_overlap(spans, at_once):
    ordered = sorted(((start, start + length) for start, length in spans), key=lambda span: (span[0], -span[1]))
    lanes, placed = TrackLanes(), []
    for first in range(0, len(ordered), at_once):
        part = ordered[first : first + at_once]
        for lane, (start, end) in zip(lanes.place(*np.array(part).T), part, strict=True):
            taken = {other for other, earlier_end in placed if start < earlier_end < end}
            assert lane == min(set(range(len(spans))) - taken)
            placed.append((lane, end))


@pytest.mark.perfetto
@pytest.mark.parametrize("run", ["gpu", "ties", "skewed", "twice"])
def test_perfetto_reads_made_up_runs(perfetto, lake, run):
    perfetto(lake, run)


@pytest.mark.perfetto
@pytest.mark.parametrize("run", ["tf-multiworker-straggler", "jax-recompile", "after"])
def test_perfetto_reads_recordings_and_a_simulated_pod(perfetto, sample_lake, run, monkeypatch):
    monkeypatch.setattr("podlake.report.timeline.reading.EVENTS_AT_ONCE", 5000)
    perfetto(sample_lake, run)


@pytest.mark.perfetto
@pytest.mark.parametrize("run", PUBLIC)
def test_perfetto_reads_public_profiles(perfetto, tmp_path, run):
    if not (SHARED / "profiles" / run).is_dir():
        pytest.skip("the public profiles are not in ../shared/profiles")
    ingest(SHARED / "profiles" / run, tmp_path / "lake")
    perfetto(tmp_path / "lake", run)
