"""The names of planes and lines."""

from __future__ import annotations

from podlake.transforms.vocabulary.names import Names, exactly

_PROCESS = r"(?: \[\d+\])?"  # The planes of a subprocess can carry its id.
GPU = Names(rf"^/device:(GPU:(\d{{1,9}})){_PROCESS}$", "/device:GPU:0")
TPU = Names(
    rf"^/device:(TPU:(\d{{1,9}})( SparseCore\D*\d+)?){_PROCESS}$", "/device:TPU:1", "/device:TPU:0 SparseCore 1"
)
# Any device. One that is no GPU or TPU is read as a GPU is if its lines are streams.
DEVICE = Names(rf"^/device:(([A-Za-z]\w*):(\d{{1,9}})){_PROCESS}$", "/device:MTIA:9", "/device:CUSTOM:0")
NO_DEVICE = Names(r"^/device:(XLA_)?CPU:", "/device:CPU:0")
STREAM_LINE = Names(r"^Stream #\d", "Stream #7", "Stream #13(Compute)")
SPARSE_CORE = Names(r"SparseCore", "/device:TPU:0 SparseCore 1")
HOST = Names(r"^(/host:|Host Threads$|Host CPUs$)", "/host:CPU", "Host Threads")
HOST_METADATA = Names(r"^/host:(metadata$|tfstreamz$|__)", "/host:metadata", "/host:__ScopeRangeCallStack__")
HOST_OR_DEVICE = Names(r"^/(host|device):", "/host:CPU", "/device:CUSTOM:0")

STEPS_LINE = exactly("Steps", "Sparse Core Steps")
PROGRAMS_LINE = exactly("XLA Modules", "Sparse Core Modules")
OPS_LINE = exactly("XLA Ops", "Sparse Core Ops")
COUNTERS_LINE = exactly("_counters_")
# Analysis tools add these, so they repeat the time of other lines.
DERIVED_LINE = exactly(
    "Framework Name Scope", "Framework Ops", "Launch Stats", "Source code", "TensorFlow Name Scope", "TensorFlow Ops"
)
# An event on a line of steps.
NUMBERED_STEP = Names(r"^(?:(.*) )?(\d{1,18})$", "12", "train 12", unlike=["train"])
