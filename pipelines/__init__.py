"""Whole jobs, made of `podlake.transforms`, and the upkeep of a lake."""

from typing import TYPE_CHECKING

from podlake.lake.migration.procedure import Migration
from podlake.lake.upkeep.compaction import Compaction
from podlake.lake.upkeep.verification import Verification
from podlake.pipelines.jobs import ingest, submit, watch
from podlake.pipelines.prediction import whatif
from podlake.pipelines.summary import Summary
from podlake.pipelines.upkeep import compact, remove, verify
from podlake.transforms import _lazy_exports
from podlake.transforms.capture.prediction import Prediction
from podlake.transforms.write.migration import migrate

if TYPE_CHECKING:
    from podlake.transforms.capture.ptransform import ReplayCaptures
else:  # So that the rest of this package loads without Beam.
    __getattr__ = _lazy_exports("podlake.transforms", {"ReplayCaptures": "capture.ptransform"})

__all__ = [
    "Compaction",
    "Migration",
    "Prediction",
    "ReplayCaptures",
    "Summary",
    "Verification",
    "compact",
    "ingest",
    "migrate",
    "remove",
    "submit",
    "verify",
    "watch",
    "whatif",
]
