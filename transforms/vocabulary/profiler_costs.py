"""What recording one event costs the thread that it is on, as `benchmarks/profiler_cost.py` measures it.

The costs are those of the host that they were measured on. A yardstick tells another host's speed from its trace.
"""

from __future__ import annotations

from typing import NamedTuple

from podlake.transforms.vocabulary import pytorch, recorders
from podlake.transforms.vocabulary.names import Names, exactly


class Costs(NamedTuple):
    """One profiler's picoseconds for each kind of event.

    Attributes:
        op: An op or annotation of PyTorch's, or a `TraceMe`.
        shapes: What an op costs more if its shapes are recorded.
        call: A call of a Python function, or from Python into C. The two cost the same.
        runs_ops: Without a device, the loop's thread runs the ops itself, so their work hides none of the cost.
        unmeasured: The categories whose cost is not known, and so counts only for the estimate's upper bound.
    """

    op: int
    shapes: int
    call: int
    runs_ops: bool = False
    unmeasured: Names | None = None


COSTS = {
    recorders.PYTORCH.name: Costs(1_700_000, 800_000, 1_400_000, True, pytorch.DRIVER_CATEGORY),
    recorders.XLA.name: Costs(300_000, 0, 700_000),
}
SHAPES_STAT = "Input Dims"

# An op that does next to nothing. Like the shortest calls into C, it lasts about as long as recording it takes.
EMPTY_OP = exactly("aten::as_strided")
# This quantile of such events' durations is a yardstick, if there are enough. Then, what it was for the costs above.
YARDSTICK_QUANTILE, FEWEST_FOR_YARDSTICK = 0.01, 100
EMPTY_OP_PS, C_CALL_PS = 460_000, 115_000
# How many times as slow a host can be. A yardstick beyond that shows some other cost, and only widens the upper bound.
SLOWNESS = (0.1, 2.0)
# Without a yardstick, a trace needs so many events on the loop's threads to get an estimate.
FEWEST_EVENTS = 1000

# The upper bound takes each event to cost so many times more.
DOUBT = 2.0
# A tracer also slows Python's interpreter between the calls. A trace cannot tell that from work on arrays,
# so only the upper bound takes this share of a function that runs so long by itself.
BYTECODE_SHARE, LONG_BYTECODE_PS = 0.6, 50_000_000
