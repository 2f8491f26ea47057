"""Gives the files of a listing the checksums that their bucket left out, so that an unchanged one is not read again."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from podlake.lake import Lake
from podlake.lake.storage.interface import File, in_parallel
from podlake.lake.storage.locations import storage_for
from podlake.schemas import log


def with_checksums(files: Collection[File], lake: Lake | None) -> dict[File, File]:
    """Each file with the fingerprint of its content. One costs a request, unless the lake has read that generation."""
    found = {file: file for file in files}
    if lacking := [file for file in found if file.lacks_checksum]:
        known = _fingerprints(lake) if lake and lake.exists() else {}

        def completed(file: File) -> File:
            if fingerprint := known.get((file.uri, file.generation)):
                return replace(file, fingerprint=fingerprint, lacks_checksum=False)
            return storage_for(file.uri).with_checksum(file)

        found.update(zip(lacking, in_parallel(completed, lacking), strict=True))
    return found


def _fingerprints(lake: Lake) -> dict[tuple[str, int], str]:
    """By URI and generation, the fingerprint of each file that was read as the only one of its dump."""
    records = lake.records(log.PROFILES)
    rows = zip(*(records[name].to_pylist() for name in ("uri", "generation", "fingerprint", "bad_code")), strict=True)
    return {(uri, generation): each for uri, generation, each, bad in rows if not bad and " " not in each}
