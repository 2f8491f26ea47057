"""Finds an optimizer that runs on the CPU beside a device, and its copies of gradients and weights.

ZeRO-Offload and FSDP's `CPUOffload` copy gradients to the host during or after the backward pass, and update there.
ZeRO copies the weights back right after that, and FSDP when a layer needs them.
"""

from __future__ import annotations

import numpy as np

from podlake.transforms.normalize.devices.gpu_details import copied_bytes, details_of
from podlake.transforms.normalize.frameworks.pytorch.events import around, kernel_launches
from podlake.transforms.normalize.links import Links
from podlake.transforms.normalize.ops.offload import Offload
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric import trees
from podlake.transforms.numeric.arrays import Array, group, joined, to_numpy
from podlake.transforms.numeric.intervals import containing, overlap
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.vocabulary import gpu, pytorch
from podlake.transforms.vocabulary.activities import COMPUTE, Activity
from podlake.transforms.vocabulary.thresholds import PYTHON_PAUSE_PS

_SCALAR_BYTES = 256  # A copy up to this size is a loss or a norm.
_BULK_BYTES = 2**20  # Copies from this size on are seldom equal by chance.
_NEVER = np.iinfo(np.int64).max


def find_offload(timeline: Timeline, links: Links, activity: Array, loaders: Array) -> Offload | None:
    """The work of an optimizer on the CPU, or None if the job has no device or no such optimizer."""
    launches, work = links.of_kind("gpu_launch")
    if not len(work) or not len(marks := timeline.named(pytorch.OPTIMIZER_STEP)):
        return None
    launched = np.sort(timeline.start[np.append(launches[np.isin(activity[work], COMPUTE)], kernel_launches(timeline))])
    is_copy = np.isin(activity[work], (Activity.COPY_IN, Activity.COPY_OUT))
    launches, work = launches[is_copy], work[is_copy]
    size = to_numpy(copied_bytes(details_of(timeline, "memcpy_details", work)).fill_null(NONE))
    is_out = activity[work] == Activity.COPY_OUT
    has_bulk = bool((is_out & (size >= _BULK_BYTES)).any())
    updates, began = _cpu_updates(timeline, activity, marks, launched, has_bulk)
    if not len(updates):
        return None

    is_free = links.spread(np.append(loaders, timeline.named(pytorch.SAVING)), 0)[work] == NONE
    is_free &= (size == NONE) | (size > _SCALAR_BYTES)
    at, ended = timeline.start[launches], timeline.end[updates]
    is_gradient = is_free & is_out & (containing(_backward_starts(timeline, ended), ended, at) != NONE)
    is_weight = is_free & ~is_out
    is_gathered = links.spread(timeline.named(pytorch.GATHERING_WEIGHTS), 0)[work] != NONE
    if (is_weight & is_gathered).any():
        is_weight &= is_gathered
    else:
        follows = containing(began, _next_turns(timeline, loaders, ended), at) != NONE
        is_weight &= follows | np.isin(size, size[is_gradient & (size >= _BULK_BYTES)])

    # The host also clips, scales and casts around the update, and a copy from pageable memory keeps it busy.
    ops = np.flatnonzero(activity == Activity.HOST_OP)
    until = np.minimum(_following(launched, ended), _next_turns(timeline, loaders, ended))
    since = _preceding(_backward_ends(timeline), began, _preceding(launched, began, began))
    ops = ops[containing(since, until, timeline.start[ops]) != NONE]
    copying = launches[is_gradient | is_weight]
    outer = around(timeline, timeline.outermost(timeline.named(pytorch.ATEN_OP)))[copying]
    calls = np.union1d(ops, np.where(outer == NONE, copying, outer))
    served = updates[np.minimum(np.searchsorted(ended, timeline.start[calls]), len(updates) - 1)]
    times = np.append(began, timeline.start[calls]), np.append(ended, timeline.end[calls])
    return Offload(work[is_gradient | is_weight], *times, np.append(updates, served))


def _cpu_updates(
    timeline: Timeline, activity: Array, marks: Array, launched: Array, has_bulk: bool
) -> tuple[Array, Array]:
    """The updates that run on the CPU, in order, and when each begins to. `launched` are the times of kernel launches.

    An update can launch kernels first, as it does for a closure. It is on the CPU if what follows is long and its name
    says so, or ops compute for most of it, or it launches nothing while much is copied to the host. An optimizer counts
    if that holds for most of its time.
    """
    marks = timeline.by_start(marks[~np.isin(np.arange(len(marks)), trees.nearest_above(timeline.parent, marks))])
    start, end = timeline.start[marks], timeline.end[marks]
    is_named = timeline.host_kinds(pytorch.CPU_OPTIMIZER_STEP)[timeline.kind[marks]]
    # One that says it is on the CPU may launch kernels throughout, to cast the weights that it sends.
    before = np.where(is_named, _preceding(_backward_ends(timeline), end, start), _preceding(launched, end, start))
    began = np.maximum(before, start)
    waits, ops = timeline.named(gpu.SYNCHRONIZE), np.flatnonzero(activity == Activity.HOST_OP)
    waits = waits[np.isin(timeline.line_of(waits), timeline.line_of(marks))]
    waiting, computing = (overlap((began, end), (timeline.start[each], timeline.end[each])) for each in (waits, ops))
    busy = end - began - waiting
    fits = (busy > PYTHON_PAUSE_PS) & (is_named | (2 * computing > busy) | (has_bulk & (began == start)))
    optimizer = group(timeline.name_codes(marks))[0]
    # A recording can end before an update's first launch, so one update among others proves nothing.
    share = np.bincount(optimizer, fits | (began == start)) / np.bincount(optimizer)
    kept = ((share > 0.5) & (np.bincount(optimizer, fits) > 0))[optimizer]
    return marks[kept], began[kept]


def _backward_ends(timeline: Timeline) -> Array:
    """When the nodes of the backward passes end, in order."""
    return np.sort(timeline.end[timeline.named(pytorch.BACKWARD_OP)])


def _backward_starts(timeline: Timeline, ended: Array) -> Array:
    """For each update, when the backward pass before it began; if none was recorded, when the update before ended."""
    previous = np.append(0, ended[:-1])
    first = _following(np.sort(timeline.start[timeline.named(pytorch.BACKWARD_OP)]), previous)
    return np.where(first < ended, first, previous)


def _next_turns(timeline: Timeline, loaders: Array, ended: Array) -> Array:
    """For each update, when the loop moves on to the next batch: by a step's mark, a loader or the forward pass."""
    marks = timeline.named(pytorch.NUMBERED_STEP)
    signs = np.append(loaders, timeline.named(pytorch.MATRIX_TYPE | pytorch.COMPILED_REGION))
    return _following(np.sort(joined([timeline.start[signs], timeline.end[marks]])), ended)


def _following(times: Array, instants: Array) -> Array:
    """For each instant, the first of some sorted times from then on; `_NEVER` if there is none."""
    return np.append(times, _NEVER).take(np.searchsorted(times, instants))


def _preceding(times: Array, instants: Array, default: Array) -> Array:
    """For each instant, the last of some sorted times before it, or else its `default`."""
    count = np.searchsorted(times, instants)
    return np.where(count > 0, np.append(0, times)[count], default)
