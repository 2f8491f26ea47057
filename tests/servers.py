"""Builds small traces of servers. Times are in microseconds."""

from kineto import Kineto, inputs
from traces import Trace


def vllm_mark(new=0, prompt=0, running=0):
    return f"execute_context_{new}({prompt})_generation_{running}({running})"


def engine(*turns, began_s=0):
    """An engine on a GPU. A turn is its mark, its model's time and the pause after it.

    The model's kernel starts 10 after the mark, and the sampler's, which is launched after the mark, takes 5 more.
    """
    trace, at = Kineto(began_s), 0
    for mark, length, pause in turns:
        trace.mark(mark, at, at + 8).work("aten::mm", at + 1, at + 10, at + 10 + length)
        trace.work("aten::argmax", at + 9, at + 10 + length, at + 15 + length, kernel="reduce_kernel")
        at += 15 + length + pause
    return trace


def generation(*lengths, requests=2, has_shapes=True, stops=True):
    """A loop on a CPU whose passes look up so many tokens each. A pass takes 100, and 10 more for each token."""
    trace, at = Kineto(deviceProperties=[]), 0
    for length in lengths:
        end = at + 100 + 10 * length
        trace.op("aten::embedding", at, at + 5, inputs((50, 8), (requests, length)) if has_shapes else None)
        trace.op("aten::topk", at + 5, at + 6)  # A router's.
        trace.op("aten::mm", at + 6, end - 20, inputs((requests * length, 8), (8, 50)) if has_shapes else None)
        trace.op("aten::argmax", end - 20, end - 10).op("aten::cat", end - 10, end - 5)
        trace.op("aten::__or__" if stops else "aten::add", end - 5, end - 2)
        at = end
    return trace


def tpu_engine():
    """vLLM on a TPU: a prefill of 64 tokens that takes 390, and three decodes of 90. Each waits 10 for its host."""
    trace, at = Trace(), 0
    trace.tpu(peak_teraflops_per_second=100.0, peak_hbm_bw_gigabytes_per_second=1000.0)
    for requests, tokens, length in ((0, 64, 400), *[(2, 2, 100)] * 3):
        trace.host.event("main", f"execute_model: {requests} reqs, {tokens} toks", at + 4, at + 9)
        trace.host.event("main", "PjitFunction(step)", at + 5, at + 8)
        trace.tpu().event("XLA Modules", f"jit_step({tokens})", at + 10, at + length)
        costs = {"flops": tokens * 39 * 10**7, "bytes_accessed": 45 * 10**6, "program_id": tokens}
        trace.tpu().op(f"fusion.{tokens}", at + 10, at + length, "convolution fusion", **costs)
        at += length
    return trace
