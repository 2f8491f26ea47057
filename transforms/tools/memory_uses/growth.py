"""Finds memory that grows from step to step."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from podlake.transforms.numeric.arrays import Array, extremes, sum_by
from podlake.transforms.numeric.trees import NONE

_LEAST_STEPS = 4
_MOST_STEPS = 0.8  # The share of the steps in which it must grow.


class Growth(NamedTuple):
    """The bytes that a step adds, and the positions of the allocations that those steps left behind."""

    per_step: int
    left: Array


def find_growth(step: Array, in_use: Array, unfreed: Array) -> Growth | None:
    """The growth of one allocator, given each event's step, the bytes in use after it, and those that it never frees.

    The least in use must rise in most steps, by what the step before left. The first step sets things up, so it is left
    out. None with too few steps to tell.
    """
    steps, place = np.unique(step, return_inverse=True)
    counted = np.flatnonzero(steps != NONE)[1:]
    if len(counted) + 1 < _LEAST_STEPS:
        return None
    floor, left = extremes(place, in_use, len(steps))[0][counted], sum_by(place, unfreed, len(steps))[counted]
    added = np.minimum(np.diff(floor), np.maximum(left[:-1], left[1:]))
    if (added > 0).mean() < _MOST_STEPS:
        return Growth(0, counted[:0])
    return Growth(int(np.median(added)), np.flatnonzero((unfreed > 0) & np.isin(place, counted[:-1])))
