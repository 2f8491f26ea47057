"""Which profiles were recorded together. This is never stored, since a late host can change it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime

import pyarrow as pa

# Without a wall clock, hosts that name their folders this far apart, beyond the recording's length, still join.
_STAMP_SLACK_S = 10.0
# A folder can join only one of the captures just before it, which keeps long runs linear.
_LOOK_BACK = 16
_STAMP = re.compile(r"(\d{4})[-_]?(\d\d)[-_]?(\d\d)[-_T]?(\d\d)[-_:]?(\d\d)[-_:]?(\d\d)")


@dataclass
class _Group:
    """The profiles of one folder, and then of the folders that join it. Times are in seconds."""

    name: str
    hosts: set[str] = field(default_factory=set)
    start: float = float("inf")
    stop: float = float("-inf")
    length: float = 0.0

    def __post_init__(self) -> None:
        self.stamp = _time_in_name(self.name)

    def overlaps(self, other: _Group) -> bool:
        """Whether two groups were recorded together: by other hosts, at one time, in folders named by a time."""
        if self.stamp is None or other.stamp is None or not self.hosts.isdisjoint(other.hosts):
            return False
        # A group without a wall clock stops before it starts. Then only the folders' names can tell.
        if self.start <= self.stop and other.start <= other.stop:
            return self.start <= other.stop and other.start <= self.stop
        return abs(self.stamp - other.stamp) <= max(self.length, other.length) + _STAMP_SLACK_S

    def add(self, hosts: set[str], start: float, stop: float, length: float) -> None:
        """Take in more hosts, and widen the times to cover theirs."""
        self.hosts |= hosts
        self.start, self.stop = min(self.start, start), max(self.stop, stop)
        self.length = max(self.length, length)


def _time_in_name(folder: str) -> float | None:
    """The time that a folder's name starts with, in seconds from the Unix epoch; None if it has none."""
    if found := _STAMP.match(folder):
        year, month, day, hour, minute, second = map(int, found.groups())
        try:
            return datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp()
        except ValueError:
            return None
    return None


def name_captures(profiles: pa.Table, settled: Mapping[int, str]) -> list[str]:
    """For each profile, the name of the earliest folder of its capture, unless its row has a `settled` capture."""
    columns = [profiles[name].to_pylist() for name in ("run_id", "folder", "host", "start_time_ns", "span_ps")]
    runs: dict[str, dict[str, _Group]] = defaultdict(dict)
    for row, (run_id, folder, host, start_ns, span_ps) in enumerate(zip(*columns, strict=True)):
        if row in settled:
            continue
        group = runs[run_id].get(folder) or runs[run_id].setdefault(folder, _Group(folder))
        length = (span_ps or 0) / 1e12
        if start_ns is None:
            group.add({host}, group.start, group.stop, length)
        else:
            group.add({host}, start_ns / 1e9, start_ns / 1e9 + length, length)

    names = {}
    for run_id, folders in runs.items():
        captures: list[_Group] = []
        for folder, group in sorted(folders.items()):
            capture = next((c for c in reversed(captures[-_LOOK_BACK:]) if c.overlaps(group)), None)
            if capture is None:
                captures.append(capture := group)
            else:
                capture.add(group.hosts, group.start, group.stop, group.length)
            names[run_id, folder] = capture.name
    return [settled.get(row) or names[key] for row, key in enumerate(zip(columns[0], columns[1], strict=True))]
