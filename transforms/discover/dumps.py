"""Tells profiler dumps by their names, and gives each its identity."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace

from podlake.lake.log.identity import UNNAMED, digest
from podlake.lake.storage.interface import File, Storage
from podlake.transforms.decode.formats import DUMP, PERFETTO_COPY, rank_by_name, unpacked_name

_BELOW_RUN = "/plugins/profile/"
# Letters only, so that the last part of an address or a numbered shard stays in the name.
_SUFFIX = re.compile(r"(?<=.)\.[a-z]+$", re.IGNORECASE)
_STAMP = re.compile(r"(?<=.)(\.\d{10,19})\.pt\.trace\.json$", re.IGNORECASE)


@dataclass(frozen=True)
class Dump:
    """One host's profile, as one or more files of which the first usable one counts.

    Attributes:
        named: The URIs of those files that were themselves given as sources.
        stamp: The time in the name of a PyTorch trace, with its dot, which tells it from its worker's others.
    """

    run_uri: str
    run_name: str
    folder_uri: str
    folder: str
    host: str
    files: tuple[File, ...]
    generation: int
    named: frozenset[str] = field(default=frozenset(), kw_only=True, compare=False)
    stamp: str = field(default="", kw_only=True)

    @property
    def run_id(self) -> str:
        """A hash of its run folder's URI. That is the run's id, unless readers join the folder with others."""
        return digest(self.run_uri)

    @property
    def profile_id(self) -> str:
        """The profile's id: a hash of its folder's URI, its host and any `stamp`."""
        return digest(f"{self.folder_uri}/{self.host}{self.stamp}")

    @property
    def likely_file(self) -> File:
        """The file that will probably count, as far as a listing can tell."""
        return next((file for file in self.files if file.size), self.files[0])

    @property
    def size(self) -> int:
        """The bytes in the file that will probably count."""
        return self.likely_file.size

    @property
    def is_copy(self) -> bool:
        """Whether this is only JAX's copy of some host's profile, as a host of its own."""
        return is_copy(self.files[0].uri)

    def fingerprint(self, tried: int) -> str:
        """The joined fingerprints of the first `tried` files, which are those that had to be read.

        A file that comes after a usable one can change unnoticed.
        """
        return " ".join(file.fingerprint for file in self.files[:tried])


def printable(name: str) -> str:
    """A file's name as valid text, with any bytes that are not UTF-8 escaped."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def identify(storage: Storage, root: str, file: File) -> Dump:
    """The dump of one file, with the run, folder and host that its path gives. Runs are named from `root`."""
    reached, _, name = file.uri.rpartition("/")
    folder_uri = storage.canonical(reached or "/")
    run_uri, folder = _run_and_folder(folder_uri)
    run = _run_and_folder(reached)[0]
    run_name = run.removeprefix(f"{root}/") if run.startswith(f"{root}/") else _last_part(run) or "/"
    stamp = found[1] if (found := _STAMP.search(unpacked_name(name))) else ""
    return Dump(
        run_uri=printable(run_uri),
        run_name=printable(run_name),
        folder_uri=printable(folder_uri),
        folder=printable(folder),
        host=printable(_host(name).removesuffix(stamp)),
        stamp=stamp,
        files=(replace(file, uri=f"{folder_uri}/{name}"),),
        generation=file.generation,
        named=frozenset([f"{folder_uri}/{name}"] if file.uri == root else []),
    )


def _host(name: str) -> str:
    """The host in a file's name: what is before the ending of a dump, or else before one suffix of any kind."""
    stem = _SUFFIX.sub("", unpacked_name(name))
    found = DUMP.fullmatch(name) or DUMP.fullmatch(stem)
    return (found["host"] if found else stem) or UNNAMED


def is_copy(uri: str) -> bool:
    """Whether a file bears the name of JAX's copy of a profile for Perfetto."""
    return PERFETTO_COPY.fullmatch(_last_part(uri)) is not None


def _run_and_folder(folder: str) -> tuple[str, str]:
    """The run's folder, and this folder's name within the run."""
    run, found, below = f"{folder}/".rpartition(_BELOW_RUN)
    return (run or "/", below.rstrip("/") or "profile") if found else (folder, _last_part(folder))


def preference(file: File) -> tuple[bool, int, int, str]:
    """Sorts one host's files, the one to try first in front: originals, then by format, and then the newest."""
    return is_copy(file.uri), rank_by_name(file.uri), -file.generation, file.uri


def _last_part(uri: str) -> str:
    return uri.rpartition("/")[2]
