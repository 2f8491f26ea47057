"""The advice for JAX, TensorFlow and Keras."""

from __future__ import annotations

import tempfile
import time

import grain
import jax
import jax.numpy as jnp
import keras
import numpy as np
import orbax.checkpoint as ocp
import tensorflow as tf
from trials import ms, run, trial


def steady_ms(work) -> float:
    """The least time of some calls, after one that compiles."""
    work()
    return min(ms(work) for _ in range(5))


def tiny_ops(rows):
    for _ in range(50):
        rows = rows * 1.01 + 1
    return rows


def slow(row):
    return tf.numpy_function(lambda each: time.sleep(0.05) or each, [row], row.dtype)


def drained(rows, work_s: float = 0) -> float:
    return ms(lambda: [time.sleep(work_s) for _ in rows])


def compiled(**options) -> keras.Model:
    model = keras.Sequential([keras.Input((8,)), keras.layers.Dense(8)])
    model.compile("sgd", "mse", **options)
    return model


class SlowBatches(keras.utils.PyDataset):
    def __len__(self) -> int:
        return 16

    def __getitem__(self, index: int):
        time.sleep(0.1)
        return np.ones((2, 8)), np.ones((2, 8))


@trial("ms", "jax.jit")
def jitting(follows):
    step = jax.jit(tiny_ops) if follows else tiny_ops
    return steady_ms(lambda: step(jnp.ones(8)).block_until_ready())


@trial("ms for 200 steps", "jax.lax.scan")
def scanning(follows):
    step = jax.jit(lambda rows: rows * 1.01)
    many = jax.jit(lambda rows: jax.lax.scan(lambda each, _: (step(each), None), rows, length=200)[0])

    def loop(rows):
        for _ in range(200):
            rows = step(rows)
        return rows

    return steady_ms(lambda: (many if follows else loop)(jnp.ones(8)).block_until_ready())


@trial("products", "jax.checkpoint", "dots_with_no_batch_dims_saveable")
def policy(follows):
    kept = jax.checkpoint_policies.dots_with_no_batch_dims_saveable if follows else None
    loss = jax.checkpoint(lambda weights: jnp.tanh(jnp.tanh(weights @ weights) @ weights).sum(), policy=kept)
    return str(jax.make_jaxpr(jax.grad(loss))(jnp.ones((8, 8)))).count("dot_general")


@trial("ms in the loop", "AsyncCheckpointer", "wait_until_finished")
def orbax(follows):
    saver = (ocp.AsyncCheckpointer if follows else ocp.Checkpointer)(ocp.StandardCheckpointHandler())
    state = {"weights": np.random.rand(2**23)}
    with tempfile.TemporaryDirectory() as folder:
        stalled = ms(lambda: saver.save(f"{folder}/1", state))
        if follows:
            saver.wait_until_finished()
    return stalled


@trial("ms", "to_iter_dataset", "ReadOptions", "num_threads")
def reading(follows):
    rows = grain.MapDataset.range(16).map(lambda each: time.sleep(0.05) or each)
    return drained(rows.to_iter_dataset(grain.ReadOptions(num_threads=8 if follows else 0)))


@trial("ms", "tf.function", "jit_compile=True")
def graph(follows):
    step = tf.function(tiny_ops, jit_compile=True) if follows else tiny_ops
    return steady_ms(lambda: step(tf.ones(8)))


@trial("traces", "input_signature")
def signature(follows):
    step = tf.function(lambda rows: rows * 2, input_signature=[tf.TensorSpec([None])] if follows else None)
    for size in range(1, 5):
        step(tf.ones(size))
    return step.experimental_get_tracing_count()


@trial("ms in the loop", "enable_async=True")
def checkpoint(follows):
    state = tf.train.Checkpoint(weights=tf.Variable(tf.ones(2**10)))
    options = tf.train.CheckpointOptions(enable_async=follows, experimental_write_callbacks=[lambda: time.sleep(0.5)])
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(2):  # The first save makes room for the copy.
            stalled = ms(lambda: state.save(f"{folder}/saved", options))
            state.sync()
    return stalled


@trial("ms", "num_parallel_calls", "map")
def mapping(follows):
    return drained(tf.data.Dataset.range(40).map(slow, tf.data.AUTOTUNE if follows else None))


@trial("ms", "interleave", "cycle_length", "deterministic=False")
def interleaving(follows):
    options = {"num_parallel_calls": tf.data.AUTOTUNE, "deterministic": False} if follows else {}
    return drained(tf.data.Dataset.range(4).interleave(lambda _: tf.data.Dataset.range(8).map(slow), 4, **options))


@trial("ms", "prefetch(tf.data.AUTOTUNE)")
def prefetching(follows):
    options = tf.data.Options()
    options.experimental_optimization.inject_prefetch = False  # Or TensorFlow follows this advice by itself.
    rows = tf.data.Dataset.range(12).map(slow).with_options(options)
    return drained(rows.prefetch(tf.data.AUTOTUNE) if follows else rows, 0.05)


@trial("ms", "cache()", "repeat()")
def caching(follows):
    rows = tf.data.Dataset.range(6).map(slow)
    return drained((rows.cache() if follows else rows).repeat(3))


@trial("calls", "steps_per_execution")
def executions(follows):
    calls = []
    counter = keras.callbacks.LambdaCallback(on_train_batch_end=lambda *_, **__: calls.append(1))
    rows = np.ones((16, 8))
    compiled(steps_per_execution=4 if follows else 1).fit(rows, rows, 1, verbose=0, callbacks=[counter])
    return len(calls)


@trial("batches evaluated", "validation_freq", "validation_steps")
def validating(follows):
    calls, rows = [], np.ones((8, 8))
    counter = keras.callbacks.LambdaCallback(on_test_batch_end=lambda *_, **__: calls.append(1))
    options = {"validation_freq": 2, "validation_steps": 2} if follows else {}
    compiled().fit(rows, rows, 2, 2, 0, [counter], validation_data=(rows, rows), **options)
    return len(calls)


@trial("ms", "PyDataset")
def workers(follows):
    model, batches = compiled(), SlowBatches(workers=4 if follows else 1)
    model.train_on_batch(*batches[0])
    return ms(lambda: model.fit(batches, verbose=0))


@trial("bytes of an activation", "mixed_float16", "mixed_bfloat16")
def mixed(follows):
    policies = ("mixed_float16", "mixed_bfloat16") if follows else ("float32",)
    return max(keras.layers.Dense(8, dtype=each)(tf.ones((2, 8))).dtype.size for each in policies)


if __name__ == "__main__":
    run()
