"""What a worker does with a dump: waits for room, reads it, and survives it."""

from __future__ import annotations

import functools
import logging
from contextlib import suppress
from typing import cast

from apache_beam.internal.cloudpickle import cloudpickle

from podlake.transforms.discover.changes import Reread
from podlake.transforms.discover.dumps import Dump
from podlake.transforms.execute import budget, deadline, isolation
from podlake.transforms.write.profiles import Analysis, Written

_log = logging.getLogger(__name__)


def ingest_dump(dump: Dump, analysis: Analysis, isolate: bool) -> Written | None:
    """Analyse and write a dump once there is memory for it. None if it is left for the next ingest."""
    memory = budget.memory_bytes() // 2
    seconds = analysis.timeout_s or deadline.seconds_for(budget.memory_needed(dump))
    try:
        if isolate:
            written = _in_a_child(dump, analysis, memory, seconds)
        else:
            with budget.PROCESS.share(budget.memory_needed(dump), memory):
                written = deadline.in_a_thread(seconds, lambda: analysis.write_profile(dump))
    except deadline.TimedOutError:
        written = analysis.write_timeout(dump, seconds)
    if (
        written
        and isinstance(dump, Reread)
        and dump.is_unchanged
        and (written.record["retry"] or written.record["crashed"])
    ):
        _log.warning("%s keeps its old analysis: memory or time ran out, or access was denied", written.record["uri"])
        return None
    if written:
        _log.info("read %s", written.record["uri"], extra={"dump": dump})
    return written


def _in_a_child(dump: Dump, analysis: Analysis, memory: int, seconds: int) -> Written | None:
    """Analyse and write a dump in a child process. One that kills two children is recorded as crashed."""
    function = _pickled_writer(analysis, seconds)
    with suppress(isolation.DiedError), budget.PROCESS.share(budget.memory_needed(dump), memory):
        return cast(Written | None, isolation.call(function, dump))
    # Its neighbours may have taken the memory, so a file is blamed only if it also fails alone in a new process.
    # Asking for more than there is waits until nothing else runs.
    with budget.PROCESS.share(memory + 1, memory):
        isolation.stop_idle()
        try:
            return cast(Written | None, isolation.call(function, dump))
        except isolation.DiedError as error:
            return analysis.write_crash(dump, str(error))


@functools.lru_cache(16)
def _pickled_writer(analysis: Analysis, seconds: int) -> bytes:
    """The function that a child calls with a dump. Pickling the tools takes a tenth of a small profile's time."""
    # A bound method would make the child import Beam to unpickle it.
    write = functools.partial(Analysis.write_profile, analysis)
    return bytes(cloudpickle.dumps(functools.partial(deadline.or_die, seconds, write)))
