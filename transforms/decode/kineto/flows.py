"""Finds the ops at the ends of the arrows from forward to backward, and from an op to its kernel."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from podlake.transforms.numeric.arrays import Array, group

_WHERE = ("pid", "tid", "start_us", "start_ps")


def bind(events: Mapping[str, Array], flows: Array, is_op: Array, is_numbered: Array) -> Array:
    """For each end of an arrow, the op that starts at its time on its thread; -1 if there is none.

    Kineto writes an end right after its op. In a file that has been sorted, several ops can start in the same
    microsecond. Then one with a sequence number is taken, and of those the innermost, as autograd's own node is.
    """
    found: Array = np.maximum(flows - 1, 0)
    is_next = is_op[found]
    for name in _WHERE:
        is_next &= events[name][found] == events[name][flows]
    if not len(apart := np.flatnonzero(~is_next)):
        return found
    ops = np.flatnonzero(is_op)
    ops = ops[np.isin(events["start_us"][ops], events["start_us"][flows[apart]])]
    ops = ops[np.lexsort((-ops, events["duration_ps"][ops], ~is_numbered[ops]))]
    both = np.concatenate([ops, flows[apart]])
    moment, first = group(*(events[name][both] for name in _WHERE))
    best = first[moment[len(ops) :]]
    found[apart] = np.where(best < len(ops), both[best], -1)
    return found


def join(
    events: Mapping[str, Array], starts: Array, stops: Array, is_op: Array, is_kernel: Array
) -> tuple[Array, Array, Array]:
    """Follow arrows from ops to kernels. Returns the op of each kernel that has one, those kernels, and the ends of
    their arrows.
    """
    arrow, first = group(events["id"][np.concatenate([starts, stops])])
    start = first[arrow[len(starts) :]]
    starts, stops = starts[start[start < len(starts)]], stops[start < len(starts)]
    ops, kernels = (bind(events, ends, mask, mask) for ends, mask in ((starts, is_op), (stops, is_kernel)))
    found = np.flatnonzero((ops >= 0) & (kernels >= 0))
    found = found[np.unique(kernels[found], return_index=True)[1]]
    return ops[found], kernels[found], np.union1d(starts[found], stops[found])
