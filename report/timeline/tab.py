"""Writes the data of the report's Timeline tabs: a script for each capture, which its page loads when it is asked for.

A few queries serve all captures at once, and open only the files of the hosts that are drawn. The server runs the same
queries for one window at a time.
"""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from podlake.lake import PodlakeError
from podlake.report.output import Write
from podlake.report.timeline import EVENT_VIEWS, EVER, query
from podlake.sql import tuning
from podlake.sql.connection import OpenLake, open_contents
from podlake.sql.contents import Contents

CAPTURES = 200  # A report draws no more captures than this,
EVENTS = 50_000_000  # and no further one once the hosts that it draws hold this many events.
ALL_HOSTS = 8  # A capture of more hosts than this
SOME_HOSTS = 4  # shows this many.
SLICES = 4000  # Of one step. Briefer ones are merged.

_log = logging.getLogger(__name__)


class Timelines:
    """The timelines of one report.

    Args:
        folder_of: Names the folder below `captures/` for a run's id and a capture.
    """

    def __init__(self, lake: OpenLake, folder_of: Callable[[str, str], str]) -> None:
        limits = {"captures": CAPTURES, "events": EVENTS, "all_hosts": ALL_HOSTS}
        chosen = lake.database.sql(query("tab_captures"), params=limits).to_arrow_table()
        files = [f"{folder_of(row['run_id'], row['capture'])}/timeline.js" for row in chosen.to_pylist()]
        self._lake, self._captures = lake, chosen.append_column("file", pa.array(files, pa.string()))

    def write(self, part: duckdb.DuckDBPyConnection, write: Write) -> None:
        """Write the scripts of the captures in a part of the lake, and leave it the table `_timeline_steps`."""
        runs = part.sql("SELECT DISTINCT run_id FROM _profiles").to_arrow_table()["run_id"]
        captures = self._captures.filter(pc.is_in(self._captures["run_id"], runs))
        choose_steps(part, captures)
        unwritten = set(captures["file"].to_pylist())
        for file, data in self._timelines(part) if unwritten else ():
            write(f"captures/{file}", f"document.currentScript.timeline = {data};\n")
            unwritten.remove(file)
        for file in unwritten:
            write(f"captures/{file}", "document.currentScript.timeline = null;\n")

    def _timelines(self, part: duckdb.DuckDBPyConnection) -> Iterator[tuple[str, str]]:
        """As `_read`. No other page needs the events, so a damaged file of them does not stop the report."""
        try:
            yield from self._read(part)
        except (duckdb.Error, PodlakeError) as error:
            _log.warning("some timelines are left out, as their events cannot be read: %s", str(error).split("\n")[0])

    def _read(self, part: duckdb.DuckDBPyConnection) -> Iterator[tuple[str, str]]:
        """The name and the JSON of each capture's script."""
        if not len(windows := choose_hosts(part)):
            return
        with open_events(self._lake.contents, windows) as database:
            database.from_arrow(part.table("_timeline_path").to_arrow_table()).create("tab_path")
            database.execute("SET memory_limit = '1GB'")
            load_slices(database)
            database.execute("CREATE TEMP VIEW tab_windows AS FROM trace_windows")
            database.execute("CREATE TEMP VIEW tab_shown AS SELECT *, rowid AS slice_id FROM tab_all")
            database.execute("CREATE TEMP VIEW tab_counted AS SELECT *, kind AS counted_as FROM tab_shown")
            yield from packed(database)


def choose_steps(database: duckdb.DuckDBPyConnection, captures: pa.Table, *, every_step: bool = False) -> None:
    """Make the table `_timeline_steps` for some captures, each with its `run_id`, `capture` and `file`."""
    database.from_arrow(captures).create("_timeline_captures")
    database.execute("SET VARIABLE every_step = ?", [every_step])
    database.execute(query("tab_steps"))


def choose_hosts(database: duckdb.DuckDBPyConnection) -> pa.Table:
    """Make the table `_timeline_path` for the chosen steps, and give the windows of the hosts that each shows."""
    database.execute(query("tab_path"))
    limits = {"all_hosts": ALL_HOSTS, "some_hosts": SOME_HOSTS, "ever": EVER}
    return database.sql(query("tab_hosts"), params=limits).to_arrow_table()


def profiles_of(contents: Contents, windows: pa.Table) -> pa.Table:
    """The catalog's rows of the hosts that some windows show."""
    return contents.profiles.filter(pc.is_in(contents.profiles["profile_id"], windows["profile_id"]))


def open_events(contents: Contents, windows: pa.Table, *views: str) -> duckdb.DuckDBPyConnection:
    """A connection with `events.sql` over some windows, and some further views. It opens only their hosts' files."""
    profiles = profiles_of(contents, windows)
    database = open_contents(contents.part(profiles), (*EVENT_VIEWS, *views)).database
    tuning.suit(database, profiles)
    database.from_arrow(windows).create("trace_windows")
    database.execute(query("events"))
    return database


def load_slices(database: duckdb.DuckDBPyConnection) -> None:
    """Read all that can be drawn into the tables `tab_all` and `tab_facts` of a connection from `open_events`."""
    database.execute(query("tab_all").replace("{summaries}", query("summaries")))


def packed(database: duckdb.DuckDBPyConnection) -> Iterator[tuple[str, str]]:
    """The `file` and the JSON of the scenes of `tab_windows`, which draw `tab_shown` and `tab_path`."""
    database.execute(f"SET VARIABLE slices = {SLICES}")
    database.execute(query("tab_slices"))
    return iter(database.execute(query("tab_scripts")).fetchone, None)
