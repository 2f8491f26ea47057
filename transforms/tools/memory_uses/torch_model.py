"""Works out the size of a PyTorch model, its gradients and its optimizer's state from the ops that use them."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from podlake.transforms.hlo.shapes import Shape
from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.frameworks.pytorch.arguments import read_inputs
from podlake.transforms.normalize.frameworks.pytorch.events import around, within
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric.arrays import Array, group, joined
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.tools.memory_uses.uses import Residents
from podlake.transforms.vocabulary import memory, pytorch, pytorch_scopes
from podlake.transforms.vocabulary.names import first_fit

_SOME = 0.1  # With a smaller share of the gradients allocated anew, the job keeps them from step to step.


class Lasting(NamedTuple):
    """What an allocator's events show: the most bytes of gradients from one backward pass, and the state for good."""

    gradients: int
    state: int


def model_sizes(profile: Profile, recorded: Lasting, *, has_all: bool) -> Residents:
    """What an allocator held of the model before the recording.

    Shapes tell that only if it `has_all` of the model. Otherwise its parameters are as large as their gradients.
    """
    timeline = profile.timeline
    trained, frozen = Counter[Shape](), 0
    if has_all and not timeline.host_kinds(memory.SHARDING).any():
        trained = _trained(profile)
        used = _used(profile)
        unseen = Counter({shape: count for shape, count in used.items() if shape not in trained})
        frozen = max(min(_bytes(unseen), _bytes(used) - _bytes(trained)), 0)
    trainable = _bytes(trained) or recorded.gradients
    state = 0 if profile.offload else _state_arrays(timeline) * trainable
    sizes = {
        memory.PARAMETERS: trainable + frozen,
        memory.GRADIENTS: trainable if recorded.gradients < _SOME * trainable else 0,
        memory.OPTIMIZER: max(state - recorded.state, 0),
    }
    return Residents(sizes, frozen)


def _bytes(shapes: Counter[Shape]) -> int:
    return sum(shape.size * count for shape, count in shapes.items())


def _by_owner(timeline: Timeline, events: Array, owner: Array, positions: tuple[int, ...]) -> dict[int, Counter[Shape]]:
    """Count some inputs of some ops for each of their owners. A shape's dimensions are sorted, to undo a transpose."""
    counts: dict[int, Counter[Shape]] = defaultdict(Counter)
    if len(events):
        which, inputs = read_inputs(timeline, events, with_values=False)
        cell, first = group(owner, which)
        for at, calls in zip(first.tolist(), np.bincount(cell).tolist(), strict=True):
            for shape in filter(None, map(inputs[which[at]].shape, positions)):
                counts[int(owner[at])][shape._replace(dimensions=tuple(sorted(shape.dimensions)))] += calls
    return counts


def _trained(profile: Profile) -> Counter[Shape]:
    """The shapes of the parameters that get gradients, from the backward pass that stores the most."""
    timeline, calls = profile.timeline, profile.dispatches.events
    stores = timeline.named(memory.GRADIENT_STORE)
    forward = calls[~within(timeline, timeline.named(pytorch.BACKWARD_OP))[calls]]
    turn = np.searchsorted(timeline.start[forward], timeline.start[stores])
    return max(_by_owner(timeline, stores, turn, (0,)).values(), key=_bytes, default=Counter())


def _used(profile: Profile) -> Counter[Shape]:
    """The shapes of the weights that the forward pass uses.

    A module counts once, however often it is called. Without modules, a step counts as many passes as all its counts
    allow. A head that has the shape of an embedding is taken to share it.
    """
    timeline = profile.timeline
    weighted = timeline.outermost(np.unique(joined([timeline.named(names) for _, names in memory.WEIGHTED_OPS])))
    weighted = weighted[~within(timeline, timeline.named(pytorch.BACKWARD_OP | pytorch.OPTIMIZER_STEP))[weighted]]
    module = around(timeline, timeline.named(pytorch_scopes.MODULE))[weighted]
    # The owner of an op is its call of a module, or else its step, counted downwards from -1.
    owner = np.where(module != NONE, module, -2 - profile.steps.of_event[weighted])
    calls: dict[int, Counter[Shape]] = defaultdict(Counter)
    tables, passes = set[Shape](), Counter[int]()
    for positions, names in memory.WEIGHTED_OPS:
        own = timeline.host_kinds(names)[timeline.kind[weighted]]
        for each, shapes in _by_owner(timeline, weighted[own], owner[own], positions).items():
            calls[each] += shapes
            passes[each] = 1 if each >= 0 else math.gcd(passes[each], *shapes.values())
            tables |= shapes.keys() if positions == (0,) else set()
    if profile.steps.names:
        calls.pop(-2 - NONE, None)
    layers: dict[int, Counter[Shape]] = defaultdict(Counter)
    for each, shapes in calls.items():
        name = int(timeline.name_codes(np.array([each]))[0]) if each >= 0 else NONE
        layers[name] |= Counter({shape: count // passes[each] for shape, count in shapes.items()})
    used = sum(layers.values(), Counter[Shape]())
    return used - Counter(shape for shape in tables if used[shape] == 2)


def _state_arrays(timeline: Timeline) -> int:
    """How many arrays the optimizer keeps for each parameter; of several, the fewest. 0 for one that is not known."""
    updates, arrays = timeline.named(pytorch.OPTIMIZER_STEP), []
    for code in np.unique(codes := timeline.name_codes(updates)):
        name = pytorch.OPTIMIZER_STEP.part(timeline.text(code))
        count, sign = first_fit(memory.OPTIMIZER_STATES, name) or (0, None)

        arrays.append(count + bool(sign and within(timeline, updates[codes == code])[timeline.named(sign)].any()))
    return min(arrays, default=0)
