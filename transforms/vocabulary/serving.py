"""How serving engines mark their steps, what a mark says of its batch, and the ops of a plain generation loop."""

from __future__ import annotations

import re
from typing import NamedTuple

from podlake.transforms.vocabulary.names import Names
from podlake.transforms.vocabulary.python import frames

_COUNT = r"(\d{1,15})"

# Requests and (tokens), of prompts and then of answers. In detail, `sq` are the tokens and `sk` those attended to.
VLLM_STEP = Names(
    rf"^execute_(?:\d+_)?context_{_COUNT}\((?:sq)?{_COUNT}(?:sk{_COUNT})?\w*\)"
    rf"_generation_{_COUNT}\((?:sq)?{_COUNT}(?:sk{_COUNT})?\w*\)",
    "execute_context_0(0)_generation_32(32)",
    "execute_9_context_1(sq8sk8sqsq64sqsk64)_generation_1(sq1sk70sqsq1sqsk70)",
)
VLLM_TPU_STEP = Names(rf"^execute_model: {_COUNT} reqs, {_COUNT} toks", "execute_model: 8 reqs, 8 toks")
# The passes of a draft model serve the step that verifies them.
SGLANG_STEP = Names(
    r"^step\[(EXTEND|DECODE|MIXED|IDLE|SPLIT_PREFILL|(?:TARGET_)?VERIFY) bs=\d",
    *("step[DECODE bs=32]", "step[EXTEND bs=2 toks=900]", "step[TARGET_VERIFY bs=4]"),
    unlike=["step[DRAFT_EXTEND bs=4]"],
)
ENGINE_MARK = VLLM_STEP | VLLM_TPU_STEP | SGLANG_STEP
# Releases without marks show their steps only with Python's stacks, which say nothing of the batch.
ENGINE_FRAME = frames(
    r"(\S*/)?(tpu_runner|tpu_jax_runner|[gt]pu_model_runner)", "execute_model", "$tpu_runner.py:558 execute_model"
) | frames(r"\S*sglang/srt/managers/scheduler", "run_batch", "$sglang/srt/managers/scheduler.py:2001 run_batch")

# A forward pass of a generation looks tokens up, runs the model, and picks the next tokens.
TOKEN_LOOKUP = Names(r"^aten::embedding$", "aten::embedding", unlike=["aten::embedding_bag"])
TOKEN_PICK = Names(r"^aten::(argmax|multinomial|topk)$", "aten::argmax", "aten::multinomial")
TOKEN_APPEND = Names(r"^aten::cat$", "aten::cat")
# Transformers joins the verdicts of its stopping criteria after each token.
STOP_TEST = Names(r"^aten::(__or__|bitwise_or|isin)$", "aten::__or__", "aten::isin")

# The compiled programs of a server in plain JAX. Both phases must be there, since a decoder of images decodes too.
PROGRAMS = (
    ("prefill", Names(r"prefill", "jit_prefill", "PjitFunction(_prefill_jit)")),
    ("decode", Names(r"decode|generate", "jit_decode_step", "PjitFunction(generate)")),
)
EXPERT_KERNEL = Names(r"matmul_ogs|(?i:grouped_?gemm)|^t?gmm", "_matmul_ogs_NNT_bf16", "gmm-g_8", unlike=["sgemm"])
# What XLA writes around an op's name.
OP_NUMBERING = Names(r"^%|(\.\d+)* = .*|(\.\d+)+$", "%fusion.3 = f32[8] fusion()", "all-reduce.12", unlike=["aten::mm"])


class ServedBatch(NamedTuple):
    """What one step of a server works on. None is unknown."""

    phase: str | None = None
    requests: int | None = None
    tokens: int | None = None
    decode_requests: int | None = None
    decode_tokens: int | None = None
    context_tokens: int | None = None  # The tokens that its requests attend to, summed.


def prefill(requests: int | None, tokens: int | None, context: int | None = None) -> ServedBatch:
    """A batch of prompts only."""
    return ServedBatch("prefill", requests, tokens, 0, 0, context)


def decode(requests: int | None, tokens: int | None, context: int | None = None) -> ServedBatch:
    """A batch of running requests only."""
    return ServedBatch("decode", requests, tokens, requests, tokens, context)


def batch_of(mark: str) -> ServedBatch | None:
    """What an engine's mark or frame says of its batch; None if it says that the batch is empty."""
    if VLLM_STEP.fits(mark):
        return _vllm_batch(mark)
    if VLLM_TPU_STEP.fits(mark):
        return _vllm_tpu_batch(*(int(VLLM_TPU_STEP.part(mark, group) or 0) for group in (1, 2)))
    return _sglang_batch(mark) if SGLANG_STEP.fits(mark) else ServedBatch()


def _vllm_batch(mark: str) -> ServedBatch | None:
    new, prompt, held, running, answer, cached = (int(VLLM_STEP.part(mark, group) or 0) for group in range(1, 7))
    if not new + running:
        return None
    phase = "mixed" if new and running else "prefill" if new else "decode"
    return ServedBatch(phase, new + running, prompt + answer, running, answer, held + cached or None)


def _vllm_tpu_batch(earlier_requests: int, tokens: int) -> ServedBatch | None:
    """The mark is written before the batch is updated, so its requests are those of the step before."""
    if not tokens:
        return None
    if tokens <= earlier_requests:
        return decode(tokens, tokens)
    return ServedBatch("mixed", None, tokens) if earlier_requests else prefill(None, tokens)


def _sglang_batch(mark: str) -> ServedBatch | None:
    mode = SGLANG_STEP.part(mark)
    stated = {key: int(value) for key, value in re.findall(rf"(\w+)={_COUNT}\b", mark)}
    requests, context = stated.get("bs"), stated.get("c_sk", 0) + stated.get("g_sk", 0) or None
    if mode == "IDLE" or not requests:
        return None
    if mode == "MIXED":
        tokens = stated.get("c_sq", 0) + stated.get("g_sq", 0) or None
        return ServedBatch("mixed", requests, tokens, stated.get("g"), stated.get("g_sq"), context)
    if mode in ("EXTEND", "SPLIT_PREFILL"):
        return prefill(requests, stated.get("toks"), context)
    return decode(requests, requests if mode == "DECODE" else stated.get("g_sq"), context)
