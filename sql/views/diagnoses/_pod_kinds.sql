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
            'capture --python-level 1`), podlake names that code.',
        'compute in CPU':
            'If its shard is no larger than the others'', see whether it has fewer cores, or shares them with another '
            'process.',
        'compute in one replica, not CPU':
            'The ranks of a tensor-parallel group have the same work, so check this device''s clocks and temperature, '
            'and whether another process uses it.',
        'compute now and then in one replica':
            'The ranks of a tensor-parallel group have the same work, so see what else uses their cores or devices, '
            'and give each rank its own.',
        'compute now and then in inference, not one replica':
            'Give every replica the same work in each step: route requests by their number of tokens.',
        'hot expert':
            'Count the tokens that each expert gets. If this rank''s get more, spread the busy experts over the ranks, '
            'or give them replicas.',
        'hot expert in training':
            'Count the tokens that each expert gets. If this rank''s get more, strengthen the router''s load-balancing '
            'loss or bias, cap each expert''s tokens, or spread the busy experts over the ranks.',
        'also hot expert in vllm': '`--enable-eplb` does that.',
        'also hot expert in sglang': '`--enable-eplb` does that.',
        'hot table':
            'Compare the look-ups in this rank''s embedding tables with the others''. If it has more, shard its '
            'busiest tables by row or column.',
        'any in inference':
            'Move what only this host does, such as scheduling, tokenising or logging, out of the step or onto a '
            'thread.',
        'host now and then in inference':
            'Find what these hosts do in just those steps, such as garbage collection or logging, and move it off the '
            'loop''s thread.'
    }),
    ('communication', 'Communication', 'violet', MAP {
        'any':
            'Send less or in a narrower type, keep this group within the fastest links, and start each transfer early '
            'enough for compute to hide it.',
        'any in pytorch':
            'Send less or in a narrower type, keep this group within the fastest links, and start each transfer early '
            'with `async_op=True`, so that compute hides it.',
        'between_slices':
            'Send less between slices: keep only data parallelism on that axis, exchange gradients in 16 bits or once '
            'for several microbatches, and see in `megascale_stats` which exchange lacks slack.',
        'slow link':
            'That is the pace of ordinary Ethernet. See that the collectives use the fast network, or keep this group '
            'within one host.',
        'slow link in GPU':
            'That is the pace of ordinary Ethernet. See with `NCCL_DEBUG=INFO` whether NCCL has fallen back to sockets, '
            'and measure the link with nccl-tests. If there is no faster one, keep this group within one host.',
        'small': 'These messages are too small to use the bandwidth: combine them into fewer, larger collectives.',
        'all-gather':
            'Gather the next array while compute goes on, in a narrower type, or among fewer devices, such as one '
            'host''s.',
        'all-to-all':
            'Keep this group within the fastest links, such as one host''s, and split the batch so that one part''s '
            'exchange overlaps the other''s compute.',
        'point_to_point': 'Post each receive early and send without waiting, so that compute hides the transfer.',
        'between_slices in inference':
            'Send less between slices: keep each replica of the model within one, and see in `megascale_stats` which '
            'exchange lacks slack.',
        'also point_to_point in 32-bit transfers, not CPU': 'Send activations in 16 bits.',
        'data': 'Exchange gradients once for several microbatches, and let the exchange overlap the backward pass.',
        'also data in 32-bit transfers': 'Send them in 16 bits.',
        'ddp':
            'Compute more for each exchange of gradients, with a larger batch on each rank, and try another '
            '`bucket_cap_mb`: a smaller one starts the exchange sooner.',
        'ddp in syncs every microbatch':
            'Gradients are exchanged after every microbatch: run all but the last of a step under `no_sync()`.',
        'also ddp in one microbatch': 'Or accumulate several microbatches, all but the last under `no_sync()`.',
        'fsdp1':
            'Compute more for each layer''s transfers, with larger microbatches. If memory allows, keep the weights '
            'after the forward pass (`SHARD_GRAD_OP`), or shard within each host (`HYBRID_SHARD`).',
        'fsdp1 in inference':
            'FSDP gathers every weight for each forward pass: give each rank a whole copy if that fits, or use tensor '
            'parallelism.',
        'also fsdp1 in syncs every microbatch':
            'If whole gradients fit, run all but the last microbatch under `no_sync()`.',
        'also fsdp1 in 32-bit transfers': 'Send 16 bits, with `param_dtype` and `reduce_dtype` of `MixedPrecision`.',
        'fsdp2':
            'Compute more for each layer''s transfers, with larger microbatches. If memory allows, keep the weights '
            'after the forward pass (`reshard_after_forward=False`), or shard within each host, on a mesh of two '
            'dimensions.',
        'fsdp2 in inference':
            'FSDP gathers every weight for each forward pass: give each rank a whole copy if that fits, or use tensor '
            'parallelism.',
        'also fsdp2 in syncs every microbatch':
            'If whole gradients fit, call `set_requires_gradient_sync(False)` for all but the last microbatch.',
        'also fsdp2 in 32-bit transfers':
            'Send 16 bits, with `param_dtype` and `reduce_dtype` of `MixedPrecisionPolicy`.',
        'fsdp':
            'Compute more for each layer''s transfers, with a larger batch on each device, or shard the weights among '
            'fewer devices, such as one host''s.',
        'also fsdp in 32-bit transfers': 'Cast them to 16 bits before they are gathered.',
        'zero':
            'Compute more for each transfer, with larger microbatches, and see that `overlap_comm` is on. If memory '
            'allows, use a lower stage of ZeRO.',
        'tensor':
            'Tensor parallelism exchanges activations in every layer, and the next op waits for them. Split the layers '
            'among as few devices as memory allows, within the fastest links, and use the others for data or pipeline '
            'parallelism.',
        'tensor in inference':
            'Tensor parallelism exchanges activations in every layer, and the next op waits for them. Split the layers '
            'among as few devices as memory and latency allow, within the fastest links, and run more replicas on the '
            'others.',
        'also tensor in 32-bit transfers, not CPU': 'Keep the activations in 16 bits.',
        'context':
            'Split each sequence among as few devices as memory allows, within the fastest links, so that attention on '
            'a part lasts longer than its transfer.',
        'expert':
            'Keep the experts'' group within the fastest links, route each token to fewer hosts, or split the batch so '
            'that one part''s exchange overlaps the other''s compute.',
        'embedding':
            'Exchange the next batch''s ids during this step, send the embeddings in fewer bits, or give every rank a '
            'copy of the small tables.',
        'also ddp in 32-bit transfers, GPU, not before Ampere': 'Register `bf16_compress_hook` to send half the bytes.',
        'also ddp in 32-bit transfers, before Ampere': 'Register `fp16_compress_hook` to send half the bytes.',
        'also ddp in 32-bit transfers, not GPU': 'Register `fp16_compress_hook` to send half the bytes.',
        'small ddp in not syncs every microbatch':
            'These buckets are too small to use the bandwidth: raise `bucket_cap_mb`, or if they hold the whole model, '
            'the batch size.',
        'small data':
            'These messages are too small to use the bandwidth: join the gradients into fewer, larger collectives, or '
            'exchange them once for several microbatches.'
    }),
    ('slow_link', 'Slow link', 'violet', MAP {
        'any':
            'Check the network of the named hosts: its speed, errors and retransmissions, and whether they lie further '
            'apart than their peers. Replace or move them.'
    }),
    ('bubble', 'Pipeline bubble', 'teal', MAP {
        'any':
            'Split the batch into more microbatches, or give each device several interleaved stages: the bubble '
            'shrinks in proportion.',
        'any in inference':
            'Keep at least as many batches in flight as there are stages, or use fewer stages and more replicas.'
    }),
    ('offload', 'Offloading', 'plum', MAP {
        'any': 'Keep more of these arrays on the device, or fetch each a layer ahead, so that compute hides the copy.',
        'plain optimizer':
            'Give the optimizer `fused=True`, and each rank its own CPU cores (`torchrun` sets `OMP_NUM_THREADS` to '
            '1). If memory allows, keep it on the device, sharded among more ranks.',
        'fused optimizer':
            'Give each rank its own CPU cores (`torchrun` sets `OMP_NUM_THREADS` to 1), and accumulate more '
            'microbatches for each update. If memory allows, keep the optimizer on the device, sharded among more '
            'ranks.',
        'deepspeed optimizer':
            'If memory allows, drop `offload_optimizer`, or in stage 3 lower its `ratio`. If not, launch with '
            '`--bind_cores_to_rank`, and raise `gradient_accumulation_steps`.',
        'pageable copies':
            'Copy through pinned memory, by making the host''s tensors with `pin_memory=True`. If memory allows, keep '
            'the optimizer on the device.',
        'pinned copies':
            'Compute more for each copy, with larger microbatches. If memory allows, keep the weights and the '
            'optimizer on the device, sharded among more ranks.',
        'any in inference':
            'Keep these arrays on the device, in a narrower type or over more devices; or fetch each a layer ahead, so '
            'that compute hides the copy.',
        'any in training':
            'Offload fewer arrays, or recompute them instead; and fetch each a layer ahead, so that compute hides the '
            'copy.',
        'pageable copies in fsdp2':
            'Copy through pinned memory: set `pin_memory` in FSDP''s `CPUOffloadPolicy`. If memory allows, keep the '
            'optimizer on the device.',
        'deepspeed pageable copies':
            'Copy through pinned memory: set `pin_memory` in DeepSpeed''s `offload_optimizer`. If memory allows, keep '
            'the optimizer on the device.'
    }),
    ('output', 'Copies to the host', 'brown', MAP {
        'any': 'Keep metrics on the device, and fetch them once in many steps.',
        'any in inference':
            'Copy less: reduce the results on the device, such as logits to tokens, and fetch them while the next '
            'batch runs.'
    })
) AS kinds(kind, title, color, advice)
