"""Finds the folders that hold one PyTorch job between them: a folder for each rank or node, or for each capture.

The traces decide. Names only say which folders to compare first, and no name means anything by itself.
"""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from podlake.lake.log.spans import BAD_CLOCK_NS, SECOND, SKEW_NS, RankTrace, find_spans, have_like_lengths

DEEPEST = 3  # How many levels of folders can lie between a job's own and its traces.
NUMBER = re.compile(r"(\d+)")

# One process gets from a capture to the next within this pause and this many times what the steps between would take.
_PAUSE_NS, _SLOWER = 600 * SECOND, 10


@dataclass(eq=False)
class Job:
    """The folders of one job, as far as is known.

    Attributes:
        uri: The folder that holds it. If that holds other jobs too, a pattern below it, such as `logs/a_node*`.
        top: The lowest folder that holds all of it.
    """

    uri: str
    top: str
    folders: list[str]
    traces: list[RankTrace]

    @cached_property
    def processes(self) -> set[tuple[int | None, int | None, int | None]]:
        """The world size, rank and process id of each trace."""
        return {(trace.world_size, trace.rank, trace.process_id) for trace in self.traces}

    @cached_property
    def lacks_ranks(self) -> bool:
        """Whether its traces tell of ranks that are not among them."""
        if len(self.traces) == 1:
            return (self.traces[0].world_size or 0) > 1
        ranks = defaultdict(set)
        for world_size, rank, _ in self.processes:
            ranks[world_size or 0].add(rank)
        return any(len(held) < world_size for world_size, held in ranks.items())

    @cached_property
    def steps(self) -> tuple[int, int] | None:
        """The least and the greatest of its step numbers."""
        numbers = [step for trace in self.traces for step in (trace.first_step, trace.last_step) if step is not None]
        return (min(numbers), max(numbers)) if numbers else None


# Each job's path below the folder in which it is compared with others, split into texts and, at odd places, numbers.
_Paths = Mapping[Job, Sequence[str]]
_Rule = Callable[[list[Job], _Paths, bool], Iterable[list[Job]]]


def find_jobs(traces: Mapping[str, list[RankTrace]], others: Iterable[str] = ()) -> list[Job]:
    """The jobs that lie in several folders.

    Args:
        traces: By the URI of each folder that may be part of one, its readable traces. It can have none.
        others: The folders with other profiles. They join no job, but a job is not named after a folder with one.
    """
    below: dict[str, dict[str, list[Job]]] = defaultdict(dict)  # By folder and its child.
    for uri, own in traces.items():
        below[uri][""] = [Job(uri, uri, [uri], own)]
    for uri in others:
        below[uri][""] = [Job(uri, uri, [], [])]
    levels = defaultdict(set)
    for uri in below:
        levels[uri.count("/")].add(uri)
    jobs: list[Job] = []
    for level in range(max(levels, default=0), -1, -1):
        for uri in levels[level]:
            children = below.pop(uri)
            held = _within(uri, children) if len(children) > 1 else next(iter(children.values()))
            parent, _, name = uri.rpartition("/")
            if parent.endswith("/") or not parent:  # A bucket, or a folder in the root.
                jobs += held
            else:
                below[parent][name] = held
                levels[level - 1].add(parent)
    return [job for job in jobs if len(job.folders) > 1]


def _within(folder: str, children: Mapping[str, list[Job]]) -> list[Job]:
    """The jobs in a folder, given those in each of its children."""
    jobs = [job for held in children.values() for job in held]
    deepest = folder.count("/") + DEEPEST
    is_plain = all(len(held) == 1 for held in children.values())
    for rule in (_ranks_of_one_job, _captures_of_one_job):
        if len(jobs) < 2:
            break
        paths = {
            job: NUMBER.split(job.uri[len(folder) + 1 :])
            for job in jobs
            if job.folders and job.uri != folder and all(uri.count("/") <= deepest for uri in job.folders)
        }
        groups = list(_groups(rule, paths, is_plain and len(paths) == len(jobs)))
        for pattern, group in _by_pattern(groups, paths, rule is _ranks_of_one_job).items():
            taken = set(group)
            jobs = [job for job in jobs if job not in taken]
            uri = f"{folder}/{pattern}" if jobs else folder
            folders = [each for job in group for each in job.folders]
            jobs.append(Job(uri, folder, folders, [trace for job in group for trace in job.traces]))
    return jobs


def _groups(rule: _Rule, paths: _Paths, is_all: bool) -> Iterator[list[Job]]:
    """The groups that a rule finds among jobs whose paths differ only in numbers, or else in just one number.

    If the jobs are all that their folder holds, one in each child, their names may first differ in any way.
    """
    left = [job for job in paths if job.traces]

    def found(keys: Iterable[object], are_alike: bool) -> list[list[Job]]:
        classes = defaultdict(list)
        for job, key in zip(left, keys, strict=True):
            classes[key].append(job)
        groups = [group for each in classes.values() if len(each) > 1 for group in rule(each, paths, are_alike)]
        taken = {job for group in groups for job in group}
        left[:] = [job for job in left if job not in taken]
        return groups

    shapes = {job: tuple(paths[job][::2]) for job in left}
    if is_all and len(set(shapes.values())) > 1:
        yield from found([None] * len(left), False)
    yield from found([shapes[job] for job in left], True)
    left[:] = [job for job in left if len(shapes[job]) > 2]
    for place in range(max((len(paths[job]) for job in left), default=0) - 2, 0, -2):
        yield from found([(*paths[job][:place], None, *paths[job][place + 1 :]) for job in left], True)


def _by_pattern(groups: list[list[Job]], paths: _Paths, are_ranks: bool) -> dict[str, list[Job]]:
    """The groups by the pattern of their paths. Those with one pattern are one job, which was run again.

    A folder that fits a pattern joins it if nothing in it is readable, or if it holds ranks left from an earlier run.
    """
    joined: dict[str, list[Job]] = defaultdict(list)
    for group in groups:
        joined[_pattern([paths[job] for job in group])] += group
    taken = {job for group in groups for job in group}
    strays = [job for job in paths if job not in taken and (not job.steps or job.lacks_ranks)] if groups else []
    for pattern in sorted(joined, key=lambda pattern: (-len(pattern), pattern)) if strays else ():
        fits = re.compile(re.escape(pattern).replace(r"\*", r"\d+")).fullmatch
        for job in strays:
            is_left_over = not job.traces or (are_ranks and job.lacks_ranks)
            if is_left_over and job not in taken and fits("".join(paths[job])):
                joined[pattern].append(job)
                taken.add(job)
    return joined


def _pattern(paths: Sequence[Sequence[str]]) -> str:
    """What some paths have in common, with `*` for the rest."""
    if len({tuple(path[::2]) for path in paths}) > 1:
        return os.path.commonprefix(["".join(path) for path in paths]) + "*"  # noqa: RUF071 (of names, not folders)
    return "".join(parts[0] if len(set(parts)) == 1 else "*" for parts in zip(*paths, strict=True))


def _ranks_of_one_job(jobs: list[Job], paths: _Paths, are_alike: bool) -> Iterator[list[Job]]:
    """The groups of folders whose traces are different ranks of one recording."""
    owners = {trace.row: job for job in jobs if job.lacks_ranks for trace in job.traces if trace.world_size}
    traces = [trace for job in jobs for trace in job.traces if trace.row in owners]
    if len({trace.rank for trace in traces}) < 2:
        return
    contested = _contested(traces, owners)
    links = []
    for most_gap_ns in (BAD_CLOCK_NS, SKEW_NS):
        rest = []
        for span in find_spans(traces, most_gap_ns) if traces else ():
            members = {owners[trace.row] for trace in span.traces}
            is_whole = len(span.traces) == span.world_size
            is_likely = most_gap_ns == SKEW_NS and have_like_lengths(span.traces)
            if contested.isdisjoint(members) and (is_whole or is_likely):
                links.append(members)
            else:
                rest += span.traces
        traces = rest
    yield from _connected(links)


def _contested(traces: list[RankTrace], owners: Mapping[int, Job]) -> set[Job]:
    """The folders with a trace whose place another folder's could take: the same rank and steps at the same time."""
    rivals = defaultdict(list)
    for trace in sorted(traces, key=lambda trace: trace.start or 0):
        rivals[trace.world_size, trace.rank, trace.first_step].append(trace)
    contested = set()
    for one, later in (pair for each in rivals.values() for pair in pairwise(each)):
        is_near = (later.start or 0) - (one.start or 0) < one.length + SKEW_NS
        if is_near and owners[one.row] is not owners[later.row]:
            contested |= {owners[one.row], owners[later.row]}
    return contested


def _captures_of_one_job(jobs: list[Job], paths: _Paths, are_alike: bool) -> Iterator[list[Job]]:
    """The groups of folders that hold different steps of one job."""
    steps = {job: job.steps for job in jobs if job.steps}
    if len(set(steps.values())) < 2:
        return
    ordered = sorted(steps, key=steps.__getitem__)
    if are_alike and (named := _named_by_steps(ordered, paths, steps)):
        yield named
        return
    holders = defaultdict(list)
    for job in ordered:
        for process in job.processes:
            holders[process].append(job)
    for group in _connected(holders.values()):
        is_known = all(process_id is not None for job in group for _, _, process_id in job.processes)
        chain = sorted(group, key=steps.__getitem__)
        if (are_alike or (is_known and len(group) == len(jobs))) and all(_goes_on(*pair) for pair in pairwise(chain)):
            yield group


def _named_by_steps(ordered: list[Job], paths: _Paths, steps: Mapping[Job, tuple[int, int]]) -> list[Job]:
    """The folders whose paths differ in one number, which is that of their own steps. None, if they share a step.

    Such a job may have been resumed or run again, so neither its processes nor its times matter.
    """
    columns = zip(*(paths[job][1::2] for job in ordered), strict=True)
    if len(varying := [column for column in columns if len(set(column)) > 1]) != 1:
        return []
    numbered = zip(ordered, map(int, varying[0]), strict=True)
    named = [job for job, number in numbered if steps[job][0] - 1 <= number <= steps[job][1] + 2]
    ranks = [each for job in named for each in {process[:2] for process in job.processes}]
    are_apart = all(steps[one][1] < steps[later][0] for one, later in pairwise(named))
    return named if are_apart and len(set(ranks)) < len(ranks) else []


def _goes_on(one: Job, later: Job) -> bool:
    """Whether a folder holds later steps than another, at a time at which the same process could have reached them."""
    last = max(one.traces, key=lambda trace: (trace.last_step or 0, trace.start or 0, trace.length))
    first = min(later.traces, key=lambda trace: (trace.first_step or 0, trace.start or 0))
    if last.first_step is None or last.last_step is None or first.first_step is None:
        return False
    if (between := first.first_step - last.last_step) <= 0 or last.start is None or first.start is None:
        return False
    period = last.length / (last.last_step - last.first_step + 1)
    starts = [min(trace.start for trace in job.traces if trace.start) for job in (one, later)]
    return starts[0] < starts[1] and first.start - last.start - last.length < _PAUSE_NS + _SLOWER * between * period


def _connected(links: Iterable[Iterable[Job]]) -> list[list[Job]]:
    """The groups of several jobs that some links tie together, directly or through others."""
    groups: dict[Job, list[Job]] = {}
    for link in links:
        parts = {id(group): group for job in link for group in [groups.setdefault(job, [job])]}
        largest = max(parts.values(), key=len)
        for group in parts.values():
            if group is not largest:
                largest += group
                groups.update(dict.fromkeys(group, largest))
    return [group for group in {id(group): group for group in groups.values()}.values() if len(group) > 1]
