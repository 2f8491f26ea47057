"""The advice for the trainers of Transformers and Lightning."""

from __future__ import annotations

import os
import tempfile
import time
from pathlib import Path

import lightning
import torch
import transformers
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.plugins.io import AsyncCheckpointIO, TorchCheckpointIO
from torch import nn
from trials import ms, run, trial

ROWS = [{"rows": torch.ones(64), "labels": torch.ones(())}] * 16


class Model(lightning.LightningModule):
    def __init__(self) -> None:
        super().__init__()
        self.layer, self.evaluated, self.loaders = nn.Linear(64, 64), 0, set()

    def forward(self, rows, labels, loader=None):
        self.evaluated += not self.training
        self.loaders.add(loader)
        return {"loss": self.layer(rows).sum()}

    def training_step(self, batch, _):
        return self(**batch)

    validation_step = training_step

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters())


class SlowStorage(TorchCheckpointIO):
    def save_checkpoint(self, *arguments, **options) -> None:
        time.sleep(0.5)
        super().save_checkpoint(*arguments, **options)


def collate(rows):
    return torch.utils.data.default_collate(rows) | {"loader": os.getpid()}


def hugging_face(**options) -> tuple[Model, int]:
    """Train for eight steps in two epochs. Returns the model and the bytes that were saved."""
    with tempfile.TemporaryDirectory() as folder:
        fixed = {
            "per_device_train_batch_size": 4,
            "max_steps": 8,
            "use_cpu": True,
            "disable_tqdm": True,
            "report_to": [],
        }
        arguments, model = transformers.TrainingArguments(folder, **fixed, **options), Model()
        transformers.Trainer(model, arguments, collate, train_dataset=ROWS, eval_dataset=ROWS).train()
        return model, sum(file.stat().st_size for file in Path(folder).rglob("*") if file.is_file())


def fit(every: int = 100, **options) -> Model:
    """Train for eight steps, and save after `every` so many."""
    with tempfile.TemporaryDirectory() as folder:
        saves, batches = ModelCheckpoint(folder, every_n_train_steps=every), torch.utils.data.DataLoader(ROWS, 2)
        quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
        model = Model()
        model.on_train_start = lambda: setattr(model, "began", time.perf_counter())
        model.on_train_end = lambda: setattr(model, "ended", time.perf_counter())
        lightning.Trainer(max_steps=8, callbacks=saves, num_sanity_val_steps=0, **quiet, **options).fit(
            model, batches, batches
        )
        return model


@trial("loops that load their own batches", "dataloader_num_workers")
def workers(follows):
    return os.getpid() in hugging_face(dataloader_num_workers=int(follows))[0].loaders


@trial("workers started", "dataloader_persistent_workers=True")
def persistent(follows):
    return len(hugging_face(dataloader_num_workers=1, dataloader_persistent_workers=follows)[0].loaders)


@trial("bytes saved", "save_steps", "save_only_model=True")
def saving(follows):
    return hugging_face(save_steps=4 if follows else 2, save_only_model=follows)[1]


@trial("batches evaluated", "eval_steps", "per_device_eval_batch_size")
def evaluating(follows):
    more = 1 + follows
    return hugging_face(eval_strategy="steps", eval_steps=2 * more, per_device_eval_batch_size=4 * more)[0].evaluated


@trial("ms in the loop", "AsyncCheckpointIO")
def background(follows):
    model = fit(4, plugins=AsyncCheckpointIO(SlowStorage()) if follows else SlowStorage())
    return 1000 * (model.ended - model.began)


@trial("ms", "every_n_train_steps", "ModelCheckpoint")
def less_often(follows):
    return ms(lambda: fit(8 if follows else 2, plugins=SlowStorage()))


@trial("batches evaluated", "val_check_interval", "limit_val_batches")
def validating(follows):
    return fit(val_check_interval=4 if follows else 2, limit_val_batches=2 if follows else 8).evaluated


if __name__ == "__main__":
    torch.set_num_threads(1)
    run()
