"""An ingest whose listing and lease are this process's: on this machine, on Dask, or on a runner like them."""

from __future__ import annotations

import logging

from podlake.lake.layout import new_id
from podlake.lake.log import answers, leases
from podlake.pipelines.request import Request
from podlake.pipelines.summary import ListingCounts, Summary, summarise
from podlake.pipelines.upkeep import catch_up
from podlake.transforms.discover.changes import DumpChanges
from podlake.transforms.discover.labels import note_listing
from podlake.transforms.discover.listing import Listing

_log = logging.getLogger(__name__)


def run_batch(request: Request, listing: Listing, changes: DumpChanges, *, isolate: bool = False) -> Summary:
    """Label a plan's runs, read its new dumps into the lake, and say what was done."""
    lake, ingest_id = request.lake.create(), f"{new_id():016x}"
    warnings = [*listing.hints, *note_listing(lake, listing, request.labels)]
    if changes.new or any(answers.pending(lake)):
        # An ingest that left its lease may have been killed by a file, and that file is still to be read.
        others = leases.listed(lake, "ingest")
        with leases.held(lake, "ingest"):
            if changes.new:
                _log.info("reading %d files", len(changes.new), extra={"dumps": changes.new})
            from podlake.pipelines.runner import write_dumps

            write_dumps(request, changes.new, ingest_id, isolate or request.recompute or bool(others))
        for lease in others:
            if leases.has_ended(lake, lease):
                leases.release(lake, lease.uri)
    else:
        catch_up(lake)
    return summarise(lake, ListingCounts.of(changes, warnings), ingest_id)
