"""What PyTorch's ops show of their layers and passes: by the modules, annotations and autograd nodes around them."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.frameworks.pytorch.events import around, launch_records, op_kinds
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric import trees
from podlake.transforms.numeric.arrays import Array, group, joined
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.tools.scope_times.places import Clues, Path
from podlake.transforms.vocabulary import gpu, python, pytorch
from podlake.transforms.vocabulary import pytorch_scopes as names
from podlake.transforms.vocabulary.activities import op_class
from podlake.transforms.vocabulary.scopes import BACKWARD, FORWARD, MOST_DEPTH, OPTIMIZER, RECOMPUTE


class _Role(IntEnum):
    """What an event says of the ops within it. Where an event has two roles, the later here counts."""

    ANNOTATION = 0
    MODULE = 1
    FORWARD = 2
    OPTIMIZER = 3
    LOADER = 4
    NODE = 5
    ACCUMULATION = 6
    RECOMPUTATION = 7


class _State(NamedTuple):
    """What holds for the ops within an event. In the backward pass, `forward` is the op that is differentiated."""

    path: Path = ()
    stated_pass: str | None = None
    forward: int = NONE
    is_input: bool = False
    is_accumulation: bool = False
    is_placed: bool = False  # It lies in a layer that is recomputed.


def torch_clues(profile: Profile, events: Array) -> tuple[Array, list[Clues]]:
    """Read the scope and pass of PyTorch's ops or kernels.

    Returns each event's position in a list of distinct `Clues`, and that list.
    """
    timeline, links = profile.timeline, profile.links
    ops = timeline.of_kinds(op_kinds(timeline) & ~timeline.host_kinds(names.ENCLOSING_OP))
    calls = timeline.outermost(ops)
    differentiated = np.zeros(len(timeline) + 1, bool)
    differentiated[around(timeline, calls)[links.of_kind("backward")[0]]] = True
    differentiated[NONE] = False
    states, state = _states(profile, calls[~differentiated[calls]])
    frames = timeline.of_kinds(timeline.host_kinds(python.FRAME) & ~timeline.host_kinds(names.LIBRARY_FRAME))
    call, frame = (links.spread(each, each) for each in (calls, frames))

    # An op of the backward pass goes by the name and the line of its forward op.
    state = state[events]
    forward = np.array([each.forward for each in states], np.int64)[state]
    source = np.where(forward == NONE, events, forward)
    label = timeline.name_codes(
        np.select([call[source] != NONE, call[events] != NONE], [call[source], call[events]], events)
    )
    line = np.where(frame[source] == NONE, 0, timeline.name_codes(frame[source]))
    distinct: dict[_State, int] = {}
    state = np.array([distinct.setdefault(each._replace(forward=NONE), len(distinct)) for each in states])[state]
    keys = (state, profile.activity[events], profile.ops.op[events], differentiated[call[events]].astype(np.int8))
    clue, first = group(*keys, label, line)
    states, types = list(distinct), profile.ops.types.to_pylist()
    rows = zip(
        *(key[first].tolist() for key in keys), *(timeline.strings(c[first]) for c in (label, line)), strict=True
    )
    return clue, [
        _clues(states[at], op_class(activity), types[op], bool(has_gradient), name, python.FRAME.part(function))
        for at, activity, op, has_gradient, name, function in rows
    ]


def _clues(state: _State, kind: str, op_type: str, has_gradient: bool, label: str, line: str | None) -> Clues:
    is_matrix, stated = pytorch.MATRIX_TYPE.fits(op_type), state.stated_pass
    if stated is None and names.UPDATE_OP.fits(label):
        stated = OPTIMIZER
    elif stated is None and (has_gradient or is_matrix):
        stated = FORWARD
    # The gradients of many layers are reduced together, when the last of them is ready.
    path, line = ((), None) if state.is_accumulation and kind == "collective" else (state.path, line)
    return Clues(path, stated, gpu.short_name(label), "input" if state.is_input else kind, is_matrix, line)


def _marks(profile: Profile, plain_calls: Array) -> tuple[Array, Array]:
    """Find the events that set the scope or pass of the ops within them, such as modules.

    Returns them ascending, and each one's `_Role`.
    """
    timeline = profile.timeline
    is_annotation = timeline.in_category(pytorch.ANNOTATION_CATEGORY) & ~timeline.host_kinds(names.NO_LAYER)
    annotations = np.setdiff1d(timeline.timed(timeline.of_kinds(is_annotation)), launch_records(timeline))
    nodes = timeline.named(pytorch.BACKWARD_OP)
    nodes = nodes[~np.isin(timeline.parent[nodes], timeline.named(pytorch.ENGINE_OP))]
    # Before PyTorch 1.10, autograd's own threads sum gradients outside any node.
    own_threads = np.setdiff1d(timeline.line_of(nodes), timeline.line_of(profile.links.of_kind("backward")[0]))
    sums = plain_calls[
        np.isin(timeline.line_of(plain_calls), own_threads) & (around(timeline, nodes)[plain_calls] == NONE)
    ]
    found = {
        _Role.ANNOTATION: np.setdiff1d(annotations, profile.steps.markers),
        _Role.MODULE: timeline.named(names.MODULE),
        _Role.FORWARD: timeline.named(names.FORWARD),
        _Role.OPTIMIZER: timeline.named(names.OPTIMIZER),
        _Role.LOADER: timeline.named(pytorch.LOADING),
        _Role.NODE: nodes,
        _Role.ACCUMULATION: np.append(np.intersect1d(nodes, timeline.named(names.ACCUMULATION)), sums),
        _Role.RECOMPUTATION: np.append(timeline.named(names.RECOMPUTATION), _run_again(timeline, nodes, plain_calls)),
    }
    role = np.full(len(timeline), NONE, np.int8)
    for each, own in found.items():
        role[own] = each
    marks = np.unique(joined(list(found.values())))
    return marks, role[marks]


def _run_again(timeline: Timeline, nodes: Array, plain_calls: Array) -> Array:
    """Find the forward ops that activation checkpointing recomputes inside autograd's nodes, without needing stacks.

    Forward ops have a sequence number and backward ops do not. A custom node can hold a few numbered ops for other
    reasons, so a node counts only if one of them is a matrix product.
    """
    numbered = plain_calls[timeline.stats.integers("Sequence number").at(plain_calls, NONE) >= 0]
    node = around(timeline, nodes)[numbered]
    multiplies = timeline.host_kinds(pytorch.MATRIX_TYPE)[timeline.kind[numbered]]
    found: Array = numbered[(node != NONE) & np.isin(node, node[multiplies])]
    return found


def _states(profile: Profile, plain_calls: Array) -> tuple[list[_State], Array]:
    """Work out the scope and pass inside each mark.

    Returns those states, with a last one for outside all marks, and every event's position among them.
    """
    timeline = profile.timeline
    marks, roles = _marks(profile, plain_calls)
    within = profile.links.spread(marks, np.arange(len(marks)))
    above, forward_op = trees.nearest_above(timeline.parent, marks), np.full(len(marks) + 1, NONE)
    causes, effects = profile.links.of_kind("backward")
    # A node's link ends in the op that the engine's event encloses.
    nodes = marks[roles == _Role.NODE]
    node = around(timeline, nodes)[effects]
    forward_op[np.searchsorted(marks, node[node != NONE])] = causes[node != NONE]
    codes, which = np.unique(timeline.name_codes(marks), return_inverse=True)
    layers = list(map(names.layer_name, timeline.strings(codes)))

    states, latest_node = [_State()] * (len(marks) + 1), _State()
    paths: dict[str, Path] = {}  # Where each layer lies in the forward pass.
    # Whatever a mark depends on has started before it.
    order = np.argsort(timeline.start[marks], kind="stable")
    columns = (each[order].tolist() for each in (roles, above, which, forward_op[:-1]))
    for mark, role, outer, name, forward in zip(order.tolist(), *columns, strict=True):
        state, layer = states[outer], layers[name]
        if role == _Role.NODE:
            state = latest_node = _State(() if forward == NONE else states[within[forward]].path, BACKWARD, forward)
        elif role == _Role.ACCUMULATION:  # It has no link, but runs right after the node that gives its gradient.
            state = latest_node._replace(stated_pass=BACKWARD, is_accumulation=True)
        elif role == _Role.RECOMPUTATION:
            state = _State(state.path, RECOMPUTE, is_placed=state.is_placed)
        elif role == _Role.LOADER:
            state = state._replace(is_input=True)
        else:
            state = _entered(state, _Role(role), layer, paths)
        states[mark] = state
    return states, within


def _entered(outer: _State, role: _Role, layer: str | None, paths: dict[str, Path]) -> _State:
    """The state within a module or an annotation. The first path of each layer is noted in `paths`."""
    if outer.stated_pass in (BACKWARD, RECOMPUTE):
        if layer and (role == _Role.MODULE or (role == _Role.ANNOTATION and outer.stated_pass == RECOMPUTE)):
            # The outermost layer that runs again lies where it did the first time, and not in the node that needs it.
            path = (*outer.path, layer)[:MOST_DEPTH]
            return _State(path if outer.is_placed else paths.get(layer, path), RECOMPUTE, is_placed=True)
        return outer
    if outer.stated_pass == OPTIMIZER and outer.path and role != _Role.MODULE:
        return outer
    stated = {_Role.MODULE: FORWARD, _Role.FORWARD: FORWARD, _Role.OPTIMIZER: OPTIMIZER}.get(role, outer.stated_pass)
    if layer is None:
        return outer._replace(stated_pass=stated)
    paths.setdefault(layer, path := (*outer.path, layer)[:MOST_DEPTH])
    return outer._replace(path=path, stated_pass=stated)
