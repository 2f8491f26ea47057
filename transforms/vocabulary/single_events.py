"""What the names of a few events say by themselves, for a timeline that follows one event."""

from __future__ import annotations

from collections.abc import Sequence

import pyarrow as pa

from podlake.transforms.vocabulary import packages, phases, python, pytorch, tf_data
from podlake.transforms.vocabulary.names import Names, first_fit

_ANYTHING = ""
# Each kind of wait: whether it is for a device, and the names of what it can wait for.
_WAITS: tuple[tuple[tuple[bool, str], Names], ...] = (
    ((True, _ANYTHING), phases.RESULT_WAIT),
    ((True, _ANYTHING), pytorch.COLLECTIVE_WAIT),
    ((False, tf_data.ITERATOR), tf_data.GET_NEXT | tf_data.FETCH),
    ((False, _ANYTHING), python.THREAD_WAIT),
)


def awaited(name: str) -> tuple[bool, str] | None:
    """If an event on a host is a wait, whether it is for a device, and a pattern of what it can wait for."""
    (as_call,) = pytorch.as_calls(pa.array([name])).to_pylist()
    return first_fit(_WAITS, name) or first_fit(_WAITS, as_call)


def own_lines(stack: Sequence[str]) -> list[str | None]:
    """For each name of a stack, from the outside in, its `file:line` if it is a frame of the user's own code.

    Where only base names are recorded, an unknown file that a framework calls is taken for a library's, unless the
    user's code further out is in it too.
    """
    lines: list[str | None] = []
    own_files, is_in_framework = set(), False
    for name in stack:
        line = None
        if path := packages.FRAME_PATH.part(name):
            if packages.project_of(path) is not None:
                line = f"{path}:{name[len(path) + 1 :].partition(')')[0]}"
        elif file := python.FILE.part(name):
            if phases.LIBRARY.fits(name):
                is_in_framework = (is_in_framework or phases.FRAMEWORK.fits(name)) and not phases.CALLS_USER.fits(name)
            elif file in own_files or not is_in_framework:
                own_files.add(file)
                line = python.FRAME.part(name)
        lines.append(line)
    return lines
