"""Op time in a model's terms: scopes, passes and lines."""

import pytest
from conftest import ask
from hlo import Program
from kineto import AUTOGRAD, MAIN, NCCL, Kineto, inputs
from traces import Trace, allocations, write

from podlake.cli.main import main
from podlake.pipelines import ingest
from podlake.transforms.decode import decode_dump
from podlake.transforms.normalize import normalize
from podlake.transforms.tools.device_times import device_times
from podlake.transforms.vocabulary.scopes import read_name
from podlake.transforms.vocabulary.sources import Frame, user_line

STEP, FLAX = "jit(step)/jit(main)", "/env/site-packages/flax"


@pytest.mark.parametrize(
    ("name", "scope", "stated"),
    [
        (f"{STEP}/jvp(Model)/block_2/jit(relu)/max", "Model/block_2", "forward"),
        (f"{STEP}/transpose(jvp(LM))/while/body/closed_call/checkpoint/layers/mlp/dot", "LM/layers/mlp", "backward"),
        (f"{STEP}/transpose(jvp(M))/enc/jvp(M)/enc/checkpoint/rematted_computation/b/tanh", "M/enc/b", "recompute"),
        (f"{STEP}/transpose(jvp(jvp()))/checkpoint/mlp/~/linear_0/dot[precision=a/b]", "mlp/linear_0", "backward"),
        (f"{STEP}/jvp(M)/M.decode/body/attn/bqd,bkd->bqk/dot_general", "M/decode/body/attn", "forward"),
        (f"{STEP}/jvp(vmap(enc/a))/cond/branch_1_fun/mul;{STEP}/x/add", "enc/a", "forward"),
        (f"{STEP}/jit(_attend)/shard_map/jit(_pad)/pad", "_attend", None),
        (f"{STEP}/aten::mean.dim/reduce_sum:", "", None),
        (f"{STEP}/optimizer/kernel/sub", "optimizer", "optimizer"),
        ("gradient_tape/net/conv2d/Conv2D/Conv2DBackpropFilter", "net/conv2d", "backward"),
        ("training/Adam/gradients/dense/MatMul_grad/MatMul", "dense", "backward"),
        ("gradient_tape/net/lstm/while/net/lstm/while_grad/body/_3/gradient_tape/net/lstm/while/gradients/net/lstm/while/cell/mul_grad/Mul", "net/lstm/cell", "backward"),  # noqa: E501
        ("while/body/_1/while/replica_2/StatefulPartitionedCall/net/bn/moments/mean", "net/bn", None),
        ("net/query/add/ReadVariableOp", "net/query", None),
        ("net/add_1/add", "net/add_1", None),
        ("net/dropout_3/dropout/random_uniform/RandomUniform", "net/dropout_3", None),
        ("net/dense/MatMul/_12", "net/dense", None),
        ("cond_1/then/_10/cond_1/Adam/Adam/update_3/ResourceApplyAdam", "Adam", "optimizer"),
        ("unbalanced(/a/b", "unbalanced(/a", None),
    ],
)  # fmt: skip
def test_a_name_gives_its_layers_and_pass(name, scope, stated):
    found = read_name(name)
    assert ("/".join(found.scopes), found.stated_pass) == (scope, stated)


def test_the_users_line_is_the_innermost_outside_libraries():
    dense, model = Frame(f"{FLAX}/linen/linear.py", 1), Frame("/env/site-packages/zoo/llama.py", 2)
    assert user_line((dense, model, Frame("/me/net.py", 3, "f"), Frame("/me/train.py", 4))) == "/me/net.py:3"
    assert user_line((dense, model, Frame("/me/run.py", 5, "<module>"))) == "/env/site-packages/zoo/llama.py:2"
    assert user_line((dense,)) is None


def keras_job(slow_layer=None, steps=3):
    """Each step has 60 µs of kernels."""
    trace = Trace()
    ops = {
        "IteratorGetNext/_1:_Send": 4,
        "net/block_0/dense/MatMul:MatMul": 5,
        "net/block_1/dense_1/MatMul:MatMul": 10,
        "gradient_tape/net/block_1/dense_1/Tanh/TanhGrad:TanhGrad": 20,
        "gradient_tape/net/block_0/dense/MatMul_1:MatMul": 10,
        "Adam/Adam/update_1/ResourceApplyAdam:ResourceApplyAdam": 8,
        "ArgMax:ArgMax": 3,
    }
    for step in range(steps):
        at = step * 200
        trace.step(step, at, at + 200)
        for op, length in ops.items():
            length *= 3 if slow_layer and slow_layer in op else 1
            trace.launch(at, "kernel", at + 1, at + 1 + length, tf_op=op)
            at += length + 1
    return trace


def test_the_tree_puts_backward_ops_under_their_layer_and_folds_repeats(analyse):
    query = analyse(keras_job(), keras_job())
    times = "1e3 * total_ms_per_step, 1e3 * forward_ms_per_step, 1e3 * backward_ms_per_step"
    assert query(f"SELECT scope, {times}, 1e3 * self_ms_per_step FROM model_profile ORDER BY position") == [
        ("net", 45, 15, 30, 0),
        ("net/block_1", 30, 10, 20, 0),
        ("net/block_1/dense_1", 30, 10, 20, 30),
        ("net/block_0", 15, 5, 10, 0),
        ("net/block_0/dense", 15, 5, 10, 15),
        ("Adam", 8, 0, 0, 8),
        ("(input)", 4, 0, 0, 4),
        ("(no scope)", 3, 0, 0, 0),
        ("(no scope)/ArgMax", 3, 0, 0, 3),
    ]
    assert query("SELECT scope, layers, fraction FROM model_folded WHERE position <= 3 ORDER BY position") == [
        ("net", 1, 0.75),
        ("net/block_*", 2, 0.75),
        ("net/block_*/dense_*", 2, 0.75),
    ]
    largest = "SELECT largest_layer, 3 * largest_layer_fraction, 3 * backward_fraction FROM model_folded"
    assert query(f"{largest} WHERE position <= 3 ORDER BY position") == [
        (None, None, 2),
        ("net/block_1", 2, 2),
        ("net/block_1/dense_1", 2, 2),
    ]
    assert dict(query("SELECT pass, 60 * fraction FROM model_passes")) == {
        "forward": 15, "backward": 30, "optimizer": 8, "other": 7,
    }  # fmt: skip


def test_ops_between_steps_count_per_step_and_those_before_them_do_not(analyse):
    trace = Trace().step(0, 100, 200).step(1, 300, 400)
    for op, at, length in (("stale", 0, 50), ("net", 100, 30), ("eval", 220, 20), ("net", 300, 30)):
        trace.host.event("main", f"{op}/MatMul:MatMul", at, at + length)
    found = analyse(trace)(
        "SELECT scope, 1e3 * total_ms_per_step, fraction, total_us FROM model_profile ORDER BY position"
    )
    assert found == [("net", 30, 0.75, 60), ("eval", 10, 0.25, 20), ("stale", 0, 0, 50)]


def xla_job(program, **lengths):
    """Two steps on a GPU, each of which runs the instructions for so many microseconds."""
    trace = Trace()
    trace.gpu(compute_cap_major=8, core_count=100, clock_rate=10**6, memory_bandwidth=10**12)
    for step in range(2):
        at = step * 100
        trace.step(step, at, at + 100)
        for name, length in lengths.items():
            trace.launch(step * 100, name, at, at + length, hlo_op=name, program_id=1)
            at += length
    return program.embed(trace, "jit_step(1)")


def with_stack(program, instruction, *frames):
    """Gives an instruction a stack, of which each frame is (file, line, function), outermost first."""
    tables, caller = program.message.module.frames, 0
    for file, line, function in frames:
        tables.files.append(file.encode())
        tables.functions.append(function.encode())
        tables.locations.add(file_id=len(tables.files), function_id=len(tables.files), line=line)
        tables.frames.add(location_id=len(tables.locations), parent_id=caller)
        caller = len(tables.frames)
    instruction.origin.frame_id = caller


def test_a_model_without_scopes_goes_by_its_stacks_and_the_compilers_ops_by_their_neighbours(analyse):
    program = Program()
    outer = [("/me/train.py", 9, "<module>"), ("/me/train.py", 5, "step"), (f"{FLAX}/nnx/x.py", 1, "GradFn.__call__")]
    linear = [("/me/net.py", 7, "Block.__call__"), (f"{FLAX}/nnx/nn/linear.py", 3, "Linear.__call__")]
    program.add("w", "parameter", (64, 64), op="params['w']")
    program.add("moved", "copy", (64, 64), "w", op="params['w']")
    dot = program.add("dot", "dot", (64, 64), "moved", "w", op="jit(step)/jvp()/dot_general")
    dot.dot.left_contracting.append(1)
    with_stack(program, dot, *outer[:1], *linear)  # As under `remat`, it lacks its callers.
    back = program.add("back", "multiply", (64, 64), "dot", op="jit(step)/transpose(jvp())/mul")
    with_stack(program, back, *outer, ("/me/net.py", 20, "LM.__call__"), *linear)
    program.add("unnamed", "multiply", (64, 64), "w", "back")
    with_stack(program, program.add("sgd", "subtract", (64, 64), "w", "unnamed", op="jit(step)/sub"), *outer[:2])
    program.add("count", "add", (), op="jit(step)/add")
    query = analyse(xla_job(program, moved=1, dot=2, back=4, unnamed=8, sgd=16, count=32))
    assert query("SELECT scope, pass, user_line, self_ps / 2e6 FROM podlake_scope_times ORDER BY self_ps") == [
        ("LM/Block/Linear", "forward", "/me/net.py:7", 3),
        ("LM/Block/Linear", "backward", "/me/net.py:7", 12),
        ("(optimizer)", "optimizer", "/me/train.py:5", 16),
        ("(no scope)/add", "other", None, 32),
    ]
    lines = "SELECT source_line, user_line FROM hlo_op_stats WHERE hlo_op = 'dot'"
    assert query(lines) == [(f"{FLAX}/nnx/nn/linear.py:3", "/me/net.py:7")]
    assert query("SELECT user_line, 1e3 * ms_per_step FROM model_lines WHERE rank = 2") == [("/me/net.py:7", 15)]
    rated = "SELECT flops_per_step, flops_utilization FROM model_profile WHERE scope = 'LM'"
    assert query(rated) == [(2 * 64**3, None)]  # Only one of its ops has costs.


def test_a_stack_that_never_ends_is_cut(analyse):
    program = Program()
    with_stack(program, program.add("a", "add", (), op="jit(step)/add"), ("/me/a.py", 1, "f"))
    program.message.module.frames.frames[0].parent_id = 1
    assert analyse(xla_job(program, a=1))("SELECT user_line FROM model_lines") == [("/me/a.py:1",)]


@pytest.mark.parametrize(("held", "found"), [(1000, [(0.04, "M/mlp", True)]), (8000, []), (None, [])])
def test_recomputation_is_a_finding_only_beside_ample_memory(analyse, held, found):
    program = Program()
    program.add("back", "add", (), op="jit(step)/transpose(jvp(M))/checkpoint/mlp/add", element="bf16")
    program.add("again", "add", (), op="jit(step)/transpose(jvp(M))/rematted_computation/mlp/add", element="bf16")
    trace = xla_job(program, again=40, back=60)
    if held:
        allocations(trace, [("main", 1, 1, held, "x")], capacity=10_000)
    wanted = "lost_ms_per_step, op_name, contains(evidence, '40% of device time recomputes')"
    assert analyse(trace)(f"SELECT {wanted} FROM bottlenecks WHERE kind = 'recompute'") == found


def test_a_diff_names_the_layer_and_the_pass_that_changed(tmp_path, capsys):
    slow = keras_job("gradient_tape/net/block_1")
    ingest(write(tmp_path / "logs", {"a/h.xplane.pb": keras_job(), "b/h.xplane.pb": slow}), tmp_path / "lake")
    changed = "SELECT scope, pass, 1e3 * change_ms_per_step FROM model_diff('a', 'b') WHERE {} ORDER BY ALL"
    assert ask(tmp_path / "lake", changed.format("is_source")) == [
        ("net/block_1/dense_1", "backward", 40),
        ("net/block_1/dense_1", None, 40),
    ]
    whole = changed.format("scope IS NULL AND status <> 'unchanged'")
    assert ask(tmp_path / "lake", whole) == [(None, "backward", 40), (None, None, 40)]
    main(["diff", "a", "b", "--lake", str(tmp_path / "lake")])
    lines = [line.split()[:3] for line in capsys.readouterr().out.splitlines()]
    assert ["backward", "+40.0", "µs"] in lines
    assert ["net/block_1/dense_1", "+40.0", "µs"] in lines


def torch_job(with_stack):
    """A step in which the first of two blocks is recomputed, and DDP reduces the gradients."""
    trace, engine = Kineto().step(0, 0, 1000).mark("## forward ##", 1, 200), "autograd::engine::evaluate_function: "

    def frames(start, end, *names, tid=MAIN):
        for depth, name in enumerate(names * with_stack):
            trace.event("python_function", name, start + depth, end - depth, tid=tid)

    def node(at, number, length):
        numbered = {"Sequence number": number, "Fwd thread id": 1}
        trace.op(f"{engine}MmBackward0", at, at + 90, numbered, AUTOGRAD).op(
            "MmBackward0", at + 1, at + 89, numbered, AUTOGRAD
        )
        trace.work("aten::mm", at + 80, at + 82, at + 82 + length, tid=AUTOGRAD)

    frames(2, 190, "nn.Module: DistributedDataParallel_0", "nn.Module: Net_0")
    for number in (0, 1):
        at = 10 + 50 * number
        frames(
            at, at + 40, f"nn.Module: Block_{number}", "net.py(7): forward", "torch/nn/modules/linear.py(9): forward"
        )
        trace.work("aten::mm", at + 10, at + 12, at + 13 + number, inputs((8, 4), (4, 2)) | {"Sequence number": number})
    node(300, 1, 4)
    trace.op(f"{engine}torch::autograd::AccumulateGrad", 400, 450, tid=AUTOGRAD)
    trace.work("aten::add_", 401, 403, 411, tid=AUTOGRAD).launch(420, NCCL, 422, 438, tid=AUTOGRAD)
    node(500, 0, 32)
    frames(505, 570, "torch/utils/checkpoint.py(1): recompute_fn", "nn.Module: Block_0", tid=AUTOGRAD)
    trace.work("aten::mm", 510, 512, 576, {"Sequence number": 9, "Fwd thread id": 0}, AUTOGRAD)
    return trace.mark("Optimizer.step#SGD.step", 700, 720).work("aten::add_", 701, 703, 831)


@pytest.mark.parametrize("with_stack", [True, False])
def test_pytorchs_backward_and_recomputed_ops_go_to_their_modules(tmp_path, with_stack):
    ingest(write(tmp_path / "run", {"a.pt.trace.json": torch_job(with_stack)}), tmp_path / "lake")
    first, second = ("Net_0/Block_0", "Net_0/Block_1") if with_stack else ["(no scope)/aten::mm"] * 2
    assert ask(
        tmp_path / "lake", "SELECT scope, pass, sum(self_ps) / 1e6 FROM podlake_scope_times GROUP BY ALL ORDER BY 3"
    ) == [
        *([(first, "forward", 1), (second, "forward", 2)] if with_stack else [(first, "forward", 3)]),
        *([(second, "backward", 12)] if with_stack else []),
        ("(collectives)", "backward", 16),
        (first, "backward", 32 if with_stack else 44),
        (first, "recompute", 64),
        ("Optimizer.step#SGD.step", "optimizer", 128),
    ]
    lines = ask(tmp_path / "lake", "SELECT user_line, total_us FROM model_lines")
    assert lines == [("net.py:7", 47)] * with_stack
    assert ask(tmp_path / "lake", "SELECT flops_per_step FROM model_passes WHERE pass = 'forward'") == [(256,)]


@pytest.mark.parametrize(
    ("ops", "flops"),
    [
        ({"a/MatMul:MatMul": "(half[8,4];half[2,4])"}, 2 * 8 * 4 * 2),
        ({"a/MatMul:MatMul": "(half[8,4];half[8,4])"}, None),  # Either size can be the one that is summed over.
        ({"a/MatMul:MatMul": ("(half[8,4];half[8,4])", "[4,4]")}, 2 * 8 * 4 * 4),
        ({"a/m:BatchMatMulV2": "(half[3,8,4];half[4,2])"}, 3 * 2 * 8 * 4 * 2),
        ({"a/e:Einsum": "(half[3,5,4];half[4,2,7])"}, 2 * 3 * 5 * 4 * 2 * 7),
        ({"c/Conv2D:Conv2D": ("(half[1,9,9,2];half[3,3,2,5])", "[1,4,4,5]")}, 2 * 80 * 18),
        ({"c/d:DepthwiseConv2dNative": ("(half[1,9,9,2];half[3,3,2,1])", "[1,7,7,2]")}, 2 * 98 * 9),
        (
            {
                "c/Relu:_FusedConv2D": ("", "[1,4,4,5]"),
                "gradient_tape/c/Conv2D/g:Conv2DBackpropFilter": ("", "[3,3,2,5]"),
            },
            2 * 2 * 80 * 18,
        ),
        (
            {
                "d/MatMul:MatMul": ("", "[8,2]"),
                "gradient_tape/d/MatMul:MatMul": ("", "[8,4]"),
                "gradient_tape/d/MatMul_1:MatMul": ("", "[4,2]"),
            },
            3 * 2 * 8 * 4 * 2,
        ),
        ({"a/MatMul:MatMul": "(half[8,4];half[4,2])", "r/CudnnRNN:CudnnRNN": "(half[8,4])"}, None),
    ],
)
def test_tensorflows_ops_on_a_gpu_get_flops_from_their_shapes(ops, flops):
    trace, at = Trace(), 0
    trace.gpu(compute_cap_major=8, core_count=100, clock_rate=10**6)
    for op, shapes in [*ops.items()] * 2:
        given, result = shapes if isinstance(shapes, tuple) else (shapes, None)
        for kernel in ("transpose", "gemm", "transpose"):
            trace.launch(at, kernel, at + 1, at + 9, tf_op=op, shape=given, equation="(...c,cde->...de)")
            at += 10
        if result:
            trace.host.event(
                "main", "MemoryAllocation", at, at, tf_op=op.split(":")[0], region_type="output", shape=result
            )
    (found,) = device_times(normalize(decode_dump(bytes(trace)))).values()
    assert found["flops"].to_pylist() == [flops and 2 * flops]
