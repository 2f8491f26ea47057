"""Writes the data of the report's Timeline tabs: a script for each capture, which its page loads when it is asked for.

A few queries serve all captures at once, and open only the files of the hosts that are drawn.
"""

from __future__ import annotations

from collections.abc import Callable

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from podlake.report.output import Write
from podlake.report.timeline import EVENT_VIEWS, EVER, query
from podlake.sql.connection import OpenLake, open_part

STEPS = query("tab_steps")
CAPTURES = 200  # A report draws no more captures than this,
EVENTS = 50_000_000  # and no further one once the hosts that it draws hold this many events.
ALL_HOSTS = 8  # A capture of more hosts than this
SOME_HOSTS = 4  # shows this many.
SLICES = 4000  # Of one step. Briefer ones are merged.

_PATH = "SELECT file, p.* FROM _timeline_path AS p JOIN _timeline_captures USING (run_id, capture)"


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
        part.from_arrow(self._captures.filter(pc.is_in(self._captures["run_id"], runs))).create("_timeline_captures")
        part.execute(STEPS)
        limits = {"all_hosts": ALL_HOSTS, "some_hosts": SOME_HOSTS, "ever": EVER}
        if not len(windows := part.sql(query("tab_hosts"), params=limits).to_arrow_table()):
            return
        profiles = self._lake.profiles.filter(pc.is_in(self._lake.profiles["profile_id"], windows["profile_id"]))
        drawn = open_part(self._lake.lake, profiles, EVENT_VIEWS)
        drawn.prepare([])
        with drawn.database as database:
            database.from_arrow(windows).create("trace_windows")
            database.from_arrow(part.sql(_PATH).to_arrow_table()).create("tab_path")
            database.execute(f"SET memory_limit = '1GB'; SET VARIABLE slices = {SLICES}")
            database.execute(query("events"))
            database.execute(query("tab_slices").replace("{summaries}", query("summaries")))
            scripts = database.execute(query("tab_scripts"))
            for file, data in iter(scripts.fetchone, None):
                write(f"captures/{file}", f"document.currentScript.timeline = {data};\n")
