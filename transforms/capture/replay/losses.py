"""Divides the time that a job loses in collectives among stragglers, slow links, transfers and pipeline bubbles."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from podlake.transforms.capture.replay.graph import Durations
from podlake.transforms.capture.replay.model import PHASES_OF_KIND, Model
from podlake.transforms.capture.replay.stragglers import find_delays
from podlake.transforms.numeric.arrays import Array

_PIPELINE = 0.25  # A job is a pipeline if this share of its waiting is in sends and receives.
_WORTH_A_REPLAY = 0.01  # `savings` skips the kinds of finding whose phases take less than this share of the time.


class Losses:
    """The nanoseconds per step that each cause costs.

    The causes are fixed one on top of another, in the order below. Each is charged only what its fix saves beyond the
    earlier ones, so no time counts twice.

    Attributes:
        delays: The stragglers, which cost `delays.joint`.
        slow_link: The cost of transfers that are slower than their peers'.
        communication: The cost of all remaining transfers.
        bubble: The time that a pipeline's stages still wait after that; 0 for other jobs.
        work: A lane's mean work per step after these fixes.
    """

    def __init__(self, model: Model) -> None:
        self._model, self.delays = model, find_delays(model)
        period, durations = model.period - self.delays.joint, self.delays.durations
        self.slow_link = 0.0
        if model.link_excess.any():
            durations = model.without_slow_links(durations)
            self.slow_link = max(period - model.graph.period(durations), 0)
        period -= self.slow_link
        durations = model.without_communication(durations)
        self.communication = max(period - model.graph.period(durations), 0)
        self.work = model.mean_work(durations)

        waited = np.minimum(model.waits.waiting, model.recording.calls.blocked)
        is_pipeline = waited[model.recording.is_point_to_point].sum() > _PIPELINE * waited.sum()
        self.bubble = max(period - self.communication - self.work, 0) if is_pipeline else 0.0

    def bubble_with(self, durations: Durations) -> float:
        """How long a pipeline's busiest stage waits in a step, apart from transfers; 0 for any other job.

        As recorded it is at most `bubble`, since the rest of that wait is the stragglers'.
        """
        if not self.bubble:
            return 0
        model = self._model
        busiest = float(np.bincount(model.points.lane, durations.work).max()) / model.recording.steps
        waits = max(model.graph.period(durations._replace(transfer=np.zeros(len(durations.transfer)))) - busiest, 0)
        return min(waits, self.bubble) if durations is model.recorded else waits

    def savings(self) -> dict[str, float]:
        """What fixing each kind of finding, and nothing else, would take off the step."""
        model = self._model
        saved = {"straggler": self.delays.joint, "slow_link": self.slow_link}
        saved |= {"communication": self.communication, "bubble": self.bubble_with(model.recorded)}
        if self.delays.joint or self.slow_link:
            changes = {"communication": model.without_communication(model.recorded)}
            changes |= {"slow_link": model.without_slow_links(model.recorded)} if self.slow_link else {}
            saved |= {kind: model.period - model.graph.period(each) for kind, each in changes.items()}
        pieces = model.recording.pieces
        shares = np.bincount(pieces.phase, pieces.time, 64) / max(int(pieces.time.sum()), 1)
        for kind in PHASES_OF_KIND:
            if shares[list(phases := model.phases_of(kind))].sum() >= _WORTH_A_REPLAY:
                durations = model.shrunk(model.recorded, model.points.work_in(phases))
                saved[kind] = model.period - model.graph.period(durations)
        return saved

    @cached_property
    def _exposed(self) -> Array:
        """The part of each call's transfer that its lane waited for."""
        return np.minimum(self._model.waits.transfer, self._model.recording.calls.blocked)

    def heaviest_transfer(self) -> dict[str, Any] | None:
        """Describe the op whose transfers block the lanes longest, slow links aside; None if none blocks them."""
        return self._heaviest_op(self._exposed - np.minimum(self._model.link_excess, self._exposed))

    def slowest_link(self) -> dict[str, Any] | None:
        """Describe the op that loses the most time to slow links; None if they cost nothing.

        `hosts` are those that lose the most to slow links, and `factor` is how many times slower those transfers are.
        """
        model, excess = self._model, self._model.link_excess
        if not self.slow_link or not (found := self._heaviest_op(excess)):
            return None
        by_host = np.bincount(model.recording.host_of_call, excess)
        hosts = np.flatnonzero(by_host >= 0.75 * by_host.max()).tolist()
        slow = model.waits.transfer[excess > 0].sum()
        return found | {
            "hosts": [model.recording.hosts[each] for each in hosts],
            "factor": slow / max(slow - excess.sum(), 1),
        }

    def _heaviest_op(self, weight: Array) -> dict[str, Any] | None:
        """Given a `weight` per call, describe the op with the largest total; None if all weights are 0.

        The result has the fields of `transfer` in `podlake_replays`. Its `share` is the op's share of all the weight.
        """
        recording, waits = self._model.recording, self._model.waits
        if not weight.any():
            return None
        alike = recording.numbered("program", "op", "kind", "payload_bytes")
        calls = np.flatnonzero((alike == np.argmax(np.bincount(alike, weight))) & (weight > 0))
        op, transfer = recording.ops[recording.calls.op[calls[0]]], float(np.median(waits.transfer[calls]))
        return {
            "op": op.op,
            "op_name": op.op_name,
            "kind": op.kind,
            "network": op.network,
            "group_size": int(waits.size[calls[0]] or (0 if waits.is_inferred[calls[0]] else waits.met[calls[0]]))
            or None,
            "process_group": op.process_group,
            "payload_bytes": op.payload_bytes,
            "gb_per_s": op.payload_bytes / transfer if op.payload_bytes and transfer else None,
            "share": float(weight[calls].sum() / weight.sum()),
        }
