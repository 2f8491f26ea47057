"""Finds the slow hosts that the others wait for, and how much of the step time each of them costs."""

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
_NEARLY = 0.75  # A host with this share of a step's largest delay also counts as leading it.
_SLACK = 0.002  # A cost below this share of the step is ignored.
# Trying a suspect by itself takes two predictions. So the larger the graph, the fewer are tried: `_NODES` / its nodes.
_FEWEST_TRIED, _MOST_TRIED, _NODES = 3, 64, 2**24


class Delays(NamedTuple):
    """Which hosts are stragglers, and what they cost in nanoseconds. The first six are matrices of hosts by steps.

    Attributes:
        is_blamed: The host was late in the step, and being late cost the job time.
        mended: The steps to change when fixing the host: those in which it is late, or all if it is late in most.
        is_one_device: It is blamed, and only one of its several devices was slow.
        lane: The host's lane that worked the most beyond its typical peer.
        extra: That extra work, with a third axis for `CAUSES`.
        lost: The time that the host cost in the step. Its mean over the steps is the host's share of `joint`.
        alone: Per host, what fixing only that host would save per step; NaN if that was not replayed.
        leads: Per host, the share of the steps in which it is the slowest, or nearly.
        joint: What fixing all the hosts saves per step.
        durations: The durations with all of them fixed.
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
    """Find a recording's stragglers, and what each costs.

    A host is a suspect in a step if one of its lanes works longer than the typical lane by `LIMITS["late"]` of a step.
    A pause that all take together makes none a suspect.
    Replays with suspects fixed then show who really costs time, and the others are cleared.
    """
    segments, recording = model.segments, model.recording
    excess = segments.by_turn(segments.work - segments.typical)
    of_lane, hosts = recording.lanes.host, len(recording.hosts)
    firsts = np.flatnonzero(np.diff(of_lane, prepend=-1))
    most = np.maximum.reduceat(excess, firsts)
    lane = np.maximum.reduceat(np.where(excess == most[of_lane], np.arange(len(of_lane))[:, None], -1), firsts)
    is_blamed = (most >= LIMITS["late"] * model.period * (1 - 1e-6)) & (hosts > 1)
    extra, usual = _by_cause(model, lane, most)
    is_blamed &= ~_is_common_pause(model, extra, usual) | (is_blamed.mean(axis=1) >= LIMITS["persistent"])[:, None]
    is_late = is_blamed[of_lane] & (2 * excess > most[of_lane])
    is_one_device = (np.add.reduceat(is_late.astype(np.int64), firsts) == 1) & (np.bincount(of_lane) > 1)[:, None]
    mended = is_blamed | (is_blamed.mean(axis=1) >= LIMITS["persistent"])[:, None]

    def saving(chosen: Array) -> float:
        """The time per step that fixing the hosts in the mask `chosen` saves."""
        return model.period - model.graph.period(model.fixed((mended & chosen[:, None])[of_lane]))

    weight = np.where(is_blamed, most, 0)
    suspects = np.argsort(-weight.sum(axis=1), kind="stable")[: int(is_blamed.any(axis=1).sum())]
    joint = max(saving(np.ones(hosts, bool)), 0) if len(suspects) else 0
    tried = suspects[: np.clip(_NODES // len(model.recorded_times), _FEWEST_TRIED, _MOST_TRIED)]
    alone, solo = np.full(hosts, np.nan), np.zeros(hosts)
    for host in tried:
        is_it = np.arange(hosts) == host
        alone[host], solo[host] = (joint, joint) if len(suspects) == 1 else (saving(is_it), joint - saving(~is_it))
    # The cost of the suspects that were not tried is estimated in proportion to their delays.
    if len(rest := suspects[len(tried) :]):
        solo[rest] = weight[rest].sum(axis=1) * solo[tried].sum() / weight[tried].sum()
    # Clear the hosts that would cost nothing even as the only slow one.
    is_blamed &= (solo > _SLACK * model.period / max(len(suspects), 1))[:, None]
    alone = np.maximum(alone, 0)
    # Beside a persistent straggler, also clear the occasional ones whose fix alone would save nothing.
    is_steady = is_blamed.mean(axis=1) >= LIMITS["persistent"]
    if is_steady.any():
        is_blamed &= (is_steady | ~(alone < _SLACK * model.period))[:, None]
    shares = _shares(joint, np.nan_to_num(alone) * is_blamed.any(axis=1), solo * is_blamed.any(axis=1))
    lost = recording.steps * shares[:, None] * weight / np.maximum(weight.sum(axis=1, keepdims=True), 1)
    durations = model.fixed(mended[of_lane]) if len(suspects) else model.recorded
    leads = (is_blamed & (weight >= _NEARLY * weight.max(axis=0))).mean(axis=1)
    return Delays(
        is_blamed, mended, is_one_device & is_blamed, lane, extra, lost, alone, leads, float(shares.sum()), durations
    )


def _shares(joint: float, alone: Array, solo: Array) -> Array:
    """Divide `joint`, the saving from fixing all hosts, among the hosts.

    Each gets `alone`, what fixing only it saves. The rest goes by how much of a host's delay the others hide: `solo`,
    its cost as the only slow host, less `alone`. For two hosts this is the Shapley value. If they are late by 30 and
    10, `joint` is 30, `alone` is (20, 0) and `solo` is (30, 10), so they get 25 and 5.
    """
    hidden = np.maximum(solo - alone, 0)
    shares: Array = alone + max(joint - alone.sum(), 0) * hidden / max(hidden.sum(), 1e-9)
    return shares * joint / max(shares.sum(), 1e-9)


def _by_cause(model: Model, lane: Array, most: Array) -> tuple[Array, Array]:
    """Split `most`, the extra work of each host's slowest `lane`, into an array of hosts by steps by `CAUSES`.

    Compute and input are each compared with the typical lane's, and the rest is put down to the host. Also returns the
    typical lane's own work, by steps and `CAUSES`.
    """
    segments, parts, usual = model.segments, [], []
    for phases in (_COMPUTE, (Phase.INPUT,)):
        own = segments.by_turn(np.bincount(segments.of_point, model.points.work_in(phases), len(segments.work)))
        usual.append(segments.typical_of(own))
        parts.append(np.take_along_axis(own - usual[-1], lane, axis=0))
    usual.append(segments.typical_of(segments.by_turn(segments.typical)) - usual[0] - usual[1])
    return np.stack([*parts, most - parts[0] - parts[1]], axis=-1), np.stack(usual, axis=-1)


def _is_common_pause(model: Model, extra: Array, usual: Array) -> Array:
    """A mask of hosts by steps: the host is late only because it takes longer over a pause that the others take too.

    The typical lane pauses if its input or its host takes longer than in its quicker steps, as for a checkpoint.
    """
    late = LIMITS["late"] * model.period
    pause = usual - np.quantile(usual, 0.25, axis=0, method="lower")
    is_shared = (pause >= late) & (extra <= LIMITS["common_pause"] * pause)
    is_shared[..., CAUSES.index("compute")] = False
    found: Array = is_shared.any(axis=-1) & (np.where(is_shared, 0, extra).sum(axis=-1) < late)
    return found
