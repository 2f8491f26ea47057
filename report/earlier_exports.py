"""Recognises what an earlier export left at the place of a new one."""

from __future__ import annotations

import os
import re
import tempfile
from contextlib import suppress

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from podlake.lake.errors import some_of
from podlake.lake.storage.interface import File
from podlake.lake.storage.locations import is_remote, storage_for
from podlake.report.ownership import not_ours, part_of
from podlake.sql.text import literal

_PARQUET = re.compile(r"(?s).+\.parquet")
_COPIED_BYTES = 2**25
# An export holds nothing but the tables and columns that its table `descriptions` lists.
_ADDITIONS = """
    SELECT table_name FROM (
        SELECT schema_name, table_name, column_name FROM duckdb_columns() WHERE database_name = 'earlier'
        EXCEPT SELECT 'main', table_name, column_name FROM earlier.descriptions
    )
    UNION SELECT view_name FROM duckdb_views() WHERE database_name = 'earlier'
    UNION SELECT function_name FROM duckdb_functions() WHERE database_name = 'earlier'
    UNION SELECT sequence_name FROM duckdb_sequences() WHERE database_name = 'earlier'
    UNION SELECT index_name FROM duckdb_indexes() WHERE database_name = 'earlier'
    UNION SELECT type_name FROM duckdb_types() WHERE database_name = 'earlier' AND NOT internal
    ORDER BY 1"""
_IS_DESCRIBED = """
    FROM duckdb_tables() WHERE database_name = 'earlier' AND schema_name = 'main' AND table_name = 'descriptions'
        AND starts_with(comment, 'One row per exported table and column')"""


def is_exported_database(file: File) -> bool:
    """Whether a file is a database that an export wrote. Raises `PodlakeError` if someone has added to it since."""
    if part_of(file, 8, 12) != b"DUCK":
        return False
    if not is_remote(file.uri):
        with suppress(duckdb.Error):
            return _holds_an_export(file.uri, file.uri)
    # DuckDB opens neither an object in a bucket nor a file that a BI tool has locked.
    with tempfile.TemporaryDirectory() as folder, suppress(duckdb.Error):
        copy = os.path.join(folder, "earlier.duckdb")
        _copy(file, copy)
        if log := storage_for(file.uri).stat(f"{file.uri}.wal"):
            _copy(log, f"{copy}.wal")
        return _holds_an_export(copy, file.uri)
    return False


def _holds_an_export(path: str, uri: str) -> bool:
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        database.execute(f"ATTACH {literal(path)} AS earlier (READ_ONLY)")
        if not database.execute(_IS_DESCRIBED).fetchall():
            return False
        if added := [name for (name,) in database.execute(_ADDITIONS).fetchall()]:
            raise not_ours(uri, f"it holds what podlake did not write ({some_of(added)})")
    return True


def _copy(file: File, path: str) -> None:
    with open(path, "wb") as copy:
        for start in range(0, file.size, _COPIED_BYTES):
            copy.write(part_of(file, start, start + _COPIED_BYTES))


def parquet_files(folder: str) -> dict[str, File]:
    """The Parquet files directly in a folder, whoever wrote them, by the name of their table."""
    storage = storage_for(folder)
    listed = storage.children(folder, _PARQUET)
    # On a disk, a listing also has folders, and describes a link in place of its file.
    files = listed if is_remote(folder) else storage.stat_all([each.uri for each in listed]).values()
    return {file.uri.rpartition("/")[2].removesuffix(".parquet"): file for file in files}


def is_exported_table(file: File) -> bool:
    """Whether a file is Parquet that an export wrote, with a `doc` for the table and each column, and no more."""
    end = part_of(file, file.size - 8, file.size)
    if end[4:] != b"PAR1":
        return False
    footer = part_of(file, file.size - 8 - int.from_bytes(end[:4], "little"), file.size)
    try:
        schema = pq.read_schema(pa.BufferReader(b"PAR1" + footer))
    except (pa.ArrowException, OSError):
        return False
    return list(schema.metadata or ()) == [b"doc"] and all(b"doc" in (field.metadata or ()) for field in schema)


def listed_tables(descriptions: File | None) -> set[str]:
    """The tables that an export's file `descriptions` lists; none if there is no such file."""
    if not descriptions or not is_exported_table(descriptions):
        return set()
    content = storage_for(descriptions.uri).read(descriptions.uri)
    return set(pq.ParquetFile(pa.BufferReader(content)).read(["table_name"])["table_name"].to_pylist())
