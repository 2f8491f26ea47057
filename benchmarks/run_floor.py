"""Does only a part of a command's work, in a process tuned as the command's is. No tuning of the rest can beat it.

run_floor.py connect                 # of a query: loads DuckDB and Arrow, and connects
run_floor.py imports                 # of an ingest: loads its libraries
run_floor.py no_tools SOURCE LAKE    # of an ingest: decodes, normalises and writes the events
run_floor.py recordings LAKE         # of the second stage: reads the calls and stretches that a replay takes
"""

from __future__ import annotations

import sys
from importlib import import_module

from podlake.cli import process


def connect() -> None:
    sys.modules["numpy"] = None
    import_module("pyarrow.parquet")
    import_module("duckdb").connect()


def imports() -> None:
    process.skip_beams_connectors()
    for library in ("apache_beam", "numba", "pyarrow.parquet", "pyarrow.compute", "duckdb"):
        import_module(library)


def no_tools(source: str, lake: str) -> None:
    from podlake.pipelines import ingest

    process.reuse_memory()
    process.skip_beams_connectors()
    if ingest(source, lake, tools=[]).skipped:
        sys.exit("a file was skipped")


def recordings(lake: str) -> None:
    from podlake.lake import Lake
    from podlake.lake.log import catalog
    from podlake.sql.building import Build
    from podlake.sql.contents import Contents
    from podlake.transforms.capture.limits import LIMITS
    from podlake.transforms.capture.recordings import Recordings
    from podlake.transforms.capture.replaying import VIEWS

    process.reuse_memory()
    contents = Contents(opened := Lake.at(lake), catalog.catalog(opened))
    build = Build(contents, [], LIMITS, VIEWS)
    build.make(VIEWS)
    Recordings(build.database, [(each.run_id, each.capture) for each in contents.captures])


if __name__ == "__main__":
    process.start_quickly()
    {job.__name__: job for job in (connect, imports, no_tools, recordings)}[sys.argv[1]](*sys.argv[2:])
