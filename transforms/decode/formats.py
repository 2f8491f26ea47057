"""The formats that podlake knows, and how a file's name or content tells which it has."""

from __future__ import annotations

import re

from podlake.lake.log.identity import COPY, PACKED
from podlake.transforms.decode import chrome, kineto, xspace
from podlake.transforms.decode.format import Format

# Of one host's files, that of the earliest format counts. The first format also takes what no other claims.
FORMATS: tuple[Format, ...] = (
    xspace.XSPACE,
    chrome.TRACE_JSON,
    kineto.KINETO,
    xspace.RIEGELI,
)

_ENDINGS = "|".join(f"(?P<format{place}>{each.file_name})" for place, each in enumerate(FORMATS))
# The name of a dump. `._name` is the resource fork that macOS leaves beside a file.
DUMP = re.compile(rf"(?!\._)(?:(?P<host>.*?)\.)?(?:{_ENDINGS})(?:{PACKED})?", re.IGNORECASE | re.DOTALL)
# People name PyTorch's traces freely, so only its start tells whether such a file is one.
ANY_JSON = re.compile(rf"(?!\._).*\.json(?:{PACKED})?", re.IGNORECASE | re.DOTALL)
# The last suffix of every name that `DUMP` matches.
SUFFIXES = (*(each.file_name.rpartition(r"\.")[2] for each in FORMATS), *re.findall("[a-z]+", PACKED))
PERFETTO_COPY = re.compile(COPY, re.IGNORECASE)


def rank_by_name(uri: str) -> int:
    """The place in `FORMATS` of the format that a file's name stands for; 0 for a name that says nothing."""
    name = uri.rpartition("/")[2]
    if PERFETTO_COPY.fullmatch(name):
        return FORMATS.index(chrome.TRACE_JSON)
    if found := DUMP.fullmatch(name):
        return next(place for place in range(len(FORMATS)) if found[f"format{place}"])
    return FORMATS.index(kineto.KINETO) if ANY_JSON.fullmatch(name) else 0


def format_by_name(uri: str) -> Format:
    """The format that a file probably has. Its content has the last word."""
    return FORMATS[rank_by_name(uri)]


def format_by_content(head: bytes) -> Format:
    """The format of content that starts with these bytes."""
    return next(each for each in reversed(FORMATS) if each.sniff(head))


def is_packed(uri: str) -> bool:
    """Whether a file's name says that it is compressed."""
    return re.search(f"{PACKED}$", uri, re.IGNORECASE) is not None


def unpacked_name(uri: str) -> str:
    """A file's name without the suffix of its compression."""
    return re.sub(f"{PACKED}$", "", uri.rpartition("/")[2], flags=re.IGNORECASE)
