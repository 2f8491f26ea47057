"""Explains why a readable profile lacks some numbers."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import filterfalse

import numpy as np

from podlake.transforms.decode.problems import Problem
from podlake.transforms.normalize.devices import Device
from podlake.transforms.normalize.devices.hardware import find_hardware
from podlake.transforms.normalize.steps.spans import Steps
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric.arrays import to_numpy
from podlake.transforms.vocabulary import accelerators, tpu

_LOST_EVENTS = re.compile(r"drop|buffer (is )?full|overflow|too many|truncat", re.IGNORECASE)
_MOST_NOTES = 100
_OVERRUN = 0.03  # Of the kernels' time. A kernel may start a little before the last has ended.


def recorder_notes(timeline: Timeline) -> Iterator[Problem]:
    """The errors and warnings that the recorder left in the file, as problems."""
    for note in _distinct(timeline.errors):
        # Kineto looks for GPUs on any machine, and that it finds none beside another device loses nothing.
        if accelerators.NO_GPU_FOUND.fits(note) and "device_family" in timeline.job_facts():
            yield Problem("warning", "recorder_warning", f"the recorder warned: {note}")
        else:
            yield Problem("error", "recorder_error", f"the recorder reported: {note}")
    for note in _distinct(filter(_LOST_EVENTS.search, timeline.warnings)):
        yield Problem("error", "events_dropped", f"the recorder lost events, so record fewer steps: {note}")
    for note in _distinct(filterfalse(_LOST_EVENTS.search, timeline.warnings)):
        yield Problem("warning", "recorder_warning", f"the recorder warned: {note}")


def _distinct(notes: Iterable[str]) -> list[str]:
    """The notes without repeats.

    A recorder can complain about every event, so the rest of a long list shares one row.
    """
    distinct = list(dict.fromkeys(notes))
    rest = distinct[_MOST_NOTES:]
    return distinct[:_MOST_NOTES] + ([f"{len(rest):,} more, the last of them: {rest[-1]}"] if rest else [])


def _dropped_on_devices(timeline: Timeline) -> Iterator[Problem]:
    """The problem of TPUs whose trace buffers overflowed, if any did.

    A TPU says so in its own plane, not among the file's warnings.
    """
    if not (planes := timeline.side("tpu")):
        return
    counts = timeline.plane_stats.integers("dropped_traces")
    marks = timeline.matches(to_numpy(timeline.kinds["name"]), tpu.DROPPED_TRACES)
    dropped = [
        str(plane.device)
        for plane in planes
        if counts.at(np.array([plane.index]), 0)[0] or (marks.any() and marks[timeline.kind[plane.events]].any())
    ]
    if dropped:
        yield Problem(
            "error",
            "events_dropped",
            f"the trace buffers of {', '.join(dropped[:8])} overflowed, and what they lost looks like idle time; "
            "record fewer steps or fewer cores",
        )


def overlapping_kernels(timeline: Timeline) -> Iterator[Problem]:
    """The problem of kernels that are recorded as running on after the next on their stream has begun."""
    total = overrun = 0.0
    for line in timeline.lines:
        if line.role == "stream":
            events = timeline.timed(np.arange(line.events.start, line.events.stop))
            start, end = timeline.start[events], timeline.end[events]
            total += (end - start).sum(dtype=np.float64)
            overrun += np.maximum(end[:-1] - start[1:], 0).sum(dtype=np.float64)
    if overrun > _OVERRUN * total:
        yield Problem(
            "warning",
            "overlapping_kernels",
            f"{overrun / total:.0%} of the kernels' time lies after the next on their stream has begun, so sums by "
            "kernel or op are too high; step and busy times count it once",
        )


def missing_data(timeline: Timeline, devices: list[Device], steps: Steps) -> Iterator[Problem]:
    """Problems for what a profile lacks: events, device traces, peak rates or steps."""
    if not len(timeline):
        yield Problem("warning", "no_events", "the profile has no events; nothing ran while it was recorded")
        return
    yield from _dropped_on_devices(timeline)
    idle = [str(device.plane.device) for device in devices if device.plane.events.start == device.plane.events.stop]
    if problem := find_hardware(timeline, devices).problem:
        yield problem
    elif devices and len(idle) == len(devices):
        yield Problem(
            "error",
            "device_trace_missing",
            "no device has events, so only the host's time is known; either the job ran on the CPU, or device "
            "tracing failed (on a GPU, check that CUPTI is installed and allowed)",
        )
    elif idle:
        message = f"{len(idle)} of {len(devices)} devices have no events and get no steps: {', '.join(idle[:8])}"
        yield Problem("info", "idle_devices", message)
    if unrated := [
        device for device in devices if not device.facts.get("peak_tflops") and not device.plane.is_sparse_core
    ]:
        message = (
            f"the peak rate of {unrated[0].facts['device_type']} is not recorded, so utilisation is unknown; state one "
            "core's with `podlake ingest --label peak_tflops=N --label peak_hbm_gb_per_s=N`"
        )
        yield Problem("info", "unknown_peak", message)
    if steps.source is None:
        message = "no step is marked and no function or program stands out, so step times are unknown"
        yield Problem("warning", "no_steps", f"{message}; {timeline.recorder.step_advice}")
