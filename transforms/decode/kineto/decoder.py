"""Turns a trace of PyTorch's profiler into a `Space`. `docs/inputs.md` describes the result."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np
import pyarrow as pa

from podlake.transforms.decode import limits
from podlake.transforms.decode.chrome.events import ChromeTrace, text_ids
from podlake.transforms.decode.chrome.rows import ABSENT, LEAST
from podlake.transforms.decode.kineto import facts, flows, integers, merged, spellings
from podlake.transforms.decode.kineto.clock import read_clock, wall_time_ns
from podlake.transforms.decode.kineto.devices import place_devices
from podlake.transforms.decode.kineto.reader import Member, read_kineto
from podlake.transforms.decode.kineto.spellings import Place
from podlake.transforms.decode.kineto.texts import TextPool
from podlake.transforms.decode.kineto.tracks import TrackLine, TrackNames, lay_out
from podlake.transforms.decode.problems import Problem
from podlake.transforms.decode.space import INT, TEXT, Space, table
from podlake.transforms.numeric import trees
from podlake.transforms.numeric.arrays import Array, group, joined
from podlake.transforms.numeric.jit import kernel
from podlake.transforms.vocabulary import accelerators

_COMPLETE, _METADATA, _COUNTER, _FLOW_OUT, _FLOW_IN = b"XMCsf"
_IS_INSTANT, _IS_FLOW = (np.isin(np.arange(256), list(phases)) for phases in (b"iI", b"stf"))
_LONGEST_PS = 86400 * 10**12
_OWN_IDS = 2**48  # The correlation ids that the decoder makes up start here, beyond any recorded ones.
_OWN = (
    *(spellings.UNKNOWN, spellings.INSTANT, spellings.PROFILER, spellings.LAUNCH_FLOW, spellings.BACKWARD_FLOW),
    *(spellings.OP_FLOW, "category", "cpu_op", "Sequence number", "flow_out", "flow_in", "ph", "id"),
    *spellings.ARGUMENTS,
    *spellings.ARGUMENTS.values(),
)


def decode_kineto(pieces: Iterable[bytes]) -> Space:
    """The `Space` in the pieces of a trace. Raises `RejectedError` if nothing can be read of it."""
    return _Builder(*read_kineto(pieces)).space()


def decode_ranks(pieces: Iterable[bytes]) -> dict[str, Space]:
    """As `decode_kineto`, with a `Space` for each rank of a merged trace, by its label."""
    return {label: _Builder(trace, members).space() for label, trace, members in merged.split(*read_kineto(pieces))}


class _Builder:
    """Makes a `Space` of a `ChromeTrace`. It uses up the trace's columns as it goes."""

    def __init__(self, trace: ChromeTrace, members: Mapping[str, Member]) -> None:
        self._events, self._args, self._problems = trace.events, trace.args, trace.problems
        self._texts, self._facts = TextPool(trace.texts), integers.restore_members(facts.parse(members))
        integers.restore_arguments(self._args, self._texts)
        self._names = TrackNames(trace, self._texts)
        self._code = dict(zip(_OWN, self._texts.add(_OWN).tolist(), strict=True))
        self._added: list[tuple[Array, ...]] = []  # The columns of stats that are no arguments.

    def space(self) -> Space:
        """Build the planes, lines, events, kinds and stats."""
        events, texts = self._events, self._texts
        place = self._categorise()
        kept = self._kept()
        family = place_devices(events, place, kept[events["phase"][kept] == _COMPLETE], self._names, texts)
        kept = self._link_kernels(kept, place)
        self._keep_phases(kept, place)
        clock = read_clock(events.pop("start_us")[kept], events.pop("start_ps")[kept])
        place, duration = place[kept], events.pop("duration_ps")[kept]
        duration[duration == ABSENT] = 0
        if untimed := int(clock.is_untimed.sum()):
            place[clock.is_untimed] = Place.UNTIMED
            message = f"{untimed:,} events were recorded without a time, so they are on the plane `Untimed`"
            self._problems.append(Problem("warning", "events_untimed", f"{message} and count nowhere"))
        process = _process(events["pid"][kept[place == Place.THREAD]])
        planes, lines, line = lay_out(
            place, events.pop("pid")[kept], events.pop("tid")[kept], self._names, texts, family
        )
        counts = np.bincount(line, minlength=len(lines))
        own = self._own_facts(clock.origin_ns, clock.start[place < Place.SYNC], duration[place < Place.SYNC])
        own |= {} if family == accelerators.GPU else {"device_family": family}

        order = _in_order(line, clock.start, duration, counts)
        kept, plane = kept[order], np.repeat(np.array([each.plane for each in lines], np.int64), counts)
        name, category = events["name"][kept], events["category"][kept]
        kind, first = group(plane, category, name)
        blank = np.zeros(len(first), np.int32)
        kinds = table(plane=plane[first], id=np.arange(len(first)) + 1, name=name[first], display_name=blank)
        children = pa.LargeListArray.from_arrays(np.zeros(len(first) + 1, np.int64), pa.array([], pa.int64()))
        return Space(
            planes=table(id=np.arange(len(planes)), name=texts.add([each.name for each in planes])),
            lines=_lines(lines, counts, texts),
            events=table(
                kind=kind.astype(np.int32),
                position=clock.start[order],
                duration_ps=duration[order],
                is_aggregate=np.zeros(len(kind), bool),
            ),
            kinds=kinds.append_column("metadata", pa.array(blank)).append_column("child_ids", children),
            event_stats=self._stats(kept),
            kind_stats=table(
                owner=np.arange(len(first), dtype=np.int32),
                name=blank + np.int32(self._code["category"]),
                type=np.full(len(first), TEXT, np.uint8),
                value=category[first].astype(np.int64),
            ),
            plane_stats=facts.plane_stats(self._facts, own | process, planes, texts),
            texts=texts.array,  # Last, since the above add to them.
            blobs=pa.array([b""], pa.large_binary()),
            errors=facts.notes(self._facts, "ERROR"),
            warnings=facts.notes(self._facts, "WARNING"),
            hostnames=facts.notes(self._facts, "host_name"),
            problems=self._problems,
        )

    def _categorise(self) -> Array:
        """Give each event its category in today's spelling, and say what `Place` that has."""
        events, code = self._events, self._code
        category = events["category"]
        bare = np.flatnonzero(category == 0)
        of_instant = np.where(events["pid"][bare] < LEAST, code[spellings.PROFILER], code[spellings.INSTANT])
        category[bare] = np.where(_IS_INSTANT[events["phase"][bare]], of_instant, code[spellings.UNKNOWN])
        which, first = group(category)
        spelt = [spellings.CATEGORIES.get(each, each) for each in self._texts.strings(category[first])]
        events["category"] = self._texts.add(spelt).take(which)
        return np.array([spellings.PLACES.get(each, Place.BY_PROCESS) for each in spelt], np.int8).take(which)

    def _kept(self) -> Array:
        """The objects that become events. The arrows from forward to backward become stats of their ops instead."""
        events, code = self._events, self._code
        phase, category = events["phase"], events["category"]
        is_flow = _IS_FLOW.take(phase)
        is_kept = (phase != _METADATA) & ~(is_flow & (category == code[spellings.LAUNCH_FLOW]))
        is_timed = (events["start_us"] != ABSENT) & ((events["duration_ps"] != ABSENT) | (phase != _COMPLETE))
        if skipped := np.count_nonzero(is_kept & ~is_timed):
            message = f"{skipped:,} events lack a number for `ts` or `dur`, and were left out"
            self._problems.append(Problem("error", "events_skipped", f"{message}; ingest the file as it was written"))
        is_kept &= is_timed

        ends = np.flatnonzero(is_kept & is_flow & (category == code[spellings.BACKWARD_FLOW]))
        ends = ends[np.isin(phase[ends], (_FLOW_OUT, _FLOW_IN)) & (events["id"][ends] >= LEAST)]
        if len(ends):
            is_numbered = np.zeros(len(phase), bool)
            is_numbered[self._args["owner"][self._args["name"] == code["Sequence number"]]] = True
            is_op = is_kept & (phase == _COMPLETE) & (category == code["cpu_op"])
            ops = flows.bind(events, ends, is_op, is_numbered)
            ends, ops = ends[ops >= 0], ops[ops >= 0]
            self._add(
                ops, np.where(phase[ends] == _FLOW_OUT, code["flow_out"], code["flow_in"]), INT, events["id"][ends]
            )
            is_kept[ends] = False
        return np.flatnonzero(is_kept)

    def _link_kernels(self, kept: Array, place: Array) -> Array:
        """Turn each arrow from an op to a kernel into a correlation id on both. Returns `kept` without those arrows."""
        events, code = self._events, self._code
        if not len(ends := kept[events["category"][kept] == code[spellings.OP_FLOW]]):
            return kept
        is_span = np.zeros(len(place), bool)
        is_span[kept] = events["phase"][kept] == _COMPLETE
        starts, stops = (ends[events["phase"][ends] == phase] for phase in (_FLOW_OUT, _FLOW_IN))
        is_op, is_kernel = is_span & (events["category"] == code["cpu_op"]), is_span & (place == Place.STREAM)
        ops, kernels, used = flows.join(events, starts, stops, is_op, is_kernel)
        self._add(np.unique(ops), code["correlation_id"], INT, _OWN_IDS + np.unique(ops))
        self._add(kernels, code["correlation_id"], INT, _OWN_IDS + ops)
        return np.setdiff1d(kept, used, assume_unique=True)

    def _keep_phases(self, kept: Array, place: Array) -> None:
        """Set apart the events that are neither spans nor instants. But for counters, they keep their `ph` and `id`."""
        phase, ids = self._events["phase"], self._events.pop("id")
        odd = kept[~(_IS_INSTANT.take(phase) | (phase == _COMPLETE))[kept]]
        place[odd] = np.where(phase[odd] == _COUNTER, Place.COUNTERS, Place.OTHER)
        if len(odd := odd[phase[odd] != _COUNTER]):
            letters, which = np.unique(phase[odd], return_inverse=True)
            self._add(odd, self._code["ph"], TEXT, self._texts.add(list(map(chr, letters)))[which])
            self._add(odd[ids[odd] >= LEAST], self._code["id"], INT, ids[odd][ids[odd] >= LEAST])
            rows, codes = text_ids(ids[odd])
            self._add(odd[rows], self._code["id"], TEXT, codes)

    def _add(self, owners: Array, name: Array | int, kind: int, values: Array) -> None:
        self._added.append(tuple(np.broadcast_arrays(owners, name, kind, values)))

    def _own_facts(self, origin_ns: int, start: Array, duration: Array) -> facts.Facts:
        """The stats that say whose trace this is and when it ran, given the times of the job's own events."""
        own: facts.Facts = {"framework": "pytorch", "first_timestamp_ns": origin_ns}
        if began := wall_time_ns(origin_ns, self._facts.get("baseTimeNanoseconds")):
            own["profile_start_time"] = began
            ends = np.minimum(start, _LONGEST_PS) + np.minimum(duration, _LONGEST_PS)
            own["profile_stop_time"] = began - (-int(ends[ends < _LONGEST_PS].max(initial=0)) // 1000)
        return own

    def _stats(self, kept: Array) -> pa.Table:
        """The stats of the kept events, in their order, with the arguments under today's names."""
        args = self._args
        renamed = np.arange(len(self._texts), dtype=np.int32)
        renamed[[self._code[old] for old in spellings.ARGUMENTS]] = [
            self._code[n] for n in spellings.ARGUMENTS.values()
        ]
        added = [joined(list(parts)) for parts in zip(*self._added, strict=True)] or [joined([])] * 4
        sources = [
            list(args.values()),
            [part.astype(like.dtype) for part, like in zip(added, args.values(), strict=True)],
        ]
        args.clear()

        moved_to = np.full(len(self._events["phase"]), -1, np.int32)
        moved_to[kept] = np.arange(len(kept))
        free = np.zeros(len(kept) + 1, np.int64)
        for owner, *_ in sources:
            _count(owner, moved_to, free[1:])
        np.cumsum(free, out=free)
        limits.check_counts(rows=int(free[-1]))
        owner, name, kind, value = (np.empty(free[-1], like.dtype) for like in sources[0])
        for source in sources:
            _scatter(tuple(source), (owner, name, kind, value), moved_to, renamed, free)
        return table(owner=owner, name=name, type=kind, value=value)


def _process(pids: Array) -> facts.Facts:
    """The stat with the id of the process that most of the host's events bear, if that is a number."""
    sample = np.sort(pids[:: len(pids) // 64 + 1])
    return {"process_id": int(sample[len(sample) // 2])} if len(sample) and sample[len(sample) // 2] >= 0 else {}


@kernel
def _count(owners: Array, moved_to: Array, counts: Array) -> None:
    """Add each stat to the count of the position that its event has moved to, if it has one."""
    for owner in owners:
        if moved_to[owner] >= 0:
            counts[moved_to[owner]] += 1


@kernel
def _scatter(old: tuple[Array, ...], new: tuple[Array, ...], moved_to: Array, renamed: Array, free: Array) -> None:
    """Copy each stat to the next `free` row of its event."""
    for row in range(len(old[0])):
        event = moved_to[old[0][row]]
        if event >= 0:
            to = free[event]
            new[0][to], new[1][to], new[2][to], new[3][to] = event, renamed[old[1][row]], old[2][row], old[3][row]
            free[event] = to + 1


def _in_order(line: Array, start: Array, duration: Array, counts: Array) -> Array:
    """What sorts events by line and start, longer ones first, so that their stats need not be moved again."""
    order = np.argsort(start, kind="stable")  # Quick, since each category is nearly in order.
    order = order[np.argsort(line[order].astype(np.min_scalar_type(len(counts))), kind="stable")]
    ties = trees.line_order(start[order], duration[order], np.cumsum(counts))
    return order if ties is None else order[ties]


def _lines(lines: list[TrackLine], counts: Array, texts: TextPool) -> pa.Table:
    """The table of the lines, all of which count from the profile's start."""
    names = texts.add([name for line in lines for name in (line.name, line.display_name)])
    numbers = np.array([(line.plane, line.id, line.display_id) for line in lines], np.int64).reshape(-1, 3)
    blank = np.zeros(len(lines), np.int64)
    return table(
        plane=numbers[:, 0],
        id=numbers[:, 1],
        name=names[::2],
        display_name=names[1::2],
        display_id=numbers[:, 2],
        timestamp_ns=blank,
        duration_ps=blank,
        events=counts,
    )
