"""Prepares a recording for replay, says whether the replay can be trusted, and gives the durations after a fix."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

import numpy as np

from podlake.transforms.capture.replay.graph import Durations, Graph
from podlake.transforms.capture.replay.lanes import Points
from podlake.transforms.capture.replay.recording import Recording
from podlake.transforms.capture.replay.unrecorded import with_unrecorded
from podlake.transforms.capture.replay.waits import find_waits
from podlake.transforms.capture.replay.work import Segments
from podlake.transforms.numeric.arrays import Array, group
from podlake.transforms.numeric.ranking import mean_by, quantile_by
from podlake.transforms.vocabulary.phases import Phase
from podlake.transforms.vocabulary.thresholds import KERNEL_GAP_PS

_MOST_UNMATCHED = 0.1  # Nothing is predicted if unmatched calls take over this share of the wall time,
_MOST_MISMATCH = 0.05  # or if the unchanged replay differs from the recording by over this share.
_SLOW_LINK = 1.5

# The phases that a kind of finding stands for.
PHASES_OF_KIND = {
    "input": (Phase.INPUT,),
    "checkpoint": (Phase.CHECKPOINT,),
    "eval": (Phase.EVAL,),
    "gc": (Phase.GC,),
    "compile": (Phase.COMPILE,),
    "output": (Phase.OUTPUT,),
    "offload": (Phase.OFFLOAD,),
    "launch": (Phase.LAUNCH,),
    "sync": (Phase.SYNC,),
    "eager": (Phase.EAGER, Phase.LAUNCH),
    "host": (Phase.HOST,),
    "idle": (Phase.OTHER,),
}


def _without_chance_waits(recording: Recording, meeting: Array) -> Recording:
    """Return the recording with `blocked` set to 0 for the brief calls that only seem to have held their GPU up.

    A brief call can fall into the normal gap between two kernels by chance. That is assumed if most calls of its
    meeting did not block at all.
    """
    calls = recording.calls
    if calls.is_in_order.all():
        return recording
    is_beside = mean_by(meeting, calls.blocked == 0, len(meeting))[meeting] > 0.5
    is_chance = is_beside & (calls.blocked * 1000 < KERNEL_GAP_PS) & ~calls.is_in_order
    return replace(recording, calls=calls._replace(blocked=np.where(is_chance, 0, calls.blocked)))


class Model:
    """A recording, matched and linked once so that it can be replayed many times. Times are in nanoseconds.

    A fix is a method that returns `Durations`, and `graph.period` turns those into a time per step. So balancing the
    work would save `model.period - model.graph.period(model.balanced())`.

    Attributes:
        recording: The input, with its unrecorded collectives added.
        recorded: The durations as they were recorded.
        recorded_times: The time at each place of `graph` in one pass with those durations.
    """

    def __init__(self, recording: Recording) -> None:
        self.waits = find_waits(recording)
        self.recording = with_unrecorded(recording, self.waits.clocks)
        if self.recording is not recording:
            self.waits = find_waits(self.recording, self.waits.clocks)
        self.recording = _without_chance_waits(self.recording, self.waits.meeting)
        self.points = Points(self.recording)
        self.graph = Graph(self.recording, self.waits, self.points)
        self.recorded = self.graph.recorded
        self.recorded_times = self.graph.times(self.recorded)

    @cached_property
    def period(self) -> float:
        """The wall time per step of the replay in which nothing is changed."""
        return self.graph.period_of(self.graph.times(self.recorded, self.recorded_times))

    @cached_property
    def segments(self) -> Segments:
        """The work between collectives. Every lane must have calls."""
        return Segments(self.recording, self.points, self.waits.partner)

    def share_of_time(self, chosen: Array) -> float:
        """The share of all lanes' wall time that they spent blocked by the calls in the mask `chosen`."""
        waited = float(self.recording.calls.blocked[chosen].sum())
        return min(waited / max(float((self.points.end - self.points.begin).sum()), 1), 1.0)

    @cached_property
    def is_unmatched(self) -> Array:
        """For each call, whether none of its peers were found, or under half of its group."""
        met, size = self.waits.met, self.waits.size
        found: Array = ((met == 1) & (size != 1)) | (2 * met < size)
        return found

    @property
    def lacks_peers(self) -> bool:
        """Whether over 1% of the time is spent in calls with peers that may be missing from the recording.

        A peer's host may not have been profiled, or the other half of a message may lie outside the recorded steps.
        """
        is_short = (self.waits.met < self.waits.size) | self.is_unmatched
        is_short |= self.waits.is_inferred & (len(self.recording.hosts) < self.recording.world_size)
        return self.share_of_time(is_short) > _MOST_UNMATCHED / 10

    @cached_property
    def doubt(self) -> str | None:
        """Why no prediction can be trusted, or None if one can."""
        if 2 * (hosts := len(self.recording.hosts)) < self.recording.world_size and len(self.waits.met):
            return f"only {hosts} of its {self.recording.world_size} ranks were recorded"
        if (share := self.share_of_time(self.is_unmatched)) > _MOST_UNMATCHED:
            return f"{share:.0%} of the time is in collectives whose peers were not recorded or could not be matched"
        if self.graph.cycles > len(self.recording.calls.lane) / 100 or not self.graph.is_ordered:
            return "the matched collectives wait for each other in a circle, so the match is wrong"
        mismatch = self.graph.period_of(self.recorded_times) / max(self.recording.period, 1) - 1
        if abs(mismatch) > _MOST_MISMATCH:
            return f"the unchanged replay differs from the recording by {mismatch:+.0%}"
        if (drift := self.period / max(self.recording.period, 1) - 1) < -2 * _MOST_MISMATCH:
            return f"{-drift:.0%} of its time is a wait for hosts that began later; record more steps"
        return None

    def fixed(self, turns: Array) -> Durations:
        """The durations if some lanes worked like their typical peer. `turns` is a mask of lanes by steps."""
        return self.recorded._replace(work=self.segments.with_work(self.segments.typical, turns))

    def balanced(self) -> Durations:
        """The durations if all lanes had the mean work."""
        return self.recorded._replace(work=self.segments.with_work(self.segments.balanced))

    def phases_of(self, kind: str) -> Collection[Phase]:
        """The phases that a kind of finding stands for. Without a device, `host` includes the unexplained time."""
        is_cpu = self.recording.lanes.device[0] == "CPU"
        return (*PHASES_OF_KIND[kind], *([Phase.OTHER] if is_cpu and kind == "host" else []))

    def shrunk(self, durations: Durations, part: Array, factor: float = np.inf) -> Durations:
        """Speed a part of the work up by `factor`; by default, remove it.

        `part` is how much of each point's recorded work is affected. It is applied to `durations` as a share, so that
        fixes can be chained: with 4 of a recorded 10 affected and a factor of 2, a work of 5 becomes 4.
        """
        share = part / np.maximum(self.recorded.work, 1e-9)
        return durations._replace(work=durations.work * (1 - share * (1 - 1 / factor)))

    def without_communication(self, durations: Durations) -> Durations:
        """The durations if transfers and copies between devices took no time."""
        copies = self.points.work_in([Phase.DEVICE_TO_DEVICE])
        return self.shrunk(durations, copies)._replace(transfer=np.zeros(len(durations.transfer)))

    @cached_property
    def link_excess(self) -> Array:
        """For each call, the transfer time that is due to a slow link; 0 for most.

        A lane has a slow link for an op if even its quick transfers (the lower quartile) take over 1.5 times as long as
        the typical lane's median. The excess is the time beyond that median.
        """
        recording, transfer = self.recording, self.waits.transfer
        if not len(transfer):
            return transfer
        # Transfers compare only if they move the same amount: they have the same payload, or are one op of a program.
        is_sized = recording.of_ops([bool(op.payload_bytes or op.program) for op in recording.ops], bool)
        alike = group(recording.numbered("program", "op", "kind", "payload_bytes"), self.waits.size)[0]
        own, first = group(alike, recording.calls.lane)
        quick = quantile_by(own, transfer, len(first), 0.25)
        typical = quantile_by(alike[first], quantile_by(own, transfer, len(first)), int(alike.max()) + 1)[alike[first]]
        is_slow = (quick > _SLOW_LINK * typical + self.waits.clocks.noise) & (np.bincount(own) >= 3)
        is_slow &= mean_by(own, self.is_unmatched | (self.waits.met < self.waits.size), len(first)) == 0
        return np.where(is_slow[own] & is_sized, np.maximum(transfer - typical[own], 0), 0)

    def without_slow_links(self, durations: Durations) -> Durations:
        """The durations if no lane's transfers were slower than its peers'."""
        return durations._replace(transfer=np.maximum(durations.transfer - self.link_excess, 0))

    def mean_work(self, durations: Durations) -> float:
        """The mean work per lane and step."""
        return float(durations.work.sum()) / len(self.points.first) / self.recording.steps
