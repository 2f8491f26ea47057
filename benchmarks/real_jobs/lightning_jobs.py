"""An image classifier in Lightning. A marked take is recorded by Lightning's own `PyTorchProfiler`."""

from __future__ import annotations

import gc
from typing import Any

import lightning
import numpy as np
import torch
from lightning.pytorch.profilers import PyTorchProfiler
from recording import Take, Window
from torch import nn
from torch.utils.data import DataLoader, Dataset

BATCH, CLASSES = 32, 10


def median_blur(image: np.ndarray) -> np.ndarray:
    patches = np.lib.stride_tricks.sliding_window_view(np.pad(image, ((0, 0), (3, 3), (3, 3))), (7, 7), axis=(1, 2))
    return np.median(patches, axis=(-1, -2))


class Photos(Dataset):
    def __init__(self, batches: int, transform: Any = None) -> None:
        self.images = np.random.default_rng(0).random((batches * BATCH, 3, 32, 32), np.float32)
        self.transform = transform

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: int) -> tuple[np.ndarray, int]:
        image = self.images[index]
        return self.transform(image) if self.transform else image, index % CLASSES


def area_under_curve(scores: np.ndarray, labels: np.ndarray) -> float:
    """The mean over classes of the chance that a member scores higher than another example."""
    ranks = scores.argsort(0).argsort(0)
    return float(np.mean([ranks[labels == label, label].mean() / len(labels) for label in range(CLASSES)]))


class Classifier(lightning.LightningModule):
    def __init__(self, history: int) -> None:
        super().__init__()
        blocks = [
            nn.Sequential(nn.Conv2d(before, after, 3, stride, 1), nn.BatchNorm2d(after), nn.ReLU())
            for before, after, stride in ((3, 32, 1), (32, 64, 2), (64, 96, 2))
        ]
        self.net = nn.Sequential(*blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(96, CLASSES))
        self.scores, self.labels = np.random.default_rng(1).random((history, CLASSES)), np.arange(history) % CLASSES

    def training_step(self, batch: Any, index: int) -> torch.Tensor:
        images, labels = batch
        logits = self.net(images)
        loss = nn.functional.cross_entropy(logits, labels)
        self.log("loss", loss)
        if len(self.scores):
            self.scores = np.concatenate([self.scores[BATCH:], logits.detach().softmax(-1).numpy()])
            self.labels = np.concatenate([self.labels[BATCH:], labels.numpy()])
            self.log("auc", area_under_curve(self.scores, self.labels))
        return loss

    def validation_step(self, batch: Any, index: int) -> None:
        self.log("accuracy", (self.net(batch[0]).argmax(-1) == batch[1]).float().mean())

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.SGD(self.parameters(), 0.01, momentum=0.9)


def free_memory() -> None:
    gc.collect()
    torch.cuda.empty_cache()


class Housekeeping(lightning.Callback):
    def on_train_batch_end(self, trainer: Any, *_: Any) -> None:
        if trainer.global_step % 4 == 2:
            free_memory()


class Profile(lightning.Callback):
    def __init__(self, window: Window) -> None:
        self.window = window

    def on_train_batch_start(self, *_: Any) -> None:
        self.window.step()


def train(take: Take) -> None:
    torch.set_num_threads(1)
    window, profiler = Window(take, "none" if take.is_marked else "torch"), None
    if take.is_marked:
        profiler = PyTorchProfiler(
            schedule=torch.profiler.schedule(wait=window.first - 2, warmup=1, active=window.take.steps + 1, repeat=1),
            on_trace_ready=torch.profiler.tensorboard_trace_handler(str(take.folder), use_gzip=True),
            with_stack=take.is_traced,
        )
    trainer = lightning.Trainer(
        accelerator="cpu",
        max_steps=window.last + 2,
        val_check_interval=4,
        limit_val_batches=14 * take.has("validation"),
        num_sanity_val_steps=0,
        callbacks=[Profile(window)] + [Housekeeping()] * take.has("collect"),
        profiler=profiler,
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
    )
    photos = DataLoader(Photos(40, median_blur if take.has("transform") else None), BATCH, shuffle=True)
    trainer.fit(Classifier(40_000 * take.has("metric")), photos, DataLoader(Photos(14), BATCH))
