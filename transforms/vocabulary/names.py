"""How a class of names is declared."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cached_property
from typing import Self, TypeVar

_Meaning = TypeVar("_Meaning")

# For so many names, a slow look-up keeps its answer. The profiles of a fleet mostly have the same names.
REMEMBERED = 2**14


class Names(str):
    """A class of names, as a pattern that both RE2 and Python's `re` understand. It may match anywhere in a name.

    A test runs it on its `examples`, which it must match, and on the names that it is `unlike`, which it must not.
    """

    examples: tuple[str, ...]
    unlike: tuple[str, ...]

    def __new__(cls, pattern: str, *examples: str, unlike: Iterable[str] = ()) -> Self:
        names = super().__new__(cls, pattern)
        names.examples, names.unlike = examples, tuple(unlike)
        return names

    def __or__(self, other: Names) -> Names:
        return Names(f"(?:{self})|(?:{other})", *self.examples, *other.examples)

    def fits(self, name: str | None) -> bool:
        """Whether a name is of this class. A missing name is not."""
        return name is not None and self._compiled.search(name) is not None

    def part(self, name: str, group: int | str = 1) -> str | None:
        """What a group of the pattern matches in a name, or None."""
        found = self._compiled.search(name)
        return found[group] if found else None

    @cached_property
    def _compiled(self) -> re.Pattern[str]:
        return re.compile(self)


def exactly(*names: str) -> Names:
    """The class of just these names."""
    return Names(f"^({'|'.join(map(re.escape, names))})$", *names)


def first_fit(rules: Iterable[tuple[_Meaning, Names]], name: str | None) -> _Meaning | None:
    """The meaning of the first rule that fits a name, or None."""
    for meaning, names in rules:
        if names.fits(name):
            return meaning
    return None
