"""Finds the layers of a model that opens no scopes, as one in NNX or in plain functions, from its ops' stacks."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from podlake.transforms.tools.scope_times.places import Path, prefixes
from podlake.transforms.vocabulary import jax, sources
from podlake.transforms.vocabulary.scopes import BACKWARD, FORWARD, MOST_DEPTH
from podlake.transforms.vocabulary.sources import Frame


def layers_by_stack(stacks: Sequence[tuple[Frame, ...]], passes: Sequence[str | None], program: str) -> list[Path]:
    """The layers of each op of one program, given its stack and any pass that its name states."""
    key = jax.program_key(program)

    @cache
    def is_root(frame: Frame) -> bool:
        name = sources.NAMED_FUNCTION.part(frame.function)
        return name is not None and jax.program_key(name) == key

    @cache
    def layers(stack: tuple[Frame, ...]) -> Path:
        # A function that is traced by itself, as in a loop, has a whole stack of its own within its caller's.
        if not (roots := [at for at, frame in enumerate(stack) if is_root(frame)]):
            return _names(stack, False)
        paths = [_names(stack[start + 1 : end], True) for start, end in zip([-1, *roots], roots, strict=False)]
        # A cached function's own stack is that of its first caller, and then does not continue this one's.
        return max((path for path in paths if path[: len(paths[-1])] == paths[-1]), key=len)

    paths = list(map(layers, stacks))
    backward = {
        each for path, stated in zip(paths, passes, strict=True) if stated == BACKWARD for each in prefixes(path)
    }
    shortest_first = sorted(backward, key=lambda path: (len(path), path))

    @cache
    def completed(path: Path) -> Path:
        """Restore the callers that a recomputed function's forward path lacks, from its backward path."""
        return path if path in backward else next((each for each in shortest_first if _abridges(path, each)), path)

    return [completed(path) if stated == FORWARD else path for path, stated in zip(paths, passes, strict=True)]


def _abridges(short: Path, long: Path) -> bool:
    """Whether `short` is `long` with some names left out. Both must end in the same name."""
    names = iter(long)
    return short[-1:] == long[-1:] and all(name in names for name in short)


def _names(stack: Sequence[Frame], is_within_program: bool) -> Path:
    """Turn a stack into a path: its layers' classes and the user's functions within them.

    With no layer, all the user's functions inside the program.
    """
    names: list[str] = []
    in_layer = False
    for frame in reversed(stack):
        is_users = sources.distance(frame.file) < 2
        layer = sources.LAYER_CALL.part(frame.function)
        if layer and (is_users or sources.LAYER_FILE.fits(frame.file)):
            names, in_layer = [*names, layer] if in_layer else [layer], True
        elif is_users and (in_layer or is_within_program):
            names += filter(None, [sources.NAMED_FUNCTION.part(frame.function)])
    return tuple(names[:MOST_DEPTH])
