"""Picks the events of a profile that play some part: ops, device work, the main loop."""

from __future__ import annotations

import numpy as np

from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.dispatches import function_calls
from podlake.transforms.normalize.layout import Plane
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric.arrays import Array, joined, rows_of
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.vocabulary import tpu
from podlake.transforms.vocabulary.activities import Activity


def device_work(timeline: Timeline, plane: Plane) -> Array:
    """A GPU's kernels and copies, or a TPU core's ops."""
    return timeline.on("stream" if plane.side == "gpu" else "ops", [plane])


def device_ops(profile: Profile) -> Array:
    """The work of all devices. A SparseCore's lies within the TensorCore op that offloaded it, and is left out."""
    planes = (device.plane for device in profile.devices if not device.plane.is_sparse_core)
    return joined([device_work(profile.timeline, plane) for plane in planes])


def host_ops(profile: Profile) -> Array:
    """The events on host threads that are ops."""
    return joined([np.flatnonzero(profile.ops.op[rows] != NONE) + rows.start for rows in profile.timeline.threads])


def driving_events(profile: Profile) -> Array:
    """The events of the threads that run the user's loop: those with its markers, its calls or its launches."""
    timeline, signs = profile.timeline, profile.steps.markers
    if not len(signs):
        signs = function_calls(timeline)
    if not len(signs):
        signs = np.append(np.flatnonzero(profile.activity == Activity.LAUNCH), timeline.named(tpu.ENQUEUE_PROGRAM))
    return timeline.timed(rows_of(timeline.lines[line].events for line in np.unique(timeline.line_of(signs))))
