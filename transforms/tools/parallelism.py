"""Tells which kind of parallelism each collective serves: by the code that calls it, its group, or its place."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import numpy as np
import pyarrow as pa

from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.frameworks.pytorch.arguments import listed
from podlake.transforms.normalize.frameworks.pytorch.events import around, op_kinds
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric.arrays import Array, group
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.tools.workload import trains
from podlake.transforms.vocabulary import jax, pytorch, pytorch_scopes, recorders, scopes
from podlake.transforms.vocabulary import parallelism as names
from podlake.transforms.vocabulary.names import Names, first_fit

_SMALL = 1024  # A message of fewer bytes holds a loss or a count, and tells nothing.
_REDUCTIONS = ("all-reduce", "reduce-scatter")

_Described = dict[str, Any]


def parallelisms(profile: Profile, events: Array, which: Array, described: list[_Described]) -> pa.Array:
    """The parallelism of each of some collectives, or NULL. `which` is each one's position in `described`."""
    if profile.timeline.recorder.name == recorders.PYTORCH.name:
        which, found = _of_pytorch(profile, events, which, described)
    else:
        found = _of_xla(trains(profile), described)
    return pa.array(found, pa.string()).take(which)


def _is_small(row: _Described) -> bool:
    return bool((row.get("payload_bytes") or _SMALL) < _SMALL)


def _of_pytorch(
    profile: Profile, events: Array, which: Array, described: list[_Described]
) -> tuple[Array, list[str | None]]:
    """Each event's position in a list of parallelisms, and that list."""
    timeline, links = profile.timeline, profile.links

    def has(pattern: Names) -> bool:
        return bool(timeline.host_kinds(pattern).any())

    def is_within(pattern: Names) -> Array:
        return np.asarray(links.spread(timeline.named(pattern), 0)[events] != NONE, np.int8)

    marks = [timeline.named(pattern) for _, pattern in names.CALLERS]
    marked, first = np.unique(np.concatenate(marks), return_index=True)
    caller = links.spread(marked, np.repeat(np.arange(len(marks)), list(map(len, marks)))[first])[events]
    in_hook, in_backward = is_within(pytorch_scopes.ACCUMULATION), is_within(pytorch.BACKWARD_OP)
    own_names = timeline.name_codes(events)
    case, first = group(which, caller, in_hook, in_backward, own_names)

    is_training, is_ddp = trains(profile), has(names.DDP_REDUCER)
    descriptions, between_layers = _descriptions(timeline), _between_layers(profile, events, which)
    spread = "embedding" if has(names.SHARDED_TABLES) else "expert" if has(names.EXPERTS | names.ROUTING) else None

    def parallelism(at: int) -> str | None:
        row, called = described[which[at]], None if caller[at] == NONE else names.CALLERS[caller[at]][0]
        kind, stated = row["kind"], first_fit(names.GROUPS, descriptions.get(row.get("process_group")))
        if called in ("fsdp1", "fsdp2", "zero"):
            return called
        if kind in _REDUCTIONS and in_hook[at] and not called:  # A parameter's gradient has just become ready.
            return "ddp" if is_ddp else "data"
        if stated or called:
            return stated or called
        if kind == "all-to-all":
            return "expert" if names.EXPERTS.fits(timeline.text(own_names[at])) else spread
        if _is_small(row):
            return None
        if kind in ("send", "recv") or row.get("source_target_pairs"):
            return "pipeline"
        if kind in _REDUCTIONS and which[at] in between_layers:
            return "tensor"
        if is_ddp and (kind == "broadcast" or (kind == "all-reduce" and in_backward[at])):
            return "ddp"
        return "data" if kind in _REDUCTIONS and is_training and not in_backward[at] else None

    return case, list(map(parallelism, first.tolist()))


def _descriptions(timeline: Timeline) -> dict[str | None, str]:
    """What each process group was called when it was made, by its name."""
    groups = (each for each in listed(timeline.job_facts().get("pg_config")) if isinstance(each, dict))
    return {str(each.get("pg_name")): str(each.get("pg_desc")) for each in groups}


def _between_layers(profile: Profile, events: Array, which: Array) -> set[int]:
    """Those of `which` that recur within one forward pass, with matrix products between. They carry activations."""
    timeline = profile.timeline
    ops, nodes = timeline.of_kinds(op_kinds(timeline)), timeline.named(pytorch.BACKWARD_OP)
    outermost = timeline.outermost(ops)
    call = profile.links.spread(outermost, outermost)[events]
    products = timeline.named(pytorch.MATRIX_TYPE)
    products = np.sort(timeline.start[products[around(timeline, nodes)[products] == NONE]])
    ends = np.sort(
        timeline.start[np.concatenate([nodes, profile.steps.markers, timeline.named(pytorch.OPTIMIZER_STEP)])]
    )
    which, start = which[call != NONE], timeline.start[call[call != NONE]]
    order = np.lexsort((start, which))
    which, start = which[order], start[order]
    before, passes = (np.diff(np.searchsorted(times, start, side="right")) for times in (products, ends))
    return set(np.unique(which[1:][(np.diff(which) == 0) & (before > 0) & (passes == 0)]).tolist())


def _of_xla(is_training: bool | None, described: list[_Described]) -> list[str | None]:
    """The parallelism of each of XLA's or TensorFlow's collectives, by what its group does in the forward pass.

    A group that reduces there splits the layers. One that only gathers there, and reduces later, shards the weights.
    """
    forward: dict[str | None, set[str]] = defaultdict(set)
    later: dict[str | None, set[str]] = defaultdict(set)
    for row in described:
        name = row.get("op_name")
        is_forward = is_training is False or (scopes.DIFFERENTIATED.fits(name) and not jax.BACKWARD_OP.fits(name))
        if not _is_small(row):
            (forward if is_forward else later)[row.get("replica_groups")].add(row["kind"])

    def parallelism(row: _Described) -> str | None:
        kind, name, ranks = row["kind"], row.get("op_name"), row.get("replica_groups")
        if kind == "all-to-all":
            return "expert" if names.EXPERTS.fits(name) else None
        if kind == "collective-permute":
            return "pipeline" if names.STAGE_SCOPE.fits(name) else None
        if kind not in (*_REDUCTIONS, "all-gather") or _is_small(row):
            return None
        if forward[ranks].intersection(_REDUCTIONS):
            return "tensor"
        if not is_training or not later[ranks].intersection(_REDUCTIONS):
            return None
        return "fsdp" if "all-gather" in forward[ranks] else "data"

    return list(map(parallelism, described))
