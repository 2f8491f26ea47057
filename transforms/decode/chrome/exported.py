"""Turns a trace JSON of TensorFlow or JAX back into the XSpace that it was exported from, as far as it can.

The exporter makes a process of each plane and a thread of each line. It prints every stat as text, repeats a
kind's stats on each event, and moves a name that has a short form to the argument `long_name`.
"""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from podlake.transforms.decode import limits
from podlake.transforms.decode.chrome.events import ChromeTrace, TraceReader, as_doubles, other_trace
from podlake.transforms.decode.chrome.rows import ABSENT, LEAST
from podlake.transforms.decode.problems import MistakenFormatError, Problem
from podlake.transforms.decode.space import DOUBLE, TEXT, UINT, Space, table
from podlake.transforms.numeric.arrays import Array, group, to_numpy
from podlake.transforms.vocabulary.planes import HOST_OR_DEVICE, PROGRAMS_LINE

EVENT_CAPS = (1_000_000, 5_000_000)  # The exporter's, in older and in newer releases.

_CAP_SLACK = 100  # Early exporters cut at a time, so events that share it move the count.
_TIMED, _COMPLETE, _METADATA = list(b"XiI"), ord("X"), ord("M")
_PROGRAM_ID = r"\((?P<id>\d{1,20})\)$"
# As `%g` prints one, or as a tool that saved the file again prints an integer.
_DOUBLE = r"^-?((0|[1-9]\d{0,16})\.(\d{0,24}[1-9]|0)|[1-9](\.\d{0,16}[1-9])?e[+-]\d{2,3}|inf|nan)$"
_NAMES = ("name", "long_name", "step_name")
_OF_KIND = (
    "hlo_category",
    "tf_op",
    "source",
    "source_stack",
    "shape_with_layout",
    "deduplicated_name",
    "program_id",
    "symbol_id",
    "flops",
    "model_flops",
    "bytes_accessed",
    "raw_bytes_accessed",
    "memory_access_breakdown",
)
_PYTORCH_KEYS = (b"deviceProperties", b"distributedInfo", b"baseTimeNanoseconds")
_WRAP_US = 2**64 / 1e6  # The exporter holds picoseconds without a sign.
_FAR_US = 2**60 / 1e6
_EPOCH_US = (1e15, 4e15)  # The years 2001 to 2096.


def decode_trace(pieces: Iterable[bytes]) -> Space:
    """The `Space` in the pieces of a trace JSON.

    Raises `RejectedError` if the JSON is malformed, or is not such a trace.
    """
    return _Rebuilder(_ExportReader(pieces).trace()).space()


class _ExportReader(TraceReader):
    """Stops at a member that only PyTorch's profiler writes."""

    def _take_member(self, key: bytes, value: bytes, is_text: bool) -> None:
        if key in _PYTORCH_KEYS:
            raise MistakenFormatError


class _Rebuilder:
    """Makes a `Space` of a `ChromeTrace`. It changes the trace's arguments as it goes, so it can be used only once."""

    def __init__(self, trace: ChromeTrace) -> None:
        self._events, self._args, self._problems = trace.events, trace.args, trace.problems
        self._texts = trace.texts

    def space(self) -> Space:
        """Rebuild the planes, lines, events, kinds and stats."""
        events = self._events
        if not len(events["phase"]):
            raise other_trace("JSON without trace events")
        is_timed = np.isin(events["phase"], _TIMED) & (events["pid"] >= LEAST) & (events["tid"] >= LEAST)
        is_timed &= (events["start_us"] != ABSENT) & (
            (events["duration_ps"] != ABSENT) | (events["phase"] != _COMPLETE)
        )
        planes, lines, timed, line = self._layout(np.flatnonzero(is_timed))
        self._note_problems(len(timed), int((~is_timed & (events["phase"] != _METADATA)).sum()))
        origin_ns, start = _starts(events["start_us"][timed] + events["start_ps"][timed] / 1e6)
        duration = events["duration_ps"][timed]
        duration[(duration == 1) | (duration == ABSENT)] = 0  # The exporter gives an instant one picosecond.

        self._keep_args(timed)
        self._read_doubles()
        label, long_name = events["name"][timed], self._take_long_names(len(timed))
        name = np.where(long_name != 0, long_name, label)
        programs = to_numpy(pc.match_substring_regex(self._texts.take(lines["name"]), PROGRAMS_LINE))[line]
        columns = {"plane": lines["plane"][line], "name": name, "display_name": np.where(long_name != 0, label, 0)}
        kind, kinds, kind_stats = self._kinds(columns, programs, start)

        blank = np.zeros(len(lines["id"]), np.int64)
        return Space(
            texts=self._texts,
            blobs=pa.array([b""], pa.large_binary()),
            planes=planes,
            lines=table(
                **lines,
                display_name=blank.astype(np.int32),
                display_id=blank,
                timestamp_ns=blank + origin_ns,
                duration_ps=blank,
                events=np.bincount(line, minlength=len(blank)),
            ),
            events=table(kind=kind, position=start, duration_ps=duration, is_aggregate=np.zeros(len(kind), bool)),
            kinds=kinds,
            event_stats=table(**self._args),
            kind_stats=kind_stats,
            plane_stats=kind_stats[:0],
            errors=[],
            warnings=[],
            hostnames=[],
            problems=self._problems,
        )

    def _code(self, text: str) -> int:
        """A text's position, or -1."""
        return int(self._texts.index(text).as_py())

    def _intern(self, text: str) -> int:
        """A text's position, after adding the text if it is new."""
        if (code := self._code(text)) >= 0:
            return code
        self._texts = pa.concat_arrays([self._texts, pa.array([text], pa.large_string())])
        return len(self._texts) - 1

    def _text_arg(self, name: str, count: int) -> tuple[Array, Array]:
        """For the text argument `name`: a mask of the rows that hold it, and its text for each event, or 0."""
        rows = (self._args["name"] == self._code(name)) & (self._args["type"] == TEXT)
        texts = np.zeros(count, np.int32)
        texts[self._args["owner"][rows]] = self._args["value"][rows]
        return rows, texts

    def _layout(self, timed: Array) -> tuple[pa.Table, dict[str, Array], Array, Array]:
        """The planes and lines, and the timed events in the order of their lines, each with its line."""
        events = self._events
        stated = self._text_arg("name", len(events["name"]))[1]
        is_metadata = (events["phase"] == _METADATA) & (events["pid"] >= LEAST)
        processes = np.flatnonzero(is_metadata & (events["name"] == self._code("process_name")))
        threads = np.flatnonzero(is_metadata & (events["name"] == self._code("thread_name")))
        threads = threads[events["tid"][threads] >= LEAST]

        rows = np.concatenate([threads, timed])
        pid, tid = events["pid"][rows], events["tid"][rows]
        line, first = group(pid, tid)
        # Renumber the lines so that they ascend by process and thread.
        order = np.lexsort((tid[first], pid[first]))
        line, first = np.argsort(order).astype(np.int32)[line], first[order]
        pids = np.union1d(pid[first], events["pid"][processes])
        limits.check_counts(planes=len(pids), lines=len(first))

        plane_names, line_names = np.zeros(len(pids), np.int32), np.zeros(len(first), np.int32)
        plane_names[np.searchsorted(pids, events["pid"][processes])] = stated[processes]
        line_names[line[: len(threads)]] = stated[threads]
        self._check_exporter(plane_names)
        lines = {"plane": np.searchsorted(pids, pid[first]), "id": tid[first], "name": line_names}
        order = np.argsort(line := line[len(threads) :], kind="stable")
        return table(id=pids, name=plane_names), lines, timed[order], line[order]

    def _check_exporter(self, plane_names: Array) -> None:
        """Reject the trace unless some process is named like a host or a device."""
        if not any(map(HOST_OR_DEVICE.fits, self._texts.take(plane_names).to_pylist())):
            if self._code("External id") >= 0 or self._code("cpu_op") >= 0:
                raise MistakenFormatError
            raise other_trace("a trace of another profiler, since no process is named `/host:...` or `/device:...`")

    def _note_problems(self, count: int, skipped: int) -> None:
        """Note what trace JSON lacks, whether the exporter hit its cap, and how many events were skipped."""
        message = (
            "the profile was read from trace JSON, which leaves out memory events, XLA programs, peak rates, the "
            "wall clock and most links between threads; keep the `.xplane.pb` too"
        )
        self._problems.append(Problem("warning", "from_trace_json", message))
        if caps := [cap for cap in EVENT_CAPS if abs(count - cap) <= _CAP_SLACK]:
            message = (
                f"the exporter stopped at its cap of {caps[0]:,} events, so the end of the recording is missing; "
                "ingest the `.xplane.pb`, or record fewer steps"
            )
            self._problems.append(Problem("error", "events_capped", message))
        if skipped:
            message = (
                f"{skipped:,} events lack a number for `pid`, `tid`, `ts` or `dur`, or are of a phase that the "
                "exporter does not write, and were left out; ingest the file as it was exported"
            )
            self._problems.append(Problem("error", "events_skipped", message))

    def _keep_args(self, timed: Array) -> None:
        """Give the arguments to the events' new positions, and drop those of other objects."""
        moved_to = np.full(len(self._events["name"]), -1, np.int32)
        moved_to[timed] = np.arange(len(timed))
        self._args["owner"] = owner = moved_to.take(self._args["owner"])
        self._select_args(np.argsort(owner, kind="stable")[np.count_nonzero(owner < 0) :])

    def _select_args(self, rows: Array) -> None:
        """Keep only some rows of the arguments."""
        for name, values in self._args.items():
            self._args[name] = values[rows]

    def _read_doubles(self) -> None:
        """Turn the text arguments that are printed doubles back into numbers. Names stay text."""
        types, values = self._args["type"], self._args["value"]
        is_double = to_numpy(pc.match_substring_regex(self._texts, _DOUBLE))
        if is_double.any():
            rows = np.flatnonzero(types == TEXT)
            rows = rows[is_double[values[rows]]]
            rows = rows[~np.isin(self._args["name"][rows], [self._code(name) for name in _NAMES])]
            types[rows], values[rows] = DOUBLE, as_doubles(self._texts.take(values[rows]))

    def _take_long_names(self, count: int) -> Array:
        """Remove the argument `long_name`, and give its text for each event, or 0."""
        rows, names = self._text_arg("long_name", count)
        if rows.any():
            self._select_args(~rows)
        return names

    def _kinds(self, columns: dict[str, Array], is_program: Array, start: Array) -> tuple[Array, pa.Table, pa.Table]:
        """Each event's kind, the kinds and their stats. Events are of one kind if all that describes them is equal."""
        args, count = self._args, len(start)
        is_op = self._text_arg("hlo_category", count)[1] != 0
        ops = np.flatnonzero(is_op)
        program, has_program = self._programs(columns, is_program, start, ops)
        codes = [self._code(name) for name in _OF_KIND]
        of_kind = np.isin(args["name"], codes, kind="table") & is_op[args["owner"]]

        # Split the ops into groups by program, and then by each stat of `_OF_KIND` in turn. Other events are variant 0.
        variant = np.zeros(count, np.int64)
        described = group(program, has_program.view(np.int8))[0]
        for code in codes:
            if len(rows := np.flatnonzero(of_kind & (args["name"] == code))):
                variant[ops] = -1
                variant[args["owner"][rows]] = group(args["type"][rows], args["value"][rows])[0]
                described = group(described, variant[ops])[0]
        variant[ops] = described + 1
        kind, first = group(*columns.values(), variant)

        # A kind takes its stats from its first event, and the program's id from `_programs`.
        is_first = np.zeros(count, bool)
        is_first[first] = True
        rows, derived = of_kind & is_first[args["owner"]], has_program & is_first[ops]
        stated = {name: values[rows] for name, values in args.items()}
        found = {
            "owner": ops[derived].astype(np.int32),
            "name": np.full(derived.sum(), self._intern("program_id"), np.int32),
            "type": np.full(derived.sum(), UINT, np.uint8),
            "value": program[derived],
        }
        stats = {name: np.concatenate([found[name], stated[name]]) for name in args}
        stats["owner"] = kind[stats["owner"]].astype(np.int32)
        if len(ops):
            self._select_args(~of_kind)

        plane, name, label = (values[first] for values in columns.values())
        blank = np.zeros(len(first), np.int32)
        kinds = table(plane=plane, id=np.arange(len(first)) + 1, name=name, display_name=label, metadata=blank)
        children = pa.LargeListArray.from_arrays(np.zeros(len(first) + 1, np.int64), pa.array([], pa.int64()))
        return kind.astype(np.int32), kinds.append_column("child_ids", children), table(**stats).sort_by("owner")

    def _programs(self, columns: dict[str, Array], is_program: Array, start: Array, ops: Array) -> tuple[Array, Array]:
        """Each op's program id, and whether it is known.

        The exporter drops an op's program id, but the program that started last on its core has it in its name.
        """
        runs = np.flatnonzero(is_program)
        if not len(runs) or not len(ops):
            return np.zeros(len(ops), np.int64), np.zeros(len(ops), bool)
        version, first = group(columns["name"][runs])
        found = pc.extract_regex(self._texts.take(columns["name"][runs[first]]), _PROGRAM_ID)
        digits = pc.struct_field(found, "id").to_pylist()
        ids = np.array([int(each or 0) % 2**64 for each in digits], np.uint64).view(np.int64)[version]
        has_id = to_numpy(found.is_valid())[version]

        # Sort programs and ops together by plane and start, and carry the latest program forward to each op.
        both = np.concatenate([runs, ops])
        order = np.lexsort((start[both], columns["plane"][both]))
        latest = np.empty(len(both), np.int64)
        latest[order] = order[np.maximum.accumulate(np.where(order < len(runs), np.arange(len(order)), 0))]
        latest = latest[len(runs) :]
        run = np.minimum(latest, len(runs) - 1)
        known = (latest < len(runs)) & (columns["plane"][runs[run]] == columns["plane"][ops]) & has_id[run]
        return np.where(known, ids[run], 0), known


def _picoseconds(microseconds: Array) -> Array:
    return np.clip(np.rint(microseconds * 1e6), -(2.0**62), 2.0**62).astype(np.int64)


def _starts(stamps: Array) -> tuple[int, Array]:
    """The lines' origin in nanoseconds, and each start in picoseconds from it."""
    # A time just below the wrap was a negative one.
    stamps = np.where((stamps > _WRAP_US - _FAR_US) & (stamps <= _WRAP_US), stamps - _WRAP_US, stamps)
    sample = np.sort(stamps[:: len(stamps) // 1024 + 1])
    if not len(stamps) or abs(middle := sample[len(sample) // 2]) < _FAR_US:
        return 0, _picoseconds(stamps)
    earliest = np.floor(stamps[stamps >= middle - _FAR_US].min())  # A wild time does not move the origin.
    return int(earliest) * 1000 if _EPOCH_US[0] < earliest < _EPOCH_US[1] else 0, _picoseconds(stamps - earliest)
