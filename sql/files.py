"""Which files hold each table's rows. The records of a log name every file, so nothing is listed or globbed."""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc

from podlake.lake.layout import batch_file, own_file


class TableFiles:
    """The files that some records name. A large lake has very many, so a table's are listed only when asked for.

    Args:
        folder: The column with the `run_id` that a record's own files lie under.

    Attributes:
        per_profile: The tables that have a file for each record.
        tables: All that have rows.
    """

    def __init__(self, records: pa.Table, folder: str) -> None:
        # Most records list the same tables, so each list stays one text.
        own, shared = (pc.binary_join(records[name], "/").to_pylist() for name in ("own_tables", "batch_tables"))
        self._own = list(zip(own, records[folder].to_pylist(), records["version_id"].to_pylist(), strict=True))
        self._shared = dict.fromkeys(zip(shared, records["batch_id"].to_pylist(), strict=True))
        self._lists = {text: set(filter(None, text.split("/"))) for text in {*own, *shared}}
        self.per_profile = {name for text in set(own) for name in self._lists[text]}
        self.tables = {name for names in self._lists.values() for name in names}

    def of(self, table: str) -> tuple[str, ...]:
        """The names within the lake of a table's files, in the order of the records."""
        own = self._own if table in self.per_profile else ()
        names = [own_file(table, folder, version) for text, folder, version in own if table in self._lists[text]]
        names += [batch_file(table, batch) for text, batch in self._shared if table in self._lists[text]]
        return tuple(dict.fromkeys(names))
