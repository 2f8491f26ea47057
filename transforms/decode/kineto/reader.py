"""Reads Kineto's JSON, which is printed by hand and is not always valid."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from podlake.transforms.decode import limits
from podlake.transforms.decode.chrome import scan
from podlake.transforms.decode.chrome.events import ChromeTrace, TraceReader, corrupt, other_trace
from podlake.transforms.decode.chrome.rows import EVENTS, with_data
from podlake.transforms.decode.problems import Problem

MOST_REPAIRS = 2**18

_EVENT_START = rb'\{\s*+"(?:ph|name|cat|args|bp)"\s*+:'
_NEXT_EVENT = re.compile(rb",\s*+(?=%s)" % _EVENT_START)
_LIST_END = re.compile(rb'\]\s*+(?=,\s*+"|\})')
_KEY = rb"deviceProperties|distributedInfo|baseTimeNanoseconds|host_name|traceName|(traceEvents|schemaVersion)"
_NEXT_PART = re.compile(rb'"(?:%s)"\s*+:|(%s)' % (_KEY, _EVENT_START))
_NAME_START, _NAME_END = re.compile(rb'"name"\s*+:\s*+"'), re.compile(rb'"\s*+,\s*+"pid"\s*+:')
_ARGS = re.compile(rb'"args"\s*+:')


class Member(NamedTuple):
    """A top-level value: a string's text, or else compact JSON."""

    text: str
    is_string: bool


def read_kineto(pieces: Iterable[bytes]) -> tuple[ChromeTrace, dict[str, Member]]:
    """A trace's events and its other members. What is malformed is left out, and reported."""
    reader = _KinetoReader(pieces)
    trace = reader.trace()
    if not len(trace.events["phase"]) and (reader.first_damage is not None or not reader.has_events):
        raise other_trace("JSON without trace events") if reader.first_damage is None else corrupt(reader.first_damage)
    trace.problems.extend(reader.damage())
    return trace, reader.members


class _KinetoReader(TraceReader):
    """Keeps the top-level members, and picks up the thread again after a malformed event or member."""

    is_kineto = True

    def __init__(self, pieces: Iterable[bytes]) -> None:
        super().__init__(pieces)
        self.members: dict[str, Member] = {}
        self.has_events = False
        self.first_damage: int | None = None
        self._repairs = self._lost_events = self._lost_arguments = 0

    def damage(self) -> list[Problem]:
        """The problem of what was left out, if anything was."""
        if self.first_damage is None:
            return []
        where = f"the JSON is malformed at or soon after byte {self.first_damage:,}"
        counts = {"events or stretches of them": self._lost_events, "events' arguments": self._lost_arguments}
        if lost := " and ".join(f"{count:,} {what}" for what, count in counts.items() if count):
            advice = "copy the file from its source again, or keep quotes out of annotations"
            return [Problem("error", "corrupt", f"{where}, and {lost} were left out; {advice}")]
        return [Problem("warning", "corrupt", f"{where}, outside its events, so some metadata was left out")]

    def _take_member(self, key: bytes, value: bytes, is_text: bool) -> None:
        limits.check_text(max(len(key), len(value)))
        self.members[key.decode(errors="replace")] = Member(value.decode(errors="replace"), is_text)

    def _read_events(self) -> bool:
        self.has_events = True
        return super()._read_events()

    def _recover(self, outcome: int, in_events: bool) -> bool:
        self._repairs += 1
        if outcome == scan.TOO_DEEP or self._repairs > MOST_REPAIRS:
            return super()._recover(outcome, in_events)
        return self._recover_event() if in_events else self._recover_member()

    def _note_damage(self) -> None:
        if self.first_damage is None:
            self.first_damage = self._passed + self._at

    def _find(self, pattern: re.Pattern[bytes]) -> re.Match[bytes] | None:
        """The next match after this position, reading more as needed. None if the file has none."""
        while not (found := pattern.search(self._data, self._at + 1)) and self._read_more():
            pass
        return found

    def _recover_event(self) -> bool:
        """Keep what can be kept of the event that starts here, and move on to the next."""
        found = self._find(_NEXT_EVENT) or _LIST_END.search(self._data, self._at + 1)
        stop = found.start() if found else len(self._data)
        event = _with_name_escaped(self._data[self._at : stop])
        if not self._scan_one(event):
            self._note_damage()
            arguments = _ARGS.search(event)
            if arguments and self._scan_one(event[: arguments.start()] + b"}"):
                self._lost_arguments += 1
            else:
                self._lost_events += 1
        self._at = stop
        return found is not None

    def _scan_one(self, event: bytes) -> bool:
        """Add an event to the rows, if these bytes are one and nothing more."""
        before = self._rows.counts.copy()
        ending = scan.events(with_data(self._rows, event + b"]"), 0)
        if ending == (scan.CLOSED, len(event) + 1) and self._rows.counts[EVENTS] == before[EVENTS] + 1:
            return True
        self._rows.counts[:] = before
        return False

    def _recover_member(self) -> bool:
        """Move on to the next member that matters, or back into the events if their list only seemed to end."""
        self._note_damage()
        found = self._find(_NEXT_PART)
        if not found or (found[1] and self.has_events):  # A second trace in the file is not this one's rest.
            self._lost_events += bool(found)
            deque(self._pieces, maxlen=0)  # A compressed stream checks its sum at its end.
            return False
        self._at = found.start()
        self._lost_events += bool(found[2])
        return self._read_events() if found[2] else True


def _with_name_escaped(event: bytes) -> bytes:
    """An event with the quotes inside its name escaped, which most releases of Kineto leave undone."""
    if not (start := _NAME_START.search(event)) or not (end := _NAME_END.search(event, start.end())):
        return event
    name = event[start.end() : end.start()].replace(b"\\", b"\\\\").replace(b'"', b'\\"')
    return event[: start.end()] + name + event[end.start() :]
