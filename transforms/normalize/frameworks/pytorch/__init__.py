"""How to analyse a trace of PyTorch's profiler. `events`, `arguments` and `formulas` serve the modules named here."""

from podlake.transforms.normalize.frameworks import Framework
from podlake.transforms.normalize.frameworks.pytorch import (
    activity,
    calls,
    collectives,
    links,
    memory,
    offload,
    ops,
    shaped_ops,
    steps,
)

FRAMEWORK = Framework(
    implied_links=links.pytorch_links,
    name_ops=ops.name_ops,
    dispatches=calls.host_dispatches,
    host_steps=steps.host_steps,
    classify_host=activity.classify_host,
    find_offload=offload.find_offload,
    costed_ops=shaped_ops.costed_ops,
    describe_collectives=collectives.describe_collectives,
    allocations=memory.allocations,
    compiled_calls=calls.compiled_calls,
)
