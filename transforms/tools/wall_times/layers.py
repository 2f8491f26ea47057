"""What claims each instant of wall time, as layers from the strongest claim to the weakest.

The step's own work comes first, so whatever overlaps it costs nothing. Then comes work that was dispatched for
something else, then what the main thread is known to do, then what other threads do for the step, and last the rest.
This module has the layers of the work, and `host_layers` the others.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.calls.dispatches import down_to_tpu_ops
from podlake.transforms.normalize.timeline.layout import Plane
from podlake.transforms.normalize.timeline.waits import held_since
from podlake.transforms.numeric import trees
from podlake.transforms.numeric.arrays import Array, group, joined, one_of
from podlake.transforms.numeric.intervals import Stretches, subtract, united
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.tools.wall_times.layer import Layer, covered
from podlake.transforms.vocabulary import jax, tensorflow, tf_data
from podlake.transforms.vocabulary.activities import COMPUTE, Activity
from podlake.transforms.vocabulary.phases import Phase

PURPOSES = (Phase.CHECKPOINT, Phase.EVAL, Phase.INPUT)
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


def purposes(profile: Profile) -> Array:
    """For each event, `EVAL`, `CHECKPOINT` or `INPUT` if such a call caused it; `NONE` for the step's own work and the
    rest.
    """
    tree, phase, evaluation = profile.causes.tree, profile.causes.phase, profile.steps.evaluation
    known = np.flatnonzero(np.isin(phase[: tree.main], PURPOSES))
    labels = np.concatenate([np.full(len(evaluation), Phase.EVAL), phase[known]])
    purpose = profile.links.spread(np.concatenate([evaluation, tree.events[known]]), labels)
    return down_to_tpu_ops(profile.timeline, purpose)


def awaited(profile: Profile, collectives: Array) -> Stretches:
    """The time in which a thread can be waiting for some collectives of the host."""
    return united(held_since(profile.timeline, collectives), profile.timeline.end[collectives])


def _for_other_purposes(profile: Profile, purpose: Array, work: Array, is_on_device: bool) -> Iterator[Layer]:
    for phase in PURPOSES:
        yield Layer(phase, covered(profile, work[purpose[work] == phase]), None, is_on_device)


def late_time(profile: Profile, planes: list[Plane]) -> Stretches:
    """The time in which one of a host's devices waits in a barrier while another has nothing to do."""
    barriers = covered(profile, profile.timeline.timed(np.flatnonzero(profile.activity == Activity.BARRIER)))
    if not len(barriers.start):
        return barriers
    busy = (profile.timeline.timed(np.flatnonzero(profile.activity[p.events]) + p.events.start) for p in planes)
    idle = [subtract(barriers, covered(profile, events)) for events in busy]
    return united(joined([each.start for each in idle]), joined([each.end for each in idle]))


def device_layers(profile: Profile, purpose: Array, plane: Plane, late: Stretches) -> Iterator[Layer]:
    """The layers of one GPU or TPU core.

    A barrier during `late` waits for this host, so that time is left to the host's layers.
    """
    work = profile.timeline.timed(np.flatnonzero(profile.activity[plane.events]) + plane.events.start)
    own = work[purpose[work] == NONE]
    activity = profile.activity[own]
    barriers = subtract(covered(profile, own[activity == Activity.BARRIER]), late)
    yield Layer(Phase.COLLECTIVE, barriers, None, True, True)
    for phase, activities in _ON_DEVICE:
        yield Layer(phase, covered(profile, own[one_of(activity, activities)]), None, True, True)
    yield from _for_other_purposes(profile, purpose, work, True)


def cpu_layers(profile: Profile, purpose: Array, serves: Array, side: Array) -> Iterator[Layer]:
    """The work of a host that has no device. The calls of the mask `side` are no work of the step."""
    timeline, activity = profile.timeline, profile.activity
    counts = serves.copy()
    counts[profile.xla.events] = True
    counts[profile.causes.tree.events[side]] = False
    work = timeline.timed(np.flatnonzero(counts & (activity == Activity.HOST_OP)))
    is_own = purpose[work] == NONE
    collectives = timeline.timed(np.flatnonzero(activity == Activity.HOST_COLLECTIVE))
    yield Layer(Phase.COMPUTE, covered(profile, work[is_own]), is_own_work=True)
    yield Layer(Phase.COLLECTIVE, awaited(profile, collectives[purpose[collectives] == NONE]), is_own_work=True)
    # An instruction can hand its work to a pool and return, so a program computes for as long as it runs.
    events = np.union1d(profile.xla.events, timeline.named(jax.CPU_RUN))
    events = timeline.timed(events[(runs := timeline.stats.integers("run_id")).has(events)])
    run, first = group(runs.at(events, 0))
    start, end = timeline.extents(events, run, len(first))
    run_purpose = np.full(len(first), NONE)
    np.maximum.at(run_purpose, run, purpose[events])
    yield Layer(Phase.COMPUTE, united(start[run_purpose == NONE], end[run_purpose == NONE]), is_own_work=True)
    yield from _for_other_purposes(profile, purpose, np.concatenate([work[~is_own], collectives]), False)
    for phase in PURPOSES:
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
