"""Which run each profile belongs to, and what runs are called. This is never stored, since a new folder can change it.

A record, its files and its labels bear the id of a folder. Most runs are one folder, and have that id. A run that is
joined from several has an id of its own.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

import pyarrow as pa
import pyarrow.compute as pc

from podlake.lake.log.identity import digest
from podlake.lake.log.jobs import NUMBER, Job, find_jobs
from podlake.lake.log.spans import RankTrace, traces_of

COLUMNS = {
    "folder_id": "The `run_id` under which the profile is stored: that of its folder, were it a run of its own.",
    "folder_uri": "That folder.",
    "folder_name": "Its path below the source of its first ingest.",
    "top_uri": "The lowest folder that holds all of the run.",
}


def with_runs(profiles: pa.Table, folders: Mapping[str, tuple[str, str]]) -> pa.Table:
    """Live records with the `run_id`, `run_uri` and `run` of their runs, and the `COLUMNS` above.

    Args:
        folders: The name and the URI of each folder, by its id, in the order of their first ingests.
    """
    profiles = profiles.append_column("folder_id", profiles["run_id"]).append_column("folder_uri", profiles["run_uri"])
    jobs = {uri: job for job in _jobs(profiles) for uri in job.folders}
    ids = {job: digest(f"{job.uri}/") for job in set(jobs.values())}
    runs: dict[str, tuple[str, str]] = {}
    rows = []
    for folder_id, (name, uri) in folders.items():
        job = jobs.get(uri)
        if (run_id := ids[job] if job else folder_id) not in runs:
            runs[run_id] = (_job_name(job, name, uri), job.uri) if job else (name, uri)
        rows.append((run_id, runs[run_id][1], job.top if job else uri))
    names = unique_names(runs)
    columns = {name: [row[place] for row in rows] for place, name in enumerate(("run_id", "run_uri", "top_uri"))}
    columns |= {"run": [names[row[0]] for row in rows], "folder_name": [name for name, _ in folders.values()]}
    positions = pc.index_in(profiles["folder_id"], pa.array(list(folders), pa.string()))
    for name, values in columns.items():
        profiles = with_column(profiles, name, pa.array(values, pa.string()).take(positions))
    return profiles


def with_column(rows: pa.Table, name: str, values: pa.Array | pa.ChunkedArray) -> pa.Table:
    """A table with a column replaced, or else added."""
    if name in rows.column_names:
        return rows.set_column(rows.column_names.index(name), name, values)
    return rows.append_column(name, values)


def joined(profiles: pa.Table) -> pa.Table:
    """Those rows of the catalog whose runs lie in several folders."""
    return profiles.filter(pc.not_equal(profiles["run_id"], profiles["folder_id"]))


def distinct(profiles: pa.Table, *columns: str) -> list[tuple[str, ...]]:
    """Some columns of the catalog, once for each folder."""
    own = profiles.select(columns).take(pc.index_in(pc.unique(profiles["folder_id"]), profiles["folder_id"]))
    return list(zip(*(own[name].to_pylist() for name in columns), strict=True))


def _jobs(profiles: pa.Table) -> list[Job]:
    """The jobs that lie in several folders."""
    if not (traces := traces_of(profiles)):
        return []
    uris = {each[0]: each[1] for each in distinct(profiles, "folder_id", "folder_uri")}
    others = set(pc.unique(profiles["folder_id"].filter(pc.not_equal(profiles["profiler"], "pytorch"))).to_pylist())
    held: dict[str, list[RankTrace]] = {uri: [] for folder_id, uri in uris.items() if folder_id not in others}
    for trace in traces:
        if trace.folder_id not in others:
            held[uris[trace.folder_id]].append(trace)
    return find_jobs(held, (uris[folder_id] for folder_id in others))


def _job_name(job: Job, name: str, uri: str) -> str:
    """A job's name, given the name and the URI of the first of its folders to be ingested."""
    above = name.split("/")[: job.top.count("/") - uri.count("/")]
    return ("/".join(above) or job.top.rpartition("/")[2]) + job.uri[len(job.top) :]


def unique_names(runs: Mapping[str, tuple[str, str]]) -> dict[str, str]:
    """Put parent folders in front of equal names until they differ."""
    names = {run_id: name for run_id, (name, _) in runs.items()}
    while True:
        sharing = defaultdict(list)
        for run_id, name in names.items():
            sharing[name].append(run_id)
        clashing = [run_id for ids in sharing.values() if len(ids) > 1 for run_id in ids]
        longer = {run_id: _with_parent(names[run_id], runs[run_id][1]) for run_id in clashing}
        if all(names[run_id] == name for run_id, name in longer.items()):
            return names
        names.update(longer)


def _with_parent(name: str, uri: str) -> str:
    """A run's name with one more folder of its URI in front; the whole URI if there is none left."""
    above = uri.split("/")[: -len(name.split("/"))]
    return f"{above[-1]}/{name}" if above and above[-1] else uri


def folders_up_to(uri: str, top: str) -> list[str]:
    """A folder's URI and those above it, up to that of a folder which holds it."""
    parts = uri.split("/")
    return ["/".join(parts[:length]) for length in range(len(parts), top.count("/"), -1)]


def part_called(text: str, profiles: pa.Table) -> pa.Table:
    """The rows of the catalog that a name or an id stood for before their folders were joined into a larger run."""
    found = set()
    columns = ("folder_id", "folder_uri", "folder_name", "top_uri", "run_id", "run")
    for folder_id, uri, name, top, run_id, run in distinct(joined(profiles), *columns):
        for levels, part in enumerate(folders_up_to(uri, top)):
            called = "/".join(name.split("/")[: -levels or None]) or part.rpartition("/")[2]
            is_longer = text.endswith(f"/{called}") and f"/{part}".endswith(f"/{text}")  # As when names clash.
            if is_longer or text in (called, run + part[len(top) :], digest(f"{part}/") if levels else folder_id):
                found.add((run_id, part))
    if len(found) != 1:
        return profiles.slice(0, 0)
    run_id, part = found.pop()
    is_within = pc.starts_with(pc.binary_join_element_wise(profiles["folder_uri"], "", "/"), f"{part}/")
    return profiles.filter(pc.and_(pc.equal(profiles["run_id"], run_id), is_within))


def later_folders(uris: Iterable[str]) -> dict[str, str]:
    """For each folder of a run, a regular expression for its URI with any number where those of the run differ."""
    alike: dict[tuple[str, ...], dict[str, list[str]]] = defaultdict(dict)
    for uri in uris:
        parts = NUMBER.split(uri)
        alike[tuple(parts[::2])][uri] = parts
    patterns: dict[str, str] = {}
    for paths in alike.values():
        columns = zip(*paths.values(), strict=True)
        pattern = "".join(re.escape(parts[0]) if len(set(parts)) == 1 else r"\d+" for parts in columns)
        patterns |= dict.fromkeys(paths, pattern)
    return patterns
