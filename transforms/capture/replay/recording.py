"""The input of a replay: the lanes, calls and phases of the steps that all hosts of a capture recorded.

Each table is a tuple of arrays of one length, and refers to the rows of another by position. Times are whole
nanoseconds on the clock of the lane's own profile.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from podlake.transforms.numeric.arrays import Array


class CollectiveOp(NamedTuple):
    """A collective, send or receive op, of which a call is one execution. Fields are as in `collective_times`."""

    op: str
    kind: str
    program: str | None = None
    op_name: str | None = None
    payload_bytes: int | None = None
    replica_groups: str | None = None
    source_target_pairs: str | None = None
    process_group: str | None = None
    network: str | None = None

    @property
    def is_point_to_point(self) -> bool:
        """Whether it is a send, a receive or a batch of them. An exchange between TPU slices only has such a name."""
        return self.kind in ("send", "recv", "send-recv") and self.network != "between_slices"


class ReplayLanes(NamedTuple):
    """One row per lane, ordered by host.

    Attributes:
        host: Position in `Recording.hosts`.
        device: The device's name, or `CPU`.
        rank: The number that stands for the lane in replica groups, or -1 if it is not known.
    """

    host: Array
    device: list[str]
    rank: Array


class CollectiveCalls(NamedTuple):
    """One row per call, ordered by lane and start.

    Attributes:
        step: Position among the recording's steps, from 0.
        op: Position in `Recording.ops`.
        blocked: How long the lane did nothing but wait for the call. That time directly precedes `end`.
        is_in_order: The lane itself starts the call and asks for its result, as a TPU does, so `start` and `end` are
            its post and join. False for a call that runs beside the lane's work, as on a GPU stream.
        line: The stream or thread that it ran on.
        event_id: Its event in the profile; -1 for a call that `unrecorded` added.
    """

    lane: Array
    step: Array
    op: Array
    start: Array
    end: Array
    blocked: Array
    is_in_order: Array
    line: Array
    event_id: Array


class StretchPieces(NamedTuple):
    """What the lanes spent their time on: the rows of `podlake_stretches`, ordered by lane and start.

    A stretch is an interval of a lane's time, from `start` to `end`. It has one row, or piece, for each `phase` in
    it, and `time` is how much of the stretch that phase takes.
    """

    lane: Array
    stretch_id: Array
    step: Array
    start: Array
    end: Array
    phase: Array
    time: Array


@dataclass(frozen=True)
class Recording:
    """Consecutive steps of a capture, on all its hosts.

    Attributes:
        hosts: The hosts' names.
        wall_clock: When each host's profile began, relative to the first host's; 0 where that is not recorded.
        cuts: The step boundaries, hosts by steps + 1: the start of each step, and then the end of the last.
        world_size: How many ranks a PyTorch job has, recorded or not; 0 for other jobs. Only PyTorch's groups are sure
            to list the lanes' `rank`: XLA's numbers go by a device assignment that is not recorded.
    """

    hosts: list[str]
    wall_clock: Array
    cuts: Array
    lanes: ReplayLanes
    ops: list[CollectiveOp]
    calls: CollectiveCalls
    pieces: StretchPieces
    world_size: int = 0

    @property
    def steps(self) -> int:
        """How many steps there are."""
        return int(self.cuts.shape[1]) - 1

    @cached_property
    def period(self) -> float:
        """The recorded wall time per step."""
        return float(np.mean(self.cuts[:, -1] - self.cuts[:, 0])) / self.steps

    @cached_property
    def host_of_call(self) -> Array:
        """The host of each call."""
        return self.lanes.host.take(self.calls.lane)

    @cached_property
    def is_point_to_point(self) -> Array:
        """For each call, whether it is a send, a receive or a batch of them."""
        return self.of_ops([op.is_point_to_point for op in self.ops], bool)

    @cached_property
    def may_be_split(self) -> Array:
        """For each call, whether it may only send or only receive: an all-to-all of no stated size, as DeepEP's are."""
        return self.of_ops([op.kind == "all-to-all" and not op.payload_bytes for op in self.ops], bool)

    @cached_property
    def is_end_known(self) -> Array:
        """For each call, whether its `end` is when its transfer ended.

        If a lane asked for a result and did not have to wait, the transfer ended at some unknown earlier time.
        """
        known: Array = ~self.calls.is_in_order | (self.calls.blocked > 0)
        return known

    @cached_property
    def turn(self) -> Array:
        """For each call, its turn: one step of one lane, numbered `lane * steps + step`."""
        turn: Array = self.calls.lane * self.steps + self.calls.step
        return turn

    def of_ops(self, values: list[int] | list[bool], dtype: type = np.int64) -> Array:
        """Expand a list with one value per op to an array with one value per call."""
        found: Array = np.array(values, dtype).take(self.calls.op)
        return found

    def is_kind(self, *kinds: str) -> Array:
        """For each call, whether the kind of its op is among `kinds`, such as `send`."""
        return self.of_ops([op.kind in kinds for op in self.ops], bool)

    def by_peers(self, chosen: Array) -> Iterator[tuple[CollectiveOp, Array]]:
        """Split the calls in the mask `chosen` by their ops' kind, groups and pairs. Yields an op and its calls."""
        calls = np.flatnonzero(chosen)
        kind = self.numbered("kind", "replica_groups", "source_target_pairs")[calls]
        order = np.argsort(kind.astype(np.min_scalar_type(kind.max(initial=0))), kind="stable")
        for alike in np.split(calls[order], np.flatnonzero(np.diff(kind[order])) + 1) if len(calls) else ():
            yield self.ops[self.calls.op[alike[0]]], alike

    def numbered(self, *fields: str) -> Array:
        """For each call, an id from 0. Two calls get the same id if their ops are equal in the named `fields`."""
        numbers: dict[tuple[object, ...], int] = {}
        keys = (tuple(getattr(op, name) for name in fields) for op in self.ops)
        return self.of_ops([numbers.setdefault(key, len(numbers)) for key in keys])
