"""The recorder as a callback for the `Trainer` of Hugging Face Transformers."""

from __future__ import annotations

import os
from typing import Any

from transformers import TrainerCallback

from podlake_recorder.recorder import Recorder


class RecorderCallback(TrainerCallback):  # type: ignore[misc]
    """Records optimizer steps. It takes the arguments of `Recorder`, and adds the label `examples_per_step`."""

    def __init__(self, to: str | os.PathLike[str], **options: Any) -> None:
        self.recorder = Recorder(to, **{"framework": "torch", **options})

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        examples = args.train_batch_size * args.gradient_accumulation_steps * args.world_size
        self.recorder.labels.setdefault("examples_per_step", examples)
        self.recorder.start_step = state.global_step

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.recorder.step()

    def on_train_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.recorder.pause()
