"""Estimates how far apart the hosts' clocks are, from the ends of the collectives that they share.

Peers leave a collective at the same moment. If a call ends 3 ms later on host B's clock than on A's in every step,
B's clock is 3 ms ahead. If the difference varies, the two were probably not peers in that call. So each difference
is an edge between two hosts, and the steadiest edges that connect all hosts set the clocks.
"""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from podlake.transforms.capture.replay.matching import Matching
from podlake.transforms.capture.replay.recording import Recording
from podlake.transforms.numeric.arrays import Array, group
from podlake.transforms.numeric.ranking import best_of_each, quantile_by, spread_by

_ROUNDS = 8  # Each round compares the hosts with a new pivot host, such as one of another slice.
_SAMPLES = 4  # The spread of fewer differences than this means nothing.
_MOST_CALLS = 2**17  # About this many calls are enough to align by.
_EXACT_NS = 500  # A difference with no more spread than this counts as exact.
_WITHIN_SLICE = 20  # An exchange between slices is preferred unless another collective is this much steadier.
_TIE_BREAK = 1e-6  # Breaks a tie between equally steady edges in favour of the smaller shift.


class Clocks(NamedTuple):
    """How to compare the times of different hosts.

    Attributes:
        offset: For each host, what to add to its times to put them on the common clock.
        noise: The error of that. Two times that are closer cannot be told apart.
    """

    offset: Array
    noise: int


class _Edge(NamedTuple):
    """An estimate that `host` needs `shift` more nanoseconds added to its wall clock than `pivot` does.

    `spread` is the standard deviation of the samples behind it. Edges of lower `cost` are trusted first.
    """

    cost: float
    pivot: int
    host: int
    shift: int
    spread: float


def align(recording: Recording, matching: Matching) -> Clocks:
    """Estimate the clock offset of each host. A host that shares no call with the others keeps its wall clock."""
    if (hosts := len(recording.hosts)) == 1:
        return Clocks(recording.wall_clock, _EXACT_NS)
    calls = _calls_to_align_by(recording, matching)
    edges = _message_edges(recording, matching)
    least_spread = np.full(hosts, np.inf)
    was_pivot = np.zeros(hosts, bool)
    for _ in range(min(_ROUNDS, hosts - 1) if len(calls) else 0):
        # The next pivot is the worst aligned of the hosts that have not been one.
        preference = np.empty(hosts, np.int64)
        preference[np.lexsort((-least_spread, was_pivot))] = np.arange(hosts)
        found = _collective_edges(recording, matching, calls, preference)
        was_pivot[np.argmin(preference)] = True
        for edge in found:
            least_spread[edge.host] = min(least_spread[edge.host], edge.spread)
        edges += found
        if (least_spread[~was_pivot] <= _EXACT_NS).all() and _spanning_tree(edges, hosts, _EXACT_NS)[1] == hosts - 1:
            break
    shifts, _, spreads = _spanning_tree(edges, hosts, np.inf)
    return Clocks(recording.wall_clock + shifts, _EXACT_NS + int(3 * np.median(spreads or [0])))


def _calls_to_align_by(recording: Recording, matching: Matching) -> Array:
    """The indexes of the calls to align by: the collectives of each host's first lane whose ends are known.

    A large capture is thinned out by slot, so that a call is kept with its peers and in all steps.
    """
    is_first = np.diff(recording.lanes.host, prepend=-1) != 0
    # Only exchanges link the slices. The slowest slice never waits for one, so they count even without a wait.
    is_timed = recording.is_end_known | _is_between_slices(recording)
    chosen = is_first[recording.calls.lane] & is_timed & ~recording.is_point_to_point
    # These are a last resort. A barrier ends a fixed time after the previous step in any slice, so it looks steady
    # between hosts that are not peers. A sender does not wait for its receiver.
    telling = chosen & ~recording.is_kind("barrier", "send", "broadcast")
    calls = np.flatnonzero(telling if telling.any() else chosen)
    if (every := len(calls) // _MOST_CALLS) > 1:
        calls = calls[(matching.slot[calls] % every == 0) | recording.is_kind("recv")[calls]]
    return calls


def _is_between_slices(recording: Recording) -> Array:
    return recording.of_ops([op.network == "between_slices" for op in recording.ops], bool)


def _collective_edges(recording: Recording, matching: Matching, calls: Array, preference: Array) -> list[_Edge]:
    """Compare the ends of `calls` between hosts, and return the steadiest edge for each pair that was compared.

    In each meeting the host with the lowest `preference` is the pivot, and the others are compared with it only.
    """
    host = recording.host_of_call[calls]
    end = recording.calls.end[calls] + recording.wall_clock[host]
    meeting = group(matching.meeting[calls])[0]
    pivot = best_of_each(meeting, preference[host])[meeting]
    others = np.flatnonzero(host != host[pivot])
    if not len(others):
        return []
    shift, of_pivot, host = end[pivot[others]] - end[others], host[pivot[others]], host[others]
    pair, first = group(of_pivot, host)
    # For a pair of hosts, each slot gives a series of differences over the steps. Series that are too short are pooled.
    series = group(pair, matching.slot[calls[others]])[0]
    series, example = group(pair, np.where(np.bincount(series)[series] >= _SAMPLES, series, -1))
    count = len(example)
    middle, spread = quantile_by(series, shift, count), spread_by(series, shift, count)
    cost = np.where(np.bincount(series) >= _SAMPLES, spread, recording.period) + _TIE_BREAK * np.abs(middle)
    if (is_exchange := _is_between_slices(recording)).any():
        cost *= np.where(is_exchange[calls[others[example]]], 1, _WITHIN_SLICE)
    best = best_of_each(pair[example], cost)
    columns = (cost[best], of_pivot[first], host[first], middle[best], spread[best])
    return [_Edge(*row) for row in zip(*(each.tolist() for each in columns), strict=True)]


def _message_edges(recording: Recording, matching: Matching) -> list[_Edge]:
    """One edge for each pair of hosts with matched sends and receives.

    A message cannot arrive before it is sent, so each direction bounds the shift on one side. The wall clocks are
    kept if they are within the bounds. Otherwise the shift is the middle of the bounds, or the only one.
    """
    calls, paired = recording.calls, matching.messages.paired
    sends, receives = paired.call[paired.is_send], paired.other[paired.is_send]
    source, target = recording.host_of_call[sends], recording.host_of_call[receives]
    apart = recording.wall_clock[source] - recording.wall_clock[target]
    least = calls.start[sends] - calls.end[receives] + apart  # The least shift of the receiver's clock.
    bounds: dict[tuple[int, int], list[float]] = defaultdict(lambda: [-np.inf, np.inf])
    route, first = group(source, target)
    needs = quantile_by(route, least, len(first), 0.95)
    for a, b, need in zip(source[first].tolist(), target[first].tolist(), needs.tolist(), strict=True):
        bounds[min(a, b), max(a, b)][a > b] = need if a < b else -need
    edges = []
    for (a, b), (low, high) in bounds.items():
        known = [each for each in (low, high) if np.isfinite(each)]
        is_sound = low <= 0 <= high
        # Wall clocks that are bounded on both sides are off by at most a message's latency, so that edge is cheap.
        cost = (high - low) / 2 if is_sound and len(known) == 2 else 2 * recording.period
        edges.append(_Edge(cost, a, b, 0 if is_sound else int(np.mean(known)), 0))
    return edges


def _spanning_tree(edges: list[_Edge], hosts: int, most_spread: float) -> tuple[Array, int, list[float]]:
    """Connect the hosts by the cheapest edges (Kruskal's algorithm), skipping those with a spread above `most_spread`.

    Returns each host's clock shift, the number of edges used, and their spreads.
    """
    shifts, spreads = np.zeros(hosts, np.int64), []
    island = {host: [host] for host in range(hosts)}
    for edge in sorted(edges):
        ours, theirs = island[edge.pivot], island[edge.host]
        if ours is not theirs and edge.spread <= most_spread:
            move = shifts[edge.pivot] + edge.shift - shifts[edge.host]
            if len(theirs) > len(ours):
                ours, theirs, move = theirs, ours, -move
            shifts[theirs] += move
            ours += theirs
            island.update(dict.fromkeys(theirs, ours))
            spreads.append(edge.spread)
    return shifts, len(spreads), spreads
