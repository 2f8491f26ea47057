"""The ways to run an ingest. Beam and the kernels load only when there is something to read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from podlake.lake import PodlakeError
from podlake.lake.storage.locations import Location
from podlake.pipelines.batch import run_batch
from podlake.pipelines.polling import poll
from podlake.pipelines.request import NO_DUMPS, Request
from podlake.pipelines.summary import Summary

if TYPE_CHECKING:
    from podlake.transforms.tools import Tool

EVERY = timedelta(seconds=30)


def ingest(
    sources: Location | Iterable[Location],
    lake: Location | None = None,
    *,
    labels: Mapping[str, str] | None = None,
    tools: Sequence[Tool] | None = None,
    loader_patterns: Iterable[str] = (),
    recompute: bool = False,
    beam_args: Sequence[str] = (),
) -> Summary:
    """Read what is new in the sources into a lake, and wait until it is committed.

    Args:
        sources: Files, folders, shell patterns or `gs://` prefixes.
        lake: A folder or `gs://` prefix; by default `$PODLAKE_LAKE`, then `./lake`.
        labels: Given to every run in the sources, changed or not, over those of its `labels.json`.
        tools: By default `podlake.transforms.tools.TOOLS`.
        loader_patterns: A host event whose name holds one of these RE2 patterns counts as a wait for input.
        recompute: Also read what lacks one of the tools or its latest version, was analysed with other
            `loader_patterns`, or killed its reader. The tables of tools that are not given are kept.
        beam_args: Beam's own flags. Without `--runner`, the job runs in this process on every core.

    Raises:
        PodlakeError: A source is missing, the sources hold no dump, or the lake cannot be written.
    """
    request = Request.of(sources, lake, labels, tools, loader_patterns, recompute, beam_args)
    if beam_args:
        from podlake.pipelines import dataflow

        if dataflow.is_chosen(beam_args):
            return dataflow.run(request)
    listing, changes = request.plan()
    if not listing.dumps:
        raise PodlakeError("; ".join([NO_DUMPS, *listing.hints]))
    return run_batch(request, listing, changes)


def watch(
    sources: Location | Iterable[Location],
    lake: Location | None = None,
    *,
    every: timedelta = EVERY,
    labels: Mapping[str, str] | None = None,
    tools: Sequence[Tool] | None = None,
    loader_patterns: Iterable[str] = (),
    recompute: bool = False,
    beam_args: Sequence[str] = (),
) -> Iterator[Summary]:
    """Ingest again and again, with a pause of `every`, and give each round's summary. The rest is as for `ingest`.

    A local file is left until it has stopped changing. After the first round, a failure of storage is only logged.
    The lake is compacted whenever it needs that.
    """
    if beam_args:
        from podlake.pipelines import dataflow

        if dataflow.is_chosen(beam_args):
            raise PodlakeError("on Dataflow, use --subscription and not --watch, which would start a job each time")
    return poll(Request.of(sources, lake, labels, tools, loader_patterns, recompute, beam_args), every)


def submit(
    sources: Location | Iterable[Location],
    lake: Location | None = None,
    *,
    subscription: str | None = None,
    every: timedelta = EVERY,
    labels: Mapping[str, str] | None = None,
    tools: Sequence[Tool] | None = None,
    loader_patterns: Iterable[str] = (),
    recompute: bool = False,
    beam_args: Sequence[str],
) -> Any:
    """Start a job on Dataflow without waiting for it, and give Beam's `PipelineResult`.

    With the Pub/Sub `subscription` of the bucket's notifications, the job streams: it reads each dump as it lands,
    and commits in windows of `every`. The rest is as for `ingest`.
    """
    from podlake.pipelines import dataflow

    request = Request.of(sources, lake, labels, tools, loader_patterns, recompute, beam_args)
    return dataflow.start(request)[0] if subscription is None else dataflow.stream(request, subscription, every)
