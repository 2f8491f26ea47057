-- One row per kind of finding: what the terminal, the report and the export call it, and what to advise.
--
-- kind: The `kind` of `bottlenecks`.
-- title: The kind as people read it.
-- color: Its colour in the report.
-- advice: What to try, by situation: the cause or the hardware, alone or followed by ` in ` and a framework. The key
--   `any` fits all others.
-- @show SELECT kind, title, advice['any'] AS advice FROM finding_kinds
FROM (VALUES
    ('input', 'Waiting for input', 'orange', MAP {
        'any': 'Load the next batches in the background, so that they are ready when a step ends.',
        'TPU': 'Prefetch batches to the device, and send them in the narrowest type that will do.',
        'GPU': 'Copy the next batch to the GPU during the step, in the narrowest type that will do.',
        'loader': 'Load batches ahead in the background, on enough threads or processes to keep up with the steps.',
        'tf_data to_device':
            'This pipeline only carries batches to its device: speed up the host''s, or prefetch more of them.',
        'tf_data reader':
            'Read several files at once with `interleave(..., num_parallel_calls=tf.data.AUTOTUNE)`, from storage in'
            ' the job''s own region, and `cache()` them if they fit.',
        'tf_data map': 'Give this `map` `num_parallel_calls=tf.data.AUTOTUNE`, and end the pipeline with `prefetch`.',
        'tf_data parallel_map':
            'This map is parallel and still too slow: raise `num_parallel_calls`, apply it to whole batches, replace'
            ' any `py_function` with TensorFlow ops, or `cache()` its result.',
        'tf_data interleave':
            'Use `interleave` with `num_parallel_calls=tf.data.AUTOTUNE`, so that its inputs open and read together.',
        'tf_data parallel_interleave':
            'Raise this `interleave`''s `cycle_length`, and pass `deterministic=False` if the order is free.',
        'tf_data batch':
            'Copying elements into batches takes the time: give `batch` `num_parallel_calls=tf.data.AUTOTUNE`.',
        'tf_data generator':
            'A Python generator makes one element at a time: read from files instead, or `interleave` several.',
        'tf_data shuffle':
            'Shuffle file names or small records before decoding them, and keep the shuffle buffer short.',
        'tf_data serial':
            'This step runs on one thread: do it ahead of time, or `interleave` copies of the pipeline over shards.',
        'tf_data remote': 'The data comes from remote workers: add more of them, or profile one.',
        'tf_data in_memory':
            'The data is in memory, so the cost is per element: `batch` before other steps, or slice whole batches.',
        'tf_data prefetch': 'Nothing recorded behind this buffer held it up. If its waits are long, record more steps.',
        'tf_data other':
            'End the pipeline with `prefetch(tf.data.AUTOTUNE)`, and `cache()` what is the same in every epoch.',
        'any in tensorflow': 'End the input pipeline with `prefetch`, so that it works during the step.',
        'GPU in tensorflow':
            'Copy the next batch during the step, with `prefetch_to_device`, in the narrowest type that will do.',
        'GPU in jax':
            'Copy the next batch during the step, with an early `jax.device_put`, in the narrowest type that will '
            'do.',
        'GPU in pytorch':
            'Give the `DataLoader` `pin_memory=True`, and copy with `non_blocking=True` on a side stream, in the '
            'narrowest type that will do.',
        'device in pytorch':
            'Give the `DataLoader` `pin_memory=True`, and copy with `non_blocking=True`, in the narrowest type that '
            'will do.',
        'loader in pytorch': 'Load through a `DataLoader` with enough `num_workers` to keep up with the steps.',
        'no_workers':
            'Give the `DataLoader` enough `num_workers` to keep up with the steps, and for an accelerator `pin_memory=True`.',
        'workers':
            'The `DataLoader` has workers, but they do not keep up: raise `num_workers`, set `persistent_workers=True`,'
            ' or make each item cheaper.',
        'restarted':
            'Each epoch starts the input pipeline anew: `repeat()` the dataset, and end epochs by counting steps '
            '(`steps_per_epoch` in Keras).',
        'thread':
            'The loader already runs in the background, but does not keep up: give it more threads or processes, or '
            'make it cheaper.',
        'py_dataset':
            'Give the `PyDataset` enough `workers` to keep up with the steps, with `use_multiprocessing=True` if it '
            'holds the GIL.',
        'grain':
            'Read ahead with `to_iter_dataset(ReadOptions(num_threads=...))`, and add `mp_prefetch` if the '
            'transforms hold the GIL.',
        'grain_prefetch':
            'Grain already reads ahead, but does not keep up: raise `num_threads` and `prefetch_buffer_size` in its '
            '`ReadOptions`, or add `mp_prefetch`.'
    }),
    ('checkpoint', 'Checkpoints', 'navy', MAP {
        'any': 'Copy the state, and write it on a background thread; or save less often.',
        'any in jax': 'Save in the background, with Orbax''s `AsyncCheckpointer` or on a thread; or save less often.',
        'any in tensorflow':
            'Save in the background, with `tf.train.CheckpointOptions(enable_async=True)`; or save less often.',
        'any in keras': 'Save less often or only the weights, or write a copy of them on a background thread.',
        'any in pytorch':
            'Save in the background, with `torch.distributed.checkpoint.async_save`, or by `torch.save` of a copy on a '
            'thread; or save less often.',
        'awaited':
            'The save is asynchronous, but the loop waits for it: call `wait_until_finished` only before exit, and '
            'leave more steps between saves than one takes.'
    }),
    ('eval', 'Evaluation', 'green', MAP {
        'any': 'Evaluate less often or on fewer batches, or in a job of its own that reads the checkpoints.',
        'any in keras':
            'Raise `validation_freq` or lower `validation_steps`, or evaluate in a job of its own that reads the '
            'checkpoints.'
    }),
    ('gc', 'Garbage collection', 'olive', MAP {
        'any': 'Call `gc.freeze()` after the set-up, so that collections skip its objects, or collect less often.'
    }),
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
    ('compile', 'Compiling', 'red', MAP {
        'any':
            'Keep its arguments'' shapes and types fixed: pad to a few sizes, and pass changing Python values as '
            'arrays.',
        'any in pytorch':
            'See with `TORCH_LOGS=recompiles` which guard fails. Pad shapes to a few sizes or pass `dynamic=True` to '
            '`torch.compile`, and pass changing Python values as tensors.',
        'warm_up in pytorch':
            'This is the warm-up: skip it with the `wait` and `warmup` of the profiler''s `schedule`, and keep '
            '`TORCHINDUCTOR_CACHE_DIR` between runs to shorten each start.',
        'warm_up':
            'This is the warm-up: profile later steps, and keep a persistent compilation cache to shorten each '
            'start.'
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
    }),
    ('sync', 'Waiting for results', 'peach', MAP {
        'any':
            'Let the host run ahead: sum metrics on the device and call `.item()`, `.cpu()` or `print` once in many '
            'steps, and copy from pinned memory with `non_blocking=True`.',
        'GPU':
            'Let the host run ahead: sum metrics on the GPU and call `.item()`, `.cpu()` or `print` once in many steps, '
            'and copy from pinned memory with `non_blocking=True`. `torch.cuda.set_sync_debug_mode(1)` shows each sync.'
    }),
    ('launch', 'Dispatch overhead', 'yellow', MAP {
        'any in pytorch': 'Do more in each op: raise the batch size, or fuse ops with `torch.compile`.',
        'compiled in pytorch':
            'Do more in each call: raise the batch size, and remove graph breaks, which `TORCH_LOGS=graph_breaks` lists.',
        'kernels in pytorch':
            'Launch fewer kernels: use `torch.compile(mode="reduce-overhead")` or CUDA graphs and a `fused=True` '
            'optimizer, or raise the batch size.',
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
            'size. If tf.data competes for the cores, set TF_GPU_THREAD_MODE=gpu_private.'
    }),
    ('host', 'Work on the host', 'teal', MAP {
        'any': 'Run this code on a background thread, or once in many steps.',
        'op':
            'Move this work to the device, or onto a thread or into the input pipeline, where it runs during the '
            'step.',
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
            'podlake will name the code.'
    }),
    ('eager', 'Eager execution', 'sky', MAP {
        'any': 'Compile the whole step as one function.',
        'any in tensorflow': 'Wrap the whole step in `tf.function`.',
        'any in jax': 'Wrap the whole step, with its optimizer update, in `jax.jit`.',
        'any in keras': 'Compile the model without `run_eagerly`, and keep ops on tensors out of callbacks.'
    }),
    ('idle', 'Idle devices', 'grey', MAP {
        'any':
            'Launch the next step before reading this one''s results, and run callbacks and logging once in many '
            'steps.',
        'queued device':
            'The host is not the cause. See whether another process shares the device, and whether the recording lacks '
            'kernels.',
        'queued GPU':
            'The host is not the cause. See whether another process shares the GPU, and whether the recording lacks '
            'kernels, as it can within CUDA graphs.',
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
    }),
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
