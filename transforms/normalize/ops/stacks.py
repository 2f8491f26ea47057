"""The Python stacks from which XLA's instructions were traced."""

from __future__ import annotations

import re
from functools import lru_cache

from podlake.transforms.hlo.program import Instruction
from podlake.transforms.vocabulary.sources import Frame

_STATED_FRAME = re.compile(r"(?m)^(.+?):(\d{1,9})(?::\d+)?$")


def stack_of(instruction: Instruction | None, stated: str | None = None) -> tuple[Frame, ...]:
    """An op's stack, innermost frame first: its instruction's, or else the `file:line` lines that its event states."""
    if instruction and (frames := instruction.program.stack(instruction.message.origin.frame_id)):
        return frames
    return _parsed(stated or (instruction and instruction.source_line) or "")


@lru_cache(maxsize=2**12)
def _parsed(stated: str) -> tuple[Frame, ...]:
    return tuple(Frame(file, int(line)) for file, line in _STATED_FRAME.findall(stated))
