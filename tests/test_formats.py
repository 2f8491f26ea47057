"""The packed event tables give back what the files recorded."""

import json
import random

import pyarrow.parquet as pq
import pytest
from traces import Trace, steady, write

from podlake.lake import FORMAT_VERSION, PodlakeError
from podlake.pipelines import ingest
from podlake.sql import connect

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


def test_the_views_give_back_every_time_and_stat_as_recorded(tmp_path):
    traces = {f"h{seed}": odd_trace(seed) for seed in range(6)}
    write(tmp_path / "run", {f"{host}.xplane.pb": trace for host, trace in traces.items()})
    recorded = [row for host, trace in traces.items() for row in recorded_stats(host, trace)]
    ingest(tmp_path / "run", lake := tmp_path / "lake", tools=())
    database = connect(lake, views=["events", *EVENT_VIEWS])
    stats = """SELECT e.host, e.name, duration_ps, s.name, int_value, uint_value, double_value
        FROM event_stats AS s JOIN events AS e USING (profile_id, event_id)"""
    assert sorted(database.sql(stats).fetchall(), key=repr) == sorted(recorded, key=repr)
    stored = pq.read_table(list(lake.glob("data/tpu_events/*/*")))["is_clock_signed"]
    assert set(stored.to_pylist()) == {None, True, False}
    assert set(pq.read_table(list(lake.glob("data/host_events/*/*")))["tick_ps"].to_pylist()) == {1, 1000}
    assert all("hlo_op" not in pq.read_schema(file).names for file in lake.glob("data/host_events/*/*"))
    assert database.sql("SELECT count(*) > 0, count(hlo_op) FROM host_events").fetchall() == [(True, 0)]


def test_a_newer_format_is_refused(tmp_path):
    lake, run = lake_of_format(tmp_path / "lake", FORMAT_VERSION + 1), write(tmp_path / "a", {"a.xplane.pb": steady()})
    for action in (lambda: connect(lake), lambda: ingest(run, lake)):
        with pytest.raises(PodlakeError, match=rf"format {FORMAT_VERSION + 1} .* upgrade podlake"):
            action()
