"""Answers the timeline of one capture: any window of its time, a search of all its events, and one event's links."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import duckdb
import pyarrow as pa

from podlake.report import pages
from podlake.report.data import as_script
from podlake.report.server import causes, search
from podlake.report.server.keeping import Kept
from podlake.report.server.live_site import TURNS, MissingError, timeline_of
from podlake.report.server.stage import Row, Stage
from podlake.report.timeline import EVER, query, tab
from podlake.sql import tuning
from podlake.sql.connection import open_contents
from podlake.sql.contents import Contents

Event = tuple[str, int]  # A host, and an `event_id` of its profile.

_VIEWS = ("_periods", "bottlenecks", "clock_offsets", "critical_path", "collectives")
_CALLS = """
CREATE TABLE _timeline_calls AS
SELECT
    c.host, event_id, device, aligned_index, program, op, sequence, peers, awaited_host, start_ps + offset_ps AS at_ps,
    duration_us, waiting_us, transfer_us
FROM collectives AS c JOIN _timeline_offsets USING (profile_id)"""
_WINDOWS = f"""
SELECT
    row_number() OVER (ORDER BY length(host), host) AS window_id, profile_id, host, method, 0 AS least_ps,
    -{EVER} AS first_step, {EVER} AS last_step, -{EVER} AS from_ps, {EVER} AS until_ps, offset_ps AS shift_ps
FROM _timeline_offsets WHERE offset_ps IS NOT NULL ORDER BY window_id"""
_STEPS = """
SELECT key, list(host ORDER BY window_id), [
    min(if(is_whole, NULL, from_ps) + shift_ps) // 1000, max(if(is_whole, NULL, until_ps) + shift_ps) // 1000
]
FROM step_windows JOIN _timeline_steps USING (scene)
GROUP BY key, is_typical ORDER BY is_typical DESC, key"""


@dataclass(frozen=True)
class Chosen:
    """What a page has chosen: a step by its key, a host, an event and a text to find. Each may be left open."""

    step: str | None = None
    host: str | None = None
    event: Event | None = None
    text: str = ""


class LiveTimeline:
    """One capture's timeline. Times are nanoseconds on its clock.

    Args:
        stages: Shared by all timelines, so that their events fit one budget.
    """

    def __init__(self, contents: Contents, stages: Kept[Stage], vocabulary: causes.Vocabulary) -> None:
        self._contents, self._stages, self._vocabulary = contents, stages, vocabulary
        self._lock, self._key = threading.Lock(), object()
        with TURNS:
            self._database = database = open_contents(contents, _VIEWS).database
            tuning.suit(database, contents.profiles)
            (self.capture,) = pages.captures(database)
            tab.choose_steps(database, timeline_of(self.capture), every_step=True)
            database.from_arrow(tab.choose_hosts(database)).create("step_windows")
            steps = database.execute(_STEPS).fetchall()
            self._windows: pa.Table = database.sql(_WINDOWS).to_arrow_table()
            self._path = database.table("_timeline_path").to_arrow_table()
        self._hosts: list[str] = self._windows["host"].to_pylist()
        self._hosts_of: dict[str | None, list[str]] = {key: hosts for key, hosts, _ in steps}
        self._spans = {key: (first, max(last, first + 1)) for key, _, (first, last) in steps if first is not None}

    def window(self, chosen: Chosen, span: tuple[int, int] | None) -> str:
        """The JSON of a span of time, by default the step's, with the `home` of that step and the `bounds` of all."""
        stage = self._stage(hosts := self._shown(chosen))
        home = self._spans.get(chosen.step, stage.bounds)
        bounds = [min(home[0], stage.bounds[0]), max(home[1], stage.bounds[1])]
        with stage.lock:
            scene = stage.window(hosts, span or home, chosen.event, chosen.text)
        return f'{{"home":{as_script(home)},"bounds":{as_script(bounds)},"timeline":{scene}}}'

    def event(self, chosen: Chosen, event: Event) -> Row:
        """All that is known of an event, and what it is linked to."""
        stage = self._stage(self._shown(chosen))
        with stage.lock:
            told = causes.tell(stage, *event, self._vocabulary)
        return told | self._collective(event)

    def count(self, chosen: Chosen) -> int:
        """How many events have the text: of the chosen host, or else of all."""
        with self._searching(chosen) as database:
            return search.count(database, chosen.host)

    def find(self, chosen: Chosen, start_ns: int, direction: int) -> list[Row]:
        """Some of those events: the next after a time and the chosen event, in a direction."""
        with self._searching(chosen) as database:
            return search.following(database, chosen.host, start_ns, chosen.event, direction)

    @contextmanager
    def _searching(self, chosen: Chosen) -> Iterator[duckdb.DuckDBPyConnection]:
        """A connection that seeks the text: a stage's if that has all the hosts, or else one to the lake."""
        if chosen.host is not None or len(self._hosts) <= tab.ALL_HOSTS:
            with (stage := self._stage(self._shown(chosen))).lock:
                search.seek(stage.database, chosen.text)
                yield stage.database
        else:
            with TURNS, tab.open_events(self._contents, self._windows) as database:
                database.execute(query("sought"))
                search.seek(database, chosen.text)
                yield database

    @cached_property
    def _calls(self) -> duckdb.DuckDBPyConnection:
        """The connection, with the table of collectives that `awaited.sql` reads."""
        return self._database.execute(_CALLS)

    def _collective(self, event: Event) -> dict[str, Any]:
        """If an event is a collective, its time in waiting and in transfer, and the call that it waited for."""
        with self._lock:
            found = self._calls.execute(query("awaited"), {"host": event[0], "event_id": event[1]}).fetchone()
        if not found:
            return {}
        waiting_us, transfer_us, peers, host, event_id, op, device, at_ps, duration_us = found
        told = {"waiting_us": waiting_us, "transfer_us": None if waiting_us is None else transfer_us}
        if host is None:
            return told
        times = {"start": at_ps // 1000, "end": at_ps // 1000 + round((duration_us or 0) * 1000)}
        late = {"id": f"{host}:{event_id}", "name": op, "where": f"{host} · {device}", **times}
        return told | {"awaited": late | {"link": "peer" if peers == "stated" else "likely_peer"}}

    def _shown(self, chosen: Chosen) -> list[str]:
        """The hosts to draw: the chosen one, or all of a small pod, or those of the step; and that of the event."""
        if not self._hosts:
            raise MissingError("The capture has not been analysed yet; run `podlake ingest` or `podlake compact`.")
        if chosen.host is not None:
            hosts = [chosen.host]
        elif len(self._hosts) <= tab.ALL_HOSTS:
            hosts = self._hosts
        else:
            hosts = self._hosts_of.get(chosen.step) or next(iter(self._hosts_of.values()), [])
        if not hosts or hosts[0] not in self._hosts:
            raise MissingError("There is no such host, or its clock is too far from the others' for one timeline.")
        wanted = {*hosts, *(chosen.event or ())[:1]}
        return [host for host in self._hosts if host in wanted]

    def _stage(self, hosts: list[str]) -> Stage:
        """A stage with some hosts. A small pod has only one."""
        held = self._hosts if len(self._hosts) <= tab.ALL_HOSTS else hosts

        def make() -> Stage:
            with TURNS:
                return Stage(self._contents, self._windows.filter([host in held for host in self._hosts]), self._path)

        return self._stages.get((self._key, *held), make)
