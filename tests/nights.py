"""Runs with a capture a night, as small traces of PyTorch."""

from kineto import Kineto, job_of

DAY = 86_400


def night(began_s, ms, *, loading_ms=0, block_ms=0, line=7, **members):
    """Six steps on a GPU: a wait for input, `ms` of a stem, and `block_ms` of a block."""
    trace, load, stem, block = Kineto(began_s, **members), 1000 * loading_ms, round(1000 * ms), 1000 * block_ms + 100
    period = load + stem + block
    for number in range(6):
        at = number * period
        trace.step(number, at, at + period)
        if load:
            trace.call(f"train.py({line}): load_batch", at, at + load)
        for name, call, start, end in (("Stem", 0, 3, stem), ("Block", 10, stem, stem + block - 1)):
            trace.call(f"nn.Module: {name}_0", at + load + call, at + load + call + 5)
            trace.work("aten::mm", at + load + call + 1, at + load + start, at + load + end)
    return trace


def rank(began_s, ms, number, world_size=2):
    return night(began_s, ms, distributedInfo=job_of(number, world_size))


def nights(run, *captures, first=1):
    """The files of a run's captures from a day of January on. Each is a step time, `night`'s arguments, or bytes."""
    files = {}
    for day, given in enumerate(captures, first):
        arguments = given if isinstance(given, dict) else {"ms": given}
        content = given if isinstance(given, bytes) else night(day * DAY, **arguments)
        files[f"{run}/plugins/profile/{capture(day)}/w.pt.trace.json"] = content
    return files


def capture(day):
    return f"2026_01_{day:02}_00_00_00"
