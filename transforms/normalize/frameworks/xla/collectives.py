"""What a profile of TensorFlow or JAX says of each collective: its kind, its payload and its groups."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from podlake.transforms.hlo.shapes import signature
from podlake.transforms.normalize.links import Links
from podlake.transforms.normalize.ops.framework_ops import Ops
from podlake.transforms.normalize.ops.xla_ops import XlaOp, XlaOps
from podlake.transforms.normalize.ops.xla_transfers import HOST_TRANSFER
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric.arrays import Array, group
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.vocabulary.collectives import collective_kind
from podlake.transforms.vocabulary.exchange_kernels import exchange_kind
from podlake.transforms.vocabulary.op_names import UNKNOWN_TYPE
from podlake.transforms.vocabulary.xla import CHANNEL, COLLECTIVE

_SETS = r"\{[{}\d, ]*\}"
_GROUPS = re.compile(rf"replica_groups=({_SETS}|\[[\d,]*\]<=\[[\d,]*\](?:T\([\d,]*\))?)")
_PAIRS = re.compile(rf'source_target_pairs="?({_SETS})')


def describe_collectives(
    timeline: Timeline, links: Links, xla: XlaOps, ops: Ops, events: Array
) -> tuple[Array, list[dict[str, Any]]]:
    """Describe some collectives from their HLO text and names. Returns each event's position, and the descriptions."""
    xla_op = xla.of_events(events)
    which, first = group(xla_op, np.where(xla_op == NONE, timeline.name_codes(events), 0), ops.op[events])
    return which, [_describe(timeline, xla, ops, *each) for each in zip(events[first], xla_op[first], strict=True)]


def _describe(timeline: Timeline, xla: XlaOps, ops: Ops, event: int, xla_op: int) -> dict[str, Any]:
    """The description of one event, from its name, its framework op and any XLA op."""
    name = timeline.text(timeline.name_codes(slice(event, event + 1))[0])
    known = ops.op[event] != NONE and ops.types[ops.op[event]].as_py() != UNKNOWN_TYPE
    op_name = ops.names[ops.op[event]].as_py() if known else None
    kind = exchange_kind(name) if timeline.side("gpu") else None
    kind = collective_kind(name.partition(" = ")[0]) if kind in (None, "other") else kind
    row: dict[str, Any] = {
        "op": op_name or name,
        "op_name": op_name,
        "kind": kind or collective_kind(op_name or "") or "other",
        "network": "within_slice" if timeline.side("tpu") else None,
    }
    return row if xla_op == NONE else row | _from_hlo(xla.ops[xla_op], row["kind"])


def _from_hlo(op: XlaOp, kind: str) -> dict[str, Any]:
    """The columns that an op's HLO text gives. `kind` is used if the text names none."""
    inner = [each.expression for each in op.instruction.fused] if op.instruction else []
    text = " ".join([op.expression or "", *inner])
    call = signature(op.expression or "")
    opcodes = [each.opcode for each in op.instruction.fused if COLLECTIVE.fits(each.opcode)] if op.instruction else []
    kind = collective_kind(" ".join([op.category or "", call.opcode, *opcodes])) or kind
    # The payload is what an op is given, except where it only receives or finishes.
    moved = call.results[:1] if kind == "recv" or call.opcode.endswith("-done") else call.operands
    groups, pairs, channel = (
        found[1] if (found := re.search(each, text)) else None for each in (_GROUPS, _PAIRS, CHANNEL)
    )
    return {
        "op": op.name,
        "kind": kind,
        "program": op.program,
        "payload_bytes": min(sum(shape.size for shape in moved), 2**62) or None,
        "element_type": moved[0].type if moved else None,
        "replica_groups": groups,
        "source_target_pairs": pairs,
        "channel_id": int(channel) if channel else None,
        **({"network": "between_slices"} if HOST_TRANSFER.fits(op.category) else {}),
    }
