"""Sets damaged files aside, so that the rest of a lake answers."""

from __future__ import annotations

from collections.abc import Mapping

import pyarrow as pa

from podlake.lake.commits import Inspection
from podlake.lake.layout import Lake, table_of
from podlake.lake.log import logs
from podlake.lake.log.damage import absent

ASIDE = "damaged"  # The folder for what is taken out of a log.


def set_aside(lake: Lake, found: Mapping[logs.LogKind, Inspection], data: set[str]) -> None:
    """Revise the records that name some `data` files, and move the logs' damaged and stray files to `ASIDE`.

    A data file stays where it is, until a compaction finds it unused.
    """
    for kind, each in found.items():
        lake.commit(kind.table, _revisions(kind, kind.live(each.snapshot.records), data))
        for file in (*each.damaged, *each.strays):
            content = lake.storage.read(file.uri)
            with lake.storage.create(lake.path(ASIDE) + file.uri.removeprefix(lake.uri), replace=True) as copy:
                copy.write(content)
            lake.storage.delete(file.uri)


def without_missing_files(lake: Lake, records: pa.Table) -> pa.Table:
    """Some records of profiles, with the revisions that a repair would add for files that are gone. None is written."""
    live = logs.PROFILES.live(records)
    return pa.concat_tables([records, _revisions(logs.PROFILES, live, absent(lake, logs.PROFILES.runs_by_file(live)))])


def _revisions(kind: logs.LogKind, records: pa.Table, lost: set[str]) -> pa.Table:
    """The records that replace those which name any of some lost files."""
    if not (kind.files and lost):
        return records.schema.empty_table()
    revised = [
        kind.files.without(record, set(map(table_of, names)))
        for record in records.to_pylist()
        if (names := lost.intersection(kind.files.names(record)))
    ]
    return pa.Table.from_pylist(revised, records.schema)
