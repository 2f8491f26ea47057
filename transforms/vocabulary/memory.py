"""The names that tell what a block of memory is for."""

from __future__ import annotations

from podlake.transforms.vocabulary.names import Names, exactly

CATEGORIES = ("parameters", "gradients", "optimizer", "activations", "temporary", "unknown")
PARAMETERS, GRADIENTS, OPTIMIZER, ACTIVATIONS, TEMPORARY, UNKNOWN = range(len(CATEGORIES))

# PyTorch's layers, with the positions of the inputs that are their weights.
WEIGHTED_OPS = (
    ((1, 2), Names(r"^aten::(linear|conv\dd|conv_transpose\dd|convolution|batch_norm)$", "aten::linear")),
    ((0,), Names(r"^aten::embedding(_bag)?$", "aten::embedding")),
    ((0, 2), exactly("aten::addmm")),
    ((2, 3), exactly("aten::layer_norm", "aten::group_norm", "aten::rms_norm")),
    ((5, 6, 7, 8), exactly("aten::_native_multi_head_attention")),
    ((3, 4, 5, 6, *range(10, 18)), exactly("aten::_transformer_encoder_layer_fwd")),
)
GRADIENT_STORE = exactly("torch::autograd::AccumulateGrad")  # Its input has the shape of a parameter.
OPTIMIZER_CALL = Names(r"^Optimizer\.\w+#", "Optimizer.zero_grad#SGD.zero_grad")
# Under these, an op's shapes are those of the whole model and not of this rank's part.
SHARDING = Names(
    r"^(FSDP::|FullyShardedDataParallel\.|(Nested)?Redistribute|_(To|From)TorchTensor|P(re|ost)BackwardFunction)",
    *("FSDP::all_gather", "_FromTorchTensor"),
)

# How many arrays of a parameter's size an optimizer keeps for it, and the op that shows one more.
_MAXIMUM = Names(r"^aten::(maximum|_foreach_maximum_)$", "aten::maximum")  # AMSGrad.
_DECAY = Names(r"^aten::(mul_|_foreach_mul_)$", "aten::mul_")  # Momentum.
OPTIMIZER_STATES = (
    ((2, _MAXIMUM), Names(r"^(Fused)?AdamW?$", "AdamW", "FusedAdam", unlike=["AdamW8bit", "DeepSpeedCPUAdam"])),
    ((2, None), Names(r"^(NAdam|RAdam|Adamax|Adadelta|Rprop|Lamb|FusedLAMB)$", "NAdam")),
    ((1, None), Names(r"^(RMSprop|Adagrad|ASGD|Lion|Muon)$", "RMSprop")),
    ((0, _DECAY), exactly("SGD")),
)

# JAX names a program's argument by its path in the tree that was passed. The first that fits decides.
ARGUMENTS = (
    (
        OPTIMIZER,
        Names(
            r"(?i)(^|[^a-z])opt(imi[sz]er)?(_state|_variables|[^a-z_]|$)|\.(mu|nu|trace|v_row|v_col)\b",
            *("state.opt_state[0].count", "state[0].mu['params']['kernel']"),
            unlike=["options", "params['mu']"],
        ),
    ),
    (GRADIENTS, Names(r"(?i)(^|[^a-z])grad(ient)?s?([^a-z]|$)", "grads['w']")),
    (
        PARAMETERS,
        Names(
            r"(?i)(^|[^a-z])(params?|parameters|weights?|kernel|bias|embedding|trainable_variables)([^a-z]|$)",
            *("state.params['w']", "model.layers[0].kernel.value"),
            unlike=["x", "batch['image']"],
        ),
    ),
)
SCRATCH_REGION = exactly("temp")
HOST_ALLOCATOR = Names(r"(?i)host|cpu", "gpu_host_bfc", "mklcpu", unlike=["GPU_0_bfc"])
