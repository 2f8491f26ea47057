"""TensorFlow, as a `Framework`. It is the default backend of Keras."""

from __future__ import annotations

import json
import os
from contextlib import AbstractContextManager
from pathlib import Path

import tensorflow as tf

from podlake_recorder.frameworks import Settings

suffix = ".xplane.pb"


def place() -> tuple[int, int]:
    config = json.loads(os.environ.get("TF_CONFIG") or "{}")
    chiefs, workers = (len(config.get("cluster", {}).get(role, ())) for role in ("chief", "worker"))
    task = config.get("task", {})
    return task.get("index", 0) + (chiefs if task.get("type") == "worker" else 0), max(chiefs + workers, 1)


def labels() -> dict[str, object]:
    return {}


def finish_work() -> None:
    tf.test.experimental.sync_devices()


def held_bytes() -> dict[str, dict[str, int]]:
    names = [f"GPU:{index}" for index in range(len(tf.config.list_logical_devices("GPU")))]
    return {name: {"total": tf.config.experimental.get_memory_info(name)["current"]} for name in names}


class _Profiler:
    def __init__(self, folder: Path, settings: Settings) -> None:
        self._folder, self._has_started = folder, False
        self._options = tf.profiler.experimental.ProfilerOptions(python_tracer_level=int(settings.stacks))

    def start(self) -> None:
        tf.profiler.experimental.start(str(self._folder), self._options)
        self._has_started = True

    def stop(self) -> Path:
        tf.profiler.experimental.stop()
        (file,) = self._folder.rglob(f"*{suffix}")
        return file

    def abort(self) -> None:
        if self._has_started:
            tf.profiler.experimental.stop(save=False)


profiler = _Profiler


def step_marker(number: int) -> AbstractContextManager[object]:
    marker: AbstractContextManager[object] = tf.profiler.experimental.Trace("train", step_num=number, _r=1)
    return marker


annotation = tf.profiler.experimental.Trace
