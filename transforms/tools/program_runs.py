"""Each execution of a compiled program or function: when it was launched, and when it ran."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from podlake.schemas import Table
from podlake.schemas.model import PROGRAM_RUNS
from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.ops.programs import split_program_name, unsigned
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric import trees
from podlake.transforms.numeric.arrays import Array, extremes, group, null_if_negative
from podlake.transforms.numeric.search import last_at_most
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.tools.timed_ops import on_devices, on_host
from podlake.transforms.tools.tool import built_in
from podlake.transforms.vocabulary import jax, tensorflow, tpu

_CUT_OFF = 0.9  # The first or last execution is cut off if it has less than this share of the ops of any other.


class _Runs(NamedTuple):
    """Executions of programs.

    For each: one of its events, its times, its launch or `NONE`, its number of ops, and a position in `names`.
    """

    example: Array
    start: Array
    end: Array
    launch: Array
    ops: Array
    name: Array
    names: list[tuple[str, str | None]]  # The program and its variant.


def program_runs(profile: Profile) -> dict[Table, pa.Table]:
    """A row for each execution on each device."""
    timeline = profile.timeline
    if (runs := _recorded(profile) or _gathered(profile)) is None:
        return {}
    of_line = [plane.device or "CPU" for plane in timeline.planes for _ in plane.lines]
    devices, device = np.unique(of_line, return_inverse=True)
    device = device[timeline.line_of(runs.example)]
    queue = np.where(runs.launch == NONE, NONE, np.maximum(runs.start - timeline.start[runs.launch], 0))
    programs, variants = (pa.array(texts, pa.string()).take(runs.name) for texts in zip(*runs.names, strict=True))
    return {
        PROGRAM_RUNS: PROGRAM_RUNS.from_columns(
            program=programs,
            variant=variants,
            device=pa.array(devices.tolist()).take(device),
            start_ps=runs.start,
            duration_ps=runs.end - runs.start,
            queue_ps=null_if_negative(queue),
            is_whole=_is_whole(runs, device),
        )
    }


def _recorded(profile: Profile) -> _Runs | None:
    """The executions on TPU cores, which record each as an event."""
    timeline = profile.timeline
    cores = [plane for plane in timeline.side("tpu") if not plane.is_sparse_core]
    if not len(events := timeline.timed(timeline.on("programs", cores))):
        return None
    codes, name = np.unique(timeline.name_codes(events), return_inverse=True)
    names = [(program, _variant(number)) for program, number in map(split_program_name, timeline.strings(codes))]
    launches = timeline.named(tpu.ENQUEUE_PROGRAM)
    launch = profile.links.spread(launches, launches)[events]
    start, end = timeline.start[events], timeline.end[events]
    ops = np.zeros(len(events), np.int64)
    for core in cores:
        own = (core.events.start <= events) & (events < core.events.stop)
        starts = np.sort(timeline.start[timeline.timed(timeline.on("ops", [core]))], kind="stable")
        ops[own] = np.searchsorted(starts, end[own]) - np.searchsorted(starts, start[own])
    return _Runs(events, start, end, launch, ops, name, names)


def _gathered(profile: Profile) -> _Runs | None:
    """Rebuild the executions on GPUs, or else on the host, by grouping ops by the call or XLA run behind them."""
    timeline, xla = profile.timeline, profile.xla
    functions, function_names = profile.framework.compiled_calls(timeline)
    if not len(functions) and not xla.ops:
        return None
    work = timeline.timed(work if len(work := on_devices(profile).events) else on_host(profile).events)
    call, op = profile.links.spread(functions, functions)[work], xla.of_events(work)
    names: dict[tuple[str, str | None], int] = {}
    of_op = [
        names.setdefault((each.program, _variant(each.program_id)), len(names)) if each.program else NONE
        for each in xla.ops
    ]
    name = np.array([*of_op, NONE])[op]
    # XLA's programs go by their own names, except within a `tf.function`, of which they are only parts.
    is_jitted = timeline.host_kinds(jax.JITTED_CALL)[timeline.kind[functions]] & bool(names)
    own = np.array([*(names.setdefault(each, len(names)) for each in function_names), NONE])
    caller = last_at_most(functions, call)  # `NONE` picks the last entries.
    name = np.where(np.append(is_jitted, True)[caller], name, own[caller])
    if not (keep := name != NONE).any():
        return None
    work, call, op, name = work[keep], call[keep], op[keep], name[keep]
    plane = last_at_most(np.array([each.events.stop for each in timeline.planes if each.lines]), work)
    turns = [_turns(timeline, work, group(plane, name)[0], op, call == NONE)] if call.min() == NONE else []
    run, first = group(plane, name, call, *turns)
    start, end = timeline.extents(work, run, len(first))
    # A copy can overtake the unrecorded work that holds the first step up. That wait is queueing.
    began = min((int(spans.start[0]) for spans in profile.steps.spans if len(spans.start)), default=0)
    start = np.where((profile.steps.of_event[work[first]] == 0) & (end > began), np.maximum(start, began), start)
    launch = _launches(timeline, call[first])
    # Where the call is on another thread than the driver's launches, the first of those stands in for it.
    launches = timeline.host_stat(timeline.stats.integers("correlation_id")).owners
    if len(launches) and (launch == NONE).any():
        earliest = work[np.lexsort((timeline.start[work], run))[np.cumsum(np.bincount(run)) - np.bincount(run)]]
        launch = np.where(launch == NONE, profile.links.spread(launches, launches)[earliest], launch)
    return _Runs(work[first], start, end, launch, np.bincount(run), name[first], list(names))


def _turns(timeline: Timeline, work: Array, program: Array, op: Array, is_loose: Array) -> Array:
    """Number the executions of the ops that no call accounts for: by `run_id`, or else by each recurrence of a kernel
    that runs once per execution.
    """
    turn, ids = np.zeros(len(work), np.int64), timeline.stats.integers("run_id")
    for each in np.unique(program[is_loose]):
        own = np.flatnonzero(is_loose & (program == each))
        own = own[np.argsort(timeline.start[work[own]], kind="stable")]
        kernel = group(op[own], timeline.name_codes(work[own]))[0]
        counts = np.bincount(kernel)
        # Most kernels run once in each execution. The earliest of those starts one.
        opens = kernel == np.argmax(counts == np.bincount(counts).argmax())
        turn[own] = np.where(ids.has(work[own]), ids.at(work[own], 0), np.maximum(np.cumsum(opens), 1))
    return turn


def _launches(timeline: Timeline, calls: Array) -> Array:
    """For each call, the event in it that hands the work to the runtime, after any compiling; or else itself."""
    known = np.unique(calls[calls != NONE])
    if not len(known):
        return calls
    handing = timeline.named(jax.CPU_EXECUTE | tensorflow.FUNCTION_EXECUTION)
    around = trees.nearest(timeline.parent, known, handing)
    launch = known.copy()
    launch[around[around != NONE][::-1]] = handing[around != NONE][::-1]
    found: Array = np.where(calls == NONE, NONE, launch[np.searchsorted(known, calls)])
    return found


def _is_whole(runs: _Runs, device: Array) -> Array:
    """Whether each execution is whole. Only a device's first and last can have been cut off."""
    earliest, latest = extremes(device, runs.start, device.max() + 1)
    is_edge = (runs.start == earliest[device]) | (runs.start == latest[device])
    fewest, most = extremes(runs.name[~is_edge], runs.ops[~is_edge], len(runs.names))
    found: Array = ~is_edge | (fewest > most)[runs.name] | (runs.ops >= _CUT_OFF * fewest[runs.name])
    return found


def _variant(program_id: int | None) -> str | None:
    return None if program_id is None else str(unsigned(program_id))


TOOL = built_in("program_runs", program_runs)
