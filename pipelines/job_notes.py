"""What a job that lists by itself keeps in the lake: its lease, and the counts of its listing for whoever waits."""

from __future__ import annotations

import json
import logging
from dataclasses import asdict

from podlake.lake import Lake
from podlake.lake.log import leases
from podlake.pipelines.request import Request
from podlake.pipelines.summary import ListingCounts
from podlake.transforms import Dump
from podlake.transforms.discover.labels import note_listing

_log = logging.getLogger(__name__)


def begin(request: Request, ingest_id: str) -> list[Dump]:
    """List the sources, label their runs, note the counts and take the lease. Gives the dumps to read."""
    lake = request.lake.create()
    listing, changes = request.plan()
    counts = ListingCounts.of(changes, [*listing.hints, *note_listing(lake, listing, request.labels)])
    for warning in counts.warnings:
        _log.warning("%s", warning)
    with lake.storage.create(_counts_uri(lake, ingest_id), replace=True) as file:
        file.write(json.dumps(asdict(counts)).encode())
    leases.take(lake, leases.lease_uri(lake, "dataflow", ingest_id))
    return changes.new


def end(lake: Lake, ingest_id: str) -> None:
    """Release a job's lease."""
    leases.release(lake, leases.lease_uri(lake, "dataflow", ingest_id))


def listing_counts(lake: Lake, ingest_id: str) -> ListingCounts:
    """The counts that a job noted when it began."""
    return ListingCounts(**json.loads(lake.storage.read(_counts_uri(lake, ingest_id))))


def _counts_uri(lake: Lake, ingest_id: str) -> str:
    return lake.path(f"jobs/listing-{ingest_id}.json")
