"""Finds the hosts at the root of a pod's delays, and divides what they cost together among them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from podlake.transforms.capture.limits import LIMITS
from podlake.transforms.capture.replay.graph import Durations
from podlake.transforms.capture.replay.model import Model
from podlake.transforms.numeric.arrays import Array
from podlake.transforms.vocabulary.phases import Phase

CAUSES = ("compute", "input", "host")

_COMPUTE = (Phase.COMPUTE, Phase.OFFLOAD, Phase.DEVICE_TO_DEVICE, Phase.OUTPUT)
_NEARLY = 0.75
_SLACK = 0.002  # Under this share of the step, a cost is none.
# Each host that is tried alone takes two replays. This bounds their nodes, so that the work stays linear.
_FEWEST_TRIED, _MOST_TRIED, _NODES = 3, 64, 2**24


class Delays(NamedTuple):
    """What each host costs a step. The first six are by host and step.

    Attributes:
        mended: The steps in which the host is fixed: all, if it is blamed in most.
        lane: The host's lane that worked the most beyond its typical peer.
        extra: That work, by cause.
        lost: The host's share of `joint`, spread over the steps in which it is blamed.
        alone: By host, what fixing only it would save; NaN if it was not tried.
        leads: By host, the share of the steps in which it is the slowest, or nearly.
        joint: What fixing them all saves.
        durations: With all of them fixed.
    """

    is_blamed: Array
    mended: Array
    is_one_device: Array
    lane: Array
    extra: Array
    lost: Array
    alone: Array
    leads: Array
    joint: float
    durations: Durations


def find_delays(model: Model) -> Delays:
    """Blame the hosts that work longer than their peers, as far as the replay shows that others wait for it."""
    segments, recording = model.segments, model.recording
    excess = segments.by_turn(segments.work - segments.typical)
    of_lane, hosts = recording.lanes.host, len(recording.hosts)
    firsts = np.flatnonzero(np.diff(of_lane, prepend=-1))
    most = np.maximum.reduceat(excess, firsts)
    lane = np.maximum.reduceat(np.where(excess == most[of_lane], np.arange(len(of_lane))[:, None], -1), firsts)
    is_blamed = (most >= LIMITS["late"] * model.period * (1 - 1e-6)) & (hosts > 1)
    is_late = is_blamed[of_lane] & (2 * excess > most[of_lane])
    is_one_device = (np.add.reduceat(is_late.astype(np.int64), firsts) == 1) & (np.bincount(of_lane) > 1)[:, None]
    mended = is_blamed | (is_blamed.mean(axis=1) >= LIMITS["persistent"])[:, None]

    def saving(chosen: Array) -> float:
        return model.period - model.graph.period(model.fixed((mended & chosen[:, None])[of_lane]))

    weight = np.where(is_blamed, most, 0)
    suspects = np.argsort(-weight.sum(axis=1), kind="stable")[: int(is_blamed.any(axis=1).sum())]
    joint = max(saving(np.ones(hosts, bool)), 0) if len(suspects) else 0
    tried = suspects[: np.clip(_NODES // len(model.recorded_times), _FEWEST_TRIED, _MOST_TRIED)]
    alone, solo = np.full(hosts, np.nan), np.zeros(hosts)
    for host in tried:
        is_it = np.arange(hosts) == host
        alone[host], solo[host] = (joint, joint) if len(suspects) == 1 else (saving(is_it), joint - saving(~is_it))
    if len(rest := suspects[len(tried) :]):
        solo[rest] = weight[rest].sum(axis=1) * solo[tried].sum() / weight[tried].sum()
    # A host has slack if it would cost nothing even as the only slow one.
    is_blamed &= (solo > _SLACK * model.period / max(len(suspects), 1))[:, None]
    alone = np.maximum(alone, 0)
    # So has one that is late now and then, and only ever behind a host that always is.
    is_steady = is_blamed.mean(axis=1) >= LIMITS["persistent"]
    if is_steady.any():
        is_blamed &= (is_steady | ~(alone < _SLACK * model.period))[:, None]
    shares = _shares(joint, np.nan_to_num(alone) * is_blamed.any(axis=1), solo * is_blamed.any(axis=1))
    lost = recording.steps * shares[:, None] * weight / np.maximum(weight.sum(axis=1, keepdims=True), 1)
    durations = model.fixed(mended[of_lane]) if len(suspects) else model.recorded
    extra = _by_cause(model, lane, most)
    leads = (is_blamed & (weight >= _NEARLY * weight.max(axis=0))).mean(axis=1)
    return Delays(
        is_blamed, mended, is_one_device & is_blamed, lane, extra, lost, alone, leads, float(shares.sum()), durations
    )


def _shares(joint: float, alone: Array, solo: Array) -> Array:
    """Each host gets what only it costs. The rest goes by how much of its delay others hide.

    `solo` is what a host would cost as the only slow one. For two hosts, this is the Shapley value.
    """
    hidden = np.maximum(solo - alone, 0)
    shares: Array = alone + max(joint - alone.sum(), 0) * hidden / max(hidden.sum(), 1e-9)
    return shares * joint / max(shares.sum(), 1e-9)


def _by_cause(model: Model, lane: Array, most: Array) -> Array:
    """The work of each host's slowest lane beyond the typical lane's, for each of `CAUSES`."""
    segments, parts = model.segments, []
    for phases in (_COMPUTE, (Phase.INPUT,)):
        own = segments.by_turn(np.bincount(segments.of_point, model.points.work_in(phases), len(segments.work)))
        parts.append(np.take_along_axis(own - segments.typical_of(own), lane, axis=0))
    return np.stack([*parts, most - parts[0] - parts[1]], axis=-1)
