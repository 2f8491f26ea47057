"""Watches sources from one machine, by listing them again and again."""

from __future__ import annotations

import itertools
import logging
import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from podlake.lake import Lake, PodlakeError, StorageError
from podlake.lake.storage.interface import File
from podlake.lake.storage.locations import is_remote
from podlake.lake.upkeep.compaction import needs_compacting
from podlake.pipelines.batch import run_batch
from podlake.pipelines.request import Request
from podlake.pipelines.summary import Summary
from podlake.pipelines.upkeep import compact
from podlake.schemas import log

_log = logging.getLogger(__name__)
_CLOCK_SLACK_S = 60  # A file server's clock can be behind ours.


def poll(request: Request, every: timedelta) -> Iterator[Summary]:
    """Ingest for ever, with a pause of `every` between rounds, and yield each round's summary."""
    pause = every.total_seconds()
    seen: set[File] = set()
    tried: set[tuple[File, ...]] = set()  # What every ingest tries again, such as a forbidden file, is tried once.
    for look in itertools.count():
        try:
            listing, changes = request.plan()
            ready = [
                dump
                for dump in changes.new
                if dump.files not in tried and all(_is_whole(file, seen, pause) for file in dump.files)
            ]
            seen = {file for dump in changes.new for file in dump.files}
            summary = run_batch(request, listing, replace(changes, new=ready), isolate=True)
        except StorageError as error:
            if look == 0:
                raise
            _log.warning("trying again later: %s", error)
        else:
            # Forget the dumps that have changed or are in the lake by now.
            tried &= {dump.files for dump in changes.new}
            if not summary.postponed:
                tried |= {dump.files for dump in ready}
            if summary.read:
                _keep_compact(request.lake)
            yield summary
        time.sleep(pause)


def _keep_compact(lake: Lake) -> None:
    """Compact a lake if it needs that. A failure is only logged, since ingests can go on."""
    try:
        if needs_compacting(lake.log(log.PROFILES).read()):
            compact(lake.uri)
    except PodlakeError as error:
        _log.warning("could not compact the lake: %s", error)


def _is_whole(file: File, seen: set[File], pause: float) -> bool:
    """Whether a file's writer has finished with it.

    An object appears whole. A local file must be as it was at the last look, or older than that would show.
    """
    return is_remote(file.uri) or file in seen or time.time() - file.written_at > pause + _CLOCK_SLACK_S
