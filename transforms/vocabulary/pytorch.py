"""The categories, ops, annotations and frames that PyTorch's own profiler records."""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc

from podlake.transforms.vocabulary.names import Names, exactly
from podlake.transforms.vocabulary.python import ANY, frames

# Categories. Before PyTorch 1.13, annotations were ops too.
OP_CATEGORY = exactly("cpu_op")
ANNOTATION_CATEGORY = exactly("user_annotation")
PYTHON_CATEGORY = exactly("python_function")
DRIVER_CATEGORY = Names(
    r"^\w+_(runtime|driver)$|^(hpu_op|enqueue)$",
    *("cuda_runtime", "cuda_driver", "xpu_runtime", "mtia_runtime", "privateuse1_driver", "hpu_op", "enqueue"),
)

# Annotations of PyTorch and of the libraries around it.
NUMBERED_STEP = Names(r"^ProfilerStep#(\d{1,18})$", "ProfilerStep#12", unlike=["ProfilerStep*"])
OPTIMIZER_STEP = Names(
    r"^Optimizer\.step#(\w*)", "Optimizer.step#AdamW.step", unlike=["Optimizer.zero_grad#SGD.zero_grad"]
)
CPU_OPTIMIZER_STEP = Names(
    r"^Optimizer\.step#\w*(?i:cpu)", "Optimizer.step#DeepSpeedCPUAdam.step", unlike=["Optimizer.step#AdamW.step"]
)
FUSABLE_STEP = Names(
    r"^Optimizer\.step#(AdamW?|SGD)\.step", "Optimizer.step#AdamW.step", unlike=["Optimizer.step#FusedAdam.step"]
)
ASYNC_SAVE = frames(
    "torch/distributed/checkpoint/state_dict_saver",
    "async_save",
    "$torch/distributed/checkpoint/state_dict_saver.py:221 async_save",
)
DEEPSPEED_STEP = Names(r"^Optimizer\.step#(DeepSpeed|ZenFlow)", "Optimizer.step#DeepSpeedCPULion.step")
# Where FSDP fetches a layer's weights. It moves the batch elsewhere.
GATHERING_WEIGHTS = Names(
    r"^FSDP::(all_gather|pre_forward|pre_backward|\w+_prefetch)|^FullyShardedDataParallel\._pre_(for|back)ward",
    *("FSDP::all_gather (layers.0)", "FSDP::forward_prefetch for layers.1", "FullyShardedDataParallel._pre_forward"),
    unlike=["FSDP::root_pre_forward", "FSDP::inputs_to_device", "FullyShardedDataParallel._to_kwargs"],
)
DATA_LOADER = Names(
    r"^enumerate\(DataLoader\)#|^enumerate\(DataPipe\)#",
    *("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", "enumerate(DataPipe)#MapperIterDataPipe"),
)
LOADER_WITHOUT_WORKERS = Names(
    r"^enumerate\(DataLoader\)#.*SingleProcess", "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"
)
LOADER_WITH_WORKERS = Names(
    r"^enumerate\(DataLoader\)#.*MultiProcess", "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__"
)
OWN_ANNOTATION = (
    NUMBERED_STEP
    | DATA_LOADER
    | Names(
        r"^(Optimizer\.\w+#|(Distributed|FullySharded)?DataParallel\.|FSDP::|## Call CompiledFxGraph)",
        *("Optimizer.zero_grad#SGD.zero_grad", "DistributedDataParallel.forward", "FSDP::all_gather (layers.0)"),
    )
)
# What users often call their own annotations.
LOADING = DATA_LOADER | Names(
    r"^(?i:[^\w$]*(data[ _]?load(er|ing)?|(load|fetch|get|next)[ _](data|batch))\W*$)|_dataloader_next$",
    *("## data_load ##", "get_batch", "[pl][profile][_TrainingEpochLoop].train_dataloader_next"),
    unlike=["load_state", "$train.py:3 get_batch"],
)
SAVING = Names(
    r"^(?i:[^\w$]*((save|write)[ _]?(checkpoint|ckpt|model)|(checkpoint|ckpt)([ _]save)?|torch\.save)\W*$)",
    *("save_checkpoint", "## checkpoint ##", "torch.save"),
    unlike=["CheckpointFunction", "load_checkpoint"],
) | frames(
    r"torch/serialization|torch/distributed/checkpoint/state_dict_saver|safetensors/torch",
    r"save|async_save|save_state_dict|save_file|save_model",
    *("$torch/serialization.py:945 save", "$torch/distributed/checkpoint/state_dict_saver.py:221 async_save"),
)

COMPILATION = Names(
    r" \(dynamo_timed\)$|^\$torch/_dynamo/convert_frame\.py:\d+ _compile$",
    *("_compile.compile_inner (dynamo_timed)", "$torch/_dynamo/convert_frame.py:1390 _compile"),
)
COMPILED_REGION = Names(
    r"^(Torch-Compiled Region|CompiledFunction(Backward)?$|CompiledFxGraph|## Call CompiledFxGraph)",
    *("Torch-Compiled Region: 0/1", "CompiledFunctionBackward", "## Call CompiledFxGraph fud3js ##"),
)

# Ops.
ATEN_OP = Names(r"^aten::", "aten::copy_", unlike=["AddmmBackward0"])
ENGINE_OP = Names(r"^autograd::engine::evaluate_function", "autograd::engine::evaluate_function: AddmmBackward0")
BACKWARD_OP = ENGINE_OP | Names(
    r"^\w+Backward\d*$|^torch::autograd::AccumulateGrad$", "MmBackward", "ReluBackward1", unlike=["aten::mm"]
)
MATRIX_TYPE = Names(
    r"^aten::_?((add|b|badd|scaled_|int_|grouped_|scaled_grouped_)?mm$|addmm_activation|linear$|matmul$|einsum$)"
    r"|^aten::\w*(conv(olution|\dd|_transpose|_depthwise)|attention|lstm$|gru$|_rnn)|^flash_attn\w*::",
    *("aten::addmm", "aten::cudnn_convolution", "aten::_flash_attention_forward", "aten::_cudnn_rnn", "aten::conv2d"),
    unlike=["aten::add", "aten::_convert_indices_from_coo_to_csr"],
)
FUSED_UPDATE = Names(r"^aten::_fused_(adam|sgd|adagrad)", "aten::_fused_adamw_", unlike=["aten::_fused_dropout"])
# These only get memory for the op that calls them.
ALLOCATING_OP = Names(r"^aten::(new_)?(empty\w*|resize_(as_)?)$", "aten::empty_strided", "aten::resize_")
GPU_ONLY_OP = Names(r"^aten::_?(cudnn|miopen)_|^nccl:", "aten::cudnn_convolution", "nccl:all_reduce")
MEMORY_EVENT = exactly("[memory]")

# A collective is a call, then a description, then the backend's own record. NCCL's record only launches a kernel.
COLLECTIVE_CALL = Names(r"^c10d::", "c10d::allreduce_", "c10d::recv_", unlike=["_c10d_functional::all_reduce"])
PEER_CALL = exactly("c10d::send", "c10d::recv_")
COLLECTIVE_DESCRIPTION = exactly("record_param_comms")
COLLECTIVE_LAUNCH = Names(r"^[a-z]ccl:\w", "nccl:all_reduce", "nccl:send 0->1", unlike=["nccl::allreduce"])
BARE_LAUNCH = Names(  # A record of the backend `nccl2`, if it lies right within a description.
    r"^(?i:all|reduce|broadcast|gather|scatter|barrier|send|recv|batch_op_issue)\w*$",
    *("all_reduce", "reduceScatterSingleImpl", "all_to_all_v_single", "batch_op_issue"),
)
HOST_COLLECTIVE = Names(r"^(gloo|mpi|ucc):\w", "gloo:all_reduce", "mpi:send", unlike=["gloo::allreduce"])
UNNAMED_GROUP = Names(r"^nccl2$", "nccl2")  # That backend gives its own name to a group that has none.
BACKEND = Names(r"^(\w+):", "gloo:all_reduce")
STATED_PEERS = Names(r" (\d{1,9})(->|<-)(\d{1,9})$", "nccl:send 0->1", "nccl:recv 1<-0")
COLLECTIVE_WAIT = Names(r"^_?c10d_functional::wait_tensor$", "_c10d_functional::wait_tensor")

# Frames, as `as_calls` spells them.
FRAMEWORK = (
    OWN_ANNOTATION
    | COMPILED_REGION
    | frames(r"torch/\S+", ANY, "$torch/nn/modules/module.py:1782 _call_impl")
    | Names(r"^\$(nn\.Module|Tensor) ", "$nn.Module Linear_0", "$Tensor backward")
)
RESULT_WAIT = Names(
    r"^aten::(item|_local_scalar_dense|is_nonzero)$|^\$Tensor (item|tolist|cpu)$"
    r"|^\$torch/(cuda|xpu|mtia|accelerator)/\S+ synchronize$",
    *("aten::item", "$Tensor cpu", "$torch/cuda/__init__.py:1075 synchronize"),
)
PROFILER = frames(
    r"torch/(profiler/profiler|autograd/profiler)",
    r"start|stop|step|_?(start|stop|prepare)_trace|_transit_action",
    "$torch/profiler/profiler.py:812 stop",
)
# A module with hooks calls them, and its `forward`, from here.
HOOK_CALLER = frames("torch/nn/modules/module", "inner", "$torch/nn/modules/module.py:1799 inner")
FORWARD_METHOD = frames(ANY, r"\w*forward", "$model.py:25 forward")
CALLS_USER = frames(r"torch/utils/data/\S+", ANY, "$torch/utils/data/_utils/fetch.py:49 fetch")
# These only pass a call on.
PLUMBING = frames(
    r"torch/(utils/data/\S+|utils/_contextlib|nn/modules/module|autograd/profiler|_ops|_dynamo/eval_frame)",
    ANY,
    *("$torch/utils/data/dataloader.py:728 __next__", "$torch/utils/_contextlib.py:120 decorate_context"),
)

# The packages that `python` knows by their files' base names.
_KNOWN_PACKAGES = r"numpy|PIL|tqdm|json|logging|multiprocessing|concurrent|asyncio|joblib|python3[.\d]*"
_SPELLINGS = (
    (r"^(?:\S*/)?(?:site|dist)-packages/", ""),
    (rf"^(?:(?:{_KNOWN_PACKAGES})/(?:\S*/)?|[^<]*\s[^(]*/)([^/]*\(\d+\): )", r"\1"),
    (r"^<frozen (\S+)>\(", r"\1.py("),
    (r"^(.*)\((-?\d+)\): ", r"\1:\2 "),
    (r"^nn\.Module: ", "nn.Module "),
    (r"^<built-in function sleep>$", "time sleep"),
    (r"^<built-in function collect>$", "gc collect"),
    (r"^<built-in function (dumps?)>$", r"_pickle \1"),
    (r"^<built-in function (\S+)>$", r"builtins \1"),
    (r"^<built-in method (\S+) of (?:\S+\.)?(Tensor|ndarray) object.*", r"\2 \1"),
    (r"^<built-in method (\S+) .*", r"<unknown> \1"),
)


def as_calls(names: pa.Array) -> pa.Array:
    """Spell Python's calls as the module `python` knows them: `train.py(12): main` as `$train.py:12 main`.

    A file keeps its folders, which tell PyTorch's files from the user's.
    """
    for pattern, spelling in _SPELLINGS:
        names = pc.replace_substring_regex(names, pattern, spelling, max_replacements=1)
    return pc.utf8_replace_slice(names, 0, 0, "$")
