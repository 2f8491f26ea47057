"""What a replay needs of a capture: the steps that all its hosts recorded.

A lane is a device, or a host without one. It works, posts calls, and waits for them. Times are whole nanoseconds
on the clock of the lane's own profile.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from podlake.transforms.numeric.arrays import Array


class Op(NamedTuple):
    """What some calls have in common, as in `collective_times`."""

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
        """Whether it has one peer. An exchange between slices is written as a send, but is a collective."""
        return self.kind in ("send", "recv", "send-recv") and self.network != "between_slices"


class Lanes(NamedTuple):
    """The lanes, ordered by host. `rank` is the number by which groups name a lane, or -1."""

    host: Array
    device: list[str]
    rank: Array


class Calls(NamedTuple):
    """Collectives, sends and receives, ordered by lane and start.

    Attributes:
        blocked: The time before its end in which the lane only waited for it.
        is_in_order: The lane runs its start and its end as ops, so both have a known place in its work.
        line: The stream or thread that it ran on.
        event_id: -1 for a call that is not recorded, but inferred.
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


class Pieces(NamedTuple):
    """The rows of `podlake_stretches`, ordered by lane and start. `time` is the phase's part of the stretch."""

    lane: Array
    stretch_id: Array
    step: Array
    start: Array
    end: Array
    phase: Array
    time: Array


@dataclass(frozen=True)
class Recording:
    """Consecutive steps of a capture.

    Attributes:
        wall_clock: Each host's time 0, from that of the first; 0 where it is not recorded.
        cuts: For each host, the start of each step's period and the end of the last.
        world_size: How many ranks a PyTorch job has, recorded or not; else 0. Only then is it certain that groups name
            the lanes by `rank`: XLA's go by an assignment that is not recorded.
    """

    hosts: list[str]
    wall_clock: Array
    cuts: Array
    lanes: Lanes
    ops: list[Op]
    calls: Calls
    pieces: Pieces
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
        """For each call, whether it has one peer."""
        return self.of_ops([op.is_point_to_point for op in self.ops], bool)

    @cached_property
    def is_end_known(self) -> Array:
        """For each call, whether its transfer ended when it did. An op that found the data there says only "by now"."""
        known: Array = ~self.calls.is_in_order | (self.calls.blocked > 0)
        return known

    @cached_property
    def turn(self) -> Array:
        """For each call, its turn: one step of one lane, numbered `lane * steps + step`."""
        turn: Array = self.calls.lane * self.steps + self.calls.step
        return turn

    def of_ops(self, values: list[int] | list[bool], dtype: type = np.int64) -> Array:
        """For each call, the value of its op."""
        found: Array = np.array(values, dtype).take(self.calls.op)
        return found

    def is_kind(self, *kinds: str) -> Array:
        """For each call, whether it is of one of some kinds."""
        return self.of_ops([op.kind in kinds for op in self.ops], bool)

    def numbered(self, *fields: str) -> Array:
        """For each call, a number that it shares with those whose ops agree in some fields."""
        numbers: dict[tuple[object, ...], int] = {}
        keys = (tuple(getattr(op, name) for name in fields) for op in self.ops)
        return self.of_ops([numbers.setdefault(key, len(numbers)) for key in keys])
