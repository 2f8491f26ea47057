"""What `Recorder.step` costs between recordings. It needs no framework, since none is called then."""

from __future__ import annotations

import argparse
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "recorder"))

from podlake_recorder import Recorder, frameworks


def step_us(world_size: int, every: int | str, steps: int) -> float:
    """The CPU time of the whole process per step, in microseconds."""
    framework = SimpleNamespace(place=lambda: (0, world_size))
    with tempfile.TemporaryDirectory() as folder, mock.patch.object(frameworks, "load", return_value=framework):
        recorder = Recorder(folder, first=None, every=every)
        began = time.process_time()
        for _ in range(steps):
            recorder.step()
        spent = time.process_time() - began
        recorder.close()
    return 1e6 * spent / steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=500_000)
    steps = parser.parse_args().steps
    for world_size, every in ((1, "1h"), (8, "1h"), (8, 10 * steps)):
        print(f"{world_size} ranks, every={every}: {step_us(world_size, every, steps):.2f} µs a step")


if __name__ == "__main__":
    main()
