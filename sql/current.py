"""Keeps `current/` up to date: the live rows of the main views, as plain Parquet for any engine.

A view of single captures is spread over a fixed number of files, by a hash of the capture, so that a new capture
changes one of them. A view that compares captures is small, and is one file. Each file is replaced in one step, and a
row never moves between files, so a reader never sees one twice.

`current.json` says of each file which state of the lake it was written from, and what its fingerprint was then. A file
that a slower job has overwritten since no longer fits its entry, and so the next look writes it again.
"""

from __future__ import annotations

import hashlib
import io
import json
import logging
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from podlake.lake import Lake
from podlake.lake.errors import NotFoundError
from podlake.lake.log import catalog
from podlake.lake.storage.interface import File, in_parallel
from podlake.sql import tuning
from podlake.sql.connection import OpenLake, open_contents
from podlake.sql.contents import Contents
from podlake.sql.definitions import packaged_views
from podlake.sql.flat import flattened, write_described

ACROSS_CAPTURES = ("profiles", "problems", "labels", "fleet", "fleet_costs", "fleet_losses", "trends", "throughput")
BY_CAPTURE = ("overview", "overview_by_host", "bottlenecks", "stragglers", "wall_time", "steps", "op_stats")

_log = logging.getLogger(__name__)
_NOTES = "current.json"
_SHARDS = 32
_WHOLE = "all"  # In place of a shard's number.
_FILE = re.compile(rf"(\d\d|{_WHOLE})\.parquet")
_LOOKS = 5
# What several of the views read, each after its sources.
_SHARED = (
    *("_history", "_summaries", "_overview", "_recorded_labels", "_job_labels", "_capture_labels", "_captures"),
    *("_jobs", "_paces", "bottlenecks", "problems", "fleet"),
)


def publish(lake: Lake) -> None:
    """Rewrite the files of `current/` that the lake has outgrown, and look again until there are none."""
    notes, failed = _read_notes(lake), set[str]()
    for _ in range(_LOOKS):
        contents = Contents(lake, catalog.catalog(lake))
        held = _listed(lake)
        # A file that has lost its last row stays, empty: deleting it could fail a reader, or race with a writer.
        empty: dict[str, list[int]] = {_shard_of_file(name): [] for name in held if _shard_of_file(name) != _WHOLE}
        shards = empty | _shards(contents.profiles) or {"00": []}
        states = _states(contents, shards)
        wanted = {_name(view, shard): states[shard] for view in BY_CAPTURE for shard in shards}
        wanted |= {_name(view, _WHOLE): states[_WHOLE] for view in ACROSS_CAPTURES}
        stale = {
            name
            for name, state in wanted.items()
            if name not in failed and (name not in held or notes.get(name) != [state, held[name].fingerprint])
        }
        if not stale:
            return
        written: set[str] = set()
        for files in _contents_of(contents, shards, stale):
            notes |= {name: [wanted[name], mark] for name, mark in _write(lake, files, held).items()}
            written |= files.keys()
        failed |= stale - written
        with lake.storage.create(lake.path(_NOTES), replace=True) as file:
            file.write(json.dumps(notes, sort_keys=True).encode())


def _name(view: str, shard: str) -> str:
    return f"current/{view}/{shard}.parquet"


def _shard_of_file(name: str) -> str:
    return name.rpartition("/")[2].removesuffix(".parquet")


def _shards_of_rows(rows: pa.Table) -> list[str]:
    """The shard of each row's capture."""
    keys = pc.binary_join_element_wise(rows["run_id"], rows["capture"], "/").combine_chunks().dictionary_encode()
    shards = [f"{zlib.crc32(key.encode()) % _SHARDS:02}" for key in keys.dictionary.to_pylist()]
    found: list[str] = pa.array(shards, pa.string()).take(keys.indices).to_pylist()
    return found


def _shards(profiles: pa.Table) -> dict[str, list[int]]:
    """The positions of the profiles in each shard that has any."""
    shards = defaultdict(list)
    for row, shard in enumerate(_shards_of_rows(profiles)):
        shards[shard].append(row)
    return dict(shards)


def _states(contents: Contents, shards: dict[str, list[int]]) -> dict[str, str]:
    """For each shard, and for the whole lake, a hash of all that its rows depend on. That includes podlake's SQL."""
    facts = ("run_id", "run", "capture", "host", "version_id", "revision", "original_uri", "not_computed")
    profiles = list(zip(*(contents.profiles[name].to_pylist() for name in facts), strict=True))
    keys = {shard: [repr(profiles[row]) for row in rows] for shard, rows in shards.items()}
    for shard, version in zip(
        _shards_of_rows(contents.answers), contents.answers["version_id"].to_pylist(), strict=True
    ):
        keys[shard].append(str(version))
    code = _code_digest()
    states = {shard: _digest([code, *own]) for shard, own in keys.items()}
    filled = (states[shard] for shard, own in keys.items() if own)
    return states | {_WHOLE: _digest([code, *filled, *map(repr, contents.labels.to_pylist())])}


@cache
def _code_digest() -> str:
    return _digest([repr((view.select, view.doc, view.columns)) for view in packaged_views().values()])


def _digest(texts: list[str]) -> str:
    return hashlib.sha256("\n".join(sorted(texts)).encode(errors="backslashreplace")).hexdigest()[:16]


def _read_notes(lake: Lake) -> dict[str, list[str]]:
    """The state and the fingerprint of each file. Lost or damaged notes only cost a rewrite."""
    with suppress(NotFoundError, ValueError, TypeError):
        return dict(json.loads(lake.storage.read(lake.path(_NOTES))))
    return {}


def _listed(lake: Lake) -> dict[str, File]:
    """The files of `current/`, by their names within the lake."""
    files = in_parallel(lake.storage.with_checksum, lake.storage.walk(lake.path("current"), _FILE))
    return {file.uri.removeprefix(lake.path("")): file for file in files}


def _contents_of(contents: Contents, shards: dict[str, list[int]], names: set[str]) -> Iterator[dict[str, bytes]]:
    """The new content of some files, by name, a few at a time. Those of a view that cannot be read are left out."""
    needed = {_shard_of_file(name) for name in names}
    whole = _open(contents, [*ACROSS_CAPTURES, *BY_CAPTURE]) if _WHOLE in needed else None
    if whole:
        yield _files(whole, ACROSS_CAPTURES, [_WHOLE], names)
    for own, part in contents.parts((shard, shards[shard]) for shard in sorted(needed - {_WHOLE})):
        yield _files(whole if whole and part is contents else _open(part, BY_CAPTURE), BY_CAPTURE, own, names)


def _open(contents: Contents, views: Sequence[str]) -> OpenLake:
    opened = open_contents(contents, views)
    tuning.suit(opened.database, contents.profiles, reads_events=False)
    with suppress(duckdb.Error):  # Each view that reads a damaged file will say so.
        tuning.freeze(opened.database, *(name for name in _SHARED if name in {view.name for view in opened.views}))
    return opened


def _files(opened: OpenLake, views: Sequence[str], shards: list[str], names: set[str]) -> dict[str, bytes]:
    """The content of those of some views' shards that are among `names`."""
    files, meanings, public = {}, opened.meanings(), opened.public()
    for view in views:
        try:
            if view not in _SHARED:  # DuckDB would plan a view once to describe it, and again to run it.
                tuning.freeze(opened.database, view)
            rows = flattened(opened.database.sql(f"FROM {view}")).to_arrow_table()
        except duckdb.Error as error:
            _log.warning("current/%s is left as it was: %s", view, str(error).splitlines()[0])
            continue
        rows = rows.sort_by([("run", "ascending"), ("capture", "ascending")])
        of_rows = pa.array([_WHOLE] * len(rows) if shards == [_WHOLE] else _shards_of_rows(rows), pa.string())
        for shard in shards:
            if (name := _name(view, shard)) in names:
                own = rows.filter(pc.equal(of_rows, shard)).combine_chunks().to_batches()
                write_described(content := io.BytesIO(), rows.schema, own, public[view].doc, meanings[view])
                files[name] = content.getvalue()
    return files


def _write(lake: Lake, files: dict[str, bytes], held: dict[str, File]) -> dict[str, str]:
    """Replace the files whose content differs. Gives the fingerprint of each that no other job has replaced since."""
    storage = lake.storage

    def write(name: str) -> File | None:
        if name in held and storage.holds(held[name], files[name]):
            return held[name]
        with storage.create(lake.path(name), replace=True) as file:
            file.write(files[name])
        written = storage.stat(lake.path(name))
        return written if written and storage.holds(written, files[name]) else None

    return {name: file.fingerprint for name, file in zip(files, in_parallel(write, files), strict=True) if file}
