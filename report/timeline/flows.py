"""Decides which links a trace draws as flows."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from podlake.report.timeline.slices import Array, Notes


class Flows:
    """The flows of some hosts, whose events are numbered in one series.

    Both ends must be drawn. Perfetto has no arrow back in time, and takes the events of one nanosecond in the order of
    the file, where a host's threads come before its devices.

    Args:
        links: The columns `cause`, `effect` and `kind`.
        start_ns: Each event's start; negative if it is not drawn.
        is_host: Whether each event is on a host's thread.
        first_id: The id of the first flow.
    """

    def __init__(self, links: pa.RecordBatch, start_ns: Array, is_host: Array, first_id: int) -> None:
        causes, effects = links["cause"].to_numpy(), links["effect"].to_numpy()
        early, late = start_ns[causes], start_ns[effects]
        is_written_first = np.where(is_host[causes] == is_host[effects], causes < effects, is_host[causes])
        kept = np.flatnonzero((early >= 0) & ((early < late) | ((early == late) & is_written_first)))
        self._first_id, self._kinds = first_id, links["kind"].dictionary_encode().take(kept)
        self._ends = []
        for events in (causes[kept], effects[kept]):
            order = np.argsort(events, kind="stable")
            self._ends.append((events[order], order))

    def __len__(self) -> int:
        return len(self._kinds)

    def of(self, first: int, rows: Array) -> list[Notes]:
        """The flows that start at some events and those that end there.

        `rows` has the position of the slice of each event from `first` on, and -1 for one that has none.
        """
        found = []
        for events, flows in self._ends:
            near = slice(*np.searchsorted(events, [first, first + len(rows)]).tolist())
            positions = rows[events[near] - first]
            own = flows[near][positions >= 0]
            found.append(Notes(positions[positions >= 0], self._kinds.take(own), pa.array(own + self._first_id)))
        return found
