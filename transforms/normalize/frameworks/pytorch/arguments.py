"""Reads the shapes, types and values that `record_shapes=True` records of an op's inputs."""

from __future__ import annotations

import functools
import json
from typing import Any, NamedTuple

from podlake.transforms.hlo.shapes import Shape
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.numeric.arrays import Array, group

# PyTorch's names for element types, in C++ and as a `ScalarType`, and HLO's.
_TYPES = {
    "float": "f32",
    "double": "f64",
    "half": "f16",
    "bfloat16": "bf16",
    "bool": "pred",
    "int": "s32",
    "long": "s64",
    "long int": "s64",
    "long long": "s64",
    "short": "s16",
    "short int": "s16",
    "char": "s8",
    "signed char": "s8",
    "byte": "u8",
    "unsigned char": "u8",
    "uint16": "u16",
    "uint32": "u32",
    "complex<float>": "c64",
    "complexfloat": "c64",
    "complex<double>": "c128",
    "complexdouble": "c128",
    "float4_e2m1fn_x2": "f4e2m1fn",
    **{f"float8_{form}": f"f8{form}" for form in ("e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu")},
}
_MOST_DIMENSIONS = 64


class Inputs(NamedTuple):
    """An op's inputs by position. One that is no tensor has no shape, and one that was not recorded has no value.

    `listed` are the dimensions of the tensors in a first input that is a list of them.
    """

    shapes: tuple[Shape | None, ...]
    values: tuple[Any, ...]
    strides: tuple[tuple[int, ...] | None, ...] = ()
    listed: tuple[tuple[int, ...], ...] = ()

    def shape(self, position: int) -> Shape | None:
        """The shape of an input, if it is a tensor."""
        return self.shapes[position] if position < len(self.shapes) else None

    def stored(self, position: int) -> Shape | None:
        """The shape of what a tensor holds in memory. A dimension that is only expanded has an extent of 1."""
        shape, strides = self.shape(position), self.strides[position] if position < len(self.strides) else None
        if not shape or not strides or len(strides) != len(shape.dimensions):
            return shape
        pairs = zip(shape.dimensions, strides, strict=True)
        return shape._replace(dimensions=tuple(extent if stride else min(extent, 1) for extent, stride in pairs))

    def value(self, position: int) -> Any:
        """The number, truth value or list that an input is, or None."""
        return self.values[position] if position < len(self.values) else None


def element_type(name: object) -> str | None:
    """HLO's name for a type of PyTorch's, such as `bf16` for `c10::BFloat16`."""
    return _TYPES.get(name.removeprefix("c10::").lower()) if isinstance(name, str) else None


def listed(text: object) -> list[Any]:
    """The list in some JSON; empty if it holds none."""
    found = _parsed(text) if isinstance(text, str) else None
    return found if isinstance(found, list) else []


def counts(values: object) -> tuple[int, ...] | None:
    """Some values as whole numbers from 0; None unless they are a list of such."""
    is_valid = isinstance(values, list) and all(type(each) is int and 0 <= each < 2**62 for each in values)
    return tuple(values) if is_valid and isinstance(values, list) else None


def read_inputs(timeline: Timeline, events: Array, *, with_values: bool = True) -> tuple[Array, list[Inputs]]:
    """The distinct inputs of some ops, and each op's position among them."""
    names = ("Input Dims", "Input type", *(("Concrete Inputs", "Input Strides") if with_values else ()))
    codes = [timeline.stats.texts(name).at(events, 0) for name in names]
    which, first = group(*codes)
    return which, list(map(_inputs, *(timeline.strings(each[first]) for each in codes)))


@functools.lru_cache(2**12)
def _inputs(dimensions: str, types: str, values: str = "", strides: str = "") -> Inputs:
    extents = listed(dimensions)
    members = [counts(each) for each in extents[0]] if extents and isinstance(extents[0], list) else []
    return Inputs(
        tuple(map(_shape, extents, listed(types))),
        tuple(_parsed(each.lower()) if isinstance(each, str) else None for each in listed(values)),
        tuple(map(counts, listed(strides))),
        tuple(each for each in members if each and len(each) <= _MOST_DIMENSIONS),
    )


def _shape(dimensions: object, name: object) -> Shape | None:
    kind, extents = element_type(name), counts(dimensions)
    return None if kind is None or extents is None or len(extents) > _MOST_DIMENSIONS else Shape(kind, extents, "")


def _parsed(text: str) -> Any:
    try:
        return json.loads(text) if text else None
    except (ValueError, RecursionError):
        return None
