"""Explains a GPU's idle time in a PyTorch job: the host is dispatching, it is catching up after a sync, or it is not at
fault.
"""

from __future__ import annotations

import numpy as np

from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.frameworks.pytorch.events import around
from podlake.transforms.numeric.arrays import Array, joined
from podlake.transforms.numeric.intervals import Stretches, intersect, overlap, united
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.vocabulary import gpu, pytorch
from podlake.transforms.vocabulary.activities import COMPUTE, Activity
from podlake.transforms.vocabulary.thresholds import KERNEL_GAP_PS, PYTHON_PAUSE_PS


def dispatching(profile: Profile, ops: Array) -> Stretches:
    """The time that the host spends dispatching: in `ops`, in short pauses between them, and between autograd's nodes
    while the main thread waits.
    """
    timeline, tree = profile.timeline, profile.causes.tree
    nodes = timeline.outermost(timeline.named(pytorch.BACKWARD_OP))
    nodes = timeline.by_start(nodes[~np.isin(nodes, tree.events[: tree.main])])
    since, until = timeline.end[nodes[:-1]], timeline.start[nodes[1:]]
    is_quiet = np.searchsorted(tree.start[: tree.main], since) == np.searchsorted(tree.start[: tree.main], until)
    is_quiet &= until > since
    return united(
        np.append(timeline.start[ops], since[is_quiet]), np.append(timeline.end[ops], until[is_quiet]), PYTHON_PAUSE_PS
    )


def _gaps(profile: Profile) -> tuple[Stretches, Array]:
    """Find when all of the host's GPUs are idle.

    Returns those gaps, and the time within each by which the next work was launched.
    """
    timeline = profile.timeline
    work = timeline.on("stream")
    busy = united(timeline.start[work], timeline.end[work])
    untraced = timeline.start[work[~timeline.stats.integers("correlation_id").has(work)]]
    launches, work = profile.links.of_kind("gpu_launch")
    if not len(work):
        return Stretches(work, work), work
    order = np.argsort(timeline.start[work], kind="stable")
    work, launched = work[order], timeline.end[launches[order]]
    launched = launched + max(int((timeline.start[work] - launched).min()), 0)  # The GPU's clock can run late.
    gaps = Stretches(busy.end[:-1], busy.start[1:])
    following = np.minimum(np.searchsorted(timeline.start[work], gaps.end), len(work) - 1)
    # What has an id but no launch was launched before the recording. Work without an id shows no wait.
    unlinked = np.where(np.isin(gaps.end, untraced), gaps.end, gaps.start)
    launched = np.where(timeline.start[work[following]] == gaps.end, launched[following], unlinked)
    return gaps, np.clip(launched, gaps.start, gaps.end)


def queued_time(profile: Profile) -> Stretches:
    """The gaps in which the GPU's next work had been launched for longer than usual."""
    gaps, launched = _gaps(profile)
    kept = gaps.end - launched > KERNEL_GAP_PS
    return Stretches(launched[kept], gaps.end[kept])


def starved_time(profile: Profile, dispatch: Stretches) -> tuple[Stretches, Array]:
    """Find the part of `dispatch` in which the GPU idles because of a sync. Returns the stretches, and the op or driver
    call of each one's sync.

    A host that waits 3 ms for kernels in a sync would otherwise have been 3 ms ahead. So the next 3 ms of the GPU's
    idle time, up to the following sync, are charged to it.
    """
    timeline, (gaps, launched) = profile.timeline, _gaps(profile)
    gaps = Stretches(gaps.start[launched > gaps.start], gaps.end[launched > gaps.start])
    launches, work = profile.links.of_kind("gpu_launch")
    is_copy = np.isin(profile.activity[work], (Activity.COPY_IN, Activity.COPY_OUT, Activity.OFFLOAD))
    blocking = launches[is_copy & (timeline.end[work] <= timeline.end[launches])]
    syncs = np.union1d(timeline.named(gpu.SYNCHRONIZE), blocking)
    syncs = syncs[(profile.steps.of_event[syncs] != NONE) | (not len(profile.steps.names))]
    syncs = syncs[np.argsort(timeline.end[syncs], kind="stable")]
    if not len(syncs) or not len(gaps.start):
        return Stretches(syncs[:0], syncs[:0]), syncs[:0]
    kernels = joined([np.flatnonzero(profile.activity == each) for each in COMPUTE])
    ended = timeline.end[syncs]
    waited = overlap((timeline.start[syncs], ended), (timeline.start[kernels], timeline.end[kernels]))

    # Idle time is counted up from the start, and each sync claims a range of that count. A lead that is not used up
    # lasts through the syncs after it, as that of a copy does through the sync that follows it.
    idle = np.append(0, np.cumsum(gaps.end - gaps.start))
    idle_before = overlap((np.full(len(syncs), gaps.start[0]), ended), gaps)
    claimed = np.maximum.accumulate(idle_before + waited)
    leads = (waited > 0) & (idle_before + waited == claimed)
    syncs, since, until = syncs[leads], idle_before[leads], claimed[leads]
    until[:-1] = np.minimum(until[:-1], since[1:])
    pieces, sync, gap = intersect(Stretches(since, until), Stretches(idle[:-1], idle[1:]))
    shift = gaps.start[gap] - idle[gap]
    starved, piece, _ = intersect(Stretches(pieces.start + shift, pieces.end + shift), dispatch)
    op = around(timeline, timeline.outermost(timeline.named(pytorch.ATEN_OP)))[syncs]
    return starved, np.where(op == NONE, syncs, op)[sync[piece]]
