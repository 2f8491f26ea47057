"""Cuts a host's time into one period for each step, so that the time between steps has an owner too."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.calls.dispatches import down_to_tpu_ops
from podlake.transforms.normalize.steps.spans import Spans
from podlake.transforms.numeric.arrays import Array, extremes, joined
from podlake.transforms.numeric.intervals import Stretches, overlap
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.vocabulary import phases, tensorflow
from podlake.transforms.vocabulary.thresholds import NOTABLE_STEP_SHARE

_SLACK = 1.25  # The time around the steps is one more gap if it is at most this much longer than any between them.


class Periods(NamedTuple):
    """Period `i` lasts from `cuts[i]` to `cuts[i + 1]`, and its step from `begin[i]` to `end[i]` within that."""

    steps: Array
    cuts: Array
    begin: Array
    end: Array
    is_whole: Array

    def thirds(self) -> Stretches:
        """Three stretches for each period: before its step, in it, and after it."""
        bounds = np.append(np.stack([self.cuts[:-1], self.begin, self.end], axis=1).ravel(), self.cuts[-1])
        return Stretches(bounds[:-1], bounds[1:])


def stepping_devices(profile: Profile) -> list[Spans]:
    """The steps of the device that stepped longest, and of the devices whose steps overlap those in time.

    Without devices, the host's.
    """
    spans = [each for each in profile.steps.spans if len(each.steps) and not (each.plane and each.plane.is_sparse_core)]
    if not spans:
        return []
    longest = max(spans, key=lambda each: each.end.max() - each.start.min())
    return [each for each in spans if each.start.min() <= longest.end.max() and longest.start.min() <= each.end.max()]


def find_periods(profile: Profile, purpose: Array) -> Periods | None:
    """The periods of a profile's steps. Without steps, one period holds all that was dispatched, if anything was.

    `purpose` is the phase of each event that is not a step's own work, or `NONE`.
    """
    if not (spans := stepping_devices(profile)):
        return _whole_recording(profile)
    step, count = joined([each.steps for each in spans]), len(profile.steps.names)
    start = extremes(step, joined([each.start for each in spans]), count)[0]
    end = extremes(step, joined([each.end for each in spans]), count)[1]
    steps = np.flatnonzero(start <= end)
    export = _trace_export(profile)
    # Requests that a server runs side by side count as they finish.
    end = np.maximum.accumulate(np.minimum(end[steps], export))
    begin = np.minimum(np.maximum(start[steps], profile.steps.dispatched[steps]), end)
    begin[1:] = np.maximum(begin[1:], end[:-1])
    if len(steps) == 1:
        return Periods(steps, np.append(start[steps], end), begin, end, np.ones(1, bool))

    # The steps have one gap fewer than there are of them. The missing one lies before the first or after the last.
    gaps = begin[1:] - end[:-1]
    usual = int(np.median(gaps))
    since, until = _loop_edges(profile, purpose, int(begin[0]), int(end[-1]), export)
    lead, tail = int(begin[0]) - since, until - int(end[-1])
    if lead + tail > _SLACK * gaps.max():  # The recording holds more than the loop, such as its set-up.
        lead, stall = min(lead, usual), _recorded_tail(profile, begin, end, until)
        if stall is None:
            stall = _due_stall(gaps, usual, tail) - lead
        tail = min(tail, max(usual - lead, min(stall, 2 * (int(gaps.max()) - lead))))
    lead = min(lead, int(_SLACK * usual))
    is_whole = np.ones(len(steps), bool)
    is_whole[0] = usual - lead - tail < max(usual / 2, NOTABLE_STEP_SHARE * np.median(end - begin), 1)
    is_whole[0] &= profile.steps.is_first_whole
    # What a loop does before a step, such as loading, is that step's; what it does after one, such as saving, too.
    cuts = np.concatenate([[begin[0] - lead], begin[1:] - _leads(profile, end[:-1], begin[1:], lead), [end[-1] + tail]])
    return Periods(steps, cuts, begin, end, is_whole)


def _trace_export(profile: Profile) -> int:
    """When TensorBoard's callback begins to export the graph before it stops the profiler; or else never.

    That is a pause after the last step, and then the recording's only flush of summaries. XProf counts the ops that
    write them for the step.
    """
    timeline, tree, calls = profile.timeline, profile.causes.tree, profile.dispatches
    flushes, steps = timeline.named(tensorflow.FLUSH_SUMMARIES), calls.events[calls.function == calls.main]
    if len(flushes) == 1 and len(steps) and timeline.start[flushes[0]] > (since := timeline.end[steps[-1]]):
        own = np.flatnonzero(tree.start[: tree.main] <= timeline.start[flushes[0]])
        own = own[(tree.top[own] == own) & (tree.end[own] >= since)]
        if len(own) > 1:
            return int(tree.end[own[np.argmax(tree.start[own[1:]] - tree.end[own[:-1]])]])
    return int(np.iinfo(np.int64).max)


def _leads(profile: Profile, since: Array, until: Array, usual: int) -> Array:
    """Split each gap between steps.

    Returns the part that belongs to the next step: from its first load of input on, or else `usual`.
    """
    loads = np.append(np.sort(profile.timeline.start[profile.loaders]), np.iinfo(np.int64).max)
    first_load = loads[np.searchsorted(loads, since)]
    leads: Array = np.where(first_load < until, until - first_load, np.minimum(until - since, usual))
    return leads


def _recorded_tail(profile: Profile, begin: Array, end: Array, until: int) -> int | None:
    """Measure how long the loop goes on after the last step, with the same calls that it makes between steps.

    None if calls cover less than half of the longest gap, because the recording then cannot show it.
    """
    tree = profile.causes.tree
    calls = np.flatnonzero(tree.top[: tree.main] == np.arange(tree.main))
    start, stop = tree.start[calls], tree.end[calls]
    longest = np.argmax(begin[1:] - end[:-1], keepdims=True)
    gap = end[longest], begin[longest + 1]
    if 2 * overlap(gap, (start, stop))[0] < gap[1][0] - gap[0][0]:
        return None
    recurs = np.isin(tree.name[calls], tree.name[calls[(start > begin[0]) & (stop < begin[-1])]])
    return int(stop[recurs & (start < until)].max(initial=end[-1]) - end[-1])


def _due_stall(gaps: Array, usual: int, room: int) -> int:
    """The length of the stall to expect after the last step, if stalls recur and the next is due; or else 0."""
    stalls = np.flatnonzero(gaps > max((usual + gaps.max()) // 2, 2 * usual))
    if not len(stalls):
        return 0
    length = int(np.median(gaps[stalls]))
    # One stall shows no rhythm, unless the recording starts with the loop and ends with about one more.
    if len(stalls) == 1 and room > 2 * length:
        return 0
    distances = np.diff(stalls) if len(stalls) > 1 else stalls + 1
    return length if (distances == len(gaps) - stalls[-1]).all() else 0


def _loop_edges(profile: Profile, purpose: Array, begin: int, end: int, export: int) -> tuple[int, int]:
    """The earliest and latest time that the periods may cover.

    They stop short of the profiler's own calls, of its `export`, and of work from steps that were cut off.
    """
    timeline, tree, calls = profile.timeline, profile.causes.tree, profile.dispatches
    since, until = min(begin, 0), max(end, min(timeline.span_ps, export))
    profiling = np.flatnonzero(tree.named(phases.PROFILER))
    profiling = tree.events[np.where(tree.top[profiling] == NONE, profiling, tree.top[profiling])]
    work = joined([profile.xla.events, timeline.on("stream"), timeline.on("programs")])
    cut = timeline.timed(work[(profile.steps.of_event[work] == NONE) & (purpose[work] == NONE)])
    if len(cut) and len(others := calls.events[calls.function != calls.main]):
        cut = cut[down_to_tpu_ops(timeline, profile.links.spread(others, 0))[cut] == NONE]
    bounds = np.concatenate([profiling, cut])
    start, stop = timeline.start[bounds], timeline.end[bounds]
    return int(stop[stop <= begin].max(initial=since)), int(start[start >= end].min(initial=until))


def _whole_recording(profile: Profile) -> Periods | None:
    timeline = profile.timeline
    if not len(calls := profile.dispatches.events) and not timeline.has("stream"):
        return None
    events = timeline.timed(joined([calls, profile.xla.events, timeline.on("stream")]))
    begin, end = timeline.start[events].min(keepdims=True), timeline.end[events].max(keepdims=True)
    return Periods(np.array([NONE]), np.append(begin, end), begin, end, np.ones(1, bool))
