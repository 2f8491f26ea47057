"""Kernels over events that enclose or cause one another. None recurses, so depth costs no stack."""

from __future__ import annotations

import numpy as np

from podlake.transforms.numeric.arrays import Array, for_kernel
from podlake.transforms.numeric.jit import kernel

NONE, UNSET, _VISITING = -1, -2, -3


def line_order(start: Array, duration: Array, line_ends: Array) -> Array | None:
    """What sorts each line by start, longer events first; None if they are sorted."""
    later = np.flatnonzero(start[1:] <= start[:-1]) + 1
    later = later[(start[later] < start[later - 1]) | (duration[later] > duration[later - 1])]
    # These are out of order, except each line's first, which follows another line.
    if not len(later := later[line_ends[np.searchsorted(line_ends, later)] != later]):
        return None
    order, bounds = np.arange(len(start)), np.append(0, line_ends)
    for line in np.unique(np.searchsorted(line_ends, later, side="right")):
        rows = slice(bounds[line], bounds[line + 1])
        order[rows] = np.lexsort((~duration[rows], start[rows])) + rows.start
    return order


def enclosing(end: Array, apart: Array, line_ends: Array) -> Array:
    """For each event, the innermost one on its line that contains it, end points included; or `NONE`.

    Lines must be sorted by start, longer events first. Events that are `apart` take no part.
    """
    parent = np.full(len(end), NONE, np.int32)
    _enclose(end, apart, line_ends, parent)
    return parent


@kernel
def _enclose(end: Array, apart: Array, line_ends: Array, parent: Array) -> None:
    """Fill `parent` for `enclosing`. The chain of parents serves as the stack of open events."""
    first = 0
    for stop in line_ends:
        inner = NONE
        for event in range(first, stop):
            if not apart[event]:
                while inner != NONE and end[event] > end[inner]:
                    inner = parent[inner]
                parent[event], inner = inner, event
        first = stop


def depth_and_self(start: Array, end: Array, apart: Array, parent: Array) -> tuple[Array, Array]:
    """Each event's depth, and its time outside its children.

    Children can overlap one another, so their union is taken from the parent, not their sum.
    """
    depth, self_ps = np.zeros(len(start), np.int32), end - start
    _measure(start, end, apart, parent, depth, self_ps, np.empty(len(start), np.int64))
    return depth.astype(np.min_scalar_type(-depth.max(initial=0) - 1)), self_ps


@kernel
def _measure(
    start: Array, end: Array, apart: Array, parent: Array, depth: Array, self_ps: Array, covered: Array
) -> None:
    """Fill `depth` and `self_ps` for `depth_and_self`.

    `covered[d]` is how far the children of the open event at depth `d` reach.
    """
    for event in range(len(start)):
        outer = parent[event]
        if outer != NONE:
            level = depth[outer]
            self_ps[outer] -= max(0, end[event] - max(start[event], covered[level]))
            covered[level] = max(covered[level], end[event])
            depth[event] = level + 1
        if not apart[event]:
            covered[depth[event]] = start[event]


def close_brackets(opens: Array, line: Array) -> Array:
    """For a sequence of opening and closing events, the position that closes each opening one, or `NONE`."""
    closer = np.full(len(opens), NONE, np.int64)
    _close(opens, line, closer, np.empty(len(opens), np.int64))
    return closer


@kernel
def _close(opens: Array, line: Array, closer: Array, stack: Array) -> None:
    """Fill `closer` for `close_brackets`. Nothing stays open from one line to the next."""
    height = 0
    for position in range(len(opens)):
        if position and line[position] != line[position - 1]:
            height = 0
        if opens[position]:
            stack[height] = position
            height += 1
        elif height:
            height -= 1
            closer[stack[height]] = position


def inherit(first: Array, second: Array, events: Array, labels: Array | int) -> Array:
    """Label some events, and let every other take the label of its `first` parent, or else of its `second`.

    A given label of `NONE` stops the flow. Events that nothing reaches, cycles included, get `NONE`.
    """
    if not len(events):
        return np.full(len(first), NONE, np.int32)
    label = np.full(len(first), UNSET, np.int32)
    label[events] = labels
    _inherit(first, second, label, np.empty(len(first), np.int32))
    return label


@kernel
def _inherit(first: Array, second: Array, label: Array, stack: Array) -> None:
    """Fill in each `UNSET` label for `inherit`, by a depth-first walk up the parents."""
    for root in range(len(label)):
        if label[root] != UNSET:
            continue
        # Most events have one parent, which comes before them.
        above = second[root]
        if first[root] == NONE and above < root:
            label[root] = NONE
            if above != NONE:
                label[root] = max(label[above], NONE)
            continue
        stack[0], label[root], height = root, _VISITING, 1
        while height:
            event = stack[height - 1]
            source = first[event]
            # Turn to the second parent if the first is missing, has no label to give, or closes a cycle.
            if source == NONE or (label[source] != UNSET and label[source] < 0):
                source = second[event]
            if source != NONE and label[source] == UNSET:
                stack[height], label[source] = source, _VISITING
                height += 1
            else:
                label[event] = NONE if source == NONE else max(label[source], NONE)
                height -= 1


def nearest_above(parent: Array, events: Array) -> Array:
    """For each of `events`, the position in `events` of its nearest ancestor among them, or `NONE`."""
    return nearest(parent, events, parent[events])


def nearest(parent: Array, marked: Array, events: Array) -> Array:
    """For each of `events`, the position in `marked` of itself or else of its nearest ancestor there, or `NONE`.

    A parent must come before its children. An event may be `NONE`.
    """
    if not len(marked) or not len(events):
        return np.full(len(events), NONE, np.int32)
    # Only the events from the first marked one on matter. The entry before theirs answers for all earlier ones.
    before = int(marked.min()) - 1
    label = np.full(max(marked.max(), events.max()) - before + 1, NONE, np.int32)
    found = np.empty(len(events), np.int32)
    parent, events = for_kernel(parent, np.int32), for_kernel(events, np.int32)
    _hand_down(parent, for_kernel(marked, np.int64), events, before, label, found)
    return found


@kernel
def _hand_down(parent: Array, marked: Array, events: Array, before: int, label: Array, found: Array) -> None:
    for position in range(len(marked)):
        label[marked[position] - before] = position
    for row in range(1, len(label)):
        if label[row] == NONE:
            label[row] = label[max(parent[before + row] - before, 0)]
    for position in range(len(events)):
        found[position] = label[max(events[position] - before, 0)]


def ancestors(parent: Array, events: Array) -> Array:
    """A mask of all that encloses any of some events."""
    mask = np.zeros(len(parent), bool)
    _mark_ancestors(parent, events.astype(np.int64), mask)
    return mask


@kernel
def _mark_ancestors(parent: Array, events: Array, mask: Array) -> None:
    for event in events:
        above = parent[event]
        while above != NONE and not mask[above]:
            mask[above] = True
            above = parent[above]


def innermost(start: Array, end: Array, parent: Array) -> tuple[Array, Array]:
    """Flatten one line's nested events: the instants at which the innermost one changes, and what it is from each on.

    The second is `NONE` where no event is open. The events must be sorted as for `enclosing`.
    """
    instants, events = np.empty(2 * len(start), np.int64), np.empty(2 * len(start), np.int64)
    _flatten(start, end, parent.astype(np.int64), instants, events)
    return np.maximum.accumulate(instants), events


@kernel
def _flatten(start: Array, end: Array, parent: Array, instants: Array, events: Array) -> None:
    count, inner = 0, NONE
    for event in range(len(start) + 1):
        outer = parent[event] if event < len(start) else NONE
        while inner != outer and inner != NONE:
            instants[count], events[count] = end[inner], parent[inner]
            count, inner = count + 1, parent[inner]
        if event < len(start):
            instants[count], events[count] = start[event], event
            count, inner = count + 1, event
