"""A small fleet's dumps, and ways to make trouble for their ingest."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

from ranks import data_parallel, traces
from traces import Trace, steady, write

from podlake.lake import Lake
from podlake.lake.layout import batch_file, own_file
from podlake.lake.log import catalog, logs
from podlake.pipelines import ingest
from podlake.sql import connect
from podlake.transforms.tools import Tool


def _gpu():
    trace = Trace().step(0, 0, 50)
    trace.launch(1, "gemm", 10, 40, tf_op="dense/MatMul:MatMul")
    return trace


FLEET = {
    "red/plugins/profile/2026_01_01_00_00_00/a.xplane.pb": steady(100),
    "red/plugins/profile/2026_01_01_00_00_00/b.xplane.pb": steady(200),
    "red/plugins/profile/2026_01_01_00_00_00/c.xplane.pb": b"",
    "red/labels.json": b'{"team": "red"}',
    "blue/a.xplane.pb": _gpu(),
}
POD = {
    f"pod/{name}": content
    for name, content in traces([data_parallel((1000, 1000), (1300, 1000), (1000, 1000), (1000, 1200))] * 3).items()
}
VERDICT = "SELECT host, lost_ms_per_step, method FROM stragglers ORDER BY host"
POD_VERDICT = [("r1", 0.3, "replay"), ("r3", 0.2, "replay")]
_CHANGING = ["run_id", "profile_id", "uri", "run_uri", "ingested_at"]


def upload(bucket, files, prefix=""):
    for name, content in files.items():
        bucket.blob(prefix + name).upload_from_string(bytes(content))
    return f"gs://{bucket.name}/{prefix}".rstrip("/")


def holdings(lake):
    """Every live row of every table, and some views. It is as strict as `answers`, and far quicker."""
    source, found = Lake.at(lake), {}
    for profile in catalog.catalog(source).to_pylist():
        files = {name: own_file(name, profile["folder_id"], profile["version_id"]) for name in profile["own_tables"]}
        files |= {name: batch_file(name, profile["batch_id"]) for name in profile["batch_tables"]}
        for table, name in files.items():
            rows = [row for row in source.read(name).to_pylist() if row.pop("version_id") == profile["version_id"]]
            kept = [{key: value for key, value in row.items() if key not in ("batch_id", "run_id")} for row in rows]
            found[profile["run"], profile["host"], table] = sorted(map(repr, kept))
    views = ["profiles", "labels", "step_times", "problems"]
    database = connect(lake, views=views)
    for view in views:
        query = f"SELECT COLUMNS(lambda c: c NOT IN {[*_CHANGING, 'labelled_at']}) FROM {view}"
        # Which of two equal files is the copy depends on their paths and on the order of their ingests.
        query += " WHERE code <> 'duplicate'" * (view == "problems") + " ORDER BY ALL"
        found[view] = database.execute(query).fetchall()
    return found


def clean_holdings(files):
    """What one undisturbed ingest of the files gives."""
    return _clean_holdings(tuple((name, bytes(content)) for name, content in files.items()))


@cache
def _clean_holdings(files):
    with tempfile.TemporaryDirectory() as folder:
        ingest(write(Path(folder, "logs"), dict(files)), Path(folder, "lake"))
        return holdings(Path(folder, "lake"))


def unused_files(lake):
    profiles = catalog.catalog(Lake.at(lake)).to_pylist()
    used = {own_file(name, p["folder_id"], p["version_id"]) for p in profiles for name in p["own_tables"]}
    used |= {batch_file(name, p["batch_id"]) for p in profiles for name in p["batch_tables"]}
    used |= logs.ANSWERS.runs_by_file(logs.ANSWERS.live(Lake.at(lake).records(logs.ANSWERS.table))).keys()
    return {str(file.relative_to(lake)) for file in (lake / "data").rglob("*") if file.is_file()} - used


def meanwhile(monkeypatch, owner, name, action):
    """Makes `action` happen just before the next call of a function."""
    function = getattr(owner, name)

    def interrupted(*arguments):
        monkeypatch.setattr(owner, name, function)
        action()
        return function(*arguments)

    monkeypatch.setattr(owner, name, interrupted)


POISON = steady(steps=7)


def _die_of_poison(profile):
    if profile.summary()["events"] == 14:
        os.kill(os.getpid(), signal.SIGKILL)
    return {}


FRAGILE = Tool("fragile", (), _die_of_poison)


def sign_in(folder, profile):
    """A tool that lets each worker finish one file, and holds it in the next until there is a file `go`."""
    worker = folder / f"{os.getppid()}.started"
    while worker.exists() and folder.exists() and not (folder / "go").exists():
        worker.with_suffix(".waiting").touch()
        time.sleep(0.05)
    worker.touch()
    return {}


def python(code, *arguments):
    """Runs code that may die in a process of its own, with this module at hand."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parent), *sys.path])}
    return subprocess.run([sys.executable, "-c", code, *map(str, arguments)], env=environment, text=True, stdout=-1)


def killed_at(point, action):
    """Whether a forked copy of this process was killed, at its `point`-th change of a file, before it could finish."""
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, -signal.SIGKILL)
        return status != 0
    left = iter(range(point))

    def counted(function):
        return lambda *given: os.kill(os.getpid(), signal.SIGKILL) if next(left, None) is None else function(*given)

    os.fsync, os.unlink = counted(os.fsync), counted(os.unlink)
    try:
        action()
        os._exit(0)
    finally:
        os._exit(1)
