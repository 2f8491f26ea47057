"""Loops that keep only the host busy, timed with and without a profiler. `benchmarks/profiler_cost.py` runs this.

    cost_jobs.py LOGDIR FRAMEWORK

Each loop gets a folder for each way of recording, with a trace and the CPU time per step. Rounds with and without the
profiler take turns, and the fastest of each counts.
"""

from __future__ import annotations

import json
import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from recording import Take, clocks

ROUNDS, STEPS, CALLS = 5, 4, 1500
Loops = Iterator[tuple[str, Callable[[], Any], list[str]]]  # A name, a step, and the ways to record it.


def nothing() -> None:
    pass


def repeated(call: Callable[..., Any], *arguments: Any) -> Callable[[], None]:
    def step() -> None:
        for _ in range(CALLS):
            call(*arguments)

    return step


def c_calls() -> None:
    for _ in range(CALLS):
        isinstance(CALLS, int)


def bytecode() -> float:
    total = 0.0
    for number in range(100 * CALLS):
        total = 0.9 * total + 0.1 * number
    return total


def torch_loops() -> Loops:
    import torch
    import transformers as hf

    torch.set_num_threads(1)
    yield "each-function", repeated(nothing), ["traced"]
    yield "each-c_call", c_calls, ["traced"]
    yield "each-bytecode", bytecode, ["traced"]
    yield "each-op", repeated(torch.t, torch.ones(2, 2)), ["plain", "shapes"]

    def training(model: Any, loss_of: Callable[[], Any]) -> Callable[[], None]:
        optimizer = torch.optim.AdamW(model.parameters())

        def step() -> None:
            loss_of().backward()
            optimizer.step()
            optimizer.zero_grad()

        return step

    ways, tokens, images = ["plain", "shapes", "traced"], torch.ones(1, 4, dtype=torch.long), torch.ones(2, 4, 4, 4)
    sizes = {"vocab_size": 32, "hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    bert = hf.BertForMaskedLM(hf.BertConfig(num_hidden_layers=2, **sizes))
    yield "bert", training(bert, lambda: bert(tokens, labels=tokens).loss), ways
    llama = hf.LlamaForCausalLM(hf.LlamaConfig(num_hidden_layers=6, **sizes)).eval()
    yield "llama", torch.no_grad()(lambda: llama(tokens)), ways
    layers = [(torch.nn.Conv2d(4, 4, 1), torch.nn.BatchNorm2d(4), torch.nn.ReLU()) for _ in range(10)]
    convnet = torch.nn.Sequential(*sum(layers, ()))
    yield "convnet", training(convnet, lambda: convnet(images).sum()), ways


def jax_loops() -> Loops:
    import flax.linen as nn
    import jax
    from flax import nnx

    def annotate() -> None:
        with jax.profiler.TraceAnnotation("nothing"):
            pass

    yield "each-function", repeated(nothing), ["traced"]
    yield "each-c_call", c_calls, ["traced"]
    yield "each-bytecode", bytecode, ["traced"]
    yield "each-traceme", repeated(annotate), ["plain"]
    rows = jax.numpy.ones((2, 4))
    stack, apply = nnx.Sequential(*(nnx.Linear(4, 4, rngs=nnx.Rngs(n)) for n in range(60))), nnx.jit(lambda m, x: m(x))
    yield "nnx", lambda: apply(stack, rows).block_until_ready(), ["plain", "traced"]
    layers = nn.Sequential([nn.Dense(4), nn.LayerNorm()] * 4)
    weights = layers.init(jax.random.key(0), rows)
    yield "eager", lambda: layers.apply(weights, rows).block_until_ready(), ["plain", "traced"]


def measure(take: Take, framework: str, step: Callable[[], Any]) -> None:
    """Record the rounds, and keep the last one's trace."""
    without, recorded = [], []
    for _ in range(ROUNDS):
        shutil.rmtree(take.folder, ignore_errors=True)
        step()
        began = clocks()
        for _ in range(STEPS):
            step()
        without.append(take.per_step(began)["cpu_ms"])
        with take.recorded(framework) as profiler:
            for number in range(STEPS):
                if framework == "jax":
                    with take.marker(framework, number):
                        step()
                else:
                    step()
                    profiler.step()
        recorded.append(json.loads((take.folder / "clock.json").read_text())["cpu_ms"])
    clock = {"steps": STEPS, "cpu_ms": min(recorded), "unprofiled_cpu_ms": min(without)}
    (take.folder / "clock.json").write_text(json.dumps(clock))


if __name__ == "__main__":
    logs, framework = sys.argv[1:]
    for name, step, ways in {"torch": torch_loops, "jax": jax_loops}[framework]():
        for way in ways:
            folder = Path(logs, f"{framework}-{name}-{way}")
            take = Take(folder, name, "none", True, way == "traced", False, STEPS, has_shapes=way == "shapes")
            measure(take, framework, step)
