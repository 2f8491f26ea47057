"""Tells a trace of PyTorch's profiler from other JSON, by its start."""

from __future__ import annotations

import re

from podlake.transforms.decode.chrome import as_utf8, is_json

# Any one of these could be another program's too, as `schemaVersion` is Docker's and Grafana's.
_KEYS = frozenset(b"schemaVersion deviceProperties distributedInfo baseTimeNanoseconds traceEvents".split())
_TOKEN = re.compile(rb'"((?:[^"\\]++|\\.?)*+)(?:"\s*+(:)?|\Z)|([\[{])|[\]}]', re.DOTALL)
_EVENT = re.compile(
    rb'"cat"\s*+:\s*+"(?:cpu_op|user_annotation|python_function|cpu_instant_event|cuda_runtime|cuda_driver|ac2g|fwdbwd'
    rb"|(?:mtia|xpu|privateuse1)_runtime|mtia_ccp_events|hpu_op|async_npu|async_task_queue|enqueue|dequeue"
    rb'|gpu_(?:memcpy|memset|user_annotation))"|"(?:[Ee]xternal id|registers per thread)"\s*+:'
)
_PHASE = re.compile(rb'"ph"\s*+:')


def is_kineto(head: bytes) -> bool:
    """Whether content that starts with these bytes has Kineto's top-level keys, or a list of its events."""
    if not is_json(head):
        return False
    head = b"".join(as_utf8([head], head))
    if not _PHASE.search(head) and sum(key in head for key in _KEYS) < 2:
        return False
    depth, keys = 0, set()
    for token in _TOKEN.finditer(head):
        if token[1] is None:
            if not depth and token[3] == b"[":
                return _has_events(head, token.end())
            depth += 1 if token[3] else -1
            if not depth:
                break
        elif token[2] and depth == 1 and token[1] in _KEYS:
            keys.add(token[1])
            if len(keys) > 1:
                return True
            if token[1] == b"traceEvents" and _has_events(head, token.end()):
                return True
    return False


def _has_events(head: bytes, at: int) -> bool:
    return bool(_PHASE.search(head, at) and _EVENT.search(head, at))
