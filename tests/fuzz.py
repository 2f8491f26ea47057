"""Runs seeded mutations of profiles through the readers, the normalisation and the tools.

The kernels are compiled anew with Numba's bounds checks. A crash, a fault of any kind, or a mutation that takes too
much time or memory names its seed.
"""

# ruff: noqa: E402
import argparse
import faulthandler
import functools
import gzip
import json
import os
import random
import re
import resource
import sys
import tempfile
from collections import Counter
from itertools import islice
from pathlib import Path

CACHE = tempfile.TemporaryDirectory()
os.environ.update(NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=CACHE.name)

import pyarrow as pa
from kineto import ddp_job
from strain import stages, trace
from traces import Trace

from podlake.schemas.proto import xspace_pb2
from podlake.transforms.decode.problems import RejectedError

TESTS = Path(__file__).parent
MOST_SECONDS = 180  # For one mutation. The first ones compile the kernels.
MOST_BYTES = 4 * 2**30
EXTREMES = [0, 1, -1, 2, 7, 2**31, 2**61, 2**63 - 1, -(2**63)]
TOKENS = [
    *(str(number).encode() for number in (*EXTREMES, 2**64)),
    *rb'1e308 -1e999 1e-999 1e 1.2.3 - . NaN null true "" "nan" "1e+999" "\ud800" "\u12" "\\" [] {} [[{]]'.split(),
]


def devices():
    gpu, tpu = Trace(), Trace()
    gpu.program("jit_f", 7, fusion=("fusion", "jit(f)/mul", 16))
    memory = {"allocator_name": "GPU_0_bfc", "addr": 8, "bytes_allocated": 64, "allocation_bytes": 64, "data_type": 1}
    for step in range(3):
        at = 100 * step
        gpu.host.event("main", "PjitFunction(f)", at, at + 20)
        gpu.host.event("main", "MemoryAllocation", at + 1, at + 1, fragmentation=0.5, **memory)
        gpu.gpu(clock_rate=10**6, core_count=80, compute_cap_major=8)
        gpu.launch(at + 5, "fusion", at + 10, at + 90, hlo_op="fusion", program_id=7, kernel_details="regs:8")
        gpu.launch(at + 7, "ncclAllReduce", at + 80, at + 95, stream="Stream #2")
        tpu.step(step, at, at + 95)
        tpu.host.event("main", "DoEnqueueProgram", at + 1, at + 2, run_id=step, queue_id=0, device_ordinal=0)
        tpu.tpu(peak_teraflops_per_second=100.0).event("Steps", str(step), at + 5, at + 90)
        tpu.tpu().event("XLA Modules", "jit_f(7)", at + 5, at + 90, run_id=step, queue_id=0)
        tpu.tpu().op("while.1", at + 5, at + 90, "while")
        tpu.tpu().op("infeed.1", at + 6, at + 20, "infeed", flops=5)
        tpu.tpu().op("all-reduce.1", at + 30, at + 40, "all-reduce", program_id=7)
    return [bytes(gpu), bytes(tpu)]


def seeds():
    """By reader."""
    spaces = [TESTS.parent / "examples/profiles/tf-input-bound-map/worker0.xplane.pb", *TESTS.glob("recordings/*.pb")]
    traces = [gzip.decompress(file.read_bytes()) for file in sorted(TESTS.glob("recordings/*.json.gz"))]
    torch = traces.pop().replace(b'": ', b'":')
    shapes = ("nested TPU ops", "distinct programs", "distinct collectives", "one launch id", "one element id")
    events = [event for shape in shapes for event in json.loads(trace(shape, 4))["traceEvents"]]
    return {
        "xspace": [*devices(), *(file.read_bytes() for file in spaces)],
        "json": [*traces, json.dumps({"a": [{"b": "é\n"}], "traceEvents": events}, separators=(",", ":")).encode()],
        "kineto": [
            *(bytes(ddp_job(rank)).replace(b'": ', b'":') for rank in (0, 1)),
            bytes(ddp_job()).replace(b"ProfilerStep", b"turn").replace(b'": ', b'":'),
            torch,
        ],
    }


def damage_bytes(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at = rng.randrange(len(data))
        match rng.randrange(14):
            case 0:
                del data[at + 1 :]
            case 1:
                data[at : at + 10] = b"\xff" * 9 + bytes([rng.randrange(2)])
            case 2 | 3:
                data[at] = rng.randrange(256)
            case 4:
                source = rng.randrange(len(data))
                data[at:at] = data[source : source + rng.randrange(200)]
            case 5:
                del data[at + 1 : at + rng.randrange(50)]
            case _:
                data[at] ^= 1 << rng.randrange(7)
    return bytes(data)


@functools.cache
def json_values(data):
    return list(re.finditer(rb'(?<=":)(?:"(?:[^"\\]|\\.)*"|[-\d.e]+)|(?<=[\[ ])\d+(?=[,\]])', data))


def damage_json(data, rng):
    """Swaps values for odd ones and for one another, which leaves most files readable."""
    values = json_values(data)
    for found in sorted(rng.sample(values, rng.choice([1, 3, 10])), key=lambda found: -found.start()):
        new = rng.choice(TOKENS) if rng.randrange(2) else rng.choice(values)[0]
        data = data[: found.start()] + new + data[found.end() :]
    return data


def damage_xspace(data, rng):
    """Gives fields extreme values, which leaves the file readable."""
    space = xspace_pb2.Space.FromString(data)
    lines = [line for plane in space.planes for line in plane.lines if line.events]
    for _ in range(rng.choice([1, 3, 10])):
        line = rng.choice(lines)
        event = rng.choice(line.events)
        fields = [(line, "timestamp_ns"), *((event, name) for name in ("offset_ps", "duration_ps", "occurrences"))]
        fields += [(event, "kind_id"), *((stat, name) for stat in event.stats for name in ("int_value", "name_id"))]
        setattr(*rng.choice(fields), rng.choice(EXTREMES))
    return space.SerializeToString()


def mutate(reader, data, rng):
    match rng.randrange(10):
        case 0:
            return damage_bytes(gzip.compress(data, 1, mtime=0), rng)
        case 1:
            return damage_bytes(pa.compress(data, "zstd", asbytes=True), rng)
        case 2 | 3 | 4 | 5:
            return damage_bytes(data, rng)
    return damage_json(data, rng) if reader != "xspace" else damage_xspace(data, rng)


def main(rounds, first, readers_only):
    originals, outcomes = [(reader, file) for reader, files in seeds().items() for file in files], Counter()
    # A reader's time goes by a file's size, so a long run of the readers picks the small files more often.
    weights = [1 / (len(file) + 2000) if readers_only else 1 for _, file in originals]
    faulthandler.enable()
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    for seed in range(first, first + rounds):
        print(f"\rseed {seed}", end="", file=sys.stderr)
        faulthandler.dump_traceback_later(MOST_SECONDS, exit=True)
        rng = random.Random(seed)
        ((reader, file),) = rng.choices(originals, weights)
        try:
            list(islice(stages(mutate(reader, file, rng)), 1 if readers_only else None))
            outcomes[f"{reader} read"] += 1
        except RejectedError:
            outcomes[f"{reader} rejected"] += 1
    print(file=sys.stderr)
    print(json.dumps(outcomes, sort_keys=True))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rounds", type=int)
    parser.add_argument("first", type=int, nargs="?", default=0, help="the first seed")
    parser.add_argument("--readers-only", action="store_true", help="only decode, which is many times as quick")
    main(**vars(parser.parse_args()))
