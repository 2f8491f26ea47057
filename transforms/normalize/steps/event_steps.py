"""Gives the step of any events, for a table's columns."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from podlake.transforms.normalize import Profile
from podlake.transforms.numeric.arrays import Array, null_if_negative, to_arrow
from podlake.transforms.numeric.intervals import containing
from podlake.transforms.numeric.trees import NONE


def step_index(profile: Profile, events: Array) -> Array:
    """Each event's step, or `NONE`. An event that no link ties to a step takes the one in which it starts."""
    steps = profile.steps
    step: Array = steps.of_event[events]
    if steps.spans and steps.spans[0].is_sequential and len(loose := np.flatnonzero(step == NONE)):
        spans = steps.spans[0]
        holder = containing(spans.start, spans.end, profile.timeline.start[events[loose]])
        step[loose] = np.append(spans.steps, NONE)[holder]
    return step


def step_columns(profile: Profile, events: Array) -> dict[str, pa.Array]:
    """The columns `step` and `step_index` of some events."""
    step = step_index(profile, events)
    numbers = np.append(profile.steps.numbers, 0)[step]
    return {"step": to_arrow(numbers, step != NONE), "step_index": null_if_negative(step)}
