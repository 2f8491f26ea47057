"""Finds the forward passes of a loop that generates tokens and marks nothing, such as Transformers' `generate`.

A pass runs from its lookup of tokens to its pick of the next ones. A classifier's loop does that too, so more must show
that a pass continues the one before: its shapes, or else that the pick is appended and tested for the end.
"""

from __future__ import annotations

import numpy as np

from podlake.transforms.normalize.frameworks.pytorch.arguments import read_inputs
from podlake.transforms.normalize.frameworks.pytorch.events import around
from podlake.transforms.normalize.steps.serving import Passes, with_their_calls
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric.arrays import Array
from podlake.transforms.vocabulary import gpu, pytorch, serving
from podlake.transforms.vocabulary.names import Names
from podlake.transforms.vocabulary.serving import ServedBatch

_COMPILED = pytorch.COMPILED_REGION | gpu.GRAPH_LAUNCH
_SET_UP_CALLS = 12  # With this many more calls before it than most have, a pass begins another generation.


def generation_passes(timeline: Timeline, calls: Array) -> Passes | None:
    """The passes among the loop's `calls`, which are in order; None unless at least half continue a generation."""
    if not len(timeline.named(serving.TOKEN_PICK)):
        return None
    holder = around(timeline, calls)

    def holding(names: Names) -> Array:
        return np.flatnonzero(np.isin(calls, holder[timeline.named(names)]))

    products = holding(pytorch.MATRIX_TYPE | _COMPILED)
    first, last = _bounds(holding(serving.TOKEN_LOOKUP | _COMPILED), products, holding(serving.TOKEN_PICK))
    if len(first) < 2:
        return None
    goes_on, logits = np.ones(len(first) - 1, bool), products[np.searchsorted(products, last, "right") - 1]
    for sign in map(holding, (serving.TOKEN_APPEND, serving.STOP_TEST)):
        goes_on &= np.searchsorted(sign, first[1:]) > np.searchsorted(sign, logits[:-1])
    between = first[1:] - last[:-1]
    goes_on &= between < np.median(between) + _SET_UP_CALLS
    shapes = _token_shapes(timeline, calls[first])
    was_running = bool(goes_on[0]) and shapes[0] is not None and shapes[0][1] == 1
    batches = _batches(shapes, [was_running, *goes_on.tolist()])
    if 2 * sum(batch.phase == "decode" for batch in batches) < len(batches):
        return None
    return with_their_calls(timeline, calls, batches, timeline.start[calls[first]], timeline.end[calls[last]])


def _bounds(openers: Array, products: Array, picks: Array) -> tuple[Array, Array]:
    """The positions of each pass's first and last call, given those of the calls that can open one, multiply and pick.

    A router's pick of experts ends no pass, since more products follow it before the next lookup.
    """
    beyond = np.iinfo(np.int64).max
    next_opener, next_product = (
        np.append(each, beyond)[np.searchsorted(each, picks, "right")] for each in (openers, products)
    )
    picks, next_opener = picks[next_opener <= next_product], next_opener[next_opener <= next_product]
    if not len(picks) or not len(openers):
        return picks[:0], picks[:0]
    last = picks[np.append(next_opener[1:] != next_opener[:-1], True)]
    first = np.append(openers[0], np.unique(next_opener)[:-1])
    is_pass = np.searchsorted(products, last, "right") > np.searchsorted(products, first)
    return first[is_pass], last[is_pass]


def _token_shapes(timeline: Timeline, openers: Array) -> list[tuple[int, int] | None]:
    """The sequences and the tokens of each that some passes look up, where their shapes were recorded."""
    which, inputs = read_inputs(timeline, openers, with_values=False)
    shapes = [shape.dimensions if (shape := each.shape(1)) else () for each in inputs]
    is_lookup = timeline.host_kinds(serving.TOKEN_LOOKUP)[timeline.kind[openers]]
    return [
        (shapes[each][0], shapes[each][1]) if looks_up and len(shapes[each]) == 2 else None
        for each, looks_up in zip(which, is_lookup, strict=True)
    ]


def _batches(shapes: list[tuple[int, int] | None], goes_on: list[bool]) -> list[ServedBatch]:
    """What each pass works on. A loop without a cache feeds all its tokens again, so it has one more each time."""
    batches: list[ServedBatch] = []
    for before, shape, continues in zip([None, *shapes], shapes, goes_on, strict=False):
        if shape is None:
            requests = batches[-1].requests if continues else None
            batches.append(serving.decode(requests, requests) if continues else serving.prefill(None, None))
            continue
        requests, length = shape
        if before == (requests, length - 1):
            batches.append(serving.decode(requests, requests, requests * length))
        elif length == 1 and (continues or (before and (before[1] > 1 or batches[-1].phase == "decode"))):
            held = batches[-1].context_tokens if batches and batches[-1].requests == requests else None
            batches.append(serving.decode(requests, requests, held and held + requests))
        else:
            batches.append(serving.prefill(requests, requests * length, requests * length))
    return batches
