"""Follows one event back to the code that led to it, on to the work that it launched, and to what it waits for."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from podlake.report.server.live_site import MissingError
from podlake.report.server.stage import Row, Stage

_HOPS = 12  # From thread to thread.
_EFFECTS = 20
_FACTS = ("long_name", "op_name", "category", "flops", "accessed_bytes", "source_line")
_WINDOW = "SELECT window_id, profile_id FROM trace_windows WHERE host = $host"
_EVENT = "FROM stage_events WHERE window_id = $window AND event_id = $event"
_AROUND = "FROM stage_events WHERE track_id = $track AND start_ps <= $start AND end_ps >= $end"
_CAUSES = """
SELECT to_id, from_id, link FROM stage_links WHERE window_id = $window AND to_id IN (SELECT unnest($events::INTEGER[]))
ORDER BY from_id"""
# A TPU's op lies within its program, which is on another track.
_PROGRAM = """
FROM stage_events
WHERE window_id = $window AND section = $section AND track = 'XLA Modules' AND start_ps <= $start AND end_ps >= $end
ORDER BY start_ps DESC LIMIT 1"""
# What an event and those within it have caused elsewhere.
_LAUNCHED = f"""
WITH own AS (
    SELECT event_id AS from_id FROM tab_all
    WHERE track_id = $track AND start_ps BETWEEN $start AND $end AND end_ps <= $end AND event_id >= $event
),
caused AS (SELECT to_id AS event_id, link FROM stage_links SEMI JOIN own USING (from_id) WHERE window_id = $window)
SELECT *, count(*) OVER () AS effects FROM stage_events JOIN caused USING (event_id)
WHERE window_id = $window AND NOT (track_id = $track AND start_ps >= $start AND end_ps <= $end)
ORDER BY section = 'CPU', start_ps, event_id LIMIT {_EFFECTS}"""
# The device's work, or else another thread's, that was the last to end during a wait.
_LAST_TO_END = """
FROM stage_events
WHERE window_id = $window AND track_id <> $track AND end_ps BETWEEN $start AND $end AND end_ps > start_ps
    AND regexp_matches(name, $names)
    AND if(section = 'CPU', $on_threads, $on_devices AND (work IS NOT NULL OR track = 'XLA Ops'))
ORDER BY section = 'CPU', end_ps DESC, start_ps LIMIT 1"""
_HAS_DEVICE = """
SELECT 1 FROM trace_tracks WHERE window_id = $window AND device IS NOT NULL AND line_id IS NOT NULL"""
_STATS = """
SELECT name, coalesce(
    text_value, int_value::VARCHAR, uint_value::VARCHAR, double_value::VARCHAR, octet_length(bytes_value) || ' bytes'
) AS value
FROM event_stats WHERE profile_id = $profile AND event_id = $event AND NOT starts_with(name, '_') ORDER BY ALL"""
_OP_LINE = """
SELECT any_value(coalesce(user_line, source_line)) AS line FROM _hlo_times
WHERE profile_id = $profile AND (hlo_op, program_id) IN (
    SELECT (hlo_op, program_id) FROM (
        SELECT profile_id, event_id, hlo_op, program_id FROM host_events
        UNION ALL SELECT profile_id, event_id, hlo_op, program_id FROM _gpu_events
        UNION ALL SELECT profile_id, event_id, hlo_op, program_id FROM _tpu_events
    )
    WHERE profile_id = $profile AND event_id = $event AND hlo_op IS NOT NULL
)"""


@dataclass(frozen=True)
class Vocabulary:
    """What the names of events mean, which the report does not know by itself.

    Attributes:
        own_lines: For the names of a stack from the outside in, the `file:line` of each frame of the user's own code.
        awaited: For the name of a wait, whether it is for a device, and a pattern of what it can wait for; else None.
    """

    own_lines: Callable[[Sequence[str]], Sequence[str | None]]
    awaited: Callable[[str], tuple[bool, str] | None]


def tell(stage: Stage, host: str, event_id: int, vocabulary: Vocabulary) -> Row:
    """An event's facts and stats; its `origins`, from the nearest on; its `effects`; and what it `awaited`."""
    windows = stage.rows(_WINDOW, {"host": host})
    if not (found := windows and stage.rows(_EVENT, {"window": windows[0]["window_id"], "event": event_id})):
        raise MissingError("The capture has no such event. Its profile may have been read again since.")
    event, ids = found[0], {"profile": windows[0]["profile_id"], "event": event_id}
    origins = _origins(stage, event)
    lines = vocabulary.own_lines([each["name"] or "" for each in reversed(origins)])[::-1]
    effects = stage.rows(_LAUNCHED, {"window": event["window_id"], "event": event_id, **_place(event)})
    return {
        **_named(event),
        **{name: event[name] for name in _FACTS},
        "source_line": stage.rows(_OP_LINE, ids)[0]["line"] or event["source_line"],
        "self_ms": None if event["self_ps"] is None else event["self_ps"] / 1e9,
        "stats": [list(row.values()) for row in stage.rows(_STATS, ids)],
        "origins": [_named(each) | {"line": line} for each, line in zip(origins, lines, strict=True)],
        "effects": list(map(_named, effects)),
        "all_effects": effects[0]["effects"] if effects else 0,
        "awaited": _awaited(stage, event, vocabulary),
    }


def _named(event: Row) -> Row:
    """What a page needs to name an event and to go there. `link` says how it was reached."""
    return {
        "id": f"{event['host']}:{event['event_id']}",
        "name": event["name"],
        "where": f"{event['host']} · {event['section']} · {event['track']}",
        "start": event["start_ps"] // 1000,
        "end": event["end_ps"] // 1000,
        "link": event.get("link"),
    }


def _place(event: Row) -> dict[str, Any]:
    return {"track": event["track_id"], "start": event["start_ps"], "end": event["end_ps"]}


def _origins(stage: Stage, event: Row) -> list[Row]:
    """The events that led to one. The way goes out through those around it, until one of them has a cause elsewhere.

    For a kernel of a backward pass: its launch, the op, the node, the forward op, and the calls around that.
    """
    window, way = event["window_id"], [event]
    for _ in range(_HOPS):
        around = {row["event_id"]: row for row in stage.rows(_AROUND, _place(way[-1]))}
        stack = [way.pop()]
        while parent := around.pop(stack[-1]["parent_id"], None):
            stack.append(parent)
        ids = [row["event_id"] for row in stack]
        seen = {*ids, *(row["event_id"] for row in way)}
        links = stage.rows(_CAUSES, {"window": window, "events": ids})
        causes = {link["to_id"]: link for link in links if link["from_id"] not in seen}
        if (at := next((at for at, each in enumerate(ids) if each in causes), None)) is not None:
            link = causes[ids[at]]
            found = [row | link for row in stage.rows(_EVENT, {"window": window, "event": link["from_id"]})]
            way += stack[: at + 1] if found else stack
        else:
            way += stack
            found = _program(stage, stack[-1])
        if not found:
            break
        way.append(found[0])
    return way[1:]


def _program(stage: Stage, event: Row) -> list[Row]:
    """The execution of a program that an op on a TPU belongs to, if it is such an op."""
    if event["section"] == "CPU" or event["track"] == "XLA Modules":
        return []
    values = {"window": event["window_id"], "section": event["section"]}
    return stage.rows(_PROGRAM, values | {"start": event["start_ps"], "end": event["end_ps"]})


def _awaited(stage: Stage, event: Row, vocabulary: Vocabulary) -> Row | None:
    """What a wait on a host's thread is likely for. No recorder states that."""
    if event["section"] != "CPU" or not (wait := vocabulary.awaited(event["name"] or "")):
        return None
    is_for_device, names = wait
    on_devices = is_for_device and bool(stage.rows(_HAS_DEVICE, {"window": event["window_id"]}))
    values = {"window": event["window_id"], "names": names, "on_devices": on_devices, "on_threads": not on_devices}
    found = stage.rows(_LAST_TO_END, values | _place(event))
    return _named(found[0] | {"link": "last_to_end"}) if found else None
