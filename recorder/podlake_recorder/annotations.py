"""Marks what a trace would not show: Python's garbage collections, and the saving of checkpoints."""

from __future__ import annotations

import functools
import gc
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from podlake_recorder.frameworks import Framework
from podlake_recorder.guard import Guard

# podlake knows these names.
CHECKPOINT, GARBAGE_COLLECTION = "checkpoint", "garbage_collection"

# Each is wrapped while a recording lasts, if the job has imported it: a module, a class in it or None, and a function.
_SAVERS = (
    ("torch", None, "save"),
    ("torch.distributed.checkpoint", None, "save"),
    ("torch.distributed.checkpoint", None, "async_save"),
    ("safetensors.torch", None, "save_file"),
    ("transformers.trainer", "Trainer", "_save_checkpoint"),
    ("accelerate.accelerator", "Accelerator", "save_state"),
    ("lightning.pytorch", "Trainer", "save_checkpoint"),
    ("pytorch_lightning", "Trainer", "save_checkpoint"),
    ("orbax.checkpoint", "Checkpointer", "save"),
    ("orbax.checkpoint", "AsyncCheckpointer", "save"),
    ("keras", "Model", "save"),
    ("keras", "Model", "save_weights"),
)
_FAILED = "an annotation failed"


class Annotations:
    """Marks collections and checkpoints on the loop's thread, from when it is made until `close`."""

    def __init__(self, framework: Framework, guard: Guard) -> None:
        self._framework, self._guard, self._thread = framework, guard, (os.getpid(), threading.get_ident())
        self._undo, self._collection = ExitStack(), ExitStack()
        self._is_open = True
        gc.callbacks.append(self._on_collection)
        self._undo.callback(gc.callbacks.remove, self._on_collection)
        with guard.against(_FAILED):
            for module, holder, name in _SAVERS:
                owner = sys.modules.get(module)
                if owner := getattr(owner, holder, None) if holder else owner:
                    self._wrap(owner, name)

    def close(self) -> None:
        """Put everything back."""
        self._is_open = False
        self._undo.close()

    @contextmanager
    def marked(self, name: str) -> Iterator[None]:
        """Put an annotation around the block, which runs whether or not that works."""
        stack = ExitStack()
        if self._is_open and (os.getpid(), threading.get_ident()) == self._thread:
            with self._guard.against(_FAILED):
                stack.enter_context(self._framework.annotation(name))
        try:
            yield
        finally:
            with self._guard.against(_FAILED):
                stack.close()

    def _on_collection(self, phase: str, details: dict[str, int]) -> None:
        if phase == "stop":
            self._collection.close()
        elif details["generation"]:  # Those of the youngest objects take less time than marking them would.
            self._collection.enter_context(self.marked(GARBAGE_COLLECTION))

    def _wrap(self, owner: object, name: str) -> None:
        function: Callable[..., Any] | None = vars(owner).get(name)
        if not callable(function):
            return

        @functools.wraps(function)
        def saving(*arguments: Any, **options: Any) -> Any:
            with self.marked(CHECKPOINT):
                return function(*arguments, **options)

        setattr(owner, name, saving)
        self._undo.callback(setattr, owner, name, function)
