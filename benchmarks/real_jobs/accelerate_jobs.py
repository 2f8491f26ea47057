"""A hand-written loop under Accelerate, which trains a sequence tagger."""

from __future__ import annotations

import shutil
import tempfile
from typing import Any

import torch
from accelerate import Accelerator
from recording import Take, Window
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

BATCH, LENGTH, WIDTH = 12, 48, 128


class Tagger(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed, self.head = nn.Embedding(1000, WIDTH), nn.Linear(WIDTH, 9)
        self.blocks = nn.Sequential(*(nn.TransformerEncoderLayer(WIDTH, 4, 512, 0, batch_first=True) for _ in range(3)))

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.head(self.blocks(self.embed(tokens)))


class ShadowWeights:
    """A moving average of the weights, kept as lists so that it can be sent as JSON."""

    def __init__(self, model: nn.Module) -> None:
        self.values = [weight.flatten().tolist() for weight in model.parameters()]

    def blend(self, model: nn.Module) -> None:
        for index, weight in enumerate(model.parameters()):
            pairs = zip(self.values[index], weight.flatten().tolist(), strict=True)
            self.values[index] = [0.999 * old + 0.001 * new for old, new in pairs]


def watch_activations(module: nn.Module, inputs: Any, output: torch.Tensor) -> None:
    module.percentiles = torch.quantile(output.detach().flatten(), torch.tensor([0.01, 0.5, 0.99])).tolist()


def back_up(accelerator: Accelerator, folder: str) -> None:
    accelerator.save_state(f"{folder}/state")
    shutil.make_archive(f"{folder}/latest", "gztar", f"{folder}/state")


def smoothed_loss(logits: torch.Tensor, tags: torch.Tensor, phase: str) -> torch.Tensor:
    smoothing = 0.1 / int(phase.removeprefix("phase-"))
    return nn.functional.cross_entropy(logits.flatten(0, 1), tags.flatten(), label_smoothing=smoothing)


def train(take: Take) -> None:
    torch.set_num_threads(1)
    micro_batches = 1 + take.has("accumulation")
    accelerator, window = Accelerator(cpu=True, gradient_accumulation_steps=micro_batches), Window(take, "torch")
    tokens = torch.randint(1000, (window.last * micro_batches * BATCH, LENGTH))
    model, loader = Tagger(), DataLoader(TensorDataset(tokens, tokens % 9), BATCH, shuffle=True)
    model, optimizer, loader = accelerator.prepare(model, torch.optim.AdamW(model.parameters()), loader)
    shadow = ShadowWeights(model) if take.has("average") else None
    criterion = torch.compile(smoothed_loss, backend="aot_eager") if take.has("recompile") else smoothed_loss
    torch._dynamo.config.recompile_limit = 64
    if take.has("hook"):
        for block in model.blocks:
            block.linear1.register_forward_hook(watch_activations)
    with tempfile.TemporaryDirectory() as folder:
        for number, (inputs, tags) in enumerate(loader):
            with accelerator.accumulate(model):
                accelerator.backward(criterion(model(inputs), tags, f"phase-{1 + (number + 1) // 2}"))
                if accelerator.sync_gradients:
                    accelerator.clip_grad_norm_(model.parameters(), 1.0)
                optimizer.step()
                optimizer.zero_grad()
            if shadow:
                shadow.blend(model)
            if take.has("saving") and number % 6 == 2:
                back_up(accelerator, folder)
            if accelerator.sync_gradients:
                window.step()
