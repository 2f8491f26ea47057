"""Finds the steps of a server: its forward passes, each with the calls that prepare it and that read its result."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric.arrays import Array
from podlake.transforms.vocabulary import serving
from podlake.transforms.vocabulary.serving import ServedBatch


class Passes(NamedTuple):
    """A server's forward passes, in order.

    The pass itself lasts from `since` to `until`, and its step from `start` to `end`.
    """

    batches: list[ServedBatch]
    since: Array
    until: Array
    start: Array
    end: Array
    marks: Array | None = None

    @property
    def names(self) -> list[str]:
        """The steps' names, which are their phases."""
        return [batch.phase or "engine step" for batch in self.batches]


def engine_passes(timeline: Timeline, calls: Array) -> Passes | None:
    """The passes that an engine marks, or else that its Python frames show; None if there are none.

    `calls` are the host's dispatches. An engine also takes turns with an empty batch, which are no steps.
    """
    marks = timeline.named(serving.ENGINE_MARK)
    if not (is_marked := bool(len(marks))) and not len(marks := timeline.named(serving.ENGINE_FRAME)):
        return None
    line = np.bincount(timeline.line_of(marks)).argmax()
    marks = timeline.outermost(marks[timeline.line_of(marks) == line])
    calls = timeline.by_start(calls[timeline.line_of(calls) == line])
    since, until = timeline.start[marks], timeline.end[marks]
    if not is_marked:
        works = np.searchsorted(timeline.start[calls], until) > np.searchsorted(timeline.start[calls], since)
        marks, since, until = marks[works], since[works], until[works]
    batches = [serving.batch_of(name) for name in timeline.strings(timeline.name_codes(marks))]
    return with_their_calls(timeline, calls, batches, since, until, marks)


def with_their_calls(
    timeline: Timeline,
    calls: Array,
    batches: Sequence[ServedBatch | None],
    since: Array,
    until: Array,
    marks: Array | None = None,
) -> Passes | None:
    """Widen each pass by the `calls` around it, which are in order, and drop those without a batch.

    An engine samples after its mark and prepares before the next. The longest pause between two passes parts the two,
    so a wait for requests is in no step. Before the first pass and after the last, a pause as long as the pass does.
    """
    if not len(kept := np.flatnonzero([batch is not None for batch in batches])):
        return None
    begins, ends = timeline.start[calls], timeline.end[calls]
    first, stop = np.searchsorted(begins, until), np.searchsorted(begins, since)
    start, end = since.copy(), until.copy()
    for before in range(len(since) - 1):
        between = slice(first[before], stop[before + 1])
        stopped, resumed = np.append(until[before], ends[between]), np.append(begins[between], since[before + 1])
        pause = np.argmax(resumed - stopped)
        end[before], start[before + 1] = min(stopped[pause], resumed[pause]), resumed[pause]
    start[0] = -_reach(-since[0], -ends[: stop[0]][::-1], -begins[: stop[0]][::-1], until[0] - since[0])
    end[-1] = _reach(until[-1], begins[first[-1] :], ends[first[-1] :], until[-1] - since[-1])
    held = [batch for batch in batches if batch is not None]
    return Passes(held, since[kept], until[kept], start[kept], end[kept], None if marks is None else marks[kept])


def _reach(origin: int, begins: Array, ends: Array, longest_pause: int) -> int:
    """How far some calls go on from `origin` without a longer pause."""
    stopped = np.append(origin, ends)
    return int(stopped[np.argmax(np.append(begins - stopped[:-1] > longest_pause, True))])
