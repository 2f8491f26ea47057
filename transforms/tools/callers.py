"""Names the user's code that runs ops eagerly, that copies results to the host, and that PyTorch compiles."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from podlake.schemas import Table
from podlake.schemas.wall import CALLERS
from podlake.transforms.normalize import Profile
from podlake.transforms.numeric.arrays import Array, greatest_by, group, sum_by
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.tools.tool import built_in
from podlake.transforms.vocabulary import jax, phases, python, pytorch_scopes, recorders, tensorflow
from podlake.transforms.vocabulary.activities import Activity


def callers(profile: Profile) -> dict[Table, pa.Table]:
    """A row for each of these phases that the profile has."""
    timeline, dispatches = profile.timeline, profile.dispatches
    copies = timeline.timed(np.flatnonzero(np.isin(profile.activity, (Activity.COPY_OUT, Activity.OUTFEED))))
    rows = []
    if len(copies):
        copy = copies[_heaviest(_frames_around(profile, copies), timeline.duration(copies))]
        op = None if (own := profile.ops.op[copy[0]]) == NONE else profile.ops.names[own].as_py()
        rows.append({"phase": "output", "op": op, **_function(profile, _frames_around(profile, copy)[0])})
    if timeline.recorder.name == recorders.PYTORCH.name:
        rows += _compiled(profile)
    elif len(eager := dispatches.events[dispatches.is_eager]):
        # The function to compile is the outermost that is called again and again.
        frames = _own_frames(profile)
        frames = timeline.outermost(frames[np.bincount(timeline.kind[frames])[timeline.kind[frames]] > 1])
        code = profile.links.spread(frames, timeline.name_codes(frames))[eager]
        code = np.where(code == NONE, _frames_around(profile, eager), code)
        (at,) = _heaviest(code, timeline.duration(eager))
        name = timeline.strings(timeline.name_codes(eager[[at]]))[0]
        op = jax.JITTED_CALL.part(name) or tensorflow.EAGER_CALL.part(name) or name
        rows.append({"phase": "eager", "op": op, **_function(profile, code[at])})
    return {CALLERS: CALLERS.from_rows(rows)} if rows else {}


def _compiled(profile: Profile) -> list[dict[str, str | None]]:
    """The row of the region that `torch.compile` spends the longest on. A region runs right after it is compiled."""
    timeline, (compiles, until) = profile.timeline, profile.compilations
    regions = timeline.by_start(timeline.named(pytorch_scopes.COMPILED_FRAME))
    after = np.searchsorted(timeline.start[regions], until)
    if not (has_run := after < len(regions)).any():
        return []
    regions, length = regions[after[has_run]], (until - timeline.start[compiles])[has_run]
    programs = [pytorch_scopes.program_name(name)[0] for name in timeline.strings(timeline.name_codes(regions))]
    (at,) = _heaviest(np.unique(programs, return_inverse=True)[1], length)
    frames, region = timeline.named(python.FRAME), regions[at]
    own = frames[timeline.parent[frames] == region]
    code = timeline.name_codes(own[:1])[0] if len(own) else _frames_around(profile, regions[[at]])[0]
    return [{"phase": "compile", "op": programs[at], **_function(profile, code)}]


def _own_frames(profile: Profile) -> Array:
    """The calls of Python functions that are no library's."""
    timeline = profile.timeline
    libraries = timeline.host_kinds(phases.LIBRARY | pytorch_scopes.LIBRARY_FRAME)
    return timeline.of_kinds(timeline.host_kinds(python.FRAME) & ~libraries)


def _frames_around(profile: Profile, events: Array) -> Array:
    """The name code of the user's innermost function that causes each event, or `NONE`."""
    timeline, frames = profile.timeline, _own_frames(profile)
    if not len(frames):
        return np.full(len(events), NONE)
    codes: Array = profile.links.spread(frames, timeline.name_codes(frames))[events]
    return codes


def _heaviest(key: Array, length: Array) -> Array:
    """An array of one position: that of the longest row of the key that has the most time."""
    own, first = group(key)
    rows: Array = greatest_by(own, length, len(first))[[np.argmax(sum_by(own, length, len(first)))]]
    return rows


def _function(profile: Profile, code: int) -> dict[str, str | None]:
    name = None if code == NONE else profile.timeline.text(code)
    return {"function": name and python.function_of(name), "source_line": name and python.FRAME.part(name)}


TOOL = built_in("callers", callers)
