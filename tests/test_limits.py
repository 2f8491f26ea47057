import gzip
import json
import random
import subprocess
import sys
import tracemalloc

import pyarrow as pa
import pytest
import strain
from conftest import PODLAKE, ROOT, ask
from test_trace_json import event, exported
from traces import Trace, steady

from podlake.schemas import events
from podlake.schemas.proto import hlo_pb2, xspace_pb2
from podlake.transforms.decode import content, decode_dump, limits
from podlake.transforms.decode.chrome import events as json_events
from podlake.transforms.decode.problems import RejectedError
from podlake.transforms.normalize import normalize, tables

MIB = 2**20


def script(name, *arguments):
    done = subprocess.run([sys.executable, ROOT / "tests" / name, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


@pytest.mark.slow
def test_damage_never_reads_out_of_bounds_or_breaks_the_analysis():
    """In a process of its own, since Numba's bounds checks need the kernels compiled anew."""
    outcomes = json.loads(script("fuzz.py", "900"))
    assert len(outcomes) == 6
    assert min(outcomes.values()) > 25


def texts_of(message):
    """Each message and name of a single text field that is set, at any depth."""
    for field, value in message.ListFields():
        if field.message_type:
            for inner in value if field.is_repeated else [value]:
                yield from texts_of(inner)
        elif field.type == field.TYPE_BYTES and not field.is_repeated:
            yield message, field.name


@pytest.mark.parametrize("field", ["op_name", "opcode", "name"])
def test_a_programs_text_that_is_no_utf8_stops_no_stage(field):
    data = (ROOT / "tests/recordings/jax.xplane.pb").read_bytes()
    space, damaged = xspace_pb2.Space.FromString(data), 0
    (plane,) = (plane for plane in space.planes if plane.name == b"/host:metadata")
    for stat in (stat for kind in plane.kinds for stat in kind.value.stats):
        program = hlo_pb2.Program.FromString(stat.bytes_value)
        for message, name in texts_of(program):
            if name == field:
                setattr(message, name, getattr(message, name) + b"\xff")
                damaged += 1
        stat.bytes_value = program.SerializeToString()
    assert damaged
    assert list(strain.stages(space.SerializeToString())) == list(strain.stages(data))


def named(length):
    trace = Trace()
    trace.host.event("main", "a" * length, 0, 1)
    return bytes(trace)


def nested(depth):
    return exported(event("e", 0, 1, x="?")).replace(b'"?"', b"[" * depth + b"]" * depth)


@pytest.mark.parametrize(
    ("make", "limit", "hint"),
    [
        (named, limits.MOST_TEXT_BYTES, "name or text"),
        (lambda length: exported(event("a" * length, 0, 1)), limits.MOST_TEXT_BYTES, "name or text"),
        (nested, limits.MOST_JSON_DEPTH, "nested over 64"),
        (lambda count: b"\x0a\x00" * count, limits.MOST_PLANES, "4,096 planes"),
        (lambda count: exported(*(event("e", 0, 1, 701 + i) for i in range(count))), limits.MOST_PLANES, "planes"),
    ],
)
def test_reads_up_to_a_limit_and_refuses_past_it(make, limit, hint):
    assert len(decode_dump(make(limit)).planes)
    with pytest.raises(RejectedError, match=hint) as raised:
        decode_dump(make(limit + 1))
    assert raised.value.problem.code == "too_large"


def test_refuses_too_many_lines():
    plane = xspace_pb2.Plane.FromString(b"\x1a\x00" * (limits.MOST_LINES + 1))
    with pytest.raises(RejectedError, match="1,048,576 lines"):
        decode_dump(xspace_pb2.Space(planes=[plane]).SerializeToString())


def peak_of(function, *arguments):
    tracemalloc.start()
    try:
        return function(*arguments), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def refusal(data):
    with pytest.raises(RejectedError) as raised:
        decode_dump(data)
    return str(raised.value)


@pytest.mark.parametrize("codec", ["gzip", "zstd"])
@pytest.mark.parametrize(
    ("start", "hint"),
    [(bytes(steady()), "expands over 500 times"), (b"", "no profile"), (exported()[:-4] + b" " * 256, "over 32 MiB")],
    ids=["xspace", "zeros", "json"],
)
def test_refuses_a_bomb_long_before_its_end(codec, start, hint):
    bomb = pa.compress(start, codec, asbytes=True) + pa.compress(bytes(16 * MIB), codec, asbytes=True) * 2048
    assert hint in refusal(bomb)


def test_measures_a_large_stream_before_holding_it(monkeypatch):
    monkeypatch.setattr(limits, "MOST_BYTES", 128 * MIB)
    monkeypatch.setattr(content, "_HELD_BYTES", MIB)
    part = gzip.compress(b"\x0a" + random.Random(0).randbytes(MIB // 50) + bytes(MIB))
    message, peak = peak_of(refusal, part * 130)
    assert "record a shorter one" in message
    assert peak < 16 * MIB


def test_json_is_streamed(monkeypatch):
    monkeypatch.setattr(json_events, "PIECE_BYTES", MIB // 8)
    start, end = exported("?").split(b'"?"')
    part = gzip.compress(json.dumps(event("e", 0, 1, stack="a" * 50_000)).encode() + b",")
    decode_dump(start + end)
    data = gzip.compress(start) + part * 2000 + gzip.compress(b"{}" + end)
    space, peak = peak_of(decode_dump, data)
    assert len(space.events) == 2000
    assert peak < 16 * MIB, "the text is 95 MiB"


@pytest.mark.slow
@pytest.mark.parametrize("shape", strain.SHAPES)
def test_a_million_events_of_any_shape_fit_in_memory_and_end(shape):
    """Anything quadratic would need hours or terabytes. An allocator has tables of its own, so there are fewer."""
    report = script("strain.py", "50000" if shape == "distinct allocators" else "1000000", shape)
    assert int(report.split()[-2]) < 4096


@pytest.mark.slow
def test_a_file_of_over_2_gib(tmp_path):
    """Protobuf cannot write one, but files put end to end are one. Its texts add up to over 2 GiB too."""
    (tmp_path / "run").mkdir()
    with open(tmp_path / "run/w.xplane.pb", "wb") as file:
        for part in range(9):
            trace = steady(first=2 * part)
            for line in trace.host.message.lines:
                line.timestamp_ns = part * 200_000
            for index in range(250):
                trace.host.event("other", "note", index, index, text=f"{part} {index}".ljust(MIB))
            file.write(bytes(trace))
        assert file.tell() > 2**31
    subprocess.run([PODLAKE, "ingest", tmp_path / "run", "--lake", tmp_path / "lake"], check=True)
    assert ask(tmp_path / "lake", "SELECT status, events FROM profiles") == [("ok", 9 * 254)]
    assert ask(tmp_path / "lake", "SELECT count(*), max(step), max(step_ms) FROM steps") == [(18, 17, 0.1)]
    assert ask(tmp_path / "lake", "SELECT sum(strlen(text_value)) FROM event_stats") == [(9 * 250 * MIB,)]


@pytest.mark.parametrize("table", [events.HOST_EVENTS, events.EVENT_STATS, events.EVENT_KINDS], ids=lambda t: t.name)
def test_much_text_makes_shorter_chunks(table, monkeypatch):
    trace = Trace()
    for index in range(20):
        trace.host.event("main", str(index).ljust(100), index, index, text="a" * 100, raw=bytes(100))
    profile = normalize(decode_dump(bytes(trace)))
    (whole,) = tables.tables(profile)[table]
    monkeypatch.setattr(tables, "CHUNK_BYTES", 500)
    chunks = list(tables.tables(profile)[table])
    assert max(map(len, chunks)) == 5
    assert [row for chunk in chunks for row in chunk.to_pylist()] == whole.to_pylist()
