"""Turns Kineto's processes and threads into planes and lines."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from podlake.transforms.decode import limits
from podlake.transforms.decode.chrome.events import ChromeTrace, text_ids
from podlake.transforms.decode.chrome.rows import ABSENT
from podlake.transforms.decode.kineto.spellings import Place
from podlake.transforms.decode.kineto.texts import TextPool
from podlake.transforms.decode.space import INT, TEXT
from podlake.transforms.numeric.arrays import Array, group

HOST, ENVIRONMENT = "/host:CPU", "Task Environment"

_PLANES = {
    Place.THREAD: HOST,
    Place.PROFILER: "Profiler",
    Place.COUNTERS: "Counters",
    Place.UNTIMED: "Untimed",
    Place.OTHER: "Other",
}
_DERIVED_ID = 0xDEADBEEF  # The first of the ids that mark a line as repeating the time of others.
_NUMBER = re.compile(r"\d{1,9}")
_GPU_LABEL = re.compile(r"[A-Za-z]+ (\d{1,9})")

Id = int | str


@dataclass
class TrackPlane:
    """A plane, with the number of the GPU whose work it holds, if any, and the names of its processes."""

    name: str
    gpu: int | None
    processes: set[str]


class TrackLine(NamedTuple):
    """A line, whose fields sort it."""

    plane: int
    is_derived: bool
    id: int
    name: str
    display_name: str
    display_id: int


class TrackNames:
    """What a trace's metadata events say of its processes and threads. Where they differ, the last holds."""

    def __init__(self, trace: ChromeTrace, texts: TextPool) -> None:
        self.stated: dict[str, dict[tuple[Id, Id], Id]] = defaultdict(dict)
        self.labels: dict[Id, set[str]] = defaultdict(set)
        events, args = trace.events, trace.args
        rows = np.flatnonzero((events["phase"] == ord("M")).take(args["owner"]))
        rows = rows[np.isin(args["type"][rows], (INT, TEXT))]
        owners = args["owner"][rows]
        limits.check_counts(lines=len(group(events["pid"][owners], events["tid"][owners])[1]))
        is_text, values = args["type"][rows] == TEXT, args["value"][rows]
        spelt = texts.strings(np.where(is_text, values, 0))
        pids, tids = (ids(events[name][owners], texts) for name in ("pid", "tid"))
        for row, what in enumerate(texts.strings(events["name"][owners])):
            thread = tids[row] if what.startswith("thread") else ""
            self.stated[what][pids[row], thread] = spelt[row] if is_text[row] else int(values[row])
            if what == "process_labels":
                self.labels[pids[row]].add(spelt[row])

    def of_process(self, pid: Id) -> str:
        """A process's name, or ""."""
        return str(self.stated["process_name"].get((pid, ""), ""))

    def of_thread(self, pid: Id, tid: Id) -> str:
        """A thread's name, or ""."""
        return str(self.stated["thread_name"].get((pid, tid), "")).strip()

    def position(self, pid: Id, tid: Id) -> int:
        """Where a viewer should put a thread, or 0."""
        stated = self.stated["thread_sort_index"].get((pid, tid))
        return stated if isinstance(stated, int) else 0

    def gpu(self, pid: Id) -> int:
        """The number of the GPU that a process stands for: by its label, or else by its id."""
        labelled = [int(found[1]) for label in self.labels.get(pid, ()) if (found := _GPU_LABEL.fullmatch(label))]
        return min(labelled) if labelled else _number(pid) % 10**9


def ids(values: Array, texts: TextPool) -> list[Id]:
    """Some process or thread ids, each a number or a text; "" where there is none."""
    spelt: list[Id] = ["" if value == ABSENT else value for value in values.tolist()]
    rows, codes = text_ids(values)
    for row, text in zip(rows.tolist(), texts.strings(codes), strict=True):
        spelt[row] = text
    return spelt


def lay_out(
    place: Array, pid: Array, tid: Array, names: TrackNames, texts: TextPool, family: str
) -> tuple[list[TrackPlane], list[TrackLine], Array]:
    """The planes and lines for some events, and each event's line. The last plane is for the environment."""
    track, first = group(place, pid, tid)
    limits.check_counts(lines=len(first))
    tracks = list(zip(map(Place, place[first].tolist()), ids(pid[first], texts), ids(tid[first], texts), strict=True))
    # In a container the process can have the id of a GPU, so an id alone proves nothing.
    hosts = {pid for place, pid, _ in tracks if place == Place.THREAD}
    hosts |= {pid for pid, labels in names.labels.items() if "CPU" in labels}
    devices = {pid for place, pid, _ in tracks if place == Place.STREAM} | names.labels.keys()
    for index, (where, process, thread) in enumerate(tracks):
        if where == Place.BY_PROCESS:
            is_host = process in hosts or (isinstance(process, int) and process >= 0 and process not in devices)
            tracks[index] = Place.THREAD if is_host else Place.OTHER, process, thread

    keys = {each: _plane_key(each[0], each[1], names) for each in tracks}
    ordered = sorted({(Place.THREAD, 0, ""), *keys.values()})
    limits.check_counts(planes=len(ordered) + 1)
    planes = [_plane(where, number, family) for where, number, _ in ordered]
    position = {key: index for index, key in enumerate(ordered)}
    lines = {each: _line(position[key], *each, names) for each, key in keys.items()}
    for (_, process, _), line in lines.items():
        planes[line.plane].processes.update(filter(None, [names.of_process(process)]))
    rank = {each: index for index, each in enumerate(sorted(lines, key=lines.__getitem__))}
    line_of_track = np.array([rank[each] for each in tracks], np.int32)
    return [*planes, TrackPlane(ENVIRONMENT, None, set())], [lines[each] for each in rank], line_of_track.take(track)


def _plane_key(place: Place, pid: Id, names: TrackNames) -> tuple[Place, int, str]:
    """What tells a track's plane from the others, and sorts it. Each process that stands for a GPU has its own."""
    if place in _PLANES:
        return place, 0, ""
    return place if place in (Place.SYNC, Place.UNREAD) else Place.STREAM, names.gpu(pid), str(pid)


def _plane(place: Place, gpu: int, family: str) -> TrackPlane:
    if place in (Place.STREAM, Place.UNREAD):
        return TrackPlane(f"/device:{family}:{gpu}", gpu if place == Place.STREAM else None, set())
    return TrackPlane(f"{family} {gpu} Sync" if place == Place.SYNC else _PLANES[place], None, set())


def _line(plane: int, place: Place, pid: Id, tid: Id, names: TrackNames) -> TrackLine:
    """The line of one track."""
    stated, number, position = names.of_thread(pid, tid), _number(tid), names.position(pid, tid)
    if place == Place.STREAM:
        return TrackLine(plane, False, number, f"Stream #{number}", stated, position)
    if place == Place.ANNOTATIONS:
        return TrackLine(plane, True, _DERIVED_ID, f"Annotations of Stream #{number}", "", position)
    name = stated or (tid if isinstance(tid, str) else f"{'stream' if place == Place.SYNC else 'thread'} {tid}")
    return TrackLine(plane, False, number, name, "" if place in (Place.THREAD, Place.SYNC) else str(pid), position)


def _number(id: Id) -> int:
    """An id's number, which 2021's traces wrap in text such as `stream 7`; 0 if it has none."""
    if isinstance(id, int):
        return id
    return int(found[0]) if (found := _NUMBER.search(id)) else 0
