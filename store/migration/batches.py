"""Migrates the profiles of one batch."""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc

from podlake.lake.layout import batch_file, new_id
from podlake.lake.log.logs import Record
from podlake.lake.migration import own_files, small_tables
from podlake.lake.migration.old_lake import OldLake, has_checksum
from podlake.lake.storage.interface import in_parallel

_FEW_EVENTS = 2**14  # The files of such a profile cost more in waits for storage than in bytes.


def migrate_batch(lake: OldLake, records: list[Record]) -> list[Record]:
    """Write new files for the live records of a batch, and give the records that replace them; none if it is current.

    Nothing is committed. The batch's small tables are held in memory.
    """
    are_old = in_parallel(lambda record: own_files.are_old(lake, record), records)
    is_old = any(are_old) or has_old_files(lake, records)
    if not is_old and not any(map(small_tables.may_be_incomplete, records)):
        return []
    names = sorted({name for record in records for name in record["batch_tables"]})
    tables = dict(zip(names, in_parallel(lambda name: _live_rows(lake, name, records), names), strict=True))
    if completed := small_tables.completed(tables, records):
        tables, records = completed
    elif not is_old:
        return []
    renewed = _with_new_own_files(lake, [record for record, old in zip(records, are_old, strict=True) if old])
    revised = [renewed.get(record["version_id"], record) for record in records]
    before, after = (pa.array([record["version_id"] for record in each], pa.int64()) for each in (records, revised))
    batch_id = new_id()

    def write(name: str) -> None:
        rows = tables[name]
        versions = after.take(pc.index_in(rows["version_id"], before))
        lake.write_batch(name, batch_id, rows.set_column(rows.column_names.index("version_id"), "version_id", versions))

    in_parallel(write, tables)
    return [record | {"batch_id": batch_id, "revision": record["revision"] + 1} for record in revised]


def has_old_files(lake: OldLake, records: list[Record]) -> bool:
    """Whether the files of the batch of some records lack checksums. One program wrote them all, so one tells."""
    first = next((batch_file(name, record["batch_id"]) for record in records for name in record["batch_tables"]), None)
    return first is not None and not has_checksum(lake.footer(first))


def _live_rows(lake: OldLake, table: str, records: list[Record]) -> pa.Table:
    """A small table's rows for some records of one batch, without `batch_id`."""
    versions = [record["version_id"] for record in records]
    groups = lake.row_groups(batch_file(table, records[0]["batch_id"]))
    return pa.concat_tables(small_tables.rows_of(rows, versions) for rows in groups).drop_columns("batch_id")


def _with_new_own_files(lake: OldLake, records: list[Record]) -> dict[int, Record]:
    """Write some versions' own files again, and give the new records by the old `version_id`."""
    small = [record for record in records if (record["events"] or 0) <= _FEW_EVENTS]
    large = [record for record in records if (record["events"] or 0) > _FEW_EVENTS]
    renewed = in_parallel(lambda record: own_files.rewrite(lake, record), small)
    renewed += [own_files.rewrite(lake, record) for record in large]
    return {old["version_id"]: new for old, new in zip([*small, *large], renewed, strict=True)}
