"""Which records stand for a recording that another record holds too, so that it counts once."""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc

PACKED = r"\.(?:gz|zst|zstd)"
# JAX writes this beside a profile, as a copy for Perfetto. It does not say whose profile that is.
COPY = rf"perfetto_trace\.json(?:{PACKED})?"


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


def _is_copy(records: pa.Table) -> pa.Array:
    """Whether each record is of a copy that was read as a host of its own."""
    is_own_host = pc.equal(pc.utf8_lower(records["host"]), "perfetto_trace")
    return pc.and_(is_own_host, pc.match_substring_regex(records["uri"], f"(?i)/{COPY}$"))
