"""The class of an op's work, such as `matmul` or `elementwise`, by its own name or by its kernel's."""

from __future__ import annotations

import re
from functools import lru_cache

from podlake.transforms.vocabulary import gpu
from podlake.transforms.vocabulary.names import REMEMBERED, Names, first_fit
from podlake.transforms.vocabulary.pytorch_ops import TRAFFIC

MATMUL, ATTENTION, CONVOLUTION = MATRIX_CLASSES = ("matmul", "attention", "convolution")
ELEMENTWISE, REDUCTION, NORMALIZATION, DATA_MOVEMENT = MEMORY_CLASSES = (
    "elementwise",
    "reduction",
    "normalization",
    "data_movement",
)
OPTIMIZER, COLLECTIVE, OTHER = "optimizer", "collective", "other"

SOFTMAX = Names(r"(?i:soft_?max)", "aten::_softmax", "triton_per_fused__softmax_1", "jit(f)/softmax/exp")
GRADIENT = Names(r"backward|transpose\(", "aten::_softmax_backward_data", "jit(f)/transpose(jvp(softmax))/mul")
BATCH_NORM = Names(r"batch_norm", "aten::cudnn_batch_norm")
NORM_LAYER = Names(r"(?i:(layer|rms|batch|group|instance)_?norm)", "LayerNorm_0", "aten::native_layer_norm")
_ATTENTION = Names(
    r"(?i:attention|attn|flash_?(fwd|bwd)|fmha|sdpa|\bmha_|_mha_|_mla_|\bmla_|flashinfer::Batch(Decode|Prefill))",
    *("aten::_flash_attention_forward", "attn_fwd", "paged_attention_ll4mi_reduce_kernel", "splash_mha_fwd"),
    unlike=["vllm::reshape_and_cache_flash_kernel"],
)
_CONVOLUTION = Names(
    r"(?i:conv(olution|olve|\dd|_|$)|fprop|[dw]grad|winograd|scudnn|\digemm|^igemm_|implicit_?gemm|im\w{0,2}2col|AsmConv)"
    r"|[hs](884|1688|16816)cudnn",
    *("aten::cudnn_convolution", "Conv2DBackpropInput", "conv_general_dilated", "igemm_fwd_gtcx2_nhwc_bf16"),
    unlike=["convert_element_type"],
)
# FBGEMM names these for the optimizer of their table.
_LOOKUP = Names(r"(?i:embedding_?(back|for|bag|codegen))|SplitLookup", "split_embedding_backward_codegen_adagrad")
_UPDATE = Names(
    r"(?i:adam|adagrad|rmsprop|fused_?(sgd|lamb))|^(Resource)?(Sparse)?Apply[A-Z]",
    *("aten::_fused_adamw_", "ResourceApplyGradientDescent", "multi_tensor_apply_kernel<AdamFunctor<float>>"),
)


def _words(names: str, *examples: str) -> Names:
    """Ops of just these names, in any of the frameworks' spellings."""
    return Names(rf"^(aten::)?_?(?i:{'|'.join(names.split())})(V\d|_?(Grad|backward)\w*|_)?$", *examples)


def _with_traffic(*kinds: str) -> Names:
    return Names(f"^({'|'.join(re.escape(op) for op, traffic in TRAFFIC.items() if traffic.kind in kinds)})$")


# For the ops of PyTorch, TensorFlow and JAX, and XLA's opcodes. In each list of rules the first that fits decides.
_OP_RULES = (
    (ATTENTION, _ATTENTION),
    (CONVOLUTION, _CONVOLUTION),
    (
        MATMUL,
        Names(r"MatMul|^Einsum$|^(ragged[-_])?dot(_general)?$", "_FusedMatMul", "dot_general")
        | _words(
            r"(add|b|badd|addb|scaled_|int_|grouped_|scaled_grouped_)?mm(_v2)? addmm_activation (add)?mv", "aten::mm"
        )
        | _words(r"linear matmul dot weight_int\dpack_mm", "aten::linear"),
    ),
    (NORMALIZATION, NORM_LAYER),
    (DATA_MOVEMENT, _LOOKUP),
    (OPTIMIZER, _UPDATE),
    (
        DATA_MOVEMENT,
        _with_traffic("copy", "join", "select", "gather", "fill")
        | _words(
            r"cat stack clone contiguous to_copy index\w* embedding\w* (resource)?(gather|scatter)\w* flip "
            r"roll repeat tile transpose concat(enate)? (strided|dynamic[-_](update[-_])?)?slice split pack unpack "
            r"\w*pad\w{0,3} reshape broadcast(_in_dim)? copy(-start|-done)? fill zeroslike (read|assign)variableop",
            *("aten::index_put_", "ConcatV2", "dynamic-update-slice"),
        ),
    ),
    (
        REDUCTION,
        _with_traffic("reduce", "softmax")
        | SOFTMAX
        | Names(r"(?i:(max|avg)_?pool|cross_?entropy|nll_loss)|^reduce([-_](?:[^ps]|sum|prod)|$)", "MaxPoolGrad")
        | _words("sum mean max min prod all any argmax argmin topk sort cumsum", "Mean")
        | Names(r"^BiasAddGrad$", "BiasAddGrad"),
    ),
    (
        ELEMENTWISE,
        _with_traffic("map", "test", "dropout")
        | Names(r"^aten::_foreach_", "aten::_foreach_mul_")
        | _words(
            r"addn? biasadd sub(tract)? mul(tiply)? (real)?div(ide|nonan)? neg(ate)? r?sqrt square exp log pow tanh "
            r"sigmoid logistic relu6? [gs]?elu cast convert(_element_type)? select(_n)? m(ax|in)imum compare "
            r"(greater|less|not)?(equal)? squareddifference random\w* assign(add|sub)variableop",
            *("AddV2", "ReluGrad"),
        ),
    ),
)
_KERNEL_RULES = (
    # Inductor names a kernel for the ops around it too, so only its kind counts, unless it is a template.
    (ELEMENTWISE, Names(r"^triton_(poi|for)_|^triton__?\d", "triton_poi_fused_convolution_relu_0", "triton__0d1d2d")),
    (NORMALIZATION, Names(r"^triton_(red|per)_.*(_norm|rsqrt)", "triton_red_fused_add_mean_mul_pow_rsqrt_0")),
    (REDUCTION, Names(r"^triton_(red|per|spl)_", "triton_per_fused__softmax_bmm_1")),
    (ATTENTION, _ATTENTION),
    (DATA_MOVEMENT, Names(r"(?i:nchwTo|nhwcTo|^batched_transpose|^_finalize_matmul)", "nchwToNhwcKernel")),
    (CONVOLUTION, _CONVOLUTION),
    (
        MATMUL,
        gpu.MATRIX_KERNEL
        | Names(
            r"(?i:matmul|^bmm_|^triton_(tem|mm|bmm)|marlin|fused_moe_kernel|fmoe|^t?gmm|splitKreduce)", "_matmul_ogs"
        )
        | Names(r"Gemm|wvSplitK", "GroupedGemmKernel"),
    ),
    (NORMALIZATION, NORM_LAYER | Names(r"\bbn_[fb]w|(?i:_ln_|\bln_[fb]wd)", "cudnn::bn_bw_1C11_kernel_new")),
    (DATA_MOVEMENT, _LOOKUP),
    (OPTIMIZER, _UPDATE),
    (
        DATA_MOVEMENT,
        gpu.NO_KERNEL
        | Names(
            r"(?i:copy|transpose|permute|gather|scatter|index_?(select|put|elementwise)"
            r"|FillFunctor|concatenate|and_cache|kv_?cache|memset|slice|SubTensorOp|SwapDimension)",
            *("CatArrayBatchedCopy", "store_kvcache"),
            unlike=["rotary_embedding_kernel"],
        ),
    ),
    (REDUCTION, SOFTMAX | Names(r"(?i:reduc|pool|top_?k|sort|scan|argmax|cross_?entropy)", "reduce_kernel")),
    (
        ELEMENTWISE,
        Names(
            r"(?i:elementwise|pointwise|act_and_mul|silu|[gr]elu|swiglu|rotary|rope|dropout|quant|cast|convert)"
            r"|^(loop|wrapped)_|EigenMetaKernel|multi_tensor_apply",
            *("vectorized_elementwise_kernel", "loop_add_fusion"),
        ),
    ),
)
_CATEGORY_RULES = (
    (MATMUL, Names(r"convolution|^dot$|output fusion", "convolution fusion")),
    (REDUCTION, Names(r"^input fusion$", "input fusion")),
    (ELEMENTWISE, Names(r"^loop fusion$|elementwise", "loop fusion", "non-fusion elementwise")),
    (DATA_MOVEMENT, Names(r"^data formatting$|-(start|done)$", "data formatting", "async-done")),
)


@lru_cache(REMEMBERED)
def class_of_op(op_type: str | None) -> str | None:
    """The class of a framework's op or of an XLA opcode; None if its name does not tell."""
    return None if not op_type or op_type.startswith("triton_") else first_fit(_OP_RULES, op_type)


@lru_cache(REMEMBERED)
def class_of_kernel(kernel: str) -> str | None:
    """The class of a kernel; None if its name does not tell.

    Its function's own name comes first. Its parameters can name anything, but a generic function needs its template's.
    """
    function = gpu.short_name(kernel)
    found = None if _GENERIC.fits(function) else first_fit(_KERNEL_RULES, function)
    return found or first_fit(_KERNEL_RULES, kernel)


def class_of_category(category: str | None) -> str | None:
    """The class of one of XLA's categories; None if it can be several."""
    return first_fit(_CATEGORY_RULES, category) or class_of_op(category)


_GENERIC = Names(r"elementwise_kernel|multi_tensor_apply", "vectorized_elementwise_kernel")

# The generation of NVIDIA's matrix instructions that a kernel was written for.
KERNEL_GENERATIONS = (
    (70, Names(r"^(void )?(volta|sm70)_|cutlass_70_", "volta_fp16_s884gemm_fp16_128x128_ldg8_f2f_nn")),
    (75, Names(r"^(void )?(turing|sm75)_|cutlass_75_", "cutlass_75_tensorop_bf16_s1688gemm_bf16_256x128_tn_align1")),
    (80, Names(r"^(void )?(ampere|sm8\d)_|cutlass_80_", "ampere_bf16_s16816gemm_bf16_128x128_ldg8_f2f_tn")),
    (90, Names(r"^(void )?sm90_|cutlass3x_sm90_", "sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n")),
)
ALIGNMENT = Names(r"_align(\d{1,2})\b", "cutlass_80_tensorop_bf16_s16816gemm_bf16_256x128_64x3_tn_align2")
AMD_TILE = Names(r"^Cijk_\w+?_MT(\d{1,4})x(\d{1,4})x", "Cijk_Alik_Bljk_BBS_BH_MT256x224x64_MI16x16x1")
NAMED_KERNEL = Names(r"\bKernel2?<(\w+)>", "void cutlass::Kernel2<cutlass_75_tensorop_bf16_s1688gemm>(Params)")
