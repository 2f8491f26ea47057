"""The analyses that each framework needs done in its own way.

`xla/`, for TensorFlow and JAX, and `pytorch/` each fill in a `Framework`, and `profile.py` picks one by the file's
recorder. The other folders never ask which it is. Differences that are plain values are in `vocabulary/recorders.py`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from podlake.transforms.normalize.calls.dispatches import Dispatches
from podlake.transforms.normalize.devices import Device
from podlake.transforms.normalize.devices.allocations import Allocations
from podlake.transforms.normalize.links import Links, Pairs
from podlake.transforms.normalize.ops.activity import ClassifyHost
from podlake.transforms.normalize.ops.framework_ops import NameOps, Ops
from podlake.transforms.normalize.ops.offload import Offload
from podlake.transforms.normalize.ops.xla_ops import XlaOps
from podlake.transforms.normalize.steps.host_steps import HostSteps
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric.arrays import Array


@dataclass(frozen=True)
class Framework:
    """One framework's functions, in the order in which they run.

    Attributes:
        implied_links: The links that no id states, given the calls that launch GPU work; None if ids state all.
        name_ops: Fills in each event's op.
        dispatches: The host's calls of compiled functions and eager ops.
        host_steps: The steps that the host shows, given those calls and the calls of data loaders.
        classify_host: Fills in the `Activity` of the host's events.
        find_offload: The work of an optimizer on the CPU, given each event's activity and the calls of data loaders;
            None if the framework's ops show its offloading.
        costed_ops: The ops that can have FLOPs and bytes.
        describe_collectives: For some events, each one's position in a list of distinct descriptions, and that list.
            A description maps columns of `collective_times` to values.
        allocations: The allocations and frees of memory.
        compiled_calls: The calls that run a compiled program, and for each its name and variant.
    """

    implied_links: Callable[[Timeline, Array], Iterable[Pairs]] | None
    name_ops: NameOps
    dispatches: Callable[[Timeline, Links, XlaOps, Ops], Dispatches]
    host_steps: Callable[[Timeline, Links, Dispatches, Array], HostSteps | None]
    classify_host: ClassifyHost
    find_offload: Callable[[Timeline, Links, Array, Array], Offload | None] | None
    costed_ops: Callable[[Timeline, Links, XlaOps, Ops], XlaOps]
    describe_collectives: Callable[[Timeline, Links, XlaOps, Ops, Array], tuple[Array, list[dict[str, Any]]]]
    allocations: Callable[[Timeline, list[Device]], Allocations | None]
    compiled_calls: Callable[[Timeline], tuple[Array, list[tuple[str, str | None]]]]
