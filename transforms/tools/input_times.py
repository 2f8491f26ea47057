"""What the host does for input: read, prepare, enqueue, or wait for its own threads."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from podlake.schemas import Table
from podlake.schemas.inputs import INPUT_TIMES
from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.timeline.durations import total_and_self
from podlake.transforms.normalize.timeline.name_lists import fitting
from podlake.transforms.numeric.arrays import Array, group, sum_by
from podlake.transforms.numeric.intervals import covered
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.tools.timed_ops import on_host
from podlake.transforms.tools.tool import built_in
from podlake.transforms.vocabulary import python, tensorflow, tf_data
from podlake.transforms.vocabulary.names import exactly

Row = dict[str, Any]

_STAGE_CATEGORIES = {"enqueue": "enqueue", "read": "read_on_demand", "preprocessing": "preprocessing"}


def input_times(profile: Profile) -> dict[Table, pa.Table]:
    """The time in each op, stage and function that reads, prepares or enqueues input."""
    rows = [*_ops(profile), *_parallel_functions(profile), *_stages(profile), *_python_loaders(profile)]
    return {INPUT_TIMES: INPUT_TIMES.from_rows(rows)}


def _sum(key: Array, times: tuple[Array, Array], describe: Callable[[int], Row]) -> Iterator[Row]:
    """A row for each distinct key. `describe` gives the other columns of the call at a position."""
    row, first = group(key)
    counts, totals, selves = (sum_by(row, each, len(first)).tolist() for each in (np.ones_like(times[0]), *times))
    for call, count, total, self_ps in zip(first.tolist(), counts, totals, selves, strict=True):
        yield describe(call) | {"occurrences": count, "total_ps": total, "self_ps": self_ps}


def _ops(profile: Profile) -> Iterator[Row]:
    ops = profile.ops
    is_input = fitting(ops.types, exactly(tf_data.ITERATOR_TYPE) | tensorflow.ENQUEUE_TYPE)
    if not is_input.any():
        return
    events, total, self_ps, _ = on_host(profile)
    chosen = np.flatnonzero(is_input.take(ops.op.take(events)))
    op = ops.op[events[chosen]]

    def describe(call: int) -> Row:
        name = ops.names[op[call]].as_py()
        if ops.types[op[call]].as_py() == tf_data.ITERATOR_TYPE:
            return {"op_name": name, "category": tf_data.input_category(name), "origin": "tf_data"}
        return {"op_name": name, "category": "enqueue", "origin": "op"}

    yield from _sum(op, (total[chosen], self_ps[chosen]), describe)


def _parallel_functions(profile: Profile) -> Iterator[Row]:
    """Rows for the functions of asynchronous maps, which run outside any iterator."""
    timeline = profile.timeline
    runs, produced = timeline.named(tf_data.USER_FUNCTION), timeline.named(tf_data.PRODUCE)
    if not len(runs) or not len(produced):
        return
    calls = timeline.named(tf_data.ITERATOR)
    labels = np.concatenate([np.arange(len(produced)), np.full(len(calls), NONE)])
    producer = profile.links.spread(np.concatenate([produced, calls]), labels)[runs]
    if not len(runs := runs[producer != NONE]):
        return
    work = np.concatenate([runs, timeline.named(tensorflow.EXECUTOR)])
    run = profile.links.spread(runs, np.arange(len(runs)))[work]
    ever = (timeline.start[runs], np.full(len(runs), timeline.end[work].max()))
    busy = covered(ever, (timeline.start[work], timeline.end[work]), run)
    names = timeline.name_codes(produced[producer[producer != NONE]])

    def describe(call: int) -> Row:
        iterator = tf_data.PRODUCE.part(timeline.text(names[call]))
        return {"op_name": f"{iterator} function", "category": "preprocessing", "origin": "tf_data"}

    yield from _sum(names, (busy, busy), describe)


def _stages(profile: Profile) -> Iterator[Row]:
    """Rows for the stages that loaders such as Grain record."""
    timeline, stats = profile.timeline, profile.timeline.stats
    events = timeline.host_stat(stats.integers("_ipl_stage_id")).owners
    names = stats.texts("_ipl_stage_name").at(events, 0)
    names, categories = (
        np.where(names != 0, names, timeline.name_codes(events)),
        stats.texts("_ipl_stage_cat").at(events, 0),
    )

    def describe(call: int) -> Row:
        category = _STAGE_CATEGORIES.get(timeline.text(categories[call]), "other")
        return {"op_name": timeline.text(names[call]), "category": category, "origin": "stage"}

    if len(events):
        yield from _sum(names, total_and_self(timeline, events), describe)


def _python_loaders(profile: Profile) -> Iterator[Row]:
    """Rows for Python's data loaders. Their self time leaves out any tf.data or Grain stages that they call."""
    timeline = profile.timeline
    if not len(loaders := profile.loaders):
        return
    loaders = timeline.outermost(loaders)
    inside = np.union1d(timeline.named(tf_data.ITERATOR), timeline.stats.integers("_ipl_stage_id").owners)
    events = np.union1d(loaders, inside)
    own, names = np.searchsorted(events, loaders), timeline.name_codes(loaders)
    total, self_ps = total_and_self(timeline, events)

    def describe(call: int) -> Row:
        name = timeline.text(names[call])
        where = {"op_name": python.readable(name), "source_line": python.FRAME.part(name)}
        return where | {"category": "other", "origin": "loader"}

    yield from _sum(names, (total[own], self_ps[own]), describe)


TOOL = built_in("input_times", input_times)
