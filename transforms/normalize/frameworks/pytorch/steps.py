"""Finds the steps of a PyTorch job: from the profiler's marks, or else from what repeats."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from podlake.transforms.normalize.calls.dispatches import Dispatches
from podlake.transforms.normalize.frameworks.pytorch.events import main_line, working_lines
from podlake.transforms.normalize.frameworks.pytorch.generation import generation_passes
from podlake.transforms.normalize.links import Links
from podlake.transforms.normalize.steps.cycles import Cycles, eager_cycles
from podlake.transforms.normalize.steps.host_steps import HostSteps
from podlake.transforms.normalize.steps.serving import Passes, engine_passes
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric.arrays import Array, group, joined, sum_by
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.vocabulary import gpu, pytorch
from podlake.transforms.vocabulary.thresholds import WHOLE_STEP_SHARE

_STUB = 0.1  # A last mark with a smaller share of the usual step's calls and time holds only the loop's exit.
_MOST_CALLS = 0.8  # The share of the calls that an annotation must hold to stand for the steps.
_QUEUED_PS = 10**9  # A first kernel this long after its launch was queued. This allows for the GPU's clock skew.
_STRAY_WORK = 0.01  # Of a step's work on the device.
_STRAY_OPS = 2  # With more kinds of op before and after it, a cycle is one of a model's layers.


class _Found(NamedTuple):
    """Steps, with the events that mark them if any do."""

    name: str
    start: Array
    end: Array
    marks: Array | None = None
    numbers: Array | None = None
    passes: Passes | None = None


def host_steps(timeline: Timeline, links: Links, calls: Dispatches, loaders: Array) -> HostSteps | None:
    """The steps from the first source that has any: a server's passes, the profiler's marks, optimizer updates, an
    annotation or repeating ops.

    A step owns all that the loop's threads do during it.
    """
    if (line := main_line(timeline, calls.events)) is None:
        return None
    found = (
        _served(timeline, calls.events)
        or _marked(timeline, calls.events, line)
        or _by_updates(timeline, calls.events, line, loaders)
        or _by_annotation(timeline, calls.events, line, least=2)
        or _by_cycle(timeline, calls.events)
        or _by_annotation(timeline, calls.events, line, least=1)
    )
    if found is None:
        return None
    count, rows = len(found.start), [timeline.lines[each].events for each in working_lines(timeline, line)]
    events = joined([np.arange(each.start, each.stop) for each in rows])
    step = np.full(len(timeline) + 1, NONE, np.int32)
    latest = np.searchsorted(found.start, timeline.start[events], side="right") - 1
    step[events] = np.where(timeline.end[events] <= found.end[latest], latest, NONE)
    roots = events[(step[events] != NONE) & (step[events] != step[timeline.parent[events]])]
    steps = HostSteps(
        source="function" if found.marks is None else "marker",
        names=found.passes.names if found.passes else [found.name] * count,
        numbers=np.arange(count) if found.numbers is None else found.numbers,
        start=found.start,
        end=found.end,
        roots=roots,
        root_step=step[roots],
        is_numbered=found.numbers is not None,
        markers=found.marks,
        passes=found.passes,
    )
    return _after_the_queue(timeline, links, steps)


def _after_the_queue(timeline: Timeline, links: Links, steps: HostSteps) -> HostSteps:
    """Set `held_until` if the first kernel starts long after its launch, which shows that unrecorded work was ahead of
    it.
    """
    launches, work = links.of_kind("gpu_launch")
    if not len(work) or len(work) < len(timeline.on("stream")):
        return steps
    order = np.argsort(timeline.start[work], kind="stable")
    launches, work = launches[order], work[order]
    # A copy on a stream of its own can overtake the queue.
    done = np.cumsum(lengths := timeline.duration(work)) - lengths
    ready = np.maximum(timeline.end[launches], np.append(0, np.maximum.accumulate(timeline.end[work]))[:-1])
    is_early = (done <= _STRAY_WORK * lengths.sum() / len(steps.start)) & (timeline.end[launches] <= steps.end[0])
    is_held = is_early & (timeline.end[launches] >= steps.start[0]) & (timeline.start[work] - ready >= _QUEUED_PS)
    return replace(steps, held_until=int(timeline.start[work[is_held][0]])) if is_held.any() else steps


def _on_line(timeline: Timeline, events: Array, line: int) -> Array:
    return timeline.outermost(events[timeline.line_of(events) == line])


def _counts(timeline: Timeline, calls: Array, start: Array, end: Array) -> Array:
    """How many of some calls, which are in order, start in each span."""
    return np.searchsorted(timeline.start[calls], end) - np.searchsorted(timeline.start[calls], start)


def _served(timeline: Timeline, calls: Array) -> _Found | None:
    """The forward passes of an engine or a generation, unless the job also trains, as reinforcement learning does."""
    if len(timeline.named(pytorch.OPTIMIZER_STEP)) or len(timeline.named(pytorch.BACKWARD_OP)):
        return None
    passes = engine_passes(timeline, calls) or generation_passes(timeline, calls)
    return _Found("", passes.start, passes.end, passes.marks, passes=passes) if passes else None


def _marked(timeline: Timeline, calls: Array, line: int) -> _Found | None:
    """The steps of `ProfilerStep#N`. The last `step()` opens one more, which stays empty."""
    if not len(marks := _on_line(timeline, timeline.named(pytorch.NUMBERED_STEP), line)):
        return None
    start, end = timeline.start[marks], timeline.end[marks]
    if len(marks) > 1:
        sizes = _counts(timeline, calls, start, end), end - start
        is_empty = sizes[0][-1] == 0 < sizes[0][:-1].min()
        marks = marks[:-1] if is_empty or all(each[-1] <= _STUB * np.median(each[:-1]) for each in sizes) else marks
    numbers = [int(pytorch.NUMBERED_STEP.part(name) or 0) for name in timeline.strings(timeline.name_codes(marks))]
    return _Found("ProfilerStep", timeline.start[marks], timeline.end[marks], marks, np.array(numbers))


def _by_updates(timeline: Timeline, calls: Array, line: int, loaders: Array) -> _Found | None:
    """Steps that end with an optimizer's update.

    If there are several updates for one batch, the last one ends the step.
    """
    updates = _on_line(timeline, timeline.named(pytorch.OPTIMIZER_STEP), line)
    if not len(updates) or not len(calls):
        return None
    loaders = _on_line(timeline, loaders, line)
    for openers in (loaders, timeline.named(pytorch.BACKWARD_OP), updates):
        turn = np.searchsorted(np.sort(timeline.start[openers]), timeline.end[updates])
        if turn[0] != turn[-1] or (len(openers) and openers is not loaders):
            break
    updates = updates[np.append(turn[1:] != turn[:-1], True)]
    end = timeline.end[updates]
    # What comes before the first batch only sets the job up.
    first = loaders[0] if len(loaders) and timeline.start[loaders[0]] < end[0] else min(calls[0], updates[0])
    start = np.append(timeline.start[first], end[:-1])
    counts = _counts(timeline, calls, start, end)
    whole = slice(int(len(end) > 1 and counts[0] < WHOLE_STEP_SHARE * counts[1:].min()), None)
    return _Found(timeline.text(timeline.name_codes(updates)[-1]), start[whole], end[whole])


def _by_annotation(timeline: Timeline, calls: Array, line: int, least: int) -> _Found | None:
    """Steps from a user's annotation that occurs at least `least` times and holds most calls.

    Numbers in its name are ignored.
    """
    is_users = timeline.in_category(pytorch.ANNOTATION_CATEGORY) & ~timeline.host_kinds(
        pytorch.OWN_ANNOTATION | pytorch.COMPILATION | pytorch.HOST_COLLECTIVE | pytorch.COLLECTIVE_LAUNCH
    )
    events = timeline.of_kinds(is_users)
    if not len(events := events[timeline.line_of(events) == line]) or not len(calls):
        return None
    spelling, first = group(codes := timeline.name_codes(events))
    stems = np.array([re.sub(r"[\s#:_-]*\d+", "", name) for name in timeline.strings(codes[first])], object)
    names, stem = np.unique(stems, return_inverse=True)
    held = _counts(timeline, calls, timeline.start[events], timeline.end[events])
    fits = sum_by(stem[spelling], held, len(names)) >= _MOST_CALLS * len(calls)
    # Of those that fit, the rarest is the outermost.
    for each in np.flatnonzero(fits)[np.argsort(np.bincount(stem[spelling])[fits], kind="stable")]:
        if len(marks := timeline.outermost(events[stem[spelling] == each])) >= least:
            return _Found(names[each], timeline.start[marks], timeline.end[marks], marks)
    return None


def _by_cycle(timeline: Timeline, calls: Array) -> _Found | None:
    """Steps from a repeating sequence of ops, or None."""
    op = group(timeline.name_codes(calls))[0]
    if not len(op) or (cycles := eager_cycles(op) or _compiled_cycles(timeline, calls, op)) is None:
        return None
    if not len(cycles.first) or len(np.setdiff1d(op, op[cycles.first[0] : cycles.last[-1] + 1])) > _STRAY_OPS:
        return None
    end = timeline.end[calls[cycles.last]]
    name = "eager ops" if cycles.named_after == NONE else timeline.text(timeline.name_codes(calls)[cycles.named_after])
    return _Found(name, np.append(timeline.start[calls[cycles.first[0]]], end[:-1]), end)


def _compiled_cycles(timeline: Timeline, calls: Array, op: Array) -> Cycles | None:
    """Split a short loop at each call of its last compiled region or GPU graph. None unless those are evenly spaced."""
    compiled = np.flatnonzero(timeline.host_kinds(pytorch.COMPILED_REGION | gpu.GRAPH_LAUNCH)[timeline.kind[calls]])
    if not len(compiled) or len(last := np.flatnonzero(op == op[compiled[-1]])) < 3 or np.ptp(np.diff(last)):
        return None
    return Cycles(np.maximum(last - (last[1] - last[0]) + 1, 0), last, int(last[0]))
