"""Says whose code each Python frame is: the user's or a library's."""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np

from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric.arrays import Array, group
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.vocabulary import packages, phases, python

_SCRIPT = re.compile(r"\.py\(\d+\): <module>$")


class Authors(NamedTuple):
    """Arrays with an entry for each of some events.

    Attributes:
        project: Numbers the user's package or file that a frame is in; `NONE` for a library's frame and for no frame.
        is_script: The frame is in the script that runs the loop, or in a file beside it.
        is_sure: The frame is the user's whoever calls it. Where only base names are recorded, an unknown file is more
            likely a library's, unless the loop calls it.
    """

    project: Array
    is_script: Array
    is_sure: Array


def find_authors(timeline: Timeline, events: Array, is_loop: Array, is_called_by_loop: Array) -> Authors:
    """The authors of some events of host threads. The masks mark the loop's own frames, and those that it calls."""
    kind, first = group(timeline.kind[events])
    names = timeline.strings(timeline.recorded_name_codes(events[first]))
    is_frame = timeline.host_kinds(python.FRAME)[timeline.kind[events[first]]]
    runs_loop = np.bincount(kind[is_loop], minlength=len(first)) > 0
    has_paths = timeline.recorder.python_category is not None
    if has_paths:
        projects = _by_path(names, is_frame, runs_loop)
    else:
        is_open = is_frame & ~timeline.host_kinds(phases.LIBRARY)[timeline.kind[events[first]]]
        projects = [python.FILE.part(name) if each else None for name, each in zip(names, is_open, strict=True)]
    numbers: dict[str | None, int] = {None: NONE, packages.SCRIPT: 0}
    project = np.array([numbers.setdefault(each, len(numbers)) for each in projects], np.int32).take(kind)
    is_users = project != NONE
    if has_paths:
        return Authors(project, project == 0, is_users)
    is_script = is_users & np.isin(project, project[is_loop])
    return Authors(project, is_script, is_script | (is_users & np.isin(project, project[is_called_by_loop])))


def _by_path(names: list[str], is_frame: Array, runs_loop: Array) -> list[str | None]:
    """Each frame's project. The script is the user's wherever it lies, such as among a library's examples."""
    paths = [packages.FRAME_PATH.part(name) if each else None for name, each in zip(names, is_frame, strict=True)]
    scripts = {path for path, name, each in zip(paths, names, runs_loop, strict=True) if each and _SCRIPT.search(name)}
    found = {path: packages.SCRIPT if path in scripts else packages.project_of(path) for path in set(paths) if path}
    return [found[path] if path else None for path in paths]
