"""Tells the user of files that look like profiles, but that a listing does not take."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from podlake.lake.storage.interface import File
from podlake.transforms.discover.dumps import printable

_ARCHIVE = re.compile(r"(?!\._)(.+?)\.(?:zip|7z|rar|t[gbx]z2?|tar(?:\.(?:gz|bz2|xz|zst|zstd))?)", re.I | re.S)
# What a listing should also show, for `hints` to look at.
HINTED = rf"{_ARCHIVE.pattern}|(?!\._).+\.pb(?:\.gz|\.zst)?"
HINTED_SUFFIXES = (
    "zip",
    "7z",
    "rar",
    "tgz",
    "tbz",
    "txz",
    "tgz2",
    "tbz2",
    "txz2",
    "tar",
    "gz",
    "bz2",
    "xz",
    "zst",
    "zstd",
    "pb",
)

_EXAMPLES = 3


def hints(source: str, taken: Sequence[File], others: Sequence[File]) -> Iterator[str]:
    """What to say of the `others` that a source holds beside the files that were `taken` for profiles.

    Frameworks leave protobufs of their own beside profiles. So those get a word only if the source has no profile,
    or if it is a pattern that asks for them by their suffix.
    """
    archives = [file for file in others if _ARCHIVE.fullmatch(_name(file))]
    if packed := _not_unpacked(archives, taken):
        yield printable(f"{source}: podlake does not open archives, so unpack {_some(packed)} and ingest the folder")
    protobufs = [file for file in others if not _ARCHIVE.fullmatch(_name(file))]
    if protobufs and (not taken or re.fullmatch(HINTED, source.rpartition("/")[2], re.I | re.S)):
        yield printable(
            f"{source}: passed over {_some(protobufs)}; to read a profile of such a name, give it as a source of "
            "its own, or rename it HOST.xplane.pb"
        )


def _not_unpacked(archives: Sequence[File], taken: Sequence[File]) -> list[File]:
    """The archives that have no profile beside them, and none below a folder of their own name."""
    beside = {file.uri.rpartition("/")[0] for file in taken} if archives else set()
    above = {folder[: slash.start()] for folder in beside for slash in re.finditer("/|$", folder)}
    return [
        file
        for file in archives
        for folder, _, name in [file.uri.rpartition("/")]
        if folder not in beside and f"{folder}/" + _ARCHIVE.sub(r"\1", name) not in above
    ]


def _some(files: Sequence[File]) -> str:
    """The first few names of some files, and how many more there are."""
    more = f" and {len(files) - _EXAMPLES:,} more" if len(files) > _EXAMPLES else ""
    return ", ".join(map(_name, files[:_EXAMPLES])) + more


def _name(file: File) -> str:
    return file.uri.rpartition("/")[2]
