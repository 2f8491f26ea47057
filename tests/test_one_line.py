"""Trouble that is the machine's or the user's gets one line, and odd text gets through."""

import os
import pty
import resource
import shutil
import signal
import subprocess
import sys
import time

import pytest
from conftest import PODLAKE, ask
from traces import steady, write

from podlake.cli.main import main

ASCII = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
# Each command stops where it would work for long, and says so by making a file.
STUCK = """
import pathlib, sys, time
from podlake.cli.main import main
from podlake.transforms.write import batches, profiles

def stick(*_):
    pathlib.Path("stuck").touch()
    time.sleep(3600)

setattr({"write_profile": profiles.Analysis, "commit_whole": batches}[sys.argv[1]], sys.argv.pop(1), stick)
sys.exit(main())
"""


def podlake(*words, env=None, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "env": os.environ | (env or {})} | options
    return subprocess.run([PODLAKE, *words], **options)


def interrupted(command, folder):
    """The exit code and the errors of a command that gets Ctrl-C once it has made the file `stuck`."""
    default = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731 (a shell's background job ignores it)
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True, preexec_fn=default) as job:
        try:
            while not (folder / "stuck").exists():
                assert job.poll() is None
                time.sleep(0.05)
            time.sleep(0.2)  # What follows the file's making has begun.
            job.send_signal(signal.SIGINT)
            return job.wait(120), job.stderr.read().splitlines()
        finally:
            job.kill()


@pytest.mark.parametrize("step", ["write_profile", "commit_whole"])
def test_ctrl_c_in_an_ingest(tmp_path, step):
    write(tmp_path, {"logs/a.xplane.pb": steady()})
    status, said = interrupted([sys.executable, "-c", STUCK, step, "ingest", "logs"], tmp_path)
    assert (status, said[1:], list(tmp_path.glob("lake/jobs/*"))) == (130, ["podlake: interrupted"], [])


def test_ctrl_c_in_a_query(example_lake, tmp_path):
    endless = " UNION ALL ".join(["SELECT sum(hash(range)) FROM range(1_000_000_000_000)"] * 2)  # On two threads.
    query = f"COPY (SELECT 1) TO 'stuck'; {endless}"
    assert interrupted([PODLAKE, "sql", "--lake", example_lake, query], tmp_path) == (130, ["podlake: interrupted"])


def test_an_ingest_that_runs_out_of_room(example_lake, tmp_path):
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))  # noqa: E731
    logs = write(tmp_path, {"a.xplane.pb": steady()})
    done = podlake("ingest", logs, cwd=tmp_path, preexec_fn=limit, text=True, env={"PYTHONDONTWRITEBYTECODE": "1"})
    assert (done.returncode, done.stderr.count("\n")) == (2, 2), done.stderr
    assert done.stderr.endswith(".parquet: File too large\n")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("words", [["SELECT 1"], ["FROM events", "--format=csv"], ["FROM events", "--format=parquet"]])
def test_output_to_a_full_disk(example_lake, words):
    with open("/dev/full", "wb") as full:
        done = podlake("sql", *words, "--lake", example_lake, stdout=full, text=True)
    assert (done.returncode, done.stderr) == (2, "podlake: could not write the output: No space left on device\n")


@pytest.mark.slow
def test_other_text_in_an_ascii_locale(tmp_path):
    write(tmp_path, {"模型/a.xplane.pb": steady()})
    options = {"cwd": tmp_path, "env": ASCII | {"PODLAKE_LAKE": "湖"}}
    assert podlake("ingest", "模型", "--label", "team=é", **options).returncode == 0
    assert b"\\u6a21\\u578b" in podlake("show", "labels", "--run", "模型", **options).stdout
    query = "SELECT run, value FROM labels WHERE value = 'é'".encode()
    assert podlake("sql", "--format=csv", input=query, **options).stdout.decode() == "run,value\n模型,é\n"


@pytest.mark.parametrize("words", [["sql", "SELECT '\udcff'"], ["diff", "\udcff", "b"], ["show", "--run", "\udcff"]])
def test_bytes_that_are_no_text(example_lake, capsys, words):
    assert (main([*words, "--lake", str(example_lake)]), capsys.readouterr().err.count("\n")) == (2, 1)


@pytest.mark.parametrize("name", ["a[1]", "[", "a\\b[c]", "*", "\udcff"])
def test_a_lakes_path_is_never_a_pattern(example_lake, tmp_path, name):
    query = "SELECT count(*), (SELECT sum(steps) FROM overview) FROM events"
    for each in (name, "a1"):
        shutil.copytree(example_lake, tmp_path / each)
    assert ask(tmp_path / name, query) == ask(example_lake, query)


def test_csv_steers_no_terminal_and_a_file_gets_the_exact_text(example_lake):
    words = "sql", "--format=csv", "--lake", example_lake, "SELECT chr(27) || '[2J' AS \"\x1b\""
    ours, theirs = pty.openpty()
    podlake(*words, stdout=theirs)
    assert os.read(ours, 100).split() == [rb"\x1b", rb"\x1b[2J"]
    os.close(ours)
    os.close(theirs)
    assert podlake(*words).stdout == b"\x1b\n\x1b[2J\n"
