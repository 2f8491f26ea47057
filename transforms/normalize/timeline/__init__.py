"""`Timeline`: a file's events on one clock, sorted and nested.

layout         what each plane and line is
stats          typed access to stats by name
name_lists     matches names against the vocabulary
impossible     finds events whose times cannot be true; `aside` moves them out of the way
device_clock   a TPU's own clock
durations      total, self and busy time of sets of events
waits          when a thread begins to wait for a call that stays open
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pyarrow as pa

from podlake.transforms.decode import Space
from podlake.transforms.normalize.timeline.aside import follow_order, set_aside, with_clock_of
from podlake.transforms.normalize.timeline.device_clock import Times, split_off
from podlake.transforms.normalize.timeline.impossible import LIMIT_PS, Window, find_impossible, problems_of
from podlake.transforms.normalize.timeline.layout import Plane, Role, Side, read_planes
from podlake.transforms.normalize.timeline.name_lists import NameList, fitting, listed_if_few
from podlake.transforms.normalize.timeline.stats import Sparse, Stats, Value
from podlake.transforms.numeric import trees
from podlake.transforms.numeric.arrays import Array, extremes, group, merge_ranges, rows_of, to_numpy
from podlake.transforms.numeric.search import last_at_most, rows_with
from podlake.transforms.vocabulary import pytorch
from podlake.transforms.vocabulary.names import Names
from podlake.transforms.vocabulary.recorders import Recorder, recorder_of

_DAY_PS = 86400 * 10**12
_EPOCH_NS = LIMIT_PS // 1000  # A line whose clock is past this counts from 1970, not from the profile's start.


class Timeline:
    """A profile's events as columns, ordered by plane, line and start. An event's position is its `event_id`.

    `start` and `end` are for analysis: an aggregate event starts at 0 and an impossible one lasts no time. Impossible
    events are moved to a last plane, except launches whose start is valid. PyTorch's Python calls are renamed to the
    spelling that the vocabulary knows; `recorded_name_codes` gives the original names.
    """

    texts: pa.Array
    start: Array
    end: Array
    line_ends: Array
    recorder: Recorder

    def __init__(self, space: Space) -> None:
        self.problems = list(space.problems)
        self.errors, self.warnings, self.hostnames = space.errors, space.warnings, space.hostnames
        self.kinds, self.blobs, self._last_plane = space.kinds, space.blobs, len(space.planes) - 1
        self._named: dict[str, Array] = {}
        self._host_masks: dict[str, Array] = {}
        self._lay_out(space)
        space, is_instant, sound = self._without_impossible(space)
        self._kind_names = self._recorded_names = to_numpy(self.kinds["name"])
        if self.recorder.python_category:
            self._respell_calls(self.recorder.python_category)

        self.kind, position, duration, self.is_aggregate = map(to_numpy, space.events.columns)
        stats = space.event_stats
        if (order := trees.line_order(self.start, duration, self.line_ends)) is not None:
            self.kind, self.start, duration = self.kind[order], self.start[order], duration[order]
            self.is_aggregate, position = self.is_aggregate[order], position[order]
            stats = follow_order(stats, order)
            is_instant = None if is_instant is None else is_instant[order]
        times = Times(self.start, duration, self.is_aggregate)
        self.device_clock, stats = split_off(stats, space.texts, self.side("tpu"), times)
        self.stats = Stats(space, stats, hidden=sound)
        self.sound = slice(0, sound)  # The events that are not set aside.
        self.end = self.start + (duration if is_instant is None else np.where(is_instant, 0, duration))
        self._odd_durations: Array | None = None
        if is_instant is not None:
            self._odd_durations = np.minimum(duration, self.end - self.start)
            self._odd_durations[sound:] = duration[sound:]
        aggregates = np.flatnonzero(self.is_aggregate)
        self.occurrences = Sparse(aggregates, position[aggregates])

        self.apart = self._apart()
        self.parent = trees.enclosing(self.end, self.apart, self.line_ends)
        self.depth, self.self_ps = trees.depth_and_self(self.start, self.end, self.apart, self.parent)

    def __len__(self) -> int:
        return len(self.kind)

    @property
    def span_ps(self) -> int:
        """The length of the recording: to its stated stop, or else to the end of its last event."""
        return self._stated_span_ps() or int(self.end[self.sound].max(initial=0))

    def job_facts(self) -> dict[str, Value]:
        """What the file states about its job, such as `rank` and `world_size`; empty if its recorder states nothing."""
        return dict(self._job_facts)

    @cached_property
    def _job_facts(self) -> dict[str, Value]:
        return self.plane_stats.of(self._last_plane) if self.recorder.has_job_facts else {}

    @property
    def open_calls(self) -> Array:
        """The calls that last until their result is awaited while their thread goes on, such as PyTorch's receives."""
        return self.named(self.recorder.open_calls) if self.recorder.open_calls else np.empty(0, np.int64)

    def duration(self, events: Array | slice) -> Array:
        """Each event's duration as recorded, or 0 for a launch whose recorded duration is impossible."""
        return self.end[events] - self.start[events] if self._odd_durations is None else self._odd_durations[events]

    def text(self, code: int) -> str:
        """The text at one position."""
        return str(self.texts[int(code)].as_py())

    def strings(self, codes: Array) -> list[str]:
        """The texts at some positions."""
        if self._listed_texts is None:
            return list(self.texts.take(codes).to_pylist())
        return list(map(self._listed_texts.__getitem__, codes.tolist()))

    def name_codes(self, events: Array | slice) -> Array:
        """The text position of each event's name."""
        return self._kind_names.take(self.kind[events])

    def recorded_name_codes(self, events: Array | slice) -> Array:
        """The text position of each event's name as recorded."""
        return self._recorded_names.take(self.kind[events])

    def line_of(self, events: Array) -> Array:
        """The position in `lines` of each event's line."""
        return last_at_most(self.line_ends, events) + 1

    def side(self, side: Side) -> list[Plane]:
        """The planes of one side, such as the host's or the GPUs'."""
        return [plane for plane in self.planes if plane.side == side]

    def on(self, role: Role, planes: Iterable[Plane] | None = None) -> Array:
        """The events on lines of a role."""
        lines = self.lines if planes is None else [line for plane in planes for line in plane.lines]
        return rows_of(line.events for line in lines if line.role == role)

    def has(self, role: Role) -> bool:
        """Whether any line of a role has events."""
        return any(line.role == role and line.events.start < line.events.stop for line in self.lines)

    def is_on(self, role: Role, events: Array) -> Array:
        """Whether each event is on a line of a role."""
        return np.array([line.role == role for line in self.lines], bool)[self.line_of(events)]

    def timed(self, events: Array) -> Array:
        """Drop the aggregate events, which have no start, from `events`."""
        return events[~self.is_aggregate[events]] if len(self.occurrences.owners) else events

    def by_start(self, events: Array) -> Array:
        """Some events in order of start."""
        return events[np.argsort(self.start[events], kind="stable")]

    def outermost(self, events: Array) -> Array:
        """Keep those of `events` that are not nested in another of them."""
        found: Array = events[trees.nearest_above(self.parent, events) == trees.NONE] if len(events) else events
        return found

    def extents(self, events: Array, groups: Array, count: int) -> tuple[Array, Array]:
        """The first start and last end of each group of events. A group without any ends before it starts."""
        return extremes(groups, self.start[events], count)[0], extremes(groups, self.end[events], count)[1]

    def matches(self, codes: Array, names: Names) -> Array:
        """Whether the text at each of `codes` fits the pattern `names`. Each distinct text is searched once."""
        if not len(codes):
            return np.zeros(0, bool)
        which, first = group(codes)
        return fitting(self.texts.take(codes[first]), names).take(which)

    def host_kinds(self, names: Names) -> Array:
        """A mask over all kinds, true for the host's kinds whose name fits the pattern."""
        if names not in self._host_masks:
            kinds, which, texts = self._host_kinds
            self._host_masks[names] = mask = np.zeros(len(self.kinds), bool)
            mask[kinds] = texts.fitting(names).take(which)
        return self._host_masks[names].copy()

    def in_category(self, categories: Names) -> Array:
        """A mask of the kinds that PyTorch's profiler puts in one of some categories."""
        which, texts = self._categories
        return texts.fitting(categories).take(which)

    def of_kinds(self, mask: Array) -> Array:
        """The events on host threads whose kinds are in a mask."""
        if not mask.any():
            return np.empty(0, np.int64)
        return rows_with(self.kind, mask, self.threads)

    def named(self, names: Names) -> Array:
        """The events on host threads whose name fits the pattern, without aggregates."""
        if names not in self._named:
            self._named[names] = self.timed(self.of_kinds(self.host_kinds(names)))
        return self._named[names]

    def host_stat(self, stat: Sparse) -> Sparse:
        """The part of a stat that is on host threads, aggregates left out."""
        return stat.where(self.is_on("thread", stat.owners) & ~self.is_aggregate[stat.owners])

    def _respell_calls(self, category: Names) -> None:
        """Give PyTorch's Python calls the names that the vocabulary knows them by."""
        if len(kinds := np.flatnonzero(self.in_category(category))):
            spelt = pytorch.as_calls(self.texts.take(self._recorded_names[kinds])).dictionary_encode()
            self._kind_names = self._recorded_names.copy()
            self._kind_names[kinds] = len(self.texts) + to_numpy(spelt.indices)
            self.texts = pa.concat_arrays([self.texts, spelt.dictionary])
            self._listed_texts = listed_if_few(self.texts)

    @cached_property
    def _host_kinds(self) -> tuple[Array, Array, NameList]:
        """Index the host's names.

        Returns the host's kinds, each one's position in a list of distinct names, and that list.
        """
        is_host = np.array([plane.side == "host" for plane in self.planes], bool)
        kinds = np.flatnonzero(is_host[to_numpy(self.kinds["plane"])])
        codes, which = np.unique(self._kind_names[kinds], return_inverse=True)
        return kinds, which, NameList(self.texts.take(codes))

    @cached_property
    def _categories(self) -> tuple[Array, NameList]:
        """Each kind's position in a list of the distinct categories, and that list."""
        codes = self.kind_stats.texts("category").dense(slice(0, len(self.kinds)), 0)
        which, first = group(codes)
        return which, NameList(self.texts.take(codes[first]))

    @cached_property
    def threads(self) -> list[slice]:
        """The ranges of events that are on host threads."""
        return merge_ranges(line.events for line in self.lines if line.role == "thread")

    def _clock(self, stamps: Array) -> tuple[int | None, Array]:
        """The wall-clock time of picosecond 0, and each line's origin in picoseconds."""
        stated = self.plane_stats.integers("profile_start_time").values
        zero = int(stated[0]) if len(stated) and stated[0] > 0 else None
        absolute = stamps > _EPOCH_NS
        if absolute.any():
            earliest = int(stamps[absolute].min())
            if zero is None or abs(earliest - zero) > _EPOCH_NS // 2:
                zero = earliest
            stamps = np.where(absolute, stamps - zero, stamps)
        return zero, np.clip(stamps, -_EPOCH_NS, _EPOCH_NS) * 1000

    def _lay_out(self, space: Space) -> None:
        """Take a space's planes and lines, and put its events on one clock."""
        self.texts, self.recorded_planes, self.recorded_lines = space.texts, space.planes, space.lines
        self._listed_texts = listed_if_few(self.texts)
        self.planes = read_planes(space)
        self.lines = [line for plane in self.planes for line in plane.lines]
        self.line_ends = np.array([line.events.stop for line in self.lines], np.int64)
        self.kind_stats, self.plane_stats = Stats(space, space.kind_stats), Stats(space, space.plane_stats)
        self.recorder = recorder_of(self.strings(self.plane_stats.texts("framework").values))
        self.start_time_ns, origins = self._clock(to_numpy(space.lines["timestamp_ns"]))
        self.start = np.clip(to_numpy(space.events["position"]), -LIMIT_PS, LIMIT_PS)
        for line, origin in zip(self.lines, origins.tolist(), strict=True):
            self.start[line.events] += origin
        self.start[to_numpy(space.events["is_aggregate"])] = 0
        np.clip(self.start, -LIMIT_PS, LIMIT_PS, out=self.start)

    def _stated_span_ps(self) -> int | None:
        stop = self.plane_stats.integers("profile_stop_time").values
        if len(stop) and self.start_time_ns and 0 < int(stop[0]) - self.start_time_ns < _EPOCH_NS:
            return (int(stop[0]) - self.start_time_ns) * 1000
        return None

    def _stated_windows(self, duration: Array) -> list[Window]:
        """When the recorder says that it ran. PyTorch's says so with an event of its own."""
        if not self.recorder.window_plane:
            return [Window(0, span)] if (span := self._stated_span_ps()) else []
        own = rows_of(plane.events for plane in self.planes if plane.name == self.recorder.window_plane)
        own = own[(duration[own] > 0) & (duration[own] < _DAY_PS)]
        longest = own[np.argsort(duration[own])[-1:]]
        return [Window(int(self.start[each]), int(self.start[each] + duration[each])) for each in longest]

    def _without_impossible(self, space: Space) -> tuple[Space, Array | None, int]:
        """Report the impossible events and set them aside.

        Returns the rearranged space, a mask of the impossible events (None if there are none), and the number of events
        that stay on their own planes.
        """
        kind, _, duration, is_aggregate = map(to_numpy, space.events.columns)
        times = Times(self.start, duration, is_aggregate)
        found = find_impossible(times, self.lines, self._stated_windows(duration))
        if not len(events := np.union1d(*found)):
            return space, None, len(kind)
        self.problems += problems_of(found, times, lambda event: self.text(self.kinds["name"][kind[event]].as_py()))
        is_instant = np.zeros(len(kind), bool)
        is_instant[events] = True
        # A launch with a true start stays, since it ties its kernel to an op and a step.
        is_launch = Stats(space, space.event_stats).integers("correlation_id").has(found.durations)
        aside = np.setdiff1d(events, found.durations[is_launch & self.is_on("thread", found.durations)])
        if self.recorder.window_plane:
            end = self.start + np.where(is_instant, 0, duration)
            counted = np.setdiff1d(rows_of(plane.events for plane in self.planes if plane.name != "Untimed"), aside)
            own = np.intersect1d(counted, rows_of(plane.events for plane in self.planes if plane.side != "other"))
            if len(own):
                space = with_clock_of(space, int(self.start[counted].min()), int(end[own].max()))
        if len(aside):
            space = set_aside(space, aside)
        self._lay_out(space)
        return space, np.append(np.delete(is_instant, aside), is_instant[aside]), len(kind) - len(aside)

    def _apart(self) -> Array:
        """A mask of the events that take no part in nesting: aggregates, asynchronous events, open calls and GPU
        kernels.
        """
        apart = self.is_aggregate.copy()
        asynchronous = self.stats.integers("_a")
        apart[asynchronous.owners[asynchronous.values != 0]] = True
        for line in self.lines:
            if line.role == "stream":
                apart[line.events] = True
        apart[self.open_calls] = True
        return apart
