import gzip
import io
import random
import struct
import tarfile
import zipfile

import pyarrow as pa
import pytest
from conftest import EXAMPLES
from hypothesis import given, settings
from hypothesis import strategies as st
from traces import steady

from podlake.schemas.proto import xspace_pb2 as pb
from podlake.transforms.decode import content, decode, decode_dump
from podlake.transforms.decode.problems import RejectedError
from podlake.transforms.decode.space import BYTES, DOUBLE, INT, NO_VALUE, TEXT, UINT

int64 = st.integers(-(2**63), 2**63 - 1)
ids = st.integers(0, 5) | st.sampled_from([-1, 2**40, -(2**63), 2**63 - 1])
texts = st.text(max_size=6).map(str.encode) | st.binary(max_size=3)
few = lambda strategy: st.lists(strategy, max_size=3)  # noqa: E731
stats = few(
    st.one_of(
        st.builds(pb.Stat, name_id=ids, **value)
        for value in (
            {},
            {"double_value": st.floats()},
            {"uint_value": st.integers(0, 2**64 - 1)},
            {"int_value": int64},
            {"text_value": texts},
            {"bytes_value": st.binary(max_size=5)},
            {"ref_value": ids.map(lambda number: number % 2**64)},
        )
    )
)
events = st.one_of(
    st.builds(pb.Event, kind_id=ids, duration_ps=int64, stats=stats, **position)
    for position in ({}, {"offset_ps": int64}, {"occurrences": int64})
)
lines = st.builds(
    pb.Line,
    id=int64,
    name=texts,
    display_name=texts,
    display_id=int64,
    timestamp_ns=int64,
    duration_ps=int64,
    events=few(events),
)
kinds = st.builds(pb.Kind, name=texts, display_name=texts, metadata=texts, stats=stats, child_ids=few(int64))
planes = st.builds(
    pb.Plane,
    id=int64,
    name=texts,
    lines=few(lines),
    stats=stats,
    kinds=few(st.builds(pb.KindEntry, key=ids, value=kinds)),
    stat_names=few(st.builds(pb.StatNameEntry, key=ids, value=st.builds(pb.StatName, name=texts, description=texts))),
)
spaces = st.builds(pb.Space, planes=few(planes), errors=few(texts), warnings=few(texts), hostnames=few(texts))


def by_protobuf(data):
    """The file's content as plain lists, read with the reference library."""
    space = pb.Space.FromString(data)

    def text(raw):
        return raw.decode(errors="replace")

    found = {name: [] for name in ("planes", "lines", "events", "kinds")}
    for number, plane in enumerate(space.planes):
        names = {entry.key: text(entry.value.name) for entry in plane.stat_names}
        kind_names = {entry.key: text(entry.value.name) for entry in plane.kinds}

        def read(stat, names=names):
            kind = stat.WhichOneof("value")
            value = getattr(stat, kind) if kind else None
            if kind == "ref_value":
                key = (value + 2**63) % 2**64 - 2**63
                kind, value = "text_value", names.get(key, f"(unnamed {key})")
            elif kind == "text_value":
                value = text(value)
            elif kind == "double_value":
                value = struct.pack("<d", value)
            return names.get(stat.name_id, f"(unnamed {stat.name_id})"), kind, value

        found["planes"].append((plane.id, text(plane.name), [*map(read, plane.stats)]))
        for entry in plane.kinds:
            kind = entry.value
            labels = (text(kind.name), text(kind.display_name), kind.metadata)
            found["kinds"].append((number, entry.key, *labels, [*kind.child_ids], [*map(read, kind.stats)]))
        for line in plane.lines:
            numbers = (line.display_id, line.timestamp_ns, line.duration_ps, len(line.events))
            found["lines"].append((number, line.id, text(line.name), text(line.display_name), *numbers))
            for event in line.events:
                name = kind_names.get(event.kind_id, f"(unnamed {event.kind_id})")
                times = (event.offset_ps or event.occurrences, event.duration_ps, event.HasField("occurrences"))
                found["events"].append((name, *times, [*map(read, event.stats)]))
    return found | {name: [*map(text, getattr(space, name))] for name in ("errors", "warnings", "hostnames")}


def by_podlake(data, kinds_in_file):
    space = decode(data)
    text, blob = space.texts.to_pylist(), space.blobs.to_pylist()
    values = {
        NO_VALUE: lambda _: (None, None),
        DOUBLE: lambda bits: ("double_value", struct.pack("<q", bits)),
        UINT: lambda bits: ("uint_value", bits % 2**64),
        INT: lambda bits: ("int_value", bits),
        TEXT: lambda code: ("text_value", text[code]),
        BYTES: lambda code: ("bytes_value", blob[code]),
    }

    def with_stats(owners, table):
        held = [[*row.values(), []] for row in owners.to_pylist()]
        for stat in table.to_pylist():
            held[stat["owner"]][-1].append((text[stat["name"]], *values[stat["type"]](stat["value"])))
        return held

    kinds = [
        (p, i, text[n], text[d], blob[m], *rest) for p, i, n, d, m, *rest in with_stats(space.kinds, space.kind_stats)
    ]
    return {
        "planes": [(i, text[name], held) for i, name, held in with_stats(space.planes, space.plane_stats)],
        "lines": [(p, i, text[n], text[d], *rest) for p, i, n, d, *rest in map(dict.values, space.lines.to_pylist())],
        "events": [(kinds[kind][2], *rest) for kind, *rest in with_stats(space.events, space.event_stats)],
        "kinds": kinds[:kinds_in_file],
        "errors": space.errors,
        "warnings": space.warnings,
        "hostnames": space.hostnames,
    }


def assert_same(data):
    expected = by_protobuf(data)
    assert by_podlake(data, len(expected["kinds"])) == expected


@settings(max_examples=300)
@given(spaces)
@pytest.mark.slow
def test_agrees_with_protobuf(space):
    assert_same(space.SerializeToString())


@pytest.mark.parametrize("file", sorted(EXAMPLES.glob("*/worker0.xplane.pb")), ids=lambda file: file.parent.name)
def test_agrees_with_protobuf_on_recordings(file):
    assert_same(file.read_bytes())


def sized(number, content):
    return bytes([number << 3 | 2, len(content)]) + content


def test_skips_unknown_fields_and_takes_unpacked_lists():
    unknown = b"\x78\x96\x01" + b"\x79" + bytes(8) + b"\x7d" + bytes(4) + sized(15, b"new")
    event = b"\x08\x01\x10\x05" + unknown + sized(4, b"\x08\x01\x20\x07" + unknown) + b"\x10\x06"
    kind = b"\x08\x01" + sized(2, sized(2, b"op") + b"\x30\x02\x30\x03" + unknown)
    data = unknown + sized(1, sized(3, sized(4, event)) + sized(4, kind))
    assert_same(data)
    assert decode(data).events["position"].to_pylist() == [6]


def test_keeps_the_whole_planes_of_a_cut_file():
    trace = steady()
    trace.gpu().event("Stream #1", "kernel", 0, 1)
    space = decode_dump(bytes(trace)[:-3])
    assert (len(space.planes), len(space.events)) == (1, 4)
    assert [problem.code for problem in space.problems] == ["truncated"]


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


def zipped():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("w.xplane.pb", GOOD)
    return file.getvalue()


@pytest.mark.parametrize("pack", [gzip.compress, zstd])
@pytest.mark.parametrize("held", [10, 10**6])
def test_reads_compressed_files_in_one_part_or_several(pack, held, monkeypatch):
    monkeypatch.setattr(content, "_HELD_BYTES", held)
    for data in (pack(GOOD), pack(GOOD[:50]) + pack(GOOD[50:])):
        space = decode_dump(data)
        assert (len(space.events), space.problems) == (4, [])


@pytest.mark.parametrize("pack", [gzip.compress, zstd])
def test_keeps_the_whole_planes_of_a_cut_stream(pack):
    trace = steady()
    trace.gpu(noise=random.Random(0).randbytes(500_000))
    space = decode_dump(pack(bytes(trace))[:-1000])
    assert (len(space.planes), len(space.events), [problem.code for problem in space.problems]) == (1, 4, ["truncated"])


def test_a_stream_without_its_checksum_is_partial():
    assert [problem.code for problem in decode_dump(gzip.compress(GOOD)[:-4]).problems] == ["truncated"]


@pytest.mark.parametrize("mark", b"{[")
def test_a_plane_whose_length_is_a_bracket_is_no_json(mark):
    assert len(decode_dump(sized(1, sized(2, b"a" * (mark - 2))) + GOOD).events) == 4


GOOD = bytes(steady())


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (b"", "empty_file"),
        (gzip.compress(b""), "empty_file"),
        (GOOD[:-5], "truncated"),
        (gzip.compress(GOOD)[:-20], "truncated"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n", "git_lfs_pointer"),
        (GOOD.decode(errors="replace").encode(), "saved_as_text"),
        (b'{"accuracy": 0.9}', "unsupported_format"),
        (b"<html>Access denied</html>", "not_a_profile"),
        (gzip.compress(GOOD)[:5], "truncated"),
        (gzip.compress(GOOD)[:-8] + bytes(8), "corrupt"),
        (zstd(GOOD)[:-5], "truncated"),
        (zstd(GOOD)[:4] + b"\xff" * 40, "corrupt"),
        (GOOD.replace(b"\n", b"\r\n"), "saved_as_text"),
        (GOOD.decode("latin-1").encode("utf-16"), "saved_as_text"),
        (str(steady().message).encode(), "saved_as_text"),
        (bytes.fromhex("83af70d10d884a3f") + bytes(56), "unsupported_format"),
        (zipped(), "unsupported_format"),
        (gzip.compress(tarfile.TarInfo("w.xplane.pb").tobuf()), "unsupported_format"),
        (bytes(100), "not_a_profile"),
        (sized(1, b"\x1a\x7f"), "corrupt"),
        (sized(1, b"\x08" + b"\xff" * 11), "corrupt"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_says_why_a_file_is_rejected(data, code):
    with pytest.raises(RejectedError) as raised:
        decode_dump(data)
    assert raised.value.problem.code == code
