"""A private view `_name` for each table of the second stage: the rows of the answers that count."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace

import pyarrow as pa

from podlake.schemas import Table, log
from podlake.schemas.answers import ANSWERS, TABLES
from podlake.schemas.table import OWN_PREFIX
from podlake.sql.definitions import View
from podlake.sql.files import TableFiles
from podlake.sql.stored import IDENTITY, descriptions, file_rows, no_rows
from podlake.sql.text import literal

LOADED = "_answers"  # The table of the records.
COLUMNS = descriptions(ANSWERS.columns) | IDENTITY


def view_name(table: Table) -> str:
    """What SQL calls a table of the second stage, such as `_findings` for `podlake_findings`."""
    return "_" + table.name.removeprefix(OWN_PREFIX)


_TABLES = {view_name(table): table for table in TABLES}
# Each lacks its query until it is given to `AnsweredViews.filled`.
OUTLINES = {name: View(name, table.doc, {}, "", sources=(LOADED,)) for name, table in _TABLES.items()}


class AnsweredViews:
    """The views over the files of some records. `locate` turns a name within the lake into what DuckDB can open."""

    def __init__(self, records: pa.Table, locate: Callable[[str], str]) -> None:
        self._files, self._locate = TableFiles(records, "run_id"), locate
        self._run_ids = records["run_id"].unique().to_pylist()

    def filled(self, outline: View, damage: Mapping[str, str]) -> View:
        """The view of a table's rows. If `damage` names the table, a query raises that message."""
        table = _TABLES[outline.name]
        error = damage.get(table.name)
        opened = () if error else tuple(sorted(self._files.of(table.name)))
        keys = [log.VERSION_ID] if table.per_profile else [log.VERSION_ID, log.BATCH_ID, log.RUN_ID]
        rows = file_rows([*keys, *table.columns], list(map(self._locate, opened)), error)
        if len(self._run_ids) == 1 and not table.per_profile:  # Lets DuckDB skip the row groups of other runs.
            rows = f"(FROM {rows} WHERE run_id = {literal(self._run_ids[0])})"
        names = ", ".join(key.name for key in keys)
        select = f"SELECT a.run_id, run, capture, t.* EXCLUDE ({names}) FROM {rows} t JOIN {LOADED} a USING ({names})"
        if not (error or opened):
            select = no_rows(("run_id", "run", "capture"), table)
        return replace(outline, columns=IDENTITY | descriptions(table.columns), select=select, files=opened)
