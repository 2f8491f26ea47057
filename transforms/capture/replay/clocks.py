"""Puts a capture's hosts on one clock, by the collectives that they wait for.

Peers leave a collective together, so the ends of a call differ by the same amount in every step. Between hosts that
are no peers in it, they differ by the jitter of the work. The steadiest differences join the hosts in a tree.
"""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from podlake.transforms.capture.replay.matching import Matching
from podlake.transforms.capture.replay.recording import Recording
from podlake.transforms.numeric.arrays import Array, group
from podlake.transforms.numeric.ranking import best_of_each, quantile_by, spread_by

_ROUNDS = 8  # Each compares the hosts with one more of them, such as one of another slice.
_SAMPLES = 4  # Fewer show no spread.
_MOST_CALLS = 2**17
_EXACT_NS = 500
_WITHIN_SLICE = 20  # Hosts are of one slice only if its collectives are this much steadier than the exchanges.
_TRUST = 1e-6  # Of two differences that are as steady, the one that is nearer to the wall clocks wins.


class Clocks(NamedTuple):
    """`offset` takes each host's times to one clock. Two times that are within `noise` cannot be told apart."""

    offset: Array
    noise: int


class _Edge(NamedTuple):
    """The clock of `host` needs `shift` more than that of `pivot`."""

    cost: float
    pivot: int
    host: int
    shift: int
    spread: float


def align(recording: Recording, matching: Matching) -> Clocks:
    """The hosts' clocks. One that shares no call with the others keeps its wall clock."""
    hosts = len(recording.hosts)
    calls = _witnesses(recording, matching)
    edges = _messages(recording, matching)
    worst = np.full(hosts, np.inf)
    was_pivot = np.zeros(hosts, bool)
    for _ in range(min(_ROUNDS, hosts - 1) if len(calls) else 0):
        preference = np.empty(hosts, np.int64)
        preference[np.lexsort((-worst, was_pivot))] = np.arange(hosts)
        found = _compared(recording, matching, calls, preference)
        was_pivot[np.argmin(preference)] = True
        for edge in found:
            worst[edge.host] = min(worst[edge.host], edge.spread)
        edges += found
        if (worst[~was_pivot] <= _EXACT_NS).all() and _tree(edges, hosts, _EXACT_NS)[1] == hosts - 1:
            break
    shifts, _, spreads = _tree(edges, hosts, np.inf)
    return Clocks(recording.wall_clock + shifts, _EXACT_NS + int(3 * np.median(spreads or [0])))


def _witnesses(recording: Recording, matching: Matching) -> Array:
    """The collectives of each host's first lane whose ends say something; in a large capture, of some slots."""
    is_first = np.diff(recording.lanes.host, prepend=-1) != 0
    # Slices share nothing but their exchanges, which the slowest never waits for.
    is_timed = recording.is_end_known | _is_between_slices(recording)
    chosen = is_first[recording.calls.lane] & is_timed & ~recording.is_point_to_point
    # A barrier ends a fixed time after the step before, in any slice; a sender does not wait for its receiver.
    telling = chosen & ~recording.is_kind("barrier", "send", "broadcast")
    calls = np.flatnonzero(telling if telling.any() else chosen)
    if (every := len(calls) // _MOST_CALLS) > 1:
        calls = calls[(matching.slot[calls] % every == 0) | recording.is_kind("recv")[calls]]
    return calls


def _is_between_slices(recording: Recording) -> Array:
    return recording.of_ops([op.network == "between_slices" for op in recording.ops], bool)


def _compared(recording: Recording, matching: Matching, calls: Array, preference: Array) -> list[_Edge]:
    """The steadiest difference between each host and the most preferred of those that it meets."""
    host = recording.host_of_call[calls]
    end = recording.calls.end[calls] + recording.wall_clock[host]
    meeting = group(matching.meeting[calls])[0]
    pivot = best_of_each(meeting, preference[host])[meeting]
    others = np.flatnonzero(host != host[pivot])
    if not len(others):
        return []
    shift, of_pivot, host = end[pivot[others]] - end[others], host[pivot[others]], host[others]
    pair, first = group(of_pivot, host)
    # Each slot of a pair of hosts is a candidate. With few steps, all its slots together are.
    series = group(pair, matching.slot[calls[others]])[0]
    series, example = group(pair, np.where(np.bincount(series)[series] >= _SAMPLES, series, -1))
    count = len(example)
    middle, spread = quantile_by(series, shift, count), spread_by(series, shift, count)
    cost = np.where(np.bincount(series) >= _SAMPLES, spread, recording.period) + _TRUST * np.abs(middle)
    if (is_exchange := _is_between_slices(recording)).any():
        cost *= np.where(is_exchange[calls[others[example]]], 1, _WITHIN_SLICE)
    best = best_of_each(pair[example], cost)
    columns = (cost[best], of_pivot[first], host[first], middle[best], spread[best])
    return [_Edge(*row) for row in zip(*(each.tolist() for each in columns), strict=True)]


def _messages(recording: Recording, matching: Matching) -> list[_Edge]:
    """An edge for each two hosts that exchange messages. Their clocks hold unless one arrives before it is sent."""
    calls, is_send = recording.calls, recording.is_kind("send")
    paired = np.flatnonzero(recording.is_point_to_point & matching.is_stated)
    paired = paired[np.bincount(matching.meeting)[matching.meeting[paired]] == 2] if len(paired) else paired
    sends, receives = paired[np.lexsort((~is_send[paired], matching.meeting[paired]))].reshape(-1, 2).T
    source, target = recording.host_of_call[sends], recording.host_of_call[receives]
    apart = recording.wall_clock[source] - recording.wall_clock[target]
    least = calls.start[sends] - calls.end[receives] + apart  # What the receiver's clock needs, to come after.
    bounds: dict[tuple[int, int], list[float]] = defaultdict(lambda: [-np.inf, np.inf])
    route, first = group(source, target)
    needs = quantile_by(route, least, len(first), 0.95)
    for a, b, need in zip(source[first].tolist(), target[first].tolist(), needs.tolist(), strict=True):
        bounds[min(a, b), max(a, b)][a > b] = need if a < b else -need
    edges = []
    for (a, b), (low, high) in bounds.items():
        known = [each for each in (low, high) if np.isfinite(each)]
        is_sound = low <= 0 <= high
        # Sound clocks beat any collective: a message bounds their error by its own latency.
        cost = (high - low) / 2 if is_sound and len(known) == 2 else 2 * recording.period
        edges.append(_Edge(cost, a, b, 0 if is_sound else int(np.mean(known)), 0))
    return edges


def _tree(edges: list[_Edge], hosts: int, most: float) -> tuple[Array, int, list[float]]:
    """Join the hosts by the cheapest edges whose spread is at most `most`: their shifts, edges used, and spreads."""
    shifts, spreads = np.zeros(hosts, np.int64), []
    island = {host: [host] for host in range(hosts)}
    for edge in sorted(edges):
        ours, theirs = island[edge.pivot], island[edge.host]
        if ours is not theirs and edge.spread <= most:
            move = shifts[edge.pivot] + edge.shift - shifts[edge.host]
            if len(theirs) > len(ours):
                ours, theirs, move = theirs, ours, -move
            shifts[theirs] += move
            ours += theirs
            island.update(dict.fromkeys(theirs, ours))
            spreads.append(edge.spread)
    return shifts, len(spreads), spreads
