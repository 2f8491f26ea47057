"""JAX, as a `Framework`."""

from __future__ import annotations

from contextlib import AbstractContextManager, suppress
from pathlib import Path

import jax

from podlake_recorder.frameworks import Settings

suffix = ".xplane.pb"


def place() -> tuple[int, int]:
    return jax.process_index(), jax.process_count()


def labels() -> dict[str, object]:
    return {"job_devices": jax.process_count() if jax.default_backend() == "cpu" else jax.device_count()}


def finish_work() -> None:
    for array in jax.live_arrays():
        with suppress(RuntimeError):  # It has been donated since, or holds an error that is the job's to meet.
            array.block_until_ready()


def held_bytes() -> dict[str, dict[str, int]]:
    held = {}
    for index, device in enumerate(jax.local_devices()):
        if total := (device.memory_stats() or {}).get("bytes_in_use"):
            held[f"{device.platform.upper()}:{index}"] = {"total": total}
    return held


class _Profiler:
    def __init__(self, folder: Path, settings: Settings) -> None:
        self._folder, self._has_started = folder, False
        self._options = jax.profiler.ProfileOptions()
        self._options.python_tracer_level = int(settings.stacks)

    def start(self) -> None:
        jax.profiler.start_trace(self._folder, profiler_options=self._options)
        self._has_started = True

    def stop(self) -> Path:
        try:
            jax.profiler.stop_trace()
        except Exception:
            # After a failed export JAX still holds the session, and would refuse every later one, the user's too.
            jax._src.profiler._profile_state.reset()
            raise
        (file,) = self._folder.rglob(f"*{suffix}")
        return file

    def abort(self) -> None:
        if self._has_started:
            self.stop()


profiler = _Profiler


def step_marker(number: int) -> AbstractContextManager[object]:
    marker: AbstractContextManager[object] = jax.profiler.StepTraceAnnotation("train", step_num=number)
    return marker


annotation = jax.profiler.TraceAnnotation
