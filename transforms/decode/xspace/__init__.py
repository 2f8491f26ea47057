"""XSpace, the protobuf that the profilers of TensorFlow, JAX and PyTorch/XLA write."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from podlake.transforms.decode.format import Format
from podlake.transforms.decode.problems import RejectedError

if TYPE_CHECKING:
    from podlake.transforms.decode.content import Content
    from podlake.transforms.decode.space import Space

_RIEGELI_MAGIC = bytes.fromhex("83af70d10d884a3f")
_NO_RIEGELI = "podlake does not read profiles in Riegeli records; save the capture as `.xplane.pb`"


def _decode(content: Content, head: bytes) -> Space:
    from podlake.transforms.decode.xspace.file import decode_xspace

    return decode_xspace(content, head)


def _refuse(content: Content, head: bytes) -> Space:
    raise RejectedError("unsupported_format", _NO_RIEGELI)


XSPACE = Format(
    file_name=r"x(?:plane|space)\.pb",
    example="*.xplane.pb",
    sniff=lambda head: True,  # A protobuf has no signature.
    decode=_decode,
    memory_per_byte=6,
    compression=5,
)
RIEGELI = replace(
    XSPACE,
    file_name=r"x(?:plane|space)\.riegeli",
    example="*.xplane.riegeli",
    sniff=lambda head: head.startswith(_RIEGELI_MAGIC),
    decode=_refuse,
    refusal=_NO_RIEGELI,
)
