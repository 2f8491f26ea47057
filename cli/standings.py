"""Reads how each run stands, with its alerts and the cause of any regression, for `podlake check`."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

import duckdb

from podlake.cli import changes
from podlake.cli.results import Row, rows
from podlake.lake import Lake
from podlake.lake.log import alerts, catalog
from podlake.sql import baselines, tuning
from podlake.sql.connection import open_lake

_RUNS = """SELECT
        run_id, run, w.capture, coalesce(is_accepted, false) AS is_accepted, change_fraction, allowed_fraction,
        member.run AS base, member.capture AS base_capture
    FROM (SELECT DISTINCT run_id, run FROM _profiles WHERE coalesce(run_id = ?, true))
    LEFT JOIN (FROM _watched WHERE is_latest) AS w USING (run_id, run)
    LEFT JOIN (
        SELECT s.run_id, change_fraction, allowed_fraction, member
        FROM _standings AS s JOIN _series AS b ON (b.run_id, b.position) = (s.run_id, base_position)
    ) USING (run_id)
    ORDER BY run"""
_ALERTS = "SELECT * EXCLUDE (run, gravity) FROM _alerts ORDER BY gravity, alert"
_NEWEST = """SELECT run_id, profile_id, status <> 'rejected' FROM _profiles WHERE (run_id, capture) IN (
    SELECT (run_id, capture) FROM _watched WHERE is_latest UNION SELECT (run_id, unread_capture) FROM _unread_captures
)"""


@dataclass(frozen=True)
class Standing:
    """How a run stands.

    Attributes:
        capture: Its newest capture with a readable file.
        verdict: `regressed`, `cannot_judge`, `accepted`, `no_baseline` or `ok`.
        change_fraction: The growth of the time for the same work, from the baseline to the last capture judged.
        allowed_fraction: The growth that one capture alone may have.
        base: The run of a capture at the baseline, which is `base_capture`.
        alerts: Its rows of `_alerts`, the gravest first. A regression has a `cause`.
    """

    run_id: str
    run: str
    capture: str | None
    verdict: str
    change_fraction: float | None
    allowed_fraction: float | None
    base: str | None
    base_capture: str | None
    alerts: list[Row]

    @property
    def baseline(self) -> str:
        """The baseline, in words."""
        return f"the baseline ({'' if self.base == self.run else f'{self.base}, '}{self.base_capture})"


def accept(lake: str | None, run: str) -> None:
    """Make a run's newest capture the start of its baseline, which closes its alerts."""
    database = open_lake(lake, run, ["alerts"]).database
    alerts.accept(Lake.at(lake), database.execute(_NEWEST).fetchall())


def judge(lake: str | None, run: str | None, limit: float | None, labels: baselines.Labels) -> list[Standing]:
    """The standing of one run or of all, the worst first. `limit` is in percent, and `labels` choose the baseline."""
    opened = open_lake(lake, None if labels else run, ["alerts", *changes.VIEWS], private=baselines.VIEWS)
    database = opened.database
    run_id = None if run is None else catalog.find_run(run, opened.profiles)["run_id"][0].as_py()
    tuning.suit(database, opened.profiles)
    if limit is not None:
        database.execute("UPDATE thresholds SET regression = ?", [limit / 100])
    tuning.freeze(database, "_history", "_capture_labels", "_jobs", "_watched")
    if labels:
        baselines.judge_by(database, labels, run_id)
    tuning.freeze(database, "_standings")
    found = defaultdict(list)
    for alert in rows(database, _ALERTS):
        found[alert.pop("run_id")].append(alert)
    runs = [_standing(database, row, found[row["run_id"]]) for row in rows(database, _RUNS, [run_id])]
    return sorted(runs, key=lambda each: (not each.alerts, each.verdict != "regressed", -(each.change_fraction or 0)))


def _standing(database: duckdb.DuckDBPyConnection, row: Row, found: list[Row]) -> Standing:
    """The standing of a row of `_RUNS` that has some alerts."""
    kinds, is_accepted = {alert["kind"] for alert in found}, row.pop("is_accepted")
    for alert in found:
        base = (alert.pop("base_run_id"), alert.pop("base_capture"))
        alert["cause"] = None
        if alert["kind"] == "regression":
            new = (row["run_id"], alert["capture"])
            alert["cause"] = changes.cause(database, base, new, alert["since_capture"])
            alert["message"] += changes.in_words(alert["cause"])
    if "regression" in kinds:
        verdict = "regressed"
    elif kinds & {"unreadable", "cannot_judge"}:
        verdict = "cannot_judge"
    elif is_accepted or row["capture"] is None:
        verdict = "accepted"
    else:
        verdict = "no_baseline" if row["change_fraction"] is None else "ok"
    return Standing(**row, verdict=verdict, alerts=found)
