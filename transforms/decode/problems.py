"""What can be wrong with a file. `docs/inputs.md` lists their codes."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from typing import Literal

_log = logging.getLogger(__name__)

COPY_AGAIN = "an upload or a write was probably cut short, so copy the file from its source again"
CRASHES = ("crashed", "timed_out")  # A file with one of these is tried again by `--recompute`.


@dataclass(frozen=True)
class Problem:
    """A fault or a gap in a file. An `error` means that data is missing, which makes a readable profile `partial`."""

    severity: Literal["error", "warning", "info"]
    code: str
    message: str


class RejectedError(Exception):
    """Nothing can be read from the file."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.problem = Problem("error", code, message)

    def __str__(self) -> str:
        return self.problem.message


class MistakenFormatError(RejectedError):
    """JSON has turned out to be PyTorch's, which its start did not show."""

    def __init__(self, *_: object) -> None:
        super().__init__("unsupported_format", "the file is a trace of PyTorch's profiler, not of TensorFlow or JAX")


def internal_error(doing: str, error: Exception) -> Problem:
    """The problem to record for an exception that no bad file should have caused."""
    if isinstance(error, MemoryError):
        return Problem("error", "out_of_memory", f"memory ran out while {doing}; use a larger machine")
    _log.debug("failed while %s", doing, exc_info=error)
    return Problem("error", "internal_error", f"{doing} failed, through no fault of the file: {error!r}")
