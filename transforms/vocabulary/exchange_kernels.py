"""Tells which GPU kernels exchange data with other GPUs, and what kind of collective each is.

Only a kernel's function and namespaces count. Its template arguments and parameters differ between builds, and they
mislead: TensorRT-LLM's `rms_norm_kernel` takes `AllReduceParams`.
"""

from __future__ import annotations

import functools
import re

from podlake.transforms.vocabulary.collectives import collective_kind
from podlake.transforms.vocabulary.names import Names, first_fit

_DEMANGLED = re.compile(r"(?:void )?((?:(?:\(anonymous namespace\)|<unnamed>|\w+)::)*\w+)")
_MANGLED = re.compile(r"_Z(N?)")
_LENGTH = re.compile(r"L?(\d{1,4})")


def _function(pattern: str, *examples: str, unlike: tuple[str, ...] = ()) -> Names:
    """The functions whose own name starts with the pattern, in any namespace."""
    return Names(rf"(^|::)({pattern})\w*$", *examples, unlike=unlike)


# These are named after a collective, but compute or rearrange on their own GPU.
_LOCAL = (
    Names(r"^at::|^cub::|^cutlass::", "at::native::segment_reduce_scatter")
    # Compilers name a kernel after the ops around it.
    | _function(r"triton_(poi|red|per|tem|for|spl|mix|unk)_|(loop|input|wrapped)_", "triton_poi_fused_all_reduce_0")
    | Names(r"_fusion(_\d+)?$", "all_gather_fusion_2")
    # A product that also exchanges is still a product.
    | _function(r"\w*(?i:gemm|matmul)", "wait_signal_matmul_triton_kernel")
    | _function(
        r"(?i:(\w*_)?(local|prepare|preprocess|init|initialize|(un)?pack)(_|$)|_*(warp|block)_?all)",
        *("nvshmemi_init_array_kernel", "_pack_all_to_all_kernel", "blockAllReduceMax"),
    )
    | _function(r"nvshmemi_team_", "nvshmemi_team_index_kernel")
)

_DEEP_EP = r"((deep|hybrid|nccl)_?ep\w*::(\w+::)*|in(tra|ter)node\w*::)"
_USERBUFFERS = r"userbuffers_fp16_sum_\w*gpu_(mc|rr|rw)"
# The kernels whose names do not say what they are. The first rule that fits decides.
_RULES = (
    (
        "barrier",
        Names(rf"{_DEEP_EP}(barrier|clean_low_latency_buffer|\w+_sync_kernel)\w*$", "deep_ep::elastic::barrier_impl")
        | _function(
            r"((multimem|lsa)_)?barrier(_triton)?_?[kK]ernel|(barrier|sync)_on_stream_kernel|MultiGpuBarrier",
            *("c10d::symmetric_memory::barrier_kernel", "sync_on_stream_kernel_threadgroup"),
        ),
    ),
    (
        "all-to-all",
        Names(
            rf"{_DEEP_EP}(cached_notify|(hybrid_)?(dispatch|combine))(_(impl|kernel|pcie|overlappable))?$",
            *("deep_ep::legacy::internode_ll::dispatch", "hybrid_ep::combine_kernel"),
            unlike=["deep_ep::elastic::combine_reduce_epilogue_impl", "moe::dispatch_kernel"],
        )
        | _function(r"(cached_)?notify_(dispatch|combine)", "deep_ep::intranode::cached_notify_combine")
        | _function(r"exchangeSplitAndOffset", "c10d::nvshmem_extension::exchangeSplitAndOffset_2d")
        # TensorRT-LLM and FlashInfer.
        | _function(r"moeA2A(Dispatch|Combine)|computeCountAndIndiceDevice|ulysses_a2a", "moeA2ACombineKernel"),
    ),
    ("reduce-scatter", _function(rf"{_USERBUFFERS}_rs", "userbuffers_fp16_sum_inplace_gpu_mc_rs_oop")),
    (
        "all-gather",
        _function(rf"{_USERBUFFERS}_ag|fcollect_on_stream|ag_nvl_kernel", "fcollect_on_stream_kernel"),
    ),
    (
        "all-reduce",
        _function(r"cross_device_reduce|multimem_one_shot_reduce", "vllm::cross_device_reduce_2stage")
        | _function(r"rdxn_on_stream|nvshmemi_reduce", "rdxn_on_stream_kernel")
        | _function(rf"{_USERBUFFERS}|minimax_reduce_\w*rms", "minimax_reduce_rms_kernel_lamport")
        | Names(r"pcie_ipc::(ipc|push)_\w+$|^_fp8_blockscale_2shot", "comm::pcie_ipc::ipc_rsag_push_param_kernel"),
    ),
    ("broadcast", _function(r"broadcast_on_stream|broadcast6$", "broadcast_on_stream_kernel")),
    ("reduce", Names(r"shmem_extension::tile_reduce", "c10d::nvshmem_extension::tile_reduce_kernel")),
    ("send", Names(rf"{_DEEP_EP}pp_send", "deep_ep::elastic::pp_send_impl")),
    ("recv", Names(rf"{_DEEP_EP}pp_recv", "deep_ep::elastic::pp_recv_impl")),
    (
        "other",  # One side writes, reads or signals, or the kernel runs whatever plan it is given.
        _function(r"(put|wait)_signal_kernel|lsa_(put|get)_|kuserbuffers_pu(sh|ll)", "lsa_put_signal_kernel")
        | Names(rf"mscclpp::(\w+::)*executionKernel|{_DEEP_EP}engram_fetch", "mscclpp::executionKernel"),
    ),
)
# The kernels that are named after their library or their collective.
_TELLING = _function(
    r"(?i:nccl|rccl|msccl|(nv|roc)shmem|multimem_)"
    r"|((\w*(_|shot))?all|\w*A(ll|LL))_?(?i:reduce|gather|to_?all)|\w*(?i:reduce_?scatter)",
    *("ncclDevKernel_Generic", "mscclKernel_Sum_half_LL", "twoshotAllreduceKernel", "allreduce7", "allToAllV"),
    unlike=("small_reduce_kernel", "trtllm_allreduce::rms_norm_kernel", "scatter_reduce_kernel"),
)
# Symmetric memory's reduce-scatter is its two-shot all-reduce with a fourth template argument of true.
_FIRST_SHOT = Names(
    r"two_shot_all_reduce_kernel(<[^,]+, \d+, \d+, true|I\w+?Li\d+ELi\d+ELb1)",
    "two_shot_all_reduce_kernel<float, 16, 8, true, false>",
    unlike=["two_shot_all_reduce_kernel<float, 16, 8, false, false>"],
)


@functools.lru_cache(maxsize=2**14)
def exchange_kind(kernel: str) -> str | None:
    """The kind of collective that a kernel runs, `other` if its name does not tell which, or None if it runs none."""
    function = _qualified_name(kernel)
    if _LOCAL.fits(function):
        return None
    if _FIRST_SHOT.fits(kernel):
        return "reduce-scatter"
    if kind := first_fit(_RULES, function):
        return kind
    return (collective_kind(function.rpartition("::")[2]) or "other") if _TELLING.fits(function) else None


def _qualified_name(kernel: str) -> str:
    """A kernel's namespaces and function: `a::run` for both `void a::run<8>(int)` and `_ZN1a3runILi8EEEvi`."""
    if not (mangled := _MANGLED.match(kernel)):
        return found[1] if (found := _DEMANGLED.match(kernel)) else ""
    parts: list[str] = []
    at = mangled.end()
    while (mangled[1] or not parts) and (length := _LENGTH.match(kernel, at)):
        at = length.end() + int(length[1])
        parts.append(kernel[length.end() : at])
    return "::".join(parts)
