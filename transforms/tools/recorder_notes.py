"""The job's own clock, its labels and the memory that it held, as `podlake_recorder` noted them."""

from __future__ import annotations

import pyarrow as pa

from podlake.schemas import Table
from podlake.schemas.recorder_notes import HELD_MEMORY, JOB_CLOCKS, RECORDED_LABELS
from podlake.transforms.normalize import Profile
from podlake.transforms.normalize.notes import recorder_notes
from podlake.transforms.tools.tool import built_in


def noted(profile: Profile) -> dict[Table, pa.Table]:
    """The rows of a profile that has notes."""
    if (notes := recorder_notes(profile.timeline)) is None:
        return {}
    return {
        JOB_CLOCKS: JOB_CLOCKS.from_rows([notes.clock]),
        RECORDED_LABELS: RECORDED_LABELS.from_rows({"name": key, "value": text} for key, text in notes.labels.items()),
        HELD_MEMORY: HELD_MEMORY.from_rows(
            {"device": device, "category": category, "bytes": size}
            for device, sizes in notes.held_bytes.items()
            for category, size in sizes.items()
        ),
    }


TOOL = built_in("recorder_notes", noted)
