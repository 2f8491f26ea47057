"""Calls a function in a child process, so that a file that kills its reader leaves the job alive.

`multiprocessing` will not do: a Dask worker may not use it, and it would run the user's main script again.
"""

from __future__ import annotations

import gc
import logging
import os
import pickle
import signal
import subprocess
import sys
from collections import deque
from contextlib import suppress
from functools import lru_cache
from logging.handlers import QueueHandler
from multiprocessing.connection import Connection, Pipe
from types import SimpleNamespace
from typing import Any, cast

from podlake.lake import PodlakeError
from podlake.transforms.execute.deadline import TimedOutError

_IDLE_S = 60  # A child that has no work for this long ends, and its memory is free again.


class DiedError(Exception):
    """The child ended in the middle of a call. The message says how."""


class _Child:
    """A child process that runs `_serve`, and the pipe to it."""

    def __init__(self) -> None:
        self._pipe, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C is for the parent, which must not take it for the file's doing.
            )

    def is_alive(self) -> bool:
        """Whether the process still runs."""
        return self._process.poll() is None

    def call(self, function: bytes, argument: Any) -> tuple[str, Any]:
        """Call a pickled function in the child, and give ("returned", value) or ("raised", error).

        The child's log records are passed on meanwhile. If it ends before it answers, this raises `DiedError`, or
        `TimedOutError` if it ended by its own alarm.
        """
        try:
            self._pipe.send((function, argument))
            while (message := self._pipe.recv())[0] == "log":
                logger = logging.getLogger(message[1].name)
                if logger.isEnabledFor(message[1].levelno):
                    logger.handle(message[1])
        except (EOFError, OSError):
            if (code := self.stop()) == -signal.SIGALRM:
                raise TimedOutError from None
            raise DiedError(f"{signal.strsignal(-code)}, signal {-code}" if code < 0 else f"exit code {code}") from None
        return cast(tuple[str, Any], message)

    def stop(self) -> int:
        """Close the pipe, which ends the child, and give its exit code."""
        self._pipe.close()
        return self._process.wait()


_idle: deque[_Child] = deque()


def call(function: bytes, argument: Any) -> Any:
    """Call a pickled function in a child process, and give its result or raise its error.

    Children are used again, since one takes a second to start.
    """
    child = _free_child()
    kind, value = child.call(function, argument)
    _idle.append(child)
    if kind == "raised":
        raise value
    return value


def stop_idle() -> None:
    """End the children that have no work."""
    with suppress(IndexError):
        while True:
            _idle.pop().stop()


def _free_child() -> _Child:
    """An idle child that is still alive, or else a new one."""
    with suppress(IndexError):
        while not (child := _idle.pop()).is_alive():
            child.stop()
        return child
    child = _Child()
    try:  # A child that cannot even start says nothing about any file.
        child.call(pickle.dumps(_load), "podlake.transforms.write.profiles")
    except DiedError as error:
        raise PodlakeError(f"a process to read files did not start ({error})") from None
    return child


def _load(module: str) -> None:
    __import__(module)


def _serve(pipe: Connection) -> None:
    """The child's loop: answer calls and send back the log, until the parent goes or has no more work."""
    logger = logging.getLogger("podlake")
    logger.addHandler(QueueHandler(cast(Any, SimpleNamespace(put_nowait=lambda record: pipe.send(("log", record))))))
    logger.setLevel(logging.INFO)
    logger.propagate = False
    unpickled = lru_cache(1)(pickle.loads)
    with suppress(EOFError, ConnectionError):  # The parent has gone.
        while pipe.poll(_IDLE_S):
            function, argument = pipe.recv()
            try:
                reply = "returned", unpickled(function)(argument)
            except Exception as error:
                reply = "raised", error
            pipe.send(reply)


if __name__ == "__main__":
    gc.set_threshold(500_000)  # Reading makes few cycles, and each full collection walks all that Numba has imported.
    _serve(Connection(int(sys.argv[1])))
