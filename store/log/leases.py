"""A job holds a lease while it has files that no commit names yet.

A lease excludes nobody. It tells a clean-up what to spare, and tells an ingest that an earlier one may have died.

Host names and process ids repeat among containers, so neither identifies a holder. Instead the holder locks a
witness: an empty file in its temporary folder, named after the lease. The system drops the lock when the process ends.
"""

from __future__ import annotations

import fcntl
import hashlib
import json
import logging
import os
import re
import socket
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta

from podlake.lake.errors import StorageError
from podlake.lake.layout import Lake, new_id
from podlake.lake.storage.interface import File

# After this long, a job on another machine is taken to have died.
LONGEST_JOB = timedelta(days=7)

_log = logging.getLogger(__name__)


def lease_uri(lake: Lake, kind: str, job_id: str) -> str:
    """Where a job's lease is kept. `kind` is a lower-case word, such as "ingest"."""
    return lake.path(f"jobs/{kind}-{job_id}.lease")


def take(lake: Lake, uri: str) -> None:
    """Write a lease. Its content is only for a person who wonders whose it is."""
    with lake.storage.create(uri) as file:
        file.write(json.dumps({"machine": socket.gethostname(), "process": os.getpid()}).encode() + b"\n")


def release(lake: Lake, uri: str) -> None:
    """Delete a lease, and its witness if that is here. A failure of storage is only logged."""
    try:
        lake.storage.delete(uri)
    except StorageError as error:
        _log.warning("could not release %s", error)
    else:
        with suppress(OSError):
            os.unlink(_witness(uri))


@contextmanager
def held(lake: Lake, kind: str) -> Iterator[str]:
    """Hold a new lease while the block runs, and give its URI.

    This is a job's first write, so a lake that cannot be written fails before any work is done.
    """
    uri = lease_uri(lake, kind, f"{new_id():016x}")
    with ExitStack() as stack:
        try:
            fcntl.flock(stack.enter_context(open(_witness(uri), "xb")), fcntl.LOCK_EX)
        except OSError:  # Without a witness, the job counts as one on another machine.
            with suppress(OSError):
                os.unlink(_witness(uri))
        try:
            take(lake, uri)
            yield uri
        finally:
            release(lake, uri)


def listed(lake: Lake, kind: str = "[a-z]+") -> list[File]:
    """The leases in a lake, of one kind or by default of all."""
    return lake.storage.children(lake.path("jobs"), re.compile(rf"{kind}-[0-9a-f]+\.lease"))


def has_ended(lake: Lake, lease: File) -> bool:
    """Whether the job that holds a lease is known to have ended: its witness is here and free, or the lease is gone."""
    try:
        with open(_witness(lease.uri), "rb") as witness:
            fcntl.flock(witness, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError:
        return lake.storage.stat(lease.uri) is None
    return True


def _witness(uri: str) -> str:
    """The path of a lease's witness. The host's name is part of it, in case machines share the folder but no locks."""
    name = os.fsencode(f"{socket.gethostname()}/{uri.rpartition('/')[2]}")
    return os.path.join(tempfile.gettempdir(), f"podlake-{hashlib.sha256(name).hexdigest()[:24]}.lock")
