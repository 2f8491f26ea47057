"""From a file's bytes, compressed or not, to a `Space`; or to the reason why there is none."""

from __future__ import annotations

from dataclasses import replace
from typing import BinaryIO

from podlake.transforms.decode.content import Content
from podlake.transforms.decode.format import Format
from podlake.transforms.decode.formats import format_by_content
from podlake.transforms.decode.kineto import KINETO
from podlake.transforms.decode.problems import COPY_AGAIN, MistakenFormatError, Problem, RejectedError
from podlake.transforms.decode.space import Space

HEAD_BYTES = 2**12


def decode_dump(source: bytes | BinaryIO) -> Space:
    """Decode a dump of any format that podlake reads, going by its content.

    Raises:
        RejectedError: The bytes hold no profile. It gives the likely cause.
    """
    return _decoded(Content(source), by_rank=False)[""]


def decode_ranks(content: Content) -> dict[str, Space]:
    """As `decode_dump`, with a `Space` for each rank of a merged trace, by its label. Any other has the label ""."""
    return _decoded(content, by_rank=True)


def _decoded(content: Content, by_rank: bool) -> dict[str, Space]:
    head = content.head(HEAD_BYTES)
    cut = f"the {content.codec} stream ends early; {COPY_AGAIN}"
    if content.is_cut and not head:
        raise RejectedError("truncated", cut)

    def decode(form: Format) -> dict[str, Space]:
        return form.decode_ranks(content, head) if by_rank and form.decode_ranks else {"": form.decode(content, head)}

    try:
        spaces = decode(format_by_content(head))
    except MistakenFormatError:
        spaces = decode(KINETO)
    for label, space in spaces.items():
        if content.is_cut and all(problem.code != "truncated" for problem in space.problems):
            spaces[label] = replace(space, problems=[*space.problems, Problem("error", "truncated", cut)])
    return spaces
