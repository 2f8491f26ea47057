"""The second stage as a PTransform. DuckDB and the replay load only on a worker that has a capture to replay."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import apache_beam as beam
import pyarrow as pa
import pyarrow.compute as pc

from podlake.lake import Lake, catalog, replays
from podlake.lake.storage import Location
from podlake.transforms.write import ipc


class ReplayCaptures(beam.PTransform):  # type: ignore[misc]
    """The commits of `WriteLake` in; out comes a table of the records of each commit of replays.

    It replays every capture of the lake whose devices exchange data, and that has no replay of its live profiles.

    Args:
        lake: The one that `WriteLake` wrote.
        is_stream: Look only at the runs of each commit, and replay them on the worker that has it.
    """

    def __init__(self, lake: Location, *, is_stream: bool = False) -> None:
        super().__init__()
        self._lake, self._is_stream = Lake.at(lake), is_stream

    def expand(self, commits: Any) -> Any:
        """Find the captures, spread their batches over the workers, and replay each batch."""
        batches = commits | "Pending" >> beam.FlatMap(_pending, self._lake, self._is_stream)
        if self._is_stream:
            batches = batches | "DropKeys" >> beam.Values()
        else:
            batches = batches | "Spread" >> beam.GroupByKey() | "DropKeys" >> beam.FlatMapTuple(lambda _, each: each)
        return batches | "Replay" >> beam.Map(_replay, self._lake)


def _pending(committed: pa.Table, lake: Lake, is_stream: bool) -> Iterator[tuple[int, bytes]]:
    """Each batch of profiles, as Arrow's IPC, with a key of its own."""
    profiles = catalog.catalog(lake)
    if is_stream:
        profiles = profiles.filter(pc.is_in(profiles["run_id"], committed["run_id"].combine_chunks()))
    for number, batch in enumerate(replays.in_batches(profiles, replays.pending(lake, profiles))):
        yield number, ipc.pack(batch)


def _replay(batch: bytes, lake: Lake) -> pa.Table:
    pa.default_memory_pool().release_unused()  # DuckDB cannot use what reading the files has freed.
    from podlake.pipelines.replays.stage import replay_batch

    return replay_batch(ipc.unpack(batch), lake)
