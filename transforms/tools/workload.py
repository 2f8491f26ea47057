"""Tells whether a profile is of training or of inference."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.timeline.name_lists import fitting
from podlake.transforms.vocabulary import jax, parallelism, pytorch, recorders, tensorflow, xla
from podlake.transforms.vocabulary.activities import MATRIX_TYPE
from podlake.transforms.vocabulary.names import Names


def trains(profile: Profile) -> bool | None:
    """True with a backward pass or an optimizer. False if the model's ops are named and none is of those; else None."""
    if profile.timeline.recorder.name == recorders.PYTORCH.name:
        return _torch_trains(profile)
    names, types = profile.ops.names, profile.ops.types
    if _fitting(names, jax.BACKWARD_OP | tensorflow.BACKWARD_OP) or _fitting(
        types, tensorflow.GRADIENT_TYPE | tensorflow.UPDATE_TYPE
    ):
        return True
    # Without JAX's name stacks or TensorFlow's paths, a backward product looks like a forward one.
    programs = {op.program for op in profile.xla.ops}
    products = names.filter(fitting(types, MATRIX_TYPE))
    is_eager = len(profile.dispatches.events) and profile.dispatches.is_eager.all()
    if _fitting(products, parallelism.SCOPED_OP) and not is_eager and not any(map(xla.TORCH_GRAPH.fits, programs)):
        return False
    return _fitting(names, parallelism.TRAINING_KERNEL) or any(map(parallelism.TRAINING_KERNEL.fits, programs)) or None


def engine(profile: Profile) -> str | None:
    """The serving engine that runs the model, if its frames, ops or annotations show one."""
    return next((name for name, names in parallelism.ENGINES if profile.timeline.host_kinds(names).any()), None)


def _torch_trains(profile: Profile) -> bool | None:
    timeline = profile.timeline
    if timeline.host_kinds(pytorch.BACKWARD_OP | pytorch.OPTIMIZER_STEP).any():
        return True
    if engine(profile) or timeline.host_kinds(pytorch.MATRIX_TYPE | pytorch.COMPILED_REGION).any():
        return False
    # The host's ops were not recorded, or the whole step is a CUDA graph.
    kernels = np.unique(timeline.name_codes(timeline.on("stream")))
    return bool(timeline.matches(kernels, parallelism.TRAINING_KERNEL).any()) or None


def _fitting(texts: pa.Array, names: Names) -> bool:
    return bool(fitting(texts, names).any())
