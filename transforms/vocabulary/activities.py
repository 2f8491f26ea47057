"""What an event is doing, in any framework: computing, copying, waiting for input, compiling."""

from __future__ import annotations

from enum import IntEnum
from functools import lru_cache

from podlake.transforms.vocabulary import accelerators, gpu, jax, pytorch, tensorflow, tf_data, xla
from podlake.transforms.vocabulary.names import REMEMBERED, first_fit


class Activity(IntEnum):
    """What an event is doing. Where two overlap, the later here gets the time: the host explains an idle device."""

    NOTHING = 0
    HOST_RUNTIME = 1
    HOST_COLLECTIVE = 2
    HOST_OP = 3
    LAUNCH = 4
    COMPILE = 5
    HOST_INPUT = 6
    QUEUED_HOST_OP = 7  # No event has this. It is the rank of XLA's ops on a CPU, which run behind the main thread.
    TPU_CONTROL_FLOW = 8  # A loop or a call, which encloses the ops that do the work.
    COPY_IN = 9
    OFFLOAD = 10  # A program's own copy to or from the host's memory.
    BARRIER = 11
    COLLECTIVE = 12
    COPY_DEVICE = 13
    COPY_OUT = 14
    COMPUTE_UNTYPED = 15
    COMPUTE_32 = 16
    COMPUTE_16 = 17
    OUTFEED = 18
    INFEED = 19


FIRST_ON_DEVICE = Activity.TPU_CONTROL_FLOW
COMPUTE = (Activity.COMPUTE_UNTYPED, Activity.COMPUTE_32, Activity.COMPUTE_16)
PRECISIONS = {Activity.COMPUTE_16: "narrow", Activity.COMPUTE_32: "wide"}

# In each list of rules, later ones win.
HOST_RULES = (
    (Activity.NOTHING, tensorflow.DISPATCH),
    (Activity.HOST_COLLECTIVE, tensorflow.COLLECTIVE_OP),
    (Activity.COMPILE, jax.COMPILATION | xla.COMPILATION | tensorflow.COMPILE_OP),
    (Activity.HOST_INPUT, tf_data.GET_NEXT | tensorflow.INFEED_OP | gpu.HOST_COPY_IN),
)
GPU_RULES = (
    (Activity.COPY_IN, gpu.COPY_IN),
    (Activity.COPY_OUT, gpu.COPY_OUT),
    (Activity.COPY_DEVICE, gpu.COPY_DEVICE),
)
# These go by the direction that a copy states.
DIRECTION_RULES = (
    (Activity.COPY_IN, accelerators.TO_DEVICE),
    (Activity.COPY_OUT, accelerators.TO_HOST),
    (Activity.COPY_DEVICE, accelerators.ON_DEVICE),
)
# These two go by the category of an XLA op.
CPU_XLA_RULES = ((Activity.HOST_RUNTIME, xla.CONTROL_FLOW), (Activity.HOST_COLLECTIVE, xla.COLLECTIVE))
TPU_RULES = (
    (Activity.TPU_CONTROL_FLOW, xla.CONTROL_FLOW),
    (Activity.COPY_DEVICE, xla.TRANSFER),
    (Activity.OUTFEED, xla.OUTFEED),
    (Activity.INFEED, xla.INFEED),
)

# The call of a compiled function, unless a stat marks it.
FUNCTION_CALL = jax.JITTED_CALL | tensorflow.SESSION_RUN
# The types of host ops that only enclose others, and of those that could use matrix units.
CONTROL_FLOW_TYPE = tensorflow.CONTROL_FLOW_TYPE | jax.CONTROL_FLOW_TYPE
MATRIX_TYPE = tensorflow.MATRIX_TYPE | jax.MATRIX_TYPE | pytorch.MATRIX_TYPE

_OP_CLASSES = {
    Activity.HOST_COLLECTIVE: "collective",
    Activity.COLLECTIVE: "collective",
    Activity.COPY_DEVICE: "copy_device",
    Activity.OFFLOAD: "offload",
    Activity.COPY_IN: "copy_in",
    Activity.COPY_OUT: "copy_out",
    Activity.INFEED: "feed",
    Activity.OUTFEED: "feed",
}
_CATEGORY_CLASSES = (("layout", xla.COPY), ("control_flow", xla.CONTROL_FLOW))


@lru_cache(REMEMBERED)
def op_class(activity: int, category: str | None = None) -> str:
    """The `op_class` that the tables store for an op, from its events' activity and any category that XLA gave it."""
    by_category = None if activity == Activity.OFFLOAD else first_fit(_CATEGORY_CLASSES, category)
    return by_category or _OP_CLASSES.get(Activity(activity), "compute")
