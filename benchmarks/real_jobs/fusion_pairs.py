"""Records PyTorch models before their ops are fused, and times them before and after. `fusion.py` runs this.

    python fusion_pairs.py FOLDER NAME

All runs on one thread and is timed by that thread's own clock, so other work on the machine matters little.
"""

import json
import statistics
import sys
import time
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional

WIDTH, HEADS, STEPS = 128, 4, 5


class RmsNorm(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(WIDTH))

    def forward(self, x):
        return self.weight * (x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6))


class Gated(nn.Module):
    """The feed-forward half of a block like Llama's."""

    def __init__(self):
        super().__init__()
        self.norm, self.both, self.down = (
            RmsNorm(),
            nn.Linear(WIDTH, 2 * WIDTH, bias=False),
            nn.Linear(WIDTH, WIDTH, bias=False),
        )

    def forward(self, x):
        gate, up = self.both(self.norm(x)).chunk(2, -1)
        return x + self.down(gate * torch.sigmoid(gate) * up)


class Gelu(nn.Module):
    """That of GPT-2, whose activation is written out."""

    def __init__(self):
        super().__init__()
        self.norm, self.up, self.down = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 2 * WIDTH), nn.Linear(2 * WIDTH, WIDTH)

    def forward(self, x):
        y = self.up(self.norm(x))
        return x + self.down(0.5 * y * (1 + torch.tanh(0.7978845608 * (y + 0.044715 * y.pow(3)))))


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.project, self.is_fused = nn.Linear(WIDTH, 3 * WIDTH), False

    def forward(self, x):
        query, key, value = self.project(x).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        if self.is_fused:
            return functional.scaled_dot_product_attention(query, key, value)
        return torch.softmax(query @ key.transpose(-1, -2) * query.shape[-1] ** -0.5, -1) @ value


def cpu_ms(work):
    began = time.thread_time()
    work()
    return 1e3 * (time.thread_time() - began)


def peaks():
    """What this core does at best, in TFLOP/s and GB/s."""
    square, source, target = torch.rand(1024, 1024), torch.rand(2**25), torch.rand(2**25)
    product, copy = (
        min(cpu_ms(work) for _ in range(5)) for work in (lambda: square @ square, lambda: target.copy_(source))
    )
    return {"peak_tflops": 2 * 1024**3 / product / 1e9, "peak_gb_per_s": 2 * source.nbytes / copy / 1e6}


def main(folder, name):
    torch.set_num_threads(1)
    kind, length, mode = name.split("-")
    model = {"gated": Gated, "gelu": Gelu, "attention": Attention}[kind]()
    x = torch.rand((2048 if kind == "attention" else 32768) // int(length), int(length), WIDTH)
    fused = model if kind == "attention" else torch.compile(model)

    def step(is_fused):
        model.is_fused = is_fused
        with torch.set_grad_enabled(mode == "training"):
            result = (fused if is_fused else model)(x)
        if mode == "training":
            result.backward(result.detach())

    times = [[cpu_ms(lambda side=side: step(side)) for side in (False, True)] for _ in range(STEPS + 2)][2:]
    before, after = map(statistics.median, zip(*times, strict=True))
    folder.mkdir(parents=True, exist_ok=True)
    schedule = torch.profiler.schedule(wait=0, warmup=1, active=STEPS, repeat=1)
    with torch.profiler.profile(record_shapes=True, schedule=schedule) as profiler:
        for _ in range(STEPS + 1):
            step(False)
            profiler.step()
    profiler.export_chrome_trace(str(folder / "rank0.pt.trace.json"))
    folder.with_suffix(".clock").write_text(json.dumps({"before_ms": before, "after_ms": after, **peaks()}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
