"""Decides which dumps a lake has yet to read."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from podlake.lake import Lake, PodlakeError
from podlake.lake.log import catalog, identity
from podlake.lake.upkeep.repair import without_missing_files
from podlake.schemas import log
from podlake.schemas.tools import ANALYSIS_VERSION, BUILT_IN, MISSING, read_versions
from podlake.transforms.decode.formats import rank_by_name, unpacked_name
from podlake.transforms.decode.problems import CRASHES
from podlake.transforms.discover import named
from podlake.transforms.discover.dumps import Dump, printable

_COMPARED = [
    *("profile_id", "generation", "analysis_version", "tool_versions", "loader_patterns", "fingerprint", "uri"),
    *("status", "retry", "crashed", "version_id", "batch_id", "own_tables", "batch_tables", "lost_tables"),
    *("bad_code", "bad_fingerprint", "part_of", "is_export", "expired_from"),
]


@dataclass(frozen=True)
class Reread(Dump):
    """A dump of which the lake holds a version already.

    Attributes:
        previous: That version's record.
        is_unchanged: The file is the same, so that version's rows are still right, if not of the latest analysis.
    """

    previous: Mapping[str, Any] = field(compare=False)
    is_unchanged: bool


@dataclass(frozen=True)
class DumpChanges:
    """The dumps that must be read, and counts of those that need not be."""

    new: list[Dump]  # Largest first, so that workers finish together.
    unchanged: Counter[str]  # By status.
    removed: int  # Dumps of runs that were removed from the lake, or of captures that have expired.
    outdated: int  # Unchanged dumps that lack one of the tools, or its latest version.
    notes: list[named.Note] = field(default_factory=list)
    kept: int = 0  # Of the unchanged dumps that count as rejected, those whose earlier rows the lake keeps.


class IngestedProfiles:
    """The profiles that a lake has read. Make it before listing the sources, so that the listing is the newer."""

    def __init__(self, lake: Lake | None) -> None:
        self._lake, self._records = lake, log.PROFILES.schema.empty_table()
        self._removals: list[dict[str, Any]] = []
        if lake and lake.exists():
            self._records = lake.records(log.PROFILES)
            removals = catalog.live_removals(lake.records(log.REMOVALS))
            self._removals = removals.filter(removals["removed"]).to_pylist()

    def _not_removed(self, dumps: Sequence[Dump]) -> list[Dump]:
        """The dumps that are neither in a removed run's folders nor in new ones of that run."""
        removed = {row["run_id"] for row in self._removals}
        if patterns := {row["later_folders"] for row in self._removals} - {None}:
            is_later, held = re.compile("|".join(patterns)).fullmatch, set(self._records["run_id"].unique().to_pylist())
            removed |= {dump.run_id for dump in dumps if is_later(dump.run_uri)} - held
        return [dump for dump in dumps if dump.run_id not in removed]

    def changes(
        self,
        dumps: Sequence[Dump],
        recompute: bool = False,
        loader_patterns: Sequence[str] = (),
        tool_versions: Mapping[str, int] | None = None,
    ) -> DumpChanges:
        """Which of some dumps must be read.

        With `recompute`, those include any that has lost a file in the lake, or whose analysis could differ now, given
        these patterns and these versions of tools. By default, the tools are podlake's own.
        """
        if tool_versions is None:
            tool_versions = {name: output.version for name, output in BUILT_IN.items()}
        run_ids = pa.array(list({dump.run_id for dump in dumps}), pa.string())
        records = self._records.filter(pc.is_in(self._records["run_id"], run_ids))
        held = _Held(without_missing_files(self._lake, records) if recompute and self._lake else records)
        names = catalog.first_names(records)
        kept = self._not_removed(dumps)
        with_originals = set(identity.folders_with_originals(records).to_pylist())
        new, outdated, still_bad, expired = [], 0, 0, 0
        notes: list[named.Note] = []
        unchanged: Counter[str] = Counter()
        for dump in sorted(kept, key=lambda dump: dump.is_copy):
            folder = f"{dump.run_id}/{dump.folder}"
            if dump.is_copy and folder in with_originals:
                notes += named.copy_notes(dump)
                unchanged.update(["ok"] if dump.named else [])
                continue
            known = held.record_of(dump)
            if known and known["expired_from"] is not None:
                if _has_fingerprint(dump, known["fingerprint"]) or _is_still_bad(known, dump):
                    expired += 1
                    continue
                known = None  # Nothing of that version is left to keep.
            readable = known["uri"] if known and known["status"] != "rejected" else None
            if known and known["bad_code"]:
                could_differ = known["bad_code"] in CRASHES or known["analysis_version"] < ANALYSIS_VERSION
                if _is_still_bad(known, dump) and not (recompute and could_differ):
                    unchanged["rejected"] += 1
                    still_bad += 1
                    continue
            elif known and known["profile_id"] == dump.profile_id:
                lacks_tools = _lacks_tools(known, tool_versions)
                is_outdated = recompute and (lacks_tools or _could_differ(known, loader_patterns))
                if not known["lost_tables"] and _is_current(known, dump, is_outdated):
                    unchanged.update([] if known["is_export"] else [known["status"]])
                    outdated += lacks_tools
                    notes += named.notes(dump, readable, is_read=False)
                    continue
            notes += named.notes(dump, readable, is_read=True)
            with_originals.update([folder] if dump.size else [])
            # Whatever the clocks say, what is seen now must replace what was seen before.
            dump = replace(dump, generation=max(dump.generation, held.last_generation(dump) + 1))
            if known:
                is_unchanged = bool(readable) and _is_current(known, dump, False)
                dump = Reread(**vars(dump), previous=known, is_unchanged=is_unchanged)
            new.append(replace(dump, run_name=names[dump.run_id][0]) if dump.run_id in names else dump)
        new.sort(key=lambda dump: -dump.size)
        return DumpChanges(new, unchanged, len(dumps) - len(kept) + expired, outdated, notes, still_bad)


class _Held:
    """Looks up what a lake holds of a dump: by its profile, or by its files, which may have been another host's."""

    def __init__(self, records: pa.Table) -> None:
        live = catalog.live(records).select(_COMPARED)
        firsts = live.filter(pc.is_null(live["part_of"]))
        rows = firsts.to_pylist()
        self._live = dict(zip(identity.file_keys(firsts["uri"]).to_pylist(), rows, strict=True))
        self._live |= {row["profile_id"]: row for row in rows}
        # A merged file is read again for what any of its ranks has lost.
        further = live.filter(pc.and_(pc.is_valid(live["part_of"]), pc.is_valid(live["lost_tables"]))).to_pylist()
        lost = {row["part_of"]: row["lost_tables"] for row in further}
        for row in rows if lost else ():
            row["lost_tables"] = row["lost_tables"] or lost.get(row["version_id"])
        ordered = records.select(["profile_id", "uri", "generation"]).sort_by("generation")
        self._generations: dict[str, int] = {}
        for keys in (ordered["profile_id"], identity.file_keys(ordered["uri"])):
            self._generations.update(zip(keys.to_pylist(), ordered["generation"].to_pylist(), strict=True))

    def record_of(self, dump: Dump) -> Mapping[str, Any] | None:
        """The live record of a dump's profile, or else that of one of its files."""
        return next((self._live[key] for key in self._keys(dump) if key in self._live), None)

    def last_generation(self, dump: Dump) -> int:
        """The greatest generation that any record of a dump's profile or files has; -1 without one."""
        return max(self._generations.get(key, -1) for key in self._keys(dump))

    @staticmethod
    def _keys(dump: Dump) -> Iterator[str]:
        yield dump.profile_id
        yield from (f"{dump.folder_uri}/{printable(unpacked_name(file.uri))}" for file in dump.files)


def checked_patterns(loader_patterns: Iterable[str]) -> tuple[str, ...]:
    """Some `--loader` patterns, sorted and without repeats as the log keeps them. Raises if one is not valid."""
    patterns = tuple(sorted({loader_patterns} if isinstance(loader_patterns, str) else set(loader_patterns)))
    for pattern in patterns:
        if not pattern:
            raise PodlakeError("a loader pattern is empty, so every event would count as a wait for input")
        try:
            for form in (pattern, f"(?:{pattern})"):  # The second is how patterns are joined.
                pc.match_substring_regex(pa.array([""]), form)
        except (pa.ArrowInvalid, UnicodeError) as error:
            cause = str(error).removeprefix("Invalid regular expression: ")
            raise PodlakeError(f"the loader pattern '{pattern}' is not valid RE2: {cause}") from error
    return patterns


def _lacks_tools(known: Mapping[str, Any], wanted: Mapping[str, int]) -> bool:
    """Whether a readable profile lacks a wanted version of a tool. What a newer podlake wrote lacks nothing."""
    if known["status"] == "rejected" or known["analysis_version"] > ANALYSIS_VERSION:
        return False
    held = read_versions(known["tool_versions"])
    is_older = known["analysis_version"] < ANALYSIS_VERSION
    return is_older or any(held.get(name, MISSING) < version for name, version in wanted.items())


def _could_differ(known: Mapping[str, Any], loader_patterns: Sequence[str]) -> bool:
    """Whether the same tools could give another result: with other patterns, or where the reader crashed."""
    if known["analysis_version"] > ANALYSIS_VERSION:
        return False
    if known["status"] == "rejected":
        return bool(known["crashed"])
    return set(known["loader_patterns"]) != set(loader_patterns)


def _is_current(known: Mapping[str, Any], dump: Dump, is_outdated: bool) -> bool:
    """Whether a record still stands for a dump, so that the dump need not be read."""
    if known["retry"]:
        return False
    if known["status"] == "rejected":
        same = known["fingerprint"] == dump.fingerprint(len(dump.files))
        return bool(same and known["analysis_version"] >= ANALYSIS_VERSION and not is_outdated)
    return _has_lost_its_file(known, dump) or (not is_outdated and _has_fingerprint(dump, known["fingerprint"]))


def _is_still_bad(known: Mapping[str, Any], dump: Dump) -> bool:
    """Whether a dump has nothing new for a record that names a bad source."""
    return _has_lost_its_file(known, dump) or _has_fingerprint(dump, known["bad_fingerprint"])


def _has_lost_its_file(known: Mapping[str, Any], dump: Dump) -> bool:
    """Whether a record is of a better file than any that its dump has now. What was read of that file stays."""
    return rank_by_name(known["uri"]) < rank_by_name(dump.files[0].uri)


def _has_fingerprint(dump: Dump, fingerprint: str | None) -> bool:
    return any(fingerprint == dump.fingerprint(tried + 1) for tried in range(len(dump.files)))
