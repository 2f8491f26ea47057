"""Writes the protobuf modules, the lists of views and docs/reference.md. Run it with .venv's Python."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from podlake.lake import Lake
from podlake.schemas import TABLES, Table, answers, log, packed
from podlake.schemas.table import description
from podlake.schemas.times import OP_TIMES
from podlake.sql import connect
from podlake.sql.definitions import packaged_views
from podlake.sql.stored import IDENTITY, descriptions

ROOT = Path(__file__).resolve().parent.parent

INTRODUCTION = """\
# Views and tables

`scripts/generate.py` writes this page from the descriptions in `schemas/` and `sql/views/`. In SQL, the same
descriptions are the `comment` columns of `duckdb_views()` and `duckdb_columns()`.

A name ends in its unit: `_ps`, `_ns`, `_us`, `_ms`, `_bytes`. A `_fraction` runs from 0 to 1. What is unknown is
NULL. Every view starts with the first three columns below, and a view of single hosts also has the other two.
"""


def protobuf_modules() -> dict[Path, str]:
    sources = sorted(f"podlake/schemas/proto/{file.name}" for file in (ROOT / "schemas/proto").glob("*.proto"))
    with tempfile.TemporaryDirectory() as out:
        options = [f"-I{ROOT / '.typing'}", f"--python_out={out}", f"--pyi_out={out}"]
        subprocess.run([sys.executable, "-m", "grpc_tools.protoc", *options, *sources], check=True)
        return {ROOT / "schemas/proto" / file.name: file.read_text() for file in Path(out).rglob("*_pb2.py*")}


def reference() -> str:
    with tempfile.TemporaryDirectory() as folder:
        database = connect(Lake.at(folder).create().uri)
    views = database.sql(
        "SELECT view_name, comment FROM duckdb_views() WHERE comment IS NOT NULL ORDER BY 1"
    ).fetchall()
    names = [name for name, _ in views]
    lines = [INTRODUCTION, *_columns((name, "VARCHAR", text) for name, text in IDENTITY.items()), "## Views", ""]
    lines += [", ".join(f"[`{name}`](#{name})" for name in names), ""]
    for name, doc in views:
        query = (
            "SELECT column_name, data_type, comment FROM duckdb_columns() WHERE table_name = ? ORDER BY column_index"
        )
        columns = database.execute(query, [name]).fetchall()
        lines += [f"### {name}", "", doc, "", *_columns(column for column in columns if column[0] not in IDENTITY)]

    lines += ["## Comparisons", "", "These are table macros, as in `FROM op_diff('before', 'after')`.", ""]
    for macro in (view for view in packaged_views().values() if view.parameters and not view.name.startswith("_")):
        meanings = {**descriptions(OP_TIMES.columns), **packaged_views()["_stable_ops"].columns, **macro.columns}
        described = database.sql(f"DESCRIBE FROM {macro.name}('', '')").fetchall()
        columns = [(name, kind, meanings[name]) for name, kind, *_ in described if name not in IDENTITY]
        lines += [f"### {macro.name}", "", f"`{macro.name}({macro.parameters})`", "", macro.doc, "", *_columns(columns)]

    thresholds = packaged_views()["thresholds"]
    limits = zip(thresholds.columns.items(), database.sql("FROM thresholds").fetchall()[0], strict=True)
    lines += ["## Thresholds", "", thresholds.doc, "", "| Column | Value | Meaning |", "|---|---|---|"]
    lines += [*(f"| `{name}` | {value:g} | {text} |" for (name, text), value in limits), ""]

    lines += ["## Parquet files", "", "[The lake](lake.md) says where these lie and which of their rows are live.", ""]
    lines += ["| Table | A file for each | Columns |", "|---|---|---|"]
    differing, added = [table for table in TABLES if table.name in packaged_views()], {}
    for table in TABLES:
        keys = "`version_id`" if table.per_profile else "`batch_id`, `version_id`, `run_id`"
        rest = "those below" if table in differing else f"those of [its view](#{table.name})"
        stored = packed.TABLES.get(table.name, table)
        added |= {column.name: column for column in stored.columns if column.name not in table.schema.names}
        if gone := [name for name in table.schema.names if name not in stored.schema.names]:
            rest += f"; [others](#packed-columns) stand for {', '.join(f'`{name}`' for name in gone)}"
        lines.append(f"| `{table.name}` | {'profile' if table.per_profile else 'batch'} | {keys} and {rest} |")
    lines += ["", "### Packed columns", "", "[The lake](lake.md#packed-events) says how the views' columns follow.", ""]
    lines += _columns((column.name, str(column.type), description(column)) for column in added.values())
    for folder_name, tables in (("data", [*differing, *answers.TABLES]), ("log", [*log.TABLES, answers.ANSWERS])):
        for table in tables:
            lines += _table(folder_name, table)
    return "\n".join(lines)


def _table(folder: str, table: Table) -> list[str]:
    columns = _columns((column.name, str(column.type), description(column)) for column in table.columns)
    return [f"### {folder}/{table.name}", "", table.doc, "", *columns]


def _columns(rows: Iterable[tuple[str, str, str]]) -> Iterator[str]:
    yield from ("| Column | Type | Meaning |", "|---|---|---|")
    yield from (f"| `{name}` | `{kind}` | {text} |" for name, kind, text in rows)
    yield ""


def view_names() -> str:
    """A module with the names of the public views, for the packages that may not import `podlake.sql`."""
    names = {table.name for table in TABLES} | {name for name in packaged_views() if not name.startswith("_")}
    listed = "".join(f'    "{name}",\n' for name in sorted(names))
    doc = "The names of podlake's public views, which a user's table may not take. `scripts/generate.py` writes this."
    return f'"""{doc}"""\n\nVIEW_NAMES = (\n{listed})\n'


def generated() -> dict[Path, str]:
    texts = {
        "docs/reference.md": reference(),
        "schemas/view_names.py": view_names(),
    }
    return protobuf_modules() | {ROOT / name: text for name, text in texts.items()}


if __name__ == "__main__":
    for path, content in generated().items():
        path.write_text(content, encoding="utf-8")
