"""Holds the savings that podlake predicts for fusion against measured ones, on the CPU.

    python benchmarks/fusion.py LOGDIR [--python PYTHON]

Each model is recorded as it is, and timed before and after `torch.compile` or `scaled_dot_product_attention`. A CPU
gets no such finding, since its peaks are unknown. So this measures them, and runs the findings' own SQL with them.
Takes that LOGDIR holds are not repeated.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

from peers import frameworks_python

from podlake.pipelines import ingest
from podlake.sql import connect
from podlake.sql.definitions import build_steps
from podlake.transforms.capture.limits import LIMITS

# The model, the length of its sequences, and its mode.
PAIRS = [
    f"{model}-{mode}"
    for model in ("gated-512", "gelu-512", "attention-512", "attention-2048")
    for mode in ("inference", "training")
]
# The trace's times are scaled to the thread's own clock, which leaves out whatever else the machine ran.
PREDICTED = """
    WITH ops AS (
        SELECT * REPLACE (
                self_ps * $before_ms / sum(ms_per_step) OVER () AS self_ps,
                ms_per_step * $before_ms / sum(ms_per_step) OVER () AS ms_per_step,
                flops / $peak_tflops AS flops_ps, hbm_bytes * 1e3 / $peak_gb_per_s AS bytes_ps
            ), false AS is_wide, false AS has_matrix_units
        FROM _op_work WHERE run = $run
    )
    SELECT sum(saved_fraction * ms_per_step) FROM _op_savings('ops') WHERE part = $kind"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("logs", type=Path)
    parser.add_argument("--python", type=Path, help="one with PyTorch; by default, one is installed")
    args = parser.parse_args()
    python, script = args.python or frameworks_python(), Path(__file__).parent / "real_jobs/fusion_pairs.py"
    for name in PAIRS:
        if not (args.logs / f"{name}.clock").exists():
            subprocess.run([python, script, args.logs / name, name], check=True)
    with tempfile.TemporaryDirectory() as lake:
        ingest(args.logs, lake)
        database = connect(lake)
        database.execute(build_steps()["_op_savings"].statement)
        database.execute(";".join(f"SET VARIABLE {name} = {value}::DOUBLE" for name, value in LIMITS.items()))
        print("| Model | Step, ms | Predicted saving | Measured | Predicted over measured |\n|---|---:|---:|---:|---:|")
        for name in PAIRS:
            clock = json.loads((args.logs / f"{name}.clock").read_text())
            measured = clock["before_ms"] - clock.pop("after_ms")
            kind = "unfused_attention" if name.startswith("attention") else "unfused"
            ((predicted,),) = database.execute(PREDICTED, {**clock, "run": name, "kind": kind}).fetchall()
            figures = f"{clock['before_ms']:.0f} | {predicted:.0f} | {measured:.0f}"
            print(f"| {name} | {figures} | {predicted / measured:.2f} |")


if __name__ == "__main__":
    main()
