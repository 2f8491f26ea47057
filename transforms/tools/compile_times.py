"""Which functions were traced or compiled during the recording, and in which steps."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from podlake.schemas import Table
from podlake.schemas.times import COMPILE_TIMES
from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.dispatches import function_calls
from podlake.transforms.normalize.event_steps import step_columns, step_index
from podlake.transforms.numeric import trees
from podlake.transforms.numeric.arrays import Array, group, sum_by
from podlake.transforms.numeric.intervals import containing
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.tools.tool import built_in
from podlake.transforms.vocabulary import jax, tensorflow
from podlake.transforms.vocabulary.activities import Activity

_UNNAMED = "A function under torch.compile"


def compilations(profile: Profile) -> tuple[Array, Array]:
    """The events that begin by tracing or compiling, and until when they do.

    Tracing has no event of its own: it fills a function call up to the compilation, or the execution.
    """
    timeline = profile.timeline
    calls = function_calls(timeline)
    until = timeline.start[calls]
    compiles = timeline.timed(np.flatnonzero(profile.activity == Activity.COMPILE))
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


def compile_times(profile: Profile) -> dict[Table, pa.Table]:
    """The time that each function was traced or compiled in each step."""
    timeline = profile.timeline
    events, until = compilations(profile)
    if not len(events):
        return {}
    names = timeline.name_codes(events) * (not timeline.is_pytorch)  # Its events name only the compiler's stages.
    row, first = group(names, step_index(profile, events))
    functions = [jax.JITTED_CALL.part(name) or name or _UNNAMED for name in timeline.strings(names[first])]
    return {
        COMPILE_TIMES: COMPILE_TIMES.from_columns(
            function=functions,
            **step_columns(profile, events[first]),
            occurrences=np.bincount(row),
            total_ps=sum_by(row, until - timeline.start[events], len(first)),
        )
    }


TOOL = built_in("compile_times", compile_times)
