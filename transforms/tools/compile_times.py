"""Which functions were traced or compiled during the recording, and in which steps."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from podlake.schemas import Table
from podlake.schemas.times import COMPILE_TIMES
from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.steps.event_steps import step_columns, step_index
from podlake.transforms.numeric.arrays import group, sum_by
from podlake.transforms.tools.tool import built_in
from podlake.transforms.vocabulary import jax


def compile_times(profile: Profile) -> dict[Table, pa.Table]:
    """The time that each function was traced or compiled in each step."""
    timeline = profile.timeline
    events, until = profile.compilations
    if not len(events):
        return {}
    unnamed = timeline.recorder.unnamed_compilation
    names = np.zeros(len(events), np.int32) if unnamed else timeline.name_codes(events)
    row, first = group(names, step_index(profile, events))
    functions = [unnamed or jax.JITTED_CALL.part(name) or name for name in timeline.strings(names[first])]
    return {
        COMPILE_TIMES: COMPILE_TIMES.from_columns(
            function=functions,
            **step_columns(profile, events[first]),
            occurrences=np.bincount(row),
            total_ps=sum_by(row, until - timeline.start[events], len(first)),
        )
    }


TOOL = built_in("compile_times", compile_times)
