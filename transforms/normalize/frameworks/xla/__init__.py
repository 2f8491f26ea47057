"""How to analyse a file of the profiler that TensorFlow and JAX share."""

from podlake.transforms.normalize.calls.dispatches import host_dispatches
from podlake.transforms.normalize.frameworks import Framework
from podlake.transforms.normalize.frameworks.xla import activity, calls, collectives, memory, ops, steps

FRAMEWORK = Framework(
    implied_links=None,
    name_ops=ops.name_ops,
    dispatches=host_dispatches,
    host_steps=steps.host_steps,
    classify_host=activity.classify_host,
    find_offload=None,
    costed_ops=ops.costed_ops,
    describe_collectives=collectives.describe_collectives,
    allocations=memory.allocations,
    compiled_calls=calls.compiled_calls,
)
