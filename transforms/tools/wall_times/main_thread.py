"""What the loop's thread does at each instant, and when it is held up: by a rare pause, or by untraced code."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from podlake.transforms.normalize import Profile
from podlake.transforms.numeric import trees
from podlake.transforms.numeric.arrays import Array, group
from podlake.transforms.numeric.intervals import Stretches, intersect
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.tools.wall_times.layer import Layer, blamed
from podlake.transforms.vocabulary import gpu, phases, python, pytorch, tensorflow
from podlake.transforms.vocabulary.activities import Activity
from podlake.transforms.vocabulary.phases import Phase
from podlake.transforms.vocabulary.thresholds import OCCASIONAL_SHARE, PYTHON_PAUSE_PS

_LONG_PAUSE_PS = 3 * PYTHON_PAUSE_PS
_RARE = 20  # A pause is this many times longer than its function usually takes.


class MainThread(NamedTuple):
    """The main thread's time in consecutive stretches.

    Attributes:
        call: The innermost call of each, or `NONE`.
        is_gap: Nothing is recorded in it, or only an annotation around a step or its model.
    """

    start: Array
    end: Array
    call: Array
    phase: Array
    is_gap: Array

    def layer(self, profile: Profile, phase: Phase, mask: Array | None = None) -> Layer:
        """The stretches of a phase; or those of a mask, for that phase."""
        kept = (self.phase == phase if mask is None else mask) & (self.call != NONE)
        return Layer(phase, Stretches(self.start[kept], self.end[kept]), profile.causes.tree.events[self.call[kept]])


def main_thread(profile: Profile, has_device: bool) -> MainThread:
    """Cut the main thread's time wherever a call starts or ends."""
    tree = profile.causes.tree
    own = slice(0, tree.main)
    instants, call = trees.innermost(tree.start[own], tree.end[own], tree.parent[own])
    kept = np.flatnonzero(instants[1:] > instants[:-1])
    start, end, call = instants[kept], instants[kept + 1], call[kept]
    is_bare = tree.is_loop & ~tree.named(python.CALL) & ~tree.is_dispatch & (profile.causes.phase == NONE)
    is_gap = np.append(is_bare, True)[call]
    phase = np.append(_phases(profile, has_device), Phase.OTHER)[call]
    phase[is_gap & (end - start > PYTHON_PAUSE_PS)] = Phase.OTHER
    return MainThread(start, end, call, phase, is_gap)


def _phases(profile: Profile, has_device: bool) -> Array:
    """The phase of the time in each call itself."""
    tree, known = profile.causes.tree, profile.causes.phase
    is_framework = tree.named(phases.FRAMEWORK) | tree.is_dispatch
    phase = np.where((tree.outer == NONE) & is_framework[tree.top], Phase.LAUNCH, Phase.HOST)
    of_loop = np.select(
        [tree.is_users, is_framework | tree.named(python.CALL)], [Phase.HOST, Phase.LAUNCH], Phase.OTHER
    )
    phase[tree.is_loop] = of_loop[tree.is_loop]
    phase[tree.is_dispatch] = Phase.LAUNCH
    # A wait for results while nothing runs is the runtime's on a CPU. On a device, the recording does not say.
    phase[tree.below(np.flatnonzero(result_waits(profile)))] = Phase.OTHER if has_device else Phase.LAUNCH
    if has_device:
        phase[tree.below(np.flatnonzero(tree.named(tensorflow.FUNCTION_EXECUTION)))] = Phase.OTHER
    return np.where(known == NONE, phase, known)


def result_waits(profile: Profile) -> Array:
    """A mask of the calls that wait for work in another thread or on a device.

    PyTorch computes at once on the CPU, so its `item` or `tolist` waits only in the driver's calls within it.
    """
    tree = profile.causes.tree
    mask: Array = tree.named(phases.RESULT_WAIT) & ~tree.named(pytorch.RESULT_WAIT)
    if profile.timeline.has("stream") and not len(profile.timeline.named(gpu.SYNCHRONIZE)):
        mask |= tree.named(pytorch.RESULT_WAIT)  # Not every device records those.
    return mask


def rare_pauses(profile: Profile, main: MainThread, serves: Array) -> Layer:
    """The long stretches in calls that are usually brief, in some of the steps or else in the driver.

    Those are no dispatch: a garbage collection, the loading of a kernel or an allocation has come in between.
    """
    timeline, tree = profile.timeline, profile.causes.tree
    long = np.flatnonzero((main.end - main.start >= _LONG_PAUSE_PS) & ~main.is_gap)
    if len(long):
        waits = tree.below(np.flatnonzero(result_waits(profile) | tree.named(python.THREAD_WAIT)))
        long = long[~waits[main.call[long]]]
    # Autograd's thread launches kernels too.
    others = np.flatnonzero(serves & (profile.activity == Activity.LAUNCH) & (timeline.self_ps >= _LONG_PAUSE_PS))
    is_elsewhere = timeline.line_of(others) != timeline.line_of(tree.events[:1]).max(initial=NONE)
    others = others[is_elsewhere & (timeline.self_ps[others] == timeline.duration(others))]
    events = np.append(tree.events[main.call[long]], others)
    start, end = np.append(main.start[long], timeline.start[others]), np.append(main.end[long], timeline.end[others])
    kept = end - start >= _RARE * usual_self_times(profile, events)
    names = group(timeline.name_codes(events))[0]
    is_seldom = np.bincount(names, kept)[names] <= max(OCCASIONAL_SHARE * len(profile.steps.names), 1)
    kept &= is_seldom | timeline.host_kinds(gpu.DRIVER_CALL)[timeline.kind[events]]
    if kept.any():  # A call that hands its work to another thread is waiting for that.
        launches = np.sort(timeline.start[profile.links.of_kind("gpu_launch")[0]])
        kept &= np.searchsorted(launches, end) == np.searchsorted(launches, start, side="right")
    return blamed(Phase.HOST, start[kept], end[kept], events[kept])._replace(delay="pause")


def usual_self_times(profile: Profile, events: Array) -> Array:
    """For each of a few events, the median self time of its name on the main thread and on its own."""
    timeline, tree = profile.timeline, profile.causes.tree
    names, which = np.unique(timeline.name_codes(events), return_inverse=True)
    if not len(names):
        return np.zeros(0, np.int64)
    alike = tree.events[: tree.main][np.isin(tree.name[: tree.main], names, kind="table")]
    for line in np.setdiff1d(timeline.line_of(events), timeline.line_of(tree.events[:1])).tolist():
        rows = timeline.lines[line].events
        alike = np.append(alike, rows.start + np.flatnonzero(np.isin(timeline.name_codes(rows), names, kind="table")))
    order = np.lexsort((timeline.self_ps[alike], position := np.searchsorted(names, timeline.name_codes(alike))))
    counts = np.bincount(position, minlength=len(names))
    medians: Array = timeline.self_ps[alike[order]][np.cumsum(counts) - counts + (counts - 1) // 2]
    return medians[which]


def gap_layers(main: MainThread, starving: Stretches | None) -> list[Layer]:
    """The stretches in which the main thread records nothing. Brief ones are the loop's overhead, and long ones its
    untraced code.

    Args:
        starving: When a device can be waiting for its host. Without devices it is None, and a gap stays unexplained,
            since the job's own work may be in it.
    """
    is_long = main.end - main.start > PYTHON_PAUSE_PS
    long, brief = (Stretches(main.start[main.is_gap & m], main.end[main.is_gap & m]) for m in (is_long, ~is_long))
    if starving is None:
        return [Layer(Phase.OTHER, long, delay="gap")]
    return [
        Layer(Phase.HOST, intersect(long, starving)[0], delay="gap"),
        Layer(Phase.LAUNCH, intersect(brief, starving)[0]),
    ]
