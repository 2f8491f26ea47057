"""The events and op types of TensorFlow's runtime."""

from __future__ import annotations

from podlake.transforms.vocabulary.names import Names, exactly
from podlake.transforms.vocabulary.python import ANY, frames

EXECUTOR = exactly("ExecutorState::Process")
GRAPH_RUN = exactly("FunctionRun", "SessionRun", "RunGraph")
SESSION_RUN = exactly("SessionRun")
# The runtime marks these as roots by itself, once for every function that it runs.
AUTOMATIC_ROOT = GRAPH_RUN | EXECUTOR
LEGACY_STEP_MARKER = exactly("TraceContext")
# The end of the tracing within a call of a `tf.function`.
FUNCTION_EXECUTION = Names(r"^TFE_Py_Execute", "TFE_Py_ExecuteCancelable")
TRACED_CALL = Names(r"^traced", "traced-nonXla", "traced-xla", unlike=["notTraced-nonXla"])  # Of `tf_function_call`.
# An asynchronous kernel's work, which can run outside its executor.
DEFERRED_WORK = Names(
    r"^(IteratorGetNext(AsOptional)?Op::DoCompute|TpuExecuteOp)$", "IteratorGetNextOp::DoCompute", "TpuExecuteOp"
)

# These only enclose the events that do the work.
DISPATCH = Names(r"^(Eager(Local|Kernel)?Execute|FunctionRun)", "EagerExecute", "EagerKernelExecute", "FunctionRun")
EAGER_CALL = Names(r"^EagerLocalExecute: ((?s:.*))", "EagerLocalExecute: MatMul")
EAGER_FETCH = Names(r"^EagerLocalExecute: IteratorGetNext", "EagerLocalExecute: IteratorGetNextAsOptional")
# Each epoch starts a new iterator, and then frees the handle of the old one, which waits for its threads to end.
START_ITERATOR = exactly("EagerLocalExecute: MakeIterator")
FREE_HANDLE = exactly("TFE_DeleteTensorHandle")
EAGER_FUNCTION_CALL = Names(
    r"^EagerLocalExecute: _", "EagerLocalExecute: __inference_train_function_1059", unlike=["EagerLocalExecute: MatMul"]
)

COLLECTIVE_OP = Names(
    r":(Collective(Reduce|Gather|Bcast|AllToAll)\w*|Horovod\w+)$",
    "CollectiveReduceV2:CollectiveReduceV2",
    "DistributedAdam_Allreduce/HorovodAllreduce_grads_0:HorovodAllreduce",
    unlike=["Sum:Sum"],
)
COMPILE_OP = Names(r":(_XlaCompile|TPUCompile|_TPUCompileMlir)$", "cluster_0_1/xla_compile:_XlaCompile")
INFEED_OP = Names(r":InfeedEnqueue\w*$", "InfeedQueue/enqueue/0:InfeedEnqueueTuple")

ALLOCATION = exactly("MemoryAllocation")
RESULT_REGION = exactly("output")  # Of the stat `region_type`.
MEMORY_EVENT = exactly("MemoryAllocation", "MemoryDeallocation")

# A thread pool records each task as two instants.
TASK_START = exactly("ThreadpoolListener::StartRegion")
TASK_BRACKET = exactly("ThreadpoolListener::StartRegion", "ThreadpoolListener::StopRegion")

# Classes of op types.
CONTROL_FLOW_TYPE = Names(
    r"^(Stateful)?PartitionedCall$|^(Stateless)?(While|If|Case)$|^Dataset$", "StatefulPartitionedCall", "While", "If"
)
ENQUEUE_TYPE = Names(r"^(InfeedEnqueue|MemcpyHToD$)", "InfeedEnqueueTuple", "MemcpyHToD")
MATRIX_TYPE = Names(
    r"Conv[23]D|Conv2dNative|MatMul|Einsum|CudnnRNN|XlaDot|XlaConv",
    *("Conv2DBackpropInput", "_FusedMatMul", "BatchMatMulV2", "DepthwiseConv2dNative"),
    unlike=["BiasAdd"],
)
# The first that fits says which of a layer's products an op is.
MATRIX_FORMS = (
    ("input_gradient", Names(r"Conv.*BackpropInput", "Conv2DBackpropInput", "DepthwiseConv2dNativeBackpropInput")),
    ("filter_gradient", Names(r"Conv.*BackpropFilter", "Conv3DBackpropFilterV2")),
    ("convolution", Names(r"Conv[23][Dd](Native)?$", "_FusedConv2D", "DepthwiseConv2dNative")),
    ("matmul", Names(r"^(_Fused|Batch)?MatMul(V\d)?$", "_FusedMatMul", "BatchMatMulV2", unlike=["SparseMatMul"])),
    ("einsum", exactly("Einsum")),
)
DEPTHWISE_TYPE = Names(r"^Depthwise", "DepthwiseConv2dNative")
# The numbers that tracing and clustering put after a function's name.
NUMBERED_FUNCTION = Names(
    r"(__(inference|forward|backward)_\w+?|\bcluster)(_\d+)+\b",
    "__inference_train_function_1059",
    "cluster_3_1/xla_run",
)
BACKWARD_OP = Names(
    r"gradient_tape/|(^|/)gradients(_\d+)?/", "gradient_tape/sequential/dense/MatMul", "training/gradients/Relu_grad"
)
RECOMPUTED_OP = Names(r"(^|/)(Recomputed|recompute(_grad)?(_\d+)?)/", "Recomputed/model/dense/Relu")
GRADIENT_TYPE = Names(r"[a-z\dD](Grad(V\d)?$|Backprop)", "TanhGrad", "Conv2DBackpropInput", unlike=["ApplyAdagrad"])
# Batch normalisation updates its statistics in the forward pass, with an op that optimizers use too.
MOVING_AVERAGE = Names(r"AssignMovingAvg|batch_norm|(^|[/_])bn", "model/batch_normalization/AssignMovingAvg")
UPDATE_TYPE = Names(r"^(Resource)?(Sparse)?Apply|^AssignSubVariableOp$", "ResourceApplyAdam", "AssignSubVariableOp")

SAVE = Names(r"(:|^EagerLocalExecute: )(SaveV2|MergeV2Checkpoints)$", "SaveV2:SaveV2", "EagerLocalExecute: SaveV2")
CHECKPOINT = frames(
    "checkpoint|checkpoint_management|saver|functional_saver", r"save|write|_write", "$checkpoint.py:2500 save"
)
PROFILER = frames("profiler_v2", "start|stop", "$profiler_v2.py:132 stop")
# TensorBoard's callback writes the graph with these just before it stops the profiler.
FLUSH_SUMMARIES = exactly("EagerLocalExecute: FlushSummaryWriter")
RESULT_WAIT = Names(
    r"^\$ops\.py:\d+ (_?numpy|__(float|int|bool|array)__)$|^WaitReady$", "$ops.py:385 numpy", "WaitReady"
)
# The events of the runtime on the thread that calls it.
RUNTIME = Names(
    r"^(TFE_|Eager(Kernel)?Execute|KernelAndDevice|ValidateInput|convert_to_tensor$|tf\.constant$)",
    "TFE_Py_FastPathExecute_C",
    "EagerExecute",
)
FRAMEWORK = frames(
    r"ops|gen_\w+_ops|\w+_ops|def_function|polymorphic_function|traceback_utils|context|execute|backprop|trace"
    r"|profiler_v2|distribute_lib|input_lib|nest",
    ANY,
    "$polymorphic_function.py:803 __call__",
)
PRIVATE_GPU_THREAD = Names(r"gpu_private", "tf_gpu_private_0/1234")  # The name of a line.
