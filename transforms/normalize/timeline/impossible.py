"""Finds the events whose times cannot be true, such as a kernel of a month in a recording of a second.

Length alone proves nothing. An event is impossible if it lies far outside the time that the rest of its file covers.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from podlake.transforms.decode.problems import Problem
from podlake.transforms.normalize.timeline.device_clock import Times
from podlake.transforms.normalize.timeline.layout import Line
from podlake.transforms.numeric.arrays import Array

# Times are held within 26 days of the profile's start, so that no sum or difference of two overflows.
LIMIT_PS = 2**61

_SECOND = 10**12
_SAMPLE = 2**12


class Window(NamedTuple):
    """A stretch of time, in picoseconds."""

    first: int
    last: int

    def widened(self, margin: Margin) -> Window:
        """The window with a margin on either side."""
        extra = max(margin.least_ps, margin.times * (self.last - self.first))
        return Window(max(self.first - extra, 1 - LIMIT_PS), min(self.last + extra, LIMIT_PS - 1))

    def joined(self, times: Array) -> Window:
        """The window that also holds some times."""
        return Window(int(times.min(initial=self.first)), int(times.max(initial=self.last)))

    def holds(self, times: Array) -> Array:
        """Whether each time is in the window."""
        return (times >= self.first) & (times <= self.last)


class Margin(NamedTuple):
    """How far outside a window an event may lie: so many times the window's length, but at least `least_ps`."""

    least_ps: int
    times: int


# The wide margin spares a wait of half an hour, and catches microseconds that wrapped at 2^31.
# The narrow one applies only with further evidence: the recorder's own start and stop, or a stream's next kernel.
_WIDE, _NARROW = Margin(2000 * _SECOND, 10), Margin(2 * _SECOND, 1)


class Impossible(NamedTuple):
    """The events whose start cannot be true, and the others whose duration cannot."""

    starts: Array
    durations: Array


def find_impossible(times: Times, lines: Sequence[Line], stated: Sequence[Window]) -> Impossible:
    """The impossible events of a file. `stated` is when its recorder says that it ran, if it does."""
    start, duration, is_aggregate = times
    is_stray = (start <= -LIMIT_PS) | (start >= LIMIT_PS)
    is_endless = (duration < 0) | (duration >= LIMIT_PS)
    is_timed = ~(is_stray | is_aggregate)
    if is_timed.any():
        end = np.where(is_endless | is_stray, 0, duration)
        end += start
        core = _bulk(start, is_timed)
        witnesses = [each for each in stated if each.first <= core.last and core.first <= each.last]
        core = core.joined(np.array(witnesses, np.int64))
        wide = _grown(core.joined(np.array(_bulk(end, is_timed))), start, end, is_timed, _WIDE)
        narrow = _grown(core, start, end, is_timed, _NARROW) if witnesses else wide
        is_stray |= is_timed & ~wide.widened(_WIDE).holds(start)
        is_endless |= is_timed & (end > wide.widened(_WIDE).last)
        near = narrow.widened(_NARROW)
        if start.min() < near.first or end.max() > near.last:
            for line in lines:
                rows = line.events
                is_near = is_timed[rows] & near.holds(start[rows])
                is_late = is_near & (end[rows] > near.last)
                if witnesses and is_near.any():  # A line that is all elsewhere has a clock of its own.
                    is_stray[rows] |= is_timed[rows] & ~is_near
                    is_endless[rows] |= is_late
                elif line.role == "stream" and is_late.any():
                    is_endless[rows] |= is_late & (start[rows] < start[rows][is_near].max())
    return Impossible(np.flatnonzero(is_stray), np.flatnonzero(is_endless & ~is_stray))


def _bulk(times: Array, counts: Array) -> Window:
    """The window that holds the middle 90% of the times that the mask `counts` selects.

    A small sample is trimmed more.
    """
    step = np.count_nonzero(counts) // _SAMPLE + 1
    sample = np.sort((times if counts.all() else times[counts])[::step])
    outer = max(min((len(sample) + 1) // 4, 8), len(sample) // 20)
    return Window(int(sample[outer]), int(sample[-1 - outer]))


def _grown(window: Window, start: Array, end: Array, is_timed: Array, margin: Margin) -> Window:
    """Widen a window until no further event starts within its margin, or right after one of its events ends."""
    whole = Window(int(start.min()), int(start.max()))
    if window.widened(margin).holds(np.array(whole)).all() and is_timed.all():
        return window.joined(np.array(whole))
    outside = np.sort(start[is_timed & ~window.holds(start)])
    while len(outside):
        reached = outside[window.widened(margin).holds(outside)]
        if not len(reached):
            ends = end[is_timed & window.holds(start) & (end > window.last) & (end <= outside[-1])]
            following = outside[np.searchsorted(outside, ends)]
            if not len(reached := following[following - ends < _SECOND]):
                break
        window = window.joined(reached)
        outside = outside[~window.holds(outside)]
    return window


def problems_of(found: Impossible, times: Times, name_of: Callable[[int], str]) -> Iterator[Problem]:
    """A problem for each way in which some events are impossible, which names the first of them."""
    is_negative = times.duration[found.durations] < 0
    for code, fault, events in (
        ("negative_duration", "a negative duration", found.durations[is_negative]),
        ("time_out_of_range", "a duration far beyond the recording", found.durations[~is_negative]),
        ("time_out_of_range", "a start far outside the recording", found.starts),
    ):
        if len(events):
            which = "1 event has" if len(events) == 1 else f"{len(events):,} events have"
            message = f"{which} {fault}, such as {name_of(int(events[0]))[:80]!r}; such an event's time counts nowhere"
            yield Problem("warning", code, message)
