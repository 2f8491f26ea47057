-- The rows of `finding_kinds` about ops that a better kernel could do.
FROM (VALUES
    ('unfused', 'Unfused ops', 'blue', MAP {
        'any':
            'Compile the model, or each of its repeated blocks, with `torch.compile`, which makes one kernel of each '
            'chain. Where that fails, call a fused op, such as `F.rms_norm` or `F.silu`, in place of its parts.',
        'any in compiled':
            'These ops run outside the compiled code: find the graph breaks around them with '
            '`TORCH_LOGS=graph_breaks`, or compile their layer too.',
        'any in vllm, not graphs':
            'Let vLLM compile the model, which makes one kernel of each chain: drop `--enforce-eager`.'
    }),
    ('unfused_attention', 'Unfused attention', 'blue', MAP {
        'any': 'Use a fused attention kernel, which keeps the scores on the chip.',
        'any in pytorch':
            'Call `F.scaled_dot_product_attention` (in Transformers, `attn_implementation="sdpa"`), which keeps the '
            'scores on the chip. If the model does already, it fell back: run it under '
            '`torch.nn.attention.sdpa_kernel` without `MATH`, and PyTorch says why.',
        'GPU in jax':
            'Call `jax.nn.dot_product_attention` on 16-bit inputs, on NVIDIA''s GPUs with `implementation="cudnn"`, or '
            'Pallas''s attention kernel. They keep the scores on the chip.',
        'TPU in jax': 'Use Pallas''s `splash_attention` or `flash_attention`, which keep the scores on the chip.'
    }),
    ('slow_matmul', 'Slow matrix products', 'blue', MAP {
        'any': 'Give these products sizes that suit the GPU.',
        'unaligned':
            'Pad that size, such as a vocabulary or a sequence, to a multiple of 64, so that the fastest kernels apply.',
        'old_kernel':
            'Use a release of the framework and of cuBLAS that has kernels for this GPU, and keep the operands '
            'contiguous.',
        'old_kernel in pytorch':
            'Use a build of PyTorch with a newer CUDA, or let `torch.compile(mode="max-autotune")` pick the kernel.',
        'few_tiles':
            'Do more in each product: raise the batch size, or merge products that share an input, such as those for '
            'queries, keys and values.'
    })
) AS kinds(kind, title, color, advice)
