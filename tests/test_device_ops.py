"""Kernel stats, HLO op stats, the op profile and the roofline."""

import pytest
from hlo import Program
from traces import Trace

from podlake.schemas.proto import hlo_pb2
from podlake.transforms.hlo.costs import flops_and_bytes
from podlake.transforms.hlo.program import Program as Compiled
from podlake.transforms.hlo.shapes import signature
from podlake.transforms.vocabulary.gpu import uses_tensor_cores

PEAKS = {"peak_teraflops_per_second": 100.0, "peak_hbm_bw_gigabytes_per_second": 1000.0}


def test_kernels_by_launch_shape_and_op(analyse):
    trace = Trace()
    small = "regs:32 static_shared:64 dynamic_shared:128 grid:2,1,1 block:64,1,1 occ_pct:50"
    for start, end, details in ((0, 10, small), (10, 40, small), (40, 45, "regs:32 grid:9,1,1")):
        trace.launch(start, "turing_h1688gemm", start, end, tf_op="a/MatMul_1:MatMul", kernel_details=details)
    trace.launch(50, "volta_sgemm", 50, 65, tf_op="a/MatMul_1:MatMul", kernel_details="regs:8")
    trace.launch(70, "mine", 70, 72, kernel_details="regs:8")
    trace.launch(80, "MemcpyH2D", 80, 99)
    query = analyse(trace, trace)
    shape = "registers, static_shared_bytes, dynamic_shared_bytes, grid, block, occupancy_percent"
    assert query(
        f"SELECT {shape}, occurrences, total_us, mean_us, min_us, max_us FROM kernel_stats WHERE rank = 1"
    ) == [(32, 64, 128, "2,1,1", "64,1,1", 50, 4, 80, 20, 10, 30)]
    assert query("SELECT kernel_name, tensor_core_eligible, uses_tensor_cores FROM kernel_stats ORDER BY rank") == [
        ("turing_h1688gemm", True, True),
        ("volta_sgemm", True, False),
        ("turing_h1688gemm", True, True),
        ("mine", None, None),
    ]
    assert query("SELECT tensor_core_fraction FROM op_stats WHERE op_type = 'MatMul'") == [(0.75,)]


@pytest.mark.parametrize(
    ("kernel", "verdict"),
    [
        ("nvjet_tst_128x256_64x4_2x1_v_bz_coopA_TNN", True),
        ("cutlass_80_tensorop_bf16_s16816gemm", True),
        ("sm90_xmma_gemm_bf16bf16_bf16f32", True),
        ("sm80_xmma_gemm_f32f32_f32f32_f32_nn_n_tilesize32x32x8_ffma", False),
        ("Cijk_Ailk_Bljk_BBS_BH_MT256x128x64_MI16x16x16x1", True),
        ("Cijk_Ailk_Bljk_SB_MT64x64x8", False),
        ("my_kernel", None),
    ],
)
def test_tensor_core_names(kernel, verdict):
    assert uses_tensor_cores(kernel, False) is verdict


def tpu_program(program_id=7):
    """100 µs: a loop of two equal matmuls and an elementwise op, an infeed, and 20 µs idle."""
    trace = Trace()
    core = trace.tpu(**PEAKS)
    core.event("Steps", "1", 0, 100)
    core.event("XLA Modules", f"jit_step({program_id})", 0, 80)
    core.op("infeed", 0, 10, "infeed", program_id=program_id, flops=0, bytes_accessed=0)
    core.op("while", 10, 80, "while", program_id=program_id, flops=10**12)
    matmul = {"flops": 10**9, "bytes_accessed": 10**6, "deduplicated_name": "dot.1", "source": "model.py:9"}
    core.op("dot.1", 10, 30, "convolution", program_id=program_id, tf_op="jit(step)/dot_general:", **matmul)
    core.op("dot.2", 30, 50, "convolution", program_id=program_id, **matmul)
    core.op("add.remat", 50, 75, "loop fusion", program_id=program_id, flops=10**6, bytes_accessed=2 * 10**7)
    return trace


def test_hlo_ops_merge_across_hosts_whose_program_ids_differ(analyse):
    query = analyse(tpu_program(7), tpu_program(9))
    rates = "round(flops_utilization, 4), hbm_utilization, bound_by"
    assert query(
        f"SELECT hlo_op, occurrences, self_us, self_fraction, flops, {rates} FROM hlo_op_stats ORDER BY rank"
    ) == [
        ("add.remat", 2, 50, 0.25, 2e6, 0.0004, 0.8, "hbm"),
        ("dot.1", 2, 40, 0.2, 2e9, 0.5, 0.05, "compute"),
        ("dot.2", 2, 40, 0.2, 2e9, 0.5, 0.05, "compute"),
        ("infeed", 2, 20, 0.1, 0, 0, 0, None),
        ("while", 2, 10, 0.05, None, None, None, None),
    ]
    assert query("SELECT program, program_id, op_name, source_line FROM hlo_op_stats WHERE hlo_op = 'dot.1'") == [
        ("jit_step", 7, "jit(step)/dot_general", "model.py:9")
    ]
    assert query("SELECT hlo_op FROM hlo_op_stats WHERE is_rematerialized") == [("add.remat",)]


def test_programs_of_one_name_on_one_host_stay_apart(analyse):
    early, late = Trace(), Trace()
    for trace, program_id, start in ((early, 5, 0), (early, 9, 10), (late, 9, 0)):
        trace.tpu().event("XLA Modules", f"jit_f({program_id})", start, start + 5)
        trace.tpu().op("dot", start, start + 5, "convolution", shape=f"f32[{program_id}]", program_id=program_id)
    assert analyse(early, late)("SELECT program_id, occurrences FROM hlo_op_stats ORDER BY 1") == [(5, 1), (9, 2)]


def test_the_op_profile_is_a_tree_that_adds_up(analyse):
    query = analyse(tpu_program())
    assert query("SELECT level, name, total_us FROM op_profile ORDER BY node") == [
        ("root", "tensor_core", 100),
        ("program", "jit_step", 80),
        ("category", "convolution", 40),
        ("group", "dot.1", 40),
        ("op", "dot.1", 20),
        ("op", "dot.2", 20),
        *[row for kind, op, us in (("loop fusion", "add.remat", 25), ("infeed", "infeed", 10), ("while", "while", 5))
          for row in (("category", kind, us), ("op", op, us))],
        ("program", "IDLE", 20),
    ]  # fmt: skip
    children = "SELECT parent AS node, sum(total_us) AS below FROM op_profile GROUP BY parent"
    assert query(f"SELECT count(*), bool_and(below = total_us) FROM op_profile JOIN ({children}) USING (node)") == [
        (7, True)
    ]
    assert query("SELECT flops_utilization, wasted_fraction FROM op_profile WHERE level = 'group'") == [(0.5, 0.2)]


def test_roofline(analyse):
    columns = "level, gflops_per_s, round(efficiency, 3), round(efficiency_without_feeds, 3), bound_by"
    query = analyse(tpu_program())
    assert query(f"SELECT {columns} FROM roofline WHERE level <> 'op' ORDER BY level") == [
        ("capture", 20010, 0.22, 0.244, "hbm"),
        ("program", 25012.5, 0.275, 0.314, "hbm"),
        ("step", 20010, 0.22, 0.244, "hbm"),
    ]
    point = "flops_per_byte, ridge_flops_per_byte, attainable_gflops_per_s"
    assert query(f"SELECT {point} FROM roofline WHERE hlo_op = 'dot.1'") == [(1000, 100, 100_000)]


def test_half_of_an_asynchronous_op_has_no_utilisation(analyse):
    trace = Trace()
    trace.tpu(**PEAKS).op("copy-start.1", 0, 0.001, "copy-start", bytes_accessed=10**9)
    assert analyse(trace)("SELECT bytes_accessed, hbm_utilization, bound_by FROM hlo_op_stats") == [(1e9, None, None)]


def test_costs_on_a_gpu_come_from_the_hlo(analyse):
    program, trace = Program(), Trace()
    inside = program.computation()
    for suffix, into in (("", None), (".in", inside)):
        program.add(f"a{suffix}", "parameter", (8, 16), into=into)
        program.add(f"b{suffix}", "parameter", (16, 4), into=into)
    program.add("dot", "dot", (8, 4), "a.in", "b.in", into=inside).dot.left_contracting.append(1)
    program.add("gemm", "fusion", (8, 4), "a", "b", fusion_kind=b"kCustom", called_computation_ids=[inside.id])
    program.add("tanh", "tanh", (8, 4), "gemm")
    for start in (0, 50):
        for offset, kernel, op in ((0, "pack", "gemm"), (10, "multiply", "gemm"), (20, "tanh", "tanh")):
            trace.launch(start + offset, kernel, start + offset, start + offset + 10, hlo_op=op, program_id=3)
    query = analyse(program.embed(trace, "jit_f(3)"))
    columns = "hlo_op, category, occurrences, events, flops, bytes_accessed, matrix_shapes, len(fused_ops)"
    assert query(f"SELECT {columns} FROM hlo_op_stats ORDER BY rank") == [
        ("gemm", "custom fusion", 2, 4, 2 * 1024, 2 * 4 * (128 + 64 + 32), "f32[8,16] x f32[16,4] -> f32[8,4]", 1),
        ("tanh", "non-fusion elementwise", 2, 2, None, 2 * 4 * (32 + 32), None, None),
    ]


@pytest.mark.parametrize(
    ("size", "stride", "padding", "outputs", "taps"), [(3, 1, 0, 3, 9), (3, 1, 1, 5, 13), (2, 2, 0, 2, 4)]
)
def test_a_convolution_does_no_work_on_padding(size, stride, padding, outputs, taps):
    program = Program()
    program.add("image", "parameter", (2, 5, 3))
    program.add("kernel", "parameter", (size, 3, 7))
    axes = hlo_pb2.ConvolutionDimensions(
        kernel_input_feature=1, output_feature=2, input_spatial=[1], output_spatial=[1]
    )
    added = program.add("conv", "convolution", (2, outputs, 7), "image", "kernel", convolution=axes)
    added.window.dimensions.add(size=size, stride=stride, padding_low=padding)
    assert flops_and_bytes(Compiled("f", 1, program.message).instruction("conv"))[0] == 2 * 2 * 3 * 7 * taps


@pytest.mark.parametrize(
    ("shape", "size", "padded"),
    [
        ("f32[3,5]{1,0}", 60, 60),
        ("f32[3,5]{1,0:T(8,128)}", 60, 4 * 8 * 128),
        ("f32[130,5]{0,1:T(8,128)}", 2600, 4 * 8 * 256),
        ("bf16[9,128]{1,0:T(8,128)(2,1)}", 2304, 2 * 16 * 128),
        ("s4[256]{0:T(1024)}", 128, 512),
    ],
)
def test_tiles_pad_the_minor_dimensions(shape, size, padded):
    (result,) = signature(f"%x = {shape} copy()").results
    assert (result.size, result.padded_size) == (size, padded)


def test_padding_of_a_matmul_comes_from_its_text(analyse):
    trace, tiled = Trace(), "{1,0:T(8,128)}"
    text = f"%dot = f32[8,64]{tiled} convolution(f32[8,128]{tiled} %a, f32[128,64]{tiled} %b), dim_labels=bf_io->bf"
    trace.tpu().kind(text, display="dot", hlo_category="convolution")
    trace.tpu().event("XLA Ops", text, 0, 5)
    assert analyse(trace)("SELECT matrix_shapes, round(padding_fraction, 3) FROM hlo_op_stats") == [
        ("f32[8,128] x f32[128,64] -> f32[8,64]", round(1 - 9728 / 18432, 3))
    ]
