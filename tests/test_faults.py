"""After each kind of trouble, the lake must hold what one clean ingest gives."""

import errno
import os
import signal
from datetime import timedelta

import pytest
from conftest import ask
from fleet import FLEET, FRAGILE, POISON, clean_holdings, holdings, python, unused_files
from traces import steady, write

from podlake.lake import PodlakeError
from podlake.pipelines import compact, ingest
from podlake.transforms.execute import isolation
from podlake.transforms.execute import worker as working
from podlake.transforms.tools import TOOLS

KILL_INGESTS = """
import itertools, sys
import podlake.pipelines.runner
from fleet import killed_at
from podlake.pipelines import ingest

logs, lakes, stride = sys.argv[1:]
ingest(logs, f"{lakes}/../warm")
for point in itertools.count(1, int(stride)):
    if not killed_at(point, lambda: ingest(logs, f"{lakes}/{point}")):
        break
"""
KILL_COMPACTIONS = """
import itertools, shutil, sys
from datetime import timedelta
from fleet import killed_at
from podlake.pipelines import compact

lake, lakes, stride = sys.argv[1:]
for point in itertools.count(0, int(stride)):
    copy = shutil.copytree(lake, f"{lakes}/{point}")
    if not killed_at(point, lambda: compact(copy, grace=timedelta())):
        break
"""
STRIDES = [6, pytest.param(1, marks=pytest.mark.slow)]


@pytest.fixture
def logs(tmp_path):
    return write(tmp_path / "logs", FLEET)


@pytest.mark.parametrize("stride", STRIDES)
@pytest.mark.slow
def test_sigkill_of_an_ingest_at_many_points_then_a_rerun(logs, tmp_path, monkeypatch, stride):
    assert python(KILL_INGESTS, logs, tmp_path / "lakes", stride).returncode == 0
    lakes = list((tmp_path / "lakes").iterdir())
    assert len(lakes) > 20 / stride
    with monkeypatch.context() as patch:
        patch.setattr(isolation, "stop_idle", lambda: None)  # The reruns share their child processes, for speed.
        for lake in lakes:
            assert len(holdings(lake)["profiles"]) in (0, 4)
            ingest(logs, lake)
            assert holdings(lake) == clean_holdings(FLEET)
            compact(lake, grace=timedelta())
            assert unused_files(lake) == set()
    isolation.stop_idle()


@pytest.mark.parametrize("stride", STRIDES)
@pytest.mark.slow
def test_sigkill_of_a_compaction_at_many_points_then_a_rerun(logs, tmp_path, stride):
    lake = tmp_path / "lake"
    ingest(write(logs, {"blue/a.xplane.pb": steady(900)}), lake)
    ingest(write(logs, FLEET), lake)
    assert python(KILL_COMPACTIONS, lake, tmp_path / "lakes", stride).returncode == 0
    copies = list((tmp_path / "lakes").iterdir())
    assert len(copies) > 20 / stride
    for copy in copies:
        assert holdings(copy) == clean_holdings(FLEET)
        compact(copy, grace=timedelta())
        assert (holdings(copy), unused_files(copy)) == (clean_holdings(FLEET), set())


def test_a_late_host_and_a_replaced_file(tmp_path):
    late = "red/plugins/profile/2026_01_01_00_00_00/b.xplane.pb"
    early = {name: content for name, content in FLEET.items() if name != late} | {"blue/a.xplane.pb": steady(900)}
    ingest(write(tmp_path / "logs", early), tmp_path / "lake")
    compact(tmp_path / "lake")
    ingest(write(tmp_path / "logs", {name: FLEET[name] for name in (late, "blue/a.xplane.pb")}), tmp_path / "lake")
    assert holdings(tmp_path / "lake") == clean_holdings(FLEET)


@pytest.mark.slow
def test_files_that_kill_their_process_cost_one_ingest(logs, tmp_path, monkeypatch):
    lake, tools = tmp_path / "lake", [*TOOLS, FRAGILE]
    write(logs, {"bad/x.xplane.pb": POISON, "bad/y.xplane.pb": POISON})
    code = "import sys, fleet; fleet.ingest(*sys.argv[1:], tools=[fleet.FRAGILE])"
    assert python(code, logs, lake).returncode == -signal.SIGKILL
    compact(lake, grace=timedelta())  # A scheduled one must not hide from the next ingest that this one died.

    summary = ingest(logs, lake, tools=tools)
    assert summary.read == {"ok": 3, "rejected": 3}
    assert [(code, "signal 9" in message) for _, code, message in summary.errors[:2]] == [("crashed", True)] * 2
    assert ask(lake, "SELECT run, hosts FROM overview WHERE hosts > 0 ORDER BY 1") == [("blue", 1), ("red", 2)]

    with monkeypatch.context() as patch:
        patch.delattr(working, "_in_a_child")  # The cheap way is back, and the two files are left alone.
        assert ingest(write(logs, {"new/a.xplane.pb": steady()}), lake, tools=tools).read == {"ok": 1}
    assert ingest(logs, lake, recompute=True).read == {"ok": 2}


def test_a_child_that_cannot_start_is_no_files_fault(logs, tmp_path, monkeypatch):
    monkeypatch.setattr("sys.executable", "false")
    with pytest.raises(PodlakeError, match=r"did not start \(exit code 1\)"):
        ingest(logs, tmp_path / "lake", recompute=True)
    assert holdings(tmp_path / "lake")["profiles"] == []


def test_a_full_disk_then_a_rerun_and_a_compaction_that_makes_room(logs, tmp_path, monkeypatch):
    def fill_after(writes, action):
        """Only leases, which are a few bytes, still fit."""
        left, rename = iter(range(writes)), os.replace

        def finish(draft, path):
            if not path.endswith(".lease") and next(left, None) is None:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            rename(draft, path)

        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", finish)
            with pytest.raises(PodlakeError, match=r"No space left on device$"):
                action()

    lake = tmp_path / "lake"
    ingest(logs / "red", lake)
    for writes in (0, 5, 9):
        fill_after(writes, lambda: ingest(logs, lake))
    ingest(logs, lake)
    assert unused_files(lake)
    fill_after(0, lambda: compact(lake, grace=timedelta()))
    assert (holdings(lake), unused_files(lake)) == (clean_holdings(FLEET), set())


def test_a_recomputation_that_dies_keeps_the_old_rows(logs, tmp_path, monkeypatch):
    def die(*_):
        raise isolation.DiedError("Killed, signal 9")

    ingest(logs, tmp_path / "lake")
    monkeypatch.setattr(isolation, "call", die)
    assert ingest(logs, tmp_path / "lake", loader_patterns=["x"], recompute=True).postponed == 3
    assert holdings(tmp_path / "lake") == clean_holdings(FLEET)
