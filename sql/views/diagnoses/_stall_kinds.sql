-- The rows of `finding_kinds` for what steps stop and wait for.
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
            'Make this step cheaper, or `cache()` what is the same in every epoch. If autotuning is off, end the '
            'pipeline with `prefetch(tf.data.AUTOTUNE)`.',
        'any in tensorflow':
            'Run the input pipeline''s slow steps in parallel, or `cache()` their results. If autotuning is off, end '
            'it with `prefetch`.',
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
        'no_workers': 'Give the `DataLoader` enough `num_workers` to keep up with the steps.',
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
            '`ReadOptions`, or add `mp_prefetch`.',
        'GPU in pytorch, pinned input':
            'The batches are pinned already: copy the next one with `non_blocking=True` on a side stream, in the '
            'narrowest type that will do.',
        'no_workers in transformers':
            'Set `dataloader_num_workers` in the `TrainingArguments` high enough to keep up with the steps.',
        'also no_workers in accelerator, not pinned input, not transformers': 'Give it `pin_memory=True` too.',
        'workers in transformers':
            'The loader has workers, but they do not keep up: raise `dataloader_num_workers`, set '
            '`dataloader_persistent_workers=True`, or make each item cheaper.',
        'loader in vllm':
            'Prepare requests outside the engine''s loop, or check that enough of them arrive to fill its batches.',
        'loader in sglang':
            'Prepare requests outside the engine''s loop, or check that enough of them arrive to fill its batches.'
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
            'leave more steps between saves than one takes.',
        'also any in no CPU backend, not async save, not transformers, not lightning':
            '`async_save` needs a CPU backend, which this job lacks: call `init_process_group("cpu:gloo,cuda:nccl")`.',
        'any in pytorch, async save':
            'The save is asynchronous, but the loop still waits for the copy of the state or for the save before: call '
            'the future''s `result()` only before the next save, and save less often.',
        'any in transformers':
            'Raise `save_steps`; or set `save_only_model=True`, if you need not resume from these checkpoints.',
        'any in lightning':
            'Give the `Trainer` the plugin `AsyncCheckpointIO`, or raise `every_n_train_steps` of `ModelCheckpoint`.'
    }),
    ('eval', 'Evaluation', 'green', MAP {
        'any': 'Evaluate less often or on fewer batches, or in a job of its own that reads the checkpoints.',
        'any in keras':
            'Raise `validation_freq` or lower `validation_steps`, or evaluate in a job of its own that reads the '
            'checkpoints.',
        'any in transformers':
            'Raise `eval_steps` or `per_device_eval_batch_size`, evaluate on fewer examples, or do so in a job of its '
            'own that reads the checkpoints.',
        'any in lightning':
            'Raise `val_check_interval` or lower `limit_val_batches`, or evaluate in a job of its own that reads the '
            'checkpoints.'
    }),
    ('gc', 'Garbage collection', 'olive', MAP {
        'any': 'Call `gc.freeze()` after the set-up, so that collections skip its objects, or collect less often.'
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
            'start.',
        'any in vllm':
            'Warm the engine up with every size of batch and prompt that it will serve, or pad requests to the sizes '
            'that it has compiled.',
        'any in tensorflow':
            'Keep its arguments'' shapes and types fixed: pad to a few sizes or give `tf.function` an '
            '`input_signature`, and pass changing Python values as tensors.',
        'any in keras':
            'Keep the batches'' shapes and types fixed: pad to a few sizes, and drop or pad the last batch of an '
            'epoch.'
    })
) AS kinds(kind, title, color, advice)
