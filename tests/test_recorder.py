"""The recorder's own logic, with a stand-in for the framework. `test_recorder_jobs.py` has the real ones."""

import errno
import gc
import json
import os
import signal
import sys
import threading
import tomllib
from contextlib import contextmanager, nullcontext
from types import ModuleType, SimpleNamespace

import pytest
from conftest import EXAMPLES, ROOT, ask
from kineto import Kineto, job_of
from test_project import imports
from traces import write

from podlake.pipelines import ingest
from podlake_recorder import Recorder, destinations, frameworks, notes
from podlake_recorder import recorder as recorder_module
from podlake_recorder import take as take_module
from podlake_recorder.schedule import Schedule, is_chosen


class Job:
    """A framework on a clock of its own, whose profiler makes a step a fifth longer."""

    suffix = ".pt.trace.json.gz"

    def __init__(self, clock, rank=0, size=1):
        self.clock, self.rank, self.size, self.trace = clock, rank, size, None

    def work(self, ms):
        began = self.clock.us
        self.clock.us += round(ms * (1200 if self.trace else 1000))
        if self.trace:
            self.trace.op("aten::mm", began, self.clock.us)

    def place(self):
        return self.rank, self.size

    def labels(self):
        return {"job_devices": self.size}

    def finish_work(self):
        pass

    def held_bytes(self):
        return {"GPU:0": {"parameters": 100, "optimizer": 200, "total": 350}}

    def profiler(self, folder, _):
        def start():
            self.trace = Kineto(deviceProperties=[], distributedInfo=job_of(self.rank, self.size))

        def stop():
            trace, self.trace = self.trace, None
            return write(folder, {"trace.json": trace}) / "trace.json"

        return SimpleNamespace(start=start, stop=stop, abort=lambda: setattr(self, "trace", None))

    def step_marker(self, number):
        return self.annotation(f"ProfilerStep#{number}")

    @contextmanager
    def annotation(self, name):
        began = self.clock.us
        yield
        self.trace.mark(name, began, self.clock.us)


@pytest.fixture
def start(monkeypatch, tmp_path):
    """Gives a function that makes a job and its recorder."""
    clock, made = SimpleNamespace(us=0), []
    time = SimpleNamespace(**vars(recorder_module.time))
    time.monotonic, time.time = lambda: clock.us / 1e6, lambda: 1_790_000_000 + clock.us / 1e6
    for module in (recorder_module, take_module):
        monkeypatch.setattr(module, "time", time)
    monkeypatch.setattr(take_module.tempfile, "tempdir", str(write(tmp_path / "tmp", {"keep": b""})))
    monkeypatch.setattr(frameworks, "load", lambda job: job)
    monkeypatch.setenv("GITHUB_SHA", "abc")
    monkeypatch.setenv("GITHUB_HEAD_REF", "main")

    def make(to=tmp_path / "logs/job", rank=0, size=1, **options):
        made.append(recorder := Recorder(to, **{"steps": 4, **options}))
        recorder._name = job = Job(clock, rank, size)
        return job, recorder

    yield make
    for recorder in made:
        recorder.close()
    assert os.listdir(tmp_path / "tmp") == ["keep"]


def run(job, recorder, steps, ms=10):
    for _ in range(steps):
        job.work(ms)
        recorder.step()
    recorder.pause()


def recorded(folder):
    return sorted(
        (file.parent.name.rpartition("step")[2], file.name.partition("_rank")[2][0]) for file in folder.rglob("*.gz")
    )


def test_its_notes_reach_the_views_and_a_recorded_checkpoint_is_no_regression(start, tmp_path, monkeypatch):
    job, recorder = start(first=20, every=30, start_step=1000, labels={"tokens_per_step": 64, "hf_token": "s3cret"})
    torch = ModuleType("torch")
    torch.save = save = lambda: setattr(job.clock, "us", job.clock.us + 40_000)
    monkeypatch.setitem(sys.modules, "torch", torch)
    for number in range(56):
        job.work(10)
        if number in (12, 51):
            torch.save()
        recorder.labels["commit"] = "abc" if number < 30 else "def"
        recorder.step()
    recorder.close()
    assert (torch.save, [each for each in gc.callbacks if "podlake" in repr(each)]) == (save, [])

    xplane = write(
        tmp_path / "logs/jax", {"w.xplane.pb": (EXAMPLES / "jax-python-loader/worker0.xplane.pb").read_bytes()}
    )
    notes.with_notes(xplane / "w.xplane.pb", {"labels": {"long": "x" * 300, "bad": 1}, "unprofiled_step_ms": "soon"})
    ingest(tmp_path / "logs", lake := tmp_path / "lake", labels={"commit": "unknown"})
    query = """SELECT capture[-4:], o.steady_period_ms, unprofiled_period_ms, profiler_ms, long_run_period_ms,
        checkpoint_ms, labels['commit'], labels['hf_token']
        FROM overview AS o JOIN fleet USING (run, capture) WHERE run = 'job' ORDER BY 1"""
    assert ask(lake, query) == [
        ("1020", 12, 10, 2, None, 0, "abc", "***"),
        ("1050", 22, 10, None, 10, 10, "def", "***"),
    ]
    assert ask(lake, "SELECT DISTINCT category, bytes FROM memory_breakdown WHERE run = 'job' ORDER BY 2") == [
        ("unknown", 50),
        ("parameters", 100),
        ("optimizer", 200),
    ]
    assert ask(lake, "SELECT key, len(value) FROM labels WHERE run = 'jax' ORDER BY 1") == [
        ("commit", 7),
        ("long", 300),
    ]
    assert ask(lake, "SELECT run, kind FROM alerts WHERE kind <> 'silent'") == []


def test_collections_are_marked_while_it_records(start):
    job, recorder = start(first=2)
    recorder.step(), recorder.step()
    gc.collect(1)
    with recorder.checkpoint():
        pass
    assert [event["name"] for event in job.trace.events][-2:] == ["garbage_collection", "checkpoint"]


def test_a_signal_to_one_rank_records_the_same_steps_on_the_chosen_ones(start, tmp_path):
    def settle(is_done):
        for _ in range(5000):
            if is_done() or threading.Event().wait(0.005):
                break

    write(tmp_path / "logs/job", {".podlake-request": json.dumps({"start": 5, "asked_at": 1}).encode()})
    before = signal.getsignal(signal.SIGUSR2)
    options = {"size": 4, "first": None, "every": None, "ranks": 2, "poll_s": 0.005}
    ranks = [start(rank=rank, on_signal=signal.SIGUSR2 if rank == 3 else None, **options) for rank in range(4)]
    for number in range(40):
        if number == 8:
            signal.raise_signal(signal.SIGUSR2)
            signal.signal(signal.SIGUSR2, before)
        for job, recorder in ranks:
            job.work(10)
            recorder.step()
        if number == 8:
            settle(lambda: all(ranks[rank][1]._courier.requested for rank in (0, 2)))
    for _, recorder in ranks:
        recorder.close()
    assert recorded(tmp_path / "logs") == [("24", "0"), ("24", "2")]


def test_a_time_between_recordings(start, tmp_path):
    run(*start(first=None, every="1m"), 100, ms=2000)
    assert [step for step, _ in recorded(tmp_path / "logs")] == ["45", "75"]


def test_a_request_gives_way_to_a_regular_recording():
    schedule, starts = Schedule(10, 100, 4), []
    for schedule.requested in (50, 106, 113, 116):
        starts.append((schedule.start_after(20), schedule.start_after(112)))
    assert starts == [(50, 210), (110, 210), (110, 210), (110, 116)]
    assert [rank for rank in range(8) if is_chosen(3, rank, 8)] == [0, 2, 5]


@pytest.mark.parametrize("fault", ["no folder", "full disk", "cut trace", "profiler", "no framework"])
def test_a_failure_costs_one_warning_and_leaves_nothing(start, tmp_path, monkeypatch, caplog, fault):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    job, recorder = start(first=5, every=10)
    if fault == "no folder":
        (tmp_path / "logs").touch()
    elif fault == "full disk":
        monkeypatch.setattr(destinations.os, "fsync", fail)
    elif fault == "cut trace":
        monkeypatch.setattr(Kineto, "__bytes__", lambda _: b'{"traceEvents": [')
    elif fault == "profiler":
        job.step_marker = lambda number: fail() if number % 10 == 7 else nullcontext()
    else:
        monkeypatch.setattr(frameworks, "load", fail)
    run(job, recorder, 32)
    assert (len(caplog.records), job.trace) == (1, None)
    assert [file for file in tmp_path.glob("logs/**/*") if file.is_file()] == []


def test_a_bucket_gets_whole_files_and_a_dead_one_costs_one_warning(start, bucket, caplog):
    run(*start(f"gs://{bucket.name}/logs/job/", first=5), 10)
    (blob,) = bucket.list_blobs()
    assert (blob.name.startswith("logs/job/plugins/profile/"), caplog.records) == (True, [])
    place = destinations.destination(f"gs://{bucket.name}")
    place.write("a", b"1")
    assert (place.read("a"), place.read("b")) == (b"1", None)
    run(*start("gs://no-such-bucket/job", first=5, every=10), 20)
    assert len(caplog.records) == 1


@pytest.mark.parametrize("options", [{"every": "soon"}, {"every": 5}, {"steps": 1}, {"ranks": 0}, {"to": "s3://b"}])
def test_bad_arguments_raise_at_once(options):
    with pytest.raises(ValueError, match=r"must|go to"):
        Recorder(**{"to": "logs", **options})


def test_it_needs_nothing_of_podlake():
    assert tomllib.loads((ROOT / "recorder/pyproject.toml").read_text())["project"]["dependencies"] == []
    used = {name.partition(".")[0] for file in (ROOT / "recorder").glob("*/*.py") for name in imports(file)}
    own = {"podlake_recorder", "google", "transformers", "lightning", "pytorch_lightning", "keras", *frameworks.NAMES}
    assert used - sys.stdlib_module_names == own
