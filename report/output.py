"""Where reports, traces and exports are written: on disk or in GCS."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from typing import BinaryIO

from podlake.lake.storage.interface import REQUESTS, File
from podlake.lake.storage.locations import storage_for

Write = Callable[[str, str], None]

_ANY_NAME = re.compile(".*")


def create(uri: str) -> AbstractContextManager[BinaryIO]:
    """Write a file that takes the place of the old one when the block ends, and not at all if it fails."""
    return storage_for(uri).create(uri, replace=True)


@contextmanager
def text_files(folder: str, parts: Sequence[str]) -> Iterator[Write]:
    """Gives a function that writes a named text, unless the folder has it already.

    `parts` are the files and folders in it that the names start with. A bucket is slow for each file, so it is
    listed, and several files are written at once.
    """
    storage = storage_for(folder)
    held: dict[str, File] = {}
    for uri in (f"{folder}/{part}" for part in parts):
        file = storage.stat(uri)
        held |= {uri: file} if file else {each.uri: each for each in storage.walk(uri, _ANY_NAME)}
    pending: deque[Future[None]] = deque()

    def save(name: str, text: str) -> None:
        uri, content = f"{folder}/{name}", text.encode()
        if uri not in held or not storage.holds(held[uri], content):
            with create(uri) as file:
                file.write(content)

    def write(name: str, text: str) -> None:
        pending.append(pool.submit(save, name, text))
        if len(pending) > 2 * REQUESTS:
            pending.popleft().result()

    with ThreadPoolExecutor(REQUESTS) as pool:
        yield write
    for each in pending:
        each.result()
