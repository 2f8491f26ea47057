"""The recorder in real jobs, from the script to the finding; and the commands of `docs/watching.md`."""

import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from conftest import ROOT, ask
from nights import nights
from test_notify import hook  # noqa: F401
from traces import write

from podlake.pipelines import ingest

pytestmark = pytest.mark.slow

PYTHON = os.environ.get("FRAMEWORKS_PYTHON", "")
needs_frameworks = pytest.mark.skipif(not PYTHON, reason="needs $FRAMEWORKS_PYTHON, with PyTorch, JAX and the trainers")
QUIET = {"GLOO_SOCKET_IFNAME": "lo", "JAX_PLATFORMS": "cpu", "HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}


def recorded(tmp_path, job, ranks=1, name="job"):
    """Runs a job of `recorded_jobs.py`, and gives a function that answers queries on its lake."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    command = [PYTHON, ROOT / "tests/recorded_jobs.py", job, tmp_path / "logs" / name]
    (tmp_path / "logs").mkdir()
    options = {"env": os.environ | QUIET | {"PYTHONPATH": str(ROOT / "recorder")}, "stderr": -1, "text": True}
    workers = [subprocess.Popen(command + [str(rank), port] * (ranks > 1), **options) for rank in range(ranks)]
    try:
        for worker in workers:
            said = worker.communicate(timeout=900)[1]
            assert (worker.returncode, "podlake_recorder:" in said) == (0, False), said
    finally:
        for worker in workers:
            worker.kill()
    ingest(tmp_path / "logs" / name, tmp_path / "lake")
    assert ask(tmp_path / "lake", "SELECT code, message FROM problems WHERE severity <> 'info'") == []
    return lambda query: ask(tmp_path / "lake", query)


@needs_frameworks
@pytest.mark.parametrize("job", ["ddp", "jax_pod"])
def test_two_ranks_record_the_same_steps_and_the_late_one_is_named(tmp_path, job):
    answer = recorded(tmp_path, job, ranks=2)
    assert answer(
        "SELECT hosts, steps, bottleneck, host[-5:], labels['job_devices'], len(labels['commit']) FROM fleet"
    ) == [(2, 4, "straggler", "rank1", "2", 40)]
    assert answer("SELECT is_overhead_measured, unprofiled_period_ms > 100 FROM overview") == [(True, True)]
    if job == "ddp":
        held = "SELECT DISTINCT bytes, inferred_bytes FROM memory_breakdown WHERE category = 'parameters'"
        assert answer(held) == [(4 * (64 * 64 + 64), 0)]


@needs_frameworks
@pytest.mark.parametrize(
    ("job", "name", "finding"),
    [
        ("transformers", "job", "input"),
        ("lightning", "job", "input"),
        *(("keras", f"on-{backend}", "checkpoint") for backend in ("jax", "torch", "tensorflow")),
    ],
)
def test_the_callbacks(tmp_path, job, name, finding):
    answer = recorded(tmp_path, job, name=name)
    assert answer("SELECT steps, capture[-6:] FROM fleet") == [(4, "step14")]
    assert (finding,) in answer("SELECT kind FROM bottlenecks")
    if job == "transformers":
        assert answer("SELECT examples_per_step, checkpoint_ms > 0 FROM throughput, overview") == [(4, True)]


@needs_frameworks
def test_the_page_from_a_script_to_an_alert(tmp_path, hook):  # noqa: F811
    page = (ROOT / "docs/watching.md").read_text()
    (script,) = re.findall(r"(?s)```py\n(.*?)```", page)
    write(work := tmp_path / "work", {"train.py": script.encode()})
    shutil.copytree(ROOT / "recorder", tmp_path / "clone/recorder")
    # The training environment is a new one, which sees the frameworks' packages.
    subprocess.run([PYTHON, "-m", "venv", tmp_path / "env"], check=True)
    (site,), (frameworks,) = (
        folder.glob("lib/*/site-packages") for folder in (tmp_path / "env", Path(PYTHON).parents[1])
    )
    (site / "frameworks.pth").write_text(str(frameworks))
    path = os.pathsep.join([str(tmp_path / "env/bin"), str(Path(sys.executable).parent), os.environ["PATH"]])
    given = {"PATH": path, "PODLAKE_SOURCE": str(tmp_path / "clone"), "PODLAKE_NOTIFY": hook.url, "COLUMNS": "500"}
    printed = ""
    for line in "".join(re.findall(r"(?s)```sh\n(.*?)```", page)).splitlines():
        done = subprocess.run(
            line, shell=True, cwd=work, env=os.environ | QUIET | given, capture_output=True, text=True
        )
        assert done.returncode == line.endswith("# exits 1"), f"{line}\n{done.stdout}\n{done.stderr}"
        printed += f"$ {line}\n{done.stdout}"
    assert re.search(r"my-job REGRESSED\n.* What changed most is input", printed), printed
    assert [message["title"] for message in hook.heard] == ["podlake: my-job: regression", "podlake: my-job: resolved"]


def test_the_recipe_comments_on_a_pull_request(tmp_path):
    labels = {"main/labels.json": b'{"branch": "main"}'}
    ingest(write(tmp_path / "logs", nights("main", 40, 40) | nights("pr-7", 52, first=3) | labels), tmp_path / "lake")
    (write(tmp_path / "bin", {"gh": b'#!/bin/sh\necho "$@"; cat comment.md\n'}) / "gh").chmod(0o755)
    step = yaml.safe_load((ROOT / "deploy/github/step-time.yml").read_text())["jobs"]["check"]["steps"][-1]
    path = os.pathsep.join([str(tmp_path / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "RUN": "pr-7", "PULL_REQUEST": "7"}
    done = subprocess.run(["bash", "-ec", step["run"]], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stdout.startswith("pr comment 7 "), "**pr-7 REGRESSED**" in done.stdout) == (
        1,
        True,
        True,
    )
