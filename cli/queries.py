"""Turns DuckDB's errors into one line, and lets Ctrl-C stop a query."""

from __future__ import annotations

import re
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

import duckdb

from podlake.lake import Lake, PodlakeError
from podlake.lake.log.damage import fault_of

_DATA_FILE = re.compile(r"data/\w+/(?:[0-9a-f]{16}/)?[0-9a-f]{16}\.parquet")
_UNDECODABLE = re.compile(r"(?i)parquet|thrift|TProtocol|zstd|decompress|corrupt|out of buffer|dictionary|encoding")
# What DuckDB puts before a message of podlake's own.
_OWN = re.compile(r"(?:[\w ]*Error: )+(?=.*(?:podlake verify --repair|a compaction has deleted))")


@contextmanager
def explained(lake: str | None = None) -> Iterator[None]:
    """Turn a DuckDB error in the block into a `PodlakeError` of one line, which tells of any damage to the lake."""
    try:
        yield
    except duckdb.Error as error:
        # What follows repeats the query with a caret beneath it, or is a Python traceback.
        message = " ".join(re.split(r"\n\s*(?:LINE \d+:|At:)", str(error))[0].split())
        if own := _OWN.match(message):
            message = message[own.end() :]
        elif not isinstance(error, duckdb.ParserException | duckdb.BinderException | duckdb.CatalogException):
            message = _with_damage(message, Lake.at(lake))
        raise PodlakeError(message) from error


@contextmanager
def stoppable(database: duckdb.DuckDBPyConnection) -> Iterator[None]:
    """Make Ctrl-C in the block stop DuckDB's other threads too. It would wait for them to finish their tasks."""
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return

    def stop(number: int, frame: FrameType | None) -> None:
        database.interrupt()
        handler(number, frame)

    signal.signal(signal.SIGINT, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def _with_damage(message: str, lake: Lake) -> str:
    """The message of a query that failed as it ran, reworded if a damaged file is, or may be, the cause."""
    if (named := _DATA_FILE.search(message)) and (fault := fault_of(lake, named[0])):
        return str(fault)
    if _UNDECODABLE.search(message):
        return f"{message.rstrip('.')}; if a file of the lake is damaged, `podlake verify` names it and its runs"
    return message
