"""All that touches the run's folder, on threads of its own: it writes recordings, and passes requests among ranks.

A rank asks for a recording by writing its start into a small file there. Each rank follows what it last read in that
file, the writer too, so they agree even if several have asked at once. The job's own collectives are never used.
"""

from __future__ import annotations

import json
import threading
import time
from collections.abc import Callable
from pathlib import Path

from podlake_recorder.destinations import destination
from podlake_recorder.guard import Guard

REQUEST = ".podlake-request"

_MOST_UNDER_WAY = 3


class Courier:
    """Carries files to and from a run's folder.

    Attributes:
        requested: The start of the recording that was last asked for in this job; 0 if none was.
    """

    def __init__(self, to: str, poll_s: float, guard: Guard) -> None:
        self.poll_s, self.requested = poll_s, 0
        self._destination, self._guard, self._failed = destination(to), guard, f"{to} cannot be used"
        self._began, self._is_closed = time.time(), threading.Event()
        self._under_way: list[threading.Thread] = []

    def deliver(self, name: str, finish: Callable[[], Path], discard: Callable[[], None]) -> None:
        """Write the file that `finish` makes under a name, and then call `discard`."""

        def work() -> None:
            with self._guard.against(self._failed):
                try:
                    self._destination.put(name, finish())
                finally:
                    discard()

        if not self._begin(work):
            discard()

    def announce(self, start: int) -> None:
        """Ask all ranks for a recording."""

        def work() -> None:
            with self._guard.against(self._failed):
                self._destination.write(REQUEST, json.dumps({"start": start, "asked_at": time.time()}).encode())

        self._begin(work)

    def listen(self) -> None:
        """Keep `requested` up to date from now on."""
        threading.Thread(target=self._listen, name="podlake-recorder", daemon=True).start()

    def stop_listening(self) -> None:
        """End what `listen` began."""
        self._is_closed.set()

    def wait(self, timeout_s: float) -> None:
        """Wait a while for what is being written."""
        deadline = time.monotonic() + timeout_s
        for thread in self._under_way:
            thread.join(max(deadline - time.monotonic(), 0))
        if any(thread.is_alive() for thread in self._under_way):
            self._guard.warn(self._failed, f"a recording was not written within {timeout_s:g} s")

    def _begin(self, work: Callable[[], None]) -> bool:
        """Start some work, unless so much is stuck that more would only fill the disk."""
        self._under_way = [thread for thread in self._under_way if thread.is_alive()]
        if len(self._under_way) >= _MOST_UNDER_WAY:
            self._guard.warn(self._failed, "earlier recordings are still being written")
            return False
        thread = threading.Thread(target=work, name="podlake-recorder", daemon=True)
        thread.start()
        self._under_way.append(thread)
        return True

    def _listen(self) -> None:
        while not self._is_closed.wait(self.poll_s):
            with self._guard.against(self._failed):
                asked = json.loads(self._destination.read(REQUEST) or "{}")
                if asked.get("asked_at", 0) > self._began:  # An earlier job's steps were counted from elsewhere.
                    self.requested = int(asked["start"])
