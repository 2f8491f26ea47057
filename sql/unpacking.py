"""Restores the columns and the stats that the event tables store only once."""

from __future__ import annotations

import pyarrow as pa

from podlake.schemas import Table, events, packed

_DURATION = "duration_ticks * tick_ps"
_IN_TICKS = {
    "start_ps": "start_ticks * tick_ps",
    "duration_ps": _DURATION,
    "self_ps": f"{_DURATION} - nested_ps",
}
_DEVICE_CLOCK = {
    packed.OFFSET_STAT: "start_ps + offset_shift_ps",
    packed.DURATION_STAT: "duration_ps + duration_shift_ps",
}
_RESTORED = {
    **dict.fromkeys((events.HOST_EVENTS, events.GPU_EVENTS, events.OTHER_EVENTS), _IN_TICKS),
    events.TPU_EVENTS: {
        "self_ps": "duration_ps - nested_ps",
        packed.DURATION_STAT: f"if(is_clock_signed IS NULL, device_duration_ps, {_DEVICE_CLOCK[packed.DURATION_STAT]})",
    },
}


def file_columns(table: Table) -> tuple[pa.Field, ...]:
    """The columns that a table's files have."""
    return packed.TABLES[table.name].columns if table in _RESTORED else table.columns


def unpacked(table: Table, rows: str) -> str:
    """What stands in a FROM clause for a table's declared columns, given `rows` that have its `file_columns`."""
    if not (restored := _RESTORED.get(table)):
        return rows
    names = ["version_id", *table.schema.names]
    return f"(SELECT {', '.join(f'{restored[n]} AS {n}' if n in restored else n for n in names)} FROM {rows})"


def with_device_clock(stats: str, tpu_events: str) -> str:
    """What stands in a FROM clause for all stats of events, given the rows of the files of two tables."""
    restored = (
        f"SELECT version_id, event_id, '{name}' AS name, if(is_clock_signed, {value}, NULL) AS int_value, "
        f"if(NOT is_clock_signed, {value}, NULL)::UBIGINT AS uint_value "
        f"FROM {tpu_events} WHERE is_clock_signed IS NOT NULL"
        for name, value in _DEVICE_CLOCK.items()
    )
    return f"({' UNION ALL BY NAME '.join([f'FROM {stats}', *restored])})"
