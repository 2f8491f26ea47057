"""Splits a trace that was merged from those of several ranks. Its process ids bear a label, as in `[TP01] 4101`."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from podlake.transforms.decode import limits
from podlake.transforms.decode.chrome.events import ChromeTrace, text_ids
from podlake.transforms.decode.chrome.rows import ABSENT
from podlake.transforms.decode.kineto import facts
from podlake.transforms.decode.kineto.reader import Member
from podlake.transforms.decode.kineto.texts import TextPool

_LABELLED = re.compile(r"\[([\w-]{1,64})\] (.*)", re.DOTALL)
_NUMBER = re.compile(r"-?\d{1,18}")
_AXIS = re.compile(r"([A-Za-z]*)[_-]?(\d{1,9})")


def split(trace: ChromeTrace, members: Mapping[str, Member]) -> Iterator[tuple[str, ChromeTrace, Mapping[str, Member]]]:
    """Each rank's label, and its trace and members as they were before the merge. Any other trace has the label ""."""
    rows, codes = text_ids(trace.events["pid"])
    if not len(rows) or len(rows) < len(trace.events["pid"]):
        yield "", trace, members
        return
    codes, which = np.unique(codes, return_inverse=True)
    texts = TextPool(trace.texts)
    found = [match for text in texts.strings(codes) if (match := _LABELLED.fullmatch(text))]
    if len(found) < len(codes):
        yield "", trace, members
        return
    labels = sorted({match[1] for match in found})
    limits.check_counts(planes=len(labels))
    spelt = texts.add([match[2] for match in found]).tolist()
    pids = [
        int(match[2]) if _NUMBER.fullmatch(match[2]) else code + ABSENT + 1
        for match, code in zip(found, spelt, strict=True)
    ]
    events = trace.events | {"pid": np.array(pids, np.int64)[which]}
    part = np.searchsorted(labels, [match[1] for match in found])[which]
    for place, (label, rank) in enumerate(zip(labels, _ranks(labels), strict=True)):
        is_own = part == place
        has_own_owner = is_own[trace.args["owner"]]
        args = {name: column[has_own_owner] for name, column in trace.args.items()}
        args["owner"] = (np.cumsum(is_own) - 1)[args["owner"]].astype(args["owner"].dtype)
        own = {name: column[is_own] for name, column in events.items()}
        yield label, ChromeTrace(texts.array, own, args, list(trace.problems)), _members_of(rank, len(labels), members)


def _ranks(labels: list[str]) -> list[int]:
    """The global rank of each label: its only number, or its `TP` within its `PP`, or else its position."""
    axes = [{name.upper(): int(number) for name, number in _AXIS.findall(label)} for label in labels]
    if all(len(each) == 1 for each in axes):
        ranks = [number for each in axes for number in each.values()]
    else:
        width = 1 + max(each.get("TP", 0) for each in axes)
        ranks = [each.get("PP", 0) * width + each.get("TP", 0) for each in axes]
    return ranks if len(set(ranks)) == len(ranks) else list(range(len(labels)))


def _members_of(rank: int, ranks: int, members: Mapping[str, Member]) -> Mapping[str, Member]:
    """One rank's members. The merged file has only those of its first rank, whose groups may not be this one's."""
    stated = facts.parse({key: members[key] for key in members.keys() & {"distributedInfo"}}).get("distributedInfo")
    job: dict[str, Any] = stated if isinstance(stated, dict) else {}
    size = job.get("world_size")
    job |= {"rank": rank, "world_size": max(size if isinstance(size, int) else 0, ranks, rank + 1)}
    if isinstance(groups := job.get("pg_config"), list):
        job["pg_config"] = [group for group in groups if not _leaves_out(group, rank)]
    return {**members, "distributedInfo": Member(json.dumps(job), False)}


def _leaves_out(group: object, rank: int) -> bool:
    """Whether a process group lists its ranks, and not this one."""
    ranks = group.get("ranks") if isinstance(group, dict) else None
    return isinstance(ranks, list) and bool(ranks) and rank not in ranks
