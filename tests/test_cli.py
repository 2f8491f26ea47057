import csv
import io
import json
import os
import pty
import re
import shlex
import subprocess
import sys

import pyarrow.parquet as pq
import pytest
from conftest import PODLAKE, ask
from rich.cells import cell_len
from traces import Trace, steady, write

from podlake.cli import main as entry
from podlake.cli.main import main
from podlake.cli.results import table
from podlake.cli.units import readable
from podlake.report.bundle import asset
from podlake.sql.main_views import MAIN_VIEWS, listing
from podlake.transforms.vocabulary.phases import Phase


@pytest.fixture
def podlake(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def examples(example_lake, monkeypatch):
    monkeypatch.setenv("PODLAKE_LAKE", str(example_lake))
    return example_lake


def test_ingest_reports_and_exits(podlake, tmp_path):
    write(tmp_path, {"logs/good/w.xplane.pb": steady(), "logs/bad/w.xplane.pb": b""})
    status, out, err = podlake("ingest", "logs")
    assert (status, err.splitlines()[0][:15]) == (0, "reading 2 files")
    assert "logs/bad/w.xplane.pb\n  empty_file:" in out
    assert "1 ok, 1 rejected. Lake: lake" in out
    assert podlake("ingest", "logs")[1].startswith("Nothing is new.")
    statuses = [podlake("ingest", *more)[0] for more in (["logs", "--strict"], ["logs/good", "--strict"], ["logs/bad"])]
    assert statuses == [1, 0, 2]


def test_beam_options_pass_through(podlake, tmp_path):
    write(tmp_path, {"a/w.xplane.pb": steady(), "b/w.xplane.pb": steady()})
    assert "Nonsense" in podlake("ingest", "a", "--runner=Nonsense")[2]
    assert podlake("ingest", "--runner", "FnApiRunner", "a", "--label", "k=v=w", "b", "--job_name", "j")[0] == 0
    assert ask(tmp_path / "lake", "SELECT run, key, value FROM labels ORDER BY 1") == [
        ("a", "k", "v=w"),
        ("b", "k", "v=w"),
    ]


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["show", "overveiw"], "did you mean 'overview'?"),
        (["show", "--run", "jax-recompil"], "did you mean 'jax-recompile'?"),
        (["sql", "--run", "zzz", "FROM steps"], "there are jax-python-loader, "),
        (["show", "--lake", "lakke"], "no lake at"),
        (["show", "--lake", "s3://b/lake"], "only local paths and gs://"),
        (["sql", "FROM overveiw"], 'Did you mean "overview"?'),
        (["sql", "SELECT step_mss FROM overview"], "step_ms"),
        (["sql", "SELEC 1"], "syntax error"),
        (["sql", " "], "no query"),
        (["ingest"], "no source"),
        (["ingest", "absent"], "absent: no such file or folder"),
        (["ingest", ".", "--strcit"], "--strcit"),
    ],
)
def test_a_mistake_gets_one_line(podlake, examples, arguments, hint):
    status, out, err = podlake(*arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert hint in err


def test_show_prints_the_fleet_and_its_worst_bottlenecks(podlake, examples):
    fleet, _, findings = podlake("show")[1].partition("What to fix first")
    assert "tf-input-bound-map 85.2 ms Waiting for input 97.9%" in " ".join(fleet.split())
    assert "worker1 holds the others up in 10 of 10 steps" in findings.partition("tf-input-bound-map")[0]


def test_show_prints_a_view(podlake, examples):
    lines = podlake("show", "overview")[1].splitlines()
    assert ["tf-input-bound-map", "CPU", "1", "10", "85.2", "ms", "97.9%"] in [line.split()[:7] for line in lines]
    record = podlake("show", "overview", "--run", "tf-input-bound-map")[1]
    assert ["input", "bound", "yes"] in map(str.split, record.splitlines())


def test_the_terminal_calls_each_phase_what_the_report_does():
    titles = dict(re.findall(r'\["(\w+)", \["([^"]+)"', asset("scripts/phases.js")))
    assert {name: readable("phase", name) for name in (phase.name.lower() for phase in Phase)} == titles


@pytest.mark.parametrize("view", ["fleet", "bottlenecks", "fleet_losses", "fleet_costs"])
def test_a_finding_goes_by_its_title(podlake, examples, view):
    assert "Compiling" in podlake("show", view)[1]


@pytest.mark.slow
def test_every_view_fits_80_columns_and_steers_no_terminal(podlake, tmp_path):
    trace, name = Trace().step(0, 0, 50).step(1, 50, 99), "\x1b[2J\n模型" * 40
    trace.launch(0, name, 2, 9)
    trace.launch(50, "b", 52, 59)
    trace.message.warnings.append(name.encode())
    write(tmp_path / "logs", {f"{'长 run ' * 15}/{'h' * 90}.xplane.pb": trace, "b/w.xplane.pb": steady()})
    podlake("ingest", "logs", "--label", f"k={name}")
    for (view,) in ask("lake", "SELECT view_name FROM duckdb_views() WHERE comment IS NOT NULL"):
        status, out, _ = podlake("show", view)
        assert status == 0
        assert max(map(cell_len, out.splitlines())) <= 80, view
        assert "\x1b" not in out


@pytest.mark.parametrize("command", entry._COMMANDS)
def test_a_commands_help_has_examples_that_parse(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    examples = [shlex.split(line) for line in capsys.readouterr().out.partition("\nexamples:\n")[2].splitlines()]
    assert {tuple(words[:2]) for words in examples} == {("podlake", command)}
    for words in examples:
        left = entry._parser(command).parse_known_args(words[1:])[1]
        assert [word for word in left if word.startswith("-") or command != "ingest"] == []


@pytest.mark.parametrize("room", [40, 80])
def test_long_names_that_differ_in_the_middle_are_told_apart(room):
    parts = [(rate, seed, end) for rate in ("1e-3", "3e-4") for seed in (7, 11) for end in ("train", "eval")]
    names = [f"{'sweeps/' * 9}lr-{rate}/{'模型/' * 9}seed{seed}/{'logs/' * 19}{end}" for rate, seed, end in parts]
    lines = list(table({"run": names}, room))[2:]
    assert len(set(lines)) == len(names)
    assert max(map(cell_len, lines)) <= room


def test_show_says_when_it_leaves_rows_out(podlake, examples):
    assert "first 3 rows" in podlake("show", "steps", "--limit", "3")[1]
    assert "first" not in podlake("show", "steps", "--limit", "0")[1]


VALUES = (
    "SELECT '=1+1' AS a, -2 AS b, NULL AS c, 'nan'::DOUBLE AS d, sum(events) AS e, 2::DECIMAL / 4 AS f FROM profiles"
)


def test_formats(podlake, examples):
    ((events,),) = ask(examples, "SELECT sum(events) FROM profiles")
    expected = {"a": "=1+1", "b": -2, "c": None, "d": None, "e": events, "f": 0.5}
    assert json.loads(podlake("sql", "--format", "json", VALUES)[1]) == [expected]
    assert json.loads(podlake("sql", "--format", "json", "FROM steps LIMIT 0")[1]) == []
    assert list(csv.reader(io.StringIO(podlake("sql", "--format", "csv", VALUES)[1]))) == [
        list("abcdef"),
        ["'=1+1", "-2", "", "nan", str(events), "0.5"],
    ]
    assert podlake("sql", VALUES)[1].splitlines()[2].split() == ["=1+1", "-2", "NULL", "nan", str(events), "0.5"]
    piped = subprocess.run(
        [PODLAKE, "sql", "--format", "parquet"], input=b"FROM events", capture_output=True, check=True
    )
    assert len(pq.read_table(io.BytesIO(piped.stdout))) == events


def test_the_shell_survives_a_mistake(examples):
    ours, theirs = pty.openpty()
    shell = subprocess.Popen([PODLAKE, "sql"], stdin=theirs, stdout=subprocess.PIPE, text=True)
    os.write(
        ours, b"FROM query;\n.views\n.views some\n.columns steps\nSELECT 'a;\nb' AS text, 6 * 7\nAS answer;\n.quit\n"
    )
    out = shell.communicate(timeout=120)[0]
    os.close(ours)
    os.close(theirs)
    assert shell.returncode == 0
    assert all(text in out for text in ("query does not exist", listing(), "try .views", "Length of the step.", "42"))


@pytest.mark.slow
def test_the_main_views_lead_and_the_rest_are_behind_them(podlake, examples, capsys):
    names = [name for views in MAIN_VIEWS.values() for name in views]
    assert len(names) == len(set(names)) <= 30
    with pytest.raises(SystemExit):
        main(["show", "--help"])
    for text in (capsys.readouterr().out, podlake("sql", ".views")[1]):
        assert listing() in text
        assert ".views all" in text
        assert "op_times" not in text
    every = {row["view"] for row in json.loads(podlake("sql", "--format", "json", ".views all")[1])}
    assert {*names, "op_times"} < every
    assert "Length of the step." in podlake("sql", ".columns steps")[1]
    assert podlake("sql", ".tables")[0] == 2


@pytest.mark.parametrize("arguments", [["show"], ["sql", "FROM overview"], ["ingest", "EXAMPLES"]])
def test_queries_and_an_idle_ingest_load_neither_beam_nor_numba(examples, arguments):
    from conftest import EXAMPLES

    arguments = [str(EXAMPLES) if argument == "EXAMPLES" else argument for argument in arguments]
    script = f"""import sys, podlake.cli.main as cli
sys.argv[1:] = {arguments!r}
assert cli.main() == 0
assert not {{'apache_beam', 'numba', *['numpy._core'] * (sys.argv[1] != 'ingest')}} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
