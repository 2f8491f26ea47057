"""The processes, tasks and driver calls of the devices that PyTorch drives without CUDA or HIP.

These are Intel's XPU and HPU, Meta's MTIA, Huawei's Ascend NPU, and any backend that registers as PrivateUse1.
"""

from __future__ import annotations

from podlake.transforms.vocabulary.names import Names, exactly

GPU, UNNAMED = "GPU", "Accelerator"  # The families of CUDA and HIP, and of a device that gives no name.

# The categories that give a family away. The first that fits decides.
_FAMILIES = (
    ("MTIA", Names(r"^mtia_", "mtia_ccp_events", "mtia_runtime")),
    ("HPU", Names(r"^hpu_", "hpu_op")),
    ("XPU", Names(r"^xpu_", "xpu_runtime", "xpu_sync")),
    ("NPU", Names(r"^(en|de)queue$|^npu_", "enqueue")),
)
_RUNTIME = Names(r"^([a-z][a-z\d]{0,15})_(?:runtime|driver)$", "musa_runtime", "privateuse1_driver")
_NUMBERED = Names(r"^([A-Z][A-Za-z]{1,15})[ :]?\d{1,9}$", "MTIA 9", "NPU 0", "GPU 3", unlike=["Bridge Logs"])
_NO_FAMILY = Names(r"^(?i:CPU|Rank|Worker|Process|Thread|Node|Host)$", "CPU", "Rank")

# What shows that a process, or one of its threads, stands for a device.
DEVICE_PROCESS = Names(
    r"(?i:(^|[^a-z])([abd-z]pu|mtia|mlu|gcu|aiu|device|accelerator|ascend|neuron\w*)([^a-z]|$))",
    *("NPU", "GPU 0", "Ascend Hardware", "MLU 3", "Device 0", "NeuronCore 1"),
    unlike=["CPU", "python3", "input", "CUPTI Overhead"],
)
DEVICE_THREAD = Names(r"^(?i:stream[ #:]*\d)", "stream 7", "Stream 3")
DEVICE_CATEGORY = Names(r"(?i:kernel|memcpy)", "mlu_kernel")
ASCEND_PROCESS = exactly("Ascend Hardware")
ASCEND_EXCHANGES = exactly("Communication", "HCCL")  # The process, in newer and in older releases.
ASCEND_COLLECTIVE = Names(r"^hcom_", "hcom_allReduce__503_12_1")
# Tasks that only order others. Ascend also lists the pieces of each collective among them.
WAIT_TASK = Names(
    r"^(?i:(event|notify|mem|stream|capture)[_ ](wait|record|write|reset))|^(?i:write[_ ]value|reduce_inline$|rdmasend)"
    r"|^(MODEL|PROFILING|PROFILER|LABEL|STREAM)_[A-Z_]+$|^[A-Z_]+_SQE$|^SDMA$"
    r"|^(?i:hccl\w*|all_?(reduce|gather|toall)\w*|reduce_?scatter\w*|broadcast|\w*send\w*|recv)AicpuKernel$",
    *("event_wait", "EVENT_WAIT", "Notify Wait", "MODEL_EXECUTE", "SDMA_SQE", "allreduceAicpuKernel"),
    unlike=["MEMCPY_ASYNC", "merge", "aclnnMm_MatMulCommon_MatMulV2"],
)

# Beside the names that a GPU has for these.
COLLECTIVE_KERNEL = Names(
    r"^(?i:(void )?([a-z]{1,3}ccl|cncl|hcom_))|^[^(<]*(?i:all_?(reduce|gather|to_?all)|reduce_?scatter)",
    *("hccl::all_reduce", "hcom_send__12_0_1", "oneccl_allreduce_pcie", "Allreduce_small_kernel<float>"),
    unlike=["reduce_sum-dtype_Float", "aclnnGather_GatherV2"],
)
COLLECTIVE_CATEGORY = exactly("collective_comm")
# A copy whose name does not tell its direction states it in one of these arguments.
DIRECTION_ARGUMENTS = ("direction", "operation")
TO_DEVICE = Names(r"^(?i:host[ _]to[ _]device)$", "HOST_TO_DEVICE", "host to device")
TO_HOST = Names(r"^(?i:device[ _]to[ _]host)$", "DEVICE_TO_HOST")
ON_DEVICE = Names(r"^(?i:device[ _]to[ _]device)$", "DEVICE_TO_DEVICE")

NO_GPU_FOUND = Names(r"GetDeviceCount failed", "DeviceProperties.cpp:47] gpuGetDeviceCount failed with code 35")


def named_family(label: str) -> str | None:
    """The family in a process's label, such as `MTIA` in `MTIA 9`; None if it is no numbered device's."""
    word = _NUMBERED.part(label)
    return None if word is None or _NO_FAMILY.fits(word) else UNNAMED if word == "Device" else word


def is_cuda(categories: set[str]) -> bool:
    """Whether a trace with events of these categories has kernels of CUDA or HIP."""
    return "kernel" in categories and not categories.isdisjoint(("cuda_runtime", "cuda_driver"))


def family_of(categories: set[str], labels: set[str]) -> str:
    """The family of a trace's devices, from its events' categories and the labels and names of their processes.

    Kineto labels the first processes as GPUs whatever they are, so that label proves nothing.
    """
    if any(map(ASCEND_PROCESS.fits, labels)):
        return "NPU"
    runtimes = {_RUNTIME.part(each) for each in categories} - {None}
    found = [family for family, signs in _FAMILIES if any(map(signs.fits, categories))]
    found += sorted({named_family(each) or GPU for each in labels} - {GPU})
    others = sorted(str(each) for each in runtimes - {"cuda", "hip"})
    found += [UNNAMED if each in ("privateuse1", "glow") else each.upper() for each in others]
    return found[0] if found else GPU
