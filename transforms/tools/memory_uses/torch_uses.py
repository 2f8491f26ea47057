"""Tells what PyTorch's allocations are for, by where each is made and how long it lives."""

from __future__ import annotations

from functools import partial

import numpy as np
import pyarrow as pa

from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.devices.allocations import Allocations
from podlake.transforms.normalize.frameworks.pytorch.events import around, op_kinds, within
from podlake.transforms.normalize.notes import recorder_notes
from podlake.transforms.numeric.arrays import Array, sum_by, to_numpy
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.tools.memory_uses.torch_model import Lasting, model_sizes
from podlake.transforms.tools.memory_uses.torch_shapes import shapes_of
from podlake.transforms.tools.memory_uses.uses import Residents, Uses
from podlake.transforms.tools.scope_times.torch_clues import torch_clues
from podlake.transforms.vocabulary import memory, pytorch, pytorch_scopes

_NEVER = np.iinfo(np.int64).max


def torch_uses(profile: Profile, found: Allocations) -> Uses:
    """The purposes of a profile's allocations.

    What outlives the backward pass that made it is a gradient, and what outlives an optimizer's step is its state.
    Anything else that outlives its op is an activation, as are inputs and a KV cache. The rest is temporary.
    """
    timeline, events = profile.timeline, found.events
    made = timeline.start[events]
    freed = np.append(made, _NEVER)[found.replaced_by]
    ops = timeline.outermost(timeline.of_kinds(op_kinds(timeline) & ~timeline.host_kinds(pytorch_scopes.ENCLOSING_OP)))
    is_backward = within(timeline, timeline.named(pytorch.BACKWARD_OP))
    op, update = around(timeline, ops)[events], around(timeline, timeline.named(pytorch.OPTIMIZER_STEP))[events]

    # A backward pass lasts until the loop does something else.
    calls = profile.dispatches.events
    others = np.append(calls[~is_backward[calls]], timeline.named(memory.OPTIMIZER_CALL))
    resumed = np.append(np.sort(timeline.start[others]), _NEVER)
    turn = np.searchsorted(resumed, made)
    category = np.select(
        [is_backward[events], update != NONE, (op != NONE) & (freed <= timeline.end[op])],
        [
            np.where(freed >= resumed[turn], memory.GRADIENTS, memory.TEMPORARY),
            np.where(freed > timeline.end[update], memory.OPTIMIZER, memory.TEMPORARY),
            memory.TEMPORARY,
        ],
        memory.ACTIVATIONS,
    )
    if not len(ops):  # Without the host's ops, nothing tells.
        category[:] = memory.UNKNOWN

    size = to_numpy(found.columns["allocation_bytes"]) * found.is_allocation
    products = timeline.start[timeline.named(pytorch.MATRIX_TYPE)]
    is_resident = found.is_allocation & (freed == _NEVER) & (made < (products.min() if len(products) else 0))
    names, residents = found.allocator_names, []
    notes = recorder_notes(timeline)
    homes = [name for name in names if name != "CPU"] or ([] if profile.devices else names)
    for allocator, name in enumerate(names):
        own = size * (found.allocator == allocator)
        recorded = Lasting(
            gradients=int(sum_by(turn, own * (category == memory.GRADIENTS), len(resumed)).max()),
            state=int(own[(category == memory.OPTIMIZER) & (freed == _NEVER)].sum()),
        )
        held = model_sizes(profile, recorded, has_all=homes == [name]) if name in homes else Residents({})
        if notes and name in notes.held_bytes:
            held = _with_measured(held, notes.held_bytes[name])
        if not 0 < held.sizes.get(memory.PARAMETERS, 0) <= 2 * own[is_resident].sum():
            is_resident &= found.allocator != allocator
        residents.append(held._replace(is_counted=name != "CPU"))
    return Uses(partial(_describe, profile, found, category, op), residents, is_resident)


def _with_measured(held: Residents, noted: dict[str, int]) -> Residents:
    """Residents with the sizes that the recorder noted. Gradients stay as inferred, since a step may free those."""
    sizes = {each: noted.get(memory.CATEGORIES[each], 0) for each in (memory.PARAMETERS, memory.OPTIMIZER)}
    measured = {category: size for category, size in sizes.items() if size}
    frozen = 0 if memory.PARAMETERS in measured else held.frozen
    return Residents({**held.sizes, **measured}, frozen, measured=frozenset(measured))


def _describe(profile: Profile, found: Allocations, category: Array, op: Array, rows: Array) -> dict[str, pa.Array]:
    """The category, layer, type and shape of some allocations. `op` is each one's outermost op, or `NONE`."""
    placed, scopes = np.unique(op[rows]), dict[int, str | None]()
    if len(placed := placed[placed != NONE]):
        clue, clues = torch_clues(profile, placed)
        scopes = {each: "/".join(clues[at].path) or None for each, at in zip(placed.tolist(), clue, strict=True)}
    shapes = shapes_of(profile.timeline, op[rows], to_numpy(found.columns["allocation_bytes"])[rows])
    return {
        "category": pa.array(memory.CATEGORIES).take(category[rows]),
        "scope": pa.array(map(scopes.get, op[rows].tolist()), pa.string()),
        "data_type": pa.array([shape and shape.type for shape in shapes], pa.string()),
        "shape": pa.array([shape and shape.without_layout.removeprefix(shape.type) for shape in shapes], pa.string()),
    }
