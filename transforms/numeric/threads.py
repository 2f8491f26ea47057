"""Shares the work on one large file among a few threads. The kernels, NumPy and Arrow release the GIL."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

_Result = TypeVar("_Result")

# Each thread holds the arrays of its task, so more of them would cost more memory than they save time.
_MOST_THREADS = 2


def usable_cores() -> int:
    """How many cores this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_all(tasks: Sequence[Callable[[], _Result]], *, is_large: bool) -> list[_Result]:
    """The results of some tasks, which start in order: on several threads if the work `is_large`, or else on this one.

    After a failure no further task starts, and the error is raised once the running ones have ended.
    """
    waiting, results, errors = deque(enumerate(tasks)), dict[int, _Result](), list[BaseException]()

    def work() -> None:
        while waiting and not errors:
            with suppress(IndexError):  # Another thread took the last task.
                place, task = waiting.popleft()
                try:
                    results[place] = task()
                except BaseException as error:
                    errors.append(error)

    # Not an executor: its threads would keep the process alive after a reading has timed out.
    count = min(usable_cores(), _MOST_THREADS, len(tasks)) if is_large else 1
    helpers = [threading.Thread(target=work, name="podlake-helper", daemon=True) for _ in range(count - 1)]
    for helper in helpers:
        helper.start()
    work()
    for helper in helpers:
        helper.join()
    if errors:
        raise errors[0]
    return [results[place] for place in range(len(tasks))]
