"""Computing views ahead of a small lake's queries changes no answer, and holds nothing large in memory."""

from conftest import answers, rows

from podlake.sql import keeping
from podlake.sql.connection import connect_for, open_lake

KEPT = "SELECT table_name[7:] FROM duckdb_tables() WHERE starts_with(table_name, '_kept_')"


def kept(database):
    return {name for (name,) in rows(database, KEPT)}


def test_every_view_answers_as_it_does_live(sample_lake):
    assert answers(sample_lake) == answers(sample_lake, prepare=False)


def test_only_what_is_small_and_read_twice_is_kept(example_lake, monkeypatch):
    def prepared(*queries):
        (opened := open_lake(example_lake, views=["steps", "events", "fleet"])).prepare(queries)
        return kept(opened.database)

    assert prepared("FROM steps") == set()
    assert prepared("FROM steps JOIN events USING (run)", "from events, (from steps)") == {"steps"}
    assert {"_periods", "_op_times"} <= prepared("FROM fleet")
    monkeypatch.setattr(keeping, "_PART_PROFILES", 10)
    assert prepared("FROM steps", "FROM steps") == set()


def test_a_users_query_gets_every_thread_and_optimizer(example_lake):
    settings = "SELECT current_setting('threads'), current_setting('disabled_optimizers')"
    database = connect_for("FROM steps", example_lake)
    assert kept(database) == {"steps"}
    assert rows(database, settings) == rows(open_lake(example_lake, views=[]).database, settings)
