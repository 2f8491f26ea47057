"""Which steps and ranks are recorded. It depends only on numbers that all ranks share, so they agree unasked."""

from __future__ import annotations

import math
import re
from collections import deque
from collections.abc import Collection

TIMED_BLOCKS = 3  # Before each recording, so many stretches of its length are timed without the profiler.

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


class Schedule:
    """The starts of a job's recordings. A start is the number of steps that have ended before it.

    Attributes:
        lead: The steps before a start in which a recording is prepared: those that are timed, and one to warm up.
        every_s: The time after which rank 0 asks for a recording; infinite if it never does.
        requested: The start that was last asked for.
        skipped: A start whose recording has failed, and is not tried again.
    """

    def __init__(self, first: int | None, every: int | str | None, steps: int) -> None:
        if steps < 2 or (first is not None and first < 2):
            raise ValueError("steps and first must be at least 2")
        self.steps, self.lead, self.every_s = steps, TIMED_BLOCKS * steps + 1, math.inf
        self.requested = self.skipped = 0
        self._period = every if isinstance(every, int) else None
        self._first = self._period if first is None else first
        if self._period is not None and self._period < steps + 2:
            raise ValueError(f"every must be at least {steps + 2} steps")
        if every is not None and self._period is None:
            if not (found := re.fullmatch(r"(\d+(?:\.\d+)?)([smhd])", str(every))):
                raise ValueError(f"every must be a number of steps or a time such as '30m' or '1h', not {every!r}")
            self.every_s = float(found[1]) * _SECONDS[found[2]]

    def start_after(self, count: int) -> int | None:
        """The next start after so many steps. A request that would meet a regular recording gives way to that."""
        count = max(count, self.skipped)
        regular, wanted = self._regular_after(count), self.requested
        if wanted <= count or (regular is not None and regular < wanted):
            return regular
        near = self._regular_after(wanted - self.steps - 2)
        return regular if near is not None and near < wanted + self.steps + 2 else wanted

    def _regular_after(self, count: int) -> int | None:
        if self._first is None or count < self._first:
            return self._first
        return count + self._period - (count - self._first) % self._period if self._period else None


def is_chosen(ranks: int | Collection[int] | None, rank: int, world_size: int) -> bool:
    """Whether a rank records: all do, those listed, or so many, spread evenly from rank 0."""
    if isinstance(ranks, int):
        return rank in {place * world_size // ranks for place in range(min(ranks, world_size))} or ranks >= world_size
    return ranks is None or rank in ranks


class Pace:
    """The job's own clock, read at the end of each step."""

    def __init__(self) -> None:
        self._recent: deque[float] = deque(maxlen=65)
        self._restart_at = 0
        self._since: tuple[int, float] | None = None

    def tick(self, count: int, now: float) -> None:
        """Note the time at which a step has ended."""
        self._recent.append(now)
        if count == self._restart_at:
            self._since = (count, now)

    def restart(self, count: int) -> None:
        """Let the long run begin anew at the end of a coming step."""
        self._restart_at, self._since = count, None

    def long_run(self, until: tuple[int, float]) -> dict[str, object]:
        """The notes on all steps from the last recording to a step and its time; none before the second recording."""
        if self._since is None or (steps := until[0] - self._since[0]) < 1:
            return {}
        return {"long_run_steps": steps, "long_run_step_ms": 1e3 * (until[1] - self._since[1]) / steps}

    def steps_in(self, seconds: float) -> int:
        """How many steps may pass in some time. It goes by the quicker half of the last ones, as one may stall."""
        times, middle = self._recent, len(self._recent) // 2
        if middle < 1:
            return 0
        half_s = min(times[middle] - times[0], times[-1] - times[-1 - middle])
        return math.ceil(seconds * middle / max(half_s, 1e-6))
