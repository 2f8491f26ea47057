"""The job's own clock, in a capture of podlake's recorder."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from podlake.cli import terminal, units
from podlake.cli.results import Values

VIEWS = ("overview",)

_CLOCK = """SELECT unprofiled_period_ms, profiler_ms, long_run_period_ms FROM overview
    WHERE capture = $capture AND is_overhead_measured"""


def lines(rows: Callable[[str], Values], room: int) -> Iterator[str]:
    """The sentences on the step time without the profiler."""
    if not (clock := rows(_CLOCK)):
        return
    step, added, long_run = (cells[0] for cells in clock.values())
    said = f"By the job's own clock, a step without the profiler takes {units.readable('ms', step)}."
    if added is not None:
        said += f" The profiler adds {f'{added / step:.0%}' if added >= 0.01 * step else 'nothing that shows'}."
    if long_run is not None:
        said += f" Since the recording before, with every stall, the mean was {units.readable('ms', long_run)}."
    yield from ("", *terminal.wrap(said, room))
