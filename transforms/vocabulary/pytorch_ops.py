"""The ops of PyTorch whose cost follows from their inputs, and which input is which."""

from __future__ import annotations

from typing import NamedTuple

from podlake.transforms.vocabulary.names import Names, exactly

_ABSENT = 999  # The position of an input that an op does not have.


class Formula(NamedTuple):
    """How to cost an op. The numbers are positions among its inputs, but for `sequence_axis`, which is a dimension.

    Attributes:
        window: How far attention looks to the left. The next input says how far to the right.
        lengths: The offsets of packed sequences of queries.
        longest: The most queries in one of those. The next input is the most keys.
        cached: Inputs that, if given, say that the keys are a cache of which an unknown part is used.
        offsets: Where a grouped product's groups end.
    """

    kind: str
    tensors: tuple[int, ...]
    is_causal: int = _ABSENT
    sequence_axis: int = 2
    window: int = _ABSENT
    lengths: int = _ABSENT
    longest: int = _ABSENT
    cached: tuple[int, ...] = ()
    offsets: int = _ABSENT


def _fused(name: str, forward: int, backward: int) -> dict[str, Formula]:
    op = f"aten::_scaled_dot_product_{name}"
    return {
        op: Formula("attention", (0, 1, 2), forward),
        f"{op}_backward": Formula("attention_backward", (1, 2, 3), backward),
    }


def _flash(op: str, is_causal: int, window: int, *packed: int, cached: tuple[int, ...] = ()) -> dict[str, Formula]:
    """An op with FlashAttention's layout, in which the sequence comes before the heads."""
    kind, tensors = ("attention_backward", (1, 2, 3)) if op.endswith(("backward", "bwd")) else ("attention", (0, 1, 2))
    lengths, longest = packed or (_ABSENT, _ABSENT)
    return {op: Formula(kind, tensors, is_causal, 1, window, lengths, longest, cached)}


def _aten(names: str) -> list[str]:
    """Some ops, and their forms that work in place."""
    return [f"aten::{name}{suffix}" for name in names.split() for suffix in ("", "_")]


FORMULAS = {
    **dict.fromkeys(_aten("mm bmm _scaled_mm _scaled_mm_v2 _int_mm"), Formula("product", (0, 1))),
    **dict.fromkeys(_aten("addmm baddbmm _addmm_activation"), Formula("product", (1, 2, 0))),
    "aten::_grouped_mm": Formula("grouped_product", (0, 1), offsets=2),
    "aten::_scaled_grouped_mm": Formula("grouped_product", (0, 1), offsets=4),
    "aten::_scaled_grouped_mm_v2": Formula("grouped_product", (0, 1), offsets=8),
    **dict.fromkeys(("aten::convolution", "aten::_convolution"), Formula("convolution", (0, 1))),
    "aten::convolution_backward": Formula("convolution_backward", (0, 1, 2)),
    **_fused("flash_attention", 4, 11),
    **_fused("flash_attention_for_cpu", 4, 7),
    **_fused("efficient_attention", 6, 11),
    **_fused("cudnn_attention", 6, 14),
    **_flash("aten::_flash_attention_forward", 8, 11, 3, 5, cached=(13, 15)),
    **_flash("aten::_flash_attention_backward", 11, 15, 6, 8),
    **_flash("flash_attn::_flash_attn_forward", 5, 6),
    **_flash("flash_attn::_flash_attn_backward", 11, 12),
    **_flash("flash_attn::_flash_attn_varlen_forward", 9, 10, 3, 5, cached=(15, 17)),
    **_flash("flash_attn::_flash_attn_varlen_backward", 15, 16, 9, 11),
    **_flash("flash_attn_3::fwd", 24, 25, 7, 12, cached=(11, 14)),
}
COSTED_OP = exactly(*FORMULAS)


class Traffic(NamedTuple):
    """What an op without matrix products reads and writes.

    `kind` names its formula. The first `inputs` positions can be operands.
    `axes` is the position of the dimensions that it works along.
    """

    kind: str
    inputs: int = 1
    axes: int = 1


TRAFFIC = {
    op: traffic
    for traffic, names in (
        (
            Traffic("map"),
            "abs neg exp exp2 expm1 log log2 log1p sqrt rsqrt reciprocal sin cos tanh erf sigmoid relu silu gelu mish "
            "elu leaky_relu hardtanh hardswish hardsigmoid softplus threshold floor ceil round trunc sign sgn tril "
            "triu bitwise_not nan_to_num cumsum cumprod flip roll",
        ),
        (
            Traffic("map", 2),
            "add sub rsub mul div pow maximum minimum remainder fmod floor_divide clamp_min clamp_max masked_fill "
            "bitwise_and bitwise_or bitwise_xor threshold_backward sigmoid_backward tanh_backward silu_backward "
            "gelu_backward hardtanh_backward hardswish_backward leaky_relu_backward native_dropout_backward "
            "_softmax_backward_data _log_softmax_backward_data",
        ),
        (Traffic("map", 3), "where addcmul addcdiv lerp clamp"),
        (Traffic("test"), "logical_not isnan isinf"),
        (Traffic("test", 2), "eq ne lt le gt ge logical_and logical_or"),
        (Traffic("dropout"), "native_dropout _fused_dropout"),
        (Traffic("fill"), "fill zero uniform normal bernoulli"),
        (Traffic("copy", 2), "copy"),
        (Traffic("join"), "cat"),
        (Traffic("select"), "index_select"),
        (Traffic("gather"), "gather"),
        (Traffic("reduce"), "sum nansum mean prod amax amin max min argmax argmin any all var std var_mean"),
        (Traffic("reduce", axes=2), "norm linalg_vector_norm"),
        (Traffic("softmax"), "_softmax _log_softmax"),
        (
            Traffic("normalize"),
            "native_layer_norm _fused_rms_norm native_group_norm native_batch_norm _native_batch_norm_legit "
            "cudnn_batch_norm miopen_batch_norm",
        ),
        (
            Traffic("normalize", 2),
            "native_layer_norm_backward _fused_rms_norm_backward native_group_norm_backward "
            "native_batch_norm_backward cudnn_batch_norm_backward miopen_batch_norm_backward",
        ),
    )
    for op in _aten(names)
}
IN_PLACE_OP = Names(r"_$", "aten::add_", unlike=["aten::add"])
# The op of a kernel of Inductor's lists all its arrays. It uses only a part of one that it indexes.
GENERATED_OP = Names(r"^triton_(poi|red|per)_fused", "triton_poi_fused_add_3", unlike=["triton_tem_fused_mm_0"])
INDEXING_OP = Names(r"embedding|index|slice|select|gather|scatter|split|nll_loss", "triton_poi_fused_embedding_0")
MOVING_OP = exactly(*TRAFFIC) | GENERATED_OP
# The trace has no type for a list of tensors, but the kernel that joins them is named for it.
JOINED_TYPE = Names(
    r"CatArrayBatchedCopy\w*<(?:[\w:() ]*OpaqueType<(\d)|([\w:]+))",
    "CatArrayBatchedCopy<at::native::(anonymous namespace)::OpaqueType<2u>, unsigned int, 4, 64, 64>",
    "CatArrayBatchedCopy<float, unsigned int, 1, 128, 1>",
)
