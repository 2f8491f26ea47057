"""Which of PyTorch's events are layers, which tell a pass, and which are compiled programs."""

from __future__ import annotations

from podlake.transforms.vocabulary import gpu, python, pytorch, serving, sources
from podlake.transforms.vocabulary.names import Names, exactly
from podlake.transforms.vocabulary.python import ANY, frames

# The profiler numbers the modules of a class in the order of their first calls.
MODULE = Names(r"^\$nn\.Module (.+)", "$nn.Module Linear_0")
WRAPPING_MODULE = Names(
    r"^\$nn\.Module (\w*DataParallel|OptimizedModule|CheckpointWrapper|DeepSpeedEngine|Float16Module)_\d+$",
    "$nn.Module DistributedDataParallel_0",
)


def _annotation(words: str, *examples: str) -> Names:
    """A user's annotation of just some words, whatever marks are around them."""
    return Names(rf"^(?i:[^\w$]*({words})\W*)$", *examples)


# An annotation of a whole pass is no layer: a layer's time lies in several passes.
FORWARD = _annotation(r"(model[ _.])?(forward|fwd)([ _]pass)?", "forward", "## forward ##") | Names(
    r"DataParallel\.forward$", "DistributedDataParallel.forward"
)
_BACKWARD = _annotation(r"((model|loss)[ _.])?(backward|bwd)([ _]pass)?", "## backward ##", "loss.backward")
OPTIMIZER = (
    Names(r"^Optimizer\.\w+#", "Optimizer.step#AdamW.step", "Optimizer.zero_grad#SGD.zero_grad")
    | _annotation(r"optim(i[sz]er)?([ _.](step|update))?|zero_grad", "## optimizer ##", "optimizer_step")
    | frames(
        r"torch/(nn/utils/clip_grad|(cuda/)?amp/grad_scaler)",
        r"clip_\w+|unscale_|step|update",
        "$torch/amp/grad_scaler.py:3 step",
    )
)
OPTIMIZER_NAME = Names(r"^(Optimizer\.\w+#.*)", "Optimizer.step#AdamW.step")
UPDATE_OP = Names(r"^aten::_(amp_|foreach_|fused_(adam|sgd|adagrad))", "aten::_foreach_norm", "aten::_fused_adamw_")
NO_LAYER = (
    pytorch.OWN_ANNOTATION
    | serving.ENGINE_MARK
    | pytorch.COLLECTIVE_LAUNCH
    | pytorch.HOST_COLLECTIVE
    | pytorch.COMPILED_REGION
    | _BACKWARD
)
ACCUMULATION = Names(r"AccumulateGrad$", "autograd::engine::evaluate_function: torch::autograd::AccumulateGrad")
RECOMPUTATION = exactly("CheckpointFunctionBackward") | frames(
    "torch/utils/checkpoint", "recompute_fn", "$torch/utils/checkpoint.py:1657 recompute_fn"
)
# Ops that only run other ops, which say more of the work.
ENCLOSING_OP = (
    pytorch.BACKWARD_OP
    | pytorch.COMPILED_REGION
    | Names(r"^CheckpointFunction$|^torch::autograd::CppNode", "CheckpointFunction", "torch::autograd::CppNode<Split>")
)
LIBRARY_FRAME = python.LIBRARY | frames(
    rf"({sources.PACKAGES})/\S+|<\S+", ANY, "$torch/nn/modules/linear.py:130 forward"
)

# `torch.compile` numbers a frame, and then each compilation of it.
COMPILED_FRAME = Names(r"^(Torch-Compiled Region)(: \d+)?(?:/(\d+))?", "Torch-Compiled Region: 0/1")
PROGRAM = serving.ENGINE_MARK | COMPILED_FRAME | exactly("CompiledFunctionBackward") | gpu.GRAPH_LAUNCH


def layer_name(event: str) -> str | None:
    """What a module or an annotation is called in the tree; None if it only tells a pass, or wraps the model."""
    if OPTIMIZER.fits(event):
        return OPTIMIZER_NAME.part(event)
    if FORWARD.fits(event) or WRAPPING_MODULE.fits(event):
        return None
    return (MODULE.part(event) or event).strip("#/ ").replace("/", "|") or None


def program_name(event: str) -> tuple[str, str | None]:
    """The program that an event of `PROGRAM` runs, and its variant. An engine's batch goes by what it holds."""
    if serving.ENGINE_MARK.fits(event):
        phase = (serving.batch_of(event) or serving.ServedBatch()).phase or "empty batch"
        return "prefill and decode" if phase == "mixed" else phase, None
    if COMPILED_FRAME.fits(event):
        return event.partition("/")[0], COMPILED_FRAME.part(event, 3)
    return event, None
