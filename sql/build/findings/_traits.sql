-- One row per capture, with the words that keys of `finding_kinds.advice` can ask of it.
--
-- traits: The most telling first: where several keys fit, the one that asks for the earliest of these wins.
WITH recomputing AS (SELECT DISTINCT run_id, capture, 'recomputing' AS trait FROM _scope_times WHERE pass = 'recompute'),
old_gpus AS (
    SELECT run_id, capture, 'before Ampere' AS trait FROM _devices
    GROUP BY ALL HAVING bool_and(try_cast(compute_capability AS DOUBLE) < 8)
)
SELECT
    run_id, capture,
    list_filter(flatten([
        [w.engine, setup.trainer, workload], parallelism, stack,
        [
            hardware, if(hardware = 'CPU', NULL, 'accelerator'), old_gpus.trait, recomputing.trait, if(setup.convolves, 'convolutions', NULL),
            if(list_has_any(parallelism, ['fsdp', 'fsdp1', 'fsdp2', 'zero']), 'sharded', NULL),
            if(parallelism = ['tensor'], 'one replica', NULL),
            setup.optimizer || ' optimizer', setup.gradient_sync, if(is_wide, '32-bit transfers', NULL),
            if(setup.is_torch_compiled, 'compiled', NULL), if(setup.uses_gpu_graphs, 'graphs', NULL),
            CASE setup.is_input_pinned WHEN true THEN 'pinned input' WHEN false THEN 'pageable input' END,
            if(setup.saves_async, 'async save', NULL),
            if(setup.lacks_cpu_backend, 'no CPU backend', NULL), if(setup.is_python_traced, 'traced', NULL)
        ]
    ]), lambda trait: trait IS NOT NULL) AS traits
FROM _judged_captures
LEFT JOIN _workloads AS w USING (run_id, capture)
LEFT JOIN (SELECT run_id, capture, is_wide FROM _leading_transfers) USING (run_id, capture)
LEFT JOIN recomputing USING (run_id, capture)
LEFT JOIN old_gpus USING (run_id, capture)
