"""Moves events to a plane of their own, where SQL can reach them and no analysis looks."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from podlake.transforms.decode import Space
from podlake.transforms.numeric.arrays import Array, to_arrow, to_numpy

PLANE = "Impossible"


def set_aside(space: Space, events: Array) -> Space:
    """Move `events`, which must ascend, to a new last plane with a copy of each line that they were on."""
    counts = to_numpy(space.lines["events"])
    sources, moved = np.unique(np.searchsorted(np.cumsum(counts), events, side="right"), return_counts=True)
    left = counts.copy()
    left[sources] -= moved
    lines = pa.concat_tables([space.lines, space.lines.take(sources)])
    planes = np.append(to_numpy(space.lines["plane"]), np.full(len(sources), len(space.planes)))
    lines = _with(_with(lines, "events", np.append(left, moved)), "plane", planes)

    texts = space.texts
    if (name := pc.index(texts, PLANE).as_py()) < 0:
        name, texts = len(texts), pa.concat_arrays([texts, pa.array([PLANE], texts.type)])
    plane = pa.Table.from_pylist([{"id": len(space.planes), "name": name}], space.planes.schema)
    order = np.append(np.delete(np.arange(len(space.events)), events), events)
    return replace(
        space,
        texts=texts,
        planes=pa.concat_tables([space.planes, plane]).combine_chunks(),
        lines=lines.combine_chunks(),
        events=space.events.take(order),
        event_stats=follow_order(space.event_stats, order),
    )


def with_clock_of(space: Space, first_ps: int, last_ps: int) -> Space:
    """Shift a trace's clock so that the recording runs from `first_ps` to `last_ps`.

    PyTorch's files state no start or stop, so the reader took them from all events, including the impossible ones.
    """
    shift_ns, length_ns = first_ps // 1000, -((first_ps // 1000 * 1000 - last_ps) // 1000)
    names = space.texts.take(space.plane_stats["name"]).to_pylist()
    values = to_numpy(space.plane_stats["value"]).copy()
    rows = {name: row for row, name in enumerate(names)}
    values[[rows[name] for name in ("first_timestamp_ns", "profile_start_time") if name in rows]] += shift_ns
    if "profile_start_time" in rows and "profile_stop_time" in rows:
        values[rows["profile_stop_time"]] = values[rows["profile_start_time"]] + length_ns
    events = _with(space.events, "position", to_numpy(space.events["position"]) - shift_ns * 1000)
    return replace(space, events=events, plane_stats=_with(space.plane_stats, "value", values))


def follow_order(stats: pa.Table, order: Array) -> pa.Table:
    """The events' stats with their owners renumbered and sorted, after the events were put in `order`."""
    moved_to = np.empty(len(order), np.int32)
    moved_to[order] = np.arange(len(order))
    owners = moved_to[to_numpy(stats["owner"])]
    return stats.set_column(0, "owner", to_arrow(owners)).take(np.argsort(owners, kind="stable"))


def _with(rows: pa.Table, name: str, values: Array) -> pa.Table:
    """A table with other values in one column."""
    return rows.set_column(rows.column_names.index(name), name, to_arrow(values).cast(rows[name].type))
