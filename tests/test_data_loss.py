"""Neither an undone removal nor a source that goes bad costs any rows."""

import gzip
import json
import os
import shutil
from collections import Counter
from datetime import timedelta

import pytest
from conftest import ask
from fleet import FLEET, POD, POD_VERDICT, VERDICT, holdings, meanwhile, unused_files
from kineto import ddp_job
from traces import Trace, gpu_job, steady, write

from podlake.cli.main import main
from podlake.lake.storage import local
from podlake.lake.storage.interface import File
from podlake.lake.upkeep import compaction
from podlake.pipelines import compact, ingest, remove

NOW = timedelta()
STEPS = "SELECT host, count(*), round(avg(duration_ps) / 1e9, 6) FROM steps GROUP BY ALL"
ERRORS = "SELECT parse_filename(uri), code FROM problems WHERE severity = 'error'"
XPLANE, KINETO = bytes(gpu_job()), bytes(ddp_job())
EXPORTED = json.dumps(
    [
        {"ph": "M", "pid": 1, "name": "process_name", "args": {"name": "/host:CPU"}},
        {"ph": "X", "pid": 1, "tid": 1, "name": "train", "ts": 0, "dur": 7, "args": {"step_num": "1", "_r": "1"}},
    ]
).encode()


@pytest.fixture
def logs(tmp_path):
    return tmp_path / "logs"


@pytest.fixture
def lake(tmp_path):
    return tmp_path / "lake"


@pytest.fixture
def pass_hours(lake, monkeypatch):
    """A function that makes the lake's files older."""
    hours = Counter()
    monkeypatch.setattr(local, "File", lambda uri, *rest: File(uri, *rest[:-1], rest[-1] - 3600 * hours[uri]))
    return lambda count: hours.update(dict.fromkeys(map(str, lake.rglob("*")), count))


def test_an_undo_within_the_grace_period_restores_everything(logs, lake, pass_hours, capsys):
    ingest(write(logs, FLEET | POD), lake, labels={"owner": "ann"})
    before = holdings(lake)
    shutil.rmtree(logs)
    pass_hours(100)
    for run in ("pod", "red"):
        remove(run, lake)
    for _ in range(3):
        compact(lake)
        pass_hours(7)
    assert ask(lake, "SELECT DISTINCT run FROM profiles") == [("blue",)]
    for run in ("pod", "red"):
        assert main(["remove", "--undo", run, "--lake", str(lake)]) == 0
    compact(lake, grace=NOW)
    assert (holdings(lake), ask(lake, VERDICT, "pod")) == (before, POD_VERDICT)
    assert capsys.readouterr().out == "Restored pod: 4 profiles.\nRestored red: 3 profiles.\n"


def test_after_the_grace_period_the_rows_go_and_an_undo_says_so(logs, lake, pass_hours, capsys):
    ingest(write(logs, FLEET | POD), lake)
    pass_hours(100)
    run_id = remove("pod", lake)
    compact(lake)
    pass_hours(25)
    compact(lake)
    assert not list(lake.glob(f"data/*/{run_id}/*"))
    assert main(["remove", "--undo", "pod", "--lake", str(lake)]) == 0
    assert capsys.readouterr().out.startswith("Nothing of pod can be restored")
    assert ingest(logs, lake).read == {"ok": 4}


def test_the_grace_period_counts_from_the_latest_removal(logs, lake, pass_hours):
    ingest(write(logs, FLEET), lake)
    before = holdings(lake)
    remove("red", lake)
    pass_hours(25)
    for undo in (True, False):
        remove("red", lake, undo=undo)
    compact(lake)
    remove("red", lake, undo=True)
    assert holdings(lake) == before


def test_an_undo_during_the_compaction_that_drops_the_run(logs, lake, monkeypatch):
    ingest(write(logs, FLEET), lake)
    before = holdings(lake)
    remove("red", lake)
    meanwhile(monkeypatch, compaction, "_revised", lambda: remove("red", lake, undo=True))
    compact(lake, grace=NOW)
    assert holdings(lake) == before


@pytest.mark.parametrize(
    ("name", "good", "bad", "code"),
    [
        ("a.xplane.pb", XPLANE, b"", "empty_file"),
        ("a.xplane.pb", XPLANE, XPLANE[:-20], "truncated"),
        ("a.xplane.pb", XPLANE, b"<html>Not found</html>", "not_a_profile"),
        ("a.xplane.pb", XPLANE, bytes(Trace().recorded_at(10**9)), "no_events"),
        ("a.pt.trace.json", KINETO, KINETO[: len(KINETO) // 2], "truncated"),
        ("a.pt.trace.json", KINETO, KINETO[:2000] + bytes(500) + KINETO[2500:], "corrupt"),
        ("a.pt.trace.json.gz", gzip.compress(KINETO), gzip.compress(KINETO)[:-200], "truncated"),
        ("any.json", KINETO, b"", "empty_file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.sampled(6)
def test_a_source_that_goes_bad_keeps_its_rows_until_it_is_repaired(logs, lake, name, good, bad, code):
    ingest(write(logs, {name: good}), lake)
    before, steps, written = holdings(lake), ask(lake, STEPS), (logs / name).stat().st_mtime_ns
    summary = ingest(write(logs, {name: bad}), lake)
    assert ask(lake, STEPS) == steps
    assert (summary.read, summary.usable, summary.skipped, summary.postponed) == ({"rejected": 1}, 1, 1, 0)
    assert [error[:2] for error in summary.errors] == [(str(logs / name), code)]

    compact(lake, grace=NOW)
    for recompute in (False, True):
        summary = ingest(logs, lake, recompute=recompute)
        assert (summary.read, summary.unchanged, summary.usable) == ({}, {"rejected": 1}, 1)
    assert (ask(lake, ERRORS), unused_files(lake)) == ([(name, code)], set())
    assert holdings(lake) | {"problems": None} == before | {"problems": None}

    os.utime(write(logs, {name: good}) / name, ns=(written, written))  # As a backup puts it back.
    assert (ingest(logs, lake).read, holdings(lake)) == ({"ok": 1}, before)


def test_a_pod_keeps_its_replay_through_damage_upon_damage(logs, lake, capsys):
    ingest(write(logs, POD), lake)
    name, content = next(iter(POD.items()))
    for bad in (b"", bytes(content)[:-20], b"text"):
        write(logs, {name: bad})
        assert main(["ingest", str(logs), "--lake", str(lake), "--strict"]) == 1
        assert "the lake keeps the rows" in " ".join(capsys.readouterr().out.split())
    assert (ask(lake, VERDICT), len(ask(lake, ERRORS))) == (POD_VERDICT, 1)


def test_trace_json_does_not_replace_the_rows_of_a_damaged_xplane(logs, lake):
    ingest(write(logs, {"a.xplane.pb": steady(100), "a.trace.json": EXPORTED}), lake)
    assert ingest(write(logs, {"a.xplane.pb": b""}), lake).read == {"rejected": 1}
    assert (ask(lake, STEPS), ask(lake, ERRORS)) == ([("a", 2, 0.1)], [("a.xplane.pb", "empty_file")])
    assert ingest(logs, lake).read == {}
    ingest(write(logs, {"a.xplane.pb": steady(300, steps=1)}), lake)
    assert (ask(lake, STEPS), ask(lake, ERRORS)) == ([("a", 1, 0.3)], [])


def test_an_upload_that_goes_on_replaces_its_start_but_not_the_reverse(logs, lake):
    def events_after(size):
        ingest(write(logs, {"a.pt.trace.json": KINETO[:size]}), lake)
        return ask(lake, "SELECT events FROM profiles")[0][0]

    first, second, third, whole = map(events_after, (3000, 9000, 3000, len(KINETO)))
    assert first < second == third < whole
