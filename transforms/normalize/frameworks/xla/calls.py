"""Names the compiled functions that a host of TensorFlow or JAX calls."""

from __future__ import annotations

from podlake.transforms.normalize.calls.dispatches import function_calls
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric import trees
from podlake.transforms.numeric.arrays import Array
from podlake.transforms.vocabulary import jax, tensorflow


def compiled_calls(timeline: Timeline) -> tuple[Array, list[tuple[str, str | None]]]:
    """The outermost calls of compiled functions; and for each, its function and which of its traces it ran."""
    calls, traces = function_calls(timeline), timeline.named(tensorflow.EAGER_FUNCTION_CALL)
    around = trees.nearest(timeline.parent, calls, traces)
    traced = dict(zip(around.tolist(), timeline.strings(timeline.name_codes(traces)), strict=True))
    return calls, [
        (jax.JITTED_CALL.part(name) or name, tensorflow.EAGER_CALL.part(traced.get(position, "")))
        for position, name in enumerate(timeline.strings(timeline.name_codes(calls)))
    ]
