"""What a framework finds of an optimizer that runs on the CPU beside a device."""

from __future__ import annotations

from typing import NamedTuple

from podlake.transforms.numeric.arrays import Array


class Offload(NamedTuple):
    """The device's `copies` of gradients and weights, and the host's time from `start` to `end` for each `update`."""

    copies: Array
    start: Array
    end: Array
    update: Array
