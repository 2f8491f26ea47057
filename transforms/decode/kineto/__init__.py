"""The Chrome trace that PyTorch's own profiler, Kineto, writes."""

from __future__ import annotations

from typing import TYPE_CHECKING

from podlake.transforms.decode.chrome import as_utf8
from podlake.transforms.decode.format import Format
from podlake.transforms.decode.kineto.signature import is_kineto

if TYPE_CHECKING:
    from podlake.transforms.decode.content import Content
    from podlake.transforms.decode.space import Space


def _decode(content: Content, head: bytes) -> Space:
    from podlake.transforms.decode.kineto.decoder import decode_kineto

    return decode_kineto(as_utf8(content, head))


def _decode_ranks(content: Content, head: bytes) -> dict[str, Space]:
    from podlake.transforms.decode.kineto.decoder import decode_ranks

    return decode_ranks(as_utf8(content, head))


KINETO = Format(
    file_name=r"pt\.trace\.json",
    example="*.pt.trace.json",
    sniff=is_kineto,
    decode=_decode,
    memory_per_byte=3,
    compression=20,
    is_streamed=True,
    decode_ranks=_decode_ranks,
)
