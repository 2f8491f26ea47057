-- One row per kind of finding: what the terminal, the report and the export call it, and what to advise.
--
-- kind: The `kind` of `bottlenecks`.
-- title: The kind as people read it.
-- color: Its colour in the report.
-- advice: What to try, by situation: the cause or the hardware, and `any` for all others. After ` in ` a key can list
--   traits that the job must have or `not` have, as in `any in pytorch, not inference`. A key that starts with `also`
--   adds a sentence.
-- @show SELECT kind, title, advice['any'] AS advice FROM finding_kinds
FROM _stall_kinds
UNION ALL FROM _pod_kinds
UNION ALL FROM _host_kinds
UNION ALL FROM _fusion_kinds
UNION ALL
FROM (VALUES
    ('precision', '32-bit compute', 'blue', MAP {
        'any': 'Compute in 16 bits, which halves memory traffic and lets the matrix units run at full rate.',
        'any in tensorflow':
            'Use mixed precision (`mixed_float16`), which halves memory traffic and lets the matrix units run at full '
            'rate.',
        'any in pytorch':
            'Run the forward pass under `torch.autocast` in `bfloat16`, which halves memory traffic and lets the '
            'matrix units run at full rate.',
        'TPU in tensorflow':
            'Use mixed precision (`mixed_bfloat16`), which halves memory traffic and lets the matrix units run at full '
            'rate.',
        'any in jax':
            'Cast the inputs of matrix products to `bfloat16`, which halves memory traffic and lets the matrix units '
            'run at full rate.',
        'any in pytorch, before Ampere':
            'Run the forward pass under `torch.autocast` in `float16`, which halves memory traffic and lets the matrix '
            'units run at full rate.',
        'also any in pytorch, before Ampere, not inference': 'Scale the loss with a `GradScaler`.',
        'any in jax, before Ampere':
            'Cast the inputs of matrix products to `float16`, which halves memory traffic and lets the matrix units '
            'run at full rate.'
    }),
    ('tensor_cores', 'Unused Tensor Cores', 'blue', MAP {
        'any': 'Give these ops 16-bit inputs, with every dimension a multiple of 8.',
        'any in pytorch':
            'Run these ops under `torch.autocast` or allow TF32 (`torch.set_float32_matmul_precision("high")`), with '
            'every dimension a multiple of 8.',
        'any in pytorch, before Ampere':
            'Run these ops under `torch.autocast` in `float16`, with every dimension a multiple of 8.',
        'also any in convolutions, pytorch': 'Keep the images in `torch.channels_last`.',
        'also any in convolutions, not pytorch': 'Keep the images'' channels last.'
    }),
    ('padding', 'Padding', 'blue', MAP {
        'any': 'Make the batch and feature dimensions multiples of 128, or at least the last but one of 8.'
    }),
    ('memory_bound', 'Memory-bound ops', 'blue', MAP {
        'any': 'Move fewer bytes: keep these ops'' inputs and results in 16 bits.',
        'weights': 'Do more for each byte: raise the batch size, or keep the weights in 8 bits.'
    }),
    ('copies', 'Copies on the device', 'blue', MAP {
        'any': 'Keep these arrays in device memory and in one layout, and donate the buffers that a step replaces.'
    }),
    ('recompute', 'Needless recomputation', 'blue', MAP {
        'any': 'Keep more activations: recompute only some of the layers, and watch the peak memory.',
        'any in jax':
            'Keep more activations: give `jax.checkpoint` or `nn.remat` a policy such as '
            '`jax.checkpoint_policies.dots_with_no_batch_dims_saveable`, or remove it, and watch the peak memory.',
        'any in pytorch':
            'Keep more activations: wrap only some of the layers in `torch.utils.checkpoint`, or none, and watch the '
            'peak memory.'
    }),
    ('memory', 'Memory pressure', 'red', MAP {
        'any':
            'A slightly larger batch will not fit: keep the arrays in a narrower type, or spread them over more '
            'devices.',
        'growth': 'Something keeps an array from every step, such as a list of outputs: keep only what is needed of it.',
        'growth in pytorch':
            'Something keeps a tensor from every step, such as a list of losses or outputs. Keep only what is needed of '
            'it, with `.item()` or `.detach()`: a tensor that needs gradients can hold its whole graph.',
        'donation':
            'Pass the state that the step returns anew with `donate_argnums` of `jax.jit`, so that it is not held twice. '
            '`memory_donations` lists it.',
        'optimizer':
            'The optimizer''s state does not shrink with the batch: shard it over more devices, or use an optimizer that '
            'keeps less, such as one with 8-bit state or Adafactor.',
        'parameters in training':
            'The weights do not shrink with the batch: shard them over more devices, or keep frozen ones in fewer bits.',
        'fragmented': 'A large allocation may fail: keep the shapes of arrays fixed.',
        'fragmented in tensorflow':
            'A large allocation may fail: keep tensor shapes fixed, or on a GPU set '
            'TF_GPU_ALLOCATOR=cuda_malloc_async.',
        'any in training': 'A slightly larger batch will not fit: accumulate smaller batches.',
        'also any in training, pytorch, not recomputing': 'Or recompute activations with `torch.utils.checkpoint`.',
        'also any in training, not pytorch, not recomputing': 'Or recompute activations in the backward pass.',
        'also any in ddp, not sharded': 'Or shard the weights and the optimizer''s state with FSDP.',
        'any in inference':
            'A slightly larger batch will not fit: quantise the weights, run fewer or shorter requests at once, or '
            'split the layers over more devices.',
        'any in vllm':
            'vLLM fills the memory with its KV cache on purpose. If allocations fail, lower '
            '`--gpu-memory-utilization`.',
        'any in sglang':
            'SGLang fills the memory with its KV cache on purpose. If allocations fail, lower `--mem-fraction-static`.',
        'fragmented in pytorch, GPU':
            'A large allocation may fail: keep tensor shapes fixed, or set '
            '`PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True`.'
    })
) AS kinds(kind, title, color, advice)
