"""Tells which JSON files of any name are PyTorch's traces, by their first bytes. A lake remembers each answer."""

from __future__ import annotations

import logging
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from podlake.lake import Lake, StorageError
from podlake.lake.log import catalog
from podlake.lake.storage.interface import File
from podlake.lake.storage.locations import storage_for
from podlake.schemas import log
from podlake.transforms.decode.content import Content
from podlake.transforms.decode.formats import ANY_JSON
from podlake.transforms.decode.kineto import KINETO
from podlake.transforms.decode.problems import RejectedError
from podlake.transforms.discover.dumps import printable

_log = logging.getLogger(__name__)
_HEAD_BYTES = 2**16  # Users can put their own members in front of the profiler's.
_ZSTD_BYTES = 2**18  # zstd gives nothing before a whole block.
_READERS = 16


class Verdict(NamedTuple):
    """Whether one version of a file is a trace."""

    file: File
    is_trace: bool


def may_be_trace(uri: str) -> bool:
    """Whether a file has the name of some JSON."""
    return ANY_JSON.fullmatch(uri.rpartition("/")[2]) is not None


def find_traces(files: Sequence[File], lake: Lake | None) -> tuple[set[File], list[Verdict]]:
    """The traces among some JSON files, and the verdicts that the lake does not hold yet.

    A file that was a trace counts as one whatever becomes of it, so that its damage is reported.
    """
    known = {}
    if files and lake and lake.exists():
        records = catalog.live_json_files(lake.records(log.JSON_FILES)).to_pylist()
        known = {(row["uri"], row["fingerprint"]): row["is_trace"] for row in records}
    trace_uris = {uri for (uri, _), is_trace in known.items() if is_trace}
    traces = {file for file in files if printable(file.uri) in trace_uris}
    others = (file for file in files if file.size and file not in traces)
    unknown = [file for file in others if (printable(file.uri), file.fingerprint) not in known]
    with ThreadPoolExecutor(_READERS) as pool:
        new = [verdict for verdict in pool.map(_look_at, unknown) if verdict is not None]
    return traces | {file for file, is_trace in new if is_trace}, new


def remember(lake: Lake, verdicts: Sequence[Verdict]) -> None:
    """Commit some verdicts, so that their files are not opened again until they change."""
    rows = (
        {
            "uri": printable(file.uri),
            "fingerprint": file.fingerprint,
            "generation": file.generation,
            "is_trace": is_trace,
        }
        for file, is_trace in verdicts
    )
    lake.commit(log.JSON_FILES, log.JSON_FILES.from_rows(rows))


def _look_at(file: File) -> Verdict | None:
    """The verdict on a file; None if storage does not give it now."""
    size = _ZSTD_BYTES if re.search(r"(?i)\.zstd?$", file.uri) else _HEAD_BYTES
    try:
        start = storage_for(file.uri).read_range(file.uri, 0, min(size, file.size), file.generation)
        return Verdict(file, KINETO.sniff(Content(start).head(_HEAD_BYTES)))
    except RejectedError:
        return Verdict(file, False)
    except StorageError as error:
        _log.warning("skipped for now: %s", error)
        return None
