"""One host's profile, ready for the tools."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from podlake.transforms.decode import Space
from podlake.transforms.decode.problems import Problem
from podlake.transforms.normalize.calls.causes import Causes, find_causes
from podlake.transforms.normalize.calls.compilations import find_compilations
from podlake.transforms.normalize.calls.dispatches import Dispatches
from podlake.transforms.normalize.data_problems import missing_data, overlapping_kernels, recorder_notes
from podlake.transforms.normalize.devices import Device, read_devices
from podlake.transforms.normalize.devices.hardware import find_hardware
from podlake.transforms.normalize.frameworks import Framework, pytorch
from podlake.transforms.normalize.frameworks import xla as xla_framework
from podlake.transforms.normalize.frameworks.pytorch.arguments import counts
from podlake.transforms.normalize.links import Links
from podlake.transforms.normalize.ops.activity import classify, find_loaders
from podlake.transforms.normalize.ops.costs import allow_for_cache, unknown_costs
from podlake.transforms.normalize.ops.framework_ops import Ops
from podlake.transforms.normalize.ops.offload import Offload
from podlake.transforms.normalize.ops.programs import Programs
from podlake.transforms.normalize.ops.xla_ops import XlaOps
from podlake.transforms.normalize.steps.spans import Steps, find_steps
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.normalize.timeline.waits import shorten_self_times
from podlake.transforms.numeric.arrays import Array
from podlake.transforms.vocabulary import recorders
from podlake.transforms.vocabulary.activities import Activity

_Result = TypeVar("_Result")

_FRAMEWORKS = {recorders.XLA.name: xla_framework.FRAMEWORK, recorders.PYTORCH.name: pytorch.FRAMEWORK}


@dataclass(frozen=True)
class Profile:
    """One host's events and what is known of them. Tools must not change it; `profile_table` gives it as Arrow."""

    timeline: Timeline
    links: Links
    programs: Programs
    xla: XlaOps
    ops: Ops
    loaders: Array  # The calls of Python data loaders.
    activity: Array
    steps: Steps
    devices: list[Device]
    recorded_host: str | None
    problems: list[Problem]
    offload: Offload | None = None

    @property
    def framework(self) -> Framework:
        """The analyses that suit the profiler that wrote the file."""
        return _FRAMEWORKS[self.timeline.recorder.name]

    @cached_property
    def dispatches(self) -> Dispatches:
        """The host's calls of compiled functions and of eager ops."""
        return self.framework.dispatches(self.timeline, self.links, self.xla, self.ops)

    @cached_property
    def costed(self) -> XlaOps:
        """The ops that can have costs: XLA's instructions, or else PyTorch's or TensorFlow's ops by their shapes."""
        ops = self.framework.costed_ops(self.timeline, self.links, self.xla, self.ops)
        allow_for_cache(self.timeline, ops, self.devices)
        return ops

    @cached_property
    def causes(self) -> Causes:
        """What each call on the user's threads is for."""
        return find_causes(self.timeline, self.links, self.dispatches, self.steps, self.loaders)

    @cached_property
    def compilations(self) -> tuple[Array, Array]:
        """The events at whose start tracing or compiling begins, and the time when it ends."""
        return find_compilations(self.timeline, self.activity)

    def once(self, analysis: Callable[[Profile], _Result]) -> _Result:
        """The result of an analysis that several tools need. It is computed for the first that asks."""
        results: dict[object, _Result] = vars(self).setdefault("_results", {})
        if analysis not in results:
            results[analysis] = analysis(self)
        return results[analysis]

    def summary(self) -> dict[str, Any]:
        """The run environment, as columns of `schemas.log.PROFILES`."""
        hardware = find_hardware(self.timeline, self.devices)
        job = self.timeline.job_facts()
        numbers = self.steps.numbers.tolist() if self.steps.is_numbered else []
        return {
            **{name: job[name] for name in ("rank", "world_size", "process_id") if counts([job.get(name)])},
            "first_step": min(numbers, default=None),
            "last_step": max(numbers, default=None),
            "profiler": self.timeline.recorder.name,
            "recorded_host": self.recorded_host,
            "hardware": hardware.family,
            "device_type": hardware.device_type,
            "devices": hardware.devices,
            "start_time_ns": self.timeline.start_time_ns,
            "span_ps": self.timeline.span_ps,
            "events": len(self.timeline),
        }


def normalize(space: Space, loader_patterns: Sequence[str] = ()) -> Profile:
    """The profile of a decoded file. A host event that holds one of the RE2 `loader_patterns` is a wait for input."""
    return profile_of(Timeline(space), loader_patterns)


def profile_of(timeline: Timeline, loader_patterns: Sequence[str]) -> Profile:
    """As `normalize`, for a caller that has let go of the decoded file, to free its memory."""
    framework = _FRAMEWORKS[timeline.recorder.name]
    shorten_self_times(timeline)
    links = Links(timeline, framework.implied_links)
    programs = Programs(timeline)
    xla = XlaOps(timeline, programs)
    ops = Ops(timeline, links, xla, framework.name_ops)
    loaders = find_loaders(timeline, loader_patterns)
    calls = framework.dispatches(timeline, links, xla, ops)
    steps = find_steps(timeline, links, xla, ops, calls, framework.host_steps(timeline, links, calls, loaders))
    causes = find_causes(timeline, links, calls, steps, loaders)
    loaders = np.union1d(loaders, causes.loaders())
    activity = classify(timeline, ops, xla, loaders, framework.classify_host)
    offload = framework.find_offload(timeline, links, activity, loaders) if framework.find_offload else None
    if offload:
        activity[offload.copies] = Activity.OFFLOAD
    devices = read_devices(timeline)
    problems = [*timeline.problems, *recorder_notes(timeline), *missing_data(timeline, devices, steps)]
    problems += [*overlapping_kernels(timeline), *unknown_costs(timeline, xla, activity)]
    host = next(filter(None, timeline.hostnames), None)
    profile = Profile(timeline, links, programs, xla, ops, loaders, activity, steps, devices, host, problems, offload)
    vars(profile).update(dispatches=calls, causes=causes)  # Spares computing them again.
    problems += profile.costed.unknown_costs()
    return profile
