"""Writes the small tables of several profiles together, and commits their records."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from podlake.lake import Lake
from podlake.lake.layout import new_id
from podlake.lake.log import logs
from podlake.lake.log.damage import commit_whole
from podlake.schemas import log
from podlake.transforms.write import ipc
from podlake.transforms.write.bad_sources import kept_records
from podlake.transforms.write.profiles import Record, Written

_log = logging.getLogger(__name__)
_SHUFFLED_BYTES = 8 * 2**20  # Dataflow's Streaming Engine refuses an element of over 80 MB, and tries it for ever.


def write_batch(batch: Sequence[Written], lake: Lake) -> list[Record]:
    """Write a file for each small table of some profiles, and give the records that name those files."""
    batch_id = new_id()
    holders = defaultdict(list)
    for written in batch:
        for name in written.small_tables:
            holders[name].append(written)
    for name, own in holders.items():
        parts = [ipc.unpack(written.small_tables[name]) for written in own]
        rows = pa.concat_tables(parts, promote_options="permissive")
        owner = np.repeat(np.arange(len(own)), list(map(len, parts)))
        for place, key in enumerate((log.VERSION_ID, log.RUN_ID)):
            rows = rows.add_column(place, key.name, pa.array([each.record[key.name] for each in own]).take(owner))
        lake.write_batch(name, batch_id, rows)
    return [{"batch_id": batch_id} | written.record for written in batch]


def lighten(written: Written, lake: Lake) -> Written:
    """A profile that is fit to cross a shuffle. If its small tables are too large, they become a batch at once."""
    if sum(map(len, written.small_tables.values())) <= _SHUFFLED_BYTES:
        return written
    return replace(written, record=write_batch([written], lake)[0], small_tables={})


def commit(records: Iterable[Record], lake: Lake, is_stream: bool = False) -> pa.Table:
    """Make some records visible in one step, and give them as a table. Those of bad sources replace no good rows.

    A record whose files were deleted meanwhile is left out, and the next ingest reads its dump again. That raises
    `StorageError` once the others are committed, except in a stream, which would repeat the step for ever.
    """
    new = list(records)
    both = pa.concat_tables([log.PROFILES.from_rows(new), kept_records(new, lake)], promote_options="permissive")
    rows, error = commit_whole(lake, logs.PROFILES, both)
    if error and not is_stream:
        raise error
    if error:
        _log.error("%s", error)
    return rows
