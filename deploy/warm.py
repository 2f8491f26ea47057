"""Compiles the kernels into Numba's cache, by ingesting real recordings, a simulated TPU pod and trace JSON."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from podlake.pipelines import ingest
from podlake.transforms.numeric.search import last_at_most

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
EVENTS = [
    {"ph": "M", "pid": 1, "name": "process_name", "args": {"name": "/host:CPU"}},
    {"ph": "X", "pid": 1, "tid": 1, "ts": 0.5, "dur": 1, "name": "step", "args": {"step_num": "1"}},
]

with tempfile.TemporaryDirectory() as folder:
    subprocess.run([sys.executable, EXAMPLES / "make_pod.py", f"{folder}/pod", "--hosts", "2"], check=True)
    Path(folder, "pod/json.trace.json").write_text(json.dumps({"traceEvents": EVENTS}))
    summary = ingest([EXAMPLES / "profiles", EXAMPLES / "loops", f"{folder}/pod"], f"{folder}/lake")
last_at_most(np.arange(2), np.arange(2**12))  # Only large files need this one.
if summary.errors:
    sys.exit(f"this installation cannot read the examples: {summary.errors}")
