"""`Layer`: time that a phase claims."""

from __future__ import annotations

from typing import Literal, NamedTuple

import numpy as np

from podlake.transforms.normalize import Profile
from podlake.transforms.numeric.arrays import Array
from podlake.transforms.numeric.intervals import Stretches, united
from podlake.transforms.vocabulary.phases import Phase

Delay = Literal["pause", "gap", "side_ops"]


class Layer(NamedTuple):
    """Time that a phase claims.

    Attributes:
        events: The event to blame for each stretch, if any is to blame.
        delay: How the host is held up in it, for the table `loop_delays`.
    """

    phase: Phase
    time: Stretches
    events: Array | None = None
    is_on_device: bool = False
    is_own_work: bool = False
    delay: Delay | None = None


def covered(profile: Profile, events: Array) -> Stretches:
    """The time in which any of some events runs."""
    return united(profile.timeline.start[events], profile.timeline.end[events])


def blamed(phase: Phase, start: Array, end: Array, events: Array) -> Layer:
    """Build a layer from intervals and the event to blame for each.

    Where two overlap, the earlier one gets the shared time.
    """
    order = np.argsort(start, kind="stable")
    reach = np.maximum.accumulate(end[order])
    since = np.maximum(start[order], np.append(np.iinfo(np.int64).min, reach)[:-1])
    kept = reach > since
    return Layer(phase, Stretches(since[kept], reach[kept]), events[order][kept])
