"""Errors whose message is all that a user needs."""

import difflib
from collections.abc import Iterable, Sequence

_NAMES_LISTED = 5


class PodlakeError(Exception):
    """A mistake or an obstacle that one line explains."""


class StorageError(PodlakeError):
    """Storage failed in a way that may pass."""


class NotFoundError(StorageError):
    """The file, or the generation of it that was asked for, is not there."""


class DeniedError(StorageError):
    """Storage refused access."""


class ContentError(PodlakeError):
    """A file's bytes are not what was written. The message is only the cause; `damaged` adds the rest."""


def damaged(uri: str, cause: object, runs: Sequence[str] = ()) -> PodlakeError:
    """The error for a file of the lake that is lost or changed, with the runs that need it and the remedy."""
    needed = f"; it holds rows of the run{'s' * (len(runs) > 1)} {some_of(runs)}" if runs else ""
    return PodlakeError(f"{uri}: damaged ({cause}){needed}; restore it from a copy, or run `podlake verify --repair`")


def no_lake(uri: str) -> NotFoundError:
    """The error for a location that holds no lake."""
    return NotFoundError(f"no lake at {uri}; check --lake, or make one with `podlake ingest SOURCE`")


def some_of(names: Sequence[str]) -> str:
    """The first few names, and how many more there are."""
    more = len(names) - _NAMES_LISTED
    return ", ".join(names[:_NAMES_LISTED]) + (f" and {more:,} more" if more > 0 else "")


def unknown(what: str, name: str, known: Iterable[str]) -> PodlakeError:
    """The error for a mistyped name, with the nearest known ones."""
    names = sorted(known)
    near = difflib.get_close_matches(name, names, n=1) or [n for n in names if name.lower() in n.lower()][:3]
    if near:
        hint = f"did you mean {' or '.join(map(repr, near))}?"
    elif names:
        hint = f"there are {some_of(names)}"
    else:
        hint = "there are none"
    return PodlakeError(f"no {what} named {name!r}; {hint}")
