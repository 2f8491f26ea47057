"""A profile's steps: when each ran on each device, and which events belong to it. See `docs/tools/overview.md`."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from podlake.transforms.normalize.calls.dispatches import Dispatches, program_dispatches
from podlake.transforms.normalize.links import Links
from podlake.transforms.normalize.ops.framework_ops import Ops
from podlake.transforms.normalize.ops.xla_ops import XlaOps
from podlake.transforms.normalize.steps import device_steps
from podlake.transforms.normalize.steps.host_steps import HostSteps
from podlake.transforms.normalize.steps.queue import after_filling
from podlake.transforms.normalize.steps.serving import Passes
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.normalize.timeline.layout import Plane
from podlake.transforms.numeric.arrays import Array, joined
from podlake.transforms.numeric.intervals import Stretches, containing
from podlake.transforms.numeric.trees import NONE

_NO_EVENTS = np.empty(0, np.int64)
_TRIFLE = 0.01  # Late work with at most this share of a step's work time does not extend the step.
_WHOLE = 0.8  # A last step with a smaller share of the others' events was cut off.


@dataclass(frozen=True)
class Spans:
    """When some of the steps ran on one device, or on a host that used none."""

    plane: Plane | None
    steps: Array
    start: Array
    end: Array

    @property
    def is_sequential(self) -> bool:
        """Whether each step ends before the next starts.

        If steps overlap, as a server's requests do, an event's time does not give its step.
        """
        return bool((self.start[1:] >= self.end[:-1]).all())


@dataclass(frozen=True)
class Steps:
    """A profile's steps, and the step of each event. `source` says how they were found, and is None without any."""

    source: str | None
    names: list[str]
    numbers: Array
    spans: list[Spans]
    of_event: Array  # A position in `names` and `numbers`, or `NONE`.
    markers: Array  # Host events that only mark a step and do no work.
    is_numbered: bool  # The numbers are the user's, not positions.
    is_linked: bool  # The steps were found on the host, so its events are tied to them by links.
    dispatched: Array  # When each step began to dispatch or run its own work. What came before only prepared it.
    evaluation: Array  # The markers, calls and programs of evaluation batches.
    is_first_whole: bool = True  # False if the first step is longer than the others because it fills the queue.
    passes: Passes | None = None  # If the steps are a server's. The last passes can lack a step, if they were cut off.


def find_steps(
    timeline: Timeline, links: Links, xla: XlaOps, ops: Ops, calls: Dispatches, host: HostSteps | None
) -> Steps:
    """A profile's steps, from the first source that has any: the `host`, a device's `Steps` line, or its programs."""
    planes = [plane for plane in timeline.planes if plane.did_work]
    # XLA's CPU backend runs a program on other threads after the call has returned, as a device would.
    work = timeline.timed(timeline.on("stream")) if planes else timeline.timed(xla.on("cpu").owners)
    evaluation = [calls.events[calls.is_eval]]

    steps = _from_host(timeline, host, host.spread(timeline, links, evaluation[0]), planes, work) if host else None
    if host and host.eval_markers is not None:
        evaluation.append(host.eval_markers)
    if steps is None:
        found = device_steps.recorded_steps(timeline, planes)
        by_core = [timeline.timed(timeline.on("programs", [plane])) for plane in planes if not plane.is_sparse_core]
        if len(busiest := max(by_core, key=len, default=_NO_EVENTS)):
            runs = program_dispatches(timeline, xla, ops, busiest)
            found = found or device_steps.program_steps(timeline, planes, runs)
            programs = joined(by_core)
            names = timeline.name_codes(runs.events[runs.is_eval])
            evaluation.append(programs[np.isin(timeline.name_codes(programs), names)])
        steps = _from_devices(timeline, found, planes) if found else None
    if steps is None:
        unowned = np.full(len(timeline), NONE, np.int32)
        return Steps(None, [], _NO_EVENTS, [], unowned, _NO_EVENTS, False, False, _NO_EVENTS, joined(evaluation))
    _place_device_events(timeline, steps)
    return replace(steps, evaluation=joined(evaluation))


def _from_host(timeline: Timeline, host: HostSteps, step: Array, planes: list[Plane], work: Array) -> Steps | None:
    """Extend each of the host's steps until its device work has ended. None if a TPU's work cannot be tied to them."""
    count = len(host.names)
    own_spans: dict[int, Spans] = {}
    ran = np.zeros(count, bool)
    work = np.concatenate([work, timeline.timed(timeline.on("programs"))])
    for plane in planes:
        marks, adopted = device_steps.adopt(timeline, plane, step)
        step[marks] = adopted
        if not len(marks := marks[adopted != NONE]):
            continue
        if plane.side == "gpu":
            work = np.concatenate([work, marks])
        else:
            own_spans[plane.index] = _spans(plane, *timeline.extents(marks, step[marks], count))
            ran[step[marks]] = True

    unowned, work = work[step[work] == NONE], work[step[work] != NONE]
    ran[step[work]] = True
    if not ran.any() and any(plane.side == "tpu" for plane in planes):
        return None
    work = _without_strays(timeline, work, step)
    first_work, last_work = timeline.extents(work, step[work], count)
    # A device's clock can run early, so that a step's work seems to come before its launch.
    start, end = np.minimum(host.start, first_work), np.maximum(host.end, last_work)
    if len(work):  # What was queued before the recording began keeps the first step's work waiting.
        earlier = timeline.end[unowned[timeline.end[unowned] <= _first_work(timeline, work, step, unowned)]]
        start[0] = min(max(start[0], earlier.max(initial=host.held_until or start[0])), end[0])
    # A host that runs ahead starts a step while the device is still on the one before. That time is not
    # this step's, unless the host itself runs steps side by side.
    follows = (host.start[1:] >= host.end[:-1]) | (host.source == "loop")
    start[1:] = np.where(follows, np.clip(np.maximum.accumulate(end)[:-1], start[1:], end[1:]), start[1:])

    complete = _count_complete(host, ran, np.bincount(step[work], minlength=count), last_work, bool(planes))
    step[step >= complete] = NONE
    is_first_whole = True
    if complete and not own_spans:
        times = Stretches(start[:complete], end[:complete]), Stretches(timeline.start[work], timeline.end[work])
        start[0], is_first_whole = after_filling(host, *times)
    whole = (np.arange(complete), start[:complete], end[:complete])
    spans = [own_spans.get(plane.index) or Spans(plane, *whole) for plane in planes] or [Spans(None, *whole)]
    markers = _NO_EVENTS if host.markers is None else host.markers
    dispatched = start if host.dispatched is None else np.clip(host.dispatched, start, end)
    names, numbers = host.names[:complete], host.numbers[:complete]
    steps = Steps(
        host.source, names, numbers, spans, step, markers, host.is_numbered, True, dispatched[:complete], _NO_EVENTS
    )
    return replace(steps, is_first_whole=is_first_whole, passes=host.passes)


def _first_work(timeline: Timeline, work: Array, step: Array, others: Array) -> Array:
    """For each of `others`, when the first step's work began on that event's stream; or on any stream if it did none
    there.

    The stream matters because a side stream can prefetch for a step while the main one is still on an earlier step.
    """
    own = work[(step[work] == 0) & timeline.is_on("stream", work)]
    first, last = timeline.extents(own, timeline.line_of(own), len(timeline.lines))
    return np.where(first <= last, first, timeline.start[work].min())[timeline.line_of(others)]


def _without_strays(timeline: Timeline, work: Array, step: Array) -> Array:
    """Drop stray events from `work`, so that they do not stretch their step.

    Strays come after a pause that is longer than all the step's work before it, and are at most 1% of that work.
    """
    if not len(work):
        return work
    work = work[np.lexsort((timeline.start[work], step[work]))]
    start, length, owner = timeline.start[work], timeline.end[work] - timeline.start[work], step[work]
    opens = np.append(True, owner[1:] != owner[:-1])
    first, part = np.flatnonzero(opens), np.cumsum(opens) - 1
    done = np.cumsum(length) - length
    done, total = done - done[first][part], np.add.reduceat(length, first)[part]
    pause = start - np.roll(timeline.end[work], 1)
    is_late = ~opens & (pause > np.maximum(np.roll(timeline.end[work], 1) - start[first][part], total))
    strays = np.cumsum(is_late & (total - done <= _TRIFLE * total))
    kept: Array = work[strays == strays[first][part]]
    return kept


def _count_complete(host: HostSteps, ran: Array, pieces: Array, last_work: Array, has_device: bool) -> int:
    """How many of the host's steps the recording holds whole. It can stop before their queued work has run."""
    if not ran.any():
        return len(ran)
    count = int(np.flatnonzero(ran)[-1]) + 1
    was_queued = last_work[count - 1] > host.end[count - 1]
    if not has_device and not (was_queued and ran[:count].all()):  # Such steps need not run an XLA program.
        return len(ran)
    is_cut = was_queued and count > 2 and 0 < pieces[count - 1] < _WHOLE * pieces[1 : count - 1].min()
    return count - int(is_cut)


def _from_devices(timeline: Timeline, found: device_steps.DeviceSteps, planes: list[Plane]) -> Steps:
    spans = []
    for plane in planes:
        own = (found.marks >= plane.events.start) & (found.marks < plane.events.stop)
        if own.any():
            span = _spans(plane, *timeline.extents(found.marks[own], found.mark_step[own], len(found.names)))
            if found.source == "program":  # What comes between two executions prepares the second.
                span.start[1:] = np.minimum(span.start[1:], span.end[:-1])
            spans.append(span)
    step = np.full(len(timeline), NONE, np.int32)
    step[found.marks] = found.mark_step
    dispatched = timeline.extents(found.marks, found.mark_step, len(found.names))[0]
    is_numbered = bool(found.numbers.min() > 0)  # A device that is given no numbers counts from 0.
    return Steps(
        found.source, found.names, found.numbers, spans, step, _NO_EVENTS, is_numbered, False, dispatched, _NO_EVENTS
    )


def _spans(plane: Plane, start: Array, end: Array) -> Spans:
    steps = np.flatnonzero(start <= end)
    return Spans(plane, steps, start[steps], end[steps])


def _place_device_events(timeline: Timeline, steps: Steps) -> None:
    """Give each device event that no link reaches the step in which it starts."""
    for spans in steps.spans:
        if spans.plane is not None:
            rows = spans.plane.events
            holder = containing(spans.start, spans.end, timeline.start[rows])
            placed = np.where((holder == NONE) | timeline.is_aggregate[rows], NONE, spans.steps[holder])
            steps.of_event[rows] = np.where(steps.of_event[rows] == NONE, placed, steps.of_event[rows])
