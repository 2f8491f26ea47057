"""How a job is written and recorded, so that advice fits it and is not already followed."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from podlake.schemas import Table
from podlake.schemas.wall import SETUPS
from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.calls.dispatches import iterator_restarts
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.tools.tool import built_in
from podlake.transforms.tools.torch_setup import torch_setup
from podlake.transforms.tools.workload import engine, trains
from podlake.transforms.vocabulary import gpu, grain, jax, keras, parallelism, python, pytorch, tensorflow, tf_data, xla
from podlake.transforms.vocabulary.names import Names
from podlake.transforms.vocabulary.phases import Phase


def setups(profile: Profile) -> dict[Table, pa.Table]:
    """The one row of a profile that has events."""
    timeline, causes = profile.timeline, profile.causes
    if not len(timeline):
        return {}

    def has(names: Names) -> bool:
        return bool(timeline.host_kinds(names).any())

    frameworks = {
        "jax": has(jax.JITTED_CALL) or "jax_version" in timeline.plane_stats.names(),
        "torch_xla": any(xla.TORCH_GRAPH.fits(op.program) for op in profile.xla.ops),
        "tensorflow": has(tensorflow.EXECUTOR | tensorflow.DISPATCH | tensorflow.GRAPH_RUN | tf_data.GET_NEXT),
    }
    restarts, fetches = iterator_restarts(timeline, profile.dispatches)[0], timeline.named(tf_data.FETCH)
    loaders = {
        "restarted": timeline.duration(restarts).sum() > timeline.duration(fetches).sum(),
        "no_workers": has(pytorch.LOADER_WITHOUT_WORKERS),
        "workers": has(pytorch.LOADER_WITH_WORKERS),
        "grain_prefetch": has(grain.PREFETCH),
        "grain": has(grain.ITERATOR),
        "py_dataset": has(keras.PY_DATASET),
        "thread": (causes.tree.named(python.THREAD_WAIT) & (causes.phase == Phase.INPUT))[: causes.tree.main].any(),
    }
    op_ps = timeline.self_ps[profile.ops.op != NONE].sum(dtype=np.float64)
    row = {
        "framework": timeline.recorder.framework
        or next((name for name, is_seen in frameworks.items() if is_seen), None),
        "uses_keras": has(keras.STEP | keras.OWN_FRAME),
        "is_python_traced": has(python.CALL),
        "is_xla_compiled": bool(2 * timeline.self_ps[profile.xla.events].sum(dtype=np.float64) > op_ps),
        "loader": next((name for name, is_seen in loaders.items() if is_seen), None),
        "awaits_checkpoints": has(jax.AWAIT_CHECKPOINT),
        "has_private_gpu_threads": any(tensorflow.PRIVATE_GPU_THREAD.fits(line.name) for line in timeline.lines),
        "is_torch_compiled": has(pytorch.COMPILED_REGION),
        "uses_gpu_graphs": has(gpu.GRAPH_LAUNCH),
        "trains": trains(profile),
        "engine": engine(profile),
        "convolves": any(map(parallelism.CONVOLUTION.fits, profile.ops.types.unique().to_pylist())),
    }
    return {SETUPS: SETUPS.from_rows([row | _offloading(profile) | torch_setup(profile)])}


def _offloading(profile: Profile) -> dict[str, str | bool | None]:
    """The columns that describe an optimizer on the CPU; none without one."""
    if (offload := profile.offload) is None:
        return {}
    timeline = profile.timeline
    name = timeline.text(int(np.bincount(timeline.name_codes(offload.update), offload.end - offload.start).argmax()))
    is_fused = pytorch.CPU_OPTIMIZER_STEP.fits(name) or timeline.host_kinds(pytorch.FUSED_UPDATE).any()
    length = timeline.duration(offload.copies)
    is_pageable = timeline.matches(timeline.name_codes(offload.copies), gpu.PAGEABLE_COPY)
    return {
        "cpu_optimizer": pytorch.OPTIMIZER_STEP.part(name),
        "cpu_optimizer_kind": "deepspeed" if pytorch.DEEPSPEED_STEP.fits(name) else "fused" if is_fused else "plain",
        "is_offload_pageable": bool(2 * length[is_pageable].sum() > length.sum()),
    }


TOOL = built_in("setups", setups)
