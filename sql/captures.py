"""Finds the capture of a run that a user has named, and the two sides of a comparison."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import duckdb

from podlake.lake import PodlakeError
from podlake.lake.errors import unknown
from podlake.lake.log import runs


@dataclass(frozen=True)
class Sides:
    """The rows of `diff_sides`. There is no base if a run is compared with itself and has no earlier capture."""

    base: Mapping[str, Any] | None
    new: Mapping[str, Any]

    @property
    def flaws(self) -> list[str]:
        """Why no verdict can be drawn from the comparison; empty if one can."""
        flaws = [side["flaw"] for side in (self.base, self.new) if side and side["flaw"]]
        alone = f"{self.new['run']} has no capture before {self.new['capture']} to compare it with; name another run"
        return flaws if self.base else [*flaws, alone]

    @property
    def have_steps(self) -> bool:
        """Whether both have a time per step, if only of a part of their data."""
        return bool(self.base and self.base["has_steps"] and self.new["has_steps"])


def find_capture(database: duckdb.DuckDBPyConnection, run: str, capture: str | None = None) -> str:
    """The named capture, or else the latest with a readable file. `run` is a name or an id."""
    run, capture = find_part(database, run, capture)
    if not (readable := [name for name, is_readable in _captures(database, run).items() if is_readable]):
        raise PodlakeError(f"no file of {run} could be read; see `podlake show problems`")
    if capture is not None and capture not in readable:
        raise unknown("capture", capture, readable)
    return readable[-1] if capture is None else capture


def find_sides(
    database: duckdb.DuckDBPyConnection,
    base: str,
    new: str,
    base_capture: str | None = None,
    new_capture: str | None = None,
) -> Sides:
    """The captures of a comparison, readable or not. Raises `PodlakeError` if a run or a capture is unknown."""
    (base, base_capture), (new, new_capture) = (
        find_part(database, base, base_capture),
        find_part(database, new, new_capture),
    )
    for run, capture in ((base, base_capture), (new, new_capture)):
        captures = _captures(database, run)
        if capture is not None and capture not in captures:
            raise unknown("capture", capture, captures)
    query = "SELECT side, s FROM diff_sides(?, ?, base_capture := ?, new_capture := ?) AS s"
    sides = dict(database.execute(query, [base, new, base_capture, new_capture]).fetchall())
    return Sides(sides.get("base"), sides["new"])


def find_part(database: duckdb.DuckDBPyConnection, run: str, capture: str | None) -> tuple[str, str | None]:
    """A run and a capture as they are called now.

    The name or id of a folder that has been joined with others means their run, and by default its own latest capture.
    """
    columns = ", ".join(["run_id", "run", "capture", "start_time_ns", *runs.COLUMNS])
    query = f"SELECT {columns} FROM _profiles WHERE NOT EXISTS (FROM _profiles WHERE ? IN (run, run_id))"
    if not len(part := runs.part_called(run, database.sql(query, params=[run]).to_arrow_table())):
        return run, capture
    latest = part.sort_by([("start_time_ns", "descending"), ("capture", "descending")])
    return latest["run"][0].as_py(), capture or latest["capture"][0].as_py()


def _captures(database: duckdb.DuckDBPyConnection, run: str) -> dict[str, bool]:
    """Whether each capture of a run is readable; those that are, in the order of time. Raises if the run is unknown."""
    query = "SELECT DISTINCT capture_position, capture FROM profiles WHERE ? IN (run, run_id) ORDER BY ALL"
    if not (captures := database.execute(query, [run]).fetchall()):
        runs = database.execute("SELECT DISTINCT run FROM profiles").fetchall()
        raise unknown("run", run, (name for (name,) in runs))
    return {name: position is not None for position, name in captures}
