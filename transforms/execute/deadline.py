"""Bounds the time that reading one file may take."""

from __future__ import annotations

import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from podlake.lake import PodlakeError

_Result = TypeVar("_Result")

VARIABLE = "PODLAKE_READ_TIMEOUT"

_LEAST_S = 600
_BYTES_PER_MINUTE = 10**8  # Of the memory that a file is expected to need.
_MOST_S = 2**31 - 1


class TimedOutError(Exception):
    """A call has not ended in its time."""


def chosen_seconds() -> int | None:
    """The limit that the environment sets for every file, if any."""
    if not (text := os.environ.get(VARIABLE)):
        return None
    if not text.isdecimal() or not int(text):
        raise PodlakeError(f"${VARIABLE} is {text!r}; it must be a whole number of seconds above 0")
    return min(int(text), _MOST_S)


def seconds_for(memory: int) -> int:
    """The default limit for a file that needs so many bytes of memory. It is far above what a sound reader takes."""
    return _LEAST_S + memory // _BYTES_PER_MINUTE * 60


def in_a_thread(seconds: int, function: Callable[[], _Result]) -> _Result:
    """Give a function's result, or raise `TimedOutError` and leave it running. It does not keep the process alive."""
    result: Future[_Result] = Future()

    def call() -> None:
        try:
            result.set_result(function())
        except BaseException as error:
            result.set_exception(error)

    thread = threading.Thread(target=call, name="podlake-reader", daemon=True)
    thread.start()
    for _ in range(seconds):  # Second by second, so that the time of a suspended process does not count.
        thread.join(1)
        if result.done():
            return result.result()
    raise TimedOutError


def or_die(seconds: int, function: Callable[[Any], _Result], argument: Any) -> _Result:
    """Give a function's result, or have the system end this process by `SIGALRM`, even if its parent has gone."""
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(seconds)
    try:
        return function(argument)
    finally:
        signal.alarm(0)
