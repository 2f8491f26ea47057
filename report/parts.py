"""Splits the report of a large lake by runs, so that it needs the memory of only one part."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from podlake.sql.connection import OpenLake, open_contents


def parts(whole: OpenLake, views: Sequence[str]) -> Iterator[OpenLake]:
    """Connections with some views that share out the runs of `whole`, each open until the next is asked for.

    A small lake has one part, which is `whole`. A view that compares or sums runs is wrong in any other.
    """
    runs = defaultdict(list)
    run_ids, batch_ids = (whole.profiles[name].to_pylist() for name in ("run_id", "batch_id"))
    # Runs that share a batch come together, so that a part opens few files.
    for row in sorted(range(len(run_ids)), key=lambda row: (batch_ids[row], run_ids[row])):
        runs[run_ids[row]].append(row)
    for _, contents in whole.contents.parts(runs.items() if runs else [("", [])]):
        if contents is whole.contents:
            yield whole
        else:
            with (part := open_contents(contents, views)).database:
                yield part
