"""How rows are encoded as Parquet."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from podlake.lake.errors import ContentError
from podlake.lake.storage import checksums

# These mostly count upwards, so their differences take a few bits each.
_RISING = {"event_id", "parent_id", "to_id", "start_ps", "start_ticks", "step", "correlation_id"}
# Where these hardly repeat, as on a TPU, zstd gains nothing on them, and their differences pack in half the time.
_DURATIONS = {"duration_ps", "duration_ticks", "self_ps", "device_duration_ps"}
_SAMPLE_ROWS = 4096
# Readers skip row groups by these. Statistics on the rest would cost more time than they save.
_SEARCHED = {"run_id", "version_id", "event_id", "start_ps", "step", "step_index", "line_id"}


def write_parquet(
    file: BinaryIO, name: str, first: pa.Table, rest: Iterable[pa.Table], notes: Mapping[str, str] | None = None
) -> None:
    """Write chunks of rows as one file, with a checksum and with `notes` as metadata.

    `name` is the file's name within the lake. The `first` chunk decides schema and encodings.
    """
    schema, summed = first.schema, checksums.ChecksumWriter(file, name)
    numbers = [field.name for field in schema if pa.types.is_integer(field.type)]
    packed = [name for name in numbers if name in _RISING or (name in _DURATIONS and _hardly_repeats(first[name]))]
    text = [field.name for field in schema if field.type == pa.string() or pa.types.is_dictionary(field.type)]
    with pq.ParquetWriter(
        summed,
        schema,
        compression="zstd",
        compression_level=1,
        use_dictionary=text,
        dictionary_pagesize_limit=2**28,
        column_encoding=dict.fromkeys(packed, "DELTA_BINARY_PACKED"),
        write_statistics=[name for name in schema.names if name in _SEARCHED],
        write_batch_size=2**16,
        max_rows_per_page=2**17,
        store_schema=False,  # Every reader then sees plain text, however it was held in memory.
    ) as writer:
        writer.write_table(first)
        for chunk in rest:
            writer.write_table(chunk)
            del chunk  # Frees its memory for the next.
        writer.add_key_value_metadata({**(notes or {}), **checksums.PLACEHOLDER})
        summed.hold_back()
    summed.finish()


def row_groups(rows: pa.Table, most: int) -> Iterator[pa.Table]:
    """Some rows in chunks of at most `most`, to be written as a row group each."""
    return (rows.slice(start, most) for start in range(0, len(rows), most))


def as_parquet(name: str, first: pa.Table, rest: Iterable[pa.Table]) -> bytes:
    """The content of the file that `write_parquet` would write."""
    write_parquet(content := io.BytesIO(), name, first, rest)
    return content.getvalue()


def _hardly_repeats(column: pa.ChunkedArray) -> bool:
    """Whether a sample from the middle of a column is nearly all distinct values."""
    sample = column.slice(len(column) // 2, _SAMPLE_ROWS)
    return len(sample) == _SAMPLE_ROWS and len(sample.unique()) > 0.9 * _SAMPLE_ROWS


def read_parquet(name: str, content: bytes) -> tuple[pa.Table, Mapping[bytes, bytes]]:
    """The rows and the notes of the file with this name within the lake. Raises `ContentError` if it is damaged."""
    checksums.check_whole(name, content)
    return decode_parquet(content)


def decode_parquet(content: bytes) -> tuple[pa.Table, Mapping[bytes, bytes]]:
    """The rows and the notes of a file, without a look at its checksum."""
    with decoding():
        file = pq.ParquetFile(pa.BufferReader(content))
        return file.read(use_threads=False).replace_schema_metadata(), file.metadata.metadata or {}


@contextmanager
def decoding() -> Iterator[None]:
    """Turn what Arrow raises of bad Parquet in the block into a `ContentError`."""
    try:
        yield
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise ContentError(f"it cannot be decoded: {' '.join(str(error).split()).rstrip('.')}") from error
