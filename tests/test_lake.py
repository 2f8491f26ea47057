import errno
import os
import shutil
import subprocess

import pyarrow.parquet as pq
import pytest
from conftest import PODLAKE, ask
from fleet import FLEET, clean_holdings, holdings
from traces import steady, write

from podlake.lake import Lake, StorageError
from podlake.lake.errors import DeniedError
from podlake.lake.storage.local import LocalStorage
from podlake.pipelines import ingest
from podlake.pipelines.batch import run_batch
from podlake.pipelines.request import Request
from podlake.pipelines.upkeep import catch_up
from podlake.schemas import TABLES, answers, log, packed
from podlake.transforms.tools import TOOLS
from podlake.transforms.write.batches import commit, write_batch
from podlake.transforms.write.profiles import Analysis

STEP_MS = "SELECT host, step_ms FROM overview_by_host ORDER BY 1"


@pytest.fixture
def run(tmp_path):
    return write(tmp_path / "run", {"a.xplane.pb": steady(100), "b.xplane.pb": steady(200)})


@pytest.fixture
def lake(tmp_path):
    return tmp_path / "lake"


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def uncommitted(source, lake):
    """The records of an ingest that has done all but its commit."""
    request = Request.of(source, lake)
    analysis = Analysis(request.lake.create(), TOOLS, (), "slow")
    return write_batch([analysis.write_profile(dump) for dump in request.plan()[1].new], request.lake)


def failing_reads(monkeypatch, suffix, error):
    read = LocalStorage.read

    def fail(self, uri, generation=None):
        if uri.endswith(suffix):
            raise error
        return read(self, uri, generation)

    monkeypatch.setattr(LocalStorage, "read", fail)


def test_nothing_new_reads_and_writes_nothing(run, lake, monkeypatch):
    sources = contents(run)
    ingest(run, lake)
    before = contents(lake)
    failing_reads(monkeypatch, ".pb", AssertionError("read a dump"))
    assert ingest(run, lake).unchanged == {"ok": 2}
    assert (contents(lake), contents(run)) == (before, sources)


def test_a_changed_file_replaces_its_rows_even_if_it_looks_older(run, lake):
    ingest(run, lake)
    before = contents(lake)
    write(run, {"a.xplane.pb": steady(300, steps=3)})
    os.utime(run / "a.xplane.pb", (1, 1))
    assert ingest(run, lake).read == {"ok": 1}
    assert ask(lake, STEP_MS) == [("a", 0.3), ("b", 0.2)]
    assert ask(lake, "SELECT count(*) FROM events") == [(10,)]
    assert before.items() <= contents(lake).items()


def test_a_slow_ingest_cannot_bring_old_rows_back(run, lake):
    slow = uncommitted(run, lake)
    assert ask(lake, "SELECT count(*) FROM events") == [(0,)]
    write(run, {"a.xplane.pb": steady(300)})
    ingest(run, lake)
    for _ in range(2):  # A runner may retry the commit.
        commit(slow, Lake.at(lake))
    catch_up(Lake.at(lake))
    assert ask(lake, STEP_MS) == [("a", 0.3), ("b", 0.2)]
    assert ask(lake, "SELECT count(*) FROM events") == [(8,)]


@pytest.mark.slow
def test_two_jobs_at_once_double_nothing(lake, tmp_path):
    logs = write(tmp_path / "logs", FLEET)
    request = Request.of(logs, lake)
    plan = request.plan()
    with subprocess.Popen([PODLAKE, "ingest", logs, "--lake", lake], stderr=subprocess.PIPE, text=True) as job:
        assert job.stderr.readline().startswith("reading 4 files")
        assert run_batch(request, *plan).read.total() == 4
        job.stderr.read()  # A slow job prints its progress, and would fail if nobody listened.
    assert (job.returncode, len(request.lake.records(log.PROFILES))) == (0, 8)
    assert holdings(lake) == clean_holdings(FLEET)


def test_a_full_disk_leaves_nothing_visible(run, lake, monkeypatch):
    Lake.at(lake).create()
    syncs = iter(range(4))

    def sync(_):
        if next(syncs, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", sync)
        with pytest.raises(StorageError, match=r"\.parquet: No space left on device$"):
            ingest(run, lake)
    assert list(lake.rglob("*.parquet"))
    assert not list(lake.rglob("*.part"))
    assert ask(lake, "FROM profiles") == []
    ingest(run, lake)
    assert ask(lake, STEP_MS) == [("a", 0.1), ("b", 0.2)]


def test_a_bad_file_is_rejected_until_it_changes(run, lake):
    write(run, {"c.xplane.pb": b""})
    summary = ingest(run, lake)
    assert (summary.read, summary.errors[0][:2]) == ({"ok": 2, "rejected": 1}, (str(run / "c.xplane.pb"), "empty_file"))
    assert ask(lake, "SELECT host, severity, code FROM problems") == [("c", "error", "empty_file")]
    assert ingest(run, lake).read == {}
    write(run, {"c.xplane.pb": steady()})
    assert ingest(run, lake).read == {"ok": 1}
    assert ask(lake, "FROM problems") == []


@pytest.mark.parametrize(("error", "recorded"), [(StorageError("503"), []), (DeniedError("no"), [("unreadable",)])])
@pytest.mark.sampled(5)
def test_a_file_that_storage_withholds_is_tried_again(run, lake, monkeypatch, error, recorded):
    with monkeypatch.context() as patch:
        failing_reads(patch, "a.xplane.pb", error)
        assert ingest(run, lake).skipped == 1
    assert ask(lake, "SELECT code FROM problems") == recorded
    assert ingest(run, lake).read == {"ok": 1}
    assert ask(lake, STEP_MS) == [("a", 0.1), ("b", 0.2)]


def test_a_later_label_reaches_unchanged_files(run, lake):
    ingest(run, lake, labels={"team": "red", "model": "it's"})
    ingest(run, lake, labels={"team": "blue"})
    assert ask(lake, "SELECT run, key, value FROM labels ORDER BY key") == [
        ("run", "model", "it's"),
        ("run", "team", "blue"),
    ]


def test_a_moved_lake_answers_and_stays_incremental(run, lake, tmp_path):
    ingest(run, lake)
    moved = shutil.move(lake, tmp_path / "elsewhere")
    assert ask(moved, STEP_MS) == [("a", 0.1), ("b", 0.2)]
    assert ingest(run, moved).read == {}


def test_one_run_opens_only_its_own_files(example_lake, tmp_path):
    lake = shutil.copytree(example_lake, tmp_path / "lake")
    ((run_id, events),) = ask(lake, "SELECT run_id, events FROM profiles WHERE run = 'jax-recompile'")
    for folder in lake.glob("data/host_events/*"):
        if folder.name != run_id:
            shutil.rmtree(folder)
    for run in ("jax-recompile", run_id):
        assert ask(lake, "SELECT count(*) FROM events", run) == [(events,)]


def test_files_are_plain_parquet_with_the_declared_columns(example_lake):
    declared = {table.name: table for table in (*TABLES, *answers.TABLES)} | packed.TABLES
    for folder in (example_lake / "data").iterdir():
        stored = pq.read_schema(next(folder.rglob("*.parquet")))
        own = [field for field in stored if field.name not in ("version_id", "batch_id", "run_id")]
        assert "version_id" in stored.names
        schema = declared[folder.name].schema
        optional = {each.name for each in schema if each.nullable and folder.name in packed.TABLES}
        assert own
        assert own == [each for each in schema if each.name in stored.names or each.name not in optional]


def test_a_column_that_older_files_lack_reads_as_null(run, lake):
    ingest(run, lake)
    for file, column in (
        (next(lake.glob("data/step_times/*")), "other_ps"),
        (next(lake.glob("log/profiles/*")), "hardware"),
    ):
        Lake.at(lake).write(str(file.relative_to(lake)), [pq.read_table(file).drop_columns(column)])
    assert ask(lake, "SELECT DISTINCT other_ms, hardware FROM steps JOIN profiles USING (profile_id)") == [(None, None)]
