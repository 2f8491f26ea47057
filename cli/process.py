"""Tunes a process that does nothing but one command. A program that calls podlake keeps its own settings."""

from __future__ import annotations

import atexit
import ctypes
import gc
import os
import sys
from types import ModuleType

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
# Beam imports these as it loads, and does without any that is not installed. They take half of its time.
UNUSED_BY_A_LOCAL_JOB = (
    "apache_beam.io.aws.s3filesystem",
    "apache_beam.io.azure.blobstoragefilesystem",
    "apache_beam.io.gcp.bigquery",
    "apache_beam.io.gcp.gcsfilesystem",
    "apache_beam.io.hadoopfilesystem",
    "apitools",
    "google.cloud.dataflow",
)
_MONGODB = "apache_beam.io.mongodbio"  # This one Beam insists on, but an empty module will do.


def start_quickly() -> None:
    """Tune the process for a short life, which saves about a fifth of a short command."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Nothing here uses BLAS, whose threads spin as they start.
    # Arrow's own allocator keeps tens of megabytes for each thread, which NumPy cannot use.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    gc.set_threshold(500_000)  # More than the imports make, none of which is garbage.
    atexit.register(gc.freeze)


def skip_beams_connectors() -> None:
    """Keep Beam from loading its clients of cloud services. podlake reads GCS through a layer of its own.

    With the extra `gcp` installed, this takes a small ingest from 3.3 to 2.7 CPU seconds.
    """
    for name in UNUSED_BY_A_LOCAL_JOB:
        sys.modules.setdefault(name, None)  # type: ignore[arg-type]
    sys.modules.setdefault(_MONGODB, ModuleType(_MONGODB))


def reuse_memory() -> None:
    """Make glibc keep some freed memory for reuse.

    Otherwise it gives each freed array back to the system, and faulting the next one in costs a tenth of an ingest.
    """
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 2**25)
        mallopt(_M_TRIM_THRESHOLD, 2**27)
