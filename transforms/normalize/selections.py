"""Picks the events of a profile that play some part: ops, device work, the main loop."""

from __future__ import annotations

import numpy as np

from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.calls.dispatches import function_calls
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.normalize.timeline.layout import Plane, Role
from podlake.transforms.numeric.arrays import Array, rows_of
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.vocabulary import tpu
from podlake.transforms.vocabulary.activities import Activity


def device_work(timeline: Timeline, plane: Plane) -> Array:
    """A GPU's kernels and copies, or a TPU core's ops."""
    return timeline.on(_work_role(plane), [plane])


def _work_role(plane: Plane) -> Role:
    return "stream" if plane.side == "gpu" else "ops"


def device_ops(profile: Profile) -> Array:
    """The work of all devices. A SparseCore's lies within the TensorCore op that offloaded it, and is left out."""
    planes = (device.plane for device in profile.devices if not device.plane.is_sparse_core)
    events = rows_of(line.events for plane in planes for line in plane.lines if line.role == _work_role(plane))
    return profile.xla.events if np.array_equal(events, profile.xla.events) else events  # That spares a copy.


def host_ops(profile: Profile) -> Array:
    """The events on host threads that are ops."""
    is_op = np.zeros(len(profile.timeline), bool)
    for rows in profile.timeline.threads:
        np.not_equal(profile.ops.op[rows], NONE, out=is_op[rows])
    return np.flatnonzero(is_op)


def driving_events(profile: Profile) -> Array:
    """The events of the threads that run the user's loop: those with its markers, its calls or its launches."""
    timeline, signs = profile.timeline, profile.steps.markers
    if not len(signs):
        signs = function_calls(timeline)
    if not len(signs):
        signs = np.append(np.flatnonzero(profile.activity == Activity.LAUNCH), timeline.named(tpu.ENQUEUE_PROGRAM))
    return timeline.timed(rows_of(timeline.lines[line].events for line in np.unique(timeline.line_of(signs))))
