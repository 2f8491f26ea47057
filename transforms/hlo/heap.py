"""Replays a program's buffer assignment, to find its peak memory and what is live then."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field, replace

from podlake.schemas.proto import hlo_pb2
from podlake.transforms.hlo.program import Instruction, Program, text
from podlake.transforms.hlo.shapes import TUPLE, arrays, shape_text

_Event = hlo_pb2.HeapTrace.Event
_POINTER_BYTES = 8


@dataclass(frozen=True)
class Buffer:
    """A block of a program's memory, with the instruction that defines it where that is known."""

    id: int
    group: str  # `parameter`, `output`, `constant` or `temporary`.
    size: int
    unpadded_size: int
    shape: str | None
    instruction: Instruction | None
    span: tuple[int, int] | None = None  # The positions at which a temporary is allocated and freed.
    is_donated: bool = False  # A parameter whose memory an output takes over.


@dataclass
class Heap:
    """One memory space. The curves have a point before each event of the replay, and one after the last."""

    fixed: list[Buffer]  # Live for the whole program.
    allocated: int  # All allocations together, with the gaps that packing leaves.
    instructions: list[str | None] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)
    unpadded_sizes: list[int] = field(default_factory=list)
    peak: int = 0  # A position on the curves.
    at_peak: list[Buffer] = field(default_factory=list)


def _group(allocation: hlo_pb2.Allocation) -> str:
    """What an allocation is for: the name of the first flag that it has, or else `temporary`."""
    flags = (allocation.is_parameter, allocation.is_output, allocation.is_thread_local, allocation.is_constant, True)
    return ("parameter", "output", "thread_local", "constant", "temporary")[flags.index(True)]


class Replay:
    """Plays back the allocations and frees that the compiler planned for a program."""

    def __init__(self, program: Program) -> None:
        self._program, self._assignment = program, program.message.assignment
        self._messages = {buffer.id: buffer for buffer in self._assignment.buffers}
        self._owner = {slot.buffer_id: each for each in self._assignment.allocations for slot in each.slots}

    def heaps(self) -> dict[int, Heap]:
        """The heap of each memory space that the program uses."""
        spaces = sorted({allocation.memory_space for allocation in self._assignment.allocations})
        return {space: self._heap(space) for space in spaces}

    def _heap(self, space: int) -> Heap:
        """Replay one memory space, to get its curves and the buffers that are live at its peak."""
        allocations = [each for each in self._assignment.allocations if each.memory_space == space]
        # Thread-local buffers lie on a stack.
        fixed = [self._whole(each) for each in allocations if _group(each) not in ("temporary", "thread_local")]
        heap = Heap(fixed, sum(each.size for each in allocations))
        size, unpadded = sum(b.size for b in fixed), sum(b.unpadded_size for b in fixed)
        canonical: dict[int, int] = {}  # Buffers that share storage count once, as the first of them.
        users: Counter[int] = Counter()
        live: dict[int, tuple[int, Buffer]] = {}
        lifetimes: list[tuple[int, int, Buffer]] = []

        events = self._trace(space)
        for position, event in enumerate(events):
            heap.instructions.append(text(event.instruction_name) or None)
            heap.sizes.append(size)
            heap.unpadded_sizes.append(unpadded)
            if event.buffer_id not in self._messages:
                continue
            if event.kind == _Event.SHARE:
                canonical[event.buffer_id] = canonical.get(event.shared_buffer_id, event.shared_buffer_id)
            root = canonical.get(event.buffer_id, event.buffer_id)
            if event.kind != _Event.FREE:
                users[root] += 1
                if root not in live:
                    live[root] = position, (buffer := self._buffer(event.buffer_id, root))
                    size, unpadded = size + buffer.size, unpadded + buffer.unpadded_size
            elif root in live:
                users[root] -= 1
                if not users[root]:
                    born, buffer = live.pop(root)
                    lifetimes.append((born, position, buffer))
                    size, unpadded = size - buffer.size, unpadded - buffer.unpadded_size
        heap.instructions.append(None)
        heap.sizes.append(size)
        heap.unpadded_sizes.append(unpadded)
        heap.peak = heap.sizes.index(max(heap.sizes))
        lifetimes += [(born, len(events), buffer) for born, buffer in live.values()]
        heap.at_peak = fixed + [
            replace(b, span=(born, freed)) for born, freed, b in lifetimes if born < heap.peak <= freed
        ]
        return heap

    def _trace(self, space: int) -> list[hlo_pb2.HeapTrace.Event]:
        """The trace of the space's temporary allocation, or else the one with the most events in the space."""
        traces = [list(trace.events) for trace in self._assignment.traces if trace.events]
        for events in traces:
            owner = self._owner.get(events[0].buffer_id)
            if owner is not None and owner.memory_space == space and _group(owner) == "temporary":
                return events

        def in_space(events: list[hlo_pb2.HeapTrace.Event]) -> int:
            buffers = (self._messages.get(event.buffer_id) for event in events)
            return sum(buffer is not None and buffer.memory_space == space for buffer in buffers)

        return max([[], *traces], key=in_space)

    def _whole(self, allocation: hlo_pb2.Allocation) -> Buffer:
        """An allocation, described by the largest buffer in it."""
        held = [self._messages[slot.buffer_id] for slot in allocation.slots if slot.buffer_id in self._messages]
        if not held:
            return Buffer(-1, _group(allocation), allocation.size, allocation.size, None, None)
        largest = self._buffer(max(held, key=lambda buffer: buffer.size).id)
        unpadded = allocation.size - (largest.size - largest.unpadded_size)
        whole = replace(largest, group=_group(allocation), size=allocation.size, unpadded_size=unpadded)
        return replace(whole, is_donated=allocation.is_parameter and allocation.is_output)

    def _buffer(self, buffer_id: int, storage_id: int | None = None) -> Buffer:
        """Describe a buffer as a temporary. One that shares the storage of `storage_id` has that one's size."""
        message = self._messages[buffer_id]
        size = self._messages.get(buffer_id if storage_id is None else storage_id, message).size
        definition = message.definition
        instruction = (
            self._program.instruction(text(definition.instruction_name)) if definition.instruction_name else None
        )
        if instruction is None and definition.instruction_id in self._program.by_id:
            instruction = Instruction(self._program, self._program.by_id[definition.instruction_id])
        if instruction is None:
            return Buffer(buffer_id, "temporary", size, size, None, None)
        shape = instruction.message.shape
        for index in definition.shape_index:
            shape = shape.tuple_shapes[index] if 0 <= index < len(shape.tuple_shapes) else shape
        unpadded = _POINTER_BYTES * len(shape.tuple_shapes) if shape.element_type == TUPLE else arrays(shape)[0].size
        return Buffer(buffer_id, "temporary", size, min(unpadded, size), shape_text(shape), instruction)
