"""The recorder as a callback for Lightning's `Trainer`."""

from __future__ import annotations

import os
import sys
from typing import Any

from podlake_recorder.recorder import Recorder

# Lightning comes as two packages, and a trainer takes only callbacks of its own.
if "pytorch_lightning" in sys.modules and "lightning.pytorch" not in sys.modules:
    from pytorch_lightning import Callback
else:
    from lightning.pytorch import Callback


class RecorderCallback(Callback):  # type: ignore[misc]
    """Records optimizer steps, each with the batches that it accumulates. It takes the arguments of `Recorder`."""

    def __init__(self, to: str | os.PathLike[str], **options: Any) -> None:
        # The recorder is made later, in each rank's own process: a trainer that spawns those pickles its callbacks.
        self._arguments = (to, {"framework": "torch", **options})
        self.recorder: Recorder | None = None
        self._global_step = 0

    def on_train_start(self, trainer: Any, module: Any) -> None:
        to, options = self._arguments
        self._global_step = trainer.global_step
        self.recorder = Recorder(to, **{"start_step": trainer.global_step, **options})

    def on_train_batch_end(self, trainer: Any, *_: Any, **__: Any) -> None:
        if self.recorder and trainer.global_step != self._global_step:
            self._global_step = trainer.global_step
            self.recorder.step()

    def on_train_end(self, trainer: Any, module: Any) -> None:
        if self.recorder:
            self.recorder.close()
            self.recorder = None
