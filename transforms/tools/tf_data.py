"""Rebuilds each tf.data pipeline from its iterators' calls, and finds what its slow calls wait for."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from podlake.schemas import Table
from podlake.schemas.inputs import TF_DATA_CALLS, TF_DATA_ITERATORS, TF_DATA_LATENCIES
from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.links import Ends, match
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric import trees
from podlake.transforms.numeric.arrays import Array, extremes, group, null_if_negative, sum_by
from podlake.transforms.numeric.intervals import covered
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.tools.tool import built_in
from podlake.transforms.vocabulary.tf_data import (
    ASYNC,
    CONSUME,
    DEVICE_FEEDER,
    ITERATOR,
    PRODUCE,
    ROOT_ITERATOR,
    iterator_class,
    own_name,
    without_instances,
)

SLOW_PS = 50 * 10**6
_MOST_LEVELS = 100


@dataclass(frozen=True)
class _IteratorCalls:
    """The iterators' calls that served a recorded execution. `consumer` and `root` are positions among them."""

    events: Array
    consumer: Array
    root: Array
    total: Array
    self_ps: Array
    waited: Array  # How long the root was waiting during the call.
    blocking: Array  # The part of that which no input of the call explains.


def tf_data(profile: Profile) -> dict[Table, pa.Table]:
    """The latencies of each tf.data pipeline, and its iterators' times in all and for each execution."""
    timeline = profile.timeline
    events = timeline.named(ITERATOR)
    is_root = timeline.matches(timeline.name_codes(events), ROOT_ITERATOR)
    if not is_root.any():
        return {}
    calls = _follow(timeline, events, np.where(is_root, NONE, _consumers(timeline, events)), is_root)

    spelling, first = group(timeline.name_codes(calls.events))
    spellings = [without_instances(name) for name in timeline.strings(timeline.name_codes(calls.events[first]))]
    distinct, name_of_spelling = np.unique(np.array(spellings, object), return_inverse=True)
    name, long_names = name_of_spelling[spelling], pa.array(distinct, pa.string())
    own_names = [own_name(each) for each in distinct]
    pipeline, pipelines = _pipelines(timeline, calls, np.array([DEVICE_FEEDER.fits(n) for n in distinct])[name])

    def sums(row: Array, first: Array, blocking: Array) -> dict[str, pa.Array | Array]:
        """The columns that both tables of iterators have, for the groups of calls that `row` and `first` give."""
        return {
            "pipeline": pipelines.take(pipeline[first]),
            "iterator": pa.array(own_names).take(name[first]),
            "long_name": long_names.take(name[first]),
            "calls": np.bincount(row),
            "total_ps": sum_by(row, calls.total, len(first)),
            "self_ps": sum_by(row, calls.self_ps, len(first)),
            "blocking_ps": sum_by(row, blocking, len(first)),
        }

    latency = calls.total[calls.root]
    row, first = group(calls.root, name)
    by_execution = TF_DATA_CALLS.from_columns(
        **sums(row, first, calls.blocking),
        execution=calls.events[calls.root[first]],
        latency_ps=latency[first],
        start_ps=extremes(row, timeline.start[calls.events], len(first))[0],
        is_blocking=(sum_by(row, calls.waited, len(first)) > 0) | (calls.consumer[first] == NONE),
    )
    row, first = group(pipeline, name)
    consumer = calls.consumer[first]
    by_iterator = TF_DATA_ITERATORS.from_columns(
        **sums(row, first, calls.blocking * (latency > SLOW_PS)),
        consumer=long_names.take(null_if_negative(np.where(consumer == NONE, NONE, name[consumer]))),
        is_async=np.array([ASYNC.fits(each) for each in own_names])[name[first]],
        iterator_class=pa.array(map(iterator_class, own_names)).take(name[first]),
    )
    roots = calls.consumer == NONE
    latencies = _latencies(pipelines, pipeline[roots], calls.total[roots])
    return {TF_DATA_LATENCIES: latencies, TF_DATA_ITERATORS: by_iterator, TF_DATA_CALLS: by_execution}


def _consumers(timeline: Timeline, calls: Array) -> Array:
    """For each call, the call that took its result: the one around it, or one on another thread."""
    produced, consumed = timeline.named(PRODUCE), timeline.named(CONSUME)
    scopes = np.concatenate([calls, produced, consumed])
    # Positions in `scopes`: the calls come first, then the producers' scopes, and then the consumers'.
    around = trees.nearest_above(timeline.parent, scopes)
    consumer = np.where(around[: len(calls)] < len(calls), around[: len(calls)], NONE)

    # A producer thread files its work under an element's id, and the iterator that takes the element names that id.
    element, own_id, parent_id = map(timeline.stats.integers, ("element_id", "id", "parent_id"))
    filed = np.flatnonzero((around[: len(calls)] >= len(calls)) & (around[: len(calls)] < len(calls) + len(produced)))
    takers = around[len(calls) + len(produced) :]
    took = (takers != NONE) & (takers < len(calls))
    if len(filed) and took.any():
        wanted = Ends(takers[took], (own_id.at(calls[takers[took]], 0), element.at(consumed[took], 0)))
        made = Ends(filed, (parent_id.at(calls[filed], 0), element.at(scopes[around[filed]], 0)))
        taker, maker = match(wanted, made, timeline.end[calls])
        consumer[maker[::-1]] = taker[::-1]
    elif not len(produced) and len(loose := np.flatnonzero((consumer == NONE) & parent_id.has(calls))):
        # Trace JSON has no hand-overs, so a result goes to the call of its consumer that ends next.
        wanted = Ends(np.arange(len(calls)), (own_id.at(calls, 0),))
        taker, maker = match(wanted, Ends(loose, (parent_id.at(calls[loose], 0),)), -timeline.end[calls])
        consumer[maker[::-1]] = taker[::-1]
    return consumer


def _follow(timeline: Timeline, events: Array, consumer: Array, is_root: Array) -> _IteratorCalls:
    """Follow each root's call down to the calls that served it, and measure how much of the root's wait each one
    explains.
    """
    start, end = timeline.start[events], timeline.end[events]
    since, until = start.copy(), end.copy()
    root = np.where(is_root, np.arange(len(events)), NONE)
    for _ in range(_MOST_LEVELS):
        level = np.flatnonzero((root == NONE) & (consumer != NONE) & (root[consumer] != NONE))
        if not len(level):
            break
        above = consumer[level]
        root[level] = root[above]
        since[level], until[level] = (np.clip(time[level], since[above], until[above]) for time in (start, end))

    kept = np.flatnonzero(root != NONE)
    position = np.full(len(events) + 1, NONE)
    position[kept] = np.arange(len(kept))
    consumer, spans, waits = position[consumer[kept]], (start[kept], end[kept]), (since[kept], until[kept])
    total, waited = spans[1] - spans[0], waits[1] - waits[0]
    self_ps, blocking = total - covered(spans, spans, consumer), waited - covered(waits, waits, consumer)
    return _IteratorCalls(events[kept], consumer, position[root[kept]], total, self_ps, waited, blocking)


def _pipelines(timeline: Timeline, calls: _IteratorCalls, feeds_device: Array) -> tuple[Array, pa.Array]:
    """Each call's pipeline, and the pipelines' names."""
    roots = calls.events[calls.root]
    pipeline, first = group(timeline.stats.integers("id").at(roots, 0), timeline.name_codes(roots))
    on_device = np.bincount(pipeline[feeds_device], minlength=len(first)) > 0
    names, counts = [""] * len(first), Counter[str]()
    for index in np.argsort(extremes(pipeline, timeline.start[roots], len(first))[0], kind="stable"):
        side = "Device" if on_device[index] else "Host"
        names[index] = f"{side}:{counts[side]}"
        counts[side] += 1
    return pipeline, pa.array(names)


def _latencies(names: pa.Array, pipeline: Array, latency: Array) -> pa.Table:
    """A row for each pipeline, with the count and the times of its root's calls, and of the slow ones."""
    slow, count = latency > SLOW_PS, len(names)
    least, most = extremes(pipeline, latency, count)
    return TF_DATA_LATENCIES.from_columns(
        pipeline=names,
        calls=np.bincount(pipeline, minlength=count),
        slow_calls=np.bincount(pipeline[slow], minlength=count),
        total_ps=sum_by(pipeline, latency, count),
        slow_ps=sum_by(pipeline[slow], latency[slow], count),
        min_ps=least,
        max_ps=most,
    )


TOOL = built_in("tf_data", tf_data)
