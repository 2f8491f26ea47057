"""Sorts the PyTorch traces of one folder into captures. PyTorch writes all of a job's spans side by side."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime

import pyarrow as pa

_SKEW_NS = 10 * 10**9  # Different ranks whose recordings are this close belong together.


@dataclass
class _Span:
    """Some traces that were recorded together."""

    rows: list[int]
    hosts: set[str]
    ranks: set[int]
    start: int
    stop: int

    def add(self, other: _Span) -> None:
        """Take in the traces of a span that starts no earlier."""
        self.rows += other.rows
        self.hosts |= other.hosts
        self.ranks |= other.ranks
        self.stop = max(self.stop, other.stop)


def span_folders(profiles: pa.Table) -> list[str]:
    """Each profile's folder; or, for a trace in a folder of several spans, the time at which its span began."""
    folders: list[str] = profiles["folder"].to_pylist()
    names = ("profiler", "run_id", "host", "rank", "start_time_ns", "span_ps")
    traces = defaultdict(list)
    columns = (profiles[name].to_pylist() for name in names)
    for row, (profiler, run_id, host, rank, start, length) in enumerate(zip(*columns, strict=True)):
        if profiler == "pytorch" and start is not None:
            ranks = set() if rank is None else {rank}
            traces[run_id, folders[row]].append(_Span([row], {host}, ranks, start, start + length // 1000))
    for each in traces.values():
        if len(spans := _spans(each)) > 1:
            for span in spans:
                began = datetime.fromtimestamp(span.start // 10**9, UTC)
                for row in span.rows:
                    folders[row] = f"{began:%Y_%m_%d_%H_%M_%S}.{span.start // 10**6 % 1000:03}"
    return folders


def _spans(traces: list[_Span]) -> list[_Span]:
    """Join the traces that overlap, and then those of different ranks that only their machines' clocks set apart."""
    has_each_rank_once = len(set().union(*(trace.ranks for trace in traces))) == len(traces)
    spans = sorted(traces, key=lambda trace: (trace.start, sorted(trace.hosts)))
    for by_rank in (False, True):
        joined = spans[:1]
        for span in spans[1:]:
            last, gap = joined[-1], span.start - joined[-1].stop
            is_near = last.ranks and span.ranks and (gap < _SKEW_NS or has_each_rank_once) if by_rank else gap < 0
            if is_near and last.hosts.isdisjoint(span.hosts) and last.ranks.isdisjoint(span.ranks):
                last.add(span)
            else:
                joined.append(span)
        spans = joined
    return spans
