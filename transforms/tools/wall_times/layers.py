"""What claims each instant of wall time, as layers from the strongest claim to the weakest.

The step's own work comes first, so whatever overlaps it costs nothing. Then comes work that was dispatched for
something else, then what the main thread is known to do, then what other threads do for the step, and last the rest.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.calls.dispatches import down_to_tpu_ops, iterator_restarts
from podlake.transforms.normalize.timeline.layout import Plane
from podlake.transforms.normalize.timeline.waits import held_since
from podlake.transforms.numeric import trees
from podlake.transforms.numeric.arrays import Array, group, joined, one_of
from podlake.transforms.numeric.intervals import Stretches, overlap, subtract, united
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.tools.wall_times.pytorch import dispatching, queued_time, starved_time
from podlake.transforms.vocabulary import jax, phases, recorders, tensorflow, tf_data
from podlake.transforms.vocabulary.activities import COMPUTE, Activity
from podlake.transforms.vocabulary.phases import Phase
from podlake.transforms.vocabulary.thresholds import PYTHON_PAUSE_PS

_PURPOSES = (Phase.CHECKPOINT, Phase.EVAL, Phase.INPUT)
_ON_DEVICE = (
    (Phase.INPUT, [Activity.INFEED]),
    (Phase.OUTPUT, [Activity.OUTFEED]),
    (Phase.COMPUTE, list(COMPUTE)),
    (Phase.OUTPUT, [Activity.COPY_OUT]),
    (Phase.DEVICE_TO_DEVICE, [Activity.COPY_DEVICE]),
    (Phase.COLLECTIVE, [Activity.COLLECTIVE]),
    (Phase.OFFLOAD, [Activity.OFFLOAD]),
    (Phase.INPUT, [Activity.COPY_IN]),
    (Phase.COMPUTE, [Activity.TPU_CONTROL_FLOW]),
)


class Layer(NamedTuple):
    """Time that a phase claims. `events` holds the event to blame for each stretch, if any is to blame."""

    phase: Phase
    time: Stretches
    events: Array | None = None
    is_on_device: bool = False
    is_own_work: bool = False


def purposes(profile: Profile) -> Array:
    """For each event, `EVAL`, `CHECKPOINT` or `INPUT` if such a call caused it; `NONE` for the step's own work and the
    rest.
    """
    tree, phase, evaluation = profile.causes.tree, profile.causes.phase, profile.steps.evaluation
    known = np.flatnonzero(np.isin(phase[: tree.main], _PURPOSES))
    labels = np.concatenate([np.full(len(evaluation), Phase.EVAL), phase[known]])
    purpose = profile.links.spread(np.concatenate([evaluation, tree.events[known]]), labels)
    return down_to_tpu_ops(profile.timeline, purpose)


def _covered(profile: Profile, events: Array) -> Stretches:
    return united(profile.timeline.start[events], profile.timeline.end[events])


def _awaited(profile: Profile, collectives: Array) -> Stretches:
    return united(held_since(profile.timeline, collectives), profile.timeline.end[collectives])


def _for_other_purposes(profile: Profile, purpose: Array, work: Array, is_on_device: bool) -> Iterator[Layer]:
    for phase in _PURPOSES:
        yield Layer(phase, _covered(profile, work[purpose[work] == phase]), None, is_on_device)


def late_time(profile: Profile, planes: list[Plane]) -> Stretches:
    """The time in which one of a host's devices waits in a barrier while another has nothing to do."""
    barriers = _covered(profile, profile.timeline.timed(np.flatnonzero(profile.activity == Activity.BARRIER)))
    if not len(barriers.start):
        return barriers
    busy = (profile.timeline.timed(np.flatnonzero(profile.activity[p.events]) + p.events.start) for p in planes)
    idle = [subtract(barriers, _covered(profile, events)) for events in busy]
    return united(joined([each.start for each in idle]), joined([each.end for each in idle]))


def device_layers(profile: Profile, purpose: Array, plane: Plane, late: Stretches) -> Iterator[Layer]:
    """The layers of one GPU or TPU core.

    A barrier during `late` waits for this host, so that time is left to the host's layers.
    """
    work = profile.timeline.timed(np.flatnonzero(profile.activity[plane.events]) + plane.events.start)
    own = work[purpose[work] == NONE]
    activity = profile.activity[own]
    barriers = subtract(_covered(profile, own[activity == Activity.BARRIER]), late)
    yield Layer(Phase.COLLECTIVE, barriers, None, True, True)
    for phase, activities in _ON_DEVICE:
        yield Layer(phase, _covered(profile, own[one_of(activity, activities)]), None, True, True)
    yield from _for_other_purposes(profile, purpose, work, True)


def cpu_layers(profile: Profile, purpose: Array, serves: Array) -> Iterator[Layer]:
    """The work of a host that has no device."""
    timeline, activity = profile.timeline, profile.activity
    counts = serves.copy()
    counts[profile.xla.events] = True
    work = timeline.timed(np.flatnonzero(counts & (activity == Activity.HOST_OP)))
    is_own = purpose[work] == NONE
    collectives = timeline.timed(np.flatnonzero(activity == Activity.HOST_COLLECTIVE))
    yield Layer(Phase.COMPUTE, _covered(profile, work[is_own]), is_own_work=True)
    yield Layer(Phase.COLLECTIVE, _awaited(profile, collectives[purpose[collectives] == NONE]), is_own_work=True)
    # An instruction can hand its work to a pool and return, so a program computes for as long as it runs.
    events = np.union1d(profile.xla.events, timeline.named(jax.CPU_RUN))
    events = timeline.timed(events[(runs := timeline.stats.integers("run_id")).has(events)])
    run, first = group(runs.at(events, 0))
    start, end = timeline.extents(events, run, len(first))
    run_purpose = np.full(len(first), NONE)
    np.maximum.at(run_purpose, run, purpose[events])
    yield Layer(Phase.COMPUTE, united(start[run_purpose == NONE], end[run_purpose == NONE]), is_own_work=True)
    yield from _for_other_purposes(profile, purpose, np.concatenate([work[~is_own], collectives]), False)
    for phase in _PURPOSES:
        yield Layer(phase, united(start[run_purpose == phase], end[run_purpose == phase]))


def serves_the_loop(profile: Profile, purpose: Array) -> Array:
    """A mask of the events caused by a step or by a call of the main thread, without tf.data's own work."""
    timeline, tree = profile.timeline, profile.causes.tree
    mask: Array = (profile.steps.of_event != NONE) | (purpose != NONE)
    calls = profile.dispatches.events
    if len(calls := calls[~mask[calls]]):
        background = timeline.named(tf_data.PRODUCE)
        labels = np.repeat([NONE, 0], [len(background), len(calls)])
        mask |= profile.links.spread(np.concatenate([background, calls]), labels) == 0
    # What an iterator runs while the step waits for it is input, and no work of the step.
    if len(fetches := np.append(timeline.named(tf_data.ITERATOR), _unlinked_input_work(profile))):
        mask &= profile.links.spread(fetches, 0) == NONE
    mask[tree.events[: tree.main]] |= profile.causes.phase[: tree.main] == NONE
    if len(starts := timeline.named(tensorflow.START_ITERATOR)):
        mask &= profile.links.spread(starts, 0) == NONE
    return mask


def _unlinked_input_work(profile: Profile) -> Array:
    """The executors that run tf.data's functions, such as a `map`'s, in a recording that does not link them.

    tf.data shares a thread pool with the step, and an asynchronous `FunctionRun` stays open on one of its threads.
    Whatever that thread runs meanwhile lies within the step's event, and trace JSON gives it the step's `group_id`.
    An executor's `id` says whose it is: a function of tf.data's, or some other run than the one around it.
    """
    timeline = profile.timeline
    if not len(functions := timeline.named(tf_data.USER_FUNCTION)):
        return functions
    executors = timeline.named(tensorflow.EXECUTOR)
    if not len(executors := executors[~np.isin(executors, profile.links.effects, kind="table")]):
        return executors
    ids = timeline.stats.integers("id")
    executors, functions, runs = (
        events[ids.has(events)] for events in (executors, functions, timeline.named(tensorflow.GRAPH_RUN))
    )
    own_id = ids.at(executors, 0)
    # A function that was called before the recording began has left no event to match.
    is_foreign = (trees.nearest(timeline.parent, runs, executors) != NONE) & ~np.isin(own_id, ids.at(runs, 0))
    found: Array = executors[np.isin(own_id, ids.at(functions, 0)) | is_foreign]
    return found


def host_layers(profile: Profile, serves: Array, has_device: bool) -> Iterator[Layer]:
    """What the host does while no work runs."""
    timeline, activity = profile.timeline, profile.activity
    main = _main_thread(profile, has_device)
    first, later = _FRAMEWORK_LAYERS[timeline.recorder.name](profile, serves & ~timeline.is_aggregate, has_device)
    yield from first
    compiling, compiled = profile.compilations
    yield _blamed(Phase.COMPILE, timeline.start[compiling], compiled, compiling)
    yield from (main[phase] for phase in (Phase.GC, *_PURPOSES))

    if len(batches := profile.steps.evaluation):  # Their work can outlast the calls that queued it.
        batch = profile.links.spread(batches, np.arange(len(batches)))
        work = timeline.timed(np.flatnonzero(batch != NONE))
        work = work[(profile.ops.op[work] != NONE) | ~timeline.is_on("thread", work)]
        start, end = timeline.extents(work, batch[work], len(batches))
        yield _blamed(Phase.EVAL, start[start < end], end[start < end], batches[start < end])

    restarts, starts = iterator_restarts(timeline, profile.dispatches)
    yield _blamed(Phase.INPUT, timeline.start[restarts], timeline.end[restarts], starts)

    serves = serves & ~timeline.is_aggregate
    waits = serves & (activity == Activity.HOST_INPUT)
    if not profile.steps.is_linked:
        waits[timeline.named(tf_data.GET_NEXT)] = True
    yield Layer(Phase.INPUT, _covered(profile, np.flatnonzero(waits)))
    if has_device:
        yield Layer(
            Phase.COLLECTIVE, _awaited(profile, timeline.timed(np.flatnonzero(activity == Activity.HOST_COLLECTIVE)))
        )
    yield from later
    if has_device:
        yield Layer(Phase.LAUNCH, _covered(profile, np.flatnonzero(serves & (activity == Activity.LAUNCH))))
        ops = np.flatnonzero(serves & (activity == Activity.HOST_OP))
        yield _blamed(Phase.HOST, timeline.start[ops], timeline.end[ops], ops)
    yield from (main[phase] for phase in (Phase.HOST, Phase.LAUNCH))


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


def _blamed(phase: Phase, start: Array, end: Array, events: Array) -> Layer:
    """Build a layer from intervals and the event to blame for each.

    Where two overlap, the earlier one gets the shared time.
    """
    order = np.argsort(start, kind="stable")
    reach = np.maximum.accumulate(end[order])
    since = np.maximum(start[order], np.append(np.iinfo(np.int64).min, reach)[:-1])
    kept = reach > since
    return Layer(phase, Stretches(since[kept], reach[kept]), events[order][kept])


def _pytorch_layers(profile: Profile, serves: Array, has_device: bool) -> tuple[list[Layer], list[Layer]]:
    """PyTorch's own layers: those that outrank all other host work, and those that rank below input and collectives.

    The first is a GPU that idles though it has work. The others are an optimizer on the CPU, and the ops on all the
    loop's threads with Python's pauses between them.
    """
    timeline, activity = profile.timeline, profile.activity
    ops = np.flatnonzero(serves & ((profile.ops.op != NONE) | (activity == Activity.LAUNCH)))
    ops = ops[timeline.is_on("thread", ops) & ~timeline.apart[ops]]
    dispatch = dispatching(profile, ops)
    if not has_device:  # The compute is what is left of the ops that call a collective.
        return [], [Layer(Phase.COMPUTE, _covered(profile, ops)), Layer(Phase.LAUNCH, dispatch)]
    computing = ops[activity[ops] == Activity.HOST_OP]
    offload = profile.offload
    return [Layer(Phase.OTHER, *queued_time(profile))], [
        *([_blamed(Phase.OFFLOAD, offload.start, offload.end, offload.update)] if offload else []),
        _blamed(Phase.HOST, timeline.start[computing], timeline.end[computing], computing),
        Layer(Phase.SYNC, *starved_time(profile, dispatch)),
        Layer(Phase.LAUNCH, dispatch),
    ]


def _xla_layers(profile: Profile, serves: Array, has_device: bool) -> tuple[list[Layer], list[Layer]]:
    """As `_pytorch_layers`, for TensorFlow and JAX, where eager ops are a phase of their own."""
    return [], [Layer(Phase.EAGER, _eager_time(profile))]


_FRAMEWORK_LAYERS = {recorders.XLA.name: _xla_layers, recorders.PYTORCH.name: _pytorch_layers}


def _eager_time(profile: Profile) -> Stretches:
    """The main thread's eager ops, with the short pauses between two in a row."""
    timeline, calls = profile.timeline, profile.dispatches
    is_main = profile.causes.tree.positions(calls.events) != NONE
    events, is_eager = calls.events[is_main], calls.is_eager[is_main]
    start, end = timeline.start[events], timeline.end[events].copy()
    is_in_a_row = is_eager[:-1] & is_eager[1:] & (start[1:] - end[:-1] <= PYTHON_PAUSE_PS)
    end[:-1] = np.where(is_in_a_row, start[1:], end[:-1])
    return united(start[is_eager], end[is_eager])


def _main_thread(profile: Profile, has_device: bool) -> dict[Phase, Layer]:
    """The main thread's time by phase, each stretch with its innermost call."""
    tree, known = profile.causes.tree, profile.causes.phase
    is_framework = tree.named(phases.FRAMEWORK) | tree.is_dispatch
    phase = np.where((tree.outer == NONE) & is_framework[tree.top], Phase.LAUNCH, Phase.HOST)
    phase[tree.is_loop] = np.where(is_framework[tree.is_loop], Phase.LAUNCH, Phase.OTHER)
    phase[tree.is_dispatch] = Phase.LAUNCH
    # A wait for results while nothing runs is the runtime's on a CPU. On a device, the recording does not say.
    phase[tree.below(np.flatnonzero(tree.named(phases.RESULT_WAIT)))] = Phase.OTHER if has_device else Phase.LAUNCH
    if has_device:
        phase[tree.below(np.flatnonzero(tree.named(tensorflow.FUNCTION_EXECUTION)))] = Phase.OTHER
    phase = np.where(known == NONE, phase, known)

    own = slice(0, tree.main)
    instants, call = trees.innermost(tree.start[own], tree.end[own], tree.parent[own])
    start, end, call = instants[:-1], instants[1:], call[:-1]
    of_stretch = np.where((call != NONE) & (end > start), phase[call], Phase.OTHER) if len(call) else call
    return {
        each: Layer(each, Stretches(start[kept], end[kept]), tree.events[call[kept]])
        for each in (Phase.GC, *_PURPOSES, Phase.HOST, Phase.LAUNCH)
        for kept in [of_stretch == each]
    }
