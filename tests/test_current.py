"""`current/` holds what the views hold, whatever job ran last, and engines read it without podlake."""

import os
import re
import shutil
import subprocess
import sys
from datetime import timedelta

import duckdb
import pytest
from conftest import ROOT, ask, rows
from fleet import FLEET, POD, killed_at, meanwhile, upload
from test_streaming import stream
from traces import steady, write

from podlake.cli.main import main
from podlake.lake import Lake
from podlake.pipelines import compact, ingest, remove
from podlake.sql import connect, contents, current
from podlake.sql.flat import flattened

pytestmark = pytest.mark.publishes
VIEWS = (*current.ACROSS_CAPTURES, *current.BY_CAPTURE)


def assert_current(lake, folder=None, views=VIEWS):
    """A plain DuckDB finds in each folder the columns and the rows of its view."""
    own, plain = connect(lake, views=views), duckdb.connect()
    for view in views:
        flattened(own.sql(f"FROM {view}")).create(f"flat_{view}")
        for query in ("SELECT column_name, column_type FROM (DESCRIBE FROM {})", "FROM {}"):
            found = rows(plain, query.format(f"'{folder or lake}/current/{view}/**/*.parquet'"))
            assert sorted(map(repr, found)) == sorted(map(repr, rows(own, query.format(f"flat_{view}")))), view


def downloaded(bucket, folder):
    shutil.rmtree(folder, ignore_errors=True)
    blobs = bucket.list_blobs(prefix="lake/current/")
    return write(folder, {blob.name.removeprefix("lake/"): blob.download_as_bytes() for blob in blobs})


def stamps(lake):
    return {file: file.stat().st_ino for file in (lake / "current").rglob("*.parquet")}


def test_it_holds_the_main_views_of_every_kind_of_job(sample_lake):
    current.publish(Lake.at(sample_lake))  # A test that does not publish may have made the lake.
    assert_current(sample_lake)
    filled = {view for view in VIEWS if duckdb.sql(f"FROM '{sample_lake}/current/{view}/*.parquet'").fetchall()}
    assert filled | {"problems"} == set(VIEWS)


@pytest.mark.slow
def test_it_follows_late_hosts_labels_names_removals_and_compactions(tmp_path, capsys):
    logs, lake = write(tmp_path / "logs", FLEET | dict(list(POD.items())[:2])), tmp_path / "lake"
    few = ("fleet", "overview", "stragglers", "labels")
    ingest(logs, lake)
    ingest(write(logs, POD), lake)
    ingest(logs, lake, labels={"team": "green"})
    assert_current(lake, views=few)
    ingest(write(tmp_path / "more", {"blue/a.xplane.pb": steady(7)}), lake)  # The older `blue` gets a longer name.
    remove("pod", lake)
    assert_current(lake, views=few)
    assert main(["remove", "--undo", "pod", f"--lake={lake}"]) == 0
    assert_current(lake, views=few)
    for (run_id,) in ask(lake, "SELECT DISTINCT run_id FROM profiles WHERE run <> 'red'"):
        remove(run_id, lake)
    shutil.rmtree(lake / "current/overview")
    (lake / "current.json").write_text("{")
    compact(lake, grace=timedelta(), keep_events=timedelta())
    assert_current(lake)


def test_an_empty_lake_has_every_table_with_its_columns(tmp_path):
    current.publish(Lake.at(tmp_path).create())
    assert_current(tmp_path)


@pytest.mark.slow
def test_one_new_capture_rewrites_a_small_part_and_nothing_new_rewrites_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(contents, "_PART_PROFILES", 40)
    logs = write(tmp_path / "logs", {f"run{number}/a.xplane.pb": steady(100 + number) for number in range(60)})
    ingest(logs, lake := tmp_path / "lake")
    before = stamps(lake)
    ingest(logs, lake)
    compact(lake)
    assert stamps(lake) == before
    ingest(write(logs, {"new/a.xplane.pb": steady(99)}), lake)
    changed = [file for file, inode in stamps(lake).items() if before.get(file) != inode]
    assert 0 < len(changed) <= len(VIEWS) < len(before) / 5
    assert_current(lake)


@pytest.mark.parametrize("is_killed", [False, True])
@pytest.mark.sampled(2)
def test_a_job_that_is_overtaken_does_not_leave_it_behind(tmp_path, monkeypatch, is_killed):
    logs, lake = write(tmp_path / "logs", dict(list(POD.items())[:2])), tmp_path / "lake"
    # The slow job has its files ready when the quick one adds hosts and publishes. It then overwrites those.
    meanwhile(monkeypatch, current, "_write", lambda: ingest(write(logs, POD), lake))
    if is_killed:
        looks = iter([current._listed] * 3)  # The slow job's first, and the quick one's two.
        monkeypatch.setattr(current, "_listed", lambda lake: next(looks, lambda _: 1 / 0)(lake))
        with pytest.raises(Exception, match="division by zero"):
            ingest(logs, lake)
        monkeypatch.undo()
        assert duckdb.sql(f"SELECT hosts FROM '{lake}/current/overview/*.parquet'").fetchall() == [(2,)]
    ingest(logs, lake)
    assert_current(lake, views=("fleet", "overview", "stragglers"))


@pytest.mark.slow
def test_a_kill_while_publishing_leaves_whole_files_and_the_next_job_mends_it(tmp_path):
    ingest(write(tmp_path / "logs", FLEET), lake := tmp_path / "lake")
    assert killed_at(6, lambda: remove("blue", lake))
    assert ask(lake, "SELECT DISTINCT run FROM profiles") == [("red",)]
    assert ("blue",) in duckdb.sql(f"SELECT run FROM '{lake}/current/overview/*.parquet'").fetchall()
    compact(lake, grace=timedelta())
    assert_current(lake)
    assert list((lake / "current").rglob("*.part")) == []


@pytest.mark.slow
def test_a_bucket_is_kept_current_by_batches_and_streams(bucket, tmp_path):
    lake, few = f"gs://{bucket.name}/lake", ("fleet", "overview", "labels", "bottlenecks")
    ingest(upload(bucket, FLEET, "logs/"), lake)
    generations = {blob.name: blob.generation for blob in bucket.list_blobs(prefix="lake/current")}
    current.publish(Lake.at(lake))
    assert {blob.name: blob.generation for blob in bucket.list_blobs(prefix="lake/current")} == generations
    upload(bucket, POD, "logs/")
    stream(bucket, (0, [f"logs/{name}" for name in POD]))
    assert_current(lake, downloaded(bucket, tmp_path / "copy"), few)
    upload(bucket, {"red/labels.json": b'{"team": "green"}'}, "logs/")
    stream(bucket, (0, ["logs/red/labels.json"]))
    assert_current(lake, downloaded(bucket, tmp_path / "copy"), few)


def test_terraform_has_a_table_for_each_folder():
    listed = re.search(r"(?s)current_views = \[(.*?)\]", (ROOT / "deploy/terraform/bigquery.tf").read_text())[1]
    assert re.findall(r"\w+", listed) == sorted(VIEWS)


@pytest.mark.slow
def test_dbt_reads_it_without_podlake(sample_lake, tmp_path):
    current.publish(Lake.at(sample_lake))
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    packages = ["dbt-duckdb==1.12.0", "dbt-core==1.10.23", f"duckdb=={duckdb.__version__}"]
    subprocess.run([tmp_path / "venv/bin/pip", "install", "--quiet", *packages], check=True)
    project = shutil.copytree(ROOT / "deploy/dbt", tmp_path / "project")
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "PODLAKE_LAKE": str(sample_lake)}
    subprocess.run([tmp_path / "venv/bin/dbt", "build"], cwd=project, env=environment, check=True)
    query = (
        "SELECT team, week, kind, sum(lost_device_seconds) FROM {} GROUP BY ALL HAVING count(lost_device_seconds) > 0"
    )
    built = rows(duckdb.connect(project / "fleet.duckdb"), query.format("weekly_losses"))
    assert set(built) == set(ask(sample_lake, query.format("fleet_costs"))) != set()
