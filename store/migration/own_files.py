"""Writes a profile's own files again under a new version, with checksums and with the event tables packed."""

from __future__ import annotations

import secrets
from collections.abc import Iterator
from contextlib import nullcontext

import pyarrow as pa

from podlake.lake.layout import own_file
from podlake.lake.log.logs import Record
from podlake.lake.migration import packing
from podlake.lake.migration.old_lake import OldLake, has_checksum

_STATS, _TPU = "event_stats", "tpu_events"
_GREATEST_ID = 2**63 - 1


def are_old(lake: OldLake, record: Record) -> bool:
    """Whether a version's own files must be written again. One program wrote them all, so one of them tells."""
    tables = sorted(record["own_tables"], key=lambda table: table not in packing.TABLES)
    if not tables:
        return False
    footer = lake.footer(_file(tables[0], record))
    return not has_checksum(footer) or packing.is_unpacked(tables[0], footer.schema.names)


def rewrite(lake: OldLake, record: Record) -> Record:
    """Write a version's own files again, and give the record of the new version. Its id is greater, so it wins."""
    version_id = _GREATEST_ID - secrets.randbelow(_GREATEST_ID - record["version_id"])
    clock, written = packing.DeviceClock(), []
    for table in sorted(record["own_tables"], key=lambda table: table == _STATS):  # Some stats move into `_TPU`.
        chunks = (_stamped(rows, version_id) for rows in _packed(lake, record, table, clock))
        if lake.write(own_file(table, record["run_id"], version_id), chunks):
            written.append(table)
    return record | {"version_id": version_id, "own_tables": sorted(written)}


def _packed(lake: OldLake, record: Record, table: str, clock: packing.DeviceClock) -> Iterator[pa.Table]:
    """The row groups of one of a version's files, as the present format stores them."""
    needs_stats = table == _TPU and _STATS in record["own_tables"]
    with lake.opened(_file(_STATS, record), as_dictionaries=True) if needs_stats else nullcontext() as stats:
        for rows in lake.row_groups(_file(table, record), as_dictionaries=True):
            if table == _STATS:
                yield clock.other_stats(rows)
            elif not packing.is_unpacked(table, rows.column_names):
                yield rows
            elif table == _TPU:
                yield clock.packed(rows, stats)
            else:
                yield packing.in_ticks(rows)


def _file(table: str, record: Record) -> str:
    return own_file(table, record["run_id"], record["version_id"])


def _stamped(rows: pa.Table, version_id: int) -> pa.Table:
    stamp = pa.repeat(pa.scalar(version_id, pa.int64()), len(rows))
    return rows.set_column(rows.column_names.index("version_id"), "version_id", stamp)
