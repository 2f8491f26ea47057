"""Finds the steps of a serving engine on JAX, and ties a TPU's programs to them where no link does."""

from __future__ import annotations

import numpy as np

from podlake.transforms.normalize.links import Links
from podlake.transforms.normalize.ops.programs import split_program_name
from podlake.transforms.normalize.steps.host_steps import HostSteps
from podlake.transforms.normalize.steps.serving import Passes, engine_passes
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric.arrays import Array, group, joined, sum_by
from podlake.transforms.numeric.intervals import containing
from podlake.transforms.numeric.trees import NONE


def engine_steps(timeline: Timeline, links: Links, calls: Array) -> HostSteps | None:
    """A step for each forward pass of an engine, or None. It owns all that the engine's thread does during it."""
    if (passes := engine_passes(timeline, calls)) is None or passes.marks is None:
        return None
    rows = timeline.lines[timeline.line_of(passes.marks)[0]].events
    roots = timeline.timed(np.arange(rows.start, rows.stop))
    step = containing(passes.start, passes.end, timeline.start[roots])
    is_inside = (step != NONE) & (timeline.end[roots] <= passes.end[step])
    roots, step = roots[is_inside], step[is_inside]
    by_core = [timeline.timed(timeline.on("programs", [plane])) for plane in timeline.side("tpu")]
    if (links.spread(roots, step)[programs := joined(by_core)] == NONE).all() and len(programs):
        turn = joined([_in_turn(timeline, runs, passes) for runs in by_core if len(runs)])
        roots, step = np.append(roots, programs[turn != NONE]), np.append(step, turn[turn != NONE])
    numbers = np.arange(len(passes.start))
    return HostSteps(
        "marker", passes.names, numbers, passes.start, passes.end, roots, step, markers=passes.marks, passes=passes
    )


def _in_turn(timeline: Timeline, runs: Array, passes: Passes) -> Array:
    """The step of each of a core's program `runs`, or `NONE`.

    The model is the program that takes most time. Its runs answer the passes in order, and none starts before its pass.
    Other programs, such as the sampler, belong to the run of the model before them.
    """
    which, first = group(codes := timeline.name_codes(runs))
    names, program = np.unique(
        [split_program_name(name)[0] for name in timeline.strings(codes[first])], return_inverse=True
    )
    is_model = program[which] == sum_by(program[which], timeline.duration(runs), len(names)).argmax()
    steps, waiting = [NONE], 0
    for begun in np.searchsorted(passes.start, timeline.start[runs[is_model]], side="right").tolist():
        steps.append(waiting if waiting < begun else NONE)
        waiting += waiting < begun
    found: Array = np.array(steps)[np.cumsum(is_model)]
    return found
