"""One recording on one rank: some steps timed without the profiler, one to warm it up, and the recorded ones."""

from __future__ import annotations

import shutil
import statistics
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from podlake_recorder.annotations import Annotations
from podlake_recorder.frameworks import Framework, Profiler, Settings
from podlake_recorder.guard import Guard


class Take:
    """A recording of `steps` steps, after `start` have ended.

    Attributes:
        facts: What has been measured, for the trace's notes.
        began: The count of steps and the clock when the profiler was made ready.
        started_at: When the recording began, from the Unix epoch.
        annotations: Set while it is recording.
        file: The trace, once it is finished.
    """

    def __init__(self, framework: Framework, settings: Settings, guard: Guard, start: int, steps: int) -> None:
        self.start, self.began, self.started_at, self.file = start, (0, 0.0), 0.0, Path()
        self.facts: dict[str, object] = {}
        self.annotations: Annotations | None = None
        self._framework, self._settings, self._guard, self._steps = framework, settings, guard, steps
        self._times: list[float] = []
        self._profiler: Profiler | None = None
        self._marker, self._folder = ExitStack(), ""

    def advance(self, count: int, number: int) -> bool:
        """Do what is due after `count` steps, and say whether the trace is finished. `number` is the next step's."""
        if count < self.start:
            if (self.start - 1 - count) % self._steps == 0:
                self._framework.finish_work()  # Or the clock would time the dispatching, and not the work.
                self._times.append(time.monotonic())
            if count == self.start - 1:
                self._prepare(count)
            return False
        assert self._profiler
        self._marker.close()
        if count == self.start + self._steps:
            self._unmark()
            self._framework.finish_work()
            profiler, self._profiler = self._profiler, None
            self.file = profiler.stop()
            return True
        if count == self.start:
            self._framework.finish_work()
            self.started_at = time.time()
            self._profiler.start()
            self.annotations = Annotations(self._framework, self._guard)
        self._marker.enter_context(self._framework.step_marker(number))
        return False

    def abort(self) -> None:
        """Leave the job as it was before, as far as that can be done."""
        for undo in (self._marker.close, self._unmark, *([self._profiler.abort] if self._profiler else [])):
            with suppress(Exception):  # The failure that led here has been reported.
                undo()
        self.discard()

    def discard(self) -> None:
        """Delete the temporary files."""
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)

    def _prepare(self, count: int) -> None:
        self.began = (count, self._times[-1])
        if blocks := [later - earlier for earlier, later in zip(self._times, self._times[1:], strict=False)]:
            # The median leaves out a block with a checkpoint or a compilation.
            self.facts["unprofiled_step_ms"] = 1e3 * statistics.median_low(blocks) / self._steps
        with self._guard.against("the memory could not be measured"):
            self.facts["held_bytes"] = self._framework.held_bytes()
        self._folder = tempfile.mkdtemp(prefix="podlake-recorder-")
        self._profiler = self._framework.profiler(Path(self._folder), self._settings)

    def _unmark(self) -> None:
        annotations, self.annotations = self.annotations, None
        if annotations:
            annotations.close()
