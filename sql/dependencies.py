"""Which views a view needs, according to DuckDB's parser.

Parsing all views takes as long as a query, so `scripts/generate.py` notes the answers in `views/sources.txt`.
"""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from graphlib import TopologicalSorter
from importlib import resources
from typing import Any

import duckdb

from podlake.sql.definitions import View

_SYNTAX_TREE = "SELECT json_serialize_sql(?, skip_empty := true, skip_null := true, skip_default := true)"


def sources_of(select: str, database: duckdb.DuckDBPyConnection) -> tuple[str, ...]:
    """The tables, views and table macros that a SELECT reads, each as often as it names it, in the order of its text.

    Its own CTEs are none.
    """
    tree = json.loads(database.execute(_SYNTAX_TREE, [select]).fetchall()[0][0])
    if tree["error"]:
        raise duckdb.ParserException(f"{tree['error_message']} in {select[:200]}")
    return tuple(name for _, name in sorted(_references(tree, frozenset())))


def key_of(view: View) -> str:
    """What a view's line in `sources.txt` starts with. An edited view has another, and so is parsed again."""
    return f"{view.name}@{zlib.crc32(view.select.encode()):08x}"


@cache
def _noted() -> dict[str, tuple[str, ...]]:
    """The sources in `sources.txt`, by key."""
    lines = (resources.files("podlake.sql") / "views" / "sources.txt").read_text(encoding="utf-8").splitlines()
    return {key: tuple(sources) for key, *sources in map(str.split, lines)}


def _references(node: Any, ctes: frozenset[str]) -> Iterator[tuple[int, str]]:
    """The place and name of each source below a node of the syntax tree, unless it is one of the CTEs in scope."""
    children = node
    if isinstance(node, dict):
        if node.get("type") == "BASE_TABLE" and node["table_name"] not in ctes:
            yield node["query_location"], node["table_name"]
        elif node.get("type") == "TABLE_FUNCTION":
            yield node["query_location"], node["function"]["function_name"]
        for cte in node.get("cte_map", {}).get("map", ()):
            yield from _references(cte["value"], ctes)
            ctes |= {cte["key"]}
        children = (child for key, child in node.items() if key != "cte_map")
    for child in children:
        if isinstance(child, dict | list):
            yield from _references(child, ctes)


def in_order(views: Mapping[str, View], wanted: Iterable[str], database: duckdb.DuckDBPyConnection) -> list[View]:
    """The wanted views and all that they need, each after its sources and with those filled in."""
    needed: dict[str, View] = {}
    pending = list(wanted)
    while pending:
        if (view := views[pending.pop()]).name not in needed:
            if (sources := view.sources) is None and (sources := _noted().get(key_of(view))) is None:
                sources = sources_of(view.select, database)
            needed[view.name] = replace(view, sources=sources)
            pending += [source for source in sources if source in views]
    graph = {name: [source for source in view.sources or () if source in needed] for name, view in needed.items()}
    return [needed[name] for name in TopologicalSorter(graph).static_order()]
