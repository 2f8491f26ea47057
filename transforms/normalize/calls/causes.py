"""Says what each call on the user's threads is for, going by what it calls and by where it stands in the loop."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from podlake.transforms.normalize.calls.call_tree import CallTree
from podlake.transforms.normalize.calls.dispatches import MATRIX, Dispatches
from podlake.transforms.normalize.links import Links
from podlake.transforms.normalize.steps.spans import Steps
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric import trees
from podlake.transforms.numeric.arrays import Array, group
from podlake.transforms.numeric.intervals import containing
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.vocabulary import jax, phases, python, tensorflow
from podlake.transforms.vocabulary.phases import Phase

_EVERY_STEP = 0.8  # A call that comes before this share of the steps is part of the loop's routine.
_SUBSTANTIAL = 0.25  # Calls under this share of their function's median time, such as a generator's last, are ignored.


@dataclass(frozen=True)
class Causes:
    """What each call of `tree` is for.

    Attributes:
        phase: Its `Phase`, or `NONE`.
        awaited: If it waits for another thread, the call there that ended the wait; or else `NONE`.
    """

    tree: CallTree
    phase: Array
    awaited: Array

    def loaders(self) -> Array:
        """The events of the outermost Python calls with which the main thread gets its input."""
        tree = self.tree
        loads = (self.phase == Phase.INPUT) & tree.named(python.CALL) & (np.arange(len(tree)) < tree.main)
        # The user's own function says more than the library's around it.
        own = np.flatnonzero(loads & (tree.outer == np.arange(len(tree))))
        loads &= ~trees.ancestors(tree.parent, own)
        return np.sort(tree.events[tree.outermost(loads) == np.arange(len(tree))])


def find_causes(timeline: Timeline, links: Links, calls: Dispatches, steps: Steps, loaders: Array) -> Causes:
    """Label the calls that evaluate, save, load or collect garbage. `loaders` are known to load."""
    tree = CallTree(timeline, links, calls, steps)
    phase = np.full(len(tree), NONE, np.int32)
    saves = np.flatnonzero(tree.named(phases.SAVES) & ~tree.is_dispatch)
    if len(writes := timeline.named(tensorflow.SAVE)):
        savers = links.spread(calls.events, np.arange(len(calls.events)))[writes]
        saves = np.union1d(saves, tree.find(calls.events[savers[savers != NONE]]))
    stages = timeline.host_stat(timeline.stats.texts("_ipl_stage_name")).owners
    loads = np.union1d(np.flatnonzero(tree.named(phases.LOADS)), tree.find(np.union1d(stages, loaders)))
    turns = tree.named(python.NEXT) & ~tree.of_parent(tree.named(python.CONTEXT_MANAGER), False) & ~tree.is_dispatch
    # Any function may call `next`, so that marks its caller as a loader only if it takes over half the caller's time.
    fills = 2 * (tree.end - tree.start) > tree.of_parent(tree.end - tree.start, 0)
    loads = np.union1d(loads, np.flatnonzero(turns & (fills | tree.of_parent(tree.is_loop, True))))

    for what, signs in ((Phase.EVAL, tree.find(steps.evaluation)), (Phase.CHECKPOINT, saves), (Phase.INPUT, loads)):
        _label_callers(tree, phase, what, signs)
    awaited = _follow_waits(tree, phase)
    is_open = (awaited != NONE) & (phase == NONE)
    phase[is_open] = phase[awaited[is_open]]
    phase[tree.below(_feeders(tree, phase, calls, steps)) & (phase == NONE)] = Phase.INPUT
    phase[tree.named(python.COLLECT_GARBAGE)] = Phase.GC
    return Causes(tree, phase, awaited)


def _label_callers(tree: CallTree, phase: Array, what: Phase, signs: Array) -> None:
    """Set `phase` to `what` for the calls `signs`, for their callers, and for the other calls that those callers make.

    For example, `np.save` marks `save_checkpoint`, which calls it, and the `device_get` beside it. Two kinds of sibling
    are left out: calls that the caller also makes when it makes no sign, and the user's functions further up.
    """
    signs = signs[~tree.is_loop[signs] & ((phase[signs] == NONE) | (what == Phase.CHECKPOINT))]
    if not len(signs):
        return
    within = tree.below(signs)
    on_path = trees.ancestors(tree.parent, signs) & ~tree.is_loop & ~within & ~tree.is_dispatch
    is_beside = tree.of_parent(on_path, False) & ~on_path & ~within
    pair, first = group(tree.of_parent(tree.name, NONE), tree.name)
    is_routine = np.bincount(pair[~tree.of_parent(on_path | within, False)], minlength=len(first)) > 0
    is_direct_caller = np.zeros(len(tree) + 1, bool)
    is_direct_caller[tree.inner[tree.parent[signs]]] = True
    is_own = tree.inner == np.arange(len(tree))
    is_foreign = is_routine[pair] | (is_own & ~is_direct_caller[tree.of_parent(tree.inner, NONE)])
    theirs = on_path | tree.below(np.flatnonzero(is_beside & ~is_foreign))
    phase[(theirs & (phase == NONE)) | within] = what


def _follow_waits(tree: CallTree, phase: Array) -> Array:
    """Find what the main thread waits for.

    Returns for each call within a wait the last call on another thread that ended during that wait, and `NONE` for all
    others.
    """
    every = np.arange(len(tree))
    wait = tree.outermost(tree.named(python.THREAD_WAIT) & (every < tree.main))
    works = (every >= tree.main) & ((tree.outer == every) | (tree.outermost(phase != NONE) == every))
    if not (wait != NONE).any() or not works.any():
        return np.full(len(tree), NONE)
    others = np.flatnonzero(works)
    # Of a user's function and the library's call around it, which end together, the user's comes last.
    others = others[np.lexsort((tree.outer[others] == others, tree.end[np.maximum(tree.top[others], 0)]))]
    ends = tree.end[np.maximum(tree.top[others], 0)]
    latest = np.searchsorted(ends, tree.end[wait], side="right") - 1
    return np.where((wait != NONE) & (latest >= 0) & (ends[latest] > tree.start[wait]), others[latest], NONE)


def _feeders(tree: CallTree, phase: Array, calls: Dispatches, steps: Steps) -> Array:
    """Find the calls of user functions that make each step's batch, where no name gives them away.

    The tracer shows a generator like any other function, so it is told by its rhythm: it runs before each step (a
    logger runs after), and it neither reads results nor multiplies matrices. Inside a step marker, or if the recording
    shows neither end of the loop, the steps must also copy data from the host.
    """
    mains = np.sort(tree.start[tree.find(calls.events[calls.function == calls.main])])
    if calls.main == NONE or len(mains) < 2:
        mains = np.sort(steps.dispatched)
    every = np.arange(len(tree))
    made = np.flatnonzero((tree.outer == every) & (tree.top == every) & (phase == NONE) & (every < tree.main))
    if len(mains) < 2 or not len(made):
        return made[:0]
    reads_results = trees.ancestors(tree.parent, np.flatnonzero(tree.named(phases.RESULT_WAIT)))
    multiplies = trees.ancestors(tree.parent, tree.find(calls.events[calls.traits & MATRIX != 0]))
    transfers = np.flatnonzero(tree.named(jax.TRANSFER) & (every < tree.main))
    is_fed = len(np.unique(np.searchsorted(mains, tree.start[transfers]))) >= _EVERY_STEP * len(mains)
    markers = tree.find(steps.markers)
    found, length = [], tree.end - tree.start
    function = group(tree.name[made])[0]
    for own in np.split(made[np.argsort(function, kind="stable")], np.cumsum(np.bincount(function))[:-1]):
        slots = np.unique(np.searchsorted(mains, tree.start[own[length[own] >= _SUBSTANTIAL * np.median(length[own])]]))
        if len(slots) < _EVERY_STEP * (len(mains) - 1) or (reads_results | multiplies)[own].any():
            continue
        leads, trails = slots[0] == 0, slots[-1] == len(mains)
        is_marked = (containing(tree.start[markers], tree.end[markers], tree.start[own]) != NONE).any()
        if (leads and (is_fed or not (is_marked or trails))) or (is_fed and not trails):
            found.append(own)
    return np.concatenate([made[:0], *found])
