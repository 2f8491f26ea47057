"""Names the framework ops in a PyTorch trace."""

from __future__ import annotations

import numpy as np

from podlake.transforms.normalize.frameworks.pytorch.events import op_kinds
from podlake.transforms.normalize.links import Links
from podlake.transforms.normalize.ops.framework_ops import Ops
from podlake.transforms.normalize.ops.xla_ops import XlaOps
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric.arrays import Array
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.vocabulary import gpu, pytorch
from podlake.transforms.vocabulary.op_names import FrameworkOp


def name_ops(ops: Ops, timeline: Timeline, links: Links, xla: XlaOps) -> Array:
    """Give each op its own name, and each kernel the innermost op around its launch.

    Returns whether each event ran eagerly, that is outside a compiled region and a GPU graph.
    """
    ops.name_kernels()
    events, kernels = timeline.of_kinds(op_kinds(timeline)), timeline.on("stream")
    ops.assign(events, timeline.name_codes(events), lambda name: FrameworkOp(name, name))
    if len(kernels):
        launched_by = links.spread(events, ops.op[events])[kernels]
        ops.op[kernels] = np.where(launched_by == NONE, ops.op[kernels], launched_by)
    is_eager: Array = links.spread(timeline.named(pytorch.COMPILED_REGION | gpu.GRAPH_LAUNCH), 0) == NONE
    return is_eager
