"""The advice for several ranks of PyTorch: two processes, over gloo on loopback."""

from __future__ import annotations

import math
import os
import tempfile
from contextlib import nullcontext

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from torch import nn
from torch.distributed import fsdp
from torch.distributed.algorithms.ddp_comm_hooks import default_hooks
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp.wrap import ModuleWrapPolicy
from trials import run, trial

BYTES = {"float": 4, "c10::BFloat16": 2, "c10::Half": 2}


def model() -> nn.Module:
    return nn.Sequential(*(nn.Linear(128, 128, bias=False) for _ in range(4)))


def ddp(**options) -> nn.Module:
    wrapped = nn.parallel.DistributedDataParallel(model(), **options)
    for _ in range(2):  # The buckets are rebuilt once.
        train(wrapped)
    return wrapped


def fsdp1(**options) -> nn.Module:
    policy, device = ModuleWrapPolicy([nn.Linear]), torch.device("cpu")
    return fsdp.FullyShardedDataParallel(model(), auto_wrap_policy=policy, device_id=device, **options)


def fsdp2(**options) -> nn.Module:
    layers, mesh = model(), init_device_mesh("cpu", (2,))
    for each in (*layers, layers):
        fsdp.fully_shard(each, mesh=mesh, **options)
    return layers


def train(layers: nn.Module) -> None:
    layers(torch.ones(4, 128)).float().sum().backward()


def sent(work) -> list[int]:
    """The bytes of each collective of some work."""
    with torch.profiler.profile(record_shapes=True) as recorded:
        work()
    calls = [event for event in recorded.events() if event.name.startswith("gloo:")]
    return [math.prod(event.input_shapes[0]) * BYTES.get(event.input_dtypes[0], 0) for event in calls]


def accumulate(layers: nn.Module, skips) -> int:
    """The bytes sent for three microbatches, of which the first two run within `skips()`."""

    def step() -> None:
        for _ in range(2):
            with skips():
                train(layers)
        train(layers)

    return sum(sent(step))


def one_pass(layers: nn.Module) -> int:
    return sum(sent(lambda: train(layers)))


@trial("bytes under DDP", "no_sync()")
def ddp_no_sync(follows):
    return accumulate(layers := ddp(), layers.no_sync if follows else nullcontext)


@trial("bytes under FSDP1", "no_sync()")
def fsdp1_no_sync(follows):
    return accumulate(layers := fsdp1(), layers.no_sync if follows else nullcontext)


@trial("bytes", "set_requires_gradient_sync(False)")
def fsdp2_no_sync(follows):
    layers = fsdp2()

    def step() -> None:
        for is_last in (False, False, True):
            layers.set_requires_gradient_sync(is_last or not follows)
            train(layers)

    return sum(sent(step))


@trial("bytes", "fp16_compress_hook")
def compressing(follows):
    layers = ddp()
    if follows:
        layers.register_comm_hook(None, default_hooks.fp16_compress_hook)
    return one_pass(layers)


@trial("collectives", "bucket_cap_mb")
def buckets(follows):
    layers = ddp(bucket_cap_mb=25 if follows else 0.01)
    return len(sent(lambda: train(layers)))


@trial("bytes", "SHARD_GRAD_OP")
def fsdp1_keeping(follows):
    return one_pass(fsdp1(sharding_strategy=fsdp.ShardingStrategy["SHARD_GRAD_OP" if follows else "FULL_SHARD"]))


@trial("bytes", "reshard_after_forward=False")
def fsdp2_keeping(follows):
    return one_pass(fsdp2(reshard_after_forward=not follows))


@trial("bytes under FSDP1", "MixedPrecision", "param_dtype", "reduce_dtype")
def fsdp1_narrow(follows):
    policy = fsdp.MixedPrecision(param_dtype=torch.bfloat16, reduce_dtype=torch.bfloat16)
    return one_pass(fsdp1(mixed_precision=policy if follows else None))


@trial("bytes under FSDP2", "MixedPrecisionPolicy")
def fsdp2_narrow(follows):
    types = {"param_dtype": torch.bfloat16, "reduce_dtype": torch.bfloat16} if follows else {}
    return one_pass(fsdp2(mp_policy=fsdp.MixedPrecisionPolicy(**types)))


@trial("calls that block", "async_op=True")
def overlapping(follows):
    if work := dist.all_reduce(torch.ones(8), async_op=follows):
        work.wait()
    return work is None


@trial("saves that are refused", "async_save", "cpu:gloo")
def saving(follows):
    group = dist.new_group(backend="cpu:gloo" if follows else "cuda:gloo")
    try:
        dcp.async_save(model().state_dict(), checkpoint_id=os.environ["TRIAL_FOLDER"], process_group=group).result()
    except AssertionError as error:
        return "CPU backend" in str(error)
    return 0


def rank_main(rank: int, folder: str) -> None:
    os.environ.update(GLOO_SOCKET_IFNAME="lo", TRIAL_FOLDER=f"{folder}/saved")
    torch.set_num_threads(1)
    dist.init_process_group("gloo", init_method=f"file://{folder}/store", rank=rank, world_size=2)
    run(speaks=rank == 0)
    dist.destroy_process_group()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        torch.multiprocessing.start_processes(rank_main, (scratch,), 2, start_method="fork")
