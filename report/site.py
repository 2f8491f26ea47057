"""Writes the HTML report: a folder that opens from disk or a bucket, with no network."""

from __future__ import annotations

import hashlib
import html
import itertools
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import duckdb

from podlake.lake import PodlakeError
from podlake.lake.storage.locations import absolute
from podlake.report import sections
from podlake.report.bundle import asset, require_room, write_assets
from podlake.report.data import Key, Reader, Rows, as_script
from podlake.report.output import Write, text_files
from podlake.report.parts import parts
from podlake.report.timeline.tab import Timelines
from podlake.sql import tuning
from podlake.sql.captures import find_capture, find_sides
from podlake.sql.connection import OpenLake, open_lake
from podlake.sql.definitions import packaged_views

_REGRESSION_PAGES = 20
_FOLDERS = ("assets", "captures", "diffs", "runs")
_PAGED = (*sections.FLEET, *sections.CAPTURE, *sections.HOST)
_IN_TIME = "SELECT run_id, capture FROM _history ORDER BY position"
_SCRIPT_BYTES = 2**19  # The hosts of a capture share a script until it has this many.


@dataclass(frozen=True)
class Report:
    """What was written: the URI of the index page, and how many captures and diffs have a page."""

    index: str
    captures: int
    diffs: int


@dataclass(frozen=True)
class _Diff:
    """Two captures to compare, each with its run. The fields are the parameters of the diff's queries."""

    base: str
    new: str
    base_capture: str
    new_capture: str


def write_report(
    lake: str | os.PathLike[str] | None,
    out: str | os.PathLike[str],
    *,
    run: str | None = None,
    diffs: Iterable[tuple[str, str]] = (),
) -> Report:
    """Write a page for the fleet, one for each capture, and one for each diff and recent regression.

    Args:
        out: A folder or `gs://` prefix. Of an earlier report's files, only those that change are written.
        run: Only this run, by name or id.
        diffs: Pairs of a base run and a new run, whose newest captures are compared.

    Raises:
        PodlakeError: There is no such lake or run, a run to compare has no steps, `out` cannot be written, or the
            report would replace a file that podlake did not write.
    """
    # The timelines open the events of the hosts that they draw, and no page needs the others.
    public = [name for name in packaged_views() if not name.startswith("_") and name != "events"]
    folder, opened = absolute(out), open_lake(lake, run, public)
    require_room(folder, _FOLDERS)
    database = opened.database
    tuning.suit(database, opened.profiles)
    tuning.freeze(database, *sections.FROZEN)
    asked = [_asked(database, base, new) for base, new in diffs]
    compared = {diff: _compare(database, diff) for diff in asked}
    kinds = database.execute("SELECT kind, {title: title, color: color} FROM finding_kinds").fetchall()

    with text_files(folder, _FOLDERS) as write:
        write_assets(write, {"MEANINGS": _meanings(opened), "KINDS": kinds})
        pages: dict[Key, str] = {}
        timelines = Timelines(opened, _file_name)
        for part in parts(opened, public):
            if part is not database:
                tuning.freeze(part, *sections.FROZEN)
            part.execute(sections.SHARED)
            timelines.write(part, write)
            pages |= _write_captures(part, write)
        fleet = {section.name: Reader(database, section).take() for section in sections.FLEET}
        compared |= {diff: _compare(database, diff) for diff in _regressions(fleet["trends"]) if diff not in compared}
        listed = [_write_diff(tables, pages, write) for tables in compared.values()]
    links = {f"{run_id}/{capture}": page for (run_id, capture), page in sorted(pages.items())}
    ((as_of,),) = database.execute("SELECT strftime(max(ingested_at), '%Y-%m-%d %H:%M UTC') FROM _profiles").fetchall()
    # The index comes last, so that it never links to a page that is not there.
    with text_files(folder, ["index.html"]) as write:
        write("index.html", _page("fleet", "Fleet", "", fleet, links=links, diffs=listed, asOf=as_of))
    return Report(f"{folder}/index.html", len(pages), len(listed))


def _page(kind: str, title: str, home: str, tables: Mapping[str, Rows], script: str = "", **facts: Any) -> str:
    """The HTML of a page, with its tables and facts embedded.

    `home` is the way from it to the report's folder, and `script` a file there that it shares with other pages.
    """
    data = as_script({"tables": tables, **facts})
    shared = script and f'<script id="shared" src="{home}{script}"></script>'
    return asset("page.html").format(kind=kind, title=html.escape(title), home=home, data=data, shared=shared)


def _file_name(*parts: str) -> str:
    """A hash of some names, to name a file by.

    Names of runs and captures are users' text, which never becomes a path.
    """
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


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


def _write_captures(database: duckdb.DuckDBPyConnection, write: Write) -> dict[Key, str]:
    """Write each capture's page, and give the pages' names by `run_id` and capture.

    The hosts' data are scripts, which a page loads when a host is chosen. So is the list of a run's captures, or a new
    one would change the pages of all.
    """
    whole = {each.name: Reader(database, each, ("run_id", "capture")) for each in sections.CAPTURE}
    own = {each.name: Reader(database, each, ("run_id", "capture", "profile_id")) for each in sections.HOST}
    history = defaultdict(list)
    for run_id, capture in database.execute(_IN_TIME).fetchall():
        history[run_id].append((capture, f"{_file_name(run_id, capture)}.html"))
    unread = dict(database.execute("SELECT run_id, unread_capture FROM fleet WHERE is_latest").fetchall())
    for run_id, listed in history.items():
        known = as_script({"captures": listed, "unread": unread.get(run_id)})
        write(f"runs/{_file_name(run_id)}.js", f"Object.assign(document.currentScript, {known});\n")
    captures = database.execute(
        "SELECT run_id, capture, run, list((profile_id, host) ORDER BY profile_id) FROM profiles "
        "WHERE status <> 'rejected' GROUP BY ALL ORDER BY ALL"
    )
    pages: dict[Key, str] = {}
    for run_id, capture, run, profiles in captures.fetchall():
        key, name = (run_id, capture), _file_name(run_id, capture)
        hosts = ((host, {view: each.take((*key, id_)) for view, each in own.items()}) for id_, host in profiles)
        files = list(_write_hosts(hosts, name, write))
        tables = {view: reader.take(key) for view, reader in whole.items()}
        pages[key] = f"captures/{name}.html"
        facts = {"run": run, "capture": capture, "hostFiles": files}
        write(pages[key], _page("capture", run, "../", tables, f"runs/{_file_name(run_id)}.js", **facts))
    return pages


def _write_hosts(
    hosts: Iterable[tuple[str, Mapping[str, Rows]]], folder: str, write: Write
) -> Iterator[tuple[str, str]]:
    """Write the tables of a capture's hosts, several to a script, and yield each host with its script's name."""
    entries = ((host, as_script([host, tables])) for host, tables in hosts)
    for number in itertools.count():
        name, texts, size = f"{folder}/{number}.js", [], 0
        for host, text in entries:
            yield host, name
            texts.append(text)
            if (size := size + len(text)) >= _SCRIPT_BYTES:
                break
        if not texts:
            return
        write(f"captures/{name}", f"document.currentScript.hosts = [{','.join(texts)}];\n")


def _regressions(trends: Rows) -> list[_Diff]:
    """For each of the latest regressions, the diff of its capture against the one before."""
    flagged = [row for row in _as_dicts(trends) if row["is_regression"]]
    latest = sorted(flagged, key=lambda row: (str(row["started_at"] or ""), row["capture"]))[::-1][:_REGRESSION_PAGES]
    return [_Diff(row["run"], row["run"], row["previous_capture"], row["capture"]) for row in latest]


def _asked(database: duckdb.DuckDBPyConnection, base: str, new: str) -> _Diff:
    """The diff of two runs' newest captures. Raises `PodlakeError` if a run was never read, or a side has no steps."""
    for run in (base, new):
        find_capture(database, run)
    sides = find_sides(database, base, new)
    if not sides.base or any(side["is_readable"] and not side["has_steps"] for side in (sides.base, sides.new)):
        raise PodlakeError("; ".join(sides.flaws))
    return _Diff(base, new, sides.base["capture"], sides.new["capture"])


def _compare(database: duckdb.DuckDBPyConnection, diff: _Diff) -> dict[str, Rows]:
    """The tables of a diff's page."""
    return {section.name: Reader(database, section, values=vars(diff)).take() for section in sections.DIFF}


def _write_diff(tables: Mapping[str, Rows], pages: Mapping[Key, str], write: Write) -> dict[str, Any]:
    """Write a diff's page, and give the row with which the fleet's page lists it: without figures, if it is flawed."""
    base, new = _as_dicts(tables["diff_sides"])
    keys = [(side["run_id"], side["capture"]) for side in (base, new)]
    name = f"diffs/{_file_name(*keys[0], *keys[1])}.html"
    write(name, _page("diff", f"{base['run']} → {new['run']}", "../", tables, links=list(map(pages.get, keys))))
    metrics = [] if base["flaw"] or new["flaw"] else _as_dicts(tables["step_diff"])
    step = next((row for row in metrics if row["metric"] == "steady_period_ms"), {})
    rate = next((row for row in metrics if row["metric"].endswith("_per_s")), None)
    names = {column: new[column] for column in ("run_id", "run", "capture")}
    return {**names, "base": base["run"], "compared_capture": base["capture"], **step, "rate": rate, "page": name}
