"""Both formats of the lake give the same answers, and those are what the files recorded."""

import json
import random
import shutil

import pyarrow.parquet as pq
import pytest
from conftest import ROOT, answers, ask, make_pod
from traces import Trace, steady, write

from podlake.lake import FORMAT_VERSION, Lake, PodlakeError
from podlake.pipelines import ingest, verify
from podlake.schemas import events
from podlake.sql import connect

FROZEN = ROOT / "tests/lakes"
CLOCK = ("device_offset_ps", "device_duration_ps")
VALUES = ("int_value", "uint_value", "double_value")
EVENT_VIEWS = ("host_events", "gpu_events", "tpu_events", "other_events", "event_stats", "links")


def odd_trace(seed):
    """Events with their own name each, and with times and device clocks from the usual to the absurd."""
    chance, trace = random.Random(seed), Trace()
    tick = 1000 if seed % 2 else 1
    extremes = [-1, 2**61, 2**63 - 1, -(2**63)] if seed > 3 else []
    planes = [(trace.host, "main"), (trace.gpu(), "Stream #1"), (trace.tpu(), "XLA Ops"), (trace.plane("x"), "y")]
    for number in range(200):
        plane, line = chance.choice(planes)
        start, duration = tick * chance.randrange(10**6), chance.choice([tick * chance.randrange(10**5), 0, *extremes])
        event = plane.event(line, f"e{number}", 0, 0, **dict.fromkeys(CLOCK, 0), other=number)
        event.offset_ps, event.duration_ps = start, duration
        if chance.random() < 0.1:
            event.occurrences = 3
        field = chance.choice(["int_value", "uint_value"])
        for stat, near in zip(event.stats, (start, max(duration, 0) % 2**40), strict=False):
            setattr(stat, field, near + chance.choice([0, 0, 0, 7, 2**31, 2**62]))
        if (fault := chance.randrange(10)) == 0:
            del event.stats[chance.randrange(2)]
        elif fault == 1:
            event.stats.append(event.stats[chance.randrange(2)])
        elif fault < 5:
            setattr(event.stats[chance.randrange(2)], VALUES[fault - 2], (-5, 2**64 - 1, 2.5)[fault - 2])
    return trace


def recorded_stats(host, trace):
    for plane in trace.message.planes:
        kinds, names = ({each.key: each.value.name.decode() for each in m} for m in (plane.kinds, plane.stat_names))
        for event in (event for line in plane.lines for event in line.events):
            for stat in event.stats:
                values = (getattr(stat, field) if stat.HasField(field) else None for field in VALUES)
                yield host, kinds[event.kind_id], event.duration_ps, names[stat.name_id], *values


def lake_of_format(folder, number):
    return write(folder, {"podlake.json": json.dumps({"format": number}).encode()})


def columns_of(lake, table):
    return {tuple(pq.read_schema(file).names[1:]) for file in lake.glob(f"data/{table}/*/*")}


def test_both_formats_give_back_every_time_and_stat_as_recorded(tmp_path):
    traces = {f"h{seed}": odd_trace(seed) for seed in range(6)}
    write(tmp_path / "run", {f"{host}.xplane.pb": trace for host, trace in traces.items()})
    recorded = [row for host, trace in traces.items() for row in recorded_stats(host, trace)]
    found = []
    for number in (1, 2):
        ingest(tmp_path / "run", lake := lake_of_format(tmp_path / f"lake{number}", number), tools=())
        database = connect(lake, views=["events", *EVENT_VIEWS])
        stats = """SELECT e.host, e.name, duration_ps, s.name, int_value, uint_value, double_value
            FROM event_stats AS s JOIN events AS e USING (profile_id, event_id)"""
        assert sorted(database.sql(stats).fetchall(), key=repr) == sorted(recorded, key=repr)
        found.append({view: database.sql(f"FROM {view} ORDER BY ALL").fetchall() for view in EVENT_VIEWS})
    assert found[0] == found[1]
    stored = pq.read_table(list(lake.glob("data/tpu_events/*/*")))["is_clock_signed"]
    assert set(stored.to_pylist()) == {None, True, False}
    assert set(pq.read_table(list(lake.glob("data/host_events/*/*")))["tick_ps"].to_pylist()) == {1, 1000}


def test_format_2_takes_under_half_of_the_room_for_a_tpu(tmp_path):
    pod, sizes = make_pod(tmp_path / "pod", "--hosts 1 --chips 1 --steps 10 --layers 32 --ops 100"), []
    for number in (1, 2):
        ingest(pod, lake := lake_of_format(tmp_path / f"lake{number}", number), tools=())
        sizes.append(sum(file.stat().st_size for file in lake.rglob("*.parquet")))
    assert sizes[1] < sizes[0] / 2


def test_a_lake_of_format_1_keeps_it_until_its_marker_is_changed(tmp_path):
    lake = shutil.copytree(FROZEN / "format-1", tmp_path / "lake")
    times = "SELECT name, start_ps, duration_ps, self_ps FROM host_events WHERE run = '{}' ORDER BY ALL"
    before = ask(lake, times.format("cpu"))
    ingest(write(tmp_path / "second", {"a.xplane.pb": steady()}), lake)
    assert (Lake.at(lake).format(), columns_of(lake, "host_events")) == (1, {tuple(events.HOST_EVENTS.schema.names)})

    ingest(write(tmp_path / "third", {"b.xplane.pb": steady().recorded_at(1)}), lake_of_format(lake, 2))
    assert len(columns_of(lake, "host_events")) == 2
    assert ask(lake, times.format("cpu")) == before
    assert ask(lake, times.format("second")) == ask(lake, times.format("third")) != []


def test_a_newer_format_is_refused(tmp_path):
    lake, run = lake_of_format(tmp_path / "lake", FORMAT_VERSION + 1), write(tmp_path / "a", {"a.xplane.pb": steady()})
    for action in (lambda: connect(lake), lambda: ingest(run, lake)):
        with pytest.raises(PodlakeError, match=rf"format {FORMAT_VERSION + 1} .* upgrade podlake"):
            action()


def whole(lake):
    """How many tables a frozen lake has. Each must give rows. These lakes stand for users', and are never rewritten."""
    found, tables = answers(lake), [folder.name for folder in (lake / "data").iterdir()]
    assert [table for table in tables if table in found and not found[table]] == []
    assert verify(lake).damage == []
    return len(tables), len([table for table in tables if table in found])


def test_a_lake_of_format_1_opens_whole():
    lake = FROZEN / "format-1"
    assert ask(lake, "SELECT run, hardware, steps, step_ms FROM overview ORDER BY 1") == [
        ("cpu", "CPU", 2, 0.1),
        ("gpu", "GPU", 1, 0.05),
        ("tools", "GPU", 3, 0.1),
        ("tpu", "TPU", 1, 0.08),
    ]
    assert ask(lake, "SELECT key, value FROM labels WHERE run = 'cpu' ORDER BY 1") == [
        ("model", "dense"),
        ("team", "red"),
    ]
    assert whole(lake) == (32, 32)


def test_a_lake_of_format_2_opens_whole():
    lake = FROZEN / "format-2"
    assert ask(lake, "SELECT run, hardware, steps, round(step_ms, 3) FROM overview ORDER BY 1") == [
        ("cpu", "CPU", 10, 85.19),
        ("gpu", "GPU", 3, 0.1),
        ("loader", "CPU", 12, 126.923),
        ("other", "CPU", 2, 0.1),
        ("pod", "TPU", 6, 0.552),
    ]
    times = "SELECT side, sum(start_ps), sum(duration_ps), sum(self_ps) FROM events GROUP BY 1 ORDER BY 1"
    assert ask(lake, times) == [
        ("gpu", 855000000, 240000000, 240000000),
        ("host", 2802071988238312, 15631524372416, 4188086007416),
        ("other", 1000000, 1000000, 1000000),
        ("tpu", 1122849615671, 52240971328, 39720728496),
    ]
    clocks = "SELECT sum(int_value) - (SELECT sum(device_duration_ps) FROM tpu_events) FROM event_stats"
    assert ask(lake, f"{clocks} WHERE name = 'device_duration_ps'") == [(0,)]
    assert ask(lake, "SELECT host, method FROM stragglers WHERE rank = 1") == [("host1", "replay")]
    assert whole(lake) == (40, 37)
