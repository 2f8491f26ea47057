"""Says what a job runs on. One whose device was not recorded, or could not be read, is still no CPU job."""

from __future__ import annotations

from typing import NamedTuple

from podlake.transforms.decode.problems import Problem
from podlake.transforms.normalize.devices import Device
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.vocabulary import accelerators, gpu, pytorch


class Hardware(NamedTuple):
    """A profile's `hardware`, `device_type` and `devices`, and the problem of a device whose work is unknown."""

    family: str
    device_type: str
    devices: int
    problem: Problem | None = None


def find_hardware(timeline: Timeline, devices: list[Device]) -> Hardware:
    """The hardware: by the devices that were read, or else by other devices' tracks, or else by the host's calls."""
    cores = [device for device in devices if not device.plane.is_sparse_core]
    unread = [p for p in timeline.side("other") if p.family and p.events.start < p.events.stop]
    if unread and not any(plane.did_work for plane in timeline.planes):
        family = str(unread[0].family)
        message = (
            f"podlake does not know which events of {unread[0].device} are work, so it cannot tell where the time "
            "goes; they are in `other_events`"
        )
        return Hardware(family, family, len(unread), Problem("error", "device_not_read", message))
    if cores:
        return Hardware(str(cores[0].plane.family), cores[0].facts["device_type"], len(cores))
    calls = timeline.in_category(pytorch.DRIVER_CATEGORY) & ~timeline.host_kinds(gpu.SYNCHRONIZE)
    if calls.any() and (family := str(timeline.job_facts().get("device_family", ""))):
        message = (
            f"the job drives a device ({family}), but only the host was recorded; add that device's "
            "`ProfilerActivity` to `activities`"
        )
        return Hardware(family, family, 0, Problem("error", "device_trace_missing", message))
    gpu_ops = timeline.recorder.gpu_only_ops
    if (calls & timeline.host_kinds(gpu.LAUNCH)).any() or (gpu_ops and len(timeline.named(gpu_ops))):
        message = "the job runs on a GPU, but only the host was recorded; add `ProfilerActivity.CUDA` to `activities`"
        return Hardware(accelerators.GPU, accelerators.GPU, 0, Problem("error", "device_trace_missing", message))
    return Hardware("CPU", "CPU", 0)
