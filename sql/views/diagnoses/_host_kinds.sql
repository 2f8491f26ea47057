-- The rows of `finding_kinds` for a host that does not keep its devices busy.
FROM (VALUES
    ('sync', 'Waiting for results', 'peach', MAP {
        'any':
            'Let the host run ahead: sum metrics on the device, and call `.item()`, `.cpu()` or `print` once in many '
            'steps.',
        'any in inference':
            'Let the host run ahead: keep results and stopping conditions on the device, and read them once in many '
            'steps, or after launching the next.',
        'late results': 'Let the host run ahead: dispatch the next calls first, and wait for results once in many steps.',
        'also any in GPU': '`torch.cuda.set_sync_debug_mode(1)` warns of most other syncs, but not of all.',
        'also any in pageable input': 'Copy to the device from pinned memory, with `non_blocking=True`.'
    }),
    ('launch', 'Dispatch overhead', 'yellow', MAP {
        'arguments':
            'Each call copies or reshards its arguments: place them once, or ahead of the call, with `jax.device_put` '
            'and the sharding that the function expects.',
        'any in pytorch': 'Do more in each op: raise the batch size, or fuse ops with `torch.compile`.',
        'compiled in pytorch':
            'Do more in each call: raise the batch size, and remove graph breaks, which `TORCH_LOGS=graph_breaks` lists.',
        'kernels in pytorch':
            'Launch fewer kernels: use `torch.compile(mode="reduce-overhead")` or CUDA graphs, or raise the batch '
            'size.',
        'compiled kernels in pytorch':
            'Replay the compiled kernels as CUDA graphs (`mode="reduce-overhead"`), remove graph breaks, which '
            '`TORCH_LOGS=graph_breaks` lists, or raise the batch size.',
        'graphs in pytorch': 'Only a part of the step is in CUDA graphs: capture the rest too, or raise the batch size.',
        'any': 'Do more in each call: raise the batch size, or run several steps in one compiled call.',
        'any in keras': 'Do more in each call: raise `steps_per_execution`, or the batch size.',
        'any in jax':
            'Do more in each call: run several steps in one `jax.lax.scan`, or raise the batch size; and read '
            'results once in many steps.',
        'kernels': 'Make the kernels fewer and larger: fuse them with a compiler, or raise the batch size.',
        'kernels in tensorflow':
            'Make the kernels fewer and larger: compile the step with XLA (`jit_compile=True`), or raise the batch '
            'size.',
        'shared threads in tensorflow':
            'Make the kernels fewer and larger: compile the step with XLA (`jit_compile=True`), or raise the batch '
            'size. If tf.data competes for the cores, set TF_GPU_THREAD_MODE=gpu_private.',
        'kernels in pytorch, sharded':
            'Launch fewer kernels: apply `torch.compile` to each block of layers, or raise the batch size.',
        'compiled kernels in pytorch, sharded':
            'Remove graph breaks, which `TORCH_LOGS=graph_breaks` lists, shard in fewer and larger units, or raise the '
            'batch size.',
        'also kernels in fusable optimizer': 'Give the optimizer `fused=True`.',
        'also compiled kernels in fusable optimizer': 'Give the optimizer `fused=True`.',
        'also any in fusable optimizer': 'Give the optimizer `fused=True`.',
        'any in inference, pytorch':
            'Do more in each op: run more requests in a batch, or fuse ops with `torch.compile`.',
        'kernels in vllm':
            'Let vLLM replay its steps as CUDA graphs: drop `--enforce-eager`, and see that `cudagraph_capture_sizes` '
            'reaches this batch''s number of tokens.',
        'compiled kernels in vllm':
            'Let vLLM replay its steps as CUDA graphs: drop `--enforce-eager`, and see that `cudagraph_capture_sizes` '
            'reaches this batch''s number of tokens.',
        'graphs in vllm':
            'Only a part of the step is in CUDA graphs: see that `cudagraph_mode` is `FULL_AND_PIECEWISE`, if the '
            'attention backend allows it, or serve more requests at once.',
        'kernels in sglang':
            'Let SGLang replay its steps as CUDA graphs: drop `--disable-cuda-graph`, and see that '
            '`--cuda-graph-max-bs` reaches this batch''s size.',
        'compiled kernels in sglang':
            'Let SGLang replay its steps as CUDA graphs: drop `--disable-cuda-graph`, and see that '
            '`--cuda-graph-max-bs` reaches this batch''s size.',
        'graphs in sglang':
            'The model runs in CUDA graphs, and the engine''s work around them is left: serve more requests at once, '
            'and do not pass `--disable-overlap-schedule`.',
        'any in vllm':
            'Do more in each step: serve more requests at once, as far as `--max-num-seqs` and the latency allow.',
        'any in inference, jax, not keras':
            'Do more in each call: run more requests in a batch, or several steps in one `jax.lax.scan`; and launch '
            'the next call before reading this one''s results.'
    }),
    ('host', 'Work on the host', 'teal', MAP {
        'any': 'Run this code on a background thread, or once in many steps.',
        'op':
            'Move this work to the device, or onto a thread or into the input pipeline, where it runs during the '
            'step.',
        'side_ops':
            'Run this once in many steps, under `torch.no_grad()`, and without copies of the model; and replace its loop '
            'over tensors by `torch._foreach_*` ops, such as `_foreach_lerp_` for an average of weights.',
        'pause':
            'Python''s garbage collector stalls calls like this, and is not recorded. Keep fewer small objects from step '
            'to step, and call `gc.freeze()` after the set-up, or `gc.disable()` and collect once in many steps.',
        'rare gap':
            'Look for what the loop does only in those steps, such as saving, logging or collecting garbage, and run it '
            'on a thread or less often. Record Python''s calls, and podlake will name it.',
        'rare gap in pytorch':
            'Look for what the loop does only in those steps, such as saving, logging or collecting garbage, and run it '
            'on a thread or less often. Record with `with_stack=True`, and podlake will name it.',
        'launching':
            'The driver stalls like this when it loads a kernel for its first launch. Record later steps; if it recurs, '
            'keep shapes fixed, so that no new kernels are needed.',
        'allocating': 'The driver allocates or frees memory during the step: keep shapes fixed, and reuse buffers.',
        'allocating in pytorch':
            'The driver allocates or frees memory during the step: remove any `empty_cache()`, keep shapes fixed, or set '
            '`PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True`.',
        'inline':
            'Look in the loop''s body for sleeps, indexing and arithmetic on the host, and move them onto a thread. '
            'Put parts of it in functions, and podlake will name them.',
        'untraced in pytorch':
            'Record with `with_stack=True`, or wrap the loop''s parts in `torch.profiler.record_function`, and podlake '
            'will name the code.',
        'untraced':
            'Record with Python''s tracer on (`podlake capture --python-level 1`), or put the loop''s parts in trace'
            ' annotations, and podlake will name the code.',
        'untraced in jax':
            'Record with Python''s tracer on (`ProfileOptions.python_tracer_level = 1`, or `podlake capture '
            '--python-level 1`), and podlake will name the code.',
        'untraced in tensorflow':
            'Record with Python''s tracer on (`podlake capture --python-level 1`; the `start()` of TensorFlow 2.22 '
            'ignores `python_tracer_level`), or wrap the loop''s parts in `tf.profiler.experimental.Trace`, and '
            'podlake will name the code.',
        'any in inference':
            'Run this code on a background thread or in another process, while the next batch is computed.'
    }),
    ('eager', 'Eager execution', 'sky', MAP {
        'any': 'Compile the whole step as one function.',
        'any in tensorflow': 'Wrap the whole step in `tf.function`.',
        'any in jax': 'Wrap the whole step in `jax.jit`.',
        'any in keras': 'Compile the model without `run_eagerly`, and keep ops on tensors out of callbacks.',
        'any in training, jax, not keras': 'Wrap the whole step, with its optimizer update, in `jax.jit`.'
    }),
    ('idle', 'Idle devices', 'grey', MAP {
        'any':
            'Launch the next step before reading this one''s results, and run callbacks and logging once in many '
            'steps.',
        'untraced in pytorch':
            'Record with `with_stack=True`, or wrap the loop''s parts in `torch.profiler.record_function`, and podlake '
            'will name the code.',
        'untraced':
            'Launch the next step before reading this one''s results. Record with Python''s tracer on (`podlake '
            'capture --python-level 1`), or put the loop''s parts in trace annotations, and podlake will name the '
            'code.',
        'untraced in jax':
            'Launch the next step before reading this one''s results. Record with Python''s tracer on '
            '(`ProfileOptions.python_tracer_level = 1`, or `podlake capture --python-level 1`), and podlake will '
            'name the code.',
        'untraced in tensorflow':
            'Launch the next step before reading this one''s results. Record with Python''s tracer on (`podlake '
            'capture --python-level 1`; the `start()` of TensorFlow 2.22 ignores `python_tracer_level`), or wrap the'
            ' loop''s parts in `tf.profiler.experimental.Trace`, and podlake will name the code.'
    })
) AS kinds(kind, title, color, advice)
