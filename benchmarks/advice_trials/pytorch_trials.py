"""The advice for one process of PyTorch."""

from __future__ import annotations

import gc
import os
import subprocess
import sys
import tempfile
import time

import torch
import torch.distributed.checkpoint as dcp
from torch import nn
from torch._dynamo.testing import CompileCounter
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader, Dataset
from trials import ms, run, trial


def model() -> nn.Module:
    return nn.Sequential(*(layer for _ in range(6) for layer in (nn.Linear(32, 32), nn.GELU())))


def ops(work) -> int:
    """How many ops some work dispatches."""
    with torch.profiler.profile() as recorded:
        work()
    return sum(event.name.startswith("aten::") for event in recorded.events())


def saved_bytes(work) -> int:
    """The bytes that some work keeps for its backward pass."""
    sizes = []
    with torch.autograd.graph.saved_tensors_hooks(lambda each: sizes.append(each.nbytes) or each, lambda each: each):
        work()
    return sum(sizes)


class SlowRows(Dataset):
    def __len__(self) -> int:
        return 16

    def __getitem__(self, index: int) -> int:
        time.sleep(0.1)
        return index


class SlowStorage(dcp.FileSystemWriter):
    def write_data(self, plan, planner):
        time.sleep(1)
        return super().write_data(plan, planner)


@trial("ms for an epoch", "num_workers", "DataLoader")
def workers(follows):
    return ms(lambda: list(DataLoader(SlowRows(), num_workers=4 * follows)))


@trial("workers started", "persistent_workers=True")
def persistent(follows):
    loader = DataLoader(range(2), num_workers=1, persistent_workers=follows, collate_fn=lambda _: os.getpid())
    return len({pid for _ in range(3) for pid in loader})


@trial("ms in the loop", "torch.distributed.checkpoint.async_save", "result()")
def saving(follows):
    state, futures = model().state_dict(), []
    with tempfile.TemporaryDirectory() as folder:
        save = dcp.async_save if follows else dcp.save
        stalled = ms(lambda: futures.append(save(state, storage_writer=SlowStorage(folder))))
        if follows:
            futures[0].result()
    return stalled


@trial("objects that a collection visits", "gc.freeze()")
def freezing(follows):
    if follows:
        gc.freeze()
    count = len(gc.get_objects())
    gc.unfreeze()
    return count


@trial("ops in the optimizers' steps", "fused=True")
def fusing(follows):
    total = 0
    for kind in (torch.optim.Adam, torch.optim.AdamW, torch.optim.SGD):
        layers = model()
        layers(torch.ones(2, 32)).sum().backward()
        optimizer = kind(layers.parameters(), fused=follows)
        optimizer.step()
        total += ops(optimizer.step)
    return total


@trial("ops", "torch.compile")
def compiling(follows):
    def work(rows):
        return ((rows * 2 + 1).tanh() * rows - 3).relu()

    step = torch.compile(work) if follows else work
    step(rows := torch.ones(8))
    return ops(lambda: step(rows))


@trial("compilations", "dynamic=True")
def dynamic(follows):
    torch.compiler.reset()
    step = torch.compile(lambda rows: rows * 2, backend=(counter := CompileCounter()), dynamic=follows or None)
    for size in range(2, 6):
        step(torch.ones(size))
    return counter.frame_count


@trial("causes that the log lacks", "TORCH_LOGS=recompiles", "TORCH_LOGS=graph_breaks")
def logs(follows):
    job = "import torch\nf = torch.compile(lambda x: print(x + 1), backend='eager')\nf(torch.ones(2)); f(torch.ones(3))"
    asked = {"TORCH_LOGS": "recompiles,graph_breaks"} if follows else {}
    log = subprocess.run([sys.executable, "-c", job], env=os.environ | asked, capture_output=True, text=True).stderr
    return sum(cause not in log for cause in ("size mismatch", "Graph break"))


@trial("bytes of activations", "torch.utils.checkpoint")
def recomputing(follows):
    layers, rows = model(), torch.ones(256, 32)
    return saved_bytes(lambda: checkpoint(layers, rows, use_reentrant=False) if follows else layers(rows))


@trial("bytes of activations", "torch.autocast", "GradScaler")
def narrowing(follows):
    layers, scaler = model(), torch.amp.GradScaler("cpu", enabled=follows)
    with torch.autocast("cpu", torch.float16, enabled=follows):
        loss = layers(torch.ones(2, 32)).float().sum()
    scaler.scale(loss).backward()
    scaler.step(torch.optim.SGD(layers.parameters()))
    with torch.autocast("cpu", torch.bfloat16, enabled=follows):
        return saved_bytes(lambda: layers(torch.ones(256, 32)))


@trial("bytes of activations", "F.scaled_dot_product_attention", "sdpa_kernel", "MATH")
def attention(follows):
    rows = torch.ones(1, 2, 256, 16, requires_grad=True)
    with sdpa_kernel(SDPBackend.FLASH_ATTENTION if follows else SDPBackend.MATH):
        return saved_bytes(lambda: nn.functional.scaled_dot_product_attention(rows, rows, rows))


@trial("ops that Python calls", "torch._foreach_*", "_foreach_lerp_", "torch.no_grad()")
def averaging(follows):
    average, weights = list(model().parameters()), list(model().parameters())
    with torch.no_grad(), torch.profiler.profile() as recorded:
        if follows:
            torch._foreach_lerp_(average, weights, 0.1)
        else:
            for mean, weight in zip(average, weights, strict=True):
                mean.lerp_(weight, 0.1)
    return sum(event.cpu_parent is None for event in recorded.events())


if __name__ == "__main__":
    torch.set_num_threads(1)
    run()
