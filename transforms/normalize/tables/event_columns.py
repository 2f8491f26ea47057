"""The columns of the event tables, built a range of events at a time to bound memory."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from podlake.schemas.packed import DURATION_STAT
from podlake.transforms.decode.space import INT, NO_VALUE
from podlake.transforms.normalize.devices.gpu_details import copied_bytes, details_of, launch_columns
from podlake.transforms.normalize.ops.programs import split_program_name
from podlake.transforms.normalize.profile import Profile
from podlake.transforms.normalize.timeline.stats import Sparse
from podlake.transforms.numeric.arrays import Array, null_if_negative, to_arrow, to_dictionary, to_numpy
from podlake.transforms.numeric.jit import kernel
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.vocabulary import gpu
from podlake.transforms.vocabulary.activities import COMPUTE, Activity

Columns = dict[str, pa.Array | None]  # None for a column that is NULL in all rows of its table.

_NS = 1000
_GPU_CATEGORIES = {
    **dict.fromkeys(COMPUTE, "kernel"),
    Activity.OFFLOAD: "offload",
    Activity.COLLECTIVE: "collective",
    Activity.COPY_IN: "copy_in",
    Activity.COPY_OUT: "copy_out",
    Activity.COPY_DEVICE: "copy_device",
}


def _repeated(texts: pa.DictionaryArray, counts: Array) -> pa.Array:
    """Each of some texts so many times."""
    indices = null_if_negative(to_numpy(texts.indices.fill_null(NONE)).repeat(counts))
    return pa.DictionaryArray.from_arrays(indices, texts.dictionary, safe=False)


@kernel
def _in_ns(picoseconds: Array, found: Array) -> bool:
    """Fill `found` with some times in nanoseconds, and say whether all of them are whole ones."""
    for row in range(len(found)):
        found[row] = picoseconds[row] // _NS
        if found[row] * _NS != picoseconds[row]:
            return False
    return True


def _column(stat: Sparse, rows: slice) -> pa.Array | None:
    return stat.column(rows) if len(stat.owners) else None


class EventColumns:
    """Gives the columns of each event table for a range of a profile's events: the stored ones if `is_packed`."""

    def __init__(self, profile: Profile, is_packed: bool) -> None:
        self._profile, self._timeline, self._is_packed = profile, profile.timeline, is_packed
        self._integers: Callable[[str], Sparse] = cache(profile.timeline.stats.integers)
        self._texts: Callable[[str], Sparse] = cache(profile.timeline.stats.texts)

    def other(self, rows: slice) -> Columns:
        """The columns of `other_events`, which every event table has."""
        return self._common(rows)

    def _common(self, rows: slice, *, in_ticks: bool = True, has_device: bool = True) -> Columns:
        timeline, steps = self._timeline, self._profile.steps
        line_names, devices, derived = self._lines
        ends = np.clip(timeline.line_ends, rows.start, rows.stop)
        lines = np.flatnonzero(counts := np.diff(ends, prepend=rows.start))
        counts, step = counts[lines], steps.of_event[rows]
        return {
            "event_id": to_arrow(np.arange(rows.start, rows.stop, dtype=np.int32)),
            "device": _repeated(to_dictionary(devices[lines], self._device_names), counts) if has_device else None,
            "line": _repeated(self._text(line_names[lines]), counts),
            "name": self._text(timeline.recorded_name_codes(rows)),
            **self._times(rows, in_ticks),
            "step": to_arrow(np.append(steps.numbers, 0).take(step), step != NONE),
            "step_index": null_if_negative(step),
            "parent_id": null_if_negative(timeline.parent[rows]),
            "depth": to_arrow(timeline.depth[rows].astype(np.int32)),
            "occurrences": _column(timeline.occurrences, rows),
            "derived": to_arrow(derived[lines].repeat(counts)),
            "line_id": to_arrow(lines.astype(np.int32).repeat(counts)),
            "kind_id": to_arrow(timeline.kind[rows]),
        }

    def host(self, rows: slice) -> Columns:
        """The columns of `host_events`."""
        return self._common(rows, has_device=False) | self._ops(rows)

    def _ops(self, rows: slice) -> Columns:
        """The columns for the framework op and the XLA op, on a host or a GPU."""
        ops, programs = self._profile.ops, self._integers("program_id")
        return {
            **self._op_columns(rows),
            "is_eager": to_arrow(ops.is_eager[rows], ops.op[rows] != NONE),
            "hlo_op": self._text_stat("hlo_op", rows),
            "hlo_module": self._text_stat("hlo_module", rows),
            "program_id": _column(programs._replace(values=programs.values.view(np.uint64)), rows),
            "correlation_id": _column(self._integers("correlation_id"), rows),
        }

    def gpu(self, rows: slice) -> Columns:
        """The columns of `gpu_events`: those of the host, the category, and the details of launches and copies."""
        categories = pa.array([*dict.fromkeys(_GPU_CATEGORIES.values()), "memset"])
        position = {what: categories.index(name).as_py() for what, name in _GPU_CATEGORIES.items()}
        category = np.array([position.get(what, NONE) for what in Activity]).take(self._profile.activity[rows])
        is_memset = self._timeline.matches(self._timeline.name_codes(rows), gpu.MEMSET)
        category[is_memset & (category != NONE)] = len(categories) - 1
        events = np.arange(rows.start, rows.stop)
        launches, copies = (details_of(self._timeline, stat, events) for stat in ("kernel_details", "memcpy_details"))
        return {
            **self._common(rows),
            **self._ops(rows),
            **launch_columns(launches),
            "category": to_dictionary(category, categories),
            "copied_bytes": copied_bytes(copies),
        }

    def tpu(self, rows: slice) -> Columns:
        """The columns of `tpu_events`: the common ones, the framework op, and what the event's kind states."""
        kind = self._timeline.kind[rows].astype(np.intp)
        texts, numbers = self._tpu_kinds
        return {
            **self._common(rows, in_ticks=False),
            **self._op_columns(rows),
            **{name: self._text(codes.take(kind)) for name, codes in texts.items()},
            **{name: values.take(to_arrow(kind)) for name, values in numbers.items()},
            **self._device_clock(rows),
        }

    def _times(self, rows: slice, in_ticks: bool) -> Columns:
        """The columns for start, duration and self time."""
        timeline = self._timeline
        start, duration, own = timeline.start[rows], timeline.duration(rows), timeline.self_ps[rows]
        is_timed = ~timeline.is_aggregate[rows]
        is_timed[max(timeline.sound.stop - rows.start, 0) :] = False
        rest = {"nested_ps": to_arrow(duration - own)} if self._is_packed else {"self_ps": to_arrow(own)}
        if not (self._is_packed and in_ticks):
            return {"start_ps": to_arrow(start, is_timed), "duration_ps": to_arrow(duration), **rest}
        tick, (start_ticks, duration_ticks) = _NS, np.empty((2, len(start)), np.int64)
        if not (_in_ns(start, start_ticks) and _in_ns(duration, duration_ticks)):
            tick, start_ticks, duration_ticks = 1, start, duration
        return {
            "tick_ps": to_arrow(np.full(len(start), tick, np.int64)),
            "start_ticks": to_arrow(start_ticks, is_timed),
            "duration_ticks": to_arrow(duration_ticks),
            **rest,
        }

    def _device_clock(self, rows: slice) -> Columns:
        """The columns for a TPU's own clock."""
        types, offset_shift, duration_shift = (column[rows] for column in self._timeline.device_clock)
        is_split_off, others = types != NO_VALUE, self._integers(DURATION_STAT)
        if not self._is_packed:
            restored = to_arrow(self._timeline.duration(rows) + duration_shift, is_split_off)
            return {DURATION_STAT: pc.coalesce(restored, others.column(rows))}
        return {
            DURATION_STAT: _column(others, rows),
            "is_clock_signed": to_arrow(types == INT, is_split_off),
            "offset_shift_ps": to_arrow(offset_shift),
            "duration_shift_ps": to_arrow(duration_shift),
        }

    def _text(self, codes: Array) -> pa.Array:
        """The texts at some positions, as a dictionary column; NULL for `NONE`."""
        return to_dictionary(codes, self._timeline.texts)

    def _text_stat(self, name: str, rows: slice) -> pa.Array | None:
        """A stat's texts as a dictionary column."""
        stat = self._texts(name)
        return self._text(stat.dense(rows, NONE)) if len(stat.owners) else None

    def _op_columns(self, rows: slice) -> Columns:
        """The columns `op_name` and `op_type`."""
        op = self._profile.ops.op[rows].astype(np.intp)
        return {name: to_dictionary(codes.take(op), texts) for name, (codes, texts) in self._op_texts.items()}

    @cached_property
    def _op_texts(self) -> dict[str, tuple[Array, pa.Array]]:
        """For those two columns, each op's position among the distinct texts, and those."""
        ops = self._profile.ops
        encoded = {"op_name": ops.names.dictionary_encode(), "op_type": ops.types.dictionary_encode()}
        # `NONE` is -1, so an event without an op takes the entry that is appended.
        return {
            name: (np.append(to_numpy(each.indices), np.int32(NONE)), each.dictionary) for name, each in encoded.items()
        }

    @cached_property
    def _device_names(self) -> pa.Array:
        return pa.array([plane.device for plane in self._timeline.planes], pa.string())

    @cached_property
    def _lines(self) -> tuple[Array, Array, Array]:
        """For each line: its name's text position, its plane, and whether it is derived."""
        recorded = self._timeline.recorded_lines
        derived = np.array([line.derived for line in self._timeline.lines], bool)
        return to_numpy(recorded["name"]), to_numpy(recorded["plane"]), derived

    @cached_property
    def _tpu_kinds(self) -> tuple[dict[str, Array], dict[str, pa.Array]]:
        """The columns that depend on an event's kind alone: text as positions, then numbers."""
        timeline = self._timeline
        stats, every = timeline.kind_stats, slice(0, len(timeline.kinds))
        category = stats.texts("hlo_category").dense(every, NONE)
        is_op = category != NONE
        is_op[timeline.kind[timeline.on("ops")]] = True
        label = to_numpy(timeline.kinds["display_name"])  # An op's name is its whole HLO text.
        texts = {
            "hlo_op": np.where(is_op, np.where(label != 0, label, to_numpy(timeline.kinds["name"])), NONE),
            "hlo_category": category,
            "source_line": stats.texts("source").dense(every, NONE),
        }
        stated = stats.integers("program_id")
        program, known = stated.dense(every, 0), stated.has(np.arange(every.stop))
        modules = np.unique(timeline.kind[timeline.on("programs")])
        for kind, name in zip(modules, timeline.strings(to_numpy(timeline.kinds["name"])[modules]), strict=True):
            if (program_id := split_program_name(name)[1]) is not None:
                program[kind], known[kind] = program_id, True
        numbers = {name: stats.integers(name).column(every) for name in ("flops", "bytes_accessed")}
        return texts, {**numbers, "program_id": to_arrow(program.view(np.uint64), known)}
