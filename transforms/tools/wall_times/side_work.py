"""Finds the ops of a PyTorch loop outside the model's passes and its update, such as an average of weights."""

from __future__ import annotations

from enum import IntEnum

import numpy as np

from podlake.transforms.normalize import Profile
from podlake.transforms.numeric.arrays import Array, joined, sum_by
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.vocabulary import pytorch, pytorch_scopes, recorders

_NOTABLE_SHARE = 0.05  # Of a step. Fewer unnamed ops after an update may be the start of the model.


class _Mark(IntEnum):
    """What an instant shows the loop to be doing."""

    FORWARD = 0
    BACKWARD = 1
    UPDATE = 2
    EXCHANGE = 3
    NEW_BATCH = 4


def side_calls(profile: Profile) -> Array:
    """A mask of the main thread's calls that run ops beside the model, and of all within them."""
    tree, calls = profile.causes.tree, profile.dispatches
    ops = tree.find(calls.events[calls.function != calls.main])
    if profile.timeline.recorder.name != recorders.PYTORCH.name or len(ops) in (0, len(calls.events)):
        return np.zeros(len(tree), bool)
    ops = ops[profile.causes.phase[ops] == NONE]
    instants, marks = _landmarks(profile)
    found = np.append(_functions(profile, ops, instants, marks), _after_updates(profile, ops, instants, marks))
    mask: Array = tree.below(found) & (profile.causes.phase == NONE)
    return mask


def _landmarks(profile: Profile) -> tuple[Array, Array]:
    """The instants at which the job's own work starts something, in order, and the `_Mark` of each."""
    timeline, calls = profile.timeline, profile.dispatches
    updates = timeline.named(pytorch_scopes.OPTIMIZER)
    model = calls.events[calls.function == calls.main]
    starts = {
        _Mark.FORWARD: timeline.start[np.append(model, profile.links.of_kind("backward")[0])],
        _Mark.BACKWARD: timeline.start[timeline.named(pytorch.BACKWARD_OP)],
        _Mark.UPDATE: np.append(timeline.start[updates], timeline.end[updates] - 1),
        _Mark.EXCHANGE: timeline.start[timeline.named(pytorch.COLLECTIVE_CALL | pytorch.COLLECTIVE_WAIT)],
        _Mark.NEW_BATCH: np.append(timeline.start[profile.loaders], profile.steps.dispatched),
    }
    instants = joined(list(starts.values()))
    order = np.argsort(instants, kind="stable")
    return instants[order], np.repeat(list(starts), [len(each) for each in starts.values()])[order]


def _functions(profile: Profile, ops: Array, instants: Array, marks: Array) -> Array:
    """The user's functions that run some of `ops` and none of the job's own work."""
    tree = profile.causes.tree
    calls = np.unique(tree.outer[ops])
    calls = calls[(calls != NONE) & tree.is_users[calls]]
    own = marks != _Mark.NEW_BATCH
    calls = calls[np.searchsorted(instants[own], tree.start[calls]) == np.searchsorted(instants[own], tree.end[calls])]
    padded = np.append(marks, _Mark.NEW_BATCH)
    before, after = (
        padded[np.searchsorted(instants, tree.start[calls], side="right") - 1],
        padded[np.searchsorted(instants, tree.start[calls], side="right")],
    )
    in_model = tree.below(np.flatnonzero(tree.named(pytorch_scopes.MODULE | pytorch_scopes.OPTIMIZER)))[calls]
    in_model |= np.isin(before, (_Mark.FORWARD, _Mark.EXCHANGE)) & np.isin(after, (_Mark.FORWARD, _Mark.EXCHANGE))
    is_hook = tree.of_parent(tree.named(pytorch.HOOK_CALLER), False) & ~tree.named(pytorch.FORWARD_METHOD)
    # Without an optimizer, what follows the backward pass is an update that the user wrote.
    is_update = (before == _Mark.BACKWARD) & ~(marks == _Mark.UPDATE).any()
    found: Array = calls[(~in_model | is_hook[calls]) & ~is_update]
    return found


def _after_updates(profile: Profile, ops: Array, instants: Array, marks: Array) -> Array:
    """Those of `ops` that follow an optimizer's update, if they take long before the next of the job's own work."""
    tree, dispatched = profile.causes.tree, profile.steps.dispatched
    if len(dispatched) < 2:
        return ops[:0]
    own = marks != _Mark.NEW_BATCH
    instants, marks = instants[own], marks[own]
    latest = np.searchsorted(instants, tree.start[ops], side="right") - 1
    follows = (latest >= 0) & (marks[latest] == _Mark.UPDATE)
    follows &= ~tree.below(np.flatnonzero(tree.named(pytorch_scopes.OPTIMIZER | pytorch_scopes.MODULE)))[ops]
    follows &= np.append(instants, np.iinfo(np.int64).max)[latest + 1] >= tree.end[ops]
    ops, latest = ops[follows], latest[follows]
    lengths = sum_by(latest, tree.end[ops] - tree.start[ops], len(instants))
    found: Array = ops[lengths[latest] >= _NOTABLE_SHARE * np.median(np.diff(np.sort(dispatched)))]
    return found
