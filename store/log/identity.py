"""What identifies a record, and which records stand for a recording that another record holds too."""

from __future__ import annotations

import hashlib
from collections import defaultdict

import pyarrow as pa
import pyarrow.compute as pc

UNNAMED = "unnamed"  # The host in the record of a file whose name is nothing but its ending.
PACKED = r"\.(?:gz|zst|zstd)"
# JAX writes this beside a profile, as a copy for Perfetto. It does not say whose profile that is.
COPY = rf"perfetto_trace\.json(?:{PACKED})?"


def digest(text: str) -> str:
    """A hash of a text in 16 hex digits, for use as an id."""
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def file_keys(uris: pa.Array | pa.ChunkedArray) -> pa.Array:
    """What identifies each file, whether or not it has been compressed since."""
    return pc.replace_substring_regex(uris, f"(?i){PACKED}$", "")


def folder_keys(records: pa.Table) -> pa.Array:
    """What identifies each record's folder."""
    return pc.binary_join_element_wise(records["run_id"], records["folder"], "/")


def folders_with_originals(records: pa.Table) -> pa.Array:
    """The keys of the folders from which a profile has been read that a copy could repeat."""
    is_original = pc.and_(pc.not_equal(records["status"], "rejected"), pc.invert(_is_copy(records)))
    return pc.unique(folder_keys(records).filter(is_original))


def without_copies(profiles: pa.Table, records: pa.Table) -> pa.Table:
    """The profiles, less the copies whose originals are among some records."""
    if not pc.any(is_copy := _is_copy(profiles)).as_py():
        return profiles
    has_original = pc.is_in(folder_keys(profiles), folders_with_originals(records))
    return profiles.filter(pc.invert(pc.and_(is_copy, has_original)))


def without_repeats(profiles: pa.Table) -> pa.Table:
    """Live records, less podlake's own traces and the ranks of merged files whose own traces lie beside or below them.

    Both stay live, so that no ingest reads them again.
    """
    profiles = profiles.filter(pc.invert(profiles["is_export"].fill_null(False)))
    if profiles["part"].null_count == len(profiles):
        return profiles
    names = ("part", "run_uri", "rank", "process_id", "start_time_ns", "span_ps")
    rows = list(zip(*(profiles[name].to_pylist() for name in names), strict=True))
    originals = defaultdict(list)
    for part, uri, rank, process_id, start, length in rows:
        if part is None and length is not None:
            originals[start or length].append((f"{uri}/", rank, process_id))
    is_kept = [
        part is None
        or not any(
            folder.startswith(f"{uri}/") and (rank == own_rank or (process_id and process_id == own_id))
            for folder, own_rank, own_id in originals.get(start or length, ())
        )
        for part, uri, rank, process_id, start, length in rows
    ]
    return profiles.filter(pa.array(is_kept))


def _is_copy(records: pa.Table) -> pa.Array:
    """Whether each record is of a copy that was read as a host of its own."""
    is_own_host = pc.equal(pc.utf8_lower(records["host"]), "perfetto_trace")
    return pc.and_(is_own_host, pc.match_substring_regex(records["uri"], f"(?i)/{COPY}$"))
