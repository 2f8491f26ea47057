"""The kinds of collective, spelt so as to fit XLA's opcodes, the frameworks' ops and NCCL's kernels."""

from __future__ import annotations

from podlake.transforms.vocabulary.names import Names, first_fit

_KINDS = (
    (
        "reduce-scatter",
        Names(r"(?i)reduce[-_]?scatter", "reduce-scatter", "ncclDevKernel_ReduceScatter_Sum_bf16_RING_LL"),
    ),
    (
        "all-reduce",
        Names(r"(?i)all[-_]?reduce|CollectiveReduce", "all-reduce-start", "CollectiveReduceV2"),
    ),
    (
        "all-gather",
        Names(r"(?i)all[-_]?gather|CollectiveGather", "all-gather", "ncclKernel_AllGather_RING_LL_Sum_int8_t"),
    ),
    ("all-to-all", Names(r"(?i)all[-_]?to[-_]?all", "ragged-all-to-all", "HorovodAlltoall")),
    ("collective-permute", Names(r"(?i)permute", "collective-permute-start")),
    ("broadcast", Names(r"(?i)broadcast|bcast", "CollectiveBcastSend", "ncclKernel_Broadcast_RING_LL_Sum_int8_t")),
    ("reduce", Names(r"(?i)^(\w+::?)?_?reduce(_oop|_)?$|Kernel_Reduce_", "gloo:reduce", "c10d::reduce_")),
    ("gather", Names(r"^(\w+::?)?gather_?$", "nccl:gather", "c10d::gather_")),
    ("scatter", Names(r"^(\w+::?)?scatter_?$", "nccl:scatter", "c10d::scatter_")),
    ("barrier", Names(r"(?i)barrier", "barrier-cores", "MultiGpuBarrierKernelImpl")),
    ("send-recv", Names(r"(?i)sendrecv", "ncclDevKernel_SendRecv")),
    ("send", Names(r"(?i)\bsend", "send-done", "host send")),
    ("recv", Names(r"(?i)\brecv", "recv-done")),
)


def collective_kind(name: str) -> str | None:
    """The kind of a collective, such as `all-reduce`, or None if its name does not tell."""
    return first_fit(_KINDS, name)
