"""What a framework tells of the purpose of its allocations."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

import pyarrow as pa

from podlake.transforms.numeric.arrays import Array


class Residents(NamedTuple):
    """What one allocator held before the first pass, as far as the ops imply it.

    Attributes:
        sizes: Bytes by category.
        frozen: The part of the parameters that only their uses imply, which count a shared weight more than once.
        is_counted: Whether the allocator's totals include what was allocated before the recording.
        measured: The categories whose sizes podlake's recorder has measured.
    """

    sizes: Mapping[int, int]
    frozen: int = 0
    is_counted: bool = True
    measured: frozenset[int] = frozenset()


class Uses(NamedTuple):
    """The purposes of some `Allocations`.

    Attributes:
        describe: For some positions among them, columns of `memory_holders`: at least `category` and `scope`.
        residents: For each allocator.
        is_resident: A mask of the allocations that `residents` covers, since they built the model.
    """

    describe: Callable[[Array], dict[str, pa.Array]]
    residents: list[Residents]
    is_resident: Array
