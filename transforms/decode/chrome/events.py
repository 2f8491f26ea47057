"""Streams a Chrome trace into columns. Memory grows with its events and distinct texts, not with its bytes."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from podlake.transforms.decode import limits
from podlake.transforms.decode.chrome import rows as column
from podlake.transforms.decode.chrome import scan
from podlake.transforms.decode.chrome.rows import ABSENT, BARE, LEAST, Rows, rows_for
from podlake.transforms.decode.content import PIECE_BYTES
from podlake.transforms.decode.problems import COPY_AGAIN, Problem, RejectedError
from podlake.transforms.decode.space import DOUBLE, TEXT, intern
from podlake.transforms.numeric.arrays import Array, joined, to_numpy

_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*+([{\[])")
_MEMBER = re.compile(rb'\s*+(?:,\s*+)?(?:"((?:[^"\\]++|\\.)*+)"\s*+:\s*+(?=.)|\})', re.DOTALL)
_NUMBER = r"^-?((\d+\.?\d*|\.\d+)([eE][+-]?\d{1,4})?|(?i:inf|infinity|nan))$"
_MOST_MEMBERS = 2**10
_UNMERGED_BYTES = 2**24
_IDS = {"pid": column.PID, "tid": column.TID, "id": column.ID}
_TIMES = {"start_us": column.START_US, "start_ps": column.START_PS, "duration_ps": column.DURATION}


@dataclass(frozen=True)
class ChromeTrace:
    """The objects of `traceEvents` and their `args`, in file order. Text is a position in `texts`, as in `Space`.

    A number that an event lacks is `ABSENT`. An id is a number, or else `text_ids` gives its text.
    """

    texts: pa.LargeStringArray
    events: dict[str, Array]  # phase, name, category, pid, tid, id, start_us, start_ps, duration_ps
    args: dict[str, Array]  # owner, name, type, value
    problems: list[Problem]


def text_ids(ids: Array) -> tuple[Array, Array]:
    """The positions of those of some ids that are text, and the texts."""
    rows = np.flatnonzero((ids < LEAST) & (ids != ABSENT))
    return rows, ids[rows] - (ABSENT + 1)


def other_trace(whose: str) -> RejectedError:
    """The rejection of JSON that podlake does not read. `whose` completes "the file is ..."."""
    return RejectedError(
        "unsupported_format", f"the file is {whose}; podlake reads the traces of TensorFlow, JAX and PyTorch"
    )


def corrupt(at: int) -> RejectedError:
    """The rejection of JSON that is malformed at a position."""
    message = f"the JSON is malformed at or soon after byte {at:,}; copy the file from its source again"
    return RejectedError("corrupt", message)


def as_doubles(numbers: pa.Array) -> Array:
    """Parse texts as doubles, and give the 64 bits of each as an integer."""
    return to_numpy(numbers.cast(pa.float64())).view(np.int64)


class _TextNumbers:
    """Numbers the texts of each piece, and merges the pieces' whenever that at most doubles the work done."""

    def __init__(self) -> None:
        self._merged = pa.array([b""], pa.large_binary())
        self._waiting: list[pa.Array] = []
        self._positions: list[Array] = []
        self._count = self._waiting_bytes = 0

    def add(self, texts: pa.Array) -> Array:
        """Take in a piece's texts, and give a number for each, which `finish` turns into a position."""
        encoded = texts.dictionary_encode()
        numbers = to_numpy(encoded.indices) + np.int32(self._count)
        self._count += len(encoded.dictionary)
        limits.check_counts(rows=self._count)
        self._waiting.append(encoded.dictionary)
        self._waiting_bytes += encoded.dictionary.nbytes
        if self._waiting_bytes > max(self._merged.nbytes, _UNMERGED_BYTES):
            self._merge()
        return numbers

    def finish(self) -> tuple[pa.Array, Array]:
        """The distinct texts, and the position among them of each number that `add` gave."""
        self._merge()
        return self._merged, joined(self._positions)

    def _merge(self) -> None:
        """Fold the waiting texts into the distinct ones, and note where each went."""
        encoded = pa.concat_arrays([self._merged, *self._waiting]).dictionary_encode()
        self._positions.append(to_numpy(encoded.indices)[len(self._merged) :].copy())
        self._merged, self._waiting, self._waiting_bytes = encoded.dictionary, [], 0


class TraceReader:
    """Scans a trace's pieces, and gathers the columns of its events and their arguments.

    A dialect can keep the trace's other members through `_take_member`, and go on past damage through `_recover`.
    """

    is_kineto = False

    def __init__(self, pieces: Iterable[bytes]) -> None:
        self._pieces = iter(pieces)
        # The bytes in hand, the position in them, and how many bytes of the file came before them.
        self._data, self._at, self._passed = b"", 0, 0
        self._rows = rows_for(b"", self.is_kineto)
        self._texts, self._count, self._stats = _TextNumbers(), 0, 0
        self._events: dict[str, list[Array]] = defaultdict(list)
        self._args: dict[str, list[Array]] = defaultdict(list)

    def trace(self) -> ChromeTrace:
        """Parse the trace. Of a file that was cut short, the whole events are kept."""
        problems = []
        is_whole = self._read()
        self._keep_rows()
        if not is_whole:
            message = f"the JSON ends early, after {self._count:,} whole events; {COPY_AGAIN}"
            if not self._count:
                raise RejectedError("truncated", message)
            problems.append(Problem("error", "truncated", message))
        raw, merged = self._texts.finish()
        texts, code = intern(raw, problems)
        code = code.take(merged)
        events, args = ({name: joined(each.pop(name)) for name in list(each)} for each in (self._events, self._args))
        for columns, name in ((events, "name"), (events, "category"), (args, "name")):
            columns[name] = code.take(columns[name])
        for name in _IDS:
            rows, numbers = text_ids(events[name])
            events[name][rows] = code.take(numbers).astype(np.int64) + (ABSENT + 1)
        rows = np.flatnonzero(args["type"] == TEXT)
        args["value"][rows] = code.take(args["value"][rows])
        return ChromeTrace(texts, events, args, problems)

    def _take_member(self, key: bytes, value: bytes, is_text: bool) -> None:
        """Take note of a member of the trace's object other than its events."""

    def _recover(self, outcome: int, in_events: bool) -> bool:
        """Move on past a place where the scan failed, and say whether any of the file is left; or else raise."""
        if outcome == scan.TOO_DEEP:
            raise limits.past_limit(f"JSON nested over {limits.MOST_JSON_DEPTH} deep")
        raise corrupt(self._passed + self._at)

    def _read(self) -> bool:
        """Read the whole trace, which is a list of events or an object with `traceEvents`. False if it ends early."""
        while not (start := _START.match(self._data)):
            if len(self._data.lstrip(b"\xef\xbb\xbf \t\r\n\v\f")):
                raise other_trace("JSON of another kind")
            if not self._read_more():
                return False
        self._at = start.end()
        if start[1] == b"[":
            if self._data[self._at :].lstrip()[:1] not in (b"", b"{", b"]"):
                raise other_trace("JSON of another kind")
            if not self._read_events():
                return False
            if self._read_to_end() or not self._recover(scan.MALFORMED, in_events=False):
                return True
        for _ in range(_MOST_MEMBERS):
            if not (member := self._next_member()):
                return False
            if member[1] is None:  # The object's closing brace, unless the JSON is damaged.
                if self._read_to_end() or not self._recover(scan.MALFORMED, in_events=False):
                    return True
                continue
            is_events = member[1] == b"traceEvents" and self._data.startswith(b"[", self._at)
            self._at += is_events
            if not (self._read_events() if is_events else self._read_value(member[1])):
                return False
        raise other_trace("JSON of another kind")

    def _read_to_end(self) -> bool:
        """Whether only padding follows the JSON.

        Reading to the end is what makes a compressed stream check its sum.
        """
        while not self._data[self._at :].strip(b" \t\r\n\0\x1a"):
            self._at = len(self._data)
            if not self._read_more():
                return True
        return False

    def _read_more(self) -> bool:
        """Drop what has been read and take in more; False at the end of the file."""
        if len(self._data) - self._at > limits.MOST_JSON_ITEM_BYTES:
            raise limits.past_limit(f"an event or other JSON value of over {limits.MOST_JSON_ITEM_BYTES >> 20} MiB")
        parts, size = [self._data[self._at :]], 0
        for piece in self._pieces:
            parts.append(piece)
            if (size := size + len(piece)) >= PIECE_BYTES:
                break
        self._keep_rows()
        self._data, self._at, self._passed = b"".join(parts), 0, self._passed + self._at
        self._rows = rows_for(self._data, self.is_kineto, self._rows)
        return size > 0

    def _next_member(self) -> re.Match[bytes] | None:
        """Move past the next key, or the end of the trace's object, reading more as needed. None if the file ends."""
        while not (found := _MEMBER.match(self._data, self._at)):
            is_malformed = b":" in self._data[self._at :].rstrip()[:-1]  # What is missing is not just more of the file.
            if not (self._recover(scan.MALFORMED, in_events=False) if is_malformed else self._read_more()):
                return None
        self._at = found.end()
        return found

    def _read_value(self, key: bytes) -> bool:
        """Move past the value of one of the trace's members. False if the file ends early."""
        while True:
            rows = self._rows
            start = rows.offsets[rows.counts[column.TEXTS]]
            after, stop = scan.value(rows, self._at, start)
            if after >= 0:
                self._take_member(key, rows.text[start:stop].tobytes(), self._data.startswith(b'"', self._at))
                self._at = after
                return True
            if after != scan.CUT_SHORT:
                return self._recover(after, in_events=False)
            if not self._read_more():
                return False

    def _read_events(self) -> bool:
        """Read a list of events to its end. False if the file ends early."""
        while True:
            outcome, self._at = scan.events(self._rows, self._at)
            if outcome == scan.CLOSED:
                return True
            if not (self._read_more() if outcome == scan.CUT_SHORT else self._recover(outcome, in_events=True)):
                return False

    def _keep_rows(self) -> None:
        """Add what has been scanned to the columns, with its texts numbered, and empty the rows."""
        rows: Rows = self._rows
        count, stats, texts = rows.counts.tolist()
        offsets = rows.offsets[: texts + 1]
        limits.check_text(np.diff(offsets).max())
        limits.check_counts(rows=max(self._count + count, self._stats + stats))
        raw = pa.Array.from_buffers(pa.large_binary(), texts, [None, *map(pa.py_buffer, (offsets, rows.text))])
        code = self._texts.add(raw)

        events = rows.events[:count].T
        self._events["phase"].append(events[column.PHASE].astype(np.uint8))
        self._events["name"].append(code.take(events[column.NAME]))
        self._events["category"].append(code.take(events[column.CATEGORY]))
        for name, place in (_IDS | _TIMES).items():
            self._events[name].append(values := events[place].copy())
            if name in _IDS:
                named, numbers = text_ids(values)
                values[named] = code.take(numbers).astype(np.int64) + (ABSENT + 1)

        owner, key, kind, value = rows.stats[:stats].T
        kind, value = kind.astype(np.uint8), value.copy()
        _read_bare_values(raw, kind, value)
        is_text = np.flatnonzero(kind == TEXT)
        value[is_text] = code.take(value[is_text])
        columns = {"owner": owner.astype(np.int32) + self._count, "name": code.take(key), "type": kind, "value": value}
        for name, values in columns.items():
            self._args[name].append(values)
        self._count, self._stats = self._count + count, self._stats + stats
        self._rows = rows_for(self._data, self.is_kineto, rows)


def _read_bare_values(texts: pa.Array, kind: Array, value: Array) -> None:
    """Make doubles of the `BARE` values that are numbers, and text of the others."""
    if len(rows := np.flatnonzero(kind == BARE)):
        used, which = np.unique(value[rows], return_inverse=True)
        spelt = texts.take(used).cast(pa.large_string())
        is_number = pc.match_substring_regex(spelt, _NUMBER)
        used[to_numpy(is_number)] = as_doubles(spelt.filter(is_number))
        kind[rows], value[rows] = np.where(to_numpy(is_number), DOUBLE, TEXT)[which], used[which]
