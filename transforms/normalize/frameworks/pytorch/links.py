"""The links that a PyTorch trace implies: op to launch, call to collective, and forward to backward."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from podlake.transforms.normalize.frameworks.pytorch.events import around, launch_records
from podlake.transforms.normalize.links import Pairs
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.normalize.timeline.stats import Sparse
from podlake.transforms.numeric import trees
from podlake.transforms.numeric.arrays import Array, group
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.vocabulary import pytorch
from podlake.transforms.vocabulary.collectives import collective_kind

_SKEW_PS = 10**8  # How far the driver's clock can be from PyTorch's.


def pytorch_links(timeline: Timeline, launches: Array) -> Iterator[Pairs]:
    """The links, given the driver's calls that started some work on a GPU."""
    ops = timeline.of_kinds(timeline.in_category(pytorch.OP_CATEGORY))
    yield from _launches(timeline, ops, launches)
    yield from _collectives(timeline)
    yield Pairs("backward", *_backward(timeline, ops), False)


def _look_up(events: Array, keys: Array, wanted: Array) -> Array:
    """For each wanted key, the first of some events that has it, or `NONE`."""
    groups, first = group(np.concatenate([keys, wanted]))
    return np.append(events, NONE)[np.minimum(first[groups[len(keys) :]], len(keys))]


def _launches(timeline: Timeline, ops: Array, launches: Array) -> Iterator[Pairs]:
    """Link each launch to the op that its `External id` names, or else to the op around it.

    The driver has its own clock and can have its own thread ids, so a launch need not lie within its op.
    """
    launches = np.setdiff1d(launches, ops)  # On Ascend, an op is its kernels' launch.
    if not len(launches) or not len(ops):
        return
    ids, nested = timeline.stats.integers("External id"), around(timeline, ops)[launches]
    own = ids.at(launches, 0)
    stated = _look_up(ops, ids.at(ops, NONE), own)
    began = timeline.start[launches]
    is_near = (began >= timeline.start[stated] - _SKEW_PS) & (began <= timeline.end[stated] + _SKEW_PS)
    # Some releases repeat the correlation id under that name.
    is_named = (stated != NONE) & (own != 0) & (own != timeline.stats.integers("correlation_id").at(launches, 0))
    is_astray = is_named & is_near & (stated != nested)
    yield Pairs("op_launch", stated[is_astray], launches[is_astray], True)
    is_nested = ~is_astray & (nested != NONE)
    yield Pairs("op_launch", nested[is_nested], launches[is_nested], False)


def _collectives(timeline: Timeline) -> Iterator[Pairs]:
    """Link each collective that runs on a host thread to its call. Those of one kind are matched in order."""
    runs, calls = (timeline.by_start(timeline.named(n)) for n in (pytorch.HOST_COLLECTIVE, pytorch.COLLECTIVE_CALL))
    if not len(runs) or not len(calls):
        return
    calls = calls[~trees.ancestors(timeline.parent, launch_records(timeline))[calls]]
    run_kinds, call_kinds = (_kinds(timeline, events) for events in (runs, calls))
    if "reduce-scatter" not in run_kinds:  # Gloo carries one out as an all-reduce.
        call_kinds = np.where(call_kinds == "reduce-scatter", "all-reduce", call_kinds)
    for kind in np.intersect1d(run_kinds, call_kinds):
        own, made = runs[run_kinds == kind], calls[call_kinds == kind]
        latest = np.searchsorted(timeline.start[made], timeline.start[own], side="right") - 1
        # Match runs to consecutive calls, but never to a call that starts after the run.
        turn = np.arange(len(own))
        call = turn + np.minimum(np.minimum.accumulate(latest - turn), 0)
        call = np.where(timeline.line_of(made[latest]) == timeline.line_of(own), latest, call)
        yield Pairs("collective", made[call[call >= 0]], own[call >= 0], True)


def _kinds(timeline: Timeline, events: Array) -> Array:
    which, first = group(codes := timeline.name_codes(events))
    return np.array([collective_kind(name) or "" for name in timeline.strings(codes[first])], str)[which]


def _backward(timeline: Timeline, ops: Array) -> tuple[Array, Array]:
    """Forward ops and their nodes in the backward pass: by the recorded arrows, or else by sequence number."""
    forward, backward = (timeline.stats.integers(name) for name in ("flow_out", "flow_in"))
    if not len(backward.owners):
        numbers = timeline.stats.integers("Sequence number")
        ops = ops[numbers.has(ops) & ~timeline.host_kinds(pytorch.ENGINE_OP)[timeline.kind[ops]]]
        is_node = timeline.stats.integers("Fwd thread id").at(ops, 0) > 0
        # Consecutive ops share a sequence number. The last of them is the one that made the node.
        makers = timeline.by_start(ops[~is_node])[::-1]
        forward, backward = Sparse(makers, numbers.at(makers, 0)), Sparse(ops[is_node], numbers.at(ops[is_node], 0))
    causes = _look_up(*forward, backward.values)
    return causes[causes != NONE], backward.owners[causes != NONE]
