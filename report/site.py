"""Writes the HTML report: a folder that opens from disk or a bucket, with no network."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import duckdb

from podlake.lake import PodlakeError
from podlake.lake.storage.locations import absolute
from podlake.report import pages, preparing, sections
from podlake.report.bundle import assets, require_room
from podlake.report.data import Key
from podlake.report.output import Write, text_files
from podlake.report.parts import parts
from podlake.report.timeline.tab import Timelines
from podlake.sql import tuning
from podlake.sql.captures import find_capture, find_sides
from podlake.sql.connection import OpenLake, open_lake

_FOLDERS = ("assets", "captures", "diffs", "runs")
_SCRIPT_BYTES = 2**19  # The hosts of a capture share a script until it has this many.


@dataclass(frozen=True)
class Report:
    """What was written: the URI of the index page, and how many captures and diffs have a page."""

    index: str
    captures: int
    diffs: int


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
    folder, opened = absolute(out), open_lake(lake, run, pages.views())
    require_room(folder, _FOLDERS)
    database = opened.database
    tuning.suit(database, opened.profiles)
    tuning.freeze(database, *preparing.FROZEN)
    asked = [_asked(database, base, new) for base, new in diffs]
    compared = {diff: pages.diff_tables(database, diff) for diff in asked}

    with text_files(folder, _FOLDERS) as write:
        for name, text in assets(pages.generated(opened, is_served=False)).items():
            write(name, text)
        captures: list[Key] = []
        timelines = Timelines(opened, pages.file_name)
        for part in parts(opened, pages.views()):
            if part is not opened:
                tuning.freeze(part.database, *preparing.FROZEN)
            preparing.share(part, preparing.with_rows([*sections.CAPTURE, *sections.HOST], part.contents))
            timelines.write(part.database, write)
            captures += _write_captures(part, write)
        fleet = pages.fleet_tables(database, sections.FLEET)
        regressions = (diff for diff in pages.regressions(fleet["trends"]) if diff not in compared)
        compared |= {diff: pages.diff_tables(database, diff) for diff in regressions}
        listed = list(map(pages.listed_diff, compared.values()))
        for row, tables in zip(listed, compared.values(), strict=True):
            write(row["page"], pages.diff_page(tables))
    # The index comes last, so that it never links to a page that is not there.
    with text_files(folder, ["index.html"]) as write:
        write("index.html", pages.fleet_page(fleet, captures, listed, pages.last_ingest(database)))
    return Report(f"{folder}/index.html", len(captures), len(listed))


def _write_captures(part: OpenLake, write: Write) -> list[Key]:
    """Write each capture's page and scripts, and give the `run_id` and the capture of each."""
    whole, own = pages.CaptureTables(part, sections.CAPTURE), pages.CaptureTables(part, sections.HOST, by_host=True)
    for name, script in pages.run_scripts(part.database):
        write(name, script)
    keys: list[Key] = []
    for capture in pages.captures(part.database):
        files = list(_write_hosts(pages.host_entries(capture, own), capture.name, write))
        keys.append((capture.run_id, capture.capture))
        write(pages.capture_link(keys[-1]), pages.capture_page(capture, whole.take(*keys[-1]), files))
    return keys


def _write_hosts(entries: Iterator[tuple[str, str]], folder: str, write: Write) -> Iterator[tuple[str, str]]:
    """Write the entries of a capture's hosts, several to a script, and yield each host with its script's name."""
    for number in itertools.count():
        name, texts, size = f"{folder}/{number}.js", [], 0
        for host, text in entries:
            yield host, name
            texts.append(text)
            if (size := size + len(text)) >= _SCRIPT_BYTES:
                break
        if not texts:
            return
        write(f"captures/{name}", pages.hosts_script(texts))


def _asked(database: duckdb.DuckDBPyConnection, base: str, new: str) -> pages.Diff:
    """The diff of two runs' newest captures. Raises `PodlakeError` if a run was never read, or a side has no steps."""
    for run in (base, new):
        find_capture(database, run)
    sides = find_sides(database, base, new)
    if not sides.base or any(side["is_readable"] and not side["has_steps"] for side in (sides.base, sides.new)):
        raise PodlakeError("; ".join(sides.flaws))
    return pages.Diff(base, new, sides.base["capture"], sides.new["capture"])
