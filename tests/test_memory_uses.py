"""What memory is for, what could be donated, and what grows."""

import pytest
from conftest import ask
from hlo import Program
from kineto import A100, AUTOGRAD, Kineto, inputs
from traces import Trace, write

from podlake.cli.main import main
from podlake.pipelines import ingest

WEIGHT, FROZEN, MB = (32, 16), (8, 32), 2**20  # 2,048 and 1,024 bytes.
PARTS = "SELECT category, bytes, inferred_bytes FROM memory_breakdown ORDER BY bytes DESC, category"


def training(earlier=None, steps=2, leaks=0, optimizer="Adam", keeps_gradients=False, capacity=10**6):
    """A trained layer and a frozen one, on a GPU that held so many bytes `earlier`, or else on a CPU.

    The peak is in the backward pass, with 512 bytes of activations, 256 of their gradient, and the weight's.
    """
    trace = Kineto(deviceProperties=[] if earlier is None else [A100 | {"totalGlobalMem": capacity}])
    total = earlier or 0

    def change(at, size, address):
        nonlocal total
        total += size
        trace.memory(at, size, {"Addr": address, "Total Allocated": total, "Device Type": int(earlier is not None)})
        trace.events[-1]["tid"] = AUTOGRAD if 30 <= at % 100 < 60 else trace.events[-1]["tid"]

    for number in range(steps):
        at = 100 * number
        trace.step(number, at, at + 100).call("nn.Module: Linear_0", at + 1, at + 11)
        trace.op("aten::linear", at + 2, at + 10, inputs((4, 16), WEIGHT))
        if earlier is not None:
            trace.launch(at + 3, "ampere_fp16_s16816gemm", at + 4, at + 99)
        trace.op("aten::linear", at + 12, at + 20, inputs((4, 32), FROZEN))
        trace.op("autograd::engine::evaluate_function: MmBackward0", at + 30, at + 50, tid=AUTOGRAD)
        trace.op("torch::autograd::AccumulateGrad", at + 52, at + 55, inputs(WEIGHT), AUTOGRAD)
        trace.mark(f"Optimizer.step#{optimizer}.step", at + 60, at + 80).op("aten::add_", at + 61, at + 70)
        changes = [(3, 64, 1), (4, 512, 2), (5, -64, 1), (31, 256, 3), (40, -512, 2), (41, -256, 3)]
        changes += [] if keeps_gradients else [(32, 2048, 4), (90, -2048, 4)]
        changes += [(13, leaks, 100 + number)] if leaks else []
        for offset, size, address in sorted(changes):
            change(at + offset, size, address)
    return trace


def planned():
    """A step that returns new weights and momentum, of which only the momentum was donated."""
    program, trace = Program(), Trace().step(0, 0, 100)
    for name, opcode, op, flags in (
        ("w", "parameter", "state.params['w']", {"is_parameter": True}),
        ("m", "parameter", "state.opt_state.trace['w']", {"is_parameter": True, "is_output": True}),
        ("new", "add", "jit(f)/add", {"is_output": True}),
        ("dw", "dot", "jit(f)/transpose(jvp(dense))/dot_general", {}),
    ):
        program.add(name, opcode, (512, 512), op=op)
        program.buffer(name, MB, **flags)
    program.add("h", "tanh", (8, 512), op="jit(f)/jvp(dense_3)/tanh")
    program.buffer("h", 2**14)
    program.heap("+h", "+dw", "-h", "-dw")
    trace.launch(2, "fusion", 5, 90, hlo_op="new", program_id=1)
    return program.embed(trace, "jit_f(1)")


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    runs = {
        "cpu": training(),
        "gpu": training(10_000),
        "kept": training(optimizer="SGD", keeps_gradients=True),
        "unknown-optimizer": training(10_000, optimizer="AdamW8bit"),
        "full": training(7168, capacity=10_400),
        "leak": training(10_000, steps=6, leaks=128),
        "steady": training(10_000, steps=6),
    }
    files = {f"{run}/a.pt.trace.json": trace for run, trace in runs.items()} | {"xla/a.xplane.pb": planned()}
    folder = tmp_path_factory.mktemp("memory")
    ingest(write(folder / "logs", files), folder / "lake")
    assert ask(folder / "lake", "SELECT message FROM problems WHERE code = 'internal_error'") == []
    return folder / "lake"


HELD = [("optimizer", 4096, 4096), ("parameters", 3072, 3072)]
MADE = [("gradients", 2048, 0), ("activations", 512, 0), ("temporary", 256, 0)]


def test_a_cpu_holds_the_model_too_though_its_totals_lack_it(lake):
    assert ask(lake, PARTS, "cpu") == [*HELD, *MADE]
    assert ask(lake, "SELECT peak_bytes, unrecorded_bytes, is_minimum FROM memory_summary", "cpu") == [
        (2816, 7168, True)
    ]
    assert ask(lake, "SELECT sum(total_bytes) FROM memory_at_peak", "cpu") == [(2816 + 7168,)]


def test_what_a_gpu_held_before_is_divided_and_the_rest_is_unknown(lake):
    assert ask(lake, PARTS, "gpu") == [*HELD, ("unknown", 10_000 - 7168, 0), *MADE]
    assert ask(lake, PARTS, "unknown-optimizer") == [("unknown", 10_000 - 3072, 0), HELD[1], *MADE]


def test_gradients_that_are_never_allocated_are_kept(lake):
    assert ask(lake, PARTS, "kept") == [HELD[1], ("gradients", 2048, 2048), *MADE[1:]]


def test_an_activation_has_its_layer_and_the_shape_that_the_next_op_takes(lake):
    assert ask(lake, "SELECT layer, shape, bytes FROM memory_activations", "gpu") == [("Linear_*", "f32[4,32]", 512)]


def test_a_plan_goes_by_the_names_of_its_arguments(lake):
    assert ask(lake, PARTS, "xla") == [
        ("parameters", 2 * MB, 0),
        ("gradients", MB, 0),
        ("optimizer", MB, 0),
        ("activations", 2**14, 0),
    ]
    assert ask(lake, "SELECT argument, size_bytes FROM memory_donations") == [("state.params['w']", MB)]


def test_the_findings_name_what_holds_or_gains_the_memory(lake):
    full, leak = ask(lake, "SELECT run, subject, evidence FROM bottlenecks WHERE kind = 'memory' ORDER BY run")
    assert full[:2] == ("full", "the optimizer's state")
    assert "96% of its capacity. It holds optimizer 41%, parameters 31%" in full[2]
    assert leak[:2] == ("leak", "aten::linear")
    assert f"full after {(10**6 - 10_000 - 6 * 128 - 2816) // 128:,} more steps" in leak[2]
    growths = "SELECT run, growth_bytes_per_step FROM memory_summary WHERE run IN ('gpu', 'leak', 'steady') ORDER BY 1"
    assert ask(lake, growths) == [("gpu", None), ("leak", 128), ("steady", 0)]


def test_a_run_whose_memory_is_at_risk_is_lifted_in_the_fleet(lake):
    ranked = "SELECT run, wasted_devices > 0 FROM fleet WHERE run IN ('cpu', 'full', 'leak') ORDER BY rank"
    assert ask(lake, ranked) == [("full", False), ("leak", False), ("cpu", True)]


def test_the_weights_of_a_real_model_are_those_of_its_card(shared_lake):
    """Qwen1.5-0.5B has 463,987,712 parameters, here in 16 bits."""
    ((found,),) = ask(
        shared_lake, "SELECT bytes FROM memory_breakdown WHERE category = 'parameters'", "kineto-h100-qwen"
    )
    assert found == pytest.approx(2 * 463_987_712, rel=0.001)


def test_the_summary_says_that_a_cpus_total_is_a_minimum(lake, capsys):
    assert main(["show", "--run", "cpu", "--lake", str(lake)]) == 0
    assert "CPU has a peak of at least 9.98 kB: optimizer 4.10 kB, parameters" in " ".join(
        capsys.readouterr().out.split()
    )
