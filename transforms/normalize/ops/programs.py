"""The XLA programs that a file embeds."""

from __future__ import annotations

import re
from collections.abc import Iterator

from google.protobuf.message import DecodeError

from podlake.schemas.proto import hlo_pb2
from podlake.transforms.decode.problems import Problem
from podlake.transforms.hlo.program import Instruction, Program
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric.arrays import to_numpy
from podlake.transforms.vocabulary import xla


def split_program_name(text: str) -> tuple[str, int | None]:
    """The name and the id in `jit_step(7)`, the id as a signed 64-bit pattern like every stat."""
    found = re.search(xla.PROGRAM, text)
    return (found[1], (int(found[2]) + 2**63) % 2**64 - 2**63) if found else (text, None)


def unsigned(program_id: int | None) -> int | None:
    """A program's id as the unsigned number that tables store."""
    return None if program_id is None else program_id % 2**64


class Programs:
    """The programs of a file. A damaged one is left out, and noted among the timeline's problems."""

    def __init__(self, timeline: Timeline) -> None:
        self._programs: dict[tuple[str, int | None], Program] = {}
        for stat in map(timeline.kind_stats.blobs, ("HLO Proto", "Hlo Proto")):
            names = timeline.strings(to_numpy(timeline.kinds["name"])[stat.owners])
            for text, blob in zip(names, stat.values.tolist(), strict=True):
                try:
                    message = hlo_pb2.Program.FromString(timeline.blobs[blob].as_py())
                except DecodeError:
                    reason = f"the HLO of program {text!r} is damaged, so its ops go by their XLA names"
                    timeline.problems.append(Problem("warning", "bad_hlo", reason))
                else:
                    self._programs[split_program_name(text)] = Program(*split_program_name(text), message)
        # Each program by its name alone, and by its id alone.
        self._by_key = {key: program for both, program in self._programs.items() for key in both if key is not None}

    def __iter__(self) -> Iterator[Program]:
        return iter(self._programs.values())

    def find(self, program_id: int | None, module: str = "") -> Program | None:
        """The program with an id, or without one the program named `module`; None if the file lacks it.

        Two processes in one file can give one id to different programs, so the name counts too.
        """
        named = self._programs.get((module, program_id))
        return named or self._by_key.get(module if program_id is None else program_id)

    def instruction(self, program_id: int | None, module: str, name: str) -> Instruction | None:
        """The instruction `name` of the program that `find` gives, or None."""
        program = self.find(program_id, module)
        return program.instruction(name) if program else None
