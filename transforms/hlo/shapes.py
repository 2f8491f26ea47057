"""Array shapes with their layouts, from a program's messages or from HLO text."""

from __future__ import annotations

import functools
import math
import re
from typing import NamedTuple

from podlake.schemas.proto import hlo_pb2

TUPLE = 13
_TYPES = {
    1: "pred",
    2: "s8",
    3: "s16",
    4: "s32",
    5: "s64",
    6: "u8",
    7: "u16",
    8: "u32",
    9: "u64",
    10: "f16",
    11: "f32",
    12: "f64",
    14: "opaque",
    15: "c64",
    16: "bf16",
    17: "token",
    18: "c128",
    19: "f8e5m2",
    20: "f8e4m3fn",
    21: "s4",
    22: "u4",
    23: "f8e4m3b11fnuz",
    24: "f8e5m2fnuz",
    25: "f8e4m3fnuz",
    26: "s2",
    27: "u2",
    28: "f8e4m3",
    29: "f8e3m4",
    30: "s1",
    31: "u1",
    32: "f4e2m1fn",
    33: "f8e8m0fnu",
    35: "f6e3m2fn",
    36: "f6e2m3fn",
}
# The types that matrix units take at their full rate: floats of 16 bits or fewer, and the integers of quantisation.
NARROW_TYPE = r"bf16|f16|f[468]e\w+|s8|s4"

_NUMBERS = r"(?:(?:<=)?\d{1,18}+(?!\d),?){0,64}+"  # Possessive, or a long run of digits would take for ever.
_ARRAY = re.compile(rf"\b([a-z]+\d*(?:e\d\w*)?)\[({_NUMBERS})\](\{{[^{{}}]*\}})?")
_TILES = re.compile(rf"T((?:\({_NUMBERS}\)){{1,8}})")
_ON_CHIP = re.compile(r"S\([1-46]\)")  # 5 is the host's memory.
_OPCODE = re.compile(r" ([a-z][a-z0-9-]*)\(")


class Shape(NamedTuple):
    """An array. A tuple is the list of its arrays."""

    type: str
    dimensions: tuple[int, ...]
    layout: str  # As in HLO text, such as `{1,0:T(8,128)}`, or empty.

    def __str__(self) -> str:
        return f"{self.without_layout}{self.layout}"

    @property
    def without_layout(self) -> str:
        """The type and the dimensions, such as `f32[8,128]`."""
        return f"{self.type}[{','.join(map(str, self.dimensions))}]"

    @property
    def is_narrow(self) -> bool:
        """Whether matrix units take its type at their full rate."""
        return re.fullmatch(NARROW_TYPE, self.type) is not None

    @property
    def elements(self) -> int:
        """How many elements it has."""
        return math.prod(self.dimensions)

    @property
    def size(self) -> int:
        """Its bytes, without padding."""
        return self._bytes(self.elements)

    @property
    def padded_size(self) -> int:
        """Its bytes with the padding of its tiles.

        A tile rounds the most minor dimensions up to its own, and a further tile does so to the first.
        """
        order = _numbers(self.layout[1:].partition(":")[0])
        tiles = _TILES.search(self.layout)
        if not tiles or sorted(order) != list(range(len(self.dimensions))):
            return self.size
        extents = [self.dimensions[axis] for axis in reversed(order)]
        for tile in map(_numbers, tiles[1].split(")(")):
            if tile and min(tile) > 0:
                extents = [1] * (len(tile) - len(extents)) + extents
                counts = [-(-extent // side) for extent, side in zip(extents[-len(tile) :], tile, strict=True)]
                extents = [*extents[: -len(tile)], *counts, *tile]
        return self._bytes(math.prod(extents))

    def _bytes(self, elements: int) -> int:
        """The bytes that so many elements of its type take, rounded up."""
        return min(-(-elements * _bits(self.type) // 8), 2**62)


@functools.lru_cache(2**6)
def _bits(element_type: str) -> int:
    width = re.search(r"\d+", element_type)
    return int(width[0]) if width else 8 if element_type == "pred" else 0


def _numbers(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d{1,18}", text)))


def arrays(shape: hlo_pb2.Shape) -> tuple[Shape, ...]:
    """The arrays of a shape: itself, or all that a tuple holds at any depth."""
    return _read(shape.SerializeToString())[0]


def shape_text(shape: hlo_pb2.Shape) -> str:
    """A shape as HLO text writes it."""
    return _read(shape.SerializeToString())[1]


@functools.lru_cache(2**12)
def _read(serialized: bytes) -> tuple[tuple[Shape, ...], str]:
    """The arrays and the text of a serialized shape.

    A program has few distinct shapes, and serializing one to look it up is much quicker than reading its fields.
    """
    shape = hlo_pb2.Shape.FromString(serialized)
    if shape.element_type == TUPLE:
        members = shape.tuple_shapes
        return tuple(each for member in members for each in arrays(member)), f"({', '.join(map(shape_text, members))})"
    layout = shape.layout
    tiles = "".join(f"({','.join(map(str, tile.dimensions))})" for tile in layout.tiles)
    extras = (f"T{tiles}" if tiles else "") + (f"S({layout.memory_space})" if layout.memory_space else "")
    inside = ",".join(map(str, layout.minor_to_major)) + (f":{extras}" if extras else "")
    dimensions = tuple(max(extent, 0) for extent in shape.dimensions)
    array = Shape(_TYPES.get(shape.element_type, "unknown"), dimensions, f"{{{inside}}}" if inside else "")
    return (array,), str(array)


class Signature(NamedTuple):
    """What an instruction's text says of its opcode and its arrays."""

    opcode: str
    results: tuple[Shape, ...]
    operands: tuple[Shape, ...]


@functools.lru_cache(2**14)
def signature(expression: str) -> Signature:
    """Read `%name = RESULT opcode(OPERANDS), attributes`. What is not there comes back empty."""
    call = _OPCODE.search(expression)
    if call is None:
        return Signature("", (), ())
    operands = re.split(r"\), [a-z_]+=", expression[call.end() :], maxsplit=1)[0]
    return Signature(call[1], _shapes_in(expression[: call.start()]), _shapes_in(operands))


def _shapes_in(text: str) -> tuple[Shape, ...]:
    """The arrays that some HLO text mentions, in order."""
    return tuple(Shape(kind, _numbers(dimensions), layout) for kind, dimensions, layout in _ARRAY.findall(text))


def padding_fraction(shapes: list[Shape]) -> float | None:
    """The share of the arrays' tiles that holds no data."""
    padded = sum(shape.padded_size for shape in shapes)
    return 1 - sum(shape.size for shape in shapes) / padded if padded else None


def share_in_main_memory(expression: str) -> float:
    """The share of an instruction's operands and results, by size, that its text places in no faster memory."""
    if not _ON_CHIP.search(expression):
        return 1.0
    call = signature(expression)
    shapes = [*call.results, *call.operands]
    return sum(shape.size for shape in shapes if not _ON_CHIP.search(shape.layout)) / (sum(s.size for s in shapes) or 1)
