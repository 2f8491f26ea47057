"""A part of a trace as columns, which is what both formats encode."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy.typing as npt
import pyarrow as pa

Array = npt.NDArray[Any]


@dataclass(frozen=True)
class Notes:
    """Named values that belong to slices. A slice can have any number of them."""

    rows: Array  # The position of each note's slice, ascending.
    names: pa.DictionaryArray
    values: pa.Array  # Integers, floats or dictionary-encoded text, without nulls.


@dataclass(frozen=True)
class Thread:
    """A track as Perfetto knows it. A device, or a host's CPU, is a process. Ids give the order of drawing."""

    pid: int
    process: str
    tid: int
    name: str


@dataclass(frozen=True)
class Slices:
    """Slices in the order of the file: on each thread by start, and before those that they enclose."""

    new_threads: Sequence[Thread]  # Those that no earlier part has used.
    pids: Array
    tids: Array
    start_ns: Array
    end_ns: Array
    names: pa.DictionaryArray
    arguments: Sequence[Notes]
    flows_out: Notes  # The kind and the id of each flow that starts at a slice.
    flows_in: Notes
