"""The ops of the host and its devices with their times and steps, worked out once for all the tools that sum them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.selections import device_ops, host_ops
from podlake.transforms.normalize.steps.event_steps import step_index
from podlake.transforms.normalize.timeline.durations import total_and_self
from podlake.transforms.numeric.arrays import Array, group, sum_by
from podlake.transforms.numeric.trees import NONE


class TimedOps(NamedTuple):
    """Ascending events, each with its total time, its time outside the others, and its step or `NONE`."""

    events: Array
    total_ps: Array
    self_ps: Array
    steps: Array


def on_host(profile: Profile) -> TimedOps:
    """The ops on the host's threads."""
    return profile.once(_on_host)


def on_devices(profile: Profile) -> TimedOps:
    """The work of all devices."""
    return profile.once(_on_devices)


def _on_host(profile: Profile) -> TimedOps:
    return _timed(profile, host_ops(profile))


def _on_devices(profile: Profile) -> TimedOps:
    return _timed(profile, device_ops(profile))


def _timed(profile: Profile, events: Array) -> TimedOps:
    if not len(events):
        return TimedOps(events, events, events, events)
    steps = step_index(profile, events).astype(np.int32, copy=False)
    return TimedOps(events, *total_and_self(profile.timeline, events), steps)


def step_sums(rows: Array, steps: Array, time: Array, count: int) -> dict[str, Array]:
    """The columns `in_steps_ps` and `step_squares` of `count` rows, given the row, step and time of some events."""
    width = int(steps.max(initial=NONE)) + 2
    if count * width <= 2 * len(rows):
        cell = rows * np.int64(width)
        cell += steps
        cell += 1
        by_step = sum_by(cell, time, count * width).reshape(count, width)[:, 1:]
        return {"in_steps_ps": by_step.sum(axis=1), "step_squares": np.square(by_step, dtype=np.float64).sum(axis=1)}
    cell, first = group(rows, steps)
    sums, row = sum_by(cell, time, len(first)) * (steps[first] != NONE), rows[first]
    return {"in_steps_ps": sum_by(row, sums, count), "step_squares": sum_by(row, sums.astype(np.float64) ** 2, count)}
