"""Finding and decoding the traces of PyTorch's profiler."""

import gzip
import json

import pyarrow as pa
import pytest
from conftest import ask
from hypothesis import given, settings
from hypothesis import strategies as st
from kineto import Kineto, ddp_job, job_of
from traces import write

from podlake.lake import Lake
from podlake.pipelines import ingest
from podlake.transforms.decode import content, decode_dump
from podlake.transforms.decode.chrome import events
from podlake.transforms.decode.problems import RejectedError
from podlake.transforms.discover import json_files
from podlake.transforms.discover.listing import is_wanted, list_around, list_sources
from podlake.transforms.normalize import normalize, profile_table

JOB = bytes(ddp_job())


def read(data, table="host_events", *columns):
    rows = profile_table(normalize(decode_dump(data)), table)
    return [tuple(row.values()) for row in rows.select(columns).to_pylist()]


def codes(data):
    return [(problem.severity, problem.code) for problem in decode_dump(data).problems]


def test_the_schema_of_2021_reads_as_todays():
    where = {"ph": "X", "pid": 9, "tid": "9", "ts": 1623142623636426}
    old = [
        where | {"cat": "Operator", "name": "ProfilerStep#5", "dur": 100, "args": {"External id": 1}},
        where | {"cat": "Operator", "name": "aten::mm", "dur": 9, "args": {"Input dims": [[2, 2]], "External id": 2}},
        where | {"cat": "Runtime", "name": "cudaLaunchKernel", "dur": 4, "args": {"correlation": 7, "external id": 2}},
        where | {"cat": "Kernel", "name": "sgemm", "pid": 0, "tid": "stream 7", "dur": 0, "args": {"correlation": 7}},
    ]
    data = json.dumps({"schemaVersion": 1, "traceEvents": old}).encode()
    assert read(data, "gpu_events", "device", "line", "op_name", "step") == [("GPU:0", "Stream #7", "aten::mm", 5)]
    assert read(data, "host_events", "op_name") == [(None,), ("aten::mm",), (None,)]
    assert normalize(decode_dump(data)).summary()["start_time_ns"] == 1623142623636426000


@given(st.lists(st.tuples(st.integers(0, 10**12), st.integers(0, 10**12)), min_size=1, max_size=5), st.booleans())
@settings(max_examples=40)
def test_nanoseconds_survive_though_a_double_cannot_hold_them(spans, from_1970):
    def micros(ns):
        return f"{ns // 1000}.{ns % 1000:03}"

    origin = 1_716_423_322_532_046_001 if from_1970 else 6_000_000_000_000_001
    event = '{{"ph":"X","cat":"cpu_op","name":"a","pid":1,"tid":1,"ts":{},"dur":{}}}'
    listed = ",".join(event.format(micros(origin + start), micros(length)) for start, length in spans)
    first = min(start for start, _ in spans)
    found = read(f"[{listed}]".encode(), "host_events", "start_ps", "duration_ps")
    assert sorted(found) == sorted((1000 * (start - first), 1000 * length) for start, length in spans)


def test_every_argument_and_name_is_kept_as_recorded():
    args = {"a": -3, "b": 0.5, "c": "7", "d": [[1, 2], []], "e": {"f": "é"}, "g": 2**63}
    data = bytes(Kineto().event("python_function", "pkg/train.py(12): main", 0, 5, args))
    assert read(data, "host_events", "name") == [("pkg/train.py(12): main",)]
    stats = read(data, "event_stats", "name", "int_value", "uint_value", "double_value", "text_value")
    found = {name: next(value for value in values if value is not None) for name, *values in stats}
    assert found | {"e": json.loads(found["e"])} == args | {"External id": 1, "d": "[[1,2],[]]"}


def test_annotations_on_the_gpu_are_derived():
    trace = Kineto().work("aten::mm", 0, 5, 10).event("gpu_user_annotation", "forward", 5, 10, tid=7, pid=0)
    assert read(bytes(trace), "gpu_events", "derived", "category") == [(False, "kernel"), (True, None)]


@pytest.mark.parametrize("size", [1, 7, 64, 1000])
def test_pieces_of_any_size_give_the_same(monkeypatch, size):
    small = bytes(ddp_job(steps=1))
    whole = decode_dump(small)
    for module in (content, events):
        monkeypatch.setattr(module, "PIECE_BYTES", size)
    assert decode_dump(small) == whole


def test_a_trace_whose_start_does_not_show_it_is_read_all_the_same():
    data = json.dumps({"notes": "x" * 5000, **json.loads(JOB)}).encode()
    assert read(data, "gpu_events", "op_name") == read(JOB, "gpu_events", "op_name")


def test_what_the_profiler_misprints_is_mended_or_costs_one_event():
    count = len(decode_dump(JOB).events)
    quoted = JOB.replace(b'"Optimizer.step#SGD.step"', b'"say "hi" twice"')
    assert (codes(quoted), read(quoted, "host_events", "name").count(('say "hi" twice',))) == ([], 3)
    broken = JOB.replace(b'"name": "aten::add_", "pid"', b'"name": "aten::add_" "pid"', 1)
    assert (codes(broken), len(decode_dump(broken).events)) == ([("error", "corrupt")], count - 1)
    cut = JOB[: JOB.rindex(b'{"ph"') + 20]
    assert (codes(cut), len(decode_dump(cut).events)) == ([("error", "truncated")], count - 1)
    with pytest.raises(RejectedError, match="ends early"):
        decode_dump(JOB[:300])


def test_traces_are_found_under_any_name_and_other_json_is_passed_over(tmp_path):
    traces = {
        "train.json": JOB,
        "rank1.json.gz": gzip.compress(JOB),
        "R2.JSON.zst": pa.compress(JOB, "zstd").to_pybytes(),
    }
    others = {
        "config.json": b'{"schemaVersion": 2, "layers": []}',
        "browser.json": b'{"traceEvents": [{"ph": "X", "cat": "blink", "name": "Paint", "ts": 1, "dur": 1}]}',
        "execution_trace.json": b'{"schema": "1.1.1", "nodes": [{"name": "aten::mm"}]}',
        "empty.json": b"",
        "bad.json.gz": b"\x1f\x8b" + bytes(40),
    }
    run = write(tmp_path / "run", traces | others | {"node-3_4071.1716423322532046001.pt.trace.json": JOB})
    ingest(run, tmp_path / "lake")
    hosts = [("R2", "ok"), ("node-3_4071", "ok"), ("rank1", "ok"), ("train", "ok")]
    assert ask(tmp_path / "lake", "SELECT host, status FROM profiles ORDER BY host") == hosts
    notified = [str(run / name) for name in ("rank1.json.gz", "config.json")]
    assert all(is_wanted(uri, [str(run)]) for uri in notified)
    assert [dump.host for dump in list_around(notified, [str(run)]).dumps] == ["rank1"]


def test_a_json_file_is_opened_once_for_each_version(tmp_path, bucket, monkeypatch):
    opened, look = [], json_files._look_at
    monkeypatch.setattr(json_files, "_look_at", lambda file: opened.append(file.uri.rpartition("/")[2]) or look(file))
    bucket.blob("run/a.json").upload_from_string(JOB)
    bucket.blob("run/b.json").upload_from_string(b'{"loss": 1}')
    source, lake = f"gs://{bucket.name}/run", tmp_path / "lake"
    assert ingest(source, lake).read == {"ok": 1}
    assert [dump.host for dump in list_sources([source], Lake.at(lake)).dumps] == ["a"]
    assert sorted(opened) == ["a.json", "b.json"]
    bucket.blob("run/b.json").upload_from_string(bytes(ddp_job(1)))
    assert ingest(source, lake).read == {"ok": 1}
    assert sorted(opened) == ["a.json", "b.json", "b.json"]


def test_spans_of_one_folder_are_captures_and_missing_ranks_are_said(tmp_path):
    def span(second, **members):
        return bytes(Kineto(second, **members).step(0, 0, 1000).op("aten::mm", 1, 900))

    def rank(number, second):
        return span(second, distributedInfo=job_of(number, 3), host_name="node7")

    files = {
        f"ddp/w{n}.17900000{at:02}000.pt.trace.json": rank(n, at)
        for n, at in ((0, 0), (1, 0), (2, 2), (0, 40), (2, 40))
    }
    files |= {f"skewed/rank{number}.json": rank(number, 100 * number) for number in range(3)}
    files |= {f"alone/trace_{step}.json": span(step) for step in (1, 2)}
    ingest(write(tmp_path / "logs", files), lake := tmp_path / "lake")
    assert ask(
        lake, "SELECT run, capture, string_agg(host, ' ' ORDER BY host) FROM profiles GROUP BY ALL ORDER BY ALL"
    ) == [
        ("alone", "2026_09_21_14_13_21.000", "trace_1"),
        ("alone", "2026_09_21_14_13_22.000", "trace_2"),
        ("ddp", "2026_09_21_14_13_20.000", "w0 w1 w2"),
        ("ddp", "2026_09_21_14_14_00.000", "w0 w2"),
        ("skewed", "skewed", "rank0 rank1 rank2"),
    ]
    assert ask(lake, "SELECT DISTINCT process_rank, world_size, recorded_host FROM profiles WHERE host = 'w2'") == [
        (2, 3, "node7")
    ]
    ((capture, message),) = ask(lake, "SELECT capture, message FROM problems WHERE code = 'missing_ranks'")
    assert capture == "2026_09_21_14_14_00.000"
    assert "2 of the job's 3 ranks" in message
    assert message.endswith("the traces of 1")
