"""The event tables as the lake stores them, with each number once. The views restore those of `schemas.events`."""

from __future__ import annotations

import pyarrow as pa

from podlake.schemas import events
from podlake.schemas.table import BOOL, INT64, Table, column

OFFSET_STAT, DURATION_STAT = "device_offset_ps", "device_duration_ps"

_NESTED = column("nested_ps", INT64, "`duration_ps` less `self_ps`.")
_IN_TICKS = {
    "start_ps": (
        column("tick_ps", INT64, "The unit of a tick: 1,000 where the clock counts nanoseconds, or else 1."),
        column("start_ticks", INT64, "`start_ps` in ticks."),
    ),
    "duration_ps": (column("duration_ticks", INT64, "`duration_ps` in ticks."),),
    "self_ps": (_NESTED,),
}
_WITH_DEVICE_CLOCK = {
    "self_ps": (_NESTED,),
    DURATION_STAT: (
        column(DURATION_STAT, INT64, "As in the view, but only where `is_clock_signed` is NULL."),
        column(
            "is_clock_signed",
            BOOL,
            f"Where this is not NULL, the stats `{OFFSET_STAT}` and `{DURATION_STAT}` are the two shifts and "
            "no rows of `event_stats`. It says whether they are an `int_value` or a `uint_value`.",
        ),
        column("offset_shift_ps", INT64, f"The stat `{OFFSET_STAT}` less `start_ps`."),
        column("duration_shift_ps", INT64, f"The stat `{DURATION_STAT}` less `duration_ps`."),
    ),
}
# Parquet needs no mask for these, which saves a third of the time to write one.
_NEVER_NULL = {
    *("event_id", "line", "name", "duration_ps", "depth", "derived", "line_id", "kind_id", "from_id", "to_id", "kind"),
    *("tick_ps", "duration_ticks", "nested_ps", "offset_shift_ps", "duration_shift_ps"),
}


def _packed(table: Table, replaced: dict[str, tuple[pa.Field, ...]]) -> Table:
    columns = (stored for declared in table.columns for stored in replaced.get(declared.name, (declared,)))
    required = tuple(each.with_nullable(each.name not in _NEVER_NULL) for each in columns)
    return Table(table.name, table.doc, required, per_profile=True)


HOST_EVENTS = _packed(events.HOST_EVENTS, _IN_TICKS)
GPU_EVENTS = _packed(events.GPU_EVENTS, _IN_TICKS)
TPU_EVENTS = _packed(events.TPU_EVENTS, _WITH_DEVICE_CLOCK)
OTHER_EVENTS = _packed(events.OTHER_EVENTS, _IN_TICKS)
LINKS = _packed(events.LINKS, {})
EVENT_STATS = _packed(events.EVENT_STATS, {})

TABLES = {table.name: table for table in (HOST_EVENTS, GPU_EVENTS, TPU_EVENTS, OTHER_EVENTS, LINKS, EVENT_STATS)}
