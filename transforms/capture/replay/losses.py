"""Divides the time that a pod loses in collectives among its causes, one replay after another."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from podlake.transforms.capture.replay.model import PHASES_OF_KIND, Model
from podlake.transforms.capture.replay.stragglers import find_delays
from podlake.transforms.numeric.arrays import Array

_PIPELINE = 0.25  # A job is a pipeline if this share of its waiting is in sends and receives.
_WORTH_A_REPLAY = 0.01  # Of the wall time.


class Losses:
    """What is left after each fix is the next one's to explain, so that no time counts twice.

    The order is stragglers, slow links, all transfers, and last a pipeline's bubble.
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

    def savings(self) -> dict[str, float]:
        """What fixing each kind of finding, and nothing else, would take off the step."""
        model = self._model
        saved = {"straggler": self.delays.joint, "slow_link": self.slow_link}
        saved |= {"communication": self.communication, "bubble": self.bubble}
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
        """The op whose transfers the lanes wait for longest."""
        return self._described(self._exposed - np.minimum(self._model.link_excess, self._exposed))

    def slowest_link(self) -> dict[str, Any] | None:
        """The op with the most transfer beyond its peers', and the hosts that take part in the most of that."""
        model, excess = self._model, self._model.link_excess
        if not self.slow_link or not (found := self._described(excess)):
            return None
        by_host = np.bincount(model.recording.host_of_call, excess)
        hosts = np.flatnonzero(by_host >= 0.75 * by_host.max()).tolist()
        slow = model.waits.transfer[excess > 0].sum()
        return found | {
            "hosts": [model.recording.hosts[each] for each in hosts],
            "factor": slow / max(slow - excess.sum(), 1),
        }

    def _described(self, weight: Array) -> dict[str, Any] | None:
        """The op whose calls have the most weight, with its group and the bandwidth that those calls reach."""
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
