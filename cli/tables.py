"""Lays rows out as a table that fits a terminal."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from rich.cells import cell_len

from podlake.cli.terminal import shorten, shorten_apart, wrap

GAP = "  "
_NARROWEST_TEXT, _NARROWEST_SUBJECT = 16, 34
_LEADING = 4


@dataclass(frozen=True)
class Column:
    """A heading and the text of its cells. Numbers are aligned to the right."""

    heading: str
    cells: Sequence[str]
    is_number: bool

    @property
    def natural(self) -> int:
        """The width that cuts nothing. A heading can break between its words."""
        return max(map(cell_len, (*self.cells, *self.heading.split(), "")))


def fit(columns: Sequence[Column], room: int) -> list[int]:
    """Widths for as many of the leading columns as fit. Text may be cut; numbers never are."""
    # The longest of the first texts is what a row is about, so it keeps more of its room.
    subject = max(columns[:_LEADING], key=lambda column: 0 if column.is_number else column.natural)
    widths: list[int] = []
    for column in columns:
        narrowest = _NARROWEST_SUBJECT if column is subject else _NARROWEST_TEXT
        least = column.natural if column.is_number else min(column.natural, narrowest)
        if widths and sum(widths) + len(GAP) * len(widths) + least > room:
            break
        widths.append(least)
    shown = columns[: len(widths)]
    # Hand out the spare room a cell at a time: to the narrowest cut column, or else to a heading of over two lines.
    for _ in range(room - sum(widths) - len(GAP) * (len(widths) - 1)):
        cut = [i for i, column in enumerate(shown) if widths[i] < column.natural]
        if cramped := cut or [i for i, column in enumerate(shown) if len(wrap(column.heading, widths[i])) > 2]:
            widths[min(cramped, key=widths.__getitem__)] += 1
    return widths


def grid(columns: Sequence[Column], widths: Sequence[int]) -> Iterator[str]:
    """A heading, a rule and a line for each row, of as many columns as there are widths."""
    shown = list(zip(columns, widths, strict=False))

    def line(cells: Sequence[str]) -> str:
        return GAP.join(_pad(cell, width, c.is_number) for cell, (c, width) in zip(cells, shown, strict=True)).rstrip()

    # Headings are aligned at the bottom, so their lines are paired up from the last one.
    wrapped = [wrap(column.heading, max(width, 1))[::-1] for column, width in shown]
    yield from map(line, reversed(list(zip_longest(*wrapped, fillvalue=""))))
    yield line(["─" * width for _, width in shown])
    yield from map(line, zip(*(shorten_apart(column.cells, width) for column, width in shown), strict=True))


def records(columns: Sequence[Column], room: int) -> Iterator[str]:
    """Each row as a block with a line for each column. Long values wrap, so nothing is cut."""
    indent = max(cell_len(column.heading) for column in columns)
    for row, cells in enumerate(zip(*(column.cells for column in columns), strict=True)):
        if row:
            yield ""
        for column, cell in zip(columns, cells, strict=True):
            lines = wrap(cell, max(room - indent - len(GAP), _NARROWEST_TEXT))
            for heading, text in zip_longest([column.heading], lines, fillvalue=""):
                yield f"{_pad(heading, indent, False)}{GAP}{text}".rstrip()


def _pad(text: str, width: int, right: bool) -> str:
    """Text cut or padded to exactly `width` cells, aligned to the right if `right`."""
    text = shorten(text, width)
    blanks = " " * (width - cell_len(text))
    return blanks + text if right else text + blanks
