"""What XLA's instructions show of their layers and passes: by their names, their stacks and their operands."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import chain, islice

from podlake.transforms.hlo.costs import matrix_ops
from podlake.transforms.hlo.program import Instruction, Program
from podlake.transforms.normalize.ops.stacks import stack_of
from podlake.transforms.normalize.ops.xla_ops import XlaOp
from podlake.transforms.tools.scope_times.places import Clues
from podlake.transforms.tools.scope_times.stack_layers import layers_by_stack
from podlake.transforms.vocabulary import jax, phases, scopes, sources, tensorflow
from podlake.transforms.vocabulary import xla as xla_names
from podlake.transforms.vocabulary.activities import MATRIX_TYPE
from podlake.transforms.vocabulary.op_names import FrameworkOp
from podlake.transforms.vocabulary.scopes import BACKWARD, FORWARD, OPTIMIZER, OTHER, RECOMPUTE, Named
from podlake.transforms.vocabulary.sources import Frame

_MOST_NEIGHBOURS = 32  # How many instructions are searched for one that has a name.


def xla_clues(ops: Sequence[XlaOp], framework_ops: Sequence[FrameworkOp], classes: Sequence[str]) -> list[Clues]:
    """The clues of some XLA ops, given the framework op and the class of each."""
    members = defaultdict(list)
    for position, op in enumerate(ops):
        members[op.program_id, op.program].append(position)
    found = {}
    trains = any(phases.BACKWARD_OP.fits(name) for name in {op.name for op in framework_ops})
    for positions in members.values():
        embedded = next((each.program for at in positions if (each := ops[at].instruction)), None)
        graph = _DataFlow(embedded) if embedded else None
        origins = [_origin(ops[at], framework_ops[at], graph) for at in positions]
        names = [scopes.read_name(name) for name, _ in origins]
        stacks = [stack for _, stack in origins]
        layers = layers_by_stack(stacks, [named.stated_pass for named in names], ops[positions[0]].program or "")
        multiplies = [_multiplies(ops[at], framework_ops[at]) for at in positions]
        differentiates = any(named.stated_pass == BACKWARD for named in names)
        has_matrices = any(multiplies)
        only_updates = trains and not has_matrices and any(jax.UPDATE_OP.fits(name) for name, _ in origins)
        for at, named, stack, called, is_matrix in zip(positions, names, stacks, layers, multiplies, strict=True):
            op, stated = ops[at], named.stated_pass
            if xla_names.RECOMPUTED.fits(op.name):
                stated = RECOMPUTE
            elif stated is None and _updates(op, named, stack, graph, differentiates, only_updates, classes[at]):
                stated = OPTIMIZER
            elif stated is None and not differentiates and has_matrices and classes[at] == "compute":
                stated = FORWARD  # Such as evaluation.
            path = named.scopes or (() if stated == OPTIMIZER else called)
            if stated is None and not named.scopes and differentiates and not is_matrix:
                stated = OTHER
            line = sources.user_line(stack)
            found[at] = Clues(path, stated, _label(op, named), classes[at], is_matrix, line)
    return [found[at] for at in range(len(ops))]


def _multiplies(op: XlaOp, framework_op: FrameworkOp) -> bool:
    return MATRIX_TYPE.fits(framework_op.type) or bool(op.instruction and matrix_ops(op.instruction))


def _label(op: XlaOp, named: Named) -> str:
    """The framework's name for the op, or else XLA's without its number."""
    return re.sub(xla_names.NUMBER, "", named.leaf) or op.name


def _updates(
    op: XlaOp,
    named: Named,
    stack: tuple[Frame, ...],
    graph: _DataFlow | None,
    differentiates: bool,
    only_updates: bool,
    op_class: str,
) -> bool:
    """Whether an op outside the differentiated function belongs to the optimizer."""
    if sources.is_optimizers(stack):
        return True
    if op_class == "collective":
        return False
    if only_updates or tensorflow.UPDATE_TYPE.fits(named.leaf):
        return True
    if graph and op.instruction:
        return differentiates and op.instruction.message.id in graph.after_gradients
    return differentiates and not named.scopes and scopes.UPDATE_TYPE.fits(named.leaf)


def _origin(op: XlaOp, framework_op: FrameworkOp, graph: _DataFlow | None) -> tuple[str, tuple[Frame, ...]]:
    """The op name and the stack that place an op. An op that the compiler inserted borrows those of a neighbour."""
    if graph and op.instruction and not _has_origin(op.instruction) and (source := graph.source(op.instruction)):
        return source.op_name, stack_of(source)
    is_parameter = op.instruction and op.instruction.op_name and not _has_origin(op.instruction)
    return op.name if is_parameter else framework_op.name, op.stack


def _has_origin(instruction: Instruction) -> bool:
    """Whether an instruction names a framework op.

    A copy of a parameter has only the parameter's name, which does not count.
    """
    return bool(instruction.op_type) or "/" in instruction.op_name.partition("[")[0]


def _is_backward(instruction: Instruction) -> bool:
    return phases.BACKWARD_OP.fits(instruction.op_name)


def _parts(fusion: Instruction) -> Iterator[Instruction]:
    """A fusion's instructions: its matrix ops first, and then all of them from last to first."""
    yield from matrix_ops(fusion)
    yield from reversed(fusion.fused)


class _DataFlow:
    """How a program's instructions feed each other."""

    def __init__(self, program: Program) -> None:
        self._program = program

    @cached_property
    def after_gradients(self) -> set[int]:
        """The instructions that compute a gradient, or use one. Operands and callees are listed before their users."""
        is_backward = cache(lambda name: phases.BACKWARD_OP.fits(name.decode(errors="replace")))
        found, callees = set[int](), set[int]()
        for computation in self._program.computations.values():
            for each in computation.instructions:
                uses = not (found.isdisjoint(each.operand_ids) and callees.isdisjoint(each.called_computation_ids))
                if uses or is_backward(each.origin.op_name):
                    found.add(each.id)
                    callees.add(computation.id)
        return found

    @cached_property
    def _users(self) -> dict[int, list[int]]:
        users = defaultdict(list)
        for each in self._program.by_id.values():
            for operand in each.operand_ids:
                users[operand].append(each.id)
        return users

    def source(self, instruction: Instruction) -> Instruction | None:
        """Find the nearest instruction that names a framework op: inside this one, or else among its users, or else its
        operands.

        The last steps of a weight's gradient are used only by the optimizer, so for those a backward operand wins.
        """
        within = next(self._named([instruction]), None)
        user = within or next(self._named(self._neighbours(instruction, True)), None)
        operands = self._named(self._neighbours(instruction, False))
        if not within and not (user and _is_backward(user)) and instruction.message.id in self.after_gradients:
            return next(filter(_is_backward, operands), user)
        return user or next(operands, None)

    @staticmethod
    def _named(instructions: Iterable[Instruction]) -> Iterator[Instruction]:
        """For each instruction that has one, itself or the part of it that has an origin."""
        for each in instructions:
            yield from islice(filter(_has_origin, chain([each], _parts(each))), 1)

    def _neighbours(self, instruction: Instruction, downstream: bool) -> Iterator[Instruction]:
        """Yield an instruction and then its users (if `downstream`) or operands, nearest first.

        It stops at tuples, which mix unrelated arrays.
        """
        queue, by_id = [instruction.message.id], self._program.by_id
        for current in queue:
            yield Instruction(self._program, by_id[current])
            further = self._users.get(current, ()) if downstream else by_id[current].operand_ids
            fresh = (i for i in further if i in by_id and i not in queue and by_id[i].opcode != b"tuple")
            queue += list(fresh)[: _MOST_NEIGHBOURS - len(queue)]
