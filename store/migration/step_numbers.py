"""Copies the step numbers of PyTorch's traces into their records, by which their runs and captures are told."""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc

from podlake.lake.layout import batch_file
from podlake.lake.log.runs import with_column
from podlake.lake.migration.old_lake import OldLake
from podlake.schemas.times import STEP_TIMES


def with_step_numbers(lake: OldLake, records: pa.Table) -> pa.Table:
    """Live records, with `first_step` and `last_step` taken from the stored steps of the traces that lack them."""
    lacking = records.filter(pc.and_(pc.equal(records["profiler"], "pytorch"), pc.is_null(records["first_step"])))
    held = lacking.select(["batch_id", "batch_tables"]).to_pylist()
    steps: dict[int, tuple[int, int]] = {}
    for batch_id in {each["batch_id"] for each in held if STEP_TIMES.name in each["batch_tables"]}:
        for rows in lake.row_groups(batch_file(STEP_TIMES.name, batch_id)):
            numbered = rows.filter(rows["is_numbered"])
            for version_id, step in zip(numbered["version_id"].to_pylist(), numbered["step"].to_pylist(), strict=True):
                first, last = steps.get(version_id, (step, step))
                steps[version_id] = min(first, step), max(last, step)
    found = [steps.get(version_id, (None, None)) for version_id in records["version_id"].to_pylist()]
    for place, name in enumerate(("first_step", "last_step")):
        filled = pc.coalesce(records[name], pa.array([each[place] for each in found], pa.int64()))
        records = with_column(records, name, filled)
    return records
