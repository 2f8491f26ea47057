"""Ties the programs that XLA runs on a CPU to the calls that queued them, where the recorder does not."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric import trees
from podlake.transforms.numeric.arrays import Array, group, joined
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.vocabulary import jax


def queued_runs(timeline: Timeline, thunks: Array, others: Array) -> tuple[Array, Array]:
    """Match calls of jitted functions to the program runs that they queued. Returns the calls, and each one's `run_id`.

    Only a program's own events carry the id, so each function's calls and runs are matched in order. For a run that was
    queued before the recording, its own first event stands in for the call.

    Args:
        thunks: The events of XLA's instructions.
        others: The other events that have a `run_id`.
    """
    calls = timeline.named(jax.JITTED_CALL)
    if not len(calls):
        return calls, calls
    calls = timeline.outermost(calls)
    around = trees.inherit(timeline.parent, timeline.parent, calls, np.arange(len(calls)))
    queues = np.zeros(len(calls) + 1, bool)
    queues[around[timeline.named(jax.CPU_EXECUTE)]] = True
    # A call that runs its program itself, or bears the id, needs no matching.
    identified = np.union1d(thunks, others)
    queues[around[np.concatenate([identified, timeline.named(jax.CPU_RUN)])]] = False
    calls = calls[queues[:-1]]

    run_id = timeline.stats.integers("run_id")
    thunks = thunks[run_id.has(thunks)]
    thunks = thunks[~np.isin(run_id.at(thunks, 0), run_id.at(identified[around[identified] != NONE], 0))]
    thunks = timeline.by_start(thunks)
    firsts = thunks[group(run_id.at(thunks, 0))[1]]

    queued = _by_function(timeline, timeline.by_start(calls), None)
    causes, runs = [], []
    for function, own in _by_function(timeline, firsts, timeline.stats.texts("hlo_module").at(firsts, 0)).items():
        if function in queued:
            causes.append(_match_in_order(timeline, queued[function], own))
            runs.append(run_id.at(own, 0))
    return joined(causes), joined(runs)


def _by_function(timeline: Timeline, events: Array, names: Array | None) -> dict[str, Array]:
    """Group events by jitted function, keeping their order.

    The function comes from `names`, or else from their own names.
    """
    codes = timeline.name_codes(events) if names is None else names
    keys = {
        code: jax.program_key(jax.JITTED_CALL.part(name) or name)
        for code, name in zip(np.unique(codes).tolist(), timeline.strings(np.unique(codes)), strict=True)
    }
    found = defaultdict(list)
    for event, code in zip(events.tolist(), codes.tolist(), strict=True):
        found[keys[code]].append(event)
    return {function: np.array(own) for function, own in found.items()}


def _match_in_order(timeline: Timeline, calls: Array, runs: Array) -> Array:
    """Returns the call of each run.

    The first runs may predate every call; each of those is returned as its own call.
    """
    earliest_run = np.searchsorted(timeline.start[runs], timeline.start[calls])
    lead = (earliest_run - np.arange(len(calls)))[earliest_run < len(runs)]
    earlier = max(int(lead.max(initial=0)), len(runs) - len(calls))
    return np.concatenate([runs[:earlier], calls[: len(runs) - earlier]])
