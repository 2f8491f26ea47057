"""A language model sharded with FSDP2 over two ranks, which talk through gloo on loopback."""

from __future__ import annotations

import os
import tempfile
import time
from collections.abc import Iterator

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from recording import Take, Window
from torch import nn
from torch.distributed.checkpoint.state_dict import get_state_dict
from torch.distributed.fsdp import fully_shard
from torch.utils.data import DataLoader, IterableDataset

RANKS, VOCABULARY, WIDTH = 2, 1000, 128


def fetch_shard(is_remote: bool) -> torch.Tensor:
    if is_remote:
        time.sleep(1)  # A bucket in another region.
    return torch.randint(VOCABULARY, (12, 65))


class Documents(IterableDataset):
    def __init__(self, is_remote: bool) -> None:
        self.is_remote = is_remote

    def __iter__(self) -> Iterator[torch.Tensor]:
        while True:
            yield fetch_shard(self.is_remote)


def persist(model: nn.Module, optimizer: torch.optim.Optimizer, folder: str) -> None:
    weights, moments = get_state_dict(model, optimizer)
    dcp.save({"model": weights, "optimizer": moments}, checkpoint_id=folder)
    if dist.get_rank() == 0:
        time.sleep(3)  # The upload.
    dist.barrier()


def work(rank: int, take: Take, folder: str) -> None:
    torch.set_num_threads(1)
    dist.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=RANKS)
    mesh = dist.device_mesh.init_device_mesh("cpu", (RANKS,))
    blocks = [nn.TransformerEncoderLayer(WIDTH, 4, 512, 0, batch_first=True) for _ in range(2)]
    model = nn.Sequential(nn.Embedding(VOCABULARY, WIDTH), *blocks, nn.Linear(WIDTH, VOCABULARY))
    for module in (*blocks, model):
        fully_shard(module, mesh=mesh)
    optimizer, window = torch.optim.AdamW(model.parameters()), Window(take, "torch", steps=8)
    loader = DataLoader(Documents(take.has("far_shard") and rank == 1), batch_size=None)
    for number, tokens in zip(range(window.last), loader, strict=False):
        nn.functional.cross_entropy(model(tokens[:, :-1]).flatten(0, 1), tokens[:, 1:].flatten()).backward()
        optimizer.step()
        optimizer.zero_grad()
        if take.has("saving") and number % 4 == 1:
            persist(model, optimizer, f"{folder}/{number}")
        window.step()
    dist.destroy_process_group()


def train(take: Take) -> None:
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(work, (take, folder), RANKS, start_method="fork")
