"""Reads a framework op's name and type from the way that profilers spell them."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from podlake.transforms.vocabulary import tensorflow, tf_data, xla
from podlake.transforms.vocabulary.names import REMEMBERED, Names, exactly

UNKNOWN_TYPE = "Unknown"

# Spares most names the parser. On the host, `MemcpyH2D` is a driver call within an op, and `MemcpyHToD` an op.
MAY_BE_OP = Names(
    r"^[^$:][^:]*:([^: ]|$)|^Iterator:|^(?i:memcpy[hd]to)",
    *("dense/MatMul:MatMul", "jit(f)/dot_general:", "Iterator::Root", "MemcpyHToD"),
    unlike=["ExecutorState::Process", "$train.py:3 main", "MemcpyH2D"],
)
# The types of ops that stand in for one that was not recorded.
VAGUE_TYPE = exactly(UNKNOWN_TYPE, "XlaModule")

_COPY = re.compile(r"memcpy ?([hd])(?:to|2)([hd])", re.IGNORECASE)
_TF_NAME = re.compile(r"[A-Za-z0-9.][A-Za-z0-9_./>-]*")
_TF_TYPE = re.compile(r"[A-Z_][A-Za-z0-9_]*")
_JAX_TYPE = re.compile(r"([a-z_][a-z0-9_]*)(\[.*\])?", re.DOTALL)
_SUFFIX = re.compile(r"_\d+$")


class FrameworkOp(NamedTuple):
    name: str
    type: str


def parse_op(text: str) -> FrameworkOp | None:
    """The op in `dense/MatMul:MatMul`, `jit(f)/dot_general:`, `Iterator::Map` or a copy; None for anything else."""
    name, colon, kind = text.partition(":")
    if not colon:
        copy = _COPY.match(text)
        return FrameworkOp(text, f"Memcpy{copy[1].upper()}To{copy[2].upper()}") if copy else None
    if name == "Iterator":
        return FrameworkOp(text, tf_data.ITERATOR_TYPE)
    if _TF_NAME.fullmatch(name) and _TF_TYPE.fullmatch(kind):
        return FrameworkOp(name, kind)
    implied = _SUFFIX.sub("", name.rpartition("/")[2])
    if jax := _JAX_TYPE.fullmatch(kind or implied):
        return FrameworkOp(name, jax[1])
    return FrameworkOp(name, implied) if name and not kind else None


@lru_cache(REMEMBERED)
def stable_name(op: FrameworkOp) -> str:
    """An op's name without the numbers that a compiler or a tracer gave to it, which change with each compilation."""
    name = re.sub(xla.NUMBER, "", op.name) if op.type == UNKNOWN_TYPE else op.name
    return re.sub(tensorflow.NUMBERED_FUNCTION, r"\1", name)
