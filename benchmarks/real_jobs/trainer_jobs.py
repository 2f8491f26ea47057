"""Fine-tuning with the `Trainer` of Transformers. The models are built from configs."""

from __future__ import annotations

import random
import tempfile
from typing import Any

import numpy as np
import torch
import transformers as hf
from recording import Take, Window

VOCABULARY, LENGTH, BATCH = 2000, 64, 8
WORDS = [f"w{number}" for number in range(VOCABULARY)]


def corpus(rows: int) -> list[dict[str, Any]]:
    return [{"input_ids": ids, "labels": ids} for ids in torch.randint(5, VOCABULARY, (rows, LENGTH))]


def whole_word_masking(examples: list[dict[str, Any]]) -> dict[str, torch.Tensor]:
    """Replace some tokens with another word of the same length."""
    labels = torch.stack([example["input_ids"] for example in examples])
    inputs = labels.clone()
    for row in inputs:
        for position in random.sample(range(LENGTH), 40):
            word = WORDS[row[position]]
            row[position] = (
                random.choice([n for n, other in enumerate(WORDS * 4) if other[2:] == word[2:]]) % VOCABULARY
            )
    return {"input_ids": inputs, "labels": labels}


def spectral_norms(model: torch.nn.Module) -> dict[str, float]:
    matrices = {name: weight.detach() for name, weight in model.named_parameters() if weight.ndim == 2}
    return {
        name: float(np.linalg.svd(weight.double().numpy())[1][0])
        for name, weight in matrices.items()
        if len(weight) < 999
    }


class WeightMonitor(hf.TrainerCallback):
    def on_step_end(self, args: Any, state: Any, control: Any, model: Any = None, **_: Any) -> None:
        self.latest = spectral_norms(model)


class Profile(hf.TrainerCallback):
    def __init__(self, window: Window) -> None:
        self.window = window

    def on_step_end(self, *_: Any, **__: Any) -> None:
        self.window.step()


def token_accuracy(prediction: Any) -> dict[str, float]:
    return {"accuracy": float((prediction.predictions.argmax(-1) == prediction.label_ids).mean())}


class MirroringTrainer(hf.Trainer):
    """Keeps a compressed copy of the weights beside each checkpoint."""

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        super().save_model(output_dir, _internal_call)
        export_weights(self.model, f"{output_dir}/weights.npz")


def export_weights(model: torch.nn.Module, path: str) -> None:
    np.savez_compressed(path, **{name: value.double().numpy() for name, value in model.state_dict().items()})


def build(name: str) -> torch.nn.Module:
    if name == "bert":
        sizes = {"hidden_size": 128, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 512}
        return hf.BertForMaskedLM(hf.BertConfig(vocab_size=VOCABULARY, **sizes))
    return hf.GPT2LMHeadModel(hf.GPT2Config(vocab_size=VOCABULARY, n_positions=LENGTH, n_embd=128, n_layer=2, n_head=4))


def train(take: Take) -> None:
    torch.set_num_threads(1)
    window = Window(take, "torch")
    with tempfile.TemporaryDirectory() as folder:
        arguments = hf.TrainingArguments(
            folder,
            max_steps=window.last,
            per_device_train_batch_size=BATCH,
            eval_strategy="steps" if take.has("validation") else "no",
            eval_steps=4,
            save_strategy="steps" if take.has("saving") else "no",
            save_steps=4,
            logging_steps=10,
            report_to="none",
            disable_tqdm=True,
            use_cpu=True,
        )
        (MirroringTrainer if take.has("saving") else hf.Trainer)(
            build(take.model),
            arguments,
            data_collator=whole_word_masking if take.has("collator") else None,
            train_dataset=corpus(40 * BATCH),
            eval_dataset=corpus(12 * BATCH),
            compute_metrics=token_accuracy,
            callbacks=[WeightMonitor()] * take.has("callback") + [Profile(window)],
        ).train()
