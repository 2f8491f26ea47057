"""The XLA instructions that ran, on any device or on the CPU, with their costs."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from google.protobuf.message import DecodeError

from podlake.schemas.proto import hlo_pb2
from podlake.transforms.decode.problems import Problem
from podlake.transforms.hlo.costs import flops_and_bytes, moved_bytes
from podlake.transforms.hlo.program import Instruction, text
from podlake.transforms.hlo.shapes import share_in_main_memory
from podlake.transforms.normalize.ops.programs import Programs, split_program_name
from podlake.transforms.normalize.ops.stacks import stack_of
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.normalize.timeline.durations import executions
from podlake.transforms.normalize.timeline.stats import Sparse
from podlake.transforms.numeric.arrays import Array, greatest_by, group, joined, sum_by, to_numpy
from podlake.transforms.numeric.search import extents_of, rows_with
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.vocabulary import gpu
from podlake.transforms.vocabulary.sources import Frame
from podlake.transforms.vocabulary.xla import COMMAND_BUFFER, CONTROL_FLOW, CUSTOM_CALL

# The cost that a memory access counts for, by its memory space and its operation: 1 reads and 2 writes.
_TRAFFIC = {
    (1, 1): "hbm_bytes",
    (1, 2): "hbm_bytes",
    (2, 1): "cmem_read_bytes",
    (2, 2): "cmem_write_bytes",
    (3, 1): "vmem_read_bytes",
    (3, 2): "vmem_write_bytes",
}
COSTS = ("flops", "model_flops", "bytes_accessed", *dict.fromkeys(_TRAFFIC.values()))


@dataclass(frozen=True)
class XlaOp:
    """One XLA instruction that ran.

    `core` is `tensor_core`, `sparse_core`, `gpu` or `cpu`. `costs` are of one execution, where known.
    """

    core: str
    program_id: int | None
    program: str | None
    name: str
    category: str | None
    expression: str | None
    source_line: str | None
    duplicate_of: str | None
    instruction: Instruction | None
    costs: dict[str, float]
    stack: tuple[Frame, ...] = ()


class XlaOps:
    """The XLA ops of a profile, and their events.

    `events` ascend, and `events[i]` is part of an execution of `ops[op[i]]`.

    One execution can be several kernels, so `executions` counts only those of the op's most frequent one.
    """

    is_compiled = True  # No op of these can be fused further by compiling it.
    leaders: Array | slice = slice(None)  # Picks for each event the one that counts as its execution.

    def __init__(self, timeline: Timeline, programs: Programs) -> None:
        self._timeline, self._programs = timeline, programs
        self.ops: list[XlaOp] = []
        parts = [part for part in (self._named_by_stats(), self._on_tpu()) if len(part[0])]
        events, op = (joined([part[side] for part in parts]) for side in (0, 1))
        order = np.argsort(events, kind="stable") if parts[1:] else slice(None)
        self.events, self.op = events[order], op[order].astype(np.int32, copy=False)
        self.executions = executions(timeline, self.events)
        if any(op.core == "gpu" for op in self.ops):
            self.executions = self.executions * self._is_leading()

    @cached_property
    def examples(self) -> Array:
        """The last event of each op."""
        found: Array = self.events[extents_of(self.op, len(self.ops))[2] - 1]
        return found

    @cached_property
    def kernels(self) -> list[str]:
        """The GPU kernel in which each op spends the most time; empty for an op that ran on no GPU."""
        own, timeline = self.on("gpu"), self._timeline
        if not len(own.owners):
            return [""] * len(self.ops)
        kernel, first = group(own.values, names := timeline.name_codes(own.owners))
        time = sum_by(kernel, timeline.self_ps[own.owners], len(first))
        longest = greatest_by(own.values[first], time, len(self.ops))
        return timeline.strings(np.where(longest == NONE, 0, names[first][longest]))

    @property
    def is_mostly_costed(self) -> bool:
        """Whether enough FLOPs are known for their sum to mean something. XLA's always are."""
        return True

    def unknown_costs(self) -> Iterator[Problem]:
        """Problems about costs that only this kind of op can lack."""
        return iter(())

    def costs(self, *keys: Array) -> tuple[Array, dict[str, Array]]:
        """Sum costs by op and any further `keys`.

        Returns a position in `events` for each group, and its costs; NaN if unknown.
        """
        groups, first = group(self.op, *keys)
        runs, costs = sum_by(groups, self.executions, len(first)), {}
        for name in COSTS:
            cost = np.array([op.costs.get(name, np.nan) for op in self.ops]).take(self.op[first]) * runs
            if len((own := self._timeline.stats.integers(name)).owners):  # A custom call states it on each event.
                stated = np.bincount(groups, own.at(self.events, 0))
                cost = np.where(np.bincount(groups, own.has(self.events)) > 0, np.nan_to_num(cost) + stated, cost)
            costs[name] = cost
        return first, costs

    def of_events(self, events: Array) -> Array:
        """The position in `ops` of each of some events, or `NONE`."""
        return Sparse(self.events, self.op).at(events, NONE)

    def on(self, core: str) -> Sparse:
        """The events on one kind of core, and their positions in `ops`."""
        return self.among([op.core == core for op in self.ops])

    def among(self, mask: Sequence[bool] | Array) -> Sparse:
        """The events of the ops in a mask, and their positions in `ops`."""
        rows = rows_with(self.op, np.array(mask, bool), [slice(0, len(self.op))] if any(mask) else [])
        return Sparse(self.events[rows], self.op[rows])

    def _is_leading(self) -> Array:
        """Whether each event counts as an execution: on a GPU, only those of its op's most frequent kernel do."""
        leading = np.ones(len(self.events), bool)
        on_gpu = np.array([op.core == "gpu" for op in self.ops], bool).take(self.op)
        op = self.op[on_gpu]
        kernel, first = group(op, self._timeline.name_codes(self.events[on_gpu]))
        leading[on_gpu] = greatest_by(op[first], np.bincount(kernel), len(self.ops))[op] == kernel
        return leading

    def _named_by_stats(self) -> tuple[Array, Array]:
        """Add the ops that the stat `hlo_op` names, and give their events and each one's position in `ops`.

        These are kernels on a GPU and thunks on a CPU. A launch names its kernel's instruction too, but is not it.
        """
        timeline = self._timeline
        hlo = timeline.stats.texts("hlo_op")
        on_gpu = timeline.is_on("stream", hlo.owners)
        on_cpu = timeline.is_on("thread", hlo.owners) & ~timeline.stats.integers("correlation_id").has(hlo.owners)
        (events, paths), on_gpu = hlo.where(on_gpu | on_cpu), on_gpu[on_gpu | on_cpu]
        ids = timeline.stats.integers("program_id")
        program, module = ids.at(events, 0), timeline.stats.texts("hlo_module").at(events, 0)
        # All kernels of a command buffer name that, so their own names must tell them apart.
        kernels = np.where(on_gpu & timeline.matches(paths, COMMAND_BUFFER), timeline.name_codes(events), 0)
        groups, first = group(on_gpu.astype(np.int8), program, module, paths, kernels)

        known: dict[tuple[str, int | None, str, str], int] = {}
        numbers = []
        columns = (each.tolist() for each in (on_gpu[first], ids.has(events[first]), program[first]))
        texts = (timeline.strings(each[first]) for each in (module, paths, kernels))
        for is_gpu, has_id, number, module_name, path, kernel in zip(*columns, *texts, strict=True):
            program_id, name = number if has_id else None, path.rpartition("::")[2]
            if kernel and COMMAND_BUFFER.fits(name) and (found := self._programs.find(program_id, module_name)):
                is_matrix_kernel = gpu.MATRIX_KERNEL.fits(kernel)
                name = found.source_of(kernel) or (is_matrix_kernel and found.only_library_call()) or name
            key = ("gpu" if is_gpu else "cpu", program_id, module_name, name)
            if key not in known:
                known[key] = len(self.ops)
                self.ops.append(self._from_program(*key))
            numbers.append(known[key])
        return events, np.array(numbers, np.int64)[groups]

    def _from_program(self, core: str, program_id: int | None, module: str, name: str) -> XlaOp:
        """An op as its embedded program describes it; with only its names if the file lacks that."""
        found = self._programs.instruction(program_id, module, name)
        if found is None or COMMAND_BUFFER.fits(name):
            return XlaOp(core, program_id, module or None, name, None, None, None, None, None, {})
        costs = {}
        if work := flops_and_bytes(found):
            costs = {"flops": work[0], "model_flops": work[0], "bytes_accessed": work[1], "hbm_bytes": work[1]}
        elif core == "gpu" and (moved := moved_bytes(found)):
            costs = {"bytes_accessed": moved, "hbm_bytes": moved}
        duplicate_of = text(found.message.origin.deduplicated_name) or None
        described = (found.category, found.expression, found.source_line, duplicate_of)
        return XlaOp(core, found.program.id, found.program.name, name, *described, found, costs, stack_of(found))

    def _on_tpu(self) -> tuple[Array, Array]:
        """Add the ops that ran on TPUs, and give their events and each one's position in `ops`.

        A TPU op's kind describes it. Each core has its own kinds, which are merged here.
        """
        timeline, stats = self._timeline, self._timeline.kind_stats
        if not len(events := timeline.on("ops")):
            return events, events
        of_event = timeline.kind[events]
        kinds = np.flatnonzero(extents_of(of_event, len(timeline.kinds))[0])
        is_sparse = np.array([plane.is_sparse_core for plane in timeline.planes], np.int8)
        sparse, name, label = (to_numpy(timeline.kinds[column])[kinds] for column in ("plane", "name", "display_name"))
        sparse, ids = is_sparse[sparse], stats.integers("program_id")
        groups, first = group(sparse, ids.at(kinds, 0), name)
        chosen = kinds[first]

        modules = timeline.strings(np.unique(timeline.name_codes(timeline.on("programs"))))
        program_names = {program_id: module for module, program_id in map(split_program_name, modules)}
        category, source, stack, duplicate = (
            timeline.strings(stats.texts(stat).at(chosen, 0))
            for stat in ("hlo_category", "source", "source_stack", "deduplicated_name")
        )
        expressions, labels = timeline.strings(name[first]), timeline.strings(label[first])
        program_ids = [i if has else None for i, has in zip(ids.at(chosen, 0).tolist(), ids.has(chosen), strict=True)]
        start = len(self.ops)
        for row, (costs, program_id) in enumerate(
            zip(self._stated_costs(chosen, expressions), program_ids, strict=True)
        ):
            op_name = labels[row] or re.split(r" = ", expressions[row], maxsplit=1)[0].removeprefix("%")
            program = self._programs.find(program_id)
            instruction = program.instruction(op_name) if program else None
            # A kernel that its author gave no estimate is recorded as doing nothing.
            is_unstated = CUSTOM_CALL.fits(category[row]) and not any(costs.values())
            self.ops.append(
                XlaOp(
                    core="sparse_core" if sparse[first[row]] else "tensor_core",
                    program_id=program_id,
                    program=program.name if program else program_names.get(program_id),
                    name=op_name,
                    category=category[row] or None,
                    expression=expressions[row],
                    source_line=source[row] or None,
                    duplicate_of=duplicate[row] or None,
                    instruction=instruction,
                    costs={} if is_unstated or CONTROL_FLOW.fits(category[row]) else costs,
                    stack=stack_of(instruction, stack[row] or source[row]),
                )
            )
        of_kind = np.full(len(timeline.kinds), NONE, np.int32)
        of_kind[kinds] = groups + start
        return events, of_kind[of_event]

    def _stated_costs(self, kinds: Array, expressions: list[str]) -> list[dict[str, float]]:
        """For each of some kinds of TPU op, the costs that its stats state."""
        stats = self._timeline.kind_stats
        stated = {name: stats.integers(name).at(kinds, NONE).tolist() for name in COSTS[:3]}
        found = []
        for row, blob in enumerate(stats.blobs("memory_access_breakdown").at(kinds, NONE).tolist()):
            costs = {name: float(values[row]) for name, values in stated.items() if values[row] >= 0}
            if "flops" in costs and not costs.get("model_flops"):
                costs["model_flops"] = costs["flops"]
            elif "model_flops" in costs:  # Trace JSON has only these.
                costs.setdefault("flops", costs["model_flops"])
            if moved := costs.get("bytes_accessed"):
                costs |= self._traffic(blob) or {"hbm_bytes": moved * share_in_main_memory(expressions[row])}
            elif moved == 0:
                costs |= self._traffic(blob) or {"hbm_bytes": 0.0}
            found.append(costs)
        return found

    def _traffic(self, blob: int) -> dict[str, float]:
        """An op's bytes by memory, from its `memory_access_breakdown`; empty if that is missing or damaged."""
        try:
            entries = hlo_pb2.MemoryAccesses.FromString(
                b"" if blob == NONE else self._timeline.blobs[blob].as_py()
            ).entries
        except DecodeError:
            return {}
        traffic: dict[str, float] = defaultdict(float, dict.fromkeys(_TRAFFIC.values(), 0.0) if entries else {})
        for entry in entries:
            if name := _TRAFFIC.get((entry.space, entry.operation)):
                traffic[name] += entry.size
        return traffic
