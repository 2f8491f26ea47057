-- The rows of `finding_kinds` for waits and transfers among devices and their hosts.
FROM (VALUES
    ('straggler', 'Straggler', 'pink', MAP {
        'any': 'Move what only this host does, such as logging or checkpoints, out of the step or onto a thread.',
        'input': 'Compare this host''s shard and storage with the others''.',
        'compute':
            'If its shard is no larger than the others'', check its clocks and temperature, and replace the machine.',
        'optimizer': 'Give this rank as many CPU cores as the others, near its device and its memory, and an equal shard.',
        'stage':
            'If this stage''s other replicas are slow too, or it has none, move layers from it to the other stages. If '
            'not, check its machine.',
        'compute now and then': 'Give every host the same work in each step: pack or bucket examples to equal lengths.',
        'host now and then':
            'Let pauses such as garbage collection, logging and checkpoints fall in the same step on all hosts.',
        'unnamed in pytorch':
            'Move what only this rank does out of the step, or onto a thread, and see that it has as many cores as the '
            'others. With `with_stack=True`, podlake names its code.',
        'unnamed':
            'Move what only this host does out of the step, or onto a thread. With Python''s tracer on (`podlake '
            'capture --python-level 1`), podlake names that code.'
    }),
    ('communication', 'Communication', 'violet', MAP {
        'any':
            'Exchange gradients in 16 bits, or once for several microbatches, and let the exchange overlap the '
            'backward pass.',
        'any in pytorch':
            'Exchange less, and sooner: accumulate microbatches under `no_sync()`, send 16 bits (DDP''s '
            '`bf16_compress_hook`, FSDP''s `reduce_dtype`), and lower `bucket_cap_mb` or pass `async_op=True` so that '
            'compute hides the rest.',
        'between_slices':
            'Send less between slices: keep only data parallelism on that axis, exchange gradients in 16 bits or once '
            'for several microbatches, and see in `megascale_stats` which exchange lacks slack.',
        'small': 'These messages are too small to use the bandwidth: combine them into fewer, larger collectives.',
        'all-gather':
            'Gather the next layer''s parameters while this one computes, gather them in 16 bits, or shard them among '
            'fewer devices, such as one host''s.',
        'all-to-all':
            'Keep this group within the fastest links, such as one host''s, and split the batch so that one part''s '
            'exchange overlaps the other''s compute.',
        'point_to_point':
            'Post each receive early and send without waiting, so that compute hides the transfer; send activations in '
            '16 bits.'
    }),
    ('slow_link', 'Slow link', 'violet', MAP {
        'any':
            'Check the network of the named hosts: its speed, errors and retransmissions, and whether they lie further '
            'apart than their peers. Replace or move them.'
    }),
    ('bubble', 'Pipeline bubble', 'teal', MAP {
        'any':
            'Split the batch into more microbatches, or give each device several interleaved stages: the bubble '
            'shrinks in proportion.'
    }),
    ('offload', 'Offloading', 'plum', MAP {
        'any':
            'Offload fewer arrays, or recompute them instead; and fetch each a layer ahead, so that compute hides the '
            'copy.',
        'plain optimizer':
            'Give the optimizer `fused=True`, and each rank its own CPU cores (`torchrun` sets `OMP_NUM_THREADS` to 1). '
            'If memory allows, keep it on the device: shard it among more ranks, or recompute activations.',
        'fused optimizer':
            'Give each rank its own CPU cores (`torchrun` sets `OMP_NUM_THREADS` to 1), and accumulate more microbatches '
            'for each update. If memory allows, keep the optimizer on the device: shard it among more ranks, or '
            'recompute activations.',
        'deepspeed optimizer':
            'If memory allows, drop `offload_optimizer`, or in stage 3 lower its `ratio`. If not, launch with '
            '`--bind_cores_to_rank`, and raise `gradient_accumulation_steps`.',
        'pageable copies':
            'Copy through pinned memory: set `pin_memory` in DeepSpeed''s `offload_optimizer` or FSDP''s '
            '`CPUOffloadPolicy`. If memory allows, keep the optimizer on the device.',
        'pinned copies':
            'Compute more for each copy, with larger microbatches. If memory allows, keep the weights and the optimizer '
            'on the device: shard them among more ranks, or recompute activations.'
    }),
    ('output', 'Copies to the host', 'brown', MAP {
        'any': 'Keep metrics on the device, and fetch them once in many steps.'
    })
) AS kinds(kind, title, color, advice)
