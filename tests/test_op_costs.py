"""The classes, costs and roofs of single ops, on traces whose answers can be worked out."""

import pytest
from hlo import Program
from kineto import A100, Kineto, inputs
from test_pytorch import rows
from traces import Trace

from podlake.transforms.normalize.devices.peaks import Gpu, gpu_roofs, ratio_for, tpu_roofs
from podlake.transforms.vocabulary.op_classes import class_of_kernel

GIB, BF16 = 2**30, "c10::BFloat16"
H100 = A100 | {"name": "NVIDIA H100 80GB HBM3", "computeMajor": 9, "numSms": 132}


def one_op(op, arguments, *columns, kernel="kernel", length=1000):
    trace = Kineto(deviceProperties=[H100]).work(op, 0, 10, 10 + length, arguments, kernel=kernel)
    (row,) = rows(trace, "podlake_op_costs", *columns)
    return row


@pytest.mark.parametrize(
    ("op", "given", "work", "elements"),
    [
        ("aten::add", [(8, 16), (16,), 1], "elementwise", 128 + 16 + 128),
        ("aten::mul", [(8, 1), (1, 16)], "elementwise", 8 + 16 + 128),
        ("aten::mul", [(8, 16), (), (8, 16)], "elementwise", 128 + 128),  # The last receives the result.
        ("aten::gt", [(8, 16), 0], "elementwise", 128 + 128 / 4),
        ("aten::mean", [(8, 16), [-1], True], "reduction", 128 + 8),
        ("aten::_softmax", [(8, 16), -1, False], "reduction", 128 + 128),
        ("aten::native_layer_norm_backward", [(8, 16), (8, 16), [16]], "normalization", 3 * 128),
        ("aten::copy_", [(8, 16), (16,), False], "data_movement", 16 + 128),
        ("aten::index_select", [(1000, 16), 0, (8,)], "data_movement", 128 + 8 + 128),
        ("aten::fill_", [(8, 16), 0], "data_movement", 128),
        ("triton_poi_fused_mm_relu_0", [(8, 16), (8, 16), 128], "other", 256),
    ],
)
def test_bytes_follow_from_shapes(op, given, work, elements):
    assert one_op(op, inputs(*given), "class", "flops", "bytes_accessed") == (work, None, 4 * elements)


def test_an_expanded_operand_is_read_once():
    expanded = inputs((8, 16), (8, 16), 1) | {"Input Strides": [[16, 1], [0, 1], []]}
    assert one_op("aten::add", expanded, "bytes_accessed") == (4 * (128 + 16 + 128),)


def test_a_list_of_tensors_takes_its_type_from_the_kernel():
    joined = {"Input Dims": [[[8, 4], [8, 12]], []], "Input type": ["TensorList", "Scalar"]}
    assert one_op("aten::cat", joined, "bytes_accessed", kernel="CatArrayBatchedCopy<OpaqueType<2u>, int>") == (512,)
    assert one_op("aten::cat", joined, "bytes_accessed") == (None,)


def test_a_copy_from_the_host_is_not_held_against_the_memory():
    assert one_op("aten::copy_", inputs((8,), (8,)), "class", "hbm_bytes", kernel="Memcpy HtoD") == (
        "data_movement",
        None,
    )


@pytest.mark.parametrize(
    ("length", "expected"), [(100, (2**28, 2**28)), (70, (2**28, 70 * 3.35e6)), (10, (None, None))]
)
def test_the_cache_explains_some_bytes_beyond_the_peak_but_not_all(length, expected):
    assert one_op("aten::neg", inputs((2**25,)), "bytes_accessed", "hbm_bytes", length=length) == expected


PACKED = [(100, 4, 8), (100, 2, 8), (100, 2, 8), (4,), (4,), 60, 60, 0.0, 1.0]


@pytest.mark.parametrize(
    ("op", "given", "flops", "sizes"),
    [
        ("aten::addmm_", [(3, 5), (3, 4), (4, 5)], 120, (1, 3, 5, 4)),
        ("aten::_scaled_mm_v2", [(3, 4), (4, 5)], 120, (1, 3, 5, 4)),
        ("aten::_grouped_mm", [(16, 4), (8, 4, 5), (8,)], 640, (8, 2, 5, 4)),
        ("aten::_scaled_grouped_mm", [(3, 16), (16, 5), (3,), (5,), (8,)], 480, (8, 3, 5, 2)),
        # Four heads of 8 share two of keys. A pair of a query and a key takes 2 products of 2 FLOPs for each of the 32.
        ("flash_attn::_flash_attn_forward", [(1, 16, 4, 8), *[(1, 16, 2, 8)] * 2, 0, 1, True, 3, 0], 128 * 56, None),
        ("flash_attn::_flash_attn_forward", [(1, 2, 4, 8), *[(1, 16, 2, 8)] * 2, 0, 1, True, -1, -1], 128 * 30, None),
        ("flash_attn::_flash_attn_varlen_forward", [*PACKED, False], 128 * (60**2 + 2 * 20**2), None),
        ("flash_attn::_flash_attn_varlen_forward", [*PACKED, False, -1, -1, 0, None, False, (3, 9)], None, None),
    ],
)
def test_flops_of_products_and_attention(op, given, flops, sizes):
    assert one_op(op, inputs(*given), "flops", "batch", "m", "n", "k") == (flops, *(sizes or [None] * 4))


@pytest.mark.parametrize(
    ("kernel", "work"),
    [
        ("Cijk_Alik_Bljk_BBS_BH_Bias_HA_S_SAV_UserArgs_MT256x32x64_MI16x16x1", "matmul"),
        ("void paged_attention_ll4mi_QKV_mfma16_kernel<0, __hip_bfloat16>(int)", "attention"),
        ("void pytorch_flash::flash_fwd_kernel<Traits<64, cutlass::bfloat16_t>>(Params)", "attention"),
        ("void vllm::reshape_and_cache_flash_kernel<__hip_bfloat16>(int)", "data_movement"),
        ("void at::native::elementwise_kernel<128, direct_copy_kernel_cuda(Iterator&)>(int)", "data_movement"),
        ("void at::native::vectorized_elementwise_kernel<4, CUDAFunctor_add<float>>(int)", "elementwise"),
        ("triton_poi_fused_convolution_relu_0", "elementwise"),
        ("triton_red_fused_add_mean_mul_pow_rsqrt_0", "normalization"),
        ("sm90_xmma_fprop_implicit_gemm_bf16bf16", "convolution"),
        ("my_kernel", None),
    ],
)
def test_a_kernel_without_an_op_has_a_class_by_its_name(kernel, work):
    assert class_of_kernel(kernel) == work


@pytest.mark.parametrize(
    ("device", "tflops", "gb_per_s"),
    [
        # With or without the clock that an xplane states, and with or without its name.
        (Gpu("NVIDIA GeForce RTX 4090", False, (8, 9), 128, 0, 24 * GIB, 0), 165.2, 1008),
        (Gpu("", False, (8, 9), 128, 2.52, 23.5 * GIB, 1008), 165.2, 1008),
        (Gpu("NVIDIA H100 80GB HBM3", False, (9, 0), 132, 1.98, 80 * GIB, 3352), 989, 3350),
        (Gpu("NVIDIA H20", False, (9, 0), 78, 1.98, 96 * GIB, 0), 148, 4000),
        (Gpu("NVIDIA GB300", False, (10, 3), 152, 0, 288 * GIB, 0), 2500, 8000),
        (Gpu("NVIDIA GeForce RTX 4090 Laptop GPU", False, (8, 9), 76, 0, 16 * GIB, 0), None, None),
        (Gpu("", True, (9, 4), 304, 0, 256 * GIB, 0), 1307, 6000),
        (Gpu("", True, (9, 5), 256, 0, 288 * GIB, 0), 2517, 8000),
        (Gpu("", True, (9, 4), 38, 0, 24 * GIB, 0), 1307 / 8, 5300 / 8),
        (Gpu("AMD Instinct MI300X", True, (9, 4), 152, 0, 96 * GIB, 0), 1307 / 2, 5300 / 2),
        (Gpu("NVIDIA A100-SXM4-80GB MIG 1g.20gb", False, (8, 0), 14, 0, 20 * GIB, 0), 312 * 14 / 108, 2039 / 4),
    ],
)
def test_a_card_has_one_peak_and_a_partition_its_share(device, tflops, gb_per_s):
    roofs = gpu_roofs(device)
    assert (roofs.tflops, roofs.gb_per_s) == pytest.approx((tflops, gb_per_s))
    assert bool(roofs.source) == bool(tflops)


@pytest.mark.parametrize(
    ("roofs", "element", "kernel", "ratio"),
    [
        (gpu_roofs(Gpu("NVIDIA H100", False, (9, 0), 132, 0, 0, 0)), "f32", "sm80_xmma_gemm_f32f32_ffma", 67 / 989),
        (gpu_roofs(Gpu("NVIDIA H100", False, (9, 0), 132, 0, 0, 0)), "f32", "sm90_xmma_gemm_f32f32_tf32f32", 0.5),
        (gpu_roofs(Gpu("gfx942", True, (9, 4), 304, 0, 0, 0)), "f32", "Cijk_Ailk_Bljk_SB_MT64x64x16_MI16x16", 1 / 8),
        (gpu_roofs(Gpu("gfx950", True, (9, 5), 256, 0, 0, 0)), "f32", "", 1 / 16),
        (gpu_roofs(Gpu("gfx908", True, (9, 0), 120, 0, 0, 0)), "bf16", "", 0.5),
        (gpu_roofs(Gpu("", False, (10, 3), 160, 2, 0, 0)), "f64", "", 4 / 8192),
        (tpu_roofs("TPU8i"), "f8e4m3fn", "", 8),
    ],
)
def test_the_peak_goes_by_the_type_and_the_kernel(roofs, element, kernel, ratio):
    assert ratio_for(roofs.ratios, [element] * 2, kernel) == pytest.approx(ratio)


def remedies(*ops, region=None):
    """The remedy of each of some ops that run one after another. Each is a name, its inputs, and any kernel."""
    trace = Kineto()
    if region:
        trace.op(region, 0, 10 * len(ops) + 10)
    for at, (op, given, *kernel) in enumerate(ops):
        name = kernel[0] if kernel else "kernel"
        trace.work(op, 10 * at + 1, 1000 * at + 100, 1000 * at + 900, inputs(*given, kind=BF16), kernel=name)
    return rows(trace, "podlake_op_costs", "remedy", "fused_bytes_fraction")


X, QUERIES, KEYS, SCORES = (8, 64), (4, 32, 8), (4, 8, 32), (4, 32, 32)


def test_ops_that_hand_on_their_results_are_a_chain():
    norm = [("aten::pow", [X, 2]), ("aten::mean", [X, [-1]]), ("aten::rsqrt", [(8, 1)]), ("aten::mul", [X, (8, 1)])]
    assert remedies(*norm) == [("unfused", pytest.approx(2 * 512 / (5 * 512 + 4 * 8)))] * 4
    assert remedies(*norm, region="Torch-Compiled Region: 0/0") == [(None, None)] * 4


@pytest.mark.parametrize(
    "ops",
    [
        [("aten::neg", [X]), ("aten::exp", [(3, 5)])],
        [("aten::add_", [X, X, 1])] * 2,
        [("aten::neg", [X]), ("aten::mm", [X, (64, 64)]), ("aten::exp", [X])],
        # A classifier, and a mixture's router before its experts.
        [("aten::mm", [X, (64, 10)]), ("aten::_softmax", [(8, 10), -1]), ("aten::mm", [X, (64, 128)])],
    ],
)
def test_ops_that_share_no_array_are_not_fused(ops):
    assert set(remedies(*ops)) == {(None, None)}


def test_written_out_attention_is_found_in_both_passes():
    scores, mix = ("aten::bmm", [QUERIES, KEYS]), ("aten::bmm", [SCORES, QUERIES])
    between = [("aten::div", [SCORES, 8]), ("aten::_softmax", [SCORES, -1]), ("aten::copy_", [QUERIES, QUERIES])]
    kept = ("unfused_attention", pytest.approx(2 / 3 * 1 / 2))
    assert remedies(scores, *between, mix) == [kept, *[("unfused_attention", 0)] * 2, (None, None), kept]
    backward = [mix, scores, ("aten::_softmax_backward_data", [SCORES, SCORES, -1]), ("aten::bmm", [KEYS, SCORES]), mix]
    assert {remedy for remedy, _ in remedies(*backward)} == {"unfused_attention"}


def test_xla_has_classes_sizes_and_written_out_attention_too():
    program, trace = Program(), Trace()
    for name, dimensions in (("q", QUERIES), ("k", KEYS), ("v", QUERIES)):
        program.add(name, "parameter", dimensions)
    program.add("scores", "dot", SCORES, "q", "k", op="jit(f)/dot_general").dot.left_contracting.append(2)
    program.add("weights", "exponential", SCORES, "scores", op="jit(f)/exp")
    program.add("mix", "dot", QUERIES, "weights", "v", op="jit(f)/dot_general").dot.left_contracting.append(2)
    for at, op in enumerate(("scores", "weights", "mix")):
        trace.launch(10 * at, op, 10 * at + 2, 10 * at + 8, hlo_op=op, program_id=3)
    assert rows(program.embed(trace, "jit_f(3)"), "podlake_op_costs", "class", "batch", "m", "n", "k", "remedy") == [
        ("matmul", 4, 32, 32, 8, "unfused_attention"),
        ("elementwise", None, None, None, None, "unfused_attention"),
        ("matmul", 4, 32, 8, 32, "unfused_attention"),
    ]
