"""Matches a profile's names against patterns."""

from __future__ import annotations

from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from podlake.transforms.numeric.arrays import Array, to_numpy

_FEW_NAMES, _FEW_BYTES = 2**11, 2**18
_MOST_REMEMBERED = 2 * _FEW_NAMES


@lru_cache(256)
def _remembered(pattern: str) -> dict[str, bool]:
    """Whether each name that this process has lately met fits a pattern."""
    return {}


class NameList:
    """Some distinct names.

    Arrow compiles a pattern for each search, which is a tenth of a small profile's time. But the profiles of a fleet
    mostly have the same names, so the answers for short lists are remembered.
    """

    def __init__(self, names: pa.Array) -> None:
        self._names = names
        self._listed = names.to_pylist() if len(names) <= _FEW_NAMES and names.nbytes <= _FEW_BYTES else None

    def fitting(self, pattern: str) -> Array:
        """Whether each name holds a match of an RE2 pattern."""
        if self._listed is None:
            return self._search(pattern)
        known = _remembered(pattern)
        try:
            return np.fromiter(map(known.__getitem__, self._listed), bool, len(self._listed))
        except KeyError:
            found = self._search(pattern)
        if len(known) + len(found) > _MOST_REMEMBERED:
            known.clear()
        known.update(zip(self._listed, found.tolist(), strict=True))
        return found

    def _search(self, pattern: str) -> Array:
        return to_numpy(pc.match_substring_regex(self._names, pattern))
