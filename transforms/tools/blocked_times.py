"""Measures how long each collective keeps its device waiting: the idle time that ends when the collective does."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.timeline.layout import Plane
from podlake.transforms.numeric.arrays import Array, expand_ranges
from podlake.transforms.numeric.intervals import Stretches, united
from podlake.transforms.numeric.ranking import best_of_each
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.vocabulary.thresholds import KERNEL_GAP_PS, PYTHON_PAUSE_PS

_READY_PS = 3 * 10**6  # A TPU's done that takes less than this found its transfer finished.
_HEAD_START_PS = 5 * 10**8  # The next kernel can be recorded as starting this long before the collective ends.
_HOST_WEIGHT = 4  # A host counts as waiting while it computes for under a quarter of the time.
_LOOK_BACK = 256


class CollectiveTimes(NamedTuple):
    """The times of one device's collectives."""

    start: Array
    done: Array  # The start of the op that ends it.
    held: Array  # When its thread asked for the result, where that is recorded; or else `start`.
    end: Array


def blocked_times(profile: Profile, plane: Plane, calls: CollectiveTimes, work: Array) -> Array:
    """Returns the picoseconds for which each collective blocks the device. `work` are the events that compute on it."""
    timeline = profile.timeline
    if plane.side == "tpu":
        blocked = _on_tpu(calls.start, calls.done, calls.end)
    else:
        if plane.side == "host" and len(in_steps := work[profile.steps.of_event[work] != NONE]):
            work = in_steps  # A loader's threads compute too.
        rule = _on_host if plane.side == "host" else _on_gpu
        blocked = rule(calls.start, calls.end, united(timeline.start[work], timeline.end[work]))
    return np.where(calls.held > calls.start, _in_wait(calls.held, calls.end), blocked)


def _on_tpu(start: Array, done: Array, end: Array) -> Array:
    """Blocked time on a TPU: the length of the op that ends the collective, which starts at `done`.

    A very short one did not wait.
    """
    return np.where((done != start) & (end - done < _READY_PS), 0, end - np.maximum(done, start))


def _in_wait(held: Array, end: Array) -> Array:
    """Blocked time of a thread that asks for the result at `held`.

    A wait as short as Python's own pauses counts as none.
    """
    return np.where(end - held < PYTHON_PAUSE_PS, 0, end - held)


def _on_gpu(start: Array, end: Array, working: Stretches) -> Array:
    """Blocked time on a GPU: from the last kernel to the collective's end; 0 if it merely ends in a brief gap between
    kernels.
    """
    following = np.searchsorted(working.start, end - np.minimum(_HEAD_START_PS, (end - start) // 3))
    stopped = np.append(np.iinfo(np.int64).min // 2, working.end)[following]
    resumed = np.append(working.start, np.iinfo(np.int64).max // 2)[following]
    is_beside = (stopped > start) & (resumed - stopped < np.minimum(KERNEL_GAP_PS, (end - start) // 2))
    return np.where(is_beside, 0, end - np.clip(stopped, start, end))


def _on_host(start: Array, end: Array, working: Stretches) -> Array:
    """Blocked time on a host: the final stretch of the collective in which the host is mostly idle.

    It need not be wholly idle, since a collective runs small ops of its own and its event can close late.
    """
    if not len(working.start):
        return end - start
    lengths = working.end - working.start
    worked = np.cumsum(lengths)

    def score(instants: Array) -> Array:
        """Rises while the host is idle, and falls faster while it works."""
        last = np.maximum(np.searchsorted(working.start, instants, side="right") - 1, 0)
        done = worked[last] - np.clip(working.end[last] - instants, 0, lengths[last])
        scores: Array = instants.astype(np.float64) - _HOST_WEIGHT * done.astype(np.float64)
        return scores

    stop = np.searchsorted(working.end, end, side="right")
    first = np.maximum(np.searchsorted(working.end, start), stop - _LOOK_BACK)
    call, stretch = expand_ranges(first, np.maximum(stop - first, 0))
    calls = np.arange(len(start))
    call, since = np.concatenate([calls, call, calls]), np.concatenate([start, working.end[stretch], end])
    blocked: Array = end - since[best_of_each(call, score(since))]
    return blocked
