"""Decides the scope and the pass of ops from what all of a profile's ops show together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

from podlake.transforms.vocabulary import scopes
from podlake.transforms.vocabulary.scopes import BACKWARD, FORWARD, OPTIMIZER, OTHER, RECOMPUTE

Path = tuple[str, ...]

INPUT, NO_SCOPE = "(input)", "(no scope)"
_BY_CLASS = {
    "input": INPUT,
    "feed": INPUT,
    "collective": "(collectives)",
    **dict.fromkeys(("copy_in", "copy_out", "copy_device", "offload", "layout"), "(copies)"),
}


@dataclass(frozen=True)
class Clues:
    """What a single op's name, stack and operands say about its place in the model.

    Attributes:
        stated_pass: Its pass, if those tell.
        label: What to call it where it is in no scope.
        op_class: As the tables store it, or `input`.
    """

    path: Path
    stated_pass: str | None
    label: str
    op_class: str
    is_matrix: bool = False
    line: str | None = None


class ModelPlace(NamedTuple):
    """Where an op's time goes in the model."""

    scope: str
    pass_name: str
    line: str | None


def places(ops: Sequence[Clues]) -> list[ModelPlace]:
    """The place of each op."""
    trains = any(op.stated_pass == BACKWARD for op in ops)
    predicts = not trains and any(op.is_matrix for op in ops)
    paths = {op.path for op in ops if op.stated_pass not in (BACKWARD, RECOMPUTE)}
    forward_path = cache(partial(_forward_path, forward={each for path in paths for each in prefixes(path)}))
    # Beside the model there are metrics, summaries and preprocessing, which neither multiply nor have gradients.
    model = {op.path[0] for op in ops if op.path and (op.is_matrix or op.stated_pass in (FORWARD, BACKWARD))}

    def place(op: Clues) -> ModelPlace:
        if op.op_class == "input":
            return ModelPlace(INPUT, OTHER, op.line)
        is_model = op.path[0] in model or predicts if op.path else predicts and op.op_class not in _BY_CLASS
        pass_name = op.stated_pass or (FORWARD if is_model else OTHER)
        path = forward_path(op.path) if pass_name in (BACKWARD, RECOMPUTE) else op.path
        unnamed = _BY_CLASS.get(op.op_class, "(optimizer)" if pass_name == OPTIMIZER else None)
        return ModelPlace("/".join(path) or unnamed or f"{NO_SCOPE}/{op.label.replace('/', ' ')}", pass_name, op.line)

    return list(map(place, ops))


def prefixes(path: Path) -> list[Path]:
    """The scopes around a path, from the whole model to itself."""
    return [path[:length] for length in range(len(path) + 1)]


def _forward_path(path: Path, forward: set[Path]) -> Path:
    """Map a backward op's path to one in `forward`, by dropping a trailing op name or a repeated run of layers."""
    if path in forward:
        return path
    if path[:-1] in forward and scopes.TF_NODE.fits(path[-1]):
        return path[:-1]
    for start in range(len(path)):
        for end in range(start + 1, (start + len(path)) // 2 + 1):
            if path[start:end] == path[end : 2 * end - start] and (once := path[:start] + path[end:]) in forward:
                return once
    return path
