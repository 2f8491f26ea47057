"""Gives a view's rows in flat types with their descriptions, as `current/` and `podlake export` hold them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import BinaryIO

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from podlake.sql.text import identifier

# Types that BigQuery or a BI tool would refuse or round. An unsigned id can exceed the largest signed integer.
_PLAIN = {"hugeint": "BIGINT", "ubigint": "VARCHAR", "decimal": "DOUBLE", "enum": "VARCHAR", "null": "VARCHAR"}
_NESTED = {"list", "array", "struct", "map"}


def flattened(rows: duckdb.DuckDBPyRelation) -> duckdb.DuckDBPyRelation:
    """The same rows in types that BI tools can read. Nested values become JSON."""
    changed = []
    for column, kind in zip(map(identifier, rows.columns), rows.types, strict=True):
        if kind.id in _NESTED:
            changed.append(f"to_json({column})::VARCHAR AS {column}")
        elif kind.id in _PLAIN:
            changed.append(f"{column}::{_PLAIN[kind.id]} AS {column}")
    return rows.select(f"* REPLACE ({', '.join(changed)})") if changed else rows


def write_described(
    file: BinaryIO, schema: pa.Schema, batches: Iterable[pa.RecordBatch], doc: str, meanings: Mapping[str, str]
) -> int:
    """Write rows as Parquet, with a `doc` in the metadata of the table and of each column. Gives how many there are."""
    fields = [field.with_metadata({"doc": meanings.get(field.name, "")}) for field in schema]
    rows = 0
    with pq.ParquetWriter(file, pa.schema(fields, {"doc": doc}), compression="zstd") as writer:
        for batch in batches:
            writer.write_batch(batch)
            rows += len(batch)
    return rows
