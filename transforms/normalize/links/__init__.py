"""Which event caused which, across threads and from the host to its devices.

Most links match an id on both sides. `cpu_queue` matches the programs that XLA queues on a CPU, which have none.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from podlake.transforms.normalize.links.cpu_queue import queued_runs
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.normalize.timeline.stats import Sparse
from podlake.transforms.numeric import trees
from podlake.transforms.numeric.arrays import Array, group, joined, to_numpy
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.vocabulary import tensorflow, tpu

KINDS = (
    "context",
    "gpu_launch",
    "tpu_launch",
    "tpu_queue",
    "executor",
    "xla_run",
    "op_launch",
    "collective",
    "backward",
)

_TPU_LAUNCH_CONTEXT = 12
_RUN_ID_MASK = 2**27 - 1  # A TPU keeps only these bits of the host's run id.


class Ends(NamedTuple):
    """One side of a kind of link: events, and the values on which they match the other side."""

    events: Array
    keys: tuple[Array, ...]


class Pairs(NamedTuple):
    """Links of one kind. If they are `is_followed`, each effect takes its step and its op from its cause."""

    kind: str
    causes: Array
    effects: Array
    is_followed: bool


class Links:
    """`causes[i]` led to `effects[i]`. An effect can have several causes, as a batch has several requests."""

    def __init__(self, timeline: Timeline, implied: Callable[[Timeline, Array], Iterable[Pairs]] | None) -> None:
        """Find the links that ids state, and add those that `implied` finds given the calls that launch GPU work."""
        self._cause = np.full(len(timeline), NONE, np.int32)
        found = []
        for kind, causes, effects in _rules(timeline):
            unlinked = self._cause[effects.events] == NONE
            effects = Ends(effects.events[unlinked], tuple(key[unlinked] for key in effects.keys))
            if len(causes.events) and len(effects.events):
                cause, effect = match(causes, effects, timeline.start)
                self._cause[effect[::-1]] = cause[::-1]
                found.append(_narrow(cause, effect, kind))
        if implied:
            launches = self._cause[timeline.on("stream")]
            for kind, cause, effect, is_followed in implied(timeline, np.unique(launches[launches != NONE])):
                if is_followed:
                    self._cause[effect] = cause
                found.append(_narrow(cause, effect, kind))
        self.causes, self.effects, self.kinds = (joined([part[i] for part in found]) for i in range(3))

        self.task_ends, self._scope = _scopes(timeline)
        # Executors and XLA's instructions run on whichever thread is free, so what encloses them is not their cause.
        executors = np.append(timeline.named(tensorflow.EXECUTOR), self.effects[self.kinds == KINDS.index("xla_run")])
        if len(executors := executors[self._cause[executors] != NONE]):
            self._scope = self._scope.copy()
            self._scope[executors] = NONE

    def of_kind(self, kind: str) -> tuple[Array, Array]:
        """The causes and the effects of one kind of link."""
        own = self.kinds == KINDS.index(kind)
        return self.causes[own].astype(np.int64), self.effects[own].astype(np.int64)

    def spread(self, events: Array, labels: Array | int) -> Array:
        """Give `events` their `labels`, and pass each label on to all that the event causes or encloses.

        Returns a label for every event of the profile, or `NONE`. A cause wins over an enclosing event.
        """
        return trees.inherit(self._cause, self._scope, events, labels)


def launched_earlier(timeline: Timeline, links: Links, work: Array) -> Array:
    """Whether each of some kernels or copies was launched before the recording. Correlation ids only grow."""
    ids, launched = timeline.stats.integers("correlation_id"), links.of_kind("gpu_launch")[1]
    return ids.at(work, 0) < ids.at(launched, 0).min() if len(launched) else np.zeros(len(work), bool)


def _narrow(causes: Array, effects: Array, kind: str) -> tuple[Array, Array, Array]:
    """The columns of some links, in the least memory."""
    return causes.astype(np.int32), effects.astype(np.int32), np.full(len(causes), KINDS.index(kind), np.int8)


def _scopes(timeline: Timeline) -> tuple[Sparse, Array]:
    """Treat each thread pool task, which is recorded as a start and a stop instant, as one event.

    Returns each task's end, and every event's parent under that view.
    """
    brackets = timeline.named(tensorflow.TASK_BRACKET)
    if not len(brackets):
        return Sparse(brackets, brackets), timeline.parent
    opens = timeline.host_kinds(tensorflow.TASK_START)[timeline.kind[brackets]]
    closer = trees.close_brackets(opens, timeline.line_of(brackets))
    closed = closer != NONE
    tasks, end = Sparse(brackets[closed], timeline.end[brackets[closer[closed]]]), timeline.end.copy()
    end[tasks.owners] = tasks.values
    return tasks, trees.enclosing(end, timeline.apart, timeline.line_ends)


def _rules(timeline: Timeline) -> Iterator[tuple[str, Ends, Ends]]:
    """Yield each kind of link with its causes and its effects.

    An effect keeps the link of the first rule that matches.
    """
    stats = timeline.stats

    def ends(events: Array, *names: str) -> Ends:
        found = [stats.integers(name) for name in names] if len(events) else []
        for stat in found:
            events = events[stat.has(events)]
        return Ends(events, tuple(stat.at(events, 0) for stat in found))

    # On a CPU, a program that waited for the one before is started by that one's threads. Only its id names its call.
    thunks = timeline.host_stat(stats.texts("hlo_op")).owners
    if len(thunks := thunks[~stats.integers("correlation_id").has(thunks)]):
        calls = np.setdiff1d(timeline.host_stat(stats.integers("run_id")).owners, thunks, assume_unique=True)
        calls = timeline.by_start(calls)
        dispatch, dispatched = queued_runs(timeline, thunks, calls)
        yield "xla_run", Ends(dispatch, (dispatched,)), ends(np.union1d(thunks, calls), "run_id")
        yield "xla_run", ends(calls[group(stats.integers("run_id").at(calls, 0))[1]], "run_id"), ends(thunks, "run_id")

    yield "context", _context(timeline, "_pt", "_p"), _context(timeline, "_ct", "_c")

    if timeline.side("gpu"):
        ids = stats.integers("correlation_id")
        launches, work = timeline.host_stat(ids), ids.where(timeline.is_on("stream", ids.owners))
        causes, effects = Ends(launches.owners, (launches.values,)), Ends(work.owners, (work.values,))
        yield "gpu_launch", *_within_process(timeline, causes, effects)

    if timeline.side("tpu"):
        launched = _tpu_launches(timeline, timeline.named(tpu.ENQUEUE_PROGRAM))
        for events in (timeline.on("programs"), timeline.named(tpu.PROGRAM_COMPLETED)):
            yield "tpu_launch", *_within_process(timeline, launched, _tpu_launches(timeline, events))
        queue = ("request_id", "queue_addr")
        enqueued, requests = timeline.named(tpu.ENQUEUE_REQUEST), timeline.named(tpu.REQUEST)
        yield "tpu_queue", ends(enqueued, *queue), ends(requests, *queue)

    # Before TensorFlow 2.3 a run and its executors shared only their `id`.
    runs, executors = timeline.named(tensorflow.GRAPH_RUN), timeline.named(tensorflow.EXECUTOR)
    if len(runs) and not stats.integers("_p").has(runs).any():
        yield "executor", ends(runs, "id"), ends(executors, "id")
    deferred = timeline.named(tensorflow.DEFERRED_WORK)
    if len(deferred := deferred[timeline.parent[deferred] == NONE]):
        yield "executor", ends(executors, "id", "iter_num"), ends(deferred, "id", "iter_num")


def _context(timeline: Timeline, type_stat: str, id_stat: str) -> Ends:
    ids, types = timeline.stats.integers(id_stat), timeline.stats.integers(type_stat)
    if not np.array_equal(ids.owners, types.owners):
        ids = ids.where(types.has(ids.owners))
        types = types.where(ids.has(types.owners))
    processes = timeline.plane_stats.integers("process_id")
    if len(np.unique(processes.values)) < 2:
        return Ends(ids.owners, (types.values, ids.values))
    process = _process_of(timeline, ids.owners)
    if id_stat == "_c":
        named = timeline.stats.integers("_pid")
        process = np.where(named.has(ids.owners), named.at(ids.owners, 0), process)
    return Ends(ids.owners, (types.values, np.where(types.values == _TPU_LAUNCH_CONTEXT, 0, process), ids.values))


def _process_of(timeline: Timeline, events: Array) -> Array:
    """The process of each event; 0 where its plane names none."""
    plane = to_numpy(timeline.recorded_lines["plane"])
    return timeline.plane_stats.integers("process_id").at(plane, 0)[timeline.line_of(events)]


def _within_process(timeline: Timeline, causes: Ends, effects: Ends) -> tuple[Ends, Ends]:
    """Add the process to the keys of both sides, since ids repeat across processes.

    Not if one process traced all devices.
    """
    if len(np.unique(timeline.plane_stats.integers("process_id").values)) < 2:
        return causes, effects
    ours, theirs = _process_of(timeline, causes.events), _process_of(timeline, effects.events)
    if len(np.unique(theirs)) < 2:
        return causes, effects
    return Ends(causes.events, (*causes.keys, ours)), Ends(effects.events, (*effects.keys, theirs))


def _tpu_launches(timeline: Timeline, events: Array) -> Ends:
    run, queue, core, ordinal = map(timeline.stats.integers, ("run_id", "queue_id", "core_type", "device_ordinal"))
    events = events[run.has(events)]
    of_line = np.array([plane.ordinal or 0 for plane in timeline.planes for _ in plane.lines], np.int64)
    device = np.where(timeline.is_on("thread", events), ordinal.at(events, 0), of_line[timeline.line_of(events)])
    return Ends(events, (device, queue.at(events, 0), core.at(events, 0), run.at(events, 0) & _RUN_ID_MASK))


def match(causes: Ends, effects: Ends, start: Array) -> tuple[Array, Array]:
    """Pair events with equal keys.

    Ids get reused, so where several causes share one, each effect takes the latest before it (or else the
    first), and each cause left over takes the next effect. All pairs would be wrong and quadratic.
    """
    count = len(causes.events)
    keys, firsts = group(*map(np.concatenate, zip(causes.keys, effects.keys, strict=True)))
    events = np.concatenate([causes.events, effects.events])
    shared = (np.bincount(keys[:count], minlength=len(firsts)) > 1)[keys]

    only = firsts[keys[count:]]
    simple = (only < count) & ~shared[count:]
    pairs = [(only[simple], np.flatnonzero(simple) + count)]

    if len(rows := np.flatnonzero(shared)):
        rows = rows[np.lexsort((start[events[rows]], keys[rows]))]
        is_cause, key = rows < count, keys[rows]
        before, after = _nearest(is_cause, key)
        effect = np.flatnonzero(~is_cause)
        cause = np.where(before != NONE, before, after)[effect]
        following = _nearest(~is_cause, key)[1]
        left_over = is_cause & (following != NONE)
        left_over[cause] = False
        pairs += [(rows[cause], rows[effect]), (rows[left_over], rows[following[left_over]])]

    cause, effect = (events[joined([pair[side] for pair in pairs])] for side in (0, 1))
    return cause[cause != effect], effect[cause != effect]


def _nearest(marked: Array, key: Array) -> tuple[Array, Array]:
    """For each position, find the nearest `marked` position with the same key.

    Returns those before and those after, or `NONE`.
    """
    positions = np.arange(len(key))
    before = np.maximum.accumulate(np.where(marked, positions, 0))
    after = np.minimum.accumulate(np.where(marked, positions, len(key) - 1)[::-1])[::-1]
    return (
        np.where(marked[before] & (key[before] == key), before, NONE),
        np.where(marked[after] & (key[after] == key), after, NONE),
    )
