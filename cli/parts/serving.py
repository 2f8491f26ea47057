"""The part of a summary on a server: its latency, its phases and its largest kernels."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from podlake.cli import terminal
from podlake.cli.results import Row, Values, table
from podlake.cli.units import readable

VIEWS = ("serving_summary", "serving_phases", "serving_kernels")

_OWN = "capture = $capture"
_PHASES = f"""SELECT phase AS step, steps, mean_requests AS requests, mean_tokens AS tokens, wall_ms, device_ms,
    tokens_per_s FROM serving_phases WHERE {_OWN} AND phase IS NOT NULL ORDER BY phase DESC"""
_ROOFS = f"FROM serving_phases WHERE {_OWN} AND phase IS NOT NULL ORDER BY phase DESC"
_KERNELS = f"""SELECT name, sum(self_us) / sum(sum(self_us)) OVER () AS fraction, is_expert FROM serving_kernels
    WHERE {_OWN} AND self_us > 0 GROUP BY name, is_expert ORDER BY round(sum(self_us), 6) DESC, name"""
_LARGE, _MOST_KERNELS, _NAME_LENGTH = 0.05, 4, 56


def lines(rows: Callable[[str], Values], room: int) -> Iterator[str]:
    """The part, given a function that answers a query about the capture."""
    if not (summary := rows(f"FROM serving_summary WHERE {_OWN}")):
        return
    roofs = rows(_ROOFS)
    said = [*_latency({name: cells[0] for name, cells in summary.items()})]
    said += [_roof(dict(zip(roofs, row, strict=True))) for row in zip(*roofs.values(), strict=True)]
    unknown = "The engine does not say what its batches hold."
    yield from ("", *terminal.wrap(f"Serving. {' '.join(filter(None, said)) or unknown * (not roofs)}", room))
    if phases := rows(_PHASES):
        yield from ("", *table(phases, room))
    kernels = [row for row in zip(*rows(_KERNELS).values(), strict=True) if row[1] >= _LARGE][:_MOST_KERNELS]
    if kernels:
        names = [name if len(name) <= _NAME_LENGTH else f"{name[: _NAME_LENGTH - 1]}…" for name, _, _ in kernels]
        yield from ("", *table({"kernel": names, "fraction": [share for _, share, _ in kernels]}, room))
    if experts := [share for _, share, is_expert in kernels if is_expert]:
        verb = "takes" if len(experts) == 1 else "take"
        yield f"{terminal.counted(len(experts), 'kernel')} of the experts {verb} {sum(experts):.0%} of the kernel time."
    yield "More: podlake show serving_steps"


def _latency(own: Row) -> Iterator[str]:
    if own["token_ms"] is not None:
        mean, median, slow = (readable("ms", own[f"{name}token_ms"]) for name in ("", "p50_", "p99_"))
        yield f"An output token takes {mean}" + (f" (median {median}, p99 {slow})." if own["steps"] > 1 else ".")
    rates = [
        f"{readable('', own[f'{phase}_tokens_per_s'])} {word}"
        for phase, word in (("prefill", "prompt tokens"), ("decode", "output tokens"))
        if own[f"{phase}_tokens_per_s"] is not None
    ]
    if rates:
        yield f"In a second of their steps, an engine does {' and '.join(rates)}."
    if own["gap_fraction"] is not None:
        gap = readable("ms", own["gap_ms"])
        yield f"Between two steps the host leaves a gap of {gap}, or {own['gap_fraction']:.0%} of the time."


def _roof(phase: Row) -> str:
    """A sentence on how fast a phase's ops are, by the measure that bounds it; empty if their costs are unknown."""
    is_memory = phase["roof"] == "memory"
    if (rate := phase["gb_per_s" if is_memory else "tflops"]) is None:
        return ""
    subject = "A mixed step" if phase["phase"] == "mixed" else phase["phase"].capitalize()
    said = f"{subject} {'moves' if is_memory else 'does'} {readable('', rate)} {'GB/s' if is_memory else 'TFLOP/s'}"
    if phase["roof_fraction"] is not None:
        said += f", {phase['roof_fraction']:.0%} of the {'memory bandwidth' if is_memory else 'peak'}"
    return f"{said}, in the {phase['costed_fraction']:.0%} of its time whose costs are known."
