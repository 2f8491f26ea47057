"""Turns the recorder's failures into warnings, so that none reaches the job."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager

_log = logging.getLogger("podlake_recorder")


class Guard:
    """Logs each kind of failure once. It does not use `warnings`, which a job may have turned into errors."""

    def __init__(self) -> None:
        self._said: set[str] = set()

    def warn(self, what: str, cause: object) -> None:
        """Log that something failed, unless that has been said."""
        if what not in self._said:
            self._said.add(what)
            reason = str(cause).partition("\n")[0] or repr(cause)
            _log.warning("podlake_recorder: %s (%s). The job goes on, and this is said only once.", what, reason)

    @contextmanager
    def against(self, what: str) -> Iterator[None]:
        """End the block with a warning in place of any exception."""
        try:
            yield
        except Exception as error:
            self.warn(what, error)
