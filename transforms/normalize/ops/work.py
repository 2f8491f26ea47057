"""The floating-point work of any events, whether XLA or a framework ran them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.ops.costs import costs_by, has_flops
from podlake.transforms.normalize.timeline.stats import Sparse
from podlake.transforms.numeric.arrays import Array
from podlake.transforms.numeric.trees import NONE


class Work(NamedTuple):
    """Whether each event's FLOPs are known, and their sums by group; NaN for a group without any."""

    is_known: Array
    flops: Array
    flops_as_16bit: Array


def work_by(profile: Profile, events: Array, groups: Array, count: int) -> Work:
    """Sum the FLOPs of ascending `events` by group. `groups` gives each event a number below `count`."""
    xla = profile.costed
    if not xla.ops:
        return Work(np.zeros(len(events), bool), *[np.broadcast_to(np.nan, count)] * 2)
    of_xla = Sparse(events, groups).at(xla.events, NONE)
    first, costs = costs_by(xla, profile.devices, of_xla)
    group = of_xla[first]
    known = (group != NONE) & ~np.isnan(costs["flops"])
    has_any = np.bincount(group[known], minlength=count) > 0
    sums = (np.bincount(group[known], costs[name][known], count) for name in Work._fields[1:])
    is_known = Sparse(xla.events, has_flops(profile.timeline, xla)).at(events, False)
    return Work(is_known, *(np.where(has_any, each, np.nan) for each in sums))
