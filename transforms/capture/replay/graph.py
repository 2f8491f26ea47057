"""Builds the graph of what waits for what in a recording, and replays it with any durations.

A node has at most two predecessors, and happens as soon as both allow:

    time = max(time[after] + work, time[needs] + transfer)

There are three kinds of node, numbered in this order:

- A point comes `after` the previous point of its lane. A join also `needs` its call's queue entry (see `Waits`).
- A queue entry comes `after` the previous entry, and `needs` the arrival of its call: the post, or else the gate.
- A gate is when a call on a stream really starts: `after` its post, and it `needs` the stream's previous call to end.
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
        after, needs: Each node's two predecessors, or `NONE`.
        via: For each node, the call whose transfer lies between `needs` and the node, or `NONE`.
        cycles: How many dependencies were dropped to break cycles. Only wrongly matched calls can form one.
        is_ordered: False if there were too many cycles to sort the nodes. Replays then mean nothing.
    """

    def __init__(self, recording: Recording, waits: Waits, points: Points) -> None:
        calls, self._steps, self.points = recording.calls, recording.steps, points
        self.recorded = Durations(points.work, waits.transfer.astype(np.float64))
        entries, streamed = len(points.work), np.flatnonzero(~calls.is_in_order)
        gates = entries + len(waits.entry_call)
        self.after, self.needs, self.via = np.full((3, gates + len(streamed)), NONE, np.int32)
        # Fixed times of gates, which no fix changes: `_delay` is added to `after`, and `_lag` to `needs`.
        self._lag, self._delay = np.zeros((2, len(self.after)))

        self.after[:entries] = np.arange(entries) - 1
        self.after[points.first] = NONE
        self.needs[points.join], self.via[points.join] = entries + waits.needs, np.arange(len(calls.lane))
        arrival = points.post.copy()
        arrival[streamed] = gates + np.arange(len(streamed))
        self.after[entries:gates] = np.where(waits.entry_before == NONE, NONE, entries + waits.entry_before)
        self.needs[entries:gates] = arrival[waits.entry_call]
        self._add_gates(recording, streamed, arrival[streamed], entries + waits.needs)

        self._order, stack = np.empty((2, len(self.after)), np.int32)
        state = np.zeros(len(self.after), np.int8)
        self.cycles = _topological_sort(self.after, self.needs, entries, state, stack, self._order)
        self.is_ordered = self.cycles <= _MOST_CYCLES
        self._begin = (points.begin + waits.clocks.offset[recording.lanes.host]).astype(np.float64)
        self._begin -= self._begin.min()

    def _add_gates(self, recording: Recording, streamed: Array, gate: Array, entry: Array) -> None:
        """Link the gates, so that each call on a stream starts after its post and after the stream's previous call.

        `streamed` holds the indexes of those calls and `gate` their nodes. `entry` is the node that each call of the
        recording needs.
        """
        calls, points = recording.calls, self.points
        post = points.post[streamed]
        self.after[gate] = post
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
        self.needs[gate[follows]], self.via[gate[follows]] = entry[before[follows]], before[follows]

        # A call that starts right after the previous one was queued behind it. Its recorded start shows when the stream
        # was free, not when it was posted, so it depends on the previous call alone.
        queued = follows & (pause <= min(_QUEUED_NS, recording.period / 1000))
        self.after[gate[queued]], self._lag[gate[queued]] = NONE, pause[queued]

    def times(self, durations: Durations, begin: Array | None = None) -> Array:
        """Replay the steps once, and return the time of each node. Lanes start at `begin`, or else as recorded."""
        times = np.full(len(self.after), -np.inf)
        times[self.points.first] = self._begin if begin is None else begin
        if self.is_ordered:
            _replay(self._order, self.after, self.needs, self.via, *durations, self._delay, self._lag, times)
        return times

    def period(self, durations: Durations) -> float:
        """Predict the wall time per step with the given durations.

        The steps are replayed twice in a row, and only the second pass counts. The first starts with the recorded
        stagger between the lanes, which is itself a result of the old durations.
        """
        return self.period_of(self.times(durations, self.times(durations)[self.points.last]))

    def period_of(self, times: Array) -> float:
        """The wall time per step, averaged over the lanes, given the node times of a replay."""
        return float(np.mean(times[self.points.last] - times[self.points.first])) / self._steps

    def critical_path(self, times: Array) -> tuple[Array, Array]:
        """The chain of nodes that the last lane to finish waited for, given the `times` of the recorded durations.

        Returns the nodes in order of time, and for each whether `needs` rather than `after` decided its time.
        """
        nodes, is_needed = np.empty(len(times), np.int32), np.empty(len(times), bool)
        last = self.points.last[np.argmax(times[self.points.last])]
        count = _walk_back(last, self.after, self.needs, self.recorded.work, self._delay, times, nodes, is_needed)
        return nodes[:count][::-1].copy(), is_needed[:count][::-1].copy()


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
    for node in order:
        time = times[node]
        if after[node] != NONE:
            time = times[after[node]] + (work[node] if node < len(work) else delay[node])
        if needs[node] != NONE:
            time = max(time, times[needs[node]] + (transfer[via[node]] + lag[node] if via[node] != NONE else 0.0))
        times[node] = time


@kernel
def _walk_back(
    node: int, after: Array, needs: Array, work: Array, delay: Array, times: Array, nodes: Array, is_needed: Array
) -> int:
    """Walk back from `node`, always to the predecessor that decided its time. Returns the number of nodes passed.

    Fills `nodes` with them, last first, and `is_needed` with whether that predecessor was `needs`.
    """
    count = 0
    while count < len(nodes) and (after[node] != NONE or needs[node] != NONE):
        own = -np.inf
        if after[node] != NONE:
            own = times[after[node]] + (work[node] if node < len(work) else delay[node])
        nodes[count], is_needed[count] = node, needs[node] != NONE and times[node] > own
        node = needs[node] if is_needed[count] else after[node]
        count += 1
    return count
