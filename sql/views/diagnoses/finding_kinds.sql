-- One row per kind of finding: what the terminal, the report and the export call it, and what to advise.
--
-- kind: The `kind` of `bottlenecks`.
-- title: The kind as people read it.
-- color: Its colour in the report.
-- advice: What to try, by situation: the cause or the hardware, alone or followed by ` in ` and a framework. The key
--   `any` fits all others.
-- @show SELECT kind, title, advice['any'] AS advice FROM finding_kinds
FROM _stall_kinds
UNION ALL FROM _pod_kinds
UNION ALL FROM _host_kinds
UNION ALL
FROM (VALUES
    ('precision', '32-bit compute', 'blue', MAP {
        'any': 'Compute in 16 bits, which halves memory traffic and lets the matrix units run at full rate.',
        'any in tensorflow':
            'Train in mixed precision (`mixed_float16`), which halves memory traffic and lets the matrix units run '
            'at full rate.',
        'any in pytorch':
            'Run the forward pass under `torch.autocast` in `bfloat16` (before Ampere, `float16` with a `GradScaler`), '
            'which halves memory traffic and lets the matrix units run at full rate.',
        'TPU in tensorflow':
            'Train in mixed precision (`mixed_bfloat16`), which halves memory traffic and lets the matrix units run '
            'at full rate.',
        'any in jax':
            'Cast the inputs of matrix products to `bfloat16` (`float16` before Ampere), which halves memory traffic'
            ' and lets the matrix units run at full rate.'
    }),
    ('tensor_cores', 'Unused Tensor Cores', 'blue', MAP {
        'any': 'Give these ops 16-bit inputs, channels last, with every dimension a multiple of 8.',
        'any in pytorch':
            'Run these ops under `torch.autocast` or allow TF32 (`torch.set_float32_matmul_precision("high")`), in '
            '`torch.channels_last`, with every dimension a multiple of 8.'
    }),
    ('padding', 'Padding', 'blue', MAP {
        'any': 'Make the batch and feature dimensions multiples of 128, or at least the last but one of 8.'
    }),
    ('memory_bound', 'Memory-bound ops', 'blue', MAP {
        'any': 'Move fewer bytes: keep activations in 16 bits, and fuse neighbouring ops into one kernel.',
        'any in pytorch': 'Do more for each byte: raise the batch size, or keep the weights in 16 bits or fewer.'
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
            'A slightly larger batch will not fit: recompute activations in the backward pass, or accumulate smaller'
            ' batches.',
        'any in pytorch':
            'A slightly larger batch will not fit: recompute activations with `torch.utils.checkpoint`, shard the model '
            'with FSDP, or accumulate smaller batches.',
        'fragmented': 'A large allocation may fail: keep the shapes of arrays fixed.',
        'fragmented in tensorflow':
            'A large allocation may fail: keep tensor shapes fixed, or on a GPU set '
            'TF_GPU_ALLOCATOR=cuda_malloc_async.'
    })
) AS kinds(kind, title, color, advice)
