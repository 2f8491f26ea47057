"""Resolves the ids of kinds and of stats' names, which are local to each plane."""

from __future__ import annotations

import numpy as np

from podlake.transforms.decode.xspace import wire
from podlake.transforms.numeric.arrays import Array


class Ids:
    """The entries of one kind of map, on all planes. An id that is used without an entry gets one after theirs."""

    def __init__(self, entries: Array, planes: int) -> None:
        self.plane, self.id = entries[:, wire.PLANE], entries[:, wire.ID]
        self._recorded, self._planes = len(entries), planes
        self._sort()

    def index(self, room: int = 0) -> wire.Index:
        """An index for one thread, with `room` to note so many ids that it lacks."""
        return wire.Index(*self._sorted, np.zeros(2 * room + 1, np.int64))

    def add_missed(self, index: wire.Index) -> None:
        """Add an entry for each id that an index has noted."""
        plane, missed = np.unique(index.misses[1:].reshape(-1, 2), axis=0).T
        self.plane, self.id = np.append(self.plane, plane), np.append(self.id, missed)
        self._sort()

    def added_names(self) -> list[str]:
        """A made-up name for each entry that was added."""
        return [f"(unnamed {number})" for number in self.id[self._recorded :].tolist()]

    def _sort(self) -> None:
        """Order the entries by plane and id. Of those with one id the last holds, as in a protobuf map."""
        order = np.lexsort((self.id, self.plane))
        plane, ids = self.plane[order], self.id[order]
        is_last = np.ones(len(order), bool)
        is_last[:-1] = (plane[1:] != plane[:-1]) | (ids[1:] != ids[:-1])
        self._sorted = np.searchsorted(plane[is_last], np.arange(self._planes + 1)), ids[is_last], order[is_last]
