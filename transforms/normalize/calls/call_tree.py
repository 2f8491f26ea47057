"""The calls on the threads that run the user's code: which are the loop, which the user's, and which a library's."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from podlake.transforms.normalize.calls.authors import Authors, find_authors
from podlake.transforms.normalize.calls.dispatches import Dispatches
from podlake.transforms.normalize.links import Links
from podlake.transforms.normalize.steps.spans import Steps
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric import trees
from podlake.transforms.numeric.arrays import Array, joined
from podlake.transforms.numeric.intervals import containing
from podlake.transforms.numeric.search import last_at_most
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.vocabulary import phases, python
from podlake.transforms.vocabulary.names import Names
from podlake.transforms.vocabulary.op_names import MAY_BE_OP
from podlake.transforms.vocabulary.thresholds import PYTHON_PAUSE_PS


class CallTree:
    """The events of the main thread, and then of other threads on which Python was traced.

    A call is a position in `events`, and all other arrays are indexed by that.

    Attributes:
        main: How many of the calls are the main thread's, which runs the loop.
        is_loop: The call marks a step or holds the dispatch of one, so it explains nothing by itself.
        is_dispatch: It is a call of a compiled function or of an eager op, or lies within one.
    """

    def __init__(self, timeline: Timeline, links: Links, calls: Dispatches, steps: Steps) -> None:
        self._timeline = timeline
        anchors = np.concatenate([steps.markers, calls.events[calls.function == calls.main]])
        traced = timeline.line_of(timeline.named(python.CALL))
        main = _main_line(timeline, links, anchors if len(anchors) else calls.events, traced)
        lines = [] if main is None else [main, *np.setdiff1d(traced, main).tolist()]
        by_line = [np.arange(timeline.lines[line].events.start, timeline.lines[line].events.stop) for line in lines]
        apart, parent = timeline.apart, timeline.parent
        if _cut_through_calls(timeline, steps.markers):
            apart = apart.copy()
            apart[steps.markers] = True
            parent = trees.enclosing(timeline.end, apart, timeline.line_ends)
        by_line = [events[~apart[events]] for events in by_line]
        self.events, self.main = joined(by_line), len(by_line[0]) if by_line else 0
        self.start, self.end = timeline.start[self.events], timeline.end[self.events]
        self.name = timeline.name_codes(self.events)
        self._order = np.argsort(self.events, kind="stable")
        self._ascending = self.events[self._order]
        self.parent = self.positions(parent[self.events]).astype(np.int32)

        begins = np.sort(steps.dispatched)
        self.is_loop = np.searchsorted(begins, self.end) - np.searchsorted(begins, self.start) > 1
        self.is_dispatch = self.below(self.find(calls.events))
        self.is_loop &= ~self.is_dispatch & ~self.below(np.flatnonzero(self.named(phases.ANY_WAIT)))
        self.is_loop &= self._outlasts(begins)
        self.is_loop |= trees.ancestors(self.parent, self.find(anchors))
        self.is_loop[self.find(steps.markers)] = True

    def __len__(self) -> int:
        return len(self.events)

    def positions(self, events: Array) -> Array:
        """Each event's position among the calls, or `NONE`."""
        if not len(self):
            return np.full(len(events), NONE)
        found = self._order[last_at_most(self._ascending, events)]
        return np.where(self.events[found] == events, found, NONE)

    def find(self, events: Array) -> Array:
        """The positions of `events` among the calls. Events that are no calls are left out."""
        found = self.positions(events)
        among: Array = found[found != NONE]
        return among

    def named(self, names: Names) -> Array:
        """A mask of the calls that bear one of some names."""
        return self._timeline.host_kinds(names).take(self._timeline.kind[self.events])

    def inherit(self, calls: Array, labels: Array | int) -> Array:
        """Give `calls` their `labels`, and pass each down to the calls nested in it.

        Returns a label for every call, or `NONE`.
        """
        return trees.inherit(self.parent, self.parent, calls, labels)

    def below(self, calls: Array) -> Array:
        """A mask of some calls and of all within them."""
        mask: Array = self.inherit(calls, 0) == 0
        return mask

    def of_parent(self, values: Array, default: int) -> Array:
        """For each call, its parent's value."""
        return np.append(values, values.dtype.type(default)).take(self.parent)

    def outermost(self, mask: Array) -> Array:
        """For each call, the outermost call that `mask` selects among itself and its ancestors, or `NONE`."""
        tops = np.flatnonzero(mask & ~self.of_parent(self.below(np.flatnonzero(mask)), False))
        return self.inherit(tops, tops)

    @cached_property
    def top(self) -> Array:
        """For each call, its ancestor (or itself) that the training loop calls directly; `NONE` for the loop's own
        frames.
        """
        return self.outermost(~self.is_loop)

    @cached_property
    def authors(self) -> Authors:
        """Whose code each call is."""
        return find_authors(self._timeline, self.events, self.is_loop, self.top == np.arange(len(self)))

    @cached_property
    def is_users(self) -> Array:
        """A mask of the frames that may be the user's. Those that start and stop a profiler are not."""
        mask: Array = (self.authors.project != NONE) & ~self.is_profiling
        return mask

    @cached_property
    def is_profiling(self) -> Array:
        """A mask of the calls that start or stop the profiler, with any context manager around them."""
        calls = np.flatnonzero(self.named(phases.PROFILER) & ~self.is_loop)
        around = trees.ancestors(self.parent, calls) & self.named(python.CONTEXT_METHOD) & ~self.is_loop
        return self.below(np.append(calls, np.flatnonzero(around)))

    @cached_property
    def outer(self) -> Array:
        """For each call, the outermost user function or annotation among itself and its ancestors, or `NONE`."""
        is_python, is_called_by_loop = self.named(python.CALL), self.top == np.arange(len(self))
        is_annotation = ~is_python & ~self.named(MAY_BE_OP) & ~self.named(phases.LIBRARY) & is_called_by_loop
        is_callback = self.named(python.CALLBACK) | self.of_parent(self.named(phases.CALLS_USER), False)
        is_function = self.is_users & (self.authors.is_sure | is_called_by_loop | is_callback)
        may_be = ~self.is_loop & ~self.is_dispatch & ~self.named(phases.ANY_WAIT)
        return self.outermost(may_be & (is_annotation | is_function))

    @cached_property
    def inner(self) -> Array:
        """For each call, the innermost enclosing function from the script or from the project of its `outer`; or else
        `outer` itself.
        """
        project = self.authors.project
        # Within an annotation, the first frame gives the project.
        frames = self.outermost((self.outer != NONE) & self.is_users)
        is_own = (frames != NONE) & self.is_users & ((project == project[frames]) | self.authors.is_script)
        is_own &= ~self.named(python.ANONYMOUS) & ~self.is_dispatch
        own = np.flatnonzero(is_own | (self.outer == np.arange(len(self))))
        return self.inherit(own, own)

    def _outlasts(self, begins: Array) -> Array:
        """Whether each call covers most of the time from the first step to the last."""
        if len(begins) < 2:
            return np.zeros(len(self), bool)
        covered = np.minimum(self.end, begins[-1]) - np.maximum(self.start, begins[0])
        return np.asarray(2 * covered > begins[-1] - begins[0])


def _cut_through_calls(timeline: Timeline, markers: Array) -> bool:
    """Whether step markers end in the middle of long Python calls, and so cannot be nested with them.

    They do if the profiler is told of a step from deep within it, as by Lightning.
    """
    calls = timeline.named(python.CALL)
    if not len(markers) or not len(calls := calls[timeline.duration(calls) > PYTHON_PAUSE_PS]):
        return False
    markers = timeline.by_start(markers)
    marker = containing(timeline.start[markers], timeline.end[markers] - 1, timeline.start[calls])
    calls, markers = calls[marker != NONE], markers[marker[marker != NONE]]
    is_cut = (timeline.end[calls] > timeline.end[markers]) & (timeline.start[calls] > timeline.start[markers])
    return bool((is_cut & (timeline.line_of(calls) == timeline.line_of(markers))).any())


def _main_line(timeline: Timeline, links: Links, anchors: Array, traced: Array) -> int | None:
    """Pick the thread that runs the loop, or None.

    That is the one with the most `anchors`; or else the one that launches the most device work; or else the one with
    the most Python calls.
    """
    lines = timeline.line_of(anchors)
    if not len(lines) and len(work := np.concatenate([timeline.on("stream"), timeline.on("programs")])):
        events = joined([np.arange(rows.start, rows.stop) for rows in timeline.threads])
        origins = np.setdiff1d(events[timeline.parent[events] == NONE], links.effects)
        lines = links.spread(origins, timeline.line_of(origins))[work]
        lines = lines[lines != NONE]
    lines = lines if len(lines) else traced
    return int(np.bincount(lines).argmax()) if len(lines) else None
