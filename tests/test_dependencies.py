"""A connection makes only the views that a query needs, so it must find each view's sources."""

import json

import duckdb

from podlake.schemas import TABLES
from podlake.sql.answered import view_name
from podlake.sql.definitions import build_steps, finding_kinds, packaged_views
from podlake.sql.dependencies import in_order, sources_of


def parsed_sources(database, select):
    """The tables and table functions in a SELECT, by DuckDB's parser, less its CTEs."""
    names, ctes = set(), set()

    def note(node):
        names.add(node.get("table_name") if node.get("type") == "BASE_TABLE" else None)
        names.add(node["function"]["function_name"] if node.get("type") == "TABLE_FUNCTION" else None)
        ctes.update(cte["key"] for cte in node.get("cte_map", {}).get("map", ()))
        return node

    ((tree,),) = database.execute("SELECT json_serialize_sql(?)", [select]).fetchall()
    assert not json.loads(tree, object_hook=note)["error"]
    return names - ctes - {None, "range", "unnest", "query_table"}


def test_the_sources_of_every_file_are_those_that_duckdbs_parser_finds():
    database, views = duckdb.connect(), [*packaged_views().values(), *build_steps().values()]
    missed = {view.name: parsed_sources(database, view.select) - set(sources_of(view.select)) for view in views}
    assert {name: sources for name, sources in missed.items() if sources} == {}


def test_what_a_step_needs_is_a_table_and_a_kind_needs_its_own_part():
    tables = {*map(view_name, TABLES), *build_steps()}
    for step in (*build_steps().values(), *finding_kinds()):
        for need in step.needs.split(" or ") if step.needs else ():
            table, _, part = need.partition(".")
            assert table in tables
            assert not part or f"part = '{part}'" in step.select


def test_a_text_a_comment_and_a_cte_are_no_sources():
    assert sources_of("WITH b AS (FROM a) SELECT 'FROM c' FROM b JOIN m('x') -- JOIN d") == ("a", "m")


def test_a_view_comes_after_its_sources():
    names = [view.name for view in in_order(packaged_views(), ["fleet"])]
    assert names.index("thresholds") < names.index("bottlenecks") < names.index("fleet")
    assert "op_stats" not in names
