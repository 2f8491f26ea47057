"""Bounds how many files a process reads at once, however many threads its runner gives it."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from podlake.transforms.decode.formats import format_by_name, is_packed
from podlake.transforms.discover.dumps import Dump
from podlake.transforms.numeric.threads import usable_cores

_VERY_LARGE_BYTES = 2**30
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def memory_needed(dump: Dump) -> int:
    """An estimate of the peak memory that reading a dump takes, in bytes."""
    uri = dump.likely_file.uri
    form = format_by_name(uri)
    return dump.size * form.memory_per_byte * (form.compression if is_packed(uri) else 1)


@contextmanager
def suitable_pages(dumps: Iterable[Dump]) -> Iterator[None]:
    """Keep NumPy from asking for huge pages while the block reads some dumps, unless one of them is very large.

    On a virtual machine a fresh huge page is dear: they made the ingest of a file of 100 MB a quarter slower. But
    the arrays of a very large file are never reused, and without huge pages faulting them in takes twice as long.
    """
    from numpy._core.multiarray import _set_madvise_hugepage as ask  # type: ignore[attr-defined]

    asked = ask(False)
    ask(asked and any(memory_needed(dump) > _VERY_LARGE_BYTES for dump in dumps))
    try:
        yield
    finally:
        ask(asked)


def memory_bytes() -> int:
    """The least of the machine's memory, its container's, and the share of this process as a Dask worker."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError), open(path) as file:
            limits.append(int(file.read()))
    if distributed := sys.modules.get("distributed"):
        with suppress(ValueError):
            limits.append(distributed.get_worker().memory_manager.memory_limit or limits[0])
    return min(limits)


class Budget:
    """Shares cores and memory among threads.

    Work starts in the order of its arrival, when a core is free and its memory fits, or else when it is alone.
    """

    def __init__(self, cores: int) -> None:
        self._cores = cores
        self._taken: list[int] = []
        self._queue, self._changed = threading.Lock(), threading.Condition()

    @contextmanager
    def share(self, needs: int, memory: int) -> Iterator[None]:
        """Wait until `needs` bytes fit within `memory`, and hold them and a core while the block runs."""

        def has_room() -> bool:
            return not self._taken or (len(self._taken) < self._cores and sum(self._taken) + needs <= memory)

        # Only the thread that holds `_queue` waits for room, so that small work cannot overtake it.
        with self._queue, self._changed:
            self._changed.wait_for(has_room)
            self._taken.append(needs)
        try:
            yield
        finally:
            with self._changed:
                self._taken.remove(needs)
                self._changed.notify()


PROCESS = Budget(usable_cores())
