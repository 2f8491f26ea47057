"""The ops that a PyTorch loop calls, and which of them train or evaluate."""

from __future__ import annotations

import numpy as np

from podlake.transforms.normalize.calls.dispatches import Dispatches
from podlake.transforms.normalize.frameworks.pytorch.events import around, kernel_launches, main_line, op_kinds, within
from podlake.transforms.normalize.links import Links
from podlake.transforms.normalize.ops.framework_ops import Ops
from podlake.transforms.normalize.ops.xla_ops import XlaOps
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric.arrays import Array, extremes
from podlake.transforms.vocabulary import gpu, pytorch, pytorch_scopes
from podlake.transforms.vocabulary.thresholds import OCCASIONAL_SHARE


def host_dispatches(timeline: Timeline, links: Links, xla: XlaOps, ops: Ops) -> Dispatches:
    """The outermost ops and launches of the loop's thread, all eager.

    Those of the model and its optimizer count as the main function, and the rest as one other.
    """
    events, is_model, is_eval = _loop_calls(timeline)
    cost, is_eager = timeline.end[events] - timeline.start[events], np.ones(len(events), bool)
    return Dispatches(events, (~is_model).astype(np.int64), cost, np.zeros(len(events), np.int8), is_eager, is_eval, 0)


def compiled_calls(timeline: Timeline) -> tuple[Array, list[tuple[str, str | None]]]:
    """The outermost calls of compiled regions and of a server's batches, and each one's program and variant."""
    calls = timeline.outermost(timeline.named(pytorch_scopes.PROGRAM))
    return calls, list(map(pytorch_scopes.program_name, timeline.strings(timeline.name_codes(calls))))


def _loop_calls(timeline: Timeline) -> tuple[Array, Array, Array]:
    """The loop's calls in order, whether each does the job's main work, and whether each evaluates the model."""
    ops = timeline.of_kinds(op_kinds(timeline))
    ops = ops[~timeline.apart[ops]]
    if (line := main_line(timeline, ops)) is None:
        return ops, np.zeros(0, bool), np.zeros(0, bool)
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
    return events, (predicts & ~is_eval) | within(timeline, updates)[events], is_eval


def _evaluation(timeline: Timeline, events: Array, only_predicts: Array, learns: Array, updates: Array) -> Array:
    """A mask of the calls that evaluate: in each run of calls without gradients, those from the first matrix op to the
    last.

    All false if such runs occur in most steps, since they are then part of training.
    """
    turn = np.searchsorted(np.sort(timeline.start[updates]), timeline.start[events])
    if not only_predicts.any() or len(np.unique(turn[only_predicts])) >= OCCASIONAL_SHARE * len(updates):
        return np.zeros(len(events), bool)
    stretch, position = np.cumsum(learns), np.arange(len(events))
    first, last = extremes(stretch[only_predicts], position[only_predicts], int(stretch[-1]) + 1)
    return np.asarray((position >= first[stretch]) & (position <= last[stretch]))
