"""No file is doubled, and none that the user meant is dropped in silence."""

import gzip
import json

import pytest
from conftest import ask
from test_cli import podlake  # noqa: F401
from traces import steady, write

from podlake.lake import PodlakeError
from podlake.pipelines import compact, ingest
from podlake.transforms.discover import dumps
from podlake.transforms.discover.listing import is_wanted, list_around, list_sources

# ruff: noqa: F811
COPY = "perfetto_trace.json.gz"
EVENTS = [
    {"ph": "M", "pid": 1, "name": "process_name", "args": {"name": "/host:CPU"}},
    {"ph": "X", "pid": 1, "tid": 1, "ts": 0, "dur": 9, "name": "train"},
]
JSON = gzip.compress(json.dumps({"traceEvents": EVENTS}).encode())
HELD = "SELECT host, parse_filename(uri), status FROM profiles ORDER BY ALL"


@pytest.mark.parametrize(
    ("beside", "held"),
    [
        ({}, [("perfetto_trace", COPY, "ok")]),
        ({"w.xplane.pb": steady(), "w.trace.json.gz": JSON}, [("w", "w.xplane.pb", "ok")]),
        ({"w.trace.json.gz": JSON}, [("w", "w.trace.json.gz", "ok")]),
        ({"w.xplane.pb": b""}, [("w", COPY, "ok")]),
        ({"a.xplane.pb": steady(), "b.xplane.pb": steady()}, [("a", "a.xplane.pb", "ok"), ("b", "b.xplane.pb", "ok")]),
        (
            {"a.xplane.pb": b"", "b.xplane.pb": b""},
            [("a", "a.xplane.pb", "rejected"), ("b", "b.xplane.pb", "rejected"), ("perfetto_trace", COPY, "ok")],
        ),
    ],
)
@pytest.mark.parametrize("order", ["together", "copy first", "copy last"])
@pytest.mark.sampled(6)
def test_the_copy_for_perfetto_counts_only_in_place_of_its_original(tmp_path, beside, held, order):
    run, lake, copy = tmp_path / "run", tmp_path / "lake", {COPY: JSON}
    for files in filter(None, {"together": [copy | beside], "copy first": [copy, beside]}.get(order, [beside, copy])):
        assert ingest(write(run, files), lake).postponed == 0
    assert ask(lake, HELD) == held
    assert ingest(run, lake).read == {}


def test_a_copy_gives_way_to_an_original_that_it_was_never_listed_with(tmp_path):
    run, lake = write(tmp_path / "run", {COPY: JSON, "w.xplane.pb": steady()}), tmp_path / "lake"
    ingest(run / COPY, lake)
    ingest(run / "w.xplane.pb", lake)
    for _ in range(2):
        assert ask(lake, HELD) == [("w", "w.xplane.pb", "ok")]
        summary = ingest(run / COPY, lake)
        assert (summary.read, summary.skipped) == ({}, 0)
        assert "JAX's copy" in summary.warnings[0]
        compact(lake)


def test_a_notice_of_a_copy_or_of_a_named_file_finds_what_counts(tmp_path):
    run = write(tmp_path, {COPY: JSON, "w.xplane.pb": steady(), "10.0.0.1.pb": steady()})
    for name, source, host in ((COPY, run, "w"), ("10.0.0.1.pb", run / "10.0.0.1.pb", "10.0.0.1")):
        assert is_wanted(str(run / name), [str(source)])
        assert [dump.host for dump in list_around([str(run / name)], [str(source)]).dumps] == [host]


def test_named_files_keep_what_tells_them_apart(tmp_path):
    hosts = {
        "10.0.0.1.pb": "10.0.0.1",
        "10.0.0.2.PB.gz": "10.0.0.2",
        "10.0.0.3": "10.0.0.3",
        "node.east.bin": "node.east",
        "dump.rank0": "dump.rank0",
        "w.xplane.pb.part": "w",
        "profile.bin": "profile",
        ".hidden": ".hidden",
    }
    write(tmp_path, dict.fromkeys(hosts, b""))
    assert [dump.host for dump in list_sources(tmp_path / name for name in hosts).dumps] == list(hosts.values())


def test_a_file_that_was_read_under_a_shorter_name_is_not_doubled(tmp_path, monkeypatch):
    run, lake = write(tmp_path / "run", {"10.0.0.1.pb": steady()}), tmp_path / "lake"
    with monkeypatch.context() as first_release:
        first_release.setattr(dumps, "_host", lambda name: name.partition(".")[0])
        ingest(run / "10.0.0.1.pb", lake)
    write(run, {"10.0.0.1.pb.gz": gzip.compress(bytes(steady())), "10.0.0.2.pb": steady()})
    sources = [run / "10.0.0.1.pb.gz", run / "10.0.0.2.pb"]
    assert [ingest(sources, lake).read for _ in range(2)] == [{"ok": 2}, {}]
    assert ask(lake, "SELECT host, count(*) FROM events GROUP BY ALL ORDER BY 1") == [("10.0.0.1", 4), ("10.0.0.2", 4)]
    ingest(write(run, {"10.pb": steady()}) / "10.pb", lake)
    assert ask(lake, "SELECT host FROM profiles ORDER BY 1") == [("10",), ("10.0.0.1",), ("10.0.0.2",)]


def test_a_named_file_that_does_not_count_gets_a_word(podlake, tmp_path):
    write(tmp_path, {"a.bin": steady(), "a.pb": steady(), "w.xplane.pb": steady(), "w.trace.json.gz": JSON})
    for _ in range(2):
        status, _, err = podlake("ingest", "--strict", "w.xplane.pb", "w.trace.json.gz")
        assert (status, "w.trace.json.gz: not read, since w.xplane.pb counts" in err) == (0, True)
        status, out, err = podlake("ingest", "--strict", "a.bin", "a.pb")
        assert (status, "1 displaced" in out, "counts for the host a; if it is another" in err) == (1, True, True)
    write(tmp_path, {"a.dat": steady(300)})
    assert "a.dat: replaces a." in podlake("ingest", "a.dat")[2]


def test_files_that_a_listing_cannot_take_get_a_hint(tmp_path):
    logs, lake = write(tmp_path / "logs", {"a.tar.gz": b"", "b.ZIP": b"", "c/10.0.0.1.pb": b""}), tmp_path / "lake"
    with pytest.raises(PodlakeError, match=r"unpack a\.tar\.gz, b\.ZIP and .* passed over 10\.0\.0\.1\.pb"):
        ingest(logs, lake)
    write(logs, {"a/run/w.xplane.pb": steady(), "a/run/code.zip": b""})
    assert [hint.partition("so ")[2] for hint in ingest(logs, lake).warnings] == ["unpack b.ZIP and ingest the folder"]
    assert "passed over 10.0.0.1.pb" in ingest(logs / "**/*.pb", lake).warnings[0]


def test_show_lists_a_run_whose_files_were_all_rejected(podlake, tmp_path):
    podlake("ingest", write(tmp_path / "logs", {"broken/a.xplane.pb": b"", "broken/b.xplane.pb": b""}))
    listed = "Could not be read\n\nbroken (2 files)\n    empty_file: the file is empty"
    assert listed in podlake("show")[1]
    podlake("ingest", write(tmp_path / "logs", {"mixed/a.xplane.pb": steady(), "mixed/b.xplane.pb": b""}))
    out = podlake("show")[1]
    assert listed in out
    assert "mixed" not in out.partition("Could not be read")[2]
    captures = {"2026_01_01_00_00_00/a.xplane.pb": steady(200), "2026_01_02_00_00_00/a.xplane.pb": b""}
    podlake("ingest", write(tmp_path / "logs/stale/plugins/profile", captures).parents[2])
    assert "stale, in its newest capture 2026_01_02_00_00_00 (1 file)\n    empty_file" in podlake("show")[1]
