"""Restores the integers of a trace that a tool has saved again with `5.0` for `5`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow.compute as pc

from podlake.transforms.decode.kineto.texts import TextPool
from podlake.transforms.decode.space import DOUBLE, INT, TEXT
from podlake.transforms.numeric.arrays import Array, as_integers, to_numpy

# What the profiler writes as integers. Any other number stays as it is recorded, since 4.0 can be a measurement.
_INTEGERS = (
    r"(?i)(^|[ _])(id|idx|index|correlation|rank|stream|device|context|queued|cbid|seq|addr|bytes|nelems|size)$"
    r"|^(Sequence number|Device Type|Total (Allocated|Reserved)|registers per thread|shared memory)$"
)
_LISTS = ("Input Dims", "Input dims", "Input Strides", "grid", "block", "Process Group Ranks")
_MEMBERS = ("schemaVersion", "baseTimeNanoseconds", "distributedInfo", "deviceProperties")
_POINT_ZERO = re.compile(r"(?<=\d)\.0+(?=\s*[,\]])")


def restore_arguments(args: Mapping[str, Array], texts: TextPool) -> None:
    """Turn the whole doubles among a trace's ids and sizes into integers, in place, also within lists."""
    name, kind, value = args["name"], args["type"], args["value"]
    rows = np.flatnonzero(kind == DOUBLE)
    names = np.unique(name[rows])
    names = names[to_numpy(pc.match_substring_regex(texts.array.take(names), _INTEGERS))]
    if not len(names):  # Nothing has changed the ids, so nothing has changed the lists.
        return
    rows = rows[np.isin(name[rows], names)]
    is_whole, integers = as_integers(value[rows].view(np.float64))
    kind[rows[is_whole]], value[rows[is_whole]] = INT, integers

    rows = np.flatnonzero(np.isin(name, texts.find(_LISTS)) & (kind == TEXT))
    codes, which = np.unique(value[rows], return_inverse=True)
    value[rows] = texts.add([_POINT_ZERO.sub("", text) for text in texts.strings(codes)])[which]


def restore_members(facts: Mapping[str, Any]) -> dict[str, Any]:
    """A trace's parsed members, with integers for the whole numbers in those that the profiler writes."""
    return {key: _restored(value) if key in _MEMBERS else value for key, value in facts.items()}


def _restored(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _restored(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_restored, value))
    return int(value) if isinstance(value, float) and value.is_integer() else value
