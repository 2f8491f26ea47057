"""Shares a track's slices among lanes, since Perfetto drops a slice that half overlaps another on its thread."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from itertools import chain, count, pairwise

import numpy as np

from podlake.report.timeline.slices import Array, Thread

_IDS_PER_TRACK = 64  # For its process and its lanes, so that they are drawn together. Further lanes come last.
_SPARE_IDS = 2**30


class TrackLanes:
    """The lanes of one track, each as the stack of the ends of its open slices."""

    def __init__(self) -> None:
        self.stacks: list[list[int]] = []

    def place(self, starts: Array, ends: Array) -> Array:
        """The first lane in which each of the track's next slices nests. They come in the order of their starts."""
        lanes = np.zeros(len(starts), np.int64)
        rows = np.flatnonzero(self._may_collide(starts, ends))
        lanes[rows] = list(map(self._push, starts[rows].tolist(), ends[rows].tolist()))
        return lanes

    def _may_collide(self, starts: Array, ends: Array) -> Array:
        """Which slices half overlap another, or may do so with one of the next call. The rest fit in the first lane."""
        outer = np.flatnonzero(ends[:-1] > starts[1:])
        bounds = np.column_stack([outer, np.searchsorted(starts, ends[outer])]).ravel()
        is_outlasted = np.zeros(len(starts), bool)
        # By the latest end among a slice and those that start within it.
        is_outlasted[outer] = np.maximum.reduceat(np.append(ends, 0), bounds)[::2] > ends[outer]
        edges = np.sort(np.append(ends[is_outlasted], np.fromiter(chain(*self.stacks), np.int64)))
        spans_edge = np.append(edges, np.iinfo(np.int64).max)[np.searchsorted(edges, starts, "right")] < ends
        collides: Array = is_outlasted | spans_edge | (ends > starts[-1])
        return collides

    def _push(self, start: int, end: int) -> int:
        for lane, ends in enumerate(self.stacks):
            while ends and ends[-1] <= start:
                ends.pop()
            if not ends or end <= ends[-1]:
                ends.append(end)
                return lane
        self.stacks.append([end])
        return len(self.stacks) - 1


class Threads:
    """Gives each lane of each track a thread. Perfetto has one space of ids for processes and threads."""

    def __init__(self) -> None:
        self._known = 0
        self._spare = count(_SPARE_IDS)
        self.use({})

    def use(self, tracks: Mapping[int, tuple[str, str]]) -> None:
        """Go on to other hosts, given the process and the name of their tracks by ids that count from 1."""
        self._first, self._known = self._known, self._known + len(tracks)
        self._tracks = tracks
        self._pids = {process: self._id(track) for track, (process, _) in sorted(tracks.items(), reverse=True)}
        self._lanes: dict[int, TrackLanes] = defaultdict(TrackLanes)
        self._tids: dict[int, list[int]] = defaultdict(list)

    def place(self, tracks: Array, starts: Array, ends: Array) -> tuple[list[Thread], Array, Array]:
        """The threads that are new, and the pid and tid of each slice. A track's slices must lie together."""
        new: list[Thread] = []
        pids, tids = np.empty_like(tracks), np.empty_like(tracks)
        for first, stop in pairwise([0, *(np.flatnonzero(np.diff(tracks)) + 1).tolist(), len(tracks)]):
            track, rows = int(tracks[first]), slice(first, stop)
            (process, name), own = self._tracks[track], self._tids[track]
            lanes = self._lanes[track].place(starts[rows], ends[rows])
            for lane in range(len(own), lanes.max() + 1):
                own.append(self._id(track) + lane + 1 if lane + 1 < _IDS_PER_TRACK else next(self._spare))
                new.append(Thread(self._pids[process], process, own[-1], f"{name} ({lane + 1})" if lane else name))
            pids[rows], tids[rows] = self._pids[process], np.take(own, lanes)
        return new, pids, tids

    def _id(self, track: int) -> int:
        return (self._first + track) * _IDS_PER_TRACK
