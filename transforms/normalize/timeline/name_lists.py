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


def listed_if_few(texts: pa.Array) -> list[str] | None:
    """Some texts as a list, which is quicker to pick from than an array; None if there are too many for that."""
    return texts.to_pylist() if len(texts) <= _FEW_NAMES and texts.nbytes <= _FEW_BYTES else None


def fitting(names: pa.Array, pattern: str) -> Array:
    """Whether each of some names holds a match of an RE2 pattern."""
    return NameList(names).fitting(pattern)


class NameList:
    """Some names.

    Arrow compiles a pattern for each search, which is a tenth of a small profile's time. But the profiles of a fleet
    mostly have the same names, so the answers for short lists are remembered.
    """

    def __init__(self, names: pa.Array) -> None:
        self._names = names
        self._listed = listed_if_few(names)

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
