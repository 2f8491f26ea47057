"""The ops that a PyTorch loop calls, and which of them train or evaluate."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from podlake.transforms.normalize.frameworks.pytorch.events import around, kernel_launches, main_line, op_kinds, within
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric.arrays import Array, extremes
from podlake.transforms.vocabulary import gpu, pytorch
from podlake.transforms.vocabulary.thresholds import OCCASIONAL_SHARE


class Calls(NamedTuple):
    """The outermost ops and launches of the loop's thread, in order.

    A call `is_model` if it does the job's main work, so that whatever makes it is part of the loop.
    """

    events: Array
    is_model: Array
    is_eval: Array


def loop_calls(timeline: Timeline) -> Calls:
    """The calls of the loop. A model that runs without gradients between some updates only is being evaluated."""
    ops = timeline.of_kinds(op_kinds(timeline))
    ops = ops[~timeline.apart[ops]]
    if (line := main_line(timeline, ops)) is None:
        return Calls(ops, np.zeros(0, bool), np.zeros(0, bool))
    rows, work = timeline.lines[line].events, np.sort(np.append(ops, kernel_launches(timeline)), kind="stable")
    events = timeline.outermost(work[(work >= rows.start) & (work < rows.stop)])
    call = around(timeline, events)

    def holds(inner: Array) -> Array:
        return np.isin(events, call[inner])

    updates = timeline.named(pytorch.OPTIMIZER_STEP)
    is_aside = within(timeline, timeline.named(pytorch.LOADING | pytorch.COMPILATION))[events]
    predicts = holds(timeline.named(pytorch.MATRIX_TYPE | pytorch.COMPILED_REGION | gpu.GRAPH_LAUNCH)) & ~is_aside
    # An op bears a sequence number only while gradients are on.
    learns = holds(timeline.stats.integers("Sequence number").owners) | within(timeline, updates)[events]
    is_eval = _evaluation(timeline, events, predicts & ~learns, learns, updates)
    return Calls(events, (predicts & ~is_eval) | within(timeline, updates)[events], is_eval)


def _evaluation(timeline: Timeline, events: Array, only_predicts: Array, learns: Array, updates: Array) -> Array:
    """Whether each call lies in a run of calls without gradients, from its first matrix op to its last."""
    turn = np.searchsorted(np.sort(timeline.start[updates]), timeline.start[events])
    if not only_predicts.any() or len(np.unique(turn[only_predicts])) >= OCCASIONAL_SHARE * len(updates):
        return np.zeros(len(events), bool)
    stretch, position = np.cumsum(learns), np.arange(len(events))
    first, last = extremes(stretch[only_predicts], position[only_predicts], int(stretch[-1]) + 1)
    return np.asarray((position >= first[stretch]) & (position <= last[stretch]))
