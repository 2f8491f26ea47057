"""An image classifier in Flax NNX, with `nnx.jit`, `nnx.Optimizer` and `nnx.MultiMetric`."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
import optax
from flax import nnx
from recording import Take, Window

BATCH = 48
RNG = np.random.default_rng(3)


class Network(nnx.Module):
    def __init__(self, rngs: nnx.Rngs) -> None:
        self.stem, self.body = nnx.Conv(3, 32, (3, 3), rngs=rngs), nnx.Conv(32, 48, (3, 3), rngs=rngs)
        self.hidden, self.head = nnx.Linear(48 * 36, 512, rngs=rngs), nnx.Linear(512, 10, rngs=rngs)

    def __call__(self, images: Any) -> Any:
        features = nnx.avg_pool(nnx.relu(self.body(nnx.relu(self.stem(images)))), (4, 4), (4, 4))
        return self.head(nnx.relu(self.hidden(features.reshape(len(images), -1))))


@functools.partial(nnx.jit, static_argnames="smoothing")
def train_step(model: Network, optimizer: nnx.Optimizer, metrics: nnx.MultiMetric, batch: Any, smoothing: float) -> Any:
    def objective(model: Network) -> Any:
        targets = optax.smooth_labels(jax.nn.one_hot(batch["labels"], 10), smoothing)
        return optax.softmax_cross_entropy(model(batch["images"]), targets).mean()

    loss, gradients = nnx.value_and_grad(objective)(model)
    optimizer.update(model, gradients)
    metrics.update(loss=loss)
    return loss


def random_resized_crop(image: np.ndarray) -> np.ndarray:
    large = image.repeat(12, 0).repeat(12, 1) + RNG.normal(0, 0.01, (288, 288, 1))
    top, left = RNG.integers(48, size=2)
    return large[top : top + 240, left : left + 240].reshape(24, 10, 24, 10, 3).mean((1, 3), np.float32)


def batches(is_augmented: bool) -> Iterator[dict[str, np.ndarray]]:
    images = RNG.random((BATCH, 24, 24, 3), np.float32)
    while True:
        crops = np.stack([random_resized_crop(image) for image in images]) if is_augmented else images
        yield {"images": crops, "labels": RNG.integers(10, size=BATCH)}


def weight_summaries(model: Network) -> list[np.ndarray]:
    leaves = jax.tree.leaves(nnx.state(model, nnx.Param))
    return [np.percentile(np.asarray(leaf, np.float64), point) for leaf in leaves for point in (1, 10, 50, 90, 99)]


def train(take: Take) -> None:
    model, window = Network(nnx.Rngs(0)), Window(take, "jax")
    optimizer = nnx.Optimizer(model, optax.adamw(1e-3), wrt=nnx.Param)
    metrics = nnx.MultiMetric(loss=nnx.metrics.Average("loss"))
    for number, batch in zip(range(window.last), batches(take.has("augment")), strict=False):
        smoothing = 0.1 / (1 + (number + 3) // 6 * take.has("recompile"))
        with take.marker("jax", number):
            train_step(model, optimizer, metrics, batch, smoothing).block_until_ready()
        if take.has("summaries"):
            weight_summaries(model)
        window.step()
