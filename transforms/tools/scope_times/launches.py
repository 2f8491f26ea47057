"""Counts the kernels that the host launches one by one, by the kind of layer that launches them."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from podlake.schemas.model import LAUNCH_TIMES
from podlake.transforms.normalize import Profile
from podlake.transforms.numeric.arrays import Array, sum_by
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.tools.scope_times.places import Clues, ModelPlace
from podlake.transforms.vocabulary import gpu

_SHORT_PS = 10**7  # A host needs about this long to launch a kernel.


def launch_rows(
    profile: Profile, events: Array, clue: Array, clues: Sequence[Clues], places: Sequence[ModelPlace]
) -> pa.Table:
    """The rows of `launch_times`. `clue` gives each event's position in `clues` and in `places`."""
    timeline = profile.timeline
    if not timeline.has("stream"):
        return LAUNCH_TIMES.empty
    launches, work = profile.links.of_kind("gpu_launch")
    kept = timeline.is_on("stream", events) & ~np.isin(
        events, work[np.isin(launches, timeline.named(gpu.GRAPH_LAUNCH))]
    )
    if len(profile.steps.names):
        kept &= profile.steps.of_event[events] != NONE
    numbers: dict[tuple[str | None, str, str | None], int] = {}
    keys = (
        (_kind_of_layer(place.scope) if each.path else None, each.label, place.line)
        for each, place in zip(clues, places, strict=True)
    )
    row = np.array([numbers.setdefault(key, len(numbers)) for key in keys])[clue[kept]]
    length = timeline.duration(events[kept])
    layer, op, line = zip(*numbers, strict=True)
    kernels = np.bincount(row, minlength=len(numbers))
    return LAUNCH_TIMES.from_columns(
        layer=layer,
        op_name=op,
        user_line=line,
        kernels=kernels,
        short_kernels=np.bincount(row[length < _SHORT_PS], minlength=len(numbers)),
        kernel_ps=sum_by(row, length, len(numbers)),
    ).filter(kernels > 0)


def _kind_of_layer(scope: str) -> str:
    """The last name of a scope without its number: `Linear` for `Block_3/Linear_12`."""
    name = scope.rpartition("/")[2]
    return re.sub(r"[_.]\d+$", "", name) or name
