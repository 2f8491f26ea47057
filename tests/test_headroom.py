"""The waterfall, the findings on a device and their comparison, on jobs whose answers can be worked out.

Each has four steps of 10 ms on an A100, which does 312 TFLOP/s and moves 2,039 GB/s.
"""

import pytest
from conftest import ask
from kineto import A100, Kineto, inputs
from traces import write

from podlake.cli.main import main
from podlake.pipelines import ingest

MS = 1000
CARD = A100 | {"numSms": 108}
GOOD = "ampere_bf16_s16816gemm_bf16_128x128_ldg8_f2f_tn"
X, SQUARE = (2**28,), (8192, 8192)
UNIT_MS = 2**29 / 2039e6  # One pass over `X`.
SQUARE_MS = 2 * 8192**3 / 312e9
MM = ("aten::mm", [SQUARE, SQUARE], 5, GOOD)
SCORES = (64, 4096, 4096)
ATTENTION_MS = 2 * 2 * 64 * 4096**2 * 64 / 312e9
JOBS = {
    "eager": [MM, ("aten::mul", [X, 2], 1, "mul"), ("aten::sigmoid", [X], 1, "sigmoid"), ("aten::neg", [X], 1, "neg")],
    "attention": [
        ("aten::bmm", [(64, 4096, 64), (64, 64, 4096)], 2, GOOD),
        ("aten::_softmax", [SCORES, -1, False], 4, "softmax"),
        ("aten::bmm", [SCORES, (64, 4096, 64)], 2, GOOD),
    ],
    "unaligned": [
        ("aten::mm", [(4096, 1024), (1024, 50257)], 8, "cutlass_75_tensorop_bf16_s1688gemm_256x128_tn_align1")
    ],
    "old": [("aten::mm", [SQUARE, SQUARE], 9, "volta_fp16_s884gemm_fp16_128x128_ldg8_f2f_nn")],
    "tiles": [("aten::mm", [(128, 2**20), (2**20, 128)], 8, GOOD, {"grid": [27, 1, 1]})],
    "no-cause": [("aten::mm", [SQUARE, SQUARE], 9, GOOD)],
    "decode": [("aten::mm", [(8, 2**16), (2**16, 2**16)], 5, GOOD)],
}


def job(ops, card=CARD, kind="c10::BFloat16"):
    trace = Kineto(deviceProperties=[card])
    for step in range(4):
        at = began = 10 * MS * step
        trace.step(step, began, began + 10 * MS).call("nn.Module: Block_0", began + 1, began + 50)
        for number, (op, given, ms, kernel, *launch) in enumerate(ops):
            trace.op(op, began + 2 + 5 * number, began + 6 + 5 * number, inputs(*given, kind=kind))
            trace.launch(began + 3 + 5 * number, kernel, at + 60, (at := at + ms * MS) + 60, *launch)
    return trace


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    folder = tmp_path_factory.mktemp("headroom")
    traces = {name: job(ops) for name, ops in JOBS.items()}
    traces["fp32"] = job([("aten::mm", [(4096, 4096)] * 2, 8, "ampere_sgemm_128x64_nn")], kind="float")
    other = CARD | {"name": "NVIDIA H100 80GB HBM3", "computeMajor": 9}
    traces["hopper"] = job([(*MM[:2], 2, "nvjet_tst_128x256"), *JOBS["eager"][1:]], other)
    write(folder / "logs", {f"{name}/rank0.pt.trace.json": trace for name, trace in traces.items()})
    write(folder / "known", {"labelled/rank0.pt.trace.json": job([MM])})
    ingest(folder / "logs", folder / "lake")
    ingest(folder / "known", folder / "lake", labels={"model_flops_per_step": "936e9"})
    return folder / "lake"


def parts(lake, run):
    found = ask(
        lake, f"SELECT if(kind = 'wait', kind, part), sum(ms_per_step) FROM headroom WHERE run = '{run}' GROUP BY 1"
    )
    return dict(found)


def test_the_waterfall_adds_up_to_the_step(lake):
    assert parts(lake, "eager") == pytest.approx(
        {
            "wait": 2,
            "matmul_gap": 5 - SQUARE_MS,
            "elementwise_gap": 3 - 6 * UNIT_MS,
            "memory_roof": 6 * UNIT_MS,
            "matrix_roof": SQUARE_MS,
        },
        abs=0.03,
    )
    sums = "SELECT run, sum(ms_per_step) AS ms FROM headroom GROUP BY run"
    shares = f"SELECT DISTINCT round(ms / steady_period_ms, 9) FROM overview LEFT JOIN ({sums}) USING (run)"
    assert ask(lake, shares) == [(1,)]


def test_a_models_flops_end_the_waterfall(lake):
    expected = {"wait": 5, "matmul_gap": 5 - SQUARE_MS, "matrix_roof": SQUARE_MS - 3, "model_flops": 3}
    assert parts(lake, "labelled") == pytest.approx(expected, abs=0.03)


def test_a_layer_leads_to_its_shapes_and_kernels(lake):
    columns = "class, m, n, k, calls_per_step, efficiency, bound_by, kernel_name"
    query = f"SELECT {columns} FROM op_shapes JOIN layer_kernels USING (run, op, shapes, class, scope)"
    assert ask(lake, f"{query} WHERE run = 'eager' AND scope = 'Block_0' AND op = 'aten::mm'") == [
        ("matmul", 8192, 8192, 8192, 1, pytest.approx(SQUARE_MS / 5), "compute", GOOD)
    ]


def test_each_saving_follows_from_bytes_and_roofs(lake):
    found = "SELECT run, kind, subject, lost_ms_per_step FROM bottlenecks WHERE is_estimate"
    square = "aten::mm(bf16[8192,8192], bf16[8192,8192])"
    chain = ("unfused", "Block", 3 - 2 * UNIT_MS / 0.7)
    expected = {
        "eager": chain,
        "hopper": (*chain[:2], 3 - 2 * UNIT_MS * 2039 / 3350 / 0.7),
        "attention": ("unfused_attention", "aten::_softmax(bf16[64,4096,4096])", 8 - ATTENTION_MS / 0.3),
        "unaligned": (
            "slow_matmul",
            "aten::mm(bf16[4096,1024], bf16[1024,50257])",
            8 - 2 * 4096 * 1024 * 50257 / 156e9,
        ),
        "old": ("slow_matmul", square, 9 - SQUARE_MS / 0.5),
        "tiles": ("slow_matmul", "aten::mm(bf16[128,1048576], bf16[1048576,128])", 8 * (1 - 27 / 108)),
        "decode": ("memory_bound", "aten::mm(bf16[8,65536], bf16[65536,65536])", 2.5),
        "fp32": ("precision", "aten::mm(f32[4096,4096], f32[4096,4096])", 8 - 2 * 4096**3 / 156e9),
    }
    assert sorted(ask(lake, found)) == sorted(
        (run, kind, subject, pytest.approx(ms, abs=0.03)) for run, (kind, subject, ms) in expected.items()
    )


def test_a_slow_product_names_its_cause(lake):
    ((evidence, advice),) = ask(
        lake, "SELECT evidence, advice FROM bottlenecks WHERE run = 'unaligned' AND is_estimate"
    )
    assert "in Block: 50,257 is no multiple of 8, so it runs cutlass_75" in evidence
    assert advice.startswith("Pad")


def test_the_summary_and_a_diff_across_devices(lake, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "160")
    assert main(["show", "--run", "labelled", "--lake", str(lake)]) == 0
    assert "The model's FLOPs need 30% of the step, and here are the other 70%." in capsys.readouterr().out
    assert main(["diff", "eager", "hopper", "--lake", str(lake)]) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert "The hardware differs: NVIDIA A100-SXM4-80GB against NVIDIA H100 80GB HBM3." in " ".join(lines)
    assert "matmul -3.00 ms faster 5.00 ms 2.00 ms 70.5% 55.6%" in lines
    assert f"mm(bf16[8192,8192], bf16[8192,8192]) {GOOD} nvjet_tst_128x256" in lines
