"""Takes the filling of a device's queue out of the first step.

A host that prepares for 10 ms and then launches 7 ms of work ends a step every 10 ms, since that work runs while it
prepares the next. But if the recording starts with an empty queue, the first step ends after 17.
"""

from __future__ import annotations

import numpy as np

from podlake.transforms.normalize.steps.host_steps import HostSteps
from podlake.transforms.numeric.arrays import Array
from podlake.transforms.numeric.intervals import Stretches, overlap
from podlake.transforms.vocabulary.thresholds import NOTABLE_STEP_SHARE


def after_filling(host: HostSteps, steps: Stretches, work: Stretches) -> tuple[int, bool]:
    """When the first step would have started behind one like it, and whether its length is then that of a step.

    It never starts after its first work. If the device runs dry again later in it, only for want of a queue, it stays
    too long. `steps` are the whole steps until their work has ended, and `work` is that work.
    """
    start, count = int(steps.start[0]), len(steps.start)
    begun = (host.start if host.dispatched is None else host.dispatched)[:count]
    overhang: Array = steps.end[:-1] - begun[1:]
    is_queued = (overhang > 0) & (host.end[: count - 1] <= host.start[1:count])
    # A loop that ever lets the queue run empty pays for filling it, and an earlier step's work shows that it was full.
    if count < 2 or not len(work.start) or not is_queued.all() or start > begun[0]:
        return start, True
    filled = min(int(begun[0] + overhang[0]), int(steps.end[0]))
    start = max(start, min(filled, int(work.start.min())))
    dry = filled - start - int(overlap((np.array([start]), np.array([max(filled, start)])), work)[0])
    usual = np.median(np.diff(steps.end))
    excess = steps.end[0] - start - usual
    return start, not NOTABLE_STEP_SHARE * usual < excess <= 2 * dry
