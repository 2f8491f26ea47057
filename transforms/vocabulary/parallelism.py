"""The names that tell what kind of job it is: whether it trains, what runs it, and how it is spread over devices."""

from __future__ import annotations

from podlake.transforms.vocabulary.names import Names

DDP_REDUCER = Names(
    r"^torch::distributed::reducer::|^torch\.distributed\.ddp\.reducer::|^DistributedDataParallel\.forward$",
    *("torch::distributed::reducer::mul_out", "DistributedDataParallel.forward"),
)
# Each pass through the whole of a model that DDP or FSDP wraps begins with one of these.
MICROBATCH = Names(
    r"^(DistributedDataParallel\.forward|FSDP::root_pre_forward|FullyShardedDataParallel\._root_pre_forward)$",
    "FSDP::root_pre_forward",
)
GRADIENT_CALL = Names(r"^c10d::_?(allreduce|reduce_scatter)", "c10d::allreduce_", "c10d::_reduce_scatter_base_")
GRADIENT_HOOK = Names(
    r"^FSDP::post_backward_reduce|^FullyShardedDataParallel\._post_backward_hook", "FSDP::post_backward_reduce"
)

# What PyTorch records around a collective. The innermost of these decides.
CALLERS = (
    ("fsdp2", Names(r"^FSDP::", "FSDP::all_gather (layers.0)", "FSDP::post_backward_reduce")),
    (
        "fsdp1",
        Names(
            r"^FullyShardedDataParallel\._",
            "FullyShardedDataParallel._post_backward_hook",
            unlike=["FullyShardedDataParallel.forward"],
        ),
    ),
    (
        "zero",
        Names(
            r"^\$deepspeed/runtime/zero/|^P(re|ost)BackwardFunction(For)?Module",
            *("$deepspeed/runtime/zero/stage3.py:12 step", "PreBackwardFunctionForModuleBackward"),
        ),
    ),
    ("data", Names(r"^SyncBatchNorm", "SyncBatchNormBackward")),
    (
        "context",
        Names(
            r"^(AttnFuncWithCP|_?SeqAllToAll|\w*RingFlashAttn)|^\$\S+ _templated_ring_attention",
            *("AttnFuncWithCPAndKVP2P", "_SeqAllToAllBackward", "$torch/a/_attention.py:3 _templated_ring_attention"),
        ),
    ),
    (
        "tensor",
        Names(
            r"^((Nested)?Redistribute|_\w+(Model|Sequence)ParallelRegion|_VocabParallelCrossEntropy"
            r"|LinearWithGradAccumulationAndAsyncCommunication)(Backward)?$"
            r"|^(vllm|sglang)::(\w+place_)?all_reduce$|^\$\S+ tensor_model_parallel_\w+$",
            *("RedistributeBackward", "_ReduceFromModelParallelRegion", "vllm::all_reduce"),
            "$vllm/distributed/communication_op.py:17 tensor_model_parallel_all_gather",
        ),
    ),
    (
        "embedding",
        Names(
            r"^(Variable_Batch_)?(All2All_(Pooled|Seq)|ReduceScatter(Base|V)?|AllGatherBase)_(Req|Wait)"
            r"|^## (alltoall_[fb]wd_single|all2all_data:|reduce_scatter_base)",
            *("All2All_Pooled_ReqBackward", "## alltoall_fwd_single ##"),
        ),
    ),
)
# A process group's description: an axis of a `DeviceMesh`, or one of Megatron's groups. The first that fits decides.
GROUPS = (
    (
        "data",
        Names(r"^mesh_(dp|ddp|fsdp|efsdp|data|batch)|DATA_PARALLEL", "mesh_dp_shard", "EXPERT_DATA_PARALLEL_GROUP"),
    ),
    ("expert", Names(r"^mesh_(ep|expert)$|^EXPERT_MODEL_PARALLEL", "mesh_ep", "EXPERT_MODEL_PARALLEL_GROUP")),
    ("tensor", Names(r"^mesh_(e?tp|tensor\w*)$|^(EXPERT_)?TENSOR_(MODEL_)?PARALLEL", "TENSOR_MODEL_PARALLEL_GROUP")),
    ("pipeline", Names(r"^mesh_(pp|pipe\w*)$|^PIPELINE_MODEL_PARALLEL", "mesh_pp", "PIPELINE_MODEL_PARALLEL_GROUP")),
    ("context", Names(r"^mesh_(cp|context\w*)$|^CONTEXT_PARALLEL", "mesh_cp", "CONTEXT_PARALLEL_GROUP")),
)

# A kernel, an op, a layer or a scope of a mixture of experts.
EXPERTS = Names(
    r"(deep|hybrid|nccl)_?ep\w*::|in(tra|ter)node\w*::|(^|[^a-zA-Z])moe|Mo[eE]|(?i:expert)|^aten::_(scaled_)?grouped_mm",
    *("void deep_ep::intranode::dispatch<4>", "moeA2ACombineKernel", "$nn.Module MixtralSparseMoeBlock_0"),
    unlike=["aten::mm", "smoe"],
)
ROUTING = Names(r"^aten::topk$", "aten::topk")
SHARDED_TABLES = Names(r"^fbgemm::|^\$torchrec/", "fbgemm::permute_2D_sparse_data")
STAGE_SCOPE = Names(r"(?i)pipeline|stage", "jit(step)/Pipeline/ppermute")

CONVOLUTION = Names(r"(?i)conv(\dd|olution|_general)", "Conv2D", "aten::cudnn_convolution", unlike=["convert"])
SCOPED_OP = Names(r"/", "jit(step)/dot_general", "sequential/dense/MatMul", unlike=["dot.3"])
# Kernels and programs that only training runs.
TRAINING_KERNEL = Names(
    r"(?i:backward|[^a-z]bwd|[^a-z][dw]grad|bprop|fused_?adam|adam_?functor)|^jit_\w*(train|update|grad)",
    *("sm80_xmma_wgrad_implicit_gemm", "flash_bwd_dq_dk_dv_loop_seqk_parallel_kernel", "jit_train_step"),
    unlike=["flash_fwd_kernel"],
)
ENGINES = (
    ("sglang", Names(r"^\$(\S*/)?sglang/|^(sglang|sgl_kernel)::|^step\[[A-Z]", "step[DECODE bs=1]")),
    ("vllm", Names(r"^\$(\S*/)?vllm/|^vllm::|^execute_(\d+_)?context_\d+\(", "vllm::all_reduce")),
)
TRAINERS = (
    ("transformers", Names(r"^\$transformers/trainer\.py:", "$transformers/trainer.py:2330 get_batch_samples")),
    ("lightning", Names(r"^\$(lightning/pytorch|pytorch_lightning)/|^\[pl\]", "[pl][profile]run_training_batch")),
)
