"""What a trace lacks, and how it gets into the trace's own file: as one JSON object under the name `NAME`.

The file stays one that TensorBoard, XProf and Perfetto read.
"""

from __future__ import annotations

import gzip
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

NAME = "podlake_recorder"

# For each label, the variables in which CI systems state it, and the arguments with which git does.
_SOURCE = {
    "commit": (("GITHUB_SHA", "CI_COMMIT_SHA", "GIT_COMMIT"), ("rev-parse", "HEAD")),
    "branch": (("GITHUB_HEAD_REF", "GITHUB_REF_NAME", "CI_COMMIT_REF_NAME"), ("branch", "--show-current")),
}


def source_labels() -> dict[str, str]:
    """The commit and the branch of the running script, as far as they can be found."""
    labels = {}
    for label, (variables, arguments) in _SOURCE.items():
        value = next(filter(None, map(os.environ.get, variables)), "")
        with suppress(OSError, ValueError, subprocess.SubprocessError):
            folder = os.path.dirname(os.path.abspath(sys.argv[0] if sys.argv and sys.argv[0] else "-"))
            command = ["git", "-C", folder, *arguments]
            value = (
                value or subprocess.run(command, capture_output=True, text=True, timeout=5, check=True).stdout.strip()
            )
        if value:
            labels[label] = value
    return labels


def as_text(labels: Mapping[str, object]) -> dict[str, str]:
    """Labels as podlake keeps them. None gives no label."""
    given = ((key, value) for key, value in labels.items() if value is not None)
    return {str(key): json.dumps(value) if isinstance(value, bool) else str(value) for key, value in given}


def with_notes(trace: Path, notes: Mapping[str, object]) -> Path:
    """Add notes to an xplane or to PyTorch's JSON, and give the file to deliver. JSON is compressed too."""
    text = json.dumps(notes).encode()
    if trace.suffix == ".pb":
        with trace.open("ab") as file:  # A message that is appended to another is merged with it.
            file.write(_plane_with(text))
        return trace
    with trace.open("r+b") as file:
        tail_at = file.seek(max(trace.stat().st_size - 64, 0))
        if not (tail := file.read().rstrip()).endswith(b"}"):
            raise OSError(f"the trace in {trace.parent} was cut off; is that disk full?")
        file.seek(tail_at + len(tail) - 1)
        file.write(b', "%s": %s}' % (NAME.encode(), text))
        file.truncate()
        file.seek(0)
        with gzip.open(packed := trace.with_suffix(".json.gz"), "wb", compresslevel=3) as target:
            shutil.copyfileobj(file, target, 2**20)
    return packed


def _plane_with(text: bytes) -> bytes:
    """An XSpace of one plane with one stat, in protobuf's wire format. The numbers are those of `xplane.proto`."""
    first = b"\x08\x01"  # Field 1, an id, is 1.
    stat_name = _field(5, first + _field(2, first + _field(2, NAME.encode())))
    return _field(1, _field(2, NAME.encode()) + stat_name + _field(6, first + _field(5, text)))


def _field(number: int, content: bytes) -> bytes:
    """A field that holds text or a message."""
    head, size = bytearray([number << 3 | 2]), len(content)
    while size > 127:
        head.append(size & 127 | 128)
        size >>= 7
    return bytes(head) + bytes([size]) + content
