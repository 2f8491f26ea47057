"""The tables of servers: what a tool measures of each step, and what the second stage makes of that."""

import pyarrow as pa

from podlake.schemas.events import STEP_INDEX
from podlake.schemas.table import BOOL, DOUBLE, INT32, INT64, TEXT, Table, column

_PHASE = column("phase", TEXT, "`prefill`, `decode`, or `mixed` if it does both; NULL if the trace does not say.")
_BATCH = (
    _PHASE,
    column("requests", INT64, "The requests in the batch. In a beam search, each beam is one."),
    column("tokens", INT64, "The new tokens that it works on, of prompts and of answers."),
    column("decode_requests", INT64, "The requests that were already generating."),
    column("decode_tokens", INT64, "Their tokens, with any speculative ones."),
    column("context_tokens", INT64, "The tokens that the requests attend to, summed, where the trace tells."),
)
_KERNEL = (
    column("name", TEXT, "A GPU's kernel, a TPU's op without its number, or an op on the CPU."),
    column("is_expert", BOOL, "Its name shows that it serves a mixture of experts."),
)

SERVING_TIMES = Table(
    "podlake_serving_times",
    "One row per forward pass of a server on one host.",
    (
        column("position", INT32, "Counts the host's passes, from 0."),
        STEP_INDEX,
        *_BATCH,
        column("wall_ps", INT64, "From the end of the pass before, if requests were running, or else from its start."),
        column("device_ps", INT64, "The time in which a device works for it, as a mean over the host's devices."),
        column("gap_ps", INT64, "The part of `wall_ps` before the pass itself in which the device has nothing to do."),
        column("costed_ps", INT64, "The part of `device_ps` in ops whose FLOPs are known."),
        column("stalled_requests", INT64, "The running requests that waited for prefills since their last token."),
        column("stall_ps", INT64, "How long those prefills took."),
        column("exchanges", BOOL, "The host runs collectives, so it is a part of a larger engine."),
    ),
)

SERVING_KERNEL_TIMES = Table(
    "podlake_serving_kernel_times",
    "One row per phase of a server and kernel.",
    (_PHASE, *_KERNEL, column("calls", INT64, "Executions."), column("self_ps", INT64, "Self time, on all devices.")),
)

_STEPS = column("steps", INT64, "Number of steps after the warm-up.")
_GAP = "time before the forward pass, while requests are running, in which the device waits for the host."

SERVING_STEPS = Table(
    "podlake_serving_steps",
    "One row per step of an engine, or forward pass of a generation. Hosts that take it together share a row.",
    (
        column("step", INT64, "Counts the capture's steps, from 0."),
        column("host", TEXT, "The host; the first by name, if several take the step together."),
        column("hosts", INT64, "How many do. The times are means over them."),
        *_BATCH,
        column("device_ms", DOUBLE, "The time in which a device works for it; without one, the time in ops."),
        column(
            "wall_ms",
            DOUBLE,
            "From the end of the step before to its own. A prefill counts from its start: the server may have idled.",
        ),
        column("gap_ms", DOUBLE, f"The {_GAP}"),
        column("stalled_requests", INT64, "The running requests that also waited for prefills since their last token."),
        column("stall_ms", DOUBLE, "How long those prefills took."),
        column("is_warmup", BOOL, "It is a first step, and it and all before it compile."),
        column("costed_ms", DOUBLE, "The part of `device_ms` in ops whose costs are known."),
        column("flops", DOUBLE, "The FLOPs of those ops, on one device."),
        column("hbm_bytes", DOUBLE, "What they read from and write to its main memory."),
        column("compute_roof_ms", DOUBLE, "What those FLOPs take at the device's peak; NULL if that is unknown."),
        column("memory_roof_ms", DOUBLE, "What those bytes take at its peak bandwidth."),
    ),
)

SERVING_PHASES = Table(
    "podlake_serving_phases",
    "One row per capture of a server and phase.",
    (
        _PHASE,
        _STEPS,
        column("time_fraction", DOUBLE, "Its share of the wall time of all steps."),
        column("mean_requests", DOUBLE, "The mean requests in a batch."),
        column("max_requests", INT64, "The most."),
        column("mean_tokens", DOUBLE, "The mean tokens in a batch."),
        column("wall_ms", DOUBLE, "The mean wall time of a step."),
        column("device_ms", DOUBLE, "The mean time in which a device works for one."),
        column("gap_ms", DOUBLE, f"The mean {_GAP}"),
        column("tokens_per_s", DOUBLE, "The tokens that one engine works through in a second of these steps."),
        column("costed_fraction", DOUBLE, "The share of the device time in ops whose costs are known."),
        column("tflops", DOUBLE, "The rate of those ops on one device, in 10^12 FLOPs; NULL if they are under half."),
        column("gb_per_s", DOUBLE, "Their rate in its main memory, in 10^9 bytes."),
        column("roof", TEXT, "What the phase is held against: `memory` for decode, or else `compute`."),
        column("roof_fraction", DOUBLE, "The share of that peak which those ops reach; NULL if it is unknown."),
    ),
)

_LIKE_BATCHES = pa.struct(
    {"phase": TEXT, "steps": INT64} | dict.fromkeys(("tokens", "context_tokens", "ms", "hiccup_ms"), DOUBLE)
)

SERVING_SUMMARIES = Table(
    "podlake_serving_summaries",
    "One row per capture of a server.",
    (
        _STEPS,
        column("token_ms", DOUBLE, "Time per output token: a running request's mean wait from one step to its next."),
        column("p50_token_ms", DOUBLE, "The median of those waits."),
        column("p90_token_ms", DOUBLE, "The time within which 90% end."),
        column("p99_token_ms", DOUBLE, "The time within which 99% end."),
        column("prefill_tokens_per_s", DOUBLE, "Prompt tokens of one engine in a second of the steps that have any."),
        column("decode_tokens_per_s", DOUBLE, "The same for the tokens of answers."),
        column("mean_requests", DOUBLE, "The mean requests in a batch."),
        column("max_requests", INT64, "The most."),
        column("gap_ms", DOUBLE, f"The mean {_GAP}"),
        column("gap_fraction", DOUBLE, "Its share of the wall time of those steps."),
        column("mean_tokens", DOUBLE, "The tokens of all engines, for each step of a host."),
        column("batches", pa.list_(_LIKE_BATCHES), "Groups of like batches, which comparisons match."),
        column("spread_fraction", DOUBLE, "How the times of like batches vary, by their median deviation."),
    ),
)

SERVING_KERNELS = Table(
    "podlake_serving_kernels",
    "One row per capture of a server, phase and kernel.",
    (
        _PHASE,
        column("rank", INT64, "1 for the kernel that takes the most of its phase."),
        *_KERNEL,
        column("calls", INT64, "Executions, counted on each device."),
        column("self_us", DOUBLE, "Self time, on all devices."),
        column("fraction", DOUBLE, "Its share of the time of the phase's kernels."),
    ),
)

ANSWERED = (SERVING_STEPS, SERVING_PHASES, SERVING_SUMMARIES, SERVING_KERNELS)
