import signal
import subprocess
from datetime import timedelta

import apache_beam as beam
import pytest
from apache_beam.io.gcp.pubsub import PubsubMessage
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.testing import test_stream
from conftest import PODLAKE, ask
from fleet import FLEET, POD, POD_VERDICT, VERDICT, clean_holdings, holdings, upload
from traces import steady, write

from podlake.lake import Lake, PodlakeError, StorageError
from podlake.lake.upkeep import compaction
from podlake.pipelines import ReplayCaptures, ingest, remove, watch
from podlake.pipelines.request import Request
from podlake.schemas import log
from podlake.sql import connect
from podlake.transforms import FindNotifiedDumps, WriteLake
from podlake.transforms.write import batches

RED = [name for name in FLEET if name.startswith("red") and name.endswith(".pb")]
BLUE = "blue/a.xplane.pb"


def stream(bucket, *windows):
    """Each window is the minute in which its messages were published, and their objects. One arrives each hour."""
    messages = test_stream.TestStream()
    for hour, (minute, names) in enumerate(windows, 1):
        attributes = [{"eventType": "OBJECT_FINALIZE", "bucketId": bucket.name, "objectId": name} for name in names]
        messages.add_elements([PubsubMessage(b"", each) for each in attributes], event_timestamp=minute * 60)
        messages.advance_watermark_to(hour * 3600)
    lake = f"gs://{bucket.name}/lake"
    pipeline = beam.Pipeline("BundleBasedDirectRunner", PipelineOptions(["--streaming"]))
    (
        pipeline
        | messages.advance_watermark_to_infinity()
        | FindNotifiedDumps([f"gs://{bucket.name}/logs"], lake)
        | WriteLake(lake, commit_every=timedelta(minutes=1))
        | ReplayCaptures(lake, is_stream=True)
    )
    pipeline.run().wait_until_finish()
    return Lake.at(lake)


def test_a_stream_commits_in_windows_and_repeats_change_nothing(bucket):
    upload(bucket, FLEET | {"blue/a.trace.json.gz": b"", "blue/notes.txt": b""}, "logs/")
    upload(bucket, {"a.xplane.pb": steady()}, "logs2/")
    red = [f"logs/{name}" for name in RED]
    noise = ["logs/blue/notes.txt", "logs2/a.xplane.pb", "logs/deleted/a.xplane.pb", "lake/podlake.json"]
    late = ["logs/blue/a.trace.json.gz"]  # The only word of its host, and of a file that does not count.
    lake = stream(bucket, (0, [*red, *red, *noise]), (1, late), (2, red))
    assert holdings(lake.uri) == clean_holdings(FLEET)
    commits = lake.log(log.PROFILES).files()
    assert len(commits) >= 2
    assert stream(bucket, (0, red), (1, [f"logs/{BLUE}", *red])).log(log.PROFILES).files() == commits

    changed = {BLUE: steady(300), "red/labels.json": b'{"team": "green"}'}
    upload(bucket, changed, "logs/")
    stream(bucket, (0, [f"logs/{name}" for name in changed]))
    assert holdings(lake.uri) == clean_holdings(FLEET | changed)

    remove("blue", lake.uri)
    upload(bucket, {BLUE: steady(400)}, "logs/")
    records = lake.records(log.PROFILES)
    assert stream(bucket, (0, [f"logs/{BLUE}"])).records(log.PROFILES) == records


def test_a_stream_shuffles_no_large_tables(bucket, monkeypatch):
    files = {"small/a.xplane.pb": steady(), "also/a.xplane.pb": steady(200), "large/a.xplane.pb": steady(steps=300)}
    monkeypatch.setattr(batches, "_SHUFFLED_BYTES", 50_000)
    upload(bucket, files, "logs/")
    lake = stream(bucket, (0, [f"logs/{name}" for name in files]))
    held = lake.records(log.PROFILES).group_by("batch_id").aggregate([("run_name", "list")])["run_name_list"]
    assert sorted(map(sorted, held.to_pylist())) == [["also", "small"], ["large"]]
    assert holdings(lake.uri) == clean_holdings(files)


@pytest.mark.slow
def test_queries_ask_for_a_compaction_and_a_watch_does_it(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(compaction, "_TOO_MANY", 2)
    logs, lake = tmp_path / "logs", tmp_path / "lake"
    for number in range(2):
        assert "podlake compact" not in caplog.text
        ingest(write(logs, {f"run{number}/a.xplane.pb": steady(100 + number)}), lake)
        connect(lake, views=["profiles"])
    assert "run `podlake compact`" in caplog.text
    caplog.clear()
    rounds = watch(write(logs, {"run2/a.xplane.pb": steady(300)}), lake, every=timedelta())
    assert [next(rounds).read for _ in range(2)] == [{}, {"ok": 1}]
    assert connect(lake, views=["profiles"]).sql("SELECT count(*) FROM profiles").fetchall() == [(3,)]
    assert "podlake compact" not in caplog.text


@pytest.mark.slow
def test_a_stream_replays_a_pod_whose_hosts_come_in_different_windows(bucket):
    upload(bucket, POD, "logs/")
    names = [f"logs/{name}" for name in POD]
    assert ask(stream(bucket, (0, names[:2]), (1, names[2:])).uri, VERDICT) == POD_VERDICT


@pytest.mark.slow
def test_a_watch_waits_for_a_file_that_is_still_being_written(tmp_path, monkeypatch):
    logs, whole = tmp_path / "logs", bytes(FLEET[BLUE])
    logs.mkdir()
    rounds = watch(logs, tmp_path / "lake", every=timedelta())
    assert next(rounds).read == {}
    write(logs, FLEET | {BLUE: b""})
    for size, read in ((10, {}), (20, {"ok": 2, "rejected": 1})):
        assert next(rounds).read == read
        write(logs, {BLUE: whole[:size]})
    with monkeypatch.context() as patch:
        plans = iter([StorageError("503")])
        plan = Request.plan
        patch.setattr(Request, "plan", lambda request: fail(error) if (error := next(plans, None)) else plan(request))
        assert next(rounds).read == {}
    write(logs, {BLUE: whole})
    assert [next(rounds).read for _ in range(3)] == [{}, {"ok": 1}, {}]
    assert holdings(tmp_path / "lake") == clean_holdings(FLEET)


def fail(error):
    raise error


def test_a_watch_of_nothing_fails_at_once(tmp_path):
    with pytest.raises(PodlakeError, match="no such file or folder"):
        next(watch(tmp_path / "absent", tmp_path / "lake"))


@pytest.mark.slow
def test_the_watch_command_reports_each_round_until_interrupted(tmp_path):
    command = [
        PODLAKE,
        "ingest",
        write(tmp_path / "logs", FLEET),
        "--lake",
        tmp_path / "lake",
        "--watch",
        "--every=0.1s",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as job:
        assert next(line for line in job.stdout if line.startswith("Read")).startswith("Read 4 files")
        write(tmp_path / "logs", {BLUE: steady()})
        assert next(line for line in job.stdout if line.startswith("Read")).startswith("Read 1 file ")
        job.send_signal(signal.SIGINT)
        assert job.wait() == 130
