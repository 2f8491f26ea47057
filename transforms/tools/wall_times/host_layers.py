"""What a host does while none of the step's work runs, as layers from the strongest claim to the weakest."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.calls.dispatches import iterator_restarts
from podlake.transforms.normalize.selections import device_ops
from podlake.transforms.numeric import trees
from podlake.transforms.numeric.arrays import Array, joined
from podlake.transforms.numeric.intervals import Stretches, overlap, united
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.tools.wall_times.layer import Layer, blamed, covered
from podlake.transforms.tools.wall_times.layers import PURPOSES, awaited
from podlake.transforms.tools.wall_times.main_thread import (
    MainThread,
    gap_layers,
    main_thread,
    rare_pauses,
    result_waits,
)
from podlake.transforms.tools.wall_times.periods import Periods
from podlake.transforms.tools.wall_times.pytorch import dispatching, queued_time, starved_time
from podlake.transforms.vocabulary import gpu, recorders, tf_data
from podlake.transforms.vocabulary.activities import Activity
from podlake.transforms.vocabulary.phases import Phase
from podlake.transforms.vocabulary.thresholds import PYTHON_PAUSE_PS


def host_layers(profile: Profile, periods: Periods, serves: Array, side: Array, has_device: bool) -> Iterator[Layer]:
    """The host's layers. `serves` masks the events that work for the loop, and `side` the calls beside its model."""
    timeline, activity = profile.timeline, profile.activity
    main, serves = main_thread(profile, has_device), serves & ~timeline.is_aggregate
    if timeline.has("stream"):  # The GPU is not idle then, but runs something that the recording lacks.
        yield Layer(Phase.OTHER, queued_time(profile), is_on_device=True)
    compiling, compiled = profile.compilations
    yield blamed(Phase.COMPILE, timeline.start[compiling], compiled, compiling)
    yield from (main.layer(profile, phase) for phase in (Phase.GC, *PURPOSES))

    if len(batches := profile.steps.evaluation):  # Their work can outlast the calls that queued it.
        batch = profile.links.spread(batches, np.arange(len(batches)))
        work = timeline.timed(np.flatnonzero(batch != NONE))
        work = work[(profile.ops.op[work] != NONE) | ~timeline.is_on("thread", work)]
        start, end = timeline.extents(work, batch[work], len(batches))
        yield blamed(Phase.EVAL, start[start < end], end[start < end], batches[start < end])

    restarts, starts = iterator_restarts(timeline, profile.dispatches)
    yield blamed(Phase.INPUT, timeline.start[restarts], timeline.end[restarts], starts)

    waits = serves & (activity == Activity.HOST_INPUT)
    if not profile.steps.is_linked:
        waits[timeline.named(tf_data.GET_NEXT)] = True
    yield Layer(Phase.INPUT, covered(profile, np.flatnonzero(waits)))
    if has_device:
        yield Layer(
            Phase.COLLECTIVE, awaited(profile, timeline.timed(np.flatnonzero(activity == Activity.HOST_COLLECTIVE)))
        )
    yield from _FRAMEWORK_LAYERS[timeline.recorder.name](profile, main, serves, side, has_device)
    if has_device:
        yield Layer(Phase.LAUNCH, covered(profile, np.flatnonzero(serves & (activity == Activity.LAUNCH))))
        ops = np.flatnonzero(serves & (activity == Activity.HOST_OP))
        yield blamed(Phase.HOST, timeline.start[ops], timeline.end[ops], ops)
    yield main.layer(profile, Phase.HOST)
    launch = main.layer(profile, Phase.LAUNCH)
    # Between the ops of a CPU there are too many pieces of it to be worth their names.
    yield launch if has_device else Layer(Phase.LAUNCH, united(*launch.time))
    if has_device:
        yield Layer(Phase.LAUNCH, _executing(profile))
        yield _late_results(profile)
    yield from gap_layers(main, _starving(profile, periods) if has_device else None)


def busy_time(profile: Profile, host: list[Layer], cuts: Array) -> Array:
    """The main thread's busy time between each two `cuts`.

    Waits are left out, and so is a long dispatch, which waits for the device's queue.
    """
    start, end = [], []
    for layer in host:
        if layer.events is not None:
            is_busy = profile.causes.tree.positions(layer.events) != NONE
            is_busy &= (layer.phase != Phase.LAUNCH) | (layer.time.end - layer.time.start < PYTHON_PAUSE_PS)
            start.append(layer.time.start[is_busy])
            end.append(layer.time.end[is_busy])
    return overlap((cuts[:-1], cuts[1:]), (joined(start), joined(end)))


def _pytorch_layers(profile: Profile, main: MainThread, serves: Array, side: Array, has_device: bool) -> list[Layer]:
    """PyTorch's own layers: its ops that compute on the CPU, what holds the loop up, and last the dispatch of ops on
    all the loop's threads with Python's pauses between them.
    """
    timeline, activity = profile.timeline, profile.activity
    ops = np.flatnonzero(serves & ((profile.ops.op != NONE) | (activity == Activity.LAUNCH)))
    ops = ops[timeline.is_on("thread", ops) & ~timeline.apart[ops]]
    dispatch, pauses = dispatching(profile, ops), rare_pauses(profile, main, serves)
    beside = main.layer(profile, Phase.HOST, np.append(side, False)[main.call])._replace(delay="side_ops")
    if not has_device:  # The compute is what is left of the ops that call a collective.
        ops = np.setdiff1d(ops, profile.causes.tree.events[side], assume_unique=True)
        return [Layer(Phase.COMPUTE, covered(profile, ops)), pauses, beside, Layer(Phase.LAUNCH, dispatch)]
    computing, offload = ops[activity[ops] == Activity.HOST_OP], profile.offload
    return [
        *([blamed(Phase.OFFLOAD, offload.start, offload.end, offload.update)] if offload else []),
        blamed(Phase.HOST, timeline.start[computing], timeline.end[computing], computing),
        pauses,
        Layer(Phase.SYNC, *starved_time(profile, dispatch)),
        beside,
        Layer(Phase.LAUNCH, dispatch),
    ]


def _xla_layers(profile: Profile, main: MainThread, serves: Array, side: Array, has_device: bool) -> list[Layer]:
    """As `_pytorch_layers`, for TensorFlow and JAX, where eager ops are a phase of their own."""
    return [rare_pauses(profile, main, serves), _eager_layer(profile)]


_FRAMEWORK_LAYERS = {recorders.XLA.name: _xla_layers, recorders.PYTORCH.name: _pytorch_layers}


def _eager_layer(profile: Profile) -> Layer:
    """The main thread's eager ops, with the short pauses between two in a row."""
    timeline, calls = profile.timeline, profile.dispatches
    is_main = profile.causes.tree.positions(calls.events) != NONE
    events, is_eager = calls.events[is_main], calls.is_eager[is_main]
    start, end = timeline.start[events], timeline.end[events].copy()
    is_in_a_row = is_eager[:-1] & is_eager[1:] & (start[1:] - end[:-1] <= PYTHON_PAUSE_PS)
    end[:-1] = np.where(is_in_a_row, start[1:], end[:-1])
    return blamed(Phase.EAGER, start[is_eager], end[is_eager], events[is_eager])


def _executing(profile: Profile) -> Stretches:
    """The time in which a runtime's own threads work through a graph to launch its kernels, with their hand-overs."""
    timeline, tree = profile.timeline, profile.causes.tree
    launches = profile.links.of_kind("gpu_launch")[0]
    if not len(launches := launches[tree.positions(launches) == NONE]):
        return Stretches(launches, launches)
    runs = np.append(launches, np.flatnonzero(trees.ancestors(timeline.parent, launches)))
    calls = profile.dispatches.events
    edges = np.append(timeline.start[calls], timeline.end[calls])
    return united(np.append(timeline.start[runs], edges), np.append(timeline.end[runs], edges), PYTHON_PAUSE_PS)


def _late_results(profile: Profile) -> Layer:
    """The end of each wait for results, from when the devices have finished all that they do during it."""
    timeline, tree = profile.timeline, profile.causes.tree
    waits = np.flatnonzero(tree.outermost(result_waits(profile))[: tree.main] == np.arange(tree.main))
    # The driver's sync after the last launch only readies the profiler to stop.
    is_last = tree.start[waits] > timeline.start[profile.links.of_kind("gpu_launch")[0]].max(initial=0)
    waits = waits[~(is_last & tree.named(gpu.SYNCHRONIZE)[waits])]
    busy = covered(profile, timeline.timed(device_ops(profile))) if len(waits) else Stretches(waits, waits)
    last = np.searchsorted(busy.start, tree.end[waits]) - 1
    waits, last = waits[last >= 0], last[last >= 0]
    start, end, events = np.maximum(busy.end[last], tree.start[waits]), tree.end[waits], tree.events[waits]
    if timeline.recorder.name != recorders.PYTORCH.name:  # There the wait is a call of the user's, such as `item`.
        events = _awaited_work(profile, start, end)
    kept = (end > start) & (events != NONE)
    return blamed(Phase.SYNC, start[kept], end[kept], events[kept])


def _awaited_work(profile: Profile, start: Array, end: Array) -> Array:
    """What some waits are for: the last long event of another thread to end in each, or else the call before it."""
    timeline, tree, calls = profile.timeline, profile.causes.tree, profile.dispatches.events
    before = np.append(calls, NONE)[np.searchsorted(timeline.start[calls], start) - 1]
    if not (end - start > PYTHON_PAUSE_PS).any():
        return before
    long = np.flatnonzero(timeline.self_ps > PYTHON_PAUSE_PS)
    long = long[timeline.is_on("thread", long) & (tree.positions(long) == NONE)]
    if not len(long := long[np.argsort(timeline.end[long], kind="stable")]):
        return before
    last = long[np.searchsorted(timeline.end[long], end, side="right") - 1]
    shared = np.minimum(timeline.end[last], end) - np.maximum(timeline.start[last], start)
    return np.where((timeline.end[last] <= end) & (2 * shared > end - start), last, before)


def _starving(profile: Profile, periods: Periods) -> Stretches:
    """When an idle device can be waiting for its host.

    Launches show when a GPU has work, so that is any other time. A TPU is known to have none only between steps.
    """
    if len(profile.links.of_kind("gpu_launch")[0]):
        return Stretches(periods.cuts[:1], periods.cuts[-1:])
    return united(np.append(periods.cuts[0], periods.end), np.append(periods.begin, periods.cuts[-1]))
