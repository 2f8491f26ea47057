"""Where the CPU time of ingesting one file goes, start-up left out.

python benchmarks/stages.py FILE [ROUNDS]
"""

from __future__ import annotations

import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from podlake.lake import Lake
from podlake.transforms.decode import decode_dump
from podlake.transforms.normalize import normalize
from podlake.transforms.normalize.tables import tables
from podlake.transforms.tools import TOOLS


def stages(file: Path) -> Counter[str]:
    seconds: Counter[str] = Counter()

    def timed(stage: str, function: Callable[..., Any], *arguments: Any) -> Any:
        began = time.process_time()
        result = function(*arguments)
        seconds[stage] += time.process_time() - began
        return result

    def built(chunks: Iterator[pa.Table], stage: str) -> Iterator[pa.Table]:
        while (chunk := timed(stage, next, chunks, None)) is not None:
            yield chunk

    profile = timed("normalise", normalize, timed("decode", decode_dump, timed("read", file.read_bytes)))
    with tempfile.TemporaryDirectory() as folder:
        for table, chunks in tables(profile, is_packed=True).items():
            timed(f"write {table.name}", Lake.at(folder).write, table.name, built(chunks, f"build {table.name}"))
            seconds[f"write {table.name}"] -= seconds[f"build {table.name}"]
    for tool in TOOLS:
        timed(f"tool {tool.name}", tool.compute, profile)
    return seconds


if __name__ == "__main__":
    rounds = [stages(Path(sys.argv[1])) for _ in range(int(sys.argv[2]) if sys.argv[2:] else 3)]
    best = Counter({stage: min(each[stage] for each in rounds) for stage in rounds[0]})
    for stage, spent in best.most_common():
        if spent > best.total() / 100:
            print(f"{1000 * spent:8.1f} ms  {stage}")
    print(f"{1000 * best.total():8.1f} ms  in all")
