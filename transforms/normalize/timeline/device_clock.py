"""The times of TPU events by their core's own clock.

Nearly every op has them as two stats, which hardly differ from its recorded times. Only the differences are kept.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from podlake.schemas.packed import DURATION_STAT, OFFSET_STAT
from podlake.transforms.decode.space import INT, UINT, table
from podlake.transforms.normalize.timeline.layout import Plane
from podlake.transforms.numeric.arrays import Array, to_numpy
from podlake.transforms.numeric.jit import kernel

_LONGEST_PS, _MOST_SHIFT_PS = 2**61, 2**31


class ClockShifts(NamedTuple):
    """A TPU's own times, stored for each event as differences from its recorded start and duration.

    `type` is the integer type of the two original stats. It is `NO_VALUE` if the event lacks them or they cannot be
    stored this way; they then stay among its other stats.
    """

    type: Array
    offset_shift: Array
    duration_shift: Array


class Times(NamedTuple):
    """The start, the duration and the aggregate flag of every event."""

    start: Array
    duration: Array
    is_aggregate: Array


def split_off(stats: pa.Table, texts: pa.Array, planes: Sequence[Plane], times: Times) -> tuple[ClockShifts, pa.Table]:
    """Take the two clock stats of the events on `planes` out of `stats`.

    Returns them as a `ClockShifts`, and the rest.
    """
    # Pages of zeros that are never written cost no memory.
    clock = ClockShifts(*(np.zeros(len(times.start), dtype) for dtype in (np.uint8, np.int64, np.int32)))
    if not planes:
        return clock, stats
    offset, duration = (pc.index(texts, name).as_py() for name in (OFFSET_STAT, DURATION_STAT))
    if min(offset, duration) < 0:
        return clock, stats
    columns = tuple(map(to_numpy, stats.columns))
    is_kept = np.ones(len(stats), bool)
    for plane in planes:
        first, stop = np.searchsorted(columns[0], np.array([plane.events.start, plane.events.stop], columns[0].dtype))
        _fold(columns, (first, stop), (offset, duration), times, clock, is_kept)
    return clock, table(**{name: column[is_kept] for name, column in zip(stats.column_names, columns, strict=True)})


@kernel
def _fold(
    stats: tuple[Array, ...], rows: tuple[int, int], names: tuple[int, int], times: Times, to: ClockShifts, kept: Array
) -> None:
    """Fill in `to` for each event in a range of stat rows that has exactly one valid offset and one valid duration, and
    clear `kept` for those two rows.
    """
    (owner, name, kind, value), (row, stop) = stats, rows
    while row < stop:
        event, offsets, durations, of_offset, of_duration = owner[row], 0, 0, 0, 0
        while row < stop and owner[row] == event:
            if name[row] == names[0]:
                offsets, of_offset = offsets + 1, row
            elif name[row] == names[1]:
                durations, of_duration = durations + 1, row
            row += 1
        if offsets != 1 or durations != 1 or kind[of_offset] != kind[of_duration] or times.is_aggregate[event]:
            continue
        began, took, recorded = value[of_offset], value[of_duration], times.duration[event]
        is_sound = min(began, took, recorded) >= 0 and max(began, took, recorded) < _LONGEST_PS
        if is_sound and abs(took - recorded) < _MOST_SHIFT_PS and (kind[of_offset] == INT or kind[of_offset] == UINT):
            to.type[event], kept[of_offset], kept[of_duration] = kind[of_offset], False, False
            if began != times.start[event]:
                to.offset_shift[event] = began - times.start[event]
            if took != recorded:
                to.duration_shift[event] = took - recorded
