"""When a host traces or compiles."""

from __future__ import annotations

import numpy as np

from podlake.transforms.normalize.calls.dispatches import function_calls
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric import trees
from podlake.transforms.numeric.arrays import Array
from podlake.transforms.numeric.intervals import containing
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.vocabulary import tensorflow
from podlake.transforms.vocabulary.activities import Activity


def find_compilations(timeline: Timeline, activity: Array) -> tuple[Array, Array]:
    """Find when the host traces or compiles. Returns the events at whose start that begins, and the time when it ends.

    Tracing has no event of its own. It lasts from the start of a function's call to its compilation or execution.
    """
    calls = function_calls(timeline)
    until = timeline.start[calls]
    compiles = timeline.timed(np.flatnonzero(activity == Activity.COMPILE))
    if len(compiles):
        compiles = timeline.outermost(compiles)
        call = trees.nearest(timeline.parent, calls, compiles)
        np.maximum.at(until, call[call != NONE], timeline.end[compiles[call != NONE]])
        compiles = compiles[call == NONE]
    mode = timeline.stats.texts("tf_function_call").at(calls, 0)
    if (traced := timeline.matches(mode, tensorflow.TRACED_CALL)).any():
        runs = timeline.named(tensorflow.FUNCTION_EXECUTION)
        call = np.append(np.flatnonzero(traced), NONE)[trees.nearest(timeline.parent, calls[traced], runs)]
        np.maximum.at(until, call[call != NONE], timeline.start[runs[call != NONE]])
    calls, until = calls[until > timeline.start[calls]], until[until > timeline.start[calls]]
    # A call can hand its compilation to another thread, and wait.
    compiles = compiles[containing(timeline.start[calls], until, timeline.end[compiles]) == NONE]
    return np.concatenate([calls, compiles]), np.concatenate([until, timeline.end[compiles]])
