"""Every op's class, shapes and costs by its place in the model, with what would make it faster.

kinds      what an op is
fusion     which ops one kernel could do together
products   what slows a matrix product
"""

from __future__ import annotations

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from podlake.schemas import Table
from podlake.schemas.op_costs import LAYER_KERNELS, OP_COSTS
from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.devices.gpu_details import details_of, launch_columns
from podlake.transforms.normalize.ops.costs import costs_by
from podlake.transforms.normalize.ops.xla_transfers import is_async_half
from podlake.transforms.normalize.timeline.durations import executions
from podlake.transforms.normalize.timeline.stats import Sparse
from podlake.transforms.numeric.arrays import Array, extremes, greatest_by, group, sum_by, sum_known
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.tools.op_costs.fusion import Fusion, Link, find_fusions
from podlake.transforms.tools.op_costs.kinds import Arrays, arrays_of, class_of, label
from podlake.transforms.tools.op_costs.products import Cause, cause_of
from podlake.transforms.tools.scope_times import PlacedOps, placed_ops
from podlake.transforms.tools.timed_ops import step_sums
from podlake.transforms.tools.tool import built_in
from podlake.transforms.vocabulary import gpu, scopes
from podlake.transforms.vocabulary import op_classes as classes
from podlake.transforms.vocabulary.activities import op_class
from podlake.transforms.vocabulary.op_names import FrameworkOp

_ON_CHIP = [f"{memory}_{way}" for memory in ("cmem", "vmem") for way in ("read", "write")]


class _Kind(NamedTuple):
    """The columns that say what an op is, wherever it runs."""

    op: str
    shapes: str | None
    work_class: str
    op_name: str
    op_class: str
    product: tuple[int | None, ...]
    wide_fraction: float
    weight_fraction: float
    lacks_tensor_cores: bool
    cause: Cause
    has_costs: bool


_STORED = [name for name in _Kind._fields if name in OP_COSTS.schema.names]


def op_costs(profile: Profile) -> dict[Table, pa.Table]:
    """The rows of the devices' ops, or of the host's if no device ran any; and of the kernels, on GPUs."""
    if (placed := profile.once(placed_ops)) is None:
        return {}
    timeline, xla, events = profile.timeline, profile.costed, placed.events
    on_gpu = bool(timeline.is_on("stream", events[:1]).all())
    self_ps, costed = placed.self_ps, xla.of_events(events)
    names = timeline.name_codes(events) if on_gpu else np.zeros(len(events), np.int8)
    # A part is one kernel of one op.
    part, first = group(costed, profile.ops.op[events], names)
    kernels = timeline.strings(names[first]) if on_gpu else [""] * len(first)
    kinds, links = _kinds(profile, events[first], costed[first], kernels, sum_by(part, self_ps, len(first)))
    place = placed.place_of_clue[placed.clue]
    fusion, fusions = _fusions(profile, placed, place, links)

    in_steps = placed.steps != NONE
    cell, first = group(part, place, fusion, in_steps)
    part, place, fusion, in_steps, cells = part[first], place[first], fusion[first], in_steps[first], len(first)
    time, launches = sum_by(cell, self_ps, cells), sum_by(cell, executions(timeline, events), cells)
    costed_cell = Sparse(events, cell).at(xla.events, NONE)
    calls = sum_by(costed_cell + 1, xla.executions, cells + 1)[1:]

    use, first = group(part, place, fusion)
    numbers: dict[tuple[_Kind, int, int], int] = {}
    keys = zip(part[first].tolist(), place[first].tolist(), fusion[first].tolist(), strict=True)
    row = np.array([numbers.setdefault((kinds[at], where, how), len(numbers)) for at, where, how in keys])[use]
    described = [_describe(kind, placed, at, fusions[fused]) for kind, at, fused in numbers]
    count, row_of_use = len(numbers), row[first]
    has_costs = np.array([kind.has_costs for kind, *_ in numbers])

    def calls_among(mask: Array | bool) -> Array:
        """An op without costs ran as often as its most frequent kernel."""
        most = extremes(row_of_use, sum_by(use, launches * mask, len(first)), count)[1]
        return np.where(has_costs, sum_by(row, calls * mask, count), most)

    use_ps = sum_by(use, time, len(first))
    columns: dict[str, Any] = {name: [each[name] for each in described] for name in described[0]}
    columns["fused_calls"] = pa.array(np.array(columns["fused_calls"], float) * calls_among(True), from_pandas=True)
    tables = {
        OP_COSTS: OP_COSTS.from_columns(
            **columns,
            kernel=[kernels[at] or None for at in part[first[greatest_by(row_of_use, use_ps, count)]].tolist()],
            calls=calls_among(True),
            in_steps_calls=calls_among(in_steps),
            self_ps=sum_by(row, time, count),
            **step_sums(row.take(cell), placed.steps, self_ps, count),
            **_costs(profile, np.append(row, NONE)[costed_cell], sum_by(row, time, count)),
        )
    }
    if on_gpu:
        rows = tables[OP_COSTS].take(row_of_use)
        tables[LAYER_KERNELS] = LAYER_KERNELS.from_columns(
            **{name: rows[name] for name in ("scope", "pass", "op", "class", "shapes")},
            kernel_name=[kernels[at] for at in part[first].tolist()],
            launches=sum_by(use, launches, len(first)),
            in_steps_launches=sum_by(use, launches * in_steps, len(first)),
            self_ps=use_ps,
            in_steps_ps=sum_by(use, time * in_steps, len(first)),
        )
    return tables


def _kinds(
    profile: Profile, events: Array, costed: Array, kernels: list[str], time: Array
) -> tuple[list[_Kind], list[Link]]:
    """Describe some parts, given an event of each; and each of the profile's costed ops as a link of a sequence.

    All kernels of an op with costs go by its longest.
    """
    xla, ops = profile.costed, profile.ops
    longest = greatest_by(costed + 1, time, len(xla.ops) + 1)[1:].tolist()
    named = list(map(FrameworkOp, *(each.take(ops.op[events]).to_pylist() for each in (ops.names, ops.types))))
    grids = blocks = [None] * len(events)
    if any(kernels):
        launch = launch_columns(details_of(profile.timeline, "kernel_details", events))
        grids, blocks = launch["grid"].to_pylist(), launch["block"].to_pylist()
    activities, owners = profile.activity[events].tolist(), costed.tolist()
    arrays = cache(lambda at: Arrays() if at == NONE else arrays_of(xla.ops[at]))

    @cache
    def kind_of(part: int) -> _Kind:
        op, kernel, own = None if owners[part] == NONE else xla.ops[owners[part]], kernels[part], arrays(owners[part])
        activity = op_class(activities[part], op.category if op else None)
        work = class_of(named[part], op, kernel, activity)
        is_product = work == classes.MATMUL and own.product
        return _Kind(
            *label(named[part], op, own, work),
            work_class=work,
            op_name=named[part].name,
            op_class=activity,
            product=(own.product if is_product else None) or (None,) * 4,
            wide_fraction=own.wide_fraction,
            weight_fraction=own.weight_fraction if work == classes.MATMUL else 0,
            lacks_tensor_cores=work in classes.MATRIX_CLASSES and gpu.lacks_tensor_cores(kernel),
            cause=cause_of(own, kernel, grids[part], blocks[part], profile.devices[0])
            if is_product and kernel and profile.devices
            else Cause(),
            has_costs=bool(op and op.costs),
        )

    kinds = [kind_of(part if at == NONE or not xla.ops[at].costs else longest[at]) for part, at in enumerate(owners)]
    links = [Link("", classes.OTHER, Arrays(), False)] * len(xla.ops)
    for at, (op, part) in enumerate(zip(xla.ops, longest, strict=True)):
        if part != NONE:
            inside = (op.instruction, *op.instruction.fused) if op.instruction else ()
            has = "bytes_accessed" in op.costs, any(each.opcode == "exponential" for each in inside)
            links[at] = Link(kinds[part].op_name, kinds[part].work_class, arrays(at), *has)
    return kinds, links


def _fusions(profile: Profile, placed: PlacedOps, place: Array, links: list[Link]) -> tuple[Array, list[Fusion]]:
    """For each of the placed events, its position in a list of distinct fusions; and that list."""
    timeline, xla = profile.timeline, profile.costed
    if xla.is_compiled and (placed.placement == "host" or not any(each.can_be_softmax for each in links)):
        return np.zeros(len(placed.events), np.int8), [Fusion()]
    place = Sparse(placed.events, place).at(xla.events, NONE)
    # On a host, most ops only make views or call others.
    counts = np.array([bool(op.costs) or op.core != "cpu" for op in xla.ops], bool)
    rows = np.flatnonzero((xla.executions > 0) & (place != NONE) & counts[xla.op])
    line = timeline.line_of(xla.events[rows])
    order = np.lexsort((timeline.start[xla.events[rows]], line))
    rows, line = rows[order], line[order]
    passes = np.array([each.pass_name for each in placed.places])
    stretch = group(line, Sparse(placed.events, placed.steps).at(xla.events, NONE)[rows])[0]
    pass_number = np.unique(passes, return_inverse=True)[1][place[rows]]
    is_free = profile.ops.is_eager[xla.events[rows]] & (passes != scopes.OPTIMIZER)[place[rows]] & (not xla.is_compiled)
    found, fusions = find_fusions(links, xla.op[rows], stretch, pass_number, is_free)
    fusion = np.zeros(len(xla.events), np.int32)
    fusion[rows] = found
    return Sparse(xla.events, fusion[xla.leaders]).at(placed.events, 0), fusions


def _describe(kind: _Kind, placed: PlacedOps, at: int, fusion: Fusion) -> dict[str, Any]:
    """The columns of a row that are no sums."""
    place = placed.places[at]
    updates = place.pass_name == scopes.OPTIMIZER and kind.op_class == "compute"
    return {
        "placement": placed.placement,
        "scope": place.scope,
        "pass": place.pass_name,
        "user_line": place.line,
        "class": classes.OPTIMIZER if updates and kind.work_class not in classes.MATRIX_CLASSES else kind.work_class,
        **{name: getattr(kind, name) for name in _STORED},
        **dict(zip(("batch", "m", "n", "k"), kind.product, strict=True)),
        **dict(zip(("cause", "cause_evidence", "filled_fraction"), kind.cause, strict=True)),
        **dict(zip(("remedy", "fused_calls", "fused_bytes_fraction", "fused_flops_fraction"), fusion, strict=True)),
    }


def _costs(profile: Profile, row: Array, time: Array) -> dict[str, pa.Array]:
    """The cost columns, given the row of each event of the profile's costed ops, and each row's time."""
    count, names = len(time), ("flops", "flops_as_16bit", "bytes_accessed", "hbm_bytes", "on_chip_ps")
    if not len(row):
        return dict.fromkeys(names, pa.nulls(count, pa.float64()))
    first, costs = costs_by(profile.costed, profile.devices, row)
    facts = next((each.facts for each in profile.devices if not each.plane.is_sparse_core), {})
    at_peak = [costs[f"{name}_bytes"] * 1e3 / (facts.get(f"peak_{name}_gb_per_s") or np.nan) for name in _ON_CHIP]
    costs["on_chip_ps"] = np.fmax.reduce(at_peak)
    is_half = np.array([op.core != "gpu" and is_async_half(op) for op in profile.costed.ops], bool)
    own = (row[first] != NONE) & ~is_half[profile.costed.op[first]]
    sums = {name: sum_known(row[first[own]], costs[name][own], count) for name in names}
    # The cache can serve an op in one place more than its mean over all.
    if facts.get("kind") == "gpu" and (peak := facts["peak_hbm_gb_per_s"]):
        sums["hbm_bytes"] = pc.min_element_wise(sums["hbm_bytes"], np.floor(time * peak / 1e3), skip_nulls=False)
    return sums


TOOL = built_in("op_costs", op_costs)
