"""Sampling text with `generate` of Transformers. A step is one token for each prompt."""

from __future__ import annotations

from typing import Any

import torch
import transformers as hf
from recording import Take, Window

VOCABULARY = 8000


class BannedPhrases(hf.LogitsProcessor):
    def __init__(self, count: int) -> None:
        self.phrases = torch.randint(VOCABULARY, (count, 3)).tolist()

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        for row, tokens in enumerate(input_ids.tolist()):
            scores[row, [phrase[-1] for phrase in self.phrases if phrase[:-1] == tokens[-2:]]] = -torch.inf
        return scores


class Profile(hf.generation.BaseStreamer):
    def __init__(self, window: Window) -> None:
        self.window = window

    def put(self, value: Any) -> None:
        self.window.step()

    def end(self) -> None:
        pass


def train(take: Take) -> None:
    torch.set_num_threads(1)
    sizes = {"hidden_size": 512, "intermediate_size": 1408, "num_hidden_layers": 3, "num_attention_heads": 8}
    model = hf.LlamaForCausalLM(hf.LlamaConfig(vocab_size=VOCABULARY, **sizes)).eval()
    window, prompts = Window(take, "torch"), torch.randint(3, VOCABULARY, (8, 16))
    model.generate(
        prompts,
        attention_mask=torch.ones_like(prompts),
        do_sample=True,
        min_new_tokens=window.last,
        max_new_tokens=window.last,
        logits_processor=[BannedPhrases(40_000)] * take.has("processor"),
        streamer=Profile(window),
        pad_token_id=0,
    )
