"""Reads the files in the folders of `views/` and `build/`.

A file is a SELECT under a header of comments. The header's first paragraph describes the view. After it,
`name: text` describes a column, and `@show` gives the query that `podlake show` prints. A line that starts
with blanks continues the one before. A column that a view passes on keeps its description.

With `@macro PARAMETERS` the file makes a table macro, and with `@table editable` a table that users can update.
`{kinds}` adds the rows of the files in `build/findings/kinds/`, each with its name as `kind`.
In `build/`, `@needs` says when a file can have rows; `building.py` gives the form.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from importlib import resources
from importlib.resources.abc import Traversable

from podlake.sql.text import identifier, literal

_ENTRY = re.compile(r"(@show|@macro|@table|@needs|[a-z0-9_]+:) (.*)")
_KINDS = "{kinds}"
_ROOT = resources.files("podlake.sql")


@dataclass(frozen=True)
class View:
    """The definition of a view; of a table macro if it has `parameters`; or of a table if `is_table`."""

    name: str
    doc: str
    columns: Mapping[str, str]
    select: str
    show: str | None = None
    parameters: str | None = None
    is_table: bool = False
    needs: str | None = None
    sources: tuple[str, ...] | None = None  # What it selects from, if that is known without parsing it.
    schema: str = "main"
    files: tuple[str, ...] = ()  # The names within the lake of those that it opens.

    @property
    def kind(self) -> str:
        """What `COMMENT ON` calls it."""
        return "MACRO TABLE" if self.parameters else "TABLE" if self.is_table else "VIEW"

    @property
    def statement(self) -> str:
        """The SQL that creates it. A view is bound on first use, since binding is most of a connection's cost."""
        name = f"{self.schema}.{identifier(self.name)}"
        if self.parameters:
            return f"CREATE MACRO {name}({self.parameters}) AS TABLE {self.select}"
        if self.is_table:
            return f"CREATE TABLE {name} AS {self.select}"
        return f"CREATE VIEW {name} WITH (DEFER_BINDING) AS {self.select}"


def parse_view(name: str, text: str) -> View:
    """The view that the text of a file defines."""
    header = re.match(r"(?:--.*\n)*", text)
    assert header is not None
    # Strip the comment marks, and join each indented line to the one before.
    lines = re.sub(r"\n {2,}", " ", re.sub(r"(?m)^-- ?", "", header[0])).strip()
    doc, _, rest = lines.partition("\n\n")
    entries = {found[1]: found[2] for line in rest.splitlines() if (found := _ENTRY.fullmatch(line))}
    show, parameters, table, needs = (entries.pop(key, None) for key in ("@show", "@macro", "@table", "@needs"))
    columns = {column.removesuffix(":"): meaning for column, meaning in entries.items()}
    select = text[header.end() :].strip().rstrip(";")
    return View(name, " ".join(doc.split()), columns, select, show, parameters, bool(table), needs)


def _read_folder(folder: Traversable) -> list[View]:
    files = sorted((file for file in folder.iterdir() if file.name.endswith(".sql")), key=lambda file: file.name)
    return [parse_view(file.name.removesuffix(".sql"), file.read_text(encoding="utf-8")) for file in files]


def _read_folders(root: Traversable) -> list[View]:
    views = (view for folder in root.iterdir() if folder.is_dir() for view in _read_folder(folder))
    return sorted(views, key=lambda view: view.name)


@cache
def finding_kinds() -> list[View]:
    """The query of each kind of finding. They are parts of `_findings`, and no views of their own."""
    return _read_folder(_ROOT / "build" / "findings" / "kinds")


@cache
def packaged_views() -> dict[str, View]:
    """The views of all the files in `views/`, by name."""
    return {view.name: view for view in _read_folders(_ROOT / "views")}


@cache
def _build_files() -> list[View]:
    return _read_folders(_ROOT / "build")


def build_steps(kinds: Iterable[View] | None = None) -> dict[str, View]:
    """The tables and macros of the files in `build/`, by name, with some kinds of finding or by default all."""
    rows = "".join(
        f"UNION ALL BY NAME SELECT {literal(kind.name)} AS kind, * FROM (\n{kind.select}\n)\n"
        for kind in (finding_kinds() if kinds is None else kinds)
    )
    return {
        step.name: replace(step, select=step.select.replace(_KINDS, rows), is_table=not step.parameters)
        for step in _build_files()
    }
