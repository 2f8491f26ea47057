"""Tells the JSON that `podlake trace` writes from a profiler's."""

import re

# It begins with the names and places of the first process and thread, or without events with the metadata.
_METADATA = rb'\n\{"ph": "M", "pid": \d+, "tid": \d+, "name": "%b", "args": \{.*\}\}'
_FIRST = (b"process_name", b"process_sort_index", b"thread_name", b"thread_sort_index")
_START = re.compile(
    rb'\{"traceEvents":\[(?:%b|\n\],"displayTimeUnit":"ns","metadata":\{"run": )'
    % b",".join(_METADATA % name for name in _FIRST)
)


def is_own_trace(head: bytes) -> bool:
    """Whether some bytes are the start of such a trace."""
    return bool(_START.match(head))
