"""Builds the graph of what waits for what in a recording, and replays it with any durations.

A node has at most two predecessors, and happens as soon as both allow:

    time = max(time[after] + work, time[needs] + transfer)

There are three kinds of node, numbered in this order:

- A point comes `after` the previous point of its lane. A join also `needs` its call's queue entry (see `Waits`).
- A queue entry comes `after` the previous entry, and `needs` the arrival of its call: the post, or else the gate.
- A gate is when a call on a stream really starts: `after` its post, and it `needs` the stream's previous call to end.

Once sorted, links and times go by a node's place in that order. A replay then reads most of its memory in sequence,
which for a large pod takes a third of the time.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from podlake.transforms.capture.replay.lanes import Points
from podlake.transforms.capture.replay.recording import Recording
from podlake.transforms.capture.replay.waits import Waits
from podlake.transforms.numeric.arrays import Array, group
from podlake.transforms.numeric.jit import kernel
from podlake.transforms.numeric.trees import NONE

_QUEUED_NS = 20_000  # A call that starts this soon after the one before on its stream was waiting for that one.
_MOST_CYCLES = 1000


class Durations(NamedTuple):
    """What a fix can change: the `work` before each point and the `transfer` of each call, in nanoseconds."""

    work: Array
    transfer: Array


class Graph:
    """The dependencies of one recording, sorted so that a replay takes a single pass.

    Attributes:
        recorded: The durations as they were recorded.
        cycles: How many dependencies were dropped to break cycles. Only wrongly matched calls can form one.
        is_ordered: False if there were too many cycles to sort the nodes. Replays then mean nothing.
    """

    def __init__(self, recording: Recording, waits: Waits, points: Points) -> None:
        calls, self._steps, self.points = recording.calls, recording.steps, points
        self.recorded = Durations(points.work, waits.transfer.astype(np.float64))
        entries, streamed = len(points.work), np.flatnonzero(~calls.is_in_order)
        gates = entries + len(waits.entry_call)
        # `_via` is the call whose transfer lies between `_needs` and the node.
        self._after, self._needs, self._via = np.full((3, gates + len(streamed)), NONE, np.int32)
        # Fixed times of gates, which no fix changes: `_delay` is added to `after`, and `_lag` to `needs`.
        self._lag, self._delay = np.zeros((2, len(self._after)))

        self._after[:entries] = np.arange(entries) - 1
        self._after[points.first] = NONE
        self._needs[points.join], self._via[points.join] = entries + waits.needs, np.arange(len(calls.lane))
        arrival = points.post.copy()
        arrival[streamed] = gates + np.arange(len(streamed))
        self._after[entries:gates] = np.where(waits.entry_before == NONE, NONE, entries + waits.entry_before)
        self._needs[entries:gates] = arrival[waits.entry_call]
        self._add_gates(recording, streamed, arrival[streamed], entries + waits.needs)

        self._order = np.empty(len(self._after), np.int32)
        state, stack = np.zeros(len(self._after), np.int8), np.empty_like(self._order)
        self.cycles = _topological_sort(self._after, self._needs, entries, state, stack, self._order)
        self.is_ordered = self.cycles <= _MOST_CYCLES
        self._renumber()
        self._begin = (points.begin + waits.clocks.offset[recording.lanes.host]).astype(np.float64)
        self._begin -= self._begin.min()

    def _renumber(self) -> None:
        """Put the links in the sorted order, and make them refer to places in it."""
        places = np.arange(len(self._order), dtype=np.int32)
        order = self._order if self.is_ordered else places
        place = np.full(len(order) + 1, NONE, np.int32)  # The last stands for `NONE`.
        place[order] = places
        self._after, self._needs, self._via = place[self._after[order]], place[self._needs[order]], self._via[order]
        self._first, self._last = place[self.points.first], place[self.points.last]

    def _add_gates(self, recording: Recording, streamed: Array, gate: Array, entry: Array) -> None:
        """Link the gates, so that each call on a stream starts after its post and after the stream's previous call.

        `streamed` holds the indexes of those calls and `gate` their nodes. `entry` is the node that each call of the
        recording needs.
        """
        calls, points = recording.calls, self.points
        post = points.post[streamed]
        self._after[gate] = post
        # A call can be posted while its lane waits for another. That time is not work, so it is kept as a delay.
        since = np.searchsorted(points.blocked.start, points.time[post], side="left")
        waiting_since = np.append(0, points.blocked.start)[since]
        is_join = np.zeros(len(points.time), bool)
        is_join[points.join] = True
        joined = np.maximum.accumulate(np.where(is_join, points.time, 0))[post]
        is_within = np.append(0, points.blocked.end)[since] > points.time[post]
        self._delay[gate] = np.where(is_within, points.time[post] - np.maximum(waiting_since, joined), 0)

        stream = group(calls.lane[streamed], calls.line[streamed])[0]
        order = np.argsort(stream, kind="stable")
        before, call, gate = streamed[order[:-1]], streamed[order[1:]], gate[order[1:]]
        pause = calls.start[call] - calls.end[before]
        follows = (np.diff(stream[order]) == 0) & (pause >= 0)
        self._needs[gate[follows]], self._via[gate[follows]] = entry[before[follows]], before[follows]

        # A call that starts right after the previous one was queued behind it. Its recorded start shows when the stream
        # was free, not when it was posted, so it depends on the previous call alone.
        queued = follows & (pause <= min(_QUEUED_NS, recording.period / 1000))
        self._after[gate[queued]], self._lag[gate[queued]] = NONE, pause[queued]

    def times(self, durations: Durations, earlier: Array | None = None) -> Array:
        """Replay the steps once, and return the time at each place.

        Lanes start as recorded, or where they ended in the replay that gave the times `earlier`.
        """
        times = np.full(len(self._after), -np.inf)
        times[self._first] = self._begin if earlier is None else earlier[self._last]
        if self.is_ordered:
            _replay(self._order, self._after, self._needs, self._via, *durations, self._delay, self._lag, times)
        return times

    def period(self, durations: Durations) -> float:
        """Predict the wall time per step with the given durations.

        The steps are replayed twice in a row, and only the second pass counts. The first starts with the recorded
        stagger between the lanes, which is itself a result of the old durations.
        """
        return self.period_of(self.times(durations, self.times(durations)))

    def period_of(self, times: Array) -> float:
        """The wall time per step, averaged over the lanes, given the node times of a replay."""
        return float(np.mean(times[self._last] - times[self._first])) / self._steps

    def critical_path(self, times: Array) -> tuple[Array, Array, Array]:
        """The chain of nodes that the last lane to finish waited for, given the `times` of the recorded durations.

        Returns the nodes in order of time; for each whether `needs` rather than `after` decided its time; and the
        call whose transfer lies between `needs` and it, or `NONE`.
        """
        places, is_needed = np.empty(len(times), np.int32), np.empty(len(times), bool)
        last, links = self._last[np.argmax(times[self._last])], (self._order, self._after, self._needs)
        count = _walk_back(last, *links, self.recorded.work, self._delay, times, places, is_needed)
        places = places[:count][::-1]
        return self._order[places], is_needed[:count][::-1].copy(), self._via[places]


@kernel
def _topological_sort(after: Array, needs: Array, points: int, state: Array, stack: Array, order: Array) -> int:
    """Fill `order` with the nodes, each after its predecessors, by depth-first search. Returns the number of cycles.

    A cycle is broken by clearing `needs` of a join on the stack; the nodes below `points` are points. A node's `state`
    is 0 until it is reached, 1 while `after` is searched, 2 while `needs` is, and 3 once it is placed.
    """
    placed, cycles = 0, 0
    for root in range(len(after)):
        depth = int(state[root] == 0)
        stack[0] = root
        while depth:
            node = stack[depth - 1]
            state[node] += 1
            if state[node] == 3:
                order[placed] = node
                placed, depth = placed + 1, depth - 1
                continue
            source = after[node] if state[node] == 1 else needs[node]
            if source == NONE or state[source] == 3:
                continue
            if state[source] == 0:
                stack[depth] = source
                depth += 1
                continue
            cycles += 1
            while depth > 1 and not (state[stack[depth - 1]] == 2 and stack[depth - 1] < points):
                depth -= 1
                state[stack[depth]] = 0
            if cycles > _MOST_CYCLES:
                return cycles
            needs[stack[depth - 1]] = NONE
            state[stack[depth - 1]] = 2
    return cycles


@kernel
def _replay(
    order: Array,
    after: Array,
    needs: Array,
    via: Array,
    work: Array,
    transfer: Array,
    delay: Array,
    lag: Array,
    times: Array,
) -> None:
    """Fill in `times` by the module's formula. The times of the lanes' first points must be set already."""
    for place, node in enumerate(order):
        time = times[place]
        if after[place] != NONE:
            time = times[after[place]] + (work[node] if node < len(work) else delay[node])
        if needs[place] != NONE:
            time = max(time, times[needs[place]] + (transfer[via[place]] + lag[node] if via[place] != NONE else 0.0))
        times[place] = time


@kernel
def _walk_back(
    place: int,
    order: Array,
    after: Array,
    needs: Array,
    work: Array,
    delay: Array,
    times: Array,
    places: Array,
    is_needed: Array,
) -> int:
    """Walk back from `place`, always to the predecessor that decided its time. Returns the number of places passed.

    Fills `places` with them, last first, and `is_needed` with whether that predecessor was `needs`.
    """
    count = 0
    while count < len(places) and (after[place] != NONE or needs[place] != NONE):
        node, own = order[place], -np.inf
        if after[place] != NONE:
            own = times[after[place]] + (work[node] if node < len(work) else delay[node])
        places[count], is_needed[count] = place, needs[place] != NONE and times[place] > own
        place = needs[place] if is_needed[count] else after[place]
        count += 1
    return count
