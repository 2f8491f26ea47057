"""What a PyTorch trace says of each collective: its kind, its payload, its process group and its peers."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from podlake.transforms.hlo.shapes import Shape
from podlake.transforms.normalize.frameworks.pytorch.arguments import Inputs, counts, element_type, listed, read_inputs
from podlake.transforms.normalize.frameworks.pytorch.batches import batched_calls
from podlake.transforms.normalize.frameworks.pytorch.events import around, launch_records, op_kinds
from podlake.transforms.normalize.links import Links
from podlake.transforms.normalize.ops.framework_ops import Ops
from podlake.transforms.normalize.ops.xla_ops import XlaOps
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric.arrays import Array, group, rank_within, sum_by
from podlake.transforms.numeric.ranking import scrambled
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.vocabulary import pytorch
from podlake.transforms.vocabulary.collectives import collective_kind
from podlake.transforms.vocabulary.exchange_kernels import exchange_kind

_TEXTS = ("Collective name", "dtype", "Process Group Name", "Process Group Ranks")
_NUMBERS = ("In msg nelems", "Out msg nelems", "Group size", "Global rank start", "Global rank stride", "Rank")
_OF_GROUP = ("Process Group Name", "Process Group Ranks", "Group size", "Global rank start", "Global rank stride")
_PEERS = {"send": "Dst Rank", "recv": "Src Rank"}
_PEER_AND_TAG = 2, 3  # Their positions among the inputs of a send or a receive.
_WHOLE_INPUT = ("all-reduce", "all-gather", "reduce-scatter")
_MOST_RANKS = 2**20

Stated = Mapping[str, Any]


class _ProcessGroup(NamedTuple):
    name: str | None
    ranks: tuple[int, ...] | None
    backends: str = ""


class _Facts(NamedTuple):
    """What was recorded of a collective. A name is empty where there is no such event.

    Attributes:
        stated: The arguments of its description.
        record, call, own: The names of the backend's record, of the op that asked for it, and of the event itself.
        tensors, arguments: The inputs of the record and of that op.
    """

    stated: Stated
    record: str
    call: str
    own: str
    tensors: Inputs
    arguments: Inputs


def describe_collectives(
    timeline: Timeline, links: Links, xla: XlaOps, ops: Ops, events: Array
) -> tuple[Array, list[dict[str, Any]]]:
    """Describe some collectives. Returns each event's position, and the descriptions.

    The facts come from a kernel's own stats, or else from the records around its launch. Those of a batch of sends and
    receives come from the calls before it.
    """
    descriptions = timeline.named(pytorch.COLLECTIVE_DESCRIPTION)
    records = np.append(launch_records(timeline), timeline.named(pytorch.HOST_COLLECTIVE))
    description, record, call = (
        links.spread(each, each)[events] for each in (descriptions, records, timeline.named(pytorch.COLLECTIVE_CALL))
    )
    is_uncalled = call == NONE
    if (is_direct := is_uncalled & (record == NONE) & (description == NONE)).any():  # Launched by an op, without c10d.
        every_op = timeline.of_kinds(op_kinds(timeline))
        call[is_direct] = links.spread(every_op, every_op)[events[is_direct]]
    which, facts = _read(timeline, events, description, record, call)

    may_be_batch = np.array([exchange_kind(each.own) in ("send-recv", "other") for each in facts], bool)[which]
    candidates = np.flatnonzero(may_be_batch & is_uncalled)
    queued, kernel = batched_calls(timeline, links, events[candidates])
    kernel = candidates[kernel]
    inner = (_inside(timeline, queued, each) for each in (descriptions, records))
    message, messages = _read(timeline, queued, next(inner), next(inner), queued)
    # Batches are alike if they have the same messages in the same order.
    alike, first = group(which, sum_by(kernel, scrambled((message + 1) << 24 | rank_within(kernel)), len(events)))
    members: dict[int, list[_Facts]] = {row: [] for row in first.tolist()}
    for each in np.flatnonzero(np.isin(kernel, first)):
        members[kernel[each]].append(messages[message[each]])
    job = _Job(timeline)
    return alike, [
        _describe_batch(job, facts[which[row]], own) if own else _describe(job, facts[which[row]])
        for row, own in members.items()
    ]


def _inside(timeline: Timeline, calls: Array, events: Array) -> Array:
    """For each of some calls, one of `events` that lies in it, or `NONE`."""
    if not len(calls):
        return calls
    found = np.full(len(timeline) + 1, NONE, np.int32)
    found[around(timeline, calls)[events]] = events
    return found.take(calls)


def _read(
    timeline: Timeline, events: Array, description: Array, record: Array, call: Array
) -> tuple[Array, list[_Facts]]:
    """The distinct facts of some events, given the three events that tell of each, and each one's position in them."""
    stats, stated = timeline.stats, {}
    for name in (*_TEXTS, *_NUMBERS, *_PEERS.values()):
        stat = stats.texts(name) if name in _TEXTS else stats.integers(name)
        stated[name] = np.where(stat.has(events), stat.at(events, NONE), stat.at(description, NONE))
    names = [np.where(each == NONE, 0, timeline.name_codes(each)) for each in (record, call, events)]
    (given, tensors), (passed, arguments) = (read_inputs(timeline, each) for each in (record, call))
    which, first = group(*stated.values(), *names, given, passed)

    facts = []
    for row in first.tolist():
        own = {name: int(values[row]) for name, values in stated.items() if values[row] >= 0}
        texts = {name: timeline.text(own[name]) for name in _TEXTS if name in own}
        of_record, of_call, of_event = (timeline.text(each[row]) for each in names)
        facts.append(_Facts(own | texts, of_record, of_call, of_event, tensors[given[row]], arguments[passed[row]]))
    return which, facts


class _Job:
    """A process's rank and the process groups that it is in."""

    def __init__(self, timeline: Timeline) -> None:
        facts = timeline.job_facts()
        self.rank, size = facts.get("rank"), facts.get("world_size")
        self.world = world = tuple(range(size)) if isinstance(size, int) and 0 < size <= _MOST_RANKS else None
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
        name = None if pytorch.UNNAMED_GROUP.fits(name) else name
        if name is not None or ranks:
            ranks = ranks or next((each.ranks for each in self.groups if each.name == name), None)
            return [_ProcessGroup(name, ranks or (self.world if size == len(self.world or ()) else None))]
        return [each for each in self.groups if backend in each.backends and size in (0, len(each.ranks or ()))]


def _describe(job: _Job, facts: _Facts) -> dict[str, Any]:
    """The description of one collective, send or receive."""
    stated, record, call = facts.stated, facts.record, facts.call
    kind = exchange_kind(facts.own) or collective_kind(facts.own) or "other"
    if record or pytorch.COLLECTIVE_CALL.fits(call) or "Collective name" in stated:
        kind = next(filter(None, map(collective_kind, (record, stated.get("Collective name", ""), call))), kind)
        op, op_name, tensors = record or call or facts.own, record or call, facts.tensors.shapes
    else:  # An op that is named after the kernel's collective takes the payload as its first tensor.
        op, op_name = facts.own, call if collective_kind(call) == kind else ""
        tensors = tuple(filter(None, facts.arguments.shapes))[:1] if op_name and kind in _WHOLE_INPUT else ()
    groups = job.candidates(stated, pytorch.BACKEND.part(record) or "nccl")
    ranks = _agreed([each.ranks for each in groups])
    row = {
        "op": op,
        "op_name": op_name or None,
        "kind": kind,
        "payload_bytes": _payload(stated, kind, tensors),
        "element_type": element_type(stated.get("dtype")) or next((each.type for each in tensors if each), None),
        "process_group": _agreed([each.name for each in groups]),
        "replica_groups": ranks and _sets(ranks),
    }
    if kind in _PEERS and isinstance(job.rank, int):
        local, tag = (facts.arguments.value(each) if pytorch.PEER_CALL.fits(call) else None for each in _PEER_AND_TAG)
        if found := re.search(pytorch.STATED_PEERS, record):
            local = int(found[3])
        # The `Rank` of a send or a receive is its peer's.
        peer = stated.get(_PEERS[kind], _global_rank(groups, job.rank, stated.get("Rank") if local is None else local))
        if peer is not None:
            row["source_target_pairs"] = _sets((job.rank, peer) if kind == "send" else (peer, job.rank))
        row["channel_id"] = tag if counts([tag]) else None
    return row


def _describe_batch(job: _Job, batch: _Facts, members: list[_Facts]) -> dict[str, Any]:
    """The description of a kernel that carries out several sends and receives.

    NCCL's backend describes each of the `members`. `nccl2` describes only the `batch`, with its group and total sizes.
    """
    shared = {name: batch.stated[name] for name in _OF_GROUP if name in batch.stated}
    rows = [_describe(job, each._replace(stated={**shared, **each.stated})) for each in members]
    kind = _agreed([row["kind"] for row in rows]) or "send-recv"
    sizes = [row["payload_bytes"] for row in rows if kind == "recv" or row["kind"] == "send"]
    pairs = [row.get("source_target_pairs", "")[1:-1] for row in rows]
    return {
        "op": batch.record or batch.own,
        "op_name": batch.record or None,
        "kind": kind,
        "payload_bytes": min(sum(sizes), 2**62) if all(sizes) else _payload(batch.stated, kind, ()),
        "source_target_pairs": f"{{{','.join(pairs)}}}" if all(pairs) else None,
        **{
            name: _agreed([row.get(name) for row in rows]) for name in ("process_group", "replica_groups", "channel_id")
        },
    }


def _global_rank(groups: list[_ProcessGroup], own: int, local: object) -> int | None:
    """Turn a peer's rank within its group into a global rank. None if the candidate `groups` disagree.

    In a group of two, the peer is known without that rank.
    """
    if type(local) is not int or local < 0:
        are_pairs = all(len(each.ranks or ()) == 2 for each in groups)
        peers = [rank for each in groups for rank in each.ranks or ()] if are_pairs else []
    elif not groups:  # Releases that list no groups.
        return local
    else:
        peers = [each.ranks[local] for each in groups if each.ranks and local < len(each.ranks)]
    found: int | None = _agreed([peer for peer in peers if peer != own])
    return found


def _payload(stated: Stated, kind: str, tensors: tuple[Shape | None, ...]) -> int | None:
    """The bytes that a rank puts in, or for a receive gets."""
    given, got = stated.get("In msg nelems"), stated.get("Out msg nelems")
    elements = got if kind == "recv" else given
    if kind == "all-gather" and given and got:  # `nccl2` swaps the two where the result is a list.
        elements = min(given, got)
    if elements and (element := element_type(stated.get("dtype"))):
        return Shape(element, (elements,), "").size
    return min(sum(shape.size for shape in tensors if shape), 2**62) or None


def _agreed(values: list[Any]) -> Any:
    """The one value in `values` if they are all equal, or else None."""
    return values[0] if len(set(values)) == 1 else None


def _sets(ranks: tuple[int, ...]) -> str:
    return f"{{{{{','.join(map(str, ranks))}}}}}"
