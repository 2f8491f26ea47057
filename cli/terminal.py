"""Text that is safe and short enough for a terminal."""

from __future__ import annotations

import re
import shutil
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import zip_longest
from typing import TYPE_CHECKING

from rich.cells import cell_len

if TYPE_CHECKING:
    from rich.console import Console

_PIECE = re.compile(r"[^\W_]+|.")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def width() -> int:
    """The terminal's width in cells."""
    return shutil.get_terminal_size().columns


def plain(text: str) -> str:
    """Spell out control characters, so that a name from a profile cannot steer the terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def markdown(text: str) -> str:
    """Escape Markdown, so that names stay text. An underscore within a word is no markup."""
    return re.sub(r"[\\`*\[\]<>|~&$#@]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", plain(text))


def shorten(text: str, cells: int) -> str:
    """Text cut to at most `cells` cells. The middle goes, since names of runs and ops differ at both ends."""
    if cell_len(text) <= cells:
        return text
    # Keep a third from the start and the rest from the end, and fewer characters while wide ones make it too long.
    keep = cells - 1
    while cell_len(short := f"{text[: keep // 3]}…{text[len(text) - keep + keep // 3 :]}") > cells and keep > 0:
        keep -= 1
    return short


def shorten_apart(texts: Sequence[str], cells: int) -> list[str]:
    """Shorten each text. Those that would then look alike keep the words in which they differ."""
    alike = defaultdict(list)
    for text in dict.fromkeys(texts):
        alike[shorten(text, cells)].append(text)
    shown = {group[0]: short for short, group in alike.items()}
    for group in (group for group in alike.values() if len(group) > 1):
        pieces = [_PIECE.findall(text) for text in group]
        same = [len(set(each)) == 1 for each in zip(*pieces, strict=False)]
        for text, own in zip(group, pieces, strict=True):
            marked = "".join("…" if is_same else piece for piece, is_same in zip_longest(own, same, fillvalue=""))
            middle = re.sub("…+", "…", f"…{marked}…")[: cells // 2].rstrip("…") + "…"
            shown[text] = shorten(text, cells - cell_len(middle) + 1).replace("…", middle, 1)
    return [shown[text] for text in texts]


def wrap(text: str, cells: int, indent: str = "") -> list[str]:
    """Break text into indented lines of at most `cells` cells.

    Unlike `textwrap`, this knows that some characters are two cells wide.
    """
    from rich.text import Text

    lines = Text(text).wrap(_console(), cells - len(indent), overflow="fold")
    return [indent + line.plain.rstrip() for line in lines]


@cache
def _console() -> Console:
    """What rich wraps text for. Most of rich loads with it, which a command that wraps nothing need not wait for."""
    from rich.console import Console

    return Console()


def counted(number: int, noun: str) -> str:
    """A number with its noun, such as `1 file` or `2,000 files`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
