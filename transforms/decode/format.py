"""What podlake must know of a file format."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from podlake.transforms.decode.content import Content
    from podlake.transforms.decode.space import Space


@dataclass(frozen=True)
class Format:
    """A kind of dump. A listing imports every format, so `decode` imports its kernels only when it is called.

    Attributes:
        file_name: A regular expression for what follows the host's name and a dot, without any `.gz` or `.zst`.
            It ends in a dot and one plain suffix, by which a bucket is listed.
        example: A shell pattern that tells people of such files.
        sniff: Whether content is of this format, given its first 4 KiB.
        decode: From the content and those first bytes to a `Space`. It raises `RejectedError` for a bad file.
        memory_per_byte: Peak memory while such a file is analysed, for each byte of its content.
        compression: How many times smaller gzip or zstd usually makes it.
        is_streamed: `decode` reads the content a piece at a time, so a large file need not be fetched whole.
        refusal: For a format that is known but not read, what to tell the user. Such a file is never fetched.
        decode_ranks: As `decode`, if a file can be merged from those of several ranks: a `Space` for each, by its
            label. A file of one rank has the label "".
    """

    file_name: str
    example: str
    sniff: Callable[[bytes], bool]
    decode: Callable[[Content, bytes], Space]
    memory_per_byte: int
    compression: int
    is_streamed: bool = False
    refusal: str | None = None
    decode_ranks: Callable[[Content, bytes], dict[str, Space]] | None = None
