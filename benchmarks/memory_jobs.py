"""Records small PyTorch jobs on a CPU, each with PyTorch's own division of its peak memory.

    python benchmarks/memory_jobs.py FOLDER [JOB...]

It needs PyTorch, and not podlake. `memory_accuracy.py` compares the two.
"""

import json
import subprocess
import sys
from pathlib import Path

import torch
from torch import nn, optim
from torch.profiler import profile
from torch.profiler._memory_profiler import _CATEGORY_TO_INDEX, MemoryProfileTimeline
from torch.utils.checkpoint import checkpoint


class Transformer(nn.Module):
    def __init__(self, recomputes=False):
        super().__init__()
        self.embed, self.head, self.recomputes = nn.Embedding(2000, 256), nn.Linear(256, 2000), recomputes
        self.blocks = nn.ModuleList(nn.TransformerEncoderLayer(256, 4, 1024, 0.0, batch_first=True) for _ in range(3))

    def forward(self, tokens):
        hidden = self.embed(tokens)
        for block in self.blocks:
            hidden = checkpoint(block, hidden, use_reentrant=False) if self.recomputes else block(hidden)
        return self.head(hidden).flatten(0, 1)


def convolutions():
    widths = [(3, 32), (32, 128), (128, 256), (256, 256)]
    layers = [(nn.Conv2d(few, many, 3, padding=1), nn.BatchNorm2d(many), nn.ReLU()) for few, many in widths]
    return nn.Sequential(*sum(layers, ()), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(256, 10))


def adapted():
    """A frozen model with a small one after it."""
    frozen = [each for _ in range(4) for each in (nn.Linear(1024, 1024).requires_grad_(False), nn.GELU())]
    return nn.Sequential(nn.Linear(64, 1024), *frozen, nn.Linear(1024, 10))


def tokens(batch):
    return torch.randint(2000, (batch, 64)), torch.randint(2000, (batch * 64,))


def features(*shape):
    return torch.randn(*shape), torch.randint(10, shape[:1])


# Each job's model, batch, optimizer and further options.
JOBS = {
    "adam": lambda: (Transformer(), tokens(8), optim.AdamW, {}),
    "small-batch": lambda: (Transformer(), tokens(1), lambda given: optim.Adam(given, foreach=True), {}),
    "amsgrad": lambda: (Transformer(), tokens(4), lambda given: optim.Adam(given, amsgrad=True), {}),
    "kept-gradients": lambda: (Transformer(), tokens(8), optim.RMSprop, {"keeps_gradients": True}),
    "accumulation": lambda: (Transformer(), tokens(4), lambda given: optim.AdamW(given, fused=True), {"batches": 2}),
    "recomputation": lambda: (Transformer(recomputes=True), tokens(16), optim.AdamW, {}),
    "autocast": lambda: (Transformer(), tokens(4), optim.AdamW, {"autocast": True}),
    "first-steps": lambda: (Transformer(), tokens(8), optim.AdamW, {"warm_up": 0}),
    "convolutions": lambda: (convolutions(), features(8, 3, 16, 16), lambda given: optim.SGD(given, momentum=0.9), {}),
    "frozen": lambda: (adapted(), features(256, 64), optim.SGD, {}),
    "leak": lambda: (Transformer(), tokens(2), optim.AdamW, {"leaks": True, "steps": 6}),
}


def record(folder, model, batch, make_optimizer, options):
    optimizer, kept = make_optimizer([each for each in model.parameters() if each.requires_grad]), []

    def step():
        for _ in range(options.get("batches", 1)):
            with torch.autocast("cpu", enabled=options.get("autocast", False)):
                outputs = model(batch[0])
                loss = nn.functional.cross_entropy(outputs, batch[1])
            loss.backward()
        optimizer.step()
        optimizer.zero_grad(set_to_none=not options.get("keeps_gradients"))
        kept.extend([outputs.detach()] if options.get("leaks") else [])

    for _ in range(options.get("warm_up", 1)):
        step()
    with profile(profile_memory=True, record_shapes=True, with_stack=True) as recording:
        for _ in range(options.get("steps", 2)):
            step()
    folder.mkdir(parents=True, exist_ok=True)
    recording.export_chrome_trace(str(folder / "job.pt.trace.json.gz"))
    _, sizes = MemoryProfileTimeline(recording._memory_profile())._coalesce_timeline("cpu")
    peak = max(reversed(sizes), key=sum)
    own = {getattr(category, "name", "unknown").lower(): peak[at + 1] for category, at in _CATEGORY_TO_INDEX.items()}
    (folder / "truth.json").write_text(json.dumps(own))


if __name__ == "__main__":
    out, *names = sys.argv[1:]
    torch.set_num_threads(1)
    if len(names) == 1:
        record(Path(out) / names[0], *JOBS[names[0]]())
    else:  # The allocator's total carries over from one recording to the next, so each gets a process.
        for name in names or JOBS:
            subprocess.run([sys.executable, __file__, out, name], check=True)
