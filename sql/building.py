"""Runs the SQL of `build/`, which works out the answers of some captures from their profiles' tables.

For small profiles, planning a query takes far longer than running it. So a file can say what it cannot have rows
without: `@needs _a or _b.gc` spares it unless `_a` has rows, or `_b` has some whose `part` is `gc`. A spared answer is
empty. Any other spared file is left out, and so is a kind of finding that reads it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from podlake.schemas import TABLES, answers
from podlake.sql import tuning
from podlake.sql.answered import view_name
from podlake.sql.connection import open_contents
from podlake.sql.contents import Contents
from podlake.sql.definitions import View, build_steps, finding_kinds
from podlake.sql.dependencies import sources_of
from podlake.sql.text import identifier

_ANSWERS = {view_name(table): table for table in answers.TABLES}
_FINDINGS = view_name(answers.FINDINGS)
# Views that become tables in any batch, since they sum up a pod's calls; and in none, since they hold them all.
_ALWAYS_HELD, _NEVER_HELD = {"_like_calls"}, {"_waited_calls"}
_KEYS = [pa.field(name, pa.string()) for name in ("run_id", "run", "capture")]
_statements: dict[str, duckdb.Statement] = {}


class Build:
    """A connection in which each file of `build/` becomes a table of its name, when `make` first needs it.

    Args:
        contents: The profiles of whole captures.
        given: The names of the tables that the caller will `give`.
        variables: What `getvariable` gives in the SQL.
        views: Further views that the caller will `make` and read.
    """

    def __init__(
        self, contents: Contents, given: Collection[str], variables: Mapping[str, float], views: Collection[str] = ()
    ) -> None:
        steps = build_steps() | {name: View(name, "", {}, "", is_table=True, sources=()) for name in given}
        opened = open_contents(contents, [*steps, *views], steps)
        self.database = opened.database
        self._unmade = {view.name: view for view in opened.views}
        listed = (pc.list_flatten(contents.profiles[name]).unique() for name in ("own_tables", "batch_tables"))
        present = {name for names in listed for name in names.to_pylist()}
        self._is_filled = {view_name(table): table.name in present for table in TABLES}
        self._parts: dict[str, set[str]] = {}
        held = set(_ALWAYS_HELD)
        if tuning.suit(self.database, contents.profiles, reads_events=False):
            # A view is planned again for each query that reads it, and its files are opened again.
            readers = Counter([*views, *(source for view in opened.views for source in view.sources or ())])
            held |= {name for name, count in readers.items() if count > 1 and self._is_filled.get(name, True)}
        for name in (held - _NEVER_HELD) & self._unmade.keys():
            self._unmade[name] = replace(self._unmade[name], is_table=not self._unmade[name].parameters)
        self.database.execute(";".join(f"SET VARIABLE {name} = {value}::DOUBLE" for name, value in variables.items()))

    def give(self, name: str, rows: pa.Table) -> None:
        """Add a table that was worked out in Python."""
        self.database.from_arrow(rows).create(name)
        self._unmade.pop(name, None)
        self._is_filled[name] = len(rows) > 0

    def make(self, names: Iterable[str]) -> None:
        """Make some tables or views, and those that they read."""
        for name in names:
            if (view := self._unmade.get(name)) is None:
                continue
            if not self._is_needed(view):
                if name in _ANSWERS:
                    self.give(name, pa.schema([*_KEYS, *_ANSWERS[name].columns]).empty_table())
                continue
            if name == _FINDINGS:
                view = build_steps(filter(self._is_possible, finding_kinds()))[name]
            self.make(sources_of(view.select) if view.sources is None else view.sources)
            made = self.database.execute(self._parsed(view))
            del self._unmade[name]
            if view.is_table:
                self._is_filled[name] = made.fetchall() != [(0,)]

    def has_rows(self, name: str) -> bool:
        """Whether a stored table or a step has rows. A step is made to find out, unless it is spared."""
        if name not in self._is_filled and name in self._unmade and self._is_needed(self._unmade[name]):
            self.make([name])
        return self._is_filled.get(name, False)

    def _parsed(self, view: View) -> duckdb.Statement | str:
        """What creates a view. One that is the same for every batch is parsed only once."""
        if view.files or view.name == _FINDINGS:
            return view.statement
        if (text := view.statement) not in _statements:
            (_statements[text],) = self.database.extract_statements(text)
        return _statements[text]

    def _is_needed(self, view: View) -> bool:
        return view.needs is None or any(self._has(*need.split(".")) for need in view.needs.split(" or "))

    def _is_possible(self, kind: View) -> bool:
        """Whether a kind of finding is needed, and so is all that it reads but answers."""
        sources = (self._unmade.get(name) for name in sources_of(kind.select) if name not in _ANSWERS)
        return self._is_needed(kind) and all(map(self._is_needed, filter(None, sources)))

    def _has(self, name: str, part: str | None = None) -> bool:
        if not self.has_rows(name):
            return False
        if part and name not in self._parts:
            found = self.database.execute(f"SELECT DISTINCT part FROM {identifier(name)}").fetchall()
            self._parts[name] = {each for (each,) in found}
        return not part or part in self._parts[name]
