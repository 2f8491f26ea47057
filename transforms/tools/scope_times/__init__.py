"""Op time by the model's scopes and passes, and by the user's lines."""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from podlake.schemas import Table
from podlake.schemas.model import LAUNCH_TIMES, SCOPE_TIMES
from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.ops.work import Work, work_by
from podlake.transforms.numeric.arrays import Array, extremes, group, sum_by, sum_known
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.tools.scope_times.launches import launch_rows
from podlake.transforms.tools.scope_times.places import Clues, ModelPlace, places
from podlake.transforms.tools.scope_times.torch_clues import torch_clues
from podlake.transforms.tools.scope_times.xla_clues import xla_clues
from podlake.transforms.tools.timed_ops import TimedOps, on_devices, on_host, step_sums
from podlake.transforms.tools.tool import built_in
from podlake.transforms.vocabulary import gpu, recorders, scopes, tensorflow, tf_data
from podlake.transforms.vocabulary import xla as xla_names
from podlake.transforms.vocabulary.activities import MATRIX_TYPE, op_class
from podlake.transforms.vocabulary.op_names import UNKNOWN_TYPE, FrameworkOp

_CLASSES = ("compute", "collective")


class PlacedOps(NamedTuple):
    """The devices' ops, or the host's if no device ran any, with each one's self time, step and position in `clues`.

    `place_of_clue` gives each of those its position among the distinct `places`.
    """

    placement: str
    events: Array
    self_ps: Array
    steps: Array
    clue: Array
    clues: list[Clues]
    place_of_clue: Array
    places: list[ModelPlace]


def placed_ops(profile: Profile) -> PlacedOps | None:
    """Find where in the model each op lies; None without ops. Tools share the result through `Profile.once`."""
    timed, placement = on_devices(profile), "device"
    if not len(timed.events):
        timed, placement = on_host(profile), "host"
    if not len(events := timed.events):
        return None
    clue, clues = _CLUES[profile.timeline.recorder.name](profile, events)
    numbers: dict[ModelPlace, int] = {}
    place_of_clue = np.array([numbers.setdefault(place, len(numbers)) for place in places(clues)], np.int32)
    return PlacedOps(
        placement, events, timed.self_ps, _steps(profile, timed), clue, clues, place_of_clue, list(numbers)
    )


def scope_times(profile: Profile) -> dict[Table, pa.Table]:
    """A row for each scope, pass and line: of the devices' ops, or of the host's if no device ran any."""
    if (placed := profile.once(placed_ops)) is None:
        return {}
    placement, events, _, _, clue, clues, row_of_clue, numbers = placed
    launches = launch_rows(profile, events, clue, clues, [numbers[row] for row in row_of_clue.tolist()])
    clue, in_steps, self_ps, costed_ps, work = _cells(profile, placed)
    row, count = row_of_clue[clue], len(numbers)
    computes, exchanges = (np.array([each.op_class == name for each in clues])[clue] for name in _CLASSES)
    scope, pass_name, line = zip(*numbers, strict=True)
    return {
        SCOPE_TIMES: SCOPE_TIMES.from_columns(
            placement=[placement] * count,
            scope=scope,
            **{"pass": pass_name},
            user_line=line,
            self_ps=sum_by(row, self_ps, count),
            **step_sums(row_of_clue.take(placed.clue), placed.steps, placed.self_ps, count),
            collective_ps=sum_by(row, self_ps * in_steps * exchanges, count),
            compute_ps=sum_by(row, self_ps * computes, count),
            costed_ps=sum_by(row, costed_ps * computes, count),
            flops=sum_known(row, work.flops, count),
            flops_as_16bit=sum_known(row, work.flops_as_16bit, count),
            in_steps_flops=sum_known(row, work.flops * in_steps, count),
        ),
        LAUNCH_TIMES: launches,
    }


def _cells(profile: Profile, placed: PlacedOps) -> tuple[Array, Array, Array, Array, Work]:
    """Sum the ops in cells: each one's clue, whether it is in steps, self time, time with known costs, and work."""
    in_steps = placed.steps != NONE
    cell, first = group(placed.clue, in_steps)
    work = work_by(profile, placed.events, cell, len(first))
    costed_ps = sum_by(cell[work.is_known], placed.self_ps[work.is_known], len(first))
    return placed.clue[first], in_steps[first], sum_by(cell, placed.self_ps, len(first)), costed_ps, work


def _steps(profile: Profile, timed: TimedOps) -> Array:
    """Each op's step. One between two steps counts for the earlier, as it does in wall time."""
    step = timed.steps
    if (is_loose := step == NONE).any() and not is_loose.all():
        start, step = profile.timeline.start.take(timed.events), step.copy()
        # The last entry is that of the loose ops.
        began, last = (each[:-1] for each in extremes(step, start, step.max() + 2))
        order, start = np.argsort(began), start[is_loose]
        earlier = np.searchsorted(began[order], start) - 1
        step[is_loose] = np.where((earlier >= 0) & (start < last.max()), order[earlier], NONE)
    return step


def _clues(profile: Profile, events: Array) -> tuple[Array, list[Clues]]:
    """Read the scope and pass that TensorFlow's or JAX's ops show.

    Returns each event's position in a list of distinct `Clues`, and that list.
    """
    timeline, ops, xla = profile.timeline, profile.ops, profile.xla
    op, instruction, activity = ops.op[events], xla.of_events(events), profile.activity[events]
    is_input = np.zeros(len(events), np.int8)
    if timeline.is_on("thread", events[:1]).all() and len(
        loading := timeline.named(tf_data.ITERATOR | tf_data.USER_FUNCTION)
    ):
        is_input[profile.links.spread(loading, 0)[events] != NONE] = 1
    clue, first = group(op, instruction, activity, is_input)
    op, instruction = op[first], instruction[first].tolist()
    named = list(map(FrameworkOp, ops.names.take(op).to_pylist(), ops.types.take(op).to_pylist()))
    classes = [
        "input"
        if loads or scopes.INPUT_OP.fits(each.name)
        else op_class(what, None if at == NONE else xla.ops[at].category)
        for each, at, what, loads in zip(named, instruction, activity[first].tolist(), is_input[first], strict=True)
    ]
    compiled = [row for row, at in enumerate(instruction) if at != NONE]
    of_xla = xla_clues(
        [xla.ops[instruction[row]] for row in compiled],
        [named[row] for row in compiled],
        [classes[row] for row in compiled],
    )
    found, of_name = dict(zip(compiled, of_xla, strict=True)), cache(_graph_clues)
    return clue.astype(np.int32), [found.get(row) or of_name(named[row], classes[row]) for row in range(len(first))]


def _graph_clues(op: FrameworkOp, op_class: str) -> Clues:
    """The clues of an op without an XLA instruction, from its name and type. A bare kernel name gives no scope."""
    if op.type == UNKNOWN_TYPE:
        return Clues((), None, gpu.short_name(re.sub(xla_names.NUMBER, "", op.name) or op.name), op_class)
    path, stated, _ = scopes.read_name(op.name)
    if stated is None and tensorflow.UPDATE_TYPE.fits(op.type) and not tensorflow.MOVING_AVERAGE.fits(op.name):
        stated = scopes.OPTIMIZER
    elif stated is None and tensorflow.GRADIENT_TYPE.fits(op.type):
        stated = scopes.BACKWARD
    return Clues(path, stated, op.type, op_class, MATRIX_TYPE.fits(op.type))


_CLUES = {recorders.XLA.name: _clues, recorders.PYTORCH.name: torch_clues}

TOOL = built_in("scope_times", scope_times)
