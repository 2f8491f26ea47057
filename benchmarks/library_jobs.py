"""The accuracy benchmark's jobs under popular libraries, and the answer that each one's owner should get.

They were written before podlake's answers to them were seen. Do not change a job because podlake gets it wrong.
"""

from __future__ import annotations

from typing import NamedTuple


class Planted(NamedTuple):
    """What is wrong with a job.

    Attributes:
        kinds: The kinds of first finding that are right. None for a healthy job.
        names: Patterns for the user's function or its class, of which one should be named. None if the trace lacks it.
    """

    kinds: tuple[str, ...] = ()
    names: tuple[str, ...] = ()


LIBRARY_JOBS = {
    "trainer bert none marked traced": Planted(),
    "trainer bert collator marked traced": Planted(("input",), ("whole_word_masking",)),
    "trainer gpt2 callback traced": Planted(("host",), ("spectral_norms", "WeightMonitor")),
    "trainer gpt2 saving marked traced": Planted(("checkpoint",), ("export_weights",)),
    "trainer bert validation marked": Planted(("eval",)),
    "generate llama none": Planted(),
    "generate llama processor traced": Planted(
        ("host",), ("BannedPhrases", r"generate_jobs.{0,12}__call__", r"__call__.{0,40}generate_jobs")
    ),
    "lightning convnet none marked traced": Planted(),
    "lightning convnet transform traced": Planted(("input",), ("median_blur",)),
    "lightning convnet metric marked traced": Planted(("host",), ("area_under_curve",)),
    "lightning convnet collect traced": Planted(("gc",), ("free_memory",)),
    "lightning convnet validation traced": Planted(("eval",), ("validation_step",)),
    "accelerate tagger accumulation marked": Planted(),
    "accelerate tagger average marked traced": Planted(("host",), ("blend",)),
    "accelerate tagger hook traced": Planted(("host",), ("watch_activations",)),
    "accelerate tagger saving traced": Planted(("checkpoint",), ("back_up",)),
    "accelerate tagger recompile marked": Planted(("compile",)),
    "fsdp encoder none marked": Planted(),
    "fsdp encoder far_shard marked traced": Planted(("straggler", "input"), ("fetch_shard",)),
    "fsdp encoder saving marked traced": Planted(("checkpoint",), ("persist",)),
    "nnx convnet none traced": Planted(),
    "nnx convnet augment marked traced": Planted(("input",), ("random_resized_crop",)),
    "nnx convnet summaries traced": Planted(("host",), ("weight_summaries",)),
    "nnx convnet recompile marked": Planted(("compile",), ("train_step",)),
    "keras_text tensorflow none": Planted(),
    "keras_text jax probe traced": Planted(("host",), ("nearest_words", "EmbeddingProbe")),
    "keras_text torch spelling marked": Planted(("input",)),
}
