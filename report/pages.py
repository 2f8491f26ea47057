"""The pages and scripts of a report, as text. `site` writes them to a folder, and `server` makes each when asked."""

from __future__ import annotations

import hashlib
import html
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import duckdb

from podlake.report import sections
from podlake.report.bundle import asset
from podlake.report.data import NO_ROWS, Key, Reader, Rows, as_script
from podlake.report.preparing import with_rows
from podlake.sql.connection import OpenLake
from podlake.sql.definitions import packaged_views

LISTED = ("diff_sides", "step_diff")  # The tables that `listed_diff` needs.
_REGRESSION_PAGES = 20
_PAGED = (*sections.FLEET, *sections.CAPTURE, *sections.HOST)
_IN_TIME = "SELECT run_id, capture FROM _history ORDER BY position"


@dataclass(frozen=True)
class Diff:
    """Two captures to compare, each with its run. The fields are the parameters of the diff's queries."""

    base: str
    new: str
    base_capture: str
    new_capture: str


@dataclass(frozen=True)
class PagedCapture:
    """A capture that has a page, with the `profile_id` and the name of each of its hosts."""

    run_id: str
    capture: str
    run: str
    hosts: Sequence[tuple[str, str]]

    @property
    def name(self) -> str:
        """What its page and its folder of scripts are called."""
        return file_name(self.run_id, self.capture)


def views() -> list[str]:
    """The views that pages need. The timelines open the events of the hosts that they draw, and no page needs more."""
    return [name for name in packaged_views() if not name.startswith("_") and name != "events"]


def file_name(*parts: str) -> str:
    """A hash of some names, to name a file by.

    Names of runs and captures are users' text, which never becomes a path.
    """
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def capture_link(key: Key) -> str:
    """The way from the report's folder to the page of a `run_id` and a capture."""
    return f"captures/{file_name(*key)}.html"


def generated(opened: OpenLake, *, is_served: bool) -> dict[str, object]:
    """The exports of the module `podlake/generated`."""
    kinds = opened.database.execute("SELECT kind, {title: title, color: color} FROM finding_kinds").fetchall()
    return {"MEANINGS": _meanings(opened), "KINDS": kinds, "LAKE": opened.contents.lake.uri, "IS_SERVED": is_served}


def fleet_tables(database: duckdb.DuckDBPyConnection, shown: Iterable[sections.Section]) -> dict[str, Rows]:
    """Some tables of the fleet's page."""
    return {section.name: Reader(database, section).take() for section in shown}


def last_ingest(database: duckdb.DuckDBPyConnection) -> str | None:
    """When the latest of a connection's profiles was ingested."""
    query = "SELECT strftime(max(ingested_at), '%Y-%m-%d %H:%M UTC') FROM _profiles"
    as_of: str | None = database.execute(query).fetchall()[0][0]
    return as_of


def fleet_page(
    tables: Mapping[str, Rows], captures: Iterable[Key], diffs: Sequence[Mapping[str, Any]], as_of: str | None
) -> str:
    """The fleet's page, which links to the pages of some captures, and lists some rows of `listed_diff`."""
    links = {"/".join(key): capture_link(key) for key in sorted(captures)}
    return _page("fleet", "Fleet", "", tables, links=links, diffs=diffs, asOf=as_of)


def run_scripts(database: duckdb.DuckDBPyConnection) -> Iterator[tuple[str, str]]:
    """The name and the text of each run's list of captures. In their pages, a new one would change them all."""
    history = defaultdict(list)
    for run_id, capture in database.execute(_IN_TIME).fetchall():
        history[run_id].append((capture, f"{file_name(run_id, capture)}.html"))
    unread = dict(database.execute("SELECT run_id, unread_capture FROM _unread_captures").fetchall())
    for run_id, listed in history.items():
        known = as_script({"captures": listed, "unread": unread.get(run_id)})
        yield f"runs/{file_name(run_id)}.js", f"Object.assign(document.currentScript, {known});\n"


def captures(database: duckdb.DuckDBPyConnection) -> list[PagedCapture]:
    """The captures that have a page, in the order in which `CaptureTables` must be asked."""
    rows = database.execute(
        "SELECT run_id, capture, run, list((profile_id, host) ORDER BY profile_id) FROM _profiles "
        "WHERE status <> 'rejected' GROUP BY ALL ORDER BY ALL"
    )
    return [PagedCapture(*row) for row in rows.fetchall()]


class CaptureTables:
    """Some sections' tables for each of a connection's captures, or hosts. It needs what `preparing.share` makes."""

    def __init__(self, opened: OpenLake, shown: Sequence[sections.Section], *, by_host: bool = False) -> None:
        keys = ("run_id", "capture", "profile_id")[: 2 + by_host]
        self._names = [section.name for section in shown]
        self._readers = {each.name: Reader(opened.database, each, keys) for each in with_rows(shown, opened.contents)}

    def take(self, *key: str) -> dict[str, Rows]:
        """The tables of a `run_id` and a capture, or of one `profile_id` in that."""
        return {name: self._readers[name].take(key) if name in self._readers else NO_ROWS for name in self._names}


def capture_page(
    capture: PagedCapture, tables: Mapping[str, Rows], host_files: Sequence[tuple[str, str]], **more: Any
) -> str:
    """A capture's page. When a host is chosen, it loads the script that `host_files` names for that."""
    facts = {"run": capture.run, "capture": capture.capture, "hostFiles": host_files, **more}
    return _page("capture", capture.run, "../", tables, f"runs/{file_name(capture.run_id)}.js", **facts)


def data_script(name: str, data: object) -> str:
    """A script with some data that a served page lacks."""
    return f"document.currentScript.{name} = {as_script(data)};\n"


def host_entries(capture: PagedCapture, tables: CaptureTables) -> Iterator[tuple[str, str]]:
    """Each host of a capture, with its entry for `hosts_script`."""
    for profile_id, host in capture.hosts:
        yield host, as_script([host, tables.take(capture.run_id, capture.capture, profile_id)])


def hosts_script(entries: Iterable[str]) -> str:
    """The script that holds some hosts' entries."""
    return f"document.currentScript.hosts = [{','.join(entries)}];\n"


def regressions(trends: Rows) -> dict[Diff, dict[str, Any]]:
    """For each of the latest regressions, the diff against the capture before, and its listed row without figures."""
    flagged = [row for row in _as_dicts(trends) if row["is_regression"]]
    latest = sorted(flagged, key=lambda row: (str(row["started_at"] or ""), row["capture"]))[::-1][:_REGRESSION_PAGES]
    pairs = ((row | {"capture": row["previous_capture"]}, row) for row in latest)
    return {Diff(new["run"], new["run"], base["capture"], new["capture"]): _named(base, new) for base, new in pairs}


def diff_tables(database: duckdb.DuckDBPyConnection, diff: Diff, only: Sequence[str] = ()) -> dict[str, Rows]:
    """The tables of a diff's page, or only some."""
    wanted = (section for section in sections.DIFF if not only or section.name in only)
    return {section.name: Reader(database, section, values=vars(diff)).take() for section in wanted}


def diff_page(tables: Mapping[str, Rows]) -> str:
    """A diff's page."""
    base, new = sides = _as_dicts(tables["diff_sides"])
    links = [capture_link((side["run_id"], side["capture"])) if side["is_readable"] else None for side in sides]
    return _page("diff", f"{base['run']} → {new['run']}", "../", tables, links=links)


def listed_diff(tables: Mapping[str, Rows]) -> dict[str, Any]:
    """The row with which the fleet's page lists a diff: without figures, if it is flawed."""
    base, new = _as_dicts(tables["diff_sides"])
    metrics = [] if base["flaw"] or new["flaw"] else _as_dicts(tables["step_diff"])
    step = next((row for row in metrics if row["metric"] == "steady_period_ms"), {})
    rate = next((row for row in metrics if row["metric"].endswith("_per_s")), None)
    return {**_named(base, new), **step, "rate": rate}


def _named(base: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    """The names of a diff's sides, and of its page."""
    name = f"diffs/{file_name(base['run_id'], base['capture'], new['run_id'], new['capture'])}.html"
    names = {column: new[column] for column in ("run_id", "run", "capture")}
    return {**names, "base": base["run"], "compared_capture": base["capture"], "page": name}


def _page(kind: str, title: str, home: str, tables: Mapping[str, Rows], script: str = "", **facts: Any) -> str:
    """The HTML of a page, with its tables and facts embedded.

    `home` is the way from it to the report's folder, and `script` a file there that it shares with other pages.
    """
    data = as_script({"tables": tables, **facts})
    shared = script and f'<script id="shared" src="{home}{script}"></script>'
    return asset("page.html").format(kind=kind, title=html.escape(title), home=home, data=data, shared=shared)


def _as_dicts(table: Rows) -> list[dict[str, Any]]:
    """A table's rows, each as a dict by column."""
    return [dict(zip(table["columns"], row, strict=True)) for row in table["rows"]]


def _meanings(opened: OpenLake) -> dict[str, Mapping[str, str]]:
    """The descriptions of the columns, which tables show as tooltips."""
    known = opened.meanings()
    meanings = {
        name: {column: known[name].get(column, "") for column in opened.database.view(name).columns}
        for name in sorted({section.name for section in _PAGED} & known.keys())
    }
    return {**meanings, **{section.name: packaged_views()[section.name].columns for section in sections.DIFF}}
