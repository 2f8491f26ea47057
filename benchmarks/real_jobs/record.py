"""Records one take of one job. `benchmarks/real_loops.py` runs this in a Python that has the frameworks.

record.py FOLDER FAMILY MODEL FAULT [marked] [traced] [fixed]
"""

import importlib
import os
import sys
from pathlib import Path

from recording import Take

folder, family, model, fault, *flags = sys.argv[1:]
os.environ["KERAS_BACKEND"] = model if family.startswith("keras") else "tensorflow"
os.environ.update(HF_HUB_OFFLINE="1", OPENBLAS_NUM_THREADS="1")
take = Take(Path(folder), model, fault, "marked" in flags, "traced" in flags, "fixed" in flags)
importlib.import_module(f"{family}_jobs").train(take)
os._exit(0)  # Loaders' threads would keep the process alive.
