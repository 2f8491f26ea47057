"""A text classifier in Keras 3, on the backend that `KERAS_BACKEND` names."""

from __future__ import annotations

import difflib
from typing import Any

import keras
import numpy as np
from recording import Take, Window

BATCH, LENGTH, VOCABULARY = 32, 48, 2000
RNG = np.random.default_rng(4)
WORDS = ["".join(RNG.choice(list("abcdefghijkl"), 7)) for _ in range(VOCABULARY)]


def correct_spelling(word: str) -> int:
    return WORDS.index(difflib.get_close_matches(word, WORDS[:120], 1, 0)[0])


class Reviews(keras.utils.PyDataset):
    def __init__(self, typos: int) -> None:
        super().__init__()
        self.typos = typos

    def __len__(self) -> int:
        return 32

    def __getitem__(self, index: int) -> Any:
        tokens = RNG.integers(VOCABULARY, size=(BATCH, LENGTH))
        for row in range(self.typos):
            tokens[row, 0] = correct_spelling(WORDS[tokens[row, 0]][::-1])
        return tokens, tokens[:, 0] % 2


def nearest_words(table: np.ndarray) -> np.ndarray:
    return np.argsort(table @ table.T)[:, -5:]


class EmbeddingProbe(keras.callbacks.Callback):
    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self.neighbours = nearest_words(self.model.get_layer("words").get_weights()[0])


class Profile(keras.callbacks.Callback):
    def __init__(self, window: Window) -> None:
        super().__init__()
        self.window = window

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self.window.step()


def train(take: Take) -> None:
    if take.model == "torch":
        import torch

        torch.set_num_threads(1)
    tokens = keras.Input((LENGTH,), dtype="int32")
    words = keras.layers.Embedding(VOCABULARY, 128, name="words")(tokens)
    words = keras.layers.LayerNormalization()(words + keras.layers.MultiHeadAttention(4, 32)(words, words))
    features = keras.layers.GlobalAveragePooling1D()(keras.layers.Conv1D(256, 5, activation="relu")(words))
    model = keras.Model(tokens, keras.layers.Dense(1, activation="sigmoid")(features))
    model.compile("adam", "binary_crossentropy", metrics=["accuracy"])
    callbacks = [EmbeddingProbe()] * take.has("probe") + [Profile(Window(take, take.model))]
    model.fit(Reviews(BATCH * take.has("spelling")), callbacks=callbacks, shuffle=False, verbose=0)
