"""What a PyTorch trace says of each collective: its kind, its payload, its process group and its peers."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from podlake.transforms.hlo.shapes import Shape
from podlake.transforms.normalize.frameworks.pytorch.arguments import Inputs, counts, element_type, listed, read_inputs
from podlake.transforms.normalize.links import Links
from podlake.transforms.normalize.ops.framework_ops import Ops
from podlake.transforms.normalize.ops.xla_ops import XlaOps
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric.arrays import Array, group
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.vocabulary import pytorch
from podlake.transforms.vocabulary.collectives import collective_kind

_TEXTS = ("Collective name", "dtype", "Process Group Name", "Process Group Ranks")
_NUMBERS = ("In msg nelems", "Out msg nelems", "Group size", "Global rank start", "Global rank stride")
_PEERS = {"send": "Dst Rank", "recv": "Src Rank"}
_PEER_AND_TAG = 2, 3  # Their positions among the inputs of a send or a receive.
_MOST_RANKS = 2**20

Stated = Mapping[str, Any]


class _ProcessGroup(NamedTuple):
    name: str | None
    ranks: tuple[int, ...] | None
    backends: str = ""


def describe_collectives(
    timeline: Timeline, links: Links, xla: XlaOps, ops: Ops, events: Array
) -> tuple[Array, list[dict[str, Any]]]:
    """Describe some collectives. Returns each event's position, and the descriptions.

    The facts come from a kernel's own stats, or else from the records around its launch.
    """
    description, record, call = (
        links.spread(found := timeline.named(names), found)[events]
        for names in (
            pytorch.COLLECTIVE_DESCRIPTION,
            pytorch.COLLECTIVE_LAUNCH | pytorch.HOST_COLLECTIVE,
            pytorch.COLLECTIVE_CALL,
        )
    )
    stats, stated = timeline.stats, {}
    for name in (*_TEXTS, *_NUMBERS, *_PEERS.values()):
        stat = stats.texts(name) if name in _TEXTS else stats.integers(name)
        stated[name] = np.where(stat.has(events), stat.at(events, NONE), stat.at(description, NONE))
    names = [np.where(each == NONE, 0, timeline.name_codes(each)) for each in (record, call, events)]
    (given, tensors), (passed, arguments) = (read_inputs(timeline, each) for each in (record, call))
    which, first = group(*stated.values(), *names, given, passed)

    job, rows = _Job(timeline), []
    for row in first.tolist():
        own = {name: int(values[row]) for name, values in stated.items() if values[row] >= 0}
        texts = {name: timeline.text(own[name]) for name in _TEXTS if name in own}
        spelt = [timeline.text(each[row]) for each in names]
        rows.append(_describe(job, own | texts, spelt, tensors[given[row]], arguments[passed[row]]))
    return which, rows


class _Job:
    """A process's rank and the process groups that it is in."""

    def __init__(self, timeline: Timeline) -> None:
        facts = timeline.job_facts()
        self.rank, size = facts.get("rank"), facts.get("world_size")
        world = tuple(range(size)) if isinstance(size, int) and 0 < size <= _MOST_RANKS else None
        self.groups = [
            # The default group can leave its ranks out.
            _ProcessGroup(
                str(each.get("pg_name")),
                counts(each.get("ranks")) or (world if each.get("pg_size") == size else None),
                str(each.get("backend_config")),
            )
            for each in listed(facts.get("pg_config"))
            if isinstance(each, dict)
        ]

    def candidates(self, stated: Stated, backend: str) -> list[_ProcessGroup]:
        """The groups in which a collective may have run: the one that it names, or else all of its backend."""
        name, size = stated.get("Process Group Name"), stated.get("Group size", 0)
        ranks = counts(listed(stated.get("Process Group Ranks")))  # A long list is cut short, and so no JSON.
        start, stride = stated.get("Global rank start"), stated.get("Global rank stride")
        if not ranks and start is not None and stride and size <= _MOST_RANKS:
            ranks = tuple(range(start, start + stride * size, stride))
        if name is not None or ranks:
            return [_ProcessGroup(name, ranks or next((each.ranks for each in self.groups if each.name == name), None))]
        return [each for each in self.groups if backend in each.backends and size in (0, len(each.ranks or ()))]


def _describe(job: _Job, stated: Stated, names: list[str], tensors: Inputs, arguments: Inputs) -> dict[str, Any]:
    """One description. `names` are those of the backend's record, the call, and the event itself."""
    record, call, own = names
    kinds = map(collective_kind, (record, stated.get("Collective name", ""), call, own))
    kind = next(filter(None, kinds), "other")
    groups = job.candidates(stated, pytorch.BACKEND.part(record) or "nccl")
    ranks = _agreed([each.ranks for each in groups])
    row = {
        "op": record or call or own,
        "op_name": record or call or None,
        "kind": kind,
        "payload_bytes": _payload(stated, kind, tensors),
        "process_group": _agreed([each.name for each in groups]),
        "replica_groups": ranks and _sets(ranks),
    }
    if kind in _PEERS and isinstance(job.rank, int):
        local, tag = (arguments.value(each) if pytorch.PEER_CALL.fits(call) else None for each in _PEER_AND_TAG)
        if found := re.search(pytorch.STATED_PEERS, record):
            local = int(found[3])
        peer = stated.get(_PEERS[kind], _global_rank(groups, job.rank, local))
        if peer is not None:
            row["source_target_pairs"] = _sets((job.rank, peer) if kind == "send" else (peer, job.rank))
        row["channel_id"] = tag if counts([tag]) else None
    return row


def _global_rank(groups: list[_ProcessGroup], own: int, local: object) -> int | None:
    """Turn a peer's rank within its group into a global rank. None if the candidate `groups` disagree."""
    if type(local) is not int or local < 0:
        return None
    if not groups:  # Releases that list no groups.
        return local
    peers = [each.ranks[local] for each in groups if each.ranks and local < len(each.ranks)]
    found: int | None = _agreed([peer for peer in peers if peer != own])
    return found


def _payload(stated: Stated, kind: str, tensors: Inputs) -> int | None:
    """The bytes that a rank puts in, or for a receive gets."""
    elements = stated.get("Out msg nelems" if kind == "recv" else "In msg nelems")
    if elements and (element := element_type(stated.get("dtype"))):
        return Shape(element, (elements,), "").size
    return min(sum(shape.size for shape in tensors.shapes if shape), 2**62) or None


def _agreed(values: list[Any]) -> Any:
    """The one value in `values` if they are all equal, or else None."""
    return values[0] if len(set(values)) == 1 else None


def _sets(ranks: tuple[int, ...]) -> str:
    return f"{{{{{','.join(map(str, ranks))}}}}}"
