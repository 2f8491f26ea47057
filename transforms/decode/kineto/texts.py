"""A trace's distinct texts, to which the decoder adds its own."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from podlake.transforms.numeric.arrays import Array, to_numpy


class TextPool:
    """Holds each text once, in `array`."""

    def __init__(self, array: pa.LargeStringArray) -> None:
        self.array = array

    def __len__(self) -> int:
        return len(self.array)

    def strings(self, codes: Array | Sequence[int]) -> list[str]:
        """The texts at some positions."""
        return list(self.array.take(np.asarray(codes, np.int64)).to_pylist())

    def matches(self, codes: Array, pattern: str) -> Array:
        """Whether the text at each position fits a pattern."""
        return to_numpy(pc.match_substring_regex(self.array, pattern)).take(codes)

    def find(self, texts: Sequence[str]) -> Array:
        """The position of each text, or -1. This searches all the texts, so ask for many at once."""
        wanted = pa.array(texts, pa.large_string()).dictionary_encode()
        matches = to_numpy(pc.index_in(self.array, wanted.dictionary).fill_null(-1))
        codes = np.full(len(wanted.dictionary), -1, np.int32)
        codes[matches[matches >= 0]] = np.flatnonzero(matches >= 0)
        return codes.take(to_numpy(wanted.indices))

    def add(self, texts: Sequence[str]) -> Array:
        """The position of each text, after adding those that are new."""
        codes = self.find(texts)
        if len(missing := np.flatnonzero(codes < 0)):
            new = pa.array([texts[index] for index in missing.tolist()], pa.large_string()).dictionary_encode()
            codes[missing] = len(self) + to_numpy(new.indices)
            self.array = pa.concat_arrays([self.array, new.dictionary])
        return codes
