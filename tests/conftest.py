import fcntl
import math
import os
import shutil
import socket
import subprocess
import sys
import time
import uuid
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import HealthCheck, settings
from make_pod import main as simulate
from reports import page, site, site_lake, window  # noqa: F401
from servers import tpu_engine
from traces import gpu_job, write

from podlake.pipelines import ingest, runner
from podlake.sql import current, tuning
from podlake.sql.connection import connect_for, open_lake
from podlake.transforms import WriteLake
from podlake.transforms.capture.stage import bring_up_to_date
from podlake.transforms.execute.metrics import count_profile
from podlake.transforms.execute.worker import ingest_dump
from podlake.transforms.tools import TOOLS
from podlake.transforms.write.batches import commit, write_batch

ROOT = Path(__file__).resolve().parent.parent
EXAMPLES = ROOT / "examples" / "profiles"
SHARED = ROOT.parent / "shared"
PODLAKE = str(Path(sys.executable).with_name("podlake"))

os.environ["NO_GCE_CHECK"] = "true"  # Google's clients must never look for a metadata server.
os.environ.pop("PODLAKE_LAKE", None)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")


def make_pod(folder, options=""):
    simulate([str(folder), *options.split()])
    return folder


def rows(database, query):
    """Floats are rounded, so that worked-out answers can be compared exactly."""
    fetched = database.execute(query).fetchall()
    return [tuple(round(value, 9) if isinstance(value, float) else value for value in row) for row in fetched]


def ask(lake, query, run=None):
    return rows(connect_for(query, lake, run), query)


def _comparable(value):
    """The last bits of a sum depend on its order. The constants keep round numbers off the rounding's edges."""
    return f"{value * math.pi + math.e / 1000:.7g}" if isinstance(value, float) else value


def prepared(lake, run=None):
    """A connection for a test that asks many views."""
    opened = open_lake(lake, run, users_first=True)
    tuning.suit(opened.database, opened.profiles)
    return opened.database


def answers(lake):
    """Every view's rows, less what depends on where the files lie and on when they were read."""
    opened = open_lake(lake)
    database, views = opened.database, [name for name, view in opened.public().items() if view.kind == "VIEW"]
    tuning.suit(database, opened.profiles)
    database.execute("SET threads = 1")
    kept = "COLUMNS(lambda c: NOT regexp_full_match(c, 'run_id|profile_id|(run_)?uri|ingested_at|.*_seen_at'))"
    return {
        view: sorted(map(repr, (tuple(map(_comparable, row)) for row in found)))
        for view in views
        for found in [database.execute(f"SELECT {kept} FROM {view}").fetchall()]
    }


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Leaves most cases of a `sampled` test to the slow suite."""
    seen = Counter()
    for item in items:
        if sampled := item.get_closest_marker("sampled"):
            if seen[item.function] % sampled.args[0]:
                item.add_marker(pytest.mark.slow)
            seen[item.function] += 1


@pytest.fixture(autouse=True)
def _only_some_tests_publish(request, monkeypatch):
    """Writing `current/` takes as long as the rest of a tiny ingest, so a test's jobs do it only if it is marked."""
    if not request.node.get_closest_marker("publishes"):
        monkeypatch.setattr(current, "_LOOKS", 0)


def _write_without_beam(request, dumps, ingest_id, isolate):
    """Calls in turn what the steps of `WriteLake` call."""
    lake = request.lake
    analysis = WriteLake(
        lake.uri,
        TOOLS if request.tools is None else request.tools,
        loader_patterns=request.loader_patterns,
        ingest_id=ingest_id,
    )._analysis
    written = [each for dump in dumps for each in count_profile(ingest_dump(dump, analysis=analysis, isolate=False))]
    commit(write_batch(written, lake) if written else [], lake, False)
    bring_up_to_date(lake)


def ingest_without_beam(source, lake, **options):
    """For a test of the analyses. Building and starting a Beam graph takes as long as the rest of a tiny ingest."""
    with mock.patch.object(runner, "write_dumps", _write_without_beam):
        return ingest(source, lake, **options)


@pytest.fixture
def analyse(tmp_path):
    """Ingests traces as the hosts of one capture, and gives a function that answers queries."""

    def run(*traces, **options):
        write(tmp_path / "run", {f"h{index}.xplane.pb": trace for index, trace in enumerate(traces)})
        ingest_without_beam(tmp_path / "run", tmp_path / "lake", **options)
        assert ask(tmp_path / "lake", "SELECT message FROM problems WHERE code = 'internal_error'") == []
        return lambda query: ask(tmp_path / "lake", query)

    return run


@pytest.fixture(scope="session")
def example_lake(tmp_path_factory):
    lake = tmp_path_factory.mktemp("examples") / "lake"
    ingest(EXAMPLES, lake)
    return lake


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """A small fleet with something for every view: the examples, simulated pods, and a GPU job captured twice."""
    logs = shutil.copytree(EXAMPLES, tmp_path_factory.mktemp("sample") / "logs")
    small = "--hosts 3 --chips 2 --layers 2 --ops 8 --steps 6"
    for name, faults in (("before", "--slow-host 1"), ("after", "--slow-host 1 --slow-op 0 --renumber 3")):
        make_pod(logs / name, f"{small} {faults}")
    write(logs / "gpu/plugins/profile", {f"2026_03_0{day}_10_00_00/w.xplane.pb": gpu_job(day) for day in (1, 2)})
    write(logs, {"server/w.xplane.pb": tpu_engine()})
    numbers = '"tokens_per_step": 64, "model_flops_per_step": 1e9, "job_hours": 10, "price_per_device_hour": 2'
    write(logs, {"gpu/labels.json": f"{{{numbers}}}".encode()})
    return logs


@pytest.fixture(scope="session")
def sample_lake(sample):
    ingest(sample, sample.parent / "lake", labels={"team": "vision"})
    return sample.parent / "lake"


@pytest.fixture(scope="session")
def shared_lake(tmp_path_factory):
    """The public profiles, which are not part of the repository. The first of pytest's workers ingests them for all."""
    if not (SHARED / "profiles").is_dir():
        pytest.skip("the public profiles are not in ../shared/profiles")
    own = tmp_path_factory.getbasetemp()
    folder = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
    with open(folder / "shared.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        ingest(SHARED / "profiles", folder / "shared")  # A second ingest finds nothing new.
    return folder / "shared"


@contextmanager
def serving(start):
    """Gives the address of the server that `start(port)` runs on loopback, once it listens."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with start(str(port)) as server:
        try:
            for _ in range(3000):
                with socket.socket() as client:
                    if client.connect_ex(("127.0.0.1", port)) == 0:
                        break
                assert server.poll() is None, f"{server.args[0]} did not start"
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


@pytest.fixture(scope="session")
def emulator():
    command = [Path(sys.executable).with_name("gcp-storage-emulator"), "start", "-H", "127.0.0.1", "-M", "-q"]
    with serving(lambda port: subprocess.Popen([*command, "--port", port], stdout=subprocess.DEVNULL)) as address:
        yield address


@pytest.fixture
def bucket(emulator, monkeypatch):
    from google.cloud import storage

    monkeypatch.setenv("STORAGE_EMULATOR_HOST", emulator)
    return storage.Client(project="test").create_bucket(f"b{uuid.uuid4().hex}")
