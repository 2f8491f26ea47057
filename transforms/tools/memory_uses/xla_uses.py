"""Tells what TensorFlow's allocations and XLA's buffers are for, by the names of their ops."""

from __future__ import annotations

from collections import Counter, defaultdict
from functools import partial

import numpy as np
import pyarrow as pa

from podlake.transforms.hlo.heap import Buffer, Heap, Replay
from podlake.transforms.hlo.program import Program
from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.devices.allocations import Allocations
from podlake.transforms.numeric.arrays import Array
from podlake.transforms.tools.memory_uses.uses import Residents, Uses
from podlake.transforms.vocabulary import memory, scopes
from podlake.transforms.vocabulary.names import first_fit


def xla_uses(profile: Profile, found: Allocations) -> Uses:
    """The purposes of a profile's allocations. A device held the arguments of its largest program already."""
    heaps = (Replay(program).heaps().get(0) for program in running_programs(profile))
    sizes = Counter[int]()
    if largest := max(filter(None, heaps), key=lambda heap: max(heap.sizes), default=None):
        for buffer in largest.fixed:
            sizes[_of_argument(buffer)] += buffer.size * (buffer.group == "parameter")
    del sizes[memory.UNKNOWN]
    residents = [Residents({} if memory.HOST_ALLOCATOR.fits(name) else sizes) for name in found.allocator_names]
    return Uses(partial(_describe, found), residents, np.zeros(len(found.events), bool))


def running_programs(profile: Profile) -> list[Program]:
    """The programs that ran during the recording. A profile also embeds those that only set the job up."""
    ids, names = {op.program_id for op in profile.xla.ops}, {op.program for op in profile.xla.ops}
    return [each for each in profile.programs if (each.id in ids if ids - {None} else each.name in names)]


def _describe(found: Allocations, rows: Array) -> dict[str, pa.Array]:
    names, regions = (found.columns[column].take(rows).to_pylist() for column in ("op_name", "region"))
    read = [scopes.read_name(name) if name else None for name in names]
    category = [
        memory.TEMPORARY if memory.SCRATCH_REGION.fits(region) else _of_op(named) if region else memory.UNKNOWN
        for named, region in zip(read, regions, strict=True)
    ]
    return {
        "category": pa.array(memory.CATEGORIES).take(np.array(category, np.int64)),
        "scope": pa.array([(named and "/".join(named.scopes)) or None for named in read], pa.string()),
    }


def _of_op(named: scopes.Named | None) -> int:
    """The category of an op's result. In the backward pass, a name does not tell a weight's gradient from others."""
    if named is None:
        return memory.UNKNOWN
    return memory.ACTIVATIONS if named.stated_pass in (None, scopes.FORWARD, scopes.RECOMPUTE) else memory.TEMPORARY


def donations(heap: Heap) -> list[tuple[Buffer, Buffer]]:
    """Pair the outputs that have memory of their own with arguments of the same size that could give them theirs.

    An output's memory can go by a temporary that has it first, so an argument that is named as state needs only its
    size. Any other needs its shape too, and comes last, since a batch can have that by chance.
    """
    outputs: dict[int, list[Buffer]] = defaultdict(list)
    for buffer in heap.fixed:
        if buffer.group == "output":
            outputs[buffer.size].append(buffer)
    arguments = (buffer for buffer in heap.fixed if buffer.group == "parameter" and not buffer.is_donated)
    pairs = []
    for argument in sorted(arguments, key=lambda buffer: _of_argument(buffer) == memory.UNKNOWN):
        is_state, alike = _of_argument(argument) != memory.UNKNOWN, outputs[argument.size]
        fitting = (at for at, each in enumerate(alike) if is_state or each.shape == argument.shape)
        if (at := next(fitting, None)) is not None:
            pairs.append((argument, alike.pop(at)))
    return pairs


def buffer_uses(heap: Heap) -> list[tuple[str, str | None]]:
    """The category and the layer of each buffer at a program's peak.

    An output is what the argument is that it replaces. A backward result with a weight's shape is a gradient.
    """
    replaced = {output.id: _of_argument(argument) for argument, output in donations(heap)}
    arguments = (buffer for buffer in heap.fixed if buffer.group == "parameter")
    weights = {_dimensions(buffer) for buffer in arguments if _of_argument(buffer) == memory.PARAMETERS}

    def use(buffer: Buffer) -> tuple[int, str | None]:
        if buffer.group == "parameter":
            return _of_argument(buffer), None
        if buffer.group != "temporary":
            return replaced.get(buffer.id, memory.UNKNOWN), None
        if not (name := buffer.instruction and buffer.instruction.op_name):
            return memory.TEMPORARY, None
        named = scopes.read_name(name)
        has_weights_shape = _dimensions(buffer) in weights
        category = memory.TEMPORARY if has_weights_shape else _of_op(named)
        is_gradient = has_weights_shape and named.stated_pass == scopes.BACKWARD
        return memory.GRADIENTS if is_gradient else category, "/".join(named.scopes) or None

    return [(memory.CATEGORIES[category], scope) for category, scope in map(use, heap.at_peak)]


def _of_argument(buffer: Buffer) -> int:
    category = first_fit(memory.ARGUMENTS, buffer.instruction.op_name if buffer.instruction else None)
    return memory.UNKNOWN if category is None else category


def _dimensions(buffer: Buffer) -> tuple[str, ...]:
    """A buffer's dimensions in order of their digits, so that a transposed one has the same."""
    return tuple(sorted((buffer.shape or "").partition("[")[2].partition("]")[0].split(",")))
