"""The recorder as a callback for Keras 3, on any of its backends."""

from __future__ import annotations

import os
from typing import Any

import keras

from podlake_recorder.recorder import Recorder


class RecorderCallback(keras.callbacks.Callback):  # type: ignore[misc]
    """Records batches of `fit`. It takes the arguments of `Recorder`."""

    def __init__(self, to: str | os.PathLike[str], **options: Any) -> None:
        super().__init__()
        self.recorder = Recorder(to, **{"framework": keras.backend.backend(), **options})
        self._has_begun = False

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        # A hook at a batch's end would make Keras wait for each batch's metrics, which slows every step.
        if self._has_begun:
            self.recorder.step()
        self._has_begun = True

    def on_train_end(self, logs: Any = None) -> None:
        self.recorder.pause()
