"""Finds why a GPU's matrix product can be slower than its size allows."""

from __future__ import annotations

import math
from typing import NamedTuple

from podlake.transforms.hlo.shapes import Shape
from podlake.transforms.normalize.devices import Device
from podlake.transforms.tools.op_costs.kinds import Arrays, Product, kernel_label
from podlake.transforms.vocabulary import gpu
from podlake.transforms.vocabulary.names import first_fit
from podlake.transforms.vocabulary.op_classes import ALIGNMENT, AMD_TILE, KERNEL_GENERATIONS

_ALIGNED_BYTES = 16  # What Tensor Cores load at once.
_SMALL = 32  # Padding a size below this would add much work.
_FILLED = 0.5  # A product has too few tiles if they leave more than this share of the cores without one.
# From each compute capability on, the newest matrix instructions that a GPU has.
_GENERATIONS = {(7, 0): 70, (7, 5): 75, (8, 0): 80, (9, 0): 90, (10, 0): 100, (12, 0): 80}


class Cause(NamedTuple):
    """The columns `cause`, `cause_evidence` and `filled_fraction`."""

    name: str | None = None
    evidence: str | None = None
    filled_fraction: float | None = None


def cause_of(arrays: Arrays, kernel: str, grid: str | None, block: str | None, device: Device) -> Cause:
    """The first cause that a product has, given its kernel and that kernel's launch."""
    if not (product := arrays.product) or gpu.uses_tensor_cores(kernel, True) is False:
        return Cause()
    old = f"{kernel_label(kernel)}, a kernel for an older GPU" if _is_old(kernel, device) else None
    multiple = max(_ALIGNED_BYTES * 8 // (Shape(arrays.factors[0].type, (8,), "").size or 128), 1)
    # The rows lie next to each other only in a transposed operand, which the kernel's name then gives away.
    is_narrowed = int(ALIGNMENT.part(kernel) or multiple) < multiple
    sizes = (product.k, product.n, *([product.m] if is_narrowed else []))
    if odd := [size for size in sizes if size % multiple and (is_narrowed or size >= _SMALL)]:
        return Cause("unaligned", f"{odd[0]:,} is no multiple of {multiple}" + (f", so it runs {old}" if old else ""))
    cores, tiles = device.facts.get("multiprocessors"), _tiles(product, kernel, grid, block)
    if cores and tiles and tiles < _FILLED * cores:
        return Cause("few_tiles", f"its {tiles} tiles leave most of the {cores} cores idle", tiles / cores)
    return Cause("old_kernel", f"it runs {old}") if old else Cause()


def _is_old(kernel: str, device: Device) -> bool:
    capability, written_for = device.facts.get("compute_capability"), first_fit(KERNEL_GENERATIONS, kernel)
    if not capability or not written_for or "AMD" in device.facts["device_type"]:
        return False
    version = tuple(map(int, capability.split(".")))
    return written_for < _GENERATIONS.get(max((since for since in _GENERATIONS if since <= version), default=(0, 0)), 0)


def _tiles(product: Product, kernel: str, grid: str | None, block: str | None) -> int | None:
    """The blocks of a launch. For AMD's libraries, the recorder can give the grid in threads."""
    if not grid:
        return None
    blocks, threads = (math.prod(int(size[:18]) for size in each.split(",")) for each in (grid, block or "1"))
    rows, columns = (int(AMD_TILE.part(kernel, side) or 0) for side in (1, 2))
    if rows and columns and threads and blocks % threads == 0:
        turned = ((product.m, product.n), (product.n, product.m))
        least = product.batch * min(-(-m // rows) * -(-n // columns) for m, n in turned)
        return blocks // threads if blocks // threads >= least else blocks
    return blocks
