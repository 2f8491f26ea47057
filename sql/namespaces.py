"""Gives users' tables their names in a connection, beside podlake's views.

A user's table is always `custom.NAME`, and also plain `NAME`. An ingest refuses the names of today's views, but a
later release can add a view whose name a lake has used already. The user's queries then keep their meaning, and that
view becomes `podlake.NAME`.
"""

from __future__ import annotations

from dataclasses import replace

import duckdb

from podlake.sql.definitions import View
from podlake.sql.stored import IDENTITY, USERS_SCHEMA
from podlake.sql.text import identifier

OWN_SCHEMA = "podlake"


def with_users_tables(own: list[View], tables: list[View], users_first: bool) -> tuple[list[str], list[View]]:
    """The schemas and the views to create, in order. With `users_first`, a user's table wins a name that both want."""
    if not tables:
        return [], own
    shared = {table.name for table in tables} & {view.name for view in own if not view.parameters}
    moved = shared if users_first else set()
    plain = [
        View(table.name, table.doc, IDENTITY, f"SELECT * FROM {USERS_SCHEMA}.{identifier(table.name)}")
        for table in tables
        if table.name not in shared - moved
    ]
    return [USERS_SCHEMA, OWN_SCHEMA], [*tables, *plain, *(_redirected(view, moved) for view in own)]


def _redirected(view: View, moved: set[str]) -> View:
    """A view of podlake's that still finds its sources, and is found itself, when some have moved to their schema."""
    if names := [identifier(source) for source in view.sources or () if source in moved]:
        ctes = ", ".join(f"{name} AS NOT MATERIALIZED (FROM {OWN_SCHEMA}.{name})" for name in names)
        view = replace(view, select=f"WITH {ctes} FROM (\n{view.select}\n)")
    return replace(view, schema=OWN_SCHEMA) if view.name in moved else view


def is_users_table(database: duckdb.DuckDBPyConnection, name: str) -> bool:
    """Whether a connection has a user's table of this name."""
    query = "FROM duckdb_schemas() WHERE schema_name = ?"
    if not database.execute(query, [USERS_SCHEMA]).fetchall():
        return False
    return (name,) in database.execute(f"SHOW TABLES FROM {USERS_SCHEMA}").fetchall()
