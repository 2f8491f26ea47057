"""Which of the advice for PyTorch a job follows already."""

from __future__ import annotations

import numpy as np

from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.frameworks.pytorch.arguments import listed
from podlake.transforms.normalize.frameworks.pytorch.events import around
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric.arrays import Array
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.vocabulary import gpu, parallelism, pytorch, pytorch_scopes, recorders
from podlake.transforms.vocabulary.activities import Activity
from podlake.transforms.vocabulary.names import Names


def torch_setup(profile: Profile) -> dict[str, str | bool | None]:
    """The columns of `podlake_setups` that only PyTorch's traces fill."""
    timeline = profile.timeline
    if timeline.recorder.name != recorders.PYTORCH.name:
        return {}

    def has(names: Names) -> bool:
        return bool(timeline.host_kinds(names).any())

    copies = timeline.timed(np.flatnonzero(profile.activity == Activity.COPY_IN))
    length, is_pinned = timeline.duration(copies), timeline.matches(timeline.name_codes(copies), gpu.PINNED_COPY)
    default = next((each for each in listed(timeline.job_facts().get("pg_config")) if isinstance(each, dict)), None)
    return {
        "trainer": next((name for name, names in parallelism.TRAINERS if has(names)), None),
        "optimizer": "fused" if has(pytorch.FUSED_UPDATE) else "fusable" if has(pytorch.FUSABLE_STEP) else None,
        "gradient_sync": _gradient_sync(timeline),
        "is_input_pinned": bool(2 * length[is_pinned].sum() > length.sum()) if len(copies) else None,
        "saves_async": has(pytorch.ASYNC_SAVE),
        "lacks_cpu_backend": "cpu:" not in str(default.get("backend_config", "cpu:")) if default else None,
    }


def _gradient_sync(timeline: Timeline) -> str | None:
    """Compare the numbers of backward passes, of those that exchange gradients, and of the optimizer's steps."""
    begins = np.sort(timeline.start[timeline.named(parallelism.MICROBATCH)])
    if not len(begins):
        return None

    def passes_with(events: Array) -> int:
        return len(np.setdiff1d(np.searchsorted(begins, timeline.start[events]), 0))

    calls = timeline.named(parallelism.GRADIENT_CALL)
    hooks = timeline.named(pytorch_scopes.ACCUMULATION | parallelism.GRADIENT_HOOK)
    backward = passes_with(timeline.named(pytorch.ENGINE_OP))
    exchanging = passes_with(calls[around(timeline, hooks)[calls] != NONE])
    updates = passes_with(timeline.named(pytorch.OPTIMIZER_STEP))
    if not exchanging or not updates:
        return None
    if backward < 1.5 * updates:
        return "one microbatch"
    return "syncs every microbatch" if exchanging >= 1.5 * updates else "syncs once"
