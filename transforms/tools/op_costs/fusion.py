"""Finds the ops that one kernel could do together: chains of memory-bound ops, and attention that is written out.

A trace does not say which op reads which result, so that is inferred from the order of the ops and the sizes of their
arrays. Each distinct sequence of ops is judged once.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from podlake.transforms.hlo.shapes import Shape
from podlake.transforms.numeric.arrays import Array, group
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.tools.op_costs.kinds import Arrays
from podlake.transforms.vocabulary import op_classes as classes

_LONGEST_RUN = 32
_REACH = 16  # How many ops from its softmax a product of attention can be.
_LARGEST_HEAD = 256  # Fused kernels take no larger.
_BACKWARD_FLOPS = 5 / 4  # A fused backward pass computes the scores again.


class Link(NamedTuple):
    """A kind of op, as a part of a sequence. XLA's ops seldom name a softmax, but its exponential gives it away."""

    name: str
    op_class: str
    arrays: Arrays
    has_bytes: bool
    has_exponential: bool = False

    @property
    def can_be_softmax(self) -> bool:
        """Whether it is, or may be part of, a softmax."""
        return self.has_exponential or classes.SOFTMAX.fits(self.name)


class Fusion(NamedTuple):
    """The columns `remedy`, `fused_calls`, `fused_bytes_fraction` and `fused_flops_fraction`, for one execution."""

    remedy: str | None = None
    calls: float | None = None
    bytes_fraction: float | None = None
    flops_fraction: float | None = None


_Judge = Callable[[Sequence[Link | None]], Iterator[tuple[int, Fusion]]]


def find_fusions(
    links: Sequence[Link], op: Array, stretch: Array, phase: Array, is_free: Array
) -> tuple[Array, list[Fusion]]:
    """Judge some executions in their order. Returns each one's position in a list of distinct fusions, and that list.

    Args:
        links: The kinds of op.
        op: Each execution's kind.
        stretch: Differs between executions that no kernel could share, such as those of two streams.
        phase: Differs between passes, which no chain spans.
        is_free: Whether each execution can be in a chain, since no compiler has had it.
    """
    numbers = {Fusion(): 0}
    found = np.zeros(len(op), np.int32)

    def judge(places: Array, is_inside: Array, verdicts: _Judge) -> None:
        """Each row of `places` is a window of executions, of which those count that are inside."""
        windows = np.where(is_inside, op[places], NONE)
        which, first = group(*np.ascontiguousarray(windows.T))
        table = np.zeros((len(first), windows.shape[1]), np.int32)
        for row, window in enumerate(windows[first].tolist()):
            for place, fusion in verdicts([None if at == NONE else links[at] for at in window]):
                table[row, place] = numbers.setdefault(fusion, len(numbers))
        is_fused = table[which] > 0
        found[places[is_fused]] = table[which][is_fused]

    is_softmax = np.array([each.can_be_softmax for each in links], bool)
    if len(anchors := np.flatnonzero(is_softmax[op])):
        wanted = anchors[:, None] + np.arange(-_REACH, _REACH + 1)
        places = wanted.clip(0, len(op) - 1)
        judge(places, (places == wanted) & (stretch[places] == stretch[anchors, None]), _attention)

    is_light = np.array([each.has_bytes and each.op_class in classes.MEMORY_CLASSES for each in links], bool)
    if len(light := np.flatnonzero(is_light[op] & is_free & (found == 0))):
        begins = np.append(True, (np.diff(light) > 1) | (np.diff(stretch[light]) != 0) | (np.diff(phase[light]) != 0))
        position = np.arange(len(light))
        begins |= (position - np.maximum.accumulate(position * begins)) % _LONGEST_RUN == 0
        lengths = np.diff(starts := np.flatnonzero(begins), append=len(light))
        if (is_long := lengths > 1).any():
            steps = np.arange(lengths.max())
            judge((light[starts[is_long], None] + steps).clip(0, len(op) - 1), steps < lengths[is_long, None], _chains)
    return found, list(numbers)


def _attention(window: Sequence[Link | None]) -> Iterator[tuple[int, Fusion]]:
    """The parts of attention around the softmax in the middle of a window, if it has products on both sides.

    They are the ops that read or write an array as large as the scores. Fused, the products keep their other arrays.
    """
    softmax = window[_REACH]
    assert softmax
    scores = max((shape.elements for shape in (*softmax.arrays.read, *softmax.arrays.written)), default=0)
    is_backward = classes.GRADIENT.fits(softmax.name)
    sides = [_side(window, scores, step, 1 + is_backward) for step in (-1, 1)]
    parts = {place: link for side in sides for place, link in side} | {_REACH: softmax}
    products = [link.arrays.product for link in parts.values() if link.arrays.product]
    if softmax.arrays.product or not all(sides) or len({(each.batch, *sorted(each[1:])) for each in products}) > 2:
        return
    # An activation between two layers can have an exponential too, but those layers have no heads.
    if not classes.SOFTMAX.fits(softmax.name) and products[0].batch == 1:
        return
    for place, link in parts.items():
        if product := link.arrays.product:
            kept = sum(shape.size for shape in (*link.arrays.read, *link.arrays.written) if shape.elements != scores)
            share = kept / link.arrays.size or min(product[1:]) / max(product[1:])
            flops = _BACKWARD_FLOPS if is_backward else 1.0
            yield place, Fusion("unfused_attention", 1 / len(products), share, flops)
        else:
            yield place, Fusion("unfused_attention", 0, 0, 0)


def _side(window: Sequence[Link | None], scores: int, step: int, wanted: int) -> list[tuple[int, Link]]:
    """The ops on the scores, from the softmax to the last of the `wanted` products on one side; empty without any."""
    found: list[tuple[int, Link]] = []
    ends = [0]
    for place in range(_REACH + step, _REACH + step * (_REACH + 1), step):
        if (link := window[place]) is None or len(ends) > wanted:
            break
        if link.op_class in classes.MATRIX_CLASSES:
            product = link.arrays.product
            if not product or link.op_class != classes.MATMUL:
                break
            m, n, k = product[1:]
            if not any(product.batch * m * n * k == scores * head and head <= _LARGEST_HEAD for head in (m, n, k)):
                break
            found.append((place, link))
            ends.append(len(found))
        elif any(shape.elements == scores for shape in (*link.arrays.read, *link.arrays.written)):
            found.append((place, link))
    return found[: ends[-1]]


def _chains(run: Sequence[Link | None]) -> Iterator[tuple[int, Fusion]]:
    """Split a run of memory-bound ops into chains, in which each op reads a result of those before it.

    Fused, a chain reads what comes from outside it, and writes the results that nothing in it reads.
    """
    chains: list[_Chain] = []
    for place, link in enumerate(run):
        if link:
            if not chains or not chains[-1].feeds(link):
                chains.append(_Chain(place))
            chains[-1].add(link)
    for chain in (each for each in chains if len(each.links) > 1):
        share = min(chain.fused_bytes / (sum(link.arrays.size for link in chain.links) or 1), 1)
        for place in range(chain.start, chain.start + len(chain.links)):
            yield place, Fusion("unfused", 1 / len(chain.links), share, 0)


def _key(shape: Shape) -> tuple[int, int]:
    """What stays of an array through views: its elements and its bytes."""
    return shape.elements, shape.size


class _Chain:
    """Ops that hand their results on, from the position `start` of a run."""

    def __init__(self, start: int) -> None:
        self.start, self.links = start, list[Link]()
        self._unread: Counter[tuple[int, int]] = Counter()
        self._held: set[tuple[int, int]] = set()
        self._read_bytes = 0

    @property
    def fused_bytes(self) -> int:
        """What one kernel would read and write."""
        return self._read_bytes + sum(size * count for (_, size), count in self._unread.items())

    def feeds(self, link: Link) -> bool:
        """Whether an op can be the next. One that repeats the last, or copies after a copy, works on another array."""
        last = self.links[-1]
        if link == last or (link.name == last.name and link.op_class == classes.DATA_MOVEMENT):
            return False
        return not classes.BATCH_NORM.fits(link.name) and any(self._unread[_key(each)] for each in link.arrays.read)

    def add(self, link: Link) -> None:
        """Append an op. An operand like an array that the chain has seen is that one, unless another operand is."""
        taken = set()
        for key in map(_key, link.arrays.read):
            if self._unread[key]:
                self._unread[key] -= 1
            elif key in taken or key not in self._held:
                # A batch's statistics take a pass of their own.
                self._read_bytes += key[1] * (1 + classes.BATCH_NORM.fits(link.name))
            taken.add(key)
        self._held |= taken
        self._unread.update(map(_key, link.arrays.written))
        self.links.append(link)
