"""Opens a lake in DuckDB."""

from __future__ import annotations

import logging
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import duckdb
import pyarrow as pa

from podlake.lake import Lake
from podlake.lake.errors import unknown
from podlake.lake.layout import new_id
from podlake.lake.log import answers, catalog, duplicates, runs
from podlake.lake.log.damage import damaged_tables
from podlake.lake.storage.locations import is_remote
from podlake.lake.upkeep.compaction import needs_compacting
from podlake.schemas import log
from podlake.schemas.answers import ANSWERS
from podlake.sql import answered, not_computed, tuning
from podlake.sql.contents import Contents
from podlake.sql.definitions import View, packaged_views
from podlake.sql.dependencies import in_order
from podlake.sql.namespaces import with_users_tables
from podlake.sql.stored import IDENTITY, StoredViews, descriptions
from podlake.sql.text import identifier, literal

_log = logging.getLogger(__name__)
# What the log's records are loaded as, and the meaning of their columns.
_LOADED = {
    "_profiles": descriptions(log.PROFILES.columns)
    | IDENTITY
    | not_computed.COLUMNS
    | duplicates.COLUMNS
    | runs.COLUMNS,
    "_labels": descriptions(log.LABELS.columns),
    "_acceptances": descriptions(log.ACCEPTANCES.columns),
    answered.LOADED: answered.COLUMNS,
}
del _LOADED["_profiles"]["rank"]  # In a view, `rank` is a position. A process's is `process_rank`.
# No SQL reads these, and they are most of the records' bytes.
_FILE_LISTS = ["own_tables", "batch_tables"]
_NOT_LOADED = [*_FILE_LISTS, "tool_versions"]
# DuckDB takes a path with a wildcard for a pattern, lists folders for it and cuts it at backslashes. SQL is UTF-8.
_NO_PLAIN_PATH = re.compile(r"[*?\[\ud800-\udfff]")
# A query with one of these may ask what views there are, or what they mean.
_CATALOG = re.compile(r"duckdb_\w+|pragma\w*|information_schema|pg_catalog|sqlite_master|show")


@dataclass(frozen=True)
class OpenLake:
    """A connection, with what it shows of the lake and its views, each after its sources."""

    database: duckdb.DuckDBPyConnection
    contents: Contents
    views: list[View]

    @property
    def profiles(self) -> pa.Table:
        """The rows of the lake's catalog that it holds."""
        return self.contents.profiles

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
    return _open(lake, run, lambda public: [name for name in public if name in words] or public, True).database


def open_lake(
    lake: str | os.PathLike[str] | None,
    run: str | None = None,
    views: Iterable[str] | None = None,
    *,
    users_first: bool = False,
    private: Iterable[str] = (),
) -> OpenLake:
    """As `connect`, without comments, and with any `private` views that the public ones do not need.

    A name that a user's table shares with a view means the view, by default.
    """

    def choose(public: list[str]) -> list[str]:
        """The names of the views to make. Raises if one that was asked for is not public."""
        wanted = public if views is None else list(views)
        if missing := [name for name in wanted if name not in public]:
            raise unknown("view", missing[0], public)
        return [*wanted, *private]

    return _open(lake, run, choose, users_first)


def _open(
    lake: str | os.PathLike[str] | None, run: str | None, choose: Callable[[list[str]], list[str]], users_first: bool
) -> OpenLake:
    """Open a lake with the views that `choose` picks from the public names."""
    source = Lake.at(lake).require()
    commits = source.log(log.PROFILES).read()
    contents = Contents(source, catalog.catalog(source, run, commits.records))
    not_computed.warn(contents.profiles)
    if needs_compacting(commits):
        _log.warning("%s has many small files, which slow every query; run `podlake compact`", source.uri)
    opened = _with_views(contents, choose, users_first, {})
    if _reads(opened.views, answered.LOADED) and (count := len(contents.captures) - len(contents.answers)):
        _log.warning(
            "not_analysed: %s of %s captures have no answers yet; the next `podlake ingest` or `podlake compact` "
            "works them out",
            f"{count:,}",
            f"{len(contents.captures):,}",
        )
    return opened


def open_contents(contents: Contents, views: Iterable[str], steps: Mapping[str, View] | None = None) -> OpenLake:
    """Open some views, public or private, that hold only some contents of a lake.

    `steps` take the place of the views of their names. With any, all are left for the caller to make.
    """
    return _with_views(contents, lambda _: list(views), False, steps or {})


def _reads(views: Iterable[View], table: str) -> bool:
    return any(table in (view.sources or ()) for view in views)


def _with_views(
    contents: Contents, choose: Callable[[list[str]], list[str]], users_first: bool, steps: Mapping[str, View]
) -> OpenLake:
    """As `_open`, for given contents."""
    source, profiles = contents.lake, contents.profiles
    database = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            # DuckDB would spill into the working folder, which may be where the dumps are.
            "temp_directory": os.path.join(tempfile.gettempdir(), f"podlake-{new_id():016x}"),
        }
    )
    tuning.use_safe_optimizers(database)
    locate = _locator(source, database)
    stored = StoredViews(profiles, locate)
    own = stored.outlines | answered.OUTLINES | packaged_views() | dict(steps)
    wanted = choose([name for name in {**own, **stored.users} if not name.startswith("_")])
    outlines = in_order(own, [name for name in wanted if name in own])
    _load(database, "_profiles", profiles.drop_columns(_NOT_LOADED))
    if _reads(outlines, "_labels"):
        _load(database, "_labels", contents.labels)
    if _reads(outlines, "_acceptances"):
        _load(database, "_acceptances", source.records(log.ACCEPTANCES))
    fillers = {"_profiles": stored.filled}
    if _reads(outlines, answered.LOADED):
        # A build reads no earlier answers: one that it has spared stays empty.
        records = answers.live(ANSWERS.schema.empty_table(), contents.captures) if steps else contents.answers
        _load(database, answered.LOADED, records.drop_columns(_FILE_LISTS))
        fillers[answered.LOADED] = answered.AnsweredViews(records, locate).filled
    made = {*wanted, *(view.name for view in outlines)}

    def filled(damage: Mapping[str, str]) -> tuple[list[View], list[View]]:
        """podlake's views and those of users' tables, with their queries."""
        return (
            [fillers[view.sources[0]](view, damage) if view.sources and not view.select else view for view in outlines],
            [stored.filled(view, damage) for name, view in stored.users.items() if name in made],
        )

    ordered, tables = filled({})
    if not is_remote(source.uri) and (damage := damaged_tables(source, (view.files for view in (*ordered, *tables)))):
        ordered, tables = filled(damage)
    schemas, ordered = with_users_tables(ordered, tables, users_first)
    now = [] if steps else ordered
    statements = [*(f"CREATE SCHEMA {name}" for name in schemas), *(view.statement for view in now)]
    database.execute("\n;".join(["BEGIN", *statements, "COMMIT"]))
    return OpenLake(database, contents, ordered)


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
    targets = {name: f"memory.main.{identifier(name)}" for name in public}
    statements = [f"COMMENT ON {view.kind} {targets[name]} IS {literal(view.doc)}" for name, view in public.items()]
    # This binds each view once, and the comments then need not.
    columns = f"""SELECT table_name, column_name FROM duckdb_columns()
        WHERE database_name = 'memory' AND schema_name = 'main' AND table_name IN ({", ".join(map(literal, public))})"""
    for name, column in database.execute(columns).fetchall():
        if text := meanings[name].get(column):
            statements.append(f"COMMENT ON COLUMN {targets[name]}.{identifier(column)} IS {literal(text)}")
    database.execute(f"BEGIN; {'; '.join(statements)}; COMMIT")
