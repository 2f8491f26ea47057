"""Keeps users' tables off the names of podlake's own tables and views."""

from __future__ import annotations

from collections.abc import Iterable

import pyarrow.compute as pc

from podlake.lake import Lake
from podlake.lake.migration.old_lake import readable
from podlake.schemas import TABLES, Table, log
from podlake.schemas.table import OWN_PREFIX
from podlake.schemas.view_names import VIEW_NAMES
from podlake.transforms.tools import Tool

_OWN = {table.name: table for table in TABLES}


def check_table_names(tools: Iterable[Tool], lake: Lake) -> None:
    """Raise `ValueError` if a user's table bears a name of podlake's, unless the lake already has that table."""
    for tool in tools:
        for name in (table.name for table in tool.tables if not _is_own(table)):
            if name in _OWN or name.startswith(OWN_PREFIX) or (name in VIEW_NAMES and not _holds(lake, name)):
                raise ValueError(
                    f"the tool {tool.name} writes the table {name}, whose name is taken by podlake; choose another"
                )


def _is_own(table: Table) -> bool:
    """Whether a table is one of podlake's. A user's tool may write one, in place of podlake's tool."""
    return table.name in _OWN and set(table.schema.names) <= set(_OWN[table.name].schema.names)


def _holds(lake: Lake, name: str) -> bool:
    """Whether any record of a lake names a table."""
    if not lake.exists():
        return False
    records = readable(lake).records(log.PROFILES)
    return any(name in pc.unique(pc.list_flatten(records[each])).to_pylist() for each in ("own_tables", "batch_tables"))
