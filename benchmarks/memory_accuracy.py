"""Compares `memory_breakdown` with PyTorch's own categories, on the recordings of `memory_jobs.py`.

python benchmarks/memory_accuracy.py FOLDER LAKE
"""

import json
import sys
from pathlib import Path

from podlake.pipelines import ingest
from podlake.sql import connect

# PyTorch's categories that make up each of podlake's. It has none for what an optimizer needs for a moment.
THEIRS = {
    "parameters": ["parameter"],
    "gradients": ["gradient"],
    "optimizer": ["optimizer_state"],
    "activations": ["activation", "input"],
    "temporary": ["temporary", "autograd_detail", "unknown"],
}


def main(folder, lake):
    ingest(folder, lake)
    database = connect(lake)
    print(f"| MB: podlake / PyTorch | peak | {' | '.join(THEIRS)} |", "|---" * 7 + "|", sep="\n")
    for file in sorted(Path(folder).glob("*/truth.json")):
        truth, run = json.loads(file.read_text()), file.parent.name
        ours = dict(database.execute("SELECT category, bytes FROM memory_breakdown WHERE run = ?", [run]).fetchall())
        pairs = [(ours.get(category, 0), sum(map(truth.get, names))) for category, names in THEIRS.items()]
        cells = (f"{a / 1e6:.1f} / {b / 1e6:.1f}" for a, b in [(sum(ours.values()), sum(truth.values())), *pairs])
        print(f"| {run} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
