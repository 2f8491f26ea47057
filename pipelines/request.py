"""What an ingest is asked to do, and the plan that a listing makes of it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from podlake.lake import Lake
from podlake.lake.storage.locations import Location, absolute_all
from podlake.transforms.decode.formats import FORMATS
from podlake.transforms.discover.changes import DumpChanges, IngestedProfiles, checked_patterns
from podlake.transforms.discover.listing import Listing, list_sources
from podlake.transforms.write.migration import migrate_if_old

if TYPE_CHECKING:
    from podlake.transforms.tools import Tool


_READABLE = " or ".join(each.example for each in FORMATS if not each.refusal)
NO_DUMPS = f"found no {_READABLE}; TensorFlow and JAX write theirs below LOGDIR/plugins/profile/"


@dataclass(frozen=True)
class Request:
    """The arguments of an ingest, as `pipelines.ingest` describes them. `tools` is None for podlake's own."""

    sources: list[str]
    lake: Lake
    labels: dict[str, str]
    tools: Sequence[Tool] | None
    loader_patterns: tuple[str, ...]
    recompute: bool
    beam_args: list[str]

    @classmethod
    def of(
        cls,
        sources: Location | Iterable[Location],
        lake: Location | None,
        labels: Mapping[str, str] | None = None,
        tools: Sequence[Tool] | None = None,
        loader_patterns: Iterable[str] = (),
        recompute: bool = False,
        beam_args: Sequence[str] = (),
    ) -> Request:
        """A request from a caller's arguments, with the locations made absolute and the patterns checked."""
        patterns = checked_patterns(loader_patterns)
        return cls(
            absolute_all(sources), Lake.at(lake), dict(labels or {}), tools, patterns, recompute, list(beam_args)
        )

    def plan(self) -> tuple[Listing, DumpChanges]:
        """List the sources, and decide which dumps to read. None is read yet. An old lake is migrated first."""
        migrate_if_old(self.lake)
        ingested = IngestedProfiles(self.lake)
        listing = list_sources(self.sources, self.lake)
        versions = None if self.tools is None else {tool.name: tool.version for tool in self.tools}
        return listing, ingested.changes(listing.dumps, self.recompute, self.loader_patterns, versions)
