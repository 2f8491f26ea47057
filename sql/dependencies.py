"""Which views a view needs, so that a connection makes only those."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from graphlib import TopologicalSorter

from podlake.sql.definitions import View

_NO_CODE = re.compile(r"--.*|'[^']*'")
_SOURCE = re.compile(r"\b(?:FROM|JOIN)\s+([a-z_]\w*)")
_CTE = re.compile(r"\b(\w+) AS (?:MATERIALIZED )?\(")


@cache
def sources_of(select: str) -> tuple[str, ...]:
    """The names after FROM and JOIN in a SELECT of podlake's, apart from its own CTEs, in the order of its text.

    DuckDB's parser would take longer than most queries. A test holds the two to the same answer for every file.
    """
    code = _NO_CODE.sub("", select)
    ctes = set(_CTE.findall(code))
    return tuple(dict.fromkeys(name for name in _SOURCE.findall(code) if name not in ctes))


def in_order(views: Mapping[str, View], wanted: Iterable[str]) -> list[View]:
    """The wanted views and all that they need, each after its sources and with those filled in."""
    needed: dict[str, View] = {}
    pending = list(wanted)
    while pending:
        if (view := views[pending.pop()]).name not in needed:
            sources = sources_of(view.select) if view.sources is None else view.sources
            needed[view.name] = replace(view, sources=sources)
            pending += [source for source in sources if source in views]
    graph = {name: [source for source in view.sources or () if source in needed] for name, view in needed.items()}
    return [needed[name] for name in TopologicalSorter(graph).static_order()]
