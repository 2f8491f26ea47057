"""A private view `_name` for each table of the second stage: the rows of the answers that count."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping

import pyarrow as pa

from podlake.lake.layout import batch_file, own_file
from podlake.schemas import Table, log
from podlake.schemas.answers import ANSWERS, TABLES
from podlake.schemas.table import OWN_PREFIX
from podlake.sql.definitions import View
from podlake.sql.stored import IDENTITY, descriptions, file_rows, no_rows
from podlake.sql.text import literal

LOADED = "_answers"  # The table of the records.
COLUMNS = descriptions(ANSWERS.columns) | IDENTITY


def view_name(table: Table) -> str:
    """What SQL calls a table of the second stage, such as `_findings` for `podlake_findings`."""
    return "_" + table.name.removeprefix(OWN_PREFIX)


def answered_views(
    records: pa.Table | None, locate: Callable[[str], str], damage: Mapping[str, str] | None = None
) -> dict[str, View]:
    """A view for each table, by name, over the files of some records. One that `damage` names raises its message."""
    files: dict[str, dict[str, None]] = defaultdict(dict)  # The inner dict is a set that keeps its order.
    run_ids = set()
    if records is not None:
        columns = (
            records[name].to_pylist() for name in ("run_id", "version_id", "batch_id", "own_tables", "batch_tables")
        )
        batches = set()
        for run_id, version_id, batch_id, own, shared in zip(*columns, strict=True):
            run_ids.add(run_id)
            batches.add((batch_id, *shared))
            for name in own:
                files[name][own_file(name, run_id, version_id)] = None
        for batch_id, *shared in sorted(batches):
            for name in shared:
                files[name][batch_file(name, batch_id)] = None

    def view(table: Table) -> View:
        error = (damage or {}).get(table.name)
        opened = () if error else tuple(files[table.name])
        keys = [log.VERSION_ID] if table.per_profile else [log.VERSION_ID, log.BATCH_ID, log.RUN_ID]
        rows = file_rows([*keys, *table.columns], list(map(locate, opened)), error)
        if len(run_ids) == 1 and not table.per_profile:  # Lets DuckDB skip the row groups of other runs.
            rows = f"(FROM {rows} WHERE run_id = {literal(min(run_ids))})"
        names = ", ".join(key.name for key in keys)
        select = f"SELECT a.run_id, run, capture, t.* EXCLUDE ({names}) FROM {rows} t JOIN {LOADED} a USING ({names})"
        if not (error or opened):
            select = no_rows(("run_id", "run", "capture"), table)
        meanings = IDENTITY | descriptions(table.columns)
        return View(view_name(table), table.doc, meanings, select, sources=(LOADED,), files=opened)

    return {view_name(table): view(table) for table in TABLES}
