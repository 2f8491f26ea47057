"""The three Beam graphs of an ingest. Every step has a fixed label, so that a running job can be updated."""

from __future__ import annotations

from datetime import timedelta
from typing import Any

import apache_beam as beam

from podlake.pipelines import job_notes
from podlake.pipelines.request import Request
from podlake.transforms import Dump, FindNotifiedDumps, WriteLake
from podlake.transforms.tools import TOOLS


def batch(pipeline: Any, request: Request, dumps: list[Dump], ingest_id: str, *, isolate: bool, is_local: bool) -> None:
    """Add the steps that ingest dumps which this process has listed."""
    (
        pipeline
        | "Dumps" >> beam.Create(dumps, reshuffle=not is_local)
        | "WriteLake" >> _write_lake(request, isolate=isolate, threaded=is_local, ingest_id=ingest_id)
    )


def dataflow(pipeline: Any, request: Request, ingest_id: str) -> None:
    """Add the steps of a job that lists the sources and holds its lease by itself, so that nothing waits for it."""
    (
        pipeline
        | "Start" >> beam.Create([None])
        | "List" >> beam.FlatMap(lambda _: job_notes.begin(request, ingest_id))
        | "Spread" >> beam.Reshuffle()
        | "WriteLake" >> _write_lake(request, isolate=True, ingest_id=ingest_id)
        | "Release" >> beam.Map(lambda _: job_notes.end(request.lake, ingest_id))
    )


def stream(pipeline: Any, request: Request, subscription: str, every: timedelta) -> None:
    """Add the steps that ingest each dump as a bucket announces it, and commit in windows of `every`."""
    (
        pipeline
        | "ReadFromPubSub" >> beam.io.ReadFromPubSub(subscription=subscription, with_attributes=True)
        | "FindNotifiedDumps" >> FindNotifiedDumps(request.sources, request.lake.uri, labels=request.labels)
        | "WriteLake" >> _write_lake(request, isolate=True, commit_every=every)
    )


def _write_lake(request: Request, **settings: Any) -> WriteLake:
    tools = TOOLS if request.tools is None else request.tools
    return WriteLake(request.lake.uri, tools, loader_patterns=request.loader_patterns, **settings)
