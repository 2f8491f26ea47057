"""Finds the steps on a host of TensorFlow or JAX: from the user's markers, or else from what repeats."""

from __future__ import annotations

import numpy as np

from podlake.transforms.normalize.calls.dispatches import Dispatches
from podlake.transforms.normalize.frameworks.xla.engine_steps import engine_steps
from podlake.transforms.normalize.links import Links
from podlake.transforms.normalize.steps.cycles import find_cycles
from podlake.transforms.normalize.steps.host_steps import HostSteps
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric.arrays import Array, group, joined
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.vocabulary import phases, tensorflow, tf_data


def host_steps(timeline: Timeline, links: Links, calls: Dispatches, loaders: Array) -> HostSteps | None:
    """The steps from an engine, markers, a graph's loop or repeated calls. A TPU's record beats the last two."""
    marked = engine_steps(timeline, links, calls.events) or _marked_steps(timeline)
    if marked or any(plane.did_work for plane in timeline.side("tpu")):
        return marked
    return _loop_steps(timeline) or _function_steps(timeline, calls, loaders)


def _marked_steps(timeline: Timeline) -> HostSteps | None:
    """The steps marked by events with a `step_num`, or else by root events of the user or a server; or else None."""
    numbered = timeline.host_stat(timeline.stats.integers("step_num"))
    markers = numbered.owners
    if not len(markers):
        roots = timeline.host_stat(timeline.stats.integers("_r"))
        roots = roots.where(~timeline.host_kinds(tensorflow.AUTOMATIC_ROOT)[timeline.kind[roots.owners]])
        markers = np.union1d(roots.owners[roots.values != 0], timeline.named(tensorflow.LEGACY_STEP_MARKER))
    if not len(markers):
        return None
    markers = timeline.by_start(timeline.outermost(markers))
    evaluates = timeline.matches(timeline.name_codes(markers), phases.EVALUATION)
    markers, eval_markers = (markers, None) if evaluates.all() else (markers[~evaluates], markers[evaluates])
    names = timeline.stats.texts("graph_type").at(markers, 0)
    names = np.where(names != 0, names, timeline.name_codes(markers))
    numbers = numbered.at(markers, 0) if len(numbered.owners) else np.arange(len(markers))

    # Threads that each drive a device mark the same step at the same time.
    step = np.empty(len(markers), np.int64)
    firsts: list[int] = []
    ends: list[int] = []
    latest: dict[tuple[int, int], int] = {}
    spans = zip(timeline.start[markers].tolist(), timeline.end[markers].tolist(), strict=True)
    for marker, (key, (start, end)) in enumerate(
        zip(zip(names.tolist(), numbers.tolist(), strict=True), spans, strict=True)
    ):
        if key not in latest or start >= ends[latest[key]]:
            latest[key] = len(firsts)
            firsts.append(marker)
            ends.append(end)
        step[marker] = latest[key]
        ends[latest[key]] = max(ends[latest[key]], end)
    starts = timeline.start[markers[firsts]]
    labels, is_numbered = timeline.strings(names[firsts]), len(numbered.owners) > 0
    return HostSteps(
        "marker",
        labels,
        numbers[firsts],
        starts,
        np.array(ends),
        markers,
        step,
        is_numbered,
        None,
        eval_markers,
        markers,
    )


def _loop_steps(timeline: Timeline) -> HostSteps | None:
    """The iterations of a graph's while loop as steps, if each fetches a batch, which those of an RNN do not; or else
    None.
    """
    fetches = timeline.named(tf_data.FETCH)
    turn, run = timeline.stats.integers("iter_num"), timeline.stats.integers("id")
    if not (turn.at(fetches, 0) > 0).any():
        return None
    executors = timeline.named(tensorflow.EXECUTOR)
    loops = np.setdiff1d(
        run.at(fetches[turn.at(fetches, 0) > 0], 0), run.at(timeline.named(tf_data.USER_FUNCTION | tf_data.PRODUCE), 0)
    )
    events = timeline.by_start(np.concatenate([executors, fetches]))
    events = events[np.isin(run.at(events, 0), loops)]
    turns, first = group(run.at(events, 0), turn.at(events, 0))
    fetching = np.zeros(len(first), bool)
    fetching[turns[np.isin(events, fetches)]] = True
    if (count := int(fetching.sum())) < 2:
        return None
    events, step = events[fetching[turns]], (np.cumsum(fetching) - 1)[turns[fetching[turns]]]
    start, end = timeline.extents(events, step, count)
    return HostSteps("loop", ["while"] * count, np.arange(count), start, end, events, step)


def _function_steps(timeline: Timeline, calls: Dispatches, loaders: Array) -> HostSteps | None:
    """The iterations of the repeating calls as steps, or None if nothing repeats.

    A step runs from the end of the previous iteration's last call to the end of its own, so it includes its wait for
    input.
    """
    if not len(calls.events) or (cycles := find_cycles(calls, must_stand_out=True)) is None:
        return None
    by_thread = np.argsort(calls.events[cycles.last])
    first, last = calls.events[cycles.first[by_thread]], calls.events[cycles.last[by_thread]]
    lines = timeline.line_of(last)
    opens_line = np.append(True, lines[1:] != lines[:-1])
    start = np.where(opens_line, timeline.start[first], np.roll(timeline.end[last], 1))
    waits = np.union1d(timeline.named(tf_data.GET_NEXT), loaders)
    if len(waits):
        wait = waits[np.searchsorted(waits, first) - 1]
        start = np.where(opens_line & (wait < first) & (timeline.line_of(wait) == lines), timeline.start[wait], start)

    order = np.argsort(start, kind="stable")
    first, last, start, end = first[order], last[order], start[order], timeline.end[last[order]]
    roots = []
    for call, line, since, until in zip(last, lines[order], start, end, strict=True):
        rows = timeline.lines[line].events
        before = np.arange(rows.start + np.searchsorted(timeline.start[rows], since), call + 1)
        roots.append(before[timeline.end[before] <= until])
    step = np.repeat(np.arange(len(last)), [len(events) for events in roots])
    namesake = calls.events[[cycles.named_after]]
    names = ["eager ops" if cycles.named_after == NONE else timeline.text(timeline.name_codes(namesake)[0])] * len(last)
    return HostSteps(
        "function", names, np.arange(len(last)), start, end, joined(roots), step, False, timeline.start[first]
    )
