"""Opens a lake in DuckDB."""

from __future__ import annotations

import logging
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass

import duckdb
import pyarrow as pa

from podlake.lake import Lake, catalog, duplicates
from podlake.lake.compaction import needs_compacting
from podlake.lake.damage import damaged_tables
from podlake.lake.errors import unknown
from podlake.lake.layout import new_id
from podlake.lake.storage import is_remote
from podlake.schemas import log
from podlake.sql import keeping, not_computed, replayed
from podlake.sql.definitions import View, packaged_views
from podlake.sql.dependencies import in_order
from podlake.sql.namespaces import with_users_tables
from podlake.sql.stored import IDENTITY, descriptions, stored_views
from podlake.sql.text import identifier, literal

_log = logging.getLogger(__name__)
# What the log's records are loaded as, and the meaning of their columns.
_LOADED = {
    "_profiles": descriptions(log.PROFILES.columns) | IDENTITY | not_computed.COLUMNS | duplicates.COLUMNS,
    "_labels": descriptions(log.LABELS.columns),
    replayed.LOADED: replayed.COLUMNS,
}
# DuckDB takes a path with a wildcard for a pattern, lists folders for it and cuts it at backslashes. SQL is UTF-8.
_NO_PLAIN_PATH = re.compile(r"[*?\[\ud800-\udfff]")
# A stored table gets `profile_id` from a join. If DuckDB may reorder that with the joins above it, it can first join
# two tables on an id that is local to a profile, which pairs every profile with every other.
_KEEP_VIEWS_WHOLE = "SET disabled_optimizers = 'projection_pullup'"
# A query with one of these may ask what views there are, or what they mean.
_CATALOG = re.compile(r"duckdb_\w+|pragma\w*|information_schema|pg_catalog|sqlite_master|show")
# Only such a text surely changes nothing, `thresholds` least of all, before it reads a view.
_ONE_SELECT = re.compile(r"(?is)\s*(?:select|from|with)\b[^;]*;?\s*")


@dataclass(frozen=True)
class OpenLake:
    """A connection, with the rows of the lake's catalog that it holds and its views, each after its sources."""

    database: duckdb.DuckDBPyConnection
    lake: Lake
    profiles: pa.Table
    views: list[View]

    def prepare(self, queries: Iterable[str]) -> None:
        """Make some queries quicker if the lake is small. A later change to `thresholds` may then have no effect."""
        keeping.prepare(self.database, self.profiles, self.views, queries)

    def meanings(self) -> dict[str, Mapping[str, str]]:
        """By view, the descriptions of its columns, among those of the other columns of its sources."""
        meanings: dict[str, Mapping[str, str]] = dict(_LOADED)
        for view in (view for view in self.views if view.schema == "main"):
            # A column without its own description inherits one, from the first source that has it.
            sources = reversed(dict.fromkeys(view.sources or ()))
            inherited = [meanings[source] for source in sources if source in meanings]
            meanings[view.name] = {name: text for each in (*inherited, view.columns) for name, text in each.items()}
        return meanings

    def public(self) -> dict[str, View]:
        """The views, tables and macros that are for users, by name."""
        return {view.name: view for view in self.views if view.schema == "main" and not view.name.startswith("_")}


def connect(
    lake: str | os.PathLike[str] | None = None, run: str | None = None, *, views: Iterable[str] | None = None
) -> duckdb.DuckDBPyConnection:
    """An in-memory DuckDB connection with the views of a lake as it is committed now.

    Args:
        lake: A folder or `gs://` prefix; by default `$PODLAKE_LAKE`, then `./lake`.
        run: A run's name or id. The views then hold only that run, and open only its files.
        views: Make only these and what they need, without descriptions, which is quicker. By default, all.

    Raises:
        PodlakeError: There is no such lake, run or view.
    """
    opened = open_lake(lake, run, views, users_first=True)
    if views is None:
        _describe(opened)
    return opened.database


def connect_own(
    lake: str | os.PathLike[str] | None, run: str | None = None, *, views: Iterable[str] | None = None
) -> duckdb.DuckDBPyConnection:
    """The connection of `open_lake`, for podlake's own queries."""
    return open_lake(lake, run, views).database


def connect_for(query: str, lake: str | os.PathLike[str] | None, run: str | None = None) -> duckdb.DuckDBPyConnection:
    """A connection with what one query needs, which is quicker than `connect`."""
    words = set(re.findall(r"\w+", query.lower()))
    if any(map(_CATALOG.fullmatch, words)):
        return connect(lake, run)
    # If it names no view it may have mistyped one, and DuckDB suggests from those that exist.
    opened = _open(lake, run, lambda public: [name for name in public if name in words] or public, True)
    if _ONE_SELECT.fullmatch(query):
        # Named twice, the query's views are all computed now. What it does with them may need every thread.
        opened.prepare([query, query])
        _use_usual_settings(opened.database)
    return opened.database


def open_lake(
    lake: str | os.PathLike[str] | None,
    run: str | None = None,
    views: Iterable[str] | None = None,
    *,
    users_first: bool = False,
) -> OpenLake:
    """As `connect`, without comments. A name that a user's table shares with a view means the view, by default."""

    def choose(public: list[str]) -> list[str]:
        """The names of the views to make. Raises if one that was asked for is not public."""
        wanted = public if views is None else list(views)
        if missing := [name for name in wanted if name not in public]:
            raise unknown("view", missing[0], public)
        return wanted

    return _open(lake, run, choose, users_first)


def _open(
    lake: str | os.PathLike[str] | None, run: str | None, choose: Callable[[list[str]], list[str]], users_first: bool
) -> OpenLake:
    """Open a lake with the views that `choose` picks from the public names."""
    source = Lake.at(lake).require()
    commits = source.log(log.PROFILES).read()
    profiles = not_computed.with_missing_tools(catalog.catalog(source, run, commits.records))
    not_computed.warn(profiles)
    if needs_compacting(commits):
        _log.warning("%s has many small files, which slow every query; run `podlake compact`", source.uri)
    return _with_views(source, profiles, choose, users_first)


def connect_to_profiles(lake: Lake, profiles: pa.Table, views: Iterable[str]) -> duckdb.DuckDBPyConnection:
    """A connection with some views, public or private, that hold only some rows of the lake's catalog."""
    return open_part(lake, not_computed.with_missing_tools(profiles), views).database


def open_part(lake: Lake, profiles: pa.Table, views: Iterable[str]) -> OpenLake:
    """Open some of the `profiles` of an open lake, with some views, public or private."""
    return _with_views(lake, profiles, lambda _: list(views), False)


def _with_views(
    source: Lake, profiles: pa.Table, choose: Callable[[list[str]], list[str]], users_first: bool
) -> OpenLake:
    """As `_open`, for given profiles."""
    database = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            # DuckDB would spill into the working folder, which may be where the dumps are.
            "temp_directory": os.path.join(tempfile.gettempdir(), f"podlake-{new_id():016x}"),
        }
    )
    _use_usual_settings(database)
    locate = _locator(source, database)
    stored, users = stored_views(profiles, locate)
    own = stored | replayed.replayed_views(None, locate) | packaged_views()
    wanted = choose([name for name in {**own, **users} if not name.startswith("_")])
    ordered = in_order(own, [name for name in wanted if name in own], database)
    _load(database, "_profiles", profiles)
    if any("_labels" in (view.sources or ()) for view in ordered):
        _load(database, "_labels", catalog.labels(source))
    records = None
    if any(replayed.LOADED in (view.sources or ()) for view in ordered):
        _load(database, replayed.LOADED, records := replayed.live_replays(source, profiles))
        with_files = replayed.replayed_views(records, locate)
        ordered = [with_files.get(view.name, view) for view in ordered]
    made = {view.name for view in ordered}
    tables = [view for name, view in users.items() if name in wanted or name in made]
    if not is_remote(source.uri) and (damage := damaged_tables(source, (view.files for view in (*ordered, *tables)))):
        stored, users = stored_views(profiles, locate, damage)
        stored |= replayed.replayed_views(records, locate, damage)
        ordered = [stored[view.name] if view.files else view for view in ordered]
        tables = [users[view.name] for view in tables]
    schemas, ordered = with_users_tables(ordered, tables, users_first)
    statements = [*(f"CREATE SCHEMA {name}" for name in schemas), *(view.statement for view in ordered)]
    database.execute("\n;".join(["BEGIN", *statements, "COMMIT"]))
    return OpenLake(database, source, profiles, ordered)


def _use_usual_settings(database: duckdb.DuckDBPyConnection) -> None:
    """Give a connection every thread, and every optimizer that is safe."""
    database.execute("RESET threads; RESET disabled_optimizers")
    with suppress(duckdb.ParserException):  # A DuckDB that has no such optimizer.
        database.execute(_KEEP_VIEWS_WHOLE)


def _locator(lake: Lake, database: duckdb.DuckDBPyConnection) -> Callable[[str], str]:
    """A function from a name within the lake to what DuckDB can open."""
    if is_remote(lake.uri) or _NO_PLAIN_PATH.search(lake.uri):
        from podlake.sql.remote import LakeFileSystem

        database.register_filesystem(system := LakeFileSystem(lake))
        return system.locate
    return lake.path


def _load(database: duckdb.DuckDBPyConnection, name: str, rows: pa.Table) -> None:
    """Copy rows in, so that the connection's cursors see them too."""
    database.from_arrow(rows.__arrow_c_stream__()).create(name)


def _describe(opened: OpenLake) -> None:
    """Put the descriptions where `duckdb_views()` and `duckdb_columns()` show them."""
    database, public, meanings = opened.database, opened.public(), opened.meanings()
    statements = []
    with keeping.stand_ins(database, opened.views):
        for name, view in public.items():
            target = f"memory.main.{identifier(name)}"
            statements.append(f"COMMENT ON {view.kind} {target} IS {literal(view.doc)}")
            columns = f"SELECT name FROM pragma_table_info({literal(target)})"
            for (column,) in () if view.parameters else database.execute(columns).fetchall():
                if text := meanings[name].get(column):
                    statements.append(f"COMMENT ON COLUMN {target}.{identifier(column)} IS {literal(text)}")
        database.execute(f"BEGIN; {'; '.join(statements)}; COMMIT")
