"""Users' tools: their versions, their tables' names, and what a lake says when a tool has not run."""

import pickle
import shutil
from dataclasses import replace
from datetime import timedelta

import pytest
from conftest import ROOT, ask, rows
from traces import steady, write

from podlake.cli.main import main
from podlake.pipelines import compact, ingest
from podlake.report.export import export
from podlake.report.site import write_report
from podlake.schemas import TABLES, Table, column
from podlake.schemas.table import INT64, OWN_PREFIX
from podlake.sql import connect
from podlake.transforms.tools import TOOLS, Tool, op_times
from podlake.transforms.write import table_names

NOT_COMPUTED = "SELECT host, message FROM problems WHERE code = 'not_computed' ORDER BY 1"


def counting(name, times=1, per_profile=False, version=1):
    table = Table(name, "The number of events.", (column("n", INT64, "That number."),), per_profile)
    return Tool(name, (table,), lambda p: {table: table.from_rows([{"n": times * p.summary()["events"]}])}, version)


@pytest.fixture(autouse=True)
def in_this_process(monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)  # A child's deadline, which only a main thread may set.
    monkeypatch.setattr("signal.alarm", lambda _: 0)
    monkeypatch.setattr("podlake.transforms.execute.isolation.call", lambda work, dump: pickle.loads(work)(dump))


@pytest.fixture
def run(tmp_path):
    return write(tmp_path / "run", {"a.xplane.pb": steady(steps=2), "b.xplane.pb": steady(steps=3)})


@pytest.fixture
def lake(tmp_path):
    return tmp_path / "lake"


def test_a_new_tool_and_a_new_version_reach_old_files(run, lake):
    ingest(run, lake)
    assert ingest(run, lake, tools=[*TOOLS, counting("mine")]).outdated == 2
    for tool, read, counts in (
        (counting("mine"), 2, [(4,), (6,)]),
        (counting("mine", 10), 0, [(4,), (6,)]),
        (counting("mine", 10, version=2), 2, [(40,), (60,)]),
    ):
        assert ingest(run, lake, tools=[*TOOLS, tool], recompute=True).read.total() == read
        assert ask(lake, "SELECT n FROM mine ORDER BY host") == counts


@pytest.mark.parametrize("per_profile", [False, True])
@pytest.mark.sampled(4)
def test_recomputing_keeps_the_tables_of_tools_that_it_was_not_given(run, lake, per_profile):
    ingest(run, lake, tools=[counting("mine", per_profile=per_profile)])
    assert ingest(run, lake, recompute=True).read.total() == 2
    assert ingest(run, lake, tools=[counting("other")], recompute=True).read.total() == 2
    compact(lake, grace=timedelta())
    joined = "SELECT mine.n, other.n, steps FROM mine JOIN other USING (host) JOIN overview_by_host USING (host)"
    assert sorted(ask(lake, joined)) == [(4, 4, 2), (6, 6, 3)]
    assert ask(lake, NOT_COMPUTED) == []


def test_a_table_that_goes_with_its_changed_file_is_reported(run, lake):
    ingest(run, lake, tools=[*TOOLS, counting("mine")])
    ingest(write(run, {"a.xplane.pb": steady(steps=5)}), lake)
    ((host, message),) = ask(lake, NOT_COMPUTED)
    assert (host, "not run on the file: mine;" in message, ask(lake, "SELECT host FROM mine")) == ("a", True, [("b",)])
    assert ingest(run, lake, tools=[*TOOLS, counting("mine")], recompute=True).read.total() == 1
    assert ask(lake, NOT_COMPUTED) == []


def test_rows_kept_from_another_analysis_count_as_older(run, lake):
    ingest(run, lake)
    ingest(run, lake, tools=[op_times.TOOL], loader_patterns=["x"], recompute=True)
    assert "from an older analysis: step_times, device_times" in ask(lake, NOT_COMPUTED)[0][1]


def test_a_failed_tool_is_tried_again_by_recompute(run, lake):
    ingest(run, lake, tools=[*TOOLS, replace(counting("mine"), compute=lambda _: 1 / 0)])
    assert ask(lake, "SELECT DISTINCT code FROM problems") == [("internal_error",)]
    assert ingest(run, lake, tools=[*TOOLS, counting("mine")], recompute=True).read == {"ok": 2}


@pytest.mark.slow
def test_a_lake_with_some_of_the_tools_says_so_everywhere(run, lake, tmp_path, capsys, caplog):
    ingest(run, lake, tools=[op_times.TOOL])
    assert ask(lake, "SELECT steps, problems FROM fleet") == [(None, 2)]
    for command in (["show"], ["sql", "FROM steps"], ["export", "--out", tmp_path / "bi"], ["ingest", run]):
        caplog.clear()
        assert main([*map(str, command), "--lake", str(lake)]) == 0
        assert "--recompute" in caplog.text + capsys.readouterr().out
    write_report(lake, tmp_path / "site")
    for page in (tmp_path / "site/index.html", *(tmp_path / "site/captures").glob("*.html")):
        assert "have not run on the file: step_times" in page.read_text()
    ingest(run, lake, recompute=True)
    assert ask(lake, "SELECT steps, problems FROM fleet") == [(3, 0)]


def test_a_lake_of_the_first_release_is_older_and_takes_new_ingests(run, lake):
    shutil.copytree(ROOT / "tests/lakes/format-1", lake)
    ingest(run, lake)
    assert ask(lake, "SELECT DISTINCT run FROM problems WHERE code = 'not_computed' ORDER BY 1") == [
        ("cpu",), ("gpu",), ("tools",), ("tpu",)
    ]  # fmt: skip


@pytest.mark.slow
def test_a_table_may_bear_the_name_of_a_private_view(run, lake, tmp_path):
    names = ["captures", "programs", "history", "cores", "pod", "findings"]
    ingest(run, lake, tools=[*TOOLS, *map(counting, names)])
    database = connect(lake)
    for name in (*names, *(f"custom.{name}" for name in names)):
        assert rows(database, f"SELECT host, n FROM {name} ORDER BY 1") == [("a", 4), ("b", 6)]
    assert rows(database, "SELECT steps FROM fleet") == [(3,)]
    assert main(["show", "--lake", str(lake)]) == 0
    assert write_report(lake, tmp_path / "site").captures == 1


@pytest.mark.parametrize("name", ["overview", "op_diff", "step_times", "events", "podlake_mine"])
def test_a_public_name_is_refused(run, lake, name):
    with pytest.raises(ValueError, match=f"table {name}, whose name is taken"):
        ingest(run, lake, tools=[counting(name)])


@pytest.mark.slow
def test_a_view_that_a_later_release_adds_breaks_no_lake(run, lake, tmp_path, monkeypatch, capsys):
    tools = [*TOOLS, counting("steps"), counting("bottlenecks")]
    with monkeypatch.context() as before_those_views:
        before_those_views.setattr(table_names, "VIEW_NAMES", ())
        ingest(run, lake, tools=tools)
    ingest(write(run, {"c.xplane.pb": steady(steps=1)}), lake, tools=tools)
    for query, answer in (
        ("SELECT sum(n) FROM steps", 12),
        ("SELECT count(*) FROM podlake.steps", 6),
        ("SELECT steps FROM fleet", 3),
    ):
        assert ask(lake, query) == rows(connect(lake), query) == [(answer,)]
    assert [main(["show", *view, "--lake", str(lake)]) for view in ([], ["steps"], ["overview"])] == [0, 0, 0]
    assert write_report(lake, tmp_path / "site").captures == 1
    assert export(lake, tmp_path / "bi")["steps"] == 6
    assert export(lake, tmp_path / "bi", views=["steps"])["steps"] == 3


def test_a_table_that_podlake_adds_cannot_meet_a_users_on_disk():
    first_release = {folder.name for folder in (ROOT / "tests/lakes/format-1/data").iterdir()}
    assert [
        table.name for table in TABLES if table.name not in first_release and not table.name.startswith(OWN_PREFIX)
    ] == []
