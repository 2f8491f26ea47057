"""Whatever befalls an ingest, a capture's answers are right, or are missing and say so until the next ingest."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import apache_beam as beam
import conftest
import duckdb
import pytest
from conftest import ask
from fleet import FLEET, POD, POD_VERDICT, VERDICT, python, unused_files
from traces import gpu_job, steady, write

from podlake.cli.main import main
from podlake.lake import Lake
from podlake.lake.log import answers
from podlake.pipelines import ReplayCaptures, compact, ingest, remove, verify, whatif
from podlake.schemas import log
from podlake.schemas.answers import ANSWERS
from podlake.sql.building import Build
from podlake.transforms import FindDumps, WriteLake
from podlake.transforms.capture import replay_tables, stage

FIRST_HALF = {name: POD[name] for name in sorted(POD)[:2]}
MISSING = "SELECT run FROM problems WHERE code = 'not_analysed' ORDER BY run"
KILL_IN_THE_STAGE = """
import os, signal, sys
from podlake.pipelines import ingest
from podlake.transforms.capture import stage

setattr(stage, sys.argv[3], lambda *_: os.kill(os.getpid(), signal.SIGKILL))
ingest(sys.argv[1], sys.argv[2])
"""


@pytest.fixture
def without_the_stage(monkeypatch):
    def run(logs, lake, **options):
        with monkeypatch.context() as patch:
            patch.setattr(stage, "answer", lambda *_: ANSWERS.schema.empty_table())
            ingest(logs, lake, **options)

    return run


def replay_files(lake):
    return sorted(lake.glob("data/podlake_call_waits/*/*"))


def test_a_late_host_ends_the_answers_until_there_are_new_ones(tmp_path, without_the_stage, caplog, capsys):
    logs, lake = write(tmp_path / "logs", FIRST_HALF), tmp_path / "lake"
    ingest(logs, lake)
    assert ask(lake, "SELECT hosts FROM replays") == [(2,)]
    without_the_stage(write(logs, POD), lake)
    assert ask(lake, "SELECT hosts, steps, steady_period_ms FROM overview") == [(4, None, None)]
    assert "1 of 1 captures have no answers" in caplog.text
    assert [ask(lake, f"FROM {view}") for view in ("stragglers", "bottlenecks", "wall_time", "replays")] == [[]] * 4
    said = "SELECT verdict, contains(verdict_reason, 'not been analysed'), wasted_devices FROM fleet"
    assert (ask(lake, said), ask(lake, MISSING)) == ([("cannot_tell", True, None)], [("pod",)])
    assert "not been analysed" in whatif("pod", lake).reason
    assert main(["diff", "pod", "pod", "--fail-above=5", "--base-capture=pod", f"--lake={lake}"]) == 2
    assert "no steps, phases or findings yet" in "".join(capsys.readouterr())

    assert ingest(logs, lake).read == {}
    assert (ask(lake, VERDICT), ask(lake, MISSING)) == (POD_VERDICT, [])
    commits = Lake.at(lake).log(ANSWERS).files()
    ingest(logs, lake, labels={"team": "red"})
    assert Lake.at(lake).log(ANSWERS).files() == commits


def test_a_labelled_peak_or_a_new_version_of_the_stage_ends_them_too(tmp_path, without_the_stage, monkeypatch):
    logs, lake = write(tmp_path / "logs", {"gpu/a.xplane.pb": gpu_job(1)}), tmp_path / "lake"
    ingest(logs, lake)
    without_the_stage(logs, lake, labels={"peak_tflops": "100"})
    assert ask(lake, MISSING) == [("gpu",)]
    compact(lake)
    assert ask(lake, MISSING) == []
    monkeypatch.setattr(answers, "ANSWERS_VERSION", answers.ANSWERS_VERSION + 1)
    assert ask(lake, MISSING) == [("gpu",)]


def test_two_ingests_with_half_a_pod_each(tmp_path):
    logs = write(tmp_path / "logs", POD)
    halves = [[logs / name for name in sorted(POD)[first::2]] for first in (0, 1)]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda half: ingest(half, tmp_path / "lake"), halves))
    assert ask(tmp_path / "lake", VERDICT) == POD_VERDICT


@pytest.mark.parametrize("point", ["Build", "commit_whole"])
@pytest.mark.sampled(5)
def test_a_kill_between_the_stages_or_in_the_second(tmp_path, point):
    logs, lake = write(tmp_path / "logs", POD), tmp_path / "lake"
    assert python(KILL_IN_THE_STAGE, logs, lake, point).returncode == -9
    assert (ask(lake, VERDICT), ask(lake, MISSING)) == ([], [("pod",)])
    ingest(logs, lake)
    compact(lake, grace=timedelta())
    assert (ask(lake, VERDICT), len(replay_files(lake)), unused_files(lake)) == (POD_VERDICT, 1, set())


@pytest.mark.slow
def test_compaction_merges_the_live_answers_and_deletes_the_rest(tmp_path):
    logs, lake = write(tmp_path / "logs", FIRST_HALF), tmp_path / "lake"
    ingest(logs, lake)
    ingest(write(logs, FLEET), lake)
    ingest(write(logs, POD), lake)
    queries = [f"FROM {view} ORDER BY ALL" for view in ("critical_path", "bottlenecks", "overview", "replays")]
    before = [ask(lake, query) for query in queries]
    compact(lake, grace=timedelta(), keep_events=timedelta())
    assert [ask(lake, query) for query in queries] == before
    assert len(replay_files(lake)) == len(list(lake.glob("data/podlake_summaries/*"))) == 1
    assert (len(Lake.at(lake).records(ANSWERS)), unused_files(lake)) == (3, set())
    remove("pod", lake)
    compact(lake, grace=timedelta())
    assert replay_files(lake) == []


@pytest.mark.parametrize("table", ["podlake_call_waits", "podlake_stragglers"])
@pytest.mark.slow
def test_a_repair_works_damaged_answers_out_again_without_the_dumps(tmp_path, table):
    ingest(write(tmp_path / "logs", POD), lake := tmp_path / "lake")
    next((lake / "data" / table).rglob("*.parquet")).write_bytes(b"gone")
    assert [damage.runs for damage in verify(lake, repair=True).damage] == [["pod"]]
    assert (ask(lake, "SELECT DISTINCT peers FROM collectives"), ask(lake, VERDICT)) == ([("stated",)], POD_VERDICT)
    assert verify(lake).damage == []


def test_a_fault_in_one_replay_is_its_reason(tmp_path, monkeypatch):
    monkeypatch.setattr(replay_tables, "analyse", lambda *_: 1 / 0)
    assert ingest(write(tmp_path / "logs", POD), tmp_path / "lake").read == {"ok": 4}
    assert "ZeroDivisionError" in ask(tmp_path / "lake", "SELECT reason FROM replays")[0][0]
    assert ask(tmp_path / "lake", "SELECT DISTINCT method FROM straggler_steps") == [("estimate",)]


def test_a_capture_that_fails_costs_its_batch_nothing(tmp_path, monkeypatch, caplog):
    def fails_with_blue(contents, written=stage._written):
        if "blue" in contents.profiles["run"].to_pylist():
            raise duckdb.OutOfRangeException("overflow")
        return written(contents)

    monkeypatch.setattr(stage, "_written", fails_with_blue)
    ingest(write(tmp_path / "logs", FLEET | POD), lake := tmp_path / "lake")
    assert (ask(lake, MISSING), ask(lake, VERDICT)) == ([("blue",)], POD_VERDICT)
    assert "captures of blue were not analysed" in caplog.text


def test_a_worker_gets_only_its_batch_and_reads_no_log(tmp_path, without_the_stage, monkeypatch):
    files = {f"run{number}/a.xplane.pb": steady(100 + number) for number in range(5)}
    without_the_stage(write(tmp_path / "logs", files), tmp_path / "lake", labels={"peak_tflops": "9", "team": "red"})
    monkeypatch.setattr(answers, "_BATCH_PROFILES", 2)
    batches = list(answers.pending(lake := Lake.at(tmp_path / "lake")))
    assert [(len(batch.profiles), len(batch.labels)) for batch in batches] == [(2, 2), (2, 2), (1, 1)]
    monkeypatch.setattr(Lake, "records", lambda *_: 1 / 0)
    assert len(stage.answer(batches[0], lake)) == 2


def test_a_pipeline_of_ones_own_gets_answers(tmp_path, without_the_stage):
    logs = write(tmp_path / "logs", POD)
    with beam.Pipeline("FnApiRunner") as pipeline:
        pipeline | FindDumps(logs, tmp_path / "whole") | WriteLake(tmp_path / "whole")
    without_the_stage(logs, tmp_path / "halves")
    with beam.Pipeline("FnApiRunner") as pipeline:
        pipeline | beam.Create([log.PROFILES.schema.empty_table()]) | ReplayCaptures(tmp_path / "halves")
    assert ask(tmp_path / "whole", VERDICT) == ask(tmp_path / "halves", VERDICT) == POD_VERDICT


@pytest.mark.slow
def test_what_is_spared_for_a_capture_alone_would_have_had_no_rows(sample_lake, tmp_path, monkeypatch):
    def answered(name):
        shutil.rmtree((lake := shutil.copytree(sample_lake, tmp_path / name)) / "log/answers")
        stage.bring_up_to_date(Lake.at(lake))
        return conftest.answers(lake)

    with monkeypatch.context() as patch:
        patch.setattr(answers, "_BATCH_PROFILES", 1)
        spared = answered("alone")
    monkeypatch.setattr(Build, "_is_needed", lambda *_: True)
    assert spared["bottlenecks"]
    assert spared == answered("whole")
