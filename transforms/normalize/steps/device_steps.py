"""Finds steps on devices: from their own `Steps` lines, or else from the program that repeats."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from podlake.transforms.normalize.calls.dispatches import Dispatches
from podlake.transforms.normalize.ops.programs import split_program_name
from podlake.transforms.normalize.steps.cycles import find_cycles
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.normalize.timeline.layout import Plane
from podlake.transforms.numeric.arrays import Array, group, joined
from podlake.transforms.numeric.intervals import containing
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.vocabulary.planes import NUMBERED_STEP


@dataclass(frozen=True)
class DeviceSteps:
    """Steps in order of start, and the events on each device that stand for them."""

    source: str
    names: list[str]
    numbers: Array
    marks: Array
    mark_step: Array


def adopt(timeline: Timeline, plane: Plane, step: Array) -> tuple[Array, Array]:
    """Match a device's `Steps` events to the host's steps, given each event's `step`.

    Returns those events, and for each the host's step that launched the first work in it, or `NONE`.
    """
    marks = timeline.timed(timeline.on("steps", [plane]))
    work = timeline.timed(timeline.on("stream" if plane.side == "gpu" else "programs", [plane]))
    work = work[step[work] != NONE]
    work = timeline.by_start(work)
    recorded = timeline.stats.integers("group_id")
    if len(marks) and recorded.has(marks).all() and recorded.has(work).any():
        work = work[recorded.has(work)]
        groups, first = group(recorded.at(np.concatenate([marks, work]), 0))
        holder = first[groups[len(marks) :]]
        holder[holder >= len(marks)] = NONE
    else:
        middle = (timeline.start[work] + timeline.end[work]) // 2
        holder = containing(timeline.start[marks], timeline.end[marks], middle)
    adopted = step[marks].copy()
    adopted[holder[holder != NONE][::-1]] = step[work[holder != NONE][::-1]]
    return marks, adopted


def recorded_steps(timeline: Timeline, planes: list[Plane]) -> DeviceSteps | None:
    """The steps on the devices' `Steps` lines, matched by the numbers in their names, or else by time."""
    by_plane = [marks for plane in planes if len(marks := timeline.timed(timeline.on("steps", [plane])))]
    if not by_plane:
        return None
    marks = joined(by_plane)
    codes = timeline.name_codes(marks)
    named, first = group(codes)
    parsed = [found for name in timeline.strings(codes[first]) if (found := re.search(NUMBERED_STEP, name))]
    if len(parsed) < len(first) or any(len(np.unique(timeline.kind[own])) < len(own) for own in by_plane):
        return _match_by_time(timeline, by_plane, "device", "step")
    order = np.argsort(timeline.start[marks[first]], kind="stable")
    names, numbers = [parsed[i][1] or "step" for i in order], np.array([int(parsed[i][2]) for i in order])
    return DeviceSteps("device", names, numbers, marks, np.argsort(order)[named])


def program_steps(timeline: Timeline, planes: list[Plane], runs: Dispatches) -> DeviceSteps | None:
    """Infer steps from the programs that repeat.

    `runs` are the executions on one core, to which the others are matched.
    """
    if (cycles := find_cycles(runs, must_stand_out=False)) is None:
        return None
    turn = containing(cycles.first, cycles.last, np.arange(len(runs.events)))
    is_part = (turn != NONE) & np.isin(runs.function, [runs.main, *runs.function[[cycles.first[0], cycles.last[0]]]])
    own, turn = runs.events[is_part], turn[is_part]
    everywhere = timeline.timed(timeline.on("programs", [plane for plane in planes if not plane.is_sparse_core]))
    marks = everywhere[np.isin(timeline.name_codes(everywhere), timeline.name_codes(own))]
    # An execution on another core joins the one that ends nearest, unless that one is in a turn that is not whole.
    alike = runs.events[np.isin(timeline.name_codes(runs.events), timeline.name_codes(own))]
    step = np.full(len(alike), NONE)
    step[np.isin(alike, own)] = turn
    step = step[_nearest(timeline.end[alike], timeline.end[marks])]
    name = split_program_name(timeline.text(timeline.name_codes(runs.events[[cycles.named_after]])[0]))[0]
    count = len(cycles.first)
    return DeviceSteps("program", [name] * count, np.arange(count), marks[step != NONE], step[step != NONE])


def _nearest(instants: Array, others: Array) -> Array:
    """For each of `others`, the position of the nearest of some ascending instants."""
    return np.searchsorted((instants[:-1] + instants[1:]) // 2, others)


def _match_by_time(timeline: Timeline, by_plane: list[Array], source: str, name: str) -> DeviceSteps:
    """Make a step of each event on the device that has the most.

    Other devices' events join the step that ends nearest.
    """
    ends = np.sort(timeline.end[max(by_plane, key=len)])
    marks = joined(by_plane)
    step = _nearest(ends, timeline.end[marks])
    return DeviceSteps(source, [name] * len(ends), np.arange(len(ends)), marks, step)
