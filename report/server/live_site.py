"""Makes the report's files when they are asked for, each from only the profiles that it shows."""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from podlake.lake import Lake
from podlake.lake.log import catalog
from podlake.report import pages, preparing, sections
from podlake.report.bundle import assets
from podlake.report.server.keeping import Kept
from podlake.report.timeline import query
from podlake.report.timeline.tab import choose_steps
from podlake.schemas import log
from podlake.schemas.answers import ANSWERS
from podlake.sql import tuning
from podlake.sql.connection import OpenLake, open_contents
from podlake.sql.contents import Contents

# Whatever reads many files waits for one of these turns, which bounds the memory however many users there are.
TURNS = threading.BoundedSemaphore(2)
_TEXT_BYTES = 64 * 2**20
_PARTS = 16
_LOGS = (*log.TABLES, ANSWERS)


class MissingError(LookupError):
    """A request names what the lake does not have. The message is for the user."""


@dataclass(frozen=True)
class _Fleet:
    page: str
    diffs: Mapping[str, pages.Diff]  # By the name of the page.


class Moment:
    """A lake as it was committed at one moment.

    Args:
        views: All that its pages can read.
        texts: Shared by all moments, so that a page outlasts the commits that do not change it.
    """

    def __init__(self, lake: Lake, views: Collection[str], texts: Kept[Mapping[str, str]]) -> None:
        self._views, self._texts = views, texts
        self._contents = Contents(lake, catalog.catalog(lake))
        self._fleet: Kept[_Fleet] = Kept(1)
        self._fleet_script: Kept[str] = Kept(1)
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
        self._parts: Kept[Contents] = Kept(_PARTS)

    def capture(self, name: str) -> Contents:
        """The contents of the capture whose page has a name."""
        return self._part(self._captures, name)

    def fleet_page(self) -> str:
        """The index, without what takes longest: the figures of its diffs, and the sums of all ops."""
        return self._fleet.get(None, self._make_fleet).page

    def fleet_script(self) -> str:
        """The tables that the index lacks."""

        def make() -> str:
            shown = [each for each in sections.FLEET if each.tab]
            with self._opened(self._contents, shown) as opened:
                return pages.data_script("tables", pages.fleet_tables(opened.database, shown))

        return self._fleet_script.get(None, make)

    def diffs_script(self) -> str:
        """The index's diffs with their figures."""
        diffs = self._fleet.get(None, self._make_fleet).diffs.values()
        contents = self._of_runs(diff.new for diff in diffs)

        def make() -> dict[str, str]:
            with self._opened(contents, (each for each in sections.DIFF if each.name in pages.LISTED)) as opened:
                listed = [pages.listed_diff(pages.diff_tables(opened.database, diff, pages.LISTED)) for diff in diffs]
            return {"": pages.data_script("diffs", listed)}

        return self._file(contents, f"diffs {[*diffs]}", "", make)

    def diff_page(self, name: str) -> str:
        """The page of a regression that the index lists."""
        if not (diff := self._fleet.get(None, self._make_fleet).diffs.get(f"diffs/{name}.html")):
            raise MissingError("This comparison is not among the lake's latest regressions. `podlake diff` gives it.")
        contents = self._of_runs([diff.new])

        def make() -> dict[str, str]:
            with self._opened(contents, sections.DIFF) as opened:
                return {name: pages.diff_page(pages.diff_tables(opened.database, diff))}

        return self._file(contents, f"diff {name}", name, make)

    def run_script(self, name: str) -> str:
        """A run's list of captures."""
        contents = self._part(self._runs, name)

        def make() -> dict[str, str]:
            with self._opened(contents, (), "_history", "_unread_captures") as opened:
                return dict(pages.run_scripts(opened.database))

        return self._file(contents, "run", f"runs/{name}.js", make)

    def capture_page(self, name: str) -> str:
        """A capture's page, without the tables that `tab_script` has. It lists every step for its timeline."""
        contents = self.capture(name)

        def make() -> dict[str, str]:
            filled = preparing.with_rows(sections.CAPTURE, contents)
            later = {each.name: f"{name}/tabs/{each.tab}.js" for each in filled if each.tab}
            shown = [each for each in sections.CAPTURE if each.name not in later]
            with self._opened(contents, shown, query("tab_steps")) as opened:
                (capture,) = pages.captures(opened.database)
                choose_steps(opened.database, timeline_of(capture), every_step=True)
                tables = pages.CaptureTables(opened, shown).take(capture.run_id, capture.capture)
            files = [(host, f"{name}/{profile_id}.js") for profile_id, host in capture.hosts]
            return {name: pages.capture_page(capture, tables, files, tableFiles=later)}

        return self._file(contents, "capture", name, make)

    def tab_script(self, name: str, tab: str) -> str:
        """The tables of a capture that are for one tab."""
        contents = self.capture(name)

        def make() -> dict[str, str]:
            if not (shown := [each for each in sections.CAPTURE if each.tab == tab]):
                raise MissingError("There is no such tab.")
            with self._opened(contents, shown) as opened:
                (capture,) = pages.captures(opened.database)
                tables = pages.CaptureTables(opened, shown).take(capture.run_id, capture.capture)
            return {tab: pages.data_script("tables", tables)}

        return self._file(contents, f"tab {tab}", tab, make)

    def host_script(self, name: str, profile_id: str) -> str:
        """The tables of one host of a capture."""
        contents = self.capture(name)

        def make() -> dict[str, str]:
            with self._opened(contents, sections.HOST) as opened:
                (capture,) = pages.captures(opened.database)
                entries = pages.host_entries(capture, pages.CaptureTables(opened, sections.HOST, by_host=True))
                pairs = zip(capture.hosts, entries, strict=True)
                return {id_: pages.hosts_script([entry]) for (id_, _), (_, entry) in pairs}

        return self._file(contents, "hosts", profile_id, make)

    def _file(self, contents: Contents, group: str, name: str, make: Callable[[], Mapping[str, str]]) -> str:
        """One of a group of files that are made together, from nothing but some contents."""
        if (text := self._texts.get((group, contents.fingerprint), make).get(name)) is None:
            raise MissingError("The lake does not have this.")
        return text

    def _make_fleet(self) -> _Fleet:
        shown = [each for each in sections.FLEET if not each.tab]
        with self._opened(self._contents, shown) as opened:
            tables = pages.fleet_tables(opened.database, shown)
            as_of = pages.last_ingest(opened.database)
        listed = pages.regressions(tables["trends"])
        page = pages.fleet_page(tables, self._keys, list(listed.values()), as_of)
        return _Fleet(page, {row["page"]: diff for diff, row in listed.items()})

    @contextmanager
    def _opened(self, contents: Contents, shown: Iterable[sections.Section], *queries: str) -> Iterator[OpenLake]:
        """A connection for some sections and queries, once it is its turn. It has only what they read."""
        shown = preparing.with_rows(shown, contents)
        names = preparing.names_in([*(each.select for each in shown), *queries])
        with TURNS, (opened := open_contents(contents, sorted(names.intersection(self._views)))).database:
            tuning.suit(opened.database, contents.profiles)
            preparing.freeze(opened, preparing.FROZEN)
            preparing.share(opened, shown)
            yield opened

    def _part(self, groups: Mapping[str, list[int]], name: str) -> Contents:
        if name not in groups:
            raise MissingError("The lake does not have this capture. It may have been removed, or be in another lake.")
        return self._parts.get(name, lambda: self._contents.part(self._contents.profiles.take(groups[name])))

    def _of_runs(self, names: Iterable[str]) -> Contents:
        profiles = self._contents.profiles
        return self._contents.part(profiles.filter(pc.is_in(profiles["run"], pa.array(names, pa.string()))))


class LiveSite:
    """A lake's latest `Moment`, and the files of `assets/`, which no ingest changes."""

    def __init__(self, lake: Lake) -> None:
        self.lake = lake.require()
        nothing = catalog.catalog(lake, records=log.PROFILES.schema.empty_table())
        opened = open_contents(Contents(lake, nothing), pages.views())
        with opened.database:
            self.assets = assets(pages.generated(opened, is_served=True))
        self._views = {view.name for view in opened.views}
        self._texts: Kept[Mapping[str, str]] = Kept(_TEXT_BYTES, lambda files: sum(map(len, files.values())))
        self._moments: Kept[Moment] = Kept(1)
        self.last: Moment = self.refresh()

    def refresh(self) -> Moment:
        """The lake as it is now, which becomes `last`. Its logs are listed, and read only if they have changed."""
        files = sorted(file.uri for table in _LOGS for file in self.lake.log(table).files())
        self.last = self._moments.get(tuple(files), lambda: Moment(self.lake, self._views, self._texts))
        return self.last


def timeline_of(capture: pages.PagedCapture) -> pa.Table:
    """A capture as `choose_steps` takes it. Its `file` is the folder below which its timeline answers."""
    return pa.table({"run_id": [capture.run_id], "capture": [capture.capture], "file": [capture.name]})
