"""Joins the start and the done of each asynchronous op."""

from __future__ import annotations

import numpy as np

from podlake.transforms.normalize.links import Ends, match
from podlake.transforms.normalize.ops.xla_ops import XlaOps
from podlake.transforms.normalize.ops.xla_transfers import starts_of
from podlake.transforms.numeric.arrays import Array
from podlake.transforms.numeric.trees import NONE


class Halves:
    """Pairs the two halves of asynchronous XLA ops, such as `all-gather-start` and `all-gather-done`."""

    def __init__(self, xla: XlaOps) -> None:
        self._xla = xla
        self._started_by = np.append(starts_of(xla.ops), NONE)

    def join(self, events: Array) -> tuple[Array, Array]:
        """Pair each asynchronous start with its done, given one device's events in order of start.

        Returns the starts, and the event that ends each; a synchronous op ends itself.
        """
        op = self._xla.of_events(events)
        start_op = self._started_by[op]
        dones, starts = np.flatnonzero(start_op != NONE), np.flatnonzero(np.isin(op, start_op[start_op != NONE]))
        last, is_done = np.arange(len(events)), np.zeros(len(events), bool)
        if len(dones):
            begun, done = match(Ends(starts, (op[starts],)), Ends(dones, (start_op[dones],)), np.arange(len(events)))
            begun, done = begun[begun < done], done[begun < done]
            np.maximum.at(last, begun, done)
            is_done[done] = True
        return events[~is_done], events[last[~is_done]]

    def is_half(self, events: Array) -> Array:
        """Whether each event is a start or a done, of an op whose other half is somewhere in the profile."""
        op = self._xla.of_events(events)
        found: Array = (self._started_by[op] != NONE) | ((op != NONE) & np.isin(op, self._started_by))
        return found
