"""Runs the SQL of `build/`, which works out the answers of some captures from their profiles' tables."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping

import pyarrow as pa
import pyarrow.compute as pc

from podlake.schemas import TABLES, answers
from podlake.sql import tuning
from podlake.sql.answered import view_name
from podlake.sql.connection import open_contents
from podlake.sql.contents import Contents
from podlake.sql.definitions import View, build_steps
from podlake.sql.dependencies import in_order
from podlake.sql.text import identifier


class Build:
    """A connection in which each file of `build/` becomes a table of its name, when `make` first needs it.

    Args:
        contents: The profiles of whole captures.
        given: The names of the tables that the caller will `give`.
        variables: What `getvariable` gives in the SQL.
        views: Further views that the caller will read.

    Attributes:
        tables: The names of the stored answers that these profiles can have.
    """

    def __init__(
        self, contents: Contents, given: Collection[str], variables: Mapping[str, float], views: Iterable[str] = ()
    ) -> None:
        listed = (pc.list_flatten(contents.profiles[name]).unique() for name in ("own_tables", "batch_tables"))
        present = {name for names in listed for name in names.to_pylist()}
        steps = build_steps(frozenset(table.name for table in TABLES if table.name not in present))
        self.tables = [name for name in map(view_name, answers.TABLES) if name in steps or name in given]
        steps = steps | {name: View(name, "", {}, "", is_table=True, sources=()) for name in given}
        opened = open_contents(contents, [*self.tables, *views], steps)
        self.database = opened.database
        self._views = {view.name: view for view in opened.views}
        self._unmade = {name for name, step in steps.items() if step.is_table}
        tuning.suit(self.database, contents.profiles)
        self.database.execute(";".join(f"SET VARIABLE {name} = {value}::DOUBLE" for name, value in variables.items()))

    def give(self, name: str, rows: pa.Table) -> None:
        """Add a table that was worked out in Python."""
        self.database.from_arrow(rows).create(name)
        self._unmade.discard(name)

    def make(self, names: Iterable[str]) -> None:
        """Make some tables, and those that they read."""
        for view in in_order(self._views, names):
            if view.name in self._unmade:
                self.database.execute(f"CREATE TABLE {identifier(view.name)} AS {view.select}")
                self._unmade.remove(view.name)
