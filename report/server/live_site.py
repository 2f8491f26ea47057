"""Makes the report's files when they are asked for, each from only the profiles that it shows."""

from __future__ import annotations

import re
import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import duckdb
import pyarrow as pa

from podlake.lake import Lake
from podlake.lake.log import catalog
from podlake.report import pages, sections
from podlake.report.bundle import assets
from podlake.report.server.keeping import Kept
from podlake.report.timeline import query
from podlake.report.timeline.tab import choose_steps
from podlake.schemas import log
from podlake.schemas.answers import ANSWERS
from podlake.sql import tuning
from podlake.sql.connection import open_contents
from podlake.sql.contents import Contents

# Whatever reads many files waits for one of these turns, which bounds the memory however many users there are.
TURNS = threading.BoundedSemaphore(2)
_TEXT_BYTES = 64 * 2**20
_LOGS = (*log.TABLES, ANSWERS)


class MissingError(LookupError):
    """A request names what the lake does not have. The message is for the user."""


@dataclass(frozen=True)
class _Fleet:
    page: str
    diffs: Mapping[str, pages.Diff]  # By the name of the page.


class Moment:
    """A lake as it was committed at one moment. `views` are all that its pages can read."""

    def __init__(self, lake: Lake, views: Collection[str]) -> None:
        self._views = views
        self._contents = Contents(lake, catalog.catalog(lake))
        self._texts: Kept[Mapping[str, str]] = Kept(_TEXT_BYTES, lambda files: sum(map(len, files.values())))
        self._fleet: Kept[_Fleet] = Kept(1)
        runs, captures, readable = defaultdict(list), defaultdict(list), set()
        columns = (self._contents.profiles[name].to_pylist() for name in ("run_id", "capture", "status"))
        for row, (run_id, capture, status) in enumerate(zip(*columns, strict=True)):
            runs[run_id].append(row)
            captures[run_id, capture].append(row)
            if status != "rejected":
                readable.add((run_id, capture))
        self._keys = readable
        self._runs = {pages.file_name(run_id): rows for run_id, rows in runs.items()}
        self._captures = {pages.file_name(*key): captures[key] for key in readable}

    def capture(self, name: str) -> Contents:
        """The contents of the capture whose page has a name."""
        return self._part(self._captures, name)

    def fleet_page(self) -> str:
        """The index."""
        return self._fleet.get(None, self._make_fleet).page

    def diff_page(self, name: str) -> str:
        """The page of a regression that the index lists."""
        if not (diff := self._fleet.get(None, self._make_fleet).diffs.get(f"diffs/{name}.html")):
            raise MissingError("This comparison is not among the lake's latest regressions. `podlake diff` gives it.")

        def make() -> dict[str, str]:
            runs = self._contents.profiles["run"].to_pylist()
            own = self._taken([row for row, run in enumerate(runs) if run == diff.new])
            with self._opened(own, sections.DIFF) as database:
                return {name: pages.diff_page(pages.diff_tables(database, diff))}

        return self._file(("diff", name), name, make)

    def run_script(self, name: str) -> str:
        """A run's list of captures."""

        def make() -> dict[str, str]:
            with self._opened(self._part(self._runs, name), (), "_history", "_unread_captures") as database:
                return dict(pages.run_scripts(database))

        return self._file(("run", name), f"runs/{name}.js", make)

    def capture_page(self, name: str) -> str:
        """A capture's page. It lists every step for its timeline."""

        def make() -> dict[str, str]:
            needs = (*sections.FROZEN, sections.SHARED, query("tab_steps"))
            with self._opened(self.capture(name), sections.CAPTURE, *needs) as database:
                tuning.freeze(database, *sections.FROZEN)
                database.execute(sections.SHARED)
                (capture,) = pages.captures(database)
                choose_steps(database, timeline_of(capture), every_step=True)
                files = [(host, f"{name}/{profile_id}.js") for profile_id, host in capture.hosts]
                return {name: pages.CapturePages(database).take(capture, files)}

        return self._file(("capture", name), name, make)

    def host_script(self, name: str, profile_id: str) -> str:
        """The tables of one host of a capture."""

        def make() -> dict[str, str]:
            with self._opened(self.capture(name), sections.HOST, sections.SHARED) as database:
                database.execute(sections.SHARED)
                (capture,) = pages.captures(database)
                entries = zip(capture.hosts, pages.HostEntries(database).take(capture), strict=True)
                return {id_: pages.hosts_script([entry]) for (id_, _), (_, entry) in entries}

        return self._file(("hosts", name), profile_id, make)

    def _file(self, group: tuple[str, str], name: str, make: Callable[[], Mapping[str, str]]) -> str:
        """One of some files that are made together."""
        if (text := self._texts.get(group, make).get(name)) is None:
            raise MissingError("The lake does not have this.")
        return text

    def _make_fleet(self) -> _Fleet:
        with self._opened(self._contents, (*sections.FLEET, *sections.DIFF), *sections.FROZEN) as database:
            tuning.freeze(database, *sections.FROZEN)
            tables = pages.fleet_tables(database)
            diffs = pages.regressions(tables["trends"])
            listed = [pages.listed_diff(pages.diff_tables(database, diff, pages.LISTED)) for diff in diffs]
            page = pages.fleet_page(database, tables, self._keys, listed)
        return _Fleet(page, {row["page"]: diff for row, diff in zip(listed, diffs, strict=True)})

    @contextmanager
    def _opened(
        self, contents: Contents, shown: Iterable[sections.Section], *queries: str
    ) -> Iterator[duckdb.DuckDBPyConnection]:
        """A connection, once it is its turn. It opens sooner for having only the views that some texts name."""
        words = set(re.findall(r"\w+", " ".join([*(each.query or each.name for each in shown), *queries])))
        with TURNS, open_contents(contents, sorted(words.intersection(self._views))).database as database:
            tuning.suit(database, contents.profiles)
            yield database

    def _part(self, groups: Mapping[str, list[int]], name: str) -> Contents:
        if name not in groups:
            raise MissingError("The lake does not have this capture. It may have been removed, or be in another lake.")
        return self._taken(groups[name])

    def _taken(self, rows: list[int]) -> Contents:
        return self._contents.part(self._contents.profiles.take(pa.array(rows, pa.int64())))


class LiveSite:
    """A lake's latest `Moment`, and the files of `assets/`, which no ingest changes."""

    def __init__(self, lake: Lake) -> None:
        self.lake = lake.require()
        nothing = catalog.catalog(lake, records=log.PROFILES.schema.empty_table())
        opened = open_contents(Contents(lake, nothing), pages.views())
        with opened.database:
            self.assets = assets(pages.generated(opened, is_served=True))
        self._views = {view.name for view in opened.views}
        self._moments: Kept[Moment] = Kept(1)
        self.last: Moment = self.refresh()

    def refresh(self) -> Moment:
        """The lake as it is now, which becomes `last`. Its logs are listed, and read only if they have changed."""
        files = sorted(file.uri for table in _LOGS for file in self.lake.log(table).files())
        self.last = self._moments.get(tuple(files), lambda: Moment(self.lake, self._views))
        return self.last


def timeline_of(capture: pages.PagedCapture) -> pa.Table:
    """A capture as `choose_steps` takes it. Its `file` is the folder below which its timeline answers."""
    return pa.table({"run_id": [capture.run_id], "capture": [capture.capture], "file": [capture.name]})
