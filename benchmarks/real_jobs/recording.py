"""What the jobs share: how one is declared, and how it is recorded and timed by its own clock."""

from __future__ import annotations

import contextlib
import json
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any


def clocks() -> dict[str, float]:
    """The wall clock, and this thread's CPU time, which other programs on the machine disturb less."""
    return {"wall_ms": 1000 * time.perf_counter(), "cpu_ms": 1000 * time.thread_time()}


@dataclass(frozen=True)
class Take:
    """One run of a job.

    Attributes:
        model: Which of the family's models trains.
        fault: What is planted, or the healthy habit that the loop has.
        is_fixed: podlake's advice on the fault has been followed.
    """

    folder: Path
    model: str
    fault: str
    is_marked: bool
    is_traced: bool
    is_fixed: bool
    steps: int = 24
    has_shapes: bool = True

    def has(self, fault: str) -> bool:
        return self.fault == fault

    @contextlib.contextmanager
    def recorded(self, framework: str, noted: dict[str, float] | None = None) -> Iterator[Any]:
        """Profile a block of `steps` steps, which must wait for its last result, and note its own clock."""
        if framework == "jax":
            import jax

            options = jax.profiler.ProfileOptions()
            options.python_tracer_level = int(self.is_traced)
            profiler = jax.profiler.trace(str(self.folder), profiler_options=options)
        elif framework == "torch":
            import torch

            profiler = torch.profiler.profile(
                schedule=torch.profiler.schedule(wait=0, warmup=0, active=2 * self.steps) if self.is_marked else None,
                on_trace_ready=torch.profiler.tensorboard_trace_handler(str(self.folder), use_gzip=True),
                record_shapes=self.has_shapes,
                with_stack=self.is_traced,
            )
        elif framework == "none":
            profiler = contextlib.nullcontext()
        else:
            import tensorflow as tf

            profiler = tf.profiler.experimental.Profile(str(self.folder))
        with profiler:
            began = clocks()
            yield profiler
            clock = self.per_step(began)
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "clock.json").write_text(json.dumps({"steps": self.steps, **clock, **(noted or {})}))

    def per_step(self, began: dict[str, float]) -> dict[str, float]:
        """How far each clock has gone since `began`, for each step."""
        return {name: (now - began[name]) / self.steps for name, now in clocks().items()}

    def marker(self, framework: str, number: int) -> Any:
        """The context of one step: a marker, or nothing."""
        if not self.is_marked:
            return contextlib.nullcontext()
        if framework == "jax":
            import jax

            return jax.profiler.StepTraceAnnotation("update", step_num=number)
        import tensorflow as tf

        return tf.profiler.experimental.Trace("update", step_num=number, _r=1)


class Window:
    """Profiles some steps of a loop that a library owns. The job calls `step` at the same point of every step.

    After a warm-up, as many steps as will be recorded are first timed without the profiler.
    """

    def __init__(self, take: Take, framework: str, warm_up: int = 4, steps: int = 12) -> None:
        self.take, self.framework = replace(take, steps=steps), framework
        self.warm_up, self.first, self.last = warm_up, warm_up + steps, warm_up + 2 * steps
        self.done, self.profiler, self.stack = 0, None, contextlib.ExitStack()

    def step(self) -> None:
        self.done += 1
        if self.done == self.warm_up:
            self.began = clocks()
        elif self.done == self.first:
            before = {f"unprofiled_{name}": ms for name, ms in self.take.per_step(self.began).items()}
            self.profiler = self.stack.enter_context(self.take.recorded(self.framework, before))
        elif self.done == self.last:
            self.stack.close()
        elif self.first < self.done < self.last and self.framework == "torch":
            self.profiler.step()
