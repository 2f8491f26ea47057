"""How often `podlake check` cries wolf, and how soon it finds a regression, on simulated series of step times.

The series go through the product's own views. Each is judged as a schedule would: again after every capture.
"""

from __future__ import annotations

import argparse

import duckdb
import numpy as np
import pyarrow as pa

from podlake.sql.definitions import packaged_views

NOISE, STEP = 0.03, 0.1
VIEWS = ("thresholds", "_levels", "_verdicts", "_standings")


def verdicts(series: list[np.ndarray]) -> list[tuple[bool, int | None]]:
    """For each series of step times, whether a regression is open at its end, and its first capture, counted from 0."""
    database = duckdb.connect()
    given = pa.table(
        {
            "run_id": np.repeat(np.arange(len(series)), [len(each) for each in series]),
            "position": np.concatenate([np.arange(len(each)) for each in series]),
            "ms": np.concatenate(series).astype(float),
        }
    )
    database.from_arrow(given).create("given")
    database.execute(
        """CREATE TABLE _changes AS SELECT
            run_id, position, 'judged' AS role, ln(ms / lag(ms) OVER (PARTITION BY run_id ORDER BY position)) AS change,
            0.0 AS own_noise, false AS is_by_other_work
        FROM given"""
    )
    for name in VIEWS:
        database.execute(packaged_views()[name].statement)
    return database.execute("SELECT is_open, since_position FROM _standings ORDER BY run_id").fetchall()


def nightly(series: np.ndarray, first: int = 1) -> np.ndarray:
    """Whether each row has an open regression after each of its captures, from the `first` on."""
    seen = verdicts([row[: last + 1] for row in series for last in range(first, series.shape[1])])
    return np.array([is_open for is_open, _ in seen]).reshape(len(series), -1)


def steady(random: np.random.Generator, runs: int, captures: int) -> np.ndarray:
    return 100 * (1 + NOISE * random.standard_normal((runs, captures)))


def false_alerts(random: np.random.Generator, runs: int, captures: int) -> float:
    """Alerts in 200 captures of runs that never change."""
    is_open = nightly(steady(random, runs, captures))
    return 200 * (np.diff(is_open.astype(int), prepend=0) == 1).sum() / (runs * captures)


def found(random: np.random.Generator, runs: int, before: int, after: int = 10) -> dict[str, float]:
    """What becomes of a step of 10% that follows some steady captures, as shares of the runs."""
    series = steady(random, runs, before + after)
    series[:, before:] *= 1 + STEP
    is_open = nightly(series, before)
    return {
        "within two": is_open[:, :2].any(axis=1).mean(),
        "within four": is_open[:, :4].any(axis=1).mean(),
        f"open after {after}": is_open[:, -1].mean(),
        "dated exactly": np.mean([since == before for is_open, since in verdicts(list(series)) if is_open]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    random = np.random.default_rng(args.seed)
    for captures, runs in ((10, args.runs), (30, args.runs), (200, args.runs // 20)):
        print(f"{runs} steady runs of {captures}: {false_alerts(random, runs, captures):.2f} false alerts in 200")
    for before in (5, 20, 60):
        shares = ", ".join(f"{name} {share:.1%}" for name, share in found(random, args.runs, before).items())
        print(f"{args.runs} steps of {STEP:.0%} after {before} captures: {shares}")


if __name__ == "__main__":
    main()
