"""From a dump in storage to its profile."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, BinaryIO, cast

from podlake.lake.errors import DeniedError, PodlakeError
from podlake.lake.storage.interface import File
from podlake.lake.storage.locations import storage_for
from podlake.lake.storage.ranges import RangeFile
from podlake.schemas.own_trace import is_own_trace
from podlake.transforms.decode import Space
from podlake.transforms.decode.content import Content
from podlake.transforms.decode.dump import HEAD_BYTES, decode_ranks
from podlake.transforms.decode.formats import format_by_name, is_packed
from podlake.transforms.decode.limits import check_size
from podlake.transforms.decode.problems import Problem, RejectedError, internal_error
from podlake.transforms.discover.dumps import Dump, printable
from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.profile import profile_of
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric.threads import run_all

_STREAMED_BYTES = 2**26
_HASH_DIGITS = 32
_EXPORT = Problem("error", "not_a_profile", "`podlake trace` wrote the file")


@dataclass(frozen=True)
class Reading:
    """A dump's profile, or None and the reason. `tried` files were read, and `file` is the one that counts.

    A trace that was merged from those of several ranks gives a reading for each, with the rank's label as `part`.
    """

    dump: Dump
    file: File
    tried: int
    profile: Profile | None
    problems: list[Problem]
    content_hash: str | None = None
    part: str | None = None

    @property
    def is_export(self) -> bool:
        """Whether the file is a trace that podlake itself wrote."""
        return self.profile is None and self.problems == [_EXPORT]


def read_dump(dump: Dump, loader_patterns: Sequence[str] = ()) -> list[Reading]:
    """Decode and normalise the first usable file of a dump: one reading, or one for each rank of a merged trace.

    If no file is usable, the reading has no profile.

    Raises:
        StorageError: Storage failed, which says nothing about the file.
    """
    rejections = []
    for tried, file in enumerate(dump.files, 1):
        try:
            profiles, content_hash = _read(file, loader_patterns)
        except RejectedError as error:
            rejections.append(error.problem)
        except PodlakeError:
            raise
        except Exception as error:
            rejections.append(internal_error("reading the file", error))
        else:
            passed = list(map(_passed_over, dump.files, rejections))
            return [
                Reading(dump, file, tried, each, [*passed, *each.problems], _hash_of(part, content_hash), part or None)
                for part, each in profiles.items()
            ]
    return [Reading(dump, dump.files[0], len(dump.files), None, rejections[:1])]


def _hash_of(part: str, content_hash: str) -> str:
    """The hash of one rank's part of a file, given that of the whole."""
    return hashlib.sha256(f"{content_hash}{part}".encode()).hexdigest()[:_HASH_DIGITS] if part else content_hash


def _passed_over(file: File, problem: Problem) -> Problem:
    """The warning that a file was rejected, and another of its host read instead."""
    name = printable(file.uri.rpartition("/")[2])
    return Problem("warning", problem.code, f"{name} was passed over for another file of its host: {problem.message}")


def _read(file: File, loader_patterns: Sequence[str]) -> tuple[dict[str, Profile], str]:
    """A file's profiles by the labels of their ranks, and the hash of its content."""
    spaces, content_hash = _decode(file)
    # Each decoded file is let go of as soon as it has its timeline, to free its memory.
    return {part: profile_of(Timeline(spaces.pop(part)), loader_patterns) for part in list(spaces)}, content_hash


def _decode(file: File) -> tuple[dict[str, Space], str]:
    """Fetch, decode and hash a file. A large one is read a range at a time if its format allows."""
    form, storage = format_by_name(file.uri), storage_for(file.uri)
    if form.refusal:
        raise RejectedError("unsupported_format", form.refusal)
    check_size(file.size)
    try:
        if file.size > _STREAMED_BYTES and form.is_streamed and not is_packed(file.uri):
            ranges = RangeFile(
                file.size, lambda start, stop: storage.read_range(file.uri, start, stop, file.generation)
            )
            content = Content(cast(BinaryIO, ranges))
        else:
            content = Content(storage.read(file.uri, file.generation))
        if is_own_trace(content.head(HEAD_BYTES)):
            raise RejectedError(_EXPORT.code, _EXPORT.message)
        tasks: list[Callable[[], Any]] = [partial(decode_ranks, content), content.digest]
        spaces, digest = run_all(tasks, is_large=content.is_held and file.size > _STREAMED_BYTES)
        return spaces, digest[:_HASH_DIGITS]
    except DeniedError as error:
        raise RejectedError("unreadable", "reading the file is not permitted; grant access to it") from error
