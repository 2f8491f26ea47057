"""The part of a summary on the groups that communicate."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from podlake.cli.results import Values, length, table
from podlake.cli.units import readable

VIEWS = ("group_uses",)

_MOST = 4
# Groups of one size and purpose, such as the tensor groups of a pod, share a row.
_GROUPS = """SELECT
        coalesce(parallelism, 'other') AS collectives, group_size AS ranks,
        sum(exposed_ms_per_step) AS exposed_ms_per_step,
        weighted_avg(waiting_fraction, total_us) AS waiting_fraction,
        weighted_avg(bus_gb_per_s, total_us) AS bus_gb_per_s,
        if(
            weighted_avg(group_uses.waiting_fraction, total_us) > 0.5, 'waiting for peers',
            replace(arg_max(limited_by, blocked_transfer_us), '_', ' ')
        ) AS limited_by,
        bool_or(is_minimum) AS is_minimum
    FROM group_uses WHERE capture = $capture GROUP BY parallelism, group_size
    QUALIFY sum(total_us) >= 0.01 * sum(sum(total_us)) OVER ()
        OR sum(group_uses.exposed_ms_per_step) > 0.01 * sum(sum(group_uses.exposed_ms_per_step)) OVER ()
    ORDER BY round(sum(group_uses.exposed_ms_per_step), 9) DESC, round(sum(total_us), 6) DESC, 1, 2"""


def lines(rows: Callable[[str], Values], room: int) -> Iterator[str]:
    """The part, given a function that answers a query about the capture."""
    if not (groups := rows(_GROUPS)):
        return
    rates = zip(groups["bus_gb_per_s"], groups.pop("is_minimum"), strict=True)
    texts = [None if rate is None else "at least " * bool(is_least) + readable("", rate) for rate, is_least in rates]
    groups["bus_gb_per_s"] = texts
    yield from ("", *table({name: cells[:_MOST] for name, cells in groups.items()}, room))
    yield f"More: podlake show {'group_uses' if length(groups) > _MOST else 'collective_stats'}"
