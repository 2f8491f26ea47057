"""The calls of compiled functions, or the executions of programs, and what each function is for."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from podlake.transforms.hlo.costs import matrix_ops
from podlake.transforms.hlo.program import Program, text
from podlake.transforms.normalize.links import Links
from podlake.transforms.normalize.ops.framework_ops import Ops
from podlake.transforms.normalize.ops.programs import split_program_name
from podlake.transforms.normalize.ops.xla_ops import XlaOps
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.normalize.timeline.name_lists import NameList, fitting
from podlake.transforms.numeric.arrays import Array, for_kernel, group, sum_by
from podlake.transforms.numeric.intervals import containing
from podlake.transforms.numeric.jit import kernel
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.vocabulary import jax, phases, tensorflow
from podlake.transforms.vocabulary.activities import FUNCTION_CALL, MATRIX_TYPE
from podlake.transforms.vocabulary.names import Names
from podlake.transforms.vocabulary.thresholds import OCCASIONAL_SHARE
from podlake.transforms.vocabulary.xla import PROGRAM_STEM

# The traits of a call, as bits: what kinds of op it runs, and whether it returns the model's state.
HAS_OPS, MATRIX, BACKWARD, UPDATES, RETURNS_STATE = 1, 2, 4, 8, 16

_STATE_SHARE = 0.4  # An update gives back at least this share of the bytes that it takes; evaluation gives little.
_SAME_GRAPH = 3  # Programs of one stem are one if their executions differ in length by less than this factor.


@dataclass(frozen=True)
class Dispatches:
    """Calls or executions in order of start.

    Attributes:
        function: Numbers what each is a call of. A function that is compiled again keeps its number.
        cost: Picoseconds in it, or in its asynchronous work if that is more.
        traits: The bits above, for all calls of its function together.
        is_eager: It runs a single op of the framework.
        is_eval: It evaluates the model between training steps.
        main: The function that trains, or else takes the most time; `NONE` if all calls are eager.
    """

    events: Array
    function: Array
    cost: Array
    traits: Array
    is_eager: Array
    is_eval: Array
    main: int


def function_calls(timeline: Timeline) -> Array:
    """The outermost calls of a `tf.function`, a jitted function or a session."""
    calls = timeline.host_stat(timeline.stats.texts("tf_function_call")).owners
    return timeline.outermost(np.union1d(calls, timeline.named(FUNCTION_CALL)))


def host_dispatches(timeline: Timeline, links: Links, xla: XlaOps, ops: Ops) -> Dispatches:
    """The calls of compiled functions, and of single ops outside them, on a host of TensorFlow or JAX."""
    calls, single = function_calls(timeline), timeline.named(tensorflow.EAGER_CALL)
    events = timeline.by_start(timeline.outermost(np.union1d(calls, single[ops.is_eager[single]])))
    is_eager = ~np.isin(events, calls) | timeline.host_kinds(jax.EAGER_CALL)[timeline.kind[events]]
    caller = down_to_tpu_ops(timeline, links.spread(events, np.arange(len(events))))
    work = timeline.timed(np.flatnonzero((caller != NONE) & (ops.op != NONE)))
    cost = timeline.end[events] - timeline.start[events]
    queued = work[~timeline.is_on("thread", work) | xla.on("cpu").has(work)]
    cost = np.maximum(cost, sum_by(caller[queued], timeline.self_ps[queued], len(events)))
    traits = _traits(xla, ops, work, caller[work], len(events))
    # Keras gives its training and its evaluation one name. A call that was cut off has no ops to tell by.
    names = timeline.name_codes(events)
    name = group(names)[0]
    trains = _of_function(name, traits) & BACKWARD
    variant = np.where(traits & HAS_OPS & ~is_eager, traits & BACKWARD, trains)
    return _judged(timeline, events, group(names, variant)[0], cost, traits, is_eager)


def iterator_restarts(timeline: Timeline, calls: Dispatches) -> tuple[Array, Array]:
    """Find where a tf.data iterator is replaced, as at a new epoch.

    Returns the events that start the new one or free the old one, and for each the call that starts the new one.
    """
    starts, frees = timeline.named(tensorflow.START_ITERATOR), timeline.named(tensorflow.FREE_HANDLE)
    if not len(starts) or not len(calls.events):
        return starts, starts
    latest = calls.events[np.maximum(np.searchsorted(timeline.start[calls.events], timeline.start[frees]) - 1, 0)]
    follows = np.isin(latest, starts) & (timeline.line_of(latest) == timeline.line_of(frees))
    return np.append(starts, frees[follows]), np.append(starts, latest[follows])


def program_dispatches(timeline: Timeline, xla: XlaOps, ops: Ops, runs: Array) -> Dispatches:
    """Treat `runs`, the executions of programs on one TPU core, as calls, and find the function of each."""
    runs = timeline.by_start(runs)
    cost, codes = timeline.end[runs] - timeline.start[runs], timeline.name_codes(runs)
    version, first = group(codes)
    names = [split_program_name(name)[0] for name in timeline.strings(codes[first])]
    mean = sum_by(version, cost, len(first)) / np.bincount(version)
    heaviest: dict[str | None, int] = {}
    for each in np.argsort(-mean * np.bincount(version), kind="stable").tolist():
        heaviest.setdefault(PROGRAM_STEM.part(names[each]), each)

    def function_of(each: int) -> int:
        like = heaviest[PROGRAM_STEM.part(names[each])]
        is_same = names[each] == names[like] or 1 / _SAME_GRAPH < (mean[each] + 1) / (mean[like] + 1) < _SAME_GRAPH
        return like if is_same else names.index(names[each])

    function = group(np.array([function_of(each) for each in range(len(names))])[version])[0]
    plane = next(plane for plane in timeline.planes if plane.events.start <= runs[0] < plane.events.stop)
    work = timeline.timed(timeline.on("ops", [plane]))
    holder = containing(timeline.start[runs], timeline.end[runs], timeline.start[work])
    traits = _traits(xla, ops, work[holder != NONE], holder[holder != NONE], len(runs))
    return _judged(timeline, runs, function, cost, traits, np.zeros(len(runs), bool))


def down_to_tpu_ops(timeline: Timeline, label: Array) -> Array:
    """Give each TPU op the label of the program that it runs in, in place. No link leads to an op itself."""
    for plane in timeline.side("tpu"):
        runs = timeline.timed(timeline.on("programs", [plane]))
        if len(runs := runs[label[runs] != NONE]):
            work = timeline.timed(timeline.on("ops", [plane]))
            holder = containing(timeline.start[runs], timeline.end[runs] - 1, timeline.start[work])
            label[work] = np.append(label[runs], NONE)[holder]
    return label


def _traits(xla: XlaOps, ops: Ops, work: Array, call: Array, count: int) -> Array:
    """Returns the trait bits, such as `BACKWARD`, of each of `count` calls.

    `work` are op events, and `call` says whose each is.
    """

    def bit(value: int, texts: pa.Array, names: Names) -> Array:
        return fitting(texts, names) * np.int8(value)

    of_op = HAS_OPS | bit(MATRIX, ops.types, MATRIX_TYPE) | bit(BACKWARD, ops.names, phases.BACKWARD_OP)
    of_op |= bit(UPDATES, ops.types, tensorflow.UPDATE_TYPE) | bit(UPDATES, ops.names, jax.UPDATE_OP)
    found = np.append(of_op, 0).astype(np.int8).take(ops.op[work])
    if xla.ops and len(work):
        programs = {id(op.instruction.program): op.instruction.program for op in xla.ops if op.instruction}
        of_program = {key: _program_traits(program) for key, program in programs.items()}
        of_xla = [of_program[id(op.instruction.program)] if op.instruction else 0 for op in xla.ops]
        for position, op in enumerate(xla.ops):
            of_xla[position] |= MATRIX * bool(op.instruction and matrix_ops(op.instruction))
        found |= np.array([*of_xla, 0], np.int8).take(xla.of_events(work))
    traits = np.zeros(count, np.int8)
    _gather_bits(for_kernel(call, np.int32), found, traits)
    return traits


@kernel
def _gather_bits(call: Array, bits: Array, traits: Array) -> None:
    for row in range(len(call)):
        traits[call[row]] |= bits[row]


def _program_traits(program: Program) -> int:
    """The trait bits of a whole program.

    Its instructions are searched, because a fusion is named after only one of its ops.
    """
    names = NameList(pa.array(map(text, {each.origin.op_name for each in program.by_id.values()}), pa.string()))
    traits = sum(
        value
        for value, wanted in ((BACKWARD, phases.BACKWARD_OP), (UPDATES, jax.UPDATE_OP))
        if names.fitting(wanted).any()
    )
    allocations = program.message.assignment.allocations
    taken, given = (
        sum(each.size for each in allocations if getattr(each, flag)) for flag in ("is_parameter", "is_output")
    )
    return traits | RETURNS_STATE * (0 < _STATE_SHARE * taken <= given)


def _of_function(function: Array, traits: Array) -> Array:
    """For each call, the traits that any call of its function has."""
    together = np.zeros(function.max(initial=0) + 1, np.int8)
    np.bitwise_or.at(together, function, traits)
    return together.take(function)


def _judged(
    timeline: Timeline, events: Array, function: Array, cost: Array, traits: Array, is_eager: Array
) -> Dispatches:
    """Build the `Dispatches`: pick the main function, and mark evaluation.

    A function evaluates if its name says so, or if it multiplies matrices without gradients in only some of the steps.
    """
    traits = _of_function(function, traits)
    is_named_eval = timeline.matches(timeline.name_codes(events), phases.EVALUATION)
    trains = (traits & BACKWARD != 0) & ~is_eager
    for candidates in (trains, ~is_eager & ~is_named_eval, ~is_eager):
        if candidates.any():
            main = int(sum_by(function, (cost + 1) * candidates, len(events)).argmax())
            break
    else:
        return Dispatches(events, function, cost, traits, is_eager, np.zeros(len(events), bool), NONE)

    is_main = function == main
    turns = np.bincount(function[group(function, np.cumsum(is_main))[1]]).take(function)
    only_predicts = traits & (MATRIX | BACKWARD | RETURNS_STATE) == MATRIX
    is_eval = only_predicts & trains.any() & (turns < OCCASIONAL_SHARE * is_main.sum())
    is_eval |= is_named_eval & (traits & BACKWARD == 0)
    return Dispatches(events, function, cost, traits, is_eager, is_eval & ~is_main & ~is_eager, main)
