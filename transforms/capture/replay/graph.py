"""The dependencies among a recording's lanes, and their replay with any durations.

A node happens at the later of two times: that of the node `after` plus its work, and that of the node `needs` plus a
transfer and a lag. The nodes are the lanes' points, the entries of the queues, and a gate for each call on a stream.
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
    """The work that leads to each point, and each call's transfer, in nanoseconds."""

    work: Array
    transfer: Array


class Graph:
    """The nodes, in an order that lets one pass replay them.

    Attributes:
        cycles: How many dependencies were dropped since they went in a circle, which only a wrong match can.
        is_ordered: False if there were too many of those to go on.
    """

    def __init__(self, recording: Recording, waits: Waits, points: Points) -> None:
        calls, self._steps, self.points = recording.calls, recording.steps, points
        self.recorded = Durations(points.work, waits.transfer.astype(np.float64))
        entries, streamed = len(points.work), np.flatnonzero(~calls.is_in_order)
        gates = entries + len(waits.entry_call)
        self.after, self.needs, self.via = np.full((3, gates + len(streamed)), NONE, np.int32)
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
        self.cycles = _sort(self.after, self.needs, entries, state, stack, self._order)
        self.is_ordered = self.cycles <= _MOST_CYCLES
        self._begin = (points.begin + waits.clocks.offset[recording.lanes.host]).astype(np.float64)
        self._begin -= self._begin.min()

    def _add_gates(self, recording: Recording, streamed: Array, gate: Array, entry: Array) -> None:
        """Let each call on a stream start after its post and after the call before it."""
        calls, points = recording.calls, self.points
        post = points.post[streamed]
        self.after[gate] = post
        # A post can fall into the wait for another call, which the work's clock leaves out.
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
        # When such a call was ready is not recorded: its start says only when the stream was.

        queued = follows & (pause <= min(_QUEUED_NS, recording.period / 1000))
        self.after[gate[queued]], self._lag[gate[queued]] = NONE, pause[queued]

    def times(self, durations: Durations, begin: Array | None = None) -> Array:
        """When each node happens, if the lanes begin as they were recorded to, or at `begin`."""
        times = np.full(len(self.after), -np.inf)
        times[self.points.first] = self._begin if begin is None else begin
        if self.is_ordered:
            _replay(self._order, self.after, self.needs, self.via, *durations, self._delay, self._lag, times)
        return times

    def period(self, durations: Durations) -> float:
        """The wall time per step of a job that repeats the recorded steps.

        They are run twice, since how far apart the lanes began is itself a result of the old durations.
        """
        return self.period_of(self.times(durations, self.times(durations)[self.points.last]))

    def period_of(self, times: Array) -> float:
        """The wall time per step in a replay."""
        return float(np.mean(times[self.points.last] - times[self.points.first])) / self._steps

    def critical_path(self, times: Array) -> tuple[Array, Array]:
        """The nodes that the end of the recorded replay waited for, in order, and whether each did so by `needs`."""
        nodes, is_needed = np.empty(len(times), np.int32), np.empty(len(times), bool)
        last = self.points.last[np.argmax(times[self.points.last])]
        count = _trace(last, self.after, self.needs, self.recorded.work, self._delay, times, nodes, is_needed)
        return nodes[:count][::-1].copy(), is_needed[:count][::-1].copy()


@kernel
def _sort(after: Array, needs: Array, points: int, state: Array, stack: Array, order: Array) -> int:
    """Fill `order` so that every node follows its two, and give how many circles were cut at a join.

    A node's `state` is 0 until it is reached, 1 and 2 while those two are looked at, and 3 once it is placed.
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
    for node in order:
        time = times[node]
        if after[node] != NONE:
            time = times[after[node]] + (work[node] if node < len(work) else delay[node])
        if needs[node] != NONE:
            time = max(time, times[needs[node]] + (transfer[via[node]] + lag[node] if via[node] != NONE else 0.0))
        times[node] = time


@kernel
def _trace(
    node: int, after: Array, needs: Array, work: Array, delay: Array, times: Array, nodes: Array, is_needed: Array
) -> int:
    """Walk back from a node, and give how many were passed."""
    count = 0
    while count < len(nodes) and (after[node] != NONE or needs[node] != NONE):
        own = -np.inf
        if after[node] != NONE:
            own = times[after[node]] + (work[node] if node < len(work) else delay[node])
        nodes[count], is_needed[count] = node, needs[node] != NONE and times[node] > own
        node = needs[node] if is_needed[count] else after[node]
        count += 1
    return count
