"""Reads a lake of an earlier format, whose files may lack a checksum and whose records may lack columns."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from podlake.lake.commits import Log
from podlake.lake.errors import ContentError, NotFoundError
from podlake.lake.layout import Lake
from podlake.lake.log.damage import explain
from podlake.lake.storage import checksums
from podlake.lake.storage.parquet import decode_parquet, decoding
from podlake.lake.storage.ranges import RangeFile, whole_or_in_ranges
from podlake.schemas import Table, log
from podlake.schemas.tools import OUTDATED, write_versions

# The tools of a record that names none.
_FIRST_TOOLS = (
    *("step_times", "op_times", "device_times", "compile_times", "idle_times", "input_times", "tf_data"),
    *("kernel_times", "memory_profile", "collective_times", "hlo_times", "memory_viewer"),
)
# By log, the time that orders the records without a `sequence`.
_TIMES = {log.LABELS: "labelled_at", log.REMOVALS: "decided_at"}
# A move keeps a file's fingerprint, which with the rest is as telling as a hash of its content.
_SIGNATURE = ("fingerprint", "host", "events", "span_ps")


class _OldLog(Log):
    """A log whose records all come out with their `tool_versions` or their `sequence`."""

    def _decode(self, name: str, content: bytes) -> tuple[pa.Table, Mapping[bytes, bytes]]:
        _check_if_summed(name, len(content), lambda start, stop: content[start:stop])
        return decode_parquet(content)

    def _joined(self, tables: Iterable[pa.Table]) -> pa.Table:
        records = super()._joined(tables)
        if self.table == log.PROFILES:
            first = write_versions(dict.fromkeys(_FIRST_TOOLS, OUTDATED))
            is_rejected = pc.equal(records["status"], "rejected")
            return _filled(records, "tool_versions", pc.if_else(is_rejected, write_versions({}), first))
        if time := _TIMES.get(self.table):
            return _filled(records, "sequence", records[time].cast(pa.int64()).fill_null(0))
        return records


class OldLake(Lake):
    """A lake of an earlier format, as the migration and `verify` read it."""

    def log(self, table: Table) -> Log:
        """The log that holds one kind of record."""
        return _OldLog(super().log(table).uri, table)

    def row_groups(self, name: str, *, as_dictionaries: bool = False) -> Iterator[pa.Table]:
        """The rows of a data file, a row group at a time. With `as_dictionaries`, a text that repeats is held once."""
        with self.opened(name, as_dictionaries=as_dictionaries) as file:
            for group in range(file.num_row_groups):
                rows = file.read_row_group(group, use_threads=False)
                rows.validate(full=True)
                yield rows.replace_schema_metadata()

    @contextmanager
    def opened(self, name: str, *, as_dictionaries: bool = False) -> Iterator[pq.ParquetFile]:
        """A data file, checked if it has a checksum. If it is lost or damaged, the error names its runs."""
        with self._explained(name):
            size, read = whole_or_in_ranges(self.storage, self.path(name), self._size(name))
            _check_if_summed(name, size, read)
            file = pq.ParquetFile(source := RangeFile(size, read), pre_buffer=False)
            if as_dictionaries:
                texts = [field.name for field in file.schema_arrow if field.type == pa.string()]
                file = pq.ParquetFile(source, metadata=file.metadata, read_dictionary=texts, pre_buffer=False)
            yield file

    def footer(self, name: str) -> pq.FileMetaData:
        """The Parquet metadata of a data file. Nothing else of it is read."""
        with self._explained(name):
            uri = self.path(name)
            source = RangeFile(self._size(name), lambda start, stop: self.storage.read_range(uri, start, stop))
            return pq.read_metadata(source)

    def _size(self, name: str) -> int:
        if (file := self.storage.stat(self.path(name))) is None:
            raise NotFoundError(name)
        return file.size

    @contextmanager
    def _explained(self, name: str) -> Iterator[None]:
        try:
            with decoding():
                yield
        except (ContentError, NotFoundError) as error:
            raise explain(self, name, error) from error


def readable(lake: Lake) -> Lake:
    """A lake whose logs can be read, whichever format it has."""
    return OldLake(lake.uri) if lake.is_old() else lake


def has_checksum(footer: pq.FileMetaData) -> bool:
    """Whether the file with this metadata has a checksum."""
    return checksums.KEY.encode() in (footer.metadata or {})


def check_old_file(name: str, size: int, read: checksums.ReadRange) -> bool:
    """Check a file by its checksum, or else by decoding it, and say whether it has one. Raises `ContentError`."""
    if _check_if_summed(name, size, read):
        return True
    with decoding():
        for rows in pq.ParquetFile(RangeFile(size, read)).iter_batches(use_threads=False):
            rows.validate(full=True)
    return False


def with_content_hashes(records: pa.Table) -> pa.Table:
    """Records of profiles in which every readable one has a `content_hash`, so that its copies are known.

    One that lacks it takes that of a record with the same signature, or else a hash of its signature.
    """
    joined = pc.binary_join_element_wise(*(records[name].cast(pa.string()) for name in _SIGNATURE), "/")
    signatures = joined.to_pylist()
    known = {key: value for key, value in zip(signatures, records["content_hash"].to_pylist(), strict=True) if value}
    hashes = [key and known.get(key, hashlib.sha256(key.encode()).hexdigest()[:32]) for key in signatures]
    return _filled(records, "content_hash", pa.array(hashes, pa.string()))


def _check_if_summed(name: str, size: int, read: checksums.ReadRange) -> bool:
    """Check a file against its checksum, and say whether it has one."""
    try:
        checksums.check(name, size, read)
    except checksums.NoChecksumError:
        return False
    return True


def _filled(records: pa.Table, name: str, values: pa.Array | pa.ChunkedArray) -> pa.Table:
    """The records with some values in place of a column's NULLs."""
    return records.set_column(records.column_names.index(name), name, pc.coalesce(records[name], values))
