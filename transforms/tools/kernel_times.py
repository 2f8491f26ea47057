"""Time by GPU kernel and launch shape, and whether it uses Tensor Cores."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from podlake.schemas import Table
from podlake.schemas.device_ops import KERNEL_TIMES
from podlake.transforms.hlo.costs import matrix_ops
from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.devices.gpu_details import details_of, launch_columns
from podlake.transforms.normalize.timeline.durations import executions
from podlake.transforms.numeric.arrays import extremes, group, sum_by, to_dictionary, to_numpy
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.tools.tool import built_in
from podlake.transforms.vocabulary.activities import COMPUTE, MATRIX_TYPE, PRECISIONS, Activity, op_class
from podlake.transforms.vocabulary.gpu import NO_KERNEL, uses_tensor_cores
from podlake.transforms.vocabulary.op_names import UNKNOWN_TYPE


def kernel_times(profile: Profile) -> dict[Table, pa.Table]:
    """A row for each GPU kernel, launch shape and framework op; no table if no kernel ran."""
    timeline, ops = profile.timeline, profile.ops
    events = timeline.on("stream")
    described = details_of(timeline, "kernel_details", events)
    details = to_numpy(described.indices.fill_null(NONE))
    launched = np.isin(profile.activity[events], (*COMPUTE, Activity.COLLECTIVE))
    launched &= ~timeline.matches(timeline.name_codes(events), NO_KERNEL)
    keep = (launched | (details != NONE)) & (timeline.duration(events) >= timeline.recorder.shortest_kernel_ps)
    if not len(events := events[keep]):
        return {}
    details, names = details[keep], timeline.name_codes(events)
    row, first = group(names, details, ops.op[events])

    kernels, op = timeline.strings(names[first]), ops.op[events[first]]
    op_types = ops.types.take(op).to_pylist()
    eligible, uses = [], []
    for kernel, op_type, xla in zip(kernels, op_types, profile.xla.on("gpu").at(events[first], NONE), strict=True):
        instruction = None if xla == NONE else profile.xla.ops[xla].instruction
        matrices = matrix_ops(instruction) if instruction else []
        uses.append(uses_tensor_cores(kernel, any(each.is_narrow for each in matrices)))
        is_eligible = bool(uses[-1] or matrices or MATRIX_TYPE.fits(op_type))
        # With neither an instruction nor an op type to go by, "no" is only "unknown".
        eligible.append(is_eligible if is_eligible or instruction or op_type != UNKNOWN_TYPE else None)
        if eligible[-1] is False:
            uses[-1] = False

    duration, counts = timeline.end[events] - timeline.start[events], executions(timeline, events)
    least, most = extremes(row, duration // np.maximum(counts, 1), len(first))
    rows = KERNEL_TIMES.from_columns(
        kernel_name=kernels,
        op_name=ops.names.take(op),
        op_type=op_types,
        **launch_columns(to_dictionary(details[first], described.dictionary)),
        tensor_core_eligible=eligible,
        uses_tensor_cores=uses,
        occurrences=sum_by(row, counts, len(first)),
        total_ps=sum_by(row, duration, len(first)),
        min_ps=least,
        max_ps=most,
        op_class=[op_class(each) for each in profile.activity[events[first]].tolist()],
        precision=[PRECISIONS.get(each, "unknown") for each in profile.activity[events[first]].tolist()],
    )
    return {KERNEL_TIMES: rows}


TOOL = built_in("kernel_times", kernel_times)
