"""Writes the protobuf modules, the list of views and the reference pages. Run it with .venv's Python."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

import duckdb

from podlake.lake import Lake
from podlake.schemas import TABLES, Table, answers, log, packed
from podlake.schemas.table import description
from podlake.schemas.times import OP_TIMES
from podlake.sql import connect
from podlake.sql.definitions import packaged_views
from podlake.sql.main_views import MAIN_VIEWS
from podlake.sql.stored import IDENTITY, descriptions

ROOT = Path(__file__).resolve().parent.parent

Column = tuple[str, str, str]  # Its name, type and meaning.

MAIN_PAGE, VIEWS_PAGE, FILES_PAGE = "reference.md", "reference-views.md", "reference-files.md"
FEWEST_SHARED = 5  # Fewer columns than this are printed again, which is quicker to read than a link.

INTRODUCTION = f"""\
# Views

These are the views that most users need. [The other views]({VIEWS_PAGE}) and [the Parquet files]({FILES_PAGE})
have pages of their own. `scripts/generate.py` writes all three from the descriptions in `schemas/` and `sql/views/`,
which are also the `comment` columns of `duckdb_views()` and `duckdb_columns()`.
"""

CONVENTIONS = """\
[Comparisons](#comparisons) set two runs side by side, and [thresholds](#thresholds) decide which findings show.

A name ends in its unit: `_ps`, `_ns`, `_us`, `_ms`, `_bytes`. A `_fraction` runs from 0 to 1. What is unknown is
NULL. Every view starts with the first three columns below, and a view of single hosts also has the other two.
"""


def protobuf_modules() -> dict[Path, str]:
    sources = sorted(f"podlake/schemas/proto/{file.name}" for file in (ROOT / "schemas/proto").glob("*.proto"))
    with tempfile.TemporaryDirectory() as out:
        options = [f"-I{ROOT / '.typing'}", f"--python_out={out}", f"--pyi_out={out}"]
        subprocess.run([sys.executable, "-m", "grpc_tools.protoc", *options, *sources], check=True)
        return {ROOT / "schemas/proto" / file.name: file.read_text() for file in Path(out).rglob("*_pb2.py*")}


class Reference:
    """Makes the pages of the reference. It remembers each table of columns, so that a later one can link to it."""

    def __init__(self, database: duckdb.DuckDBPyConnection) -> None:
        self._database = database
        self._docs: dict[str, str] = dict(
            database.sql("SELECT view_name, comment FROM duckdb_views() WHERE comment IS NOT NULL").fetchall()
        )
        self._page_of: dict[str, str] = {}
        self._columns: dict[str, list[Column]] = {}
        self._printed: dict[str, list[Column]] = {}  # Those of the columns that are in the section's own table.

    def pages(self) -> dict[str, str]:
        """The text of each page, by file name. The order matters: a page links only to what came before."""
        makers = {MAIN_PAGE: self._main_page, VIEWS_PAGE: self._views_page, FILES_PAGE: self._files_page}
        return {page: "\n".join(make()) for page, make in makers.items()}

    def _main_page(self) -> list[str]:
        lines = [INTRODUCTION, "| Question | View | Holds |", "|---|---|---|"]
        for question, views in MAIN_VIEWS.items():
            for place, (name, holds) in enumerate(views.items()):
                lines.append(f"| {'' if place else question} | [`{name}`](#{name}) | {holds} |")
        lines += ["", CONVENTIONS, *_table((name, "VARCHAR", text) for name, text in IDENTITY.items())]
        for question, views in MAIN_VIEWS.items():
            lines += [f"## {question}", "", *(line for name in views for line in self._view(MAIN_PAGE, name))]
        return [*lines, *self._comparisons(), *self._thresholds()]

    def _comparisons(self) -> list[str]:
        lines = ["## Comparisons", "", "These are table macros, as in `FROM op_diff('before', 'after')`.", ""]
        for macro in (view for view in packaged_views().values() if view.parameters and view.name[0] != "_"):
            meanings = {**descriptions(OP_TIMES.columns), **packaged_views()["_stable_ops"].columns, **macro.columns}
            described = self._database.sql(f"DESCRIBE FROM {macro.name}('', '')").fetchall()
            columns = [(name, kind, meanings[name]) for name, kind, *_ in described if name not in IDENTITY]
            lines += self._section(MAIN_PAGE, macro.name, f"`{macro.name}({macro.parameters})`\n\n{macro.doc}", columns)
        return lines

    def _thresholds(self) -> list[str]:
        view = packaged_views()["thresholds"]
        limits = zip(view.columns.items(), self._database.sql("FROM thresholds").fetchall()[0], strict=True)
        rows = (f"| `{name}` | {value:g} | {text} |" for (name, text), value in limits)
        return ["## Thresholds", "", view.doc, "", "| Column | Value | Meaning |", "|---|---|---|", *rows, ""]

    def _views_page(self) -> list[str]:
        others = sorted(self._docs.keys() - self._page_of.keys())
        stored = {table.name for table in TABLES}
        groups = {
            "Further analyses": [name for name in others if name not in stored],
            "Events, and each host's own sums": [name for name in others if name in stored],
        }
        lines = [
            "# The other views",
            "",
            f"Start with [the main views]({MAIN_PAGE}), whose conventions hold here too.",
            "",
        ]
        for title, names in groups.items():
            lines += [f"**{title}:** " + ", ".join(f"[`{name}`](#{name})" for name in names), ""]
        for title, names in groups.items():
            lines += [f"## {title}", "", *(line for name in names for line in self._view(VIEWS_PAGE, name))]
        return lines

    def _files_page(self) -> list[str]:
        lines = [
            "# The Parquet files",
            "",
            "[The lake](lake.md) says where these lie and which of their rows are live.",
        ]
        lines += ["Other engines can [read `current/`](export.md#current) instead. Types are as DuckDB reads them.", ""]
        lines += [
            "A file of one version also has `version_id`, and a batch's file `batch_id`, `version_id` and `run_id`."
        ]
        lines += ["", "## Tables of profiles", "", "| Table | A file for each | Columns |", "|---|---|---|"]
        differing, added = [table for table in TABLES if table.name in packaged_views()], {}
        for table in TABLES:
            own, view = f"[below](#data{table.name})", f"those of {self._link(FILES_PAGE, table.name)}"
            columns = own if table in differing else view
            stored = packed.TABLES.get(table.name, table)
            added |= {column[0]: column for column in self._stored(stored) if column[0] not in table.schema.names}
            if gone := [name for name in table.schema.names if name not in stored.schema.names]:
                columns += f"; [others](#packed-columns) stand for {_names(gone)}"
            lines.append(f"| `{table.name}` | {'version' if table.per_profile else 'batch'} | {columns} |")
        lines += ["", "### Packed columns", "", "[The lake](lake.md#packed-events) says how the views' columns follow."]
        lines += ["", *_table(added.values()), *self._files("data", differing)]
        own = _names(table.name for table in answers.TABLES if table.per_profile)
        lines += [
            "## Tables of answers",
            "",
            f"Most have a file for each batch. These have one for each version: {own}.",
            "",
        ]
        lines += self._files("data", answers.TABLES)
        return [*lines, "## Logs", "", *self._files("log", [*log.TABLES, answers.ANSWERS])]

    def _files(self, folder: str, tables: Iterable[Table]) -> list[str]:
        sections = (self._section(FILES_PAGE, f"{folder}/{each.name}", each.doc, self._stored(each)) for each in tables)
        return [line for section in sections for line in section]

    def _stored(self, table: Table) -> list[Column]:
        """The columns of a stored table, with DuckDB's types, so that they compare equal to a view's."""
        types = self._database.from_arrow(table.schema.empty_table()).types
        return [
            (column.name, str(kind), description(column)) for column, kind in zip(table.columns, types, strict=True)
        ]

    def _view(self, page: str, name: str) -> list[str]:
        query = """SELECT column_name, data_type, comment FROM duckdb_columns() WHERE table_name = ?
            ORDER BY column_index"""
        columns = [column for column in self._database.execute(query, [name]).fetchall() if column[0] not in IDENTITY]
        return self._section(page, name, self._docs[name], columns)

    def _section(self, page: str, name: str, doc: str, columns: list[Column]) -> list[str]:
        """A heading, a description, links for the columns that earlier sections have, and a table of the rest."""
        links, left, names = [], columns, {column[0] for column in columns}
        twins = {each: known for each, known in self._columns.items() if _is_twin(known, columns)}
        if twins:
            source = _closest(twins, columns)
            lacking = [column[0] for column in twins[source] if column[0] not in names]
            apart = f", apart from {_names(lacking)}" if lacking else ""
            links.append(f"It has the columns of {self._link(page, source)}{apart}.")
            left = [column for column in columns if column not in twins[source]]
        while page != MAIN_PAGE:  # A main view is read by itself, unless it all but repeats another.
            source = _closest(self._printed, left)
            if len(shared := [column for column in left if column in self._printed[source]]) < FEWEST_SHARED:
                break
            links.append(f"As in {self._link(page, source)}: {_names(column[0] for column in shared)}.")
            left = [column for column in left if column not in shared]
        self._page_of[name], self._columns[name], self._printed[name] = page, columns, left
        if links and left:
            links.append("These are its own:")
        return [f"### {name}", "", doc, "", *([" ".join(links), ""] if links else []), *(_table(left) if left else [])]

    def _link(self, page: str, name: str) -> str:
        """A link from a page to an earlier section."""
        return f"[`{name}`]({'' if self._page_of[name] == page else self._page_of[name]}#{name.replace('/', '')})"


def _is_twin(known: list[Column], columns: list[Column]) -> bool:
    """Whether `columns` has nearly all of the `known` ones, with the same types and meanings."""
    return len({*known} & {*columns}) >= max(FEWEST_SHARED, 0.8 * len(known))


def _closest(sections: dict[str, list[Column]], columns: list[Column]) -> str:
    """The first of the sections that have the most of some columns."""
    return max(sections, key=lambda name: len({*sections[name]} & {*columns}))


def _names(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _table(columns: Iterable[Column]) -> list[str]:
    rows = (f"| `{name}` | `{kind}` | {text} |" for name, kind, text in columns)
    return ["| Column | Type | Meaning |", "|---|---|---|", *rows, ""]


def view_names() -> str:
    """A module with the names of the public views, for the packages that may not import `podlake.sql`."""
    names = {table.name for table in TABLES} | {name for name in packaged_views() if not name.startswith("_")}
    listed = "".join(f'    "{name}",\n' for name in sorted(names))
    doc = "The names of podlake's public views, which a user's table may not take. `scripts/generate.py` writes this."
    return f'"""{doc}"""\n\nVIEW_NAMES = (\n{listed})\n'


def generated() -> dict[Path, str]:
    with tempfile.TemporaryDirectory() as folder:
        pages = Reference(connect(Lake.at(folder).create().uri)).pages()
    texts = {f"docs/{name}": text for name, text in pages.items()} | {"schemas/view_names.py": view_names()}
    return protobuf_modules() | {ROOT / name: text for name, text in texts.items()}


if __name__ == "__main__":
    for path, content in generated().items():
        path.write_text(content, encoding="utf-8")
