"""What a tool is, and how one is run."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import pyarrow as pa

from podlake.schemas import Table, events, log, structure
from podlake.schemas.tools import BUILT_IN
from podlake.transforms.decode.problems import Problem, internal_error
from podlake.transforms.normalize import Profile

Compute = Callable[[Profile], Mapping[Table, pa.Table]]


@dataclass(frozen=True)
class Tool:
    """A pure function from one whole profile to its rows of some tables.

    What needs several hosts belongs in a view, so the rows should hold sums, counts and extremes.
    Raise `version` when they change, and `recompute` reads the files of older versions again.
    """

    name: str
    tables: tuple[Table, ...]
    compute: Compute
    version: int = 1

    def __post_init__(self) -> None:
        if self.version < 1:
            raise ValueError(f"the tool {self.name} has version {self.version}; versions count from 1")


@dataclass(frozen=True)
class ToolRun:
    """How one tool fared on one profile. `problem` says why it failed, if it did."""

    tool: str
    seconds: float
    problem: Problem | None


def built_in(name: str, compute: Compute) -> Tool:
    """One of podlake's own tools, with the tables and the version that `schemas.tools` declares for it."""
    return Tool(name, BUILT_IN[name].tables, compute, BUILT_IN[name].version)


def run_tool(tool: Tool, profile: Profile) -> tuple[dict[Table, pa.Table], ToolRun]:
    """A tool's rows for a profile, checked against its tables, and how it fared. A tool that fails gives no rows."""
    began, problem = time.perf_counter(), None
    try:
        outputs = {table: _checked(tool, table, rows) for table, rows in tool.compute(profile).items()}
    except Exception as error:
        outputs, problem = {}, internal_error(f"the tool {tool.name}", error)
    return outputs, ToolRun(tool.name, time.perf_counter() - began, problem)


def _checked(tool: Tool, table: Table, rows: pa.Table) -> pa.Table:
    if table not in tool.tables:
        check_tools([Tool(tool.name, (table,), tool.compute)])
    return table.exactly(rows)


def check_tools(tools: Iterable[Tool]) -> None:
    """Raise `ValueError` if two tools write one table, or one writes a table that holds events or records."""
    taken = {table.name for table in (*events.TABLES, *structure.TABLES, *log.TABLES)}
    for tool in tools:
        for table in tool.tables:
            if table.name in taken:
                raise ValueError(f"the tool {tool.name} writes the table {table.name}, whose name is taken")
            taken.add(table.name)
