"""Sorts PyTorch's traces into spans: the traces that a job's ranks recorded together."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

SECOND = 10**9
SKEW_NS = 10 * SECOND  # Different ranks whose recordings are this close belong together.
BAD_CLOCK_NS = 300 * SECOND  # So do those this close, if no other trace could take the place of either.
_WRONG_CLOCK_NS = 6 * 3600 * SECOND  # And those this close, if they are also about as long.
_LIKE_LENGTH = 0.75
# A trace can join only one of the spans just before it, or the last with its steps, which keeps long runs linear.
_LOOK_BACK = 16
_FACTS = ("folder_id", "host", "rank", "world_size", "process_id", "first_step", "last_step", "start_time_ns")


class RankTrace(NamedTuple):
    """What a trace says of itself; None where it does not. `row` is its position, and times are in nanoseconds."""

    row: int
    folder_id: str
    host: str
    rank: int | None
    world_size: int | None
    process_id: int | None
    first_step: int | None
    last_step: int | None
    start: int | None
    length: int


def traces_of(profiles: pa.Table) -> list[RankTrace]:
    """PyTorch's traces among some profiles that have their `folder_id`."""
    rows = pc.indices_nonzero(pc.equal(profiles["profiler"], "pytorch").combine_chunks())
    own = profiles.select([*_FACTS, "span_ps"]).take(rows)
    columns = (rows, *(own[name] for name in _FACTS), pc.divide(own["span_ps"].fill_null(0), 1000))
    return list(map(RankTrace._make, zip(*(column.to_pylist() for column in columns), strict=True)))


@dataclass(slots=True)
class Span:
    """Some traces that were recorded together. `start` is None without a wall clock, and `steps` without numbers."""

    traces: list[RankTrace]
    members: set[int | tuple[str, str]]  # The ranks, and each host with its folder. None can occur twice.
    world_size: int | None
    steps: tuple[int, int] | None
    start: int | None
    stop: int

    @classmethod
    def of(cls, trace: RankTrace) -> Span:
        """The span of one trace."""
        members: set[int | tuple[str, str]] = {(trace.folder_id, trace.host)}
        if trace.rank is not None:
            members.add(trace.rank)
        steps = None if trace.first_step is None or trace.last_step is None else (trace.first_step, trace.last_step)
        return cls([trace], members, trace.world_size, steps, trace.start, (trace.start or 0) + trace.length)

    def add(self, other: Span) -> None:
        """Take in the traces of a span that starts no earlier."""
        self.traces += other.traces
        self.members |= other.members
        self.world_size, self.steps = self.world_size or other.world_size, self.steps or other.steps
        self.start, self.stop = self.start or other.start, max(self.stop, other.stop)

    def fits(self, other: Span) -> bool:
        """Whether two spans can be one, time aside: other ranks of a job of the same size, at mostly the same steps."""
        if self.world_size and other.world_size and self.world_size != other.world_size:
            return False
        if self.steps and other.steps and self.steps != other.steps:
            (first, last), (other_first, other_last) = self.steps, other.steps
            shared = min(last, other_last) - max(first, other_first) + 1
            if 2 * shared < min(last - first, other_last - other_first) + 1:
                return False
        return self.members.isdisjoint(other.members)

    def gap_to(self, later: Span) -> int:
        """The time from this span's end to a later one's start. It is negative if they overlap, or lack a clock."""
        return -1 if self.start is None or later.start is None else later.start - self.stop


def have_like_lengths(traces: Iterable[RankTrace]) -> bool:
    """Whether some recordings are about as long, as those of ranks that wait for each other are."""
    lengths = [trace.length for trace in traces]
    return min(lengths) >= _LIKE_LENGTH * max(lengths)


def find_spans(traces: Sequence[RankTrace], most_gap_ns: int = _WRONG_CLOCK_NS) -> list[Span]:
    """Join the traces that overlap, and then those of different ranks that only their machines' clocks set apart."""
    ordered = sorted(traces, key=lambda trace: (trace.start or 0, trace.host, trace.folder_id))
    spans = _joined(map(Span.of, ordered), None, 0)
    if len(spans) == 1:
        return spans
    counts = Counter((trace.world_size, trace.rank, trace.first_step) for trace in traces)
    repeated = {trace.row for trace in traces if counts[trace.world_size, trace.rank, trace.first_step] > 1}
    return _joined(spans, repeated, most_gap_ns)


def _joined(spans: Iterable[Span], repeated: set[int] | None, most_gap_ns: int) -> list[Span]:
    """Add each span to the latest earlier one that it fits and overlaps.

    With `repeated`, the rows of traces whose rank has recorded the same steps again, a gap is allowed.
    """
    joined: list[Span] = []
    by_steps: dict[object, Span] = {}
    for span in spans:
        same = by_steps.get(key := (span.world_size, span.steps))
        for earlier in (*([same] if same and span.steps else ()), *joined[: -_LOOK_BACK - 1 : -1]):
            gap = earlier.gap_to(span)
            if gap < most_gap_ns and earlier.fits(span) and (gap < 0 or _is_skew(gap, earlier, span, repeated)):
                earlier.add(span)
                break
        else:
            joined.append(span)
            by_steps[key] = span
    return joined


def _is_skew(gap: int, one: Span, other: Span, repeated: set[int] | None) -> bool:
    """Whether the gap between two spans that fit is best put down to their machines' clocks."""
    if repeated is None or not (one.world_size and other.world_size):
        return False
    if gap < SKEW_NS:
        return True
    both = one.traces + other.traces
    return repeated.isdisjoint(trace.row for trace in both) and (gap < BAD_CLOCK_NS or have_like_lengths(both))
