"""Names the code that some stretches of wall time are spent in."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from podlake.schemas.wall import BLAME_TIMES
from podlake.transforms.normalize import Profile
from podlake.transforms.numeric.arrays import Array, group, null_if_negative, rank_within, sum_by
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.vocabulary import jax, phases, python, pytorch, tensorflow
from podlake.transforms.vocabulary.phases import Phase

_MOST_ROWS = 6  # For each period and phase.


def blame_rows(profile: Profile, step: Array, phase: Array, events: Array, length: Array) -> pa.Table:
    """The rows of `blame_times`, from the step, phase, innermost event and length of some stretches."""
    names, is_elsewhere = _culprits(profile, events, phase)
    row, first = group(step, phase, *names)
    blamed = sum_by(row, length, len(first))
    order = np.argsort(-blamed, kind="stable")
    order = order[(names[0][first[order]] != NONE) & (blamed[order] > 0)]
    order = order[rank_within(group(step[first[order]], phase[first[order]])[0]) < _MOST_ROWS]
    inner, outer, call = (spelt(profile, each[first[order]]) for each in names)
    return BLAME_TIMES.from_columns(
        step_index=null_if_negative(step[first[order]].astype(np.int32)),
        phase=[Phase(each).name.lower() for each in phase[first[order]].tolist()],
        function=inner[0],
        source_line=inner[1],
        outer_function=outer[0],
        outer_source_line=outer[1],
        library_call=call[0],
        is_on_other_thread=is_elsewhere[first[order]],
        blamed_ps=blamed[order],
    )


def functions_of(profile: Profile, events: Array, phase: Array) -> tuple[pa.Array, pa.Array]:
    """The function to blame for each event in its phase, and its file and line; NULL for `NONE`."""
    names, known = np.full(len(events), NONE), events != NONE
    if known.any():
        names[known] = _culprits(profile, events[known], phase[known])[0][0]
    return spelt(profile, names)


def _culprits(profile: Profile, events: Array, phase: Array) -> tuple[tuple[Array, Array, Array], Array]:
    """Find the code to blame for each event.

    Returns the name codes of the user's innermost function, their outermost function and the library call that they
    make, each `NONE` if unknown; and a mask of the events that wait for another thread, whose code is then the one
    named.
    """
    tree, awaited = profile.causes.tree, profile.causes.awaited
    own_name = profile.timeline.name_codes(events)
    call = np.where(np.isin(phase, (Phase.COMPILE, Phase.OFFLOAD)), NONE, tree.positions(events))
    if not len(tree):
        return (own_name, own_name, np.full(len(events), NONE)), np.zeros(len(events), bool)
    is_elsewhere = (call != NONE) & (awaited[call] != NONE) & (tree.outer[awaited[call]] != NONE)
    is_elsewhere &= phase != Phase.CHECKPOINT
    leaf = np.where(is_elsewhere, awaited[call], call)

    # Without a user function, name the outermost library call that is no wait or wrapper.
    is_silent = tree.named(phases.ANY_WAIT | python.NEXT | python.ANONYMOUS | python.CONTEXT_METHOD | phases.WRAPPER)
    is_waiting = tree.below(np.flatnonzero(tree.named(phases.ANY_WAIT)))
    speaks = ~tree.is_loop & ~is_silent & ~is_waiting
    outermost = tree.outermost(speaks)
    fetches = tree.named(python.ITERATOR | pytorch.DATA_LOADER)  # What such a call runs says more.
    beneath = tree.outermost(speaks & ~fetches & tree.named(python.FRAME))
    outermost = np.where(np.append(fetches, False)[outermost] & (beneath != NONE), beneath, outermost)
    inner = np.where(tree.inner != NONE, tree.inner, outermost)
    frames = np.flatnonzero(tree.is_users)
    caller = tree.inherit(frames, frames)
    inner = np.where((inner == NONE) & tree.is_loop, caller, inner)
    outer = np.where(tree.outer != NONE, tree.outer, inner)
    # The library call is the first such call below the user's function.
    beyond = speaks & (tree.inner != NONE) & (tree.inner != np.arange(len(tree))) & ~tree.named(python.OBJECT_CALL)
    below_inner = beyond & (tree.of_parent(_first_below(tree.inner, beyond, profile), NONE) == NONE)
    starts = np.flatnonzero(below_inner | (tree.inner == np.arange(len(tree))))
    library = tree.inherit(starts, np.where(below_inner[starts], starts, NONE))
    if len(transfers := np.flatnonzero(tree.named(jax.TRANSFER) & tree.is_dispatch)):  # Of a jitted call's arguments.
        library = np.where(library == NONE, tree.outermost(tree.below(transfers)), library)

    name = np.append(tree.name, NONE)
    found = [np.where(call == NONE, own_name, name[each[leaf]]) for each in (inner, outer)]
    found.append(np.where(call == NONE, NONE, name[library[leaf]]))
    if len(syncs := np.flatnonzero(phase == Phase.SYNC)):  # Here the wait is the cause, even in the loop's own code.
        caller = name[np.append(caller, NONE)[call[syncs]]]
        found[0][syncs] = found[1][syncs] = np.where(caller == NONE, own_name[syncs], caller)
        found[2][syncs] = np.where(caller == NONE, NONE, own_name[syncs])
    return (found[0], found[1], found[2]), is_elsewhere


def _first_below(inner: Array, beyond: Array, profile: Profile) -> Array:
    """For each call, 0 if it is or lies in a call of the mask `beyond` with no user function in between; or else
    `NONE`.
    """
    marked = np.flatnonzero(beyond | (inner == np.arange(len(inner))))
    return profile.causes.tree.inherit(marked, np.where(beyond[marked], 0, NONE))


def spelt(profile: Profile, codes: Array) -> tuple[pa.Array, pa.Array]:
    """Turn name codes into two columns: the function, and its `file:line`. Both are NULL for `NONE`."""
    distinct, position = np.unique(codes, return_inverse=True)
    names = [None if code == NONE else profile.timeline.text(code) for code in distinct.tolist()]
    functions = [
        name and (jax.JITTED_CALL.part(name) or tensorflow.EAGER_CALL.part(name) or python.function_of(name))
        for name in names
    ]
    lines = [name and python.FRAME.part(name) for name in names]
    return pa.array(functions, pa.string()).take(position), pa.array(lines, pa.string()).take(position)
