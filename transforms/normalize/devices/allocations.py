"""A profile's allocations and frees, in one form for every framework."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from podlake.transforms.normalize.timeline.stats import Sparse
from podlake.transforms.numeric.arrays import Array


class Allocations(NamedTuple):
    """The events that allocate or free, in order of time. The arrays have an entry for each.

    Attributes:
        allocator: A position in `allocator_names`.
        made_by: The position of the allocation that a free releases, if it is recorded; or else the event's own.
        replaced_by: The position of the next event at the same address; or else the number of events.
        is_paired: Whether frees can be matched to their allocations at all.
        columns: What the recorder states of the allocator and the tensor, as columns of `memory_timeline`.
    """

    events: Array
    allocator: Array
    allocator_names: list[str]
    address: Sparse
    is_allocation: Array
    made_by: Array
    replaced_by: Array
    is_paired: bool
    columns: dict[str, pa.Array]


def pair_frees(block: Array, is_allocation: Array) -> tuple[Array, Array]:
    """Match frees to allocations, given a number for each event's address. Returns `made_by` and `replaced_by`."""
    order = np.argsort(block, kind="stable")
    same = block[order[1:]] == block[order[:-1]]
    earlier, later = order[:-1][same], order[1:][same]
    made_by, replaced_by = np.arange(len(block)), np.full(len(block), len(block))
    frees = is_allocation[earlier] & ~is_allocation[later]
    made_by[later[frees]], replaced_by[earlier] = earlier[frees], later
    return made_by, replaced_by
