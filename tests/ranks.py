"""Runs small programs on simulated GPU ranks, and writes their PyTorch traces. Times are in microseconds.

A program is a list of `("work", name, time)`, `("all_reduce", ranks)`, `("send", peer)` and `("recv", peer)`. A send
goes to a buffer; everything else holds its rank up.
"""

import json
from collections import defaultdict

from conftest import ingest_without_beam
from traces import write

TRANSFER = 10


def run(programs, transfer=lambda ranks: TRANSFER):
    """For each rank, each op with its step, start and end. `programs` has, for each step, a program for each rank."""
    todo = [[(step, op) for step, each in enumerate(programs) for op in each[rank]] for rank in range(len(programs[0]))]
    done, now, sent = [[] for _ in todo], [1000.0] * len(todo), defaultdict(list)

    def finish(rank, end):
        done[rank].append((*todo[rank].pop(0), now[rank], end))
        now[rank] = end

    while any(todo):
        left = sum(map(len, todo))
        for rank in (rank for rank in range(len(todo)) if todo[rank]):
            kind, what, *time = op = todo[rank][0][1]
            if kind == "work":
                finish(rank, now[rank] + time[0])
            elif kind == "send":
                sent[rank, what].append(now[rank])
                finish(rank, now[rank] + transfer((rank, what)))
            elif kind == "recv" and sent[what, rank]:
                finish(rank, max(now[rank], sent[what, rank].pop(0)) + transfer((what, rank)))
            elif kind == "all_reduce" and all(todo[peer] and todo[peer][0][1] == op for peer in what):
                end = max(now[peer] for peer in what) + transfer(what)
                for peer in what:
                    finish(peer, end)
        assert sum(map(len, todo)) < left, "the ranks wait for each other"
    return done


def period_ms(programs, **options):
    """The true time per step, once the job has found its pace."""
    once, twice = (run(programs * times, **options) for times in (1, 2))
    return sum(b[-1][3] - a[-1][3] for a, b in zip(once, twice, strict=True)) / len(once) / len(programs) / 1000


def traces(programs, *, are_peers_stated=True, clocks=None, first=None, silent=(), **options):
    """The file of each rank. `clocks` has the error of each one's clock, and `first` its first recorded step.

    The collectives of the `silent` groups leave no event.
    """
    files, ranks = {}, run(programs, **options)
    for rank, ops in enumerate(ranks):
        events, starts, ends = [], {}, {}

        def add(category, name, start, end, tid, events=events, error=clocks[rank] if clocks else 0, **args):
            place = {"pid": 0 if category == "kernel" else 50, "tid": tid, "ts": 10**6 + start + error}
            events.append({"ph": "X", "cat": category, "name": name, "dur": end - start, "args": args, **place})

        for number, (step, (kind, what, *_), start, end) in enumerate(ops, 1):
            if step >= (first[rank] if first else 0) and what not in silent:
                ends[step] = end
                name = what if kind == "work" else f"ncclDevKernel_{kind}"
                told = {"Collective name": kind, "In msg nelems": 2**18, "Out msg nelems": 2**18, "dtype": "Float"}
                peers = {"all_reduce": "Process Group Ranks", "send": "Dst Rank", "recv": "Src Rank"}.get(kind)
                told |= {peers: str(list(what)) if kind == "all_reduce" else what} if peers and are_peers_stated else {}
                launched = starts.setdefault(step, start)
                add("cuda_runtime", "cudaLaunchKernel", launched, launched, 50, correlation=number)
                add("kernel", name, start, end, 7, correlation=number, device=0, stream=7, **(told if peers else {}))
        for step, start in starts.items():
            add("user_annotation", f"ProfilerStep#{step}", start, ends[step], 50)
        job = {"backend": "nccl", "rank": rank, "world_size": len(ranks)}
        trace = {"schemaVersion": 1, "deviceProperties": [{"id": 0}], "distributedInfo": job, "traceEvents": events}
        files[f"r{rank}.pt.trace.json"] = json.dumps(trace).encode()
    return files


def data_parallel(*times):
    """Each rank works for its times, with an all-reduce after each."""
    world = ("all_reduce", tuple(range(len(times))))
    return [[op for n, time in enumerate(own) for op in (("work", f"layer{n}", time), world)] for own in times]


def pipeline(costs, microbatches=4):
    """All forward passes and then all backward ones, at twice the cost, with an all-reduce at the end."""
    programs = [[] for _ in costs]
    for name, way, factor in (("forward", 1, 1), ("backward", -1, 2)):
        for stage, cost in enumerate(costs):
            before, after = (
                [(kind, peer)] if 0 <= peer < len(costs) else []
                for kind, peer in (("recv", stage - way), ("send", stage + way))
            )
            programs[stage] += [*before, ("work", name, cost * factor), *after] * microbatches
    return [[*each, ("all_reduce", tuple(range(len(costs))))] for each in programs]


def lake_of(folder, runs):
    """Ingest the files of some runs, by name."""
    write(folder / "logs", {f"{run}/{name}": content for run, files in runs.items() for name, content in files.items()})
    ingest_without_beam(folder / "logs", folder / "lake")
    return folder / "lake"
