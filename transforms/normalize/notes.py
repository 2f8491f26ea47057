"""Reads the notes that `podlake_recorder` adds to a trace. Whatever in them is not of the right form is left out."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

from podlake.transforms.normalize.timeline import Timeline

_NAME = "podlake_recorder"
_CATEGORIES = ("parameters", "gradients", "optimizer")
_MOST = 2**62


@dataclass(frozen=True)
class RecorderNotes:
    """What the recorder knew of the job.

    Attributes:
        clock: The columns of `podlake_job_clocks`.
        held_bytes: By device and category, the memory in use between two steps. The rest of a known total is `unknown`.
    """

    clock: dict[str, float | None]
    labels: dict[str, str]
    held_bytes: dict[str, dict[str, int]]


def recorder_notes(timeline: Timeline) -> RecorderNotes | None:
    """The notes of a profile; None if it has none."""
    try:
        (text,) = timeline.strings(timeline.plane_stats.texts(_NAME).values)
        notes = _members(json.loads(text))
    except (ValueError, RecursionError):
        return None
    steps = _positive(notes.get("long_run_steps"))
    clock = {name: _positive(notes.get(name)) for name in ("unprofiled_step_ms", "long_run_step_ms")}
    return RecorderNotes(
        clock | {"long_run_steps": steps and int(steps)},
        {key: _valid(value) for key, value in _members(notes.get("labels")).items() if isinstance(value, str)},
        {device: _by_category(_members(sizes)) for device, sizes in _members(notes.get("held_bytes")).items()},
    )


def _by_category(sizes: dict[str, Any]) -> dict[str, int]:
    known = {name: int(_positive(sizes.get(name)) or 0) for name in _CATEGORIES}
    known["unknown"] = int(_positive(sizes.get("total")) or 0) - sum(known.values())
    return {name: size for name, size in known.items() if size > 0}


def _members(value: object) -> dict[str, Any]:
    return {_valid(key): each for key, each in value.items()} if isinstance(value, dict) else {}


def _positive(value: object) -> float | None:
    return float(value) if isinstance(value, int | float) and 0 < value < _MOST else None


def _valid(text: str) -> str:
    """Text with any lone surrogate, which a JSON escape can give, replaced."""
    return text.encode(errors="replace").decode()
