"""A capture's events on one timeline: the queries, and their forms for Perfetto and for the report.

The SQL files say what is drawn. `reading` turns their rows into `slices`, which `json_trace` and `proto_trace` encode.
"""

from importlib import resources

# The private views of the devices also hold their steps, programs and derived lines, which are drawn too.
EVENT_VIEWS = ("host_events", "_gpu_events", "_tpu_events", "other_events", "event_kinds", "lines", "planes", "steps")
EVER = 2**63 - 1  # Beyond any time or step.
LATEST_MS = 4 * 10**9  # Picoseconds up to here can be added in 64 bits.


def query(name: str) -> str:
    """The SQL of a file in this folder."""
    return (resources.files(__name__) / f"{name}.sql").read_text(encoding="utf-8")
