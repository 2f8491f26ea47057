"""Lakes that earlier releases wrote come to the present format whole. `lakes/README.md` describes them."""

import hashlib
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import apache_beam as beam
import pyarrow.parquet as pq
import pytest
from conftest import ROOT, ask
from fleet import killed_at, meanwhile, unused_files, upload
from traces import steady, write

from podlake.cli.main import main
from podlake.lake import FORMAT_VERSION, Lake, PodlakeError
from podlake.lake.layout import write_marker
from podlake.lake.migration import procedure
from podlake.lake.storage import ranges
from podlake.pipelines import Migration, compact, ingest, migrate, remove, verify, watch
from podlake.schemas import TABLES, log, packed
from podlake.sql import connect
from podlake.sql.connection import open_lake
from podlake.transforms import FindDumps, WriteLake

FROZEN = ROOT / "tests/lakes"
ROWS = json.loads((FROZEN / "rows.json").read_text())
NOW = timedelta()


@pytest.fixture
def copy(tmp_path):
    return lambda name, to="lake": shutil.copytree(FROZEN / name, tmp_path / to)


def assert_whole(lake, name):
    """The lake has the present format, and gives the rows that its last writer read from it."""
    if name == "mixed":
        assert ask(lake, "FROM profiles WHERE run = 'gone'") == []
        remove("gone", lake, undo=True)
    views, found = [view for view in ROWS if name in ROWS[view]], {}
    public = [view.removeprefix("custom.") for view in views if not view.startswith("_")]
    database = open_lake(lake, views=[*public, *(table.name for table in TABLES)]).database
    for view in views:
        columns = ", ".join(f'"{column}"' for column in ROWS[view]["columns"].split())
        rows = sorted(map(repr, database.sql(f"SELECT {columns} FROM {view}").fetchall()))
        found[view] = [len(rows), hashlib.sha256("\n".join(rows).encode()).hexdigest()[:12]]
    assert found == {view: each[name] for view, each in ROWS.items() if name in each}
    assert verify(lake).damage == []


def store_only(lake):
    """Migrates without the second stage, which takes longer than all the rest."""
    return procedure.migrate(Lake.at(lake), lambda _: None)


def data_files(lake):
    return {file: file.stat().st_ctime_ns for file in lake.glob("data/**/*.parquet")}


@pytest.mark.parametrize(("name", "done"), [("format-1", (1, 6)), ("format-2", (2, 0)), ("mixed", (2, 7))])
def test_an_old_lake_keeps_every_row_and_only_the_present_kind(copy, name, done):
    before = data_files(lake := copy(name))
    assert migrate(lake) == Migration(*done)
    assert before.items() <= data_files(lake).items()
    assert not list(lake.glob("log/replays/*"))
    compact(lake)
    assert_whole(lake, name)
    compact(lake, grace=NOW)
    assert unused_files(lake) == set()
    for table in packed.TABLES.values():
        assert {tuple(pq.read_schema(file).names[1:]) for file in lake.glob(f"data/{table.name}/*/*")} <= {
            tuple(table.schema.names)
        }
    for table, column in ((log.PROFILES, "tool_versions"), (log.LABELS, "sequence"), (log.REMOVALS, "sequence")):
        assert Lake.at(lake).records(table)[column].null_count == 0
    files = sorted(lake.rglob("*"))
    assert (migrate(lake), sorted(lake.rglob("*"))) == (Migration(FORMAT_VERSION, 0), files)


def test_the_answers_stand_on_the_migrated_rows(copy):
    migrate(lake := copy("format-1"))
    assert ask(lake, "SELECT run, hardware, steps FROM overview ORDER BY 1") == [
        ("cpu", "CPU", 2), ("gpu", "GPU", 1), ("tools", "GPU", 3), ("tpu", "TPU", 1)
    ]  # fmt: skip


def test_problems_and_copies_stay_known_and_clocks_are_packed(copy):
    store_only(lake := copy("mixed"))
    assert ask(lake, "SELECT run, code FROM problems WHERE code IN ('duplicate', 'empty_file') ORDER BY 2") in [
        [(run, "duplicate"), ("odd", "empty_file")] for run in ("aged", "copy")
    ]
    compact(lake, grace=NOW)
    for file in lake.glob("data/tpu_events/*/*"):
        assert set(pq.read_table(file)["is_clock_signed"].to_pylist()) == {None, True, False}


def test_files_of_many_row_groups_are_read_in_ranges(copy, monkeypatch):
    lake = copy("mixed")
    for file in lake.glob("data/*/*/*"):
        pq.write_table(pq.read_table(file).replace_schema_metadata(), file, row_group_size=17)
    monkeypatch.setattr(ranges, "WHOLE_BYTES", 0)
    store_only(lake)
    assert_whole(lake, "mixed")


@pytest.mark.parametrize("stride", [29, pytest.param(1, marks=pytest.mark.slow)])
@pytest.mark.slow
def test_a_migration_killed_at_any_point_is_finished_by_the_next(copy, stride):
    for point in range(stride // 2, 1000, stride):
        lake = copy("mixed", str(point))
        if not killed_at(point, lambda lake=lake: store_only(lake)):
            break
        store_only(lake)
        assert_whole(lake, "mixed")
    assert point > 60


def test_two_migrations_at_once(copy):
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(store_only, [lake := copy("mixed")] * 2))
    assert_whole(lake, "mixed")


@pytest.mark.parametrize("step", ["migrate_batch", "commit_whole", "_replace"])
@pytest.mark.sampled(4)
def test_a_migration_that_another_and_a_compaction_overtake(copy, monkeypatch, step):
    lake = copy("format-1")
    meanwhile(monkeypatch, procedure, step, lambda: (store_only(lake), compact(lake, grace=NOW)))
    store_only(lake)
    assert_whole(lake, "format-1")


def test_the_marker_changes_after_the_last_step(copy):
    lake, seen = Lake.at(copy("format-1")), []
    procedure.migrate(lake, lambda given: seen.append((given.format(), len(given.records(log.PROFILES)))))
    assert (seen, lake.format()) == ([(1, 6)], FORMAT_VERSION)


@pytest.mark.slow
def test_a_lake_in_gcs(bucket):
    folder = FROZEN / "mixed"
    files = {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}
    store_only(lake := upload(bucket, files, "lake/"))
    assert_whole(lake, "mixed")


def test_other_commands_name_the_migration(copy, capsys):
    lake = copy("format-2")
    with pytest.raises(PodlakeError, match="podlake migrate"):
        connect(lake)
    for words in (["show"], ["sql", "SELECT 1"], ["compact"], ["remove", "cpu"], ["whatif", "pod"], ["diff", "a", "b"]):
        assert main([*words, "--lake", str(lake)]) == 2
        assert capsys.readouterr().err.endswith(f"reads {FORMAT_VERSION}; run `podlake migrate --lake {lake}`\n")
    assert [main(["migrate", "--lake", str(each)]) for each in (lake, lake, lake / "none")] == [0, 0, 2]


def in_a_pipeline(run, lake, listed_against):
    with beam.Pipeline("FnApiRunner") as pipeline:
        _ = pipeline | FindDumps(run, listed_against) | WriteLake(lake)


INGESTS = {
    "ingest": ingest,
    "watch": lambda run, lake: next(watch(run, lake)),
    "FindDumps": lambda run, lake: in_a_pipeline(run, lake, lake),
    "WriteLake": lambda run, lake: in_a_pipeline(run, lake, None),
}


@pytest.mark.parametrize("way", INGESTS)
@pytest.mark.sampled(4)
def test_an_ingest_migrates_first(copy, tmp_path, way):
    INGESTS[way](write(tmp_path / "new", {"a.xplane.pb": steady()}), lake := copy("format-1"))
    runs = {run for (run,) in ask(lake, "SELECT run FROM profiles")}
    assert runs == {"cpu", "gpu", "tools", "tpu"} | (set() if way == "watch" else {"new"})  # It waits for a new file.


@pytest.mark.slow
def test_an_unchanged_dump_is_not_read_again_until_it_is_recomputed(tmp_path):
    run, lake = write(tmp_path / "run", {"a.xplane.pb": steady()}), tmp_path / "lake"
    ingest(run, lake)
    for file in lake.glob("data/*/*/*"):
        pq.write_table(pq.read_table(file).replace_schema_metadata(), file)
    write_marker(Lake.at(lake), 2)
    assert migrate(lake).profiles_rewritten == 1
    assert (ingest(run, lake).read, ingest(run, lake, loader_patterns="x", recompute=True).read) == ({}, {"ok": 1})
    assert ask(lake, "SELECT loader_patterns FROM profiles") == [(["x"],)]


@pytest.mark.parametrize("pattern", ["data/tpu_events/*/*", "data/kernel_times/*", "log/labels/*"])
def test_damage_stops_it_in_one_line_until_a_repair(copy, capsys, pattern):
    for file in (lake := copy("format-1")).glob(pattern):
        file.write_bytes(file.read_bytes()[:100])
    assert main(["migrate", "--lake", str(lake)]) == 2
    said = capsys.readouterr().err
    assert (said.count("\n"), pattern.partition("*")[0] in said, "podlake verify --repair" in said) == (1, True, True)
    assert main(["verify", "--repair", "--lake", str(lake)]) == 0
    assert "Next: podlake migrate" in capsys.readouterr().out
    store_only(lake)
    assert (ask(lake, "SELECT count(DISTINCT run) FROM step_times"), verify(lake).damage) == ([(4,)], [])


@pytest.mark.parametrize("name", ["format-1", "mixed"])
def test_a_lost_marker_does_not_make_an_old_lake_pass_for_a_current_one(copy, name):
    ((lake := copy(name)) / "podlake.json").unlink()
    assert [each.name for each in verify(lake, repair=True).damage] == ["podlake.json"]
    assert store_only(lake).format_before < FORMAT_VERSION
    assert_whole(lake, name)
