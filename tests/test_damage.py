"""Lost and changed files, leases, clocks, duplicates and readers that hang."""

import random
import shutil
import tempfile
import time
from datetime import timedelta
from unittest.mock import Mock

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import ask, make_pod
from fleet import FLEET, clean_holdings, holdings, meanwhile, unused_files
from proxy import flipped
from traces import steady, write

from podlake.cli.main import main
from podlake.lake import PodlakeError
from podlake.lake.log import damage, leases
from podlake.pipelines import compact, ingest, remove, verify
from podlake.schemas import answers, log
from podlake.sql import connect
from podlake.transforms import ptransforms
from podlake.transforms.tools import Tool

NOW = timedelta()
REMEDY = "run `podlake verify --repair`"


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    """The fleet's dumps, and a lake with a commit and a batch for each run."""
    folder = tmp_path_factory.mktemp("sound")
    for run in ("red", "blue"):
        ingest(write(folder / "logs", FLEET if run == "red" else {}) / run, folder / "lake")
    return folder


@pytest.fixture
def lake(sound, tmp_path):
    return shutil.copytree(sound / "lake", tmp_path / "lake")


@pytest.fixture
def podlake(lake, capsys):
    return lambda *words: (main([*map(str, words), "--lake", str(lake)]), "".join(capsys.readouterr()))


def of_blue(lake, pattern):
    ((run_id,),) = ask(lake, "SELECT run_id FROM profiles WHERE run = 'blue'")
    return next(f for f in lake.glob(pattern) if run_id in str(f) or run_id in str(pq.read_table(f).to_pydict()))


HARM = {
    "lost": lambda file: file.unlink(),
    "cut": lambda file: file.write_bytes(file.read_bytes()[:100]),
    "flipped": lambda file: file.write_bytes(flipped(file.read_bytes(), 20)),
}


@pytest.mark.parametrize(("harm", "table"), [("lost", "gpu_events"), ("cut", "step_times"), ("flipped", "op_times")])
@pytest.mark.sampled(5)
def test_a_bad_data_file_is_named_set_aside_and_read_again(sound, lake, podlake, harm, table):
    HARM[harm](file := of_blue(lake, f"data/{table}/**/*.parquet"))
    status, said = podlake("sql", f"SELECT count(*) FROM {table}")
    assert (status, said.count("\n")) == (2, 1)
    assert said.startswith(f"podlake: {file}: damaged")
    assert "the run blue;" in said
    assert REMEDY in said
    assert connect(lake).sql("SELECT count(DISTINCT run) FROM lines").fetchall() == [(2,)]
    assert ask(lake, "SELECT hosts FROM overview", "red") == [(2,)]

    status, said = podlake("verify")
    assert (status, said.splitlines()[1]) == (1, "  touches 1 run: blue")
    assert podlake("verify", "--repair")[1].endswith(f"podlake ingest {sound}/logs/blue --lake {lake}\n")
    assert [podlake(command)[0] for command in ("verify", "compact")] == [0, 0]
    assert ask(lake, "SELECT run, status FROM problems JOIN profiles USING (run) WHERE code = 'damaged'") == [
        ("blue", "partial")
    ]
    assert ingest(sound / "logs", lake).read == {"ok": 1}
    compact(lake, grace=NOW)
    assert (holdings(lake), unused_files(lake)) == (clean_holdings(FLEET), set())


def test_recompute_reads_what_has_lost_a_file_and_compact_names_it(sound, lake):
    of_blue(lake, "data/step_times/*").unlink()
    with pytest.raises(PodlakeError, match=f"the run blue; .*{REMEDY}"):
        compact(lake)
    assert ingest(sound / "logs", lake, recompute=True).read == {"ok": 1}
    assert holdings(lake) == clean_holdings(FLEET)


# The public view of each table of answers that has another name.
SHOWN_BY = {table.name: table.name.removeprefix("podlake_") for table in answers.TABLES} | {
    "answers": "overview",
    "podlake_summaries": "overview",
    "podlake_periods": "step_breakdown",
    "podlake_device_periods": "pod_viewer",
    "podlake_findings": "bottlenecks",
    "podlake_aligned_steps": "critical_path",
}


def test_no_flipped_bit_gets_past_verify_or_a_query(lake):
    chance = random.Random(0)
    for file in chance.sample(sorted([*lake.glob("data/**/*.parquet"), *lake.glob("log/*/*")]), 15):
        name, content = str(file.relative_to(lake)), file.read_bytes()
        table = name.split("/")[1]
        file.write_bytes(flipped(content, chance.randrange(len(content))))
        assert [each.name for each in verify(lake).damage] == [name]
        with pytest.raises((duckdb.Error, PodlakeError), match=REMEDY):
            ask(lake, f"FROM {SHOWN_BY.get(table, table)}")
        file.write_bytes(content)


def test_a_table_too_large_to_check_still_names_the_run_when_it_fails(lake, podlake, monkeypatch):
    monkeypatch.setattr(damage, "_CHECKED_BYTES", 0)
    HARM["cut"](of_blue(lake, "data/host_events/*/*"))
    assert "the run blue;" in podlake("sql", "FROM events")[1]


def test_a_cut_commit_a_stray_file_and_a_folder_of_someone_elses(sound, lake, podlake):
    HARM["cut"](commit := of_blue(lake, "log/profiles/*"))
    pq.write_table(pa.table({"profile_id": [1]}), lake / "log/profiles/notes.parquet")
    write(lake, {"other/0123456789abcdef.parquet": b"junk"})
    with pytest.raises(PodlakeError, match=f"{commit.name}: damaged .*{REMEDY}"):
        connect(lake)
    assert [each.name.rpartition("/")[2] for each in verify(lake, repair=True).damage] == [commit.name, "notes.parquet"]
    assert (len(list(lake.glob("damaged/log/profiles/*"))), podlake("verify")[0]) == (2, 0)
    assert ask(lake, "SELECT DISTINCT run FROM profiles") == [("red",)]
    ingest(sound / "logs", lake)
    write(lake, {"log/profiles/notes.parquet": b"junk"})
    assert holdings(lake) == clean_holdings(FLEET)


def test_a_file_without_a_checksum_is_damaged(lake):
    file = of_blue(lake, "data/gpu_events/*/*")
    pq.write_table(pq.read_table(file).replace_schema_metadata(), file)
    assert [(each.cause, each.runs) for each in verify(lake).damage] == [("it has no checksum", ["blue"])]


def test_a_lease_of_another_container_with_the_same_host_name_holds(lake, tmp_path, monkeypatch):
    def compact_elsewhere():
        with monkeypatch.context() as container:
            container.setattr(tempfile, "tempdir", str(tmp_path))
            container.setattr("os.kill", Mock(side_effect=ProcessLookupError))
            assert "jobs/ingest-" in compact(lake, grace=NOW).held_by

    meanwhile(monkeypatch, ptransforms, "commit", compact_elsewhere)
    assert ingest(write(tmp_path / "green", {"a.xplane.pb": steady(300)}), lake).read == {"ok": 1}
    assert verify(lake).damage == []


def test_an_ingest_whose_files_were_deleted_commits_nothing_of_them(lake, podlake, tmp_path, monkeypatch):
    monkeypatch.setattr(leases, "LONGEST_JOB", NOW)
    meanwhile(monkeypatch, ptransforms, "commit", lambda: compact(lake, grace=NOW))
    status, said = podlake("ingest", write(tmp_path / "green", {"a.xplane.pb": steady(300)}))
    assert (status, "1 of 1 results were not committed" in said.splitlines()[-1]) == (2, True)
    assert (holdings(lake), ingest(tmp_path / "green", lake).read) == (clean_holdings(FLEET), {"ok": 1})


def test_a_later_record_beats_one_from_a_fast_clock(lake, tmp_path, monkeypatch):
    source, tomorrow = write(tmp_path / "green", {"a.xplane.pb": steady(300)}), log.now() + timedelta(days=1)
    with monkeypatch.context() as fast:
        fast.setattr(log, "now", lambda: tomorrow)
        ingest(write(source, {"labels.json": b'{"size": 1}'}), lake, labels={"team": "wrong"})
        remove("blue", lake)
    ingest(write(source, {"labels.json": b'{"size": 22}'}), lake, labels={"team": "right"})
    remove("blue", lake, undo=True)
    for _ in range(2):
        assert ask(lake, "SELECT value FROM labels ORDER BY key", "green") == [("22",), ("right",)]
        assert ask(lake, "SELECT count(*) FROM profiles", "blue") == [(1,)]
        compact(lake, grace=NOW)


@pytest.mark.slow
def test_a_moved_folder_counts_once_in_the_fleet_and_still_answers(tmp_path):
    lake, options = tmp_path / "lake", "--hosts 3 --chips 1 --layers 2 --ops 4 --steps 6 --slow-host 1"
    sums = """SELECT (SELECT sum(self_seconds) FROM fleet_ops), (SELECT count(*) FROM fleet_stragglers),
        (SELECT sum(lost_device_seconds) FROM fleet_costs), (SELECT count(*) FROM fleet WHERE NOT is_duplicate),
        (SELECT device_seconds FROM fleet_losses WHERE dimension = 'fleet' AND kind = 'all')"""
    ingest(make_pod(tmp_path / "old", options), lake)
    once = ask(lake, sums)
    first = min((tmp_path / "old").rename(tmp_path / "new").rglob("*.pb"))
    first.with_suffix(".pb.zst").write_bytes(pa.compress(first.read_bytes(), "zstd"))
    first.unlink()
    ingest(tmp_path / "new", lake)
    assert ask(lake, sums) == ask(lake, sums, "new") == once
    flagged = "SELECT run, count(*) FROM problems WHERE code = 'duplicate' GROUP BY run"
    assert ask(lake, flagged) == ask(lake, flagged, "new") == [("new", 3)]
    remove("old", lake)
    assert (ask(lake, flagged), ask(lake, sums)) == ([], once)


@pytest.mark.parametrize("in_a_child", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_reader_that_hangs_is_rejected_and_the_rest_is_committed(tmp_path, monkeypatch, in_a_child):
    def hang(profile):
        while profile.summary()["events"] == 14:
            time.sleep(3600)
        return {}

    logs, lake = write(tmp_path / "logs", {"a.xplane.pb": steady(), "b.xplane.pb": steady(steps=7)}), tmp_path / "lake"
    monkeypatch.setattr("podlake.transforms.execute.deadline.seconds_for", lambda size: 600 if size < big else 1)
    big = 8 * len(bytes(steady(steps=4)))
    summary = ingest(logs, lake, tools=[Tool("hang", (), hang)], recompute=in_a_child)
    assert (summary.read, [code for _, code, _ in summary.errors]) == ({"ok": 1, "rejected": 1}, ["timed_out"])
    assert ingest(logs, lake).read == {}
    monkeypatch.setenv("PODLAKE_READ_TIMEOUT", "600")
    assert ingest(logs, lake, recompute=True).read == {"ok": 2}
