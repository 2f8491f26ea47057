"""The answer of `whatif`."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Prediction:
    """A capture's wall time per step, by a replay of the `steps` after the warm-up that all its `hosts` recorded."""

    run: str
    capture: str
    recorded_ms: float | None = None  # As `overview.steady_period_ms`.
    replayed_ms: float | None = None  # With nothing changed. Its distance from `recorded_ms` is the replay's own error.
    predicted_ms: float | None = None  # `recorded_ms` less what the changes save; None if podlake declines.
    reason: str | None = None  # Why it declines.
    hosts: int = 0
    steps: int = 0
    notes: list[str] = field(default_factory=list)  # What the prediction rests on.
