import gzip
import os

import pytest
from conftest import ask
from traces import steady, write

from podlake.lake import PodlakeError
from podlake.pipelines import ingest
from podlake.transforms.discover.listing import list_sources

STAMPED = "plugins/profile/2026_03_01_10_00_{:02}/{}.xplane.pb"


def names(*sources):
    return sorted((dump.run_name, dump.folder, dump.host) for dump in list_sources(sources).dumps)


def test_runs_and_hosts_are_named_as_tensorboard_does(tmp_path):
    clutter = ["plain/._w.xplane.pb", "plain/ALL_HOSTS.op_stats.pb", "plain/w.xplane.pb.part"]
    files = [f"a/b/{STAMPED.format(0, '10.0.0.1_80')}", "plain/W.XSPACE.PB.GZ", "top.xplane.pb", *clutter]
    logs = write(tmp_path / "logs", dict.fromkeys(files, b""))
    stamp = "2026_03_01_10_00_00"
    assert names(logs) == [("a/b", stamp, "10.0.0.1_80"), ("logs", "logs", "top"), ("plain", "plain", "W")]
    assert names(logs / files[0]) == names(logs / "a/b/plugins") == [("b", stamp, "10.0.0.1_80")]
    assert names(logs / "*/b") == [("a/b", stamp, "10.0.0.1_80")]


def test_a_profile_is_one_however_it_is_reached(tmp_path):
    logs = write(tmp_path / "logs", {"run/w.xplane.pb": steady(), "run/w.trace.json.gz": b"{}"})
    (logs / "latest").symlink_to("run")
    (logs / "run/loop").symlink_to(logs)
    lake = tmp_path / "lake"
    assert ingest([logs, logs / "latest"], lake).read == {"ok": 1}
    assert ingest(f"file://{logs}/latest/w.xplane.pb", lake).read == {}
    assert ingest(logs / "run/w.trace.json.gz", lake).read == {}

    (logs / "run/w.xplane.pb").unlink()
    write(logs, {"run/w.xplane.pb.gz": gzip.compress(bytes(steady()))})
    ingest(logs / "latest", lake)
    assert ask(lake, "SELECT run, host, uri LIKE '%.pb.gz' FROM profiles") == [("run", "w", True)]


def test_a_usable_file_wins_over_a_newer_bad_one(tmp_path):
    write(tmp_path / "run", {"w.xplane.pb.gz": gzip.compress(bytes(steady())), "w.xplane.pb": b""})
    assert ingest(tmp_path / "run", tmp_path / "lake").read == {"ok": 1}
    assert ingest(tmp_path / "run", tmp_path / "lake").read == {}


def test_an_empty_xplane_does_not_hide_the_size_of_its_trace(tmp_path):
    (dump,) = list_sources([write(tmp_path, {"w.xplane.pb": b"", "w.trace.json": b"{}"})]).dumps
    assert dump.size == 2


def test_equal_run_names_get_their_parents(tmp_path):
    write(tmp_path, {f"{team}/logs/train/w.xplane.pb": steady() for team in ("red", "blue")})
    ingest(tmp_path / "red/logs", tmp_path / "lake")
    assert ask(tmp_path / "lake", "SELECT run FROM overview") == [("train",)]
    ingest(tmp_path / "blue/logs", tmp_path / "lake")
    assert ask(tmp_path / "lake", "SELECT run FROM overview ORDER BY 1") == [("blue/logs/train",), ("red/logs/train",)]


@pytest.mark.parametrize(
    ("second", "host", "clocks", "hosts"),
    [
        (2, "b", (1e9, 1e9 + 0.5), [2]),
        (2, "b", (1e9, 1e9 + 2), [1, 1]),
        (2, "a", (1e9, 1e9 + 0.5), [1, 1]),
        (2, "b", None, [2]),
        (50, "b", None, [1, 1]),
    ],
)
@pytest.mark.sampled(5)
def test_a_late_host_joins_the_capture_that_it_overlaps(tmp_path, second, host, clocks, hosts):
    traces = [steady().recorded_at(clock) for clock in clocks] if clocks else [steady(), steady()]
    for name, trace in zip((STAMPED.format(0, "a"), STAMPED.format(second, host)), traces, strict=True):
        ingest(write(tmp_path / "run", {name: trace}), tmp_path / "lake")
    found = ask(tmp_path / "lake", "SELECT hosts, capture FROM overview ORDER BY capture")
    assert [count for count, _ in found] == hosts
    assert found[0][1] == "2026_03_01_10_00_00"


def test_any_name_works_for_a_run_and_for_the_lake(tmp_path):
    name = "Zoë's [lr=3e-4] 50% *?\"; --"
    write(tmp_path / name, {os.fsdecode(b"w\xe9.xplane.pb"): steady()})
    ingest(tmp_path / name, tmp_path / f"run=x {name}")
    assert ask(tmp_path / f"run=x {name}", "SELECT run, host, count(*) FROM events GROUP BY ALL", name) == [
        (name, "w\\xe9", 4)
    ]


@pytest.mark.parametrize(("source", "message"), [("nowhere", "no such file"), ("", "found no"), ("*/x", "found no")])
def test_a_wrong_source_makes_no_lake(tmp_path, source, message):
    with pytest.raises(PodlakeError, match=message):
        ingest(tmp_path / source, tmp_path / "lake")
    assert not (tmp_path / "lake").exists()
