"""Picks the ops, launches and threads of a PyTorch trace."""

from __future__ import annotations

import numpy as np

from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric import trees
from podlake.transforms.numeric.arrays import Array
from podlake.transforms.vocabulary import gpu, pytorch, serving

_NO_OP = pytorch.OWN_ANNOTATION | pytorch.COMPILATION | pytorch.COLLECTIVE_DESCRIPTION


def op_kinds(timeline: Timeline) -> Array:
    """A mask of the kinds that are ops. A backend's record of a collective is one, though it is an annotation."""
    is_op = timeline.in_category(pytorch.OP_CATEGORY) & ~timeline.host_kinds(_NO_OP)
    mask: Array = is_op | timeline.host_kinds(pytorch.COLLECTIVE_LAUNCH | pytorch.HOST_COLLECTIVE)
    if len(records := _bare_records(timeline)):  # Unless an annotation of the user's has the same name.
        is_bare = np.bincount(timeline.kind[records], minlength=len(mask)) > 0
        is_bare[timeline.kind[np.setdiff1d(timeline.of_kinds(is_bare), records)]] = False
        mask |= is_bare
    return mask


def launch_records(timeline: Timeline) -> Array:
    """A backend's records of the collectives that it launches on a device, ascending."""
    return np.union1d(timeline.named(pytorch.COLLECTIVE_LAUNCH), _bare_records(timeline))


def _bare_records(timeline: Timeline) -> Array:
    """The records that lack a backend's prefix, as `nccl2` writes them: annotations right within a description."""
    if not len(descriptions := timeline.named(pytorch.COLLECTIVE_DESCRIPTION)):
        return descriptions
    is_annotation = timeline.in_category(pytorch.ANNOTATION_CATEGORY) & timeline.host_kinds(pytorch.BARE_LAUNCH)
    annotations = timeline.timed(timeline.of_kinds(is_annotation))
    records: Array = annotations[np.isin(timeline.parent[annotations], descriptions)]
    return records


def around(timeline: Timeline, events: Array) -> Array:
    """For every event, the innermost of some `events` that it is or lies in on its own line, or `NONE`."""
    return trees.inherit(timeline.parent, timeline.parent, events, events)


def within(timeline: Timeline, events: Array) -> Array:
    """A mask of some events and of all that lies in them."""
    mask: Array = around(timeline, events) != trees.NONE
    return mask


def kernel_launches(timeline: Timeline) -> Array:
    """The driver's calls that start kernels."""
    return timeline.of_kinds(timeline.in_category(pytorch.DRIVER_CATEGORY) & timeline.host_kinds(gpu.LAUNCH))


def main_line(timeline: Timeline, ops: Array) -> int | None:
    """The thread that runs the loop: the one with its marks, or else with the most of some ops or of the launches."""
    marks = (pytorch.NUMBERED_STEP | serving.ENGINE_MARK, pytorch.OPTIMIZER_STEP)
    for signs in (*map(timeline.named, marks), ops, kernel_launches(timeline)):
        if len(signs):
            return int(np.bincount(timeline.line_of(signs)).argmax())
    return None


def working_lines(timeline: Timeline, main: int) -> Array:
    """The threads that work for the loop: its own, autograd's, and any that launches kernels."""
    signs = np.append(timeline.named(pytorch.BACKWARD_OP), kernel_launches(timeline))
    return np.union1d(np.flatnonzero(np.bincount(timeline.line_of(signs))), main)
