"""What the recorder needs of a framework, and which one a job uses. Each has a module `on_NAME`."""

from __future__ import annotations

import importlib
import sys
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, cast

NAMES = ("torch", "jax", "tensorflow")


@dataclass(frozen=True)
class Settings:
    """What is recorded beyond ops and their shapes."""

    stacks: bool
    memory: bool


class Profiler(Protocol):
    """A framework's profiler, which is made one step before it starts."""

    def start(self) -> None:
        """Begin to record."""

    def stop(self) -> Path:
        """End the recording, and give its file."""

    def abort(self) -> None:
        """End whatever has begun."""


class Framework(Protocol):
    """A module `on_NAME`. `suffix` ends the names of its delivered files."""

    suffix: str

    def place(self) -> tuple[int, int]:
        """This process's rank, and the job's number of them."""

    def labels(self) -> dict[str, object]:
        """The labels that state the job's size."""

    def finish_work(self) -> None:
        """Wait until the devices have done all that was dispatched."""

    def held_bytes(self) -> dict[str, dict[str, int]]:
        """By device, the memory in use as `total`, and that of `parameters`, `gradients` and `optimizer`, if known."""

    def profiler(self, folder: Path, settings: Settings) -> Profiler:
        """A profiler that writes into a folder."""

    def step_marker(self, number: int) -> AbstractContextManager[object]:
        """The annotation around a step."""

    def annotation(self, name: str) -> AbstractContextManager[object]:
        """An annotation in the trace."""


def load(name: str | None) -> Framework:
    """The framework of a name, or else the one that the job has imported. Jobs in JAX often load data with another."""
    if name is None:
        imported = [each for each in NAMES if each in sys.modules]
        if not imported:
            raise ImportError(f"the job has imported none of {', '.join(NAMES)}")
        # Asking JAX for its arrays would start its backend, which takes most of a GPU's memory.
        bridge = sys.modules.get("jax._src.xla_bridge")
        name = "jax" if bridge and bridge.backends_are_initialized() else imported[0]
    return cast(Framework, importlib.import_module(f"podlake_recorder.on_{name}"))
