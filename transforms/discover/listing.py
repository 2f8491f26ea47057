"""Lists the sources once, for both their dumps and their runs' `labels.json`."""

from __future__ import annotations

import glob
import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from podlake.lake import Lake
from podlake.lake.errors import NotFoundError, StorageError
from podlake.lake.log.jobs import DEEPEST, NUMBER
from podlake.lake.storage.interface import File, Storage, matches
from podlake.lake.storage.locations import absolute, is_remote, storage_for
from podlake.transforms.decode.formats import ANY_JSON, DUMP, PERFETTO_COPY, SUFFIXES
from podlake.transforms.discover.checksums import with_checksums
from podlake.transforms.discover.dumps import Dump, identify, is_copy, preference, printable
from podlake.transforms.discover.hints import HINTED, HINTED_SUFFIXES, hints
from podlake.transforms.discover.json_files import Verdict, find_traces, may_be_trace

LABELS_FILE = "labels.json"

_log = logging.getLogger(__name__)
_PROFILE = re.compile(f"{DUMP.pattern}|{PERFETTO_COPY.pattern}", DUMP.flags)
_MAYBE_PROFILE = re.compile(f"{_PROFILE.pattern}|{ANY_JSON.pattern}", DUMP.flags)
_WANTED = re.compile(f"{_PROFILE.pattern}|(?-i:{re.escape(LABELS_FILE)})", DUMP.flags)
_LISTED = re.compile(f"{_WANTED.pattern}|{ANY_JSON.pattern}|{HINTED}", DUMP.flags)
_LISTED_SUFFIXES = sorted({*SUFFIXES, *HINTED_SUFFIXES, "json"})
_WILDCARD = re.compile(r"[*?\[]")


@dataclass(frozen=True)
class Listing:
    """The dumps that some sources hold, and the `labels.json` of each of their runs that has one."""

    dumps: list[Dump]
    label_files: dict[str, File]  # By the URI of the run's folder.
    hints: list[str] = field(default_factory=list)  # About files that were not taken, such as archives.
    verdicts: list[Verdict] = field(default_factory=list)  # On the JSON files that had to be opened.


def list_sources(sources: Iterable[str | os.PathLike[str]], lake: Lake | None = None) -> Listing:
    """The profiles in some files, folders, `gs://` prefixes or shell patterns, each once.

    The JSON files that `lake` knows are not opened.

    Raises:
        NotFoundError: A local source or a bucket does not exist.
    """
    dumps: list[Dump] = []
    label_files: dict[str, File] = {}
    labelled: set[str] = set()
    said: list[str] = []
    verdicts: list[Verdict] = []
    for source in map(absolute, sources):
        storage = storage_for(source)
        root, listed = _list(storage, source)
        files = [file for file in listed if file.uri == source or _has_wanted_name(file.uri)]
        others = sorted({*listed} - {*files}, key=lambda file: file.uri)
        traces, new = find_traces([file for file in others if may_be_trace(file.uri)], lake)
        verdicts += new
        profiles = [file for file in files if not _is_labels(file.uri)] + [file for file in others if file in traces]
        said += hints(source, profiles, [file for file in others if not may_be_trace(file.uri)])
        found = [identify(storage, root, file) for file in profiles]
        if not found:
            _log.warning("%s holds no profile", source)
        dumps += found
        label_files |= {_run_of(storage, file.uri): file for file in files if _is_labels(file.uri)}
        runs = _labelled_folders(found, [storage.canonical(root)])
        # A source can lie below its run's folder, and then its listing does not show the run's labels.
        unlisted = (run for run in runs - label_files.keys() if _root_for(source, f"{run}/{LABELS_FILE}") is None)
        label_files |= _look_for_labels(unlisted)
        labelled |= runs
    label_files = {run: file for run, file in label_files.items() if run in labelled}
    return _listing(dumps, label_files, said, verdicts, lake)


def _listing(
    dumps: list[Dump], label_files: dict[str, File], said: list[str], verdicts: list[Verdict], lake: Lake | None
) -> Listing:
    """The listing of some dumps of one file each."""
    summed = with_checksums([*(dump.files[0] for dump in dumps), *label_files.values()], lake)
    dumps = [replace(dump, files=(summed[dump.files[0]],)) if dump.files[0].lacks_checksum else dump for dump in dumps]
    return Listing(_one_per_profile(dumps), {run: summed[file] for run, file in label_files.items()}, said, verdicts)


def _labelled_folders(dumps: Iterable[Dump], roots: Iterable[str]) -> set[str]:
    """The folders whose `labels.json` can label some dumps: their own, and those that may hold a job of several.

    Above the `roots` of the sources, only the parent of a folder with a number in its name is taken to.
    """
    inside = tuple(f"{root}/" for root in roots)
    folders = {dump.run_uri for dump in dumps}
    level = {dump.run_uri for dump in dumps if dump.run_uri == dump.folder_uri and may_be_trace(dump.files[0].uri)}
    for _ in range(DEEPEST):
        parts = (uri.rpartition("/") for uri in level)
        level = {parent for parent, _, name in parts if f"{parent}/".startswith(inside) or NUMBER.search(name)}
        level = {uri for uri in level if uri and not uri.endswith("/")}
        folders |= level
    return folders


def is_wanted(uri: str, sources: Iterable[str]) -> bool:
    """Whether `list_sources` would take notice of this file."""
    has_name = _has_wanted_name(uri) or may_be_trace(uri)
    return any(uri == source or (has_name and _root_for(source, uri)) for source in sources)


def _has_wanted_name(uri: str) -> bool:
    return _WANTED.fullmatch(uri.rpartition("/")[2]) is not None


def list_around(uris: Iterable[str], sources: list[str], lake: Lake | None = None) -> Listing:
    """The part of `list_sources` that some wanted files belong to, as it is now, whatever became of them."""
    runs = set()
    folders = defaultdict(list)
    for uri in set(uris):
        if _is_labels(uri):
            runs.add(uri.rpartition("/")[0])
        else:
            root = next(root for source in sources if (root := _root_for(source, uri)))
            folders[root, uri.rpartition("/")[0]].append(uri)
    dumps = [dump for (root, _), together in folders.items() for dump in _with_siblings(root, together)]
    unsure = {dump.files[0] for dump in dumps if not dump.named and not _has_wanted_name(dump.files[0].uri)}
    traces, verdicts = find_traces(list(unsure), lake)
    dumps = [dump for dump in dumps if dump.files[0] in traces or dump.files[0] not in unsure]
    runs |= _labelled_folders(dumps, (root for root, _ in folders))
    return _listing(dumps, _look_for_labels(runs), [], verdicts, lake)


def _with_siblings(root: str, uris: list[str]) -> Iterator[Dump]:
    """A dump for each file that now belongs to the same profiles as some files of one folder.

    Another file of the same host, such as an xplane beside trace JSON, may be the one that counts.
    """
    storage = storage_for(root)
    wanted = {identify(storage, root, File(uri, 0, 0, "")).profile_id for uri in uris}
    folder, _, name = os.path.commonprefix(uris).rpartition("/")  # noqa: RUF071 (a listing takes any prefix)
    if root in uris:  # It is a source itself, so its name can be any.
        yield from (identify(storage, root, file) for file in filter(None, [storage.stat(root)]))
    # A copy does not say whose it is, so the whole folder matters.
    has_copy = any(map(is_copy, uris))
    start = "" if has_copy else name.partition(".")[0]
    for file in storage.glob(glob.escape(f"{folder}/{start}") + "*", _MAYBE_PROFILE):
        dump = identify(storage, root, file)
        if _is_labels(file.uri):
            continue
        if dump.profile_id in wanted or (has_copy and file.uri.rpartition("/")[0] == folder):
            yield dump


def _list(storage: Storage, source: str) -> tuple[str, list[File]]:
    """The folder that runs are named from, and the files. A name is a pattern only if nothing bears it."""
    if file := storage.stat(source):
        return source, [file]
    files = list(storage.walk(source, _LISTED, _LISTED_SUFFIXES))
    if files or os.path.isdir(source):
        return source, files
    if _WILDCARD.search(source):
        return _before_wildcard(source), list(storage.glob(source, _LISTED, _LISTED_SUFFIXES))
    if not is_remote(source):
        raise NotFoundError(f"{source}: no such file or folder")
    return source, []


def _root_for(source: str, uri: str) -> str | None:
    """The folder that runs are named from, if a listing of the source would show the file."""
    if f"{uri}/".startswith(f"{source}/"):
        return source
    return _before_wildcard(source) if _WILDCARD.search(source) and matches(uri, source) else None


def _before_wildcard(pattern: str) -> str:
    """The folder above a pattern's first wildcard."""
    return _WILDCARD.split(pattern)[0].rpartition("/")[0]


def _is_labels(uri: str) -> bool:
    return uri.endswith(f"/{LABELS_FILE}")


def _run_of(storage: Storage, uri: str) -> str:
    """The URI of the run that a `labels.json` belongs to."""
    return printable(storage.canonical(uri.rpartition("/")[0] or "/"))


def _look_for_labels(runs: Iterable[str]) -> dict[str, File]:
    """The `labels.json` of each run that has one, by the run's URI. A failure of storage is only logged."""
    found = {}
    for run in runs:
        try:
            if file := storage_for(run).stat(f"{run}/{LABELS_FILE}"):
                found[run] = file
        except StorageError as error:
            _log.warning("labels skipped: %s", error)
    return found


def _one_per_profile(found: Iterable[Dump]) -> list[Dump]:
    """The dumps, with those of one profile joined and their files in order of preference.

    JAX's copy for Perfetto joins the host of its folder if there is just one, to be tried last.
    """
    dumps: dict[str, Dump] = {}
    for dump in found:
        dumps[dump.profile_id] = _joined(known, dump) if (known := dumps.get(dump.profile_id)) else dump
    hosts: dict[str, list[str]] = defaultdict(list)
    copies: list[str] = []
    for profile_id, dump in dumps.items():
        (copies if dump.is_copy else hosts[dump.folder_uri]).append(profile_id)
    for copy in copies:
        if len(beside := hosts[dumps[copy].folder_uri]) == 1:
            dumps[beside[0]] = _joined(dumps[beside[0]], dumps.pop(copy))
    return list(dumps.values())


def _joined(dump: Dump, other: Dump) -> Dump:
    """A dump with the files of another added."""
    files = tuple(sorted({*dump.files, *other.files}, key=preference))
    generation = max(dump.generation, other.generation)
    return replace(dump, files=files, generation=generation, named=dump.named | other.named)
