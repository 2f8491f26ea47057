"""Finds the cycle that repeats in a sequence of calls, which is the step of a job that marks none."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

import numpy as np

from podlake.transforms.normalize.calls.dispatches import BACKWARD, HAS_OPS, MATRIX, RETURNS_STATE, UPDATES, Dispatches
from podlake.transforms.numeric.arrays import Array
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.vocabulary.thresholds import WHOLE_STEP_SHARE

# A function is the step if it takes this share of all functions' time, or recurs this regularly among them.
_CLEAR_SHARE = 0.8
_LEAST_EAGER_OPS = 8  # In a cycle of eager ops.


class Cycles(NamedTuple):
    """The iterations of a loop, as positions among the calls: each one's first and last call, and a call to name them
    after.
    """

    first: Array
    last: Array
    named_after: int


def find_cycles(calls: Dispatches, *, must_stand_out: bool) -> Cycles | None:
    """Split calls into the iterations of the job's loop; None if nothing repeats.

    With `must_stand_out`, also None unless the main function trains, takes most of the time or recurs regularly.
    """
    is_main = calls.function == calls.main
    if calls.main == NONE or (
        calls.is_eager.mean() > _CLEAR_SHARE and calls.cost[is_main].sum() < calls.cost.sum() / 4
    ):
        return eager_cycles(calls.function)
    compiled = np.flatnonzero(~calls.is_eager & ~calls.is_eval)
    mains = np.flatnonzero(is_main)
    stands_out = (
        calls.traits[mains[0]] & BACKWARD
        or calls.cost[mains].sum() >= _CLEAR_SHARE * calls.cost[compiled].sum()
        or _regular_distance(np.searchsorted(compiled, mains))
    )
    if must_stand_out and not stands_out:
        return None
    return _with_companion(calls, compiled, mains) or Cycles(mains, mains, int(mains[0]))


def _regular_distance(positions: Array) -> int:
    """The usual distance between consecutive positions, if most distances equal it; or else 0."""
    if len(positions) < 3:
        return 0
    ((distance, count),) = Counter(np.diff(positions).tolist()).most_common(1)
    return distance if count >= _CLEAR_SHARE * (len(positions) - 1) else 0


def _with_companion(calls: Dispatches, compiled: Array, mains: Array) -> Cycles | None:
    """Find iterations that consist of several calls of the main function and one of another; None if there are none.

    Examples are microbatches followed by an update, and a prefill followed by decodes.
    """
    traits = int(calls.traits[mains[0]])
    if traits & BACKWARD and traits & UPDATES:
        return None
    others = calls.traits[compiled]
    if traits & BACKWARD:
        fits = (others & BACKWARD == 0) & (others & (UPDATES | RETURNS_STATE) != 0)
    else:
        fits = (others & MATRIX != 0) | (others & HAS_OPS == 0)
    fits &= calls.function[compiled] != calls.main
    found: tuple[tuple[int, int], Array, int] | None = None
    order = np.argsort(calls.function, kind="stable")
    functions = np.unique(calls.function[compiled[fits]])
    starts, stops = (np.searchsorted(calls.function[order], functions, side) for side in ("left", "right"))
    recurs = stops - starts > 1
    for start, stop in zip(starts[recurs], stops[recurs], strict=True):
        own = order[start:stop]
        mains_before = np.searchsorted(mains, own)
        per_turn = _regular_distance(mains_before) or (len(own) == 2 and int(np.diff(mains_before)[0]))
        # Prefer the rarest function, which is the update and not an accumulation. On a tie, prefer the later one.
        rank = (per_turn, int(own[-1]))
        if per_turn >= (1 if traits & BACKWARD else 2) and (found is None or rank > found[0]):
            found = rank, own, per_turn
    if found is None:
        return None
    _, own, per_turn = found
    mains_before = np.searchsorted(mains, own)
    if traits & BACKWARD:
        since = np.append(0, mains_before[:-1])
        whole = mains_before - since >= np.where(since == 0, per_turn, 1)
        first, last = mains[since[whole]], own[whole]
    else:
        until = np.append(mains_before[1:], len(mains))
        whole = until - mains_before >= np.where(until == len(mains), per_turn, 1)
        first, last = own[whole], mains[until[whole] - 1]
    return Cycles(first, last, int(mains[0])) if len(first) else None


def eager_cycles(op: Array) -> Cycles | None:
    """Split a sequence of eager ops into iterations; None if nothing repeats.

    It looks for ops that run once in each iteration, such as the loss's: several of them have the same count and recur
    at an even distance. The smallest such count wins.
    """
    counts = np.bincount(op)
    alike = Counter(counts[counts >= 3].tolist())
    shared = sorted(turns for turns, functions in alike.items() if functions >= 2)
    for turns in shared[:4]:
        for function in np.flatnonzero(counts == turns)[:8]:
            own = np.flatnonzero(op == function)
            length = int(np.median(np.diff(own)))
            if length >= _LEAST_EAGER_OPS and np.abs(np.diff(own) - length).max() <= length // 4:
                # Cut the turns where the recording's last one ends, and leave out a first one that is not whole.
                last = own + min(len(op) - 1 - own[-1], int(np.diff(own).min()) - 1)
                first = np.append(max(last[0] - length + 1, 0), last[:-1] + 1)
                whole = last - first + 1 >= int(WHOLE_STEP_SHARE * length)
                return Cycles(first[whole], last[whole], NONE)
    return None
