"""PyTorch, as a `Framework`."""

from __future__ import annotations

import gc
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist

from podlake_recorder.frameworks import Settings

suffix = ".pt.trace.json.gz"


def place() -> tuple[int, int]:
    return (dist.get_rank(), dist.get_world_size()) if dist.is_available() and dist.is_initialized() else (0, 1)


def labels() -> dict[str, object]:
    return {"job_devices": size} if (size := place()[1]) > 1 else {}


def _accelerators() -> list[Any]:
    """The modules of the kinds of device that the job has begun to use."""
    modules = (getattr(torch, name, None) for name in ("cuda", "xpu"))
    return [module for module in modules if module and module.is_initialized()]


def finish_work() -> None:
    for module in _accelerators():
        for index in range(module.device_count()):
            if module.memory_reserved(index):  # Waiting for another rank's device would take memory on it.
                module.synchronize(index)


def held_bytes() -> dict[str, dict[str, int]]:
    held: dict[str, Counter[str]] = defaultdict(Counter)
    seen = set()
    for category, tensor in _lasting_tensors():
        local = getattr(tensor, "_local_tensor", tensor)  # Of a sharded one, this rank's part.
        if type(local) in (torch.Tensor, torch.nn.Parameter) and local.layout == torch.strided and not local.is_meta:
            storage = local.untyped_storage()
            if (key := (local.device, storage.data_ptr())) not in seen:
                seen.add(key)
                device = "CPU" if local.device.type == "cpu" else f"GPU:{local.device.index}"
                held[device][category] += storage.nbytes()
    for module in _accelerators():
        for index in range(module.device_count()):
            if total := module.memory_allocated(index):
                held[f"GPU:{index}"]["total"] = total
    return {device: dict(sizes) for device, sizes in held.items()}


def _lasting_tensors() -> Iterator[tuple[str, Any]]:
    """All parameters, gradients and states of optimizers in the process, each with its category."""
    # `isinstance` would ask each object for its class, which can wake a lazy module or a proxy.
    found = [each for each in gc.get_objects() if issubclass(type(each), (torch.nn.Parameter, torch.optim.Optimizer))]
    optimizers = [each for each in found if isinstance(each, torch.optim.Optimizer)]
    parameters = [each for each in found if isinstance(each, torch.Tensor)]
    parameters += [each for optimizer in optimizers for group in optimizer.param_groups for each in group["params"]]
    yield from (("parameters", each) for each in parameters)
    yield from (("gradients", each.grad) for each in parameters if each.is_leaf and each.grad is not None)
    for state in (state for each in optimizers for state in each.state.values() if isinstance(state, dict)):
        yield from (("optimizer", each) for each in state.values() if isinstance(each, torch.Tensor))


class _Profiler:
    def __init__(self, folder: Path, settings: Settings) -> None:
        if torch.autograd._profiler_enabled():
            raise RuntimeError("another profiler is running")
        self._file, self._has_started = folder / "trace.json", False
        self._profile = torch.profiler.profile(
            record_shapes=True, with_stack=settings.stacks, profile_memory=settings.memory
        )
        self._profile.prepare_trace()

    def start(self) -> None:
        self._has_started = True
        self._profile.start_trace()

    def stop(self) -> Path:
        self._profile.stop_trace()
        self._profile.export_chrome_trace(str(self._file))
        return self._file

    def abort(self) -> None:
        if not self._has_started:
            self.start()
        self._profile.stop_trace()


profiler = _Profiler


def step_marker(number: int) -> AbstractContextManager[object]:
    return annotation(f"ProfilerStep#{number}")


def annotation(name: str) -> AbstractContextManager[object]:
    marker: AbstractContextManager[object] = torch.profiler.record_function(name)
    return marker
