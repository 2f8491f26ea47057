"""The second stage in Beam. DuckDB loads only on a worker that runs it."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator
from typing import Any

import apache_beam as beam
import pyarrow as pa

from podlake.lake import Lake, PodlakeError
from podlake.lake.log import answers
from podlake.lake.storage.locations import Location
from podlake.transforms.write import ipc

_log = logging.getLogger(__name__)

# The kinds of element that cross a shuffle. Each holds tables as Arrow's IPC.
_PROFILES, _BATCH, _ANSWERS = "profiles", "batch", "answers"
_Element = tuple[str, list[bytes]]


class ReplayCaptures(beam.PTransform):  # type: ignore[misc]
    """Tables of committed profiles in; out comes a table of the records of each commit of answers.

    It answers for every capture of the lake that lacks answers, replaying those of pods, and then publishes `current/`.
    `WriteLake` ends with this stage.

    Args:
        lake: The one that holds the profiles.
        is_stream: Look only at the runs of each table, and do all on the worker that has it.
    """

    def __init__(self, lake: Location, *, is_stream: bool = False) -> None:
        super().__init__()
        self._lake, self._is_stream = Lake.at(lake), is_stream

    def expand(self, commits: Any) -> Any:
        """Run the second stage, and give what it committed."""
        return second_stage(commits, self._lake, self._is_stream, gives=_ANSWERS)


def second_stage(commits: Any, lake: Lake, is_stream: bool, gives: str = _PROFILES) -> Any:
    """Add the steps of the second stage. By default they pass the `commits` on, once `current/` shows them."""
    if is_stream:
        return commits | "Answer" >> beam.FlatMap(_in_a_stream, lake, gives)
    # The commits travel among the batches, so that the last step runs even if no capture is pending.
    return (
        commits
        | "Pending"
        >> beam.FlatMap(lambda records: enumerate(_pending(records, lake))).with_output_types(tuple[int, Any])
        | "SpreadCaptures" >> beam.GroupByKey()
        | "Answer" >> beam.FlatMapTuple(lambda _, elements: ((0, _answered(each, lake)) for each in elements))
        | "AwaitAnswers" >> beam.GroupByKey()
        | "Publish" >> beam.FlatMapTuple(lambda _, elements: _published(elements, lake, gives))
    )


def _pending(committed: pa.Table, lake: Lake, run_ids: list[str] | None = None) -> Iterator[_Element]:
    """A commit's records, and then each batch of captures that lack answers."""
    yield _PROFILES, [ipc.pack(committed)]
    for batch in answers.pending(lake, run_ids):
        yield _BATCH, list(map(ipc.pack, batch))


def _answered(element: _Element, lake: Lake) -> _Element:
    """For a batch, the records of its answers, once they are committed. Any other element stays as it is."""
    if element[0] != _BATCH:
        return element
    pa.default_memory_pool().release_unused()  # DuckDB cannot use what reading the files has freed.
    from podlake.transforms.capture.stage import answer

    return _ANSWERS, [ipc.pack(answer(answers.Batch(*map(ipc.unpack, element[1])), lake))]


def _published(elements: Iterable[_Element], lake: Lake, gives: str) -> list[pa.Table]:
    """Publish `current/`, and give the tables of one kind of element."""
    from podlake.sql.current import publish

    given = [ipc.unpack(tables[0]) for kind, tables in elements if kind == gives]
    publish(lake)
    return given


def _in_a_stream(committed: pa.Table, lake: Lake, gives: str) -> list[pa.Table]:
    """The whole stage for the runs of one commit. A stream would repeat a failure for ever, so that is only logged."""
    try:
        pending = _pending(committed, lake, committed["run_id"].to_pylist())
        return _published((_answered(each, lake) for each in pending), lake, gives)
    except PodlakeError as error:
        _log.error("the second stage failed, and is left to a later commit or to `podlake compact`: %s", error)
        return [committed] if gives == _PROFILES else []
