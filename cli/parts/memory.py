"""The part of a summary on the fullest device's memory."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from podlake.cli import terminal
from podlake.cli.results import Values
from podlake.cli.units import size

VIEWS = ("memory_breakdown", "memory_activations", "memory_donations", "memory_summary")

_OWN = "capture = $capture"
# An accelerator comes before its host, which has no capacity.
_FULLEST = f"""WITH devices AS (
        SELECT
            profile_id, host, device, program, bool_or(is_minimum) AS is_minimum, sum(bytes) AS total,
            list((category, bytes) ORDER BY bytes DESC, category) FILTER (fraction >= 0.01) AS parts
        FROM memory_breakdown WHERE {_OWN} GROUP BY ALL
    )
    SELECT devices.*, capacity_bytes, count(DISTINCT host) OVER () AS hosts, (
        SELECT arg_max((layer, shape, bytes), (bytes, layer, shape)) FROM memory_activations AS a
        WHERE a.profile_id = devices.profile_id AND a.device = devices.device AND layer IS NOT NULL
    ) AS largest
    FROM devices
    LEFT JOIN (SELECT profile_id, allocator AS device, capacity_bytes FROM memory_summary) USING (profile_id, device)
    WHERE total > 0 ORDER BY device = 'CPU' AND program IS NULL, total DESC, host, device LIMIT 1"""
_DONATIONS = f"""SELECT program, count(*) AS arguments, sum(size_bytes) AS bytes FROM memory_donations WHERE {_OWN}
    GROUP BY program HAVING sum(peak_fraction) >= 0.05 ORDER BY bytes DESC, program LIMIT 1"""


def lines(rows: Callable[[str], Values], room: int) -> Iterator[str]:
    """The part, given a function that answers a query about the capture."""
    if not (own := {name: cells[0] for name, cells in rows(_FULLEST).items()}):
        return
    device = f"Device {own['device']}" if own["device"].isdigit() else own["device"]
    subject = f"The plan of {own['program']}" if own["program"] else device
    subject += f" on {own['host']}" if own["hosts"] > 1 else ""
    peak = "at least " * (own["is_minimum"] and not own["program"]) + size(own["total"])
    peak += f" of {size(own['capacity_bytes'])}" if own["capacity_bytes"] and not own["program"] else ""
    parts = ", ".join(f"{category} {size(held)}" for category, held in own["parts"])
    said = [f"Memory. {subject} has a peak of {peak}: {parts}."]
    if own["largest"] and own["largest"][2] >= 0.05 * own["total"]:
        layer, shape, held = own["largest"]
        layer = "/".join(layer.split("/")[-2:])
        said.append(f"The largest activations are {f'{shape} ' if shape else ''}in {layer}, with {size(held)}.")
    for program, count, held in zip(*rows(_DONATIONS).values(), strict=True):
        said.append(f"Donating {terminal.counted(count, 'argument')} of {program} could save {size(held)}.")
    yield from ("", *terminal.wrap(terminal.plain(" ".join([*said, "More: podlake show memory_breakdown"])), room))
