"""The kernels, copies and driver calls of GPUs, and of other devices where they are alike."""

from __future__ import annotations

from functools import lru_cache

from podlake.transforms.vocabulary.exchange_kernels import exchange_kind
from podlake.transforms.vocabulary.names import REMEMBERED, Names, first_fit

NARROW_KERNEL = Names(
    r"(?i:half|fp16|bfloat16|bf16|(^|[^a-z0-9])f16|fp8|e4m3|e5m2|hgemm|h884|h1688|h16816)"
    r"|^nvjet_[htq]|^Cijk_\w+?_(BBS|HHS|BSS|HSS|HB|F8)",
    *("volta_fp16_s884gemm_fp16_128x128_ldg8_f2f_nn", "nvjet_tst_128x256_64x4_2x1_v_bz_coopA_TNT"),
    unlike=["volta_sgemm_128x64_nn"],
)
WIDE_KERNEL = Names(
    r"(?i:[sdcz]gemm|scudnn|\bfloat[24]?\b|\bdouble\b|fp?(32|64)|s1688|sconv)|^nvjet_s|^Cijk_\w{4}_\w{4}_[SD]B?_",
    *("volta_sgemm_128x64_nn", "void Eigen::internal::EigenMetaKernel<Eigen::Tensor<float, 1>>"),
    unlike=["loop_add_fusion", "gemm_fusion_dot_1"],
)
WIDE_SHAPE = Names(r"\b(float|double)\[", "(float[32,128])", unlike=["(bfloat16[32,128])"])
NARROW_SHAPE = Names(r"half|bfloat16", "(half[32,128];half[128,10])", unlike=["(float[32,128])"])  # The stat `shape`.
MATRIX_KERNEL = Names(
    r"(^|[^b]|[^f]b)gemm|gemv|^nvjet|^Cijk_|xmma|cutlass",
    "nvjet_tst_128x256_64x4",
    "volta_sgemm_128x64_nn",
    unlike=["loop_add", "fbgemm_gpu::permute_2D_data_kernel"],
)

COPY_IN = Names(
    r"^(?i:Memcpy ?[HM](to|2)D|CopyHostToDevice)",
    "MemcpyH2D",
    "Memcpy M2D",
    "Memcpy HtoD (Pinned -> Device)",
    "CopyHostToDevice",
)
COPY_OUT = Names(r"^(?i:Memcpy ?D(to|2)[HM]|CopyDeviceToHost)", "MemcpyD2H", "Memcpy DtoH (Device -> Pageable)")
COPY_DEVICE = Names(
    r"^(?i:Memcpy ?(D(to|2)D|P(to|2)P)|CopyDeviceToDevice|__amd_rocclr_copyBuffer)",
    *("MemcpyD2D", "MemcpyP2P", "__amd_rocclr_copyBuffer.kd"),
)
OVER_A_LINK = COPY_IN | COPY_OUT | Names(r"^(?i:Memcpy ?P(to|2)P)", "Memcpy PtoP (Device -> Device)")
PAGEABLE_COPY = Names(r"Pageable", "Memcpy DtoH (Device -> Pageable)", unlike=["Memcpy DtoH (Device -> Pinned)"])
PINNED_COPY = Names(r"Pinned", "Memcpy HtoD (Pinned -> Device)")
MEMSET = Names(r"^(?i:memset|__amd_rocclr_fillBuffer)", "Memset", "__amd_rocclr_fillBufferAligned.kd")
NO_KERNEL = Names(r"^(?i:memcpy|memset|Copy(Host|Device)To|__amd_rocclr_)", "MemcpyH2H", "Memset")

# On the host.
HOST_COPY_IN = Names(r"^(?i:MemcpyH(to|2)D)", "MemcpyH2D", "MemcpyHToD")
LAUNCH = Names(
    r"Launch|^runFunction|^Enqueue@",
    "runFunction",
    "cudaLaunchKernel",
    "hipExtModuleLaunchKernel",
    "cudaGraphLaunch",
    unlike=["cudaMemcpy"],
)
DRIVER_CALL = Names(r"^(cu|cuda|hip)[A-Z]", "cudaMalloc", "hipLaunchKernel", unlike=["cudnn-conv.1"])
_ALLOCATION = Names(r"^(cu|cuda|hip)(Malloc|Free|Mem(Alloc|Create|Free)|Host(Alloc|Malloc|Register))", "cudaFree")
DRIVER_WORK = (("allocating", _ALLOCATION), ("launching", DRIVER_CALL))
GRAPH_LAUNCH = Names(r"^(cu|cuda|hip)GraphLaunch", "cudaGraphLaunch", "hipGraphLaunch")
SYNCHRONIZE = Names(
    r"Synchronize|^synchronize(Stream|Device|Event)?$|^(ur|pi)(Events?Wait|QueueFinish)$",
    "urEventWait",
    "synchronizeStream",
    "cuStreamSynchronize",
    "hipEventSynchronize",
    unlike=["cuLaunchKernel"],
)

# Whether a kernel uses Tensor Cores, or AMD's matrix cores. The first rule that fits decides.
_TENSOR_CORE_RULES = (
    # A tensor-core library's fallback to ordinary cores.
    (False, Names(r"_ffma|simt", "sm80_xmma_gemm_f32f32_f32f32_f32_nn_n_tilesize32x32x8_stage3_ffma_aligna4")),
    (
        True,
        Names(
            r"16816|[chs]1688|[hs]884|i16832|i8816|[hwx]mma|gmma|tensorop|tcgen05|nvjet|flash_(fwd|bwd)|fmha|sdpa"
            r"|conv1x1|conv2d_c1_k1|dgrad_1x1_stride_2x2|direct_group|first_layer_wgrad_kernel"
            r"|^Cijk_.*_MI\d|mfma|[xX]dl|^igemm_\w+_gtcx",
            *("ampere_bf16_s16816gemm_bf16_128x128_ldg8_f2f_tn", "Cijk_Alik_Bljk_BBS_BH_MT256x224x64_MI16x16x1"),
        ),
    ),
    (
        False,
        Names(
            r"[sdcz]gemm|gemv|scudnn|^Cijk_|fft|winograd|[iI]m\w{0,8}2[cC]ol|_engine|implicit_convolve|nchw|nhwc"
            r"|Eigen::|tensorflow::|cub::|cudnn::|rocclr|^(loop|input|wrapped)_",
            *("volta_sgemm_128x64_nn", "loop_add_fusion"),
        ),
    ),
)
# XLA generates these with Triton, which takes the Tensor Cores for narrow types.
_TRITON_GEMM = Names(r"^((triton_)?gemm_fusion|triton_gemm)", "gemm_fusion_dot_1", "triton_gemm_dot_5")


@lru_cache(REMEMBERED)
def uses_tensor_cores(kernel: str, is_narrow_matrix_op: bool) -> bool | None:
    """Whether a kernel uses Tensor Cores, or None if its name does not tell."""
    verdict = False if exchange_kind(kernel) else first_fit(_TENSOR_CORE_RULES, kernel)
    return True if verdict is None and is_narrow_matrix_op and _TRITON_GEMM.fits(kernel) else verdict


# AMD's matrix cores also take plain 32-bit floats, and its libraries name the kernels that do not.
_AMD_PLAIN_FP32 = Names(r"^Cijk_\w{4}_\w{4}_SB?_([^M]|M[^X])", "Cijk_Ailk_Bljk_SB_MT64x64x16_MI16x16x4x1")
# These can take most of an op's time, and say nothing of its products.
_HELPER = Names(r"(?i:nchwTo|nhwcTo)|Eigen::|tensorflow::|cub::|rocclr|^(loop|input|wrapped)_", "nchwToNhwcKernel")
# These convolve with fewer multiplications than the FLOPs count.
FEWER_PRODUCTS = Names(r"(?i:winograd|fft|cgemm)|_f[23]x[23]_", "volta_scudnn_winograd_128x128_ldg1_ldg4")


def lacks_tensor_cores(kernel: str) -> bool:
    """Whether a kernel's name shows that it multiplies matrices on ordinary cores."""
    return uses_tensor_cores(kernel, False) is False and not _HELPER.fits(kernel)


def is_plain_fp32(kernel: str) -> bool:
    """Whether a kernel's name shows that it would multiply 32-bit floats as they are, and not as TF32."""
    return lacks_tensor_cores(kernel) or _AMD_PLAIN_FP32.fits(kernel)


_FUNCTION = Names(
    r"^(?:void )?(?:(?:\(anonymous namespace\)|\w+)::)*(\w+)[<(]", "void at::native::reduce_kernel<512>(T)"
)


@lru_cache(REMEMBERED)
def short_name(kernel: str) -> str:
    """A kernel's function without its namespace, template arguments and parameters. Any other name stays."""
    return _FUNCTION.part(kernel) or kernel
