import gzip
import json
import math
import struct

import pytest
from conftest import EXAMPLES, ROOT, ask, rows
from hypothesis import given, settings
from hypothesis import strategies as st
from traces import US, steady, write

from podlake.pipelines import ingest
from podlake.sql.connection import open_lake
from podlake.transforms.decode import decode_dump
from podlake.transforms.decode.chrome import events as json_events
from podlake.transforms.decode.chrome import exported as trace_json
from podlake.transforms.decode.chrome.exported import decode_trace
from podlake.transforms.decode.problems import RejectedError
from podlake.transforms.decode.space import DOUBLE, INT, NO_VALUE, TEXT, UINT
from podlake.transforms.execute import reading

RECORDINGS = ROOT / "tests/recordings"


def process(pid, name):
    return {"ph": "M", "pid": pid, "name": "process_name", "args": {"name": name}}


def thread(pid, tid, name):
    return {"ph": "M", "pid": pid, "tid": tid, "name": "thread_name", "args": {"name": name}}


def event(name, ts, dur, /, pid=701, tid=1, **args):
    return {"ph": "X", "pid": pid, "tid": tid, "ts": ts, "dur": dur, "name": name, "args": args}


def exported(*events, **options):
    listed = [process(701, "/host:CPU"), *events, {}]
    return json.dumps({"displayTimeUnit": "ns", "metadata": {"a": "}"}, "traceEvents": listed}, **options).encode()


def contents(space):
    """Each event's name, start, duration and stats."""
    texts, kinds = space.texts.to_pylist(), space.kinds["name"].to_pylist()
    values = {
        NO_VALUE: lambda _: None,
        DOUBLE: lambda bits: struct.unpack("<d", struct.pack("<q", bits))[0],
        UINT: lambda bits: bits % 2**64,
        INT: int,
        TEXT: texts.__getitem__,
    }
    events = [(texts[kinds[e["kind"]]], e["position"], e["duration_ps"], {}) for e in space.events.to_pylist()]
    for stat in space.event_stats.to_pylist():
        events[stat["owner"]][-1][texts[stat["name"]]] = values[stat["type"]](stat["value"])
    return events


def errors(space):
    return [problem.code for problem in space.problems if problem.severity == "error"]


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    """Real captures, each as a run of its xplane and a run of its trace JSON."""
    files = {
        "jax/xplane/w.xplane.pb": RECORDINGS / "jax.xplane.pb",
        "jax/json/w.trace.json.gz": RECORDINGS / "jax.trace.json.gz",
        "tf/xplane/w.xplane.pb": EXAMPLES / "tf-input-bound-map/worker0.xplane.pb",
        "tf/json/w.trace.json.gz": RECORDINGS / "tf-input-bound-map.trace.json.gz",
    }
    folder = write(tmp_path_factory.mktemp("both"), {name: file.read_bytes() for name, file in files.items()})
    ingest(folder, folder / "lake")
    return {run: open_lake(folder / "lake", run).database for run in (name.rpartition("/")[0] for name in files)}


@pytest.mark.parametrize(
    ("capture", "columns", "view"),
    [
        ("jax", "line, name, start_ps, duration_ps, self_ps, depth, hlo_op", "host_events"),
        ("jax", "DISTINCT name, COLUMNS('_value')", "event_stats WHERE name NOT SIMILAR TO '_.*|program_id'"),
        ("jax", "step, source, step_ms", "steps"),
        ("jax", "program, hlo_op, occurrences, self_us", "hlo_op_stats"),
        ("tf", "step, source, step_ms, input_ms", "steps"),
        ("tf", "op_name, op_type, occurrences, total_us, self_us", "op_stats"),
        ("tf", "category, self_us", "input_breakdown"),
        ("tf", "rank, long_name", "tf_data_bottlenecks"),
    ],
)
def test_gives_the_answers_of_the_xplane(both, capture, columns, view):
    query = f"SELECT {columns} FROM {view} ORDER BY ALL"
    assert rows(both[f"{capture}/json"], query) == rows(both[f"{capture}/xplane"], query) != []


def test_a_tpu_op_gets_its_kind_and_its_program_back(analyse):
    def op(ts, flops):
        described = {"hlo_category": "loop fusion", "model_flops": str(flops), "tf_op": "jit(f)/mul:"}
        return event("fusion.1", ts, 2, 3, 3, long_name="%fusion.1 = f32[8] fusion()", run="7", **described)

    names = [process(3, "/device:TPU:0"), thread(3, 2, "XLA Modules"), thread(3, 3, "XLA Ops")]
    runs = [event(f"jit_f({2**64 - 1})", 10, 10, 3, 2), event("jit_g(5)", 20, 10, 3, 2)]
    query = analyse(exported(*names, op(22, 7), op(11, 100), op(15, 100), op(0, 1), *runs))
    assert query("SELECT program, hlo_op, category, occurrences, self_us, flops FROM hlo_op_stats ORDER BY 1") == [
        ("jit_f", "fusion.1", "loop fusion", 2, 4, 200),
        ("jit_g", "fusion.1", "loop fusion", 1, 2, 7),
        (None, "fusion.1", "loop fusion", 1, 2, 1),
    ]
    ops = "SELECT program_id, op_name, name FROM tpu_events WHERE line = 'XLA Ops' ORDER BY start_ps"
    assert query(ops) == [(i, "jit(f)/mul", "%fusion.1 = f32[8] fusion()") for i in (None, 2**64 - 1, 2**64 - 1, 5)]
    assert query("SELECT name, sum(int_value) FROM event_stats GROUP BY ALL") == [("run", 28)]


@pytest.mark.parametrize(
    ("written", "read"),
    [
        *((str(number), number) for number in (0, -7, 2**63 - 1, -(2**63), 2**63, 2**64 - 1)),
        *((text, text) for text in ("", "-", "-0", "007", "+1", "1.10", "12e345", str(2**64), str(-(2**63) - 1))),
        *(("0.5", 0.5), ("-1.5e-07", -1.5e-7), ("1e+20", 1e20), ("-inf", -math.inf)),
        *((3, 3), (1.0, 1.0), (1e300, 1e300), (None, None), (True, "true"), ([1, {"a": "]"}], '[1, {"a": "]"}]')),
    ],
)
def test_text_that_is_a_number_becomes_one(written, read):
    ((*_, stats),) = contents(decode_dump(exported(event("e", 0, 1, x=written))))
    assert repr(stats) == repr({"x": read})


def test_names_stay_text():
    space = decode_dump(exported(thread(701, 1, "12"), event("e", 0, 1, long_name="1.5", step_name="3")))
    assert space.texts.take(space.lines["name"]).to_pylist() == ["12"]
    assert contents(space) == [("1.5", 0, US, {"step_name": "3"})]


words = st.text(max_size=5).map("w{}".format)
times = st.integers(-(10**13), 10**13).filter(lambda ps: ps != 1)
arguments = st.dictionaries(words, words | st.integers(-(2**63), 2**64 - 1), max_size=3)


@settings(max_examples=40)
@given(st.lists(st.tuples(words, times, times, arguments), max_size=4), st.integers(1, 99), st.booleans())
def test_agrees_with_the_json_library_wherever_the_pieces_end(events, size, compact):
    options = {"separators": (",", ":")} if compact else {"indent": "\t", "ensure_ascii": False, "sort_keys": True}
    data = exported(*(event(name, ts / US, dur / US, **args) for name, ts, dur, args in events), **options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_events, "PIECE_BYTES", 1)
        patch.setattr(json_events, "_UNMERGED_BYTES", 0)
        space = decode_trace(data[at : at + size] for at in range(0, len(data), size))
    assert (contents(space), errors(space)) == (events, [])


TWO = exported(event("a", 1, 2), event("bé", 3, 4), indent=1, ensure_ascii=False)


@pytest.mark.parametrize(
    "data",
    [
        b"\xef\xbb\xbf" + TWO,
        b"\r\n" + TWO.replace(b"\n", b"\r\n") + b"\r\n",
        TWO.decode().encode("utf-16"),
        TWO.replace(b'"ts": 1', b'"ts": "1.0E0"'),
        json.dumps(json.loads(TWO)["traceEvents"]).encode(),
    ],
    ids=["mark", "line ends", "UTF-16", "quoted time", "bare list"],
)
def test_reads_it_as_other_programs_save_it(data):
    space = decode_dump(data)
    assert (contents(space), errors(space)) == ([("a", US, 2 * US, {}), ("bé", 3 * US, 4 * US, {})], [])


@pytest.mark.parametrize(
    ("stamps", "origin_ns", "starts_us"),
    [((2**64 / US - 2, 3), 0, [-2, 3]), ((1.7e15, 1.7e15 + 3), 17 * 10**17, [0, 3]), ((9e12, 9e12 + 3), 0, [0, 3])],
    ids=["negative", "wall clock", "other clock"],
)
def test_clocks(stamps, origin_ns, starts_us):
    space = decode_dump(exported(*(event("e", stamp, 1) for stamp in stamps)))
    assert space.lines["timestamp_ns"].to_pylist() == [origin_ns]
    assert [round(start / US, 2) for start in space.events["position"].to_pylist()] == starts_us


def test_reports_events_that_it_leaves_out():
    instant = {"ph": "i", "pid": 701, "tid": 1, "ts": 5, "name": "now"}
    space = decode_dump(exported(instant, event("a", None, 1), event("b", 1, "soon"), instant | {"ph": "B"}))
    assert contents(space) == [("now", 5 * US, 0, {})]
    assert [p.message[:8] for p in space.problems if p.code == "events_skipped"] == ["3 events"]


def test_repairs_names():
    space = decode_dump(exported(event("a\ud800", 0, 1), event("b?", 1, 1)).replace(b"?", b"\xe9"))
    assert [name[:2] for name, *_ in contents(space)] == ["a\ufffd", "b\ufffd"]
    assert "invalid_utf8" in [problem.code for problem in space.problems]


def test_a_cut_anywhere_keeps_the_whole_events():
    for end in range(1, len(TWO)):
        if end <= TWO.index(b"}\n  },") + 4:
            with pytest.raises(RejectedError, match="ends early"):
                decode_dump(TWO[:end])
        else:
            space = decode_dump(TWO[:end])
            assert (len(space.events), errors(space)) == (TWO[:end].count(b"{}\n  }"), ["truncated"])
    space = decode_dump((RECORDINGS / "jax.trace.json.gz").read_bytes()[:-1000])
    assert len(space.events) > 100
    assert errors(space) == ["truncated"]


@pytest.mark.parametrize(("count", "found"), [(1000, ["events_capped"]), (800, []), (1200, [])])
def test_notices_the_cap(monkeypatch, count, found):
    monkeypatch.setattr(trace_json, "EVENT_CAPS", (1000,))
    assert errors(decode_dump(exported(*[event("e", 0, 1)] * count))) == found


@pytest.mark.parametrize(
    ("data", "code", "hint"),
    [
        (json.dumps([process(1, "Browser")]).encode(), "unsupported_format", "another profiler"),
        (b'{"error": {"code": 403}}', "unsupported_format", "without trace events"),
        (b"[1, 2, 3]", "unsupported_format", "another kind"),
        (TWO.replace(b'"ts":', b'"ts"', 1), "corrupt", "byte"),
        (TWO.replace(b'"a"', b'"\\x"'), "corrupt", "byte"),
        (TWO + TWO, "corrupt", f"byte {len(TWO)}"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_says_why_json_is_rejected(data, code, hint):
    with pytest.raises(RejectedError, match=hint) as raised:
        decode_dump(data)
    assert raised.value.problem.code == code


def test_stands_in_for_an_empty_xplane_until_a_good_one_arrives(tmp_path):
    run, lake = write(tmp_path / "run", {"w.xplane.pb": b"", "w.trace.json.gz": gzip.compress(TWO)}), tmp_path / "lake"
    assert ingest(run, lake).read == {"ok": 1}
    found = "SELECT code, severity FROM problems WHERE code <> 'no_steps' ORDER BY 1"
    assert ask(lake, found) == [("empty_file", "warning"), ("from_trace_json", "warning")]
    assert ingest(run, lake).read == {}
    ingest(write(run, {"w.xplane.pb": steady()}), lake)
    assert ask(lake, "SELECT count(*), (SELECT count(*) FROM problems) FROM events") == [(4, 0)]


def test_a_large_plain_file_is_read_in_ranges(tmp_path, bucket, monkeypatch):
    monkeypatch.setattr(reading, "_STREAMED_BYTES", 0)
    bucket.blob("run/w.trace.json").upload_from_string(TWO)
    sources = [write(tmp_path / "run", {"W.TRACE.JSON": TWO}), f"gs://{bucket.name}/run"]
    assert ingest(sources, tmp_path / "lake").events == 4


@pytest.mark.parametrize("call_is_recorded", [True, False])
def test_a_map_function_on_the_thread_that_holds_the_step_open_is_no_compute(tmp_path, call_is_recorded):
    step = {"group_id": "0"}
    events = [
        event("train_function", 0, 30_000, tf_function_call="notTraced-nonXla"),
        event("FunctionRun", 0, 30_000, tid=2, id="7", step_name="0", **step),
        event("IteratorGetNextOp::DoCompute", 0, 20_000, tid=3, id="7", iter_num="0", **step),
        event("InstantiatedCapturedFunction::RunAsync", 900, 10, tid=4, id="8" if call_is_recorded else "9"),
        event("ExecutorState::Process", 1_000, 12_000, tid=2, id="8", iter_num="0", **step),
        event("DecodePng", 1_000, 12_000, tid=2, long_name="decode/DecodePng:DecodePng", **step),
        event("ExecutorState::Process", 20_000, 10_000, tid=2, id="7", iter_num="0", **step),
        event("MatMul", 20_000, 10_000, tid=2, long_name="dense/MatMul:MatMul", **step),
    ]
    (tmp_path / "run").mkdir()
    (tmp_path / "run/host0.trace.json").write_bytes(exported(*events))
    ingest([str(tmp_path / "run")], str(tmp_path / "lake"))
    phases = "SELECT phase, round(ms_per_step) FROM wall_time WHERE ms_per_step > 0.1 ORDER BY 1"
    assert ask(tmp_path / "lake", phases) == [("compute", 10), ("input", 20)]
