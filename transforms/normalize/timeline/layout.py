"""What a file's planes and lines are, going by their names."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Literal

from podlake.transforms.decode import Space
from podlake.transforms.vocabulary import planes as names
from podlake.transforms.vocabulary.names import Names, first_fit

Side = Literal["host", "gpu", "tpu", "other"]
Role = Literal["thread", "stream", "steps", "programs", "ops", "other"]

_ROLES: tuple[tuple[Role, Names], ...] = (
    ("steps", names.STEPS_LINE),
    ("programs", names.PROGRAMS_LINE),
    ("ops", names.OPS_LINE),
)
# Analysis tools give the lines that they add ids from 0xdeadbeef up, as signed or unsigned 32-bit numbers.
_DERIVED_IDS = range(0xDEADBEEF, 0xDEADBEEF + 390)


@dataclass(frozen=True)
class Line:
    """A track of a plane, with its range of events. It is `derived` if an analysis tool added it."""

    index: int
    name: str
    role: Role
    derived: bool
    events: slice


@dataclass
class Plane:
    """The host, a device or another part of a file, with its lines."""

    index: int
    name: str
    side: Side
    device: str | None = None
    ordinal: int | None = None
    lines: list[Line] = field(default_factory=list)
    namesakes: int = 0  # The planes before it that are of a device with the same number.

    @property
    def events(self) -> slice:
        """The range of the events on all its lines."""
        return slice(self.lines[0].events.start, self.lines[-1].events.stop) if self.lines else slice(0, 0)

    @property
    def did_work(self) -> bool:
        """Whether it is a device that recorded any kernel, op, program or step."""
        lines = (line for line in self.lines if line.role in ("stream", "ops", "programs", "steps"))
        return any(line.events.start < line.events.stop for line in lines)

    @property
    def family(self) -> str | None:
        """The kind of device that it is, such as `GPU`, `TPU` or `MTIA`; None for any other plane."""
        if self.side == "tpu":
            return "TPU"
        return None if names.NO_DEVICE.fits(self.name) else names.DEVICE.part(self.name, 2)

    @property
    def is_sparse_core(self) -> bool:
        """Whether it is a TPU's SparseCore."""
        return self.side == "tpu" and names.SPARSE_CORE.fits(self.name)


def read_planes(space: Space) -> list[Plane]:
    """A file's planes, each with its side, device and lines."""
    columns = [space.lines[name].to_pylist() for name in ("plane", "id", "events")]
    labels = space.texts.take(space.lines["name"]).to_pylist()
    with_streams = {plane for plane, name in zip(columns[0], labels, strict=True) if names.STREAM_LINE.fits(name)}
    titles = space.texts.take(space.planes["name"]).to_pylist()
    planes = [_plane(index, name, index in with_streams) for index, name in enumerate(titles)]
    _tell_apart(planes)
    first = 0
    for index, (plane, recorded_id, count, name) in enumerate(zip(*columns, labels, strict=True)):
        side = planes[plane].side
        derived = _is_derived(side, name, recorded_id)
        line = Line(index, name, _role(side, name, derived), derived, slice(first, first + count))
        planes[plane].lines.append(line)
        first += count
    return planes


def _plane(index: int, name: str, has_streams: bool) -> Plane:
    """A plane without lines, with the side and device that its name gives."""
    if found := re.search(names.GPU, name):
        return Plane(index, name, "gpu", found[1], int(found[2]))
    if found := re.search(names.TPU, name):
        return Plane(index, name, "tpu", found[1], int(found[2]))
    if has_streams and (found := re.search(names.DEVICE, name)):
        return Plane(index, name, "gpu", found[1], int(found[3]))
    if names.HOST.fits(name) and not names.HOST_METADATA.fits(name):
        return Plane(index, name, "host")
    return Plane(index, name, "other", name.removeprefix("/device:") if name.startswith("/device:") else None)


def _tell_apart(planes: list[Plane]) -> None:
    """Rename the repeats of a device's name, as in `GPU:0 (2)`.

    Several processes in one file each number their devices from 0.
    """
    seen: dict[str, int] = {}
    for plane in planes:
        if plane.device is not None:
            seen[plane.device] = count = seen.get(plane.device, 0) + 1
            if count > 1:
                plane.device, plane.namesakes = f"{plane.device} ({count})", count - 1


def _is_derived(side: Side, name: str, recorded_id: int) -> bool:
    """Whether an analysis tool added a line, going by its name and id."""
    has_role = first_fit(_ROLES, name) is not None
    if side == "host":  # A thread's id is a hash and can fall among the reserved ones, so both must fit.
        return recorded_id % 2**32 in _DERIVED_IDS and (names.DERIVED_LINE.fits(name) or has_role)
    if side == "tpu":
        return names.DERIVED_LINE.fits(name)
    return recorded_id % 2**32 in _DERIVED_IDS or names.DERIVED_LINE.fits(name) or (side == "gpu" and has_role)


def _role(side: Side, name: str, derived: bool) -> Role:
    """What a line's events are, going by its name and its plane's side."""
    if side == "tpu" or (side == "gpu" and names.STEPS_LINE.fits(name)):
        return first_fit(_ROLES, name) or "other"
    if derived or side == "other" or names.COUNTERS_LINE.fits(name):
        return "other"
    return "thread" if side == "host" else "stream"
