"""Names the captures and hosts of PyTorch's traces, by how they lie in their run's folders."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime

import pyarrow as pa

from podlake.lake.log.identity import UNNAMED
from podlake.lake.log.spans import SECOND, RankTrace, Span, find_spans, traces_of

_STEP = re.compile(r"(?i)[-_.](?:step|iter|iteration)[-_]?\d+(?![^-_.])")


def name_traces(profiles: pa.Table) -> tuple[dict[int, str], list[str]]:
    """The capture of each row that its folder does not settle, and the host of every row.

    Those are the traces in a folder with several spans, and all the files of a run that lies in several folders.
    """
    names = ("run_id", "folder_id", "folder", "host")
    run_ids, folder_ids, folders, hosts = (profiles[name].to_pylist() for name in names)
    places = defaultdict(list)
    for trace in traces_of(profiles):
        run_id = run_ids[trace.row]
        places[run_id, folders[trace.row] if run_id == trace.folder_id else None].append(trace)
    paths: dict[str, dict[int, list[str]]] = defaultdict(dict)
    if rows := [row for row, run_id in enumerate(run_ids) if run_id != folder_ids[row]]:
        own = profiles.select(["folder_uri", "top_uri"]).take(rows)
        for row, uri, top in zip(rows, *(column.to_pylist() for column in own.columns), strict=True):
            paths[run_ids[row]][row] = uri.split("/")[top.count("/") :]

    captures: dict[int, str] = {}
    for (run_id, folder), traces in places.items():
        spans = find_spans(traces) if len(traces) > 1 else []
        if folder is None:
            captures |= _name_joined(spans, paths[run_id], hosts)
        elif len(spans) > 1:
            captures |= _by_row(spans, _by_start(spans))
    for row in [row for row, host in enumerate(hosts) if host == UNNAMED]:
        rank, recorded = (profiles[name][row].as_py() for name in ("rank", "recorded_host"))
        hosts[row] = (recorded or "host") if rank is None else f"rank{rank}"
    for traces in places.values():
        _drop_steps([trace.row for trace in traces], captures, hosts)
    return captures, hosts


def _drop_steps(rows: list[int], captures: Mapping[int, str], hosts: list[str]) -> None:
    """Take the step out of hosts such as `worker7_step_12`, unless two of one capture would then share a name."""
    bare = {row: _STEP.sub("", hosts[row]) or hosts[row] for row in rows}
    if len({(captures.get(row), host) for row, host in bare.items()}) == len(rows):
        for row, host in bare.items():
            hosts[row] = host


def _name_joined(spans: list[Span], paths: Mapping[int, list[str]], hosts: list[str]) -> dict[int, str]:
    """The capture of each row of a joined run. It also changes the `hosts` that their files' names do not tell apart.

    A level of folders that differs within a span names hosts. One that differs only between spans names captures.

    Args:
        paths: The folders of each row, from the run's own down.
    """
    depth = max(map(len, paths.values()))

    def varies(level: int, rows: Sequence[int]) -> bool:
        return len({paths[row][level] if level < len(paths[row]) else "" for row in rows}) > 1

    members = [[trace.row for trace in span.traces] for span in spans]
    of_hosts = [level for level in range(depth) if any(varies(level, rows) for rows in members)]
    of_captures = [level for level in range(depth) if level not in of_hosts and varies(level, list(paths))]

    def part(row: int, levels: list[int]) -> str:
        return "/".join(paths[row][level] for level in levels if level < len(paths[row]))

    names = [part(rows[0], of_captures) or paths[rows[0]][0] for rows in members]
    captures = _by_row(spans, names if len(set(names)) == len(names) else _by_start(spans))
    captures |= {row: part(row, of_captures) or paths[row][0] for row in paths if row not in captures}

    traces = [trace for span in spans for trace in span.traces]
    counts = Counter((captures[row], hosts[row]) for row in paths)
    shared = {host for (_, host), count in counts.items() if count > 1}
    for row in paths:
        if (hosts[row] in shared or hosts[row] == UNNAMED) and (place := part(row, of_hosts)):
            hosts[row] = place if hosts[row] == UNNAMED else f"{place}/{hosts[row]}"
    if _have_changing_names(traces, hosts):
        for trace in traces:
            hosts[trace.row] = hosts[trace.row] if trace.rank is None and len(traces) > len(spans) else _ranked(trace)
    return captures


def _ranked(trace: RankTrace) -> str:
    return f"rank{trace.rank or 0}"


def _have_changing_names(traces: list[RankTrace], hosts: list[str]) -> bool:
    """Whether one process bears several names, as when a file's name holds the step or the time."""
    named = {(trace.world_size, trace.rank, trace.process_id, hosts[trace.row]) for trace in traces}
    return len({each[:3] for each in named}) < len(named)


def _by_row(spans: list[Span], names: Sequence[str] | Iterator[str]) -> dict[int, str]:
    return {trace.row: name for span, name in zip(spans, names, strict=True) for trace in span.traces}


def _by_start(spans: list[Span]) -> Iterator[str]:
    """A name for each span: its start in UTC, or without a clock its first step or host."""
    seen: Counter[str] = Counter()
    for span in spans:
        if span.start is not None:
            began = datetime.fromtimestamp(span.start // SECOND, UTC)
            name = f"{began:%Y_%m_%d_%H_%M_%S}.{span.start // 10**6 % 1000:03}"
        else:
            name = f"step_{span.steps[0]:09}" if span.steps else span.traces[0].host
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name} ({seen[name]})"
