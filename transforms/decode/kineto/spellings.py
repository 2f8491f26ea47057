"""How Kineto has spelt its categories and arguments over the years, and where each category's events belong."""

from __future__ import annotations

from enum import IntEnum


class Place(IntEnum):
    """The sort of line that an event goes on."""

    THREAD = 0
    STREAM = 1
    ANNOTATIONS = 2  # The host's annotations, repeated over the kernels that they launched.
    SYNC = 3
    PROFILER = 4
    COUNTERS = 5
    UNTIMED = 6
    OTHER = 7
    UNREAD = 8  # A device's track whose events podlake does not know.
    BY_PROCESS = 9  # A thread, unless the process is a device or the profiler.


UNKNOWN, INSTANT, PROFILER = "unknown", "cpu_instant_event", "Trace"  # For events that state no category.
LAUNCH_FLOW, BACKWARD_FLOW = "ac2g", "fwdbwd"
OP_FLOW = "async_npu"  # Ascend's arrow from an op straight to its kernel.

CATEGORIES = {
    "Operator": "cpu_op",
    "Runtime": "cuda_runtime",
    "Kernel": "kernel",
    "Memcpy": "gpu_memcpy",
    "Memset": "gpu_memset",
    "User": "gpu_user_annotation",
    "gpu_user_Annotation": "gpu_user_annotation",
    "async": LAUNCH_FLOW,
    "async_cpu_to_gpu": LAUNCH_FLOW,
    "async_gpu": LAUNCH_FLOW,
    "forward_backward": BACKWARD_FLOW,
    "fwd_bwd": BACKWARD_FLOW,
}
ARGUMENTS = {"correlation": "correlation_id", "external id": "External id", "Input dims": "Input Dims"}

# The other devices' runtimes and drivers record on the host and on the device alike, so they go `BY_PROCESS`.
PLACES = {
    **dict.fromkeys(("cpu_op", "user_annotation", "python_function", "cuda_runtime", "cuda_driver"), Place.THREAD),
    **dict.fromkeys(("kernel", "gpu_memcpy", "gpu_memset", "mtia_ccp_events"), Place.STREAM),
    **dict.fromkeys(("cuda_sync", "cuda_event", "xpu_sync"), Place.SYNC),
    **dict.fromkeys((PROFILER, "Net", "overhead"), Place.PROFILER),
    "gpu_user_annotation": Place.ANNOTATIONS,
    **dict.fromkeys(
        ("cuda_profiler_range", "mtia_counters", "xpu_scope_profiler", "hardware_counters"), Place.COUNTERS
    ),
}
